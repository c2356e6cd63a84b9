"""NumPy's functions that create, convert or rearrange, where they differ from the namespace's.

Their parameters have NumPy's names. `numpy_routes` has already converted the array-likes.
"""

from collections.abc import Callable
from math import prod
from typing import Any

import numpy as np

from devarray._api import conversion, creation, joining, linear_algebra, manipulation, statistics
from devarray._api._checks import (
    Axes,
    as_integers,
    check_shape,
    device_dtype,
    normalize_axes,
    normalize_axis,
)
from devarray._api._operands import as_array
from devarray._array import DeviceArray, wrap
from devarray._core.dtypes import DType
from devarray._extras._numpy_arguments import require_cast
from devarray._extras._unsupported import UnsupportedError
from devarray._extras.transposition import transpose
from devarray._runtime.settings import get_default_device

_Function = Callable[..., DeviceArray]


def describing(function: Callable[..., Any]) -> Callable[..., Any]:
    """Let NumPy answer a question about shapes and dtypes, from arrays that hold no data."""

    def hollow(x: Any) -> Any:
        return np.broadcast_to(x.dtype.type(0), x.shape) if isinstance(x, DeviceArray) else x

    return lambda *arguments: function(*map(hollow, arguments))


def size(a: DeviceArray, axis: Axes = None) -> int:
    return prod(a.shape[n] for n in normalize_axes("size", axis, a.ndim))


def array(object: Any, dtype: DType | None = None, copy: bool | None = True, ndmin: int = 0) -> Any:
    x = conversion.asarray(object, dtype=dtype, device=get_default_device(), copy=copy)
    return _with_axes(x, ndmin)


def asarray(a: Any, dtype: DType | None = None, copy: bool | None = None) -> Any:
    return array(a, dtype, copy)


def arange(start: Any = 0, stop: Any = None, step: Any = None, dtype: DType | None = None) -> Any:
    return creation.arange(start, stop, 1 if step is None else step, dtype=dtype)


def copy(a: DeviceArray) -> DeviceArray:
    return a.__copy__()


def astype(x: DeviceArray, dtype: DType, copy: bool = True, casting: Any = "unsafe") -> DeviceArray:
    require_cast("astype", x.dtype, device_dtype("astype", x._device, dtype), casting)
    return conversion.astype(x, dtype, copy=copy)


def like(create: _Function) -> _Function:
    """Make `empty_like`, `zeros_like` or `ones_like`, with NumPy's `shape`."""

    def call(a: DeviceArray, dtype: DType | None = None, shape: Any = None) -> DeviceArray:
        shape, dtype = a.shape if shape is None else shape, a.dtype if dtype is None else dtype
        return create(shape, dtype=dtype, device=a._device)

    return call


def full_like(a: Any, fill_value: Any, dtype: DType | None = None, shape: Any = None) -> Any:
    out = like(creation.empty)(as_array("full_like", a), dtype, shape)
    out[...] = fill_value
    return out


def reshape(
    a: DeviceArray, shape: Any, order: str | None = "C", copy: bool | None = None
) -> DeviceArray:
    if order == "F":
        backwards = as_integers("reshape", "shape", shape)[::-1]
        return transpose(manipulation.reshape(transpose(a), backwards, copy=copy))
    if order not in ("C", None):
        raise UnsupportedError(f"reshape: order={order!r} is not supported")
    return manipulation.reshape(a, shape, copy=copy)


def ravel(a: DeviceArray, order: str | None = "C") -> DeviceArray:
    return reshape(a, -1, order)


def squeeze(a: DeviceArray, axis: Any = None) -> DeviceArray:
    return manipulation.squeeze(a, axis)


def swapaxes(a: DeviceArray, axis1: int, axis2: int) -> DeviceArray:
    first, second = (normalize_axis("swapaxes", axis, a.ndim) for axis in (axis1, axis2))
    return transpose(a, [{first: second, second: first}.get(n, n) for n in range(a.ndim)])


def _with_axes(x: DeviceArray, least: int) -> DeviceArray:
    x = as_array("atleast", x)
    return x if x.ndim >= least else x[(None,) * (least - x.ndim)]


def at_least(ndim: int) -> Callable[..., Any]:
    def call(*arrays: DeviceArray) -> Any:
        results = tuple(_with_axes(x, ndim) for x in arrays)
        return results[0] if len(results) == 1 else results

    return call


def hstack(tup: list[DeviceArray]) -> DeviceArray:
    arrays = [_with_axes(x, 1) for x in tup]
    return joining.concat(arrays, axis=int(arrays[0].ndim > 1))


def vstack(tup: list[DeviceArray]) -> DeviceArray:
    return joining.concat([_with_axes(x, 2) for x in tup])


def append(arr: DeviceArray, values: DeviceArray, axis: int | None = None) -> DeviceArray:
    return joining.concat([arr, values], axis=axis)


def repeat(a: DeviceArray, repeats: Any, axis: int | None = None) -> DeviceArray:
    if not isinstance(repeats, (int, np.integer, DeviceArray)):  # like indices, counts may upload
        repeats = conversion.asarray(repeats)
    return joining.repeat(a, repeats, axis=axis)


def diagonal(a: DeviceArray, offset: int = 0, axis1: int = 0, axis2: int = 1) -> DeviceArray:
    matrices = manipulation.moveaxis(a, (axis1, axis2), (-2, -1))
    return linear_algebra.diagonal(matrices, offset=offset)


def trace(
    a: DeviceArray, offset: int = 0, axis1: int = 0, axis2: int = 1, dtype: DType | None = None
) -> DeviceArray:
    return statistics.sum(diagonal(a, offset, axis1, axis2), axis=-1, dtype=dtype)


def sliding_window_view(x: DeviceArray, window_shape: Any, axis: Axes = None) -> DeviceArray:
    function, view = "sliding_window_view", x._view
    windows = as_integers(function, "window_shape", window_shape)
    axes = range(x.ndim) if axis is None else as_integers(function, "axis", axis)
    if len(windows) != len(axes):
        raise ValueError(f"{function}: window_shape {windows} needs one length for each axis")
    shape, strides = list(view.shape), list(view.strides)
    for given, window in zip(axes, windows, strict=True):
        along = normalize_axis(function, given, x.ndim)
        if not 0 <= window <= shape[along]:
            raise ValueError(f"{function}: window {window} does not fit length {shape[along]}")
        shape[along] -= window - 1
        shape.append(window)
        strides.append(strides[along])
    windowed = view.restride(check_shape(function, tuple(shape), x.dtype), tuple(strides))
    return wrap(x._device, windowed, writable=False)
