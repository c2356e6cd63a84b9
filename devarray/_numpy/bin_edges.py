"""The edges of a histogram's bins.

Equal bins depend on the data only through a few statistics. Those are read from the device, and
the edges are then worked out by the host's `linspace`, so they are NumPy's to the last bit.
"""

from collections.abc import Callable
from math import ceil, isqrt, pi
from typing import Any

import numpy as np

from devarray._api import statistics, utility
from devarray._api.data_types import astype
from devarray._api.manipulation import stack
from devarray._api.searching import argmin
from devarray._array import DeviceArray, wrap
from devarray._array.device_dtypes import nearest_dtype
from devarray._core.memory.view import View
from devarray._core.ops.dtypes import float64, int64, kind_of, uint8, working_float
from devarray._core.quiet import quietly
from devarray._dispatch.checks import as_integer, check_shape, require_choice, require_ndim
from devarray._dispatch.compute import contiguous
from devarray._dispatch.halves import unrounded
from devarray._dispatch.operands import as_arrays, promote
from devarray._extras.exchange import to_host
from devarray._extras.grouping.views import read_extremes
from devarray._extras.host_values import host_number
from devarray._extras.quantiles import quantile
from devarray._extras.unsupported import UnsupportedError
from devarray._numpy.convention import as_array_like

_Ends = tuple[Any, Any]  # host numbers, whose types decide the precision of the edges


def as_numbers(function: str, a: DeviceArray) -> DeviceArray:
    """Return the values to count: real, contiguous and 1-D."""
    if kind_of(a.dtype) == "c":
        raise UnsupportedError(f"{function}: values of {a.dtype} are not supported")
    dtype = uint8 if kind_of(a.dtype) == "b" else a.dtype
    return wrap(a._device, contiguous(a._device, a._view, dtype).reshape((a.size,)))


def comparable(values: DeviceArray, edges: DeviceArray) -> tuple[View, View]:
    """Return both as `find_bins` and `count_bins` take them."""
    device = values._device
    dtype = working_float(promote("histogram", device, values, edges))
    return unrounded(values)._view, contiguous(device, edges._view, dtype)


def is_count(bins: Any) -> bool:
    return not hasattr(bins, "__len__") or getattr(bins, "ndim", 1) == 0


def edges_for(
    function: str, values: DeviceArray, bins: Any, range: Any, in_grid: bool = False
) -> DeviceArray:
    """Return the edges that `bins` stands for.

    For an axis of a grid, NumPy takes no rule's name, and only the ends decide the edges' dtype.
    """
    if isinstance(bins, str) and not in_grid:
        require_choice(function, "bins", bins, tuple(_RULES))
        ends = _outer_edges(function, values, range)
        count = quietly(_count_by_rule, bins, values, ends, range is not None)
    elif is_count(bins) or isinstance(bins, str):
        if (count := as_integer(function, "bins", bins)) < 1:
            raise ValueError(f"{function}: bins is {count}, but must be positive")
        ends = _outer_edges(function, values, range)
    else:
        return _given_edges(function, values, bins)
    return _equal_edges(function, values, count, ends, in_grid)


def _given_edges(function: str, values: DeviceArray, bins: Any) -> DeviceArray:
    _, edges = as_arrays(
        function, values=values, bins=as_array_like(function, values._device, bins)
    )
    if kind_of(edges.dtype) == "c":
        raise UnsupportedError(f"{function}: bins of {edges.dtype} are not supported")
    require_ndim(function, "bins", edges.shape, 1)
    if utility.any(edges[:-1] > edges[1:]):
        raise ValueError(f"{function}: bins must increase monotonically; sort them")
    return edges


def _equal_edges(
    function: str, values: DeviceArray, count: int, ends: _Ends, in_grid: bool = False
) -> DeviceArray:
    device, dtype = values._device, np.result_type(*ends, *[] if in_grid else [values.dtype], 0.5)
    dtype = nearest_dtype(device, dtype)
    shape = check_shape(function, (count + 1,), dtype)
    edges = device._context.empty(shape, dtype)  # first, so that far too many are refused at once
    host = quietly(lambda: np.linspace(*ends, count + 1, dtype=dtype))
    if not in_grid and (host[:-1] >= host[1:]).any():
        raise ValueError(
            f"{function}: Too many bins for data range: {dtype} cannot tell {count} of them apart "
            f"from {ends[0]} to {ends[1]}"
        )
    device._context.write(edges, host)
    return wrap(device, edges)


