"""`matmul`, `@`, `tensordot` and `vecdot`, against NumPy: exact, or in higher precision."""

import numpy as np
import pytest
from numpy.exceptions import AxisError

import devarray as xp
import devarray.numpy as dnp
from devarray._engines.kernels.matmul.tuning import LONGEST_SPAN, SHORTEST_SPAN, THIN_SIDE
from tests.support.arrays import DTYPES, LAYOUTS, assert_equal, laid_out, random_array
from tests.support.configurations import on


def assert_product(result, function, a, b, **options):
    """Check floats to a few roundings of the sum of the terms' sizes, and the rest exactly."""
    dtype = np.result_type(a, b)
    if dtype.kind not in "fc":
        assert_equal(result, function(a, b, **options))
        return
    expected = function(a.astype(np.clongdouble), b.astype(np.clongdouble), **options)
    bound = (
        8 * np.finfo(dtype).eps * function(abs(a.astype(dtype)), abs(b.astype(dtype)), **options)
    )
    assert (result.shape, result.dtype) == (expected.shape, dtype)
    assert np.all(abs(xp.to_host(result) - expected) <= bound)


def check_matmul(device, shape1, shape2, dtype, layouts=("contiguous", "contiguous")):
    a, b = random_array(shape1, dtype, 1), random_array(shape2, dtype, 2)
    if a.dtype == bool:  # sparse enough for both outcomes
        a = a & (random_array(shape1, "u1", 3) < 16)
    result = laid_out(a, device, layouts[0]) @ laid_out(b, device, layouts[1])
    assert result.device == device
    assert_product(result, np.matmul, a, b)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_every_dtype_keeps_its_arithmetic(main_device, dtype):
    check_matmul(main_device, (35, 40), (40, 70), dtype)
    check_matmul(main_device, (3, 40), (40,), dtype)


@on("opencl-cpu-shape")
def test_complex_products_where_blas_cannot_reach_the_memory(device):
    check_matmul(device, (35, 40), (40, 70), "c16")


@pytest.mark.parametrize("dtype", ["f4", "i4"])
def test_sizes_around_tile_edges(device, dtype):
    for rows, depth, columns in [
        (1, 1, 1),
        (THIN_SIDE, 9, 100),
        (THIN_SIDE + 1, 1, 100),
        (16, 7, 16),
        (16, 15, 17),
        (63, 16, 65),
        (64, 17, 64),
        (65, 127, 63),
        (127, 128, 20),
        (129, 129, 130),
        (17, SHORTEST_SPAN + 1, 17),
    ]:
        check_matmul(device, (rows, depth), (depth, columns), dtype)


@on("cpu")
def test_results_large_enough_for_threads(device):
    check_matmul(device, (3, 257, 9), (3, 9, 383), "f4", ("transposed", "reversed"))
    check_matmul(device, (3, 40, 700), (3, 700, 130), "i4", ("strided", "transposed"))
    check_matmul(device, (5, 300, 200), (5, 200, 4), "i4")


@on("opencl-gpu-shape", "opencl-cpu-shape")
@pytest.mark.sweep(not_on=("opencl-gpu-shape",))
def test_long_sums_are_split_and_lose_no_terms(device):
    depth = 2 * LONGEST_SPAN + 3
    a = xp.broadcast_to(xp.ones((2, 17, 1), dtype=xp.float32, device=device), (2, 17, depth))
    assert_equal(a @ a.mT, np.full((2, 17, 17), depth, "f4"))


@pytest.mark.parametrize("first", LAYOUTS)
@pytest.mark.parametrize("dtype", ["f4", "i4"])
def test_any_layout(device, dtype, first):
    for second in LAYOUTS:
        check_matmul(device, (2, 33, 37), (2, 37, 34), dtype, (first, second))
        check_matmul(device, (33, 37), (37,), dtype, (first, second))


