"""The `map` primitive."""

from collections.abc import Sequence
from functools import lru_cache
from math import prod
from typing import Any

import numpy as np

from devarray._core.memory import layout
from devarray._core.memory.layout import Shape, Strides
from devarray._core.memory.view import Ramp, Strided, View
from devarray._core.ops.expression import Expression, Operand
from devarray._core.plans import MOST_PLANS
from devarray._core.quiet import quietly
from devarray._engines.host.blocks import Blocks
from devarray._engines.host.copy import FEW_COLUMNS, copy_block
from devarray._engines.host.evaluate import evaluator
from devarray._engines.host.temporaries import Temporaries
from devarray._engines.host.threads import thread_count
from devarray._engines.host.windows import (
    CHAIN_BLOCK_BYTES,
    DIRECT_BLOCK_BYTES,
    THREADED_FROM_BYTES,
    Window,
    aligned,
    collapse,
    for_each_block,
)

AT_ONCE_BYTES = 1 << 17  # up to here, planning blocks would cost more than it saves
_LONG_ROW = 1024  # elements, from which a stencil gains nothing as one run
_LEAST_TILE = 1 << 17  # elements, however few rows a transposed operand has
_MOST_INTERLEAVED_BYTES = 16  # beyond which a block's calls would be too short
_MOST_GAPS = 1.25  # elements that such a run may have for each that counts


def map_expression(
    expression: Expression, outputs: Sequence[View], operands: Sequence[Operand]
) -> None:
    program, first = evaluator(expression), outputs[0]
    if first.size * program.widest <= AT_ONCE_BYTES and first.ndim <= layout.MAX_DIMENSIONS:
        arrays = [o.numpy() if isinstance(o, Strided) else o for o in operands]
        quietly(program.write, [out.numpy() for out in outputs], arrays)
        return

    shape, merged = collapse([*outputs, *operands], layout.memory_order(first.strides))
    targets: list[Any] = [out.numpy() for out in merged[: len(outputs)]]  # type: ignore[union-attr]
    operands = merged[len(outputs) :]
    work = first.size * program.widest * program.cost
    threads = thread_count() if work >= THREADED_FROM_BYTES else 1
    is_chain = len(expression.steps) > 1 and program.is_all_ufuncs and program.homes
    if is_chain and (gapped := _gapped(shape, operands)):
        _map_across_gaps(expression, targets, operands, gapped, threads)
        return

    blocks = Blocks(expression, shape, operands)
    is_narrow = len(shape) > 1 and shape[-1] <= FEW_COLUMNS
    is_cached = blocks.fills_memory or is_narrow or len(outputs) > 1
    views = [o for o in operands if isinstance(o, View)]
    budget = DIRECT_BLOCK_BYTES // program.widest
    if is_cached:
        budget = CHAIN_BLOCK_BYTES // max(program.widest, *map(_interleaved_bytes, merged))
    block = _block_for(shape, budget, threads, *[view.strides for view in views])
    is_apart = not any(np.may_share_memory(t, view.numpy()) for t in targets for view in views)

    def run(window: Window, temporaries: Temporaries) -> None:
        blocks.write([target[window] for target in targets], window, temporaries, is_apart)

    for_each_block(run, list(layout.blocks(shape, block)), work)


def _interleaved_bytes(operand: Operand) -> int:
    """A column of a narrow table brings the others into the cache. Return its share of that."""
    if not isinstance(operand, View) or operand.ndim > 1:
        return 0
    pitch = abs(operand.strides[0]) * operand.dtype.itemsize
    return min(pitch, _MOST_INTERLEAVED_BYTES)


@lru_cache(maxsize=MOST_PLANS)
def _block_for(shape: Shape, budget: int, threads: int, *layouts: Strides) -> Shape:
    """Take whole rows, or square tiles where an operand runs across the rows."""
    size, within = prod(shape), shape
    budget = layout.ceil_div(size, layout.round_up(layout.ceil_div(size, budget), threads))
    if any(0 < abs(stride) < abs(strides[-1]) for strides in layouts for stride in strides):
        side = max(128, budget // 1024, _LEAST_TILE // prod(shape[:-1]))
        within = (*shape[:-1], min(shape[-1], side))
    else:  # or half of an odd number of rows would not fit
        budget += shape[-1] if 4 * shape[-1] < budget else 0
    return aligned(layout.block_shape(within, budget), within)


def _gapped(shape: Shape, operands: Sequence[Operand]) -> Strides | None:
    """Return the strides that the arrays share, if those leave small gaps between short rows."""
    if len(shape) < 2 or shape[-1] >= _LONG_ROW:
        return None
    if any(isinstance(o, Ramp) for o in operands):
        return None
    layouts = {o.strides for o in operands if isinstance(o, View) and any(o.strides)}
    strides = layouts.pop() if len(layouts) == 1 else None
    return strides if strides and _has_small_gaps(shape, strides) else None


@lru_cache(maxsize=MOST_PLANS)
def _has_small_gaps(shape: Shape, strides: Strides) -> bool:
    inner = prod(shape[1:])
    is_ordered = all(strides[a] >= shape[a + 1] * strides[a + 1] for a in range(len(shape) - 1))
    fits = inner < strides[0] <= min(inner * _MOST_GAPS, CHAIN_BLOCK_BYTES // 8)
    return strides[-1] == 1 and is_ordered and fits


def _map_across_gaps(
    expression: Expression,
    targets: list[Any],
    operands: Sequence[Operand],
    strides: Strides,
    threads: int,
) -> None:
    """Take a stencil's rows, and what lies between them, as one run. Only the rows are stored."""
    program, shape, pitch = evaluator(expression), targets[0].shape, strides[0]
    last = layout.reach(shape[1:], strides[1:])[1] + 1
    whole = ((shape[0] - 1) * pitch + last,)
    runs = [
        o.restride(whole, (int(any(o.strides)),)) if isinstance(o, View) else o for o in operands
    ]
    blocks = Blocks(expression, whole, runs)

    def run(window: Window, temporaries: Temporaries) -> None:
        (rows,) = window
        span = slice(rows.start * pitch, (rows.stop - 1) * pitch + last)
        for target, values in zip(targets, blocks.values((span,), temporaries), strict=True):
            part = target[rows]
            steps = [stride * values.itemsize for stride in strides]
            copy_block(np.ndarray(part.shape, values.dtype, values, 0, steps), part)

    block = _block_for(shape[:1], max(CHAIN_BLOCK_BYTES // (program.widest * pitch), 1), threads)
    windows = list(layout.blocks(shape[:1], block))
    for_each_block(run, windows, THREADED_FROM_BYTES * (threads > 1))
