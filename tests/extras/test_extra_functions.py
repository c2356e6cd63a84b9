"""The public functions beyond the standard, against NumPy."""

import math
import warnings

import numpy as np
import pytest

import devarray as xp
from tests.support.arrays import assert_close, assert_equal, random_array
from tests.support.configurations import on

NAN, INF = np.nan, np.inf
METHODS = (
    "linear lower higher nearest midpoint inverted_cdf averaged_inverted_cdf closest_observation "
    "interpolated_inverted_cdf hazen weibull median_unbiased normal_unbiased"
).split()


def with_nans(shape=(4, 5, 6)):
    a = random_array(shape, "f8")
    a[random_array(shape, "f8", seed=1) > 0.7] = NAN
    a[1, 2], a[2] = NAN, random_array(shape[1:], "f8", seed=2)
    return a


def check(name, a, device, *args, **kwargs):
    with warnings.catch_warnings(action="ignore"):  # of slices that are all NaN
        expected = getattr(np, name)(a, *args, **kwargs)
    result = getattr(xp, name)(xp.to_device(a, device), *args, **kwargs)
    assert (result.dtype, result.device) == (expected.dtype, device)
    assert_close(result, expected, rtol=1e-5 if a.dtype in ("f4", "c8") else 1e-12, atol=1e-14)


def best_first(row, k, mode):
    sign = -1 if mode == "largest" else 1
    keys = [(v != v, 0 if v != v else sign * v) for v in row.tolist()]
    return sorted(range(len(keys)), key=keys.__getitem__)[:k]


