"""How a NumPy function is declared: its annotations say which arguments become arrays.

    @numpy_function
    def outer(a: ArrayLike, b: ArrayLike, out: Out = None) -> DeviceArray:
        return multiply(ravel(a)[:, None], ravel(b))

The call's device is that of its first DeviceArray, or else the default one, and is the default
within the body. A parameter that is None by default may stay None.
"""

from collections.abc import Callable, Sequence
from functools import wraps
from inspect import Parameter, signature
from sys import maxsize
from typing import Annotated, Any, TypeAlias, TypeVar, get_args

import numpy as np

from devarray._array import DeviceArray
from devarray._array.host_data import has_arrays, leaf_types
from devarray._array.methods import ArrayHolder
from devarray._dispatch.checks import require_writable
from devarray._dispatch.operands import as_array
from devarray._extras.unsupported import UnsupportedError
from devarray._numpy.arguments import as_operand, refuse_subclass, store
from devarray._runtime.device import Device
from devarray._runtime.settings import default_device, get_default_device

_Result = TypeVar("_Result")
_Converter = Callable[[str, Device, Any], Any]
_POSITIONS_TAKEN: dict[Any, int] = {Parameter.KEYWORD_ONLY: 0, Parameter.VAR_POSITIONAL: maxsize}


def as_array_like(function: str, device: Device, value: Any) -> DeviceArray:
    return as_array(function, as_operand(function, device, value), device)


def as_array_likes(function: str, device: Device, values: Any) -> list[DeviceArray]:
    if not hasattr(values, "__getitem__"):
        raise TypeError(f"{function}: give a sequence of arrays, not a {type(values).__name__}")
    return [as_array_like(function, device, value) for value in values]


def as_target(function: str, device: Device, value: Any) -> DeviceArray:
    if isinstance(value, DeviceArray):
        require_writable(function, value)
        return value
    error = UnsupportedError if isinstance(value, np.ndarray) else TypeError
    raise error(f"{function}: writing to a {type(value).__name__} is not supported")


def as_out(function: str, device: Device, value: Any) -> DeviceArray:
    is_single = isinstance(value, tuple) and len(value) == 1
    return as_target(function, device, value[0] if is_single else value)


ArrayLike: TypeAlias = Annotated[DeviceArray, as_array_like]
ArrayLikes: TypeAlias = Annotated[list[DeviceArray], as_array_likes]
# An array, or a scalar left as it is, so that a Python number stays weak.
Operand: TypeAlias = Annotated[Any, as_operand]
# An array that the function changes in place.
Target: TypeAlias = Annotated[DeviceArray, as_target]
# The body may look at it. Unless the body returns it, the result is stored there.
Out: TypeAlias = Annotated[DeviceArray | None, as_out]


def numpy_function(body: Callable[..., _Result]) -> Callable[..., _Result]:
    name = body.__name__
    # For each parameter to convert: its name, its positions, and whether None stays None.
    conversions: list[tuple[str, range, _Converter, bool]] = []
    subok = None  # its position, if there is one
    for position, parameter in enumerate(signature(body).parameters.values()):
        if parameter.name == "subok":
            subok = maxsize if parameter.kind is Parameter.KEYWORD_ONLY else position
        if convert := _converter(parameter.annotation):
            is_optional = parameter.default is None or type(None) in get_args(parameter.annotation)
            positions = range(position, position + _POSITIONS_TAKEN.get(parameter.kind, 1))
            conversions.append((parameter.name, positions, convert, is_optional))

    def call(device: Device, args: list[Any], kwargs: dict[str, Any]) -> Any:
        out = None
        if subok is not None and (args[subok] if subok < len(args) else kwargs.get("subok")):
            for value in (*args, *kwargs.values()):
                refuse_subclass(name, value)
        for key, positions, convert, is_optional in conversions:
            holder: Any = kwargs if key in kwargs else args
            given = range(positions.start, min(positions.stop, len(args)))
            for place in (key,) if key in kwargs else given:
                if holder[place] is not None or not is_optional:
                    holder[place] = convert(name, device, holder[place])
                    out = holder[place] if convert is as_out else out
        result: Any = body(*args, **kwargs)
        return result if out is None or result is out else store(name, result, out)

    @wraps(body)
    def function(*args: Any, **kwargs: Any) -> Any:
        if kwargs:
            kwargs = {key: value for key, value in kwargs.items() if value is not np._NoValue}
        default = get_default_device()
        device = _first_device(name, (*args, *kwargs.values())) or default
        if device is default:
            return call(device, [*args], kwargs)
        with default_device(device):
            return call(device, [*args], kwargs)

    return function


def refuse_unless(function: str, keyword: str, value: Any, *obeyed: Any) -> None:
    """Refuse a keyword, unless its value is one of those that the function obeys."""
    is_plain = value is None or isinstance(value, (int, float, str, np.generic))
    if not is_plain or value not in obeyed:
        shown = repr(value) if is_plain else ""
        raise UnsupportedError(f"{function}: {keyword}={shown} is not supported")


def _converter(annotation: Any) -> _Converter | None:
    for alternative in (annotation, *get_args(annotation)):
        for converter in getattr(alternative, "__metadata__", ()):
            return converter  # type: ignore[no-any-return]
    return None


def _first_device(function: str, values: Sequence[Any]) -> Device | None:
    for value in values:
        if isinstance(value, DeviceArray):
            return value._device
    for value in values:
        if isinstance(value, ArrayHolder):
            return value._held()._device  # type: ignore[no-any-return]
        if isinstance(value, (list, tuple)) and has_arrays(leaf_types(function, value)):
            return _first_device(function, value)
    return None
