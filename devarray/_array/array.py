"""`DeviceArray`."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from functools import partial
from types import GenericAlias, ModuleType
from typing import Any, ClassVar, TypeAlias

import numpy as np

from devarray._array.display import array_repr, array_str
from devarray._array.flags import Flags
from devarray._array.interface import Interchange
from devarray._array.methods import NumpyMethods
from devarray._array.numbers import NumberProtocols
from devarray._core.memory.backlog import Pending
from devarray._core.memory.view import View
from devarray._core.ops.dtypes import DType, HostArray
from devarray._core.ops.expression import conversion
from devarray._runtime.device import CPU, Device
from devarray._runtime.transfers import download

API_VERSIONS = ("2021.12", "2022.12", "2023.12", "2024.12", "2025.12")

Operator: TypeAlias = "Callable[[DeviceArray, ArrayOrScalar], DeviceArray]"


class DeviceArray(NumpyMethods, NumberProtocols, Interchange):
    """An N-dimensional array on one device. Create one with `asarray`, `to_device` and the like.

    Basic indexing, and functions that only rearrange, give views that share its memory. A 0-d
    result is a value, as NumPy's scalars are: no write to another array changes it.
    """

    __slots__ = (
        *("_device", "_contents", "_writable", "_is_value", "_base"),
        *("_lease", "_was_writable", "_stands_for", "__weakref__"),
    )
    _device: Device
    _contents: View | Pending  # for its layout. `_view` has memory
    _writable: bool
    _is_value: bool  # it stands for a scalar; one that is not writable is an element, as in `x[i]`
    _base: DeviceArray | None  # the first array that it is a view of
    _lease: object  # only once `__cuda_array_interface__` has lent its memory out
    _was_writable: bool  # only once its flags have made it read-only
    _stands_for: HostArray  # only if a function made it of an argument that was NumPy's array

    __array_priority__ = 100.0  # Dask compares chunks by it, and lets the highest do the work

    # The standard's operators, from `_api/array_object.py`.
    __getitem__: ClassVar[Callable[[DeviceArray, Any], DeviceArray]]
    _element: ClassVar[Callable[[DeviceArray, View], DeviceArray]]  # the value of a 0-d view
    __setitem__: ClassVar[Callable[[DeviceArray, Any, Any], None]]
    __abs__: ClassVar[Callable[[DeviceArray], DeviceArray]]
    __neg__: ClassVar[Callable[[DeviceArray], DeviceArray]]
    __pos__: ClassVar[Callable[[DeviceArray], DeviceArray]]
    __invert__: ClassVar[Callable[[DeviceArray], DeviceArray]]
    __eq__: ClassVar[Operator]  # type: ignore[assignment]
    __ne__: ClassVar[Operator]  # type: ignore[assignment]
    __lt__: ClassVar[Operator]
    __le__: ClassVar[Operator]
    __gt__: ClassVar[Operator]
    __ge__: ClassVar[Operator]
    __add__: ClassVar[Operator]
    __radd__: ClassVar[Operator]
    __iadd__: ClassVar[Operator]
    __sub__: ClassVar[Operator]
    __rsub__: ClassVar[Operator]
    __isub__: ClassVar[Operator]
    __mul__: ClassVar[Operator]
    __rmul__: ClassVar[Operator]
    __imul__: ClassVar[Operator]
    __matmul__: ClassVar[Operator]
    __rmatmul__: ClassVar[Operator]
    __imatmul__: ClassVar[Operator]
    __truediv__: ClassVar[Operator]
    __rtruediv__: ClassVar[Operator]
    __itruediv__: ClassVar[Operator]
    __floordiv__: ClassVar[Operator]
    __rfloordiv__: ClassVar[Operator]
    __ifloordiv__: ClassVar[Operator]
    __mod__: ClassVar[Operator]
    __rmod__: ClassVar[Operator]
    __imod__: ClassVar[Operator]
    __pow__: ClassVar[Operator]
    __rpow__: ClassVar[Operator]
    __ipow__: ClassVar[Operator]
    __and__: ClassVar[Operator]
    __rand__: ClassVar[Operator]
    __iand__: ClassVar[Operator]
    __or__: ClassVar[Operator]
    __ror__: ClassVar[Operator]
    __ior__: ClassVar[Operator]
    __xor__: ClassVar[Operator]
    __rxor__: ClassVar[Operator]
    __ixor__: ClassVar[Operator]
    __lshift__: ClassVar[Operator]
    __rlshift__: ClassVar[Operator]
    __ilshift__: ClassVar[Operator]
    __rshift__: ClassVar[Operator]
    __rrshift__: ClassVar[Operator]
    __irshift__: ClassVar[Operator]

    def __init__(self, *args: object, **kwargs: object) -> None:
        raise TypeError("DeviceArray cannot be called; use asarray() or to_device()")

    @property
    def dtype(self) -> DType:
        """The elements' type, a `numpy.dtype`."""
        return self._contents.dtype

    @dtype.setter
    def dtype(self, dtype: Any) -> None:
        self._call("ndarray.set_dtype", dtype)

    @property
    def device(self) -> Device:
        """Where the elements live."""
        return self._device

    @property
    def shape(self) -> tuple[int, ...]:
        """The length of each axis."""
        return self._contents.shape

    @shape.setter
    def shape(self, shape: Any) -> None:
        self._call("ndarray.set_shape", shape)

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return len(self._contents.shape)

    @property
    def size(self) -> int:
        """The number of elements."""
        return self._contents.size

    @property
    def nbytes(self) -> int:
        """The bytes that a contiguous copy would take."""
        return self.size * self.dtype.itemsize

    @property
    def itemsize(self) -> int:
        """The bytes that one element takes."""
        return self.dtype.itemsize

    @property
    def strides(self) -> tuple[int, ...]:
        """The bytes from one element to the next along each axis."""
        return tuple([stride * self.itemsize for stride in self._contents.strides])

    @property
    def flags(self) -> Flags:
        """NumPy's flags: `c_contiguous`, `writeable` and the rest."""
        return Flags(self)

    @property
    def base(self) -> DeviceArray | None:
        """The array that this is a view of, or None."""
        return self._base

    @property
    def data(self) -> memoryview:
        """The memory of an array on `cpu`, as a Python buffer."""
        return self._shared_with_numpy("data").data

    @property
    def ctypes(self) -> Any:
        """NumPy's `ctypes` interface to an array on `cpu`."""
        return self._shared_with_numpy("ctypes").ctypes

    def _shared_with_numpy(self, attribute: str) -> HostArray:
        if self._device is not CPU:
            raise AttributeError(f"an array on {self._device} has no {attribute}; use to_host()")
        return self.__array__()

    def setflags(
        self, write: bool | None = None, align: bool | None = None, uic: bool | None = None
    ) -> None:
        """Make the array read-only, or writable again. The other flags cannot change."""
        if uic or not (align is None or align):
            raise ValueError("setflags: an array is always aligned, and never a copy to write back")
        if write is not None:
            self.flags.writeable = write

    @property
    def T(self) -> DeviceArray:
        """A view with the axes reversed."""
        view = self._view
        return self._derive(view.restride(view.shape[::-1], view.strides[::-1]))

    @property
    def mT(self) -> DeviceArray:
        """A view with the last two axes swapped."""
        if self.ndim < 2:
            raise ValueError(f"mT: the array has shape {self.shape}, but needs at least 2 axes")
        return self._derive(self._view.transposed())

    def item(self, *args: Any) -> Any:
        """Return the only element, or the one at a flat or full index, as a Python scalar."""
        if args:
            return self._call("ndarray.item", *args)
        if self.size != 1:
            raise ValueError(f"item: the array has {self.size} elements, not 1")
        return self._download().item()

    def tolist(self) -> Any:
        """Return the elements as nested lists of Python scalars."""
        return self._download().tolist()

    def __array_namespace__(self, /, *, api_version: str | None = None) -> ModuleType:
        if api_version is not None and api_version not in API_VERSIONS:
            raise ValueError(f"api_version {api_version!r} is not one of {', '.join(API_VERSIONS)}")
        return sys.modules["devarray"]

    def __class_getitem__(cls, item: Any) -> GenericAlias:
        return GenericAlias(cls, item)

    def __sizeof__(self) -> int:
        """Count the elements, wherever they are: Dask weighs its chunks by this."""
        return object.__sizeof__(self) + self.nbytes

    def __repr__(self) -> str:
        return array_repr(self._device, self._view)

    def __str__(self) -> str:
        if self._view.storage.block is None:
            return repr(self)
        return array_str(self._device, self._view)

    def __bytes__(self) -> bytes:
        return self._download().tobytes()

    def __bool__(self, /) -> bool:
        if self.size != 1:
            raise ValueError(
                f"the truth of an array of {self.size} elements is ambiguous; use any() or all()"
            )
        return bool(self.item())

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("len: a 0-d array has no length")
        return self.shape[0]

    def __iter__(self) -> Iterator[DeviceArray]:
        if not self.shape:
            raise TypeError("iter: a 0-d array cannot be iterated over")
        return map(self._item, range(self.shape[0]))

    def __contains__(self, value: ArrayOrScalar, /) -> bool:
        return bool(np.any(self == value))

    def __hash__(self) -> int:
        if not self._is_value:
            raise TypeError("hash: an array can change; hash an element, or tuple(x.tolist())")
        self._writable = False  # a key must not change
        number = self.item()
        return hash(number) if number == number else object.__hash__(self)

    def __divmod__(self, other: ArrayOrScalar, /) -> tuple[DeviceArray, DeviceArray]:
        return self // other, self % other

    def __rdivmod__(self, other: ArrayOrScalar, /) -> tuple[DeviceArray, DeviceArray]:
        return other // self, other % self  # type: ignore[return-value]

    @property
    def _view(self) -> View:
        """The memory, with any deferred work on it done."""
        data = self._contents
        if isinstance(data, View):
            return data
        view = data.evaluate()
        if self._contents is data:
            self._contents = view
        return view

    def _download(self) -> HostArray:
        if isinstance(data := self._contents, View):
            return download(self._device, data)
        return data.download(partial(download, self._device))

    def _derive(self, view: View) -> DeviceArray:
        """Return another view of the same memory, which is no more writable than this one.

        A value has no views: as from NumPy's scalars, the result is a copy.
        """
        if self._is_value:
            return wrap_result(self._device, self._copy_of(view))
        return view_of(self, view)

    def _item(self, index: int, axis: int = 0) -> DeviceArray:
        view = self._view.select(axis, index)
        return self._derive(view) if view.shape else self._element(view)

    def _copy_of(self, view: View) -> View:
        return self._device._engine.plan_map(conversion(view.dtype, view.dtype)).run_alike(view)


