"""One device's driver, pool and streams, with the rules that keep them consistent."""

import _thread
import atexit
import ctypes
import os
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from functools import partial
from math import prod
from typing import NoReturn, TypeVar
from weakref import ref

import numpy as np

from devarray._core import interrupts, profiling
from devarray._core.backend import Backend
from devarray._core.interrupts import Lock
from devarray._core.memory.allocation import HOST_KIND, Allocation
from devarray._core.memory.backlog import Backlog
from devarray._core.memory.layout import Shape, row_major_strides
from devarray._core.memory.pool import Pool
from devarray._core.memory.staging import PagingBackend, Staging
from devarray._core.memory.storage import Hold, Storage
from devarray._core.memory.timeline import Block, Timeline
from devarray._core.memory.view import View
from devarray._core.ops.dtypes import DType, HostArray, uint8
from devarray._core.queues import Marker

Result = TypeVar("Result")

_STAGED_BYTES = 64 << 10  # a copy up to this size costs less than a second wait
_NOTABLE_BYTES = 1 << 18  # an allocation from which deferred work's dropped inputs are reviewed
_PATIENCE = 16  # elements that go through the queue, before the host waits its turn
_BYTES_AT_ONCE = 256 << 20  # what Ctrl-C may have to wait for


class _Current(threading.local):
    def __init__(self, default: Timeline) -> None:
        self.timeline = default


