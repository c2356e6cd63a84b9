"""The scalar types, and the constants.

Each numeric type is a subclass of NumPy's own, so that every library reads it as that dtype.
"""

import builtins
from typing import Any

import numpy as np
from numpy import (
    False_,
    True_,
    bytes_,
    character,
    datetime64,
    e,
    euler_gamma,
    flexible,
    inf,
    nan,
    newaxis,
    object_,
    pi,
    str_,
    timedelta64,
    void,
)

from devarray._array import DeviceArray, as_result
from devarray._array.methods import ArrayHolder
from devarray._numpy.creation import array

__all__ = [
    "pi", "e", "euler_gamma", "inf", "nan", "newaxis", "True_", "False_",
    "generic", "number", "integer", "signedinteger", "unsignedinteger",
    "inexact", "floating", "complexfloating",
    "bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64",
    "float16", "float32", "float64", "complex64", "complex128",
    "bool_", "byte", "short", "intc", "int_", "intp", "long", "longlong",
    "ubyte", "ushort", "uintc", "uint", "uintp", "ulong", "ulonglong",
    "half", "single", "double", "csingle", "cdouble",
    # No device array has these, but programs ask whether theirs does.
    "longdouble", "clongdouble",
    "flexible", "character", "str_", "bytes_", "void", "object_", "datetime64", "timedelta64",
]  # fmt: skip

_ARRAY_LIKE = (DeviceArray, ArrayHolder, np.ndarray, list, tuple, range)


class _ScalarType(type):
    """Stands for its base, one of NumPy's types, and for the values on a device that have it."""

    __base__: Any  # type: ignore[misc]

    def __new__(cls, name: str, bases: tuple[type, ...], members: dict[str, Any]) -> Any:
        if any(isinstance(base, cls) for base in bases):  # a user's subclass stands only for itself
            own = tuple(base.__base__ if isinstance(base, cls) else base for base in bases)
            return type(name, own, members)
        return super().__new__(cls, name, bases, members)

    def __call__(cls, *args: Any, **kwargs: Any) -> Any:
        """Convert an array or a list on the device. A number stays NumPy's scalar: it is free."""
        if len(args) != 1 or not isinstance(args[0], _ARRAY_LIKE):
            return cls.__base__(*args, **kwargs)
        return as_result(array(args[0], cls, **kwargs))

    def __instancecheck__(cls, instance: object) -> builtins.bool:
        if isinstance(instance, DeviceArray):
            return instance._is_value and issubclass(instance.dtype.type, cls.__base__)
        return isinstance(instance, cls.__base__)

    def __subclasscheck__(cls, subclass: type) -> builtins.bool:
        return issubclass(subclass, cls.__base__)

    def __eq__(cls, other: object) -> builtins.bool:
        return other is cls or other is cls.__base__ or NotImplemented

    def __hash__(cls) -> int:
        return hash(cls.__base__)


_TYPES: dict[type, Any] = {}


def scalar_type(theirs: type) -> Any:
    """Return our one type for one of NumPy's."""
    if theirs not in _TYPES:
        members = {"__module__": __name__, "__doc__": f"The type of {theirs.__name__} scalars."}
        _TYPES[theirs] = _ScalarType(theirs.__name__, (theirs,), members)
    return _TYPES[theirs]


def numpys_own(kind: Any) -> Any:
    """Return NumPy's type for one of ours, and anything else as it is."""
    return kind.__base__ if isinstance(kind, _ScalarType) else kind


generic = scalar_type(np.generic)
number = scalar_type(np.number)
integer = scalar_type(np.integer)
signedinteger = scalar_type(np.signedinteger)
unsignedinteger = scalar_type(np.unsignedinteger)
inexact = scalar_type(np.inexact)
floating = scalar_type(np.floating)
complexfloating = scalar_type(np.complexfloating)

bool = bool_ = scalar_type(np.bool)
int8 = byte = scalar_type(np.int8)
int16 = short = scalar_type(np.int16)
int32 = intc = scalar_type(np.int32)
int64 = int_ = intp = scalar_type(np.int64)
uint8 = ubyte = scalar_type(np.uint8)
uint16 = ushort = scalar_type(np.uint16)
uint32 = uintc = scalar_type(np.uint32)
uint64 = uint = uintp = scalar_type(np.uint64)
long = scalar_type(np.long)
ulong = scalar_type(np.ulong)
longlong = scalar_type(np.longlong)
ulonglong = scalar_type(np.ulonglong)
float16 = half = scalar_type(np.float16)
float32 = single = scalar_type(np.float32)
float64 = double = scalar_type(np.float64)
complex64 = csingle = scalar_type(np.complex64)
complex128 = cdouble = scalar_type(np.complex128)
longdouble = scalar_type(np.longdouble)
clongdouble = scalar_type(np.clongdouble)
