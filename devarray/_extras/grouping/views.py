"""Steps on views that grouping, joining and selection share. Their indices are not checked."""

from collections.abc import Sequence

from devarray._core.memory.scratch import Scratch
from devarray._core.memory.view import Ramp, View
from devarray._core.ops.dtypes import DType, HostArray, int32, int64, working_float
from devarray._core.ops.expression import Value, cast, lower
from devarray._dispatch.compute import assign, contiguous
from devarray._runtime.device import Device


def index_dtype(count: int) -> DType:
    """Return a dtype that holds up to `count`. The narrower saves both time and memory."""
    return int32 if count < 1 << 31 else int64


def stored(device: Device, value: Value, shape: tuple[int, ...]) -> View:
    """Return a new row-major array of `value`."""
    out = device._context.empty(shape, value.dtype)
    assign(device, out, value)
    return out


def taken(device: Device, source: View, indices: View) -> View:
    """Return `source[indices]`."""
    out = device._context.empty((*indices.shape, *source.shape[1:]), source.dtype)
    if out.size:
        device._engine.gather(out, source, 0, [indices])
    return out


def picked(device: Device, lines: View, indices: View) -> View:
    """Return `lines[i, indices[i, ...]]`."""
    out = device._context.empty(indices.shape, lines.dtype)
    if out.size:
        device._engine.gather(out, lines, 0, (Ramp.along(indices.shape, 0), indices))
    return out


def joined(device: Device, pieces: Sequence[View]) -> View:
    """Return the rows of pieces, one after another, which have one dtype."""
    rows = sum(piece.shape[0] for piece in pieces)
    out = device._context.empty((rows, *pieces[0].shape[1:]), pieces[0].dtype)
    device._engine.concat(out, pieces, 0)
    return out


def extremes(device: Device, view: View) -> View:
    """Return the least and the greatest element, which if they are read is one wait."""
    out = device._context.empty((2,), working_float(view.dtype))
    expression, operands = lower([cast(view, out.dtype)])
    device._engine.reduce("min", expression, out.select(0, 0), operands)
    device._engine.reduce("max", expression, out.select(0, 1), operands)
    return contiguous(device, out, view.dtype)


def read_extremes(device: Device, view: View) -> HostArray:
    return device._context.read(extremes(device, view))


def offsets(device: Device, counts: View) -> View:
    """Return 0, and then the int64 running sums of 1-D counts or flags."""
    out, line = device._context.empty((counts.size + 1,), int64), (1, counts.size, 1)
    assign(device, out.slice(0, 0, 1), int64.type(0))
    sums = out.slice(0, 1, None).reshape(line)
    device._engine.scan("sum", sums, counts.reshape(line), Scratch(device._context))
    return out


def stable_order(device: Device, keys: View) -> View:
    """Return the indices that sort each row of a contiguous matrix."""
    order = device._context.empty(keys.shape, int64)
    device._engine.sort(keys, None, order, False, Scratch(device._context))
    return order


def sort_in_place(device: Device, keys: View, descending: bool = False) -> View:
    """Sort the rows too, which takes less memory than `stable_order`, and return what that does."""
    order = device._context.empty(keys.shape, int64)
    device._engine.sort(keys, keys, order, descending, Scratch(device._context))
    return order
