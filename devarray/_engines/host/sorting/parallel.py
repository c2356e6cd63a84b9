"""NumPy's unstable sort of integers, in threads: split by rank, then sort each part."""

from typing import NamedTuple

import numpy as np

from devarray._core.interrupts import Lock
from devarray._engines.host.sorting import vectorised
from devarray._engines.host.sorting.blocks import Array, blocks, copy, map_blocks, sample
from devarray._engines.host.threads import run_parallel, thread_count

_SAMPLE_SIZE = 256
_COMMON_IN_SAMPLE = 12
_KEYS_PER_PIVOT_SAMPLE = 512


class _Part(NamedTuple):
    """Elements that are in their final place as a set, and the threads that they deserve."""

    array: Array
    threads: int

    @classmethod
    def whole(cls, array: Array) -> "_Part":
        return cls(array, min(thread_count(), len(blocks(0, array.size))))

    def middle(self, size: int) -> int:
        """Return the rank, among `size`, that divides the threads' work."""
        return size * (self.threads // 2) // self.threads

    def halves(self, middle: int) -> list["_Part"]:
        left = self.threads // 2
        return [_Part(self.array[:middle], left), _Part(self.array[middle:], self.threads - left)]

    def splits_quickly(self) -> bool:
        """Tell whether no value is common near the middle. If one is, `partition` crawls."""
        if self.threads == 1 or self.array.size < _SAMPLE_SIZE:
            return False
        drawn = np.sort(sample(self.array, _SAMPLE_SIZE))
        centre, reach = self.middle(drawn.size), drawn.size // 8
        near = drawn[centre - reach : centre + reach]
        return not (near[_COMMON_IN_SAMPLE:] == near[:-_COMMON_IN_SAMPLE]).any()


def _split(part: _Part) -> list[_Part]:
    if not part.splits_quickly():
        return [_Part(part.array, 1)]
    middle = part.middle(part.array.size)
    vectorised.partition(part.array, middle)
    return part.halves(middle)


def _sort_parts(parts: list[_Part]) -> None:
    while any(part.threads > 1 for part in parts):
        parts = [half for halves in run_parallel(_split, parts) for half in halves]
    run_parallel(lambda part: vectorised.sort(part.array), parts)


def sort_in_place(integers: Array) -> None:
    """Sort a 1-D array."""
    _sort_parts([_Part.whole(integers)])


def sort_into(out: Array, integers: Array) -> None:
    """Write the 1-D `integers` sorted. Unless in place, all threads share the first split too."""
    source = _Part.whole(integers)
    if np.may_share_memory(out, integers) or not source.splits_quickly():
        copy(out, integers)
        sort_in_place(out)
        return
    drawn = sample(integers, integers.size // _KEYS_PER_PIVOT_SAMPLE + 1)
    vectorised.sort(drawn)
    pivot = drawn[source.middle(drawn.size)]
    front, back, lock = 0, out.size, Lock()

    def distribute(block: slice) -> None:
        nonlocal front, back
        cached = integers[block].copy()
        lows = int(np.count_nonzero(cached < pivot))
        if 0 < lows < cached.size:
            vectorised.partition(cached, lows - 1)
        with lock:
            low, high = out[front : front + lows], out[back - (cached.size - lows) : back]
            front, back = front + low.size, back - high.size
        low[...], high[...] = cached[:lows], cached[lows:]

    map_blocks(distribute, integers.size)
    _sort_parts(_Part(out, source.threads).halves(front))