@pytest.mark.parametrize(
    ("shape1", "shape2"),
    [
        ((5,), (5,)),
        ((5,), (2, 5, 3)),
        ((2, 3, 5), (5,)),
        ((4, 20, 5), (1, 1, 5, 30)),
        ((20, 5), (3, 5, 30)),
        ((2, 1, 20, 5), (3, 5, 30)),
        ((1000, 3, 3), (1000, 3, 3)),
        ((0,), (0,)),
        ((3, 0), (0, 4)),
        ((0, 3), (3, 4)),
        ((0, 2, 3), (3, 4)),
    ],
)
def test_vectors_batches_and_empties(device, shape1, shape2):
    check_matmul(device, shape1, shape2, "f4")


def test_many_batch_axes_that_cannot_be_merged(main_device):
    check_matmul(main_device, (2, 1, 2, 1, 2, 17, 2), (2, 1, 2, 1, 2, 17), "i4")


def test_infinities_meet_no_padding(device):
    a, b = np.ones((20, 19), "f4"), np.ones((19, 21), "f4")
    a[0, -1], b[-1, 3], a[5, 5] = np.inf, -np.inf, np.nan
    expected = np.full((20, 21), 19, "f4")
    expected[0], expected[:, 3], expected[5] = np.inf, -np.inf, np.nan
    assert_equal(xp.to_device(a, device) @ xp.to_device(b, device), expected)


@pytest.mark.parametrize("dtype", ["f4", "f8", "c8"])
@pytest.mark.parametrize(("length", "width"), [(3000, 5), (140_000, 5), (3000, 40), (300, 200)])
def test_overlapping_windows_times_a_vector(dtype, length, width):
    line, weights = random_array(length + 1, dtype, 1), random_array(width, dtype, 2)
    x, w = xp.to_device(line, "cpu"), xp.to_device(weights, "cpu")
    windows = dnp.lib.stride_tricks.sliding_window_view(x[1:], width)
    expected = np.lib.stride_tricks.sliding_window_view(line[1:], width)
    assert_product(windows @ w[::-1], np.matmul, expected, weights[::-1])
    x[100] = np.nan
    spoilt = np.flatnonzero(np.isnan(xp.to_host(windows @ w)))
    assert spoilt.tolist() == list(range(max(100 - width, 0), 100))


def test_mixed_dtypes_promote(main_device):
    a, b = random_array((4, 5), "i1"), random_array((5, 3), "f4")
    x1, x2 = xp.to_device(a, main_device), xp.to_device(b, main_device)
    assert_product(x1 @ x2, np.matmul, a, b)
    assert_product(xp.vecdot(x1[0], x2[:, 0]), np.vecdot, a[0], b[:, 0])


@on("opencl-float32")
def test_products_need_no_float64(device):
    check_matmul(device, (35, 40), (40, 70), "c8")
    mixed = xp.ones((2, 3), dtype=xp.int64, device=device) @ xp.ones(3, device=device)
    assert_equal(mixed, np.full(2, 3, "f4"))


def test_in_place_product_reads_its_operand_first(device):
    a = random_array((20, 20), "i4")
    x = alias = xp.to_device(a, device)
    x @= x.T
    assert x is alias
    assert_equal(x, a @ a.T)


@on("opencl-strict-fine")
def test_blas_waits_for_whatever_still_reads_the_memory_of_its_result(device):
    a = random_array((8, 8), "f4")
    x = xp.to_device(a, device)
    with xp.Stream(device) as stream:
        double = x + x
        stream.record().wait()
        quadruple = double + double
        del double  # the product takes its block
        x @ x
    assert_equal(quadruple, 4 * a)


def test_numpy_operand_on_the_left():
    a = random_array((2, 3), "i4")
    assert_equal(a @ xp.to_device(a.T, "cpu"), a @ a.T)


def test_refused_in_place_product_changes_nothing(device):
    x = xp.ones((2, 3), dtype=xp.int32, device=device)
    with pytest.raises(ValueError, match=r"matmul: the result has shape \(2, 1\)"):
        x @= x.T[:, :1]
    with pytest.raises(TypeError, match="matmul: the result is float64"):
        x @= xp.ones((3, 3), device=device)
    frozen = xp.broadcast_to(x[0], (3, 3))
    with pytest.raises(ValueError, match="read-only"):
        frozen @= frozen
    assert_equal(x, np.ones((2, 3), "i4"))


