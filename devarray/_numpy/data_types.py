"""Questions about dtypes and shapes. NumPy answers most, from arrays that hold no data."""

from math import prod
from typing import Any

import numpy as np
from numpy import (
    ScalarType,
    dtype,
    dtypes,
    finfo,
    iinfo,
    issubdtype,
    iterable,
    little_endian,
    promote_types,
    sctypeDict,
    typecodes,
    typename,
)

from devarray._array import DeviceArray
from devarray._array.host_data import has_arrays, leaf_types
from devarray._array.methods import held
from devarray._core.ops.dtypes import DType, is_half
from devarray._dispatch.checks import Axes, normalize_axes
from devarray._numpy.scalar_types import numpys_own, scalar_type

__all__ = [
    "dtype", "dtypes", "finfo", "iinfo", "isdtype", "issubdtype", "promote_types",
    "ScalarType", "sctypeDict", "typecodes", "typename", "little_endian", "iterable",
    "result_type", "can_cast", "common_type", "min_scalar_type", "mintypecode",
    "shape", "ndim", "size", "isscalar", "iscomplexobj", "isrealobj", "isfortran",
]  # fmt: skip


def _hollow(function: str, x: Any) -> Any:
    """Replace each device array with a NumPy array of its shape and dtype that takes no memory."""
    if isinstance(x := held(x), DeviceArray):
        zero = np.zeros((), x.dtype)
        return np.ndarray(x.shape, x.dtype, zero, strides=(0,) * x.ndim)
    if isinstance(x, (list, tuple)) and has_arrays(leaf_types(function, x)):
        return [_hollow(function, item) for item in x]
    return x


def _dtype_of(x: Any) -> Any:
    return x.dtype if isinstance(x, DeviceArray) else x


def isdtype(dtype: Any, kind: Any) -> bool:
    """Return whether `dtype` is of a kind, such as `"integral"`, or of any in a tuple."""
    kinds = kind if isinstance(kind, tuple) else (kind,)
    return np.isdtype(numpys_own(dtype), tuple(map(numpys_own, kinds)))


def result_type(*arrays_and_dtypes: Any) -> DType:
    """Return the dtype that the arguments promote to."""
    return np.result_type(*map(_dtype_of, arrays_and_dtypes))


def can_cast(from_: Any, to: Any, casting: Any = "safe") -> bool:
    """Return whether the rule `casting` lets a dtype, or an array's, become `to`."""
    return np.can_cast(_dtype_of(from_), to, casting)


def common_type(*arrays: Any) -> Any:
    """Return the floating scalar type that holds every array's elements."""
    hollow = [_hollow("common_type", x) for x in arrays]
    # NumPy does not count bfloat16 as a number.
    known = [np.empty(0, "f4") if is_half(x.dtype) and x.dtype != "f2" else x for x in hollow]
    return scalar_type(np.common_type(*known))


def min_scalar_type(a: Any, /) -> DType:
    """Return the smallest dtype that holds a 0-d `a`, or else the dtype of `a`."""
    if isinstance(a, DeviceArray) and not a.shape:
        return np.min_scalar_type(a._download())
    return np.min_scalar_type(_hollow("min_scalar_type", a))


def mintypecode(typechars: Any, typeset: str = "GDFgdf", default: str = "d") -> str:
    """Return the character of the smallest type in `typeset` that holds all of `typechars`."""
    return np.mintypecode(_hollow("mintypecode", list(typechars)), typeset, default)


def shape(a: Any) -> tuple[int, ...]:
    """Return the length of each axis."""
    return a.shape if isinstance(a, DeviceArray) else np.shape(_hollow("shape", a))


def ndim(a: Any) -> int:
    """Return the number of axes."""
    return len(shape(a))


def size(a: Any, axis: Axes = None) -> int:
    """Return the number of elements, in all or along some axes."""
    lengths = shape(a)
    return prod(lengths[n] for n in normalize_axes("size", axis, len(lengths)))


def isscalar(element: object) -> bool:
    """Return whether `element` is a scalar, or a value such as `x[0]` or `x.sum()`."""
    return element._is_value if isinstance(element, DeviceArray) else np.isscalar(element)


def iscomplexobj(x: Any) -> bool:
    """Return whether the dtype is complex, whatever the values."""
    return np.iscomplexobj(_hollow("iscomplexobj", x))


def isrealobj(x: Any) -> bool:
    """Return whether the dtype is anything but complex."""
    return not iscomplexobj(x)


def isfortran(a: Any) -> bool:
    """Return whether the elements are contiguous in column-major order, and not in row-major."""
    return a.flags.fnc if isinstance(a, DeviceArray) else np.isfortran(a)
