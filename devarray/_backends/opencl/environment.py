"""Environment variables through which other programs' settings would reach our kernels."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from devarray._core.interrupts import Lock

# Each adds options, such as fast math, to every build in the process.
_BUILD_OPTIONS = (
    "PYOPENCL_BUILD_OPTIONS",
    "POCL_EXTRA_BUILD_FLAGS",
    "AMD_OCL_BUILD_OPTIONS",
    "AMD_OCL_BUILD_OPTIONS_APPEND",
    "OCLGRIND_BUILD_OPTIONS",
)
# PoCL; Intel's CPU and GPU drivers; AMD's; Mesa.
_DRIVER_PREFIXES = ("POCL_", "CL_CONFIG_", "IGC_", "AMD_OCL_", "RUSTICL_", "GALLIVM_", "LP_")
_HARMLESS = ("POCL_CACHE_DIR", "POCL_DEBUG", "POCL_MAX_PTHREAD_COUNT")

_lock = Lock()
_builds: set[object] = set()
_hidden: dict[str, str] = {}


def driver_variables() -> list[tuple[str, str]]:
    """Return the settings that may change what a driver makes of a source."""
    return sorted(
        (name, value)
        for name, value in os.environ.copy().items()
        if name.startswith(_DRIVER_PREFIXES) and name not in (*_BUILD_OPTIONS, *_HARMLESS)
    )


@contextmanager
def build_options_hidden() -> Iterator[None]:
    """Unset the variables that add build options, until the last overlapping build ends."""
    build = object()
    try:
        with _lock:
            _builds.add(build)
            _hidden.update({n: os.environ.pop(n) for n in _BUILD_OPTIONS if n in os.environ})
        yield
    finally:
        with _lock:
            _builds.discard(build)
            if not _builds:
                os.environ.update(_hidden)
                _hidden.clear()
