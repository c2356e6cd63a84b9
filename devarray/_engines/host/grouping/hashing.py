"""Looking integers up in hash tables that are probed once each, as whole blocks can be."""

from collections.abc import Callable

import numpy as np

from devarray._core.ops.dtypes import HostArray, uint16, uint32
from devarray._engines.host.grouping.tables import BLOCK
from devarray._engines.host.sorting.blocks import blocks
from devarray._engines.host.sorting.codebook import MULTIPLIERS, hash_slots
from devarray._engines.host.threads import run_parallel

_SLOTS_PER_KEY = 4  # at least, and at most twice that
_FEWEST_SLOTS = 1 << 16  # where there are as many needles; so few stay in cache
_Guess = Callable[[HostArray], HostArray]  # where among the keys each needle is, if anywhere


class _Table:
    """The positions of keys, by their hashes. Of keys that collide, one is kept."""

    def __init__(self, keys: HostArray, positions: HostArray, multiplier: int, slots: int) -> None:
        self._multiplier = multiplier
        self._bits = max(slots, _SLOTS_PER_KEY * positions.size).bit_length()
        self._positions = np.zeros(1 << self._bits, positions.dtype)
        pieces = [positions[block] for block in blocks(0, positions.size, BLOCK)]
        for piece in pieces:
            self._positions[self._slots(keys[piece])] = piece
        self.left_out = np.concatenate([p[self.guess(keys[p]) != p] for p in pieces])

    def guess(self, needles: HostArray) -> HostArray:
        return self._positions.take(self._slots(needles), mode="wrap")

    def _slots(self, needles: HostArray) -> HostArray:
        return hash_slots(needles, self._multiplier, self._bits)


def look_up(
    out: HostArray, absent: HostArray, keys: HostArray, needles: HostArray, labels: HostArray | None
) -> None:
    """Each table holds what the last left out, and what all leave out is found by search."""
    tables: list[_Table] = []
    left_out = np.arange(keys.size, dtype=uint16 if keys.size < 1 << 16 else uint32)
    for multiplier in MULTIPLIERS:
        if left_out.size:
            tables.append(_Table(keys, left_out, multiplier, min(_FEWEST_SLOTS, needles.size) - 1))
            left_out = tables[-1].left_out
    guesses: list[_Guess] = [table.guess for table in tables]
    if left_out.size:
        searched = keys[left_out]
        guesses.append(lambda sought: left_out.take(searched.searchsorted(sought), mode="clip"))

    def find_block(block: slice) -> None:
        found = _find(keys, needles[block], *guesses)
        np.less(found, 0, out=absent[block])
        out[block] = found if labels is None else labels.take(found, mode="wrap") | found >> 63

    run_parallel(find_block, blocks(0, needles.size, BLOCK))


def _find(keys: HostArray, sought: HostArray, guess: _Guess, *others: _Guess) -> HostArray:
    found = guess(sought).astype(np.intp)
    (missed,) = (keys.take(found, mode="wrap") != sought).nonzero()
    found[missed] = _find(keys, sought[missed], *others) if others and missed.size else -1
    return found
