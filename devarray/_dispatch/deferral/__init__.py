"""Putting element-wise work off, so that it and whatever consumes it are one pass over memory.

`policy` says what is put off, `graph` holds it and `evaluation` runs it. The functions use `calls`,
`writes`, `masks` and `elements`. `_core/memory/backlog.py` sees that it is run in time.
"""

from devarray._dispatch.deferral.calls import (
    defer,
    defer_copy,
    defer_reduction,
    defer_update,
    has_pending,
    ready,
)
from devarray._dispatch.deferral.fusion import fuse
from devarray._dispatch.deferral.writes import write

__all__ = [
    "defer",
    "defer_copy",
    "defer_reduction",
    "defer_update",
    "fuse",
    "has_pending",
    "ready",
    "write",
]
