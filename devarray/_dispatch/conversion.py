"""Changing an array's dtype or device."""

from devarray._array import DeviceArray, host_data, wrap, wrap_result
from devarray._array.device_dtypes import device_dtype
from devarray._core.memory.results import order_of, result_in_order
from devarray._core.ops.dtypes import DTypeLike
from devarray._core.ops.expression import conversion
from devarray._dispatch.deferral import defer, defer_copy
from devarray._dispatch.deferral.policy import is_large
from devarray._runtime.device import Device, DeviceLike
from devarray._runtime.transfers import copy_between


def convert(
    function: str,
    x: DeviceArray,
    dtype: DTypeLike | None,
    device: DeviceLike | None,
    copy: bool | None,
) -> DeviceArray:
    target = x._device if device is None else Device(device)
    own = x._contents.dtype
    dtype = device_dtype(function, target, own if dtype is None else dtype)
    host_data.refuse_complex_to_real(function, own, dtype)
    if not copy and target is x._device and dtype == own:
        return x
    if copy is False:
        raise ValueError(
            f"{function}: {x.dtype} on {x._device} cannot be {dtype} on {target} without a copy"
        )
    if target is not x._device:
        # A target without float64 may be unable to hold the data until it is cast.
        if not target._context.info.has_float64 and x.dtype != dtype:
            x = convert(function, x, dtype, None, None)
        x = moved(function, x, target)
        if dtype == x.dtype:
            return x
    data = x._contents
    casting = conversion(data.dtype, dtype)
    if data.shape and is_large(target, data.size):
        result = defer(target, casting, data.shape, [x]) if casting.steps else defer_copy(x)
        if result is not None:
            return result
    out = target._engine.plan_map(casting).run_alike(x._view)
    return (wrap_result if x._is_value else wrap)(target, out)


def moved(function: str, x: DeviceArray, target: Device) -> DeviceArray:
    """Return a copy of `x` on another device."""
    dtype = device_dtype(function, target, x.dtype)
    view = result_in_order(target._context, x.shape, dtype, order_of([x._view]))
    copy_between(target, view, x._device, x._view)
    return (wrap_result if x._is_value else wrap)(target, view)
