"""The devices that tests run on: every back end, kernel shape and memory kind."""

import os
from functools import cache

import pytest

import devarray as xp
from devarray._backends import opencl
from devarray._runtime.device import add_device, why_absent

OPENCL_VARIANTS = {
    "opencl-gpu-shape": opencl.Options(kernels="gpu", memory="coarse"),
    "opencl-cpu-shape": opencl.Options(kernels="cpu", memory="buffer"),
    "opencl-float32": opencl.Options(kernels="gpu", float64=False),
}
MAIN = ("cpu", "opencl")
EVERY = (*MAIN, "opencl-gpu-shape", "opencl-cpu-shape")


def missing(reason):
    """Skip for want of a tool or driver, except in CI, which installs them all."""
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)


@cache
def open_device(name):
    if name.startswith("opencl") and (reason := why_absent("opencl")):
        missing(reason)
    if name in OPENCL_VARIANTS:
        return add_device("opencl", opencl.discover(OPENCL_VARIANTS[name])[0])
    return xp.Device(name)


def on(*names):
    """Run a test's `device` fixture on these configurations instead of the usual ones."""
    return pytest.mark.parametrize("device", names, indirect=True)