@pytest.mark.parametrize(
    ("shape1", "shape2", "axes"),
    [
        ((), (), 0),
        ((2, 3), (4,), 0),
        ((2, 3, 4), (4, 5), 1),
        ((20, 3, 4), (3, 4, 21), 2),
        ((3, 2, 4), (4, 5, 3), ([0, -1], [2, 0])),
        ((3, 2), (4, 3), (0, 1)),
        ((2, 0), (0, 3), 1),
    ],
)
def test_tensordot(device, shape1, shape2, axes):
    a, b = random_array(shape1, "f4", 1), random_array(shape2, "f4", 2)
    result = xp.tensordot(laid_out(a, device, "strided"), xp.to_device(b, device), axes=axes)
    assert_product(result, np.tensordot, a, b, axes=axes)


@pytest.mark.parametrize("dtype", ["bool", "i1", "f4", "c8"])
def test_vecdot_conjugates_and_broadcasts(main_device, dtype):
    for shape1, shape2, axis in [((7,), (7,), -1), ((2, 7, 1), (7, 3), -2), ((3, 0), (0,), -1)]:
        a, b = random_array(shape1, dtype, 1), random_array(shape2, dtype, 2)
        x1, x2 = laid_out(a, main_device, "reversed"), xp.to_device(b, main_device)
        assert_product(xp.vecdot(x1, x2, axis=axis), np.vecdot, a, b, axis=axis)


def test_vecdot_of_millions_of_terms_does_not_drift(device):
    x = xp.full(3_000_000, 0.1, dtype=xp.float32, device=device)
    assert float(xp.vecdot(x, x)) == pytest.approx(x.size * float(x[0]) ** 2, rel=2e-6)


@pytest.mark.parametrize(
    ("function", "shape1", "shape2", "options", "error"),
    [
        (xp.matmul, (), (2,), {}, ValueError),
        (xp.matmul, (2, 3), (2, 3), {}, ValueError),
        (xp.matmul, (2, 1), (3,), {}, ValueError),
        (xp.matmul, (2, 2, 2), (3, 2, 2), {}, ValueError),
        (xp.matmul, (2**40, 0), (0, 2**40), {}, ValueError),
        (xp.tensordot, (2, 3), (2, 3), {"axes": 1}, ValueError),
        (xp.tensordot, (2, 2), (2, 2), {"axes": -1}, ValueError),
        (xp.tensordot, (2, 2), (2, 2), {"axes": 10**12}, AxisError),
        (xp.tensordot, (2, 2), (2, 2), {"axes": 1.0}, TypeError),
        (xp.tensordot, (2, 2), (2, 2), {"axes": ([0, 0], [0, 1])}, ValueError),
        (xp.tensordot, (2, 2), (2, 2), {"axes": ([0], [0, 1])}, ValueError),
        (xp.tensordot, (2, 2), (2, 2), {"axes": ([0],)}, ValueError),
        (xp.tensordot, (1,) * 40, (1,) * 40, {"axes": 0}, ValueError),
        (xp.vecdot, (3,), (1,), {}, ValueError),
        (xp.vecdot, (2, 3), (3,), {"axis": -2}, AxisError),
        (xp.vecdot, (2, 3), (4, 3), {}, ValueError),
    ],
)
def test_bad_shapes_are_refused_by_name(function, shape1, shape2, options, error):
    with pytest.raises(error, match=f"^{function.__name__}: "):
        function(xp.empty(shape1), xp.empty(shape2), **options)


@on("opencl")
@pytest.mark.parametrize("function", [xp.matmul, xp.tensordot, xp.vecdot, xp.linalg.solve])
def test_mixed_devices_are_refused(device, function):
    with pytest.raises(ValueError, match="x1 is on opencl:0 but x2 is on cpu"):
        function(xp.empty((2, 2), device=device), xp.empty((2, 2), device="cpu"))
