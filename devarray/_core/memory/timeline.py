"""Ordering between streams, derived from which blocks each piece of work reads and writes."""

from __future__ import annotations

from collections import deque
from contextlib import AbstractContextManager
from functools import partial
from typing import Protocol
from weakref import ref

from devarray._core.interrupts import poll
from devarray._core.memory.allocation import Allocation
from devarray._core.memory.commands import Command, failure
from devarray._core.ops.dtypes import HostArray
from devarray._core.queues import Marker, Queue

_REMEMBERED_MARKERS = 16


class Block:
    """An allocation, and the queued work that uses it.

    The record of use outlives each owner. A pooled block can therefore be handed out again at
    once: the next owner's work is ordered after the last one's like any other.
    """

    __slots__ = (
        "allocation", "pool", "size_class", "writer", "written_at", "readers", "mapping", "made_by"
    )  # fmt: skip

    def __init__(self, allocation: Allocation, pool: object = None) -> None:
        self.allocation = allocation
        self.pool = pool  # None for borrowed memory
        self.size_class = (allocation.kind, allocation.nbytes)
        self.writer: Timeline | None = None
        self.written_at = 0
        self.readers: dict[Timeline, int] = {}
        self.mapping: HostArray | None = None
        self.made_by: Command | None = None  # the last to write it for its present owner

    @property
    def host_bytes(self) -> HostArray | None:
        """The bytes, if the host may touch them at present."""
        return self.mapping if self.allocation.host is None else self.allocation.host

    def uses(self, write: bool) -> list[tuple[Timeline, int]]:
        """Return the work that must come before a new read, or a new write."""
        earlier = list(self.readers.items()) if write else []
        if self.writer is not None:
            earlier.append((self.writer, self.written_at))
        return earlier

    def used_only_by(self, timeline: Timeline) -> bool:
        """Whether `timeline` could write to the block without waiting for another."""
        if self.writer is timeline and len(self.readers) == (timeline in self.readers):
            return True  # it has no other reader
        return all(user is timeline or user.completed >= tick for user, tick in self.uses(True))

    def wait(self, write: bool) -> None:
        """Block until no queued work is in the way of a read, or a write."""
        for timeline, tick in self.uses(write):
            timeline.wait_until(tick)

    def is_ready(self, write: bool) -> bool:
        """Whether `wait_for_contents` is known to neither block nor raise."""
        # Only a wait tells: not every launch leaves a receipt.
        if self.writer is not None and self.writer.completed < self.written_at:
            return False
        for timeline, tick in [*self.readers.items()] if write and self.readers else ():
            if timeline.completed < tick:
                return False
        return self.made_by is None or self.made_by.error is None

    def wait_for_contents(self, write: bool) -> None:
        """Block until the host may read, or write, and raise if the contents are lost."""
        self.wait(write)
        self.raise_if_lost()

    def raise_if_lost(self) -> None:
        """Raise if the work that the contents came from is known to have failed. Never blocks."""
        command, timeline = self.made_by, self.writer
        if command is None or timeline is None:
            return
        if command.receipts or command.sources:
            with timeline.lock:
                command.ended()
        if command.error is not None:
            raise timeline.report(command.error)


class Owner(Protocol):
    """What a timeline needs of a `Storage`."""

    block: Block | None

    @property
    def exported(self) -> bool: ...

    def live_block(self) -> Block: ...


