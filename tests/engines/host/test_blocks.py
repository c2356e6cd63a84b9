"""The host's ways through large maps and reductions, against NumPy on whole arrays."""

import tracemalloc
from itertools import product

import numpy as np
import pytest

import devarray as xp
from devarray._engines.host import blocks, copy, map, pairwise, reduce, select, windows
from tests.support.arrays import assert_equal
from tests.support.deferral import NEVER, deferring
from tests.support.threads import host_threads

CPU = xp.Device("cpu")
SIZES = [map.AT_ONCE_BYTES // 4 + 1, 3 * windows.BLOCK_BYTES // 4 + 77]
WIDTHS = [2, copy.FEW_COLUMNS, copy.FEW_COLUMNS + 1, blocks.SHORT_RUN - 1, blocks.SHORT_RUN]


@pytest.fixture(autouse=True)
def fused_in_three_threads():
    with host_threads(3), deferring(CPU, 1):
        yield


def numbers(*shape, dtype="f4"):
    """Their sums are exact in any order."""
    return np.random.default_rng(shape).integers(-9, 10, shape, "i1").astype(dtype)


def agrees(compute, *arrays):
    ours = [xp.to_device(a, CPU) for a in arrays]
    theirs = [a.copy() for a in arrays]
    with np.errstate(all="ignore"):
        assert_equal(compute(xp, *ours), compute(np, *theirs))
    for x, a in zip(ours, theirs, strict=True):
        assert_equal(x, a)


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("width", WIDTHS)
def test_short_runs_are_broadcast_and_sliced(size, width):
    a = numbers(size // width + 1, width)
    agrees(lambda m, x: x - x[1], a)
    agrees(lambda m, x: x[:, -1:] - x, a)
    agrees(lambda m, x: (x[::-1, ::-1] - x[0, ::-1]) * x[:, :1] + x[:, :1] * x[2, 1], a)
    agrees(lambda m, x: m.where(x[:, :1] > 0, x[0], x), a)
    agrees(lambda m, x: m.asarray(m.broadcast_to(x[0], x.shape), copy=True), a)


@pytest.mark.parametrize(
    ("count", "centres", "width"), [(4001, 8, 16), (9001, 11, 3), (7, 900, 50)]
)
@pytest.mark.parametrize("axis", [None, 0, 1, 2, (1, 2)])
def test_all_pairs_are_reduced_unstored(count, centres, width, axis):
    pair = numbers(count, width) % 3, numbers(centres, width) % 3
    agrees(lambda m, x, c: m.sum((x[:, None, :] - c) ** 2, axis=axis), *pair)


@pytest.mark.parametrize(
    "shape", [(300, 201), (1100, 350), (40, 41, 42), (90, 70, 60), (9000, 6), (3, 200, 180)]
)
def test_a_stencil_leaves_the_edges_alone(shape):
    inside = (slice(1, -1),) * len(shape)
    before, after = (*inside[1:], slice(None, -2)), (slice(2, None), *inside[1:])

    def step(m, x, y):
        y[inside] = 0.5 * (x[before] + x[after]) - x[inside] * x[(1,) * x.ndim]
        x[inside] -= 2 * (y[after] - y[before])
        x[inside] += 2 * (x[after] - x[before])
        return x[before] * 2 > y[after]

    a = numbers(*shape, dtype="f8")
    a[..., 0], a[..., -1] = np.nan, np.inf
    agrees(step, a, -a)


@pytest.mark.parametrize("size", SIZES)
def test_an_output_that_is_an_operand_is_written_last(size):
    def update(m, x, y):
        x += (y * y - 1) * y
        y[::2] *= x[::2] * 2 + 1
        return x

    agrees(update, numbers(size), numbers(size)[::-1].copy())


@pytest.mark.parametrize("size", [blocks.CONSTANTS_TILED_FROM - 1, blocks.CONSTANTS_TILED_FROM])
def test_bounds_that_are_scalars(size):
    a = numbers(size)
    a[::1001] = np.nan
    agrees(lambda m, x: m.minimum(m.maximum(x, -2), x[1]) * x[1], a)


def test_a_scalar_bound_takes_the_memory_of_a_window_and_not_of_its_rows():
    a = numbers(256, 8191, dtype="f8")
    x, y, out = (xp.asarray(v, device=CPU, copy=True) for v in (a, a.T.copy(), a))
    with host_threads(1):
        for _ in range(2):  # the first leaves its buffers for the second
            tracemalloc.start()
            out[...] = xp.maximum(x + y.T, 1.0)
            found, peak = np.asarray(out), tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
    assert np.array_equal(found, np.maximum(a + a, 1))
    assert peak < a.nbytes / 8


@pytest.mark.parametrize("size", [3, windows.BLOCK_BYTES // 4])
def test_joining_widens_a_signalling_nan_without_a_warning(size):
    nans = xp.asarray(np.full(size, 0x7F800001, "u4").view("f4"), device=CPU)
    assert xp.isnan(xp.concat([nans, xp.zeros(1, device=CPU)])).tolist() == [True] * size + [False]


@pytest.mark.parametrize("dtype", ["f4", "f8", "c8"])
def test_the_sum_of_a_row_does_not_depend_on_the_other_rows(dtype):
    rng = np.random.default_rng(0)
    lengths = (pairwise.SEGMENTED_FROM - 1, pairwise.SEGMENTED_FROM, windows.BLOCK_BYTES // 4 + 1)
    for width in (1, 2, 3, 4, 7, 8, 9, 15, 16, 40, 256, 257, reduce.AT_ONCE, *lengths):
        a = rng.random((300 if width < 1000 else 5, 2 * width), "f4").astype(dtype) / 3
        a[1] = -a[1] * 0
        for x in (xp.to_device(a, CPU)[:, :width], xp.to_device(a, CPU)[:, ::-2]):
            x = xp.concat([x] * (15 if width < 16 else 1)) if x.strides[1] > 0 else x
            sums = xp.to_host(xp.sum(x, axis=1))
            assert xp.to_host(xp.sum(x[:3], axis=1)).tobytes() == sums[:3].tobytes()
            assert xp.to_host(xp.sum(x[2])).tobytes() == sums[2].tobytes()


@pytest.mark.parametrize("dtype", ["?", "i1", "i2", "f4", "i8"])
def test_short_rows_are_reduced(dtype):
    for width in (2, 7, 8, 15, 16, 19, 63, 64, 67, 127, 128):
        a = numbers(2, 300, width).astype(dtype)
        a[1, ::3, -1] = np.nan if dtype == "f4" else 0
        agrees(lambda m, x: m.max(x, axis=2), a)
        agrees(lambda m, x: m.min(x[:, ::-1, 1:], axis=2), a)
        agrees(lambda m, x: m.sum(x, axis=2), a)
        agrees(lambda m, x: m.argmin(x[0], axis=1), a)
        agrees(lambda m, x: m.argmax(x, axis=2), a)


@pytest.mark.parametrize("rows", [9001, 83_011])
def test_long_reductions_take_every_term_once(rows):
    a = numbers(rows, 40)
    a[-1, 1], a[-2, 2] = 10, np.nan

    def reduce(m, x):
        return m.concat([m.sum(x, axis=0), m.max(x, axis=0), m.sum(x[:-2] * 2)[None]])

    agrees(reduce, a)


def test_many_columns_are_stacked():
    agrees(lambda m, x: m.stack([x[n % 3] for n in range(19)], axis=1), numbers(3, 40_001))


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_long_sums_keep_their_accuracy(dtype):
    x = xp.full(1_000_003, 0.1, dtype=dtype, device=CPU)
    tenth, close = float(x[0]), 3 * float(np.finfo(dtype).eps)
    assert float(xp.sum(x)) == pytest.approx(tenth * x.size, rel=close)
    assert float(xp.vecdot(x, x)) == pytest.approx(tenth**2 * x.size, rel=close)
    assert float(xp.sum(x[1::2])) == pytest.approx(tenth * (x.size // 2), rel=close)


def test_a_float_sum_has_the_same_bits_unstored_and_in_any_number_of_threads():
    a = xp.to_device(np.random.default_rng(0).random((70, 9001), "f4"), CPU)
    for x, axis in product((a, a.T, xp.reshape(a, (-1, 70))), (None, 0, 1)):
        fused = xp.to_host(xp.sum(x * x[0] - x[:, :1], axis=axis))
        with deferring(CPU, NEVER), host_threads(1):
            assert_equal(xp.sum(x * x[0] - x[:, :1], axis=axis), fused)


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", "c8"])
def test_a_function_has_the_same_bits_fused_in_any_layout(dtype):
    x = xp.to_device(np.random.default_rng(0).random((230, 701), "f4").astype(dtype), CPU)
    for view in (x[:, ::2], x[:, ::2].T, x[:, 1:90], xp.broadcast_to(x[:, :1], (230, 350))):
        fused = xp.to_host(xp.exp(view) * 2)
        with deferring(CPU, NEVER):
            assert_equal(xp.exp(view) * 2, fused)


def masks(size):
    rng = np.random.default_rng(0)
    for share in (0, 0.001, 0.09, 0.5, 1):
        yield rng.random(size, "f4") < share
    for run in (10, 300):
        yield (rng.random(size // run + 1) < 0.6).repeat(run)[:size]
    yield np.arange(size) >= size - 3


@pytest.mark.parametrize("size", [select.BLOCK - 1, select.BLOCK + 5, 9 * select.BLOCK + 3])
def test_masks_of_any_pattern_select(size):
    a = np.arange(size + 1, dtype="f4")
    for mask in masks(size + 1):
        agrees(lambda m, x, flags: x[1:][flags[1:]], a, mask)
        agrees(lambda m, flags: m.nonzero(flags[1:])[0], mask)


@pytest.mark.parametrize("dtype", ["?", "i2", "f4", "f8", "c16"])
def test_masks_of_any_pattern_choose(dtype):
    a = numbers(2, 20_000).astype(dtype)
    if a.dtype.kind in "fc":
        a[:, ::7], a[:, 1::7] = -0.0, np.nan
    zero, one = np.zeros((), dtype).item(), np.ones((), dtype).item()

    def choose(m, x, y, flags):
        chosen = [m.where(flags, *pair) for pair in ((x, y), (zero, y), (x, zero), (one, y))]
        chosen += [m.where(flags, x * y, y), m.where(flags, x, x * y), m.where(~flags, x * y, zero)]
        chosen = m.stack(chosen)
        x[flags] = zero
        y[flags] = one
        y[...] = m.where(flags, y, y)
        return chosen

    for mask in masks(a.shape[1]):
        agrees(choose, *a, mask)
