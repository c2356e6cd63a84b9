"""`scripts/test-gpu`, on a machine whose CuPy is the simulated one. No GPU is involved."""

import os
import re
import subprocess
import sys
import textwrap
import time

import pytest

from tests.support.configurations import SIMULATED_CUDA, open_device
from tests.support.memory import ROOT

MACHINE = ROOT / "tests/support/simulated_machine"
HIDING = """
from importlib.machinery import PathFinder
find = PathFinder.find_spec
PathFinder.find_spec = classmethod(lambda _, name, *rest: None if name in {} else find(name, *rest))
"""


class Run:
    def __init__(self, folder, *arguments, without=("torch", "pyopencl"), **variables):
        open_device(SIMULATED_CUDA)  # skips if it cannot be had
        (folder / "sitecustomize.py").write_text(HIDING.format(without))
        environment = os.environ | {
            "PYTHON": sys.executable,
            "PYTHONPATH": os.pathsep.join([".", str(MACHINE)]),
            "PATH": os.pathsep.join([str(folder), str(MACHINE), os.environ["PATH"]]),
        }
        command = [sys.executable, ROOT / "scripts/test-gpu", "--output=report", *arguments]
        self.status = subprocess.call(command, cwd=folder, env=environment | variables)
        self.report = (folder / "report/report.md").read_text()
        table = self.report.partition("| step |")[2].partition("\n\n")[0].splitlines()[2:]
        rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in table]
        self.outcomes = {name: outcome for name, outcome, _, _ in rows}
        self.notes = {name: notes for name, _, _, notes in rows}


def write_tests(folder, **files):
    """Return the arguments that run these files, with the project's fixtures."""
    for name, source in files.items():
        (folder / f"{name}.py").write_text(textwrap.dedent(source))
    return ["--", "-p", "conftest", *(str(folder / f"{name}.py") for name in files)]


def test_every_stage_runs_at_a_tiny_size(tmp_path):
    model = open_device("opencl").description.rpartition(" (")[0]  # so that it passes for a twin
    run = Run(tmp_path, "--quick", "--jobs=1", without=["torch"], SIMULATED_GPU_NAME=model)
    timed = [f"benchmark {g}" for g in ("streaming", "sorting", "unique", "transfers", "OpenCL")]
    steps = ["check", *timed, "tests", "sanitizer", "opencl check", "opencl tests"]
    assert (run.status, run.outcomes) == (0, dict.fromkeys(steps, "passed")), run.report
    assert all("passed" in run.notes[step] for step in steps if step not in timed)
    timings = run.report.partition("## Timings")[2]
    assert timings.count("\n| ") == 2 + 22  # the head, and every row of every group
    assert "- torch, for the comparison with PyTorch" in run.report


def test_a_failure_or_a_lost_gpu_or_a_missing_package_stops_nothing_else(tmp_path):
    tests = write_tests(
        tmp_path,
        test_a="""
            import pytest
            from tests.support.cupy_double import runtime

            def test_faults(device):
                runtime.faults[0] = 700
                pytest.fail("an illegal address")

            @pytest.mark.parametrize("case", range(12))
            def test_after(device, case):
                import devarray as xp
                assert xp.to_device([case], device).tolist() == [case]
        """,
        test_b="import absent_library",
    )
    run = Run(tmp_path, "--quick", "--jobs=2", "--stage=opencl", "--stage=tests", *tests)
    assert (run.status, run.outcomes) == (1, {"tests": "FAILED", "opencl": "skipped"}), run.report
    assert run.notes["tests"].startswith("12 passed, 1 failed;")
    assert run.notes["opencl"] == "pyopencl is not installed"
    assert "an illegal address" in run.report and "the modules absent_library" in run.report
    assert "\n.\n" not in run.report  # thousands of these would crowd the failures out


@pytest.mark.parametrize(
    ("output", "is_sample", "outcome"),
    [
        ("[passed] a", True, "sampled"),
        ("[passed] a", False, "FAILED"),
        ("nothing yet", True, "FAILED"),
        ("[passed] a\n[FAILED] b", True, "FAILED"),
        ("[passed] a\n========= Invalid __global__ write of size 4 bytes", True, "FAILED"),
    ],
)
def test_a_step_that_runs_out_of_time_is_ended_and_judged_by_its_output(
    tmp_path, monkeypatch, output, is_sample, outcome
):
    monkeypatch.syspath_prepend(ROOT / "scripts")
    from gpu_stages import machine, steps

    hanging = steps.Step("first", 1, [["sh", "-c", f"echo '{output}'; sleep 600"]], {}, is_sample)
    later, written = steps.Step("second", 29, [["true"]]), []
    steps.run_in_turn(
        [hanging, later],
        machine.Machine(sys.executable, tmp_path, quick=True),
        time.monotonic() + 30,
        after_each=lambda: written.append((hanging.outcome, later.outcome)),
    )
    assert written == [("not run", "not run"), (outcome, "not run"), (outcome, "passed")]
    assert hanging.remark == "ran out of time"


def test_without_a_needed_package_it_says_how_to_carry_it(tmp_path):
    run = Run(tmp_path, without=["array_api_compat", "array_api_strict"])
    assert run.status == 2
    assert "Nothing can run without array-api-compat." in run.report
    assert re.search("--target carried array-api-compat (torch )?array-api-strict`", run.report)


def test_a_gpu_that_is_not_there_is_named(tmp_path):
    run = Run(tmp_path, "--device=cuda:5")
    assert run.status == 2
    assert "cuda:5 is not available: the GPUs present are cuda:0" in run.report
