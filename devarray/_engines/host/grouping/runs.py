"""Reducing and accumulating runs of consecutive rows."""

from itertools import pairwise

import numpy as np

from devarray._core.grouping import Combination
from devarray._core.memory.layout import ceil_div
from devarray._core.ops.dtypes import HostArray
from devarray._engines.host.grouping.tables import BLOCK
from devarray._engines.host.reduce import UFUNCS
from devarray._engines.host.scan import scan_array
from devarray._engines.host.sorting.blocks import blocks
from devarray._engines.host.threads import run_parallel, thread_count

_LONG_RUN = 1 << 10  # from here, a run is worth a call of its own


def reduce_runs(
    combination: Combination, out: HostArray, values: HostArray, starts: HostArray
) -> None:
    if values.shape[1] == 1:  # NumPy takes half as long over each run of a vector
        out, values = out[:, 0], values[:, 0]

    def reduce(share: slice) -> None:
        own = starts[share]
        # NumPy's last run goes to the end of what it is given, so it gets one more, of one row.
        given = starts[share.start : share.stop + 1]
        rows = values if given.size == own.size else values[: given.max() + 1]
        out[share] = UFUNCS[combination].reduceat(rows, given, 0, out.dtype)[: own.size]

    # Where the dtypes differ, each call converts all the rows that it is given.
    shares = min(thread_count(), values.size // BLOCK + 1) if values.dtype == out.dtype else 1
    run_parallel(reduce, blocks(0, starts.size, ceil_div(starts.size, shares)))


def running_sums(out: HostArray, values: HostArray, starts: HostArray) -> None:
    """Differences of one running sum would let a run's size, or NaN, spoil the later ones."""

    def accumulate(share: slice) -> None:
        bounds = np.append(starts[share], starts[share.stop : share.stop + 1])
        if share.stop == starts.size:
            bounds = np.append(bounds, len(values))
        _accumulate_runs(out, values, bounds[:-1], np.diff(bounds))

    cuts = np.unique(starts.searchsorted(range(0, len(values), max(BLOCK // out.shape[1], 1))))
    ends = sorted({*cuts.tolist(), starts.size})
    run_parallel(accumulate, [slice(*pair) for pair in pairwise(ends)])


def _accumulate_runs(
    out: HostArray, values: HostArray, starts: HostArray, lengths: HostArray
) -> None:
    is_long = lengths >= _LONG_RUN
    for start, length in zip(starts[is_long].tolist(), lengths[is_long].tolist(), strict=True):
        run = slice(start, start + length)
        scan_array("sum", out[None, run], values[None, run])
    # The others are padded to a power of two, and taken together as the rows of a matrix.
    sizes = np.frexp(lengths - 1)[1]
    for size in np.unique(sizes[~is_long]).tolist():
        chosen, steps = (sizes == size) & ~is_long, np.arange(1 << size)
        rows, is_inside = starts[chosen, None] + steps, steps < lengths[chosen, None]
        sums = values.take(rows, 0, mode="clip").cumsum(1, out.dtype)
        out[rows[is_inside]] = sums[is_inside]
