"""The `map` primitive."""

from collections.abc import Sequence
from functools import lru_cache
from math import prod
from typing import NamedTuple

import numpy as np

from devarray._core.memory import layout
from devarray._core.memory.layout import Shape, Strides
from devarray._core.memory.view import Strided, View
from devarray._core.ops.dtypes import HostArray
from devarray._core.ops.expression import Expression, Operand
from devarray._core.plans import MOST_PLANS
from devarray._core.quiet import quietly
from devarray._engines.host.blocks import Blocks, Reading, laid_out, plan_reading
from devarray._engines.host.copy import FEW_COLUMNS, copy_block
from devarray._engines.host.evaluate import evaluator
from devarray._engines.host.temporaries import Temporaries
from devarray._engines.host.threads import thread_count
from devarray._engines.host.windows import (
    CHAIN_BLOCK_BYTES,
    DIRECT_BLOCK_BYTES,
    THREADED_FROM_BYTES,
    Source,
    Window,
    aligned,
    collapse,
    for_each_block,
    sources,
    windows,
)

AT_ONCE_BYTES = 1 << 17  # up to here, planning blocks would cost more than it saves
_LONG_ROW = 1024  # elements, from which a stencil gains nothing as one run
_MOST_GAPS = 1.25  # elements that such a run may have for each that counts
_LEAST_TILE = 1 << 17  # elements, however few rows a transposed operand has
_MOST_INTERLEAVED_BYTES = 16  # beyond which a block's calls would be too short


class _Walk(NamedTuple):
    """All that layouts decide about a map.

    Attributes:
        targets: The strides of each output, in bytes.
        work: The bytes of an addition that would take as long as each step.
        gapped: For a stencil, the operands' strides. Its rows are read as one run, with whatever
            lies between them, and only the rows are stored.
    """

    shape: Shape
    block: Shape
    reading: Reading
    targets: list[Strides]
    work: int
    gapped: Strides | None


def map_expression(
    expression: Expression, outputs: Sequence[View], operands: Sequence[Operand]
) -> None:
    program, first = evaluator(expression), outputs[0]
    if first.size * program.widest <= AT_ONCE_BYTES and first.ndim <= layout.MAX_DIMENSIONS:
        arrays = [o.numpy() if isinstance(o, Strided) else o for o in operands]
        quietly(program.write, [out.numpy() for out in outputs], arrays)
        return

    layouts = tuple([out.strides for out in outputs])
    walk = _walk(expression, first.shape, layouts, sources(operands), thread_count())
    blocks, strides = Blocks(walk.reading, operands), walk.gapped
    targets = [
        laid_out(out, walk.shape, own) for out, own in zip(outputs, walk.targets, strict=True)
    ]
    is_apart = not strides and blocks.is_apart_from(targets)

    def run(window: Window, temporaries: Temporaries) -> None:
        parts = [target[window] for target in targets]
        if strides:
            _write_rows(parts, blocks, window[0], strides, temporaries)
        else:
            blocks.write(parts, window, temporaries, is_apart)

    for_each_block(run, windows(walk.shape, walk.block), walk.work)


def _write_rows(
    parts: list[HostArray], blocks: Blocks, rows: slice, strides: Strides, temporaries: Temporaries
) -> None:
    shape, start = parts[0].shape, rows.start * strides[0]
    run = slice(start, start + _span(shape, strides))
    for part, values in zip(parts, blocks.values((run,), temporaries), strict=True):
        steps = [stride * values.itemsize for stride in strides]
        copy_block(np.ndarray(shape, values.dtype, values, 0, steps), part)


@lru_cache(maxsize=MOST_PLANS)
def _span(shape: Shape, strides: Strides) -> int:
    return layout.reach(shape, strides)[1] + 1


@lru_cache(maxsize=MOST_PLANS)
def _walk(
    expression: Expression,
    whole: Shape,
    outputs: tuple[Strides, ...],
    operands: tuple[Source, ...],
    threads: int,
) -> _Walk:
    program, count = evaluator(expression), len(outputs)
    order = layout.memory_order(outputs[0])
    written: list[Source] = [("view", own) for own in outputs]
    shape, merged = collapse(whole, [*written, *operands], order)
    layouts, read = [own for _, own in merged], merged[count:]
    dtypes = [*[expression.dtypes[result] for result in expression.results], *expression.operands]
    steps = [
        tuple([stride * dtype.itemsize for stride in own])
        for own, dtype in zip(layouts, dtypes, strict=True)
    ]
    work = prod(shape) * program.widest * program.cost
    threads = threads if work >= THREADED_FROM_BYTES else 1

    is_chain = len(expression.steps) > 1 and program.is_all_ufuncs and program.homes
    if is_chain and (gapped := _gapped(shape, read)):
        runs = tuple([(kind, (int(any(own)),)) for kind, own in read])
        reading = plan_reading(expression, (_span(shape, gapped),), runs)
        rows = max(CHAIN_BLOCK_BYTES // (program.widest * gapped[0]), 1)
        block = (*_block_for(shape[:1], rows, threads, []), *shape[1:])
        return _Walk(shape, block, reading, steps[:count], work, gapped)

    reading = plan_reading(expression, shape, read)
    budget = DIRECT_BLOCK_BYTES // program.widest
    if reading.fills_memory or count > 1 or (len(shape) > 1 and shape[-1] <= FEW_COLUMNS):
        # A column of a narrow table brings the others into the cache.
        pitches = [min(abs(own[0]), _MOST_INTERLEAVED_BYTES) for own in steps if len(own) == 1]
        budget = CHAIN_BLOCK_BYTES // max([program.widest, *pitches])
    block = _block_for(shape, budget, threads, [own for kind, own in read if kind == "view"])
    return _Walk(shape, block, reading, steps[:count], work, None)


def _block_for(shape: Shape, budget: int, threads: int, layouts: list[Strides]) -> Shape:
    """Take whole rows, or square tiles where an operand runs across the rows."""
    size, within = prod(shape), shape
    budget = layout.ceil_div(size, layout.round_up(layout.ceil_div(size, budget), threads))
    if any(0 < abs(stride) < abs(strides[-1]) for strides in layouts for stride in strides):
        side = max(128, budget // 1024, _LEAST_TILE // prod(shape[:-1]))
        within = (*shape[:-1], min(shape[-1], side))
    elif 4 * shape[-1] < budget:
        budget += shape[-1]  # or half of an odd number of rows would not fit
    return aligned(layout.block_shape(within, budget), within)


def _gapped(shape: Shape, operands: Sequence[Source]) -> Strides | None:
    """Return the strides that the arrays share, if those leave small gaps between short rows."""
    arrays = {(kind, own) for kind, own in operands if any(own)}
    if len(shape) < 2 or shape[-1] >= _LONG_ROW or len(arrays) != 1:
        return None
    (kind, strides), inner = arrays.pop(), prod(shape[1:])
    is_ordered = all(strides[a] >= shape[a + 1] * strides[a + 1] for a in range(len(shape) - 1))
    fits = inner < strides[0] <= min(inner * _MOST_GAPS, CHAIN_BLOCK_BYTES // 8)
    return strides if kind == "view" and strides[-1] == 1 and is_ordered and fits else None
