"""The host engine's worker threads. They sleep when idle, so they do not compete with BLAS's.

`concurrent.futures` would not do: it deadlocks on nested calls, returns at Ctrl-C while its threads
still write, and refuses work once the main thread has ended.
"""

import os
import threading
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from functools import cache
from itertools import pairwise
from queue import SimpleQueue
from typing import Any, Generic, TypeVar

from devarray._core.interrupts import Lock
from devarray._core.quiet import quietly
from devarray._core.threads import WORKER_PREFIX

Item = TypeVar("Item")
Result = TypeVar("Result")


@cache
def thread_count() -> int:
    """Return `DEVARRAY_NUM_THREADS`, or else the number of cores that this process may use."""
    setting = os.environ.get("DEVARRAY_NUM_THREADS", "").strip()
    if setting:
        if not setting.isdecimal() or int(setting) < 1:
            raise ValueError(f"DEVARRAY_NUM_THREADS is {setting!r}; use a positive integer")
        return int(setting)
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def even_shares(items: list[Item], most: int) -> list[list[Item]]:
    """Cut items into at most `most` consecutive runs, whose lengths differ by one at most."""
    count = min(most, len(items))
    ends = [len(items) * share // count for share in range(count + 1)]
    return [items[start:end] for start, end in pairwise(ends)]


def run_parallel(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Return `function` of each item, computed `quietly` by this thread and any idle workers.

    Nothing is still running when this returns or raises. Calls may nest.
    """
    items = list(items)
    helpers = min(thread_count(), len(items)) - 1
    if helpers < 1:
        return [quietly(function, item) for item in items]
    job = _Job(function, items)
    jobs = _workers()
    try:
        for _ in range(helpers):
            jobs.put(job)
        job.work()
        job.stop()
        return job.results()
    except BaseException:
        job.abandon()
        raise


class _Job(Generic[Item, Result]):
    def __init__(self, function: Callable[[Item], Result], items: list[Item]) -> None:
        self._tasks = [(function, n, item) for n, item in enumerate(items)][::-1]
        self._results: list[Any] = [None] * len(items)
        self._errors: list[BaseException] = []
        # Each is held while a helper works. Ctrl-C could leave a `Condition` locked.
        self._helpers: list[AbstractContextManager[object]] = []

    def work(self) -> None:
        while True:
            try:
                function, number, item = self._tasks.pop()
            except IndexError:
                return
            self._results[number] = quietly(function, item)

    def help(self) -> None:
        working = Lock()
        with working:
            self._helpers.append(working)
            try:
                self.work()
            except BaseException as error:
                self._tasks.clear()
                self._errors.append(error)

    def stop(self) -> None:
        """Wait for the tasks that have begun, and begin no more."""
        self._tasks.clear()
        for working in self._helpers:
            with working:
                pass

    def abandon(self) -> None:
        """Stop, even through Ctrl-C: the helpers write to memory that is about to go."""
        try:
            self.stop()
        except KeyboardInterrupt:
            self.abandon()
            raise
        finally:
            self._results, self._errors = [], []

    def results(self) -> list[Result]:
        results, self._results = self._results, []  # a worker may hold the job for a while yet
        if self._errors:
            del self._errors[1:]
            raise self._errors.pop()
        return results


@cache
def _workers() -> SimpleQueue[_Job[Any, Any]]:
    jobs: SimpleQueue[_Job[Any, Any]] = SimpleQueue()

    def serve() -> None:
        while True:
            jobs.get().help()

    for number in range(1, thread_count()):
        threading.Thread(target=serve, name=f"{WORKER_PREFIX}{number}", daemon=True).start()
    return jobs


def _forget_parents_threads() -> None:
    _workers.cache_clear()
    thread_count.cache_clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_parents_threads)
