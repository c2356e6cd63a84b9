"""pandas, Polars and Arrow columns come in and go back whole, or are refused with a remedy."""

import re
from datetime import date, datetime, time, timedelta
from decimal import Decimal

import numpy as np
import pytest

import devarray as xp
from tests.support.arrays import assert_equal
from tests.support.configurations import library

pandas, polars, arrow = library("pandas"), library("polars"), library("pyarrow")


def test_pandas_data_keeps_its_dtype(main_device):
    big = [2**60 + 1, 3]
    for data, expected in (
        (pandas.Series(big), big),
        (pandas.Index(big), big),
        (pandas.Series(big, dtype="Int64"), big),
        (pandas.Series(big, dtype="category"), big),
        (pandas.array([True, False], dtype="boolean"), [True, False]),
        (pandas.Series([np.nan, 1]).array, [np.nan, 1]),
        (pandas.DataFrame({"a": big, "b": pandas.array([1, 2], "Int8")}), [[big[0], 1], [3, 2]]),
        (pandas.DataFrame({"a": [True], "b": [0.5]}), [[1, 0.5]]),
    ):
        for put in (xp.asarray, xp.to_device):
            assert_equal(put(data, device=main_device), expected)


@pytest.mark.parametrize("dtype", ["Int64", "Float32", "boolean", "category"])
def test_missing_values_are_refused_by_name(dtype):
    column = pandas.Series([1, None, 0], dtype=dtype, name="age")
    for data in (column, column.array, column.to_frame(), [column]):
        with pytest.raises(ValueError, match=f"asarray: the {dtype} data.* 1 missing values"):
            xp.asarray(data, dtype=xp.float32)
    with pytest.raises(ValueError, match="'age'"):
        xp.to_device(column.to_frame())


def test_integer_columns_beside_others_never_pass_through_floats():
    big = 2**60 + 1
    frame = pandas.DataFrame({"id": [big, 3], "hash": np.uint64([1, big]), "score": [2.5, 4]})
    assert xp.asarray(frame, dtype=xp.int64).tolist() == [[big, 1, 2], [3, big, 4]]


def run(code, **names):
    return eval(code, {"np": np, "pd": pandas, "pl": polars, "pa": arrow, "xp": xp, **names})


def holders(values, pandas_dtype=None):
    """Return a column in each form that users hold one."""
    column = arrow.array(values)
    series = pandas.Series(values, dtype=pandas_dtype, name="a")
    backed = pandas.Series(pandas.arrays.ArrowExtensionArray(column))
    chunked = arrow.chunked_array([column[:1], column[1:]])
    frames = [series.to_frame(), polars.DataFrame({"a": column}), arrow.table({"a": chunked})]
    return [
        series,
        series.array,
        pandas.Index(series),
        backed,
        column,
        chunked,
        *frames,
        frames[1]["a"],
    ]


def remedies(data, error, **keywords):
    """Return the array that each line quoted in the refusal gives."""
    with pytest.raises(error, match=r"^asarray: ") as refusal:
        xp.asarray(data, **keywords)
    lines = re.findall("`(.*?)`", str(refusal.value))
    assert lines, refusal.value
    return [xp.asarray(run(line, data=data), **keywords).ravel().tolist() for line in lines]


@pytest.mark.parametrize(
    "code",
    [
        "pd.Series(host, copy=False)",
        "pd.Series(pd.arrays.IntegerArray(host, host < 0), copy=False)",
        "pd.Series(pd.arrays.ArrowExtensionArray(pa.array(host)), copy=False)",
        "pd.Series(host.view('M8[us]'), copy=False)",
        "pd.DataFrame(host.reshape(2, 3), copy=False)",
        "pl.Series(host)",
        "pl.Series(host).cast(pl.Datetime('ms', 'Asia/Tokyo'))",
        "pl.DataFrame({'a': host})",
        "pa.array(host)",
        "pa.array(host).view(pa.duration('s'))",
        "pa.chunked_array([host])",
        "host.view('m8[s]')",
    ],
)
def test_columns_come_in_without_a_copy(code):
    host = np.arange(6)
    x = xp.asarray(run(code, host=host), dtype=xp.int64, device="cpu")
    assert x.ravel().tolist() == host.tolist() and np.shares_memory(np.asarray(x), host)


def test_memory_that_frames_share_is_not_written_through():
    for column in (pandas.Series([1, 2]), pandas.Series(np.int64([1, 2]).view("M8[s]"))):
        with pytest.raises(ValueError, match="read-only"):
            xp.asarray(column, dtype=xp.int64, device="cpu")[0] = 5


@pytest.mark.parametrize("code", ["pd.Series(y, copy=False)", "pl.Series(y)", "pa.array(y)"])
def test_results_go_back_without_a_second_copy(main_device, code):
    host = xp.arange(5.0, device=main_device).to_host()
    assert np.shares_memory(np.asarray(run(code, y=host)), host)


