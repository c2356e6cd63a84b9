"""The tests that xarray and array-api-extra install, run on devarray. `-s` shows their counts."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.configurations import library

# Each one's tests, and whether their assertions call np.asarray.
SUITES = {
    "xarray": ("tests/test_duck_array_wrapping.py", False),
    "array_api_extra": ("tests/main", True),
}


@pytest.mark.downstream
@pytest.mark.parametrize("name", SUITES)
def test_only_the_listed_tests_fail(main_device, name):
    package = Path(library(name).__file__).parent
    tests, implicit_transfers = SUITES[name]
    command = [sys.executable, "-m", "pytest", package / tests, "-k", "devarray", "-q", "--tb=line"]
    command += ["-c", os.devnull, "--rootdir", package.parent, "--confcutdir", package]
    command += ["-W", "error::DeprecationWarning"]  # which array-api-extra's tests rely on
    command += ["-p", "tests.downstream.installed_tests_plugin", "-p", "no:cacheprovider"]
    settings = {
        "DEVARRAY_DEVICE": str(main_device),
        "DEVARRAY_IMPLICIT_TRANSFERS": str(int(implicit_transfers)),
        "COLUMNS": "200",
    }
    repository = Path(__file__).parents[2]
    run = subprocess.run(
        [*command, "--disable-warnings"], env=os.environ | settings, cwd=repository
    )
    assert run.returncode == 0
