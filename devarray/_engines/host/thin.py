"""Real matrix products that memory bounds, cut into tiles that our own threads give to BLAS.

BLAS starts no threads for a tile. For the whole product it would, to little gain, and they would
then spin for a tenth of a second on the cores that our next work needs.
"""

from collections.abc import Iterator
from itertools import product

import numpy as np

from devarray._core.memory import layout
from devarray._core.ops.dtypes import HostArray
from devarray._engines.host.pairwise import reduce_as_tree
from devarray._engines.host.threads import run_parallel

TILE_WORK = 1 << 18  # multiply-adds
_TASK_ELEMENTS = 1 << 19
SHALLOW = 64  # terms in each result; with more, BLAS's packing pays
_THIN_AREA = 1 << 12  # the most for the two shorter sizes of any other
_MOST_ROWS, _MOST_COLUMNS, _MOST_TERMS = 1024, 128, 256  # in a tile
_WINDOW = 512  # the most columns in a task


def is_thin(rows: int, columns: int, depth: int) -> bool:
    """Whether a product can be tiled, and is large enough to be worth waking our threads."""
    least, middle, most = sorted((rows, columns, depth))
    is_large = middle * most > _TASK_ELEMENTS
    return is_large and (depth <= SHALLOW or (least * middle <= _THIN_AREA and middle <= _WINDOW))


def multiply_thin(out: HostArray, a: HostArray, b: HostArray) -> None:
    """Multiply two matrices for which `is_thin` holds, in layouts that BLAS takes."""
    (rows, columns), depth = out.shape, len(b)
    if depth > max(rows, columns):
        height = layout.round_up(_TASK_ELEMENTS // max(rows, columns), _run_length(rows, columns))
        runs = layout.blocks((depth,), (height,))
        out[...] = _total(run_parallel(lambda run: long_sums(a[:, run[0]], b[run]), runs))
        return
    if rows < min(columns, _MOST_COLUMNS):
        out, a, b, rows, columns = out.T, b.T, a.T, columns, rows
    # As in NumPy, the product of a matrix and its transpose is exactly symmetric.
    is_symmetric = a.__array_interface__ == b.T.__array_interface__
    width = min(columns, _WINDOW)
    height = width if is_symmetric else _TASK_ELEMENTS // max(width, depth)

    def multiply(window: tuple[slice, ...]) -> None:
        (down, across), block = window, out[window]
        short_sums(block, a[down], b[:, across])
        if is_symmetric and down == across:
            np.copyto(block, block.T, where=np.tri(len(block), dtype=bool))
        elif is_symmetric:
            out[across, down] = block.T

    windows = layout.blocks(out.shape, (height, width))
    run_parallel(multiply, [w for w in windows if not is_symmetric or w[0].start <= w[1].start])


def short_sums(out: HostArray, a: HostArray, b: HostArray) -> None:
    """Multiply in this thread, in tiles that each have all their terms."""
    depth, width = len(b), min(b.shape[1], _MOST_COLUMNS)
    height = min(TILE_WORK // (depth * width), _MOST_ROWS)
    for (down, rows), (across, columns) in product(*map(_tiles, out.shape, (height, width))):
        left = a[down].reshape(-1, 1, rows, depth)
        right = np.ascontiguousarray(b[:, across].reshape(depth, -1, columns).swapaxes(0, 1))
        target = out[down, across].reshape(len(left), rows, len(right), columns)
        np.matmul(left, right, target.swapaxes(1, 2))


def long_sums(a: HostArray, b: HostArray) -> HostArray:
    """Multiply in this thread, as a sum of the products of runs of terms."""
    parts = []
    for terms, length in _tiles(len(b), _run_length(len(a), b.shape[1])):
        left = a[:, terms].reshape(len(a), -1, length).swapaxes(0, 1)
        parts.append(_total(left @ b[terms].reshape(-1, length, b.shape[1])))
    return _total(parts)


def _run_length(rows: int, columns: int) -> int:
    return min(TILE_WORK // (rows * columns), _MOST_TERMS)


def _total(parts: HostArray | list[HostArray]) -> HostArray:
    total: HostArray = reduce_as_tree(np.add, np.asarray(parts), (0,))[0]
    return total


def _tiles(extent: int, length: int) -> Iterator[tuple[slice, int]]:
    """Yield the part of an axis that whole tiles cover, and the rest, with their tiles' lengths."""
    whole = extent - extent % length
    if whole:
        yield slice(whole), length
    if whole < extent:
        yield slice(whole, None), extent - whole
