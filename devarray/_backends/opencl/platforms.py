"""Finding OpenCL devices, and what loading their drivers does to the process."""

import ctypes
import re
import shutil
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import pyopencl as cl

from devarray._backends.opencl import caches
from devarray._backends.opencl.options import INSTALL_DRIVER
from devarray._core.backend import BackendUnavailableError, DriverUnusableError


def find_devices() -> list[cl.Device]:
    """Return the devices, best first. One at least is usable; others say why not when opened."""
    with python_signal_handlers_kept(), caches.writable_folders() as pocl_folder:
        try:
            platforms = cl.get_platforms()
        except cl.Error:
            platforms = []
        found = [device for platform in platforms for device in _devices_of(platform)]
    if not found:
        # Other drivers offer nothing where their hardware is absent, but PoCL's never is.
        if any("pocl" in platform.version.lower() for platform in platforms):
            raise DriverUnusableError(
                "PoCL is installed but cannot start; run with POCL_DEBUG=err to see why, and check "
                f"POCL_DEVICES and that its cache, {pocl_folder}, can be written to"
            )
        raise BackendUnavailableError(f"no OpenCL driver offers a device; {INSTALL_DRIVER}")
    if all(reasons := [why_unusable(device) for device in found]):
        raise DriverUnusableError(reasons[0])
    if any(map(is_pocl, found)):
        caches.discard_damaged(pocl_folder)
    return sorted(found, key=lambda d: (is_cpu(d), shares_host_memory(d), bool(why_unusable(d))))


def is_cpu(device: cl.Device) -> bool:
    # Oclgrind claims every type, and can run only the GPU shape.
    return bool(device.type & cl.device_type.CPU and not device.type & cl.device_type.GPU)


def is_pocl(device: cl.Device) -> bool:
    return "pocl" in device.platform.version.lower()


def built_ins_use_avx512(device: cl.Device) -> bool:
    """Whether the driver links AVX-512 code, whatever it compiles kernels for. See dialect.h."""
    return is_pocl(device) and is_cpu(device) and device.native_vector_width_float == 16


def has_sub_groups(device: cl.Device) -> bool:
    """Whether kernels in OpenCL C 1.2 can shuffle in sub-groups of 16. See sub_group.h.

    Khronos's own extension needs a later language, and PoCL only imitates shuffles, with barriers.
    """
    needed = {"cl_intel_subgroups", "cl_intel_required_subgroup_size"}
    is_offered = needed <= set(device.extensions.split())
    return is_offered and device.platform.vendor.startswith("Intel")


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


def why_unusable(device: cl.Device) -> str | None:
    """Return why a device that the driver offers could run no kernel, and what to install."""
    for version in (device.version, device.opencl_c_version):
        if re.match(r"OpenCL (C )?1\.[01]\b", version):
            return (
                f"{device.name.strip()} has only {version.strip()}, and devarray needs 1.2; "
                "install a later driver"
            )
    if device.profile != "FULL_PROFILE" and "cles_khr_int64" not in device.extensions.split():
        return (
            f"{device.name.strip()} has OpenCL's embedded profile without 64-bit integers, which "
            "every kernel needs; install a driver with the full profile or cles_khr_int64"
        )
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


@cache
def c_library() -> ctypes.CDLL:
    """Return OpenCL's C functions, on POSIX, where a library's symbols include those it links."""
    return ctypes.CDLL(cl._cl.__file__)
