"""Copying between NumPy arrays."""

from typing import Any

import numpy as np

from devarray._core.memory import layout
from devarray._core.ops.dtypes import HostArray
from devarray._engines.host.threads import run_parallel, thread_count
from devarray._engines.host.windows import DIRECT_BLOCK_BYTES

FEW_COLUMNS = 6  # which are quicker to copy one by one than as rows
_LONG_ROW = 64


def copy_block(source: Any, target: HostArray) -> None:
    """Copy a block that fits the cache, to one of the same dtype."""
    is_dense = source.flags.c_contiguous and target.flags.c_contiguous
    if is_dense or target.ndim < 2 or target.shape[-1] >= _LONG_ROW or source.shape != target.shape:
        target[...] = source
        return
    width, itemsize = target.shape[-1], target.itemsize
    has_dense_rows = source.strides[-1] == target.strides[-1] == itemsize
    if has_dense_rows and (width > FEW_COLUMNS or width * itemsize in (2, 4, 8, 16)):
        row = f"V{width * itemsize}"  # moving an element costs less than starting a loop
        target.view(row)[...] = source.view(row)
    elif width <= FEW_COLUMNS:
        for column in range(width):
            target[..., column] = source[..., column]
    else:
        target[...] = source


def copy_array(target: HostArray, source: HostArray) -> None:
    """Copy between host arrays of one shape that do not overlap, in threads if they are large."""
    if target.nbytes <= DIRECT_BLOCK_BYTES:
        np.copyto(target, source)
        return
    axes = layout.memory_order(target.strides)
    target, source = target.transpose(axes), source.transpose(axes)
    # One piece a thread, as memcpy bypasses the cache only when a piece is large.
    piece = layout.ceil_div(target.size, thread_count())
    if 0 < (target.ctypes.data - source.ctypes.data) % 4096 < 1024:
        # That path is four times slower if each load's place in its page has just been stored to.
        piece = min(piece, DIRECT_BLOCK_BYTES // target.itemsize)
    block = layout.block_shape(target.shape, piece)
    run_parallel(lambda w: np.copyto(target[w], source[w]), layout.blocks(target.shape, block))
