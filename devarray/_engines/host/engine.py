"""The compute seam, bound to the host's implementations."""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import Any

from devarray._core import profiling
from devarray._core.engine import Accumulation, Compaction, Normalization, Transform
from devarray._core.memory.backlog import Backlog
from devarray._core.memory.context import Context
from devarray._core.memory.scratch import Scratch
from devarray._core.memory.view import View
from devarray._core.ops.dtypes import DType
from devarray._core.ops.expression import Expression
from devarray._core.plans import MOST_PLANS, reducing_halves
from devarray._engines.host import masks, select
from devarray._engines.host.fft import fft_array
from devarray._engines.host.grouping import HostGrouping
from devarray._engines.host.lapack import decompose_on_host
from devarray._engines.host.map import map_expression
from devarray._engines.host.matmul import matmul_arrays
from devarray._engines.host.philox import random_bits
from devarray._engines.host.plans import concat, plan_map, plan_reduce
from devarray._engines.host.reduce import reduce_expression
from devarray._engines.host.scan import scan_array
from devarray._engines.host.sorting import HostSorting
from devarray._engines.host.unstored import plan_unstored

_PROFILED = (
    *("map", "reduce", "scan", "gather", "scatter", "compact", "repeat"),
    *("sort", "unique", "searchsorted", "matmul", "fft", "random_bits"),
    *("segment_reduce", "segment_scan", "count_codes", "find_bins", "count_bins", "look_up"),
)


def _primitive(
    backlog: Backlog, primitive: str, function: Callable[..., Any]
) -> Callable[..., Any]:
    def run(*arguments: Any, **keywords: Any) -> Any:
        if backlog.work and primitive != "compact":  # which writes to no existing array
            for output in _outputs(arguments):
                backlog.before_write(output)
        if not profiling.listeners:
            return function(*arguments, **keywords)
        details = [str(a) for a in arguments if isinstance(a, (str, Expression))]
        nbytes = profiling.bytes_of(arguments)
        with profiling.timed("kernels", " ".join([primitive, *details]), "cpu", nbytes):
            return function(*arguments, **keywords)

    return run


def _outputs(arguments: Sequence[Any]) -> Sequence[View]:
    """A primitive that can write to an existing array takes that before any other view."""
    for argument in arguments:
        views = argument if isinstance(argument, (list, tuple)) else (argument,)
        if views and isinstance(views[0], View):
            return [view for view in views if isinstance(view, View)]
    return ()


class HostEngine(HostSorting, HostGrouping):
    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.decompose = partial(decompose_on_host, context)
        self.plan_map = lru_cache(MOST_PLANS)(partial(plan_map, context, self))
        self.plan_reduce = lru_cache(MOST_PLANS)(
            reducing_halves(self, partial(plan_reduce, context, self))
        )
        self.plan_unstored = partial(plan_unstored, self)
        self.concat = partial(concat, self)
        for primitive in _PROFILED:
            setattr(
                self, primitive, _primitive(context.backlog, primitive, getattr(self, primitive))
            )

    map = staticmethod(map_expression)
    reduce = staticmethod(reduce_expression)
    random_bits = staticmethod(random_bits)
    gather = staticmethod(select.gather)
    scatter = staticmethod(select.scatter)
    repeat = staticmethod(select.repeat)

    def plan_several(self, *arguments: object) -> None:
        """NumPy's loops reduce one way at a time."""

    def recurs(self, expression: Expression, reductions: object, elements: int) -> bool:
        return True  # nothing is compiled

    def scan(self, accumulation: Accumulation, out: View, source: View, scratch: Scratch) -> None:
        scan_array(accumulation, out.numpy(), source.numpy())

    def scan_scratch_bytes(self, shape: tuple[int, int, int], dtype: DType) -> int:
        return 0

    def compact(self, mask: View, source: View | None, pieces: masks.Pieces | None = None) -> View:
        return masks.compact(self._context, mask, source, pieces)

    def plan_compact(self, mask: View, likely: DType | None) -> Compaction:
        pieces = masks.count_pieces(mask)
        count = sum([count for _, count in pieces])
        return Compaction(count, partial(self.compact, mask, pieces=pieces))

    def matmul(self, out: View, a: View, b: View) -> None:
        matmul_arrays(out.numpy(), a.numpy(), b.numpy())

    def fft(self, transform: Transform, out: View, source: View, norm: Normalization) -> None:
        fft_array(transform, out.numpy(), source.numpy(), norm)
