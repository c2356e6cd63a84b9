"""Sorting real keys when their positions are not wanted.

Ordinals are sorted by NumPy's unstable vectorised sort. Stability can show only among zeros and
among NaNs, so those are copied back from the input, in its order.
"""

from bisect import bisect_left
from collections.abc import Callable

import numpy as np

from devarray._engines.host.sorting.blocks import (
    BLOCK,
    Array,
    end_to_end,
    map_blocks,
    parallel_sort,
)
from devarray._engines.host.sorting.counting import count_values, write_sorted
from devarray._engines.host.sorting.ordinals import (
    bits,
    has_nan,
    ordinals,
    ordinals_to_keys,
    sign_bit,
)

_Select = Callable[[Array], Array]


def _is_zero(floats: Array) -> Array:
    zeros: Array = floats == 0
    return zeros


def _lost_by_ordinals(keys: Array) -> list[_Select]:
    """Return a test for each class of tied keys whose bits `keys` would lose as ordinals."""
    if keys.dtype.kind != "f":
        return []
    lost: list[_Select] = [np.isnan] if has_nan(keys) else []
    return [*lost, _is_zero] if bits(keys).min() == sign_bit(keys.dtype) else lost


def sort_short_rows(values: Array, keys: Array, descending: bool) -> None:
    """Sort each row of a block of 2-D `keys` into `values`, which may be `keys`, in this thread."""
    saved = [(select, keys[select(keys)]) for select in _lost_by_ordinals(keys)]
    integers = ordinals(keys, descending, bits(values))
    if keys.itemsize >= 4:
        integers.sort()
    else:  # most processors have no vectorised sort this narrow
        wide = integers.astype(np.int32)
        wide.sort()
        integers[...] = wide
    ordinals_to_keys(values, descending)
    for select, originals in saved:
        values[select(values)] = originals


def _sort_as_ordinals(values: Array, keys: Array, descending: bool) -> set[_Select]:
    """Sort `keys` into `values`, and return the classes of ties that are yet to be restored."""
    integers = bits(values)

    def encode(block: slice) -> list[_Select]:
        ordinals(keys[block], descending, integers[block])
        return _lost_by_ordinals(keys[block])

    lost = map_blocks(encode, keys.size)
    parallel_sort(integers)
    encoded = keys.size
    if keys.dtype.kind in "if" and not descending:  # these are their own ordinals, from zero up
        encoded = 0 if keys.dtype.kind == "i" else bisect_left(integers, 0)
    map_blocks(lambda block: ordinals_to_keys(values[block], descending), encoded)
    return {select for selects in lost for select in selects}


def _restore_ties(values: Array, keys: Array, select: _Select, descending: bool) -> None:
    """Replace the sorted zeros, or the NaNs, with those of `keys`, in their order."""
    counts = map_blocks(lambda block: int(np.count_nonzero(select(keys[block]))), keys.size)
    targets = end_to_end(counts)
    start = values.size - targets[-1].stop
    if select is _is_zero:
        start = bisect_left(values, True, key=lambda x: not (x > 0 if descending else x < 0))

    def copy(block: slice) -> None:
        if counts[block.start // BLOCK]:
            target = values[start:][targets[block.start // BLOCK]]
            target[...] = keys[block].compress(select(keys[block]))

    map_blocks(copy, keys.size)


def sort_long_row(values: Array, keys: Array, descending: bool) -> None:
    """Sort the 1-D `keys` into `values`, using every thread. Only floats must not be in place."""
    if counted := count_values(keys, spare=values):
        write_sorted(values, counted, descending)
        lost = set(_lost_by_ordinals(counted[0]))
    else:
        lost = _sort_as_ordinals(values, keys, descending)
    for select in lost:
        _restore_ties(values, keys, select, descending)
