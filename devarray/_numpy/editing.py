"""New arrays with elements repeated, added or left out."""

from math import prod
from typing import Any

import numpy as np

from devarray._api import creation, indexing, manipulation, searching, sorting, utility
from devarray._array import DeviceArray, wrap
from devarray._core.memory.layout import with_extent
from devarray._core.memory.view import Ramp
from devarray._core.ops import dtypes
from devarray._core.ops.dtypes import DType, kind_of
from devarray._core.ops.expression import cast, term
from devarray._dispatch.checks import (
    Axes,
    ShapeLike,
    normalize_axes,
    normalize_shape,
)
from devarray._dispatch.compute import assign, new_view, reduce
from devarray._dispatch.index_arrays import out_of_range
from devarray._dispatch.operands import SCALARS, as_scalar, common_device
from devarray._dispatch.reductions import extreme
from devarray._extras.grouping.views import index_dtype
from devarray._numpy.arguments import at_least, flat_unless_axis
from devarray._numpy.convention import ArrayLike, as_array_like, numpy_function
from devarray._numpy.creation import asarray
from devarray._numpy.memory_order import allocated
from devarray._runtime.settings import get_default_device

__all__ = ["tile", "repeat", "resize", "insert", "delete", "trim_zeros"]


def as_indices(given: Any) -> DeviceArray:
    """Return indices or counts as an array. Unlike data, NumPy's arrays of them may upload."""
    x = asarray(given)
    return asarray(x, dtypes.int64) if x.size == 0 and not hasattr(given, "dtype") else x


def as_elements(function: str, values: Any, dtype: DType) -> DeviceArray:
    """Return values on their way into an array of `dtype`, converted as an assignment would."""
    if isinstance(values, SCALARS):
        return creation.full((), as_scalar(function, values, dtype), dtype=dtype)
    if isinstance(values, (list, tuple, range)):
        return asarray(values, dtype)
    return asarray(as_array_like(function, get_default_device(), values), dtype)


def cycled(function: str, values: Any, dtype: DType, count: int) -> Any:
    """Return `values` repeated or cut to `count` elements, or one for all, or None if none."""
    if isinstance(values, SCALARS):
        return as_scalar(function, values, dtype)
    flat = manipulation.reshape(as_elements(function, values, dtype), -1)
    if flat.size == 0:
        return None
    if flat.size == 1:
        return flat[0, ...]
    return flat[:count] if flat.size >= count else resize(flat, count)


@numpy_function
def tile(A: ArrayLike, reps: ShapeLike) -> DeviceArray:
    """Repeat the whole array along each axis."""
    return manipulation.tile(A, reps)


@numpy_function
def repeat(a: ArrayLike, repeats: Any, axis: int | None = None) -> DeviceArray:
    """Repeat each element along `axis`, or of the flattened array, by one count or by its own."""
    if not isinstance(repeats, (int, np.integer)):
        repeats = as_indices(repeats)
        repeats = asarray(repeats, dtypes.int64) if kind_of(repeats.dtype) == "b" else repeats
    return manipulation.repeat(at_least(a, 1), repeats, axis=axis)


@numpy_function
def resize(a: ArrayLike, new_shape: ShapeLike) -> DeviceArray:
    """Return a new array of the elements, repeated or cut to fill `new_shape`."""
    shape = normalize_shape("resize", new_shape, a.dtype)
    if a.size == 0:
        return creation.zeros(shape, dtype=a.dtype)
    flat, out = manipulation.reshape(a, -1), creation.empty(prod(shape), dtype=a.dtype)
    rounds, rest = divmod(out.size, a.size)
    manipulation.reshape(out[: out.size - rest], (rounds, a.size))[...] = flat
    out[out.size - rest :] = flat[:rest]
    return manipulation.reshape(out, shape)


def _at(axis: int, key: Any) -> tuple[Any, ...]:
    return (*(slice(None),) * axis, key)


def _with_length(function: str, x: DeviceArray, axis: int, length: int) -> DeviceArray:
    return allocated(function, x._device, with_extent(x.shape, axis, length), x.dtype, "A", x)


@numpy_function
def insert(arr: ArrayLike, obj: Any, values: Any, axis: int | None = None) -> DeviceArray:
    """Return a new array with `values` before the positions `obj`."""
    x, axis = flat_unless_axis("insert", arr, axis)
    length, new = x.shape[axis], as_elements("insert", values, x.dtype)
    places: Any = obj if type(obj) is int else _insertion_places(obj, length)
    if type(places) is int or places.size == 1:
        place = places if type(places) is int else places.item()
        if not -length <= place <= length:
            raise out_of_range("insert", place, axis, length)
        place += length if place < 0 else 0
        new = at_least(new, x.ndim)
        if getattr(places, "ndim", 0) == 0:  # `values` then lists whole slices
            new = manipulation.moveaxis(new, 0, axis)
        end = place + new.shape[axis]
        out = _with_length("insert", x, axis, length + new.shape[axis])
        out[_at(axis, slice(place, end))] = new
        out[_at(axis, slice(place))] = x[_at(axis, slice(place))]
        out[_at(axis, slice(end, None))] = x[_at(axis, slice(place, None))]
        return out
    return _insert_several(x, axis, places, new)


