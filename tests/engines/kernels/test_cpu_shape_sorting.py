"""The CPU-shape sort and unique, on both sides of every threshold where the algorithm changes.

Every call runs in a workspace of exactly the size that it asked for, between guard bytes.
"""

import copy
import itertools

import numpy as np
import pytest

from devarray._backends import opencl
from devarray._core.context import Context
from devarray._core.engine import UniqueParts
from devarray._core.pool import block_size
from devarray._core.scratch import Scratch
from devarray._engines.kernels.compiler import Compiler
from devarray._engines.kernels.sorting.cpu import CpuShapeSorter, tuning

INT64, UINT8 = np.dtype("int64"), np.dtype("uint8")
WIDE = ["int32", "float32", "uint64", "float64"]
DTYPES = ["bool", "int8", "uint8", "int16", "uint16", "uint32", "int64", *WIDE]
EVERYTHING = UniqueParts(indices=True, inverse=True, counts=True)
GUARD = 256
LONG = tuning.BUCKETS_FROM + 37


def random_bits(rng, n, dtype):
    if dtype.kind == "b":
        return rng.random(n) < 0.5
    return rng.integers(0, 256, n * dtype.itemsize, "uint8").view(dtype)


def edge_values(dtype):
    if dtype.kind == "b":
        return np.array([False, True])
    if dtype.kind != "f":
        low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
        return np.array([low, low + 1, 0, 1, high - 1, high], dtype)
    info = np.finfo(dtype)
    sizes = np.array([0, info.smallest_subnormal, 1, info.max, np.inf, np.nan], dtype)
    last_nan = np.full(dtype.itemsize, 255, "uint8").view(dtype)
    return np.concatenate([sizes, -sizes, last_nan])


def numbers(rng, n, dtype):
    keys = random_bits(rng, n, dtype)
    keys[keys != keys] = 1
    return keys


def shared_prefixes(rng, n, dtype):
    """Like text: every byte is usually the same, so ties continue into the lower bits."""
    common = rng.random(n * dtype.itemsize) < 0.7
    return np.where(common, 0, rng.integers(0, 2 if dtype.kind == "b" else 256, common.size))


def with_outliers(rng, n, dtype):
    keys = np.full(n, 5).astype(dtype)
    keys[rng.integers(0, n, 3)] = rng.choice(edge_values(dtype), 3)
    return keys


DISTRIBUTIONS = {
    "bits": random_bits,
    "normal": lambda rng, n, dtype: (rng.standard_normal(n) * 40).astype(
        dtype if dtype.kind == "f" else "int64"
    ),
    "sorted": lambda rng, n, dtype: np.sort(random_bits(rng, n, dtype)),
    "reversed": lambda rng, n, dtype: np.sort(random_bits(rng, n, dtype))[::-1],
    "constant": lambda rng, n, dtype: np.full(n, 7),
    "outliers": with_outliers,
    "zipf": lambda rng, n, dtype: rng.zipf(1.3, n),
    "narrow": lambda rng, n, dtype: rng.integers(-500, 500, n),
    "few": lambda rng, n, dtype: rng.choice(numbers(rng, 5, dtype), n),
    "hundreds": lambda rng, n, dtype: rng.choice(numbers(rng, 200, dtype), n),
    "edges": lambda rng, n, dtype: rng.choice(edge_values(dtype), n),
    "zeros": lambda rng, n, dtype: rng.choice([-0.0, 0.0, 1.0], n),
    "prefixes": lambda rng, n, dtype: shared_prefixes(rng, n, dtype).astype("uint8").view(dtype),
}


def draw(distribution, n, dtype):
    dtype = np.dtype(dtype)
    return DISTRIBUTIONS[distribution](np.random.default_rng(n), n, dtype).astype(dtype)


def assert_same_bits(actual, expected):
    assert actual.dtype == expected.dtype
    bits = f"uint{8 * expected.itemsize}"
    np.testing.assert_array_equal(actual.view(bits), expected.view(bits))


def stable_order(keys, descending=False):
    if descending:
        keys = -keys if keys.dtype.kind == "f" else ~keys
    return np.argsort(keys, kind="stable")


