"""The `linalg` extension, against defining identities and NumPy in double precision."""

from math import inf

import numpy as np
import pytest
from numpy.exceptions import AxisError
from numpy.linalg import LinAlgError

import devarray as xp
from devarray import linalg
from tests.support.arrays import LAYOUTS, assert_close, assert_equal, laid_out, random_array
from tests.support.configurations import on

SQUARE = ["cholesky", "det", "slogdet", "eig", "eigvals", "eigh", "eigvalsh", "inv"]
RECTANGULAR = ["qr", "svd", "svdvals", "pinv", "matrix_rank"]
ITERATIVE = ["eig", "eigvals", "eigh", "eigvalsh", "svd", "svdvals", "pinv", "matrix_rank"]
MATRIX_ORDERS = ["fro", "nuc", 1, -1, 2, -2, inf, -inf]


def widened(host):
    return host.astype(np.result_type(host, "f8"))


def adjoint(host):
    return host.conj().mT


def positive_definite(shape, dtype):
    root = random_array(shape, dtype)
    return root @ adjoint(root) + shape[-1] * np.eye(shape[-1], dtype=dtype)


def assert_near(result, expected):
    """Check to a few hundred roundings of the largest element, in the result's precision."""
    result = xp.asarray(result)
    assert_close(result, expected, 0, 200 * np.finfo(result.dtype).eps * np.max(abs(expected)))


def parts(result):
    return result if isinstance(result, tuple) else (result,)


def check_factors(device, dtype, layout="contiguous"):
    general, tall = random_array((2, 3, 4, 4), dtype), random_array((2, 5, 3), dtype)
    hermitian = positive_definite((2, 4, 4), dtype)
    real, complex_ = np.finfo(dtype).dtype, np.result_type(dtype, 1j)

    def factors(name, host, *dtypes, **options):
        results = parts(getattr(linalg, name)(laid_out(host, device, layout), **options))
        assert [(r.dtype, r.device) for r in results] == [(d, device) for d in dtypes]
        return [xp.to_host(result) for result in results]

    for name, host, *dtypes in [
        ("cholesky", hermitian, dtype),
        ("eigvalsh", hermitian, real),
        ("inv", hermitian, dtype),
        ("det", general, dtype),
        ("slogdet", general, dtype, real),
        ("svdvals", tall, real),
    ]:
        expected = parts(getattr(np.linalg, name)(widened(host)))
        for result, reference in zip(factors(name, host, *dtypes), expected, strict=True):
            assert_near(result, reference)
    (upper,) = factors("cholesky", np.triu(hermitian), dtype, upper=True)
    assert_near(adjoint(upper) @ np.triu(upper), hermitian)
    values, vectors = factors("eigh", hermitian, real, dtype)
    assert_near(vectors * values[..., None, :] @ adjoint(vectors), hermitian)
    values, vectors = factors("eig", general, complex_, complex_)
    assert_near(vectors * values[..., None, :], general @ vectors)
    assert_near(factors("eigvals", hermitian, complex_)[0].prod(-1), np.linalg.det(hermitian))
    for mode, columns in (("reduced", 3), ("complete", 5)):
        q, r = factors("qr", tall, dtype, dtype, mode=mode)
        assert_near(q @ np.triu(r), tall)
        assert_near(adjoint(q) @ q, np.stack([np.eye(columns)] * 2))
        u, s, vh = factors("svd", tall, dtype, real, dtype, full_matrices=mode == "complete")
        assert u.shape == q.shape
        assert_near(u[..., :3] * s[..., None, :] @ vh, tall)


@on("cpu")
@pytest.mark.parametrize("dtype", ["f4", "f8", "c8", "c16"])
def test_factors_satisfy_their_definitions(device, dtype):
    check_factors(device, np.dtype(dtype))


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.sweep(not_on=("opencl-gpu-shape",))
def test_factors_of_any_layout(device, layout):
    check_factors(device, np.dtype("f4"), layout)


