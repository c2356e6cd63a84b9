import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as strategies

import devarray as xp
from tests.support.arrays import DTYPES, LAYOUTS, REALS, assert_equal, laid_out, random_array
from tests.support.configurations import on
from tests.support.ordering import (
    assert_same_bits,
    awkward_keys,
    check_sorts,
    reference_order,
    repeating,
    sprinkled,
)

both_directions = pytest.mark.parametrize("descending", [False, True])


@both_directions
@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@pytest.mark.sweep(one_in=3)
def test_every_dtype_sorts_stably_and_keeps_its_bits(device, dtype, descending):
    for shape in [(13,), (700,), (9, 130), (20_011,)]:
        keys = awkward_keys(shape, dtype)
        check_sorts(xp.to_device(keys, device), keys, descending=descending)


@given(data=st.data(), descending=st.booleans())
def test_arbitrary_arrays_sort_as_python_does(device, data, descending):
    dtype = data.draw(st.sampled_from(DTYPES))
    keys = data.draw(strategies.arrays(dtype, strategies.array_shapes(max_dims=2, max_side=40)))
    axis = data.draw(st.integers(-keys.ndim, keys.ndim - 1))
    check_sorts(xp.to_device(keys, device), keys, axis, descending)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_view_sorts_along_any_axis_and_is_left_alone(device, layout):
    keys = awkward_keys((4, 3, 11), np.float32)
    x = laid_out(keys, device, layout)
    for axis in (0, 1, -1):
        check_sorts(x, keys, axis, descending=axis == 1)
    assert_same_bits(x, keys)


def test_a_broadcast_view_sorts_into_a_writable_array(device):
    row = random_array(6, np.int32)
    x = xp.broadcast_to(xp.to_device(row, device), (3, 6))
    for axis in (0, 1):
        check_sorts(x, np.broadcast_to(row, (3, 6)), axis)
    xp.sort(x)[0, 0] = 0
    assert_equal(x[0], row)


@pytest.mark.parametrize("shape", [(0,), (3, 0), (0, 3), (2, 0, 4), (1,), (5, 1), (1, 1)])
def test_axes_of_length_0_and_1(device, shape):
    keys = random_array(shape, np.int32)
    for axis in range(len(shape)):
        check_sorts(xp.to_device(keys, device), keys, axis)


@pytest.mark.parametrize("power", [4, 8, 10, 11, 12, 15, 16, 18])
@pytest.mark.sweep(not_on=("opencl-gpu-shape",))
def test_lengths_around_powers_of_two(device, power):
    for length in range(2**power - 1, 2**power + 2):
        ranks = np.random.default_rng(length).permutation(length)
        x = xp.to_device((ranks - 5).astype(np.float32), device)
        assert_equal(xp.sort(x), np.arange(-5, length - 5, dtype=np.float32))
        assert_equal(xp.argsort(x), np.argsort(ranks))


SHAPED = {
    "ascending": np.sort,
    "descending": lambda keys: np.sort(keys)[::-1].copy(),
    "ascending but for the last": lambda keys: np.roll(np.sort(keys), -1),
    "constant": lambda keys: np.full_like(keys, 3),
    "two values": lambda keys: repeating(keys.size, keys.dtype, 2),
    "forty values": lambda keys: sprinkled(repeating(keys.size, keys.dtype, 40), 0.001),
    "mostly zero": lambda keys: np.where(np.arange(keys.size) % 5 < 4, 0, keys),
    "Zipf": lambda keys: np.random.default_rng(0).zipf(1.3, keys.size).astype(keys.dtype),
}


@pytest.mark.parametrize("dtype", [np.float32, np.int64])
@pytest.mark.parametrize("distribution", SHAPED)
@pytest.mark.sweep(one_in=3, not_on=("opencl-gpu-shape",))
def test_skewed_and_ordered_data(device, distribution, dtype):
    keys = SHAPED[distribution](random_array(150_001, dtype))
    check_sorts(xp.to_device(keys, device), keys, descending=dtype is np.int64)


