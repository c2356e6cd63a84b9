"""The caching allocator of one device.

A request takes the smallest cached block that holds it. Blocks are never split, since a `cl.Buffer`
is mapped, exported and ordered as a whole.
"""

import gc
import weakref
from bisect import bisect_left, bisect_right, insort
from collections import defaultdict, deque
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from functools import lru_cache
from heapq import heappop, heappush
from itertools import accumulate, islice
from typing import Any, NamedTuple

from devarray._core.backend import Backend
from devarray._core.memory.allocation import Allocation
from devarray._core.memory.layout import round_up
from devarray._core.memory.storage import Hold, Storage
from devarray._core.memory.timeline import Block, Timeline

_SMALLEST_BLOCK = 256
_CLASS_BITS = 6  # 32 size classes an octave, so rounding wastes at most 3%
_LARGEST_EXACT = 4096  # up to here there are so few classes that each has blocks of its own
_LOOSEST_FIT = 2  # a block serves requests down to one part in this many of its size,
_SPARE_SHARE = 16  # while all that such blocks leave unused is one part in this many of the device
_CANDIDATES = 8  # cached blocks looked at for one that no other stream is still using
_ALWAYS_CACHED = 32 << 20
_SMALL_CACHED = 16 << 20  # the part of that which the smallest blocks may keep for ever
_DEMAND_DECAY = 0.98  # per driver allocation: old peaks stop justifying a large cache
# These count allocations.
_REVIEW_EVERY = 64
_PATIENCE = 128  # how long an unused block is kept, until its size proves to come back later
_MOST_PATIENCE = 1 << 16

_SizeClass = tuple[str, int]


class MemoryStats(NamedTuple):
    """A device's memory pool, in bytes.

    Attributes:
        used: The blocks that live arrays and buffers hold, which may be larger than they are.
        cached: Released, and kept for reuse.
        peak: The most that `used` has been.
        limit: The most that `used` plus `cached` may be, or None.
        allocations: How many requests the pool has served, from its cache or from the driver.

    On `cpu`, results of up to 4 KiB may be NumPy's own memory, outside the pool.
    """

    used: int
    cached: int
    peak: int
    limit: int | None
    allocations: int


@lru_cache(maxsize=1024)
def block_size(nbytes: int) -> int:
    """Return the size of the block that the driver is asked for, to serve a request."""
    if nbytes <= _SMALLEST_BLOCK << _CLASS_BITS:
        return round_up(nbytes or 1, _SMALLEST_BLOCK)
    return round_up(nbytes, 1 << (nbytes.bit_length() - _CLASS_BITS))


class _Claim(weakref.ref[Hold]):
    """Says when a block's owner has gone."""

    __slots__ = ("block",)
    block: "_Pooled | None"  # None if its allocation failed, or was interrupted


class _Pooled(Block):
    __slots__ = ("size", "shelf", "cached_at", "claim", "request", "spare")
    size: int
    shelf: "_Shelf"
    cached_at: int  # the count of allocations at the time
    # These describe its present or last owner.
    claim: _Claim | None
    request: int
    spare: int  # how much larger it is than a new block would have been


_Shelf = deque[_Pooled]  # the cached blocks of one size class, the longest unused first
_Place = tuple[_Shelf, int]  # counted from the end


