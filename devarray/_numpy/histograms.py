"""Counting values in bins."""

from collections.abc import Sequence
from math import prod
from typing import Any

import numpy as np

from devarray._api import statistics, utility
from devarray._api.data_types import astype
from devarray._api.manipulation import flip, reshape
from devarray._api.searching import searchsorted
from devarray._array import DeviceArray, wrap
from devarray._array.device_dtypes import nearest_dtype
from devarray._core.memory.view import View
from devarray._core.ops import dtypes
from devarray._core.ops.dtypes import float64, int64
from devarray._core.ops.expression import term
from devarray._dispatch.checks import check_shape, require_kind, require_ndim
from devarray._dispatch.compute import assign, contiguous
from devarray._dispatch.operands import as_arrays, promote
from devarray._extras import counting
from devarray._extras.grouping.views import stored
from devarray._extras.segments import sums_by_code
from devarray._numpy.bin_edges import as_numbers, comparable, edges_for, is_count
from devarray._numpy.convention import ArrayLike, as_array_like, numpy_function
from devarray._runtime.settings import get_default_device

__all__ = [
    "bincount",
    "digitize",
    "histogram",
    "histogram2d",
    "histogram_bin_edges",
    "histogramdd",
]


@numpy_function
def bincount(x: Any, /, weights: ArrayLike | None = None, minlength: int = 0) -> DeviceArray:
    """Return how often each of 0, 1, 2... occurs in `x`, or the sum of its `weights`."""
    codes = as_array_like("bincount", get_default_device(), x)
    if codes.size == 0 and isinstance(x, (list, tuple)):  # which has no dtype of its own
        codes = astype(codes, int64)
    return counting.bincount(codes, weights, minlength)


@numpy_function
def digitize(x: ArrayLike, bins: ArrayLike, right: bool = False) -> DeviceArray:
    """Return how many of the ascending or descending edges `bins` come before each value.

    A bin includes its lower edge, or with `right` its upper one.
    """
    require_kind("digitize", x.dtype, dtypes.ORDERED)
    require_kind("digitize", bins.dtype, dtypes.ORDERED, "bins")
    require_ndim("digitize", "bins", bins.shape, 1)
    side: Any = "left" if right else "right"
    if not utility.any(bins[:-1] > bins[1:]):
        return searchsorted(bins, x, side=side)
    if utility.any(bins[:-1] < bins[1:]):
        raise ValueError("digitize: bins must be monotonically increasing or decreasing")
    return bins.size - searchsorted(flip(bins), x, side=side)


@numpy_function
def histogram_bin_edges(
    a: ArrayLike, bins: Any = 10, range: Any = None, weights: ArrayLike | None = None
) -> DeviceArray:
    """Return the edges that `histogram` would use."""
    return _values_and_edges("histogram_bin_edges", a, bins, range, weights)[1]


@numpy_function
def histogram(
    a: ArrayLike,
    bins: Any = 10,
    range: Any = None,
    density: bool | None = None,
    weights: ArrayLike | None = None,
) -> tuple[DeviceArray, DeviceArray]:
    """Return the count, weight or density in each bin, and the edges.

    `bins` is a number of equal bins across `range`, the name of a rule for that number, or the
    edges. A bin includes its lower edge, and the last its upper too.
    """
    values, edges = _values_and_edges("histogram", a, bins, range, weights)
    device, dtype = a._device, int64 if weights is None else weights.dtype
    if values.size == 0 or edges.size < 2:
        totals = stored(device, dtype.type(0), edges.shape)
    elif weights is None:
        totals = device._context.empty(edges.shape, int64)
        device._engine.count_bins(totals, *comparable(values, edges))
    else:
        flat = reshape(weights, (-1,))._view
        totals = sums_by_code(device, _bins_of(values, edges), flat, edges.size, dtype)
    counts = wrap(device, totals)[:-1]  # the last is of the values outside
    if density:
        return counts / _widths(edges) / statistics.sum(counts), edges
    return counts, edges


@numpy_function
def histogram2d(
    x: ArrayLike,
    y: ArrayLike,
    bins: Any = 10,
    range: Any = None,
    density: bool | None = None,
    weights: ArrayLike | None = None,
) -> tuple[DeviceArray, DeviceArray, DeviceArray]:
    """Return `histogramdd` of two coordinates, and the edges of each. They may share `bins`."""
    if x.ndim == 0 or y.ndim == 0:
        raise TypeError("histogram2d: x and y must be 1-D, not scalars")
    if x.ndim != 1 or x.shape != y.shape:
        raise ValueError(
            f"histogram2d: x has shape {x.shape} and y {y.shape}, but they must be 1-D and alike"
        )
    if not is_count(bins) and len(bins) not in (1, 2):
        bins = [bins, bins]
    dtype = promote("histogram2d", x._device, x, y)
    columns = [astype(c, dtype, copy=False) for c in as_arrays("histogram2d", x=x, y=y)]
    counts, edges = _in_cells("histogram2d", columns, bins, range, density, weights)
    return counts, edges[0], edges[1]


