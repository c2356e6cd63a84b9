"""NumPy's own functions, ufuncs and methods on DeviceArrays. Each is compared with its host run."""

import operator
import re
import warnings

import numpy as np
import pytest

import devarray as xp
from tests.support.arrays import assert_equal, random_array
from tests.support.configurations import on
from tests.support.versions import needs_numpy

# In these, `a` is 3 by 4, `n` is that with NaNs, `s` is square, `v` is 1-D and `i` holds indices.
FUNCTIONS = """
shape(a); ndim(a); size(a); size(a, 1); iscomplexobj(a); isrealobj(a); result_type(i, "f4", 1j)
array([1, 2], ndmin=2, like=a); asarray([1], "f8", like=a); asanyarray(a, like=a)
arange(1, 7, 2, int, like=a); empty((0, 2), like=a); zeros(3, like=a); ones(2, int, like=a)
full(2, 1.5, like=a); copy(a, order="K"); empty_like(a, shape=0); zeros_like(a, int)
ones_like(a, shape=(2, 1)); full_like(a, v); astype(i, float); tril(a, 1); triu(a)
reshape(a, (2, -1)); reshape(a, (2, 6), order="F"); ravel(a.T); squeeze(a[:1])
expand_dims(a, (0, 2)); transpose(a[None]); transpose(a, [0, 1]); matrix_transpose(a)
swapaxes(a, 0, -1); moveaxis(a, 0, 1); flip(a, 0); roll(a, 1, 1); broadcast_to(v, (2, 4))
broadcast_arrays(a, v); atleast_1d(v[0]); atleast_2d(v, a); diagonal(a, 1, 1, 0)
lib.stride_tricks.sliding_window_view(a, (2, 2)); concatenate([a, a], 1)
concatenate((a, v), axis=None); stack([v, v], axis=1); hstack([a, a]); hstack([v, v[0]])
vstack([a, v]); append(v, 1); unstack(a); tile(v, 2); repeat(a, 2, 0); repeat(v, [1, 0, 2, 1])
pad(a, 1, "constant", constant_values=2); real(a); imag(a); where(a > 0, a, 0); where(a > 0)
clip(i, 0.5, 1.5); clip(a, max=v); round(a, 2); around(a * 100, -1)
nan_to_num(n, nan=2); isclose(n, a, equal_nan=True); isclose(1, i); isclose(1.0, 2.0, atol=v)
allclose(a, a + 1e-9); allclose(n, n); array_equal(a, v); array_equal(n, n)
array_equal(n, n, equal_nan=True); sum(a, 0, None, None, True); prod(a=a, axis=1); mean(i)
mean(a, 0, "f8"); var(a, ddof=1); std(a, 1, correction=1); max(a, 1); amax(a); min(n); amin(a, 0)
ptp(a, 0); all(a > 0, 0); any(a > 0); argmax(a, 1, keepdims=True); argmin(a); count_nonzero(i)
median(a, 0, None, True); quantile(a, 0.3, 1); percentile(a, [10, 50]); nansum(n); nanprod(n, 0)
nanmean(n, 0); nanvar(n, 1, None, None, 1); nanstd(n); nanmax(n, 0); nanmin(n); nanargmax(n)
nanargmin(n, 1); nanmedian(n); nanquantile(n, [0.2], axis=1); nanpercentile(n, 30); cumsum(a)
cumprod(a, 1); nancumsum(n, 0); nancumprod(n); cumulative_sum(v, include_initial=True)
cumulative_prod(v); diff(a, 2); diff(v, prepend=0); sort(a, None); sort(a, 0, "stable"); argsort(a)
partition(v, 2)[2]; argpartition(v, [1])[1]; searchsorted(np.sort(v), a, "right"); unique(i)
unique(n, return_counts=True); unique(n, True, True, True); unique_values(i[:1]); unique_counts(i)
unique_inverse(i); unique_all(i); isin(i, i[:1], invert=True); bincount(i, v, 5); nonzero(i)
flatnonzero(a > 0); take(a, [5, 1]); take(a, i + 2, 1, mode="clip"); take_along_axis(a, i[None], 0)
unravel_index(i + 5, (3, 4)); ravel_multi_index((i, 1), (3, 4)); dot(a, v); dot(2, a)
dot(a[None], s[None]); tensordot(a, s, (1, 0)); outer(a, v); trace(a, 1)
einsum("ij,j", a, v, optimize=True); linalg.norm(a); linalg.norm(a, 1); linalg.norm(a, 1, 0)
linalg.solve(s, v); linalg.matrix_power(s, 2); linalg.svd(a, False).S; linalg.cholesky(s)
linalg.det(s); linalg.eigh(s).eigenvalues; linalg.eigvalsh(s); linalg.inv(s); linalg.slogdet(s)
linalg.qr(a); linalg.qr(a, "r"); linalg.svd(a, compute_uv=False); linalg.cholesky(s, upper=True)
ravel(a[:, 0]); ravel(v[::-1]); ravel(a); ravel(a.T, "F"); ravel(v[::2], "K"); ravel(v[0])
copy(a.T); copy(a.T, "C"); copy(a, "F"); copy(a.T, "A"); copy(v[0]); zeros_like(a.T)
ones_like(a, order="F"); full_like(a.T, 2, order="C"); zeros((2, 3), order="F", like=a)
full((2, 3), 1, order="F", like=a); array(a.T, like=a); asarray(a.T, order="C", like=a)
asarray(v[0], like=a); sort(a, 0); argsort(a, 0); quantile(a, [0.2, 0.4], 1); dot(v, v)
where(v[0] > 0, v[1], 0); take(v, 1); searchsorted(v, 0.1); einsum("i,i", v, v); clip(v[0], 0, 1)
einsum("ij,kj->ik", a, a); einsum("ij->ji", a); squeeze(v[:1]); squeeze(v[0]); round(v[0], 1)
reshape(v[0], 1); real(v[0]); imag(v[0]); nan_to_num(i[0]); unstack(v); isclose(v[0], 1)
round(i * 25, -1); round(a * (1 + 3j), 2); round(a, 30); median(v); nanmean(v); tensordot(v, v, 1)
fill_diagonal(a, 5) or a; fill_diagonal(s, v[:3]) or s; fill_diagonal(a.T, v) or a
sort(a.T); sort(a.T, 0); argsort(a.T); cumsum(a.T, 1); roll(a.T, 1); roll(a.T, 1, 0); tril(a.T)
concatenate([a.T, a.T]); stack([a.T, a.T]); quantile(i, 1); flip(v[0]); reshape(v[0], ())
fft.fft(a, 3, 0); fft.ifft(v); fft.rfft(v, norm="ortho"); fft.irfft(v)
"""
UFUNCS = """
add(a, v); arctan2(a, 1); power(a, 2); absolute(a); invert(i); mod(i, 2); matmul(a, v); vecdot(a, v)
fabs(i); rint(a); exp2(i); fmax(n, 0); fmin(v, n); deg2rad(a); degrees(a); divide(i, 2, dtype="f4")
add(a.T, 1, order="C"); add(a, 1, order="F")
less(a, 0, dtype=bool); add(i, np.array(1.5)); add.reduce(a)
multiply.reduce(a, axis=None, keepdims=True); maximum.reduce(a, 1); fmin.reduce(n)
logical_or.reduce(a > 0); add.accumulate(a); subtract.outer(a, v)
"""
METHODS = """
a.real; (a * 1j).imag; a.astype("f4"); a.copy(); a.reshape(2, 6); a.reshape((-1,)); a.ravel("F")
a.flatten(); a[:1].squeeze(); a.transpose(); a.transpose(0, 1); a.transpose((1, 0))
a.swapaxes(0, 1); a.repeat(2, axis=1); (a * 1j).conj(); (a + 1j).conjugate()
np.sort(v).searchsorted(a)
a.argsort(0); a.take(i, axis=1); a.dot(v); a.round(1); a.clip(0); a.sum(0, keepdims=True); a.prod()
a.mean(axis=1); a.var(ddof=1); a.std(0); a.max(); a.min(1); (a > 0).all(); (a > 0).any(0)
a.copy("F"); a.T.copy(); a.T.astype("f4"); a.T.astype("f4", order="C"); a.T + a.T.copy(); a.T * 2
v[0].copy(); v[0].astype("f4"); v[0, ...].astype("f4"); v[0, ...].copy(); v[0, ...] + 1; v @ v
v[0][...]; v[0][None]; v[0, ...][()]; a[i[0]]; a[i[0], 1]; a[i[0, ...]]; v[i[0, ...]]; divmod(a, 2)
a.T - a.mean(); a.T + a[:, 0]; a.T + v[:, None]; v[0].transpose(); bytes(i); i == i.dtype
a.argmax(); a.argmin(1); a.cumsum(); a.cumprod(0)
"""


