"""The functions of `devarray.dask`, which build graphs of the tasks in `sample_sort`."""

from collections.abc import Callable, Sequence
from itertools import accumulate, pairwise
from math import isnan, nan, prod
from operator import getitem
from typing import Any, NamedTuple

import numpy as np
from dask.array.core import Array
from dask.core import flatten
from dask.highlevelgraph import HighLevelGraph
from dask.tokenize import tokenize

from devarray._api.creation import empty
from devarray._array import DeviceArray
from devarray._core.ops.dtypes import DType, int64
from devarray._export import dask_sample_sort
from devarray._extras import exchange
from devarray._extras.host_values import downloaded
from devarray._runtime.device import DeviceLike
from devarray._runtime.settings import device_or_default

# With this many samples of a full chunk for each chunk there is, no task is sent more than
# 1 + 2 / _OVERSAMPLING chunks.
_OVERSAMPLING = 8


class UniqueCountsResult(NamedTuple):
    """The distinct values, ascending, and how often each occurs."""

    values: Array
    counts: Array


def to_device(x: Array, /, device: DeviceLike | None = None) -> Array:
    """Return a Dask array of `x`'s chunks on `device`, or on this process's default device.

    Each worker uses its own device of that name.
    """
    _require_dask("to_device", x)
    target = device_or_default(device)
    meta = empty((0,) * x.ndim, dtype=x.dtype, device=target)
    result: Array = x.map_blocks(exchange.to_device, target, meta=meta, dtype=meta.dtype)
    return result


def to_host(x: Array, /) -> Array:
    """Return a Dask array of `x`'s chunks as NumPy arrays."""
    _require_dask("to_host", x)
    result: Array = x.map_blocks(downloaded, meta=np.empty((0,) * x.ndim, x.dtype), dtype=x.dtype)
    return result


def sort(x: Array, /) -> Array:
    """Return a 1-D Dask array sorted as by `devarray.sort`, in chunks of the same lengths.

    Whatever the data, no task sorts more than 1.25 times the largest chunk. Between tasks the
    data waits in host memory, where Dask can spill it.
    """
    stride = _sampling_stride("sort", x)
    if x.ndim != 1:
        raise ValueError(f"sort: x has shape {x.shape}, but must be 1-D; flatten it with ravel()")
    name = f"sort-{tokenize(x)}"
    spans = list(pairwise([0, *accumulate(x.chunks[0])]))
    graph, pieces = _exchange(name, x, dask_sample_sort.sorted_run, stride, spans)
    for number, (start, stop) in enumerate(spans):
        graph[name, number] = (dask_sample_sort.merge, pieces[number], start, stop, x._meta.device)
    layers = HighLevelGraph.from_collections(name, graph, dependencies=[x])
    return _collection(name, layers, x, x.chunks, x.dtype)


def unique_counts(x: Array, /) -> UniqueCountsResult:
    """Return what `devarray.unique_counts` would, as two 1-D Dask arrays of unknown chunk lengths.

    Each chunk is counted first, so only its distinct values travel. Memory is bounded as in `sort`.
    """
    stride = _sampling_stride("unique_counts", x)
    name = f"unique-counts-{tokenize(x)}"
    graph, pieces = _exchange(name, x, dask_sample_sort.counted_run, stride, None)
    for number, own in enumerate(pieces):
        graph[name, number] = (dask_sample_sort.merge_counts, own, x._meta.device)
    shared = HighLevelGraph.from_collections(name, graph, dependencies=[x])

    def field(index: int, dtype: DType) -> Array:
        own_name = f"{UniqueCountsResult._fields[index]}-{name}"
        own = {(own_name, n): (getitem, (name, n), index) for n in range(len(pieces))}
        layers = HighLevelGraph(
            {**shared.layers, own_name: own}, {**shared.dependencies, own_name: {name}}
        )
        return _collection(own_name, layers, x, ((nan,) * len(pieces),), dtype)

    return UniqueCountsResult(field(0, x.dtype), field(1, int64))


def _exchange(
    name: str,
    x: Array,
    make_run: Callable[[DeviceArray], dask_sample_sort.Run],
    stride: int,
    spans: Sequence[tuple[int, int]] | None,
) -> tuple[dict[Any, Any], list[list[Any]]]:
    """Return the tasks that cut a run of each chunk into pieces, and each bucket's pieces."""
    graph: dict[Any, Any] = {}
    numbers = range(x.npartitions)
    run, samples, bounds, piece = (f"{s}-{name}" for s in ("run", "samples", "bounds", "piece"))
    for number, chunk in enumerate(flatten(x.__dask_keys__())):
        graph[run, number] = (make_run, chunk)
        graph[samples, number] = (dask_sample_sort.sample, (run, number), stride)
        for bucket in numbers:
            task = (dask_sample_sort.cut, (run, number), number, (bounds, 0), bucket)
            graph[piece, bucket, number] = task
    graph[bounds, 0] = (
        dask_sample_sort.choose_bounds,
        [(samples, n) for n in numbers],
        stride,
        spans,
    )
    return graph, [[(piece, bucket, n) for n in numbers] for bucket in numbers]


def _collection(name: str, graph: HighLevelGraph, x: Array, chunks: Any, dtype: DType) -> Array:
    return Array(graph, name, chunks, meta=empty(0, dtype=dtype, device=x._meta.device))


def _require_dask(function: str, x: object, name: str = "x") -> None:
    if not isinstance(x, Array):
        raise TypeError(
            f"{function}: {name} is a {type(x).__name__}, not a Dask array; "
            "wrap it with dask.array.from_array()"
        )


def require_device_chunks(function: str, x: Array, name: str = "x") -> None:
    _require_dask(function, x, name)
    if not isinstance(x._meta, DeviceArray):
        raise TypeError(
            f"{function}: the chunks of {name} are {type(x._meta).__name__}s; "
            "move them with devarray.dask.to_device()"
        )


def _sampling_stride(function: str, x: Array) -> int:
    require_device_chunks(function, x)
    if isnan(x.size):
        raise ValueError(f"{function}: x has chunks of unknown size; call x.compute_chunk_sizes()")
    return max(1, int(prod(x.chunksize) // (_OVERSAMPLING * (x.npartitions + 1))))
