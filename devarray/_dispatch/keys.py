"""Reading the key of `x[key]`, by NumPy's rules for basic and advanced indices."""

import operator
from typing import Any, NamedTuple

import numpy as np

from devarray._array import DeviceArray
from devarray._core.memory.backlog import Pending
from devarray._core.memory.layout import MAX_DIMENSIONS, Shape
from devarray._core.memory.storage import Storage
from devarray._core.memory.view import View
from devarray._core.ops import dtypes
from devarray._core.ops.dtypes import HostArray, kind_of
from devarray._dispatch.checks import broadcast_shape
from devarray._dispatch.compaction import nonzero_indices
from devarray._dispatch.index_arrays import Index, check_bounds, index_array, out_of_range


class ArrayKey(NamedTuple):
    view: View
    host: HostArray | None


class Selection(NamedTuple):
    """A view after the basic indices, and the index arrays for its axes from `axis` on."""

    view: View
    axis: int = 0
    indices: tuple[View, ...] = ()
    distinct: bool = False  # whether it is known that no index repeats

    @property
    def shape(self) -> Shape:
        own = self.view.shape
        return (*own[: self.axis], *self.indices[0].shape, *own[self.axis + len(self.indices) :])


def has_ellipsis(key: Any) -> bool:
    return key is ... or (isinstance(key, tuple) and any(item is ... for item in key))


def is_element(key: Any, shape: Shape) -> bool:
    """Whether a key is a Python int in range for each axis."""
    items = key if type(key) is tuple else (key,)
    if len(items) != len(shape):
        return False
    for item, extent in zip(items, shape):  # noqa: B905, as a keyword is slow
        if type(item) is not int or not -extent <= item < extent:
            return False
    return True


def basic_view(function: str, view: View, key: Any) -> View | None:
    """Index by ints, slices, None and an ellipsis, or return None if the key holds more."""
    own_shape, own_strides = view.shape, view.strides
    if type(key) is slice and key.step is None and own_shape:  # the commonest
        try:
            picked = range(own_shape[0])[key]
        except TypeError as error:
            raise TypeError(f"{function}: {error}") from None
        offset = view.offset + (
            picked.start * own_strides[0] * view.dtype.itemsize if picked else 0
        )
        return View(view.storage, offset, (len(picked), *own_shape[1:]), own_strides, view.dtype)
    if type(key) is tuple and len(key) == len(own_shape) and (plain := _plainly_cut(view, key)):
        return plain
    items = key if isinstance(key, tuple) else (key,)
    spare = len(own_shape)  # the axes that an ellipsis stands for
    for item in items:
        if type(item) is slice or type(item) is int:
            spare -= 1
        elif item is not None and item is not ...:
            return None
    if spare < 0 or (len(items) > 1 and items.count(...) > 1):
        raise _malformed(function, len(own_shape), spare)

    shape: Shape = ()
    strides: Shape = ()
    axis = shift = 0
    for item in items:
        if type(item) is slice:
            try:
                picked = range(own_shape[axis])[item]
            except (TypeError, ValueError) as error:
                raise type(error)(f"{function}: {error}") from None
            count, stride = len(picked), own_strides[axis]
            shift += picked.start * stride if count else 0
            shape += (count,)
            strides += (stride * picked.step if count > 1 else stride,)
            axis += 1
        elif item is None:
            shape, strides = (*shape, 1), (*strides, 0)
        elif item is ...:
            shape += own_shape[axis : axis + spare]
            strides += own_strides[axis : axis + spare]
            axis += spare
        else:
            if not -own_shape[axis] <= item < own_shape[axis]:
                raise out_of_range(function, item, axis, own_shape[axis])
            shift += item % own_shape[axis] * own_strides[axis]
            axis += 1
    if axis < len(own_shape):
        shape, strides = shape + own_shape[axis:], strides + own_strides[axis:]
    if len(shape) > MAX_DIMENSIONS:
        _require_few_dimensions(function, len(shape))
    return View(view.storage, view.offset + shift * view.dtype.itemsize, shape, strides, view.dtype)


def _plainly_cut(view: View, key: tuple[Any, ...]) -> View | None:
    """Take the keys of stencils quickly: for each axis, a valid int or a slice of step 1."""
    own_shape, own_strides = view.shape, view.strides
    shape: Shape = ()
    strides: Shape = ()
    shift = 0
    for axis, item in enumerate(key):
        extent, stride = own_shape[axis], own_strides[axis]
        if type(item) is slice:
            try:
                start, stop, step = item.indices(extent)
            except (TypeError, ValueError):
                return None
            if step != 1 or stop <= start:
                return None
            shape += (stop - start,)
            strides += (stride,)
            shift += start * stride
        elif type(item) is int and -extent <= item < extent:
            shift += item % extent * stride
        else:
            return None
    return View(view.storage, view.offset + shift * view.dtype.itemsize, shape, strides, view.dtype)


def basic_window(function: str, pending: Pending, key: Any) -> Pending | None:
    """Like `basic_view`, for elements yet to be computed. None for nothing, or a 0-d view."""
    unbacked = View(Storage(), 0, pending.shape, pending.strides, dtypes.uint8)
    picked = basic_view(function, unbacked, key) if pending.shape else None
    if picked is None or not picked.size or (not picked.shape and has_ellipsis(key)):
        return None
    return pending.restride(picked.shape, picked.strides, picked.offset)