def _insert_several(
    x: DeviceArray, axis: int, places: DeviceArray, new: DeviceArray
) -> DeviceArray:
    length = x.shape[axis]
    for place in (extreme("min", places), extreme("max", places)) if places.size else ():
        if not -length <= place <= length:
            raise out_of_range("insert", place, axis, length)
    places = asarray(places, dtypes.int64)
    places = searching.where(places < 0, places + length, places)
    order = sorting.argsort(places)
    # Each lands further along by the number of those before it, and pushes the old ones likewise.
    slots = indexing.take(places, order, mode="clip") + creation.arange(places.size)
    if length:
        gaps = utility.diff(slots, prepend=0, append=length + places.size)
        pushes = creation.arange(places.size + 1, dtype=index_dtype(length + places.size))
        sources = manipulation.repeat(pushes, gaps)._view
        assign(
            x._device, sources, term("subtract", cast(Ramp(sources.shape), pushes.dtype), sources)
        )
        shape = with_extent(x.shape, axis, sources.size)
        out = wrap(x._device, new_view("insert", x._device, shape, x.dtype))
        if out.size:  # a slot takes the element before it for now, which may be -1
            x._device._engine.gather(out._view, x._view, axis, [sources])
    else:
        out = _with_length("insert", x, axis, places.size)
    out[_at(axis, indexing.take(slots, sorting.argsort(order), mode="clip"))] = new
    return _ordered_like(x, out)


def _ordered_like(model: DeviceArray, x: DeviceArray) -> DeviceArray:
    return asarray(x, order="F") if model.flags.fnc else x


def _insertion_places(obj: Any, length: int) -> Any:
    places = creation.arange(*obj.indices(length)) if isinstance(obj, slice) else as_indices(obj)
    is_mask = kind_of(places.dtype) == "b"
    if places.ndim > 1 or (is_mask and places.ndim == 0):
        raise ValueError(f"insert: obj has shape {places.shape}, but must be an index or 1-D")
    if is_mask:
        return searching.nonzero(places)[0]
    if kind_of(places.dtype) not in dtypes.INTEGER:
        error = TypeError if places.size == 1 else IndexError  # as in NumPy
        raise error(f"insert: obj has dtype {places.dtype}, but must hold integers or bools")
    return places


@numpy_function
def delete(arr: ArrayLike, obj: Any, axis: int | None = None) -> DeviceArray:
    """Return a new array without the positions `obj`: an index, a slice, indices or a mask."""
    x, axis = flat_unless_axis("delete", arr, axis)
    length = x.shape[axis]
    if isinstance(obj, (int, np.integer)) and not isinstance(obj, bool):
        if not -length <= obj < length:
            raise out_of_range("delete", int(obj), axis, length)
        obj = slice(int(obj), int(obj) + 1 or None)
    if not isinstance(obj, slice):
        obj = as_indices(obj)
        common_device("delete", arr=x, obj=obj)
        if kind_of(obj.dtype) == "b" and obj.shape != (length,):
            raise ValueError(f"delete: a mask of shape {obj.shape} does not fit length {length}")
    elif (gone := range(length)[obj]).step == 1:
        before, after = slice(gone.start), slice(gone.start + len(gone), None)
        pieces = [x[_at(axis, before)], x[_at(axis, after)]]
        return _ordered_like(x, manipulation.concat(pieces, axis=axis))
    kept = creation.ones(length, dtype=dtypes.bool_)
    kept[obj] = False
    return _ordered_like(x, x[_at(axis, kept)])


@numpy_function
def trim_zeros(filt: Any, trim: str = "fb", axis: Axes = None) -> Any:
    """Return a view without the zeros at the front, the back or both. A list gives a list."""
    x = as_array_like("trim_zeros", get_default_device(), filt)
    if (ends := trim.lower()) not in ("f", "b", "fb", "bf"):
        raise ValueError(f"trim_zeros: trim is {trim!r}, but must be 'f', 'b' or 'fb'")
    if not (axes := normalize_axes("trim_zeros", axis, x.ndim)):
        return filt
    key = [slice(None)] * x.ndim
    for along in axes:
        first, last = _nonzero_span(x, along)
        kept = slice(first if "f" in ends else None, last + 1 if "b" in ends else None)
        key[along] = kept if first <= last else slice(0)
    return filt[key[0]] if x.ndim == 1 and isinstance(filt, (list, tuple)) else x[tuple(key)]


def _nonzero_span(x: DeviceArray, axis: int) -> tuple[int, int]:
    """Return the first and last positions along `axis` that hold anything but zeros."""
    if x.size == 0:
        return 0, -1
    is_nonzero, positions = cast(x._view, dtypes.bool_), Ramp.along(x.shape, axis)
    from_front = term("where", is_nonzero, positions, np.int64(x.size))
    from_back = term("where", is_nonzero, positions, np.int64(-1))
    first = reduce(x._device, "min", from_front, x.shape, range(x.ndim))
    last = reduce(x._device, "max", from_back, x.shape, range(x.ndim))
    return first.item(), last.item()
