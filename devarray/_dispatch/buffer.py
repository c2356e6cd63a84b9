"""`Buffer`."""

from math import prod
from typing import Any, NoReturn, Self, final

import numpy as np

from devarray._array.array import DeviceArray, wrap
from devarray._array.device_dtypes import nearest_dtype
from devarray._array.host_data import refuse_masked
from devarray._core.memory import layout
from devarray._core.memory.view import View
from devarray._core.ops import dtypes
from devarray._core.ops.dtypes import DType, DTypeLike, HostArray, uint8
from devarray._dispatch.checks import ShapeLike, as_count, normalize_shape
from devarray._runtime.device import Device
from devarray._runtime.transfers import download, upload


@final
class Buffer:
    """Raw, uninitialised bytes on a device, from `memory.allocate`. Offsets count bytes.

    The memory lives until `free`, the end of a `with` block, or the last reference to the buffer
    and its views.
    """

    __slots__ = ("_device", "_view", "_kind", "__weakref__")
    _device: Device
    _view: View  # of uint8
    _kind: str

    def __init__(self, *args: object, **kwargs: object) -> None:
        raise TypeError("Buffer cannot be called; use memory.allocate()")

    @property
    def nbytes(self) -> int:
        """The size that was asked for."""
        return self._view.size

    @property
    def kind(self) -> str:
        """Which of `memory.kinds(device)` this is."""
        return self._kind

    @property
    def device(self) -> Device:
        """Where the bytes live."""
        return self._device

    def view(self, dtype: DTypeLike, shape: ShapeLike, offset: int = 0) -> DeviceArray:
        """Return a row-major array that shares this memory. Bytes seen as bool must be 0 or 1."""
        dtype = dtypes.as_dtype("view", dtype)
        if nearest_dtype(self._device, dtype) != dtype:
            raise TypeError(f"view: {self._device} has no {dtype}; read() and write() take it")
        shape = normalize_shape("view", shape, dtype)
        span = self._span("view", offset, prod(shape) * dtype.itemsize)
        if span.offset % dtype.itemsize:
            raise ValueError(
                f"view: offset {offset} is not a multiple of {dtype}'s size, {dtype.itemsize}"
            )
        strides = layout.row_major_strides(shape)
        return wrap(self._device, View(span.storage, span.offset, shape, strides, dtype))

    def read(self, dtype: Any, count: int = 1, offset: int = 0) -> HostArray:
        """Return a NumPy copy of `count` items, of any fixed-size dtype and at any offset."""
        item = _plain("read", np.dtype(dtype))
        count = as_count("read", "count", count)
        span = self._span("read", offset, count * item.itemsize)
        return np.frombuffer(download(self._device, span).data, item, count)

    def write(self, data: Any, offset: int = 0) -> None:
        """Store the bytes of a NumPy array, scalar or record, in row-major order, or `bytes`."""
        if isinstance(data, DeviceArray):
            raise TypeError("write: data is a DeviceArray; use copyto() on a view of this buffer")
        refuse_masked("write", {type(data)})
        host = np.frombuffer(data, uint8) if isinstance(data, bytes) else np.asarray(data)
        _plain("write", host.dtype)
        span = self._span("write", offset, host.nbytes)
        upload(self._device, span, np.ascontiguousarray(host).reshape(-1).view(uint8))

    def free(self) -> None:
        """Give the memory back. Queued work still finishes, and calling this again does nothing.

        The buffer and its arrays raise from now on. NumPy views and DLPack exports stay valid.
        """
        context, storage = self._device._context, self._view.storage
        if storage.block is not None:
            lease = context.backlog.lend(storage)  # so that no more work is put off meanwhile
            with context.lock:
                storage.free()
            del lease

    def __enter__(self) -> Self:
        self._span("Buffer", 0, 0)
        return self

    def __exit__(self, *exception: object) -> None:
        self.free()

    def __repr__(self) -> str:
        freed = ", freed" if self._view.storage.block is None else ""
        return f"<Buffer of {self.nbytes:,} {self._kind} bytes on {self._device}{freed}>"

    def __reduce__(self) -> NoReturn:
        raise TypeError("a Buffer cannot be pickled or copied; do that to an array from view()")

    def _span(self, function: str, offset: int, nbytes: int) -> View:
        view = self._view
        if view.storage.block is None:
            raise ValueError(f"{function}: the buffer has been freed")
        offset = as_count(function, "offset", offset)
        if offset + nbytes > view.size:
            raise ValueError(
                f"{function}: {nbytes:,} bytes at offset {offset:,} "
                f"do not fit a buffer of {view.size:,}"
            )
        return view.restride((nbytes,), (1,), offset)


def wrap_buffer(device: Device, view: View, kind: str) -> Buffer:
    buffer = object.__new__(Buffer)
    buffer._device, buffer._view, buffer._kind = device, view, kind
    return buffer


def _plain(function: str, dtype: DType) -> DType:
    if dtype.hasobject or dtype.itemsize == 0:
        raise TypeError(f"{function}: dtype {dtype} is not plain bytes; use a number or a record")
    return dtype
