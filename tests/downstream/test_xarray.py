"""xarray on DeviceArrays, against xarray on NumPy, with implicit transfers off."""

import numpy as np
import pytest

import devarray as xp
from tests.support.arrays import assert_close, assert_equal, random_array
from tests.support.configurations import library

xr = library("xarray")

QUICK = """
a * 2 + a.isel(t=0)
np.exp(a)
a.sum("t")
a.mean("x")
a.std("t", ddof=1)
a.max("x")
a.where(a > 0)
xr.where(a > 0, a, -1)
a.where(a.T > 0)
xr.concat([a, a], "x")
a.groupby("site").mean()
a.groupby("site") - a.groupby("site").mean()
a.rolling(t=3).mean()
a.differentiate("t")
"""
LONG = """
a.min()
a.var("x")
a.prod("t")
a.count("t")
a.median("t")
a.sum("t", min_count=6)
a.mean("t", skipna=False)
a.argmax("t")
a.cumsum("t")
a.cumsum("t", skipna=False)
a.cumprod("x", skipna=False)
(a > 0).astype(int).cumsum()
(a > 0).astype(int).std("t", ddof=1)
a.var("t", skipna=False)
a.rolling(t=2, min_periods=1, center=True).max()
a.rolling(t=3, x=2).std()
a.rolling(t=2).construct("window")
a.cumulative("t").sum()
a.assign_coords(t=a.t**2).differentiate("t", edge_order=2)
xr.cross(a, a * a, dim="x")
(a > 0).any("t")
(a > 0).sum("t")
a.fillna(0)
a.clip(-1, 1)
a.round(1)
a.astype("f4")
a.isnull()
a.T
a.copy()
a.isel(t=[3, 0], x=slice(1, None))
a.sel(t=2)
a.sortby("site")
a.stack(z=("t", "x"))
a.stack(z=("t", "x")).unstack("z")
a.expand_dims(y=2)
a.shift(t=1)
a.roll(t=2)
a.diff("t")
a.pad(x=1, mode="edge")
a.drop_vars("site").coarsen(t=2).mean()
a.groupby("site").sum()
a.groupby("site").map(lambda g: g - g.max())
a.groupby_bins("t", [-1, 2, 9]).max()
a.weighted(abs(a.fillna(0))).mean("x")
xr.dot(a.fillna(0), a.fillna(1), dim="x")
a.quantile([0.2, 0.5])
a.quantile(0.3, "t")
xr.dot(a.fillna(0), a.fillna(1), dim="t")
a.weighted(abs(a.fillna(0))).mean("t")
xr.corr(a, a * a, "t")
xr.zeros_like(a)
xr.Dataset({"u": a, "v": -a}).mean("t").to_dataarray()
"""


def labelled(data):
    coords = {"t": np.arange(6), "site": ("t", list("abacba"))}
    return xr.DataArray(data, dims=("t", "x"), coords=coords)


@pytest.mark.parametrize(
    "code",
    QUICK.strip().splitlines()
    + [pytest.param(line, marks=pytest.mark.downstream) for line in LONG.strip().splitlines()],
)
def test_results_stay_on_the_device(main_device, code):
    host = random_array((6, 3), "f8")
    host[0, 1] = host[4, 2] = np.nan
    expected = eval(code, {"np": np, "xr": xr, "a": labelled(host)})
    with xp.default_device(main_device):  # where xarray creates its constants
        result = eval(code, {"np": np, "xr": xr, "a": labelled(xp.to_device(host))})
    assert (result.data.device, result.dtype) == (main_device, expected.dtype)
    assert result.dims == expected.dims and result.coords.equals(expected.coords)
    assert_close(result.data, expected.data, rtol=1e-11, atol=1e-14)


@pytest.mark.parametrize(
    "code",
    [
        "a[0] = 1",
        "a[0, 1] = 2.5",
        "a[[3, 0]] = -1",
        "a.loc[{'t': slice(1, 2)}] = a.isel(t=0, drop=True)",
        "a[{'x': 1}] += 2",
    ],
)
def test_assignment(main_device, code):
    host = random_array((6, 3), "f8")
    x = xp.to_device(host, main_device)
    for data in (x, host):
        with xp.default_device(main_device):  # where xarray 2026.12 puts an assigned number
            exec(code, {"a": labelled(data)})
    assert_equal(x, host)


@pytest.mark.sweep(one_in=3)
@pytest.mark.parametrize("options", [{}, {"full": True}, {"cov": True, "w": np.arange(6.0)}])
def test_polyfit_solves_on_the_device(main_device, options):
    host = random_array((6, 3), "f8")
    expected = labelled(host).polyfit("t", 2, **options)
    with xp.allow_implicit_transfers():  # xarray makes the powers of the coordinates with NumPy
        result = labelled(xp.to_device(host, main_device)).polyfit("t", 2, **options)
    assert result.polyfit_coefficients.data.device == main_device
    for name, wanted in expected.items():
        assert_close(xp.asarray(result[name].data), wanted.data, rtol=1e-9)


def test_polyfit_skips_nans(main_device):
    host = random_array((6, 3), "f8")
    host[0, 1] = np.nan
    with xp.allow_implicit_transfers():
        result = labelled(xp.to_device(host, main_device)).polyfit("t", 1).polyfit_coefficients
    expected = labelled(host).polyfit("t", 1).polyfit_coefficients
    assert_close(xp.asarray(result.data), expected.data, rtol=1e-9)


def test_printing_and_leaving_the_device(main_device):
    host = random_array((6, 3), "f8")
    a = labelled(xp.to_device(host, main_device))
    assert "DeviceArray" in repr(a) and "Data variables" in repr(a.to_dataset(name="a"))
    xr.testing.assert_identical(a.copy(data=a.data.to_host()), labelled(host))
