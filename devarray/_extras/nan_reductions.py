"""Reductions that skip NaNs. Unlike NumPy's they give no warning where nothing is left."""

from math import nan

from devarray._api import searching, statistics, utility
from devarray._api.data_types import astype
from devarray._api.elementwise import imag, isnan, real, sqrt, square
from devarray._api.searching import count_nonzero, where
from devarray._array import DeviceArray
from devarray._array.device_dtypes import device_dtype
from devarray._array.host_data import refuse_complex_to_real
from devarray._core.engine import Reduction
from devarray._core.ops import dtypes
from devarray._core.ops.dtypes import DTypeLike, kind_of
from devarray._dispatch.checks import Axes, normalize_axes
from devarray._dispatch.deferral import fuse
from devarray._dispatch.halves import rounded_to, unrounded
from devarray._dispatch.operands import as_array
from devarray._dispatch.reductions import reduce_array


def without_nans(x: DeviceArray, replacement: complex) -> DeviceArray:
    return where(isnan(x), replacement, x) if kind_of(x.dtype) in dtypes.FLOATING else x


def _checked(function: str, a: DeviceArray, axis: Axes) -> tuple[DeviceArray, tuple[int, ...]]:
    x = as_array(function, a, name="a")
    return x, normalize_axes(function, axis, x.ndim)


@fuse
def nansum(
    a: DeviceArray, axis: Axes = None, dtype: DTypeLike | None = None, *, keepdims: bool = False
) -> DeviceArray:
    """Return sums, counting NaN as 0."""
    x, axes = _checked("nansum", a, axis)
    return statistics.sum(without_nans(x, 0), axis=axes, dtype=dtype, keepdims=keepdims)


@fuse
def nanprod(
    a: DeviceArray, axis: Axes = None, dtype: DTypeLike | None = None, *, keepdims: bool = False
) -> DeviceArray:
    """Return products, counting NaN as 1."""
    x, axes = _checked("nanprod", a, axis)
    return statistics.prod(without_nans(x, 1), axis=axes, dtype=dtype, keepdims=keepdims)


def nanmax(a: DeviceArray, axis: Axes = None, *, keepdims: bool = False) -> DeviceArray:
    """Return the largest elements that are not NaN, or NaN where there is nothing else."""
    return _extreme("nanmax", "fmax", a, axis, keepdims)


def nanmin(a: DeviceArray, axis: Axes = None, *, keepdims: bool = False) -> DeviceArray:
    """Return the smallest elements that are not NaN, or NaN where there is nothing else."""
    return _extreme("nanmin", "fmin", a, axis, keepdims)


def _extreme(
    function: str, reduction: Reduction, a: DeviceArray, axis: Axes, keepdims: bool
) -> DeviceArray:
    x, axes = _checked(function, a, axis)
    statistics.require_elements(function, x.shape, axes)
    return reduce_array(reduction, x, axes, keepdims)


def nanargmax(a: DeviceArray, axis: int | None = None, *, keepdims: bool = False) -> DeviceArray:
    """Return the index of the first largest number. Waits, to raise if a slice is all NaN."""
    return _arg_extreme("nanargmax", "fmax", a, axis, keepdims)


def nanargmin(a: DeviceArray, axis: int | None = None, *, keepdims: bool = False) -> DeviceArray:
    """Return the index of the first smallest number. Waits, to raise if a slice is all NaN."""
    return _arg_extreme("nanargmin", "fmin", a, axis, keepdims)


@fuse
def _arg_extreme(
    function: str,
    reduction: Reduction,
    a: DeviceArray,
    axis: int | None,
    keepdims: bool,
) -> DeviceArray:
    x = as_array(function, a, name="a")
    extreme = _extreme(function, reduction, x, axis, keepdims=True)
    if kind_of(x.dtype) in dtypes.FLOATING and utility.any(isnan(extreme)):
        raise ValueError(f"{function}: All-NaN slice encountered, which has no such index")
    return searching.argmax(x == extreme, axis=axis, keepdims=keepdims)


@fuse
def nanmean(
    a: DeviceArray, axis: Axes = None, dtype: DTypeLike | None = None, *, keepdims: bool = False
) -> DeviceArray:
    """Return the means of the elements that are not NaN, or NaN where there are none."""
    x, axes = _checked("nanmean", a, axis)
    x = in_floating_dtype("nanmean", x, dtype)
    if kind_of(x.dtype) not in dtypes.FLOATING:
        return statistics.mean(x, axis=axes, keepdims=keepdims)
    return mean_where(x, ~isnan(x), axes, keepdims)


def nanvar(
    a: DeviceArray,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    *,
    ddof: float = 0,
    keepdims: bool = False,
) -> DeviceArray:
    """Return the variances of the elements that are not NaN. NaN unless more than `ddof` are."""
    return _variance("nanvar", a, axis, dtype, ddof, keepdims)


def nanstd(
    a: DeviceArray,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    *,
    ddof: float = 0,
    keepdims: bool = False,
) -> DeviceArray:
    """Return the square roots of `nanvar`."""
    return _variance("nanstd", a, axis, dtype, ddof, keepdims)


@fuse
def _variance(
    function: str, a: DeviceArray, axis: Axes, dtype: DTypeLike | None, ddof: float, keepdims: bool
) -> DeviceArray:
    x, axes = _checked(function, a, axis)
    x = in_floating_dtype(function, x, dtype)
    if kind_of(x.dtype) not in dtypes.FLOATING:
        variance = statistics.var(x, axis=axes, correction=ddof, keepdims=keepdims)
    else:
        variance = variance_where(unrounded(x), ~isnan(x), axes, keepdims, float(ddof))
    return rounded_to(sqrt(variance) if function == "nanstd" else variance, x.dtype)


def variance_where(
    x: DeviceArray,
    counts: DeviceArray,
    axes: tuple[int, ...],
    keepdims: bool,
    ddof: float,
    centre: DeviceArray | None = None,
) -> DeviceArray:
    """Return the variances of the floats that a mask of their shape `counts`."""
    deviation = x - (mean_where(x, counts, axes, keepdims=True) if centre is None else centre)
    if kind_of(deviation.dtype) == "c":
        squares = square(real(deviation)) + square(imag(deviation))
    else:
        squares = square(deviation)
    return mean_where(squares, counts, axes, keepdims, ddof)


def mean_where(
    x: DeviceArray, counts: DeviceArray, axes: tuple[int, ...], keepdims: bool, ddof: float = 0.0
) -> DeviceArray:
    """Divide the sum of the floats that a mask `counts` by `ddof` less than their number."""
    count = count_nonzero(counts, axis=axes, keepdims=keepdims)
    working = dtypes.working_float(x.dtype)
    divisor = astype(count, dtypes.real_dtype(working)) - ddof
    total = statistics.sum(where(counts, x, 0), axis=axes, dtype=working, keepdims=keepdims)
    return rounded_to(total / where(divisor > 0, divisor, nan), x.dtype)


def in_floating_dtype(function: str, x: DeviceArray, dtype: DTypeLike | None) -> DeviceArray:
    """Return `x` in the dtype that a mean or variance is asked to work in, if one is."""
    if dtype is None:
        return x
    dtype = device_dtype(function, x._device, dtype)
    if kind_of(dtype) not in dtypes.FLOATING:
        raise TypeError(f"{function}: dtype is {dtype}, but must be a floating dtype")
    refuse_complex_to_real(function, x.dtype, dtype)
    return astype(x, dtype, copy=False)
