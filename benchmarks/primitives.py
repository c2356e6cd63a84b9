"""The other primitives, on float32, against the fastest of the peers installed."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

import devarray as xp
from benchmarks import inputs, peers
from benchmarks.harness import Call, Options, Workload, close_to, compare, on_device

_SIZE = 10_000_000
_MATRIX_SIDE = 1024


def chain(m: Any, x: Any, y: Any) -> Any:
    return m.sqrt(x * x + y * y) * m.exp(-0.5 * x * x) + 1


def _workload(
    name: str,
    program: peers.Program,
    arrays: tuple[Any, ...],
    targets: tuple[float, float],
    more_peers: dict[str, Call],
    ours: peers.Program | None = None,
) -> Workload:
    everyone = peers.in_numpy(program, *arrays) | peers.in_torch(program, *arrays) | more_peers
    exact = program(np, *(array.astype(np.float64) for array in arrays))
    return Workload(
        name,
        on_device(partial(ours or program, xp), *arrays),
        everyone,
        close_to(exact, 1e-4),
        dict(zip(("opencl", "cpu"), targets, strict=True)),
    )


def _workloads(size: int) -> Iterator[Workload]:
    x, y = inputs.random(2 * size, np.float32).reshape(2, size)
    columns = min(size, 1000)
    table = x[: size - size % columns].reshape(-1, columns)
    square = inputs.random(_MATRIX_SIDE**2, np.float32).reshape(_MATRIX_SIDE, -1)

    yield Workload(
        "copy (the bandwidth limit)",
        on_device(partial(xp.asarray, copy=True), x),
        {"np.copyto": partial(np.copyto, np.zeros_like(x), x)},
        close_to(x, 0),
        {},
    )
    rows: list[tuple[str, peers.Program, tuple[Any, ...], tuple[float, float], str, Any]] = [
        ("x + y", lambda m, x, y: x + y, (x, y), (1.3, 1.3), "x + y", lambda cl, x, y: x + y),
        (
            "exp(x)",
            lambda m, x: m.exp(x),
            (x,),
            (2.5, 1.8),
            "exp(x)",
            lambda cl, x: cl.clmath.exp(x),
        ),
        ("sum(x)", lambda m, x: m.sum(x), (x,), (0.8, 0.6), "", lambda cl, x: cl.array.sum(x)),
        ("sum over axis 0", lambda m, x: m.sum(x, axis=0), (table,), (1, 1), "", None),
        ("cumulative_sum(x)", lambda m, x: m.cumulative_sum(x), (x,), (4, 1.5), "", None),
    ]
    for name, program, arrays, targets, text, in_opencl in rows:
        more = peers.in_jax(program, *arrays)
        more |= peers.in_numexpr(text, x=x, y=y) if text else {}
        more |= peers.in_pyopencl(in_opencl, *arrays) if in_opencl else {}
        yield _workload(name, program, arrays, targets, more)

    text = "sqrt(x*x + y*y) * exp(half*x*x) + 1"  # a literal -0.5 would make it float64
    more = peers.in_jax(chain, x, y) | peers.in_numexpr(text, x=x, y=y, half=np.float32(-0.5))
    yield _workload("fused chain", chain, (x, y), (1.5, 1), more, xp.fuse(chain))
    yield _workload("x[x > 0]", lambda m, x: x[x > 0], (x,), (4, 1.5), {})
    yield Workload(
        f"matmul, {_MATRIX_SIDE:,} square",
        on_device(xp.matmul, square, square),
        peers.in_numpy(lambda m, a: a @ a, square),
        close_to(square.astype(np.float64) @ square, 1e-4),
        {"opencl": 0.9, "cpu": 0.9},
    )


def report(options: Options) -> None:
    compare(_workloads(options.size or _SIZE), options)
