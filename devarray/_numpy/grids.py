"""Coordinate grids, and the objects that make arrays from subscripts."""

import math
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy import index_exp, s_

from devarray._api import creation, manipulation, searching
from devarray._array import DeviceArray
from devarray._core.ops import dtypes
from devarray._core.ops.dtypes import kind_of
from devarray._dispatch.checks import as_integers, require_choice, require_ndim
from devarray._dispatch.operands import SCALARS, promote
from devarray._extras.host_values import host_number
from devarray._extras.unsupported import UnsupportedError
from devarray._numpy.arguments import as_operand
from devarray._numpy.convention import ArrayLike, numpy_function
from devarray._numpy.creation import asarray, target_device
from devarray._numpy.creation import copy as copy_of
from devarray._numpy.filling import empty
from devarray._numpy.ranges import arange, linspace, real_number
from devarray._runtime.settings import default_device, get_default_device

__all__ = [
    "meshgrid", "indices", "fromfunction", "ix_",
    "mgrid", "ogrid", "r_", "c_", "s_", "index_exp",
]  # fmt: skip


def _crossed(vectors: list[DeviceArray]) -> tuple[DeviceArray, ...]:
    """Lay each array's elements along an axis of its own."""
    return tuple(
        manipulation.reshape(x, (1,) * axis + (x.size,) + (1,) * (len(vectors) - axis - 1))
        for axis, x in enumerate(vectors)
    )


@numpy_function
def meshgrid(
    *xi: ArrayLike, copy: bool = True, sparse: bool = False, indexing: str = "xy"
) -> tuple[DeviceArray, ...]:
    """Return a grid of coordinates for each vector. `"xy"` swaps the first two axes."""
    require_choice("meshgrid", "indexing", indexing, ("xy", "ij"))
    grids = _crossed(list(xi))
    if indexing == "xy" and len(xi) > 1:
        grids = tuple(manipulation.moveaxis(grid, 0, 1) for grid in grids)
    if not sparse:
        grids = manipulation.broadcast_arrays(*grids)
    return tuple(copy_of(grid, "C") for grid in grids) if copy else grids


def _dense(vectors: list[DeviceArray], dtype: Any) -> DeviceArray:
    out = empty((len(vectors), *(x.size for x in vectors)), dtype)
    for axis, line in enumerate(_crossed(vectors)):
        out[axis] = line
    return out


@numpy_function
def indices(dimensions: Iterable[int], dtype: Any = int, sparse: bool = False) -> Any:
    """Return each position's index along each axis, stacked, or as a tuple that broadcasts."""
    lengths = as_integers("indices", "dimensions", tuple(dimensions))
    if min(lengths, default=0) < 0:
        raise ValueError(f"indices: dimensions {lengths} must not be negative")
    vectors = [asarray(creation.arange(length), dtype) for length in lengths]
    return _crossed(vectors) if sparse else _dense(vectors, int if dtype is None else dtype)


def fromfunction(
    function: Callable[..., Any],
    shape: Iterable[int],
    *,
    dtype: Any = float,
    like: Any = None,
    **kwargs: Any,
) -> Any:
    """Return what `function` makes of an array of indices for each axis."""
    with default_device(target_device("fromfunction", None, like)):
        return function(*indices(shape, dtype), **kwargs)


@numpy_function
def ix_(*args: Any) -> tuple[DeviceArray, ...]:
    """Return index arrays that select every combination of the given indices or masks."""
    vectors = []
    for given in args:
        x = asarray(given)
        require_ndim("ix_", "an index", x.shape, 1)
        if x.size == 0 and not hasattr(given, "dtype"):
            x = asarray(x, dtypes.int64)
        vectors.append(searching.nonzero(x)[0] if kind_of(x.dtype) == "b" else x)
    return _crossed(vectors)


