"""Strided windows: onto memory (`View`), or onto the integers (`Ramp`)."""

from abc import abstractmethod
from collections.abc import Sequence
from functools import cache
from math import prod
from typing import Self

import numpy as np

from devarray._core.memory import layout
from devarray._core.memory.layout import Shape, Strides
from devarray._core.memory.storage import Storage
from devarray._core.ops.dtypes import DType, HostArray, int64, kind_of, real_dtype


class Strided:  # not an ABC, whose isinstance checks are several times slower
    """An immutable layout. Its methods trust their arguments: axes are from 0 to the last."""

    __slots__ = ("shape", "strides", "dtype", "size")
    shape: Shape
    strides: Strides
    dtype: DType
    size: int

    @abstractmethod
    def restride(self, shape: Shape, strides: Strides, shift: int = 0) -> Self:
        """Return another layout over the same elements, starting `shift` elements further on."""

    @abstractmethod
    def numpy(self) -> HostArray: ...

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def contiguous(self) -> bool:
        return layout.is_row_major(self.shape, self.strides)

    @property
    def has_repeats(self) -> bool:
        """Whether an axis is broadcast, so that several positions are one element."""
        return any(n > 1 and not stride for n, stride in zip(self.shape, self.strides, strict=True))

    def try_reshape(self, shape: Shape) -> Self | None:
        """Return the elements in another shape, or None if that takes a copy."""
        strides = layout.reshaped_strides(self.shape, self.strides, shape)
        return None if strides is None else self.restride(shape, strides)

    def reshape(self, shape: Shape) -> Self:
        """Like `try_reshape`, where the layout is known to allow it."""
        reshaped = self.try_reshape(shape)
        assert reshaped is not None
        return reshaped

    def permute(self, axes: Sequence[int]) -> Self:
        shape, strides = self.shape, self.strides
        return self.restride(tuple([shape[a] for a in axes]), tuple([strides[a] for a in axes]))

    def move_axis(self, source: int, destination: int) -> Self:
        if source == destination:
            return self
        axes = [axis for axis in range(self.ndim) if axis != source]
        axes.insert(destination, source)
        return self.permute(axes)

    def transposed(self) -> Self:
        """Swap the last two axes."""
        return self.move_axis(self.ndim - 1, self.ndim - 2)

    def broadcast_to(self, shape: Shape) -> Self:
        if shape == self.shape:
            return self
        return self.restride(shape, layout.broadcast_strides(self.shape, self.strides, len(shape)))

    def slice(self, axis: int, start: int | None, stop: int | None, step: int = 1) -> Self:
        """Slice one axis, with the meaning that Python gives the bounds."""
        picked = range(self.shape[axis])[start:stop:step]
        shape, strides = list(self.shape), list(self.strides)
        shift = picked.start * strides[axis] if picked else 0
        shape[axis] = len(picked)
        if len(picked) > 1:
            strides[axis] *= step
        return self.restride(tuple(shape), tuple(strides), shift)

    def select(self, axis: int, index: int) -> Self:
        """Drop an axis, keeping one position of it."""
        shape, strides = list(self.shape), list(self.strides)
        del shape[axis]
        shift = index * strides.pop(axis)
        return self.restride(tuple(shape), tuple(strides), shift)

    def diagonal(self, offset: int) -> Self:
        """Replace the last two axes with their diagonal, `offset` above the main one."""
        corner = self.slice(self.ndim - 2, max(-offset, 0), None)
        corner = corner.slice(self.ndim - 1, max(offset, 0), None)
        shape, strides = corner.shape, corner.strides
        return corner.restride((*shape[:-2], min(shape[-2:])), (*strides[:-2], sum(strides[-2:])))


@cache
def _counting() -> HostArray:
    return np.arange(1 << 17, dtype=int64)


def _steps(first: int, count: int, stride: int) -> HostArray:
    if stride == 1 and 1 << 10 < count <= _counting().size:
        return _counting()[:count] + first  # vectorised, unlike `arange`
    return np.arange(first, first + count * stride, stride, dtype=int64)


class Ramp(Strided):
    """An int64 operand that takes no memory: each element's value is its own offset."""

    __slots__ = ("start",)

    def __init__(self, shape: Shape, strides: Strides | None = None, start: int = 0) -> None:
        self.shape = shape
        self.strides = layout.row_major_strides(shape) if strides is None else strides
        self.dtype = int64
        self.size = prod(shape)
        self.start = start

    @classmethod
    def along(cls, shape: Shape, axis: int) -> Self:
        """Return each position's index along one axis."""
        return cls(shape, tuple(int(a == axis) for a in range(len(shape))))

    def restride(self, shape: Shape, strides: Strides, shift: int = 0) -> Self:
        return type(self)(shape, strides, self.start + shift)

    def numpy(self) -> HostArray:
        """Return the values, with the axes along which they do not change left at length 1."""
        values = None
        for axis, (extent, stride) in enumerate(zip(self.shape, self.strides, strict=True)):
            if stride:
                first = self.start if values is None else 0
                steps = _steps(first, extent, stride)
                steps = steps.reshape([extent if a == axis else 1 for a in range(self.ndim)])
                values = steps if values is None else values + steps
        return np.full((1,) * self.ndim, self.start, int64) if values is None else values


