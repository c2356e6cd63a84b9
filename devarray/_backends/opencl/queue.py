"""OpenCL command queues and events."""

import os
from collections.abc import Callable
from ctypes import c_void_p
from functools import cached_property, partial
from typing import Any

import numpy as np
import pyopencl as cl
from pyopencl import _cl

from devarray._backends.copies import PendingCopies
from devarray._backends.opencl.platforms import c_library
from devarray._core.interrupts import poll
from devarray._core.memory.allocation import Allocation
from devarray._core.memory.exposed import owner_of, writable_alias
from devarray._core.ops.dtypes import HostArray, uint8
from devarray._core.queues import Marker

_READ_WRITE: Any = cl.map_flags.READ | cl.map_flags.WRITE
_ZEROS = np.zeros(4, uint8)
_STATUS = cl.event_info.COMMAND_EXECUTION_STATUS  # above 0 until the end; then below for an error


class OpenCLMarker:
    __slots__ = ("event", "error")

    def __init__(self, event: cl.Event) -> None:
        self.event = event
        self.error: str | None = None

    def wait(self) -> None:
        poll(self.done, self._deaf_wait if os.name == "posix" else None)
        if self.error is None:
            self.event.wait()  # at once; only this promises that the host sees what was written

    def done(self) -> bool:
        status: Any = self.event.get_info(_STATUS)
        if status < 0:
            self.error = f"the OpenCL driver ended a command with status {status}"
        return bool(status <= 0)

    def _deaf_wait(self) -> Callable[[], object]:
        """pyopencl's own wait would abort the process, if it ended while Python shuts down."""
        wait: Any = partial(c_library().clWaitForEvents, 1, (c_void_p * 1)(self.event.int_ptr))
        wait.event = self.event  # which must outlive the call, even after Ctrl-C
        return wait  # type: ignore[no-any-return]

    def seconds_since(self, earlier: "OpenCLMarker") -> float:
        return float(self.event.profile.end - earlier.event.profile.end) * 1e-9

    def duration(self) -> float:
        return float(self.event.profile.end - self.event.profile.start) * 1e-9


class OpenCLQueue:
    """Every command is flushed, or some drivers would not start it until the host waits."""

    waits_implicitly = False

    def __init__(self, context: cl.Context) -> None:
        profiling = cl.command_queue_properties.PROFILING_ENABLE
        self.native = cl.CommandQueue(context, properties=profiling)
        self.receipts: list[Marker] = []
        # The end of the last command. It is None while one is queued, in case Ctrl-C loses that.
        self._last: OpenCLMarker | None = None
        # An SVM copy does not keep its host array alive, and dropping the event of a buffer copy
        # waits for it with the GIL held. So both are kept here until the copy is done.
        self._copies = PendingCopies()

    def launch(self, kernel: cl.Kernel, groups: int, group_size: int) -> None:
        """Queue a kernel whose arguments are set."""
        self._last, queue = None, self.native
        try:
            event = cl.enqueue_nd_range_kernel(queue, kernel, (groups * group_size,), (group_size,))
        except cl.MemoryError as error:
            raise out_of_memory(error) from None
        self._queued(event)

    def upload(self, target: Allocation, offset: int, source: HostArray) -> None:
        if isinstance(target.native, cl.Buffer):
            self._copy(source, target.native, source, dst_offset=offset)
        else:
            self._copy(source, _svm_range(target, offset, source.size), _as_svm(source))

    def download(self, target: HostArray, source: Allocation, offset: int) -> None:
        if isinstance(source.native, cl.Buffer):
            self._copy(target, target, source.native, src_offset=offset)
        else:
            self._copy(target, _as_svm(target), _svm_range(source, offset, target.size))

    def map(self, allocation: Allocation) -> HostArray:
        """The mapping's owner is a list that holds the call to unmap it, until that is made."""
        memory, self._last = allocation.native, None
        try:
            if isinstance(memory, cl.Buffer):
                shape = (allocation.nbytes,)
                mapped, event = cl.enqueue_map_buffer(
                    self.native, memory, _READ_WRITE, 0, shape, uint8, is_blocking=False
                )
                self._queued(event)
                handle: Any = mapped.base  # which unmaps itself if it is dropped
                return writable_alias(mapped, [handle.release])
            return self._map_svm(memory)
        except cl.MemoryError as error:
            raise out_of_memory(error) from None

    def unmap(self, allocation: Allocation, mapping: HostArray) -> None:
        if calls := owner_of(mapping):
            call, self._last = calls[0], None
            del calls[0]
            self._queued(call(self.native))

    def record(self, timing: bool) -> OpenCLMarker:
        self._last = None
        if timing:  # Apple's and Intel's GPU drivers give true times only to real commands
            event = cl.enqueue_fill_buffer(self.native, self._stamp, _ZEROS, 0, 4)
        else:
            event = cl.enqueue_marker(self.native)
        self.native.flush()
        marker = self._last = OpenCLMarker(event)
        return marker

    def wait_for(self, marker: OpenCLMarker) -> None:
        if marker.done() and marker.error is not None:
            return  # PoCL 3.0 would wait for it for ever
        self._last = None
        barrier = OpenCLMarker(cl.enqueue_barrier(self.native, wait_for=[marker.event]))
        self.native.flush()
        self._last = barrier

    def finish(self) -> None:
        end = self._last
        if end is None:  # not `record`, since other threads may be queueing
            end = OpenCLMarker(cl.enqueue_marker(self.native))
            self.native.flush()
        end.wait()
        self._copies.forget_finished()

    @cached_property
    def _stamp(self) -> cl.Buffer:
        return cl.Buffer(self.native.context, cl.mem_flags.READ_WRITE, 4)

    def _queued(self, event: cl.Event) -> None:
        receipt = OpenCLMarker(event)
        self.receipts.append(receipt)
        self.native.flush()
        self._last = receipt

    def _map_svm(self, memory: Any) -> HostArray:
        # pyopencl's public way returns an object with a finalizer in Python, which loses Ctrl-C.
        unmap = partial(_cl._enqueue_svm_unmap, svm=memory)
        mapping = writable_alias(memory.buf, [unmap])
        try:
            self._queued(_cl._enqueue_svm_map(self.native, False, _READ_WRITE, memory))
        except cl.Error:
            raise
        except BaseException:  # a signal, which is raised only after the call
            self._last = None
            unmap(self.native)
            raise
        return mapping

    def _copy(self, host: HostArray, target: Any, source: Any, **offsets: Any) -> None:
        self._last = None
        try:
            event = cl.enqueue_copy(self.native, target, source, is_blocking=False, **offsets)
            self._copies.add(OpenCLMarker(event), host)
        except cl.MemoryError as error:
            raise out_of_memory(error) from None
        except BaseException:  # after Ctrl-C, the copy may have been queued
            self._copies.add(self.record(timing=False), host)
            raise
        # The same event, but one that does not hold `host`.
        self._queued(cl.Event.from_int_ptr(event.int_ptr))


def out_of_memory(error: cl.MemoryError) -> MemoryError:
    """Some drivers allocate a buffer only at its first use, so any command may fail thus."""
    return MemoryError(f"the OpenCL device is out of memory: {error}")


def _svm_range(allocation: Allocation, offset: int, nbytes: int) -> Any:
    return cl.SVM(allocation.native.buf[offset : offset + nbytes])


def _as_svm(host: HostArray) -> Any:
    # pyopencl refuses read-only memory even as the source of a copy.
    return cl.SVM(host if host.flags.writeable else writable_alias(host, host))
