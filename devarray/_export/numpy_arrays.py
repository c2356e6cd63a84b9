"""`np.asarray(x)`."""

import sys
from typing import Any

import numpy as np

from devarray._array import DeviceArray
from devarray._array.host_data import require_integers
from devarray._core.memory.layout import inverse_permutation
from devarray._core.memory.results import order_of
from devarray._core.ops.dtypes import HostArray
from devarray._runtime.device import CPU
from devarray._runtime.settings import implicit_transfers_allowed
from devarray._runtime.transfers import download

# Functions whose results are only read, but by compiled code that refuses read-only arrays.
_NEED_WRITABLE = {("scipy.signal._filter_design", "_validate_sos")}


def to_numpy(x: DeviceArray, dtype: Any = None, copy: bool | None = None) -> HostArray:
    if x._device is CPU and not x._is_value:
        return np.array(shared_with_numpy(x), dtype, copy=copy)
    if x._device is not CPU and not implicit_transfers_allowed():
        raise TypeError(
            f"an array on {x._device} does not become a NumPy array implicitly; "
            "call to_host(), or use `with allow_implicit_transfers():`"
        )
    if copy is False:
        what = "a value" if x._is_value else f"an array on {x._device}"
        raise ValueError(f"{what} cannot become a NumPy array without a copy")
    axes = order_of([x._view]) or list(range(x.ndim))
    host = download(x._device, x._view.permute(axes)).transpose(inverse_permutation(axes))
    if x._is_value and dtype is not None:  # as in `host_integers[:] = x[i]`
        require_integers("asarray", host, np.dtype(dtype))
    host = np.asarray(host, dtype)
    caller = sys._getframe(1)
    # Where NumPy would have shared the memory, a write to this copy would be lost.
    host.flags.writeable = bool(copy or x._is_value or host.dtype != x.dtype) or (
        (caller.f_globals.get("__name__"), caller.f_code.co_name) in _NEED_WRITABLE
    )
    return host


def shared_with_numpy(x: DeviceArray) -> HostArray:
    """Wait for the elements and share them, read-only if `x` is."""
    shared = x._device._context.export(x._view)
    shared.flags.writeable &= x._writable
    return shared
