from collections import Counter
from itertools import groupby

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as strategies

import devarray as xp
from tests.support.arrays import DTYPES, LAYOUTS, assert_equal, laid_out, random_array
from tests.support.ordering import (
    assert_same_bits,
    awkward_keys,
    check_uniques,
    repeating,
    special_values,
    sprinkled,
)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@pytest.mark.sweep(one_in=3, not_on=("opencl-gpu-shape",))
def test_unique_of_every_dtype(device, dtype):
    for size in (40, 20_011):
        keys = awkward_keys(size, dtype)
        check_uniques(xp.to_device(keys, device), keys)


@pytest.mark.parametrize("dtype", [np.float32, np.int64])
@pytest.mark.parametrize("distinct", [1, 300, 40_000])
@pytest.mark.parametrize("rare_share", [0, 0.001])
@pytest.mark.sweep(one_in=5)
def test_unique_of_long_arrays_with_repeats(device, dtype, distinct, rare_share):
    keys = sprinkled(repeating(140_003, dtype, distinct), rare_share)
    check_uniques(xp.to_device(keys, device), keys)


@given(data=st.data())
def test_unique_of_arbitrary_arrays(device, data):
    shapes = strategies.array_shapes(min_dims=0, max_dims=2, min_side=0, max_side=25)
    keys = data.draw(strategies.arrays(st.sampled_from(DTYPES), shapes))
    check_uniques(xp.to_device(keys, device), keys)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_unique_all_of_a_view_counts_positions_in_row_major_order(device, layout):
    keys = repeating((9, 14), np.int32, 20)
    result = xp.unique_all(laid_out(keys, device, layout))
    flat = keys.ravel().tolist()
    values = sorted(set(flat))
    assert_equal(result.values, np.array(values, np.int32), device)
    assert_equal(result.indices, [flat.index(value) for value in values])
    assert_equal(result.inverse_indices, np.reshape([values.index(k) for k in flat], keys.shape))
    assert_equal(result.counts, [Counter(flat)[value] for value in values])


@pytest.mark.parametrize("shape", [(), (1,), (0,), (3, 0)])
def test_unique_of_one_element_or_none(device, shape):
    keys = random_array(shape, np.int32)
    check_uniques(xp.to_device(keys, device), keys)


@pytest.mark.parametrize("zero", [0.0, -0.0])
def test_nans_are_distinct_and_the_first_zero_stands_for_both(device, zero):
    keys = np.array([-np.nan, 4, zero, np.nan, -zero, 4, -zero], np.float32)
    result = xp.unique_all(xp.to_device(keys, device))
    assert_same_bits(result.values, keys[[2, 1, 0, 3]])
    assert_equal(result.counts, [3, 2, 1, 1])
    assert_equal(result.inverse_indices, [2, 1, 0, 3, 0, 1, 0])


def test_results_name_their_parts():
    x = xp.asarray([1])
    assert xp.unique_counts(x)._fields == ("values", "counts")
    assert xp.unique_inverse(x)._fields == ("values", "inverse_indices")
    assert xp.unique_all(x)._fields == ("values", "indices", "inverse_indices", "counts")


@pytest.mark.parametrize("shape", [(), (0,), (1,), (30, 70)])
def test_unique_consecutive_keeps_the_first_of_each_run(device, shape):
    keys = repeating(shape, np.int32, 3)
    runs = [value for value, _ in groupby(keys.ravel().tolist())]
    x = laid_out(keys, device, "transposed")
    assert_equal(xp.unique_consecutive(x), np.array(runs, np.int32), device)


def test_unique_consecutive_joins_zeros_but_not_nans(device):
    keys = np.array([-0.0, 0.0, np.nan, np.nan, 0.0, -0.0, 1], np.float32)
    assert_same_bits(xp.unique_consecutive(xp.to_device(keys, device)), keys[[0, 2, 3, 4, 6]])


def is_among(wanted, among):
    """Python compares integers of any size exactly, and finds no NaN."""
    present = {number for number in np.ravel(among).tolist() if number == number}
    return np.reshape([number in present for number in np.ravel(wanted).tolist()], np.shape(wanted))


@pytest.mark.parametrize("dtype", [np.uint64, np.float32, np.complex64])
def test_isin_finds_equal_elements(device, dtype):
    wanted = awkward_keys((20, 30), dtype)
    for among in (wanted[0, :1], wanted[::3, ::4]):
        x1, x2 = laid_out(wanted, device, "transposed"), xp.to_device(among, device)
        assert_equal(xp.isin(x1, x2), is_among(wanted, among), device)
    assert_equal(xp.isin(x1, x2, invert=True), ~is_among(wanted, among))


@pytest.mark.parametrize("pair", ["i8 u8", "u8 i8", "i1 u8", "u8 i1", "u1 i1", "i1 f4"])
def test_isin_compares_different_dtypes_by_value(pair):
    wanted, among = (special_values(dtype) for dtype in pair.split())
    x1, x2 = xp.to_device(wanted), xp.to_device(among)
    assert_equal(xp.isin(x1, x2), is_among(wanted, among))
    assert_equal(xp.isin(x1, x2, invert=True), ~is_among(wanted, among))


@pytest.mark.parametrize("scalar", [255, 7, -1, 256, 2**70, np.int64(-1), np.uint64(255), 1.0, 1.5])
def test_isin_takes_a_scalar_on_either_side(main_device, scalar):
    host = np.array([1, 255, 0], np.uint8)
    x, matches = xp.to_device(host, main_device), np.array([n == scalar for n in host.tolist()])
    assert_equal(xp.isin(x, scalar), matches, main_device)
    assert_equal(xp.isin(scalar, x), matches.any(), main_device)


def test_isin_with_nothing_on_one_side(device):
    x = xp.to_device(np.array([[2**64 - 1, 5]], np.uint64), device)
    assert_equal(xp.isin(x, x[:0]), [[False, False]])
    assert_equal(xp.isin(x, x[:0], invert=True), [[True, True]])
    assert_equal(xp.isin(x[:0], x), np.empty((0, 2), bool))


def test_isin_of_two_long_arrays_never_forms_their_pairs(device):
    numbers = np.random.default_rng(0).permutation(400_000).astype(np.uint64)
    x1, x2 = (xp.to_device(numbers * step, device) for step in (2**40, 2**42))
    assert_equal(xp.isin(x1, x2), numbers % 4 == 0)


def test_isin_needs_an_array():
    with pytest.raises(TypeError, match="isin: x1 and x2 are both scalars"):
        xp.isin(1, 2)