def test_results_have_the_standards_field_names():
    x = xp.eye(2)
    assert linalg.eig(x)._fields == linalg.eigh(x)._fields == ("eigenvalues", "eigenvectors")
    assert linalg.qr(x)._fields == ("Q", "R")
    assert linalg.slogdet(x)._fields == ("sign", "logabsdet")
    assert linalg.svd(x)._fields == ("U", "S", "Vh")


@pytest.mark.parametrize("name", SQUARE + RECTANGULAR)
def test_empty_matrices_and_stacks(main_device, name):
    shapes = [(0, 0), (2, 0, 0), (0, 3, 3)] + [(3, 0), (2, 0, 3)] * (name in RECTANGULAR)
    for shape in shapes:
        results = parts(getattr(linalg, name)(xp.empty(shape, dtype="c8", device=main_device)))
        if name == "matrix_rank":
            expected = np.zeros(shape[:-2], "i8")
        else:
            expected = getattr(np.linalg, name)(np.empty(shape, "c8"))
        for result, reference in zip(results, parts(expected), strict=True):
            assert_equal(result, reference)


@pytest.mark.parametrize("dtype", [bool, "i1", "u8"])
@pytest.mark.parametrize("name", ["det", "inv", "svdvals", "pinv", "vector_norm", "matrix_norm"])
def test_integers_are_computed_in_float64(name, dtype):
    host = np.array([[1, 1], [0, 1]], dtype)
    result = getattr(linalg, name)(xp.asarray(host))
    assert result.dtype == xp.float64
    assert_near(result, getattr(np.linalg, name)(host.astype("f8")))


@on("opencl-float32")
def test_nothing_needs_float64(device):
    host = np.array([[2, 1], [1, 3]])
    x = xp.to_device(host, device)
    for name in ("inv", "pinv", "vector_norm"):
        result = getattr(linalg, name)(x)
        assert result.dtype == xp.float32
        assert_near(result, getattr(np.linalg, name)(host))
    assert_near(linalg.solve(x, x), np.eye(2))
    assert linalg.eigvals(x).dtype == xp.complex64


def test_singular_and_indefinite_matrices_raise(device):
    x = xp.asarray([[[1, 0], [0, 1]], [[1, 2], [2, 4]]], dtype=xp.float32, device=device)
    with pytest.raises(LinAlgError, match="inv: a matrix is singular"):
        linalg.inv(x)
    with pytest.raises(LinAlgError, match="solve: a matrix is singular"):
        linalg.solve(x, x)
    with pytest.raises(LinAlgError, match="matrix_power: a matrix is singular"):
        linalg.matrix_power(x, -1)
    with pytest.raises(LinAlgError, match="cholesky: a matrix is not positive definite"):
        linalg.cholesky(x)
    assert_equal(linalg.slogdet(x).logabsdet, np.array([0, -inf], "f4"))


@pytest.mark.parametrize("value", [np.nan, inf])
def test_non_finite_input_never_reaches_an_iteration(main_device, value, capfd):
    host = positive_definite((2, 4, 4), "f4")
    host[1, 2, 0] = value
    x = xp.to_device(host, main_device)
    for name in ITERATIVE:
        with pytest.raises(LinAlgError, match=f"{name}: x contains NaN or infinity"):
            getattr(linalg, name)(x)
    assert np.isfinite(xp.to_host(linalg.det(x))).tolist() == [True, False]
    assert np.isfinite(xp.to_host(linalg.qr(x).R)).all(axis=(1, 2)).tolist() == [True, False]
    assert_near(linalg.eigvalsh(x.mT), np.linalg.eigvalsh(host, "U"))
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("shape1", "shape2"),
    [
        ((3, 3), (3,)),
        ((3, 3, 3), (3,)),
        ((3, 3, 3), (3, 3)),
        ((3, 3), (2, 4, 3, 2)),
        ((2, 1, 4, 3, 3), (5, 1, 3, 2)),
    ],
)
def test_solve_broadcasts(device, shape1, shape2):
    a, b = positive_definite(shape1, "f4"), random_array(shape2, "f4")
    result = linalg.solve(laid_out(a, device, "transposed"), laid_out(b, device, "strided"))
    assert result.dtype == xp.float32
    assert_near(result, np.linalg.solve(widened(a), widened(b)))


