"""The `fft` extension, against NumPy in extended precision."""

from itertools import product

import numpy as np
import pytest
from numpy.exceptions import AxisError

import devarray as xp
from devarray._api.fft import MIRRORED_FROM
from devarray._engines.host import long_fft
from devarray._engines.kernels.fft import panels
from tests.support.arrays import LAYOUTS, assert_close, assert_equal, laid_out, random_array
from tests.support.configurations import on

ONE_AXIS = ["fft", "ifft", "rfft", "irfft", "hfft", "ihfft"]
MANY_AXES = ["fftn", "ifftn", "rfftn", "irfftn"]
FROM_REAL, TO_REAL = ("rfft", "ihfft", "rfftn"), ("irfft", "hfft", "irfftn")


def check(device, name, shape, precision="f4", layout="contiguous", **options):
    """Check a transform's dtype, and its error in units of the largest element's rounding."""
    real, complex_ = np.dtype(precision), np.result_type(precision, 1j)
    host = random_array(shape, real if name in FROM_REAL else complex_)
    x = laid_out(host, device, layout)
    result = getattr(xp.fft, name)(x, **options)
    expected = getattr(np.fft, name)(host.astype(np.result_type(host, np.longdouble)), **options)
    assert (result.dtype, result.device) == (real if name in TO_REAL else complex_, device)
    assert_close(result, expected, 0, 6 * np.finfo(real).eps * abs(expected).max(initial=0))
    assert_equal(x, host)


@pytest.mark.parametrize("precision", ["f4", "f8"])
@pytest.mark.parametrize("name", ["fft", "rfft", "irfft"])
@pytest.mark.sweep(one_in=5)
def test_every_short_length(device, name, precision):
    for length in range(1, 67):
        check(device, name, (2, length), precision, n=length)


@pytest.mark.parametrize("precision", ["f4", "f8"])
@pytest.mark.parametrize("length", [255, 256, 257, 7**4, 4096, 5040, 3**8, 10_007, 65_537, 1 << 17])
@pytest.mark.sweep(one_in=3)
def test_long_smooth_and_prime_lengths_stay_accurate(device, length, precision):
    check(device, "ifft", (length,), precision)


@on("opencl-cpu-shape")
def test_a_prime_length_whose_chirp_is_squared_in_two_steps(device):
    check(device, "fft", (1_048_583,))


@pytest.mark.parametrize("name", ONE_AXIS)
@pytest.mark.parametrize("norm", ["backward", "ortho", "forward"])
def test_cutting_padding_and_scaling(device, name, norm):
    for n in (None, 1, 8, 11, 32, 37):
        check(device, name, (3, 12, 2), n=n, axis=-2, norm=norm)


