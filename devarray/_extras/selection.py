"""Finding elements by their place in sorted order, without sorting long rows."""

from collections.abc import Sequence
from math import isqrt
from typing import Literal, NamedTuple

from devarray._api.creation import arange, asarray
from devarray._api.elementwise import clip, isnan
from devarray._api.manipulation import broadcast_to, concat, reshape
from devarray._api.searching import count_nonzero, where
from devarray._api.sorting import argsort, sort
from devarray._array import DeviceArray, wrap
from devarray._core.ops import dtypes
from devarray._core.ops.dtypes import kind_of
from devarray._dispatch.checks import as_integer, normalize_axis, require_choice, require_kind
from devarray._dispatch.compute import contiguous, copied
from devarray._dispatch.deferral import fuse
from devarray._dispatch.operands import as_array
from devarray._extras.nan_reductions import nanmax, nanmin
from devarray._extras.rows import as_rows, from_rows, pick, row_major

# Shorter rows, and more places in a row, are quicker to sort. No device has its own numbers, so
# that all leave a partition in the same arrangement.
SELECT_FROM = 1 << 15
MOST_SELECTED = 6

# Below these, `top_k` gains nothing by narrowing rows down to their best blocks.
_LEAST_SIZE = 1 << 15
_LEAST_BLOCK = 16


class TopKResult(NamedTuple):
    """The chosen elements, best first, and their int64 positions along the axis."""

    values: DeviceArray
    indices: DeviceArray


def top_k(
    x: DeviceArray, k: int, /, *, axis: int = -1, mode: Literal["largest", "smallest"] = "largest"
) -> TopKResult:
    """Return the `k` largest or smallest elements along `axis`, and their indices.

    They are the first `k` of a stable sort: the earliest among equals wins, and NaNs are chosen
    only when the numbers run out. Nothing waits for the device.
    """
    x = as_array("top_k", x)
    require_kind("top_k", x.dtype, dtypes.ORDERED)
    require_choice("top_k", "mode", mode, ("largest", "smallest"))
    axis, k = normalize_axis("top_k", axis, x.ndim), as_integer("top_k", "k", k)
    if not 0 <= k <= x.shape[axis]:
        raise ValueError(
            f"top_k: k is {k}, but must be from 0 to {x.shape[axis]}, the axis's length"
        )
    rows, outer = as_rows(x, (axis,))
    indices = _best(rows, k, largest=mode == "largest")
    return TopKResult(from_rows(pick(rows, indices), outer, axis), from_rows(indices, outer, axis))


def _best(rows: DeviceArray, k: int, largest: bool) -> DeviceArray:
    block = isqrt(rows.shape[1] // max(k, 1))
    if rows.size >= _LEAST_SIZE and block >= _LEAST_BLOCK:
        candidates = _candidates(rows, k, largest, block)
    elif _selects(rows, 1) and 4 * k <= rows.shape[1]:
        numbers = count_numbers(rows)
        last = clip(numbers - k if largest else clip(numbers, max=k) - 1, min=0)
        candidates = _split(rows, last, k, positions=True, descending=largest)
    else:
        return argsort(rows, descending=largest)[:, :k].copy()
    return pick(candidates, argsort(pick(rows, candidates), descending=largest)[:, :k])


def _candidates(rows: DeviceArray, k: int, largest: bool, block: int) -> DeviceArray:
    """Return ascending positions that include each row's best `k`.

    Those lie in the `k` blocks whose own best elements are best, or after the last whole block.
    """
    count, length = rows.shape
    whole = length - length % block
    blocks = reshape(rows[:, :whole], (count, whole // block, block))
    leaders = (nanmax if largest else nanmin)(blocks, axis=2)
    chosen = sort(argsort(leaders, descending=largest)[:, :k])
    inside = chosen[:, :, None] * block + arange(block, device=rows.device)
    rest = broadcast_to(arange(whole, length, device=rows.device), (count, length - whole))
    return concat([reshape(inside, (count, k * block)), rest], axis=1)


def partition(
    x: DeviceArray, places: Sequence[int], axis: int, indices: bool, descending: bool
) -> DeviceArray:
    """Put the elements that belong at `places` there, with lesser ones before and greater after.

    With `indices`, return the positions that would do so. The arguments are checked, not negative.
    """
    rows, outer = as_rows(x, (axis,))
    if len(places) != 1 or not _selects(rows, 1):
        return from_rows((argsort if indices else sort)(rows, descending=descending), outer, axis)
    place = asarray([places], device=x._device)
    if descending:  # NaNs stay last
        place = clip(count_numbers(rows) - 1 - place, min=0)
    return from_rows(_split(rows, place, rows.shape[1], indices, descending), outer, axis)


def _split(
    rows: DeviceArray, places: DeviceArray, kept: int, positions: bool, descending: bool = False
) -> DeviceArray:
    """Return the first `kept` of each row, split around the element that ascends to its place."""
    device, rows = rows._device, row_major(rows)
    pivots = contiguous(device, _select(rows, places)[0][:, 0, 0]._view)
    out = device._context.empty((rows.shape[0], kept), dtypes.int64 if positions else rows.dtype)
    if kept:
        device._engine.split(rows._view, pivots, out, positions, descending)
    return wrap(device, out)


def order_statistics(
    rows: DeviceArray, below: DeviceArray, above: DeviceArray
) -> tuple[DeviceArray, DeviceArray, DeviceArray]:
    """Return the elements at two places of each sorted row, and whether the row holds a NaN.

    The places are matrices with one row or as many as `rows`. `above` is `below` or one more.
    """
    if not _selects(rows, below.shape[1]):
        ordered = sort(rows)
        return pick(ordered, below), pick(ordered, above), isnan(ordered[:, -1:])
    pairs, nans = _select(rows, below)
    return pairs[..., 0], where(above > below, pairs[..., 1], pairs[..., 0]), nans > 0


@fuse
def count_numbers(rows: DeviceArray) -> DeviceArray:
    """Return a column of how many elements of each row are not NaN."""
    return count_nonzero(~isnan(rows), axis=1, keepdims=True)


def _selects(rows: DeviceArray, places: int) -> bool:
    """Tell whether to select rather than sort. Narrow dtypes sort in linear time, by counting."""
    is_wide = kind_of(rows.dtype) in dtypes.REAL and rows.dtype.itemsize >= 4
    count, length = rows.shape
    return is_wide and count > 0 and length >= SELECT_FROM and 0 < places <= MOST_SELECTED


def _select(rows: DeviceArray, places: DeviceArray) -> tuple[DeviceArray, DeviceArray]:
    """Return `Sorting.select`'s pairs, as (rows, places, 2), and its counts of NaNs as a column."""
    device, count, columns = rows._device, rows.shape[0], places.shape[1]
    keys = contiguous(device, rows._view)
    wanted = copied(device, places._view.broadcast_to((count, columns)).transposed())
    pairs = device._context.empty((columns, count, 2), rows.dtype)
    nans = device._context.empty((count,), dtypes.int64)
    for column in range(columns):
        device._engine.select(keys, wanted.select(0, column), pairs.select(0, column), nans)
    return wrap(device, pairs.move_axis(0, 1)), wrap(device, nans.reshape((count, 1)))
