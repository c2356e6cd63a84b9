"""Choosing what a device puts off, and seeing what it has."""

import sys
from contextlib import contextmanager

from devarray._core.memory.view import View
from devarray._runtime.device import NEVER

__all__ = ["KNOWS_TEMPORARIES", "NEVER", "deferring", "is_pending"]

KNOWS_TEMPORARIES = sys.version_info < (3, 14)  # later, a local name adds no reference


@contextmanager
def deferring(device, least=1):
    """Put off work on `least` elements or more."""
    usual, device._deferred_from = device._deferred_from, least
    try:
        yield
    finally:
        device._deferred_from = usual


def is_pending(x):
    node = getattr(x._contents, "node", x._contents)
    return not isinstance(node, View) and node.view is None
