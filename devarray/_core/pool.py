"""The caching allocator of one device."""

import gc
from collections import defaultdict, deque
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from devarray._core.backend import Backend
from devarray._core.layout import round_up
from devarray._core.storage import Block, Storage
from devarray._core.timeline import Timeline

_SMALLEST_BLOCK = 256
_CLASS_BITS = 6  # 32 size classes an octave, so rounding wastes at most 3%
_CANDIDATES = 8  # cached blocks looked at for one that no other stream is still using
_ALWAYS_CACHED = 32 << 20
_DEMAND_DECAY = 0.95  # per driver allocation: old peaks stop justifying a large cache


class MemoryStats(NamedTuple):
    """A device's memory pool, in bytes.

    Attributes:
        used: Held by live arrays and buffers, rounded up to the pool's block sizes.
        cached: Released, and kept for reuse.
        peak: The most that `used` has been.
        limit: The most that `used` plus `cached` may be, or None.
        allocations: How many requests the pool has served, from its cache or from the driver.

    On `cpu`, element-wise results of up to 4 KiB may be NumPy's own memory, outside the pool.
    """

    used: int
    cached: int
    peak: int
    limit: int | None
    allocations: int


@lru_cache(maxsize=1024)
def block_size(nbytes: int) -> int:
    """Return the size of the blocks that serve a request."""
    if nbytes <= _SMALLEST_BLOCK << _CLASS_BITS:
        return round_up(nbytes or 1, _SMALLEST_BLOCK)
    return round_up(nbytes, 1 << (nbytes.bit_length() - _CLASS_BITS))


class Pool:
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
        # Finalizers run at any point of any thread, so all they do is append here.
        self._released: deque[Block] = deque()
        self._release = self._released.append
        self._by_class: defaultdict[tuple[str, int], deque[Block]] = defaultdict(deque)
        self._by_age: dict[Block, None] = {}
        self._used = self._cached = self._peak = self._allocations = self._demand = 0
        self._limit: int | None = None

    def allocate(self, nbytes: int, kind: str, timeline: Timeline) -> Storage:
        size = block_size(nbytes)
        with self.lock:
            # The usual case in a loop: the block released last fits, and still counts as used.
            if self._released and self._limit is None:
                block = self._released.pop()
                if block.size_class == (kind, size) and block.used_only_by(timeline):
                    self._allocations += 1
                    return Storage(block, self._release)
                self._released.append(block)
            return self._allocate(nbytes, size, kind, timeline)

    def _allocate(self, nbytes: int, size: int, kind: str, timeline: Timeline) -> Storage:
        if size > self._max_allocation:
            if nbytes > self._max_allocation:
                reason = f"its largest allocation is {self._max_allocation:,} bytes"
                raise self._out_of_memory(nbytes, reason)
            size = self._max_allocation
        self._collect()
        block = self._reuse((kind, size), timeline) or self._grow(nbytes, size, kind)
        self._allocations += 1
        self._used += size
        self._peak = max(self._peak, self._used)
        return Storage(block, self._release)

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
            self._collect()
            self._trim(0)

    def _collect(self) -> None:
        while self._released:
            # Ctrl-C arrives only after a call, so with none until the last the books balance.
            block = self._released[0]
            del self._released[0]
            size = block.allocation.nbytes
            self._used -= size
            self._cached += size
            self._by_age[block] = None
            self._by_class[block.size_class].append(block)

    def _reuse(self, size_class: tuple[str, int], timeline: Timeline) -> Block | None:
        """Take a cached block, unless that would make this stream wait for another."""
        cached = self._by_class.get(size_class)
        if not cached or (self._limit is not None and self._used + size_class[1] > self._limit):
            return None
        for age, block in enumerate(islice(reversed(cached), _CANDIDATES), start=1):
            if block.used_only_by(timeline):
                del cached[-age], self._by_age[block]
                self._cached -= size_class[1]
                return block
        return None

    def _grow(self, nbytes: int, size: int, kind: str) -> Block:
        self._demand = max(int(self._demand * _DEMAND_DECAY), self._used + size)
        room = self._backend.info.total_memory * 3 // 4 - self._used - size
        self._trim(min(max(self._demand, _ALWAYS_CACHED), room))
        try:
            return self._new_block(size, kind)
        except MemoryError:
            gc.collect()  # arrays caught in reference cycles may be all that is in the way
            self.release_cached()
        try:
            return self._new_block(size, kind)
        except MemoryError as error:
            raise self._out_of_memory(nbytes, str(error)) from None

    def _new_block(self, size: int, kind: str) -> Block:
        if self._limit is not None:
            if self._used + size > self._limit:
                raise MemoryError(f"its limit is {self._limit:,} bytes (memory.set_limit)")
            self._trim(self._limit - self._used - size)
        return Block(self._backend.allocate(size, kind), self)

    def _trim(self, keep: int) -> None:
        """Free the longest-unused blocks until at most `keep` bytes are cached."""
        while self._by_age and self._cached > keep:
            block = next(iter(self._by_age))
            self._settle(block)
            del self._by_age[block]
            self._cached -= block.allocation.nbytes
            self._by_class[block.size_class].remove(block)
            self._backend.free(block.allocation)

    def _out_of_memory(self, nbytes: int, reason: str) -> MemoryError:
        stats = self.stats()
        return MemoryError(
            f"cannot allocate {nbytes:,} bytes on {self._name}, where {stats.used:,} are used "
            f"and {stats.cached:,} cached: {reason}"
        )
