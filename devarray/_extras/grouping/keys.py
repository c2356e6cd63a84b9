"""Numbering the distinct keys in ascending order.

Keys of every dtype become integers that sort as they do. `packing.py` makes one of several.
"""

from collections.abc import Iterator, Sequence
from itertools import chain
from math import log
from typing import NamedTuple

import numpy as np

from devarray._array import DeviceArray
from devarray._core.grouping import MOST_KEYS_LOOKED_UP
from devarray._core.memory.scratch import Scratch
from devarray._core.memory.view import Ramp, View
from devarray._core.ops.dtypes import DType, bool_, int64, kind_of, uint8, uint64
from devarray._core.ops.expression import Value, cast, term
from devarray._core.sorting import UniqueParts
from devarray._dispatch.compute import assign, contiguous, reduce
from devarray._dispatch.operands import as_arrays
from devarray._extras.grouping.views import (
    index_dtype,
    joined,
    offsets,
    read_extremes,
    sort_in_place,
    stable_order,
    stored,
    taken,
)
from devarray._runtime.device import Device

SAMPLED_FROM = 1 << 15  # fewer rows go straight to `unique`
_MOST_SAMPLED = 1 << 14
ROWS_PER_HASHED_KEY = 6  # with fewer, sorting the rows is quicker, and takes less memory
ROWS_PER_DENSE_CODE = 4  # likewise, for a table with a place for every integer in the range
ROWS_TO_MEET_A_KEY = 3  # at least, in the part that keys are learned from: 5% are then missed
ROWS_PER_MISS = 3  # with more misses, sorting them would take more memory than sorting the rows
_COST_OF_A_MISS = 3  # in rows learned from
_MOST_STEP = 64  # between the rows of that part
_MIXERS = (0x9E3779B97F4A7C15, 0xBB67AE8584CAA73B)  # the digits of the golden ratio, and of root 3


class Encoded(NamedTuple):
    """The distinct keys in ascending order, and an int32 or int64 code for each row.

    A code is the key's position, unless there is an `order`, which lists the keys' codes. Making
    them int64 positions takes a pass over the rows, and many reductions can do without.
    """

    distinct: View
    codes: View
    counts: View | None = None  # where they came for nothing
    order: View | None = None

    def in_order(self, device: Device) -> "Encoded":
        if self.order is None:
            return self._replace(codes=contiguous(device, self.codes, int64))
        positions = device._context.empty(self.order.shape, int64)
        steps = stored(device, Ramp(positions.shape), positions.shape)
        device._engine.scatter(positions, steps, 0, [self.order], any_order=True)
        return self._replace(codes=taken(device, positions, self.codes), order=None)


def key_arrays(function: str, **arguments: object) -> list[list[DeviceArray]]:
    """Return each argument, an array or a tuple of them, as 1-D arrays of one length."""
    names = {}
    for name, keys in arguments.items():
        if isinstance(keys, list) and any(getattr(key, "ndim", 0) for key in keys):
            raise TypeError(f"{function}: {name} is a list of arrays; pass several keys as a tuple")
        if isinstance(keys, tuple) and not keys:
            raise ValueError(f"{function}: {name} is an empty tuple; give at least one key")
        is_tuple = isinstance(keys, tuple)
        columns = keys if isinstance(keys, tuple) else (keys,)
        names[name] = {f"{name}[{n}]" if is_tuple else name: key for n, key in enumerate(columns)}
    given = {name: key for columns in names.values() for name, key in columns.items()}
    arrays = dict(zip(given, as_arrays(function, **given), strict=True))
    for first, *others in map(list, names.values()):
        for name in (first, *others):
            if arrays[name].ndim != 1:
                raise ValueError(
                    f"{function}: {name} has shape {arrays[name].shape}, but must be 1-D; "
                    "pass several keys as a tuple of 1-D arrays"
                )
            if arrays[name].size != arrays[first].size:
                raise ValueError(
                    f"{function}: {first} has {arrays[first].size} rows but {name} has "
                    f"{arrays[name].size}; every key needs one element for each row"
                )
    return [[arrays[name] for name in columns] for columns in names.values()]


