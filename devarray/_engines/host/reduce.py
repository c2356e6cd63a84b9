"""Reductions on the host: each block gives a partial result, and those are reduced in turn."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from math import prod
from typing import Any

import numpy as np

from devarray._core.engine import Reduction
from devarray._core.memory import layout
from devarray._core.memory.layout import Shape
from devarray._core.memory.view import Strided, View
from devarray._core.ops.dtypes import DType, HostArray, float32, int64, kind_of
from devarray._core.ops.expression import Expression, Operand
from devarray._core.ops.expression import expression as expression_of
from devarray._core.plans import MOST_PLANS
from devarray._core.quiet import quietly
from devarray._engines.host.blocks import Blocks
from devarray._engines.host.evaluate import evaluator
from devarray._engines.host.pairwise import (
    AT_ONCE,
    FAN_IN,
    LONG_ROW,
    count_true,
    find_extreme,
    reduce_as_tree,
    sum_float32_rows,
    sum_of_products,
)
from devarray._engines.host.temporaries import Temporaries
from devarray._engines.host.windows import (
    BLOCK_BYTES,
    Window,
    aligned,
    collapse,
    for_each_block,
    window_shape,
)

UFUNCS: dict[str, np.ufunc] = {
    "sum": np.add,
    "prod": np.multiply,
    "min": np.minimum,
    "max": np.maximum,
    "fmin": np.fmin,
    "fmax": np.fmax,
    "bitwise_and": np.bitwise_and,
    "bitwise_or": np.bitwise_or,
    "bitwise_xor": np.bitwise_xor,
}


def reduce_expression(
    reduction: Reduction, expression: Expression, out: View, operands: Sequence[Operand]
) -> None:
    dtype = expression.dtypes[expression.results[0]]
    shape = next(o.shape for o in operands if isinstance(o, Strided))
    if prod(shape) <= AT_ONCE and shape:
        quietly(_evaluate_and_reduce, reduction, expression, out, operands, shape)
        return
    lead = max(
        (o for o in operands if isinstance(o, Strided)),
        key=lambda o: (isinstance(o, View), -o.strides.count(0)),
    )
    reduced = [axis for axis in layout.memory_order(lead.strides) if axis >= out.ndim]
    shape, merged = collapse([lead, *operands], range(out.ndim), reduced)
    kept = next(n for n in range(1, len(shape) + 1) if prod(shape[:n]) == out.size)

    # Blocks are cut, and temporaries laid out, in the order that the main operand lies in memory.
    assert isinstance(merged[0], Strided)
    order = layout.memory_order(merged[0].strides)
    order.sort(key=lambda axis: shape[axis] > 1)
    axes = tuple(n for n, axis in enumerate(order) if axis >= kept)
    sources = [o.permute(order) if isinstance(o, Strided) else o for o in merged[1:]]
    result = out.numpy().reshape(shape[:kept] + (1,) * len(axes)).transpose(order)
    shape = tuple(shape[axis] for axis in order)

    flags = factors = None
    if reduction == "sum":
        flags = _counted_flags(expression)
        if len(shape) - 1 in axes and shape[-1] >= LONG_ROW:
            factors = _factors(expression)
    evaluated = flags or factors or expression
    blocks = Blocks(evaluated, shape, sources)
    program = blocks.program
    block = _block_for(shape, axes, BLOCK_BYTES // program.widest)
    grid = tuple(layout.ceil_div(n, block[a]) if a in axes else n for a, n in enumerate(shape))
    is_final = grid == result.shape
    ufunc = UFUNCS.get(reduction)
    partials = result if is_final and ufunc else np.empty(grid, dtype)
    positions = result if is_final or ufunc else np.empty(grid, int64)

    def run(window: Window, temporaries: Temporaries) -> None:
        extents = window_shape(window)
        values, *others = [
            v if v.shape == extents else np.broadcast_to(v, extents)
            for v in blocks.values(window, temporaries)
        ]
        cell = list(window)
        for axis in axes:
            number = window[axis].start // block[axis]
            cell[axis] = slice(number, number + 1)
        place = tuple(cell)
        if factors and values.strides[-1] == others[0].strides[-1] == dtype.itemsize:
            partials[place] = sum_of_products(values, others[0], axes)
        elif factors:  # a dot product of other strides adds in sequence
            partials[place] = reduce_as_tree(np.add, values * others[0], axes)
        elif flags and all(n == 1 or axis in axes for axis, n in enumerate(extents)):
            partials[place] = np.count_nonzero(values)
        elif flags:
            partials[place] = count_true(values.astype(bool, copy=False), axes)
        elif ufunc:
            partials[place] = reduce_as_tree(ufunc, values, axes)
        else:
            found = find_extreme(reduction, values, axes[0])
            positions[place] = found + window[axes[0]].start
            if not is_final:
                partials[place] = np.take_along_axis(values, found, axes[0])

    for_each_block(run, list(layout.blocks(shape, block)), lead.size * program.widest)
    if is_final:
        return
    if ufunc:
        result[...] = quietly(reduce_as_tree, ufunc, partials, axes)
    else:
        best = quietly(getattr(partials, reduction), axes[0], keepdims=True)
        result[...] = np.take_along_axis(positions, best, axes[0])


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