ArrayOrScalar: TypeAlias = DeviceArray | complex | np.generic | HostArray
_new = object.__new__


def wrap(device: Device, view: View, writable: bool = True) -> DeviceArray:
    array = _new(DeviceArray)
    array._device = device
    array._contents = view
    array._writable = writable
    array._is_value = False
    array._base = None
    return array


def view_of(x: DeviceArray, view: View | Pending, writable: bool = True) -> DeviceArray:
    """Wrap a view of the memory of `x`. It is no more writable than `x`."""
    array = _new(DeviceArray)
    array._device = x._device
    array._contents = view
    array._writable = writable and x._writable
    array._is_value = False
    array._base = x if x._base is None else x._base
    return array


def wrap_result(device: Device, view: View | Pending) -> DeviceArray:
    """Wrap what a function has computed, which if it is 0-d is a value."""
    array = _new(DeviceArray)
    array._device = device
    array._contents = view
    array._writable = True
    array._is_value = not view.shape
    array._base = None
    return array


def wrap_element(device: Device, view: View | Pending) -> DeviceArray:
    """Wrap a copy of an element. It refuses writes, which would seem to reach its array."""
    array = wrap_result(device, view)
    array._writable = False
    return array


def as_result(x: DeviceArray) -> DeviceArray:
    """Return an array that nothing else refers to as a function's result: if 0-d, as a value."""
    return x if x.shape else wrap_result(x._device, x._view)


def as_non_value(x: DeviceArray) -> DeviceArray:
    """Return a result that nothing else refers to as an array, even if it is 0-d."""
    return wrap(x._device, x._view) if x._is_value else x
