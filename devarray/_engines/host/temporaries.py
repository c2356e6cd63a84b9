"""Memory for the values of one block. Fresh memory would cost a page fault for each 4 KiB."""

import threading
from math import prod
from typing import Any

import numpy as np

from devarray._core.memory.layout import Shape
from devarray._core.ops.dtypes import DType, HostArray, uint8

_BUFFER_BYTES = (
    5 << 19
)  # the largest block, with room for rounding; most use less, and touch no more
_MOST_IDLE = 8  # buffers that a thread keeps between calls
_LINE_BYTES = 64


class _Idle(threading.local):
    def __init__(self) -> None:
        self.buffers: list[HostArray] = []


_idle = _Idle()


class Temporaries:
    """What one thread reuses from block to block.

    Attributes:
        kept: Whatever else its users make once for all their blocks.
    """

    __slots__ = ("_buffers", "kept")

    def __init__(self) -> None:
        self._buffers: dict[object, HostArray] = {}
        self.kept: dict[object, Any] = {}

    def empty(self, key: object, shape: Shape, dtype: DType) -> HostArray:
        """Return an array that may overlap earlier ones with this key, and no others."""
        nbytes = prod(shape) * dtype.itemsize
        buffer = self._buffers.get(key)
        if buffer is None or buffer.size < nbytes:
            if nbytes <= _BUFFER_BYTES and _idle.buffers:
                buffer = _idle.buffers.pop()
            else:
                buffer = _aligned_bytes(max(nbytes, _BUFFER_BYTES))
            self._buffers[key] = buffer
        return np.ndarray(shape, dtype, buffer)

    def release(self) -> None:
        """Leave the memory for this thread's next call, which takes it in the same order."""
        _idle.buffers += [b for b in reversed(self._buffers.values()) if b.size == _BUFFER_BYTES]
        del _idle.buffers[:-_MOST_IDLE]


def _aligned_bytes(count: int) -> HostArray:
    """NumPy aligns to 16 bytes, so that each of its wide stores would straddle two cache lines."""
    padded = np.empty(count + _LINE_BYTES, uint8)
    return padded[-padded.ctypes.data % _LINE_BYTES :][:count]
