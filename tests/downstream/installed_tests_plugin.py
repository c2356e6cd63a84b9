"""Make devarray the one array type of xarray's and array-api-extra's installed tests."""

import pytest

import devarray

# Why tests fail, and their names.
EXPECTED = {
    "expects array-api-strict's errors where the standard leaves mixed kinds open": (
        "test_incompatible_dtype"
    ),
    "an element refuses writes, and array-api-compat cannot be told so": " ".join(
        f"test_gh134[devarray-{mask}-{copy}]" for mask in (False, True) for copy in (None, False)
    ),
}
EXPECTED_OFF_CPU = {"xarray calls np.asarray on the counts": "test_dropna"}


@pytest.hookimpl(tryfirst=True)
def pytest_generate_tests(metafunc):
    module = metafunc.module
    if hasattr(module, "NAMESPACE_ARRAYS"):
        attributes = {"array": "DeviceArray", "constructor": "asarray"}
        module.NAMESPACE_ARRAYS["devarray"] = {"attrs": attributes, "xfails": {}}
        module.NAMESPACES[:] = ["devarray"]
    elif "xp" in metafunc.fixturenames:
        _replace_fixtures(metafunc._arg2fixturedefs)


def _replace_fixtures(fixtures):
    """Take the place of array-api-strict, for which array-api-extra has no special code."""
    from array_api_extra._lib._backends import Backend

    for fixture in fixtures.get("library", ()):
        fixture.params = [pytest.param(Backend.ARRAY_API_STRICT, id="devarray")]
    for fixture in fixtures.get("xp", ()):
        fixture.func = lambda **_: devarray
    for fixture in fixtures.get("device", ()):
        fixture.func = lambda **_: devarray.Device("cpu")


def pytest_collection_modifyitems(items):
    expected = EXPECTED | ({} if str(devarray.get_default_device()) == "cpu" else EXPECTED_OFF_CPU)
    for item in items:
        for reason, names in expected.items():
            if {item.name, item.originalname} & set(names.split()):
                item.add_marker(pytest.mark.xfail(reason=reason))
