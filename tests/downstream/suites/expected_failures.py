"""Mark the tests that `expected_failures.toml` lists, each with its reason."""

import os
import re
import tomllib
from pathlib import Path

import pytest

ENTRIES = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))["failure"]


def pytest_collection_modifyitems(items):
    is_on_host = os.environ["DOWNSTREAM_DEVICE"] == "cpu"
    for entry in ENTRIES:
        if is_on_host and entry.get("off_cpu_only"):
            continue
        pattern = re.compile("|".join(re.escape(t).replace(r"\*", ".*") for t in entry["tests"]))
        for item in items:
            if pattern.search(item.nodeid):
                item.add_marker(
                    pytest.mark.xfail(reason=entry["reason"], run=entry.get("run", True))
                )
