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
    usable = [device for device in found if not _lacks_linker(device)]
    if not usable:
        raise BackendUnavailableError(
            "PoCL needs the system linker, and `ld` or `gcc` is not on PATH; "
            "install them (on Debian, `apt install gcc`)"
        )
    return sorted(usable, key=lambda device: (is_cpu(device), shares_host_memory(device)))


def is_cpu(device: cl.Device) -> bool:
    # Oclgrind claims every type, and can run only the GPU shape.
    return bool(device.type & cl.device_type.CPU and not device.type & cl.device_type.GPU)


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


def _lacks_linker(device: cl.Device) -> bool:
    """PoCL runs `ld` at the first launch, and aborts the process if that fails."""
    version = device.platform.version
    if "pocl" not in version.lower() or not is_cpu(device):
        return False
    needed = ("ld", "gcc") if "PoCL 3.0" in version else ("ld",)  # 3.0 also links libgcc
    return not all(shutil.which(program) for program in needed)
