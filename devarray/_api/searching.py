"""Functions that find or choose elements."""

from typing import Any, Literal, NamedTuple, overload

import numpy as np

from devarray._api.statistics import require_elements
from devarray._array import ArrayOrScalar, DeviceArray, wrap, wrap_result
from devarray._core.memory.view import View
from devarray._core.ops import dtypes
from devarray._core.ops.dtypes import DType, int64, kind_of, uint64
from devarray._core.ops.expression import Value, cast, term
from devarray._dispatch.checks import (
    Axes,
    normalize_axes,
    normalize_axis,
    require_choice,
    require_kind,
    require_ndim,
)
from devarray._dispatch.compaction import nonzero_indices
from devarray._dispatch.compute import assign, contiguous, reduce, reshaped
from devarray._dispatch.maps import ternary
from devarray._dispatch.operands import as_array, as_operands, as_scalar, common_device, promote
from devarray._dispatch.recipes import Argument, common_dtype
from devarray._dispatch.reductions import reduce_array
from devarray._runtime.device import Device


def argmax(x: DeviceArray, /, *, axis: int | None = None, keepdims: bool = False) -> DeviceArray:
    """Return the index of the first largest element, or of the first NaN."""
    return _arg_extreme("argmax", x, axis, keepdims)


def argmin(x: DeviceArray, /, *, axis: int | None = None, keepdims: bool = False) -> DeviceArray:
    """Return the index of the first smallest element, or of the first NaN."""
    return _arg_extreme("argmin", x, axis, keepdims)


def _arg_extreme(
    function: Literal["argmin", "argmax"], x: DeviceArray, axis: int | None, keepdims: bool
) -> DeviceArray:
    x = as_array(function, x)
    if axis is not None:
        axes = (normalize_axis(function, axis, x.ndim),)
        require_elements(function, x.shape, axes)
        return reduce_array(function, x, axes, keepdims)
    require_elements(function, x.shape, tuple(range(x.ndim)))
    flat = x if x.ndim == 1 else wrap(x._device, reshaped(x._device, x._view, (x.size,)))
    index = reduce_array(function, flat, (0,), False)
    return wrap_result(x._device, index._view.reshape((1,) * x.ndim)) if keepdims else index


def count_nonzero(x: DeviceArray, /, *, axis: Axes = None, keepdims: bool = False) -> DeviceArray:
    """Return how many elements are not zero. NaN is not zero."""
    x = as_array("count_nonzero", x)
    axes = normalize_axes("count_nonzero", axis, x.ndim)
    return reduce_array("sum", x, axes, keepdims, dtypes.bool_, dtypes.int64)


def nonzero(x: DeviceArray, /) -> tuple[DeviceArray, ...]:
    """Return, for each axis, the indices of the elements that are not zero, in row-major order."""
    x = as_array("nonzero", x)
    if x.ndim == 0:
        raise ValueError("nonzero: x is 0-d; reshape it to have an axis")
    return tuple(wrap(x._device, index) for index in nonzero_indices(x._device, x._view))


@overload
def where(condition: DeviceArray, x1: ArrayOrScalar, x2: ArrayOrScalar, /) -> DeviceArray: ...


@overload
def where(condition: DeviceArray, /) -> tuple[DeviceArray, ...]: ...


def where(
    condition: DeviceArray, x1: ArrayOrScalar | None = None, x2: ArrayOrScalar | None = None, /
) -> DeviceArray | tuple[DeviceArray, ...]:
    """Return `x1` where `condition` is true and `x2` elsewhere, in their promoted dtype.

    Given neither, it is `nonzero`, as in NumPy.
    """
    if x1 is None and x2 is None:
        return nonzero(condition)
    return ternary("where", _chosen, ("condition", "x1", "x2"), condition, x1, x2)


def _chosen(function: str, device: Device, condition: Argument, *choices: Argument) -> Value:
    dtype = common_dtype(function, device, *choices)
    return term("where", condition.to(dtypes.bool_), *[choice.to(dtype) for choice in choices])


class Needles(NamedTuple):
    """What to search for, contiguous and in the dtype of the search.

    Integers are compared exactly, so some may lie outside that dtype: where `outside` is true.
    They are below all of its values if `below`, and otherwise above.
    """

    view: View
    outside: Value | None = None
    below: bool = False


