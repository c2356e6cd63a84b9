"""DeviceArray as a Python object."""

import numpy as np
import pytest

import devarray as xp
from tests.support.arrays import assert_equal, laid_out, random_array
from tests.support.configurations import on


def test_it_is_a_sequence_of_its_rows(device):
    x = xp.asarray([[1, 2, 3], [4, 5, 6]], dtype=xp.int16, device=device)
    assert (len(x), x.nbytes, x.tolist()) == (2, 12, [[1, 2, 3], [4, 5, 6]])
    assert [row.tolist() for row in x] == x.tolist()
    assert 5 in x and 7 not in x and None not in x
    assert x[1:, 2:].item() == 6 and f"{x[0, 1]:03d}" == "002" and "abc"[x[0, 0]] == "b"
    for call in (len, iter):
        with pytest.raises(TypeError, match="0-d"):
            call(x[0, 0])
    for call, error in (
        (bool, ValueError),
        (xp.DeviceArray.item, ValueError),
        (float, TypeError),
        (hash, TypeError),
    ):
        with pytest.raises(error):
            call(x)


def test_repr_shows_values_dtype_and_device(device):
    x = xp.asarray([1.5, 2], dtype=xp.float32, device=device)
    assert repr(x) == f"DeviceArray([1.5, 2. ], dtype=float32, device='{device}')"
    assert repr(x[0]) == f"DeviceArray(1.5, dtype=float32, device='{device}')"
    assert "shape=(0, 2)" in repr(x[None][:0])


@pytest.mark.parametrize("shape", [(5000,), (7, 6, 100), (1, 400, 3)], ids=str)
def test_a_large_array_prints_as_in_numpy_and_downloads_only_that(device, shape):
    a = random_array(shape, "f4")
    x = laid_out(a, device, "reversed")
    with xp.profile() as p:
        text = str(x)
    assert text == str(a)
    assert sum(transfer.nbytes for transfer in p.transfers) == 4 * text.replace("...", "").count(
        "."
    )


def test_api_versions():
    x = xp.asarray(0)
    for year in range(2021, 2026):
        assert x.__array_namespace__(api_version=f"{year}.12") is xp
    with pytest.raises(ValueError, match="2020"):
        x.__array_namespace__(api_version="2020.10")


def test_numpy_arrays_mix_freely_on_cpu():
    x = xp.arange(3, device="cpu")
    assert_equal(x + np.arange(3), [0, 2, 4])
    assert_equal(np.arange(3) - x, [0, 0, 0])
    np.asarray(x)[0] = 9
    assert x.tolist() == [9, 1, 2]
    assert not np.asarray(xp.broadcast_to(x, (2, 3))).flags.writeable


@on("opencl")
def test_elsewhere_transfers_are_explicit_unless_allowed(device, monkeypatch):
    x, a = xp.arange(3, device=device), np.arange(3)
    implicit = (lambda: np.asarray(x), lambda: x + a, lambda: a + x, lambda: x.__setitem__(..., a))
    for call in implicit:
        with pytest.raises(TypeError, match=r"to_(host|device)\(\).*allow_implicit_transfers"):
            call()
    assert_equal(x[a] + np.int64(1), [1, 2, 3])
    with xp.allow_implicit_transfers():
        assert np.asarray(x).tolist() == [0, 1, 2]
        assert_equal(a + x, [0, 2, 4], device)
    monkeypatch.setenv("DEVARRAY_IMPLICIT_TRANSFERS", "1")
    assert np.asarray(x).tolist() == [0, 1, 2]
