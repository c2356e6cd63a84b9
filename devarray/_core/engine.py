"""The compute seam: the primitives that every array function is composed from.

Callers have checked, promoted and broadcast the arguments. Unless a primitive says otherwise, no
view is empty, outputs overlap no input, and the work is queued on the thread's current stream.

A half may be an operand of any expression, and may be moved, sorted, searched for, and reduced by
`plan_reduce`. For every other primitive the caller converts it to float32.
"""

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple, Protocol

from devarray._core.grouping import Grouping
from devarray._core.memory.layout import Shape
from devarray._core.memory.scratch import Scratch
from devarray._core.memory.view import Ramp, Strided, View
from devarray._core.ops.dtypes import DType, Scalar, kind_of
from devarray._core.ops.expression import Expression, Operand
from devarray._core.sorting import Sorting

Accumulation = Literal[
    "sum", "prod", "min", "max", "fmin", "fmax", "bitwise_and", "bitwise_or", "bitwise_xor"
]
Reduction = Literal[Accumulation, "argmin", "argmax"]
# These are named as in `numpy.fft` and `numpy.linalg`, and mean what they do there.
Transform = Literal["fft", "ifft", "rfft", "irfft"]
Normalization = Literal["backward", "ortho", "forward"]
Decomposition = Literal[
    "cholesky",
    "det",
    "eig",
    "eigh",
    "eigvals",
    "eigvalsh",
    "householder",  # "qr" with mode="raw"
    "inv",
    "qr",
    "slogdet",
    "solve",
    "svd",
    "svdvals",
]


def ends_early(reduction: Reduction, dtype: DType) -> bool:
    """Whether the first element that is not the identity decides the result, as in `any`."""
    return kind_of(dtype) == "b" and reduction != "bitwise_xor"


class MapPlan(NamedTuple):
    """Ways to evaluate one expression. Each returns the result, which may be empty.

    Attributes:
        run: Takes a shape, operands that broadcast to it, and the view to write or None.
        run_alike: Takes just the operands, where they are up to three views of one shape.
        run_with_scalar: Takes just the operands, where they are a view and then a scalar.
        update: Takes two operands of either sort, which do not overlap, and writes over the first.
    """

    run: Callable[[Shape, Sequence[Operand], View | None], View]
    run_alike: Callable[..., View]
    run_with_scalar: Callable[[View, Scalar], View]
    update: Callable[[View, View | Scalar], View]


class ReducePlan(NamedTuple):
    """Ways to reduce one expression. Only a sum or a product may be over no elements.

    Attributes:
        run: Takes a shape, operands that broadcast to it, and the axes to reduce.
        run_one: Takes the only operand, where that is a view, and the axes.
    """

    run: Callable[[Shape, Sequence[Operand], Sequence[int]], View]
    run_one: Callable[[View, Sequence[int]], View]


class Unstored(NamedTuple):
    """A reduction of `casts` of an array in the layout `stored`, which need not exist."""

    reduction: Reduction
    stored: Strided
    casts: Expression


class Compaction(NamedTuple):
    """How many places of a mask are true, and `compact` for any source by that mask."""

    count: int  # type: ignore[assignment]
    keep: Callable[[View | None], View]


