"""Medians and quantiles: find the two elements around each position, and blend them."""

from collections.abc import Callable, Sequence
from math import nan
from typing import Any, TypeAlias, TypeVar

import numpy as np

from devarray._api import elementwise
from devarray._api.creation import asarray, full
from devarray._api.data_types import astype
from devarray._api.elementwise import isfinite
from devarray._api.manipulation import reshape
from devarray._api.searching import where
from devarray._array import DeviceArray, as_result
from devarray._array.device_dtypes import nearest_dtype
from devarray._core.memory.layout import Shape, reduced_shape
from devarray._core.ops import dtypes
from devarray._core.ops.dtypes import DType, HostArray, kind_of
from devarray._dispatch.checks import Axes, normalize_axes, require_choice, require_kind
from devarray._dispatch.deferral import fuse
from devarray._dispatch.operands import as_array, promote
from devarray._extras.host_values import downloaded
from devarray._extras.rows import as_rows, row_major
from devarray._extras.selection import count_numbers, order_statistics
from devarray._runtime.device import Device

Fractions: TypeAlias = float | Sequence[float] | HostArray | DeviceArray
_Array = TypeVar("_Array", DeviceArray, HostArray)
_Position: TypeAlias = Callable[[Any, Any, Any], Any]  # of a namespace, counts and fractions
Blend: TypeAlias = Callable[[DeviceArray, DeviceArray, DeviceArray], DeviceArray]


def _plotting_position(alpha: float, beta: float) -> _Position:
    return lambda m, n, q: n * q + (alpha + q * (1 - alpha - beta)) - 1


# Where quantile q of n sorted elements lies, counting from 0. NumPy's names for the nine
# definitions of Hyndman and Fan (1996), and for its own four.
PICKING: dict[str, _Position] = {
    "inverted_cdf": lambda m, n, q: m.ceil(n * q - 1),
    "closest_observation": lambda m, n, q: m.round(n * q) - 1,
    "lower": lambda m, n, q: m.floor((n - 1) * q),
    "higher": lambda m, n, q: m.ceil((n - 1) * q),
    "nearest": lambda m, n, q: m.round((n - 1) * q),
}
METHODS: dict[str, _Position] = {
    "linear": lambda m, n, q: (n - 1) * q,
    "midpoint": lambda m, n, q: (m.floor((n - 1) * q) + m.ceil((n - 1) * q)) / 2,
    "averaged_inverted_cdf": lambda m, n, q: (m.ceil(n * q - 1) + m.floor(n * q)) / 2,
    "interpolated_inverted_cdf": _plotting_position(0, 1),
    "hazen": _plotting_position(1 / 2, 1 / 2),
    "weibull": _plotting_position(0, 0),
    "median_unbiased": _plotting_position(1 / 3, 1 / 3),
    "normal_unbiased": _plotting_position(3 / 8, 3 / 8),
    **PICKING,
}


def median(a: DeviceArray, axis: Axes = None, *, keepdims: bool = False) -> DeviceArray:
    """Return medians: NaN where there is a NaN, or nothing. Integers give floats."""
    return median_of("median", a, axis, keepdims, skip_nans=False)


def nanmedian(a: DeviceArray, axis: Axes = None, *, keepdims: bool = False) -> DeviceArray:
    """Return the medians of the elements that are not NaN, or NaN where there are none."""
    return median_of("nanmedian", a, axis, keepdims, skip_nans=True)


def quantile(
    a: DeviceArray,
    q: Fractions,
    axis: Axes = None,
    *,
    method: str = "linear",
    keepdims: bool = False,
) -> DeviceArray:
    """Return the quantiles `q`, from 0 to 1, by any of NumPy's methods. The axes of `q` come first.

    They are NaN where there is a NaN, or nothing. `q` is checked on the host, so it is best there.
    """
    return quantile_of("quantile", a, q, axis, method, keepdims, skip_nans=False)


def nanquantile(
    a: DeviceArray,
    q: Fractions,
    axis: Axes = None,
    *,
    method: str = "linear",
    keepdims: bool = False,
) -> DeviceArray:
    """Return `quantile` of the elements that are not NaN, or NaN where there are none."""
    return quantile_of("nanquantile", a, q, axis, method, keepdims, skip_nans=True)


def median_of(
    function: str, a: DeviceArray, axis: Axes, keepdims: bool, skip_nans: bool
) -> DeviceArray:
    """Compute `median` or `nanmedian` on behalf of `function`."""
    x = as_array(function, a, name="a")
    axes = normalize_axes(function, axis, x.ndim)
    dtype = promote(function, x._device, x, 0.5)
    return _estimate(x, np.array(0.5), axes, keepdims, skip_nans, "linear", halfway, dtype)


