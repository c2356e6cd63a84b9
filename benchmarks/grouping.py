"""Grouping, joining and counting. Our groups and pairs are in order; a peer's need not be."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

import devarray as xp
import devarray.numpy
from benchmarks import checks, inputs, peers
from benchmarks.harness import Options, Workload, on_device
from benchmarks.inputs import Array
from benchmarks.tables import compare
from devarray._engines.host.sorting.codebook import MULTIPLIERS

_SIZE = 10_000_000
_BINS, _HISTOGRAM_BINS = 1_000, 200
_TOLERANCE = 1e-9
_Job = tuple[Any, peers.Peers, checks.Check]  # the fields of a `Workload` that do the work


def _by_first(*columns: Array) -> tuple[Array, ...]:
    order = np.argsort(columns[0])
    return tuple(column[order] for column in columns)


def _grouped_sum(keys: Array) -> _Job:
    def ours(k: xp.DeviceArray, v: xp.DeviceArray) -> Any:
        groups = xp.group_by(k)
        return groups.keys, groups.sum(v)

    def in_numpy(_: Any, k: Array, v: Array) -> tuple[Array, Array]:
        distinct, codes = np.unique_inverse(k)
        return distinct, np.bincount(codes, v)

    values = inputs.random(keys.size, np.float64)
    table = {"k": keys, "v": values}
    others = peers.in_numpy(in_numpy, keys, values)
    others |= peers.in_polars(lambda _, t: t.group_by("k").sum(), table, _by_first)
    others |= peers.in_duckdb("SELECT k, sum(v) FROM t GROUP BY k", table, _by_first)
    distinct, sums = in_numpy(np, keys, values)
    check = checks.each(checks.equal_to(distinct), checks.close_to(sums, _TOLERANCE))
    return on_device(ours, keys, values), others, check


def _join(left: Array) -> _Job:
    right = np.random.default_rng(0).permutation(np.unique_values(left))

    def in_numpy(_: Any, sought: Array, known: Array) -> tuple[Array, Array]:
        order = np.argsort(known)
        found = order.take(np.searchsorted(known[order], sought), mode="clip")
        (matched,) = np.nonzero(known[found] == sought)
        return matched, found[matched]

    def in_polars(polars: Any, t: Any) -> Any:
        other = polars.LazyFrame({"k": np.copy(right)}).with_row_index("j")
        return t.with_row_index("i").join(other, on="k").select("i", "j")

    def as_pairs(*columns: Array) -> tuple[Array, ...]:
        return _by_first(*(column.astype(np.int64) for column in columns))

    sql = "SELECT t.rowid AS i, u.rowid AS j FROM t JOIN u USING (k)"
    others = peers.in_numpy(in_numpy, left, right)
    others |= peers.in_polars(in_polars, {"k": left}, as_pairs)
    others |= peers.in_duckdb(sql, {"k": left}, as_pairs, u={"k": right})
    return on_device(xp.join, left, right), others, checks.identical_to(in_numpy(np, left, right))


def _sums_by_index(program: peers.Program, codes: Array) -> _Job:
    def as_bins(present: Array, sums: Array) -> Array:
        return np.bincount(present, sums, _BINS)

    weights = inputs.random(codes.size, np.float64)
    table = {"k": codes, "v": weights}
    others = peers.in_numpy(program, codes, weights)
    others |= peers.in_torch(lambda t, k, v: t.bincount(k, v, _BINS), codes, weights)
    others |= peers.in_polars(lambda _, t: t.group_by("k").sum(), table, as_bins)
    others |= peers.in_duckdb("SELECT k, sum(v) FROM t GROUP BY k", table, as_bins)
    check = checks.close_to(as_bins(codes, weights), _TOLERANCE)
    return on_device(partial(program, devarray.numpy), codes, weights), others, check


def _bincount(n: Any, codes: Any, weights: Any) -> Any:
    return n.bincount(codes, weights, _BINS)


def _add_at(n: Any, codes: Any, weights: Any) -> Any:
    totals = n.zeros_like(weights, shape=_BINS)
    n.add.at(totals, codes, weights)
    return totals


def _histogram(values: Array) -> _Job:
    def program(n: Any, x: Any) -> Any:
        return n.histogram(x, _HISTOGRAM_BINS)[0]

    def as_bins(present: Array, counts: Array) -> Array:
        return np.bincount(present, counts, _HISTOGRAM_BINS).astype(np.int64)

    def in_polars(polars: Any, t: Any) -> Any:
        x = polars.col("x")
        place = (x - x.min()) / (x.max() - x.min()) * _HISTOGRAM_BINS
        return t.group_by(place.cast(polars.Int32).clip(0, _HISTOGRAM_BINS - 1)).len()

    place = f"floor((x - low) / (high - low) * {_HISTOGRAM_BINS})::INT"
    sql = f"""
        SELECT least({place}, {_HISTOGRAM_BINS - 1}), count(*)
        FROM t, (SELECT min(x) AS low, max(x) AS high FROM t) GROUP BY 1"""
    others = peers.in_numpy(program, values)
    others |= peers.in_torch(lambda t, x: t.histc(x, _HISTOGRAM_BINS).long(), values)
    others |= peers.in_polars(in_polars, {"x": values}, as_bins)
    others |= peers.in_duckdb(sql, {"x": values}, as_bins)
    check = checks.identical_to(program(np, values))
    return on_device(partial(program, devarray.numpy), values), others, check


def _colliding(size: int, distinct: int) -> Array:
    """Return keys that all have the same place in our first hash table."""
    steps = np.random.default_rng(0).integers(distinct, size=size, dtype=np.uint64)
    return (steps * np.uint64(pow(MULTIPLIERS[0], -1, 1 << 64))).view(np.int64)


def _workloads(size: int, options: Options) -> Iterator[Workload]:
    def few(distinct: int) -> Array:
        return inputs.few_distinct(size, np.int64, distinct)

    def codes() -> Array:
        return np.random.default_rng(0).integers(_BINS, size=size)

    def shaped(name: str) -> Array:
        return inputs.DISTRIBUTIONS[name](size, np.dtype(np.int64))

    grouping, counting = {"opencl": 1.5, "cpu": 0.8}, {"opencl": 1.5, "cpu": 1}
    rows: list[tuple[str, Callable[[], _Job], dict[str, float]]] = [
        ("grouped sum, 1,000 distinct", lambda: _grouped_sum(few(1_000)), grouping),
        ("grouped sum, 100,000 distinct", lambda: _grouped_sum(few(100_000)), grouping),
        ("grouped sum, a million distinct", lambda: _grouped_sum(few(1_000_000)), grouping),
        ("`join` with 100,000 distinct", lambda: _join(few(100_000)), grouping),
        ("weighted `bincount`, 1,000 bins", lambda: _sums_by_index(_bincount, codes()), counting),
        ("`add.at`, 1,000 bins", lambda: _sums_by_index(_add_at, codes()), counting),
        (
            "`histogram`, 200 bins",
            lambda: _histogram(inputs.random(size, np.float64)),
            {"opencl": 4, "cpu": 1.5},
        ),
        ("grouped sum, keys 0 to 999", lambda: _grouped_sum(codes()), {}),
        ("grouped sum, all equal", lambda: _grouped_sum(shaped("constant")), {}),
        ("grouped sum, all distinct", lambda: _grouped_sum(shaped("random")), {}),
        ("grouped sum, Zipf 1.3", lambda: _grouped_sum(shaped("Zipf 1.3")), {}),
        ("grouped sum, 100,000 sorted", lambda: _grouped_sum(np.sort(few(100_000))), {}),
        ("grouped sum, 100,000 colliding", lambda: _grouped_sum(_colliding(size, 100_000)), {}),
    ]
    for name, make, targets in rows:
        if options.wants(name):
            yield Workload(name, *make(), targets)


def report(options: Options) -> None:
    size = options.size or _SIZE
    print(f"{size:,} rows of int64 keys and float64 values.\n")
    compare(_workloads(size, options), options)