@pytest.mark.parametrize("dtype", REALS, ids=str)
def test_nans_of_either_sign_come_last_in_both_directions(device, dtype):
    x = xp.to_device(np.array([-np.nan, 1, np.inf, np.nan, -np.inf, -np.nan], dtype), device)
    assert_equal(xp.argsort(x), [4, 1, 2, 0, 3, 5])
    assert_equal(xp.argsort(x, descending=True), [2, 1, 4, 0, 3, 5])


@both_directions
def test_the_two_zeros_tie_and_keep_their_signs(device, descending):
    zeros = np.array([0.0, -0.0, -0.0, 0.0, -0.0], np.float32)
    x = xp.to_device(zeros, device)
    assert_same_bits(xp.sort(x, descending=descending), zeros)
    assert_equal(xp.argsort(x, descending=descending), np.arange(5))


def test_complex_nans_follow_in_numpys_order(device):
    nan = np.nan
    parts = [(nan, nan), (nan, 2), (5, nan), (1, 3), (nan, 1), (1, -3), (4, nan), (2, 0)]
    x = xp.to_device(np.array([complex(*pair) for pair in parts], np.complex64), device)
    assert_equal(xp.argsort(x), [5, 3, 7, 6, 2, 4, 1, 0])
    assert_equal(xp.argsort(x, descending=True), [7, 3, 5, 2, 6, 1, 4, 0])


def test_any_nonzero_byte_sorts_as_true(device):
    for size in (50, 140_000):
        raw = np.random.default_rng(0).choice(np.array([0, 1, 2, 130], np.uint8), size)
        x = xp.asarray(raw.view(bool), device=device)
        assert_equal(xp.argsort(x), reference_order(raw != 0))
        assert_equal(xp.sort(x), np.sort(raw != 0))
        assert_equal(xp.unique_counts(x).counts, np.bincount(raw != 0))


@on("opencl-float32")
def test_sorting_needs_no_float64(device):
    keys = awkward_keys(9000, np.float32)
    check_sorts(xp.to_device(keys, device), keys)


@both_directions
@pytest.mark.parametrize(
    ("shape", "axis", "layout"),
    [
        ((9001,), 0, "contiguous"),
        ((50,), 0, "reversed"),
        ((7, 12), 1, "strided"),
        ((7, 12), 0, "offset"),
        ((0, 2), 1, "contiguous"),
    ],
)
def test_sort_by_key_moves_values_with_their_keys(device, shape, axis, layout, descending):
    keys, values = awkward_keys(shape, np.float32), random_array(shape, np.int16)
    arrays = laid_out(keys, device, layout), laid_out(values, device, layout)
    result = xp.sort_by_key(*arrays, axis=axis, descending=descending)
    order = reference_order(keys, axis, descending)
    assert_same_bits(result.keys, np.take_along_axis(keys, order, axis))
    assert_same_bits(result.values, np.take_along_axis(values, order, axis))


@pytest.mark.parametrize("function", [xp.sort, xp.argsort])
def test_bad_arguments_are_refused_by_name(function):
    name = function.__name__
    with pytest.raises(np.exceptions.AxisError, match=f"^{name}: axis 2 is out of range"):
        function(xp.zeros((2, 2)), axis=2)
    with pytest.raises(np.exceptions.AxisError, match="for 0 dimensions"):
        function(xp.zeros(()))
    with pytest.raises(TypeError, match=f"^{name}: axis must be an integer"):
        function(xp.zeros(2), axis=None)
    with pytest.raises(TypeError, match=f"^{name}: x is a set"):
        function({2, 1})


@on("opencl")
def test_sort_by_key_refuses_values_that_do_not_pair_with_the_keys(device):
    keys = xp.empty(3, device=device)
    with pytest.raises(ValueError, match=r"keys has shape \(3,\) but values has shape \(4,\)"):
        xp.sort_by_key(keys, xp.empty(4, device=device))
    with pytest.raises(ValueError, match="values is on cpu"):
        xp.sort_by_key(keys, xp.empty(3, device="cpu"))