def listed(calls, prefix=""):
    return [prefix + call for call in re.split(r"; |\n", calls.strip())]


EVERY_CALL = [*listed(FUNCTIONS, "np."), *listed(UFUNCS, "np."), *listed(METHODS)]
SAMPLE = listed("""
np.zeros(3, like=a); np.full_like(a, 2); np.concatenate([a, a], 1); np.where(a > 0, a, 0)
np.nansum(n); np.add(a, v); np.add.reduce(a); np.float64(2) * a; np.float64(0) < a; a.mean(axis=1)
a.T.flatten()
""")


def assert_same(result, expected, device):
    if isinstance(result, xp.DeviceArray):
        assert result.device == device
        np.testing.assert_allclose(result.to_host(), expected, 1e-11, 1e-14, strict=True)
        assert result._is_value == (not isinstance(expected, np.ndarray))
    elif isinstance(result, tuple):
        for part, expected_part in zip(result, expected, strict=True):
            assert_same(part, expected_part, device)
    else:
        assert not isinstance(expected, (np.ndarray, np.generic)) and result == expected


def compare(call, device):
    a = random_array((3, 4), "f8")
    host = {
        "a": a,
        "n": np.where(np.eye(3, 4), np.nan, a),
        "s": a.T @ a + np.eye(4),
        "v": a[0].copy(),
    }
    host["i"] = np.array([2, 0, 2, 1])
    on_device = {name: xp.to_device(value, device) for name, value in host.items()}
    result = eval(call, {"np": np}, on_device)
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        expected = eval(call, {"np": np}, host)
    assert_same(result, expected, device)
    if isinstance(expected, np.ndarray) and expected.size:
        assert where_writes_go(result, on_device) == where_writes_go(expected, host)


