"""Running totals on the host."""

from typing import Any

import numpy as np

from devarray._core.engine import Accumulation
from devarray._core.memory import layout
from devarray._core.ops import host_math
from devarray._core.ops.dtypes import HostArray
from devarray._engines.host.reduce import UFUNCS
from devarray._engines.host.windows import (
    BLOCK_BYTES,
    DIRECT_BLOCK_BYTES,
    Window,
    for_each_block,
)

SEGMENT = 256
_FEWEST_LINES = 1024  # in a block. NumPy keeps the GIL while it accumulates up to 500.
_WIDE_ROW = 512  # from here, a Python loop over whole rows beats NumPy's walk down each column


def scan_array(accumulation: Accumulation, out: HostArray, source: HostArray) -> None:
    """Accumulate (outer, length, inner) arrays along their middle axis.

    A long sum is cut into segments that start from zero, and each is then raised by the sum of
    those before it. That lets threads share one line, and keeps rounding errors from piling up.
    A product stays in one piece: a segment might overflow where the running product does not.
    """
    outer, length, inner = out.shape
    if accumulation != "sum" or length <= 2 * SEGMENT:
        _scan_segments(UFUNCS[accumulation], out[:, None], source[:, None])
        return
    count = length // SEGMENT
    whole = count * SEGMENT
    segments = out[:, :whole].reshape(outer, count, SEGMENT, inner)
    _scan_segments(np.add, segments, source[:, :whole].reshape(segments.shape))
    carries = segments[:, :, -1].copy()
    scan_array("sum", carries, carries)
    _raise_by(segments[:, 1:], carries[:, :-1])
    if whole < length:
        _scan_segments(np.add, out[:, None, whole:], source[:, None, whole:])
        _raise_by(out[:, None, whole:], carries[:, -1:])


def _scan_segments(ufunc: np.ufunc, out: HostArray, source: HostArray) -> None:
    def run(window: Window, _: Any) -> None:
        target, values = out[window], source[window]
        if values.dtype != target.dtype:
            host_math.cast(values, target)
            values = target
        if target.shape[3] < _WIDE_ROW:
            ufunc.accumulate(values, 2, target.dtype, target)
            return
        target[:, :, 0] = values[:, :, 0]
        for row in range(1, target.shape[2]):
            ufunc(target[:, :, row - 1], values[:, :, row], out=target[:, :, row])

    for_each_block(run, _windows(out), out.nbytes)


def _raise_by(segments: HostArray, carries: HostArray) -> None:
    def run(window: Window, _: Any) -> None:
        target = segments[window]
        target += carries[:, :, None][window[0], window[1], :, window[3]]

    for_each_block(run, _windows(segments), segments.nbytes)


def _windows(segments: HostArray) -> list[Window]:
    outer, count, length, inner = segments.shape
    block_bytes = DIRECT_BLOCK_BYTES if inner >= _WIDE_ROW else BLOCK_BYTES // 2
    lines = max(block_bytes // (length * segments.itemsize), min(inner, 4 * _WIDE_ROW))
    if length <= SEGMENT:
        lines = max(lines, _FEWEST_LINES)
    block = layout.block_shape((outer, count, inner), lines)
    return list(layout.blocks(segments.shape, (block[0], block[1], length, block[2])))
