"""Reductions on the host: each block gives a partial result, and those are reduced in turn."""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from math import prod
from typing import Any, NamedTuple

import numpy as np

from devarray._core.engine import Reduction
from devarray._core.memory import layout
from devarray._core.memory.layout import Shape
from devarray._core.memory.view import Strided, View
from devarray._core.ops.accumulations import ROWS
from devarray._core.ops.dtypes import DType, HostArray, float32, int64, kind_of
from devarray._core.ops.expression import Expression, Operand
from devarray._core.ops.expression import expression as expression_of
from devarray._core.plans import MOST_PLANS
from devarray._core.quiet import quietly
from devarray._engines.host.blocks import Blocks, Reading, plan_reading
from devarray._engines.host.evaluate import evaluator
from devarray._engines.host.pairwise import (
    FAN_IN,
    LONG_ROW,
    SEGMENT_BYTES,
    count_true,
    find_extreme,
    fold_once,
    reduce_as_tree,
    segment_sums,
    sum_float32_rows,
    sum_of_products,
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
AT_ONCE = 4096  # elements, up to which planning blocks would cost more than it saves
_MANY_BLOCKS = 12
_MOST_PARTIALS = 1 << 19  # of a first level down columns, which one thread then reduces


class _Plan(NamedTuple):
    """All that layouts decide about a reduction.

    Its axes are merged, and in the order that its main operand lies in memory.

    Attributes:
        axes: Those that are reduced.
        result: The result's shape, merged and with those axes at length 1, and then their order.
        cell: The terms that give one partial result.
        reduce: Turns the values of a block into its partial results.
    """

    reading: Reading
    axes: tuple[int, ...]
    result: tuple[Shape, list[int]]
    block: Shape
    cell: Shape
    reduce: Callable[..., Any]


def reduce_expression(
    reduction: Reduction, expression: Expression, out: View, operands: Sequence[Operand]
) -> None:
    shape = next(o.shape for o in operands if isinstance(o, Strided))
    if prod(shape) <= AT_ONCE and shape:
        quietly(_evaluate_and_reduce, reduction, expression, out, operands, shape)
    else:
        axes = tuple(range(out.ndim, len(shape)))
        reduce_in_blocks(reduction, expression, out, operands, shape, axes)


def reduce_in_blocks(
    reduction: Reduction,
    expression: Expression,
    out: View,
    operands: Sequence[Operand],
    shape: Shape,
    axes: tuple[int, ...],
) -> None:
    """Reduce any axes of operands that all have `shape`."""
    plan = _plan(reduction, expression, shape, axes, sources(operands))
    reading, blocks = plan.reading, Blocks(plan.reading, operands)
    result = out.numpy().reshape(plan.result[0]).transpose(plan.result[1])
    if plan.block == reading.shape:
        quietly(blocks.apply, plan.reduce, result)
        return

    axes, cell, reduce = plan.axes, plan.cell, plan.reduce
    grid = tuple(map(layout.ceil_div, reading.shape, cell))
    partials = result if grid == result.shape else np.empty(grid, result.dtype)
    is_search = partials is not result and reduction not in UFUNCS
    extremes = np.empty(grid, reading.program.dtype) if is_search else None

    def run(window: Window, temporaries: Temporaries) -> None:
        place, values = list(window), blocks.values(window, temporaries)
        for a in axes:
            place[a] = slice(window[a].start // cell[a], -(-window[a].stop // cell[a]))
        found = reduce(*values)
        if extremes is not None:
            extremes[tuple(place)] = np.take_along_axis(values[0], found, axes[0])
            found = found + window[axes[0]].start
        partials[tuple(place)] = found

    for_each_block(run, windows(reading.shape, plan.block), prod(shape) * reading.program.widest)
    if extremes is not None:
        best = quietly(getattr(extremes, reduction), axes[0], keepdims=True)
        result[...] = np.take_along_axis(partials, best, axes[0])
    elif partials is not result:
        result[...] = quietly(reduce_as_tree, UFUNCS[reduction], partials, axes)


def takes_runs(
    reduction: Reduction, terms: Expression, dense: Strided, axes: Sequence[int]
) -> bool:
    """Whether each block of its only operand is of consecutive elements."""
    plan = _plan(reduction, terms, dense.shape, tuple(axes), (("computed", dense.strides),))
    ((_, strides),) = plan.reading.computed
    return layout.is_row_major(plan.block, strides)


@lru_cache(maxsize=MOST_PLANS)
def _plan(
    reduction: Reduction,
    terms: Expression,
    whole: Shape,
    reduced: tuple[int, ...],
    operands: tuple[Source, ...],
) -> _Plan:
    shape, operands, axes, result = _merged(whole, reduced, operands)
    dtype, is_along_rows = evaluator(terms).dtype, len(shape) - 1 in axes
    flags = factors = None
    if reduction == "sum":
        flags = _counted_flags(terms)
        factors = _factors(terms) if is_along_rows and shape[-1] >= LONG_ROW else None
    reading = plan_reading(flags or factors or terms, shape, operands)
    block = _block_for(shape, axes, BLOCK_BYTES // reading.program.widest)

    # Each call of NumPy's on a block risks a wait for the GIL. So where a block is only a part of
    # the axis, it takes just the first level of the tree, which shrinks it by `fan_in`.
    axis, ufunc, fan_in = axes[0], UFUNCS.get(reduction), 0
    is_part = len(axes) == 1 and block[axis] < shape[axis]
    has_many_rows = block[axis] >= 8 * FAN_IN and prod(shape) <= FAN_IN * _MOST_PARTIALS
    reduce: Callable[..., Any]
    if ufunc is None:
        reduce = partial(find_extreme, reduction, axis=axis)
    elif flags:
        reduce = partial(count_true, axes=axes)
    elif is_part and is_along_rows and ufunc is np.add and kind_of(dtype) == "f":
        reduce, fan_in = segment_sums, SEGMENT_BYTES // dtype.itemsize
    elif is_part and not is_along_rows and has_many_rows:
        reduce, fan_in = partial(fold_once, ufunc, axis=axis), FAN_IN
    else:
        reduce = partial(sum_of_products if factors else partial(reduce_as_tree, ufunc), axes=axes)
    if fan_in:
        # Elements that are read once need not fit the cache.
        is_long = not reading.program.temporaries and shape[axis] >= _MANY_BLOCKS * block[axis]
        extent = layout.round_up(block[axis] * (2 if is_long else 1), fan_in)
        block = layout.with_extent(block, axis, extent)
    cell = tuple([fan_in or n if a in axes else 1 for a, n in enumerate(block)])
    return _Plan(reading, axes, result, block, cell, reduce)


def _merged(
    whole: Shape, reduced: tuple[int, ...], operands: tuple[Source, ...]
) -> tuple[Shape, tuple[Source, ...], tuple[int, ...], tuple[Shape, list[int]]]:
    """Return a plan's shape, operands, axes and result."""
    lead = max(operands, key=lambda o: (o[0] == "view", o[0] != "scalar", -o[1].count(0)))
    kept = [axis for axis in range(len(whole)) if axis not in reduced]
    inner = sorted(reduced, key=lambda axis: -abs(lead[1][axis]))
    shape, (lead, *merged) = collapse(whole, (lead, *operands), kept, inner)
    count = len(collapse(whole, operands, kept)[0])
    order = sorted(layout.memory_order(lead[1]), key=lambda axis: shape[axis] > 1)
    return (
        tuple([shape[axis] for axis in order]),
        tuple([(kind, own and tuple([own[axis] for axis in order])) for kind, own in merged]),
        tuple([n for n, axis in enumerate(order) if axis >= count]),
        (shape[:count] + (1,) * (len(shape) - count), order),
    )


def reduce_at_once(reduction: Reduction, values: HostArray, out: HostArray) -> None:
    """Reduce the axes that `values` has beyond those of `out`, in one call to NumPy."""
    # NumPy sums pairwise along the last axis if that is dense.
    rows = np.ascontiguousarray(values)
    if rows.ndim != out.ndim + 1:
        rows, out = rows.reshape(out.size, -1), out.reshape(-1)
    reducer(reduction, rows.dtype)(rows, out)


def reducer(reduction: Reduction, dtype: DType) -> Callable[[HostArray, HostArray], object]:
    """Return a function that reduces the last axis of a dense array, into another."""
    if reduction == "sum" and dtype == float32:
        return sum_float32_rows
    if reduction in UFUNCS:
        combine = UFUNCS[reduction].reduce
        return lambda rows, out: combine(rows, -1, None, out)
    search = getattr(np.ndarray, reduction)
    return lambda rows, out: search(rows, -1, out)


def _evaluate_and_reduce(
    reduction: Reduction, terms: Expression, out: View, operands: Sequence[Operand], shape: Shape
) -> None:
    arrays = [o.numpy() if isinstance(o, Strided) else o for o in operands]
    (values,) = evaluator(terms).values(arrays, shape)
    reduce_at_once(reduction, np.broadcast_to(values, shape), out.numpy())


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


def _factors(terms: Expression) -> Expression | None:
    """If `terms` are products of real floats, return both factors, for BLAS to multiply and add."""
    if not terms.steps or kind_of(terms.steps[-1].dtype) != "f":
        return None
    operation, arguments, _ = terms.steps[-1]
    if operation not in ("multiply", "square"):
        return None
    return expression_of(terms.operands, terms.steps[:-1], (arguments[0], arguments[-1]))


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