def quantile_of(
    function: str,
    a: DeviceArray,
    q: Fractions,
    axis: Axes,
    method: str,
    keepdims: bool,
    skip_nans: bool,
) -> DeviceArray:
    """Compute `quantile` or `nanquantile` on behalf of `function`."""
    x = as_array(function, a, name="a")
    axes = normalize_axes(function, axis, x.ndim)
    fractions, method, dtype = read_quantiles(function, x, q, method)
    return _estimate(x, fractions, axes, keepdims, skip_nans, method, interpolate, dtype)


def read_quantiles(
    function: str, x: DeviceArray, q: Fractions, method: str
) -> tuple[HostArray, str, DType]:
    """Check the arguments, and return `q` on the host, the method to use and the result's dtype."""
    require_kind(function, x.dtype, dtypes.ORDERED, "a")
    require_choice(function, "method", method, tuple(METHODS))
    fractions = np.asarray(downloaded(q))
    require_kind(function, fractions.dtype, dtypes.ORDERED, "q")
    if (outside := fractions[~((fractions >= 0) & (fractions <= 1))]).size:
        raise ValueError(f"{function}: q holds {outside[0]}, but must be from 0 to 1")
    if method == "linear" and kind_of(fractions.dtype) in dtypes.INTEGER_OR_BOOL:
        method = "lower"  # only the ends are asked for, and NumPy keeps their dtype
    if method in PICKING and x.size:
        return fractions, method, x.dtype
    dtype = promote(function, x._device, x, 0.5 if type(q) in (int, float) else fractions.dtype)
    return fractions, method, promote(function, x._device, dtype, 0.5)


def result_shape(
    x: DeviceArray, fractions: HostArray, axes: tuple[int, ...], keepdims: bool
) -> Shape:
    """Return the axes of `q`, and then those of `x` that remain."""
    return (*fractions.shape, *reduced_shape(x.shape, axes, keepdims))


def on_device(fractions: HostArray, device: Device) -> DeviceArray:
    """Return `q` flattened."""
    dtype = nearest_dtype(device, _precision(fractions))
    return asarray(fractions.ravel(), dtype=dtype, device=device)


def _precision(fractions: HostArray) -> DType:
    """NumPy finds positions at the precision of `q`, and rounding decides what is picked."""
    return dtypes.float32 if fractions.dtype == dtypes.float32 else dtypes.float64


def _estimate(
    x: DeviceArray,
    fractions: HostArray,
    axes: tuple[int, ...],
    keepdims: bool,
    skip_nans: bool,
    method: str,
    blend: Blend,
    dtype: DType,
) -> DeviceArray:
    device, shape = x._device, result_shape(x, fractions, axes, keepdims)
    if x.size == 0 or fractions.size == 0:
        return as_result(full(shape, 0 if x.size else nan, dtype=dtype, device=device))
    rows, has_nans = as_rows(x, axes)[0], kind_of(x.dtype) in dtypes.FLOATING
    counts: Any
    q: Any
    if skip_nans and has_nans:
        counts, q = count_numbers(rows), on_device(fractions, device)
    else:  # the positions do not depend on the data
        counts, q = np.array([[rows.shape[1]]]), fractions.ravel().astype(_precision(fractions))
    below, above, weight = neighbours(counts, q, METHODS[method])
    result, following, holds_nan = order_statistics(
        rows, asarray(below, device=device), asarray(above, device=device)
    )
    if method not in PICKING:
        if not has_nans:
            result, following = astype(result, dtype), astype(following, dtype)
        weight = asarray(weight, dtype=dtypes.real_dtype(dtype), device=device)
        result = blend(result, following, weight)
    if has_nans and not skip_nans:
        result = where(holds_nan, nan, result)
    return as_result(reshape(row_major(result.T), shape))


@fuse
def neighbours(counts: _Array, q: _Array, locate: _Position) -> tuple[_Array, _Array, _Array]:
    """Return the indices on either side of each position, and how far it is from the lower."""
    m: Any = elementwise if isinstance(q, DeviceArray) else np
    position, last = locate(m, counts.astype(q.dtype), q), m.maximum(counts - 1, 0)
    below, above = (
        m.minimum(m.maximum(side(position).astype(dtypes.int64), 0), last)
        for side in (m.floor, m.ceil)
    )
    return below, above, position - m.floor(position)


@fuse
def halfway(low: DeviceArray, high: DeviceArray, weight: DeviceArray) -> DeviceArray:
    total = low + high
    return where(isfinite(total), total / 2, low / 2 + high / 2)


@fuse
def interpolate(low: DeviceArray, high: DeviceArray, weight: DeviceArray) -> DeviceArray:
    """Blend in the dtype of `weight`. As in NumPy, the gap is rounded to that of the elements."""
    gap = high - low
    # From the nearer end, which keeps the results in order and between the two.
    near = where(weight < 0.5, low + gap * weight, high - gap * (1 - weight))
    far_apart = where(low == high, low, low * (1 - weight) + high * weight)
    return where(isfinite(gap), near, far_apart)