def where_writes_go(result, inputs):
    """Return whether a result is writable, the inputs that it is a view of, and if `ravel` is."""
    if isinstance(result, xp.DeviceArray):
        shared = [name for name, x in inputs.items() if x._view.may_overlap(result._view)]
        return result._writable, shared, result._view.contiguous
    shared = [name for name, x in inputs.items() if np.may_share_memory(x, result)]
    return result.flags.writeable, shared, result.flags.c_contiguous


@on("cpu")
@pytest.mark.parametrize("call", EVERY_CALL)
def test_every_call_matches_numpy(device, call):
    compare(call, device)


@on("cpu")
@needs_numpy(">=", "2.4")
def test_rounding_integers_copies_them(device):
    compare("np.round(i, 1)", device)


@pytest.mark.parametrize("call", SAMPLE)
def test_calls_stay_on_the_device(main_device, call):
    compare(call, main_device)


@on("opencl")
@pytest.mark.downstream
@pytest.mark.parametrize("call", EVERY_CALL)
def test_every_call_stays_on_the_device(device, call):
    compare(call, device)


def test_out_and_where(main_device):
    x, out = xp.asarray([1.0, 2, 3], device=main_device), xp.zeros((2, 3), device=main_device)
    with xp.profile() as p:
        assert np.add(x, 1, out=out) is out
    assert len(p.kernels) == 1
    np.multiply(x, 10, out, where=x > 1)
    assert_equal(out, [[2.0, 20, 30]] * 2)
    assert np.sum(out, axis=0, out=x) is x
    np.add(x[::-1], x, out=x)
    assert_equal(x, [64.0, 80, 64])


@pytest.mark.parametrize(
    ("error", "message", "call"),
    [
        (TypeError, "float64 cannot become int64", lambda i: np.add(i, 0.5, out=i)),
        (TypeError, "float64 cannot become int64", lambda i: np.add(i, 0.5, dtype=int)),
        (ValueError, "cannot be broadcast", lambda i: np.add(i, 1, out=i[:2])),
        (ValueError, "out has", lambda i: np.sum(i, out=i)),
        (ValueError, "read-only", lambda i: np.add(i, 1, out=xp.broadcast_to(i, (2, 3)))),
        (TypeError, "cannot become int8", lambda i: i.astype("i1", casting="safe")),
        (ValueError, "astype: order is 'Z'", lambda i: i.astype("i1", order="Z")),
        (TypeError, "timedelta64", lambda i: i.astype("m8[s]")),
        (TypeError, "masked", lambda i: np.add(i, np.ma.array([1, 2, 3]))),
        (ValueError, "kth", lambda i: np.partition(i, 3)),
        (ValueError, "out of range", lambda i: np.unravel_index(i, (1, 2))),
        (ValueError, "does not fit", lambda i: np.lib.stride_tricks.sliding_window_view(i, 4)),
    ],
)
def test_a_bad_call_changes_nothing(error, message, call):
    i = xp.arange(3, device="cpu")
    with pytest.raises(error, match=message):
        call(i)
    assert i.tolist() == [0, 1, 2]


