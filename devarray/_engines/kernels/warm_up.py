"""When work has earned a kernel of its own.

Compiling a kernel takes as long as running it on hundreds of millions of elements. So small work
starts on a slower stand-in that gives the same bits, until it has recurred enough.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from devarray._engines.kernels import cache

LARGE = 1 << 17  # from this many elements, work never runs on a stand-in
_ALLOWED_ELEMENTS = 1 << 21  # on a stand-in they take about a quarter as long as compiling
_CALL_ELEMENTS = 1 << 10  # the least that a call counts for

_skipped = ContextVar("skipped", default=False)


def is_large(elements: int) -> bool:
    """Whether work gets its own kernel at its first call."""
    return elements >= LARGE or _skipped.get()


class Allowance:
    """How many more elements a stand-in may take.

    One that runs out is noted on disk. The kernel is there too, so later runs go straight to it.
    """

    __slots__ = ("left", "_note")

    def __init__(self, identity: str) -> None:
        self._note = f"recurs\n{identity}"
        self.left = _ALLOWED_ELEMENTS if cache.load(self._note) is None else 0

    def covers(self, elements: int) -> bool:
        """Whether the stand-in takes a call, which is then counted."""
        if self.left <= 0 or is_large(elements):
            return False
        self.left -= max(elements, _CALL_ELEMENTS)
        if self.left > 0:
            return True
        cache.store(self._note, b"")
        return False


@contextmanager
def skipped() -> Iterator[None]:
    """Run this thread's work on its own kernels from the first call, in order to test them."""
    token = _skipped.set(True)
    try:
        yield
    finally:
        _skipped.reset(token)
