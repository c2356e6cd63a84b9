"""NumPy's `order`: "C" is row-major, "F" column-major, and "A" and "K" follow an argument."""

from typing import Any

from devarray._array import DeviceArray, wrap
from devarray._core.memory import layout
from devarray._core.memory.layout import Shape
from devarray._core.memory.results import result_in_order
from devarray._core.ops.dtypes import DType
from devarray._dispatch.checks import check_shape
from devarray._runtime.device import Device


def as_order(function: str, order: Any, default: str, choices: str = "CFAK") -> str:
    if order is None:
        return default
    if not isinstance(order, str):
        raise TypeError(f"{function}: order must be a string, not {type(order).__name__}")
    if len(order) != 1 or order.upper() not in choices:
        listed = ", ".join(map(repr, choices))
        raise ValueError(f"{function}: order is {order!r}, but must be one of {listed}")
    return order.upper()


def is_in_order(x: DeviceArray, order: str) -> bool:
    """Whether `x` will do where `order` is asked for. Any layout will for "A" and "K"."""
    return x.flags.f_contiguous if order == "F" else order != "C" or x._view.contiguous


def allocated(
    function: str,
    device: Device,
    shape: Shape,
    dtype: DType,
    order: str = "C",
    model: DeviceArray | None = None,
) -> DeviceArray:
    """Return an uninitialised array. The orders "A" and "K" take after `model`."""
    axes = None
    if order == "F" or (order == "A" and model is not None and model.flags.fnc):
        axes = list(range(len(shape)))[::-1]
    elif order == "K" and model is not None and model.ndim == len(shape) > 1:
        axes = None if model._view.contiguous else layout.memory_order(model._view.strides)
    shape = check_shape(function, shape, dtype)
    return wrap(device, result_in_order(device._context, shape, dtype, axes))


def reads_columns_first(function: str, x: DeviceArray, order: str) -> bool:
    """Whether `order` reads the first axis fastest.

    "A" and "K" would show a layout, and that of some results, such as `x[:, indices]` and all that
    is computed from it, is not NumPy's.
    """
    if order in "AK" and x.ndim - x.shape.count(1) > 1:
        # No `UnsupportedError`, which on `cpu` would have NumPy read this same layout.
        raise TypeError(
            f"{function}: order={order!r} depends on the layout in memory, which need not be "
            "NumPy's; pass 'C' or 'F'"
        )
    return order == "F"
