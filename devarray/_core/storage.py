"""Who owns device memory, and who has used it."""

from __future__ import annotations

import weakref
from collections.abc import Callable
from typing import TYPE_CHECKING

from devarray._core.backend import Allocation
from devarray._core.dtypes import HostArray

if TYPE_CHECKING:
    from devarray._core.timeline import Timeline


class Block:
    """An allocation, and the queued work that uses it.

    The record of use outlives each owner. A pooled block can therefore be handed out again at
    once: the next owner's work is ordered after the last one's like any other.
    """

    __slots__ = ("allocation", "size_class", "writer", "written_at", "readers", "mapping")

    def __init__(self, allocation: Allocation) -> None:
        self.allocation = allocation
        self.size_class = (allocation.kind, allocation.nbytes)
        self.writer: Timeline | None = None
        self.written_at = 0
        self.readers: dict[Timeline, int] = {}
        self.mapping: HostArray | None = None

    def uses(self, write: bool) -> list[tuple[Timeline, int]]:
        """Return the work that must come before a new read, or a new write."""
        earlier = list(self.readers.items()) if write else []
        if self.writer is not None:
            earlier.append((self.writer, self.written_at))
        return earlier

    def wait(self, write: bool) -> None:
        """Block until the host may read, or write."""
        for timeline, tick in self.uses(write):
            timeline.wait_until(tick)


class Storage:
    """Ownership of a block, shared by all views of it. The block is released when this dies."""

    __slots__ = ("block", "_release", "_export")

    def __init__(self, block: Block, release: Callable[[Block], None]) -> None:
        self.block: Block | None = block
        self._release = release
        self._export: weakref.ref[_Export] | None = None

    def __del__(self) -> None:
        if self.block is not None:
            self._release(self.block)

    def live_block(self) -> Block:
        if self.block is None:
            raise ValueError("this array's buffer has been freed; copy what you need before free()")
        return self.block

    @property
    def exported(self) -> bool:
        """Whether memory handed out by `export` is still referred to."""
        return self._export is not None and self._export() is not None

    def export(self, host_bytes: HostArray) -> object:
        """Return an object that shows NumPy `host_bytes` and keeps the block from being reused."""
        export = self._export and self._export()
        if export is None:
            export = _Export(self, host_bytes)
            self._export = weakref.ref(export)
        return export

    def free(self) -> None:
        """Disown the block now. It is released at once, or when its last export dies."""
        block, self.block = self.block, None
        if block is None:
            return
        export = self._export and self._export()
        if export is None:
            self._release(block)
        else:
            export.owner = Storage(block, self._release)


class _Export:
    def __init__(self, owner: Storage, host_bytes: HostArray) -> None:
        self.owner = owner
        self.__array_interface__ = host_bytes.__array_interface__
