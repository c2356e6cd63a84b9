"""Both sides of each point at which the host engine's sorting changes its algorithm."""

import numpy as np
import pytest

import devarray as xp
from devarray._engines.host.sorting import blocks, counting, grouping, packing, search, unique
from devarray._engines.host.sorting.blocks import BLOCK
from devarray._engines.host.sorting.values import COUNTING_FROM_BYTES
from tests.support.arrays import DTYPES, assert_equal, laid_out, random_array
from tests.support.ordering import (
    assert_same_bits,
    awkward_keys,
    check_sorts,
    check_uniques,
    reference_order,
    repeating,
    special_values,
    sprinkled,
)
from tests.support.threads import host_threads

LONG = 2 * BLOCK + 77
both_directions = pytest.mark.parametrize("descending", [False, True])


def on_cpu(keys):
    return xp.to_device(keys, "cpu")


def sampled_positions(size, count):
    return blocks.sample(np.arange(size), count)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_the_shortest_row_that_threads_share(dtype):
    keys = awkward_keys(BLOCK + 1, dtype)
    check_sorts(on_cpu(keys), keys, descending=True)
    check_sorts(on_cpu(keys), keys)
    check_uniques(on_cpu(keys), keys)


@pytest.mark.parametrize("dtype", [np.uint8, np.float64])
@pytest.mark.parametrize("size", [packing.MERGE_SORT_LIMIT, packing.MERGE_SORT_LIMIT + 1, BLOCK])
def test_rows_that_one_thread_sorts(size, dtype):
    keys = awkward_keys(size, dtype)
    check_sorts(on_cpu(keys), keys)
    check_uniques(on_cpu(keys), keys)


