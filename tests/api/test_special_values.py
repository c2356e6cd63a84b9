"""Zeros, infinities, NaNs and extreme magnitudes in element-wise functions.

`array_api_tests/test_accuracy.py` compares whole grids of such values with NumPy. Here are the
cases where the standard overrules NumPy, and the functions that have no error to measure.
"""

import itertools
from math import inf, nan, pi

import numpy as np
import pytest

import devarray as xp

REALS = [-inf, -2.5, -1e-40, -0.0, 0.0, 1.0, 3e38, inf, nan, -nan]
COMPARISONS = ["equal", "not_equal", "less", "less_equal", "greater", "greater_equal"]


def compute(name, device, *arrays):
    return xp.to_host(getattr(xp, name)(*(xp.to_device(a, device) for a in arrays)))


def assert_identical(got, wanted):
    """Unlike `==`, the text of a number tells the two zeros apart and matches NaN with NaN."""
    assert list(map(repr, got)) == list(map(repr, np.asarray(wanted, got.dtype)))


def special_values(dtype):
    if dtype == "float32":
        return np.array(REALS, dtype)
    parts = [-inf, -0.0, 0.0, 1.0, nan]
    return np.array([complex(*pair) for pair in itertools.product(parts, parts)], dtype)


def every_pair(values):
    return np.repeat(values, values.size), np.tile(values, values.size)


STANDARD_CASES = {
    "floor_divide": [
        (inf, 3.0, inf),
        (inf, -3.0, -inf),
        (-inf, 3.0, -inf),
        (3.0, -inf, -0.0),
        (-3.0, inf, -0.0),
        (-3.0, -inf, 0.0),
        (inf, inf, nan),
        (-0.0, 3.0, -0.0),
        (3.0, -0.0, -inf),
        (-7.0, 2.0, -4.0),
    ],
    "expm1": [
        (complex(-0.0, 0), 0j),
        (complex(inf, 0), complex(inf, 0)),
        (complex(-inf, 1), complex(-1, 0)),
        (complex(-inf, 4), complex(-1, -0.0)),
        (complex(-inf, nan), complex(-1, 0)),
        (complex(inf, 2), complex(-inf, inf)),
        (complex(nan, 0), complex(nan, 0)),
        (complex(0, inf), complex(nan, nan)),
    ],
    "log1p": [
        (complex(-1, 0), complex(-inf, 0)),
        (complex(-2, 0), complex(0, pi)),
        (complex(-2, -0.0), complex(0, -pi)),
        (complex(1e-30, -0.0), complex(1e-30, -0.0)),
    ],
    "tanh": [(complex(inf, 2), complex(1, 0)), (complex(-inf, -2), complex(-1, -0.0))],
    "tan": [(complex(2, inf), complex(0, 1)), (complex(-2, -inf), complex(-0.0, -1))],
    "sign": [
        (complex(-0.0, -0.0), 0j),
        (complex(inf, nan), complex(nan, nan)),
        (complex(nan, 0), complex(nan, nan)),
        (complex(-inf, 5), complex(-1, 0)),
    ],
    "pow": [
        (1j, 2 + 0j, -1 + 0j),
        (0j, 0j, 1 + 0j),
        (0j, 2.5 + 0j, 0j),
        (2 + 0j, -3 + 0j, 0.125 + 0j),
    ],
}


@pytest.mark.parametrize("name", STANDARD_CASES)
def test_special_cases(name, main_device):
    *arguments, wanted = np.array(STANDARD_CASES[name]).T
    dtype = "complex64" if wanted.dtype.kind == "c" else "float32"
    assert_identical(compute(name, main_device, *(a.astype(dtype) for a in arguments)), wanted)


def test_power_of_a_half_is_not_a_square_root_at_negative_zero_and_infinity(main_device):
    x = xp.to_device(np.array([-0.0, -inf, -4, 9], np.float32), main_device)
    assert_identical(xp.to_host(x**0.5), [0, inf, nan, 3])


