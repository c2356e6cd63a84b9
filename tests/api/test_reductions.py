"""Reductions, scans and masks: accuracy, NaNs, and sizes on both sides of every change of plan."""

import math
from contextlib import nullcontext

import numpy as np
import pytest

import devarray as xp
from devarray._engines.host import scan, select, windows
from devarray._engines.kernels import warm_up
from devarray._engines.kernels.compact import COMPACT_SEGMENT
from devarray._engines.kernels.operands import SPECIALIZED_FROM
from devarray._engines.kernels.reduce.tuning import Cpu
from devarray._engines.kernels.scan.tuning import Gpu
from devarray._engines.kernels.walk import CPU_ELEMENTS_PER_GROUP, SHORT_AXIS
from tests.support.arrays import LAYOUTS, assert_close, assert_equal, laid_out, random_array
from tests.support.configurations import on

THRESHOLDS = {
    *(4, SHORT_AXIS, 32, 64, 256, 1024, 2048, 4096, 8192, 2 * scan.SEGMENT, Gpu.LONG_LINE),
    *(COMPACT_SEGMENT, CPU_ELEMENTS_PER_GROUP, SPECIALIZED_FROM, select.BLOCK),
    *(windows.BLOCK_BYTES // 8, windows.DIRECT_BLOCK_BYTES // 8),
}


@pytest.mark.parametrize("threshold", sorted(THRESHOLDS))
def test_sizes_around_each_threshold(device, threshold):
    for size in (threshold - 1, threshold, threshold + 1):
        a = random_array(size, "i8", size)
        a[-1] = np.iinfo("i8").max
        x = xp.to_device(a, device)
        assert_equal(x + x[::-1], a + a[::-1])
        assert_equal(xp.sum(x), a.sum())
        assert_equal(xp.argmax(x), a.argmax())
        assert_equal(xp.cumulative_sum(x), a.cumsum())
        assert_equal(x[x > 0], a[a > 0])


@on("opencl")
@pytest.mark.parametrize("dtype", ["i4", "i8"])
def test_masks_of_every_density(device, dtype):
    a = np.arange(warm_up.LARGE + 37, dtype=dtype)
    x, draws = xp.to_device(a, device), np.random.default_rng(0).random(a.size)
    for density in (0, 0.01, 0.06, 0.07, 0.5, 0.99, 1):
        mask = xp.to_device(draws < density, device)[1:]
        assert_equal(x[1:][mask], a[1:][draws[1:] < density])
        assert_equal(xp.nonzero(mask)[0], np.flatnonzero(draws[1:] < density))


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("shape", [(3, 1100, 17), (700, 2, 130), (33, 15, 600)], ids=str)
@pytest.mark.sweep(one_in=3, not_on=("opencl-gpu-shape",))
def test_every_axis_of_every_layout(device, shape, layout):
    a = random_array(shape, "i8")
    x = laid_out(a, device, layout)
    for axis in range(3):
        others = tuple(other for other in range(3) if other != axis)
        assert_equal(xp.sum(x, axis=axis), a.sum(axis))
        assert_equal(xp.sum(x, axis=others), a.sum(others))
        assert_equal(xp.argmax(x, axis=axis), a.argmax(axis))
        assert_equal(xp.cumulative_sum(x, axis=axis), a.cumsum(axis))


@pytest.mark.parametrize(
    ("shape", "axis"),
    [
        ((2**22,), 0),
        ((2**21, 2), 0),
        ((2**16, 70), 0),
        ((2, 2**21), 1),
        ((2**10, 3, 2**10), (0, 2)),
    ],
    ids=str,
)
@pytest.mark.sweep(one_in=3, not_on=("opencl-gpu-shape",))
def test_float32_sums_stay_accurate_along_every_axis(device, shape, axis):
    # A constant is the worst case, as every addition then rounds the same way.
    x = xp.full(shape, 0.1, dtype=xp.float32, device=device)
    total = xp.sum(x, axis=axis)
    terms = math.prod(shape) // total.size
    assert_close(total, np.full(total.shape, terms * float(np.float32(0.1))), 1e-6)


@pytest.mark.sweep(not_on=("opencl-gpu-shape",))
def test_a_float32_sum_keeps_growing_past_its_last_whole_number(device):
    ones = xp.broadcast_to(xp.ones((), dtype=xp.float32, device=device), (2**24 + 2**20,))
    assert float(xp.sum(ones)) == 2**24 + 2**20
    assert float(xp.mean(ones)) == 1


@pytest.mark.parametrize("shape", [(1_000_003,), (100_003, 40)], ids=str)
@pytest.mark.sweep(not_on=("opencl-gpu-shape",))
def test_float32_running_sums_do_not_drift(device, shape):
    x = xp.full(shape, 0.1, dtype=xp.float32, device=device)
    exact = np.full(shape, np.float32(0.1), np.float64).cumsum(0)
    assert_close(xp.cumulative_sum(x, axis=0), exact, 1e-5)


@pytest.mark.parametrize("shape", [(2**21 + 5,), (70, 1023), (70, 1024), (3, 2049)], ids=str)
@pytest.mark.sweep(not_on=("opencl-gpu-shape",))
def test_float32_sums_of_products_stay_accurate(device, shape):
    a = np.abs(random_array(shape, "f4"))
    tenth = xp.full(shape, 0.1, dtype=xp.float32, device=device)
    exact = a.sum(-1, "f8") * float(np.float32(0.1))
    assert_close(xp.vecdot(xp.to_device(a, device), tenth), exact, 1e-6)
    assert_close(xp.fuse(lambda x: xp.sum(x * 0.1, axis=-1))(xp.to_device(a, device)), exact, 5e-6)


def test_running_sums_down_more_columns_than_a_block_holds(main_device):
    a = random_array((520, 2100), "i8")
    assert_equal(xp.cumulative_sum(xp.to_device(a, main_device), axis=0), a.cumsum(0))


@pytest.mark.parametrize("shape", [(3,), (300_000,), (9000, 20)])
def test_a_running_sum_of_negative_zeros_keeps_their_sign(device, shape):
    a = np.full(shape, -0.0, np.float32)
    a[-2] = 0
    sums = xp.to_host(xp.cumulative_sum(xp.to_device(a, device), axis=0))
    np.testing.assert_array_equal(np.signbit(sums), np.signbit(a.cumsum(0)))


@pytest.mark.parametrize("shape", [(2,), (2, 40)])
@pytest.mark.sweep(one_in=3)
def test_a_complex_running_product_starts_from_its_first_element(device, shape):
    for factor in (1 + 2j, complex(1, 0.0), complex(1, -0.0)):  # a 1 in the data is multiplied
        a = np.full(shape, factor, np.complex64)
        a[0] = np.inf
        products = xp.to_host(xp.cumulative_prod(xp.to_device(a, device), axis=0))
        with np.errstate(invalid="ignore"):
            np.testing.assert_array_equal(products.view("f4"), a.cumprod(0).view("f4"))


def test_a_float_sum_repeats_exactly(device):
    x = xp.to_device(random_array(1_500_001, "f4"), device)
    assert len({float(xp.sum(x)) for _ in range(5)}) == 1


@pytest.mark.parametrize("name", ["var", "std"])
def test_ddof_is_another_name_for_the_correction(name):
    a = random_array((4, 3), "f8")
    x, ours = xp.to_device(a, "cpu"), getattr(xp, name)
    assert_close(ours(x, axis=0, ddof=1.5), getattr(np, name)(a, axis=0, ddof=1.5), 1e-14)
    with pytest.raises(ValueError, match="not both"):
        ours(x, ddof=1, correction=1)
    with pytest.raises(TypeError, match="ddof must be a number"):
        ours(x, ddof="1")


def test_variance_survives_a_large_mean(device):
    a = random_array(5000, "f4") + np.float32(1e4)
    assert_close(xp.var(xp.to_device(a, device)), a.astype("f8").var(), 1e-4)


@pytest.mark.parametrize("shape", [(9,), (200_003,), (3000, 50)], ids=str)
@pytest.mark.sweep(one_in=3)
def test_infinities_and_nans_reach_the_result(device, shape):
    for position in (0, shape[0] // 2, shape[0] - 1):
        for special in (np.inf, np.nan):
            a = np.ones(shape, "f4")
            a[position] = a[-1] = special
            x = xp.to_device(a, device)
            for name in ("sum", "max", "min", "argmax", "argmin", "cumulative_sum"):
                assert_equal(getattr(xp, name)(x, axis=0), getattr(np, name)(a, axis=0))


@pytest.mark.sweep(not_on=("opencl-gpu-shape",))
def test_extremes_equal_to_the_dtypes_limit_are_found(device):
    for value, dtype in ((-np.inf, "f4"), (-(2**63), "i8")):
        x = xp.full((70_000, 2), value, dtype=np.dtype(dtype), device=device)
        assert xp.argmax(x).item() == 0 and xp.argmax(x, axis=0).tolist() == [0, 0]
        assert xp.max(x).item() == value


@pytest.mark.sweep(not_on=("opencl-gpu-shape",))
def test_narrow_integers_widen_before_they_are_added(device):
    for value, dtype in ((-77, xp.int8), (250, xp.uint8)):
        x = xp.full(140_003, value, dtype=dtype, device=device)
        assert int(xp.sum(x)) == value * x.size
        assert xp.cumulative_sum(x, include_initial=True).tolist() == list(
            range(0, value * (x.size + 1), value)
        )


def test_bools_and_complex_numbers_have_extremes_as_in_numpy(main_device):
    for dtype in (bool, "c8"):
        a = np.round(random_array((40, 30), dtype)).astype(dtype)
        for name in ("max", "min", "argmax", "argmin"):
            assert_equal(
                getattr(xp, name)(xp.to_device(a, main_device), axis=1),
                getattr(np, name)(a, axis=1),
            )


@pytest.mark.parametrize("density", [0, 0.001, 1])
def test_masks_that_keep_nothing_little_or_everything(device, density):
    flags = np.random.default_rng(0).random((300, 1001)) < density
    for ours, theirs in zip(xp.nonzero(xp.to_device(flags, device)), flags.nonzero(), strict=True):
        assert_equal(ours, theirs)
    assert_equal(xp.count_nonzero(xp.to_device(flags, device), axis=0), flags.sum(0))


@pytest.mark.parametrize("length", [3, 7, 8, 11, 15, 16, 40, 64, 200])
def test_a_rows_sum_on_the_host_does_not_depend_on_the_number_of_rows(length):
    rows = xp.to_device(random_array((2000, length), xp.float64), "cpu")
    assert_equal(xp.sum(rows, axis=1)[:20], xp.to_host(xp.sum(rows[:20], axis=1)))


@on("opencl")
@pytest.mark.parametrize("length", [3, 4, 7, 11, 40, 200, 256, 257, 5000, 70_000])
def test_a_rows_sum_in_the_cpu_shape_does_not_depend_on_the_number_of_rows(device, length):
    rows = xp.to_device(random_array((SPECIALIZED_FROM // length + 20, length), "f4"), device)
    sums = xp.to_host(xp.sum(rows, axis=1))
    for kernels in (nullcontext, warm_up.skipped):  # stand-ins, and then the sums' own
        with kernels():
            assert xp.sum(rows[0, :]).item() == sums[0]
            for count in (2, 20, Cpu.FOLDED_FROM // length + 1):
                assert_equal(xp.sum(rows[:count, :], axis=1), sums[:count])


@on("cpu")
def test_sums_of_strided_products_are_as_accurate_as_other_sums(device):
    tenth, count = np.float32(0.1), 100_000
    x = xp.full(count, tenth, device=device)
    for factor in (x[::-1], xp.broadcast_to(x[0], x.shape), tenth):
        total = xp.fuse(lambda a, b: xp.sum(a * b))(x, factor)
        assert float(total) == pytest.approx(count * float(tenth) ** 2, rel=1e-6)
