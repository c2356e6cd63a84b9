"""Making arrays from data.

A new array is on `device`, or else with `like`, or else with the data, or else on the default
device. There are no subclasses of `DeviceArray`, so `subok` cannot keep one.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np

from devarray._api import creation, data_types, elementwise, utility
from devarray._array import DeviceArray, as_result, frames, host_data, wrap
from devarray._core.ops import dtypes
from devarray._core.ops.dtypes import DType, is_supported, kind_of
from devarray._dispatch.checks import as_integer
from devarray._dispatch.compute import assign
from devarray._extras.host_values import host_number
from devarray._extras.unsupported import UnsupportedError
from devarray._numpy.arguments import (
    at_least,
    refuse_subclass,
    require_casting_rule,
)
from devarray._numpy.memory_order import allocated, as_order, is_in_order
from devarray._numpy.numeric_dtypes import numeric_dtype, require_numeric
from devarray._runtime.device import CPU, Device, DeviceLike
from devarray._runtime.settings import device_or_default

__all__ = [
    "array", "asarray", "asanyarray", "ascontiguousarray", "asfortranarray", "asarray_chkfinite",
    "require", "copy", "astype", "fromiter", "frombuffer", "fromstring", "from_dlpack",
]  # fmt: skip

_REQUIREMENTS = {
    **dict.fromkeys(("C", "C_CONTIGUOUS", "CONTIGUOUS"), "C"),
    **dict.fromkeys(("F", "F_CONTIGUOUS", "FORTRAN"), "F"),
    **dict.fromkeys(("W", "WRITEABLE"), "W"),
    **dict.fromkeys(("O", "OWNDATA"), "O"),
    **dict.fromkeys(("A", "ALIGNED", "E", "ENSUREARRAY"), "always met"),
}


def named_device(function: str, device: DeviceLike | None, like: Any) -> Device | None:
    """Return the device that `device=` or `like=` asks for, if either does."""
    if like is not None and not isinstance(like, DeviceArray):
        raise UnsupportedError(f"{function}: like= as a {type(like).__name__} is not supported")
    if device is not None:
        return Device(device)
    return None if like is None else like._device


def target_device(function: str, device: DeviceLike | None, like: Any) -> Device:
    return device_or_default(named_device(function, device, like))


def converted(
    function: str, data: Any, dtype: Any, order: Any, copy: Any, device: Device | None
) -> DeviceArray:
    order = as_order(function, order, "K")
    if isinstance(copy, str):
        raise ValueError(f"{function}: copy is {copy!r}, but must be True, False or None")
    if copy is not None:
        copy = None if copy is np._CopyMode.IF_NEEDED else bool(copy)
    is_ours = isinstance(data, DeviceArray)
    if dtype is not None:
        home = data._device if is_ours and device is None else device_or_default(device)
        dtype = numeric_dtype(function, home, dtype)
    if is_ours and data.shape and device in (None, data._device):
        x, dtype = data, data.dtype if dtype is None else dtype
    else:
        x = _taken_in(function, data, dtype, device, copy)
        dtype, copy = x.dtype, None if copy else copy
    if not copy and dtype == x.dtype and is_in_order(x, order):
        return x  # type: ignore[no-any-return]
    if copy is False:
        raise ValueError(f"{function}: that dtype or order needs a copy, but copy=False")
    if order == "K":
        return data_types.astype(x, dtype)
    host_data.refuse_complex_to_real(function, x.dtype, dtype)
    out = allocated(function, x._device, x.shape, dtype, order, x)
    assign(x._device, out._view, x._view)
    return out


def _taken_in(
    function: str, data: Any, dtype: DType | None, device: Device | None, copy: bool | None
) -> DeviceArray:
    try:
        return creation.asarray(data, dtype=dtype, device=device, copy=copy)
    except TypeError as error:
        types = host_data.leaf_types(function, data)
        host_data.refuse_masked(function, types)
        if any(map(frames.is_tabular, types)):  # whose refusal names the remedy
            raise UnsupportedError(*error.args) from None
        if any(hasattr(kind, "__dlpack__") and not issubclass(kind, np.ndarray) for kind in types):
            raise
        if is_supported(found := np.asarray(data).dtype):
            raise
    if dtype is None or found.kind == "V":
        require_numeric(function, found)
    # Numbers that are written as text or held as objects: NumPy reads those.
    return creation.asarray(np.asarray(data, dtype, copy=copy), device=device)


def array(
    object: Any,
    dtype: Any = None,
    *,
    copy: bool | None = True,
    order: str | None = "K",
    subok: bool = False,
    ndmin: int = 0,
    ndmax: int = 0,
    like: Any = None,
) -> DeviceArray:
    """Return a device array of any numbers, nested sequences or array; by default a copy."""
    if subok:
        refuse_subclass("array", object)
    x = converted("array", object, dtype, order, copy, named_device("array", None, like))
    if ndmin:
        x = at_least(x, as_integer("array", "ndmin", ndmin))
    if ndmax and x.ndim > ndmax:
        raise ValueError(f"array: the data has {x.ndim} dimensions, but ndmax is {ndmax}")
    return x


def asarray(
    a: Any,
    dtype: Any = None,
    order: str | None = None,
    *,
    device: DeviceLike | None = None,
    copy: bool | None = None,
    like: Any = None,
) -> DeviceArray:
    """Return `a` as a device array, copying only if that is needed."""
    return converted("asarray", a, dtype, order, copy, named_device("asarray", device, like))


def asanyarray(
    a: Any,
    dtype: Any = None,
    order: str | None = None,
    *,
    device: DeviceLike | None = None,
    copy: bool | None = None,
    like: Any = None,
) -> DeviceArray:
    """Return `a` as a device array, as `asarray` does, unless it is of a subclass of NumPy's."""
    refuse_subclass("asanyarray", a)
    return converted("asanyarray", a, dtype, order, copy, named_device("asanyarray", device, like))


