"""What both kernel shapes share: complex keys, and `searchsorted`."""

import itertools

import numpy as np
import pytest

from devarray._core.sorting import UniqueParts
from devarray._engines.kernels.sorting import complex_keys
from tests.engines.kernels.rig import ALL_PARTS, cpu_shape, random_keys, tiny_gpu

pytestmark = pytest.mark.parametrize("rig", [cpu_shape, tiny_gpu])
each_complex_dtype = pytest.mark.parametrize("dtype", ["c8", "c16"])


@each_complex_dtype
@pytest.mark.parametrize("descending", [False, True])
@pytest.mark.parametrize("order", [False, True])
def test_complex_numbers_sort_as_in_numpy_with_nans_last(rig, dtype, descending, order):
    parts = [np.nan, -np.nan, -np.inf, -1, -0.0, 0.0, 1, np.inf]
    keys = np.array([complex(*pair) for pair in itertools.product(parts, parts)] * 2, dtype)
    rig().check_sort(np.random.default_rng(0).permutation(keys), descending, order=order)
    for shape in [(1, 1), (50, 7), (3, 1500)]:
        rig().check_sort(random_keys(shape, dtype), descending, order=order)


@each_complex_dtype
@pytest.mark.parametrize("in_place", [False, True])
@pytest.mark.sweep(one_in=3)
def test_values_sorted_a_quarter_at_a_time(rig, dtype, in_place, monkeypatch):
    monkeypatch.setattr(complex_keys, "_QUARTERS_FROM", 6)
    for shape in itertools.product([1, 3, 4, 5, 9], [1, 2, 5, 6, 7, 9, 1001]):
        keys = random_keys(shape, dtype, 60)
        rig().check_sort(keys, descending=shape[0] == 3, order=False, in_place=in_place)
    rig().check_unique(keys[0], UniqueParts(counts=True))


@each_complex_dtype
def test_merging_quarters_keeps_equal_values_of_different_bits_in_order(rig, dtype, monkeypatch):
    monkeypatch.setattr(complex_keys, "_QUARTERS_FROM", 6)
    parts = np.random.default_rng(0).choice([-0.0, 0.0, 1.0], (70_001, 2))
    rig().check_sort(parts.view("c16").astype(dtype).ravel(), order=False, in_place=True)


@each_complex_dtype
def test_each_choice_of_outputs_of_a_complex_sort(rig, dtype):
    keys = random_keys((2, 700), dtype, 200)
    rig().check_sort(keys, values=False)
    rig().check_sort(keys, order=False)
    rig().check_sort(keys, order=False, in_place=True)
    rig().check_sort(keys, in_place=True)


@each_complex_dtype
def test_complex_numbers_with_a_nan_part_are_all_distinct(rig, dtype):
    for size, distinct in [(1, None), (3000, None), (6000, 40), (3000, 1)]:
        keys = random_keys(size, dtype, distinct)
        for parts in (ALL_PARTS, UniqueParts(indices=True), UniqueParts()):
            rig().check_unique(keys, parts)


@pytest.mark.parametrize(
    "dtype", ["?", "i1", "u2", "i4", "u4", "f4", "i8", "u8", "f8", "c8", "c16"]
)
def test_searchsorted_of_every_dtype(rig, dtype):
    haystack = random_keys(1000, dtype)
    rig().check_searchsorted(haystack, np.append(haystack, random_keys(1001, dtype, seed=1)))


def test_searchsorted_at_every_small_size(rig):
    for length in range(35):
        haystack = np.arange(length, dtype=np.int32) * 2
        rig().check_searchsorted(haystack, np.arange(-1, 2 * length, dtype=np.int32))


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_searchsorted_tells_subnormals_apart(rig, dtype):
    steps = np.arange(-4, 5, dtype=dtype) * np.finfo(dtype).smallest_subnormal
    rig().check_searchsorted(steps[::2], steps)
