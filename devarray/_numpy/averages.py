"""Means, variances and weighted averages, with and without NaNs."""

from math import prod as product
from typing import Any

from devarray._api import elementwise as ew
from devarray._api import searching, statistics, utility
from devarray._api.creation import full
from devarray._api.data_types import astype
from devarray._api.manipulation import broadcast_to
from devarray._array import DeviceArray, as_result
from devarray._core.ops import dtypes
from devarray._core.ops.dtypes import DType, DTypeLike, kind_of
from devarray._dispatch.checks import Axes, normalize_axes, require_broadcast
from devarray._dispatch.deferral import fuse
from devarray._dispatch.halves import rounded_to, unrounded
from devarray._dispatch.operands import common_device, promote
from devarray._extras.nan_reductions import mean_where, variance_where
from devarray._extras.unsupported import UnsupportedError
from devarray._numpy import ufuncs
from devarray._numpy.arguments import mask_over, weights_for
from devarray._numpy.convention import ArrayLike, Operand, Out, numpy_function
from devarray._numpy.folds import cast_into
from devarray._numpy.loops import in_dtype
from devarray._numpy.numeric_dtypes import numeric_dtype
from devarray._numpy.shortcuts import short_path

__all__ = ["average", "mean", "nanmean", "nanstd", "nanvar", "std", "var"]

_DType = DTypeLike | None


@short_path(statistics.mean)
@numpy_function
def mean(
    a: ArrayLike,
    axis: Axes = None,
    dtype: _DType = None,
    out: Out = None,
    keepdims: bool = False,
    *,
    where: Any = True,
) -> DeviceArray:
    """Return means. Of nothing, NaN."""
    return _mean("mean", a, axis, dtype, out, keepdims, where)


@numpy_function
def nanmean(
    a: ArrayLike,
    axis: Axes = None,
    dtype: _DType = None,
    out: Out = None,
    keepdims: bool = False,
    *,
    where: Any = True,
) -> DeviceArray:
    """Return the means of the elements that are not NaN."""
    return _mean("nanmean", a, axis, dtype, out, keepdims, where)


@short_path(statistics.var)
@numpy_function
def var(
    a: ArrayLike,
    axis: Axes = None,
    dtype: _DType = None,
    out: Out = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    where: Any = True,
    mean: Operand = None,
    correction: float | None = None,
) -> DeviceArray:
    """Return variances. NaN unless the count exceeds `ddof`."""
    return _spread("var", a, axis, dtype, out, ddof, keepdims, where, mean, correction)


@short_path(statistics.std)
@numpy_function
def std(
    a: ArrayLike,
    axis: Axes = None,
    dtype: _DType = None,
    out: Out = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    where: Any = True,
    mean: Operand = None,
    correction: float | None = None,
) -> DeviceArray:
    """Return standard deviations, the square roots of `var`."""
    return _spread("std", a, axis, dtype, out, ddof, keepdims, where, mean, correction)


@numpy_function
def nanvar(
    a: ArrayLike,
    axis: Axes = None,
    dtype: _DType = None,
    out: Out = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    where: Any = True,
    mean: Operand = None,
    correction: float | None = None,
) -> DeviceArray:
    """Return the variances of the elements that are not NaN."""
    return _spread("nanvar", a, axis, dtype, out, ddof, keepdims, where, mean, correction)


@numpy_function
def nanstd(
    a: ArrayLike,
    axis: Axes = None,
    dtype: _DType = None,
    out: Out = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    where: Any = True,
    mean: Operand = None,
    correction: float | None = None,
) -> DeviceArray:
    """Return the square roots of `nanvar`."""
    return _spread("nanstd", a, axis, dtype, out, ddof, keepdims, where, mean, correction)


@fuse
def _mean(
    function: str,
    a: DeviceArray,
    axis: Axes,
    dtype: _DType,
    out: DeviceArray | None,
    keepdims: bool,
    where: Any,
) -> DeviceArray:
    axes, working = normalize_axes(function, axis, a.ndim), _mean_dtype(function, a, dtype, out)
    counts = _counted(function, a, where)
    if kind_of(working) not in dtypes.FLOATING:
        total = ufuncs.add.fold.reduce(function, a, axes, working, None, keepdims, where=where)
        count: Any = product(a.shape[n] for n in axes)
        if counts is not None:
            count = searching.count_nonzero(counts, axis=axes, keepdims=keepdims)
        result = astype(total / count, working)
    elif counts is None:
        result = statistics.mean(astype(a, working, copy=False), axis=axes, keepdims=keepdims)
    else:
        result = mean_where(astype(a, working, copy=False), counts, axes, keepdims)
    return cast_into(function, result, out)


