"""Where the standard is silent about dtypes and scalars, the answer is NumPy 2's."""

import operator
from itertools import product

import numpy as np
import pytest

import devarray as xp
from devarray._engines.host.windows import BLOCK_BYTES
from tests.support.arrays import DTYPES, INTEGERS, REALS, assert_close, assert_equal, random_array
from tests.support.configurations import on

COMPARISONS = (operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge)


def test_every_pair_of_dtypes_adds_as_in_numpy(main_device):
    for first, second in product(DTYPES, DTYPES):
        a, b = random_array(9, first, 1), random_array(9, second, 2)
        assert_equal(xp.to_device(a, main_device) + xp.to_device(b, main_device), a + b)
        assert xp.result_type(first, second) == (a + b).dtype
        assert xp.can_cast(first, second) == np.can_cast(first, second)


@pytest.mark.parametrize("size", [BLOCK_BYTES // 4, BLOCK_BYTES // 4 + 1])
def test_mixed_dtypes_agree_in_one_block_and_in_several(device, size):
    a, b = random_array(size, "i2"), random_array(size, "f4")
    for _ in range(2):  # the second call would take a cached plan
        assert_equal(xp.to_device(a, device) * xp.to_device(b, device), a * b)


@pytest.mark.parametrize("scalar", [True, 3, 2.5, 2j, np.int16(3), np.float64(2.5)], ids=repr)
def test_python_scalars_adapt_and_numpy_scalars_do_not(main_device, scalar):
    for dtype in DTYPES:
        a = random_array(5, dtype)
        x = xp.to_device(a, main_device)
        for _ in range(2):
            assert_equal(x + scalar, a + scalar)
            assert_equal(scalar + x, scalar + a)


def test_a_repeated_call_uses_its_own_arguments(device):
    a, b = random_array((4, 5), "i4", 1), random_array((4, 5), "i4", 2)
    x, y = xp.to_device(a, device), xp.to_device(b, device)
    assert_equal(x - x, a - a)
    assert_equal(x - y, a - b)
    assert_equal(y - x, b - a)
    for n in range(3):
        assert_equal(x - n, a - n)
        assert_equal(n - x, n - a)
        assert_equal(x[n] - y, a[n] - b)
        assert_equal(x.T - y[:, n], a.T - b[:, n])
    with pytest.raises(OverflowError):
        x - 2**31


def test_a_repeated_in_place_call_keeps_every_check(device):
    a = random_array(8, "i4")
    x, y = xp.to_device(a, device), xp.to_device(a, device)
    for _ in range(2):
        x += y
        x -= 1
    assert_equal(x, 3 * a - 2)
    assert_equal(y + y, 2 * a)
    x[:4] += y[4:]
    y[1:5] += y[:4]
    assert_equal(y[1:5], a[1:5] + a[:4])
    frozen = xp.broadcast_to(x, (8,))
    with pytest.raises(ValueError, match="read-only"):
        frozen += y


def test_integers_divide_and_average_in_the_default_float(device):
    a = np.array([7, -3, 100], np.int8)
    x = xp.to_device(a, device)
    assert_equal(x / 1000, a / 1000)
    assert_equal(x / x, a / a)
    assert_equal(xp.mean(x), a.mean())
    assert_close(xp.var(x), a.var(), 1e-14)
    assert_equal(xp.sum(x > 0), np.int64(2))
    assert_equal(xp.cumulative_sum(x > 0), [1, 1, 2])


@pytest.mark.parametrize("compare", COMPARISONS)
def test_signed_and_unsigned_compare_exactly(main_device, compare):
    signed = [-(2**63), -1, 0, 2**53 + 1, 2**63 - 1]
    unsigned = [0, 2**53, 2**53 + 1, 2**63, 2**64 - 1]
    x = xp.asarray(signed, device=main_device)[:, None]
    y = xp.asarray(unsigned, dtype=xp.uint64, device=main_device)
    for _ in range(2):
        assert compare(x, y).tolist() == [[compare(s, u) for u in unsigned] for s in signed]
        assert compare(y, x).tolist() == [[compare(u, s) for u in unsigned] for s in signed]


@pytest.mark.parametrize("compare", COMPARISONS)
def test_comparing_with_an_integer_outside_the_dtype_has_an_answer(main_device, compare):
    x = xp.asarray([0, 7, 255], dtype=xp.uint8, device=main_device)
    for bound in (7, -1, 256, 10**30, 255):
        assert compare(x, bound).tolist() == [compare(v, bound) for v in (0, 7, 255)]
        assert getattr(xp, _NAMES[compare])(bound, x).tolist() == [
            compare(bound, v) for v in (0, 7, 255)
        ]


_NAMES = dict(
    zip(
        COMPARISONS,
        ("equal", "not_equal", "less", "less_equal", "greater", "greater_equal"),
        strict=True,
    )
)


@pytest.mark.parametrize("source", REALS)
def test_floats_saturate_as_integers_and_nan_gives_zero(main_device, source):
    edges = [s * 2.0**bits for bits in (7, 8, 15, 16, 31, 32, 63, 64) for s in (1, -1)]
    values = np.array([0, -0.9, 1.9, 1e30, -1e30, *edges], source)
    values = np.concatenate(
        [values, np.nextafter(values, 0), np.array([np.nan, np.inf, -np.inf], source)]
    )
    for target in INTEGERS:
        low, high = np.iinfo(target).min, np.iinfo(target).max
        expected = [0 if v != v else int(max(low, min(high, v))) for v in values.tolist()]
        assert xp.astype(xp.to_device(values, main_device), target).tolist() == expected


def test_in_place_operators_keep_the_dtype(device):
    x = xp.asarray([1, 2], dtype=xp.int32, device=device)
    x += xp.asarray([2**32 + 5, 1], device=device)
    assert_equal(x, np.array([6, 3], np.int32))


@pytest.mark.sweep(not_on=("opencl-gpu-shape",))
def test_arithmetic_emits_no_warnings(device):
    x = xp.full(400_000, 3e38, dtype=xp.float32, device=device)
    with np.errstate(all="raise"):
        assert xp.all(xp.isinf(x * x) & xp.isinf(x / 0) & xp.isinf(x + 1e300))
        assert xp.isinf(xp.sum(x)) and xp.isinf(xp.cumulative_sum(x)[-1])
        assert xp.isnan(xp.mean(x[:0])) and xp.isnan(xp.var(x[:1], correction=1))


@on("opencl-float32")
def test_a_device_without_float64_uses_single_precision(device):
    info = xp.__array_namespace_info__()
    assert info.default_dtypes(device=device)["real floating"] == xp.float32
    assert set(info.dtypes(device=device)) == {d.name for d in DTYPES} - {"float64", "complex128"}
    n = xp.arange(1, 5, device=device)
    f = xp.asarray([1.0, 2.0, 3.0, 4.0], device=device)
    results = [f, n / 2, n * f, n + 0.5, f * np.float64(2), xp.mean(n), xp.std(n), xp.sqrt(n)]
    results += [xp.zeros(2, device=device), xp.linspace(0, 1, 3, device=device)]
    results += [xp.concat([n, f]), xp.where(n > 1, n, f), xp.full(2, 0.5, device=device)]
    assert {result.dtype for result in results} == {xp.float32}
    assert (n * 1j).dtype == xp.complex64 and xp.result_type(n, f) == xp.float32
    assert_equal(xp.asarray(np.ones(2), dtype=xp.float32, device=device), np.ones(2, "f4"))
    assert_equal(xp.astype(xp.ones(2, device="cpu"), xp.float32, device=device), np.ones(2, "f4"))
    for refused in (
        lambda: xp.astype(f, xp.float64),
        lambda: xp.zeros(2, dtype=xp.complex128, device=device),
        lambda: xp.to_device(np.ones(2), device),
        lambda: xp.ones(2, device="cpu").to_device(device),
        lambda: xp.sum(f, dtype=xp.float64),
    ):
        with pytest.raises(TypeError, match=r"has no (float64|complex128)"):
            refused()


@on("opencl-float32")
def test_the_float32_configuration_notices_a_double(device):
    with pytest.raises(AssertionError, match="needs float64"):
        device._context.backend.compile("__kernel void f(__global double* x) {}")


@pytest.mark.parametrize(
    "name", ["equal", "not_equal", "less", "less_equal", "greater", "greater_equal"]
)
def test_two_python_integers_compare_exactly(name):
    for first, second in ((2**70, 2**71), (2**70, 2**70), (-(2**70), -(2**71)), (1, 2), (3, 3)):
        expected = getattr(np, name)(first, second, dtype=object)
        assert getattr(xp, name)(first, second).item() == expected
