"""A long wait sleeps until the driver's own wait ends, and depends on that for nothing else."""

import _thread
import threading

import pytest

from devarray._core import interrupts


class Work:
    """It ends a tenth of a second after it is made, and counts how often it is asked."""

    def __init__(self):
        self.ended, self.asked = threading.Event(), 0
        threading.Timer(0.1, self.ended.set).start()

    def done(self):
        self.asked += 1
        return self.ended.is_set()


@pytest.fixture(autouse=True)
def no_spinning(monkeypatch):
    monkeypatch.setattr(interrupts, "_SPIN_SECONDS", 0)
    monkeypatch.setattr(interrupts, "_THREAD_FROM_SECONDS", -1)


def test_the_driver_is_not_asked_again_and_again(monkeypatch):
    monkeypatch.setattr(interrupts, "_LONGEST_DEAFNESS", 60)
    work = Work()
    interrupts.poll(work.done, lambda: work.ended.wait)
    assert work.ended.is_set()
    assert work.asked <= 3


@pytest.mark.parametrize("seconds", [0, 60], ids=["ends early", "hangs"])
def test_the_work_decides_when_a_wait_ends_and_not_the_drivers_call(seconds):
    work, release = Work(), threading.Event()
    returned = []
    interrupts.poll(work.done, lambda: lambda: returned.append(release.wait(seconds)))
    assert (work.ended.is_set(), returned) == (True, [] if seconds else [False])
    release.set()


def test_a_process_that_can_start_no_thread_still_waits(monkeypatch):
    def refuse(*arguments):
        raise RuntimeError("can't start new thread")

    work = Work()
    monkeypatch.setattr(_thread, "start_new_thread", refuse)
    interrupts.poll(work.done, lambda: work.ended.wait)
    assert work.ended.is_set()
