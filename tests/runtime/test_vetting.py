"""The known-answer test of a new driver, and what becomes of one that fails it."""

import json
import re
import subprocess
import sys
import warnings
from pathlib import Path

import pytest

import devarray as xp
from devarray.__main__ import main
from devarray._backends import cuda, opencl
from devarray._backends.cuda.queue import CudaQueue
from devarray._core.memory.context import Context
from devarray._engines.kernels import compiler
from devarray._engines.kernels.sorting.primitives import KernelSorting
from devarray._runtime import device as registry
from devarray._runtime import vetting
from devarray._runtime.vetting import known_answers, trial
from tests.backends.cuda.test_nvrtc import compile_to_ptx
from tests.support import cupy_double
from tests.support.configurations import SIMULATED_CUDA, open_device
from tests.support.strict_backend import StrictBackend


def simulated(wrong="", right=""):
    """Return a simulated GPU, which compiles soonest, whose compiler puts `wrong` for `right`."""
    open_device(SIMULATED_CUDA)
    backend = cuda.discover(cupy_double.MODULES)[0]()
    compile_source = backend.compile
    backend.compile = lambda text: compile_source(text.replace(right, wrong))
    backend.compiler_identity += wrong
    return backend


@pytest.mark.parametrize(
    ("right", "wrong", "fault"),
    [
        ("done < rounds", "done < MIN(rounds, 65535)", "a loop of 70,000 rounds"),
        ("x / (y", "(u32)x / (y", "64-bit integer"),
        ("(a != a)", "(0)", "as under fast math"),
        ("(a + b) - b", "(a)", "as under fast math"),
        ("kept[y %", "kept[0 %", "private array of complex"),
        ("first ^", "tile[GROUP_SIZE - 1 - LOCAL_ID] ^", "barriers or local memory"),
        ("atomic_min(tallies + 1, own)", "tallies[1] = own", "atomic"),
    ],
)
def test_each_miscompilation_is_named(right, wrong, fault):
    faults = known_answers.find_faults("cuda:0", simulated(wrong, right))
    assert [fault in found for found in faults] == [True]


def test_a_sound_driver_passes_and_keeps_no_memory():
    open_device("opencl-strict-coarse")
    backend = StrictBackend(opencl.discover(opencl.Options())[0](), "coarse")
    assert known_answers.find_faults("opencl:0", backend) == []
    assert backend._live == {}


def test_a_wait_that_ends_early_is_named(monkeypatch):
    open_device("opencl-strict-fine")
    backend = StrictBackend(opencl.discover(opencl.Options())[0](), "fine")
    read, reads = Context.read, []

    def read_first_result_early(context, view, *out):
        reads.append(view)
        return view.numpy().copy() if len(reads) == 2 else read(context, view, *out)

    monkeypatch.setattr(Context, "read", read_first_result_early)
    assert known_answers.find_faults("opencl:0", backend) == ["a wait ends before the work is done"]


def test_a_wrong_transfer_and_a_wrong_sort_are_named(monkeypatch):
    monkeypatch.setattr(KernelSorting, "sort", lambda *arguments: None)
    assert known_answers.find_faults("cuda:0", simulated()) == ["sorting gives a wrong order"]
    upload = CudaQueue.upload
    monkeypatch.setattr(CudaQueue, "upload", lambda q, to, offset, data: upload(q, to, 0, data))
    (fault,) = known_answers.find_faults("cuda:0", simulated())
    assert "copied to the device" in fault


def test_the_kernels_compile_for_a_real_gpu():
    for path in Path(vetting.__file__).parent.glob("*.c"):
        defines = {"GROUP_SIZE": 256, "CPU_SHAPE": False, "SERIAL": False, "HAS_FLOAT64": True}
        text = compiler.assemble(str(path), defines, {}).text
        assert f".entry {path.stem}(" in compile_to_ptx(text, "sm_75", optimize=True)


class Machine:
    """Two GPUs that no child process can see, and a count of the tests that are run on them."""

    def __init__(self, monkeypatch):
        self._monkeypatch = monkeypatch
        self.backends = [simulated("first", "first"), simulated()]
        self.faults, self.tests = {"cuda:0": ["it adds wrongly"]}, []
        monkeypatch.setattr(trial, "_in_a_child", lambda name, key: None)
        monkeypatch.setattr(trial, "find_faults", self._find_faults)
        monkeypatch.setattr(cuda, "discover", lambda: [lambda b=b: b for b in self.backends])
        monkeypatch.setenv("DEVARRAY_VISIBLE_DEVICES", "cuda:0,cuda:1")
        self.restart()

    def restart(self):
        self._monkeypatch.setattr(registry, "_registry", registry._Registry())
        self._monkeypatch.setattr(registry, "_by_name", {"cpu": registry.CPU})

    def _find_faults(self, name, backend):
        self.tests.append(name)
        if isinstance(faults := self.faults.get(name, []), BaseException):
            raise faults
        return faults