class Pool:
    """Owns every block, in use or not, so that none is ever freed under queued work.

    Each change to the books is a run of statements with no call among them, which Ctrl-C cannot
    divide.
    """

    def __init__(
        self,
        name: str,
        backend: Backend,
        lock: AbstractContextManager[object],
        settle: Callable[[Block], None],
    ) -> None:
        """`settle` returns once a block is unmapped and no queued work uses it."""
        self.lock = lock
        self._name = name
        self._backend = backend
        self._settle = settle
        self._max_allocation = backend.info.max_allocation
        self._most_spare = backend.info.total_memory // _SPARE_SHARE
        self.other_caches: list[Callable[[], None]] = []  # what `release_cached` empties first
        self._blocks: dict[_Pooled, None] = {}
        # An owner may die at any point of any thread, so all that happens then is this append.
        self._released: deque[_Claim] = deque()
        self._release: Callable[[Any], None] = self._released.append
        self._shelves: defaultdict[_SizeClass, _Shelf] = defaultdict(deque)
        self._classes: list[_SizeClass] = []  # all that have ever had a block, in order
        self._patience: dict[_SizeClass, int] = {}
        self._evicted: dict[_SizeClass, int] = {}  # when the last block to be evicted was cached
        self._used = self._spare = self._cached = self._peak = self._allocations = self._demand = 0
        self._next_review = _REVIEW_EVERY
        self._limit: int | None = None

    def allocate(self, nbytes: int, kind: str, timeline: Timeline) -> Storage:
        storage, released = Storage(), self._released
        storage.hold = hold = Hold()
        storage.last_lease, storage.nbytes, storage.last_reader = None, nbytes, 0
        claim = _Claim(hold, self._release)
        claim.block = None
        with self.lock:
            if self._allocations >= self._next_review:
                self._expire()
            # The usual case in a loop: the block released last served the very same request, and
            # still counts as used.
            if released and self._limit is None:
                last = released[-1]
                block = last.block
                if block is not None and block.request == nbytes and block.allocation.kind == kind:
                    writer = block.writer
                    is_idle = not block.readers and (writer is timeline or writer is None)
                    if (is_idle or block.used_only_by(timeline)) and released[-1] is last:
                        del released[-1]
                        storage.block = claim.block = block
                        block.claim, block.made_by = claim, None
                        self._allocations += 1
                        return storage
            storage.block = self._allocate(nbytes, kind, timeline, claim)
            return storage

    def _allocate(self, nbytes: int, kind: str, timeline: Timeline, claim: _Claim) -> Block:
        size = block_size(nbytes)
        if size > self._max_allocation:
            if nbytes > self._max_allocation:
                reason = f"its largest allocation is {self._max_allocation:,} bytes"
                raise self._out_of_memory(nbytes, reason)
            size = self._max_allocation
        self._collect()
        shelf, place = self._shelves[kind, size], 1
        if not (shelf and self._limit is None and shelf[-1].used_only_by(timeline)):
            shelf, place = self._best_fit(size, kind, timeline) or self._grow(nbytes, size, kind)
        block = shelf[-place]
        del shelf[-place]
        claim.block, block.claim, block.made_by = block, claim, None
        block.request, block.spare = nbytes, block.size - size
        self._spare += block.spare
        self._cached -= block.size
        self._used += block.size
        self._allocations += 1
        if self._used > self._peak:
            self._peak = self._used
        return block

    def stats(self) -> MemoryStats:
        with self.lock:
            self._collect()
            return MemoryStats(self._used, self._cached, self._peak, self._limit, self._allocations)

    def set_limit(self, limit: int | None) -> None:
        with self.lock:
            self._limit = limit
            if limit is not None:
                self._collect()
                self._trim(limit - self._used)

    def release_cached(self) -> None:
        with self.lock:
            for empty in self.other_caches:
                empty()
            self._collect()
            self._trim(0)

    def make_room(self) -> None:
        """Give the driver all that can be spared, after it has run out of memory."""
        gc.collect()  # arrays caught in reference cycles may be all that is in the way
        with self.lock:
            self._collect()
            self._trim(0)

    def _collect(self) -> None:
        released = self._released
        while released:
            block = released[0].block
            del released[0]
            if block is not None:
                block.claim, block.cached_at = None, self._allocations
                self._spare -= block.spare
                self._used -= block.size
                self._cached += block.size
                block.shelf.append(block)

    def _fitting_classes(self, size: int, kind: str) -> list[_SizeClass]:
        """Return the classes whose blocks may serve a request at present, the smallest first."""
        largest = size
        if size > _LARGEST_EXACT and self._limit is None:  # all of a limit must be usable
            largest = min(size * _LOOSEST_FIT, size + self._most_spare - self._spare)
        classes = self._classes
        return classes[bisect_left(classes, (kind, size)) : bisect_right(classes, (kind, largest))]

    def _best_fit(self, size: int, kind: str, timeline: Timeline) -> _Place | None:
        """Find the smallest cached block that will not make this stream wait for another."""
        if self._limit is None or self._used + size <= self._limit:
            for shelf in filter(None, map(self._shelves.get, self._fitting_classes(size, kind))):
                for place, block in enumerate(islice(reversed(shelf), _CANDIDATES), start=1):
                    if block.used_only_by(timeline):
                        return shelf, place
        return None

    def _grow(self, nbytes: int, size: int, kind: str) -> _Place:
        """Add a block to the cache."""
        decayed = int(self._demand * _DEMAND_DECAY)
        self._demand = max(decayed + self._missed_bytes(size, kind), self._used + size)
        room = self._backend.info.total_memory * 3 // 4 - self._used - size
        keep = min(max(self._demand, _ALWAYS_CACHED), room)
        if self._cached > keep:
            self._free_oldest(self._large_shelves(), keep, self._evict)
            self._trim(keep)
        try:
            return self._add_block(size, kind)
        except MemoryError:
            self.make_room()
        try:
            return self._add_block(size, kind)
        except MemoryError as error:
            raise self._out_of_memory(nbytes, str(error)) from None

    def _missed_bytes(self, size: int, kind: str) -> int:
        """If an evicted block would have served, keep the next longer, and return its size."""
        for size_class in self._fitting_classes(size, kind):
            if (since := self._evicted.pop(size_class, None)) is not None:
                patience = 2 * (self._allocations - since)
                if patience <= _MOST_PATIENCE:
                    self._patience[kind, size] = max(patience, _PATIENCE)
                    return size
                self._patience.pop(size_class, None)
        return 0

    def _add_block(self, size: int, kind: str) -> _Place:
        if self._limit is not None:
            if self._used + size > self._limit:
                raise MemoryError(f"its limit is {self._limit:,} bytes (memory.set_limit)")
            self._trim(self._limit - self._used - size)
        # Made first, so that nothing comes between the driver's answer and the books.
        block = _Pooled(Allocation(kind, size, None, 0, None), self)
        block.size, block.shelf = size, self._shelves[block.size_class]
        if block.size_class not in self._classes:
            insort(self._classes, block.size_class)
        block.allocation = self._backend.allocate(size, kind)
        self._cached += size
        self._blocks[block], block.cached_at = None, self._allocations
        block.shelf.append(block)
        return block.shelf, 1

    def _expire(self) -> None:
        """Free blocks that have long gone unused, which steady work would never push out."""
        self._next_review = self._allocations + _REVIEW_EVERY
        if self._used + self._cached <= _ALWAYS_CACHED:
            return
        self._collect()
        if self._cached <= _ALWAYS_CACHED:
            return
        for shelf in self._large_shelves():
            due = self._allocations - self._patience.get(shelf[0].size_class, _PATIENCE)
            while shelf and shelf[0].cached_at <= due and self._cached > _ALWAYS_CACHED:
                self._evict(shelf[0])

    def _large_shelves(self) -> list[_Shelf]:
        """Leave out the smallest blocks, which cost as much as any to get back and free little."""
        shelves = sorted(filter(None, self._shelves.values()), key=lambda shelf: shelf[0].size)
        totals = accumulate(len(shelf) * shelf[0].size for shelf in shelves)
        return shelves[bisect_right(list(totals), _SMALL_CACHED) :]

    def _evict(self, block: _Pooled) -> None:
        """Free a block on a guess that it is not needed, which `_missed_bytes` may prove wrong."""
        self._evicted[block.size_class] = block.cached_at
        self._free(block)

    def _trim(self, keep: int) -> None:
        """Free the longest-unused blocks until at most `keep` bytes are cached."""
        if self._cached > keep:
            self._free_oldest(self._shelves.values(), keep, self._free)

    def _free_oldest(
        self, shelves: Iterable[_Shelf], keep: int, free: Callable[[_Pooled], None]
    ) -> None:
        heap = sorted((shelf[0].cached_at, n, shelf) for n, shelf in enumerate(shelves) if shelf)
        while heap and self._cached > keep:
            _, number, shelf = heappop(heap)
            free(shelf[0])
            if shelf:
                heappush(heap, (shelf[0].cached_at, number, shelf))

    def _free(self, block: _Pooled) -> None:
        self._settle(block)
        place = block.shelf.index(block)
        del block.shelf[place], self._blocks[block]
        self._cached -= block.size
        self._backend.free(block.allocation)

    def _out_of_memory(self, nbytes: int, reason: str) -> MemoryError:
        stats = self.stats()
        return MemoryError(
            f"cannot allocate {nbytes:,} bytes on {self._name}, where {stats.used:,} are used "
            f"and {stats.cached:,} cached: {reason}"
        )