def integer_columns(device: Device, keys: View, orders_nans: bool = False) -> Iterator[View]:
    """Yield integers that sort and tie as `keys` do: those themselves, or new and contiguous ones.

    All NaNs are one key, the last. With `orders_nans`, complex ones differ as they do in a sort.
    """
    if kind_of(keys.dtype) in "biu":
        yield contiguous(device, keys, uint8) if keys.dtype == bool_ else keys
        return
    parts = keys.parts()
    if orders_nans and len(parts) == 2:
        real, imaginary = (cast(term("isnan", part), uint8) for part in parts)
        yield stored(device, term("add", term("add", real, real), imaginary), keys.shape)
    for part in parts:
        is_nan = term("isnan", part if orders_nans else keys)
        # On the bits, since a device may take a subnormal for zero.
        bits = part.reinterpret(np.dtype(f"i{part.dtype.itemsize}"))
        largest = bits.dtype.type(np.iinfo(bits.dtype).max)  # which is itself a NaN
        size = term("bitwise_and", bits, largest)
        rank = term("where", term("less", bits, bits.dtype.type(0)), term("negative", size), size)
        yield stored(device, term("where", is_nan, largest, rank), keys.shape)


def restored(device: Device, columns: Iterator[View], dtype: DType) -> View:
    """Undo `integer_columns`, taking as many columns as it gave."""
    ranks = next(columns)
    if kind_of(dtype) in "biu":
        return ranks.reinterpret(dtype)
    out = device._context.empty(ranks.shape, dtype)
    sign, zero = ranks.dtype.type(np.iinfo(ranks.dtype).min), ranks.dtype.type(0)
    for target, part in zip(out.parts(), chain([ranks], columns), strict=False):
        negated = term("bitwise_or", term("negative", part), sign)
        bits = term("where", term("less", part, zero), negated, part)
        assign(device, target.reinterpret(ranks.dtype), bits)
    return out