class Harness:
    def __init__(self, context, compiler, cores):
        compiler = copy.copy(compiler)  # shares the compiled programs
        compiler.limits = compiler.limits._replace(compute_units=cores)
        self.context = context
        self.sorter = CpuShapeSorter(context, compiler)

    def upload(self, array):
        view = self.context.empty(array.shape, array.dtype)
        self.context.write(view, np.ascontiguousarray(array))
        return view

    def in_workspace(self, nbytes, function, *arguments):
        memory = self.upload(np.full(nbytes + 2 * GUARD, 0xA5, UINT8))
        result = function(*arguments, Scratch(self.context, memory.slice(0, GUARD, -GUARD)))
        for guard in (memory.slice(0, 0, GUARD), memory.slice(0, -GUARD, None)):
            assert (self.context.read(guard) == 0xA5).all()
        return result

    def check_sort(self, keys, descending=False):
        keys = np.atleast_2d(keys)
        expected_order = stable_order(keys, descending)
        expected = np.take_along_axis(keys, expected_order, -1)
        empty, read = self.context.empty, self.context.read
        for output, ordered in itertools.product(["new", "in place", None], [False, True]):
            if not output and not ordered:
                continue
            source = self.upload(keys)
            values = {"new": empty(keys.shape, keys.dtype), "in place": source}.get(output)
            order = empty(keys.shape, INT64) if ordered else None
            nbytes = self.sorter.sort_scratch_bytes(keys.shape, keys.dtype, bool(output), ordered)
            self.in_workspace(nbytes, self.sorter.sort, source, values, order, descending)
            if output:
                assert_same_bits(read(values), expected)
            if ordered:
                assert_same_bits(read(order), expected_order)
            if output != "in place":
                assert_same_bits(read(source), keys)

    def check_unique(self, keys, every_parts=(UniqueParts(counts=True), EVERYTHING)):
        order = stable_order(keys)
        is_head = np.append(True, keys[order][1:] != keys[order][:-1])
        inverse = np.empty_like(order)
        inverse[order] = np.cumsum(is_head) - 1
        expected = (keys[order[is_head]], order[is_head], inverse, np.bincount(inverse))
        for parts in every_parts:
            nbytes = self.sorter.unique_scratch_bytes(keys.size, keys.dtype, parts)
            result = self.in_workspace(nbytes, self.sorter.unique, self.upload(keys), parts)
            for asked, view, part in zip((True, *parts), result, expected, strict=True):
                assert (view is not None) == asked
                if asked:
                    assert_same_bits(self.context.read(view), part)


@pytest.fixture(scope="module")
def with_cores():
    backend = opencl.discover(opencl.Options(kernels="cpu"))[-1]()
    context = Context("opencl", backend)
    compiler = Compiler(context, backend)
    return lambda cores: Harness(context, compiler, cores)


@pytest.fixture
def harness(with_cores):
    return with_cores(3)


def around(*thresholds):
    return [n + step for n in thresholds for step in (-1, 0, 1)]


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("distribution", DISTRIBUTIONS)
def test_every_dtype_and_distribution(harness, dtype, distribution):
    for n in (9, 300, 5000, LONG):
        keys = draw(distribution, n, dtype)
        harness.check_sort(keys)
        harness.check_sort(keys, descending=True)
        harness.check_unique(keys)


@pytest.mark.parametrize("dtype", ["int8", "int16", *WIDE])
def test_lengths_where_one_threads_sort_changes(harness, dtype):
    networks = [1 << bits for bits in range(6, tuning.LONGEST_LEAF.bit_length())]
    for n in around(2, tuning.LONGEST_INSERTION, *networks, 2 * tuning.LONGEST_LEAF):
        for distribution in ("bits", "prefixes"):
            harness.check_sort(draw(distribution, 2 * n, dtype).reshape(2, n))


@pytest.mark.parametrize("span", around(1 << 7, 1 << 22, 1 << 32))
def test_ranges_that_just_fit_a_digit_a_prefix_or_a_word(harness, span):
    for n in (1000, 5000):
        keys = np.random.default_rng(n).integers(0, span, n, endpoint=True)
        keys[:4] = span, 1, span - 1, 0
        harness.check_sort(keys - 77)


