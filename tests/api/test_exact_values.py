"""No value is bent on its way in, or by a dtype that is too narrow for it."""

import enum
import math
import warnings
from unittest import mock

import numpy as np
import pytest

import devarray as xp
from tests.support.arrays import assert_close, assert_equal
from tests.support.configurations import library

WAYS_IN = {
    "list": lambda x, bad: xp.asarray([1, bad], dtype=x.dtype, device=x.device),
    "NumPy array": lambda x, bad: xp.asarray(np.array([1, bad]), dtype=x.dtype, device=x.device),
    "NumPy scalars": lambda x, bad: xp.asarray([np.float32(bad)], dtype=x.dtype, device=x.device),
    "objects": lambda x, bad: xp.asarray(np.array([bad], object), dtype=x.dtype, device=x.device),
    "column": lambda x, bad: xp.asarray(library("pandas").Series([1, bad]), dtype=x.dtype),
    "astype": lambda x, bad: xp.astype(np.array([bad]), x.dtype),
    "full": lambda x, bad: xp.full_like(x, bad),
    "full of a value": lambda x, bad: xp.full_like(x, xp.asarray(bad, device=x.device)),
    "pad": lambda x, bad: xp.pad(x, 1, constant_values=bad),
    "linspace": lambda x, bad: xp.linspace(0, bad, 3, dtype=x.dtype, device=x.device),
    "ramp": lambda x, bad: xp.pad(x, 1, "linear_ramp", end_values=bad),
    "diagonal": lambda x, bad: np.fill_diagonal(x[None], [bad]),
    "NumPy's full_like": lambda x, bad: np.full_like(x, [1, bad]),
    "NumPy's full": lambda x, bad: np.full(2, np.array([1, bad]), x.dtype, like=x),
    "NumPy's array": lambda x, bad: np.array([1, bad], x.dtype, like=x),
    "put": lambda x, bad: np.put(x, [0, 1], [2, bad]),
    "putmask": lambda x, bad: np.putmask(x, x > 0, [2, bad]),
    "place": lambda x, bad: np.place(x, x > 0, [2, bad]),
    "put_along_axis": lambda x, bad: np.put_along_axis(x, x - 1, [2, bad], 0),
    "insert": lambda x, bad: np.insert(x, 0, [2, bad]),
    "fill": lambda x, bad: x.fill(bad),
    "flat": lambda x, bad: x.flat.__setitem__(slice(None), [2, bad]),
    "list of values": lambda x, bad: x.__setitem__(
        ..., list(xp.asarray([2, bad], device=x.device))
    ),
    "into NumPy": lambda x, bad: np.zeros(2, "i4").__setitem__(..., xp.asarray([bad])[0]),
    "element": lambda x, bad: x.__setitem__(1, bad),
    "mask": lambda x, bad: x.__setitem__(x > 0, np.float64(bad)),
    "assigned list": lambda x, bad: x.__setitem__(..., [2, bad]),
    "assigned array": lambda x, bad: x.__setitem__(..., np.array([2, bad])),
    "assigned value": lambda x, bad: x.__setitem__(0, xp.asarray([bad], device=x.device)[0]),
}


@pytest.mark.parametrize("way", WAYS_IN)
@pytest.mark.parametrize(
    ("bad", "error"), [(math.nan, ValueError), (-math.inf, OverflowError), (3e9, OverflowError)]
)
def test_floats_with_no_integer_value_are_refused(main_device, way, bad, error):
    x = xp.asarray([1, 1], dtype=xp.int32, device=main_device)
    with pytest.raises(error), xp.allow_implicit_transfers():
        WAYS_IN[way](x, bad)
    assert x.tolist() == [1, 1]


def test_an_integer_that_a_signed_element_cannot_hold_is_refused(main_device):
    counts = xp.zeros(2, dtype=xp.int32, device=main_device)
    for total in (np.int64(2**31), xp.sum(xp.asarray([2**31, 5], device=main_device))):
        with pytest.raises(OverflowError, match="does not fit int32"):
            counts[0] = total
    counts[1] = xp.sum(xp.asarray([2, 5], device=main_device))
    assert counts.tolist() == [0, 7]


def test_nulls_in_polars_and_arrow_do_not_become_integers():
    polars, arrow = library("polars"), library("pyarrow")
    coded = arrow.table({"k": arrow.array([10, None, 20]).dictionary_encode()})
    for data in (coded, coded["k"], arrow.array([1, None]), polars.Series([True, None])):
        with pytest.raises(ValueError, match="1 missing values"):
            xp.asarray(data)
    for data in (arrow.array([1.5, None]), polars.Series([1.5, None])):
        assert_equal(xp.asarray(data), [1.5, math.nan])
    columns = {"a": np.int64([2**60 + 1]), "b": np.uint64([7])}
    for frame in (arrow.table(columns), polars.DataFrame(columns)):
        for dtype in (None, xp.int64):
            assert xp.asarray(frame, dtype=dtype).tolist() == [[2**60 + 1, 7]]