@fuse
def _spread(
    function: str,
    a: DeviceArray,
    axis: Axes,
    dtype: _DType,
    out: DeviceArray | None,
    ddof: float,
    keepdims: bool,
    where: Any,
    centre: Any,
    correction: float | None,
) -> DeviceArray:
    if correction is not None and ddof != 0:
        raise ValueError(f"{function}: give ddof or correction, not both")
    ddof = float(ddof if correction is None else correction)
    axes, working = normalize_axes(function, axis, a.ndim), _mean_dtype(function, a, dtype, out)
    if kind_of(working) not in dtypes.FLOATING:
        raise UnsupportedError(f"{function}: dtype={working} is not supported")
    counts, x = _counted(function, a, where), unrounded(astype(a, working, copy=False))
    if counts is None and centre is None:
        result = statistics.var(x, axis=axes, correction=ddof, keepdims=keepdims)
    elif counts is None:
        common_device(function, a=x, mean=centre)
        means = in_dtype(function, x._device, centre, promote(function, x._device, x, centre))
        require_broadcast(function, means.shape, x.shape)
        result = statistics.variance_about(x, means, axes, ddof, keepdims)
    else:
        result = variance_where(x, counts, axes, keepdims, ddof, centre)
    if function.endswith("std"):
        result = ew.sqrt(result)
    if result.dtype == x.dtype:  # and not that of a wider `mean`
        result = rounded_to(result, working)
    return cast_into(
        function, result if dtype is None else astype(result, working, copy=False), out
    )


def _mean_dtype(function: str, a: DeviceArray, dtype: _DType, out: DeviceArray | None) -> DType:
    asked = None if dtype is None else numeric_dtype(function, a._device, dtype)
    if _skips_nans(function, a):
        for name, given in (("dtype", asked), ("out", getattr(out, "dtype", None))):
            if given is not None and kind_of(given) not in dtypes.FLOATING:
                raise TypeError(f"{function}: {name} is {given}, but must be floating")
    if asked is not None:
        return asked
    own = promote(function, a._device, a, 0.5)
    is_floating = out is not None and kind_of(out.dtype) in dtypes.FLOATING
    return promote(function, a._device, own, out) if is_floating else own


def _skips_nans(function: str, a: DeviceArray) -> bool:
    return function.startswith("nan") and kind_of(a.dtype) in dtypes.FLOATING


def _counted(function: str, a: DeviceArray, where: Any) -> DeviceArray | None:
    """Return which elements count, or None for all."""
    mask = None if where is True else mask_over(function, a, where)
    if not _skips_nans(function, a):
        return mask
    return ~ew.isnan(a) if mask is None else mask & ~ew.isnan(a)


@numpy_function
@fuse
def average(
    a: ArrayLike,
    axis: Axes = None,
    weights: ArrayLike | None = None,
    returned: bool = False,
    *,
    keepdims: bool = False,
) -> DeviceArray | tuple[DeviceArray, DeviceArray]:
    """Return weighted means, and if `returned` the sums of weights. Waits, to raise if one is 0."""
    axes = normalize_axes("average", axis, a.ndim)
    if weights is None:
        means = statistics.mean(a, axis=axes, keepdims=keepdims)
        if not returned:
            return means
        count = product(a.shape[n] for n in axes)
        return means, as_result(full(means.shape, count, dtype=means.dtype))
    weights = weights_for("average", weights, a, axis)
    dtype = promote("average", a._device, promote("average", a._device, a, 0.5), weights)
    working = dtypes.working_float(dtype)
    scale = statistics.sum(weights, axis=axes, dtype=working, keepdims=keepdims)
    if not utility.all(scale):
        raise ZeroDivisionError("average: the weights sum to zero")
    totals = statistics.sum(astype(a, working, copy=False) * weights, axis=axes, keepdims=keepdims)
    means = rounded_to(totals / scale, dtype)
    if not returned:
        return means
    scale = rounded_to(scale, dtype)
    return means, scale if scale.shape == means.shape else broadcast_to(scale, means.shape).copy()
