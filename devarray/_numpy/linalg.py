"""`numpy.linalg`, on the standard's extension."""

from math import inf, prod
from typing import Any, NamedTuple

import numpy as np
from numpy.linalg import LinAlgError

from devarray._api import elementwise as ew
from devarray._api import linalg as standard
from devarray._api import linear_algebra, manipulation, searching, sorting, utility
from devarray._api.creation import eye
from devarray._api.indexing import take_along_axis
from devarray._api.linalg import EigResult, SlogdetResult, SVDResult
from devarray._api.manipulation import moveaxis, reshape
from devarray._array import DeviceArray
from devarray._core.ops import dtypes
from devarray._core.ops.dtypes import DTypeLike, kind_of
from devarray._dispatch.checks import Axes, as_integer, normalize_axes, require_choice
from devarray._dispatch.halves import unrounded
from devarray._dispatch.matrices import as_matrices, as_square_matrices
from devarray._extras.unsupported import UnsupportedError
from devarray._numpy import matrices, products
from devarray._numpy.arguments import NOT_GIVEN, conjugate
from devarray._numpy.convention import ArrayLike, ArrayLikes, Operand, Out, numpy_function
from devarray._numpy.least_squares import lstsq, triangular_factor

__all__ = [
    "LinAlgError", "cholesky", "cond", "cross", "det", "diagonal", "eig", "eigh", "eigvals",
    "eigvalsh", "inv", "lstsq", "matmul", "matrix_norm", "matrix_power", "matrix_rank",
    "matrix_transpose", "multi_dot", "norm", "outer", "pinv", "qr", "slogdet", "solve", "svd",
    "svdvals", "tensordot", "tensorinv", "tensorsolve", "trace", "vecdot", "vector_norm",
]  # fmt: skip

_EIG_MAY_BE_REAL = np.lib.NumpyVersion(np.__version__) < "2.5.0"

_Splits = dict[tuple[int, int], int]


class EighResult(NamedTuple):
    eigenvalues: DeviceArray
    eigenvectors: DeviceArray


@numpy_function
def cholesky(a: ArrayLike, /, *, upper: bool = False) -> DeviceArray:
    """Return triangular factors, reading only that triangle. Raises `LinAlgError` if indefinite."""
    return standard.cholesky(a, upper=upper)


@numpy_function
def qr(a: ArrayLike, mode: Any = "reduced") -> Any:
    """Return factors with orthonormal columns and upper triangular ones.

    The mode "r" gives only the second, and "raw" gives LAPACK's reflectors and their scales.
    """
    if mode in ("full", "f", "economic", "e"):  # which NumPy has deprecated
        raise UnsupportedError(f"qr: mode={mode!r} is not supported")
    require_choice("qr", "mode", mode, ("reduced", "complete", "r", "raw"))
    if mode == "raw":
        return tuple(standard.householder("qr", a))
    return triangular_factor("qr", a) if mode == "r" else standard.qr(a, mode=mode)


@numpy_function
def svd(
    a: ArrayLike, full_matrices: bool = True, compute_uv: bool = True, hermitian: bool = False
) -> Any:
    """Return singular value decompositions, or only the values, which descend."""
    if not compute_uv:
        return _singular_values("svd", a, hermitian)
    if not hermitian:
        return standard.svd(a, full_matrices=full_matrices)
    values, vectors = standard.eigh(a)
    order = manipulation.flip(sorting.argsort(ew.abs(values)), axis=-1)
    values = take_along_axis(values, order)
    u = take_along_axis(vectors, order[..., None, :])
    v = searching.where(ew.signbit(values)[..., None, :], -u, u)
    return SVDResult(u, ew.abs(values), conjugate(v).mT)


@numpy_function
def svdvals(x: ArrayLike, /) -> DeviceArray:
    """Return singular values, in descending order."""
    return standard.svdvals(x)


def _singular_values(function: str, x: DeviceArray, hermitian: bool = False) -> DeviceArray:
    if hermitian:
        return sorting.sort(ew.abs(standard.eigvalsh(x)), descending=True)
    return standard.singular_values(function, as_matrices(function, x))


