"""The manual's coverage tables."""

import re
import runpy
from pathlib import Path

import numpy

from tests.support.versions import needs_numpy

SCRIPT = runpy.run_path(str(Path(__file__).parents[2] / "scripts/numpy_coverage.py"))


def test_the_page_is_current():
    is_current = SCRIPT["PAGE"].read_text() == SCRIPT["current_page"]()
    assert is_current, "run `python scripts/numpy_coverage.py`"


@needs_numpy(">=", "2.4")
def test_each_of_numpys_names_is_listed_or_explained():
    listed = set(re.findall(r"\w+", " ".join(re.findall("`(.*?)`", SCRIPT["tables"]()))))
    public = {name for name in numpy.__all__ if not name.startswith("_")}
    assert public - listed <= {"exceptions", "typing"}  # which are NumPy's own
