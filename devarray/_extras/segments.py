"""Combining the values that share an index: `ufunc.at`, `ufunc.reduceat` and weighted counts."""

from collections.abc import Callable, Sequence
from math import prod
from typing import Any, get_args

import numpy as np

from devarray._api.creation import arange, asarray, full
from devarray._api.data_types import astype
from devarray._api.manipulation import concat
from devarray._api.searching import where
from devarray._array import DeviceArray, wrap
from devarray._core.grouping import Codes, Combination, Runs
from devarray._core.memory.layout import row_major_strides
from devarray._core.memory.view import Ramp, View
from devarray._core.ops import dtypes
from devarray._core.ops.accumulations import ROWS
from devarray._core.ops.dtypes import KIND_RANKS, DType, int64, kind_of
from devarray._core.ops.expression import Value, cast, term
from devarray._dispatch.checks import (
    normalize_axis,
    require_broadcast,
    require_ndim,
    require_writable,
)
from devarray._dispatch.compute import assign, contiguous, reduce, reshaped
from devarray._dispatch.index_arrays import index_array, out_of_range
from devarray._dispatch.keys import Selection, parse_key, select
from devarray._dispatch.operands import as_arrays, promote
from devarray._extras.grouping.keys import encode
from devarray._extras.grouping.partition import Partition, segment_reduce
from devarray._extras.grouping.views import read_extremes, stored, taken
from devarray._runtime.device import Device

Operation = Callable[..., DeviceArray]

_COMBINATIONS: dict[str, Combination] = {ROWS[name]: name for name in get_args(Combination)}
_OF_BOOLS: dict[str, Combination] = {
    **dict.fromkeys(("logical_and", "bitwise_and"), "min"),
    **dict.fromkeys(("logical_or", "bitwise_or"), "max"),
}
_ASSOCIATIVE = (
    *("fmin", "fmax", "gcd", "hypot", "logaddexp", "logaddexp2"),
    *("logical_and", "logical_or", "logical_xor", "bitwise_and", "bitwise_or", "bitwise_xor"),
)
# A table with a place for every index is used if it is this small, or has so few for each row.
SMALL_TABLE, PLACES_PER_ROW = 1 << 12, 2


def sums_by_code(device: Device, codes: View, weights: View, count: int, dtype: DType) -> View:
    """Return the sum of the 1-D `weights` for each of `count` codes, which are in range."""
    if codes.size == 0:
        return stored(device, dtype.type(0), (count,))
    matrix = weights.reshape((weights.size, 1))
    places, sums = _totals(device, "sum", contiguous(device, codes, int64), matrix, count, dtype)
    if places is None:
        return sums.reshape((count,))
    out = stored(device, dtype.type(0), (count,))
    device._engine.scatter(out, sums.reshape(places.shape), 0, [places], any_order=True)
    return out


def _totals(
    device: Device, combination: Combination, codes: View, values: View, count: int, dtype: DType
) -> tuple[View | None, View]:
    """Return the codes that occur and a row of results for each, or None and one for every code."""
    if count <= max(SMALL_TABLE, PLACES_PER_ROW * codes.size) and device._engine.takes_codes(count):
        segments = Codes(codes, are_indices=True)
        return None, segment_reduce(device, combination, values, segments, count, dtype)
    places, partition = _grouped(device, codes, count)
    return places, partition.reduce(combination, values, dtype)


def _grouped(device: Device, codes: View, count: int) -> tuple[View, Partition]:
    encoded = encode(device, stored(device, _from_the_start(codes, count), codes.shape))
    return encoded.distinct, Partition(device, encoded)


def _from_the_start(index: View, length: int) -> Value:
    wide = cast(index, int64)
    return term("where", term("less", wide, np.int64(0)), term("add", wide, np.int64(length)), wide)


class _Places:
    """The rows of an array that index arrays pick among, numbered in row-major order."""

    def __init__(self, device: Device, selection: Selection) -> None:
        self._device = device
        view, axis, indices, _ = selection
        self._depth = depth = len(indices)
        self.view = _brought_forward(view, axis, depth)
        self._extents = self.view.shape[:depth]
        self.count, self.width = prod(self._extents), prod(self.view.shape[depth:])
        rows = (indices[0].size,)
        if depth == 1:
            dtype = dtypes.int32 if indices[0].dtype == dtypes.int32 else int64
            self.codes = contiguous(device, indices[0], dtype).reshape(rows)
            if self.count > SMALL_TABLE:  # a table need not reach past the last index
                unsigned = self.codes.reinterpret(dtypes.UNSIGNED_OF_SIZE[dtype.itemsize])
                last = reduce(device, "max", unsigned, rows, (0,)).item()
                if last <= np.iinfo(dtype).max:  # or else some index is negative
                    self.view, self.count = self.view.slice(0, 0, last + 1), last + 1
            return
        codes = stored(device, np.int64(0), indices[0].shape)
        for index, extent in zip(indices, self._extents, strict=True):
            shifted = term("multiply", codes, np.int64(extent))
            assign(device, codes, term("add", shifted, _from_the_start(index, extent)))
        self.codes = codes.reshape(rows)

    def read(self, places: View) -> View:
        out = self._device._context.empty(self._shape(places), self.view.dtype)
        self._device._engine.gather(out, self.view, 0, self._indices(places))
        return out.reshape((places.size, self.width))

    def write(self, places: View, matrix: View) -> None:
        rows = contiguous(self._device, matrix, self.view.dtype).reshape(self._shape(places))
        self._device._engine.scatter(self.view, rows, 0, self._indices(places), any_order=True)

    def _shape(self, places: View) -> tuple[int, ...]:
        return (places.size, *self.view.shape[self._depth :])

    def _indices(self, places: View) -> Sequence[View]:
        if self._depth == 1:
            return [places]
        steps = (
            term("floor_divide", places, np.int64(s)) for s in row_major_strides(self._extents)
        )
        return [
            stored(self._device, term("remainder", step, np.int64(extent)), places.shape)
            for step, extent in zip(steps, self._extents, strict=True)
        ]


