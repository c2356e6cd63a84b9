"""Keeping host arrays alive while a driver, which is given only their addresses, copies them."""

from collections import deque

from devarray._core.interrupts import Lock
from devarray._core.ops.dtypes import HostArray
from devarray._core.queues import Marker


class PendingCopies:
    """One queue's unfinished copies. `forget_finished` may be called from any thread."""

    def __init__(self) -> None:
        self._copies: deque[tuple[Marker, HostArray]] = deque()
        self._lock = Lock()

    def add(self, end: Marker, host: HostArray) -> None:
        self._copies.append((end, host))
        if len(self._copies) > 1:
            self.forget_finished()

    def forget_finished(self) -> None:
        if self._copies:
            with self._lock:
                while self._copies and self._copies[0][0].done():
                    del self._copies[0]
