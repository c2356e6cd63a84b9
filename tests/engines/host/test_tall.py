import numpy as np
import pytest

import devarray as xp
from devarray._engines.host.tall import factor_tall
from tests.support.configurations import on

ROWS, COLUMNS = 11_003, 12


def conditioned(condition, dtype):
    rng = np.random.default_rng(0)

    def orthonormal(rows):
        real, imag = rng.standard_normal((2, rows, COLUMNS))
        return np.linalg.qr(real + 1j * imag if np.dtype(dtype).kind == "c" else real).Q

    values = np.geomspace(1, 1 / condition, COLUMNS)
    return (orthonormal(ROWS) * values @ orthonormal(COLUMNS)).astype(dtype)


def assert_factors(a, orthonormal, rest, axis=0):
    """The errors of QR are small beside each column, and those of an SVD beside the whole."""
    eps, q = np.finfo(a.dtype).eps, orthonormal.astype("c16")
    assert orthonormal.dtype == rest.dtype == a.dtype
    assert np.abs(q.conj().T @ q - np.eye(COLUMNS)).max() < 40 * eps
    assert np.all(np.abs(q @ rest - a).max(0) <= 60 * eps * np.abs(a).max(axis))


@pytest.mark.parametrize("dtype", ["f4", "f8", "c8", "c16"])
@pytest.mark.parametrize("condition", [1, 3.9, 15, 1e3, 9e5, 1e9, 1e20])
def test_errors_do_not_grow_with_the_condition_number(condition, dtype):
    a = conditioned(condition, dtype)
    q, r = factor_tall("qr", a)
    assert_factors(a, q, r)
    assert not np.tril(r, -1).any()
    u, values, vh = factor_tall("svd", a)
    assert_factors(a, u, values[:, None] * vh, axis=None)
    exact, eps = np.linalg.svdvals(a), np.finfo(dtype).eps
    np.testing.assert_allclose(factor_tall("svdvals", a)[0], exact, 0, 20 * eps, strict=True)


@pytest.mark.parametrize("scale", [0, 1e-170, 1e-40, 1e170])
def test_a_column_of_any_size(scale):
    a = conditioned(10, "f8")
    a[:, 3] *= scale
    assert_factors(a, *map(xp.to_host, xp.linalg.qr(xp.to_device(a, "cpu"))))


@pytest.mark.parametrize(("dtype", "condition"), [("f8", 10), ("c16", 10), ("f8", 1e7)])
def test_signs_are_numpys(dtype, condition):
    a = conditioned(condition, dtype)
    a[0, 0] = 0
    for name, matrix in [("qr", a), ("qr", np.eye(ROWS, COLUMNS)), ("svd", a), ("svd", a.T)]:
        options = {"full_matrices": False} if name == "svd" else {}
        expected = getattr(np.linalg, name)(matrix, **options)
        for ours, theirs in zip(factor_tall(name, matrix), expected, strict=True):
            np.testing.assert_allclose(ours, theirs, atol=1e-7, strict=True)


@on("cpu", "opencl", "opencl-cpu-shape")
def test_a_stack_is_factored_on_any_device(device):
    stack = np.stack([conditioned(10, "f4"), conditioned(100, "f4")])
    for a in (stack, stack[:1].mT):
        u, values, vh = map(xp.to_host, xp.linalg.svd(xp.to_device(a, device), full_matrices=False))
        np.testing.assert_allclose(u * values[:, None] @ vh, a, atol=1e-7)


def test_a_stack_is_factored_and_nan_spreads_as_in_numpy():
    stack = np.stack([conditioned(10, "f8"), conditioned(100, "f8")])
    for last in (1.0, np.nan):
        stack[1, -1, 5] = last
        ours = xp.linalg.qr(xp.to_device(stack, "cpu")).R
        np.testing.assert_allclose(xp.to_host(ours), np.linalg.qr(stack).R, atol=1e-12)
