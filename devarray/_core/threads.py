"""Telling the program's threads from our own."""

import threading

WORKER_PREFIX = "devarray-"  # of our threads' names


def is_alone() -> bool:
    """Whether the program has no thread but this one."""
    return sum(not thread.name.startswith(WORKER_PREFIX) for thread in threading.enumerate()) == 1