@numpy_function
def eig(a: ArrayLike) -> EigResult:
    """Return eigenvalues and unit eigenvectors as columns, of the dtype that `eigvals` gives."""
    values, vectors = standard.eig(a)
    if _EIG_MAY_BE_REAL and are_real(a, values):
        return EigResult(ew.real(values), ew.real(vectors))
    return EigResult(values, vectors)


@numpy_function
def eigvals(a: ArrayLike) -> DeviceArray:
    """Return eigenvalues, in no set order. Before NumPy 2.5, real if `a` and all of them are."""
    values = standard.eigvals(a)
    return ew.real(values) if _EIG_MAY_BE_REAL and are_real(a, values) else values


def are_real(a: DeviceArray, values: DeviceArray) -> bool:
    return kind_of(a.dtype) != "c" and not utility.any(ew.imag(values))


@numpy_function
def eigh(a: ArrayLike, UPLO: str = "L") -> EighResult:
    """Return ascending eigenvalues and their vectors, reading one triangle of Hermitian `a`."""
    return EighResult(*standard.eigh(_in_lower_triangle("eigh", a, UPLO)))


@numpy_function
def eigvalsh(a: ArrayLike, UPLO: str = "L") -> DeviceArray:
    """Return ascending eigenvalues, reading one triangle of Hermitian `a`."""
    return standard.eigvalsh(_in_lower_triangle("eigvalsh", a, UPLO))


def _in_lower_triangle(function: str, a: DeviceArray, triangle: str) -> DeviceArray:
    require_choice(function, "UPLO", triangle, ("L", "U", "l", "u"))
    return a if triangle in "Ll" else conjugate(as_square_matrices(function, a, "a")).mT


@numpy_function
def det(a: ArrayLike) -> DeviceArray:
    """Return determinants."""
    return standard.det(a)


@numpy_function
def slogdet(a: ArrayLike) -> SlogdetResult:
    """Return determinants' signs, and the logarithms of their sizes."""
    return standard.slogdet(a)


@numpy_function
def inv(a: ArrayLike) -> DeviceArray:
    """Return inverses. Raises `LinAlgError` if a matrix is singular."""
    return standard.inv(a)


@numpy_function
def solve(a: ArrayLike, b: ArrayLike) -> DeviceArray:
    """Solve `a @ x == b`, where only a 1-D `b` is a vector. Singular `a` raises `LinAlgError`."""
    return standard.solve(a, b)


@numpy_function
def pinv(
    a: ArrayLike,
    rcond: Operand = None,
    hermitian: bool = False,
    *,
    rtol: Operand | None = NOT_GIVEN,
) -> DeviceArray:
    """Return pseudo-inverses, dropping singular values up to `rcond` or `rtol` times the largest.

    That is 1e-15 by default, and `max(M, N) * eps` for `rtol=None`.
    """
    if rcond is not None and rtol is not NOT_GIVEN:
        raise ValueError("pinv: give rcond or rtol, not both")
    cutoff = rcond if rcond is not None else 1e-15 if rtol is NOT_GIVEN else rtol
    if not hermitian:
        return standard.pinv(a, rtol=cutoff)
    u, values, vh = svd(a, hermitian=True)
    inverted = searching.where(_is_significant(a, values, cutoff), 1 / values, 0)
    return conjugate(vh).mT @ (inverted[..., None] * conjugate(u).mT)


@numpy_function
def matrix_rank(
    A: ArrayLike, tol: Operand = None, hermitian: bool = False, *, rtol: Operand = None
) -> DeviceArray:
    """Count singular values above `tol`, or above `rtol` times the largest."""
    if tol is not None and rtol is not None:
        raise ValueError("matrix_rank: give tol or rtol, not both")
    if A.ndim < 2:
        return utility.any(A).astype(dtypes.int64)
    values = _singular_values("matrix_rank", A, hermitian)
    is_counted = _is_significant(A, values, rtol) if tol is None else values > _per_matrix(tol)
    return searching.count_nonzero(is_counted, axis=-1)


def _is_significant(a: DeviceArray, values: DeviceArray, rtol: Any) -> DeviceArray:
    if rtol is None:
        rtol = max(a.shape[-2:]) * float(np.finfo(values.dtype).eps)
    return ew.greater(values, values[..., :1] * _per_matrix(rtol))


