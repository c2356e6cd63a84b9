"""`ndarray`, which stands for every array: the device's, and those that NumPy hands a program."""

from collections.abc import Callable
from functools import wraps
from inspect import ismethoddescriptor
from types import GenericAlias
from typing import TYPE_CHECKING, Any

import numpy as np

from devarray._array import DeviceArray, view_of
from devarray._core.memory.view import View
from devarray._core.ops import dtypes
from devarray._dispatch.checks import ShapeLike, as_count, normalize_shape
from devarray._extras.unsupported import UnsupportedError
from devarray._numpy.creation import frombuffer
from devarray._numpy.filling import empty
from devarray._numpy.memory_order import as_order
from devarray._numpy.numeric_dtypes import numeric_dtype
from devarray._numpy.stride_tricks import with_byte_strides

__all__ = ["ndarray"]


class _ArrayType(type):
    def __new__(cls, name: str, bases: tuple[type, ...], members: dict[str, Any]) -> Any:
        if any(isinstance(base, cls) for base in bases):  # only NumPy's arrays have subclasses
            own = tuple(np.ndarray if isinstance(base, cls) else base for base in bases)
            return type(name, own, members)
        return super().__new__(cls, name, bases, members)

    def __instancecheck__(cls, instance: object) -> bool:
        if isinstance(instance, DeviceArray):
            return not instance._is_value
        return isinstance(instance, np.ndarray)

    def __subclasscheck__(cls, subclass: type) -> bool:
        return subclass is cls or issubclass(subclass, (DeviceArray, np.ndarray))

    def __eq__(cls, other: object) -> bool:
        return other is cls or other is DeviceArray or other is np.ndarray or NotImplemented

    def __hash__(cls) -> int:
        return hash(DeviceArray)

    def __getattr__(cls, name: str) -> Any:
        return getattr(DeviceArray, name)


if TYPE_CHECKING:
    ndarray = DeviceArray
else:

    class ndarray(metaclass=_ArrayType):
        """The type of arrays. As in NumPy, a value such as `x[0]` is a `generic` instead.

        Calling it gives an uninitialised array, or one laid over `buffer`.
        """

        __class_getitem__ = classmethod(GenericAlias)

        def __new__(cls, shape, dtype=None, buffer=None, offset=0, strides=None, order=None):
            if cls is not ndarray:  # from a subclass's own `__new__`
                return np.ndarray.__new__(cls, shape, dtype, buffer, offset, strides, order)
            return _laid_over(shape, dtype, buffer, offset, strides, order)


def _of_either_kind(name: str) -> Callable[..., Any]:
    """Return a method as `map(ndarray.tolist, rows)`, or a subclass's own, calls it."""

    @wraps(getattr(DeviceArray, name, None) or getattr(np.ndarray, name))
    def method(self: Any, /, *args: Any, **kwargs: Any) -> Any:
        kind = DeviceArray if isinstance(self, DeviceArray) else np.ndarray
        return getattr(kind, name)(self, *args, **kwargs)

    return method


METHODS = [
    name
    for name, member in vars(np.ndarray).items()
    if ismethoddescriptor(member) and name != "__class_getitem__"
]
for _name in METHODS:
    setattr(ndarray, _name, _of_either_kind(_name))


def _laid_over(
    shape: ShapeLike, dtype: Any, buffer: Any, offset: int, strides: Any, order: Any
) -> DeviceArray:
    order = as_order("ndarray", order, "C", "CF")
    if buffer is None:
        buffer, offset = empty(shape, dtype, order), 0
        if strides is None:
            return buffer  # type: ignore[no-any-return]
    elif not isinstance(buffer, DeviceArray):
        buffer = frombuffer(buffer, dtypes.uint8)
    if not buffer.flags.forc:
        raise ValueError("ndarray: the buffer must be contiguous; use ascontiguousarray()")
    dtype = numeric_dtype("ndarray", buffer._device, dtype)
    lengths, memory = normalize_shape("ndarray", shape, dtype), buffer._view
    first = View(
        memory.storage, memory.offset + as_count("ndarray", "offset", offset), (), (), dtype
    )
    if first.offset % dtype.itemsize or (dtype == dtypes.bool_ and memory.dtype != dtype):
        raise UnsupportedError(
            f"ndarray: reading {memory.dtype} as {dtype} from byte {first.offset} is not supported"
        )
    if strides is None and order == "F":
        view = with_byte_strides("ndarray", first, lengths[::-1], None)
        view = view.permute(range(view.ndim)[::-1])
    else:
        view = with_byte_strides("ndarray", first, lengths, strides)
    start, end = view.byte_range() if view.size else (view.offset, view.offset)
    if start < memory.offset or end > memory.offset + memory.nbytes:
        error = TypeError if strides is None else ValueError  # as in NumPy
        raise error(f"ndarray: a buffer of {memory.nbytes} bytes is too small for shape {lengths}")
    return view_of(buffer, view, not view.has_repeats)
