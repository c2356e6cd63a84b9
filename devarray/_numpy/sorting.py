"""Sorting, partitioning and searching."""

from typing import Any, Literal

import numpy as np

from devarray._api import searching, sorting
from devarray._api.creation import zeros
from devarray._api.data_types import astype
from devarray._api.manipulation import flip, reshape
from devarray._array import DeviceArray, as_result
from devarray._array.device_dtypes import nearest_dtype
from devarray._core.ops import dtypes
from devarray._core.ops.dtypes import kind_of
from devarray._dispatch.checks import normalize_axis, require_choice
from devarray._extras import selection
from devarray._extras.host_values import downloaded
from devarray._extras.several_keys import combined_key, row_key
from devarray._numpy.arguments import flat_unless_axis
from devarray._numpy.convention import ArrayLike, as_array_like, as_array_likes, numpy_function
from devarray._runtime.settings import get_default_device

__all__ = [
    "argpartition",
    "argsort",
    "lexsort",
    "partition",
    "searchsorted",
    "sort",
    "sort_complex",
    "top_k",
]


@numpy_function
def sort(
    a: ArrayLike,
    axis: int | None = -1,
    kind: str | None = None,
    order: Any = None,
    *,
    stable: bool | None = None,
    descending: bool | None = None,
) -> DeviceArray:
    """Return a sorted copy, with NaNs last. Every `kind` is stable."""
    _check_sort("sort", kind, order, stable)
    a, axis = flat_unless_axis("sort", a, axis)
    return sorting.sort(a, axis=axis, descending=bool(descending))


@numpy_function
def argsort(
    a: ArrayLike,
    axis: int | None = -1,
    kind: str | None = None,
    order: Any = None,
    *,
    stable: bool | None = None,
    descending: bool | None = None,
) -> DeviceArray:
    """Return the indices that sort `a`. Ties keep their order, whatever the `kind`."""
    _check_sort("argsort", kind, order, stable)
    a, axis = flat_unless_axis("argsort", a if a.ndim else a[None], axis)
    return sorting.argsort(a, axis=axis, descending=bool(descending))


@numpy_function
def sort_complex(a: ArrayLike) -> DeviceArray:
    """Return `a` as complex numbers, sorted by real part and then by imaginary part."""
    ordered = sorting.sort(a)
    if kind_of(a.dtype) == "c":
        return ordered
    is_narrow = kind_of(a.dtype) in dtypes.INTEGER and a.dtype.itemsize <= 2
    dtype = dtypes.complex64 if is_narrow else dtypes.complex128
    return astype(ordered, nearest_dtype(a._device, dtype))


@numpy_function
def lexsort(keys: Any, axis: int = -1) -> DeviceArray:
    """Return the indices that sort by the last key, then by the one before, and so on."""
    device = get_default_device()
    if isinstance(keys, (DeviceArray, np.ndarray)):
        keys = as_array_like("lexsort", device, keys)
        shapes = {keys.shape[1:]} if keys.ndim and keys.shape[0] else set()
    else:
        keys = as_array_likes("lexsort", device, keys)
        shapes = {key.shape for key in keys}
    if not shapes:
        raise TypeError("lexsort: there are no keys; give a sequence of one or more arrays")
    if len(shapes) > 1:
        raise ValueError(f"lexsort: the keys have shapes {sorted(shapes)}, but must have just one")
    (shape,) = shapes
    axis = normalize_axis("lexsort", axis, max(len(shape), 1))
    if not shape or 0 in shape:
        return as_result(zeros(shape, dtype=dtypes.int64))
    if len(keys) == 1:
        key = keys[0]
    elif isinstance(keys, DeviceArray):
        key = reshape(row_key(flip(reshape(keys, (len(keys), -1)), axis=0).T), shape)
    else:
        key = combined_key(keys[::-1])
    return sorting.argsort(key, axis=axis)


@numpy_function
def partition(
    a: ArrayLike,
    kth: Any,
    axis: int | None = -1,
    kind: str = "introselect",
    order: Any = None,
    descending: bool | None = None,
) -> DeviceArray:
    """Return a copy with each `kth` element in its sorted place, and none greater before it."""
    a, axis = flat_unless_axis("partition", a, axis)
    return _partitioned("partition", a, kth, axis, kind, order, bool(descending))


@numpy_function
def argpartition(
    a: ArrayLike,
    kth: Any,
    axis: int | None = -1,
    kind: str = "introselect",
    order: Any = None,
    descending: bool | None = None,
) -> DeviceArray:
    """Return indices that partition `a`."""
    a, axis = flat_unless_axis("argpartition", a if a.ndim else a[None], axis)
    return _partitioned("argpartition", a, kth, axis, kind, order, bool(descending))


@numpy_function
def top_k(
    a: ArrayLike,
    k: int,
    /,
    *,
    axis: int | None = -1,
    mode: Literal["largest", "smallest"] = "largest",
    sorted: bool = True,
) -> tuple[DeviceArray, DeviceArray]:
    """Return the best `k` elements and their indices, always in order, and NaNs last."""
    a, axis = flat_unless_axis("top_k", a, axis)
    values, indices = selection.top_k(a, k, axis=axis, mode=mode)
    return values, indices


@numpy_function
def searchsorted(
    a: ArrayLike,
    v: ArrayLike,
    side: Literal["left", "right"] = "left",
    sorter: ArrayLike | None = None,
) -> DeviceArray:
    """Return where each of `v` would go in the ascending 1-D `a`."""
    return searching.searchsorted(a, v, side=side, sorter=sorter)


def _check_sort(function: str, kind: str | None, order: Any, stable: bool | None) -> None:
    _refuse_fields(function, order)
    if kind is None:
        return
    if not isinstance(kind, str):
        raise TypeError(f"{function}: kind is a {type(kind).__name__}, but must be a string")
    if kind[:1].lower() not in ("q", "m", "h", "s"):  # NumPy reads no further
        require_choice(function, "kind", kind, ("quicksort", "mergesort", "heapsort", "stable"))
    if stable is not None:
        raise ValueError(f"{function}: both kind and stable are given; leave one out")


def _refuse_fields(function: str, order: Any) -> None:
    if order is not None:
        raise ValueError(f"{function}: order names fields, but the array has none; use lexsort()")


def _partitioned(
    function: str, a: DeviceArray, kth: Any, axis: int, kind: str, order: Any, descending: bool
) -> DeviceArray:
    _refuse_fields(function, order)
    require_choice(function, "kind", kind, ("introselect",))
    given = np.asarray(downloaded(kth))
    if given.ndim > 1 or kind_of(given.dtype) not in dtypes.INTEGER:
        error = ValueError if given.ndim > 1 or kind_of(given.dtype) == "b" else TypeError
        raise error(f"{function}: kth is {kth!r}, but must be an integer or a sequence of them")
    length = a.shape[axis]
    if a.size and (outside := given[(given < -length) | (given >= length)]).size:
        raise ValueError(f"{function}: kth {outside[0]} is out of range for length {length}")
    places = sorted({place % max(length, 1) for place in given.ravel().tolist()})
    return selection.partition(a, places, axis, function == "argpartition", descending)
