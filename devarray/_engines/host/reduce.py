"""Reductions on the host: each block gives a partial result, and those are reduced in turn."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from math import prod
from typing import Any, NamedTuple

import numpy as np

from devarray._core.engine import Reduction
from devarray._core.memory import layout
from devarray._core.memory.layout import Shape, Strides
from devarray._core.memory.view import Strided, View
from devarray._core.ops.accumulations import ROWS
from devarray._core.ops.dtypes import DType, HostArray, float32, int64, kind_of
from devarray._core.ops.expression import Expression, Operand
from devarray._core.ops.expression import expression as expression_of
from devarray._core.plans import MOST_PLANS
from devarray._core.quiet import quietly
from devarray._engines.host.blocks import Blocks, plan_reading
from devarray._engines.host.evaluate import evaluator
from devarray._engines.host.pairwise import (
    AT_ONCE,
    FAN_IN,
    LONG_ROW,
    SEGMENT_BYTES,
    count_true,
    find_extreme,
    fold_once,
    reduce_as_tree,
    segment_products,
    segment_sums,
    sum_float32_rows,
)
from devarray._engines.host.temporaries import Temporaries
from devarray._engines.host.windows import (
    BLOCK_BYTES,
    Source,
    Window,
    aligned,
    collapse,
    for_each_block,
    sources,
    windows,
)

UFUNCS: dict[str, np.ufunc] = {name: getattr(np, row) for name, row in ROWS.items()}
_MOST_PARTIALS = 1 << 19  # of a first level down columns, which one thread then reduces


class _Walk(NamedTuple):
    """A reduction's axes, merged and in the order that its main operand lies in memory."""

    shape: Shape
    operands: tuple[Source, ...]
    axes: tuple[int, ...]  # those that are reduced
    kept: Strides  # the result's strides


def reduce_expression(
    reduction: Reduction, expression: Expression, out: View, operands: Sequence[Operand]
) -> None:
    first = next(o for o in operands if isinstance(o, Strided))
    if first.size <= AT_ONCE and first.shape:
        quietly(_evaluate_and_reduce, reduction, expression, out, operands, first.shape)
        return
    walk = _walk(first.shape, out.ndim, sources(operands))
    result = out.restride(layout.reduced_shape(walk.shape, walk.axes, True), walk.kept).numpy()
    if reduction in UFUNCS:
        _accumulate(UFUNCS[reduction], expression, result, walk, operands)
    else:
        blocks = Blocks(plan_reading(expression, walk.shape, walk.operands), operands)
        _find(reduction, blocks, result, walk.shape, walk.axes[0])


@lru_cache(maxsize=MOST_PLANS)
def _walk(whole: Shape, ndim: int, operands: tuple[Source, ...]) -> _Walk:
    lead = max([o for o in operands if o[0]], key=lambda o: (o[0] is View, -o[1].count(0)))
    reduced = [axis for axis in layout.memory_order(lead[1]) if axis >= ndim]
    shape, (lead, *merged) = collapse(whole, (lead, *operands), range(ndim), reduced)
    count = next(n for n in range(1, len(shape) + 1) if prod(shape[:n]) == prod(whole[:ndim]))
    order = sorted(layout.memory_order(lead[1]), key=lambda axis: shape[axis] > 1)

    def ordered(numbers: tuple[int, ...]) -> tuple[int, ...]:
        return numbers and tuple([numbers[axis] for axis in order])

    return _Walk(
        ordered(shape),
        tuple([(kind, ordered(strides)) for kind, strides in merged]),
        tuple([n for n, axis in enumerate(order) if axis >= count]),
        ordered(layout.row_major_strides(shape[:count]) + (0,) * (len(shape) - count)),
    )


