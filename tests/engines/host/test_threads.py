"""The host engine's worker threads."""

import threading
import time

import pytest

from devarray._engines.host.threads import run_parallel
from tests.support.threads import host_threads


def run_in_both(in_caller, in_worker):
    """Run one function in this thread, while a worker runs the other."""
    caller, meeting = threading.current_thread(), threading.Barrier(2, timeout=60)

    def task(_):
        meeting.wait()
        return in_caller() if threading.current_thread() is caller else in_worker()

    with host_threads(2):
        return run_parallel(task, range(2))


def fail():
    raise KeyError("planted")


def test_a_workers_error_reaches_the_caller():
    with pytest.raises(KeyError, match="planted"):
        run_in_both(lambda: None, fail)


def test_a_slow_worker_is_waited_for():
    assert set(run_in_both(lambda: "quick", lambda: time.sleep(0.05) or "slow")) == {
        "quick",
        "slow",
    }


def test_nothing_is_still_running_when_the_caller_fails():
    finished = threading.Event()
    with pytest.raises(KeyError, match="planted"):
        run_in_both(fail, lambda: (time.sleep(0.05), finished.set()))
    assert finished.is_set()