@pytest.mark.parametrize(("exponent", "same"), [(2, np.square), (0.5, np.sqrt)])
def test_squares_and_roots_by_pow_are_correctly_rounded(exponent, same, main_device):
    x = np.random.default_rng(0).uniform(0.1, 50, 3001).astype(np.float32)
    np.testing.assert_array_equal(xp.to_host(xp.to_device(x, main_device) ** exponent), same(x))


@pytest.mark.parametrize(("exponent", "same"), [(1, np.positive), (0.5, np.sqrt)])
def test_first_powers_and_roots_of_complex_numbers_are_exact(exponent, same, main_device):
    parts = [(-4, 0), (inf, 0), (-inf, 0), (0, inf), (1, -inf), (inf, nan)]
    z = np.array([complex(*pair) for pair in parts], np.complex64)
    assert_identical(xp.to_host(xp.to_device(z, main_device) ** exponent), same(z))


@pytest.mark.parametrize("dtype", ["float32", "complex64"])
@pytest.mark.parametrize("name", [*COMPARISONS, "maximum", "minimum", "logical_xor"])
def test_comparisons_and_extrema_treat_nan_as_numpy_does(name, dtype, main_device):
    a, b = every_pair(special_values(dtype))
    with np.errstate(invalid="ignore"):
        np.testing.assert_array_equal(compute(name, main_device, a, b), getattr(np, name)(a, b))


@pytest.mark.parametrize("name", ["maximum", "minimum"])
def test_extrema_of_two_zeros_have_the_same_sign_as_on_the_host(name, main_device):
    a, b = every_pair(np.array([0.0, -0.0] * 4, np.float32))
    assert_identical(compute(name, main_device, a, b), compute(name, "cpu", a, b))


@pytest.mark.parametrize("dtype", ["float32", "complex64"])
@pytest.mark.parametrize("name", ["isnan", "isinf", "isfinite", "logical_not"])
def test_classification(name, dtype, main_device):
    x = special_values(dtype)
    np.testing.assert_array_equal(compute(name, main_device, x), getattr(np, name)(x), strict=True)


def test_the_sign_bit_of_a_nan_is_read_and_written(main_device):
    a, b = every_pair(special_values("float32"))
    np.testing.assert_array_equal(compute("signbit", main_device, a), np.signbit(a))
    assert compute("copysign", main_device, a, b).tobytes() == np.copysign(a, b).tobytes()


@pytest.mark.parametrize("name", ["floor_divide", "remainder"])
def test_float_division_with_remainder_has_numpys_bits(name, main_device):
    rng = np.random.default_rng(1)
    a, b = (rng.normal(size=(2, 4001)) * np.exp2(rng.uniform(-15, 15, (2, 4001)))).astype("float32")
    a[:2], b[:2] = (1, -6), (0.1, 3)
    assert compute(name, main_device, a, b).tobytes() == getattr(np, name)(a, b).tobytes()


def test_nextafter_steps_through_zero_and_into_infinity(main_device):
    a, b = every_pair(np.array([*REALS, np.finfo(np.float32).max, 1e-45], np.float32))
    with np.errstate(all="ignore"):
        wanted = np.where(a == b, b, np.nextafter(a, b))
    assert_identical(compute("nextafter", main_device, a, b), wanted)


def test_magnitudes_and_quotients_survive_at_both_ends_of_the_range(main_device):
    scales = np.exp2([-149, -130, -80, 0, 80, 123])
    z = ((15 - 20j) * scales).astype(np.complex64)
    w = ((14 + 28j) * scales).astype(np.complex64)
    np.testing.assert_allclose(compute("abs", main_device, z), 25 * scales, rtol=3e-7)
    np.testing.assert_allclose(
        compute("hypot", main_device, z.real, z.imag), 25 * scales, rtol=3e-7
    )
    np.testing.assert_allclose(compute("sign", main_device, z), 0.6 - 0.8j, rtol=3e-7)
    np.testing.assert_allclose(
        compute("divide", main_device, z, w), (15 - 20j) / (14 + 28j), rtol=3e-7
    )


def test_complex_division_in_place_survives_overflow(main_device):
    z = xp.to_device(np.array([3e38 + 3e38j, 4 + 2j], np.complex64), main_device)
    z /= z
    np.testing.assert_allclose(xp.to_host(z), 1, rtol=3e-7)
