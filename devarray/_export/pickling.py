"""Pickling and copying arrays.

A pickle calls `devarray._load_array` with a format number and that format's fields. Stored
pickles depend on that name and on every format ever written: add formats, and never change one.
"""

import operator
import pickle
import warnings
from typing import Any

import numpy as np

from devarray._api.manipulation import permute_dims
from devarray._array import DeviceArray, as_non_value, host_data, wrap
from devarray._array.device_dtypes import device_dtype
from devarray._core.memory.layout import inverse_permutation
from devarray._core.memory.results import order_of
from devarray._core.ops.dtypes import DType, dtype_text, numpy_dtype, uint8
from devarray._dispatch.compute import compute
from devarray._export.numpy_arrays import shared_with_numpy
from devarray._runtime.device import CPU, Device
from devarray._runtime.transfers import download

_FORMAT = 1  # the device's name, the dtype's text, the shape, the bytes in row-major order


def copy_array(x: DeviceArray) -> DeviceArray:
    copy = compute(x._device, x._view, x.shape)
    return copy if x._is_value else as_non_value(copy)


def deep_copy_array(x: DeviceArray, memo: object, /) -> DeviceArray:
    return copy_array(x)


def pickle_array(x: DeviceArray, protocol: int, /) -> tuple[Any, ...]:
    if x._is_value:
        return operator.getitem, (wrap(x._device, x._view), ())
    if axes := order_of([x._view]):
        dense = wrap(x._device, x._view.permute(axes))
        return permute_dims, (dense, inverse_permutation(axes))
    is_ready = x._device is CPU and x._view.contiguous
    host_bytes = (
        (shared_with_numpy(x) if is_ready else download(x._device, x._view)).reshape(-1).view(uint8)
    )
    data = pickle.PickleBuffer(host_bytes.data) if protocol >= 5 else host_bytes.tobytes()
    return _load_array, (_FORMAT, str(x._device), dtype_text(x.dtype), x.shape, data)


def _load_array(format_number: int, *fields: Any) -> DeviceArray:
    if format_number != _FORMAT:
        raise pickle.UnpicklingError(
            f"this array was pickled in format {format_number}, by a later devarray; upgrade"
        )
    name, dtype, shape, data = fields
    host = np.frombuffer(data, numpy_dtype(dtype)).reshape(shape)
    return host_data.uploaded("unpickle", _device_for(name, host.dtype), host)


_load_array.__module__ = "devarray"


def _device_for(name: str, dtype: DType) -> Device:
    try:
        device = Device(name)
        device._context.refuse_if_forked()  # later, failing would hang a worker pool
        device_dtype("unpickle", device, dtype)
    except (RuntimeError, TypeError, ValueError) as error:
        message = f"an array pickled on {name} is loaded on cpu: {error}"
        warnings.warn(message, RuntimeWarning, stacklevel=3)
        return CPU
    return device
