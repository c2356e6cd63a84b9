"""Explicit transfers between the host and devices."""

from typing import Any

import numpy as np

from devarray._api import _host_data
from devarray._api._checks import device_dtype
from devarray._array import DeviceArray, wrap
from devarray._core.dtypes import HostArray
from devarray._runtime.device import DeviceLike
from devarray._runtime.settings import device_or_default
from devarray._runtime.streams import Stream, on_stream
from devarray._runtime.transfers import copy_between, download


def to_device(
    data: Any, device: DeviceLike | None = None, *, stream: Stream | None = None
) -> DeviceArray:
    """Return `data` on `device`, or on the default device.

    Host data is always copied, and may be changed as soon as this returns. A `DeviceArray` that
    is already there is returned as it is.
    """
    target = device_or_default(device)
    if not isinstance(data, DeviceArray):
        with on_stream("to_device", stream, target):
            types = _host_data.leaf_types("to_device", data)
            host = _host_data.to_numpy("to_device", data, types, target, None)
            return _host_data.uploaded("to_device", target, host)
    with on_stream("to_device", stream, target, data._device):
        if data._device is target:
            return data
        view = target._context.empty(data.shape, device_dtype("to_device", target, data.dtype))
        copy_between(target, view, data._device, data._view)
        return wrap(target, view)


def to_host(
    x: DeviceArray, *, out: HostArray | None = None, stream: Stream | None = None
) -> HostArray:
    """Return a NumPy copy of `x`, complete on return.

    `out`, if given, is a writable NumPy array of the same shape and dtype, in any layout.
    """
    if not isinstance(x, DeviceArray):
        raise TypeError(f"to_host: x is a {type(x).__name__}, not a DeviceArray")
    if out is not None:
        if not isinstance(out, np.ndarray):
            raise TypeError(f"to_host: out is a {type(out).__name__}, not a NumPy array")
        _host_data.refuse_masked("to_host", {type(out)})
        if out.dtype.newbyteorder("=") != x.dtype:
            raise TypeError(f"to_host: out has dtype {out.dtype}, but x has {x.dtype}")
        if out.shape != x.shape:
            raise ValueError(f"to_host: out has shape {out.shape}, but x has {x.shape}")
        if not out.flags.writeable:
            raise ValueError("to_host: out is read-only")
    with on_stream("to_host", stream, x._device):
        return download(x._device, x._view, out)
