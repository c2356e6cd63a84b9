"""Building OpenCL programs, and the form in which they are cached: a binary, or else the source."""

import ctypes
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import pyopencl as cl

from devarray._backends.opencl import built_ins
from devarray._backends.opencl.environment import build_options_hidden
from devarray._backends.opencl.platforms import c_library, is_pocl
from devarray._core.backend import DRAFT, GroupTooLargeError

UNOPTIMIZED = "-cl-opt-disable"
_SOURCE_MARK = b"// kept as source\n"


def compile_source(context: cl.Context, source: str, options: list[str], in_groups: bool) -> bytes:
    as_source = _SOURCE_MARK + source.encode()
    on_pocl = is_pocl(context.devices[0])
    # For a binary PoCL compiles every kernel, and then again each one that is launched. From
    # source it compiles only those, into a disk cache of its own. That is slower to load, which
    # pays only for several kernels, or for those that run `in_groups` of many work-items.
    if source.startswith(DRAFT) or (on_pocl and (in_groups or source.count("KERNEL void") > 1)):
        return as_source
    program = _build_source(context, source, options)
    if on_pocl and os.name == "posix":
        _generate_binary(program)
    # A driver may have no binary to give, or be unable to read its own.
    with suppress(RuntimeError, cl.Error):
        binary = bytes(program.binaries[0])
        if binary and load(context, binary, options).num_kernels == program.num_kernels:
            return binary
    return as_source


def load(context: cl.Context, binary: bytes, options: list[str]) -> Any:
    if binary.startswith(_SOURCE_MARK + DRAFT.encode()):
        options = [*options, UNOPTIMIZED]
    if binary.startswith(_SOURCE_MARK):
        return _build_source(context, binary.decode(), options)
    try:
        return _build(cl.Program(context, context.devices, [binary]), options)
    except cl.Error as error:
        raise RuntimeError(f"the driver rejected a compiled kernel: {error}") from error


def require_groups_fit(program: cl.Program, device: cl.Device) -> None:
    """A kernel that needs many registers may have a lower limit than the device's."""
    asked = cl.kernel_work_group_info
    with quietly():
        kernels: Any = program.all_kernels()
    for kernel in kernels:
        limit = kernel.get_work_group_info(asked.WORK_GROUP_SIZE, device)
        if limit < kernel.get_work_group_info(asked.COMPILE_WORK_GROUP_SIZE, device)[0]:
            raise GroupTooLargeError(kernel.function_name, limit)


@contextmanager
def quietly() -> Iterator[None]:
    with warnings.catch_warnings():
        # Some drivers write a log for every successful build.
        warnings.simplefilter("ignore", cl.CompilerWarning)
        # Older pyopencl warns of parameters near the device's limit, which `walk.fits` keeps.
        warnings.filterwarnings("ignore", ".*approaches the limit")
        # It also warns when it generates the Python callers of two kernels with one name.
        warnings.filterwarnings("ignore", "Overwriting existing generated code in linecache")
        yield


def _build_source(context: cl.Context, source: str, options: list[str]) -> Any:
    if is_pocl(context.devices[0]):
        with suppress(cl.Error):  # the source needs more of the header, or this release does
            declared = cl.Program(context, built_ins.declarations_for(source) + source)
            return _build(declared, [*options, built_ins.SKIP_HEADER])
    return _build(cl.Program(context, source), options)


def _build(program: cl.Program, options: list[str]) -> Any:
    with quietly(), build_options_hidden():
        return program.build(options, cache_dir=False)  # type: ignore[arg-type]


def _generate_binary(program: cl.Program) -> None:
    """Ask for the binary's size, which is when PoCL does most of its compiling.

    pyopencl would hold the GIL meanwhile, and so hold up Ctrl-C.
    """
    size = ctypes.c_size_t()
    c_library().clGetProgramInfo(
        ctypes.c_void_p(program.int_ptr),
        ctypes.c_uint(cl.program_info.BINARY_SIZES),
        ctypes.c_size_t(ctypes.sizeof(size)),
        ctypes.byref(size),
        None,
    )
