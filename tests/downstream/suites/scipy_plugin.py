"""Make devarray the one namespace of SciPy's `xp` fixture, in the place of array-api-strict.

The device under test is the default device, as SciPy's tests create arrays without naming one.
"""

import os
import sys

import pytest

import devarray

NAME = devarray.__name__


def pytest_configure():
    devarray.set_default_device(os.environ["DOWNSTREAM_DEVICE"])


def _import_scipys_conftest():
    """Import it before pytest does, without the other array libraries, which take long to load."""
    rivals = ("torch", "cupy", "jax", "dask")
    sys.modules.update(dict.fromkeys(rivals))
    from scipy import conftest

    for name in rivals:
        del sys.modules[name]
    return conftest


conftest = _import_scipys_conftest()
conftest.xp_known_backends.add(NAME)  # so that NumPy-only tests are skipped


def pytest_collection_modifyitems(items):
    """Run the tests that SciPy excuses array-api-strict from, but let them fail."""
    for item in items:
        for mark in (
            *item.iter_markers("skip_xp_backends"),
            *item.iter_markers("xfail_xp_backends"),
        ):
            if mark.args == ("array_api_strict",):
                reason = f"not run for array-api-strict either: {mark.kwargs.get('reason')}"
                item.add_marker(pytest.mark.xfail(reason=reason))


def _devices(xp):
    """Stand in for SciPy's fixture, which adds a list to the standard's tuple of devices."""
    return [*dict.fromkeys([xp.Device("cpu"), xp.get_default_device()]), None]


@pytest.hookimpl(tryfirst=True)
def pytest_generate_tests(metafunc):
    for name in ("xp", "devices"):
        for fixture in metafunc._arg2fixturedefs.get(name, ()):
            if fixture.func.__module__ != conftest.__name__:
                continue
            if name == "xp":
                mark = pytest.mark.array_api_backends
                fixture.params = [pytest.param(devarray, id=NAME, marks=mark)]
            else:
                fixture.func = _devices