@numpy_function
def histogramdd(
    sample: Any,
    bins: Any = 10,
    range: Any = None,
    density: bool | None = None,
    weights: ArrayLike | None = None,
) -> tuple[DeviceArray, list[DeviceArray]]:
    """Return the count, weight or density in each cell of a grid, as floats, and the edges.

    `sample` is a matrix with a row for each point, or a sequence of their coordinates. `bins` is a
    number, or a number or edges for each coordinate; `range` has a pair or None for each.
    """
    points = as_array_like("histogramdd", get_default_device(), sample)
    if points.ndim > 2:
        raise ValueError(f"histogramdd: sample has shape {points.shape}, but must be 1-D or 2-D")
    if points.ndim < 2:
        points = reshape(points, (1, points.size))
    elif hasattr(sample, "shape"):
        points = points.T
    if len(points) == 0:
        raise ValueError("histogramdd: sample has no coordinates")
    return _in_cells("histogramdd", [*points], bins, range, density, weights)


def _values_and_edges(
    function: str, a: DeviceArray, bins: Any, range: Any, weights: DeviceArray | None
) -> tuple[DeviceArray, DeviceArray]:
    if weights is not None:
        _require_weights(function, a, weights)
        if isinstance(bins, str):
            raise TypeError(f"{function}: bins={bins!r} does not take weights; give a number")
    values = as_numbers(function, a)
    return values, edges_for(function, values, bins, range)


def _require_weights(function: str, values: DeviceArray, weights: DeviceArray) -> None:
    as_arrays(function, values=values, weights=weights)
    if weights.shape != values.shape:
        raise ValueError(
            f"{function}: weights has shape {weights.shape}, but the values have {values.shape}"
        )


def _bins_of(values: DeviceArray, edges: DeviceArray) -> View:
    found = values._device._context.empty(values.shape, int64)
    values._device._engine.find_bins(found, *comparable(values, edges))
    return found


def _widths(edges: DeviceArray) -> DeviceArray:
    return astype(edges[1:] - edges[:-1], nearest_dtype(edges._device, float64), copy=False)


def _in_cells(
    function: str,
    columns: Sequence[DeviceArray],
    bins: Any,
    range: Any,
    density: bool | None,
    weights: DeviceArray | None,
) -> tuple[DeviceArray, list[DeviceArray]]:
    device, depth = columns[0]._device, len(columns)
    bins = [bins] * depth if is_count(bins) else bins
    range = [None] * depth if range is None else range
    for name, given in (("bins", bins), ("range", range)):
        if len(given) != depth:
            raise ValueError(f"{function}: {name} has {len(given)} items for {depth} coordinates")
    if weights is not None:
        _require_weights(function, columns[0], weights)
        require_kind(function, weights.dtype, dtypes.ORDERED, "weights")
    columns = [as_numbers(function, column) for column in columns]
    edges = [
        edges_for(function, *of_axis, in_grid=True)
        for of_axis in zip(columns, bins, range, strict=True)
    ]
    dtype = nearest_dtype(device, float64)
    shape = check_shape(function, tuple(max(e.size - 1, 0) for e in edges), dtype)
    if columns[0].size == 0 or 0 in shape:
        totals = stored(device, dtype.type(0), (prod(shape) + 1,))
    elif weights is None:
        totals = counting.counts_by_code(device, _cells_of(columns, edges), prod(shape) + 1)
    else:
        cells = _cells_of(columns, edges)
        totals = sums_by_code(device, cells, weights._view, prod(shape) + 1, dtype)
    counts = wrap(device, contiguous(device, totals.slice(0, None, -1), dtype).reshape(shape))
    if density:
        total = statistics.sum(counts)
        for axis, own in enumerate(edges):
            counts = counts / reshape(_widths(own), (shape[axis], *[1] * (depth - axis - 1)))
        counts = counts / total
    return counts, edges


def _cells_of(columns: Sequence[DeviceArray], edges: Sequence[DeviceArray]) -> View:
    """Return each point's cell in row-major order, or the number of cells if it is outside."""
    cells, count = _bins_of(columns[0], edges[0]), edges[0].size - 1
    for column, own in zip(columns[1:], edges[1:], strict=True):
        found, bins = _bins_of(column, own), np.int64(own.size - 1)
        count *= own.size - 1
        cell = term("minimum", term("add", term("multiply", cells, bins), found), np.int64(count))
        assign(
            column._device, cells, term("where", term("less", found, bins), cell, np.int64(count))
        )
    return cells
