"""Waiting, and leaving a `with` block, in ways that Ctrl-C can end but not break.

Python raises an interrupt on entering a function of Python code, after a call to C, and where a
loop repeats. Statements with no call among them therefore run whole or not at all, and the
book-keeping in `_core` relies on that. An interrupt inside a finalizer is printed and lost, so no
finalizer may be Python code: that rules out `__del__`, `WeakSet` and the weak dictionaries.
"""

import _signal  # type: ignore[import-not-found]  # `signal` adds microseconds to each call
import _thread
import operator
import os
import sys
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from functools import partial
from typing import Any, TypeVar

Result = TypeVar("Result")

_SPIN_SECONDS = 200e-6  # a sleep takes some 60 µs longer than it was asked to
_LATENESS = 1 / 32  # of the time waited so far
_LONGEST_SLEEP = 2e-3
_THREAD_FROM_SECONDS = 1e-3  # by which starting one is a small part of the wait
_LONGEST_DEAFNESS = 20e-3  # in seconds
_give_way: Callable[[], None] = getattr(os, "sched_yield", partial(time.sleep, 0))
_HELD = [getattr(_signal, name) for name in ("SIGINT", "SIGALRM") if hasattr(_signal, name)]


class _LockEnteredInPython(_thread.RLock):  # type: ignore[misc]
    def __enter__(self) -> None:  # type: ignore[override]
        for _ in iter(self.acquire, None):  # no interrupt is raised after a loop's own call
            return


# For every `with` block. Python 3.14 can raise an interrupt just after an `__enter__` written in C,
# and then never calls `__exit__`.
Lock: Callable[[], AbstractContextManager[object]] = (
    _LockEnteredInPython if sys.version_info[:2] == (3, 14) else _thread.RLock
)


def poll(
    done: Callable[[], bool], deaf_wait: Callable[[], Callable[[], object]] | None = None
) -> None:
    """Return once `done()`. A driver's own waits would hold Ctrl-C back until they end.

    Sleeping in steps ends late, and each step takes a core from a CPU driver's kernel. So a long
    wait is left to a thread, if `deaf_wait()` gives a C function that waits without the GIL.
    """
    if done():
        return
    start = time.perf_counter()
    while not done():
        waited = time.perf_counter() - start
        if waited < _SPIN_SECONDS:
            _give_way()
        elif deaf_wait is not None and waited > _THREAD_FROM_SECONDS:
            _wait_in_a_thread(deaf_wait(), done)
            deaf_wait = None
        else:
            time.sleep(min(waited * _LATENESS, _LONGEST_SLEEP))


def _wait_in_a_thread(wait: Callable[[], object], done: Callable[[], bool]) -> None:
    ended = threading.Lock()
    ended.acquire()
    try:
        _thread.start_new_thread(list, (map(operator.call, (wait, ended.release)),))
    except RuntimeError:  # there can be no more threads, or Python is shutting down
        return
    # A signal that another thread has received wakes no one, and is noticed only in between.
    while not (ended.acquire(timeout=_LONGEST_DEAFNESS) or done()):
        pass


def run_whole(work: Callable[[], Result]) -> Result:
    """Hold Ctrl-C and alarms back until `work` is done, as one call into NumPy would."""
    if threading.current_thread() is not threading.main_thread():
        return work()
    handlers = {n: handler for n in _HELD if callable(handler := _signal.getsignal(n))}
    arrived: dict[int, object] = {}
    restore = map(_signal.signal, handlers, handlers.values())
    try:
        for number in handlers:
            _signal.signal(number, arrived.__setitem__)
        return work()
    finally:
        list(restore)
        for number, frame in arrived.items():
            handlers[number](number, frame)


def is_ending_the_program() -> bool:
    """Whether an uncaught Ctrl-C is the cause of this exit. Python then raises the signal again."""
    is_interactive = hasattr(sys, "ps1")
    return isinstance(getattr(sys, "last_value", None), KeyboardInterrupt) and not is_interactive


class Exit:
    """An `__exit__` that Ctrl-C cannot skip, as it can one written in Python by landing on entry.

    It decorates a method that returns the steps to take, and that is called before `__enter__`.
    The steps run from C, so those that are C callables themselves, up to the first that is not,
    are certain to run.
    """

    def __init__(self, steps: Callable[[Any], Iterable[Callable[[], object]]]) -> None:
        self._steps = steps

    def __get__(self, instance: object, owner: object = None) -> Callable[..., None]:
        if instance is None:  # as `ExitStack` asks for it
            return lambda self, *exception: self.__exit__(*exception)
        run: Callable[[], object] = partial(list, map(operator.call, self._steps(instance)))
        # `format` is the C function that ignores extra arguments, here the exception. Looking up
        # the missing key calls `run`, and the empty result lets the exception through.
        leave: Callable[..., Any] = partial("{0[0]!s:.0}".format, defaultdict(run))
        return leave