class Context:
    def __init__(self, name: str, backend: Backend, survives_fork: bool = False) -> None:
        self.name = name
        self.backend = backend
        self.info = backend.info
        self.is_host = self.info.default_kind == HOST_KIND
        self.lock: AbstractContextManager[object] = Lock()
        self.pool = Pool(name, backend, self.lock, self._settle)
        self.backlog = Backlog(self.lock)
        self._staging: Staging | None = None
        if isinstance(backend, PagingBackend):
            areas = Pool(name, backend, self.lock, self._settle)
            self._staging = Staging(backend, areas, self.retrying)
            self.pool.other_caches.append(areas.release_cached)
        self._too_soon = 0
        self._survives_fork = survives_fork
        self._timelines: list[ref[Timeline]] = []
        self._busy: set[Timeline] = set()  # so that work and its failure outlive their stream
        self.default_timeline = self.new_timeline()
        self.current = _Current(self.default_timeline)
        _CONTEXTS.append(ref(self))

    def new_timeline(self) -> Timeline:
        with self.lock:
            self._forget_idle_timelines()
            timeline = Timeline(self.name, self.backend.new_queue(), self.lock, self._busy)
            self._timelines = [ref(each) for each in (*_alive(self._timelines), timeline)]
        return timeline

    def refuse_if_forked(self) -> None:
        with self.lock:  # which raises in a child that cannot use the driver
            pass

    def synchronize(self) -> None:
        """Wait for every stream, and raise any failure that has not been raised yet."""
        self.backlog.finish()
        self._drain()
        with self.lock:
            failures = [t.report(t.unreported[0].error) for t in list(self._busy) if t.unreported]
            self._forget_idle_timelines()
        if failures:
            raise failures[0]

    def allocate(self, nbytes: int, kind: str | None = None) -> Storage:
        kind = kind or self.info.default_kind
        if nbytes >= _NOTABLE_BYTES and self.backlog.work:
            self.backlog.before_allocation(nbytes)
        try:
            return self.pool.allocate(nbytes, kind, self.current.timeline)
        except MemoryError:
            if not (self.backlog.shed() | _make_room_on_host(but=self)):
                raise
        return self.pool.allocate(nbytes, kind, self.current.timeline)

    def retrying(self, queue_work: Callable[[], Result]) -> Result:
        """Queue work, and if the driver has no memory for that, give it the cache and try again."""
        try:
            return queue_work()
        except MemoryError:
            self.pool.make_room()
        return queue_work()

    def empty(self, shape: Shape, dtype: DType) -> View:
        """Return a contiguous, uninitialised view of new memory."""
        storage = self.allocate(prod(shape) * dtype.itemsize)
        return View(storage, 0, shape, row_major_strides(shape), dtype)

    def borrow(self, allocation: Allocation) -> Storage:
        """Use another library's memory, which `allocation` keeps alive, outside the pool."""
        # Or a loop that never waits would keep all that it ever borrowed.
        for timeline in list(self._busy):
            for earlier in list(timeline.borrowed):
                if isinstance(earlier, _Borrowed) and earlier.hold() is None:
                    earlier.wait(write=True)
        storage, block, hold = Storage(), _Borrowed(allocation), Hold()
        storage.block, storage.hold, storage.last_lease = block, hold, None
        storage.nbytes, storage.last_reader = allocation.nbytes, 0
        block.hold = ref(hold)
        return storage

    def host_access(self, view: View, write: bool) -> HostArray | None:
        """Wait for a view and return it for immediate use, or None if the host cannot touch it."""
        if write:
            self.backlog.before_write(view)
        with self.lock:
            block = view.storage.live_block()
        if block.allocation.host is None:
            # Memory that the user has mapped is the host's already, and not the driver's.
            return self.export(view) if view.storage.exported else None
        block.wait_for_contents(write)
        return view.numpy()

    def idle_access(self, view: View, write: bool) -> HostArray | None:
        """Like `host_access`, but None rather than wait or raise. Use it under the lock."""
        storage = view.storage
        block = storage.block or storage.live_block()
        if block.allocation.host is None or block.pool is None:
            return None
        is_ours = storage.last_lease is None or not storage.leased
        return view.numpy() if is_ours and block.is_ready(write) else None

    def wait_if_looping(self, view: View, write: bool) -> None:
        """Wait for an element that the host could touch, if that keeps being too soon.

        A loop that launches for every element would otherwise never find the queue idle.
        """
        block = view.storage.live_block()
        self._too_soon += block.allocation.host is not None and not block.is_ready(write)
        if self._too_soon > _PATIENCE:
            self._too_soon = 0
            block.wait(write)

    def export(self, view: View) -> HostArray:
        """Wait for a view and share it with NumPy, mapped if need be, while the result lives."""
        lease, timeline = self.backlog.lend(view.storage), self.current.timeline
        block = lease.block
        block.wait_for_contents(write=True)  # without the lock, which others need meanwhile
        if block.host_bytes is None:
            timeline.drain()  # or other work that fails could take the mapping with it
        with self.lock:
            view.storage.live_block()
            if block.host_bytes is None:
                self.retrying(partial(self._map, block))
            block.wait_for_contents(write=True)
            assert block.host_bytes is not None
            return view.over(view.storage.export(block.host_bytes))

    def read(self, view: View, out: HostArray | None = None) -> HostArray:
        """Download a contiguous view, to a contiguous array of its size in bytes. Waits."""
        if out is None:
            out = host_empty(view.shape, view.dtype)
        with self.timed_transfer(view, upload=False):
            self._transfer(view, out, upload=False)
        return out

    def write(self, view: View, source: HostArray) -> None:
        """Upload a contiguous array to a contiguous view of its size in bytes. Waits."""
        with self.timed_transfer(view, upload=True):
            self._transfer(view, source, upload=True)

    def timed_transfer(self, view: View, upload: bool) -> AbstractContextManager[None]:
        """Report a transfer to any open profile, without the wait for the work before it."""
        if profiling.listeners:
            view.storage.live_block().wait(write=upload)
        name = "upload" if upload else "download"
        return profiling.timed("transfers", name, self.name, view.nbytes)

    def _transfer(self, view: View, host: HostArray, upload: bool) -> None:
        host_bytes = host.reshape(-1).view(uint8)
        direct = self.host_access(view, write=upload)
        if view.size == 0:
            return
        if direct is not None:
            device_bytes = direct.reshape(-1).view(uint8)
            np.copyto(*((device_bytes, host_bytes) if upload else (host_bytes, device_bytes)))
            return
        # After Ctrl-C the driver must not be left using the caller's memory. So it gets either
        # other memory, or an idle queue, in which the copy is all that there is to wait for.
        timeline = self.current.timeline
        if self._staging is not None and self._staging.suits(host_bytes):
            self._staging.transfer(timeline, view.storage, view.offset, host_bytes, upload)
            return
        if host_bytes.size <= _STAGED_BYTES:
            staged = host_bytes.copy() if upload else np.empty_like(host_bytes)
            self.retrying(partial(self._copy, view.storage, view.offset, staged, upload))
            if not upload:
                host_bytes[:] = staged
            return
        view.storage.live_block().wait_for_contents(write=upload)
        timeline.wait_until(timeline.issued)
        for start in range(0, host_bytes.size, _BYTES_AT_ONCE):
            part = host_bytes[start : start + _BYTES_AT_ONCE]
            try:
                self.retrying(partial(self._copy, view.storage, view.offset + start, part, upload))
            except BaseException:
                timeline.drain()
                raise

    def _copy(self, storage: Storage, offset: int, host_bytes: HostArray, upload: bool) -> None:
        timeline = self.current.timeline
        with self.lock:
            allocation = timeline.begin(storage, write=upload)
            command = timeline.command
            if upload:
                timeline.queue.upload(allocation, offset, host_bytes)
            else:
                timeline.queue.download(host_bytes, allocation, offset)
        timeline.finish_command(command)

    def _map(self, block: Block) -> None:
        timeline = self.current.timeline
        timeline.advance()
        timeline.order(block, write=True)
        block.mapping = timeline.queue.map(block.allocation)

    def mark_all_work(self) -> list[Marker]:
        """Return markers that follow everything queued so far, on any stream."""
        with self.lock:
            return [timeline.record()[0] for timeline in {*self._busy, *_alive(self._timelines)}]

    def _settle(self, block: Block) -> None:
        timeline = self.current.timeline
        if block.mapping is not None:
            timeline.advance()
            timeline.unmap(block)
        block.wait(write=True)
        if timeline.queue.waits_implicitly:
            for other in _alive(self._timelines):
                other.wait_until(other.issued)

    def _drain(self) -> None:
        with self.lock:
            timelines = _alive(self._timelines)
        for timeline in timelines:
            timeline.drain()

    def _forget_idle_timelines(self) -> None:
        for timeline in list(self._busy):
            if timeline.has_retired(timeline.issued) and not (
                timeline.unreported or timeline.borrowed
            ):
                self._busy.remove(timeline)

    def _never_tear_down(self) -> None:
        ctypes.pythonapi.Py_IncRef(ctypes.py_object([self, *_alive(self._timelines)]))

    def _after_fork(self) -> None:
        # Every path to the driver takes the lock first, so this is the only check there is.
        self.lock = Lock() if self._survives_fork else _Forked(self.name)
        self.pool.lock = self.lock
        self.backlog.after_fork(self.lock)
        if self._staging is not None:
            self._staging.pool.lock = self.lock
        for timeline in _alive(self._timelines):
            timeline.lock = self.lock
        if not self._survives_fork:
            self._never_tear_down()  # drivers' destructors may wait for threads that are gone


