"""Who owns device memory."""

from __future__ import annotations

import weakref

import numpy as np

from devarray._core.memory.exposed import Exposure, owner_of
from devarray._core.memory.timeline import Block
from devarray._core.ops.dtypes import HostArray


class Hold:
    """Keeps a block from its next owner, for as long as a storage or a lease refers to it."""

    __slots__ = ("__weakref__",)


class Storage:
    """Ownership of a block, shared by all views of it.

    It has no `__init__`, which would be a fifth of the cost of an allocation.
    """

    __slots__ = ("block", "hold", "last_lease", "nbytes", "last_reader")
    block: Block | None  # None once freed
    hold: Hold | None
    nbytes: int  # as asked for: the rest of the block holds what other arrays left there
    last_lease: weakref.ref[Lease] | None
    last_reader: int  # the newest deferred work that may have yet to read it, or 0

    def live_block(self) -> Block:
        if self.block is None:
            raise ValueError("this array's buffer has been freed; copy what you need before free()")
        return self.block

    @property
    def exported(self) -> bool:
        """Whether memory handed out by `export` is still referred to."""
        lease = self.last_lease() if self.last_lease else None
        return lease is not None and lease.exposure is not None and lease.exposure() is not None

    @property
    def leased(self) -> bool:
        """Whether another library holds the block, through `lease` or `export`."""
        return self.last_lease is not None and self.last_lease() is not None

    def lease(self) -> Lease:
        """Return an object that keeps the block from being reused, even after `free`."""
        lease = self.last_lease() if self.last_lease else None
        if lease is None:
            lease = Lease(self)
            self.last_lease = weakref.ref(lease)
        return lease

    def export(self, host_bytes: HostArray) -> HostArray:
        """Return the block's bytes, as an array that holds a lease on it."""
        lease = self.lease()
        exposure = lease.exposure() if lease.exposure else None
        if exposure is None:
            exposure = Exposure(lease, host_bytes.__array_interface__)
            lease.exposure = weakref.ref(exposure)
        return np.asarray(exposure)

    def free(self) -> None:
        """Disown the block now. It is released at once, or when its lease dies."""
        self.block = self.hold = None


class Lease:
    """Another library's hold on a block."""

    def __init__(self, owner: Storage) -> None:
        self.block = owner.live_block()
        self.hold = owner.hold
        self.exposure: weakref.ref[Exposure] | None = None  # the base of NumPy's views


def block_behind(host: HostArray) -> Block | None:
    """Return the block whose exported memory a NumPy array is a view of, if there is one."""
    owner = owner_of(host)
    return owner.block if isinstance(owner, Lease) else None
