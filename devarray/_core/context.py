"""One device's driver, pool and streams, with the rules that keep them consistent."""

import atexit
import ctypes
import os
import threading
from contextlib import AbstractContextManager
from math import prod
from typing import NoReturn
from weakref import WeakSet

import numpy as np

from devarray._core import profiling
from devarray._core.backend import Allocation, Backend
from devarray._core.dtypes import DType, HostArray, uint8
from devarray._core.layout import Shape, row_major_strides
from devarray._core.pool import Pool
from devarray._core.storage import Block, Storage
from devarray._core.timeline import Timeline
from devarray._core.view import View


class _Current(threading.local):
    def __init__(self, default: Timeline) -> None:
        self.timeline = default


class Context:
    def __init__(self, name: str, backend: Backend, survives_fork: bool = False) -> None:
        self.name = name
        self.backend = backend
        self.info = backend.info
        self.lock: AbstractContextManager[object] = threading.RLock()
        self.pool = Pool(name, backend, self.lock, self._settle)
        self._survives_fork = survives_fork
        # A timeline with unfinished work is kept alive by the blocks that the work uses.
        self._timelines: WeakSet[Timeline] = WeakSet()
        self.default_timeline = self.new_timeline()
        self.current = _Current(self.default_timeline)
        self._borrowed_in_use: list[Block] = []
        _CONTEXTS.add(self)

    def new_timeline(self) -> Timeline:
        with self.lock:
            timeline = Timeline(self.backend.new_queue(), self.lock)
            self._timelines.add(timeline)
        return timeline

    def refuse_if_forked(self) -> None:
        with self.lock:  # which raises in a child that cannot use the driver
            pass

    def synchronize(self) -> None:
        with self.lock:
            timelines = list(self._timelines)
        for timeline in timelines:
            timeline.finish()
        self._return_borrowed()

    def allocate(self, nbytes: int, kind: str | None = None) -> Storage:
        return self.pool.allocate(nbytes, kind or self.info.default_kind, self.current.timeline)

    def empty(self, shape: Shape, dtype: DType) -> View:
        """Return a contiguous, uninitialised view of new memory."""
        storage = self.allocate(prod(shape) * dtype.itemsize)
        return View(storage, 0, shape, row_major_strides(shape), dtype)

    def borrow(self, allocation: Allocation) -> Storage:
        """Use another library's memory, which `allocation` keeps alive, outside the pool."""
        self._return_borrowed()
        return Storage(Block(allocation), self._release_borrowed)

    def host_access(self, view: View, write: bool) -> HostArray | None:
        """Wait for a view and return it for immediate use, or None if the host cannot touch it."""
        with self.lock:
            block = view.storage.live_block()
            if block.allocation.host is None:
                # Memory that the user has mapped is the host's already, and not the driver's.
                return self.export(view) if view.storage.exported else None
        block.wait(write)
        return view.numpy()

    def export(self, view: View) -> HostArray:
        """Wait for a view and share it with NumPy, mapped if need be, while the result lives."""
        view.storage.live_block().wait(write=True)  # without the lock, which others need meanwhile
        with self.lock:
            block = view.storage.live_block()
            block.wait(write=True)
            host = block.host_bytes
            if host is None:
                host = block.mapping = self.current.timeline.queue.map(block.allocation)
            return view.over(view.storage.export(host))

    def read(self, view: View, out: HostArray | None = None) -> HostArray:
        """Download a contiguous view, to a contiguous array of its size in bytes. Waits."""
        if out is None:
            out = np.empty(view.shape, view.dtype)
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
        timeline = self.current.timeline
        try:
            with self.lock:
                allocation = timeline.begin(view.storage, write=upload)
                if upload:
                    timeline.queue.upload(allocation, view.offset, host_bytes)
                else:
                    timeline.queue.download(host_bytes, allocation, view.offset)
        finally:
            timeline.finish()  # even after Ctrl-C, the caller gets its memory back unused

    def _settle(self, block: Block) -> None:
        if block.mapping is not None:
            self.current.timeline.advance()
            self.current.timeline.unmap(block)
        block.wait(write=True)

    def _release_borrowed(self, block: Block) -> None:
        if any(timeline.completed < tick for timeline, tick in block.uses(write=True)):
            self._borrowed_in_use.append(block)

    def _return_borrowed(self) -> None:
        with self.lock:
            while self._borrowed_in_use:
                self._borrowed_in_use[0].wait(write=True)
                del self._borrowed_in_use[0]

    def _after_fork(self) -> None:
        # Every path to the driver takes the lock first, so this is the only check there is.
        self.lock = threading.RLock() if self._survives_fork else _Forked(self.name)
        self.pool.lock = self.lock
        for timeline in self._timelines:
            timeline.lock = self.lock
        if not self._survives_fork:
            # Destructors of driver objects may wait for threads that were not forked.
            ctypes.pythonapi.Py_IncRef(ctypes.py_object([self, *self._timelines]))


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


_CONTEXTS: WeakSet[Context] = WeakSet()


@atexit.register
def _finish_queued_work() -> None:
    """Run before memory is torn down, and before a fork.

    A child that inherits unfinished work hangs in the exit handler of Intel's driver.
    """
    for context in list(_CONTEXTS):
        if not isinstance(context.lock, _Forked):
            context.synchronize()


def _after_fork() -> None:
    for context in _CONTEXTS:
        context._after_fork()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_finish_queued_work, after_in_child=_after_fork)
