"""Gather, scatter and repetition on the host."""

from collections.abc import Sequence
from itertools import accumulate
from typing import Any

import numpy as np

from devarray._core.memory import layout
from devarray._core.memory.view import Ramp, View
from devarray._core.ops.dtypes import HostArray
from devarray._engines.host.threads import run_parallel
from devarray._engines.host.windows import (
    Window,
    cut,
    for_each_block,
)

BLOCK = 1 << 17  # elements


def gather(out: View, source: View, axis: int, indices: Sequence[View | Ramp]) -> None:
    target: Any = out.numpy()
    table: Any = source.numpy()
    end = axis + indices[0].ndim
    whole = (slice(None),) * len(indices)

    def run(window: Window, _: Any) -> None:
        part = table[(*window[:axis], *whole, *window[end:], ...)]
        picks = [cut(index, window[axis:end]) for index in indices]
        piece = target[(*window, ...)]
        if isinstance(indices[0], View) and len(picks) == 1 and part.flags.c_contiguous:
            # "wrap" spares the copy of `out` that NumPy makes in case an index is out of range.
            part.take(picks[0].astype(np.intp, copy=False), axis, piece, "wrap")
        else:
            piece[...] = part[(*(slice(None),) * axis, *picks)]

    windows = layout.blocks(out.shape, layout.block_shape(out.shape, BLOCK))
    for_each_block(run, list(windows), out.nbytes)


def scatter(
    target: View, values: View, axis: int, indices: Sequence[View], any_order: bool
) -> None:
    source, picks = values.numpy(), [index.numpy() for index in indices]
    if any_order and axis == 0 and picks[0].ndim and values.size > 2 * BLOCK:
        table, step = target.numpy(), max(BLOCK * len(source) // source.size, 1)

        def run(start: int) -> None:
            part = slice(start, start + step)
            table[tuple([pick[part] for pick in picks])] = source[part]

        run_parallel(run, range(0, len(source), step))
        return
    # In one thread, so that among repeated indices the last value wins.
    if not any_order and (len(indices) > 1 or indices[0].ndim > 1):
        # NumPy then goes in the order of memory, on which these would have a say.
        source = _forwards(source, values.strides[axis : axis + indices[0].ndim])
        picks = [_forwards(pick, i.strides) for pick, i in zip(picks, indices, strict=True)]
    key: Any = (*(slice(None),) * axis, *picks)
    target.numpy()[key] = source


def _forwards(array: HostArray, strides: layout.Strides) -> HostArray:
    """Return `array`, or a copy if these strides of it do not step through memory row-major."""
    steps = [stride for stride in strides if stride]
    return array if steps == sorted(map(abs, steps), reverse=True) else array.copy()


def repeat(out: View, source: View, counts: View) -> None:
    def write(target: HostArray, values: HostArray, times: HostArray) -> None:
        if values.size == 1:
            target[...] = values
        elif target.size <= 2 * BLOCK:
            target[...] = values.repeat(times.astype(np.intp, copy=False))
        else:  # NumPy's result, which is copied, should stay in the cache
            half = values.size // 2
            middle = times[:half].sum()
            write(target[:middle], values[:half], times[:half])
            write(target[middle:], values[half:], times[half:])

    step = max(min(BLOCK, BLOCK * counts.size // out.size), 1)
    starts, times = range(0, counts.size, step), counts.numpy()
    ends = [0, *accumulate(run_parallel(lambda s: int(times[s : s + step].sum()), starts))]

    def run(number: int) -> None:
        block = slice(starts[number], starts[number] + step)
        write(out.numpy()[ends[number] : ends[number + 1]], source.numpy()[block], times[block])

    run_parallel(run, [n for n in range(len(starts)) if ends[n] < ends[n + 1]])
