"""`take` and `take_along_axis`."""

from typing import Literal

import numpy as np

from devarray._array import DeviceArray, wrap, wrap_result
from devarray._core.memory.layout import with_extent
from devarray._core.memory.view import Ramp, View
from devarray._core.ops import dtypes
from devarray._core.ops.dtypes import kind_of
from devarray._core.ops.expression import Value, cast, term
from devarray._dispatch.checks import broadcast_shape, normalize_axis, require_choice, require_kind
from devarray._dispatch.compute import compute, new_view, reshaped
from devarray._dispatch.index_arrays import Index, Indices, check_bounds, index_array
from devarray._dispatch.operands import as_array


def take(
    x: DeviceArray,
    indices: Indices,
    /,
    *,
    axis: int | None = None,
    mode: Literal["raise", "clip"] = "raise",
) -> DeviceArray:
    """Return the elements at `indices` along `axis`, or of the flattened array.

    With `"raise"`, negative indices count from the end, and one out of range raises `IndexError`;
    that check waits for the device. `"clip"` never waits: as in NumPy, it moves each index to the
    nearest from 0 to the last.
    """
    x = as_array("take", x)
    require_choice("take", "mode", mode, ("raise", "clip"))
    device = x._device
    source = reshaped(device, x._view, (x.size,)) if axis is None else x._view
    axis = normalize_axis("take", 0 if axis is None else axis, source.ndim)
    picks, host = index_array("take", x, indices)
    require_kind("take", picks.dtype, dtypes.INTEGER, "indices")
    length = source.shape[axis]
    if mode == "clip" and length:
        picks = compute(device, _clipped(picks, length), picks.shape)._view
    else:
        check_bounds("take", device, [Index(picks, axis, length, host)])
    shape = (*source.shape[:axis], *picks.shape, *source.shape[axis + 1 :])
    out = new_view("take", device, shape, x.dtype)
    if out.size:
        device._engine.gather(out, source, axis, [picks])
    return wrap_result(device, out)


def _clipped(indices: View, length: int) -> Value:
    last = min(length - 1, np.iinfo(indices.dtype).max)
    above_zero = term("maximum", indices, indices.dtype.type(0))
    return cast(term("minimum", above_zero, indices.dtype.type(last)), dtypes.int64)


def take_along_axis(x: DeviceArray, indices: Indices, /, *, axis: int = -1) -> DeviceArray:
    """Pick along `axis` with an index for each position. The other axes broadcast."""
    function = "take_along_axis"
    x = as_array(function, x)
    axis = normalize_axis(function, axis, x.ndim)
    picks, host = index_array(function, x, indices)
    if kind_of(picks.dtype) == "b":
        raise IndexError(f"{function}: indices must be integers, not bools")
    if picks.ndim != x.ndim:
        raise ValueError(f"{function}: x has {x.ndim} axes but indices has {picks.ndim}")
    try:
        shape = broadcast_shape(function, with_extent(x.shape, axis, 1), picks.shape)
    except ValueError:
        raise IndexError(
            f"{function}: shapes {x.shape} and {picks.shape} do not broadcast beside axis {axis}"
        ) from None
    out = new_view(function, x._device, shape, x.dtype)
    if out.size:
        check_bounds(function, x._device, [Index(picks, axis, x.shape[axis], host)])
        source = x._view.broadcast_to(with_extent(shape, axis, x.shape[axis]))
        coordinates: list[View | Ramp] = [Ramp.along(shape, other) for other in range(x.ndim)]
        coordinates[axis] = picks.broadcast_to(shape)
        x._device._engine.gather(out, source, 0, coordinates)
    return wrap(x._device, out)