GAPS = {
    "ufunc abs (vectorized)": lambda x: np.frompyfunc(abs, 1, 1)(x),
    f"operand of {np.dtype(np.longdouble)}": lambda x: np.add(x, np.longdouble(1)),
    "writing to a ndarray": lambda x: operator.iadd(np.ones(3), x),
}


@on("opencl")
@pytest.mark.parametrize("gap", GAPS)
def test_what_is_lacking_raises_and_downloads_nothing(device, gap):
    x = xp.asarray([1.0, 2, 3], device=device)
    message = rf"{re.escape(gap)} is not supported on {device}; call to_host\(\)"
    with xp.profile() as p, pytest.raises(TypeError, match=message):
        GAPS[gap](x)
    assert not p.transfers


@pytest.mark.parametrize("gap", GAPS)
def test_numpy_fills_gaps_where_it_may_read_the_array(main_device, gap, monkeypatch):
    if str(main_device) != "cpu":
        monkeypatch.setenv("DEVARRAY_IMPLICIT_TRANSFERS", "1")
    a = np.array([1.0, 2, 3])
    result, expected = GAPS[gap](xp.to_device(a, main_device)), GAPS[gap](a)
    assert type(result) is type(expected)
    np.testing.assert_array_equal(result, expected)


@on("opencl")
def test_numpy_never_writes_to_a_downloaded_copy(device):
    x = xp.ones(3, device=device)
    with xp.allow_implicit_transfers():
        with pytest.raises(ValueError, match="read-only"):
            np.add(x, np.longdouble(1), out=x)
        with pytest.raises(TypeError, match=np.dtype(np.longdouble).name):
            np.add.at(x, [0], np.longdouble(1))


@on("opencl")
def test_host_operands_follow_the_rule_for_transfers(device):
    x = xp.ones(2, device=device)
    for call in (lambda: np.add(x, [np.ones(2)]), lambda: np.concatenate([x, np.ones(2)])):
        with pytest.raises(TypeError, match=r"to_device\(\)"):
            call()
        with xp.allow_implicit_transfers():
            assert call().device == device
    with pytest.raises(ValueError, match="move one"):
        np.add(x, x, out=xp.ones(2, device="cpu"))


def test_numpys_assertions_take_cpu_arrays():
    x = xp.asarray([1.0, np.nan], device="cpu")
    for name in ("allclose", "array_equal", "equal", "almost_equal", "array_almost_equal"):
        check = getattr(np.testing, f"assert_{name}")
        check(x, np.array([1, np.nan]))
        with pytest.raises(AssertionError):
            check(x, np.array([2, np.nan]))


def test_other_array_types_get_their_turn():
    class Wrapper:
        def __array_ufunc__(self, *args, **kwargs):
            return "theirs"

        __array_function__ = __array_ufunc__

    x = xp.ones(2, device="cpu")
    assert np.add(x, Wrapper()) == np.concatenate([x, Wrapper()]) == "theirs"


def test_methods_copy_and_share_as_numpys_do():
    x = xp.zeros((2, 2), device="cpu")
    for copy in (x.copy(), x.flatten(), x.astype(x.dtype), x.round(), x.clip(), np.nan_to_num(x)):
        copy[...] = 1
    assert not x.any()
    for view in (x.ravel(), x.transpose(), x.real, x.astype(x.dtype, copy=False)):
        view += 1
    assert x.tolist() == [[4, 4], [4, 4]]


def test_real_and_imaginary_parts_can_be_assigned(main_device):
    z = xp.asarray([1 + 2j, 3 + 4j], device=main_device)
    z.real *= 2
    z.imag = 5
    assert z.tolist() == [2 + 5j, 6 + 5j]
    with pytest.raises(TypeError, match="no imaginary parts"):
        z.real.imag = 1
    assert np.transpose(z, 0).tolist() == z.tolist()