class Timeline:
    """A driver queue whose work is numbered in ticks.

    To queue work, hold `lock`, call `advance`, then `use` for each operand, then the driver.
    """

    def __init__(
        self, device: str, queue: Queue, lock: AbstractContextManager[object], busy: set[Timeline]
    ) -> None:
        """The timeline adds itself to `busy` when it is given work."""
        self.device = device
        self.queue = queue
        self.lock = lock
        self.issued = 0
        self.completed = 0
        self.command = Command(0)  # the latest
        self.borrowed: dict[Block, int] = {}  # others' memory, kept alive until a tick is done
        # The first failure that no wait has raised yet. Events keep the list that they saw.
        self.unreported: list[Command] = []
        self._busy = busy
        self._unfinished: deque[Command] = deque()
        self._followed: dict[ref[Timeline], int] = {}
        self._markers: deque[tuple[Marker, int]] = deque(maxlen=_REMEMBERED_MARKERS)
        self._sees_all_work = True

    def open_to_others(self) -> None:
        """Expect work that has no tick: from now on, never assume that a wait can be skipped."""
        self._sees_all_work = False
        self._markers.clear()

    def advance(self) -> Command:
        if self._unfinished:
            self.retire()  # so that no kernel is given the result of one known to have failed
        self._busy.add(self)
        command = self.command = Command(self.issued + 1)
        self.issued, self.queue.receipts = command.tick, command.receipts
        self._unfinished.append(command)
        return command

    def use(self, storage: Owner, write: bool) -> Block:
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

    def begin(self, storage: Owner, write: bool) -> Allocation:
        """`advance`, and `use` the first or only operand of a copy or a loan, unless it is lost."""
        storage.live_block().raise_if_lost()
        self.advance()
        return self.use(storage, write).allocation

    def order(self, block: Block, write: bool) -> None:
        """Like `use`, for work that is meant to touch the block as it is, mapped or not."""
        writer, readers, command = block.writer, block.readers, self.command
        if writer is not self and writer is not None:
            self._follow(writer, block.written_at)
        source = block.made_by
        if source is not None and source is not command:
            if source.error is not None:
                command.error = source.error
            elif source.receipts or source.sources:
                command.sources.append(source)
        if block.pool is None:
            self.borrowed[block] = self.issued
        if write:
            if readers:
                for reader, tick in readers.items():
                    if reader is not self:
                        self._follow(reader, tick)
                block.readers = {}
            block.writer, block.written_at, block.made_by = self, self.issued, command
        else:
            if readers and self not in readers:
                block.readers = readers = {r: t for r, t in readers.items() if r.completed < t}
            readers[self] = self.issued

    def unmap(self, block: Block) -> None:
        """Unmap lazily, here and not in a finalizer, which must never call a driver."""
        if (mapping := block.mapping) is None:
            return
        # A command of its own, or the block would be lost with the work that merely reads it.
        outer, own = self.command, Command(self.issued)
        try:
            self.command, self.queue.receipts = own, own.receipts
            self.order(block, write=True)
            block.mapping = None
            self.queue.unmap(block.allocation, mapping)
        except BaseException:
            if block.mapping is None:  # Ctrl-C may have come just before the driver's call
                self.queue.unmap(block.allocation, mapping)
            raise
        finally:
            self.command, self.queue.receipts = outer, outer.receipts

    def record(self, timing: bool = False) -> tuple[Marker, int]:
        """Return a marker after all work so far, and that work's last tick."""
        with self.lock:
            recorded = self.queue.record(timing), self.issued
            if self._sees_all_work:
                self._markers.append(recorded)
            return recorded

    def wait_until(self, tick: int) -> None:
        """Block until a tick's work has ended, and if a marker follows it, no longer."""
        if self.completed >= tick:
            return
        with self.lock:
            marker, marked = next((m for m in self._markers if m[1] >= tick), (None, 0))
        if marker is None:
            self.drain()
        else:
            self.wait_for_marker(marker, marked)

    def wait_for_marker(self, marker: Marker, tick: int) -> None:
        """Block until the work before a marker from `record` has ended."""
        marker.wait()
        if marker.error is None:
            self._reached(tick)
        else:  # it says nothing of the work before it
            self.drain()

    def drain(self) -> None:
        """Block until all work has ended. A failure is kept for a wait that it concerns."""
        with self.lock:
            if not self._sees_all_work:  # this receipt stands for the work of others
                self.advance().receipts.append(self.queue.record(False))
            tick = self.issued
        self.queue.finish()  # outside the lock, so that other threads go on queueing
        self._reached(tick)

    def finish(self) -> None:
        """Block until all work has ended, and raise any failure that has not been raised yet."""
        self.drain()
        if self.unreported:
            raise self.report(self.unreported[0].error)

    def finish_command(self, command: Command) -> None:
        """Block until a command has ended, and raise if it failed."""
        self.wait_until(command.tick)
        if command.error is not None:
            raise self.report(command.error)

    def report(self, error: str | None) -> RuntimeError:
        """Return the exception for a failure, which `finish` then need not raise again."""
        with self.lock:
            self.retire()
            if self.unreported:
                self.unreported = []
        return failure(self.device, str(error))

    def retire(self) -> None:
        """Forget the commands that have ended, but for a failure. The caller holds the lock."""
        unfinished = self._unfinished
        while unfinished and unfinished[0].ended():
            if unfinished[0].error is not None and not self.unreported:
                self.unreported.append(unfinished[0])
            del unfinished[0]

    def has_retired(self, tick: int) -> bool:
        """Whether the outcome of every command up to a tick is known. Never blocks."""
        with self.lock:
            self.retire()
            return not self._unfinished or self._unfinished[0].tick > tick

    def _reached(self, tick: int) -> None:
        if not self.has_retired(tick):  # a failure has overtaken other work
            poll(partial(self.has_retired, tick))
        with self.lock:
            if self._sees_all_work and tick > self.completed:
                self.completed = tick
            if self.borrowed:
                self.borrowed = {block: t for block, t in self.borrowed.items() if t > tick}

    def _follow(self, other: Timeline, tick: int) -> None:
        if other.completed < tick and self._followed.get(ref(other), 0) < tick:
            other.retire()
            self.queue.wait_for(other.queue.record(False))
            if other._sees_all_work:
                alive = {key: t for key, t in self._followed.items() if key() is not None}
                self._followed = alive | {ref(other): other.issued}
