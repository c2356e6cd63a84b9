"""Under the launcher, each line of the tables here has the value that it has with NumPy alone."""

from pathlib import Path

import pytest

from tests.support.configurations import library, open_device

HERE = Path(__file__).parent
SCRIPT = (HERE / "habits.py").read_text()


def compare(run, table, device):
    open_device(device)
    path = HERE / f"{table}.txt"
    theirs, ours = (run(SCRIPT, path, options=given) for given in (None, ("--device", device)))
    assert (theirs.returncode, ours.returncode) == (0, 0), theirs.stderr + ours.stderr
    assert len(theirs.stdout.splitlines()) == len(path.read_text().splitlines())
    assert ours.stdout.splitlines() == theirs.stdout.splitlines()
    return ours.stderr


def test_writes_by_numpy_and_by_libraries_reach_the_array(run, main_device):
    library("scipy")
    assert "the ufunc erf is not supported" in compare(run, "writes", main_device.name)


@pytest.mark.sweep(one_in=2)
@pytest.mark.parametrize("table", ["numpy", "libraries"])
def test_what_devarray_lacks_and_other_libraries_work(run, table, main_device):
    for name in ("matplotlib", "pandas", "polars", "pyarrow", "scipy"):
        library(name)
    assert f"left {main_device}" in compare(run, table, main_device.name)
