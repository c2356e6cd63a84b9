"""What needs each group's values in order: ranks and quantiles."""

from itertools import pairwise
from math import nan

import numpy as np

from devarray._api.data_types import astype
from devarray._api.elementwise import isnan, maximum
from devarray._api.searching import where
from devarray._array import DeviceArray, wrap
from devarray._core.engine import Accumulation
from devarray._core.memory.layout import Shape
from devarray._core.memory.scratch import Scratch
from devarray._core.memory.view import Ramp, View
from devarray._core.ops.dtypes import DType, HostArray, int64, kind_of
from devarray._core.ops.expression import Value, cast, term
from devarray._dispatch.compute import assign, contiguous, copied
from devarray._extras import quantiles
from devarray._extras.grouping.partition import Partition
from devarray._extras.grouping.views import (
    index_dtype,
    offsets,
    picked,
    sort_in_place,
    stored,
    taken,
)
from devarray._runtime.device import Device

RANK_METHODS = ("average", "min", "max", "first", "dense")
# Quantiles are found for a part of the rows at a time, since sorting takes much memory for each.
_PARTS, FEWEST_ROWS_IN_A_PART = 8, 1 << 18


def _order_within_groups(
    partition: Partition, lines: View, codes: View, descending: bool = False
) -> View:
    """Return the indices that order each line by code, then value, with NaNs last.

    They are as narrow as holds the sum of two, to save memory.
    """
    device, dtype = partition.device, index_dtype(2 * lines.shape[1])
    by_value = contiguous(device, sort_in_place(device, copied(device, lines), descending), dtype)
    by_group = sort_in_place(device, taken(device, partition.narrowed(codes), by_value))
    return picked(device, by_value, by_group)


def estimates(
    partition: Partition,
    values: View,
    counts: View,
    fractions: HostArray,
    method: str,
    blend: quantiles.Blend,
    dtype: DType,
) -> View:
    """Return (fractions, groups, width) quantiles of the `counts` least values of each group."""
    device = partition.device
    out = device._context.empty((fractions.size, partition.count, values.shape[1]), dtype)
    q = quantiles.on_device(fractions, device)

    def estimate(ordered: View, starts: View, sizes: DeviceArray) -> View:
        def at(places: DeviceArray) -> DeviceArray:
            shape = (ordered.shape[0], *places.shape[1:])
            positions = stored(device, term("add", starts, places._view), shape)
            return wrap(device, picked(device, ordered, positions))

        below, above, weight = quantiles.neighbours(sizes, q, quantiles.METHODS[method])
        result = at(below)
        if method not in quantiles.PICKING:
            result = blend(*(astype(x, dtype, copy=False) for x in (result, at(above), weight)))
        if kind_of(values.dtype) == "f":
            result = where(isnan(at(maximum(sizes - 1, 0))), nan, result)  # NaNs sort last
        return result._view.permute((2, 1, 0))

    for (first, top), (stop, bottom) in pairwise(_cuts(partition)):
        ordered = _sorted_part(partition, values, top, bottom, stop - first)
        starts = offsets(device, partition.counts.slice(0, first, stop)).slice(0, None, -1)
        sizes = contiguous(device, counts.slice(0, first, stop).transposed(), int64)
        found = estimate(ordered, starts.reshape((starts.size, 1)), wrap(device, sizes)[..., None])
        assign(device, out.slice(1, first, stop), found)
        del ordered, found
    return out


