"""What may stand where a function takes an array, and what dtype the arguments have together."""

from collections.abc import Iterable
from functools import lru_cache
from typing import Any

import array_api_compat as compat
import numpy as np

from devarray._array import DeviceArray, foreign, host_data
from devarray._array.device_dtypes import nearest_dtype
from devarray._core.ops import dtypes, host_math
from devarray._core.ops.dtypes import DType, Scalar, kind_of
from devarray._core.quiet import quiet_context, quietly
from devarray._runtime.device import CPU, Device
from devarray._runtime.settings import get_default_device, implicit_transfers_allowed

SCALARS = (int, float, complex, np.generic)


def common_device(function: str, **arguments: object) -> Device:
    """Return the one device of the arguments that are DeviceArrays, or else the default device."""
    first_name, device = "", None
    for name, argument in arguments.items():
        if isinstance(argument, DeviceArray):
            if device is None:
                first_name, device = name, argument._device
            elif argument._device is not device:
                raise ValueError(
                    f"{function}: {first_name} is on {device} but {name} is on {argument._device}; "
                    "move one with to_device()"
                )
    return device or get_default_device()


def as_array(
    function: str, x: object, device: Device | None = None, name: str = "x"
) -> DeviceArray:
    """Return an argument as an array. Numbers go to `device`, and NumPy's arrays if they may."""
    if isinstance(x, DeviceArray):
        return x
    device = device or get_default_device()
    types = host_data.leaf_types(function, x) if isinstance(x, (list, tuple)) else {type(x)}
    for kind in types:
        if issubclass(kind, (*SCALARS, range)):
            continue
        if kind is not type(x) and not issubclass(kind, np.ndarray):
            raise TypeError(
                f"{function}: {name} holds a {kind.__name__}, not numbers; use asarray() first"
            )
        if not issubclass(kind, np.ndarray):
            wanted = "a DeviceArray" if compat.is_array_api_obj(x) else "an array"
            raise TypeError(
                f"{function}: {name} is a {foreign.describe(x)}, not {wanted}; use asarray() first"
            )
        if device is not CPU and not implicit_transfers_allowed():
            raise TypeError(
                f"{function}: {name} is in host memory, but the work is on {device}; "
                "upload it with to_device(), or use `with allow_implicit_transfers():`"
            )
    dtype = None
    if isinstance(x, np.generic):
        dtype = nearest_dtype(device, dtypes.as_dtype(function, x.dtype))
    host = host_data.to_numpy(function, x, types, device, dtype)
    # Numbers are copied, since no work on borrowed memory is put off.
    is_borrowed = device is CPU and isinstance(x, np.ndarray)
    borrowed = host_data.shared(function, host) if is_borrowed else None
    array = host_data.uploaded(function, device, host) if borrowed is None else borrowed
    if isinstance(x, np.ndarray):
        array._stands_for = x
    return array


def are_together(arguments: Iterable[object]) -> bool:
    """Whether all are already arrays on one device."""
    device = None
    for argument in arguments:
        if not isinstance(argument, DeviceArray):
            return False
        if device is not None and argument._device is not device:
            return False
        device = argument._device
    return True


def as_arrays(function: str, **arguments: object) -> list[DeviceArray]:
    """Return the arguments, given by name, as arrays on one device."""
    given: list[Any] = [*arguments.values()]
    if are_together(given):
        return given
    device = common_device(function, **arguments)
    return [as_array(function, argument, device, name) for name, argument in arguments.items()]


def as_operands(function: str, **arguments: object) -> tuple[Device, list[Any]]:
    """Like `as_arrays`, but leave scalars as they are."""
    device = common_device(function, **arguments)
    return device, [
        argument if isinstance(argument, SCALARS) else as_array(function, argument, device, name)
        for name, argument in arguments.items()
    ]


def promote(function: str, device: Device | None, *operands: Any) -> DType:
    """Return the common dtype of arrays, dtypes and scalars. Python's scalars adapt to the rest."""
    dtype = promote_keys(function, *[promotion_key(operand) for operand in operands])
    return dtype if device is None else nearest_dtype(device, dtype)


def strong(operand: Any) -> Any:
    """Return a Python number as the NumPy scalar that `asarray` makes it, if there is one."""
    is_python = type(operand) in (bool, int, float, complex)
    return np.asarray(operand)[()] if is_python else operand


def promotion_key(operand: Any) -> DType | str:
    if weak := _WEAK_NAMES.get(type(operand)):
        return weak
    if isinstance(operand, (DeviceArray, np.generic)):
        return operand.dtype
    if isinstance(operand, np.dtype):
        return operand
    return next(np.dtype(kind) for kind in _WEAK_NAMES if isinstance(operand, kind))  # a subclass


# Names, because the types themselves compare equal to dtypes.
_WEAK_NAMES = {kind: f"Python {kind.__name__}" for kind in (bool, int, float, complex)}
_WEAK_VALUES = {name: kind(0) for kind, name in _WEAK_NAMES.items()}


@lru_cache(maxsize=1024)
def promote_keys(function: str, *keys: DType | str) -> DType:
    stand_ins = (
        _WEAK_VALUES[k] if isinstance(k, str) else dtypes.as_dtype(function, k) for k in keys
    )
    return dtypes.as_dtype(function, np.result_type(*stand_ins))


def may_not_fit(source: DType, target: DType) -> bool:
    """Whether `as_scalar` could refuse a NumPy scalar. As in NumPy, integers wrap as unsigned."""
    if kind_of(source) == "f":
        return kind_of(target) in dtypes.INTEGER
    return kind_of(target) == "i" and kind_of(source) != "c" and not np.can_cast(source, target)


def _is_float(value: Any) -> bool:
    return (
        kind_of(value.dtype) == "f" if isinstance(value, np.generic) else isinstance(value, float)
    )


def as_scalar(function: str, value: Any, dtype: DType) -> Scalar:
    """Convert a scalar as a cast would, except that most must fit: see `may_not_fit`."""
    if type(value) is float and kind_of(dtype) in dtypes.FLOATING:  # the commonest, and cannot fail
        return quiet_context().run(dtype.type, value)  # type: ignore[no-any-return]
    if type(value) is dtype.type:
        return value  # type: ignore[no-any-return]
    if type(value) is int and 0 <= value < 128:  # which every dtype holds
        return dtype.type(value)  # type: ignore[no-any-return]
    if kind_of(dtype) in dtypes.INTEGER and _is_float(value):
        value = host_data.truncated(function, value)
    elif isinstance(value, np.integer) and kind_of(dtype) == "i":
        value = int(value)
    if isinstance(value, np.generic):
        source = dtypes.as_dtype(function, value.dtype)
    elif (
        isinstance(value, int)
        or kind_of(dtype) == "c"
        or (kind_of(dtype) == "f" and isinstance(value, float))
    ):
        try:
            scalar: Scalar = quiet_context().run(dtype.type, value)
        except OverflowError:
            shown = value if value.bit_length() < 256 else f"of {value.bit_length()} bits"
            raise OverflowError(
                f"{function}: Python integer {shown} does not fit {dtype}"
            ) from None
        return scalar
    else:
        source = dtypes.complex128 if isinstance(value, complex) else dtypes.float64
    host_data.refuse_complex_to_real(function, source, dtype)
    converted = np.empty(1, dtype)
    quietly(host_math.cast, np.array([value], source), converted)
    result: Scalar = converted[0]
    return result