def _malformed(function: str, ndim: int, spare: int) -> IndexError:
    if spare < 0:
        return IndexError(f"{function}: {ndim - spare} indices are too many for {ndim} axes")
    return IndexError(f"{function}: an index may hold only one ellipsis")


def parse_key(function: str, x: DeviceArray, key: Any) -> tuple[Any, ...]:
    """Return the key's items as ints, slices, None, Ellipsis and `ArrayKey`s."""
    if (
        type(key) is DeviceArray
        and key._device is x._device
        and key._contents.dtype == dtypes.bool_
    ):
        return (ArrayKey(key._view, None),)
    items: list[Any] = []
    for item in key if isinstance(key, tuple) else (key,):
        if item is None or item is ... or type(item) in (int, slice):
            items.append(item)
        elif _is_integer(item):
            items.append(int(operator.index(item)))
        else:
            items.append(ArrayKey(*index_array(function, x, item)))
    return tuple(items)


def _is_integer(item: object) -> bool:
    """Whether an index is a basic one, so that `x[argmax(y)]` is a view as it is in NumPy."""
    if isinstance(item, DeviceArray):
        return item._is_value and kind_of(item.dtype) in dtypes.INTEGER
    return hasattr(item, "__index__") and not isinstance(item, (bool, np.bool, np.ndarray))


def whole_mask(x: DeviceArray, items: tuple[Any, ...]) -> View | None:
    if len(items) == 1 and isinstance(items[0], ArrayKey):
        mask = items[0].view
        if kind_of(mask.dtype) == "b" and mask.shape == x.shape:
            return mask
    return None


def _axes_taken(item: Any) -> int:
    if isinstance(item, ArrayKey):
        return item.view.ndim if kind_of(item.view.dtype) == "b" else 1
    return 0 if item is None or item is ... else 1


def select(function: str, x: DeviceArray, items: tuple[Any, ...]) -> Selection:
    spare = x.ndim - sum(map(_axes_taken, items))
    if spare < 0 or sum(item is ... for item in items) > 1:
        raise _malformed(function, x.ndim, spare)
    # An array leaves the axes that it indexes whole, for now. A lone bool indexes a new one.
    basic: list[Any] = []
    for item in items:
        basic += ([slice(None)] * _axes_taken(item) or [None]) if type(item) is ArrayKey else [item]
    view = basic_view(function, x._view, tuple(basic))
    assert view is not None

    axis = given_axis = 0  # the next axis of `view`, and the same axis of `x`
    indexed: dict[int, Index] = {}
    advanced: list[tuple[int, int]] = []  # of each integer or array: its place in the key, its axis
    for place, item in enumerate(items):
        if item is ...:
            axis, given_axis = axis + spare, given_axis + spare
        elif item is None or isinstance(item, slice):
            axis += 1
        else:
            advanced.append((place, axis))
        if type(item) is ArrayKey:
            key = item if _axes_taken(item) else item._replace(view=item.view.reshape((1,)))
            for index in _integer_indices(function, x, key, view.shape[axis:], given_axis):
                indexed[axis] = index
                axis += 1
        given_axis += _axes_taken(item)
    if not indexed:
        return Selection(view)

    try:
        shape = broadcast_shape(function, *(index.view.shape for index in indexed.values()))
    except ValueError as error:
        raise IndexError(f"{error}, as index arrays must") from None
    _require_few_dimensions(function, view.ndim - len(indexed) + len(shape))
    if 0 not in shape:
        check_bounds(function, x._device, list(indexed.values()))
    # The indices' shape stands where they stood if they are neighbours in the key, and else first.
    (first_place, first_axis), (last_place, _) = advanced[0], advanced[-1]
    start = first_axis if last_place - first_place < len(advanced) else 0
    others = [other for other in range(view.ndim) if other not in indexed]
    view = view.permute([*others[:start], *indexed, *others[start:]])
    indices = tuple(i.view.broadcast_to(shape) for i in indexed.values())
    masks_only = all(i.trusted for i in indexed.values())
    return Selection(view, start, indices, masks_only)


def _require_few_dimensions(function: str, ndim: int) -> None:
    if ndim > MAX_DIMENSIONS:
        raise IndexError(f"{function}: {ndim} dimensions are over the limit, {MAX_DIMENSIONS}")


def _integer_indices(
    function: str, x: DeviceArray, item: ArrayKey, extents: Shape, given_axis: int
) -> list[Index]:
    view = item.view
    if kind_of(view.dtype) != "b":
        return [Index(view, given_axis, extents[0], item.host)]
    extents = extents[: view.ndim]
    if any(own not in (0, extent) for own, extent in zip(view.shape, extents, strict=True)):
        raise IndexError(
            f"{function}: a mask of shape {view.shape} does not match the lengths {extents} "
            f"from axis {given_axis}"
        )
    return [Index(i, given_axis, 0, trusted=True) for i in nonzero_indices(x._device, view)]