@pytest.mark.parametrize("mode", ["largest", "smallest"])
@pytest.mark.parametrize(("length", "k"), [(9, 0), (9, 4), (9, 9), (9001, 1), (9001, 20)])
def test_top_k_is_the_start_of_a_stable_sort(main_device, length, k, mode):
    a = np.round(random_array((length, 5), "f8") * 2)
    a[::3, 0], a[3:, 1], a[:, 2], a[-1, 3], a[-2, 3] = NAN, NAN, 0.0, INF, -INF
    a[:, 4], a[-length // 3, 4], a[length // 2, 4] = NAN, INF, -INF
    x = xp.to_device(a, main_device)
    with xp.profile() as p:
        values, indices = xp.top_k(x, k, axis=0, mode=mode)
    expected = np.array([best_first(column, k, mode) for column in a.T], np.int64).T
    assert_equal(indices, expected)
    assert_equal(values, np.take_along_axis(a, expected, 0))
    assert not p.transfers


@on("cpu")
@pytest.mark.parametrize("dtype", ["?", "i1", "u8", "f4"])
def test_top_k_takes_every_ordered_kind(device, dtype):
    a = random_array(40_000, dtype)
    assert xp.top_k(xp.asarray(a), 7).indices.tolist() == best_first(a, 7, "largest")


@pytest.mark.parametrize("values", [[], [0], [3, 1, 3, 7], [5] * 999 + list(range(300))], ids=len)
def test_bincount(main_device, values):
    a = np.random.default_rng(0).permutation(np.array(values, np.int64))
    weights = random_array(a.shape, "f8")
    x, w = xp.to_device(a, main_device), xp.to_device(weights, main_device)
    assert_equal(xp.bincount(x), np.bincount(a), main_device)
    assert_close(xp.bincount(x, w, 9), np.bincount(a, weights, 9), rtol=1e-12)


def test_one_bins_weights_do_not_spoil_another(main_device):
    x = xp.asarray([0, 1, 2, 3, 1, 3], device=main_device)
    weights = xp.asarray([1e30, 1, NAN, INF, 2, 1], device=main_device)
    assert_equal(xp.bincount(x, weights), [1e30, 3, NAN, INF])


@pytest.mark.parametrize(
    "name", "nansum nanprod nanmin nanmax nanmean nanvar nanstd median nanmedian".split()
)
def test_reductions_with_nans(main_device, name):
    check(name, with_nans(), main_device, 2)
    check(name, with_nans(), main_device, (2, 1), keepdims=True)


@on("cpu")
@pytest.mark.parametrize("dtype", ["?", "i1", "u8", "f4", "c16"])
def test_reductions_have_numpys_dtypes(device, dtype):
    a = random_array((3, 4), dtype)
    for name in "nansum nanprod nanmean nanvar nanstd median nanmedian".split():
        for axis in (None, 0):
            check(name, a, device, axis)
    check("nanvar", a, device, 1, ddof=1)
    check("nanmean", a, device, 1, dtype=np.complex128)


@on("cpu")
def test_reductions_of_nothing(device):
    for name in "nansum nanprod nanmean nanvar median nanmedian".split():
        for axis in (0, 1, None):
            check(name, np.empty((0, 3)), device, axis)
    check("nanvar", np.array([[1, NAN], [1, 2]]), device, 1, ddof=1)
    check("median", np.array(3.0), device)


def test_nanargmax_and_nanargmin(main_device):
    a = with_nans()
    x = xp.to_device(a, main_device)
    for name, infinity in (("nanargmax", -INF), ("nanargmin", INF)):
        check(name, a, main_device, 0, keepdims=True)
        check(name, a, main_device)
        assert getattr(xp, name)(xp.asarray([NAN, infinity], device=main_device)) == 1
        with pytest.raises(ValueError, match=f"{name}: All-NaN"):
            getattr(xp, name)(x, axis=2)


@pytest.mark.parametrize("name", ["quantile", "nanquantile"])
def test_quantiles_do_not_read_back(main_device, name):
    check(name, with_nans(), main_device, [0, 0.3, 1], 2)
    check(name, with_nans(), main_device, 0.3, (0, 1), method="lower", keepdims=True)
    x = xp.to_device(with_nans(), main_device)
    with xp.profile() as p:
        getattr(xp, name)(x, [0, 0.3, 1], 2)
    assert str(main_device) == "cpu" or (str(main_device), "download") not in {
        (t.device, t.name) for t in p.transfers
    }


@on("cpu")
@pytest.mark.parametrize("method", METHODS)
def test_every_quantile_method(device, method):
    q = np.linspace(0, 1, 21)
    for length in (1, 2, 5, 8, 10):
        check("quantile", random_array((2, length), "f8"), device, q, 1, method=method)
    check("nanquantile", with_nans(), device, q, 2, method=method)
    check("quantile", random_array(9, "f4"), device, 0.4, method=method)
    check("quantile", random_array(9, "f4"), device, q.reshape(3, 7), method=method)
    check("quantile", np.arange(9) ** 2, device, [0.4, 0.7], method=method)


@on("cpu")
def test_quantiles_survive_infinities_and_huge_values(device):
    big = np.finfo("f8").max
    assert xp.quantile(xp.asarray([1, 2, INF, INF]), [0, 0.5, 0.6, 1]).tolist() == [1, *[INF] * 3]
    assert xp.quantile(xp.asarray([-big, big]), 0.5) == 0
    assert xp.median(xp.asarray([big, big])) == big
    assert xp.quantile(xp.asarray([-128, 127], dtype=xp.int8), 0.5) == -0.5


@on("opencl-float32")
@pytest.mark.downstream
def test_a_device_without_float64_gives_float32(device):
    x = xp.asarray([4, 1, NAN, 2], device=device)
    assert_equal(xp.nanquantile(x, [0.25]), np.float32([1.5]))
    assert_equal(xp.median(x[:2]), np.float32(2.5))


PADS = [
    *[(mode, {}) for mode in "constant edge reflect symmetric wrap maximum".split()],
    ("constant", {"constant_values": ((1, 2), (3, 4), (5, 6))}),
    ("minimum", {"stat_length": (1, 2)}),
]


@pytest.mark.parametrize(("mode", "options"), PADS)
def test_pad(main_device, mode, options):
    a = random_array((3, 1, 4), "f8")
    check("pad", a, main_device, ((7, 1), (2, 3), (0, 9)), mode, **options)


@on("cpu")
@pytest.mark.parametrize(
    ("mode", "options"),
    [*PADS, ("mean", {}), ("median", {"stat_length": 3}), ("linear_ramp", {"end_values": (5, -3)})],
)
def test_pad_of_integers_and_every_spelling_of_width(device, mode, options):
    a = np.random.default_rng(0).integers(-50, 50, (3, 2, 4))
    for width in (0, 2, (1,), (1, 4), [[1], [0], [2]], np.array([4, 1])):
        check("pad", a, device, width, mode, **options)


@on("cpu")
def test_pad_of_unusual_shapes(device):
    check("pad", np.empty((0, 2)), device, 1)
    check("pad", np.empty((0, 2)), device, ((0, 0), (1, 1)), "edge")
    check("pad", np.array(2.0), device, 1)
    assert xp.pad(xp.ones((2, 2)), {-1: (1, 2)}, "empty").shape == (2, 5)


EINSUMS = {
    "ij,jk": [(2, 3), (3, 4)],
    "bij,bjk->kbi": [(2, 3, 4), (2, 4, 5)],
    "ii": [(3, 3)],
    "iji->ji": [(3, 2, 3)],
    "Ba": [(2, 3)],
    "i,j": [(2,), (3,)],
    "ij, jk, kl, l -> i": [(2, 3), (3, 4), (4, 5), (5,)],
    "i,i,i": [(4,), (4,), (4,)],
    "...ij,j...->i...": [(2, 1, 3, 4), (4, 5)],
    "ij,ij->": [(1, 3), (2, 1)],
    ",i": [(), (3,)],
    "ij,jk->ki": [(2, 0), (0, 3)],
}


@pytest.mark.parametrize("subscripts", EINSUMS)
def test_einsum(main_device, subscripts):
    arrays = [random_array(shape, "f8", seed) for seed, shape in enumerate(EINSUMS[subscripts])]
    result = xp.einsum(subscripts, *(xp.to_device(a, main_device) for a in arrays))
    assert_close(result, np.einsum(subscripts, *arrays), rtol=1e-12)


@on("cpu")
def test_einsum_dtypes_lists_and_views(device):
    for dtype in ("?", "i1"):
        a = random_array((3, 3), dtype)
        assert_equal(xp.einsum("ij,kl->il", *[xp.asarray(a)] * 2), np.einsum("ij,kl->il", a, a))
    x = xp.asarray(a)
    assert_equal(xp.einsum(x, [..., 30], x, [30, 2], [2, ...]), (a @ a).T)
    assert_equal(xp.einsum("ij->", x, dtype=xp.int64), a.sum())
    xp.einsum("ii->i", x)[...] = 7
    assert np.diag(a).tolist() == [7, 7, 7]


@on("cpu")
def test_einsum_keeps_intermediates_small(device):
    n = 1 << 20  # the outer product of the first two would take 8 TiB
    v = xp.ones(n)
    assert xp.einsum("i,j,i,j", v, v, v, v) == math.pow(n, 2)


@pytest.mark.parametrize(
    ("error", "message", "call"),
    [
        (ValueError, "top_k: k is 4", lambda x: xp.top_k(x, 4)),
        (ValueError, "top_k: k is -1", lambda x: xp.top_k(x, -1)),
        (ValueError, "top_k: mode", lambda x: xp.top_k(x, 1, mode="big")),
        (TypeError, "top_k: x has dtype complex", lambda x: xp.top_k(x * 1j, 1)),
        (ValueError, "bincount: x holds -1", lambda x: xp.bincount(-x[0])),
        (ValueError, "bincount: .* 1-D", lambda x: xp.bincount(x)),
        (TypeError, "bincount: x has dtype float", lambda x: xp.bincount(x[0] / 2)),
        (ValueError, "bincount: .* weights", lambda x: xp.bincount(x[0], x[0, :2])),
        (ValueError, "bincount: minlength", lambda x: xp.bincount(x[0], minlength=-1)),
        (ValueError, "too big", lambda x: xp.bincount(x[0] << 62)),
        (ValueError, "quantile: q holds 1.5", lambda x: xp.quantile(x, [0, 1.5])),
        (ValueError, "quantile: q holds nan", lambda x: xp.quantile(x, NAN)),
        (ValueError, "quantile: method", lambda x: xp.quantile(x, 0, method="best")),
        (ValueError, "median: axis 2", lambda x: xp.median(x, 2)),
        (ValueError, "nanmax: .* no elements", lambda x: xp.nanmax(x[:0])),
        (TypeError, "nanmean: dtype", lambda x: xp.nanmean(x, dtype=xp.int8)),
        (TypeError, "nanmean: .* imaginary", lambda x: xp.nanmean(x * 1j, dtype=xp.float32)),
        (ValueError, "pad: .* negative", lambda x: xp.pad(x, -1)),
        (TypeError, "pad: pad_width", lambda x: xp.pad(x, 1.5)),
        (TypeError, "pad: pad_width", lambda x: xp.pad(x, ((1, 2), (3,)))),
        (ValueError, "pad: pad_width", lambda x: xp.pad(x, (1, 2, 3))),
        (ValueError, "pad: .* empty axis", lambda x: xp.pad(x[:0], 1, "wrap")),
        (ValueError, "pad: .* take end_values", lambda x: xp.pad(x, 1, end_values=1)),
        (ValueError, "pad: reflect_type", lambda x: xp.pad(x, 1, "reflect", reflect_type="up")),
        (ValueError, "einsum: .* 2 operands", lambda x: xp.einsum("ij,jk", x)),
        (ValueError, "einsum: .* does not fit", lambda x: xp.einsum("i", x)),
        (ValueError, "einsum: .* does not fit", lambda x: xp.einsum("ijk...", x)),
        (ValueError, "einsum: j has both", lambda x: xp.einsum("ij,jk", x, x)),
        (ValueError, "einsum: i has both", lambda x: xp.einsum("ii", x[:1])),
        (ValueError, "einsum: the output", lambda x: xp.einsum("ij->k", x)),
        (ValueError, "einsum: the output", lambda x: xp.einsum("i...->i", x)),
        (ValueError, "einsum: .* letters", lambda x: xp.einsum("i1", x)),
        (TypeError, "einsum: int64 cannot", lambda x: xp.einsum("ij", x, dtype=xp.int8)),
    ],
)
def test_bad_input_is_explained(error, message, call):
    with pytest.raises(error, match=message):
        call(xp.ones((2, 3), dtype=xp.int64, device="cpu"))


def test_transpose_takes_its_axes_from_any_iterable():
    x = xp.ones((2, 3, 4), device="cpu")
    for axes in ([1, 2, 0], np.array([1, 2, 0]), iter((1, 2, 0))):
        assert xp.transpose(x, axes).shape == (3, 4, 2)
