"""Reductions and running totals, with and without NaNs. Most are a ufunc's `Fold`."""

from typing import Any

from devarray._api import elementwise as ew
from devarray._api import searching, statistics, utility
from devarray._api.data_types import astype
from devarray._array import DeviceArray
from devarray._core.ops.dtypes import DTypeLike
from devarray._dispatch.checks import Axes
from devarray._dispatch.deferral import fuse
from devarray._extras import nan_reductions
from devarray._extras.nan_reductions import without_nans
from devarray._numpy import ufuncs
from devarray._numpy.arguments import NOT_GIVEN, flat_unless_axis
from devarray._numpy.convention import ArrayLike, Out, numpy_function
from devarray._numpy.folds import Fold, cast_into, folded_axes
from devarray._numpy.overlap import may_share_memory
from devarray._numpy.shortcuts import short_path

__all__ = [
    "sum", "prod", "max", "min", "amax", "amin", "minmax", "ptp", "all", "any", "count_nonzero",
    "argmax", "argmin", "cumsum", "cumprod", "cumulative_sum", "cumulative_prod",
    "nansum", "nanprod", "nanmax", "nanmin", "nanargmax", "nanargmin", "nancumsum", "nancumprod",
]  # fmt: skip

_DType = DTypeLike | None
_SUM, _PRODUCT = ufuncs.add.fold, ufuncs.multiply.fold


@short_path(statistics.sum)
@numpy_function
def sum(
    a: ArrayLike,
    axis: Axes = None,
    dtype: _DType = None,
    out: Out = None,
    keepdims: bool = False,
    initial: Any = NOT_GIVEN,
    where: Any = True,
) -> DeviceArray:
    """Return sums. Bools and integers widen to 64 bits."""
    return _SUM.reduce("sum", a, axis, dtype, out, keepdims, initial, where)


@numpy_function
@fuse
def nansum(
    a: ArrayLike,
    axis: Axes = None,
    dtype: _DType = None,
    out: Out = None,
    keepdims: bool = False,
    initial: Any = NOT_GIVEN,
    where: Any = True,
) -> DeviceArray:
    """Return sums, counting NaN as 0."""
    return _SUM.reduce("nansum", without_nans(a, 0), axis, dtype, out, keepdims, initial, where)


@short_path(statistics.prod)
@numpy_function
def prod(
    a: ArrayLike,
    axis: Axes = None,
    dtype: _DType = None,
    out: Out = None,
    keepdims: bool = False,
    initial: Any = NOT_GIVEN,
    where: Any = True,
) -> DeviceArray:
    """Return products. Bools and integers widen to 64 bits."""
    return _PRODUCT.reduce("prod", a, axis, dtype, out, keepdims, initial, where)


@numpy_function
@fuse
def nanprod(
    a: ArrayLike,
    axis: Axes = None,
    dtype: _DType = None,
    out: Out = None,
    keepdims: bool = False,
    initial: Any = NOT_GIVEN,
    where: Any = True,
) -> DeviceArray:
    """Return products, counting NaN as 1."""
    return _PRODUCT.reduce(
        "nanprod", without_nans(a, 1), axis, dtype, out, keepdims, initial, where
    )


@short_path(statistics.max)
@numpy_function
def max(
    a: ArrayLike,
    axis: Axes = None,
    out: Out = None,
    keepdims: bool = False,
    initial: Any = NOT_GIVEN,
    where: Any = True,
) -> DeviceArray:
    """Return the largest elements, or NaN where there is one."""
    return ufuncs.maximum.fold.reduce("max", a, axis, None, out, keepdims, initial, where)


@numpy_function
def nanmax(
    a: ArrayLike,
    axis: Axes = None,
    out: Out = None,
    keepdims: bool = False,
    initial: Any = NOT_GIVEN,
    where: Any = True,
) -> DeviceArray:
    """Return the largest elements that are not NaN, or NaN where there is nothing else."""
    return ufuncs.fmax.fold.reduce("nanmax", a, axis, None, out, keepdims, initial, where)


@short_path(statistics.min)
@numpy_function
def min(
    a: ArrayLike,
    axis: Axes = None,
    out: Out = None,
    keepdims: bool = False,
    initial: Any = NOT_GIVEN,
    where: Any = True,
) -> DeviceArray:
    """Return the smallest elements, or NaN where there is one."""
    return ufuncs.minimum.fold.reduce("min", a, axis, None, out, keepdims, initial, where)


@numpy_function
def nanmin(
    a: ArrayLike,
    axis: Axes = None,
    out: Out = None,
    keepdims: bool = False,
    initial: Any = NOT_GIVEN,
    where: Any = True,
) -> DeviceArray:
    """Return the smallest elements that are not NaN, or NaN where there is nothing else."""
    return ufuncs.fmin.fold.reduce("nanmin", a, axis, None, out, keepdims, initial, where)


amax, amin = max, min


@short_path(utility.all)
@numpy_function
def all(
    a: ArrayLike, axis: Axes = None, out: Out = None, keepdims: bool = False, *, where: Any = True
) -> DeviceArray:
    """Return whether no element is zero."""
    return ufuncs.logical_and.fold.reduce("all", a, axis, bool, out, keepdims, where=where)


@short_path(utility.any)
@numpy_function
def any(
    a: ArrayLike, axis: Axes = None, out: Out = None, keepdims: bool = False, *, where: Any = True
) -> DeviceArray:
    """Return whether some element is not zero."""
    return ufuncs.logical_or.fold.reduce("any", a, axis, bool, out, keepdims, where=where)


@short_path(searching.argmax)
@numpy_function
def argmax(
    a: ArrayLike, axis: int | None = None, out: Out = None, *, keepdims: bool = False
) -> DeviceArray:
    """Return the index of the first largest element, or of the first NaN."""
    return searching.argmax(a, axis=_searched_axis("argmax", a, axis), keepdims=keepdims)


