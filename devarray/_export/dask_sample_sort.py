"""The tasks of a sample sort across chunks, by regular sampling.

Each chunk becomes a sorted run, of which every `stride`th element is a sample. Samples are ordered
by value, then run, then position, so that equal values can be divided like any others. Of `p` runs,
between `r * stride` and `r * stride + p * (stride - 1)` elements are no later than sample number
`r`, whatever the data. That bounds every bucket.

Sorting is done on the devices. Runs and their pieces are NumPy arrays, as they all exist at once.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from devarray._api.indexing import take
from devarray._api.sets import unique_counts
from devarray._api.sorting import sort, sort_by_key
from devarray._api.statistics import cumulative_sum
from devarray._api.utility import diff
from devarray._array import DeviceArray
from devarray._core.memory.layout import ceil_div
from devarray._core.ops.dtypes import HostArray
from devarray._extras.exchange import to_device, to_host
from devarray._runtime.device import Device


class Run(NamedTuple):
    """Sorted values, with their counts if they are distinct. A piece of a run is one too."""

    values: HostArray
    counts: HostArray | None = None
    skipped: int = 0  # of a piece: how much of its run lies before it


class Splitter(NamedTuple):
    """The place just after a sample."""

    value: Any
    run: int
    place: int  # in that run


class Bounds(NamedTuple):
    """Where a bucket begins and ends. None is the beginning, or the end, of everything."""

    lower: Splitter | None
    upper: Splitter | None


def sorted_run(chunk: DeviceArray) -> Run:
    return Run(to_host(sort(chunk)))


def counted_run(chunk: DeviceArray) -> Run:
    values, counts = unique_counts(chunk)
    return Run(to_host(values), to_host(counts))


def sample(run: Run, stride: int) -> HostArray:
    return run.values[stride - 1 :: stride].copy()


def choose_bounds(
    samples: Sequence[HostArray], stride: int, spans: Sequence[tuple[int, int]] | None
) -> list[Bounds | None]:
    """Return buckets that each include a span of the sorted whole, or that share it out evenly.

    Buckets for spans overlap, by as much as the samples leave uncertain. An empty bucket is None.
    """
    values = np.concatenate(samples)
    order = np.argsort(values, kind="stable")
    firsts = np.cumsum([0, *map(len, samples)])

    def after(count: int) -> Splitter | None:
        if not 0 < count <= values.size:
            return None
        index = order[count - 1]
        run = int(np.searchsorted(firsts, index, "right")) - 1
        return Splitter(values[index], run, int(index - firsts[run] + 1) * stride)

    runs = len(samples)
    if spans is None:
        edges = list(pairwise((values.size + 1) * n // runs for n in range(runs + 1)))
    else:
        slack = runs * (stride - 1)
        edges = [((start - slack) // stride, ceil_div(stop, stride)) for start, stop in spans]
    return [Bounds(after(low), after(high)) if high > max(low, 0) else None for low, high in edges]


def cut(run: Run, number: int, buckets: Sequence[Bounds | None], bucket: int) -> Run:
    """Return a copy of what run `number` has of a bucket, which lets the run itself be freed."""
    start = stop = 0
    if (bounds := buckets[bucket]) is not None:
        start = 0 if bounds.lower is None else _place(run, number, bounds.lower)
        stop = len(run.values) if bounds.upper is None else _place(run, number, bounds.upper)
    counts = None if run.counts is None else run.counts[start:stop].copy()
    return Run(run.values[start:stop].copy(), counts, start)


def _place(run: Run, number: int, splitter: Splitter) -> int:
    if number == splitter.run:
        return splitter.place
    # Counts of one value must meet in one bucket. NaNs are all distinct, so they need not.
    keeps_ties = run.counts is not None and splitter.value == splitter.value
    is_after_ties = keeps_ties or number < splitter.run
    return int(np.searchsorted(run.values, splitter.value, "right" if is_after_ties else "left"))


def merge(pieces: Sequence[Run], start: int, stop: int, device: Device) -> DeviceArray:
    """Return the span from `start` to `stop` of the sorted whole, from a bucket around it."""
    skipped = sum(piece.skipped for piece in pieces)
    bucket = sort(to_device(np.concatenate([piece.values for piece in pieces]), device))
    return bucket[start - skipped : stop - skipped].copy()


def merge_counts(pieces: Sequence[Run], device: Device) -> tuple[DeviceArray, DeviceArray]:
    """Return a bucket's distinct values, and the sum of the counts that each has in its pieces."""
    keys, counts = sort_by_key(
        to_device(np.concatenate([piece.values for piece in pieces]), device),
        to_device(np.concatenate([p.counts for p in pieces if p.counts is not None]), device),
    )
    values, repeats = unique_counts(keys)
    ends = cumulative_sum(repeats, include_initial=True)
    return values, diff(take(cumulative_sum(counts, include_initial=True), ends, mode="clip"))
