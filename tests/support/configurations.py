"""The devices that tests run on: every back end, kernel shape and memory kind."""

import importlib
import os
import re
import shutil
import subprocess
from functools import cache

import pytest

import devarray as xp
from devarray._backends import cuda, opencl
from devarray._runtime.device import add_device, why_absent
from tests.support import cupy_double
from tests.support.strict_backend import StrictBackend

# Tests spend their time compiling, and unoptimised the GPU shape's sorts do so seven times sooner.
OPENCL_VARIANTS = {
    "opencl-gpu-shape": opencl.Options(kernels="gpu", memory="coarse", optimize=False),
    "opencl-gpu-shape-optimized": opencl.Options(kernels="gpu", memory="coarse"),
    "opencl-cpu-shape": opencl.Options(kernels="cpu", memory="buffer"),
    "opencl-float32": opencl.Options(float64=False, optimize=False),
}
SIMULATED_CUDA = "cuda-simulated"  # a subprocess has it only through `open_device`
STRICT = {"opencl-strict-fine": "fine", "opencl-strict-coarse": "coarse"}
MAIN = ("cpu", "opencl")
EVERY = (*MAIN, "opencl-gpu-shape", "opencl-cpu-shape", SIMULATED_CUDA)


def missing(reason):
    """Skip for want of a tool or driver, except in CI, which installs them all."""
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason, allow_module_level=True)


def library(name):
    try:
        return importlib.import_module(name)
    except ImportError:
        missing(f"{name} is not installed")


def refusing_doubles(compile_source):
    """Reject what a driver without float64 would, which the drivers at hand accept."""

    def compile_checked(source):
        command = ["cpp", "-P", "-D__OPENCL_VERSION__=120"]
        text = subprocess.run(command, input=source, capture_output=True, text=True, check=True)
        assert not re.search(r"double|fp64", text.stdout), "this kernel needs float64"
        return compile_source(source)

    return compile_checked


@cache
def open_device(name):
    if name.startswith("opencl") and (reason := why_absent("opencl")):
        missing(reason)
    if name in OPENCL_VARIANTS:
        backend = opencl.discover(OPENCL_VARIANTS[name])[0]()
        if not backend.info.has_float64:
            backend.compile = refusing_doubles(backend.compile)
        return add_device("opencl", lambda: backend)
    if name in STRICT:
        driver = opencl.discover(opencl.Options())[0]()
        if "fine" not in driver.info.memory_kinds:
            missing("the strict back end needs fine-grained SVM")
        return add_device("opencl", lambda: StrictBackend(driver, STRICT[name]))
    if name == SIMULATED_CUDA:
        return new_simulated_gpu(1)  # a call that forgot to choose a GPU would reach number 0
    return xp.Device(name)


def without_absent_cuda():
    """Return variables that spare a child process importing CuPy only to find no GPU."""
    if any(":" in name for name in EVERY):  # hardware is being tested
        return {}
    return {"DEVARRAY_VISIBLE_DEVICES": os.environ.get("DEVARRAY_VISIBLE_DEVICES", "opencl:0")}


def cuda_names():
    """Return the simulated GPU, and any real one given to `--devices`."""
    return [name for name in EVERY if name.startswith("cuda")]


def is_simulated(device):
    return device._context.info.description.startswith("Simulated")


@cache
def simulated_peer():
    """Return another GPU of the same simulated machine as `SIMULATED_CUDA`."""
    return new_simulated_gpu(0)


def new_simulated_gpu(number):
    if not shutil.which("g++"):
        missing("simulating CUDA needs g++")
    return add_device("cuda", cuda.discover(cupy_double.MODULES)[number])


def on(*names):
    """Run a test's `device` fixture on these configurations instead of the usual ones."""
    return pytest.mark.parametrize("device", names, indirect=True)
