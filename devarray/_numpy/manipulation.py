"""Rearranging one array, as a view wherever NumPy gives one."""

from collections.abc import Iterator, Sequence
from math import prod
from typing import Any

from numpy.exceptions import AxisError

from devarray._api import manipulation
from devarray._array import DeviceArray
from devarray._core.memory.layout import Shape
from devarray._dispatch.checks import (
    Axes,
    ShapeLike,
    as_integer,
    as_integers,
    normalize_axes,
    normalize_axis,
)
from devarray._extras import transposition
from devarray._numpy.arguments import at_least
from devarray._numpy.convention import ArrayLike, numpy_function
from devarray._numpy.memory_order import as_order, reads_columns_first

__all__ = [
    "reshape", "ravel", "squeeze", "expand_dims", "atleast_1d", "atleast_2d", "atleast_3d",
    "transpose", "permute_dims", "matrix_transpose", "swapaxes", "moveaxis", "rollaxis",
    "flip", "fliplr", "flipud", "rot90", "roll",
    "broadcast", "broadcast_to", "broadcast_arrays", "broadcast_shapes",
]  # fmt: skip


@numpy_function
def reshape(
    a: ArrayLike, /, shape: ShapeLike, order: str | None = "C", *, copy: bool | None = None
) -> DeviceArray:
    """Return the elements in `shape`, read and placed in `order`. One length may be -1."""
    order, lengths = as_order("reshape", order, "C", "CFA"), as_integers("reshape", "shape", shape)
    if reads_columns_first("reshape", a, order):
        return manipulation.reshape(a.T, lengths[::-1], copy=copy).T
    return manipulation.reshape(a, lengths, copy=copy)


@numpy_function
def ravel(a: ArrayLike, order: str | None = "C") -> DeviceArray:
    """Return the elements along one axis, as a view only if they are contiguous."""
    if reads_columns_first("ravel", a, as_order("ravel", order, "C")):
        a = a.T
    return manipulation.reshape(a, -1, copy=None if a._view.contiguous else True)


@numpy_function
def squeeze(a: ArrayLike, axis: Axes = None) -> DeviceArray:
    """Return a view without the given axes of length 1, or without all of them."""
    if axis is None or (a.ndim == 0 and axis in (0, -1)):
        axis = [n for n, length in enumerate(a.shape) if length == 1]
    return manipulation.squeeze(a, axis)


@numpy_function
def expand_dims(a: ArrayLike, axis: int | Sequence[int]) -> DeviceArray:
    """Return a view with an axis of length 1 at each position, counted in the result."""
    return manipulation.expand_dims(a, axis)


def _one_or_all(arrays: list[DeviceArray]) -> Any:
    return arrays[0] if len(arrays) == 1 else tuple(arrays)


@numpy_function
def atleast_1d(*arys: ArrayLike) -> Any:
    """Return each array with at least one axis: a tuple, if there are several."""
    return _one_or_all([at_least(x, 1) for x in arys])


@numpy_function
def atleast_2d(*arys: ArrayLike) -> Any:
    """Return each array with at least two axes. A vector becomes a row."""
    return _one_or_all([at_least(x, 2) for x in arys])


@numpy_function
def atleast_3d(*arys: ArrayLike) -> Any:
    """Return each array with at least three axes. A row or a matrix gains a last one."""
    return _one_or_all([x if x.ndim > 2 else at_least(x, 2)[..., None] for x in arys])


@numpy_function
def transpose(a: ArrayLike, axes: Sequence[int] | None = None) -> DeviceArray:
    """Return a view with the axes in the order given, or else reversed."""
    return transposition.transpose(a, axes)


permute_dims = transpose


@numpy_function
def matrix_transpose(x: ArrayLike, /) -> DeviceArray:
    """Return a view with the last two axes swapped."""
    return manipulation.matrix_transpose(x)


@numpy_function
def swapaxes(a: ArrayLike, axis1: int, axis2: int) -> DeviceArray:
    """Return a view with two axes exchanged."""
    first, second = (normalize_axis("swapaxes", axis, a.ndim) for axis in (axis1, axis2))
    axes = list(range(a.ndim))
    axes[first], axes[second] = second, first
    return a._derive(a._view.permute(axes))