def _brought_forward(view: View, axis: int, count: int) -> View:
    return view.permute([*range(axis, axis + count), *range(axis), *range(axis + count, view.ndim)])


def apply_at(
    name: str, operation: Operation, target: DeviceArray, indices: Any, values: Any = None
) -> None:
    """Do as the ufunc `name`'s `at`: update `target[indices]` once for each time it is picked."""
    function, device = f"{name}.at", target._device
    require_writable(function, target)
    operands = []
    if values is not None:
        given = values if isinstance(values, DeviceArray) else asarray(values, device=device)
        operands = as_arrays(function, a=target, b=given)[1:]
    selection = select(function, target, parse_key(function, target, indices))
    shape = selection.shape if selection.indices else selection.view.shape
    for operand in operands:
        require_broadcast(function, operand.shape, shape)
    # On no elements, this only refuses what the ufunc refuses, before anything is written.
    trial = [wrap(device, device._context.empty((0,), x.dtype)) for x in (target, *operands)]
    astype(operation(*trial), target.dtype)
    if 0 in shape:
        return
    if not selection.indices:
        assign(device, selection.view, operation(wrap(device, selection.view), *operands)._view)
        return
    places, matrix = _Places(device, selection), None
    if operands:
        rows = operands[0]._view.broadcast_to(shape)
        rows = _brought_forward(rows, selection.axis, selection.indices[0].ndim)
        matrix = reshaped(device, rows, (places.codes.size, places.width))
    # Values of a higher kind are cut down after each step, so the steps cannot be regrouped.
    may_regroup = matrix and KIND_RANKS[kind_of(matrix.dtype)] <= KIND_RANKS[kind_of(target.dtype)]
    combination = _combination("add" if name == "subtract" else name, target.dtype)
    if matrix and may_regroup and combination:
        _combine_at(device, name, combination, places, matrix)
    else:
        _step_at(device, operation, bool(may_regroup) and name in _ASSOCIATIVE, places, matrix)


def _combination(name: str, dtype: DType) -> Combination | None:
    return _COMBINATIONS.get(name) or (_OF_BOOLS.get(name) if kind_of(dtype) == "b" else None)


def _combine_at(
    device: Device, name: str, combination: Combination, places: _Places, matrix: View
) -> None:
    target, codes = places.view, places.codes
    dtype = dtypes.working_float(promote(f"{name}.at", device, target.dtype, matrix.dtype))
    if kind_of(dtype) == "f" and kind_of(target.dtype) in dtypes.INTEGER:  # signed with uint64
        dtype = target.dtype
        if combination in ("min", "max"):  # a value that it cannot hold must not wrap, and so win
            bound = "maximum" if kind_of(dtype) == "u" else "minimum"
            limit = matrix.dtype.type(0 if kind_of(dtype) == "u" else np.iinfo(dtype).max)
            matrix = stored(device, term(bound, matrix, limit), matrix.shape)
    if combination == "prod" and kind_of(dtype) in dtypes.FLOATING:
        # The target's elements go first, since the others' product alone might leave the range.
        touched, partition = _grouped(device, codes, places.count)
        own = stored(device, Ramp(touched.shape), touched.shape)
        codes = concat([wrap(device, own), wrap(device, partition.codes)])._view
        matrix = concat([wrap(device, places.read(touched)), wrap(device, matrix)])._view
        places.write(touched, _totals(device, "prod", codes, matrix, touched.size, dtype)[1])
        return
    found, totals = _totals(device, combination, codes, matrix, places.count, dtype)
    old = target if found is None else places.read(found)
    totals = totals.reshape(old.shape)
    if combination == "sum" and kind_of(dtype) in dtypes.FLOATING and _has_minus_zero(device, old):
        _sign_the_zeros(device, name, totals, places, contiguous(device, matrix, dtype))
    assign(device, old, cast(term(name, cast(old, dtype), totals), old.dtype))
    if found is not None:
        places.write(found, old)