def test_fractions_are_truncated_up_to_the_limits():
    for data in ([-0.9, 255.9], np.array([-0.9, 255.9])):
        assert_equal(xp.asarray(data, dtype=xp.uint8), np.uint8([0, 255]))
    with pytest.raises(OverflowError, match="asarray"):
        xp.asarray([0.5, 300], dtype=xp.uint8)


@pytest.mark.parametrize(
    "wrap",
    [
        lambda n, dtype: n,
        lambda n, dtype: dtype(n),
        lambda n, dtype: np.array([n], dtype),
        lambda n, dtype: xp.asarray(dtype(n)),
    ],
)
def test_lists_that_mix_int64_and_uint64_keep_every_digit(wrap):
    def mixed(signed, unsigned):
        return [wrap(signed, np.int64), wrap(unsigned, np.uint64)]

    for pair in ((1, 2**63 + 1), (1, 2**64 - 1), (-(2**53) - 1, 2**62 + 1), (-1, 7)):
        assert xp.asarray(mixed(*pair)).ravel().tolist() == list(pair)
    with pytest.raises(OverflowError, match="no integer dtype"):
        xp.asarray(mixed(-1, 2**63 + 1))


def test_columns_and_operands_that_mix_them_too():
    frame = library("pandas").DataFrame({"a": np.int64([1]), "b": np.uint64([2**63 + 1])})
    assert xp.to_device(frame).tolist() == [[1, 2**63 + 1]]
    x = xp.asarray([2**63, 2**63 + 1], device="cpu")
    assert np.isin(x, [1, 2**63 + 1]).tolist() == [False, True]


def test_clip_stays_within_its_bounds(main_device):
    x = xp.asarray([1, 2, 3], dtype=xp.uint8, device=main_device)
    assert_equal(xp.clip(x, 1.5, 2.5), [1.5, 2, 2.5])
    assert_equal(xp.clip(x, max=xp.asarray(2.5, device=main_device)), [1, 2, 2.5])
    assert_equal(xp.clip(x, math.nan), [math.nan] * 3)
    assert_equal(xp.clip(x, -5, 300), np.uint8([1, 2, 3]))
    for unreachable in ({"min": 300}, {"max": -1}, {"min": xp.asarray(300, device=main_device)}):
        with pytest.raises(OverflowError, match="clip"):
            xp.clip(x, **unreachable)


def test_an_integer_to_a_negative_power_raises_and_writes_nothing(main_device):
    x, good, bad = (xp.asarray(v, device=main_device) for v in ([2, 3], [3, 0], [3, -1]))
    assert_equal(x**good, [8, 1])  # a repeat of this call must still be checked
    for power in (lambda: x**bad, lambda: 10**bad, lambda: x.__ipow__(bad), lambda: x**-1):
        for call in (power, xp.fuse(power)):
            with pytest.raises(ValueError, match="negative powers"):
                call()
    assert_equal(x, [2, 3])


@pytest.mark.parametrize(
    "call",
    [
        lambda x, out: np.sum(x, out=out[0, ...]),
        lambda x, out: np.nansum(x, out=out[0, ...]),
        lambda x, out: np.mean(x, out=out[0, ...]),
        lambda x, out: np.prod(x + 4096, out=out[0, ...]),
        lambda x, out: x.cumsum(out=out),
        lambda x, out: np.cumulative_sum(x, out=out),
        lambda x, out: np.add.reduce(x, out=out[0, ...]),
        lambda x, out: np.add.accumulate(x, out=out),
        lambda x, out: np.einsum("i->", x, out=out[0, ...]),
        lambda x, out: np.trace(np.broadcast_to(x, (4, 4)), out=out[0, ...]),
        lambda x, out: np.median(x[:2], out=out[0, ...]),
        lambda x, out: np.ptp(x - np.float32([0, 1.5, 0, 0]), out=out[0, ...]),
        lambda x, out: np.round(x[1:] * np.float32(1.26), 1, out=out[1:]),
        lambda x, out: np.sum(x[:2], dtype="f4", out=out[0, ...]),
    ],
)
def test_out_sets_the_width_of_the_accumulator(call):
    data, expected = np.float32([2**24, 1, 1, 1]), np.zeros(4)
    out = xp.zeros(4, device="cpu")
    call(data, expected)
    call(xp.to_device(data, "cpu"), out)
    assert_close(out, expected, 1e-15)


def test_counts_go_into_integers_of_any_sign():
    out = xp.empty(4, dtype=xp.uint32, device="cpu")
    np.cumsum(xp.asarray([True, False, True, True], device="cpu"), out=out)
    assert_equal(out, np.uint32([1, 1, 2, 3]))


def test_einsum_of_narrow_integers_is_as_wide_as_out():
    x, out = xp.asarray([100, 100], dtype=xp.int8), xp.zeros((), dtype=xp.int64)
    assert np.einsum("i,i->", x, x, out=out).item() == 20000


