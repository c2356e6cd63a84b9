"""Functions that rearrange an array, as a view wherever its layout allows, or join several."""

from collections.abc import Sequence
from math import prod

import numpy as np

from devarray._array import DeviceArray, view_of, wrap
from devarray._core.memory.layout import MAX_DIMENSIONS, MAX_SIZE, with_extent
from devarray._core.memory.results import order_of, result_in_order
from devarray._core.memory.view import Ramp, View
from devarray._core.ops import dtypes
from devarray._core.ops.dtypes import DType, uint8
from devarray._core.ops.expression import cast
from devarray._dispatch.checks import (
    Axes,
    ShapeLike,
    as_count,
    as_integers,
    broadcast_shape,
    check_shape,
    normalize_axes,
    normalize_axis,
    normalize_shape,
    require_broadcast,
    require_kind,
)
from devarray._dispatch.compute import (
    assign,
    contiguous,
    copied,
    new_view,
    reduce,
    reshaped,
    taking_after,
)
from devarray._dispatch.deferral import defer_copy
from devarray._dispatch.operands import SCALARS, are_together, as_array, as_arrays, promote
from devarray._runtime.device import Device

_ROLLED_AT_ONCE = 3  # axes, each of which doubles the number of pieces to copy


def broadcast_shapes(*shapes: tuple[int, ...]) -> tuple[int, ...]:
    """Return the shape that `shapes` broadcast to."""
    checked = [normalize_shape("broadcast_shapes", shape, uint8) for shape in shapes]
    return broadcast_shape("broadcast_shapes", *checked)


def broadcast_to(x: DeviceArray, /, shape: ShapeLike) -> DeviceArray:
    """Return a read-only view of `x` in `shape`."""
    x = as_array("broadcast_to", x)
    shape = normalize_shape("broadcast_to", shape, x.dtype)
    require_broadcast("broadcast_to", x.shape, shape)
    return view_of(x, x._view.broadcast_to(shape), writable=False)


def broadcast_arrays(*arrays: DeviceArray) -> tuple[DeviceArray, ...]:
    """Return views of `arrays` in their common shape. Those that had to grow are read-only."""
    checked = as_arrays("broadcast_arrays", **{f"array {n}": x for n, x in enumerate(arrays)})
    shape = broadcast_shape("broadcast_arrays", *(x.shape for x in checked))
    return tuple(
        x._derive(x._view.broadcast_to(shape)) if x.size == prod(shape) else broadcast_to(x, shape)
        for x in checked
    )


def expand_dims(x: DeviceArray, /, axis: int | Sequence[int] = 0) -> DeviceArray:
    """Return a view with an axis of length 1 at each position, counted in the result."""
    x = as_array("expand_dims", x)
    added = as_integers("expand_dims", "axis", axis)
    ndim = x.ndim + len(added)
    shape = list(x.shape)
    for position in sorted(normalize_axes("expand_dims", added, ndim)):
        shape.insert(position, 1)
    return x._derive(x._view.reshape(check_shape("expand_dims", tuple(shape), x.dtype)))


def squeeze(x: DeviceArray, /, axis: int | Sequence[int]) -> DeviceArray:
    """Return a view without the given axes, which must have length 1."""
    x = as_array("squeeze", x)
    view = x._view
    given = [a for a, extent in enumerate(x.shape) if extent == 1] if axis is None else axis
    for dropped in sorted(normalize_axes("squeeze", given, x.ndim), reverse=True):
        if x.shape[dropped] != 1:
            raise ValueError(f"squeeze: axis {dropped} has length {x.shape[dropped]}, not 1")
        view = view.select(dropped, 0)
    return x._derive(view)


def flip(x: DeviceArray, /, *, axis: Axes = None) -> DeviceArray:
    """Return a view that runs backwards along the given axes, or along all."""
    x = as_array("flip", x)
    view = x._view
    for flipped in normalize_axes("flip", axis, x.ndim):
        view = view.slice(flipped, None, None, -1)
    return x._derive(view)


def permute_dims(x: DeviceArray, /, axes: Sequence[int]) -> DeviceArray:
    """Return a view whose axis `i` is axis `axes[i]` of `x`."""
    x = as_array("permute_dims", x)
    order = normalize_axes("permute_dims", as_integers("permute_dims", "axes", axes), x.ndim)
    if len(order) != x.ndim:
        raise ValueError(f"permute_dims: axes {axes} do not name all {x.ndim} axes")
    return x._derive(x._view.permute(order))


def matrix_transpose(x: DeviceArray, /) -> DeviceArray:
    """Return a view with the last two axes swapped."""
    x = as_array("matrix_transpose", x)
    if x.ndim < 2:
        raise ValueError(f"matrix_transpose: x has shape {x.shape}, but needs at least 2 axes")
    return x._derive(x._view.transposed())