def _per_matrix(tolerance: Any) -> Any:
    return tolerance[..., None] if isinstance(tolerance, DeviceArray) else tolerance


@numpy_function
def cond(x: ArrayLike, p: Any = None) -> DeviceArray:
    """Return condition numbers in the norm `p`, by default 2. A singular matrix's is infinite."""
    x = unrounded(as_matrices("cond", x))
    if 0 in x.shape[-2:]:
        raise LinAlgError(f"cond: x has shape {x.shape}, and an empty matrix has no condition")
    if p is None or p in (2, -2):
        values = _singular_values("cond", x)
        ratio = values[..., -1] / values[..., 0] if p == -2 else values[..., 0] / values[..., -1]
    else:
        ratio = matrix_norm(x, ord=p) * _norm_of_inverse(as_square_matrices("cond", x), p)
    has_nan = utility.any(ew.isnan(x), axis=(-2, -1))
    return searching.where(ew.isnan(ratio) & ~has_nan, inf, ratio)


def _norm_of_inverse(x: DeviceArray, p: Any) -> DeviceArray:
    try:
        return matrix_norm(standard.inv(x), ord=p)
    except LinAlgError:  # one singular matrix must not fail the whole stack
        is_singular = standard.slogdet(x).sign == 0
    regular = searching.where(is_singular[..., None, None], eye(x.shape[-1], dtype=x.dtype), x)
    return searching.where(is_singular, inf, matrix_norm(standard.inv(regular), ord=p))


@numpy_function
def matrix_power(a: ArrayLike, n: int) -> DeviceArray:
    """Return `n`th powers. A negative `n` inverts first, and the first power is `a` itself."""
    is_first = as_integer("matrix_power", "n", n) == 1
    return as_square_matrices("matrix_power", a) if is_first else standard.matrix_power(a, n)


@numpy_function
def tensorsolve(a: ArrayLike, b: ArrayLike, axes: Axes = None) -> DeviceArray:
    """Solve `tensordot(a, x, x.ndim) == b`, having moved the given `axes` of `a` to the end."""
    if axes is not None:
        moved = normalize_axes("tensorsolve", axes, a.ndim)
        a = moveaxis(a, moved, range(-len(moved), 0))
    shape = a.shape[b.ndim :] if a.ndim > b.ndim else a.shape
    matrix = _as_square("tensorsolve", a, prod(shape))
    return reshape(standard.solve(matrix, reshape(b, (b.size,))), shape)


@numpy_function
def tensorinv(a: ArrayLike, ind: int = 2) -> DeviceArray:
    """Return the inverse of `a` as a map from its later axes to its first `ind`."""
    if as_integer("tensorinv", "ind", ind) < 1:
        raise ValueError(f"tensorinv: ind is {ind}, but must be positive")
    matrix = _as_square("tensorinv", a, prod(a.shape[ind:]))
    return reshape(standard.inv(matrix), a.shape[ind:] + a.shape[:ind])


def _as_square(function: str, a: DeviceArray, side: int) -> DeviceArray:
    if a.size != side * side:
        raise LinAlgError(f"{function}: a has shape {a.shape}, which is not {side} by {side}")
    return reshape(a, (side, side))


@numpy_function
def norm(x: ArrayLike, ord: Any = None, axis: Axes = None, keepdims: bool = False) -> DeviceArray:
    """Return vector norms along one axis or matrix norms over two; by default, of everything."""
    axes = normalize_axes("norm", axis, x.ndim)
    if len(axes) == 1 or (ord is None and (axis is None or len(axes) == 2)):
        return vector_norm(x, axis=axes, keepdims=keepdims, ord=ord)
    if len(axes) != 2:
        raise ValueError(f"norm: ord={ord!r} needs one axis or two, not {len(axes)}")
    norms = matrix_norm(moveaxis(x, axes, (-2, -1)), ord=ord)
    return manipulation.expand_dims(norms, axes) if keepdims else norms


@numpy_function
def vector_norm(
    x: ArrayLike, /, *, axis: Axes = None, keepdims: bool = False, ord: Any = 2
) -> DeviceArray:
    """Return `ord`-norms over the given axes. No square overflows or underflows on the way."""
    ord = ord.item() if isinstance(ord, DeviceArray) else 2 if ord is None else ord
    return standard.vector_norm(x, axis=axis, keepdims=keepdims, ord=ord)


