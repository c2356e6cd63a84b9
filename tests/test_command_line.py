"""`python -m devarray`."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path
from unittest import mock

import numpy as np
import pytest

import devarray as xp
from devarray import _selftest
from devarray.__main__ import main
from devarray._backends.cuda.backend import CudaBackend
from devarray._core.ops import dtypes
from devarray._engines.kernels import source
from devarray._engines.kernels.program import Kernel
from devarray._runtime.device import ACCELERATORS, _new_device, add_device
from tests.engines.kernels.rig import Rig
from tests.support.configurations import new_simulated_gpu


def test_every_back_end_is_listed_or_explained():
    command = [sys.executable, "-m", "devarray", "--json"]
    listing = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    present = {device["name"].partition(":")[0] for device in listing["devices"]}
    assert sorted([*present, *listing["absent"]]) == sorted(["cpu", *ACCELERATORS])
    assert not any("Simulated" in device["description"] for device in listing["devices"])
    cpu = listing["devices"][0]
    assert (cpu["name"], cpu["memory_kinds"], cpu["float64"]) == ("cpu", ["host"], True)
    assert cpu["memory_bytes"] > 0
    assert listing["problems"] == [] and "DEVARRAY_CACHE_DIR" in listing["variables"]


def test_the_text_says_what_each_device_offers_and_what_to_install(capsys, monkeypatch):
    monkeypatch.setattr("devarray.__main__.why_absent", {"cuda": "install its driver"}.get)
    assert main([]) == 0
    text = capsys.readouterr().out
    assert "GiB; float64; memory kinds host" in text
    assert "cuda      absent: install its driver" in text


def test_bad_settings_are_named_beside_the_devices():
    bad = {"DEVICE": "gpu", "NUM_THREADS": "0", "IMPLICIT_TRANSFERS": "true"}
    environment = os.environ | {f"DEVARRAY_{name}": value for name, value in bad.items()}
    command = [sys.executable, "-m", "devarray"]
    text = subprocess.run(command, env=environment, capture_output=True, text=True).stdout
    assert all(f"problem: DEVARRAY_{name}" in text for name in bad)
    assert "memory kinds host" in text


def test_a_device_that_cannot_be_opened_is_reported(capsys, monkeypatch):
    def broken():
        raise RuntimeError("the driver is broken")

    device = _new_device("cuda:9", broken)
    monkeypatch.setattr("devarray.__main__.candidates", lambda: [device])
    assert main([]) == 0
    assert "cuda:9    refused: it cannot be opened: the driver is broken" in capsys.readouterr().out
    assert main(["check"]) == 1


def test_a_sound_device_passes(capsys):
    assert main(["check", "cpu", "--json"]) == 0
    (report,) = json.loads(capsys.readouterr().out)["devices"]
    assert report["failed"] == {}
    assert "sort, float32" in report["passed"]


def test_wrong_results_fail_and_the_other_checks_still_run(capsys, monkeypatch):
    sort, exp = xp.sort, xp.exp
    monkeypatch.setattr(xp, "sort", lambda x, **options: sort(x + 0, **options))  # loses -0.0
    monkeypatch.setattr(xp, "exp", lambda x: exp(x) * 1.001)
    assert main(["check", "cpu"]) == 1
    text = capsys.readouterr().out
    assert "FAILED  sort, float32" in text and "different bits" in text
    assert "FAILED  exp and sin, float32" in text
    assert "ok      svdvals, float32" in text


def test_every_check_takes_its_usual_dtypes():
    assert all(np.dtype(code).kind in c.kinds for c in _selftest.CHECKS for code in c.usual)


def test_every_dtype_is_checked():
    assert {np.dtype(code) for c in _selftest.CHECKS for code in c.usual} == set(dtypes.STANDARD)


def kernels_written():
    """Return each kernel of each C file, those of the headers that it includes too."""
    root = Path(source.__file__).parent
    return {
        (path.relative_to(root).as_posix(), name)
        for path in root.rglob("*.c")
        for name in re.findall(r"KERNEL void (\w+)", source._read(path))
    }


def launched_by(checks, device):
    """Return the kernels that checks launch on a new device, which has planned nothing yet."""
    launched, launch = set(), Kernel.launch

    def recording(kernel, groups, *arguments):
        if groups:
            launched.add((kernel.program, kernel.name))
        launch(kernel, groups, *arguments)

    with (
        mock.patch.object(Kernel, "launch", recording),
        mock.patch.object(_selftest, "CHECKS", checks),
    ):
        assert [(name, error) for name, error in _selftest.run(device) if error] == []
    paths = {program: key[0] for key, program in device._engine._compiler._programs.items()}
    return {(paths[program], kernel) for program, kernel in launched}


def named(*names):
    return [check for check in _selftest.CHECKS if check.name in names]


def test_the_checks_launch_every_kernel():
    """A new kernel fails this until some check in `_selftest.CHECKS` reaches it."""
    # The simulator compiles soonest. Without CUDA's libraries it runs what an OpenCL GPU does.
    gpu = new_simulated_gpu(0)
    with mock.patch.object(CudaBackend, "libraries", return_value=None):
        launched = launched_by(_selftest.CHECKS, gpu)
    launched |= launched_by(named("sort", "descending"), new_simulated_gpu(0))

    two_cores = Rig("cpu", optimize=True, compute_units=2).backend
    sorts = named("sort", "argsort", "short rows", "few distinct", "all distinct", "many keys")
    others = named("matmul", "selection", "half precision", "cumulative_sum", "repeat")
    others += named("tall matrices", "shared pass", "thin products", "long fft")
    without_complex = [c._replace(usual=c.usual.strip("FD")) for c in sorts + others]
    launched |= launched_by(without_complex, add_device("opencl", lambda: two_cores))
    assert kernels_written() - launched == set()


def one_ulp_off(x):
    return np.nextafter(x, np.float32(0))


def flushed(x):
    return np.where(abs(x) < np.finfo(x.dtype).smallest_normal, 0, x)


@pytest.mark.parametrize(
    ("name", "promise", "loosely"),
    [
        ("rounding", "rounds_float32_exactly", one_ulp_off),
        ("subnormals", "has_float32_subnormals", flushed),
    ],
)
def test_float32_bits_are_demanded_only_where_promised(monkeypatch, name, promise, loosely):
    (check,) = named(name)
    cpu, to_host = xp.Device("cpu"), xp.to_host
    monkeypatch.setattr(xp, "to_host", lambda x: loosely(to_host(x)))
    with pytest.raises(AssertionError):
        _selftest.verify(check, xp.float32, cpu)
    monkeypatch.setattr(cpu._context, "info", cpu._context.info._replace(**{promise: False}))
    _selftest.verify(check, xp.float32, cpu)
    with pytest.raises(AssertionError):
        _selftest.verify(check, xp.float64, cpu)
    monkeypatch.setattr(xp, "to_host", lambda x: 2 * to_host(x))
    with pytest.raises(AssertionError):
        _selftest.verify(check, xp.float32, cpu)


def test_an_unknown_device_is_an_error_without_a_traceback(capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["check", "tpu"])
    assert "there is no device 'tpu'" in capsys.readouterr().err