def ascontiguousarray(a: Any, dtype: Any = None, *, like: Any = None) -> DeviceArray:
    """Return `a` contiguous in row-major order, with at least one axis."""
    function = "ascontiguousarray"
    return at_least(converted(function, a, dtype, "C", None, named_device(function, None, like)), 1)


def asfortranarray(a: Any, dtype: Any = None, *, like: Any = None) -> DeviceArray:
    """Return `a` contiguous in column-major order, with at least one axis."""
    function = "asfortranarray"
    return at_least(converted(function, a, dtype, "F", None, named_device(function, None, like)), 1)


def asarray_chkfinite(a: Any, dtype: Any = None, order: str | None = None) -> DeviceArray:
    """Return `asarray(a)`, having checked that it holds no NaN and no infinity."""
    x = converted("asarray_chkfinite", a, dtype, order, None, None)
    if kind_of(x.dtype) in dtypes.FLOATING and not utility.all(elementwise.isfinite(x)):
        raise ValueError("asarray_chkfinite: the array must not contain infs or NaNs")
    return x


def require(
    a: Any, dtype: Any = None, requirements: Any = None, *, like: Any = None
) -> DeviceArray:
    """Return `a`, or a copy that meets the requirements. To own its data is always to be a copy."""
    wanted = {_REQUIREMENTS[name.upper()] for name in requirements or ()}
    if len(orders := wanted & {"C", "F"}) > 1:
        raise ValueError("require: ask for order 'C' or 'F', not both")
    order = next(iter(orders), "A")
    x = converted("require", a, dtype, order, None, named_device("require", None, like))
    return copy(x, order) if "O" in wanted or ("W" in wanted and not x._writable) else x


def copy(a: Any, order: str | None = "K", subok: bool = False) -> DeviceArray:
    """Return a writable copy, by default in the same order of memory."""
    if subok:
        refuse_subclass("copy", a)
    return converted("copy", a, None, order, True, None)


def astype(
    x: Any,
    dtype: Any,
    /,
    *,
    copy: bool = True,
    device: DeviceLike | None = None,
    order: str | None = "K",
    casting: Any = "unsafe",
) -> DeviceArray:
    """Return `x` converted to `dtype`. `order` and `casting` are as for the method."""
    if not isinstance(x, (DeviceArray, np.ndarray, np.generic)):
        raise TypeError(f"astype: x is a {type(x).__name__}, not an array; use asarray()")
    target = named_device("astype", device, x if isinstance(x, DeviceArray) else None)
    dtype = numeric_dtype("astype", device_or_default(target), dtype)
    require_casting_rule("astype", x.dtype, dtype, "unsafe" if casting == "same_value" else casting)
    result = converted("astype", x, dtype, order, bool(copy) or None, target)
    if casting == "same_value" and not _are_same_values(asarray(x, device=result._device), result):
        raise ValueError(f"astype: some values would change as {dtype}, but casting='same_value'")
    is_value = x._is_value if isinstance(x, DeviceArray) else isinstance(x, np.generic)
    return as_result(result) if is_value else result


def _are_same_values(x: DeviceArray, y: DeviceArray) -> bool:
    if kind_of(y.dtype) == "c" and kind_of(x.dtype) != "c":
        y = elementwise.real(y)
    # Comparing an integer with a float rounds it, and converting back may wrap or saturate.
    is_kept = (x == y) & (data_types.astype(y, x.dtype) == x)
    for whole, real in ((x, y), (y, x)):
        if kind_of(whole.dtype) in dtypes.INTEGER and kind_of(real.dtype) == "f":
            is_kept &= real < float(np.iinfo(whole.dtype).max + 1)
    return bool(utility.all(is_kept | ((x != x) & (y != y))))


def fromiter(iter: Iterable[Any], dtype: Any, count: int = -1, *, like: Any = None) -> DeviceArray:
    """Return an array of the first `count` items of an iterable, or of all."""
    device, item = target_device("fromiter", None, like), np.dtype(dtype)
    base = numeric_dtype("fromiter", device, item.base if item.shape else dtype)
    return asarray(np.fromiter(map(host_number, iter), (base, item.shape), count), device=device)


def frombuffer(
    buffer: Any, dtype: Any = None, count: int = -1, offset: int = 0, *, like: Any = None
) -> DeviceArray:
    """Read bytes as an array. `cpu` shares them; a copy is read-only, as writes would be lost."""
    host = np.frombuffer(buffer, require_numeric("frombuffer", np.dtype(dtype)), count, offset)
    device = target_device("frombuffer", None, like)
    if device is CPU and (shared := host_data.shared("frombuffer", host)) is not None:
        return shared
    return wrap(device, host_data.uploaded("frombuffer", device, host)._view, writable=False)


def fromstring(
    string: str | bytes, dtype: Any = float, count: int = -1, sep: str = "", *, like: Any = None
) -> DeviceArray:
    """Return an array of the numbers that `sep` separates in a text."""
    if not sep:
        raise ValueError("fromstring: give sep= to read text, or use frombuffer() for raw bytes")
    device = target_device("fromstring", None, like)
    dtype = numeric_dtype("fromstring", device, dtype)
    return asarray(np.fromstring(string, dtype, count, sep=sep), device=device)


def from_dlpack(
    x: Any, /, *, device: DeviceLike | None = None, copy: bool | None = None
) -> DeviceArray:
    """Return another library's array on the device that it is on, sharing memory if possible."""
    return creation.from_dlpack(x, device=device, copy=copy)
