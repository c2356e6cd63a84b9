import sys

import numpy as np
import pytest

import devarray as xp
from benchmarks import __main__ as command
from benchmarks import inputs, sort
from benchmarks.harness import Options, Workload, compare, identical_to, on_device

KEYS = np.array([2, 1, 2, 0])


@pytest.mark.parametrize(("section", "rows"), [("sort", 9), ("cliffs", 26), ("memory", 16)])
def test_a_section_prints_a_row_for_each_workload(section, rows, monkeypatch, capsys):
    monkeypatch.setattr(sort, "installed", lambda name: None)  # importing peers takes seconds
    arguments = [section, "--device", "cpu", "--size", "2e3", "--rounds", "1"]
    monkeypatch.setattr(sys, "argv", ["benchmarks", *arguments])
    command.main()
    assert capsys.readouterr().out.count("| cpu |") == rows


@pytest.mark.parametrize("check", [identical_to(np.sort(KEYS)), inputs.sorted_from(KEYS)])
def test_a_wrong_result_stops_the_run(check):
    workload = Workload("unsorted", on_device(xp.flip, KEYS), {"NumPy": KEYS.copy}, check, {})
    with pytest.raises(AssertionError, match="wrong result"):
        compare([workload], Options([xp.Device("cpu")]))


@pytest.mark.parametrize("order", [[3, 1, 2, 0], [3, 1, 0, 0], [1, 3, 0, 2], [-1, 1, 0, 2]])
def test_only_the_stable_order_passes_as_an_argsort(order):
    check = inputs.stable_order_of(KEYS)
    check(np.array([3, 1, 0, 2]))
    with pytest.raises(AssertionError, match="not the stable order"):
        check(np.array(order))
