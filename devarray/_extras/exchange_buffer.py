"""`ExchangeBuffer`."""

from math import prod
from typing import Any, NoReturn, TypeAlias, final

import numpy as np

from devarray._array import DeviceArray, host_data, wrap
from devarray._array.device_dtypes import device_dtype
from devarray._core.memory import layout
from devarray._core.memory.layout import Shape
from devarray._core.memory.view import View
from devarray._core.ops.dtypes import DType, DTypeLike, HostArray
from devarray._dispatch.checks import (
    ShapeLike,
    as_count,
    as_integer,
    normalize_shape,
    require_writable,
)
from devarray._dispatch.compute import assign, copied, reshaped
from devarray._extras.exchange import copyto
from devarray._extras.host_values import downloaded
from devarray._runtime.device import Device, DeviceLike
from devarray._runtime.settings import device_or_default
from devarray._runtime.streams import Event, Stream, event_now, on_stream
from devarray._runtime.transfers import PINNED, wait_for_transfers

Position: TypeAlias = int | tuple[int, ...]


@final
class ExchangeBuffer:
    """A host array and a device array of one shape, for repeated transfers. Both start as zeros.

    Args:
        pinned: Page-lock the host side, if the device offers that. Only then can a transfer
            overlap with the caller. Such memory comes from the device's pool.
    """

    __slots__ = ("_host", "_array", "_is_pinned", "__weakref__")
    _host: HostArray
    _array: DeviceArray
    _is_pinned: bool

    def __init__(
        self,
        shape: ShapeLike,
        *,
        dtype: DTypeLike,
        device: DeviceLike | None = None,
        pinned: bool = True,
    ) -> None:
        target = device_or_default(device)
        dtype = device_dtype("ExchangeBuffer", target, dtype)
        shape = normalize_shape("ExchangeBuffer", shape, dtype)
        self._pair(wrap(target, target._context.empty(shape, dtype)), pinned)
        self._host[...] = 0
        self.upload()

    @classmethod
    def from_array(cls, x: DeviceArray, /, *, pinned: bool = True) -> "ExchangeBuffer":
        """Pair `x` itself, which may be any view, with a new host side that holds its values."""
        if not isinstance(x, DeviceArray):
            raise TypeError(
                f"from_array: x is a {type(x).__name__}, not a DeviceArray; use to_device() first"
            )
        buffer = object.__new__(cls)
        buffer._pair(x, pinned)
        buffer.download()
        return buffer

    @property
    def host(self) -> HostArray:
        """The host side, once the transfers queued on it are done.

        Ask again after each transfer: an array kept from before does not wait.
        """
        self._array._device._context.refuse_if_forked()  # a fork may drop pinned pages
        wait_for_transfers(self._host, write=True)
        return self._host

    @host.setter
    def host(self, value: HostArray) -> None:
        _require_same("host", value, self._host)

    @property
    def array(self) -> DeviceArray:
        """The device side. Work on it is ordered with the transfers, on any stream."""
        return self._array

    @array.setter
    def array(self, value: DeviceArray) -> None:
        _require_same("array", value, self._array)

    @property
    def is_pinned(self) -> bool:
        """Whether the host side is page-locked."""
        return self._is_pinned

    def upload(
        self,
        *,
        host_offset: Position = 0,
        device_offset: Position = 0,
        count: int | None = None,
        stream: Stream | None = None,
    ) -> Event:
        """Queue a copy from the host side to the device side, and return an event after it.

        It takes `count` elements in row-major order, by default as many as both sides have left.
        An offset is a number of elements, or a tuple with an index for each axis.
        """
        require_writable("upload", self._array)
        host, start = self._ranges("upload", host_offset, device_offset, count)
        device, view = self._array._device, self._array._view
        with on_stream("upload", stream, device):
            if (flat := view.try_reshape((view.size,))) is not None:
                return copyto(wrap(device, flat.slice(0, start, start + host.size)), host)
            dense = copied(device, view)
            copyto(wrap(device, dense.restride(host.shape, (1,), start)), host)
            assign(device, view, dense)
            return event_now(device)

    def download(
        self,
        *,
        host_offset: Position = 0,
        device_offset: Position = 0,
        count: int | None = None,
        stream: Stream | None = None,
    ) -> Event:
        """Queue a copy from the device side to the host side. The arguments are as in `upload`."""
        host, start = self._ranges("download", host_offset, device_offset, count)
        device, view = self._array._device, self._array._view
        with on_stream("download", stream, device):
            flat = reshaped(device, view, (view.size,))
            return copyto(host, wrap(device, flat.slice(0, start, start + host.size)))

    def assign(self, data: Any, /) -> Event:
        """Give both sides the shape and values of `data`, cast to this buffer's dtype.

        A new size takes new memory. Arrays from before keep the old memory and its values.
        """
        device, dtype = self._array._device, self._array.dtype
        data = downloaded(data)
        types = host_data.leaf_types("assign", data)
        values = host_data.to_numpy("assign", data, types, device, dtype)
        view = (
            self._array._view.try_reshape(values.shape) if values.size == self._host.size else None
        )
        if view is None:
            self._pair(wrap(device, device._context.empty(values.shape, dtype)), self._is_pinned)
        else:
            require_writable("assign", self._array)
            view.storage.live_block()
            if values.shape != self._array.shape:
                self._array, self._host = wrap(device, view), self._host.reshape(values.shape)
        copyto(self.host, values)
        return self.upload()

    def __repr__(self) -> str:
        array, kind = self._array, "pinned" if self._is_pinned else "pageable"
        return f"<ExchangeBuffer of {array.shape} {array.dtype} on {array.device}, {kind}>"

    def __reduce__(self) -> NoReturn:
        raise TypeError("an ExchangeBuffer cannot be pickled or copied; do that to host or array")

    def _pair(self, array: DeviceArray, pinned: bool) -> None:
        is_pinned = bool(pinned) and PINNED in array._device._context.info.memory_kinds
        if is_pinned:
            host = _pinned_array(array._device, array.shape, array.dtype)
        else:
            host = np.empty(array.shape, array.dtype)
        self._array, self._host, self._is_pinned = array, host, is_pinned

    def _ranges(
        self, function: str, host_offset: Position, device_offset: Position, count: int | None
    ) -> tuple[HostArray, int]:
        """Return the host's elements to copy, and the device's first."""
        shape, size = self._array.shape, self._array.size
        starts = {
            name: _flat_offset(function, name, offset, shape)
            for name, offset in (("host_offset", host_offset), ("device_offset", device_offset))
        }
        rest = size - max(starts.values())
        count = rest if count is None else as_count(function, "count", count)
        for name, start in starts.items():
            if start + count > size:
                raise IndexError(
                    f"{function}: {count} elements from {name} {start} run past the end, {size}"
                )
        return self._host.reshape(-1)[starts["host_offset"] :][:count], starts["device_offset"]


def _require_same(name: str, value: object, side: object) -> None:
    """Allow the assignment that ends `buffer.host += 1`, and no other."""
    if value is not side:
        raise AttributeError(f"{name} cannot be replaced; use {name}[...] = values, or assign()")


def _pinned_array(device: Device, shape: Shape, dtype: DType) -> HostArray:
    context = device._context
    storage = context.allocate(prod(shape) * dtype.itemsize, PINNED)
    return context.export(View(storage, 0, shape, layout.row_major_strides(shape), dtype))


def _flat_offset(function: str, name: str, offset: Position, shape: Shape) -> int:
    if not isinstance(offset, tuple):
        if not 0 <= (flat := as_integer(function, name, offset)) <= prod(shape):
            raise IndexError(f"{function}: {name} {flat} is outside 0 to {prod(shape)}")
        return flat
    indices = [as_integer(function, name, index) for index in offset]
    if len(indices) != len(shape) or not all(
        0 <= index < extent for index, extent in zip(indices, shape, strict=True)
    ):
        raise IndexError(f"{function}: {name} {offset} is not an element of shape {shape}")
    return sum(i * s for i, s in zip(indices, layout.row_major_strides(shape), strict=True))