@numpy_function
def matrix_norm(x: ArrayLike, /, *, keepdims: bool = False, ord: Any = "fro") -> DeviceArray:
    """Return each matrix's norm. Those of order 2, -2 and "nuc" take singular values."""
    normalize_axes("matrix_norm", (-2, -1), x.ndim)
    ord = ord.item() if isinstance(ord, DeviceArray) else "fro" if ord == "f" else ord
    return standard.matrix_norm(x, keepdims=keepdims, ord=ord)


@numpy_function
def multi_dot(arrays: ArrayLikes, *, out: Out = None) -> DeviceArray:
    """Multiply a chain of matrices in the cheapest order. The first and last may be vectors."""
    if len(arrays) < 2:
        raise ValueError(f"multi_dot: give at least 2 arrays, not {len(arrays)}")
    first, *middle, last = arrays
    if middle and not ({x.ndim for x in middle} == {2} and {first.ndim, last.ndim} <= {1, 2}):
        shapes = [x.shape for x in arrays]
        raise LinAlgError(f"multi_dot: shapes {shapes} must be 2-D, or at either end 1-D")
    sides = [prod(first.shape[:-1]), *(prod(x.shape[:1]) for x in arrays[1:]), prod(last.shape[1:])]
    return _chain(arrays, _cheapest_splits(sides), 0, len(arrays), out)


def _chain(
    arrays: list[DeviceArray], splits: _Splits, start: int, stop: int, out: Out = None
) -> DeviceArray:
    if stop - start == 1:
        return arrays[start]
    split = splits[start, stop]
    left, right = _chain(arrays, splits, start, split), _chain(arrays, splits, split, stop)
    return products.dot(left, right, out)


def _cheapest_splits(sides: list[int]) -> _Splits:
    """Return where to split each run of a chain, whose matrix `i` is `sides[i : i + 2]`."""
    count = len(sides) - 1
    costs, splits = {(i, i + 1): 0 for i in range(count)}, {}
    for length in range(2, count + 1):
        for i in range(count - length + 1):
            j = i + length
            costs[i, j], splits[i, j] = min(
                (costs[i, k] + costs[k, j] + sides[i] * sides[k] * sides[j], k)
                for k in range(i + 1, j)
            )
    return splits


@numpy_function
def matmul(x1: ArrayLike, x2: ArrayLike, /) -> DeviceArray:
    """Return matrix products, broadcast over leading axes."""
    return linear_algebra.matmul(x1, x2)


@numpy_function
def vecdot(x1: ArrayLike, x2: ArrayLike, /, *, axis: int = -1) -> DeviceArray:
    """Return the sums of `conj(x1) * x2` along `axis`."""
    return linear_algebra.vecdot(x1, x2, axis=axis)


@numpy_function
def tensordot(x1: ArrayLike, x2: ArrayLike, /, *, axes: Any = 2) -> DeviceArray:
    """Sum products over the last `axes` axes of `x1` and first of `x2`, or over those listed."""
    return products.tensordot(x1, x2, axes)


@numpy_function
def outer(x1: ArrayLike, x2: ArrayLike, /) -> DeviceArray:
    """Return the outer product of two vectors."""
    return linear_algebra.outer(x1, x2)


@numpy_function
def cross(x1: ArrayLike, x2: ArrayLike, /, *, axis: int = -1) -> DeviceArray:
    """Return the cross products of the 3-vectors along `axis`."""
    return linear_algebra.cross(x1, x2, axis=axis)


@numpy_function
def diagonal(x: ArrayLike, /, *, offset: int = 0) -> DeviceArray:
    """Return a read-only view of each matrix's diagonal, `offset` above the main one."""
    return matrices.diagonal(x, offset, -2, -1)


@numpy_function
def trace(x: ArrayLike, /, *, offset: int = 0, dtype: DTypeLike | None = None) -> DeviceArray:
    """Return the sum of each matrix's diagonal."""
    return products.trace(x, offset, -2, -1, dtype)


@numpy_function
def matrix_transpose(x: ArrayLike, /) -> DeviceArray:
    """Return a view with the last two axes swapped."""
    return manipulation.matrix_transpose(x)