def _accumulate(
    ufunc: np.ufunc, terms: Expression, result: HostArray, walk: _Walk, operands: Sequence[Operand]
) -> None:
    shape, axes, dtype = walk.shape, walk.axes, result.dtype
    is_along_rows = len(shape) - 1 in axes
    flags = _counted_flags(terms) if ufunc is np.add else None
    factors = _factors(terms) if ufunc is np.add and is_along_rows else None
    factors = factors if shape[-1] >= LONG_ROW else None
    blocks = Blocks(plan_reading(flags or factors or terms, shape, walk.operands), operands)
    block = _block_for(shape, axes, BLOCK_BYTES // blocks.program.widest)
    # Each call of NumPy's on a block risks a wait for the GIL. So where a block is only a part of
    # the axis, it takes just the first level of the tree, which shrinks it by `fan_in`.
    fan_in, axis = 0, axes[0]
    if len(axes) == 1 and block[axis] < shape[axis] and not flags:
        if not is_along_rows and block[axis] >= 8 * FAN_IN:
            fan_in = FAN_IN if prod(shape) <= FAN_IN * _MOST_PARTIALS else 0
        elif is_along_rows and ufunc is np.add and kind_of(dtype) == "f":
            fan_in = SEGMENT_BYTES // dtype.itemsize
    if fan_in:
        block = layout.with_extent(block, axis, layout.round_up(block[axis], fan_in))
    cell = [fan_in or block[a] if a in axes else 1 for a in range(len(shape))]
    grid = tuple(map(layout.ceil_div, shape, cell))
    partials = result if grid == result.shape else np.empty(grid, dtype)

    def reduced(values: HostArray, other: HostArray | None = None) -> Any:
        if other is not None:
            if values.strides[-1] == other.strides[-1] == dtype.itemsize:
                sums = segment_products(values, other)
                return sums if fan_in else reduce_as_tree(ufunc, sums, axes)
            values = values * other  # a dot product of other strides adds in sequence
        if fan_in:
            return segment_sums(values) if is_along_rows else fold_once(ufunc, values, axis)
        if not flags:
            return reduce_as_tree(ufunc, values, axes)
        if all(n == 1 or a in axes for a, n in enumerate(values.shape)):
            return np.count_nonzero(values)
        return count_true(values.astype(bool, copy=False), axes)

    def run(window: Window, temporaries: Temporaries) -> None:
        place = list(window)
        for a in axes:
            place[a] = slice(window[a].start // cell[a], -(-window[a].stop // cell[a]))
        partials[tuple(place)] = reduced(*blocks.values(window, temporaries))

    for_each_block(run, windows(shape, block), prod(shape) * blocks.program.widest)
    if partials is not result:
        result[...] = quietly(reduce_as_tree, ufunc, partials, axes)


def _find(reduction: str, blocks: Blocks, result: HostArray, shape: Shape, axis: int) -> None:
    block = _block_for(shape, (axis,), BLOCK_BYTES // blocks.program.widest)
    grid = layout.with_extent(shape, axis, layout.ceil_div(shape[axis], block[axis]))
    is_final = grid == result.shape
    positions = result if is_final else np.empty(grid, int64)
    extremes = None if is_final else np.empty(grid, blocks.program.dtype)

    def run(window: Window, temporaries: Temporaries) -> None:
        (values,) = blocks.values(window, temporaries)
        found, start = find_extreme(reduction, values, axis), window[axis].start
        number = start // block[axis]
        place = (*window[:axis], slice(number, number + 1), *window[axis + 1 :])
        positions[place] = found + start if start else found
        if extremes is not None:
            extremes[place] = np.take_along_axis(values, found, axis)

    for_each_block(run, windows(shape, block), prod(shape) * blocks.program.widest)
    if extremes is not None:
        best = quietly(getattr(extremes, reduction), axis, keepdims=True)
        result[...] = np.take_along_axis(positions, best, axis)


def reduce_at_once(reduction: Reduction, values: HostArray, out: HostArray) -> None:
    """Reduce the axes that `values` has beyond those of `out`, in one call to NumPy."""
    # NumPy sums pairwise along the last axis if that is dense.
    rows = np.ascontiguousarray(values)
    if rows.ndim != out.ndim + 1:
        rows, out = rows.reshape(out.size, -1), out.reshape(-1)
    reducer(reduction, rows.dtype)(rows, -1, out=out)


def reducer(reduction: Reduction, dtype: DType) -> Callable[..., Any]:
    """Return a reduction that takes an array, its last axis and `out`."""
    if reduction == "sum" and dtype == float32:
        return sum_float32_rows
    return UFUNCS[reduction].reduce if reduction in UFUNCS else getattr(np.ndarray, reduction)


def _evaluate_and_reduce(
    reduction: Reduction, terms: Expression, out: View, operands: Sequence[Operand], shape: Shape
) -> None:
    arrays = [o.numpy() if isinstance(o, Strided) else o for o in operands]
    (values,) = evaluator(terms).values(arrays, shape)
    reduce_at_once(reduction, np.broadcast_to(values, shape), out.numpy())


@lru_cache(maxsize=MOST_PLANS)
def _counted_flags(terms: Expression) -> Expression | None:
    """If summing `terms` counts something's nonzero elements, return that something."""
    steps, dtypes = terms.steps, terms.dtypes
    if not (steps and steps[-1].operation == "cast" and steps[-1].dtype == int64):
        return None
    (flags,) = steps[-1].arguments
    if kind_of(dtypes[flags]) != "b":
        return None
    steps = steps[:-1]
    if steps and steps[-1].operation == "cast" and kind_of(dtypes[steps[-1].arguments[0]]) in "iu":
        (flags,), steps = steps[-1].arguments, steps[:-1]
    return expression_of(terms.operands, steps, (flags,))


@lru_cache(maxsize=MOST_PLANS)
def _factors(terms: Expression) -> Expression | None:
    """If `terms` are products of real floats, return both factors, for BLAS to multiply and add."""
    if not terms.steps or kind_of(terms.steps[-1].dtype) != "f":
        return None
    operation, arguments, _ = terms.steps[-1]
    if operation not in ("multiply", "square"):
        return None
    return expression_of(terms.operands, terms.steps[:-1], (arguments[0], arguments[-1]))


@lru_cache(maxsize=MOST_PLANS)
def _block_for(shape: Shape, axes: tuple[int, ...], budget: int) -> Shape:
    """Fill a block from the last axis outwards, saving room for enough of the reduced axes."""
    block = list(shape)
    owed = min(prod(shape[axis] for axis in axes), FAN_IN)
    for axis in reversed(range(len(shape))):
        room = budget if axis in axes else budget // owed
        (block[axis],) = layout.block_shape((shape[axis],), room)
        budget //= block[axis]
        if axis in axes:
            owed = layout.ceil_div(owed, block[axis])
    return aligned(tuple(block), shape)