@pytest.mark.parametrize("name", ["fft", "rfft", "irfft"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_axis_of_any_layout(device, name, layout):
    for axis in range(3):
        check(device, name, (6, 13, 20), layout=layout, axis=axis)


@pytest.mark.parametrize("name", ["fft", "rfft", "irfft"])
def test_batches_large_enough_for_threads(device, name):
    check(device, name, (301, 256), n=256)
    check(device, name, (256, 301), n=256, axis=0)


@on("opencl")
@pytest.mark.parametrize("name", ["fft", "ifft", "rfft", "irfft"])
@pytest.mark.parametrize("precision", ["f4", pytest.param("f8", marks=pytest.mark.sweep(one_in=5))])
def test_lines_in_the_lanes_of_vectors(device, name, precision, monkeypatch):
    monkeypatch.setattr(panels, "FEWEST_ELEMENTS", 1 << 12)
    monkeypatch.setattr(panels, "_BATCH_ELEMENTS", 1 << 12)
    cases = [((2100, 2), 1), ((37, 210), 1), ((19, 243), 1), ((2, 70, 35), 1), ((17, 256), 1)]
    cases += [((3, 4200), 1), ((4375,), 0), ((8192,), 0)]  # which are folded
    with xp.profile() as p:
        for (shape, axis), layout in product(cases, ["contiguous", "reversed", "transposed"]):
            check(device, name, shape, precision, layout, axis=axis, n=shape[axis], norm="ortho")
    assert not p.host_calls


@on("opencl")
@pytest.mark.parametrize("lines", [panels.FEWEST_ELEMENTS // 64 - 1, panels.FEWEST_ELEMENTS // 64])
def test_nan_spoils_only_its_own_lane(device, lines):
    host = random_array((lines, 64), "c8")
    host[21, 2] = np.nan
    spoiled = np.isnan(xp.to_host(xp.fft.fft(xp.to_device(host, device))))
    assert spoiled[21].all() and spoiled.sum() == 64


@on("cpu")
@pytest.mark.parametrize("name", ["fft", "ifft", "rfft", "irfft"])
@pytest.mark.parametrize(
    ("shape", "precision", "layout", "norm"),
    [
        ((long_fft.SHORTEST,), "f4", "contiguous", "backward"),
        ((2, 486 * 541), "f8", "reversed", "ortho"),
        ((long_fft.SHORTEST - 2,), "f4", "strided", "forward"),
    ],
)
def test_long_lines_are_folded_on_the_host(device, name, shape, precision, layout, norm):
    check(device, name, shape, precision, layout, n=shape[-1], norm=norm)


@on("cpu", "opencl", "cuda-simulated")
@pytest.mark.parametrize("size", [MIRRORED_FROM - 32, MIRRORED_FROM])
def test_the_whole_transform_of_real_lines(device, size):
    host = random_array((size // 32, 16, 2), "f4")
    for n in (1, 2, 3, 16, 21):
        result = xp.fft.fft(xp.to_device(host, device), n=n, axis=1, norm="ortho")
        assert result.dtype == xp.complex64
        assert_close(result, np.fft.fft(host.astype("f8"), n, 1, "ortho"), 0, 3e-6)


@pytest.mark.parametrize("name", MANY_AXES)
def test_several_axes(device, name):
    check(device, name, (4, 5, 6))
    check(device, name, (4, 5, 6), axes=(2, 0), norm="ortho")
    check(device, name, (4, 5, 6), s=(11, 3), axes=(-1, 1), norm="forward")


def test_minus_one_uses_every_element(main_device):
    host = random_array((4, 5), "c16")
    result = xp.fft.irfftn(xp.to_device(host, main_device), s=(-1, -1), axes=(0, 1))
    assert_close(result, np.fft.irfftn(host), 0, 1e-14)


@pytest.mark.parametrize("name", ONE_AXIS)
def test_empty_input(device, name):
    check(device, name, (0, 4))
    x = xp.empty((2, 0), dtype=xp.float32, device=device)
    assert not xp.to_host(getattr(xp.fft, name)(x, n=4)).any()


def test_no_axes_give_a_copy():
    x = xp.ones(3, dtype=xp.complex64)
    xp.fft.fftn(x, axes=())[0] = 5
    assert_equal(x, np.ones(3, "c8"))


def test_broadcast_input(device):
    x = xp.broadcast_to(xp.ones((), dtype=xp.float32, device=device), (2, 8))
    assert_equal(xp.fft.rfft(x), np.array([[8, 0, 0, 0, 0]] * 2, "c8"))


@pytest.mark.parametrize("length", [30, 22])
def test_self_conjugate_elements_are_exactly_real(device, length):
    spectrum = xp.to_host(xp.fft.rfft(xp.to_device(random_array(length, "f4"), device)))
    assert spectrum[0].imag == spectrum[-1].imag == 0


@pytest.mark.parametrize("length", [8, 11])
def test_nan_spoils_only_its_own_line(device, length):
    host = random_array((3, length), "c8")
    host[1, 2] = np.nan
    spoiled = np.isnan(xp.to_host(xp.fft.fft(xp.to_device(host, device))))
    assert spoiled.sum(axis=1).tolist() == [0, length, 0]


@pytest.mark.parametrize("dtype", ["bool", "i1", "i8", "f4", "f8"])
@pytest.mark.parametrize("name", ["fft", "rfft", "hfft"])
def test_other_dtypes_follow_numpy(name, dtype):
    host = np.array([1, 0, 1, 1, 0], dtype)
    result = getattr(xp.fft, name)(xp.asarray(host))
    expected = getattr(np.fft, name)(host if host.dtype.kind == "f" else host.astype("f8"))
    assert result.dtype == expected.dtype
    assert_close(result, expected, 0, 1e-6)


@on("opencl-float32")
def test_transforms_need_no_float64(device):
    check(device, "fft", (1009,))
    assert_equal(xp.fft.rfft(xp.arange(2, device=device)), np.array([1, -1], "c8"))
    assert_equal(xp.fft.fftfreq(4, device=device), np.array([0, 0.25, -0.5, -0.25], "f4"))


@pytest.mark.parametrize("name", ["fftfreq", "rfftfreq"])
@pytest.mark.parametrize("n", [1, 2, 7, 10])
def test_frequencies(main_device, name, n):
    result = getattr(xp.fft, name)(n, d=0.3, device=main_device)
    assert (result.dtype, result.device) == (xp.float64, main_device)
    assert_close(result, getattr(np.fft, name)(n, 0.3), 1e-15)
    assert getattr(xp.fft, name)(n, dtype=xp.float32).dtype == xp.float32


@pytest.mark.parametrize("name", ["fftshift", "ifftshift"])
@pytest.mark.parametrize("axes", [None, 0, (-1, 0)])
def test_shifts(main_device, name, axes):
    for host in (random_array((5, 4, 3), "f4"), random_array((0, 3), "f4")):
        result = getattr(xp.fft, name)(xp.to_device(host, main_device), axes=axes)
        assert_equal(result, getattr(np.fft, name)(host, axes))


@pytest.mark.parametrize(
    ("name", "shape", "options", "error"),
    [
        ("fft", (), {}, AxisError),
        ("fft", (0,), {}, ValueError),
        ("fft", (4,), {"n": -1}, ValueError),
        ("fft", (4,), {"n": 2.0}, TypeError),
        ("fft", (4,), {"n": 2**62}, ValueError),
        ("ifft", (4,), {"axis": 1}, AxisError),
        ("hfft", (4,), {"norm": "unit"}, ValueError),
        ("irfft", (1,), {}, ValueError),
        ("rfft", (4,), {}, TypeError),
        ("ihfft", (4,), {}, TypeError),
        ("fftn", (4, 4), {"axes": (0, -2)}, ValueError),
        ("fftn", (4, 4), {"s": (2,), "axes": (0, 1)}, ValueError),
        ("fftn", (4, 4), {"s": (), "axes": (0,)}, ValueError),
        ("ifftn", (4, 4), {"s": (0, 2), "axes": (0, 1)}, ValueError),
        ("irfftn", (4,), {"axes": ()}, IndexError),
        ("fftshift", (4,), {"axes": 1}, AxisError),
    ],
)
def test_bad_arguments_are_refused_by_name(name, shape, options, error):
    with pytest.raises(error, match=f"^{name}: "):
        getattr(xp.fft, name)(xp.zeros(shape, dtype=xp.complex64), **options)


@pytest.mark.parametrize(
    ("n", "options", "error"),
    [
        (-1, {}, ValueError),
        (2.5, {}, ValueError),
        (0, {}, ZeroDivisionError),
        (4, {"d": 0}, ZeroDivisionError),
        (4, {"d": "1"}, TypeError),
        (4, {"dtype": xp.int32}, TypeError),
    ],
)
def test_bad_frequencies_are_refused(n, options, error):
    with pytest.raises(error, match=r"^fftfreq: "):
        xp.fft.fftfreq(n, **options)


@on("cpu")
@pytest.mark.parametrize("length", [300, 375, 1009])
@pytest.mark.parametrize("name", ["fft", "ifft", "rfft", "irfft"])
def test_long_unscaled_transforms_keep_single_precision(device, name, length):
    a = np.random.default_rng(0).standard_normal((3, length, 2)).astype("f4")
    a = a if name == "rfft" else a + 1j * a[::-1]
    options = {"n": length, "axis": 1, "norm": "forward" if name[0] == "i" else "backward"}
    exact = getattr(np.fft, name)(a.astype(np.promote_types(a.dtype, "f8")), **options)
    ours = xp.to_host(getattr(xp.fft, name)(xp.to_device(a, device), **options))
    assert np.linalg.norm(ours - exact) < 4e-7 * np.linalg.norm(exact)
