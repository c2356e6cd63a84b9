"""Reducing by codes: each block of rows fills a table of its own, and the tables are combined."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np

from devarray._core.grouping import Combination
from devarray._core.ops.accumulations import identity
from devarray._core.ops.dtypes import HostArray, float64, int32, kind_of
from devarray._core.quiet import quietly
from devarray._engines.host.pairwise import reduce_as_tree
from devarray._engines.host.reduce import UFUNCS
from devarray._engines.host.sorting.blocks import blocks, sample
from devarray._engines.host.threads import run_parallel

BLOCK = 1 << 16  # elements
_ROWS_PER_SEGMENT = 4  # the fewest in a block, so that the tables are smaller than the data
# A float sum adds about so many terms in sequence, and never more than the second number.
_USUAL_SEQUENCE, _LONGEST_SEQUENCE = 10, 32
_TERMS_PER_SAMPLE = 4  # of a block
_RARE_LANES = 64
_ROWS_PER_RUN = 16  # from this average, runs of one code are summed first


def count(out: HostArray, codes: HostArray) -> None:
    def table(block: slice) -> HostArray:
        return np.bincount(codes[block].astype(np.intp, copy=False), minlength=out.size)

    sum_tables(out, codes.size, table)


def sum_tables(out: HostArray, rows: int, table: Callable[[slice], HostArray]) -> None:
    out[...], *others = run_parallel(table, blocks(0, rows, _block_rows(out.size, 1)))
    for other in others:
        out += other


def reduce_by_codes(
    combination: Combination, out: HostArray, values: HostArray, codes: HostArray, are_indices: bool
) -> None:
    (segments, width), ufunc = out.shape, UFUNCS[combination]
    is_float = kind_of(out.dtype) in "fc"
    dtype = float64 if is_float and combination == "sum" else out.dtype
    columns = np.arange(width)

    def cells_and_terms(block: slice) -> tuple[HostArray, HostArray]:
        own = codes[block].astype(np.intp, copy=False)
        cells = own if width == 1 else (own[:, None] * width + columns).ravel()
        return cells, values[block].astype(dtype, copy=False).reshape(-1)

    def table(block: slice) -> HostArray:
        if dtype == float64 and combination == "sum":
            is_plain = are_indices or out.dtype != float64
            return (_plain_sums if is_plain else _accurate_sums)(*cells_and_terms(block), out.size)
        totals = np.full(out.size, identity(combination, dtype))
        for piece in blocks(block.start, block.stop, max(BLOCK // width, 1)):
            ufunc.at(totals, *cells_and_terms(piece))
        return totals

    # A product stays in one piece: a part might overflow where the running product does not.
    step = codes.size if is_float and combination == "prod" else _block_rows(segments, width)
    tables = run_parallel(table, blocks(0, codes.size, step))
    quietly(_combine, ufunc, out.reshape(-1), tables)


def _block_rows(segments: int, width: int) -> int:
    return max(BLOCK // width, _ROWS_PER_SEGMENT * segments)


def _combine(ufunc: np.ufunc, out: HostArray, tables: list[HostArray]) -> None:
    while len(tables) > 1:
        kept = (len(tables) + 1) // 2
        for table, other in zip(tables, tables[kept:], strict=False):
            ufunc(table, other, out=table)
        del tables[kept:]
    out[...] = tables[0]


def _plain_sums(cells: HostArray, terms: HostArray, size: int) -> HostArray:
    """Unlike `np.add.at`, `bincount` lets other threads run."""
    try:
        return np.bincount(cells, terms, size)
    except ValueError:  # it has found a negative cell, at no cost where there is none
        return np.bincount(cells % size, terms, size)


def _accurate_sums(cells: HostArray, terms: HostArray, size: int) -> HostArray:
    differs = cells[1:] != cells[:-1]
    if _ROWS_PER_RUN * (np.count_nonzero(differs) + 1) < cells.size:  # NumPy sums runs pairwise
        starts = np.append(0, differs.nonzero()[0] + 1)
        cells, terms = cells[starts], np.add.reduceat(terms, starts)
    del differs
    if cells.size > BLOCK:
        drawn, counts = np.unique_counts(sample(cells, BLOCK // _TERMS_PER_SAMPLE))
        recurs = counts > 2
        if 4 * counts[recurs].sum() > 3 * counts.sum():
            return _skewed_sums(cells, terms, size, drawn[recurs], counts[recurs])
    return _sums_in_lanes(cells, terms, size)


def _sums_in_lanes(cells: HostArray, terms: HostArray, size: int) -> HostArray:
    """Deal the terms among several tables, so that each adds few in sequence, and merge those."""
    lanes = max(cells.size // (_USUAL_SEQUENCE * size), 1)
    places = cells if lanes == 1 else cells + _lane_starts(lanes, size)[: cells.size]
    (crowded,) = (np.bincount(places) > _LONGEST_SEQUENCE).nonzero()
    if crowded.size and cells.size <= BLOCK:
        return _split_sums(cells, terms, size)
    if crowded.size:
        return _sums_with_crowded(cells, terms, size, crowded)
    parts = np.bincount(places, terms, lanes * size).reshape(lanes, size)
    totals: HostArray = (parts if lanes == 1 else reduce_as_tree(np.add, parts, (0,)))[0]
    return totals


def _skewed_sums(
    cells: HostArray, terms: HostArray, size: int, common: HostArray, weights: HostArray
) -> HostArray:
    """Give each common cell lanes by its weight in the sample, and sum the rare ones' terms apart.

    `bincount` is also much quicker where it seldom adds to one place twice in quick succession.
    """
    lanes = 1 << np.frexp(weights * _TERMS_PER_SAMPLE // _USUAL_SEQUENCE)[1].astype(np.intp)
    bounds = np.append(_RARE_LANES, lanes).cumsum()
    # A cell's first lane, above a mask that picks one. Lanes are far fewer than a block's rows.
    layouts, steps = np.full(size, _RARE_LANES - 1, int32), np.arange(BLOCK, dtype=int32)
    layouts[common] = bounds[:-1] << 16 | lanes - 1
    tables, rare_cells, rare_terms = [], [], []
    for piece in blocks(0, cells.size, BLOCK):
        own = layouts.take(cells[piece], mode="wrap")
        (rare,) = (own < _RARE_LANES).nonzero()
        firsts = own >> 16
        own &= steps[: own.size]
        own += firsts
        places = own.astype(np.intp)
        rare_cells.append(cells[piece].take(rare, mode="wrap"))
        rare_terms.append(terms[piece].take(rare, mode="wrap"))
        is_crowded = (np.bincount(places)[_RARE_LANES:] > _LONGEST_SEQUENCE).any()
        sums = (_split_sums if is_crowded else np.bincount)(places, terms[piece], bounds[-1])
        tables.append(np.add.reduceat(sums, bounds[:-1]))
    del layouts
    totals = _sums_in_lanes(np.concatenate(rare_cells), np.concatenate(rare_terms), size)
    totals = totals.astype(float64, copy=False)  # of no terms, `bincount` gives integers
    _combine(np.add, tables[0], tables)
    totals[common] = tables[0]
    return totals


def _sums_with_crowded(
    cells: HostArray, terms: HostArray, size: int, crowded: HostArray
) -> HostArray:
    """In a long block, split only the crowded cells' sums, a piece at a time, to save memory."""
    numbers = np.full(size, crowded.size, np.min_scalar_type(crowded.size))  # the others share one
    numbers[crowded] = np.arange(crowded.size)
    tables = [
        _split_sums(numbers.take(cells[piece]).astype(np.intp), terms[piece], crowded.size + 1)
        for piece in blocks(0, cells.size, _block_rows(crowded.size, 1))
    ]
    sums, totals = np.empty(crowded.size + 1), np.bincount(cells, terms, size)
    _combine(np.add, sums, tables)
    totals[crowded] = sums[:-1]
    return totals


@lru_cache(maxsize=4)
def _lane_starts(lanes: int, size: int) -> HostArray:
    """A block that is worth several lanes is no longer than this."""
    return np.arange(BLOCK) % lanes * size


def _split_sums(cells: HostArray, terms: HostArray, size: int) -> HostArray:
    """Round each term so coarsely that its cell's sum is exact, and sum what is left apart.

    This is the error-free extraction of Rump, Ogita and Oishi (2008), with a scale for each cell.
    """
    scales = 4 * np.bincount(cells, np.abs(terms), size)
    is_in_range = np.isfinite(2 * scales)
    shifts = np.where(is_in_range, scales, 0).take(cells, mode="wrap")
    coarse = terms + shifts
    coarse -= shifts
    rest = np.bincount(cells, np.subtract(terms, coarse, out=shifts), size)
    totals: HostArray = np.bincount(cells, coarse, size) + np.where(is_in_range, rest, 0)
    return totals