def test_solve_promotes_and_accepts_empties():
    assert linalg.solve(xp.eye(2, dtype="f4"), xp.ones(2, dtype="i1")).dtype == xp.float64
    assert linalg.solve(xp.empty((0, 0)), xp.empty(0)).shape == (0,)
    assert linalg.solve(xp.empty((0, 2, 2)), xp.empty((2, 3))).shape == (0, 2, 3)


def test_rank_and_pseudo_inverse_drop_small_singular_values(main_device):
    dtype = "c8"
    u, _, vh = np.linalg.svd(random_array((2, 5, 4), dtype), full_matrices=False)
    host = (u * [1, 0.5, 0.1, 0] @ vh).astype(dtype)
    x, each = xp.to_device(host, main_device), np.array([0.2, 0.7])
    for rtol, reference, ranks in [
        (None, 1e-5, [3, 3]),
        (0.2, 0.2, [2, 2]),
        (xp.to_device(each, main_device), each, [2, 1]),
    ]:
        assert_equal(linalg.matrix_rank(x, rtol=rtol), np.array(ranks))
        result = linalg.pinv(x, rtol=rtol)
        assert result.dtype == dtype
        assert_near(result, np.linalg.pinv(widened(host), rtol=reference))
    assert_equal(linalg.pinv(xp.zeros_like(x)), np.zeros((2, 4, 5), dtype))


def test_matrix_power(main_device):
    integers, floats = random_array((2, 3, 3), "i4"), positive_definite((2, 3, 3), "f4")
    x = xp.to_device(integers, main_device)
    for n in (0, 1, 2, 13):
        assert_equal(linalg.matrix_power(x, n), np.linalg.matrix_power(integers, n))
    linalg.matrix_power(x, 1)[...] = 0
    assert_equal(x, integers)
    result = linalg.matrix_power(xp.to_device(floats, main_device), -3)
    assert_near(result, np.linalg.matrix_power(widened(floats), -3))


@pytest.mark.parametrize("order", [2, 1, 0, inf, -inf, 3, 0.5, -1, -2.5])
@pytest.mark.parametrize("dtype", ["f4", "c16"])
@pytest.mark.sweep(one_in=3)
def test_vector_norm(main_device, dtype, order):
    host = random_array((3, 40, 5), dtype)
    host[0, 0, 0] = 0
    x = laid_out(host, main_device, "strided")
    for axis, keepdims in [(None, False), (1, True), ((2, 0), False)]:
        result = linalg.vector_norm(x, axis=axis, keepdims=keepdims, ord=order)
        with np.errstate(divide="ignore"):
            expected = np.linalg.vector_norm(widened(host), axis=axis, keepdims=keepdims, ord=order)
        assert result.dtype == np.finfo(dtype).dtype
        assert_close(result, expected, 20 * np.finfo(dtype).eps)


@pytest.mark.parametrize("dtype", ["f4", "c16"])
def test_euclidean_norms_survive_both_ends_of_the_range(main_device, dtype):
    info = np.finfo(dtype)
    scales = np.ldexp(info.dtype.type(1), np.arange(info.minexp - info.nmant, info.maxexp - 3))
    host = scales[:, None] * np.array([3, 4j if info.dtype != dtype else -4], dtype)
    assert_equal(linalg.vector_norm(xp.to_device(host, main_device), axis=1), 5 * scales)
    special = xp.asarray([[0, 0], [1, inf], [np.nan, inf]], dtype=dtype, device=main_device)
    assert_equal(linalg.vector_norm(special, axis=1), np.array([0, inf, np.nan], info.dtype))