def _cuts(partition: Partition) -> list[tuple[int, int]]:
    """Return groups and their places in `order`, between which are few rows, or just one group."""
    device, rows = partition.device, partition.rows
    step, cuts = max(rows // _PARTS, FEWEST_ROWS_IN_A_PART), {(0, 0), (partition.count, rows)}
    if rows > step:
        marks = Ramp(((rows - 1) // step,), (step,), step)
        bounds, after = offsets(device, partition.counts), device._context.empty(marks.shape, int64)
        device._engine.searchsorted(after, bounds, stored(device, marks, marks.shape), right=True)
        sides = stored(device, term("subtract", after, Ramp((2, 1))), (2, marks.size))
        both = (
            device._context.read(v).ravel().tolist() for v in (sides, taken(device, bounds, sides))
        )
        cuts.update(zip(*both, strict=True))
    return sorted(cuts)


def _sorted_part(partition: Partition, values: View, top: int, bottom: int, groups: int) -> View:
    """Return the columns of some whole groups as lines, in order of group and then of value."""
    device, rows = partition.device, partition.order.slice(0, top, bottom)
    lines = contiguous(device, taken(device, values, rows).transposed())
    if groups == 1:
        device._engine.sort(lines, lines, None, False, Scratch(device._context))
        return lines
    codes = partition.narrowed(taken(device, partition.codes, rows))
    return picked(device, lines, _order_within_groups(partition, lines, codes))


def ranks(partition: Partition, values: View, method: str, descending: bool, dtype: DType) -> View:
    device = partition.device
    order = _order_within_groups(partition, values.transposed(), partition.codes, descending)
    places = _places(partition, values, order, method)
    by_row = device._context.empty(order.shape, places.dtype)
    columns = stored(device, Ramp((order.shape[0], 1)), (order.shape[0], 1))
    indices = [columns.broadcast_to(order.shape), order]
    device._engine.scatter(by_row, places, 0, indices, any_order=True)
    if method == "dense":
        bases = taken(device, places.transposed(), partition.starts())
    else:
        bases = partition.starts().reshape((partition.count, 1))
    del order, indices, places

    share = np.int64(2 if method == "average" else 1)
    before = term("subtract", cast(partition.for_each_row(bases), int64), np.int64(1))
    rank: Value = term(
        "subtract", cast(by_row.transposed(), int64), term("multiply", before, share)
    )
    rank = cast(rank, dtype)
    rank = term("divide", rank, dtype.type(share))
    if kind_of(values.dtype) in "fc":
        rank = term("where", term("isnan", values), dtype.type(nan), rank)
    return stored(device, rank, values.shape)


def _places(partition: Partition, values: View, order: View, method: str) -> View:
    """Return the place of each element of `order` in its line, or for "average" twice that."""
    device, shape = partition.device, order.shape
    dtype, steps = order.dtype, cast(Ramp.along(shape, 1), order.dtype)
    if method == "first":
        return stored(device, steps, shape)
    bounds = _bounds_of_ties(partition, picked(device, values.transposed(), order))
    is_first, is_last = bounds.slice(1, None, -1), bounds.slice(1, 1, None)
    if method == "dense":
        return _accumulated(device, "sum", cast(is_first, dtype), shape)

    def latest(flags: View) -> View:
        return _accumulated(device, "max", term("where", flags, steps, dtype.type(0)), shape)

    if method == "min":
        return latest(is_first)
    places = latest(is_last.slice(1, None, None, -1)).slice(1, None, None, -1)
    last = term("subtract", dtype.type(shape[1] - 1), places)
    assign(device, places, last if method == "max" else term("add", latest(is_first), last))
    return places


def _bounds_of_ties(partition: Partition, ordered: View) -> View:
    """Flag where each run of equal values begins in each line, and one past the end."""
    device, (lines, length) = partition.device, ordered.shape
    bounds = stored(device, np.True_, (lines, length + 1))
    differs = term("not_equal", ordered.slice(1, 1, None), ordered.slice(1, None, -1))
    assign(device, bounds.slice(1, 1, -1), differs)
    true = stored(device, np.True_, ()).broadcast_to((lines, partition.count))
    device._engine.scatter(bounds, true, 1, [partition.starts()], any_order=True)
    return bounds


def _accumulated(device: Device, accumulation: Accumulation, value: Value, shape: Shape) -> View:
    lines = stored(device, value, shape).reshape((*shape, 1))
    device._engine.scan(accumulation, lines, lines, Scratch(device._context))
    return lines.reshape(shape)
