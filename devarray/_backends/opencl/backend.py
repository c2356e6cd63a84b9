"""One OpenCL device: its capabilities, memory and compiler."""

import ctypes
import mmap
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pyopencl as cl

from devarray._backends.opencl import programs
from devarray._backends.opencl.environment import driver_variables
from devarray._backends.opencl.interchange import OpenCLInterchange
from devarray._backends.opencl.options import Options
from devarray._backends.opencl.platforms import (
    built_ins_use_avx512,
    has_sub_groups,
    is_cpu,
    is_pocl,
    python_signal_handlers_kept,
    shares_host_memory,
    why_unusable,
)
from devarray._backends.opencl.queue import OpenCLQueue
from devarray._core.backend import DeviceInfo, DriverUnusableError, KernelLimits, Launcher
from devarray._core.interrupts import run_whole
from devarray._core.memory.allocation import Allocation

_CAN = cl.device_svm_capabilities
_SVM = cl.svm_mem_flags
# kind: (the capabilities it needs, its allocation flags)
_SVM_KINDS = {
    "fine_atomic": (
        _CAN.FINE_GRAIN_BUFFER | _CAN.ATOMICS,
        _SVM.READ_WRITE | _SVM.SVM_FINE_GRAIN_BUFFER | _SVM.SVM_ATOMICS,
    ),
    "fine": (_CAN.FINE_GRAIN_BUFFER, _SVM.READ_WRITE | _SVM.SVM_FINE_GRAIN_BUFFER),
    "coarse": (_CAN.COARSE_GRAIN_BUFFER, _SVM.READ_WRITE),
}
_BUFFER_KINDS = {
    "buffer": cl.mem_flags.READ_WRITE,
    "pinned": cl.mem_flags.READ_WRITE | cl.mem_flags.ALLOC_HOST_PTR,
}
_HUGE_PAGES_FROM = 4 << 20


