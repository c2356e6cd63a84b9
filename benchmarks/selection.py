"""Medians, partitions and `top_k`; ordering by several keys; sets."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

import devarray as xp
import devarray.numpy as dnp
from benchmarks import checks, inputs, peers
from benchmarks.harness import Options, Workload, on_device
from benchmarks.inputs import Array
from benchmarks.tables import compare

_SIZE = 10_000_000
_ROW_LENGTH = 1_000
_QUARTILES = [0.25, 0.5, 0.75]
_SELECTING = {"opencl": 1.5, "cpu": 1.0}
_NEAR_NUMPY = dict.fromkeys(_SELECTING, 0.67)


def _integers(shape: int | tuple[int, int], below: int, dtype: Any, seed: int = 0) -> Array:
    return np.random.default_rng(seed).integers(0, below, shape, dtype)


def _single(column: Array) -> Array:
    return column.reshape(())


def _side_by_side(*columns: Array) -> Array:
    return np.stack(columns, axis=-1)


def _median(name: str, size: int, dtype: Any) -> Workload:
    x = inputs.random(size, dtype)
    found = peers.in_numpy(lambda m, x: m.median(x), x)
    found |= peers.in_polars(lambda pl, t: t.select(pl.median("x")), {"x": x}, _single)
    found |= peers.in_duckdb("SELECT median(x) FROM t", {"x": x}, _single)
    check = checks.close_to(np.median(x), 1e-6)
    return Workload(name, on_device(xp.median, x), found, check, _SELECTING)


def _row_medians(name: str, size: int) -> Workload:
    x = inputs.as_rows(inputs.random(size, np.float32), _ROW_LENGTH)
    found = peers.in_numpy(lambda m, x: m.median(x, axis=1), x)
    found |= peers.in_polars(lambda pl, t: t.select(pl.col("x").arr.median()), {"x": x})
    found |= peers.in_duckdb("SELECT list_median(x) FROM t", {"x": x})
    check = checks.close_to(np.median(x, axis=1), 1e-6)
    return Workload(name, on_device(partial(xp.median, axis=1), x), found, check, _SELECTING)


def _quartiles(name: str, size: int) -> Workload:
    x = inputs.random(size, np.float64)
    found = peers.in_numpy(lambda m, x: m.quantile(x, _QUARTILES), x)
    found |= peers.in_polars(
        lambda pl, t: t.select(pl.col("x").quantile(q, "linear").alias(str(q)) for q in _QUARTILES),
        {"x": x},
        lambda *columns: np.concatenate(columns),
    )
    found |= peers.in_duckdb(f"SELECT unnest(quantile_cont(x, {_QUARTILES})) FROM t", {"x": x})
    check = checks.close_to(np.quantile(x, _QUARTILES), 1e-12)
    return Workload(
        name, on_device(partial(xp.quantile, q=_QUARTILES), x), found, check, _SELECTING
    )


def _partition(name: str, size: int, function: str) -> Workload:
    x, kth = inputs.random(size, np.float32), size // 3
    ordered = np.sort(x)

    def is_partition(result: Array) -> bool:
        values = result if function == "partition" else x[result]
        pieces = [np.sort(piece) for piece in np.split(values, [kth, kth + 1])]
        return np.array_equal(np.concatenate(pieces), ordered)

    found = peers.in_numpy(lambda m, x: getattr(m, function)(x, kth), x)
    ours = on_device(partial(getattr(dnp, function), kth=kth), x)
    return Workload(name, ours, found, checks.satisfying(is_partition), _NEAR_NUMPY)


def _top_k(name: str, size: int, k: int) -> Workload:
    """The peers need give only the values, in any order."""
    x, k = inputs.random(size, np.float32), min(k, size)
    found = peers.in_numpy(lambda m, x: m.partition(x, -k)[-k:], x)
    found |= peers.in_torch(lambda torch, x: torch.topk(x, k).values, x, namespace="torch")
    found |= peers.in_polars(lambda pl, t: t.select(pl.col("x").top_k(k)), {"x": x})
    found |= peers.in_duckdb(f"SELECT x FROM t ORDER BY x DESC LIMIT {k}", {"x": x})
    order = np.argsort(-x, kind="stable")[:k]
    ours, check = on_device(lambda x: xp.top_k(x, k), x), checks.identical_to((x[order], order))
    return Workload(name, ours, found, check, {}, checks.same_groups_as(x[order[::-1]]))


def _lexsort(name: str, size: int) -> Workload:
    a, b = _integers(size, 1_000, np.int64), _integers(size, 1_000_000, np.int64, seed=1)
    found = peers.in_numpy(lambda m, a, b: m.lexsort((b, a)), a, b)
    found |= peers.in_polars(lambda pl, t: t.select(pl.arg_sort_by("a", "b")), {"a": a, "b": b})
    found |= peers.in_duckdb("SELECT rowid FROM t ORDER BY a, b", {"a": a, "b": b})
    ours, key = on_device(lambda a, b: dnp.lexsort((b, a)), a, b), a << 32 | b
    targets = {"opencl": 4, "cpu": 2.5}
    return Workload(
        name, ours, found, checks.stable_order_of(key), targets, checks.any_order_of(key)
    )


def _unique_rows(name: str, size: int) -> Workload:
    rows = _integers((size // 3, 3), 100, np.int32)
    columns, digits = dict(zip("abc", rows.T, strict=True)), np.array([10_000, 100, 1], np.int32)
    found = peers.in_numpy(lambda m, rows: m.unique(rows, axis=0), rows)
    found |= peers.in_polars(lambda pl, t: t.unique(), columns, _side_by_side)
    found |= peers.in_duckdb("SELECT DISTINCT * FROM t", columns, _side_by_side)
    codes = np.unique(rows @ digits)
    check = checks.identical_to(codes[:, None] // digits % 100)
    any_order = checks.satisfying(lambda result: np.array_equal(np.sort(result @ digits), codes))
    ours = on_device(partial(dnp.unique, axis=0), rows)
    return Workload(name, ours, found, check, _SELECTING, any_order)


def _isin(name: str, size: int) -> Workload:
    x = inputs.few_distinct(size, np.int64, 2_000)
    among = inputs.random(1_000, np.int64)
    found = peers.in_numpy(lambda m, x, among: m.isin(x, among), x, among)
    found |= peers.in_polars(lambda pl, t: t.select(pl.col("x").is_in(among.tolist())), {"x": x})
    sql = f"SELECT rowid, x IN (SELECT unnest({among.tolist()})) FROM t"  # its rows come unordered
    found |= peers.in_duckdb(sql, {"x": x}, lambda rows, is_in: is_in[np.argsort(rows)])
    check = checks.identical_to(np.isin(x, among))
    return Workload(name, on_device(xp.isin, x, among), found, check, {})


def _intersection(name: str, size: int) -> Workload:
    a, b = (_integers(size // 2, size, np.int64, seed) for seed in range(2))
    columns = {"a": a, "b": b}
    found = peers.in_numpy(lambda m, a, b: m.intersect1d(a, b), a, b)
    found |= peers.in_polars(
        lambda pl, t: t.select("a").join(t, left_on="a", right_on="b", how="semi").unique(), columns
    )
    found |= peers.in_duckdb("SELECT a FROM t INTERSECT SELECT b FROM t", columns)
    expected = np.flatnonzero(np.bincount(a, minlength=size) * np.bincount(b, minlength=size))
    ours, check = on_device(dnp.intersect1d, a, b), checks.identical_to(expected)
    return Workload(name, ours, found, check, {}, checks.same_groups_as(expected))


_ROWS: dict[str, Callable[[str, int], Workload]] = {
    "`median` float32": partial(_median, dtype=np.float32),
    "`median` float64": partial(_median, dtype=np.float64),
    "`median` float32, rows of 1,000": _row_medians,
    "`quantile` float64, three quartiles": _quartiles,
    "`partition` float32": partial(_partition, function="partition"),
    "`argpartition` float32": partial(_partition, function="argpartition"),
    "`top_k` float32, 100": partial(_top_k, k=100),
    "`top_k` float32, 100,000": partial(_top_k, k=100_000),
    "`lexsort` two int64, below 10^3 and 10^6": _lexsort,
    "`unique(axis=0)` three int32, below 100": _unique_rows,
    "`isin` int64, among 1,000": _isin,
    "`intersect1d` int64, below 10^7": _intersection,
}


def _workloads(size: int, options: Options) -> Iterator[Workload]:
    return (make(name, size) for name, make in _ROWS.items() if options.wants(name))


def report(options: Options) -> None:
    size = options.size or _SIZE
    print(f"{size:,} elements.\n")
    compare(_workloads(size, options), options)
