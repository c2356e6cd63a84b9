"""The back-end seam: what a driver supplies. Ordering, pooling and checks all sit above it."""

from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple, Protocol

from devarray._core.interchange import Interchange
from devarray._core.memory.allocation import Allocation
from devarray._core.queues import Queue


class BackendUnavailableError(RuntimeError):
    """A back end has no usable device. The message says what to install."""


class DriverUnusableError(BackendUnavailableError):
    """A driver is installed, so the user expects it to be used, but it cannot be."""


class GroupTooLargeError(Exception):
    """A kernel cannot run in groups as large as it was compiled for, though others can."""

    def __init__(self, kernel: str, limit: int) -> None:
        super().__init__(kernel, limit)
        self.limit = limit


class DeviceInfo(NamedTuple):
    description: str
    has_float64: bool
    total_memory: int
    max_allocation: int
    memory_kinds: tuple[str, ...]
    default_kind: str
    alignment: int  # of every allocation, in bytes
    # OpenCL promises these of float64, but leaves them to the driver for float32.
    rounds_float32_exactly: bool = True  # in `/` and `sqrt`
    has_float32_subnormals: bool = True


class Backend(Protocol):
    """One device's driver."""

    info: DeviceInfo

    @property
    def interchange(self) -> Interchange | None:
        """None for the host, whose memory is shared as NumPy arrays."""

    def allocate(self, nbytes: int, kind: str) -> Allocation:
        """Return at least one byte of memory, or raise `MemoryError`."""

    def free(self, allocation: Allocation) -> None:
        """Give back memory that is not mapped and that no queued work uses."""

    def new_queue(self) -> Queue: ...


class KernelLimits(NamedTuple):
    shape: Literal["cpu", "gpu"]
    compute_units: int
    local_memory: int
    max_group_size: int
    parameter_bytes: int
    # Whether `compile` is much quicker, and its kernels slower, for a source that starts `DRAFT`.
    drafts: bool = False
    # Whether it is known to compile structs of vectors, rightly, to a CPU's vector instructions.
    has_cpu_vectors: bool = False


DRAFT = "// draft\n"


# (queue, groups, group size, each pointer's `Allocation.native` or None, the packed scalars)
Launcher = Callable[[Any, int, int, Sequence[Any], bytes], None]


class KernelBackend(Backend, Protocol):
    """A driver that runs kernels. Each takes some pointers, then one struct of scalars by value."""

    limits: KernelLimits
    compiler_identity: str  # differs whenever the same source would give another binary

    def compile(self, source: str) -> bytes: ...

    def load(self, binary: bytes) -> Any:
        """Return a module. It and `compile` may be called on any thread.

        Raises:
            RuntimeError: If the driver rejects the binary.
            GroupTooLargeError: If it cannot run one of the kernels.
        """

    def launcher(self, module: Any, name: str, pointers: int, scalar_bytes: int) -> Launcher:
        """Return a function that queues the kernel. Calls to it never overlap."""
