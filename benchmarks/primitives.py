"""The other primitives, on float32, against the fastest of the peers installed."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

import devarray as xp
from benchmarks import inputs, peers
from benchmarks.checks import Check, close_to, identical_to, within
from benchmarks.harness import Options, Workload, on_device
from benchmarks.inputs import Array
from benchmarks.peers import Peers, Program
from benchmarks.tables import compare

_SIZE = 10_000_000
_ROW_LENGTH = 1_000
_MATRIX_SIDE = 1024

_Job = dict[str, Any]
"""The fields of a `Workload`, but for its name and targets."""


def chain(m: Any, x: Any, y: Any) -> Any:
    return m.sqrt(x * x + y * y) * m.exp(-0.5 * x * x) + 1


def _in_tables(
    query: Program, sql: str, columns: dict[str, Array], assemble: Any = peers.as_they_are
) -> Peers:
    return peers.in_polars(query, columns, assemble) | peers.in_duckdb(sql, columns, assemble)


def _job(program: Program, arrays: tuple[Array, ...], more: Peers, *, jit: bool = True) -> _Job:
    """Return a job that the array libraries run as it is, and `more` peers in their own ways."""
    everyone = peers.in_numpy(program, *arrays) | peers.in_torch(program, *arrays)
    everyone |= peers.in_jax(program, *arrays) if jit else {}
    exact = program(np, *(array.astype(np.float64) for array in arrays))
    return {
        "ours": on_device(partial(program, xp), *arrays),
        "peers": everyone | more,
        "check": close_to(exact, 1e-4),
    }


def _copy(x: Array, _: Array) -> _Job:
    ours = on_device(partial(xp.asarray, copy=True), x)
    return {"ours": ours, "peers": peers.bare_copy(x), "check": identical_to(x)}


def _add(x: Array, y: Array) -> _Job:
    more = peers.in_numexpr("x + y", x=x, y=y) | peers.in_pyopencl(lambda cl, x, y: x + y, x, y)
    more |= _in_tables(
        lambda pl, t: t.select(pl.col.x + pl.col.y), "SELECT x + y FROM t", {"x": x, "y": y}
    )
    return _job(lambda m, x, y: x + y, (x, y), more)


def _exp(x: Array, _: Array) -> _Job:
    more = peers.in_numexpr("exp(x)", x=x) | peers.in_pyopencl(lambda cl, x: cl.clmath.exp(x), x)
    more |= _in_tables(lambda pl, t: t.select(pl.col.x.exp()), "SELECT exp(x) FROM t", {"x": x})
    return _job(lambda m, x: m.exp(x), (x,), more)


def _sum(x: Array, _: Array) -> _Job:
    more = peers.in_pyopencl(lambda cl, x: cl.array.sum(x), x)
    more |= _in_tables(lambda pl, t: t.sum(), "SELECT sum(x) FROM t", {"x": x}, np.squeeze)
    peer_check = _as_a_running_total(np.sum(x, dtype=np.float64), x.size)
    return _job(lambda m, x: m.sum(x), (x,), more) | {"peer_check": peer_check}


def _sum_columns(x: Array, _: Array) -> _Job:
    table = inputs.as_rows(x, _ROW_LENGTH)
    columns = {f"x{n}": column for n, column in enumerate(table.T)}
    more = _in_tables(
        lambda pl, t: t.sum(), "SELECT sum(COLUMNS(*)) FROM t", columns, lambda *c: np.hstack(c)
    )
    return _job(lambda m, x: m.sum(x, axis=0), (table,), more)


def _cumulative_sum(x: Array, _: Array) -> _Job:
    sql = "SELECT sum(x) OVER (ROWS UNBOUNDED PRECEDING) FROM t"
    more = _in_tables(lambda pl, t: t.select(pl.col.x.cum_sum()), sql, {"x": x})
    peer_check = _as_a_running_total(np.cumsum(x, dtype=np.float64), x.size)
    return _job(lambda m, x: m.cumulative_sum(x), (x,), more) | {"peer_check": peer_check}


def _as_a_running_total(exact: Any, count: int) -> Check:
    """Allow for a peer that adds `count` normal values to one float32 total, one at a time."""
    return within(exact, 4 * count * float(np.finfo(np.float32).eps))


def _fused_chain(x: Array, y: Array) -> _Job:
    text = "sqrt(x*x + y*y) * exp(half*x*x) + 1"  # a literal -0.5 would make it float64
    more = peers.in_numexpr(text, x=x, y=y, half=np.float32(-0.5))
    more |= _in_tables(
        lambda pl, t: t.select(chain(pl.Expr, pl.col.x, pl.col.y)),
        "SELECT sqrt(x*x + y*y) * exp(-0.5*x*x) + 1 FROM t",
        {"x": x, "y": y},
    )
    return _job(chain, (x, y), more) | {"ours": on_device(partial(xp.fuse(chain), xp), x, y)}


def _filter(x: Array, _: Array) -> _Job:
    more = _in_tables(lambda pl, t: t.filter(pl.col.x > 0), "FROM t WHERE x > 0", {"x": x})
    return _job(lambda m, x: x[x > 0], (x,), more, jit=False)  # jax.jit needs the size beforehand


def _matmul(*_: Array) -> _Job:
    square = inputs.random(_MATRIX_SIDE**2, np.float32).reshape(_MATRIX_SIDE, -1)
    return _job(lambda m, a: a @ a, (square,), {})


def _workloads(size: int, options: Options) -> Iterator[Workload]:
    x, y = inputs.random(2 * size, np.float32).reshape(2, size)
    for name, prepare, opencl_target, cpu_target in [
        ("copy (the bandwidth limit)", _copy, None, None),
        ("`x + y`", _add, 1.3, 1.3),
        ("`exp(x)`", _exp, 2.5, 1.8),
        ("`sum(x)`", _sum, 1, 1),
        ("`sum` over axis 0", _sum_columns, 1, 1),
        ("`cumulative_sum(x)`", _cumulative_sum, 4, 1.5),
        ("fused chain", _fused_chain, 1.5, 1),
        ("`x[x > 0]`", _filter, 4, 1.5),
        (f"`matmul`, {_MATRIX_SIDE:,} square", _matmul, 0.9, 0.9),
    ]:
        if options.wants(name):
            targets = {"opencl": opencl_target, "cpu": cpu_target} if cpu_target else {}
            yield Workload(name, targets=targets, **prepare(x, y))


def report(options: Options) -> None:
    size = options.size or _SIZE
    print(f"{size:,} elements.\n")
    compare(_workloads(size, options), options)
