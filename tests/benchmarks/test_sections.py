import os
import sys

import pytest

import devarray as xp
from benchmarks import __main__ as command
from benchmarks.machine import describe_machine, find_settings

pytestmark = pytest.mark.usefixtures("without_peers")
CPU = xp.Device("cpu")


@pytest.mark.parametrize(
    ("section", "only", "rows"),
    [
        ("sort", "", 10),
        ("selection", "", 12),
        ("algebra", "", 12),
        ("batches", "", 14),
        ("primitives", "", 9),
        ("half", "", 12),
        ("grouping", "", 13),
        ("programs", "", 21 + 2 + 6),  # in two tables
        ("tall", "", 22),
        ("cliffs", "int64", 4),
        ("memory", "", 16),
        ("growth", "", 6),
        ("transfers", "`", 4),
    ],
)
def test_a_section_prints_a_row_for_each_workload(section, only, rows, monkeypatch, capsys):
    arguments = [section, "--device", "cpu", "--size", "2e3", "--rounds", "1", "--only", only]
    monkeypatch.setattr(sys, "argv", ["benchmarks", *arguments])
    command.main()
    table = [line for line in capsys.readouterr().out.splitlines() if line.startswith("|")]
    assert len(table[2:]) == rows
    assert len({line.count("|") for line in table}) == 1


def test_the_sweep_checks_and_counts_each_case(monkeypatch, capsys):
    arguments = ["sweep", "--device", "cpu", "--size", "1e4", "--rounds", "1", "--only", "divmod"]
    monkeypatch.setattr(sys, "argv", ["benchmarks", *arguments])
    command.main()
    assert "Of 5 cases" in capsys.readouterr().out


def test_settings_that_change_a_time_are_printed(monkeypatch):
    tuning = {"NPY_DISABLE_CPU_FEATURES": "X86_V4", "DEVARRAY_NUM_THREADS": "1"}
    monkeypatch.setattr(os, "environ", tuning | {"EDITOR": "ed"})
    monkeypatch.setattr(os, "SCHED_OTHER", 0, raising=False)
    monkeypatch.setattr(os, "sched_getscheduler", lambda pid: 1, raising=False)
    settings = describe_machine([CPU], list(find_settings())).splitlines()[-1]
    assert "`DEVARRAY_NUM_THREADS=1`, `NPY_DISABLE_CPU_FEATURES=X86_V4`" in settings
    assert "scheduling policy 1" in settings
    assert "EDITOR" not in settings