@pytest.mark.parametrize(
    "call",
    [
        lambda x: np.add(x, x.astype("f4"), casting="no"),
        lambda x: np.clip(x, 0, 1, min=2),
        lambda x: np.fabs(x * 1j),
    ],
)
def test_what_numpy_refuses_is_not_answered(call):
    for x in (np.ones(2), xp.ones(2, device="cpu")):
        with pytest.raises((TypeError, ValueError)):
            call(x)


class Level(enum.IntEnum):
    HIGH = 200


@pytest.mark.parametrize(
    "call",
    [
        lambda f, u: np.diff(u, prepend=0),
        lambda f, u: np.diff(f, append=0.1),
        lambda f, u: np.isin(f, 0.1),
        lambda f, u: np.isin(0.1, f),
        lambda f, u: np.array_equal(f[0], 0.1),
        lambda f, u: np.searchsorted(f, 0.7),
        lambda f, u: f.searchsorted(0.1, "right"),
        lambda f, u: np.append(u, 300),
        lambda f, u: np.hstack([f, 0.1]),
        lambda f, u: np.dot(u, 2),
        lambda f, u: np.outer(f, 0.1),
        lambda f, u: u + Level.HIGH,
        # These do treat it as weak.
        lambda f, u: np.where(f > 0.2, f, 0.1),
        lambda f, u: np.clip(f, 0.2, 0.6),
        lambda f, u: np.isclose(f, 0.1, 0, 0),
        lambda f, u: f == 0.1,
    ],
)
def test_a_python_number_is_weak_only_where_numpy_makes_it_so(call):
    hosts = np.float32([0.1, 0.5, 0.7]), np.uint8([9, 4, 200])
    result = call(*(xp.to_device(host, "cpu") for host in hosts))
    with warnings.catch_warnings(action="ignore", category=FutureWarning):
        expected = call(*hosts)
    np.testing.assert_array_equal(np.asarray(result), expected, strict=True)


@pytest.mark.parametrize("dtype", ["c8", "c16", "f4", "i1", "u8"])
@pytest.mark.parametrize("decimals", [-30, -2, -1, 2, 25])
def test_rounding_to_decimals_gives_numpys_bits(dtype, decimals):
    data = np.array([0.349 + 0.571j, 14.951 - 0.412j, 25, 35, 51])
    data = (data if dtype[0] == "c" else data.real).astype(dtype)
    assert_equal(np.round(xp.to_device(data, "cpu"), decimals), np.round(data, decimals))


def test_large_integers_round_exactly():
    numbers = [2**62 + 11, -(2**62) - 21, -15, -25]
    assert xp.asarray(numbers).round(-1).tolist() == [round(n, -1) for n in numbers]


@pytest.mark.parametrize("method", ["lower", "higher", "nearest", "linear", "inverted_cdf"])
def test_percentiles_with_float32_q(method):
    data, q = np.arange(11.0), np.float32([10, 30, 70, 90])
    result = np.percentile(xp.to_device(data, "cpu"), q, method=method)
    assert_equal(result, np.percentile(data, q, method=method))


def test_linspace_with_a_step_that_underflows(main_device):
    assert_equal(xp.linspace(0, 1e-323, 9, device=main_device), np.linspace(0, 1e-323, 9))


@pytest.mark.parametrize("dtype", ["f4", "c16"])
@pytest.mark.parametrize(
    "factors",
    [[2, 0.5] * 40_000, [0] + [2] * 79_999, [2.0**-120] + [2] * 240 + [-1] * 79_759],
    ids=["alternating", "after a zero", "there and back"],
)
@pytest.mark.sweep(one_in=4, only_on=("cuda-simulated",))
def test_grouping_does_not_push_a_product_out_of_range(device, dtype, factors):
    data = np.array(factors, dtype)
    x = xp.to_device(data, device)
    assert_equal(xp.cumulative_prod(x), np.cumprod(data))
    assert_equal(xp.prod(x), np.cumprod(data)[-1])
    columns = np.stack([data, np.ones_like(data)], axis=1)
    assert_equal(xp.prod(xp.to_device(columns, device), axis=0), np.cumprod(columns, 0)[-1])


def test_products_that_truly_leave_the_range_still_do(main_device):
    rows = [[3.0] * 900, [0.001, 2] * 450, [math.inf, 0, 2] * 300]
    x = xp.asarray(rows, dtype=xp.float32, device=main_device)
    assert_equal(xp.prod(x, axis=1), np.float32([math.inf, 0, math.nan]))


def test_products_that_logarithms_bear_out_are_not_computed_again(main_device):
    rows = [[3.0] * 900, [0.001, 2, 0.5] * 300, [math.inf, 0, 2] * 300, [math.nan, 1, 2] * 300]
    x = xp.asarray(rows, dtype=xp.float32, device=main_device)
    with mock.patch("devarray._api.statistics.rescaled_running_products") as again:
        assert_equal(xp.prod(x, axis=1), np.float32([math.inf, 0, math.nan, math.nan]))
    again.assert_not_called()
