"""Selecting by a mask, for `nonzero` and for indexing."""

import numpy as np

from devarray._core.memory.view import View
from devarray._core.ops import dtypes
from devarray._core.ops.expression import term
from devarray._dispatch.compute import assign, compute, contiguous
from devarray._runtime.device import Device


def nonzero_indices(device: Device, view: View) -> list[View]:
    positions = compacted(device, view, None)
    if view.ndim == 1:
        return [positions]
    indices: list[View] = []
    for extent in view.shape[:0:-1]:  # a remainder would be a second division
        length = np.int64(extent or 1)
        rest = compute(device, term("floor_divide", positions, length), positions.shape)._view
        assign(device, positions, term("subtract", positions, term("multiply", rest, length)))
        indices.append(positions)
        positions = rest
    return [positions, *reversed(indices)]


def compacted(device: Device, mask: View, source: View | None) -> View:
    """Return the elements of `source`, or their flat positions, where `mask` is not zero."""
    if mask.size == 0:
        return device._context.empty((0,), dtypes.int64 if source is None else source.dtype)
    flags = flattened(device, mask, dtypes.bool_)
    return device._engine.compact(flags, source and flattened(device, source))


def flattened(device: Device, view: View, dtype: dtypes.DType | None = None) -> View:
    """Return the elements as a dense row, which is a copy if it must be."""
    dense = contiguous(device, view, dtype)
    return dense if dense.strides == (1,) else dense.restride((view.size,), (1,))