def _outer_edges(function: str, values: DeviceArray, range: Any) -> _Ends:
    if range is None:
        first, last = read_extremes(values._device, values._view) if values.size else (0, 1)
    else:
        first, last = map(host_number, range)
        if first > last:
            raise ValueError(f"{function}: range is ({first}, {last}), but must ascend")
    if not (np.isfinite(first) and np.isfinite(last)):
        raise ValueError(
            f"{function}: the range [{first}, {last}] is not finite; give a finite range=, "
            "which leaves NaNs and infinities out"
        )
    return (first - 0.5, last + 0.5) if first == last else (first, last)


def _distance(first: Any, last: Any) -> Any:
    are_integers = np.result_type(first, last).kind in "iu"
    return np.float64(int(last) - int(first)) if are_integers else np.subtract(last, first)


def _count_by_rule(rule: str, values: DeviceArray, ends: _Ends, may_exclude: bool) -> int:
    if may_exclude:
        values = values[(values >= ends[0]) & (values <= ends[1])]
    if values.size == 0 or not (span := _distance(*read_extremes(values._device, values._view))):
        return 1
    if not (width := _RULES[rule](values, span, ends)):
        return 1
    width = width if kind_of(values.dtype) == "f" else max(width, 1)
    return ceil(float(_distance(*ends) / width))


# Each rule takes the values, the distance between their extremes and the outer edges, and returns
# a width, or 0 if it has none.


def _square_root(values: DeviceArray, span: Any, ends: _Ends) -> Any:
    return span / np.sqrt(values.size)


def _sturges(values: DeviceArray, span: Any, ends: _Ends) -> Any:
    return span / (np.log2(values.size) + 1)


def _rice(values: DeviceArray, span: Any, ends: _Ends) -> Any:
    return span / (2 * values.size ** (1 / 3))


def _scott(values: DeviceArray, span: Any, ends: _Ends) -> Any:
    return (24 * pi**0.5 / values.size) ** (1 / 3) * to_host(statistics.std(_as_floats(values)))


def _freedman_diaconis(values: DeviceArray, span: Any, ends: _Ends) -> Any:
    lower, upper = to_host(quantile(values, [0.25, 0.75]))
    return 2 * (upper - lower) * values.size ** (-1 / 3)


def _automatic(values: DeviceArray, span: Any, ends: _Ends) -> Any:
    robust = max(_freedman_diaconis(values, span, ends), _square_root(values, span, ends) / 2)
    return min(robust, _sturges(values, span, ends))


def _doane(values: DeviceArray, span: Any, ends: _Ends) -> Any:
    x, n = _as_floats(values), values.size
    if n <= 2 or not (spread := statistics.std(x)) > 0:
        return 0
    skewness = to_host(statistics.mean(((x - statistics.mean(x)) / spread) ** 3))
    its_error = np.sqrt(6 * (n - 2) / ((n + 1) * (n + 3)))
    return span / (1 + np.log2(n) + np.log2(1 + abs(skewness) / its_error))


def _stone(values: DeviceArray, span: Any, ends: _Ends) -> Any:
    """Try each number of bins, for the least cross-validated error."""
    device, n, errors = values._device, values.size, []
    for count in range(1, max(100, isqrt(n)) + 1):
        edges = _equal_edges("histogram", values, count, ends)
        counts = device._context.empty(edges.shape, int64)
        device._engine.count_bins(counts, *comparable(values, edges))
        shares = wrap(device, counts)[:-1] / n
        errors.append((2 - (n + 1) * statistics.sum(shares * shares)) / (span / count))
    return span / (int(argmin(stack(errors))) + 1)


def _as_floats(values: DeviceArray) -> DeviceArray:
    is_float = kind_of(values.dtype) == "f"
    return unrounded(values) if is_float else astype(values, nearest_dtype(values._device, float64))


_RULES: dict[str, Callable[[DeviceArray, Any, _Ends], Any]] = {
    "auto": _automatic,
    "doane": _doane,
    "fd": _freedman_diaconis,
    "rice": _rice,
    "scott": _scott,
    "sqrt": _square_root,
    "stone": _stone,
    "sturges": _sturges,
}
