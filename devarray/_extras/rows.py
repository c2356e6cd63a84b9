"""Treating the axes that a function works along as the rows of a matrix."""

from math import prod

from devarray._api.manipulation import moveaxis, permute_dims, reshape
from devarray._array import DeviceArray, wrap
from devarray._core.memory.layout import Shape
from devarray._dispatch.compute import contiguous
from devarray._extras.grouping.views import picked, taken


def as_rows(x: DeviceArray, axes: tuple[int, ...]) -> tuple[DeviceArray, Shape]:
    """Return `x` with `axes` merged into rows, and the shape that its other axes had."""
    kept = tuple(axis for axis in range(x.ndim) if axis not in axes)
    outer = tuple(x.shape[axis] for axis in kept)
    length = prod(x.shape[axis] for axis in axes)
    return reshape(permute_dims(x, kept + axes), (prod(outer), length)), outer


def from_rows(rows: DeviceArray, outer: Shape, axis: int) -> DeviceArray:
    """Undo `as_rows` of one axis, whose length may have changed."""
    return row_major(moveaxis(reshape(rows, (*outer, rows.shape[1])), -1, axis))


def row_major(x: DeviceArray) -> DeviceArray:
    """Return a result laid out as NumPy's is, so that a later `ravel` is a view here too."""
    return wrap(x._device, contiguous(x._device, x._view))


def pick(rows: DeviceArray, indices: DeviceArray) -> DeviceArray:
    """Return `rows[i, indices[i, j]]`. The indices are our own, so nothing waits to check them."""
    places = indices._view.broadcast_to((rows.shape[0], indices.shape[1]))
    return wrap(rows._device, picked(rows._device, rows._view, places))


def take_rows(x: DeviceArray, indices: DeviceArray) -> DeviceArray:
    """Take rows by indices of our own, so that nothing waits to check them."""
    return wrap(x._device, taken(x._device, x._view, indices._view))
