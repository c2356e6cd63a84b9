"""Work that a device has put off, and the moments by which it must be done.

Deferred work must see its inputs as they were when it was asked for. So whatever writes memory
calls `before_write`, and whatever hands memory to others calls `lend`. Both sit where the writing
is done, in the engines and the transfers, so that no function above them can forget to.
"""

from __future__ import annotations

import threading
from abc import abstractmethod
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, suppress
from typing import Protocol, TypeAlias

from devarray._core.memory.storage import Lease, Storage
from devarray._core.memory.timeline import Timeline
from devarray._core.memory.view import Strided, View
from devarray._core.ops.dtypes import HostArray

WRITE = 0  # the key of the one write that may be under way; other work counts from 1
MOST_WORK = 32  # bounds what a write has to search
SPARE_BYTES = 16 << 20  # of dropped inputs, that may be kept alive however small they are
_SPARE_INPUTS = 2  # or as many of the largest
_REVIEW_BYTES = 4 << 20

Holder: TypeAlias = Callable[[], object]  # gives None once the program has dropped the memory


class Pending(Strided):
    """What an array holds in place of a `View`: the layout of elements yet to be computed."""

    __slots__ = ()

    @abstractmethod
    def evaluate(self) -> View: ...

    def download(self, read: Callable[[View], HostArray]) -> HostArray:
        """Return what `read` makes of the elements."""
        return read(self.evaluate())

    def numpy(self) -> HostArray:
        return self.evaluate().numpy()


class Work(Protocol):
    timeline: Timeline
    oldest: int  # the least number of any of its parts

    @property
    def nbytes(self) -> int:
        """What its result will take."""

    def inputs(self) -> list[tuple[Storage, Holder]]:
        """Return the memory that it has yet to read."""

    def run(self, others: Sequence[Work] = ()) -> None:
        """Do it, with any of `others` that can share its pass, and leave the backlog."""


class _Thread(threading.local):
    is_shedding = is_evaluating = False


class Backlog:
    """The deferred work whose results are still referred to, the oldest first.

    Work joins under the device's lock, having told `will_read` of its inputs. It is run outside
    the lock, by whichever threads need it.
    """

    def __init__(self, lock: AbstractContextManager[object]) -> None:
        self.lock = lock
        self.work: dict[int, Work] = {}  # hot paths test this and nothing else
        self._unreviewed_bytes = 0
        self.thread = _Thread()

    def after_fork(self, lock: AbstractContextManager[object]) -> None:
        self.lock = lock
        self.work.pop(WRITE, None)  # its thread is gone, so a wait for it would never end

    def will_read(self, storage: Storage, number: int) -> None:
        """`number` is that of the newest work so far."""
        if not storage.last_reader:
            self._unreviewed_bytes += storage.nbytes
        storage.last_reader = number

    def before_write(self, view: View, but: Work | None = None) -> None:
        if self.work and not view.has_no_alias and view.storage.last_reader:
            self._run_readers(view.storage, but)

    def lend(self, storage: Storage) -> Lease:
        """Return a lease, for as long as which the memory is not read late."""
        with self.lock:
            lease = storage.lease()
        self._run_readers(storage)
        return lease

    def finish(self, timeline: Timeline | None = None) -> None:
        """Run the work of one stream, or of all."""
        run_together([work for work in self.listed() if timeline in (None, work.timeline)])

    def finish_what_fits(self) -> None:
        with suppress(MemoryError):  # which is for whoever needs that result to hear
            self.finish()

    def keep_within_bounds(self) -> None:
        """Run work if there is too much, or if it keeps too much alive that was dropped."""
        if len(self.work) > MOST_WORK:
            with suppress(MemoryError):
                run_together(self.listed()[: MOST_WORK // 2])
        if self._unreviewed_bytes > _REVIEW_BYTES:
            self._review()

    def before_allocation(self, nbytes: int) -> None:
        """The program may have dropped inputs since it last put work off, to make room for this."""
        if not self.thread.is_evaluating:
            self._unreviewed_bytes += nbytes
            if self._unreviewed_bytes > _REVIEW_BYTES:
                self._review()

    def _review(self) -> None:
        self._unreviewed_bytes = 0
        self.shed(SPARE_BYTES, _SPARE_INPUTS)

    def shed(self, spare_bytes: int = 0, spare_inputs: int = 0) -> bool:
        """Run the work that keeps more alive than it would take itself. Tell if there was any."""
        if not self.work or self.thread.is_shedding:
            return False
        hoarders = self._hoarders(spare_bytes, spare_inputs)
        try:
            self.thread.is_shedding = True
            for work in hoarders:
                with suppress(MemoryError):
                    work.run()
        finally:
            self.thread.is_shedding = False
        return bool(hoarders)

    def listed(self) -> list[Work]:
        return list(self.work.copy().values())  # an array may die, and so leave, at any moment

    def _hoarders(self, spare_bytes: int, spare_inputs: int) -> list[Work]:
        hoarders, excess = [], 0
        for work in reversed(self.listed()):  # the newest is the likeliest to be built upon
            sizes = {id(s): s.nbytes for s, holder in work.inputs() if holder() is None}.values()
            if (own := sum(sizes) - work.nbytes) > 0:
                excess, spare_bytes = excess + own, max(spare_bytes, spare_inputs * max(sizes))
                if excess > spare_bytes:
                    hoarders.append(work)
        return hoarders

    def _run_readers(self, storage: Storage, but: Work | None = None) -> None:
        while storage.last_reader:
            with self.lock:
                readers = [
                    work
                    for work in self.listed()
                    if work.oldest <= storage.last_reader
                    and storage in [read for read, _ in work.inputs()]
                ]
                if not readers:
                    storage.last_reader = 0
            if but in readers:
                readers.remove(but)
            if not readers:
                return
            run_together(readers)


def run_together(works: list[Work]) -> None:
    """Start from the newest, whose pass can give the older results that it is made from."""
    while works:
        works.pop().run(works)
