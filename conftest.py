"""Fixtures and settings shared by `tests/` and `array_api_tests/`."""

import gc
import os
from collections import Counter
from itertools import compress
from operator import not_
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from devarray._runtime import device as devices
from tests.support import configurations

os.environ["SCIPY_ARRAY_API"] = "1"  # SciPy reads it once, when first imported
os.environ.setdefault("DEVARRAY_CACHE_DIR", str(Path(__file__).parent / ".pytest_cache/kernels"))
# Or PoCL compiles each kernel a second time, for its one group size, when it is first launched.
os.environ.setdefault("POCL_WORK_GROUP_SPECIALIZATION", "0")
# For the workers and the tests' many child processes. Idle threads would spin on another worker's
# core, and without stored bytecode each child would compile the whole package.
os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=30,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--all", action="store_true", help="run every case of the tests marked sweep")
    parser.addoption(
        "--defer-everything", action="store_true", help="put off work on arrays of every size"
    )
    parser.addoption(
        "--devices",
        help="comma-separated configurations, or device names such as cuda:0, to run on "
        f"(default: {','.join(configurations.EVERY)})",
    )


def pytest_configure(config):
    """Hardware that `--devices` names also runs the tests that list `EVERY` for themselves."""
    chosen = (config.getoption("--devices") or "").split(",")
    configurations.EVERY += tuple(name for name in chosen if ":" in name)
    if config.getoption("--defer-everything"):
        devices._DEFERRED_FROM = devices.CPU._deferred_from = 1


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    if not config.getoption("--all"):
        seen = Counter()
        is_kept = [_is_sampled(item, seen) for item in items]
        config.hook.pytest_deselected(items=list(compress(items, map(not_, is_kept))))
        items[:] = compress(items, is_kept)


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    gc.disable()  # importing and collecting make millions of objects, and hardly any garbage
    try:
        return (yield)
    finally:
        gc.enable()


def pytest_runtest_logstart():
    """Set aside all that earlier tests imported or cached, which every collection would walk."""
    gc.collect()
    gc.freeze()


def _is_sampled(item, seen):
    sweep = item.get_closest_marker("sweep")
    if sweep is None:
        return True
    given = item.callspec.params
    if given.get("device", given.get("main_device")) in sweep.kwargs.get("whole_on", ("cpu",)):
        return True
    if "only_on" in sweep.kwargs and given["device"] not in sweep.kwargs["only_on"]:
        return False  # where even one case would compile too many programs
    if given.get("device") in sweep.kwargs.get("not_on", ()):
        return False
    seen[item.function] += 1
    return (seen[item.function] - 1) % sweep.kwargs.get("one_in", 1) == 0


def pytest_generate_tests(metafunc):
    chosen = metafunc.config.getoption("--devices")
    for fixture, usual in (("device", configurations.EVERY), ("main_device", configurations.MAIN)):
        if fixture in metafunc.fixturenames and not _parametrizes(metafunc, fixture):
            metafunc.parametrize(fixture, chosen.split(",") if chosen else usual, indirect=True)


def _parametrizes(metafunc, fixture):
    return any(mark.args[0] == fixture for mark in metafunc.definition.iter_markers("parametrize"))


@pytest.fixture(scope="session")
def device(request):
    """Each configuration in turn."""
    return configurations.open_device(request.param)


@pytest.fixture(scope="session")
def main_device(request):
    """Each engine once, for sweeps that compile too many kernels to run in every configuration."""
    return configurations.open_device(request.param)