@pytest.mark.parametrize("length", around(tuning.LONGEST_INSERTION))
def test_a_leaf_made_wholly_of_tied_prefixes(harness, length):
    rng = np.random.default_rng(length)
    prefixes = rng.permutation(np.arange(tuning.LONGEST_LEAF) // length)
    harness.check_sort((prefixes << 50) + rng.integers(0, 1000, prefixes.size))


@pytest.mark.parametrize("dtype", ["uint8", "float32"])
@pytest.mark.parametrize(
    "shape",
    [
        *((2, n) for n in around(tuning.BUCKETS_FROM)),
        (3, tuning.ALWAYS_BUCKETS_FROM - 1),
        (3, tuning.ALWAYS_BUCKETS_FROM),
        (50_000, 1),
        (20_001, 3),
        (101, 700),
    ],
)
def test_rows_are_sorted_apart_whoever_sorts_them(harness, shape, dtype):
    harness.check_sort(draw("bits", shape[0] * shape[1], dtype).reshape(shape))


@pytest.mark.parametrize("step", [-1, 0, 700_000])
def test_lengths_where_16_bit_keys_are_counted(harness, step):
    keys = draw("bits", 8 * (65536 + tuning.TABLE_PADDING) + step, "int16")
    harness.check_sort(keys, descending=True)
    harness.check_unique(keys)


@pytest.mark.parametrize("at", [0, tuning.BLOCK - 1, *around(LONG // 3), LONG - 2])
def test_one_descent_anywhere_is_noticed(harness, at):
    keys = np.arange(LONG, dtype="int32")
    keys[[at, at + 1]] = at + 1, at
    harness.check_sort(keys)


@pytest.mark.parametrize("cores", [1, 2, 7, 64])
@pytest.mark.parametrize(
    ("distribution", "dtype"),
    [("prefixes", "uint64"), ("hundreds", "float32"), ("outliers", "int32"), ("bits", "int8")],
)
def test_any_number_of_cores(with_cores, monkeypatch, cores, distribution, dtype):
    monkeypatch.setattr(tuning, "KEYS_PER_THREAD", 1024)
    monkeypatch.setattr(tuning, "KEYS_PER_HASH_TABLE", 1024)
    monkeypatch.setattr(tuning, "FREE_WORKSPACES", cores)
    keys = draw(distribution, 3 * LONG, dtype)
    with_cores(cores).check_sort(keys)
    with_cores(cores).check_sort(keys.reshape(-1, 3))
    with_cores(cores).check_unique(keys)


@pytest.mark.parametrize("distribution", ["normal", "hundreds", "zipf"])
def test_the_most_buckets(harness, monkeypatch, distribution):
    monkeypatch.setattr(tuning, "BUCKET_LENGTH", 1)
    for dtype in ("float32", "int64"):
        harness.check_sort(draw(distribution, 3 * LONG, dtype))


def test_a_sample_that_misleads_costs_only_balance(harness):
    n, sample_size = 1 << 19, tuning.FEWEST_BUCKETS * tuning.OVERSAMPLING
    i, stretch = np.arange(sample_size, dtype="uint64"), n // sample_size
    keys = draw("prefixes", n, "uint64")
    keys[i * stretch + ((i * i * 0x9E3779B97F4A7C15 >> 32) * stretch >> 32)] = 0
    harness.check_sort(keys)


@pytest.mark.parametrize("n", [1, 2, *around(tuning.HASH_FROM)])
@pytest.mark.parametrize("distribution", ["bits", "zeros"])
def test_every_choice_of_unique_parts(harness, n, distribution):
    every_parts = [UniqueParts(*flags) for flags in itertools.product([False, True], repeat=3)]
    harness.check_unique(draw(distribution, n, "float32"), every_parts)


@pytest.mark.parametrize("distinct", around(1 << 13))
@pytest.mark.parametrize("arrange", [np.sort, np.flip], ids=["merging", "tallying"])
def test_hash_tables_that_just_fill(harness, distinct, arrange):
    n = 3 * tuning.KEYS_PER_HASH_TABLE  # each of three tables has 2**14 slots, and fills half
    harness.check_unique(arrange(np.arange(n) % distinct * 1001))


@pytest.mark.parametrize("colliding", around(tuning.MOST_PROBES))
def test_keys_that_all_hash_alike(harness, colliding):
    undo_hash = pow(0x9E3779B97F4A7C15, -1, 1 << 64)
    harness.check_unique(np.arange(LONG, dtype="uint64") % colliding * undo_hash)


def test_a_nan_that_only_the_last_hash_table_meets(harness):
    keys = draw("zeros", 3 * tuning.KEYS_PER_HASH_TABLE, "float64")
    harness.check_unique(keys)
    keys[-2:] = np.nan
    harness.check_unique(keys)


@pytest.mark.parametrize("cores", [1, 2, 64, 512])
@pytest.mark.parametrize("dtype", ["uint8", "int16", "float32", "int64"])
def test_scratch_stays_within_the_documented_bounds(with_cores, cores, dtype):
    sorter, dtype = with_cores(cores).sorter, np.dtype(dtype)
    for n in (10**6, 3 * 10**6, 10**7, 10**8, 2**32):
        for shape in ((1, n), (cores, n // cores), (n // 1000, 1000)):
            for_values = sorter.sort_scratch_bytes(shape, dtype, True, False)
            for_order = sorter.sort_scratch_bytes(shape, dtype, False, True)
            assert block_size(for_values) <= 1.1 * n * dtype.itemsize
            assert block_size(for_order) <= n * (2 * dtype.itemsize + 16)
        for parts in (UniqueParts(counts=True), EVERYTHING):
            for_unique = sorter.unique_scratch_bytes(n, dtype, parts)
            assert block_size(for_unique) <= n * (2 * dtype.itemsize + 16)