@numpy_function
def moveaxis(
    a: ArrayLike, source: int | Sequence[int], destination: int | Sequence[int]
) -> DeviceArray:
    """Return a view with the `source` axes at `destination`, and the others in their order."""
    return manipulation.moveaxis(a, source, destination)


@numpy_function
def rollaxis(a: ArrayLike, axis: int, start: int = 0) -> DeviceArray:
    """Return a view with `axis` moved to just before the axis `start`."""
    axis = normalize_axis("rollaxis", axis, a.ndim)
    if not -a.ndim <= (before := as_integer("rollaxis", "start", start)) <= a.ndim:
        raise AxisError(f"rollaxis: start {start} is out of range for {a.ndim} dimensions")
    before += a.ndim if before < 0 else 0
    return manipulation.moveaxis(a, axis, before - (axis < before))


@numpy_function
def flip(m: ArrayLike, axis: Axes = None) -> DeviceArray:
    """Return a view that runs backwards along the given axes, or along all."""
    flipped = manipulation.flip(m, axis=axis)
    return flipped if m.ndim else m[()]


@numpy_function
def fliplr(m: ArrayLike) -> DeviceArray:
    """Return a view with the columns in reverse."""
    return manipulation.flip(m, axis=normalize_axis("fliplr", 1, m.ndim))


@numpy_function
def flipud(m: ArrayLike) -> DeviceArray:
    """Return a view with the rows in reverse."""
    return manipulation.flip(m, axis=normalize_axis("flipud", 0, m.ndim))


@numpy_function
def rot90(m: ArrayLike, k: int = 1, axes: Sequence[int] = (0, 1)) -> DeviceArray:
    """Return a view turned by `k` right angles, from the first of `axes` towards the second."""
    plane = normalize_axes("rot90", tuple(axes), m.ndim)
    if len(plane) != 2:
        raise ValueError(f"rot90: axes is {axes}, but must name two")
    turns = as_integer("rot90", "k", k) % 4
    flipped = manipulation.flip(m, axis=((), plane[1:], plane, plane[:1])[turns])
    return swapaxes(flipped, *plane) if turns % 2 else flipped


@numpy_function
def roll(a: ArrayLike, shift: int | Sequence[int], axis: Axes = None) -> DeviceArray:
    """Shift elements along axes, bringing those that leave one end in at the other."""
    return manipulation.roll(a, shift, axis=axis)


@numpy_function
def broadcast_to(array: ArrayLike, shape: ShapeLike, subok: bool = False) -> DeviceArray:
    """Return a read-only view in `shape`."""
    return manipulation.broadcast_to(array, shape)


@numpy_function
def broadcast_arrays(*args: ArrayLike, subok: bool = False) -> tuple[DeviceArray, ...]:
    """Return views in the arrays' common shape. Those that had to grow are read-only."""
    return manipulation.broadcast_arrays(*args)


def broadcast_shapes(*args: Any) -> Shape:
    """Return the shape that the given shapes broadcast to."""
    return manipulation.broadcast_shapes(*args)


class broadcast:
    """The common shape of some arrays, and an iterator over tuples of their elements."""

    def __init__(self, *arrays: Any) -> None:
        self._arrays = broadcast_arrays(*arrays)
        self.shape: Shape = self._arrays[0].shape if arrays else ()
        self.ndim = self.nd = len(self.shape)
        self.size = prod(self.shape)
        self.numiter = len(arrays)
        self.index = 0

    @property
    def iters(self) -> tuple[Iterator[DeviceArray], ...]:
        """An iterator over each array's elements, once broadcast."""
        return tuple(x.flat for x in self._arrays)

    def reset(self) -> None:
        """Go back to the first elements."""
        self.index = 0

    def __iter__(self) -> Iterator[tuple[DeviceArray, ...]]:
        return self

    def __next__(self) -> tuple[DeviceArray, ...]:
        if self.index >= self.size:
            raise StopIteration
        lengths = self.shape
        position = tuple(self.index // prod(lengths[n + 1 :]) % lengths[n] for n in range(self.nd))
        self.index += 1
        return tuple(x[position] for x in self._arrays)