@pytest.mark.parametrize("column_of", [arrow.array, polars.Series])
def test_an_array_exports_itself_as_a_column(column_of):
    for dtype in ("?", "i1", "u8", "f4", "f8"):
        host = np.arange(6).astype(dtype)
        for key in (slice(1, None), slice(None, None, -2), slice(0)):
            column = column_of(xp.to_device(host, "cpu")[key])
            assert_equal(xp.asarray(column, device="cpu"), host[key])
    x = xp.arange(6.0, device="cpu")
    assert np.shares_memory(np.asarray(column_of(x)), np.asarray(x))
    for unfit in (x.reshape(2, 3), x[0], x * 1j, x.astype(library("ml_dtypes").bfloat16)):
        with pytest.raises(TypeError, match=r"one column at a time|Arrow has no bfloat16"):
            column_of(unfit)


def test_an_exported_column_is_a_transfer_and_takes_the_type_asked_for(main_device):
    x = xp.to_device(np.arange(3), main_device)
    if main_device != "cpu":
        with pytest.raises(TypeError, match="to_host"):
            arrow.array(x)
    with xp.allow_implicit_transfers():
        assert arrow.array(x, arrow.int8()).equals(arrow.array([0, 1, 2], arrow.int8()))


@pytest.mark.parametrize(
    ("values", "ticks"),
    [
        ([datetime(1970, 1, 2), datetime(1969, 12, 31, 23, 59, 59)], [86_400 * 10**6, -(10**6)]),
        ([datetime.fromisoformat("1970-01-01T09:00:01+09:00")] * 2, [10**6] * 2),
        ([timedelta(microseconds=7), timedelta(days=200_000)], [7, 200_000 * 86_400 * 10**6]),
    ],
)
def test_dates_and_durations_come_in_as_ticks_only_on_request(main_device, values, ticks):
    for data in holders(values):
        assert_equal(xp.asarray(data, dtype=xp.int64, device=main_device).ravel(), ticks)
        assert remedies(data, TypeError) == [ticks]
        with pytest.raises(TypeError, match="ticks"):
            xp.asarray(data, dtype=xp.float64)
    for data in holders([*values, None]):
        assert remedies(data, TypeError) == remedies(data, ValueError, dtype=xp.int64) == [ticks]


def test_each_kind_of_time_counts_its_own_unit():
    for data, ticks in (
        (polars.Series([date(1970, 1, 11)]), [10]),
        (arrow.array([date(1970, 1, 11)]), [10]),
        (polars.Series([time(0, 0, 2)]), [2 * 10**9]),
        (arrow.array([time(0, 0, 2)], arrow.time32("ms")), [2000]),
        (pandas.period_range("1971-01", periods=1, freq="M"), [12]),
        (np.array(["1970-01-11"], ">M8[D]"), [10]),
        (pandas.DataFrame({"t": np.array([2**60 + 1], "M8[ns]"), "x": 2.0}), [[2**60 + 1, 2]]),
    ):
        assert_equal(xp.asarray(data, dtype=xp.int64), ticks)
    assert remedies(np.array([3, "NaT"], "m8[s]"), ValueError, dtype=xp.int64) == [[3]]


@pytest.mark.parametrize(("values", "dtype"), [([2**60, None], "Int64"), ([True, None], "boolean")])
def test_the_lines_for_nulls_drop_them_or_make_them_nan(values, dtype):
    coded = [arrow.array(values).dictionary_encode(), pandas.Series(values, dtype="category")]
    for data in holders(values, dtype) + coded:
        dropped, as_floats = remedies(data, ValueError)
        assert dropped == values[:1]
        np.testing.assert_array_equal(as_floats, [values[0], np.nan])


@pytest.mark.parametrize("words", [["b", "a", "b", "c"], ["b", "a", "b", None]])
def test_the_lines_for_strings_and_categories_number_them(words):
    separately = [arrow.array(part).dictionary_encode() for part in (words[:1], words[1:])]
    for data in (
        *holders(words),
        *holders(arrow.array(words).dictionary_encode().to_pandas(), "category"),
        pandas.Series(words, dtype=object),
        polars.Series(words, dtype=polars.Enum(["c", "b", "a"])),
        arrow.chunked_array(separately),
        arrow.array(words, arrow.string_view()),
    ):
        (codes,) = remedies(data, TypeError)
        assert codes[0] == codes[2] and len(set(codes)) == 3


def test_the_line_for_decimals_makes_floats():
    for data in holders([Decimal("1.25"), Decimal("-3.50")]):
        assert remedies(data, TypeError) == [[1.25, -3.5]]