class OpenCLBackend:
    def __init__(self, device: cl.Device, number: int, options: Options) -> None:
        if reason := why_unusable(device):
            raise DriverUnusableError(reason)
        self._device, self._number = device, number
        self._allocated = 0
        kinds = (*_svm_kinds(device), *_BUFFER_KINDS)
        self.info = DeviceInfo(
            description=f"{device.name.strip()} ({device.platform.name}, {device.driver_version})",
            has_float64=options.float64 and "cl_khr_fp64" in device.extensions.split(),
            total_memory=device.global_mem_size,
            max_allocation=device.max_mem_alloc_size,
            memory_kinds=kinds,
            default_kind=_default_kind(device, kinds, options.memory),
            alignment=min(device.mem_base_addr_align // 8, 128),
            rounds_float32_exactly=bool(
                device.single_fp_config & cl.device_fp_config.CORRECTLY_ROUNDED_DIVIDE_SQRT
            ),
            has_float32_subnormals=bool(device.single_fp_config & cl.device_fp_config.DENORM),
        )
        cpu_shape = options.kernels == "cpu" if options.kernels else is_cpu(device)
        self.limits = KernelLimits(
            shape="cpu" if cpu_shape else "gpu",
            compute_units=device.max_compute_units,
            local_memory=device.local_mem_size,
            max_group_size=min(device.max_work_group_size, device.max_work_item_sizes[0]),
            parameter_bytes=device.max_parameter_size,
            drafts=options.drafts and options.optimize and is_pocl(device) and is_cpu(device),
            has_cpu_vectors=cpu_shape and is_pocl(device) and is_cpu(device),
        )
        build_options = ["-w"]
        if self.info.rounds_float32_exactly:
            build_options.append("-cl-fp32-correctly-rounded-divide-sqrt")
        if not self.info.has_float64:
            build_options.append("-cl-single-precision-constant")
        if built_ins_use_avx512(device):
            build_options.append("-DBUILT_INS_USE_AVX512")
        if not cpu_shape and has_sub_groups(device):
            build_options.append("-DHAS_SUB_GROUPS")
        if not options.optimize:
            build_options.append(programs.UNOPTIMIZED)
        self._build_options = build_options
        versions = (self.info.description, device.version, device.platform.version)
        self.compiler_identity = repr((*versions, build_options, driver_variables()))

    # A context may take memory on the device, so a device that is only listed gets none.
    @cached_property
    def _context(self) -> cl.Context:
        with python_signal_handlers_kept():
            return cl.Context([self._device])

    @cached_property
    def interchange(self) -> OpenCLInterchange:
        return OpenCLInterchange(self._context, self._number)

    def allocate(self, nbytes: int, kind: str) -> Allocation:
        # Drivers overcommit, and then fail in a later launch or get the process killed.
        if self._allocated + self._device_bytes(nbytes, kind) > self.info.total_memory:
            raise MemoryError(f"it has {self.info.total_memory:,} bytes in all")
        try:
            if kind in _BUFFER_KINDS:
                buffer = cl.Buffer(self._context, _BUFFER_KINDS[kind], nbytes)
                allocation = Allocation(kind, nbytes, buffer, 0, None)
            else:
                svm = cl.SVMAllocation(self._context, nbytes, 0, _SVM_KINDS[kind][1])
                host = None if kind == "coarse" else svm.buf
                allocation = Allocation(kind, nbytes, svm, svm.svm_ptr, host)
                if nbytes >= _HUGE_PAGES_FROM and is_cpu(self._device):
                    _ask_for_huge_pages(svm.svm_ptr, nbytes)
        except cl.Error as error:
            raise MemoryError(f"the driver refused ({error})") from None
        self._allocated += self._device_bytes(nbytes, kind)
        return allocation

    def free(self, allocation: Allocation) -> None:
        self._allocated -= self._device_bytes(allocation.nbytes, allocation.kind)
        allocation.native.release()

    def new_queue(self) -> OpenCLQueue:
        return OpenCLQueue(self._context)

    def compile(self, source: str) -> bytes:
        in_groups = self.limits.shape == "gpu"
        return programs.compile_source(self._context, source, self._build_options, in_groups)

    def load(self, binary: bytes) -> Any:
        module = programs.load(self._context, binary, self._build_options)
        if self.limits.shape == "gpu":
            programs.require_groups_fit(module, self._device)
        return module

    def launcher(self, module: cl.Program, name: str, pointers: int, scalar_bytes: int) -> Launcher:
        with programs.quietly():
            # `Kernel` calls Python code, in which a Ctrl-C is swallowed, or aborts pyopencl 2025.1.
            kernel: Any = run_whole(lambda: cl.Kernel(module._get_prg(), name))
            kernel.set_scalar_arg_dtypes([None] * pointers + [np.dtype(f"V{scalar_bytes}")])
        set_arguments = kernel.set_args

        def launch(
            queue: OpenCLQueue, groups: int, group_size: int, memory: Sequence[Any], scalars: bytes
        ) -> None:
            set_arguments(*memory, scalars)
            queue.launch(kernel, groups, group_size)

        return launch

    def _device_bytes(self, nbytes: int, kind: str) -> int:
        """Return what an allocation takes of the device's own memory."""
        return 0 if kind == "pinned" and not shares_host_memory(self._device) else nbytes


def _svm_kinds(device: cl.Device) -> list[str]:
    try:
        offered = device.svm_capabilities
    except (cl.Error, AttributeError):  # OpenCL 1.2, in the driver or in pyopencl's build
        return []
    return [kind for kind, (needed, _) in _SVM_KINDS.items() if offered & needed == needed]


def _default_kind(device: cl.Device, kinds: tuple[str, ...], asked: str | None) -> str:
    if asked is None:
        # On a discrete GPU, fine-grained memory lives on the far side of the bus.
        return next(k for k in kinds if shares_host_memory(device) or not k.startswith("fine"))
    for kind in kinds:
        if kind.startswith(asked):
            return kind
    raise ValueError(
        f"DEVARRAY_OPENCL_MEMORY is {asked!r}, but {device.name} offers only {', '.join(kinds)}"
    )


def _ask_for_huge_pages(address: int, nbytes: int) -> None:
    """Do for a CPU driver's memory what NumPy does for its own; scattered writes gain the most."""
    if hasattr(mmap, "MADV_HUGEPAGE"):
        skipped = -address % mmap.PAGESIZE
        start, length = ctypes.c_void_p(address + skipped), ctypes.c_size_t(nbytes - skipped)
        ctypes.CDLL(None).madvise(start, length, mmap.MADV_HUGEPAGE)
