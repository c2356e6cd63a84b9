"""Allocating results."""

from collections.abc import Sequence
from functools import lru_cache
from math import prod

import numpy as np

from devarray._core.memory import layout
from devarray._core.memory.allocation import host_allocation
from devarray._core.memory.context import Context
from devarray._core.memory.layout import Shape, Strides
from devarray._core.memory.storage import Storage
from devarray._core.memory.timeline import Block
from devarray._core.memory.view import Strided, View
from devarray._core.ops.dtypes import DType, HostArray, uint8
from devarray._core.ops.expression import Operand

UNPOOLED_BYTES = 4096  # up to here on `cpu`, the pool would cost more than the arithmetic


class _Unpooled(View):
    """A small row-major array in NumPy's own memory. It gets a storage only if it needs one."""

    __slots__ = ("_storage",)
    _storage: Storage | None
    _numpy: HostArray
    offset = 0
    __init__ = object.__init__  # `unpooled` fills it in, which saves a call

    @property
    def strides(self) -> Strides:  # type: ignore[override]
        return layout.row_major_strides(self.shape)

    @property
    def contiguous(self) -> bool:
        return True

    @property
    def storage(self) -> Storage:  # type: ignore[override]
        if self._storage is None:
            made, host_bytes = Storage(), self._numpy.reshape(-1).view(uint8)
            made.block = Block(host_allocation(host_bytes), pool=_Unpooled)
            made.nbytes, made.last_reader = host_bytes.size, 0
            made.hold = made.last_lease = None
            self._storage = self._storage or made  # another thread may have made one meanwhile
        return self._storage

    @property
    def has_no_alias(self) -> bool:  # type: ignore[override]
        return self._storage is None

    def numpy(self) -> HostArray:
        return self._numpy


def new_result(context: Context, shape: Shape, dtype: DType) -> View:
    """Allocate a row-major result."""
    size = prod(shape)
    if context.is_host and 0 < size * dtype.itemsize <= UNPOOLED_BYTES:
        return unpooled(np.empty(shape, dtype), shape, dtype, size)
    return context.empty(shape, dtype)


def unpooled(array: HostArray, shape: Shape, dtype: DType, size: int) -> View:
    """Take over a new, small, row-major NumPy array as a result on `cpu`."""
    view: _Unpooled = _Unpooled()
    view._numpy = array
    view._storage = None
    view.shape = shape
    view.dtype = dtype
    view.size = size
    return view


def result_like(context: Context, operands: Sequence[Operand], shape: Shape, dtype: DType) -> View:
    """Allocate in the order of memory that the operands, once broadcast, agree on."""
    first = operands[0]
    if len(shape) < 2 or (type(first) is _Unpooled and first.shape == shape):
        return new_result(context, shape, dtype)
    layouts = [(o.shape, o.strides) for o in operands if isinstance(o, View)]
    return result_in_order(context, shape, dtype, order_like(shape, *layouts))


@lru_cache(maxsize=1024)
def order_like(shape: Shape, *layouts: tuple[Shape, Strides]) -> list[int] | None:
    """Return the order of memory that `result_like` takes, as `result_in_order` does."""
    if len(shape) < 2 or any(own[0] == shape and layout.is_row_major(*own) for own in layouts):
        return None
    return layout.agreed_order(
        [(shape, layout.broadcast_strides(*own, len(shape))) for own in layouts]
    )


def order_of(views: Sequence[Strided]) -> list[int] | None:
    return layout.agreed_order([(view.shape, view.strides) for view in views])


def result_in_order(context: Context, shape: Shape, dtype: DType, axes: list[int] | None) -> View:
    """Allocate with `axes` from the slowest to the fastest, or for None, row-major."""
    if axes is None:
        return new_result(context, shape, dtype)
    return context.empty(shape, dtype).restride(shape, strides_in_order(shape, axes))


def strides_in_order(shape: Shape, axes: list[int] | None) -> Strides:
    if axes is None:
        return layout.row_major_strides(shape)
    strides = layout.row_major_strides(tuple([shape[axis] for axis in axes]))
    return tuple([strides[place] for place in layout.inverse_permutation(axes)])
