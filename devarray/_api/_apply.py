"""Applying a row of the element-wise table to the user's arguments."""

from typing import Any

import numpy as np

from devarray._api._checks import (
    broadcast_shape,
    nearest_dtype,
    require_broadcast,
    require_kind,
    require_writable,
)
from devarray._api._compute import assign, compute
from devarray._api._operands import as_operands, as_scalar, promote
from devarray._array import DeviceArray
from devarray._core import dtypes
from devarray._core.dtypes import DType
from devarray._core.expression import Value, cast, term
from devarray._core.layout import Shape
from devarray._core.operations import OPERATIONS
from devarray._runtime.device import Device

# Below this size a cast runs by itself, so that all functions share its kernel; from it, saving a
# pass over memory is worth compiling one for the pair of dtypes.
FUSED_CAST_SIZE = 1 << 18

# Each comparison's result when its first argument is the lesser, and when it is the greater.
_COMPARISONS = {
    "equal": (False, False),
    "not_equal": (True, True),
    "less": (True, False),
    "less_equal": (True, False),
    "greater": (False, True),
    "greater_equal": (False, True),
}


def unary(function: str, x: object) -> DeviceArray:
    device, operands = as_operands(function, x=x)
    return compute(device, _term(function, device, operands), shape_of(function, operands))


def binary(function: str, x1: object, x2: object) -> DeviceArray:
    device, operands = as_operands(function, x1=x1, x2=x2)
    shape = shape_of(function, operands)
    return compute(device, _term(function, device, operands), shape)


def binary_in_place(function: str, x1: DeviceArray, x2: object) -> DeviceArray:
    device, operands = as_operands(function, x1=x1, x2=x2)
    require_writable(function, x1)
    require_broadcast(function, shape_of(function, operands), x1.shape)
    result = _term(function, device, operands)
    require_same_kind(function, result.dtype, x1.dtype)
    assign(device, x1._view, result)
    return x1


def require_same_kind(function: str, result: DType, target: DType) -> None:
    if not np.can_cast(result, target, "same_kind"):
        raise TypeError(
            f"{function}: the result is {result}, which cannot be stored in place as {target}; "
            "assign it to a new name, or convert with astype()"
        )


def shape_of(function: str, operands: list[Any]) -> Shape:
    return broadcast_shape(function, *[o.shape for o in operands if isinstance(o, DeviceArray)])


def value_of(function: str, operand: Any, dtype: DType) -> Value:
    """Return an array or a scalar as part of an expression in `dtype`."""
    if not isinstance(operand, DeviceArray):
        return as_scalar(function, operand, dtype)
    # A new object, so that `x + x` and `x + y` are one expression.
    view = operand._view.restride(operand.shape, operand._view.strides)
    if view.dtype == dtype or view.size >= FUSED_CAST_SIZE:
        return cast(view, dtype)
    return compute(operand._device, cast(view, dtype), view.shape)._view


def _term(function: str, device: Device, operands: list[Any]) -> Value:
    dtype = promote(function, device, *operands)
    if (
        function in _COMPARISONS
        and (exact := _compare_integers(function, operands, dtype)) is not None
    ):
        return exact
    dtype = _working_dtype(function, device, dtype)
    arguments = [value_of(function, operand, dtype) for operand in operands]
    if function == "pow" and dtype.kind != "c" and not isinstance(operands[1], DeviceArray):
        if operands[1] == 2:
            return term("square", arguments[0])
        if dtype.kind == "i" and operands[1] < 0:
            raise ValueError("pow: integers have no negative powers; convert x1 with astype()")
    return term(function, *arguments)


def _working_dtype(function: str, device: Device, dtype: DType) -> DType:
    row = OPERATIONS[function]
    if row.c_expression(dtype) is not None:
        return dtype
    if row.widens_to == "int8" and dtype.kind == "b":
        return dtypes.int8
    if row.widens_to == "float" and dtype.kind in dtypes.INTEGER_OR_BOOL:
        is_narrow = dtype.itemsize <= 2 and function != "divide"
        return dtypes.float32 if is_narrow else nearest_dtype(device, dtypes.float64)
    require_kind(function, dtype, "".join(row.c), "the input")
    return dtype


def _compare_integers(function: str, operands: list[Any], dtype: DType) -> Value | None:
    """Compare exactly where no dtype holds both sides, or return None if `dtype` does."""
    if dtype.kind in "iu":
        for side, operand in enumerate(operands):
            if (
                isinstance(operand, int)
                and not np.iinfo(dtype).min <= operand <= np.iinfo(dtype).max
            ):
                first_is_greater = (operand > 0) == (side == 0)
                return np.bool(_COMPARISONS[function][first_is_greater])
        return None
    kinds = "".join(getattr(operand, "dtype", dtype).kind for operand in operands)
    if kinds not in ("iu", "ui"):
        return None
    signed = kinds.index("i")
    values = [
        value_of(function, o, dtypes.uint64 if k == "u" else dtypes.int64)
        for o, k in zip(operands, kinds, strict=True)
    ]
    is_negative = term("less", values[signed], np.int64(0))
    as_unsigned = term(function, *[cast(value, dtypes.uint64) for value in values])
    return term("where", is_negative, np.bool(_COMPARISONS[function][signed]), as_unsigned)
