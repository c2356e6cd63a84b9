"""A stable split of rows into the keys that sort before a pivot, with it, and after it."""

from typing import Any

import numpy as np

from devarray._engines.host.masks import write_kept
from devarray._engines.host.sorting.blocks import Array, blocks
from devarray._engines.host.threads import run_parallel

_BLOCK_BYTES = 1 << 20


def split_rows(keys: Array, pivots: Array, out: Array, positions: bool, descending: bool) -> None:
    """Compute `Sorting.split`."""
    run_parallel(
        lambda row: _split(keys[row], pivots[row], out[row], positions, descending),
        range(keys.shape[0]),
    )


def _split(keys: Array, pivot: Any, out: Array, positions: bool, descending: bool) -> None:
    precedes, reaches = (np.greater, np.greater_equal) if descending else (np.less, np.less_equal)
    parts = blocks(0, keys.size, _BLOCK_BYTES // keys.itemsize)

    def masks(block: slice) -> tuple[Array, Array]:
        """Return which keys sort before the pivot, and which do not sort after it."""
        part = keys[block]
        if np.isnan(pivot):
            return part == part, np.ones(part.size, np.bool_)
        return precedes(part, pivot), reaches(part, pivot)

    def count(block: slice) -> Array:
        return np.diff([0, *map(np.count_nonzero, masks(block)), block.stop - block.start])

    sizes = np.array(run_parallel(count, parts)).T  # by side, and then by block
    starts = sizes.cumsum().reshape(sizes.shape) - sizes

    def write(number: int) -> None:
        block = parts[number]
        earlier, not_later = masks(block)
        for side in range(3):
            target = out[starts[side, number] :][: sizes[side, number]]
            if side == 1 and not positions and _ties_are_alike(pivot):
                target[...] = pivot
            elif target.size:
                mask = earlier if side == 0 else not_later ^ earlier if side == 1 else ~not_later
                write_kept(target, mask, int(block.start) if positions else keys[block])

    run_parallel(write, range(len(parts)))


def _ties_are_alike(pivot: Any) -> bool:
    """Two zeros tie though their bits differ, and so do two NaNs."""
    return bool(pivot < 0 or pivot > 0 or isinstance(pivot, np.integer))