class View(Strided):
    """Typed elements of a storage. `offset` counts bytes; `strides` count elements."""

    __slots__ = ("storage", "offset", "_numpy")
    has_no_alias = False  # True where it is known that no other view shares the memory

    def __init__(
        self, storage: Storage, offset: int, shape: Shape, strides: Strides, dtype: DType
    ) -> None:
        self.storage = storage
        self.offset = offset
        self.shape = shape
        self.strides = strides
        self.dtype = dtype
        self.size = prod(shape)
        self._numpy: HostArray | None = None

    @property
    def nbytes(self) -> int:
        return self.size * self.dtype.itemsize

    @property
    def byte_strides(self) -> Strides:
        itemsize = self.dtype.itemsize
        return tuple([stride * itemsize for stride in self.strides])

    def restride(self, shape: Shape, strides: Strides, shift: int = 0) -> "View":
        offset = self.offset + shift * self.dtype.itemsize
        return View(self.storage, offset, shape, strides, self.dtype)

    def reinterpret(self, dtype: DType) -> "View":
        """Return the same bytes as another dtype. A change of width needs a dense last axis."""
        shape, strides = self.shape, self.strides
        old, new = self.dtype.itemsize, dtype.itemsize
        if old != new:
            shape = (*shape[:-1], shape[-1] * old // new)
            strides = (*(stride * old // new for stride in strides[:-1]), 1)
        return View(self.storage, self.offset, shape, strides, dtype)

    def component(self, index: int) -> "View":
        """Return the real (0) or imaginary (1) parts of complex elements."""
        dtype = real_dtype(self.dtype)
        strides = tuple(2 * stride for stride in self.strides)
        return View(self.storage, self.offset + index * dtype.itemsize, self.shape, strides, dtype)

    def parts(self) -> tuple["View", ...]:
        """Return both components of complex elements, or else this view alone."""
        return (self.component(0), self.component(1)) if kind_of(self.dtype) == "c" else (self,)

    def numpy(self) -> HostArray:
        """Return host-addressable memory as a NumPy array, for use while this view lives.

        Nothing waits: on a device with queues, call `Context.host_access` instead.
        """
        if self._numpy is None or self.storage.block is None:
            host = (self.storage.block or self.storage.live_block()).allocation.host
            assert host is not None
            self._numpy = self.over(host)
        return self._numpy

    def over(self, host_bytes: HostArray) -> HostArray:
        """Lay this view over a host array of its storage's bytes."""
        if self.size == 0:
            return np.ndarray(self.shape, self.dtype, host_bytes)
        strides = None if self.strides in ((1,), ()) else self.byte_strides
        return np.ndarray(self.shape, self.dtype, host_bytes, self.offset, strides)

    def same_elements(self, other: "View") -> bool:
        """Whether both put the same bytes at every position."""
        if self.has_no_alias or other.has_no_alias:
            return self is other
        return (
            self.storage is other.storage
            and (self.offset, self.shape, self.strides)
            == (other.offset, other.shape, other.strides)
            and self.dtype.itemsize == other.dtype.itemsize
        )

    def may_overlap(self, other: "View") -> bool:
        """Whether the byte ranges meet. Imported memory can do so across storages."""
        if self.has_no_alias or other.has_no_alias:
            return self is other
        mine = (self.storage.block or self.storage.live_block()).allocation
        theirs = (other.storage.block or other.storage.live_block()).allocation
        distance = theirs.address - mine.address
        if mine is not theirs and not (
            mine.address and theirs.address and -theirs.nbytes < distance < mine.nbytes
        ):
            return False
        if self.size == 0 or other.size == 0:
            return False
        (my_start, my_end), (their_start, their_end) = self.byte_range(), other.byte_range()
        return my_start < their_end + distance and their_start + distance < my_end

    def byte_range(self) -> tuple[int, int]:
        """Return the first byte of a non-empty view, and the one after its last."""
        low, high = layout.reach(self.shape, self.strides)
        itemsize = self.dtype.itemsize
        return self.offset + low * itemsize, self.offset + (high + 1) * itemsize