def encode(device: Device, keys: View, is_spare: bool = False) -> Encoded:
    """Number 1-D integers, of which there are some, in the way that a sample suggests.

    A misleading sample costs at most a pass or a sort of the keys, and never changes the result.
    If the keys are spare, they may be overwritten.
    """
    is_spare, keys = is_spare or not keys.contiguous, contiguous(device, keys)
    rows = keys.size
    if rows < SAMPLED_FROM:
        return _encode_by_unique(device, keys)
    sample = taken(device, keys, _scattered(device, min(rows // 16, _MOST_SAMPLED), rows))
    seen, expected = _distinct_in_and_beyond(device, sample)
    if _dense_range(device, sample, rows) and (span := _dense_range(device, keys, rows)):
        return _encode_densely(device, keys, span, has_no_gap=seen == len(span))
    are_few = expected <= min(rows // ROWS_PER_HASHED_KEY, MOST_KEYS_LOOKED_UP)
    if are_few and (hashed := _encode_by_hashing(device, keys, expected)):
        return hashed
    return (_encode_in_place if is_spare else _encode_by_unique)(device, keys)


def _encode_by_unique(device: Device, keys: View) -> Encoded:
    found = device._engine.unique(keys, UniqueParts(inverse=True), Scratch(device._context))
    assert found.inverse is not None
    return Encoded(found.values, found.inverse)


def _encode_in_place(device: Device, keys: View) -> Encoded:
    """`unique` would sort a copy, and there is no room for two."""
    engine, line = device._engine, (1, keys.size, 1)
    order = sort_in_place(device, keys.reshape(line[:2])).reshape(keys.shape)
    is_first = stored(device, np.True_, keys.shape)
    differs = term("not_equal", keys.slice(0, 1, None), keys.slice(0, None, -1))
    assign(device, is_first.slice(0, 1, None), differs)
    distinct = engine.compact(is_first, keys)
    assign(device, is_first.slice(0, 0, 1), np.False_)
    ranks, codes = (device._context.empty(keys.shape, index_dtype(keys.size)) for _ in range(2))
    engine.scan("sum", ranks.reshape(line), is_first.reshape(line), Scratch(device._context))
    engine.scatter(codes, ranks, 0, [order], any_order=True)
    return Encoded(distinct, codes)


def _encode_by_hashing(device: Device, keys: View, expected: int) -> Encoded | None:
    """Look every key up among those of a part of the rows, and then number the ones missed."""
    engine, rows = device._engine, keys.size
    # With m rows for each key, one in e^m is missed. This m makes the two costs' sum the least.
    meetings = max(ROWS_TO_MEET_A_KEY, int(log(_COST_OF_A_MISS * rows / expected)))
    wanted = max(meetings * expected, rows // _MOST_STEP)
    step = (rows // wanted - 1) | 1  # odd, since periods are often even
    part = contiguous(device, keys.slice(0, None, None, max(step, 1)))
    known = engine.unique(part, UniqueParts(), Scratch(device._context)).values
    del part
    if known.size > min(2 * rows // ROWS_PER_HASHED_KEY, MOST_KEYS_LOOKED_UP):
        return None
    codes = device._context.empty(keys.shape, index_dtype(keys.size))
    is_missed = device._context.empty(keys.shape, bool_)
    engine.look_up(codes, is_missed, known, keys, None)
    missed = engine.compact(is_missed, None)
    del is_missed
    if missed.size == 0:
        return Encoded(known, codes)
    if known.size + missed.size > rows // ROWS_PER_MISS:
        return None
    others = _encode_by_unique(device, taken(device, keys, missed))
    later = cast(term("add", others.codes, int64.type(known.size)), codes.dtype)
    engine.scatter(codes, stored(device, later, missed.shape), 0, [missed], any_order=True)
    both = joined(device, [known, others.distinct])
    order = stable_order(device, both.reshape((1, both.size))).reshape(both.shape)
    return Encoded(taken(device, both, order), codes, order=order)


def _scattered(device: Device, count: int, rows: int) -> View:
    """Return positions as good as random. Even ones would seldom meet a sorted key twice."""
    bits = cast(Ramp((count,)), uint64)
    for multiplier in _MIXERS:
        bits = term("multiply", bits, uint64.type(multiplier))
        bits = term("bitwise_xor", bits, term("bitwise_right_shift", bits, uint64.type(32)))
    return stored(device, cast(term("remainder", bits, uint64.type(rows)), int64), (count,))


def _distinct_in_and_beyond(device: Device, sample: View) -> tuple[int, int]:
    """Count the keys seen, and judge all from those seen once and twice (Chao, 1984)."""
    counts = device._engine.unique(
        sample, UniqueParts(counts=True), Scratch(device._context)
    ).counts
    assert counts is not None
    once, twice = (
        reduce(device, "sum", cast(term("equal", counts, int64.type(n)), int64), counts.shape, (0,))
        for n in (1, 2)
    )
    return counts.size, counts.size + int(once) ** 2 // (2 * int(twice) + 2)


def _dense_range(device: Device, keys: View, rows: int) -> range | None:
    low, high = read_extremes(device, keys).tolist()
    return range(low, high + 1) if high - low <= rows // ROWS_PER_DENSE_CODE else None


def _above(keys: View, least: int) -> Value:
    return term("subtract", cast(keys, int64), keys.dtype.type(least).astype(int64))


def _raised(device: Device, steps: View | Ramp, least: int, dtype: DType) -> View:
    keys = cast(term("add", steps, dtype.type(least).astype(int64)), dtype)
    return stored(device, keys, steps.shape)


def _encode_densely(device: Device, keys: View, span: range, has_no_gap: bool) -> Encoded:
    codes = stored(device, cast(_above(keys, span.start), index_dtype(keys.size)), keys.shape)
    if has_no_gap:
        return Encoded(_raised(device, Ramp((len(span),)), span.start, keys.dtype), codes)
    counts = device._context.empty((len(span),), int64)
    device._engine.count_codes(counts, codes)
    is_present = contiguous(device, counts, bool_)
    present = device._engine.compact(is_present, None)
    if present.size < counts.size:
        counts = taken(device, counts, present)
        codes = taken(device, offsets(device, is_present), codes)
    return Encoded(_raised(device, present, span.start, keys.dtype), codes, counts)


def is_one_column(keys: Sequence[View]) -> bool:
    return len(keys) == 1 and kind_of(keys[0].dtype) != "c"
