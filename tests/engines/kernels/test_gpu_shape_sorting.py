"""The GPU shape's sort and unique, run on whatever OpenCL device there is."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from devarray._core.memory.scratch import Scratch
from devarray._core.sorting import UniqueParts
from devarray._engines.kernels.sorting import complex_keys
from devarray._engines.kernels.sorting.gpu import hashing, radix
from devarray._engines.kernels.sorting.gpu.short_rows import ShortRowSort
from devarray._engines.kernels.sorting.gpu.tuning import Hashing, Radix
from devarray._engines.kernels.sorting.runs import RunFinder
from tests.backends.cuda.test_nvrtc import compile_to_ptx
from tests.engines.kernels.rig import ALL_PARTS, Rig, random_keys, tiny_gpu, typical_gpu
from tests.support.configurations import library

REAL = ["?", "i1", "u1", "i2", "u2", "i4", "u4", "f4", "i8", "u8", "f8"]
EACH_WIDTH = ["i1", "u2", "f4", "i8"]
OUTPUTS = [
    {"values": True, "order": False},
    {"values": False, "order": True},
    {"values": True, "order": True},
    {"values": True, "order": False, "in_place": True},
    {"values": True, "order": True, "in_place": True},
]
EVERY_CHOICE_OF_PARTS = [UniqueParts(*on) for on in itertools.product([False, True], repeat=3)]
HASH_FROM = Hashing.FEWEST_SLOTS * Hashing.KEYS_PER_SLOT


def around(*sizes):
    return [size + step for size in sizes for step in (-1, 0, 1)]


def longest_short_row(rig, dtype):
    return ShortRowSort(rig.compiler).max_length(np.dtype(dtype))


def radix_layout(rig, rows, length, dtype):
    return radix.RadixSort(rig.compiler)._layout(rows, length, np.dtype(dtype))


@pytest.fixture
def hashed(monkeypatch):
    """Whether each `unique` so far was answered from the hash table."""
    outcomes, try_unique = [], hashing.HashUnique.try_unique

    def recording(*arguments):
        result = try_unique(*arguments)
        outcomes.append(result is not None)
        return result

    monkeypatch.setattr(hashing.HashUnique, "try_unique", recording)
    return outcomes


@pytest.mark.parametrize("dtype", REAL)
@pytest.mark.parametrize("descending", [False, True])
def test_every_dtype_sorts_stably_and_keeps_its_bits(dtype, descending):
    for shape in [(90, 3), (5, 100), (3, 700), (1, 7000)]:
        tiny_gpu().check_sort(random_keys(shape, dtype), descending)


@pytest.mark.parametrize("dtype", EACH_WIDTH)
def test_rows_on_both_sides_of_each_tile_size(dtype):
    rig = typical_gpu()
    tile = radix_layout(rig, 1, 1, dtype).tile.size
    for length in around(longest_short_row(rig, dtype), 2 * tile):
        rig.check_sort(random_keys((2, length), dtype))


def test_short_rows_of_every_length_share_groups_without_mixing():
    rig = tiny_gpu()
    longest = longest_short_row(rig, "f4")
    for length in range(1, longest + 1):
        rig.check_sort(random_keys((2 * longest // length + 1, length), "f4", 20, seed=length))


@pytest.mark.parametrize("dtype", EACH_WIDTH)
@pytest.mark.parametrize("outputs", OUTPUTS, ids=str)
def test_each_choice_of_outputs(dtype, outputs):
    for rig, shape in [(tiny_gpu(), (9, 50)), (tiny_gpu(), (2, 7000)), (typical_gpu(), (1, 5000))]:
        rig.check_sort(random_keys(shape, dtype), **outputs)


@pytest.mark.parametrize("spans", [1, 2, 3, *around(Radix.BLOCK_SPANS), 47])
def test_rows_of_one_span_and_of_several_blocks(spans):
    rig = tiny_gpu()
    length = next(
        n for n in range(601, 50_000, 50) if radix_layout(rig, 1, n, "i8").spans.number == spans
    )
    rig.check_sort(random_keys(length, "i8") >> 50)


@pytest.mark.parametrize("rows", [2, 47, 48, 49])
def test_many_long_rows(rows):
    tiny_gpu().check_sort(random_keys((rows, 1600), "i4") >> 23)


def test_several_rows_of_several_blocks():
    rig = Rig("gpu", compute_units=16, local_memory=3 << 10, max_group_size=48)
    assert radix_layout(rig, 3, 18_000, "u8").blocks == 2
    rig.check_sort(random_keys((3, 18_000), "u8") >> 54)


@pytest.mark.parametrize("outputs", OUTPUTS, ids=str)
@pytest.mark.parametrize(
    "varying", [0, 1, 1 << 63, 0xFF0, 0x1FF0, 0xF000_0000_0F00, 0x0101_0101_0101_0100], ids=hex
)
def test_digits_that_do_not_vary_are_skipped_safely(varying, outputs):
    keys = random_keys(4000, "u8") & np.uint64(varying) ^ np.uint64(0x1234_5678_9ABC_DEF0)
    typical_gpu().check_sort(keys, **outputs)


@pytest.mark.parametrize("position", [0, 1, 12_345, 29_999])
def test_a_bit_that_varies_in_one_key_is_noticed(position):
    keys = np.full(30_000, 7, np.int32)
    keys[position] += 1 << 20
    tiny_gpu().check_sort(keys, descending=position > 1)


@pytest.mark.parametrize("dtype", ["u2", "i8"])
def test_positions_wider_than_32_bits(dtype, monkeypatch):
    monkeypatch.setattr(radix, "_MAX_NARROW_LENGTH", 1000)
    for length in around(1000):
        tiny_gpu().check_sort(random_keys((2, length), dtype))


@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(
    rows=st.integers(1, 5),
    length=st.integers(1, 2500),
    dtype=st.sampled_from(REAL),
    distinct=st.sampled_from([None, 1, 2, 40]),
    descending=st.booleans(),
    outputs=st.sampled_from(OUTPUTS),
)
def test_arbitrary_sorts(rows, length, dtype, distinct, descending, outputs):
    keys = random_keys((rows, length), dtype, distinct, seed=length)
    tiny_gpu().check_sort(keys, descending, **outputs)


@pytest.mark.parametrize("dtype", REAL)
def test_unique_of_every_dtype_by_both_paths(dtype, hashed):
    tiny_gpu().check_unique(random_keys(3000, dtype))
    tiny_gpu().check_unique(random_keys(HASH_FROM, dtype, 100, nans=False))
    assert hashed == [False, True]


@pytest.mark.parametrize("parts", EVERY_CHOICE_OF_PARTS, ids=str)
def test_unique_with_each_choice_of_parts(parts):
    for size in (1, 5000, HASH_FROM):
        typical_gpu().check_unique(random_keys(size, "f4", 300, nans=False), parts)


def test_runs_that_end_beside_tile_boundaries_or_span_many():
    tile = RunFinder(tiny_gpu().context, tiny_gpu().compiler)._tile.size
    for lengths in itertools.product(around(tile), [1, tile, 5 * tile + 1], [1, 2]):
        tiny_gpu().check_unique(np.repeat(np.array([3, 5, 9], np.uint8), lengths))


def test_more_spans_of_runs_than_a_group_has_work_items():
    tiny_gpu().check_unique(random_keys(50_000, "u2"))


def test_hashing_starts_at_its_threshold(hashed):
    for size in around(HASH_FROM):
        typical_gpu().check_unique(random_keys(size, "u2", 50))
    assert hashed == [False, True, True]


@pytest.mark.parametrize("rig", [tiny_gpu, typical_gpu])
def test_hashing_gives_up_when_its_table_is_half_full(rig, hashed):
    rng = np.random.default_rng(0)
    for distinct in around(Hashing.FEWEST_SLOTS // 2):
        rig().check_unique(rng.permutation(np.arange(HASH_FROM, dtype=np.uint16) % distinct))
    assert hashed == [True, True, False]


def test_hashing_gives_up_on_what_only_the_end_holds(hashed):
    keys = random_keys(HASH_FROM, "f4", 10, nans=False)
    keys[-2:] = np.nan
    typical_gpu().check_unique(keys)
    keys[-1000:] = np.arange(1000)
    typical_gpu().check_unique(keys)
    assert hashed == [False, False]


@pytest.mark.parametrize("first", [0.0, -0.0])
def test_a_hashed_zero_has_the_sign_of_its_first_occurrence(first, hashed):
    keys = np.full(HASH_FROM, -first, np.float32)
    keys[:5000], keys[5000] = 1, first
    tiny_gpu().check_unique(keys)
    assert hashed == [True]


def test_values_that_overflow_the_local_table(hashed):
    keys = random_keys(100_000, "i8", 3500)
    tiny_gpu().check_unique(keys)
    tiny_gpu().check_unique(np.sort(keys))
    assert hashed == [True, True]


@pytest.mark.parametrize("stride", [1, 1000, 1 << 16, 1 << 32, 1 << 54, 832_040, 10**9])
def test_evenly_spaced_values_do_not_crowd_the_table(stride, hashed):
    typical_gpu().check_unique(np.arange(HASH_FROM) % 450 * stride)
    assert hashed == [True]


@pytest.mark.parametrize("work", ["hashing", "rows", "radix sort", "unique by sorting"])
@pytest.mark.sweep(one_in=4)
def test_optimised_kernels_with_many_groups_at_once(work):
    rig = typical_gpu(optimize=True)
    if work == "hashing":  # whose groups share a table
        rig.check_unique(random_keys(1_000_003, "f4", 20_000, nans=False))
    elif work == "rows":
        rig.check_sort(random_keys((300, 1000), "f4"))
    elif work == "radix sort":
        rig.check_sort(random_keys(1_000_003, "f4"), descending=True, in_place=True)
    else:
        rig.check_unique(random_keys(1_000_003, "f4"))


@pytest.mark.parametrize(
    ("local_memory", "max_group_size"),
    [(1 << 10, 1024), (32 << 10, 256), (48 << 10, 1024), (32 << 10, 2)],
)
@pytest.mark.filterwarnings("ignore:Overwriting existing generated code")  # from older pyopencl
@pytest.mark.sweep(one_in=3)
def test_kernels_stay_within_the_limits_of_the_device(local_memory, max_group_size):
    rig = Rig("gpu", compute_units=2, local_memory=local_memory, max_group_size=max_group_size)
    rig.check_unique(random_keys(4000, "i8"))
    rig.check_unique(random_keys(HASH_FROM, "i8", 20))
    asked = library("pyopencl").kernel_work_group_info
    for module in rig.built.values():
        for kernel in module.all_kernels():
            (device,) = module.devices
            used = kernel.get_work_group_info(asked.LOCAL_MEM_SIZE, device)
            size = kernel.get_work_group_info(asked.COMPILE_WORK_GROUP_SIZE, device)[0]
            assert used <= local_memory
            assert size <= max_group_size


@pytest.mark.parametrize("dtype", EACH_WIDTH)
def test_scratch_stays_within_its_bounds(dtype):
    engine = Rig("gpu", compute_units=132, local_memory=48 << 10, max_group_size=1024).engine
    dtype = np.dtype(dtype)
    for size in (50_000, 65_536, 10**6, 10**8, 2**31 + 5, 2**32):
        bound = size * (2 * dtype.itemsize + 16)
        assert engine.unique_scratch_bytes(size, dtype, ALL_PARTS) <= bound
        for shape in [(1, size), (100, size)]:
            nbytes = shape[0] * size * dtype.itemsize
            assert engine.sort_scratch_bytes(shape, dtype, True, False) <= 1.1 * nbytes
            assert engine.sort_scratch_bytes(shape, dtype, False, True) <= shape[0] * bound


@pytest.mark.large
def test_more_than_2_to_the_31_keys():
    rig, size = typical_gpu(optimize=True), 2**31 + 12_345
    if rig.context.info.max_allocation < size:
        pytest.skip("the device cannot allocate so much at once")
    keys = np.full(size, 200, np.uint8)
    keys[[5, -3]], keys[-2:] = 255, 7
    source, values = rig.upload(keys), rig.context.empty((1, size), keys.dtype)
    rig.engine.sort(source.reshape((1, size)), values, None, False, Scratch(rig.context))
    keys[5], keys[:2], keys[-3], keys[-2:] = 200, 7, 200, 255
    assert np.array_equal(rig.context.read(values)[0], keys)

    parts = UniqueParts(indices=True, counts=True)
    result = rig.engine.unique(source, parts, Scratch(rig.context))
    rig.expect(result.indices, np.array([size - 2, 0, 5]))
    rig.expect(result.counts, np.array([2, size - 4, 2]))
    runs = RunFinder(rig.context, rig.compiler)
    result = runs.unique(values, None, UniqueParts(counts=True), Scratch(rig.context))
    rig.expect(result.counts, np.array([2, size - 4, 2]))


@pytest.mark.parametrize("dtype", ["u1", "f4", "c16"])
@pytest.mark.sweep(one_in=3)
def test_the_same_source_compiles_as_cuda(dtype):
    rig = typical_gpu.__wrapped__()  # a new one, which has built nothing else
    rig.check_unique(random_keys(5000, dtype))
    rig.check_unique(random_keys(HASH_FROM, dtype, 10, nans=False))
    rig.check_searchsorted(random_keys(9, dtype), random_keys(9, dtype))
    rig.check_sort(random_keys(complex_keys._QUARTERS_FROM, dtype), order=False)
    for text in rig.built:
        assert ".entry" in compile_to_ptx(text, "sm_80", optimize=False)