@pytest.mark.parametrize("order", [7, -7])
def test_other_norms_survive_both_ends_of_the_range(main_device, order):
    host = np.array([[1e-30, 3e-30], [1e30, 3e30], [1, inf], [inf, inf]], "f4")
    with np.errstate(divide="ignore"):
        expected = np.linalg.vector_norm(widened(host), axis=1, ord=order)
    result = linalg.vector_norm(xp.to_device(host, main_device), axis=1, ord=order)
    assert_close(result, expected, 1e-6)


@pytest.mark.parametrize("order", MATRIX_ORDERS)
def test_matrix_norm(main_device, order):
    host = random_array((2, 3, 5), "f4")
    for keepdims in (False, True):
        result = linalg.matrix_norm(xp.to_device(host, main_device), ord=order, keepdims=keepdims)
        assert result.dtype == xp.float32
        assert_near(result, np.linalg.matrix_norm(widened(host), ord=order, keepdims=keepdims))


def test_norms_of_nothing_are_zero():
    for order in (0, 1, 2, 3, inf):
        assert_equal(linalg.vector_norm(xp.empty((2, 0)), axis=1, ord=order), np.zeros(2))
    for order in ("fro", "nuc", 1, 2, inf):
        assert_equal(linalg.matrix_norm(xp.empty((2, 0, 3)), ord=order), np.zeros(2))


@pytest.mark.parametrize("offset", [0, 2, -1, 10, -(10**30)])
def test_diagonal_and_trace(main_device, offset):
    host = random_array((2, 3, 5), "i1")
    x, near = laid_out(host, main_device, "reversed"), max(offset, -10)
    assert_equal(linalg.diagonal(x, offset=offset), np.linalg.diagonal(host, offset=near))
    assert_equal(linalg.trace(x, offset=offset), np.linalg.trace(host, offset=near))
    assert linalg.trace(x, dtype=xp.int8).dtype == xp.int8


def test_cross_and_outer(main_device):
    a, b = random_array((2, 3, 1), "i2"), random_array((3, 4), "i4")
    x1, x2 = laid_out(a, main_device, "strided"), xp.to_device(b, main_device)
    assert_equal(linalg.cross(x1, x2, axis=-2), np.linalg.cross(a, b, axis=-2))
    assert_equal(linalg.outer(x1[0, :, 0], x2[1]), np.outer(a[0], b[1]))


@pytest.mark.parametrize(
    ("name", "shapes", "options", "error"),
    [
        *((name, [(2, 3)], {}, LinAlgError) for name in SQUARE),
        *((name, [(3,)], {}, LinAlgError) for name in RECTANGULAR),
        *((name, [(3,)], {}, ValueError) for name in ("diagonal", "trace", "matrix_norm")),
        ("qr", [(2, 2)], {"mode": "raw"}, ValueError),
        ("solve", [(2, 3), (2,)], {}, LinAlgError),
        ("solve", [(2, 2), (3,)], {}, ValueError),
        ("solve", [(2, 2), ()], {}, ValueError),
        ("solve", [(2, 2, 2), (3, 2, 1)], {}, ValueError),
        ("pinv", [(2, 2, 2)], {"rtol": np.ones(3)}, ValueError),
        ("pinv", [(2, 2)], {"rtol": 1j}, TypeError),
        ("matrix_rank", [(2, 2)], {"rtol": "small"}, TypeError),
        ("matrix_norm", [(2, 2)], {"ord": 3}, ValueError),
        ("vector_norm", [(2,)], {"ord": "fro"}, ValueError),
        ("vector_norm", [(0,)], {"ord": -inf}, ValueError),
        ("vector_norm", [(2,)], {"axis": 1}, AxisError),
        ("vector_norm", [(2, 2)], {"axis": (0, 0)}, ValueError),
        ("trace", [(2, 2)], {"offset": 0.5}, TypeError),
        ("cross", [(2,), (2,)], {}, ValueError),
        ("cross", [(3,), (1,)], {}, ValueError),
        ("outer", [(2, 2), (2,)], {}, ValueError),
    ],
)
def test_bad_arguments_are_refused_by_name(name, shapes, options, error):
    with pytest.raises(error, match=f"^{name}: "):
        getattr(linalg, name)(*map(xp.ones, shapes), **options)