def searchsorted(
    x1: DeviceArray,
    x2: ArrayOrScalar,
    /,
    *,
    side: Literal["left", "right"] = "left",
    sorter: DeviceArray | None = None,
) -> DeviceArray:
    """Return the int64 positions at which `x2` would go into the ascending 1-D array `x1`.

    The order is `sort`'s: NaNs are last and the zeros tie. Integers of any two dtypes are compared
    exactly. An entry of `sorter` out of range raises `ValueError`; that check waits for the device.
    """
    function = "searchsorted"
    device = common_device(function, x1=x1, x2=x2, sorter=sorter)
    x1 = as_array(function, x1, device, "x1")
    _, (_, wanted) = as_operands(function, x1=x1, x2=x2)
    require_choice(function, "side", side, ("left", "right"))
    require_ndim(function, "x1", x1.shape, 1)
    haystack = x1._view
    if sorter is not None:
        haystack = _arranged(device, haystack, as_array(function, sorter, device, "sorter")._view)
    dtype = search_dtype(function, device, x1, wanted)
    needles = as_needles(function, device, wanted, dtype)
    points = insertion_points(device, contiguous(device, haystack, dtype), needles, side == "right")
    if needles.outside is not None:
        end = np.int64(0 if needles.below else x1.size)
        assign(device, points, term("where", needles.outside, end, points))
    return wrap_result(device, points)


def _arranged(device: Device, haystack: View, sorter: View) -> View:
    require_kind("searchsorted", sorter.dtype, dtypes.INTEGER, "sorter")
    if sorter.shape != haystack.shape:
        raise ValueError(
            f"searchsorted: sorter has shape {sorter.shape}, but must have x1's, {haystack.shape}"
        )
    out = device._context.empty(haystack.shape, haystack.dtype)
    if out.size:
        # Negative entries become the largest when unsigned.
        if reduce(device, "max", cast(sorter, uint64), sorter.shape, [0]).item() >= out.size:
            raise ValueError(
                f"searchsorted: sorter has an entry outside 0 to {out.size - 1}; use argsort(x1)"
            )
        device._engine.gather(out, haystack, 0, [sorter])
    return out


def search_dtype(function: str, device: Device, haystack: Any, needles: Any) -> DType:
    """Return the dtype to search in: the promoted one, unless that would round integers."""
    dtype = promote(function, device, haystack, needles)
    kinds = {kind_of(getattr(operand, "dtype", dtype)) for operand in (haystack, needles)}
    own: DType = getattr(haystack, "dtype", dtype)
    return own if kinds == {"i", "u"} and kind_of(dtype) == "f" else dtype


def _fits(scalar: Any, dtype: DType) -> bool:
    """Tell whether a scalar is anything but an integer beyond the range of an integer dtype."""
    return kind_of(dtype) not in "iu" or np.iinfo(dtype).min <= int(scalar) <= np.iinfo(dtype).max


def as_needles(function: str, device: Device, wanted: Any, dtype: DType) -> Needles:
    """Convert an array or a scalar to the dtype that `search_dtype` chose."""
    if not isinstance(wanted, DeviceArray):
        view, inside = device._context.empty((), dtype), _fits(wanted, dtype)
        assign(device, view, as_scalar(function, wanted if inside else 0, dtype))
        return Needles(view) if inside else Needles(view, np.True_, below=bool(wanted < 0))
    given = wanted._view
    view = contiguous(device, given, dtype)
    if kind_of(given.dtype) == "i" and kind_of(dtype) == "u":
        return Needles(view, term("less", given, given.dtype.type(0)), below=True)
    if given.dtype == uint64 and kind_of(dtype) == "i":
        return Needles(view, term("greater", given, np.uint64(np.iinfo(dtype).max)))
    return Needles(view)


def insertion_points(device: Device, haystack: View, needles: Needles, right: bool) -> View:
    """Search a contiguous 1-D `haystack`. The points of needles that are `outside` mean nothing."""
    points = device._context.empty(needles.view.shape, int64)
    flat = (points.size,)
    if haystack.size and points.size:
        device._engine.searchsorted(
            points.reshape(flat), haystack, needles.view.reshape(flat), right
        )
    else:
        assign(device, points, np.int64(0))
    return points
