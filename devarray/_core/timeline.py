"""Ordering between streams, derived from which blocks each piece of work reads and writes."""

from contextlib import AbstractContextManager
from weakref import WeakKeyDictionary

from devarray._core.backend import Marker, Queue
from devarray._core.storage import Block, Storage


class Timeline:
    """A driver queue whose work is numbered in ticks.

    To queue work, hold `lock`, call `advance`, then `use` for each operand, then the driver.
    """

    def __init__(self, queue: Queue, lock: AbstractContextManager[object]) -> None:
        self.queue = queue
        self.lock = lock
        self.issued = 0
        self.completed = 0
        self._followed: WeakKeyDictionary[Timeline, int] = WeakKeyDictionary()

    def advance(self) -> None:
        self.issued += 1

    def use(self, storage: Storage, write: bool) -> Block:
        """Order the work about to be queued after whatever conflicts with it."""
        block = storage.block or storage.live_block()
        if block.mapping is not None:
            if storage.exported:
                raise BufferError(
                    f"this {block.allocation.kind} memory is mapped to the host; "
                    "delete every NumPy view of it before the device uses it"
                )
            self.unmap(block)
        self.order(block, write)
        return block

    def order(self, block: Block, write: bool) -> None:
        """Like `use`, for work that is meant to touch the block as it is, mapped or not."""
        writer, readers = block.writer, block.readers
        if writer is not self and writer is not None:
            self._follow(writer, block.written_at)
        if write:
            if readers:
                for reader, tick in readers.items():
                    if reader is not self:
                        self._follow(reader, tick)
                readers.clear()
            block.writer, block.written_at = self, self.issued
        else:
            if readers and self not in readers:
                block.readers = readers = {r: t for r, t in readers.items() if r.completed < t}
            readers[self] = self.issued

    def unmap(self, block: Block) -> None:
        """Unmap lazily, here and not in a finalizer, which must never call a driver."""
        if block.mapping is not None:
            self.order(block, write=True)
            self.queue.unmap(block.allocation, block.mapping)
            block.mapping = None

    def record(self, timing: bool = False) -> tuple[Marker, int]:
        """Return a marker after all work so far, and that work's last tick."""
        with self.lock:
            return self.queue.record(timing), self.issued

    def reached(self, tick: int) -> None:
        """Note that the work up to `tick` is known to be done."""
        self.completed = max(self.completed, tick)

    def wait_until(self, tick: int) -> None:
        if self.completed < tick:
            self.finish()

    def finish(self) -> None:
        with self.lock:
            tick = self.issued
        self.queue.finish()  # outside the lock, so that other threads go on queueing
        self.reached(tick)

    def _follow(self, other: "Timeline", tick: int) -> None:
        if other.completed < tick and self._followed.get(other, 0) < tick:
            self.queue.wait_for(other.queue.record(False))
            self._followed[other] = other.issued
