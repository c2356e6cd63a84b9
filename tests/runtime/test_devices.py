"""Naming and finding devices, the default device, and the variables that steer them."""

import os
import pickle
import subprocess
import sys
import threading

import pytest

import devarray as xp
from tests.support.configurations import on


def run(code, **variables):
    environment = {k: v for k, v in os.environ.items() if k != "DEVARRAY_DEVICE"} | variables
    command = [sys.executable, "-c", code]
    child = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120)
    return (child.stdout + child.stderr).strip()


@on("opencl")
def test_a_device_is_one_object_under_all_its_names(device):
    assert xp.Device("opencl") is xp.Device("opencl:0") is xp.Device(device) is device
    assert (str(device), repr(device)) == ("opencl:0", "Device('opencl:0')")
    assert pickle.loads(pickle.dumps(device)) is device
    assert xp.devices()[:2] == (xp.Device("cpu"), device)
    assert xp.Device("auto") in xp.devices()[1:]


@on("opencl")
def test_a_device_equals_the_names_that_stand_for_it(device):
    cpu, best = xp.Device("cpu"), xp.Device("auto")
    assert cpu == "cpu" == cpu and device == "opencl:0" and device == "opencl" and best == "auto"
    assert not (cpu != "cpu" or device != "opencl")
    for other in ("opencl", "opencl:0", "auto", "cpu:0", "gpu", None, 0, device):
        assert cpu != other
    assert device not in ("cpu", "opencl:1", "cuda", "cuda:0", "OpenCL")
    assert {"cpu": 1, "opencl:0": 2}[device] == 2 and {cpu: 1, device: 2}["cpu"] == 1


@pytest.mark.parametrize(
    "name", ["gpu", "opencl:99", "cpu:1", "OpenCL", "", "opencl:-1", "opencl:"]
)
def test_an_unknown_name_lists_the_devices_present(name):
    with pytest.raises(ValueError, match="The devices present are cpu"):
        xp.zeros(1, device=name)


@on("opencl")
def test_the_default_device_nests_and_stays_in_its_thread(device):
    before, seen = xp.get_default_device(), []
    try:
        xp.set_default_device("cpu")
        with xp.default_device(device):
            thread = threading.Thread(target=lambda: seen.append(xp.zeros(1).device))
            thread.start()
            thread.join()
            with xp.default_device("cpu"):
                seen.append(xp.zeros(1).device)
            seen.append(xp.zeros(1).device)
        seen.append(xp.zeros(1).device)
        xp.set_default_device(device)
        seen.append(xp.asarray([1]).device)
    finally:
        xp.set_default_device(before)
    assert [str(d) for d in seen] == ["cpu", "cpu", str(device), "cpu", str(device)]


def test_import_and_cpu_work_load_no_driver():
    code = """
import sys, devarray as xp
assert xp.sort(xp.arange(3) + 1).device not in ('opencl', 'opencl:0', 'cuda', 'gpu')
print(xp.get_default_device(), {'pyopencl', 'cupy'} & set(sys.modules))"""
    assert run(code) == "cpu set()"


# Listing the devices would import CuPy, which takes longer than all the rest.
WITHOUT_CUPY = "import sys; sys.modules['cupy'] = None; import devarray as xp"
SHOW = f"{WITHOUT_CUPY}; print(xp.zeros(1).dtype, xp.get_default_device(), *xp.devices())"


@on("opencl")
@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({"DEVARRAY_VISIBLE_DEVICES": " opencl:0, cuda:7"}, "float64 opencl:0 cpu opencl:0"),
        ({"DEVARRAY_OPENCL_FP64": "0"}, "float32 opencl:0"),
        ({"DEVARRAY_VISIBLE_DEVICES": ""}, "hides all its devices. The devices present are cpu"),
        ({"DEVARRAY_VISIBLE_DEVICES": "opencl;cuda"}, "holds 'opencl;cuda'"),
        ({"DEVARRAY_DEVICE": "tpu"}, "DEVARRAY_DEVICE: there is no device 'tpu'"),
        ({"DEVARRAY_OPENCL_MEMORY": "fast"}, "use one of fine, coarse, buffer"),
        ({"OCL_ICD_VENDORS": "absent.so"}, "no OpenCL driver offers a device; install"),
    ],
)
def test_variables(device, variables, expected):
    assert expected in run(SHOW, **{"DEVARRAY_DEVICE": "opencl"} | variables)


def test_a_missing_pyopencl_says_what_to_install():
    code = f"import sys; sys.modules['pyopencl'] = None; {SHOW}; xp.Device('opencl')"
    output = run(code)
    assert output.startswith("float64 cpu cpu") and "pip install pyopencl" in output


@on("opencl")
def test_pocl_without_a_linker_says_what_to_install(device):
    import pyopencl

    code = f"{WITHOUT_CUPY}; xp.Device('opencl')"
    only_pocl = all("PoCL" in platform.version for platform in pyopencl.get_platforms())
    assert ("apt install gcc" in run(code, PATH="")) == only_pocl
    warning = "RuntimeWarning: auto is cpu, passing over opencl: PoCL needs the system linker"
    assert (warning in run(code.replace("opencl", "auto"), PATH="")) == only_pocl


@pytest.mark.parametrize(
    ("setting", "expected"), [("1", "1"), ("3", "3"), ("0", "positive integer")]
)
def test_the_thread_count_can_be_set(setting, expected):
    code = """
import threading, devarray as xp
assert xp.sum(xp.ones(3_000_000) + 1) == 6_000_000
print(threading.active_count())"""
    assert run(code, DEVARRAY_NUM_THREADS=setting).endswith(expected)


def test_a_device_says_what_it_is(device):
    assert xp.Device(device.name) is device and device.name == str(device)
    assert device.description == device._context.info.description != ""
    assert device.memory_size > 2**27