class Engine(Sorting, Grouping, Protocol):
    """Computes on the views of one device."""

    def map(
        self,
        expression: Expression,
        outputs: Sequence[View],
        operands: Sequence[Operand],
    ) -> None:
        """Evaluate `expression` at every position. All views have one shape.

        An output may be exactly one of the operands.
        """

    def plan_map(self, expression: Expression) -> MapPlan:
        """Return the quickest way to `map` an expression of one result. It is cached."""

    def plan_reduce(self, reduction: Reduction, expression: Expression) -> ReducePlan:
        """Return the quickest way to `reduce`. It is cached."""

    def plan_unstored(
        self,
        reduction: Reduction,
        expression: Expression,
        operands: Sequence[Operand],
        stored: Strided,
        casts: Expression,
        axes: Sequence[int],
    ) -> Callable[[], View] | None:
        """Return a way to reduce `expression` over `axes` that stores none of its elements.

        Its bits are those of reducing `casts`, the expression's last steps, of an array of the
        others' result in the dense layout `stored`. Return None if there is no such way.
        """

    def plan_several(
        self,
        reductions: Sequence[Unstored],
        expression: Expression,
        operands: Sequence[Operand],
        axes: Sequence[int],
    ) -> Callable[[], list[View]] | None:
        """Like `plan_unstored`, for one pass that reduces each of an expression's results."""

    def recurs(
        self, expression: Expression, reductions: tuple[Reduction, ...], elements: int
    ) -> bool:
        """Count a pass over several calls' steps, and tell if it has earned its own kernel."""

    def reduce(
        self,
        reduction: Reduction,
        expression: Expression,
        out: View,
        operands: Sequence[Operand],
    ) -> None:
        """Reduce `expression` over the trailing axes that the operands have beyond `out`'s.

        `out` is contiguous. NaNs propagate and float sums are pairwise or better. The `arg`
        reductions take one axis, and give the first position among equals.
        """

    def concat(self, out: View, pieces: Sequence[View], axis: int) -> None:
        """Join pieces along an axis, widened to the dtype of `out`. Any of them may be empty."""

    def scan(self, accumulation: Accumulation, out: View, source: View, scratch: Scratch) -> None:
        """Accumulate along the middle axis of two (outer, length, inner) views, in `out`'s dtype.

        `out` may be exactly `source`.
        """

    def scan_scratch_bytes(self, shape: tuple[int, int, int], dtype: DType) -> int:
        """Return the most that `scan` takes from its scratch."""

    def gather(self, out: View, source: View, axis: int, indices: Sequence[View | Ramp]) -> None:
        """Index consecutive axes of `source`, from `axis`, with integer operands of one shape.

        That shape replaces those axes in `out`. Indices are in range; negative ones count back.
        """

    def scatter(
        self, target: View, values: View, axis: int, indices: Sequence[View], any_order: bool
    ) -> None:
        """Write `values` where `gather` would read.

        Of repeated indices the last, in row-major order, wins. `any_order` waives that, for
        indices that are distinct or repeat only where the result is not read.
        """

    def compact(self, mask: View, source: View | None) -> View:
        """Return the elements of `source`, or else their positions, where `mask` is true.

        Both are 1-D and contiguous. The result may be empty.
        """

    def plan_compact(self, mask: View, likely: DType | None) -> Compaction:
        """Count a mask for `compact`, and wait. It must not change while the plan is in use.

        `likely` is the dtype of the first source, whose program can then do the counting.
        """

    def repeat(self, out: View, source: View, counts: View) -> None:
        """Write each element of `source` as often as its integer count says, which fills `out`.

        All are 1-D and contiguous.
        """

    def random_bits(self, out: View, key: int, counter: int) -> None:
        """Fill the contiguous 1-D uint64 `out` from Philox4x64-10, four words for each counter."""

    def matmul(self, out: View, a: View, b: View) -> None:
        """Multiply (..., m, k) by (..., k, n), of one dtype and batch shape and in any layout.

        `out` is contiguous. Integers wrap, and bools are summed by `or`.
        """

    def fft(self, transform: Transform, out: View, source: View, norm: Normalization) -> None:
        """Transform along the middle axis of two (outer, length, inner) views of one precision.

        Both are complex and of one length n, except that the source of "rfft" and the result of
        "irfft" are real, and the other view then has length n // 2 + 1.
        """

    def decompose(
        self, decomposition: Decomposition, matrices: Sequence[View], full: bool
    ) -> tuple[View, ...]:
        """Return NumPy's results, in its order, for contiguous floating (batch, m, n) `matrices`.

        There is one operand, or for "solve" two of one dtype and batch. Results keep its precision;
        those of "eig" and "eigvals" are always complex. `full` asks "qr" and "svd" for square
        unitary factors. Of a Hermitian matrix only the lower triangle counts. What eigenvalue and
        singular value problems read is finite. Singular or indefinite input raises `LinAlgError`.
        """