@numpy_function
def nanargmax(
    a: ArrayLike, axis: int | None = None, out: Out = None, *, keepdims: bool = False
) -> DeviceArray:
    """Return the index of the first largest number. Waits, to raise if a slice is all NaN."""
    return nan_reductions.nanargmax(a, _searched_axis("nanargmax", a, axis), keepdims=keepdims)


@short_path(searching.argmin)
@numpy_function
def argmin(
    a: ArrayLike, axis: int | None = None, out: Out = None, *, keepdims: bool = False
) -> DeviceArray:
    """Return the index of the first smallest element, or of the first NaN."""
    return searching.argmin(a, axis=_searched_axis("argmin", a, axis), keepdims=keepdims)


@numpy_function
def nanargmin(
    a: ArrayLike, axis: int | None = None, out: Out = None, *, keepdims: bool = False
) -> DeviceArray:
    """Return the index of the first smallest number. Waits, to raise if a slice is all NaN."""
    return nan_reductions.nanargmin(a, _searched_axis("nanargmin", a, axis), keepdims=keepdims)


def _searched_axis(function: str, a: DeviceArray, axis: int | None) -> int | None:
    return axis if a.ndim or folded_axes(function, axis, 0) else None


@numpy_function
def minmax(
    a: ArrayLike,
    axis: Axes = None,
    out: Any = None,
    keepdims: bool = False,
    initial: Any = NOT_GIVEN,
    where: Any = True,
) -> tuple[DeviceArray, DeviceArray]:
    """Return `min` and `max`. `out` is a pair, and `initial` may be one."""
    outs = (None, None) if out is None else out
    initials = initial if isinstance(initial, tuple) else (initial, initial)
    if not isinstance(outs, tuple):
        raise TypeError(f"minmax: out is a {type(out).__name__}, but must be a tuple of two arrays")
    if len(outs) != 2 or len(initials) != 2:
        raise ValueError("minmax: a tuple for out or initial must have two entries")
    if outs[0] is not None and may_share_memory(a, outs[0]):
        a = a.copy()
    lowest = min(a, axis, outs[0], keepdims, initials[0], where)
    return lowest, max(a, axis, outs[1], keepdims, initials[1], where)


@numpy_function
def ptp(a: ArrayLike, axis: Axes = None, out: Out = None, keepdims: bool = False) -> DeviceArray:
    """Return the largest elements less the smallest. Integers wrap, unless `out` is wider."""
    dtype = ufuncs.maximum.fold.dtype_for("ptp", a, None, out)
    highest, lowest = (extreme(a, axis, keepdims=keepdims) for extreme in (max, min))
    return ew.subtract(astype(highest, dtype, copy=False), lowest)


@short_path(searching.count_nonzero)
@numpy_function
def count_nonzero(a: ArrayLike, axis: Axes = None, *, keepdims: bool = False) -> DeviceArray:
    """Return how many elements are not zero."""
    axes = folded_axes("count_nonzero", axis, a.ndim)
    return searching.count_nonzero(a, axis=axes, keepdims=keepdims)


@numpy_function
def cumsum(
    a: ArrayLike, axis: int | None = None, dtype: _DType = None, out: Out = None
) -> DeviceArray:
    """Return running sums, along `axis` or once flattened."""
    return _running("cumsum", _SUM, a, axis, dtype, out)


@numpy_function
def nancumsum(
    a: ArrayLike, axis: int | None = None, dtype: _DType = None, out: Out = None
) -> DeviceArray:
    """Return running sums, counting NaN as 0."""
    return _running("nancumsum", _SUM, fuse(without_nans)(a, 0), axis, dtype, out)


@numpy_function
def cumulative_sum(
    x: ArrayLike,
    /,
    *,
    axis: int | None = None,
    dtype: _DType = None,
    out: Out = None,
    include_initial: bool = False,
) -> DeviceArray:
    """Return running sums along `axis`, which only a 1-D array may omit."""
    dtype = _SUM.dtype_for("cumulative_sum", x, dtype, out)
    totals = statistics.cumulative_sum(x, axis=axis, dtype=dtype, include_initial=include_initial)
    return cast_into("cumulative_sum", totals, out)


@numpy_function
def cumprod(
    a: ArrayLike, axis: int | None = None, dtype: _DType = None, out: Out = None
) -> DeviceArray:
    """Return running products, along `axis` or once flattened."""
    return _running("cumprod", _PRODUCT, a, axis, dtype, out)


@numpy_function
def nancumprod(
    a: ArrayLike, axis: int | None = None, dtype: _DType = None, out: Out = None
) -> DeviceArray:
    """Return running products, counting NaN as 1."""
    return _running("nancumprod", _PRODUCT, fuse(without_nans)(a, 1), axis, dtype, out)


@numpy_function
def cumulative_prod(
    x: ArrayLike,
    /,
    *,
    axis: int | None = None,
    dtype: _DType = None,
    out: Out = None,
    include_initial: bool = False,
) -> DeviceArray:
    """Return running products along `axis`, which only a 1-D array may omit."""
    dtype = _PRODUCT.dtype_for("cumulative_prod", x, dtype, out)
    totals = statistics.cumulative_prod(x, axis=axis, dtype=dtype, include_initial=include_initial)
    return cast_into("cumulative_prod", totals, out)


def _running(
    function: str,
    fold: Fold,
    a: DeviceArray,
    axis: int | None,
    dtype: _DType,
    out: DeviceArray | None,
) -> DeviceArray:
    a, axis = flat_unless_axis(function, a if a.ndim else a[None], axis)
    return fold.accumulate(function, a, axis, dtype, out)