def moveaxis(
    x: DeviceArray, source: int | Sequence[int], destination: int | Sequence[int], /
) -> DeviceArray:
    """Return a view with the `source` axes at `destination`, and the others in their order."""
    x = as_array("moveaxis", x)
    moved = normalize_axes("moveaxis", as_integers("moveaxis", "source", source), x.ndim)
    places = normalize_axes("moveaxis", as_integers("moveaxis", "destination", destination), x.ndim)
    if len(moved) != len(places):
        raise ValueError(
            f"moveaxis: source {source} and destination {destination} differ in length"
        )
    order = [axis for axis in range(x.ndim) if axis not in moved]
    for place, axis in sorted(zip(places, moved, strict=True)):
        order.insert(place, axis)
    return x._derive(x._view.permute(order))


def reshape(x: DeviceArray, /, shape: ShapeLike, *, copy: bool | None = None) -> DeviceArray:
    """Return the elements of `x`, in row-major order, in `shape`. One length may be -1."""
    x = as_array("reshape", x)
    asked = new_shape = as_integers("reshape", "shape", shape)
    if asked.count(-1) == 1 and (known := -prod(asked)) > 0:
        new_shape = tuple([x.size // known if extent == -1 else extent for extent in asked])
    if prod(new_shape) != x.size or (new_shape and min(new_shape) < 0):
        raise ValueError(f"reshape: an array of shape {x.shape} cannot have shape {asked}")
    if 0 in new_shape or len(new_shape) > MAX_DIMENSIONS:  # or it is as big as `x`, and no more
        check_shape("reshape", new_shape, x.dtype)
    if copy is False and x._is_value:
        raise ValueError(
            "reshape: a value such as x[i] has no views; use x[i, ...], or allow a copy"
        )
    data = x._contents if x.size > 1 else x._view
    if not copy and (view := data.try_reshape(new_shape)):
        return x._derive(view) if isinstance(view, View) else view_of(x, view)
    if copy is False:
        raise ValueError(f"reshape: this view cannot have shape {asked} without a copy")
    if (ordered := defer_copy(x, row_major=True)) is None:
        ordered = wrap(x._device, copied(x._device, x._view))
    return view_of(ordered, ordered._contents.reshape(new_shape))


def unstack(x: DeviceArray, /, *, axis: int = 0) -> tuple[DeviceArray, ...]:
    """Return a view of each position along `axis`, or the elements of a 1-D array."""
    x = as_array("unstack", x)
    axis = normalize_axis("unstack", axis, x.ndim)
    return tuple(x._item(index, axis) for index in range(x.shape[axis]))


def concat(arrays: Sequence[DeviceArray], /, *, axis: int | None = 0) -> DeviceArray:
    """Join arrays along an existing axis, or with `axis=None`, end to end once flattened."""
    device, views = _pieces("concat", arrays)
    if axis is None:
        return _join("concat", device, [reshaped(device, v, (v.size,)) for v in views], 0)
    if not (first := views[0].shape):
        raise ValueError("concat: 0-d arrays have no axis to join along; use stack()")
    axis = normalize_axis("concat", axis, len(first))
    for view in views:
        if (shape := view.shape) != first and (
            len(shape) != len(first) or with_extent(shape, axis, first[axis]) != first
        ):
            raise ValueError(f"concat: shapes {first} and {shape} must match but for axis {axis}")
    return _join("concat", device, views, axis)


def stack(arrays: Sequence[DeviceArray], /, *, axis: int = 0) -> DeviceArray:
    """Join arrays of one shape along a new axis."""
    device, views = _pieces("stack", arrays)
    first = views[0].shape
    for view in views:
        if view.shape != first:
            raise ValueError(f"stack: shapes {first} and {view.shape} must be the same")
    axis = normalize_axis("stack", axis, len(first) + 1)
    shape = (*first[:axis], 1, *first[axis:])
    views = [v.restride(shape, (*v.strides[:axis], 0, *v.strides[axis:])) for v in views]
    return _join("stack", device, views, axis)


def _pieces(function: str, arrays: Sequence[DeviceArray]) -> tuple[Device, list[View]]:
    if not isinstance(arrays, (list, tuple, Sequence, DeviceArray)):
        raise TypeError(f"{function}: arrays must be a list or tuple, not {type(arrays).__name__}")
    if len(arrays) == 0:
        raise ValueError(f"{function}: give at least one array")
    if not are_together(arrays):
        arrays = as_arrays(function, **{f"array {n}": x for n, x in enumerate(arrays)})
    return arrays[0]._device, [x._view for x in arrays]


def _join(function: str, device: Device, views: list[View], axis: int) -> DeviceArray:
    dtype: DType | None = views[0].dtype
    length = 0
    for view in views:
        length += view.shape[axis]
        if view.dtype is not dtype:
            dtype = None
    if dtype is None:
        dtype = promote(function, device, *{view.dtype for view in views})
    if len(views[0].shape) == 1:
        out = new_view(function, device, (length,), dtype)
    else:
        shape = check_shape(function, with_extent(views[0].shape, axis, length), dtype)
        out = result_in_order(device._context, shape, dtype, order_of(views))
    device._engine.concat(out, views, axis)
    return wrap(device, out)


def roll(x: DeviceArray, /, shift: int | Sequence[int], *, axis: Axes = None) -> DeviceArray:
    """Shift elements along axes, bringing those that leave one end in at the other."""
    x = as_array("roll", x)
    device = x._device
    view = reshaped(device, x._view, (x.size,)) if axis is None else x._view
    axes = as_integers("roll", "axis", 0 if axis is None else axis)
    shifts = as_integers("roll", "shift", shift)
    if len(shifts) == 1:
        shifts *= len(axes)
    elif len(axes) == 1:
        axes *= len(shifts)
    if len(shifts) != len(axes):
        raise ValueError(f"roll: shift {shift} and axis {axis} differ in length")
    cuts = [0] * view.ndim
    for rolled, steps in zip(axes, shifts, strict=True):
        rolled = normalize_axis("roll", rolled, view.ndim)
        cuts[rolled] = (cuts[rolled] - steps) % (view.shape[rolled] or 1)
    moved = [(rolled, cut) for rolled, cut in enumerate(cuts) if cut]
    for first in range(0, len(moved), _ROLLED_AT_ONCE):
        out = result_in_order(device._context, view.shape, view.dtype, order_of([view]))
        _roll_into(device, out, view, moved[first : first + _ROLLED_AT_ONCE])
        view = out
    if not moved:
        view = copied(device, view)
    return wrap(
        device, view.reshape(x.shape) if axis is None else taking_after(device, view, x._view)
    )


def _roll_into(device: Device, out: View, view: View, cuts: list[tuple[int, int]]) -> None:
    if not cuts:
        assign(device, out, view)
        return
    (axis, cut), *others = cuts
    _roll_into(device, out.slice(axis, 0, -cut), view.slice(axis, cut, None), others)
    _roll_into(device, out.slice(axis, -cut, None), view.slice(axis, 0, cut), others)


def tile(x: DeviceArray, repetitions: ShapeLike, /) -> DeviceArray:
    """Repeat the whole of `x` along each axis. The shorter of the two is padded on the left."""
    x = as_array("tile", x)
    counts = as_integers("tile", "repetitions", repetitions)
    if min(counts, default=0) < 0:
        raise ValueError(f"tile: repetitions {counts} must not be negative")
    counts = (1,) * (x.ndim - len(counts)) + counts
    view = x._view.broadcast_to((1,) * (len(counts) - x.ndim) + x.shape)
    shape = tuple(count * extent for count, extent in zip(counts, view.shape, strict=True))
    check_shape("tile", shape, x.dtype)
    tiles = view.restride(
        tuple(n for pair in zip(counts, view.shape, strict=True) for n in pair),
        tuple(step for stride in view.strides for step in (0, stride)),
    )
    return wrap(x._device, copied(x._device, tiles).reshape(shape))


def repeat(
    x: DeviceArray, repeats: int | DeviceArray, /, *, axis: int | None = None
) -> DeviceArray:
    """Repeat each element along `axis`, or of the flattened array, by one count or by its own."""
    counts = None
    if isinstance(repeats, SCALARS):
        x = as_array("repeat", x)
    else:
        x, counts = as_arrays("repeat", x=x, repeats=repeats)
    device = x._device
    view = reshaped(device, x._view, (x.size,)) if axis is None else x._view
    axis = normalize_axis("repeat", 0 if axis is None else axis, view.ndim)
    if counts is not None:
        require_kind("repeat", counts.dtype, dtypes.INTEGER, "repeats")
        require_broadcast("repeat", counts.shape, (view.shape[axis],))
        if counts.size != 1:
            return _repeat_each(device, view, axis, counts._view)
        repeats = counts.item()
    times = as_count("repeat", "repeats", repeats)
    shape = check_shape("repeat", with_extent(view.shape, axis, view.shape[axis] * times), x.dtype)
    runs = view.restride(
        (*view.shape[: axis + 1], times, *view.shape[axis + 1 :]),
        (*view.strides[: axis + 1], 0, *view.strides[axis + 1 :]),
    )
    return wrap(device, copied(device, runs).reshape(shape))


def _repeat_each(device: Device, view: View, axis: int, counts: View) -> DeviceArray:
    if counts.size == 0:
        return wrap(device, copied(device, view))
    context, engine = device._context, device._engine
    counts = contiguous(device, counts)
    unsigned = counts.reinterpret(dtypes.UNSIGNED_OF_SIZE[counts.dtype.itemsize])
    most = reduce(device, "max", unsigned, counts.shape, (0,)).item()  # a negative count, if any
    if most > min(MAX_SIZE // counts.size, np.iinfo(counts.dtype).max):
        raise ValueError("repeat: repeats must be neither negative nor too big for a 64-bit size")
    total = reduce(device, "sum", cast(counts, dtypes.int64), counts.shape, (0,)).item()
    out = new_view("repeat", device, with_extent(view.shape, axis, total), view.dtype)
    if out.size and view.size == counts.size:
        engine.repeat(out.reshape((total,)), contiguous(device, view).reshape(counts.shape), counts)
    elif out.size:
        positions, sources = (context.empty((n,), dtypes.int64) for n in (counts.size, total))
        assign(device, positions, Ramp(counts.shape))
        engine.repeat(sources, positions, counts)
        engine.gather(out, view, axis, [sources])
    return wrap(device, out)