@pytest.mark.parametrize("shape", [(BLOCK // 2 + 1, 2), (300, 500), (3, BLOCK // 2)])
@pytest.mark.parametrize("dtype", [np.float64, np.complex64])
def test_rows_in_several_batches_do_not_mix(shape, dtype):
    keys = awkward_keys(shape, dtype)
    check_sorts(on_cpu(keys), keys)


@pytest.mark.parametrize("dtype", [np.int16, np.uint32, np.float64, np.complex64, np.complex128])
def test_long_rows_sorted_where_they_were_gathered(dtype):
    keys = np.stack([awkward_keys(BLOCK + 1, dtype), repeating(BLOCK + 1, dtype, 20)], axis=1)
    expected = np.take_along_axis(keys, reference_order(keys, axis=0), axis=0)
    assert_same_bits(xp.sort(on_cpu(keys), axis=0), expected)
    assert_same_bits(xp.sort_by_key(on_cpu(keys), on_cpu(keys), axis=0).keys, expected)


@pytest.mark.parametrize("count", [1, 3, 5])
def test_any_number_of_threads(count):
    keys = sprinkled(random_array(4 * BLOCK + 1, np.float32), 0.01)
    few = repeating(keys.size, np.int32, 50)
    with host_threads(count):
        check_sorts(on_cpu(keys), keys)
        assert_equal(xp.unique_counts(on_cpu(few)).counts, np.unique_counts(few).counts)


@both_directions
@pytest.mark.parametrize("place", [1, BLOCK, LONG - 1])
def test_one_key_out_of_order_is_noticed(place, descending):
    keys = np.arange(LONG, dtype=np.int32) * (-1 if descending else 1)
    check_sorts(on_cpu(keys), keys, descending=descending)
    keys[[place - 1, place]] = keys[[place, place - 1]]
    check_sorts(on_cpu(keys), keys, descending=descending)


@both_directions
@pytest.mark.parametrize(
    "distinct",
    [
        limit + more
        for limit in (grouping.MAX_COMPARED_GROUPS, grouping.MAX_GROUPS)
        for more in (0, 1)
    ],
)
@pytest.mark.parametrize("rare_share", [0, 0.0001, 0.1])
def test_few_common_values_among_rare_ones(distinct, rare_share, descending):
    keys = sprinkled(repeating(BLOCK + 5000, np.float32, distinct), rare_share / 2)
    rare = np.random.default_rng(1).random(keys.size) < rare_share / 2
    keys[rare] = random_array(np.count_nonzero(rare), np.float32, seed=2)
    check_sorts(on_cpu(keys), keys, descending=descending)


@both_directions
@pytest.mark.parametrize(
    ("short_by", "distinct", "rare_share"),
    [
        (1, 30, 0.01),
        (0, 30, 0.01),
        (0, counting.MAX_COMPARED_VALUES, 1e-5),
        (0, counting.MAX_COMPARED_VALUES + 1, 0),
    ],
)
def test_repetitive_keys_long_enough_to_count(short_by, distinct, rare_share, descending):
    size = COUNTING_FROM_BYTES // 8 - short_by
    keys = sprinkled(repeating(size, np.float64, distinct), rare_share)
    expected = keys[reference_order(keys, descending=descending)]
    assert_same_bits(xp.sort(on_cpu(keys), descending=descending), expected)


@pytest.mark.parametrize("runs", [counting.MAX_RUNS_IN_BLOCK, counting.MAX_RUNS_IN_BLOCK + 1])
def test_a_block_with_as_many_values_as_counting_allows(runs):
    keys = np.zeros(COUNTING_FROM_BYTES // 8, np.int64)
    keys[BLOCK : BLOCK + runs] = -np.arange(runs)
    assert_equal(xp.sort(laid_out(keys, "cpu", "reversed")), np.sort(keys))


@pytest.mark.parametrize("common", [0, 1, 2])
def test_a_value_too_common_to_partition_around(common):
    keys = random_array(LONG, np.int32)
    keys[::2] = special_values(np.int32)[[0, 2, -1]][common]
    assert_equal(xp.sort(on_cpu(keys)), np.sort(keys))


@both_directions
@pytest.mark.parametrize("clusters", [2, 3, 5000])
def test_wide_keys_that_differ_only_in_bits_left_out_of_the_packing(clusters, descending):
    low_bits = random_array(LONG, np.uint16, seed=1)
    keys = repeating(LONG, np.int64, clusters) ^ low_bits
    check_sorts(on_cpu(keys), keys, descending=descending)


@pytest.mark.parametrize("shape", [(LONG,), (40, 900)])
def test_outliers_beyond_the_packed_range(shape):
    keys = random_array(shape, np.int32).astype(np.int64)
    keys.flat[::11] = random_array(keys.flat[::11].size, np.int64)
    check_sorts(on_cpu(keys), keys)


@pytest.mark.parametrize("dtype", [np.complex64, np.complex128])
@pytest.mark.parametrize("run", [BLOCK, BLOCK + 1, BLOCK + 400])
def test_a_long_run_of_one_real_part(dtype, run):
    keys = random_array(500 + run, dtype)
    keys.real[500:] = 1
    check_sorts(on_cpu(keys), keys)


def test_keys_that_are_constant_only_where_the_samples_fall():
    keys = random_array(LONG, np.int64)
    keys[sampled_positions(LONG, LONG // 16)] = 5
    check_sorts(on_cpu(keys), keys)
    check_uniques(on_cpu(keys), keys)


@pytest.mark.parametrize("excess", [0, 1])
def test_as_many_misses_as_unique_tolerates(excess):
    size = BLOCK + 4000
    keys = np.zeros(size, np.float32)
    unseen = np.setdiff1d(np.arange(size), sampled_positions(size, size // 16))
    misses = unseen[: size // unique.KEYS_PER_MISS + excess]
    keys[misses] = repeating(misses.size, np.float32, 9000)
    check_uniques(on_cpu(keys), keys)


@pytest.mark.parametrize("distinct", [unique.MAX_CODES // 2, unique.MAX_CODES + 500])
def test_more_common_values_than_codes(distinct):
    keys = repeating(16 * BLOCK, np.int32, distinct)
    values, inverse = xp.unique_inverse(on_cpu(keys))
    assert_equal(values, np.array(sorted(set(keys.tolist())), np.int32))
    np.testing.assert_array_equal(xp.to_host(values)[xp.to_host(inverse)], keys)


def test_a_run_that_spans_whole_blocks_is_counted_once():
    keys = np.concatenate([np.arange(BLOCK + 9), np.full(2 * BLOCK, 5), [-1]]).astype(np.int32)
    check_uniques(on_cpu(keys), keys)


@pytest.mark.parametrize("size", [search.SORTED_NEEDLES_FROM - 1, search.SORTED_NEEDLES_FROM])
def test_needles_in_several_blocks(size):
    needles = np.random.default_rng(0).integers(-9, 2 * size + 9, BLOCK + 1)
    points = xp.searchsorted(on_cpu(2 * np.arange(size)), on_cpu(needles))
    assert_equal(points, np.clip((needles + 1) // 2, 0, size))


@pytest.mark.parametrize("dtype", [np.uint8, np.float32, np.int64])
def test_positions_as_wide_as_those_of_billions_of_keys(dtype, monkeypatch):
    monkeypatch.setattr(packing, "_position_bits", lambda length: 36)
    keys = sprinkled(random_array(BLOCK + 1, dtype))
    check_sorts(on_cpu(keys), keys)