def _is_zero(part: View, is_negative: bool) -> Value:
    has_the_sign = term("equal", term("signbit", part), np.bool(is_negative))
    return term("logical_and", term("equal", part, part.dtype.type(0)), has_the_sign)


def _has_minus_zero(device: Device, view: View) -> bool:
    axes = range(view.ndim)
    return any(reduce(device, "max", _is_zero(p, True), view.shape, axes) for p in view.parts())


def _sign_the_zeros(device: Device, name: str, totals: View, places: _Places, terms: View) -> None:
    """Let a total of 0 leave a -0.0 as it is, only if each of its terms would."""
    for total, part in zip(totals.parts(), terms.parts(), strict=True):
        idle = total.dtype.type(-0.0 if name == "add" else 0.0)
        is_idle = stored(device, _is_zero(part, name == "add"), part.shape)
        _, all_idle = _totals(device, "min", places.codes, is_idle, places.count, dtypes.bool_)
        zero = term("where", all_idle.reshape(total.shape), idle, -idle)
        assign(device, total, term("where", term("equal", total, idle), zero, total))


def _step_at(
    device: Device, operation: Operation, is_associative: bool, places: _Places, matrix: View | None
) -> None:
    touched, partition = _grouped(device, places.codes, places.count)
    results = wrap(device, places.read(touched))
    starts, lengths = wrap(device, partition.starts()), wrap(device, partition.counts)
    ordered = None if matrix is None else wrap(device, taken(device, matrix, partition.order))
    fold = _fold_by_doubling if is_associative else _fold_in_sequence
    places.write(touched, fold(operation, results, ordered, starts, lengths)._view)


def reduce_slices(
    name: str, operation: Operation, x: DeviceArray, indices: Any, axis: int, dtype: DType
) -> DeviceArray:
    """Do as the ufunc `name`'s `reduceat`, giving `dtype`."""
    function, device = f"{name}.reduceat", x._device
    axis = normalize_axis(function, axis, x.ndim)
    starts = _checked_starts(function, x, indices, axis)
    rows = x._view.move_axis(axis, 0)
    matrix = reshaped(device, rows, (rows.shape[0], prod(rows.shape[1:])))
    if starts.size == 0 or matrix.size == 0:
        out = device._context.empty((starts.size, matrix.shape[1]), dtype)
    elif combination := _combination(name, dtype):
        out = segment_reduce(device, combination, matrix, Runs(starts), starts.size, dtype)
    else:
        values, firsts = astype(wrap(device, matrix), dtype, copy=False), wrap(device, starts)
        stops = concat([firsts[1:], full(1, rows.shape[0], device=device)])
        fold = _fold_by_doubling if name in _ASSOCIATIVE else _fold_in_sequence
        others = where(stops > firsts, stops - firsts - 1, 0)
        out = fold(operation, values[firsts], values, firsts + 1, others)._view
    result = reshaped(device, out, (starts.size, *rows.shape[1:])).move_axis(0, axis)
    return wrap(device, contiguous(device, result))


def _checked_starts(function: str, x: DeviceArray, indices: Any, axis: int) -> View:
    starts, _ = index_array(function, x, indices)
    require_ndim(function, "indices", starts.shape, 1)
    if starts.size:
        for index in read_extremes(x._device, starts).tolist():
            if not 0 <= index < x.shape[axis]:
                raise out_of_range(function, index, axis, x.shape[axis])
    return contiguous(x._device, starts, int64)


def _fold_by_doubling(
    operation: Operation,
    results: DeviceArray,
    values: DeviceArray | None,
    starts: DeviceArray,
    lengths: DeviceArray,
) -> DeviceArray:
    """Fold runs of rows into `results`, in a pass for each binary digit of the longest's length."""
    assert values is not None
    for digit in range(int(lengths.max()).bit_length()):
        if half := 1 << digit >> 1:  # each row comes to stand for twice as many
            values = operation(values[:-half], values[half:])
        takes_these = (lengths & (1 << digit)) != 0
        folded = operation(results, values[where(takes_these, starts, 0)])
        results = where(takes_these[:, None], astype(folded, results.dtype, copy=False), results)
        starts = starts + (lengths & (1 << digit))
    return results


def _fold_in_sequence(
    operation: Operation,
    results: DeviceArray,
    values: DeviceArray | None,
    starts: DeviceArray,
    lengths: DeviceArray,
) -> DeviceArray:
    """Fold runs of rows into `results`, in a step for each row of the longest."""
    device, done = results._device, 0
    active = arange(starts.size, device=device)
    while (active := active[lengths[active] > done]).size:
        running, firsts, stop = results[active], starts[active], int(lengths[active].min())
        for step in range(done, stop):
            rows = [] if values is None else [taken(device, values._view, (firsts + step)._view)]
            folded = operation(running, *(wrap(device, view) for view in rows))
            running = astype(folded, results.dtype, copy=False)
        results[active], done = running, stop
    return results
