"""Making arrays of one value. Each is placed as those of `creation.py` are."""

from typing import Any

import numpy as np

from devarray._array import DeviceArray
from devarray._core.ops.dtypes import is_supported
from devarray._dispatch.checks import ShapeLike, as_integers
from devarray._dispatch.compute import assign
from devarray._dispatch.operands import strong
from devarray._numpy.arguments import (
    as_operand,
    refuse_subclass,
)
from devarray._numpy.convention import numpy_function
from devarray._numpy.creation import converted, target_device
from devarray._numpy.memory_order import allocated, as_order
from devarray._numpy.numeric_dtypes import numeric_dtype
from devarray._runtime.device import CPU, DeviceLike
from devarray._runtime.settings import device_or_default

__all__ = [
    "empty", "zeros", "ones", "full", "empty_like", "zeros_like", "ones_like", "full_like",
]  # fmt: skip


def _new(
    function: str, shape: ShapeLike, dtype: Any, order: Any, device: DeviceLike | None, like: Any
) -> DeviceArray:
    target = target_device(function, device, like)
    return allocated(
        function,
        target,
        as_integers(function, "shape", shape),
        numeric_dtype(function, target, dtype),
        as_order(function, order, "C", "CF"),
    )


def _new_like(
    function: str,
    a: Any,
    dtype: Any,
    order: Any,
    subok: bool,
    shape: Any,
    device: DeviceLike | None,
) -> DeviceArray:
    if subok:
        refuse_subclass(function, a)
    if isinstance(a, np.ndarray) and dtype is not None and not is_supported(a.dtype):
        a = np.empty_like(a, bool)
    # Only the layout is read, so a NumPy array need go no further than `cpu`.
    model = converted(function, a, None, "K", None, CPU if isinstance(a, np.ndarray) else None)
    target = target_device(function, device, None if isinstance(a, np.ndarray) else model)
    return allocated(
        function,
        target,
        model.shape if shape is None else as_integers(function, "shape", shape),
        numeric_dtype(function, target, dtype, model.dtype),
        as_order(function, order, "K"),
        model,
    )


def _set_to(x: DeviceArray, value: int) -> DeviceArray:
    assign(x._device, x._view, x.dtype.type(value))
    return x


def _fill(function: str, x: DeviceArray, values: Any) -> DeviceArray:
    if not isinstance(values, (list, tuple, np.ndarray)):  # which assignment checks as it converts
        values = as_operand(function, x._device, values)
    x[...] = values.to_device(x._device) if isinstance(values, DeviceArray) else values
    return x


def empty(
    shape: ShapeLike,
    dtype: Any = None,
    order: str | None = "C",
    *,
    device: DeviceLike | None = None,
    like: Any = None,
) -> DeviceArray:
    """Return an array whose elements are not initialised."""
    return _new("empty", shape, dtype, order, device, like)


def zeros(
    shape: ShapeLike,
    dtype: Any = None,
    order: str | None = "C",
    *,
    device: DeviceLike | None = None,
    like: Any = None,
) -> DeviceArray:
    """Return an array of zeros."""
    return _set_to(_new("zeros", shape, dtype, order, device, like), 0)


def ones(
    shape: ShapeLike,
    dtype: Any = None,
    order: str | None = "C",
    *,
    device: DeviceLike | None = None,
    like: Any = None,
) -> DeviceArray:
    """Return an array of ones."""
    return _set_to(_new("ones", shape, dtype, order, device, like), 1)


@numpy_function
def full(
    shape: ShapeLike,
    fill_value: Any,
    dtype: Any = None,
    order: str | None = "C",
    *,
    device: DeviceLike | None = None,
    like: Any = None,
) -> DeviceArray:
    """Return an array of `fill_value`, which may be an array that broadcasts to `shape`."""
    if dtype is None:
        fill_value = as_operand("full", device_or_default(device), fill_value)
        is_float = type(fill_value) in (float, complex)
        dtype = type(fill_value) if is_float else getattr(strong(fill_value), "dtype", object)
    return _fill("full", _new("full", shape, dtype, order, device, like), fill_value)


def empty_like(
    prototype: Any,
    /,
    dtype: Any = None,
    order: str | None = "K",
    subok: bool = True,
    shape: ShapeLike | None = None,
    *,
    device: DeviceLike | None = None,
) -> DeviceArray:
    """Return an uninitialised array with the shape, dtype, order and device of `prototype`."""
    return _new_like("empty_like", prototype, dtype, order, subok, shape, device)


def zeros_like(
    a: Any,
    dtype: Any = None,
    order: str | None = "K",
    subok: bool = True,
    shape: ShapeLike | None = None,
    *,
    device: DeviceLike | None = None,
) -> DeviceArray:
    """Return zeros with the shape, dtype, order and device of `a`."""
    return _set_to(_new_like("zeros_like", a, dtype, order, subok, shape, device), 0)


def ones_like(
    a: Any,
    dtype: Any = None,
    order: str | None = "K",
    subok: bool = True,
    shape: ShapeLike | None = None,
    *,
    device: DeviceLike | None = None,
) -> DeviceArray:
    """Return ones with the shape, dtype, order and device of `a`."""
    return _set_to(_new_like("ones_like", a, dtype, order, subok, shape, device), 1)


def full_like(
    a: Any,
    fill_value: Any,
    dtype: Any = None,
    order: str | None = "K",
    subok: bool = True,
    shape: ShapeLike | None = None,
    *,
    device: DeviceLike | None = None,
) -> DeviceArray:
    """Return `fill_value` with the shape, dtype, order and device of `a`."""
    return _fill(
        "full_like", _new_like("full_like", a, dtype, order, subok, shape, device), fill_value
    )
