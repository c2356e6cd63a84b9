"""Each library's quickest way to sort keys or find the distinct ones, stable and ordered or not."""

from typing import Any

import numpy as np

from benchmarks import peers
from benchmarks.inputs import Array
from benchmarks.peers import Peers, Program

_IN_TORCH: dict[str, Program] = {
    "sort": lambda torch, x: torch.sort(x).values,
    "argsort": lambda torch, x: torch.argsort(x),
    "unique_values": lambda torch, x: torch.unique(x),
    "unique_counts": lambda torch, x: torch.unique(x, return_counts=True),
    "unique_inverse": lambda torch, x: torch.unique(x, return_inverse=True),
}


def _pandas_counts(_: Any, x: Any) -> tuple[Any, Any]:
    counts = x.value_counts(sort=False)
    return counts.index, counts


_IN_PANDAS: dict[str, Program] = {
    "unique_values": lambda pandas, x: x.unique(),
    "unique_counts": _pandas_counts,
    "unique_inverse": lambda pandas, x: x.factorize()[::-1],
}


def _polars_inverse(polars: Any, t: Any) -> list[Any]:
    groups = t.unique().with_row_index("id").cache()
    return [groups.select("x"), t.join(groups, on="x", maintain_order="left").select("id")]


def _polars_all(polars: Any, t: Any) -> list[Any]:
    groups = t.with_row_index("first").group_by("x").agg(polars.min("first"), polars.len())
    groups = groups.with_row_index("id").cache()
    inverse = t.join(groups.select("x", "id"), on="x", maintain_order="left").select("id")
    return [groups.select("x", "first"), inverse, groups.select("len")]


_IN_POLARS: dict[str, Program] = {
    "sort": lambda polars, t: t.sort("x"),
    "argsort": lambda polars, t: t.select(polars.col("x").arg_sort()),
    "unique_values": lambda polars, t: t.unique(),
    "unique_counts": lambda polars, t: t.group_by("x").len(),
    "unique_inverse": _polars_inverse,
    "unique_all": _polars_all,
}

# A query returns one table, in no order. So for an inverse, each key's row holds its position and
# its group's number, and putting those in order is left out of DuckDB's time.
_IN_DUCKDB = {
    "sort": "SELECT x FROM t ORDER BY x",
    "argsort": "SELECT rowid FROM t ORDER BY x",
    "unique_values": "SELECT DISTINCT x FROM t",
    "unique_counts": "SELECT x, count(*) FROM t GROUP BY x",
    "unique_inverse": """
        SELECT t.rowid, id, x
        FROM t JOIN (SELECT x, row_number() OVER () - 1 AS id FROM (SELECT DISTINCT x FROM t))
        USING (x)""",
    "unique_all": """
        SELECT t.rowid, id, x, earliest, n
        FROM t JOIN (
            SELECT *, row_number() OVER () - 1 AS id
            FROM (SELECT x, min(rowid) AS earliest, count(*) AS n FROM t GROUP BY x)
        ) USING (x)""",
}


def _from_joined(position: Array, group: Array, *of_group: Array) -> tuple[Array, ...]:
    def scattered(indices: Array, column: Array) -> Array:
        result = np.zeros(indices.max() + 1, column.dtype)
        result[indices] = column
        return result

    parts = [scattered(group, column) for column in of_group]
    return (*parts[:2], scattered(position, group), *parts[2:])


def _sorting_rows(keys: Array) -> Peers:
    found = peers.in_polars(lambda polars, t: t.select(polars.col("x").arr.sort()), {"x": keys})
    return found | peers.in_duckdb("SELECT list_sort(x) FROM t", {"x": keys}, np.stack)


def peers_for(function: str, keys: Array) -> Peers:
    """Return each installed library's closest call to one of the standard's functions."""
    found = peers.in_numpy(lambda m, x: getattr(m, function)(x), keys)
    if function in _IN_TORCH:
        found |= peers.in_torch(_IN_TORCH[function], keys, namespace="torch")
    if keys.ndim == 2:
        return found | _sorting_rows(keys)
    if function in _IN_PANDAS:
        found |= peers.in_pandas(_IN_PANDAS[function], keys)
    found |= peers.in_polars(_IN_POLARS[function], {"x": keys})
    assemble = _from_joined if function in ("unique_inverse", "unique_all") else peers.as_they_are
    return found | peers.in_duckdb(_IN_DUCKDB[function], {"x": keys}, assemble)
