"""Finding OpenCL devices, and what loading their drivers does to the process."""

import shutil
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import pyopencl as cl

from devarray._backends.opencl import INSTALL_DRIVER
from devarray._core.backend import BackendUnavailableError


def usable_devices() -> list[cl.Device]:
    with python_signal_handlers_kept():
        try:
            platforms = cl.get_platforms()
        except cl.Error:
            platforms = []
        found = [device for platform in platforms for device in _devices_of(platform)]
    if not found:
        raise BackendUnavailableError(f"no OpenCL driver offers a device; {INSTALL_DRIVER}")
    usable = [device for device in found if not _why_unusable(device)]
    if not usable:
        raise BackendUnavailableError(_why_unusable(found[0]))
    return sorted(usable, key=lambda device: (is_cpu(device), shares_host_memory(device)))


def is_cpu(device: cl.Device) -> bool:
    # Oclgrind claims every type, and can run only the GPU shape.
    return bool(device.type & cl.device_type.CPU and not device.type & cl.device_type.GPU)


def is_pocl(device: cl.Device) -> bool:
    return "pocl" in device.platform.version.lower()


def built_ins_use_avx512(device: cl.Device) -> bool:
    """Whether the driver links AVX-512 code, whatever it compiles kernels for. See dialect.h."""
    return is_pocl(device) and is_cpu(device) and device.native_vector_width_float == 16


def shares_host_memory(device: cl.Device) -> bool:
    return is_cpu(device) or bool(device.host_unified_memory)


@contextmanager
def python_signal_handlers_kept() -> Iterator[None]:
    """Undo LLVM-based drivers' takeover of the signals that Python code handles."""
    try:
        yield
    finally:
        if threading.current_thread() is threading.main_thread():
            for number in signal.valid_signals():
                if callable(handler := signal.getsignal(number)):
                    signal.signal(number, handler)


def _devices_of(platform: cl.Platform) -> list[cl.Device]:
    try:
        return [d for d in platform.get_devices() if d.available and d.compiler_available]
    except cl.Error:  # a driver whose hardware is absent
        return []


def _why_unusable(device: cl.Device) -> str | None:
    """Return why a device that the driver offers could run no kernel, and what to install."""
    if not (is_pocl(device) and is_cpu(device)):
        return None
    is_old = "PoCL 3.0" in device.platform.version
    if is_old and device.version.endswith("-generic"):  # a target that its own Clang rejects
        return (
            "PoCL 3.0, the one in the pocl-binary-distribution wheel, cannot compile for a CPU as "
            "new as this; install a later PoCL (on Debian, `apt install pocl-opencl-icd`)"
        )
    # PoCL runs `ld` at the first launch, and aborts the process if that fails. 3.0 links libgcc.
    if not all(map(shutil.which, ("ld", "gcc") if is_old else ("ld",))):
        return (
            "PoCL needs the system linker, and `ld` or `gcc` is not on PATH; "
            "install them (on Debian, `apt install gcc`)"
        )
    return None
