"""Reducing an expression in the order that its stored elements would be reduced in.

The reduction runs as it would on the stored array. Each block is computed just as it is asked for.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from math import prod
from typing import Any, NamedTuple

from devarray._core.engine import Engine, Reduction
from devarray._core.memory import layout
from devarray._core.memory.layout import Shape, Strides
from devarray._core.memory.view import Strided, View
from devarray._core.ops.dtypes import DType, HostArray
from devarray._core.ops.expression import Expression, Operand
from devarray._core.ops.expression import expression as expression_of
from devarray._core.ops.halves import for_reducing
from devarray._core.plans import MOST_PLANS, depends_on_order
from devarray._engines.host.blocks import Blocks, Computed, Reading, plan_reading
from devarray._engines.host.reduce import AT_ONCE, takes_runs
from devarray._engines.host.temporaries import Temporaries
from devarray._engines.host.windows import (
    CHAIN_BLOCK_BYTES,
    Source,
    Window,
    collapse,
    sources,
    window_shape,
)


def plan_unstored(
    engine: Engine,
    reduction: Reduction,
    expression: Expression,
    operands: Sequence[Operand],
    stored: Strided,
    casts: Expression,
    axes: Sequence[int],
) -> Callable[[], View] | None:
    if not depends_on_order(reduction, expression):
        return partial(engine.plan_reduce(reduction, expression).run, stored.shape, operands, axes)
    if stored.size <= AT_ONCE or not takes_runs(reduction, for_reducing(casts), stored, axes):
        return None
    steps = expression.steps[: len(expression.steps) - len(casts.steps)]
    terms = expression_of(expression.operands, steps, (len(operands) + len(steps) - 1,))
    reading = _reading(terms, stored.shape, stored.strides, sources(operands))
    source = _Source(Blocks(reading, operands), reading.shape)
    unstored: Any = _Unstored(source, 0, stored.shape, stored.strides, stored.dtype)
    return partial(engine.plan_reduce(reduction, casts).run, stored.shape, [unstored], axes)


@lru_cache(maxsize=MOST_PLANS)
def _reading(
    terms: Expression, shape: Shape, stored: Strides, operands: tuple[Source, ...]
) -> Reading:
    return plan_reading(terms, *collapse(shape, operands, layout.memory_order(stored)))


class _Source(NamedTuple):
    """An expression, with its axes in the order of the memory that it would fill."""

    blocks: Blocks
    shape: Shape

    def fill(self, out: HostArray, start: int, temporaries: Temporaries) -> None:
        """Compute the elements from `start` on into a dense 1-D array."""
        budget = CHAIN_BLOCK_BYTES * 9 // 8 // self.blocks.program.widest
        budget = layout.round_up(layout.ceil_div(out.size, layout.ceil_div(out.size, budget)), 64)
        done = 0
        for window, shape in _dense_windows(self.shape, start, start + out.size, budget):
            target = out[done : done + prod(shape)].reshape(shape)
            self.blocks.write([target], window, temporaries, is_apart=True)
            done += target.size


@lru_cache(maxsize=MOST_PLANS)
def _dense_windows(shape: Shape, start: int, stop: int, budget: int) -> list[tuple[Window, Shape]]:
    """Cover a range of row-major positions with windows of consecutive ones."""
    strides, windows = layout.row_major_strides(shape), []
    while start < stop:
        at = [start // stride % extent for extent, stride in zip(shape, strides, strict=True)]
        room = min(stop - start, budget)
        axis = next(a for a, stride in enumerate(strides) if stride <= room and not start % stride)
        count = min(layout.ceil_div(room, strides[axis]), (stop - start) // strides[axis])
        lengths = (*[1] * axis, min(count, shape[axis] - at[axis]), *shape[axis + 1 :])
        window = tuple([slice(first, first + n) for first, n in zip(at, lengths, strict=True)])
        windows.append((window, lengths))
        start += prod(lengths)
    return windows


class _Unstored(Computed):
    """A layout, with no negative stride, over the memory that a source would fill."""

    __slots__ = ("source", "start")

    def __init__(
        self, source: _Source, start: int, shape: Shape, strides: Strides, dtype: DType
    ) -> None:
        self.source, self.start = source, start
        self.shape, self.strides, self.dtype, self.size = shape, strides, dtype, prod(shape)

    def restride(self, shape: Shape, strides: Strides, shift: int = 0) -> "_Unstored":
        return _Unstored(self.source, self.start + shift, shape, strides, self.dtype)

    def block(self, window: Window, temporaries: Temporaries) -> HostArray:
        """The window is of consecutive elements, in row-major order."""
        start = self.start
        for part, stride in zip(window, self.strides, strict=True):
            start += part.start * stride
        values = temporaries.empty(self.source, window_shape(window), self.dtype)
        self.source.fill(values.reshape(-1), start, temporaries)
        return values
