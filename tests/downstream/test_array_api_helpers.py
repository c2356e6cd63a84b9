"""array-api-compat and array-api-extra on DeviceArrays, with implicit transfers off."""

import array_api_compat as compat
import numpy as np
import pytest

import devarray as xp
from tests.support.arrays import assert_close, assert_equal, random_array
from tests.support.configurations import library

xpx = library("array_api_extra")


def test_compat_finds_the_namespace(main_device):
    x = xp.ones(2, device=main_device)
    assert compat.array_namespace(x, 1.0, None, x) is xp
    assert compat.array_namespace(x, api_version="2024.12") is xp
    with pytest.raises(TypeError, match="Multiple namespaces"):
        compat.array_namespace(x, np.ones(2))


def test_compat_describes_an_array(main_device):
    x = xp.ones((2, 3), device=main_device)
    assert (compat.device(x), compat.size(x)) == (main_device, 6)
    assert compat.is_array_api_obj(x) and compat.is_writeable_array(x)
    assert not compat.is_lazy_array(x) and not compat.is_numpy_array(x)


def test_compat_moves_an_array(main_device):
    x = compat.to_device(xp.asarray([1.0, 2], device="cpu"), main_device)
    assert_equal(x, [1.0, 2], main_device)
    assert_equal(compat.to_device(x, "cpu"), [1.0, 2], xp.Device("cpu"))


@pytest.mark.parametrize(
    "code",
    [
        "xpx.at(a, i).set(1.0, copy=True)",
        "xpx.at(a, a > 0).add(2.0, copy=True)",
        "xpx.apply_where(a > 0, a, lambda x: x * 2, fill_value=0.0)",
        "xpx.atleast_nd(a, ndim=3)",
        "xpx.cov(a)",
        "xpx.create_diagonal(a[0])",
        "xpx.kron(a, a)",
        "xpx.nunique(i)",
        "xpx.pad(a, 1)",
        "xpx.setdiff1d(i, i[:1])",
    ],
)
def test_extra_matches_its_results_on_numpy(main_device, code):
    host = {"a": random_array((3, 4), "f8"), "i": np.array([2, 0])}
    result = eval(code, {"xpx": xpx}, {k: xp.to_device(v, main_device) for k, v in host.items()})
    assert result.device == main_device
    assert_close(result, eval(code, {"xpx": xpx}, host), rtol=1e-12)
