"""Calls to a driver's compiler, which cannot be interrupted, made so that waiting for them can."""

import _thread
import atexit
import os
import threading
from collections.abc import Callable
from typing import Any

from devarray._core import interrupts

_POLL_SECONDS = 0.1  # a signal that reaches another thread does not wake a wait

_running: set["_Job"] = set()


class _Job:
    def __init__(self, work: Callable[[], Any]) -> None:
        self._work = work
        self._unfinished = threading.Lock()
        self._unfinished.acquire()
        self.started = self.finished = False
        self.result: Any = None
        self.error: BaseException | None = None

    def __call__(self) -> None:
        self.started = True
        _running.add(self)
        try:
            self.result = self._work()
        except BaseException as error:
            self.error = error
        finally:
            self.finished = True
            _running.discard(self)
            self._unfinished.release()

    def wait(self) -> None:
        # A bare lock, since Ctrl-C at the wrong moment can leave an `Event` or a `join` stuck.
        while not self.finished:
            self._unfinished.acquire(timeout=_POLL_SECONDS)


class Jobs:
    """One compiler's work. Calls must not overlap."""

    def __init__(self) -> None:
        self._jobs: dict[object, _Job] = {}

    def run(self, key: object, work: Callable[[], Any]) -> Any:
        """Return `work()`. After Ctrl-C it carries on, and a call with the same key joins it."""
        job = self._jobs.get(key)
        if job is None or not job.started or job.error:
            if threading.current_thread() is not threading.main_thread():
                return work()  # only the main thread gets Ctrl-C
            job = self._jobs[key] = _Job(work)
            try:
                _thread.start_new_thread(job, ())
            except RuntimeError:  # Python is exiting, or has no threads left
                job()
        job.wait()
        del self._jobs[key]
        if job.error is not None:
            try:
                raise job.error
            finally:
                job.error = None  # or its traceback would keep the caller's arrays in a cycle
        return job.result


def _wait_for_all() -> None:
    for job in list(_running):
        job.wait()


@atexit.register
def _before_exit() -> None:
    """A compiler crashes if its library's destructors run under it.

    None run after an uncaught Ctrl-C, when Python ends a script by raising the signal again.
    """
    if not interrupts.is_ending_the_program() or os.name != "posix":
        _wait_for_all()


if hasattr(os, "register_at_fork"):  # a child would inherit the compiler's locks, held for ever
    os.register_at_fork(before=_wait_for_all, after_in_child=_running.clear)
