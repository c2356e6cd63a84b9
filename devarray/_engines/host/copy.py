"""Copying between NumPy arrays."""

from typing import Any

import numpy as np

from devarray._core.memory import layout
from devarray._core.ops.dtypes import HostArray
from devarray._engines.host.threads import run_parallel, thread_count
from devarray._engines.host.windows import DIRECT_BLOCK_BYTES

FEW_COLUMNS = 6  # which are quicker to copy one by one than as rows


def copy_block(source: Any, target: HostArray) -> None:
    """Copy a block that fits the cache."""
    is_narrow = target.ndim > 1 and target.shape[-1] <= FEW_COLUMNS and source.shape == target.shape
    if is_narrow and not (source.flags.c_contiguous and target.flags.c_contiguous):
        for column in range(target.shape[-1]):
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
