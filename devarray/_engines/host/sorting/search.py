"""Binary search of many needles."""

from typing import Literal

import numpy as np

from devarray._core.ops.dtypes import kind_of
from devarray._engines.host.sorting.blocks import Array, map_blocks
from devarray._engines.host.sorting.ordinals import ordinals
from devarray._engines.host.sorting.packing import order_short_rows

SORTED_NEEDLES_FROM = 256
"""From a haystack this long, sorting the needles costs less than the branches that it saves."""
_FEWEST_MERGED = 64  # needles
_NEEDLES_PER_STRAW = 2  # from which ascending needles are the quicker to search among


def insertion_points(out: Array, haystack: Array, needles: Array, right: bool) -> None:
    """Write each needle's insertion point in the sorted `haystack`."""
    side: Literal["left", "right"] = "right" if right else "left"
    if kind_of(haystack.dtype) == "b":
        haystack, needles = ordinals(haystack, False), ordinals(needles, False)

    map_blocks(
        lambda block: block_insertion_points(out[block], haystack, needles[block], side),
        needles.size,
    )


def block_insertion_points(
    points: Array, haystack: Array, needles: Array, side: Literal["left", "right"]
) -> None:
    """Search for one block of needles, in this thread."""
    if needles.size >= _FEWEST_MERGED and _ascends(needles[:16]) and _ascends(needles):
        _merge(points, haystack, needles, side)
        return
    if haystack.size < SORTED_NEEDLES_FROM:
        points[...] = haystack.searchsorted(needles, side)
        return
    order_short_rows(points[None], needles[None], descending=False)
    order = points.copy()
    points[order] = haystack.searchsorted(needles.take(order, mode="wrap"), side)


def _ascends(needles: Array) -> bool:
    """It is false where there is a NaN."""
    return bool((needles[:-1] <= needles[1:]).all())


def _merge(points: Array, haystack: Array, needles: Array, side: Literal["left", "right"]) -> None:
    first, last = haystack.searchsorted(needles[[0, -1]], side)
    if (last - first) * _NEEDLES_PER_STRAW > needles.size:
        np.add(haystack[first:last].searchsorted(needles, side), first, out=points)
        return
    ends = needles.searchsorted(haystack[first:last], "right" if side == "left" else "left")
    points[...] = np.arange(first, last + 1).repeat(np.diff(ends, prepend=0, append=needles.size))
