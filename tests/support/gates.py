"""Holding an OpenCL queue back, as a busy GPU would and a driver for a CPU seldom does."""

import threading
from contextlib import contextmanager

from tests.support.configurations import library


def _close(queue):
    cl = library("pyopencl")
    gate = cl.UserEvent(queue.context)
    cl.enqueue_barrier(queue, wait_for=[gate])
    return lambda: gate.set_status(cl.command_execution_status.COMPLETE)


@contextmanager
def held(queue):
    """Run nothing that is put on a `pyopencl.CommandQueue` before the block ends."""
    release = _close(queue)
    try:
        yield
    finally:
        release()


def delay(queue):
    """Hold a queue back for a moment. Return a `threading.Event` that is set as it is let go."""
    release, released = _close(queue), threading.Event()
    threading.Timer(0.05, lambda: (released.set(), release())).start()
    return released