@pytest.fixture
def machine(monkeypatch, tmp_path):
    machine = Machine(monkeypatch)
    monkeypatch.setenv("DEVARRAY_CACHE_DIR", str(tmp_path))
    return machine


def test_a_faulty_driver_is_refused_passed_over_and_listed_with_the_reason(machine, capsys):
    with pytest.raises(ValueError, match=r"cuda:0 is refused.*adds wrongly.*are cpu, cuda:1$"):
        xp.zeros(1, device="cuda")
    with pytest.warns(RuntimeWarning, match=r"auto is cuda:1, passing over cuda:0: .*adds wrongly"):
        assert str(xp.Device("auto")) == "cuda:1"
    assert list(map(str, xp.devices())) == ["cpu", "cuda:1"]
    assert main([]) == 0
    assert re.search(r"cuda:0    refused: .*adds wrongly", capsys.readouterr().out)


def test_auto_is_quiet_when_it_passes_over_nothing(machine):
    machine.faults = {"cuda:1": ["it adds wrongly"]}
    with warnings.catch_warnings(action="error"):
        assert str(xp.Device("auto")) == "cuda:0"
    assert machine.tests == ["cuda:0"]


def test_verdicts_are_remembered_until_the_driver_changes_or_check_is_run(machine, monkeypatch):
    for _ in range(2):
        assert len(xp.devices()) == 2
        machine.restart()
    assert machine.tests == ["cuda:0", "cuda:1"]

    machine.backends[1].compiler_identity += "a later version"
    machine.faults = {"cuda:1": ["it subtracts wrongly"]}
    assert len(xp.devices()) == 1

    monkeypatch.setattr("devarray._selftest.CHECKS", ())
    assert (main(["check", "cuda:0"]), main(["check", "cuda:1"])) == (0, 1)
    machine.restart()
    machine.tests.clear()
    assert (list(map(str, xp.devices())), machine.tests) == (["cpu", "cuda:0"], [])


@pytest.mark.parametrize("error", [MemoryError("full"), OSError("no linker"), KeyboardInterrupt()])
def test_what_may_not_be_the_drivers_fault_is_not_remembered(machine, tmp_path, error):
    machine.faults = {"cuda:0": error}
    with pytest.raises((ValueError, KeyboardInterrupt), match=r"could not be tested|^$"):
        xp.Device("cuda:0")
    assert list(tmp_path.iterdir()) == []
    machine.faults = {}
    assert str(xp.Device("cuda:0")) == "cuda:0"


CRASHING = """
import ctypes, os, signal, sys, time
from devarray._backends.opencl.backend import OpenCLBackend
OpenCLBackend.new_queue = lambda self: {}
"""
SHOW = """
import json, sys, devarray as xp
from devarray._runtime.vetting import trial
sys.modules["cupy"] = None  # slow to import, which listing the other devices would do
trial.PATIENCE_SECONDS = {}
try:
    xp.Device("opencl")
except ValueError as error:
    print(json.dumps(str(error)))
"""


@pytest.mark.parametrize(
    ("action", "reason", "is_remembered"),
    [
        ("ctypes.string_at(0)", "crashed the process with SIGSEGV", True),
        ("os.kill(os.getpid(), signal.SIGKILL)", "ended with SIGKILL", False),
        ("print('ld failed', file=sys.stderr) or os.abort()", "SIGABRT (ld failed)", False),
        ("time.sleep(100)", "hung for 6 seconds", False),
    ],
)
def test_a_driver_that_crashes_or_hangs_is_refused_and_the_process_lives(
    monkeypatch, tmp_path, action, reason, is_remembered
):
    open_device("opencl")
    (tmp_path / "sitecustomize.py").write_text(CRASHING.format(action))
    monkeypatch.setenv("PYTHONPATH", f"{tmp_path}:{Path(xp.__file__).parents[1]}")
    monkeypatch.setenv("DEVARRAY_CACHE_DIR", str(tmp_path / "cache"))
    script = SHOW.format(6 if "hung" in reason else 60)
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True)
    assert reason in json.loads(run.stdout)
    assert (tmp_path / "cache").exists() == is_remembered