class _Borrowed(Block):
    __slots__ = ("hold",)
    hold: ref[Hold]


class _Forked(AbstractContextManager[None]):
    def __init__(self, name: str) -> None:
        self._name = name

    def __enter__(self) -> NoReturn:
        raise RuntimeError(forked_message(self._name))

    def __exit__(self, *exception: object) -> None:
        return None


def forked_message(name: str) -> str:
    return (
        f"{name} cannot be used in a process forked after its driver was loaded; "
        "start workers with multiprocessing.get_context('spawn')"
    )


def host_empty(shape: Shape, dtype: DType) -> HostArray:
    """Like `np.empty`, but the pools give up the host memory that they cache before it fails."""
    try:
        return np.empty(shape, dtype)
    except MemoryError:
        _make_room_on_host()
    return np.empty(shape, dtype)


_CONTEXTS: list[ref[Context]] = []


def _alive(references: list[ref[Result]]) -> list[Result]:
    return [each for reference in references if (each := reference()) is not None]


def _usable_contexts() -> list[Context]:
    return [context for context in _alive(_CONTEXTS) if not isinstance(context.lock, _Forked)]


def _make_room_on_host(but: Context | None = None) -> bool:
    """Empty the caches that may be of host memory. Return whether there was anything in them."""
    others = [c for c in _usable_contexts() if c is not but and c.info.default_kind != "device"]
    caching = [context.pool for context in others if context.pool.stats().cached]
    for pool in caching:
        pool.make_room()
    return bool(caching)


def finish_deferred_work() -> None:
    for context in _usable_contexts():
        context.backlog.finish_what_fits()


def _drain_all() -> None:
    for context in _usable_contexts():
        with suppress(RuntimeError):  # a lost device runs nothing, and says so at every wait
            context._drain()


@atexit.register
def _at_exit() -> None:
    for context in _usable_contexts():
        if not context._survives_fork:
            context._never_tear_down()  # kernels may outlast the interpreter, after Ctrl-C
    # A program that Ctrl-C has ended dies of the signal, and runs no driver's exit handler.
    if not interrupts.is_ending_the_program():
        _drain_all()


def _before_fork() -> None:
    """A child that inherits unfinished work hangs in the exit handler of Intel's driver."""
    try:
        _drain_all()
    except KeyboardInterrupt:  # Python drops what a fork's hooks raise, so send it again later
        threading.Timer(0.1, _thread.interrupt_main).start()


def _after_fork() -> None:
    for context in _alive(_CONTEXTS):
        context._after_fork()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_child=_after_fork)
