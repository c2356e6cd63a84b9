"""Tall arrays of short rows, for which both engines have paths of their own."""

from unittest import mock

import numpy as np
import pytest

import devarray as xp
from devarray._engines.kernels import warm_up
from devarray._engines.kernels.map.tuning import Cpu
from tests.support.arrays import assert_equal

SIZE = 300_000  # large enough for a kernel compiled for the layout, and for several blocks
# Other configurations take their usual paths here, and compile many programs to do so.
pytestmark = pytest.mark.sweep(one_in=1, only_on=("opencl",))
WIDTHS = [2, 3, 4, 5, 8, 9, 16, 40, 63, 127, 128, 255]


def whole_numbers(width, dtype="f4"):
    """Their sums are exact in any order, and their extremes tie."""
    return np.random.default_rng(width).integers(-9, 10, (SIZE // width + 1, width)).astype(dtype)


def agrees(device, compute, *arrays):
    with np.errstate(all="ignore"):
        assert_equal(compute(xp, *(xp.to_device(a, device) for a in arrays)), compute(np, *arrays))


def test_rows_and_columns_are_broadcast(device):
    for width in WIDTHS:
        a = whole_numbers(width)
        agrees(device, lambda m, x: x[1:] - x[0, ::-1], a)
        agrees(device, lambda m, x: x - x[::-1, 1:2], a)


@pytest.mark.parametrize("width", [3, 40])
def test_a_chain_is_whole_on_its_stand_in_and_on_its_own_kernel(device, width):
    """Between these sizes the two walk the rows differently."""
    a = whole_numbers(width)[: (Cpu.CHAINS_SPECIALIZED_FROM + warm_up.LARGE) // 2 // width]
    x = xp.to_device(a, device)
    chain = xp.fuse(lambda x: x[0, 1, ...] * (x - x[1]))
    for stands_in in (True, False):
        with mock.patch.object(warm_up.Allowance, "covers", return_value=stands_in):
            assert_equal(chain(x), a[0, 1] * (a - a[1]))


def test_part_of_each_row_is_read_and_written(device):
    for width in WIDTHS[1:]:
        a = whole_numbers(width)
        x, y = xp.to_device(a, device), xp.to_device(a, device)
        x[:, 1:] = y[::-1, :-1]
        a[:, 1:] = a[::-1, :-1].copy()
        assert_equal(x, a)


@pytest.mark.parametrize("axis", [0, 1])
def test_sums_take_every_term_once(device, axis):
    for width in WIDTHS[1:2] + WIDTHS[3:]:
        agrees(device, lambda m, x: m.sum(x, axis=axis), whole_numbers(width))


@pytest.mark.parametrize("axis", [0, 1])
def test_the_first_extreme_or_nan_is_found(device, axis):
    for width in WIDTHS[3:]:
        a = whole_numbers(width)
        a[5] = np.inf
        agrees(device, lambda m, x: m.argmin(x, axis=axis), a)
        a[[7, 7, -1], [1, 4, -1]] = np.nan
        agrees(device, lambda m, x: m.argmin(x, axis=axis), a)


@pytest.mark.parametrize("dtype", ["?", "i1", "u2", "i8", "f2", "f4", "f8", "c8"])
@pytest.mark.parametrize("name", ["sum", "prod", "max", "argmax", "any", "count_nonzero"])
@pytest.mark.parametrize(("width", "axis"), [(2, 1), (4, 1), (7, 1), (21, 1), (21, 0)])
@pytest.mark.sweep(one_in=15, only_on=("opencl",))
def test_every_reduction_of_every_kind(device, name, dtype, width, axis):
    a = whole_numbers(width, "i1")
    a = (np.where(a < 0, -1, 1) if name == "prod" else a * (a % 4 == 0)).astype(dtype)
    agrees(device, lambda m, x: getattr(m, name)(x, axis=axis), a)


@pytest.mark.parametrize("axis", [1, 2, (0, 1)])
@pytest.mark.parametrize("key", [np.s_[:, 1:], np.s_[::-1, :, :0:-1], np.s_[..., ::2]], ids=str)
@pytest.mark.sweep(one_in=2, only_on=("opencl",))
def test_stacks_of_views(device, axis, key):
    a = np.random.default_rng(0).integers(-9, 10, (5, 4001, 18)).astype("f4")
    agrees(device, lambda m, x: m.sum(x[key], axis=axis), a)
    agrees(device, lambda m, x: x[key] * x[key][:, :1] + x[key][:1, :, :1], a)


def test_a_column_sum_keeps_its_accuracy(device):
    x = xp.full((1_000_000, 3), 0.1, dtype=xp.float32, device=device)
    np.testing.assert_allclose(xp.to_host(xp.sum(x, axis=0)), 1e5, rtol=2e-6)


def test_rows_of_any_size_are_gathered(device):
    for width in [2, 3, 5, 12, 16, 31, 33, 64, 65, 160, 1024, 1025]:
        a = whole_numbers(width + 3, "i1")
        picks = np.random.default_rng(0).integers(-len(a), len(a), 3 * len(a))
        agrees(device, lambda m, x, i: m.take(x[::-1, 2:-1], i, axis=0), a, picks)


@pytest.mark.parametrize(
    "dtype", ["f4", pytest.param("f8", marks=pytest.mark.sweep(one_in=2, only_on=("opencl",)))]
)
@pytest.mark.parametrize("width", [3, 16, 27])
def test_thin_products(device, dtype, width):
    a = np.random.default_rng(0).integers(-3, 4, (16_411, 70)).astype(dtype)
    agrees(device, lambda m, x: x @ x[:width, :].T, a)
    agrees(device, lambda m, x: x[::-1, :].T @ x[:, :width], a)
    agrees(device, lambda m, x: x[:width, ::-1] @ x.T, a)
    agrees(device, lambda m, x: x[:, :30] @ m.stack([x[:30, :width], x[30:60, :width]]), a)


def test_a_shallow_product_fills_its_result(device):
    a = np.random.default_rng(0).integers(-3, 4, (1201, 33)).astype("f4")
    agrees(device, lambda m, x: x @ x.T, a)
    agrees(device, lambda m, x: x[:700, :] @ x[::-1, :].T, a)


@pytest.mark.parametrize("shape", [(1100, 37), (37, 20_000)])
def test_a_matrix_times_its_transpose_is_exactly_symmetric(device, shape):
    x = xp.to_device(np.random.default_rng(0).random(shape, "f4"), device)
    gram = xp.to_host(x @ x.T)
    assert np.array_equal(gram, gram.T)


def test_a_tall_matrix_and_a_vector(device):
    a = np.random.default_rng(0).integers(-3, 4, (60_001, 40)).astype("f4")
    agrees(device, lambda m, x: x @ x[0, :], a)
    agrees(device, lambda m, x: x[:, 0] @ x, a)


def test_a_stack_of_tiny_products(device):
    a = np.random.default_rng(0).integers(-9, 10, (3, 30_001, 3, 4)).astype("f4")
    agrees(device, lambda m, x: x @ x.mT[..., ::-2], a)
    agrees(device, lambda m, x: x[:1, ...] @ x.mT[..., :2], a)


def test_a_long_sum_takes_every_term_once(device):
    a = np.random.default_rng(0).integers(-3, 4, (2, 600_011)).astype("f4")
    for axis in (1, None):
        assert_equal(xp.sum(xp.to_device(a, device), axis=axis), np.sum(a, axis=axis))


def test_columns_are_split_and_stacked(device):
    a = np.arange(3 * SIZE, dtype="f4").reshape(-1, 3)
    agrees(device, lambda m, x: m.stack([x[:, 2], x[::-1, 0], x[:, 2]] * 2, axis=-1), a)
    agrees(device, lambda m, x, y: m.concat([x[:, 1:], y[:, :2]], axis=1), a, a.astype("i2"))


def test_each_table_of_a_stack_gets_its_own_row(device):
    tables = np.arange(5 * 1001 * 40, dtype="f4").reshape(5, 1001, 40)
    x = xp.to_device(tables, device)
    assert_equal(x - x[:, 7:8], tables - tables[:, 7:8])
