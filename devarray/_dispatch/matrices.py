"""Checks and conversions shared by the `linalg` and `fft` extensions."""

from numpy.linalg import LinAlgError

from devarray._array import DeviceArray
from devarray._array.device_dtypes import nearest_dtype
from devarray._core.memory.view import View
from devarray._core.ops import dtypes
from devarray._core.ops.dtypes import DType, kind_of
from devarray._core.ops.expression import cast
from devarray._dispatch.compute import compute
from devarray._dispatch.operands import as_array
from devarray._runtime.device import Device


def as_matrices(function: str, x: object, name: str = "x") -> DeviceArray:
    """Return an argument as a stack of matrices. `LinAlgError` is a kind of `ValueError`."""
    x = as_array(function, x, name=name)
    if x.ndim < 2:
        raise LinAlgError(f"{function}: {name} has shape {x.shape}, but needs at least 2 axes")
    return x


def as_square_matrices(function: str, x: object, name: str = "x") -> DeviceArray:
    x = as_matrices(function, x, name)
    if x.shape[-1] != x.shape[-2]:
        raise LinAlgError(
            f"{function}: {name} has shape {x.shape}, but its last two axes must be of one length"
        )
    return x


def floating_dtype(x: DeviceArray) -> DType:
    """Return the floating dtype to work on `x` in: float32 for halves, the default for integers."""
    if kind_of(dtype := x._contents.dtype) not in dtypes.FLOATING:
        return nearest_dtype(x._device, dtypes.float64)
    return dtypes.working_float(dtype)


def converted(device: Device, view: View, dtype: DType) -> View:
    """Return `view` if it has `dtype`, or else a cast copy with its axes in the same order."""
    return view if view.dtype == dtype else compute(device, cast(view, dtype), view.shape)._view
