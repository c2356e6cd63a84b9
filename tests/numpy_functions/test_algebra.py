"""What the table of cases cannot say of products, fits and convolutions: memory and messages."""

import pickle

import numpy
import pytest
from numpy.exceptions import RankWarning

import devarray as xp
import devarray.numpy as np
from devarray._extras import einstein
from tests.support.arrays import assert_close, assert_equal, random_array
from tests.support.configurations import on


def largest_allocation(monkeypatch, device, call):
    """Return the result of `call`, and the bytes of the largest array that it made."""
    pool, sizes = type(device._context.pool), []
    allocate = pool.allocate
    with monkeypatch.context() as patch:
        patch.setattr(
            pool, "allocate", lambda self, n, *a: sizes.append(n) or allocate(self, n, *a)
        )
        return call(), max(sizes)


@on("cpu")
@pytest.mark.parametrize("subscripts", ["ij,ik,il->jkl", "ij,ik,il,jkl->i"])
def test_einsum_makes_nothing_much_larger_than_its_operands(device, subscripts, monkeypatch):
    monkeypatch.setattr(einstein, "_LEAST_ALLOWANCE", 1)
    hosts = [random_array((3001, 12), "f8", seed) for seed in range(3)]
    hosts += [random_array((12, 12, 12), "f8")] * (subscripts.count(",") - 2)
    arrays = [xp.to_device(host, device) for host in hosts]
    result, most = largest_allocation(monkeypatch, device, lambda: np.einsum(subscripts, *arrays))
    assert_close(result, numpy.einsum(subscripts, *hosts), rtol=1e-9, atol=1e-10)
    assert most <= hosts[0].nbytes


def test_einsum_follows_a_given_path():
    # Only multiplying the last two first avoids overflow.
    factors = [xp.full((1, 1), value, device="cpu") for value in (1e200, 1e200, 1e-200)]
    for path, expected in (([(1, 2), (0, 1)], 1e200), ([(0, 1), (0, 1)], numpy.inf)):
        product = np.einsum("ij,jk,kl", *factors, optimize=["einsum_path", *path])
        assert float(product[0, 0]) == pytest.approx(expected)


@on("cpu")
@pytest.mark.parametrize("spoilt", [False, True])
def test_convolution_takes_memory_in_proportion_to_its_arguments(device, spoilt, monkeypatch):
    signal, kernel = random_array(60_000, "f8"), random_array(1500, "f8", seed=1)
    signal[30_000] = numpy.nan if spoilt else 0
    a, v = xp.to_device(signal, device), xp.to_device(kernel, device)
    result, most = largest_allocation(monkeypatch, device, lambda: np.convolve(a, v))
    assert_close(result, numpy.convolve(signal, kernel), rtol=0, atol=1e-11)
    assert most <= 1.25 * signal.nbytes


def test_a_poor_fit_warns_at_the_callers_line():
    with pytest.warns(RankWarning) as caught:
        np.polyfit([1, 1, 1], [1, 2, 3], 2)
    assert caught[0].filename == __file__


def test_a_polynomial_pickles_and_stays_on_its_device(main_device):
    p = pickle.loads(pickle.dumps(np.poly1d(xp.asarray([0, 2, 1], device=main_device))))
    assert type(p).__module__ == "devarray.numpy"
    assert_equal((p * [1, 0] + 1).deriv()([0, 1]), [1, 5], main_device)


@pytest.mark.parametrize(
    ("error", "message", "call"),
    [
        (RuntimeError, "cov: fweights has shape", lambda x: np.cov(x, fweights=[1, 2])),
        (TypeError, "cov: fweights must be whole", lambda x: np.cov(x, fweights=x / 2)),
        (ValueError, "cov: aweights must not be negative", lambda x: np.cov(x, aweights=-x)),
        (ZeroDivisionError, "cov: the weights sum to zero", lambda x: np.cov(x, aweights=0 * x)),
        (ValueError, "convolve: mode is 'all'", lambda x: np.convolve(x, x, "all")),
        (ValueError, "einsum: casting is 'any'", lambda x: np.einsum("i", x, casting="any")),
        (ValueError, "gradient: edge_order is 3", lambda x: np.gradient(x, edge_order=3)),
        (ValueError, "interp: period must not be 0", lambda x: np.interp(x, x, x, period=0)),
        (ValueError, "rcond or rtol, not both", lambda x: np.linalg.pinv([x], 1, rtol=1)),
        (TypeError, "polyval: an operand of <U1", lambda x: np.polyval(x, ["a"])),
    ],
)
def test_bad_input_is_explained(error, message, call):
    with pytest.raises(error, match=message):
        call(xp.asarray([1.0, 2, 3], device="cpu"))


@on("cpu")
@pytest.mark.parametrize("shape", [(40_000, 4), (200, 64), (200, 65)], ids=str)
def test_least_squares_of_few_columns_and_of_many(device, shape):
    a, b = random_array(shape, "f8"), random_array(shape[0], "f8", 1)
    found = np.linalg.lstsq(xp.to_device(a, device), xp.to_device(b, device))
    for ours, theirs in zip(found, numpy.linalg.lstsq(a, b), strict=True):
        assert_close(ours, numpy.asarray(theirs), 1e-12, 1e-14)
