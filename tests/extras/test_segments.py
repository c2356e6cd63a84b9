"""`ufunc.at`, `reduceat`, `bincount` and histograms, on enough rows to take every path."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import devarray as xp
import devarray.numpy as dnp
from tests.support.arrays import LAYOUTS, assert_close, assert_equal, laid_out, random_array
from tests.support.configurations import SIMULATED_CUDA, on

both_shapes = on(SIMULATED_CUDA, "opencl", "cpu")  # a sample starts with the soonest compiled
REGROUPED = [
    *[(name, dtype) for name in ("add", "subtract", "maximum") for dtype in "dqbF"],
    *[("multiply", dtype) for dtype in "dHD"],
    *[(name, "?") for name in ("add", "minimum", "logical_and", "logical_xor")],
    *[("fmin", "f"), ("bitwise_xor", "i"), ("gcd", "q")],
]


def operands(name, shape, dtype, seed=0):
    values = random_array(shape, dtype, seed)
    return 1 + values / 100 if name == "multiply" and dtype in "dD" else values


def assert_agrees(result, expected):
    assert result.dtype == expected.dtype
    if expected.dtype.kind in "fc":
        tolerance = 2000 * np.finfo(expected.dtype).eps
        assert_close(result, expected, tolerance, tolerance)
    else:
        assert_equal(result, expected)


@both_shapes
@pytest.mark.parametrize(("name", "dtype"), REGROUPED)
@pytest.mark.sweep(one_in=44)
def test_at_on_targets_of_any_size(device, name, dtype):
    cases = [((100,), 70_000), ((3000,), 9000), ((90_000,), 500), ((50, 3), 900), ((1,), 40)]
    for (shape, picks), layout in zip(cases, LAYOUTS, strict=True):
        expected = operands(name, shape, dtype)
        values = operands(name, (picks, *shape[1:]), dtype, 1)
        indices = np.random.default_rng(0).integers(-shape[0], shape[0], picks)
        target = laid_out(expected, device, layout)
        getattr(dnp, name).at(target, *(xp.to_device(a, device) for a in (indices, values)))
        getattr(np, name).at(expected, indices, values)
        assert_agrees(target, expected)


_INDEX = st.lists(st.integers(-3, 2), min_size=4, max_size=4)
_KEY = st.tuples(*[st.one_of(_INDEX, st.integers(-3, 2), st.slices(3))] * 3)


@pytest.mark.parametrize("name", ["add", "minimum", "floor_divide", "bitwise_or", "negative"])
@given(key=_KEY, value=st.sampled_from([2, np.int8(3), 2.5]))
def test_at_takes_any_key(name, key, value):
    expected = np.arange(100, 127).reshape(3, 3, 3)
    target = xp.to_device(expected, "cpu")
    values = [] if name == "negative" else [2 if name == "bitwise_or" else value]
    getattr(np, name).at(expected, key, *values)
    getattr(dnp, name).at(target, key, *values)
    assert_equal(target, expected)


def test_at_compares_signed_integers_with_uint64_by_value():
    unsigned, signed = (xp.asarray([5, 5], dtype=d, device="cpu") for d in (xp.uint64, xp.int8))
    dnp.maximum.at(unsigned, [0, 1], [-1, 7])
    dnp.minimum.at(signed, [0, 1], xp.asarray([2**64 - 1, 3], dtype=xp.uint64, device="cpu"))
    assert (unsigned.tolist(), signed.tolist()) == ([5, 7], [5, 3])


def test_at_reads_its_operands_before_it_writes():
    x = xp.asarray([1, 1, 0, 2], device="cpu")
    dnp.add.at(x, x, x)
    assert x.tolist() == [1, 3, 2, 2]


def test_a_refused_at_writes_nothing():
    x = xp.asarray([1, 2], device="cpu")
    for error, indices, values in [(IndexError, [0, 2], 1), (ValueError, [0, 1], [1, 2, 3])]:
        with pytest.raises(error, match=r"add\.at"):
            dnp.add.at(x, indices, values)
    assert x.tolist() == [1, 2]


@both_shapes
@pytest.mark.parametrize(("name", "dtype"), [c for c in REGROUPED if c[0] != "subtract"])
@pytest.mark.sweep(one_in=36)
def test_reduceat_on_runs_of_any_length_and_order(device, name, dtype):
    rng = np.random.default_rng(0)
    for shape, axis in [((140_000,), 0), ((1100, 3), 0), ((2, 70, 2), 1)]:
        values = operands(name, shape, dtype)
        scattered = rng.integers(shape[axis], size=30)
        for starts in (np.sort(scattered), scattered, np.array([0]), scattered[:0]):
            given = (xp.to_device(a, device) for a in (values, starts))
            expected = getattr(np, name).reduceat(values, starts, axis)
            assert_agrees(getattr(dnp, name).reduceat(*given, axis), expected)


def test_reduceat_keeps_the_order_of_steps_that_cannot_be_regrouped():
    values, starts = np.arange(1.0, 41), [0, 7, 7, 30, 12]
    for name in ("subtract", "divide"):
        result = getattr(dnp, name).reduceat(xp.to_device(values, "cpu"), starts)
        assert_equal(result, getattr(np, name).reduceat(values, starts))


@both_shapes
@pytest.mark.parametrize("bins", [200, 9000, 500_000])
@pytest.mark.sweep(one_in=6)
def test_bincount_of_few_and_many_bins(device, bins):
    codes = np.random.default_rng(0).integers(bins, size=140_000)
    weights = random_array(codes.size, "f8")
    x = xp.to_device(codes, device)
    assert_equal(xp.bincount(x), np.bincount(codes))
    assert_agrees(xp.bincount(x, xp.to_device(weights, device)), np.bincount(codes, weights))


@both_shapes
@pytest.mark.parametrize("dtype", ["f8", "f4"])
@pytest.mark.parametrize("bins", [7, 5000, np.linspace(-1, 1, 90) ** 3], ids=["few", "many", "odd"])
@pytest.mark.sweep(one_in=9)
def test_values_on_and_beside_the_edges_are_in_numpys_bins(device, dtype, bins):
    values, span = random_array(140_000, dtype), (-1.1, 0.7)
    edges = np.histogram_bin_edges(values, bins, span).astype(dtype)
    beside = [np.nextafter(edges, edges + step) for step in (-1, 0, 1)]
    values = np.concatenate([values, *beside, np.array([np.nan, np.inf, -np.inf], dtype)])
    x, ours = xp.to_device(values, device), np.asarray(bins).tolist()
    counts, edges = np.histogram(values, bins, span)
    for weights in (None, xp.ones(x.shape, dtype=xp.int64, device=device)):
        result = dnp.histogram(x, ours, span, weights=weights)
        assert_equal(result[0], counts)
        assert_equal(result[1], edges)


@both_shapes
@pytest.mark.parametrize("dtype", "dfD")
@pytest.mark.sweep(one_in=6)
def test_sums_of_nothing_but_minus_zero_have_numpys_signs(device, dtype):
    values = -np.zeros(3000, dtype)
    values[5], values[10:12] = 0, (1, -1)
    starts, keys = np.array([0, 1, 4, 8, 14]), np.arange(3000) // 1500
    x, groups = xp.to_device(values, device), xp.group_by(xp.to_device(keys, device))
    for result, expected in [
        (dnp.add.reduceat(x, starts), np.add.reduceat(values, starts)),
        (groups.cumulative_sum(x), values.reshape(2, -1).cumsum(1).ravel()),
        (groups.sum(x), np.zeros(2, dtype)),
    ]:
        assert xp.to_host(result).tobytes() == expected.tobytes()


@pytest.mark.parametrize("name", ["add", "subtract"])
@pytest.mark.parametrize(("dtype", "length"), [("f", 8), ("D", 9000), ("e", 8)])
@pytest.mark.sweep(one_in=4)
def test_at_gives_zeros_numpys_signs(main_device, name, dtype, length):
    expected = -np.zeros(length, dtype)
    expected[6] = 0
    indices = np.array([0, 1, 2, 2, 3, 3, 4, 4, 6, -1])
    values = np.array([0, -0.0, 1, -1, -0.0, 0, -0.0, -0.0, -0.0, 2]).astype(dtype)
    target = xp.asarray(expected, device=main_device, copy=True)
    getattr(dnp, name).at(target, indices.tolist(), xp.to_device(values, main_device))
    getattr(np, name).at(expected, indices, values)
    assert xp.to_host(target).tobytes() == expected.tobytes()


@pytest.mark.parametrize("dtype", ["i1", "i4", "u4", "i8"])
@pytest.mark.parametrize("least", [0, -100])
def test_at_on_a_long_target_takes_indices_of_any_dtype(dtype, least):
    indices = np.arange(least * (dtype != "u4"), 100).repeat(12).astype(dtype)
    target, expected = xp.zeros(9000, device="cpu"), np.zeros(9000)
    dnp.add.at(target, xp.to_device(indices, "cpu"), 1)
    np.add.at(expected, indices, 1)
    assert_equal(target, expected)
