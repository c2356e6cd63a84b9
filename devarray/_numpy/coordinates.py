"""Functions whose results are indices."""

from collections.abc import Callable, Iterator
from math import prod
from typing import Any

import numpy as np
from numpy import ndindex

from devarray._api import creation, elementwise, manipulation, searching, statistics
from devarray._array import DeviceArray, as_result, wrap
from devarray._core.memory.view import Ramp
from devarray._core.ops import dtypes
from devarray._core.ops.expression import term
from devarray._dispatch.checks import ShapeLike, as_integer, normalize_shape, require_ndim
from devarray._dispatch.compute import assign, new_view
from devarray._numpy.convention import ArrayLike, numpy_function
from devarray._numpy.creation import asarray
from devarray._numpy.indexing import integer_indices, within
from devarray._numpy.memory_order import as_order

__all__ = [
    "nonzero", "flatnonzero", "argwhere", "unravel_index", "ravel_multi_index",
    "diag_indices", "diag_indices_from", "mask_indices",
    "tril_indices", "tril_indices_from", "triu_indices", "triu_indices_from",
    "ndindex", "ndenumerate",
]  # fmt: skip

Indices = tuple[DeviceArray, ...]


@numpy_function
def nonzero(a: ArrayLike) -> Indices:
    """Return, for each axis, the indices of the elements that are not zero."""
    return searching.nonzero(a)


@numpy_function
def flatnonzero(a: ArrayLike) -> DeviceArray:
    """Return the positions of the elements that are not zero, in the flattened array."""
    return searching.nonzero(manipulation.reshape(a, -1))[0]


@numpy_function
def argwhere(a: ArrayLike) -> DeviceArray:
    """Return a row of indices for each element that is not zero."""
    if a.ndim == 0:
        return creation.empty((int(bool(a)), 0), dtype=dtypes.int64)
    return manipulation.stack(searching.nonzero(a)).T


@numpy_function
def unravel_index(indices: Any, shape: ShapeLike, order: str = "C") -> Indices:
    """Return the index along each axis of `shape` for positions in the flattened array."""
    lengths = normalize_shape("unravel_index", shape, dtypes.uint8)
    step = -1 if as_order("unravel_index", order, "C", "CF") == "F" else 1
    flat = within("unravel_index", _coordinate("unravel_index", indices), prod(lengths), "raise")
    if not lengths and flat.ndim:
        raise ValueError("unravel_index: a 0-d shape has room for one index only")
    lengths = lengths[::step]
    return tuple(flat // prod(lengths[axis + 1 :]) % n for axis, n in enumerate(lengths))[::step]


def _coordinate(function: str, given: Any) -> DeviceArray:
    return integer_indices(function, asarray(given))  # in which `[]` is of floats, as in NumPy


@numpy_function
def ravel_multi_index(
    multi_index: Any, dims: ShapeLike, mode: Any = "raise", order: str = "C"
) -> DeviceArray:
    """Return the positions in the flattened array, given the index along each axis."""
    function = "ravel_multi_index"
    lengths = normalize_shape(function, dims, dtypes.uint8)
    modes = [mode] * len(lengths) if isinstance(mode, str) else mode
    if not len(multi_index) == len(modes) == len(lengths):
        raise ValueError(f"{function}: dims {lengths} needs one index, and one mode, for each axis")
    step = -1 if as_order(function, order, "C", "CF") == "F" else 1
    flat: Any = np.int64(0)
    for given, length, rule in list(zip(multi_index, lengths, modes, strict=True))[::step]:
        flat = within(function, _coordinate(function, given), length, rule) + flat * length
    return flat if lengths else as_result(asarray(flat))


@numpy_function
def diag_indices(n: int, ndim: int = 2) -> Indices:
    """Return the indices of the main diagonal of an array with `ndim` axes of length `n`."""
    return (creation.arange(n),) * ndim


@numpy_function
def diag_indices_from(arr: ArrayLike) -> Indices:
    """Return the indices of the main diagonal of a square matrix, or a cube."""
    if arr.ndim < 2 or len(set(arr.shape)) > 1:
        raise ValueError(f"diag_indices_from: arr has shape {arr.shape}, but must be square")
    return diag_indices(arr.shape[0], arr.ndim)


@numpy_function
def mask_indices(n: int, mask_func: Callable[..., Any], k: int = 0) -> Indices:
    """Return the indices of what `mask_func(matrix, k)` keeps of an `n` by `n` matrix of ones."""
    return nonzero(mask_func(creation.ones((n, n), dtype=dtypes.int64), k))


@numpy_function
def tril_indices(n: int, k: int = 0, m: int | None = None) -> Indices:
    """Return the indices of an `n` by `m` matrix that are on or below its `k`th diagonal."""
    rows, diagonal, columns = _diagonal("tril_indices", n, k, m)
    return _indices_of_runs("tril_indices", rows, 0, elementwise.clip(diagonal + 1, 0, columns))


@numpy_function
def triu_indices(n: int, k: int = 0, m: int | None = None) -> Indices:
    """Return the indices of an `n` by `m` matrix that are on or above its `k`th diagonal."""
    rows, diagonal, columns = _diagonal("triu_indices", n, k, m)
    starts = elementwise.clip(diagonal, 0, columns)
    return _indices_of_runs("triu_indices", rows, starts, columns - starts)


def _diagonal(function: str, n: int, k: int, m: int | None) -> tuple[DeviceArray, DeviceArray, int]:
    """Return the rows' numbers, the column at which a diagonal crosses each, and their length."""
    n, m = (max(as_integer(function, "a length", x), 0) for x in (n, n if m is None else m))
    rows = creation.arange(n)
    return rows, rows + max(-n, min(as_integer(function, "k", k), m)), m


def _indices_of_runs(
    function: str, rows: DeviceArray, starts: Any, lengths: DeviceArray
) -> Indices:
    device, ends = rows._device, statistics.cumulative_sum(lengths)
    shape = (int(ends[-1]) if ends.size else 0,)
    row, column = (new_view(function, device, shape, dtypes.int64) for _ in range(2))
    if row.size:
        device._engine.repeat(row, rows._view, lengths._view)
        device._engine.repeat(column, (starts + lengths - ends)._view, lengths._view)
        assign(device, column, term("add", column, Ramp(shape)))
    return wrap(device, row), wrap(device, column)


@numpy_function
def tril_indices_from(arr: ArrayLike, k: int = 0) -> Indices:
    """Return `tril_indices` for the shape of a matrix."""
    require_ndim("tril_indices_from", "arr", arr.shape, 2)
    return tril_indices(arr.shape[0], k, arr.shape[1])


@numpy_function
def triu_indices_from(arr: ArrayLike, k: int = 0) -> Indices:
    """Return `triu_indices` for the shape of a matrix."""
    require_ndim("triu_indices_from", "arr", arr.shape, 2)
    return triu_indices(arr.shape[0], k, arr.shape[1])


class ndenumerate:
    """An iterator over each index of an array, in row-major order, with the element there."""

    def __init__(self, arr: Any) -> None:
        self._array = asarray(arr)
        self._indices = ndindex(self._array.shape)

    def __iter__(self) -> Iterator[tuple[tuple[int, ...], DeviceArray]]:
        return self

    def __next__(self) -> tuple[tuple[int, ...], DeviceArray]:
        index = next(self._indices)
        return index, self._array[index]