def _bounds(function: str, piece: Any) -> tuple[Any, Any, Any]:
    """Return a slice's start, stop and step, as scalars on the host."""
    if not isinstance(piece, slice) or piece.stop is None:
        raise TypeError(f"{function}: expected a slice with a stop, not {piece!r}")
    start, stop, step = map(host_number, (piece.start, piece.stop, piece.step))
    return 0 if start is None else start, stop, 1 if step is None else step


def _is_count(step: Any) -> bool:
    return isinstance(step, (complex, np.complexfloating))


class _Grid:
    """Subscript it with a slice for each axis. A step such as `5j` is a count, stop included."""

    def __init__(self, name: str, sparse: bool) -> None:
        self._name, self._sparse = name, sparse

    def __getitem__(self, key: Any) -> Any:
        axes = [_bounds(self._name, piece) for piece in (key if type(key) is tuple else (key,))]
        numbers = [abs(n) if _is_count(n) else n for bounds in axes for n in bounds]
        dtype = promote(self._name, get_default_device(), 0, *numbers)
        if type(key) is not tuple and not _is_count(axes[0][2]):
            return arange(*axes[0])
        vectors = [asarray(self._line(*bounds, dtype), dtype) for bounds in axes]
        if type(key) is not tuple:
            return vectors[0]
        return _crossed(vectors) if self._sparse else _dense(vectors, dtype)

    def _line(self, start: Any, stop: Any, step: Any, dtype: Any) -> DeviceArray:
        start, stop = real_number(self._name, start), real_number(self._name, stop)
        if _is_count(step):
            count = int(abs(step))
            step = (stop - start) / max(count - 1, 1)
        else:
            step = real_number(self._name, step)
            count = math.ceil((stop - start) / step)
        line: DeviceArray = creation.arange(count, dtype=dtype) * step + start
        return line


class _Joiner:
    """Subscript it with arrays, numbers and slices, to join them.

    A leading string gives the axis, then the least number of axes that each piece is given, and
    then where among those its own go: `r_["0,2,-1", a, b]`.
    """

    def __init__(self, name: str, *defaults: int) -> None:
        self._name, self._defaults = name, defaults

    def __getitem__(self, key: Any) -> DeviceArray:
        items = key if isinstance(key, tuple) else (key,)
        settings = self._defaults
        if items and isinstance(items[0], str):
            given = self._read_settings(items[0])
            settings, items = (*given, *settings[len(given) :]), items[1:]
        if any(isinstance(item, str) for item in items):
            raise ValueError(f"{self._name}: a string of settings must come first")
        return _joined(self._name, items, *settings)

    def _read_settings(self, text: str) -> tuple[int, ...]:
        if text in ("r", "c"):
            raise UnsupportedError(f"{self._name}: {text!r} makes a matrix, which is not supported")
        try:
            return tuple(map(int, text.split(",", 2)))
        except ValueError:
            raise ValueError(f"{self._name}: {text!r} is not up to three integers") from None


@numpy_function
def _joined(name: str, items: tuple[Any, ...], axis: int, least: int, place: int) -> DeviceArray:
    device = get_default_device()
    operands = [
        _range(*_bounds(name, item)) if isinstance(item, slice) else as_operand(name, device, item)
        for item in items
    ]
    dtype = promote(name, device, *operands) if operands else None
    pieces = []
    for operand in operands:
        x = asarray(operand, dtype) if isinstance(operand, SCALARS) else operand
        added = max(least - x.ndim, 0)
        before = place + added + 1 if place < 0 else min(place, added)
        pieces.append(manipulation.reshape(x, (1,) * before + x.shape + (1,) * (added - before)))
    return manipulation.concat(pieces, axis=axis)


def _range(start: Any, stop: Any, step: Any) -> Any:
    return linspace(start, stop, int(abs(step))) if _is_count(step) else arange(start, stop, step)


mgrid = _Grid("mgrid", sparse=False)
ogrid = _Grid("ogrid", sparse=True)
r_ = _Joiner("r_", 0, 1, -1)
c_ = _Joiner("c_", -1, 2, 0)
