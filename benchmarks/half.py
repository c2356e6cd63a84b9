"""float16 beside NumPy, whose results it must equal, and then beside PyTorch too."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import devarray as xp
from benchmarks import checks, peers
from benchmarks.harness import Options, Workload, on_device
from benchmarks.tables import compare

_SIZE = 10_000_000
_TARGETS = {"cpu": 1.0, "opencl": 5.0}
_Program = Callable[[Any, Any, Any], Any]  # of a namespace and two vectors

_ELEMENTWISE: dict[str, _Program] = {
    "`x + y`": lambda m, x, y: x + y,
    "`x / y`": lambda m, x, y: x / y,
    "`x * y + x`": lambda m, x, y: x * y + x,
    "`-x`": lambda m, x, y: -x,
    "`x < y`": lambda m, x, y: x < y,
    "`sqrt(abs(x))`": lambda m, x, y: m.sqrt(m.abs(x)),
    "`astype` to float32": lambda m, x, y: m.astype(x, m.float32),
}


def _square(x: Any) -> Any:
    side = int(x.shape[0] ** 0.5) // 8
    return x[: side * side].reshape(side, side)


def _workloads(size: int) -> list[Workload]:
    x, y = np.random.default_rng(0).standard_normal((2, size)).astype(np.float16)
    y[y == 0] = 1

    def row(name: str, call: _Program, check: checks.Check, targets: dict[str, float]) -> Workload:
        others = peers.in_numpy(call, x, y) | ({} if targets else peers.in_torch(call, x, y))
        return Workload(name, on_device(partial(call, xp), x, y), others, check, targets)

    def close(call: _Program) -> checks.Check:
        return checks.close_to(call(np, x.astype(np.float64), y.astype(np.float64)), 4e-3)

    def exp(m: Any, x: Any, y: Any) -> Any:
        return m.exp(x)

    def total(m: Any, x: Any, y: Any) -> Any:
        return m.sum(x)

    def product(m: Any, x: Any, y: Any) -> Any:
        return _square(x) @ _square(y)

    with np.errstate(over="ignore"):
        exact = {name: checks.identical_to(call(np, x, y)) for name, call in _ELEMENTWISE.items()}
    return [
        *(row(name, call, exact[name], _TARGETS) for name, call in _ELEMENTWISE.items()),
        row("`exp(x)`", exp, close(exp), _TARGETS),
        row("`x + y`, beside PyTorch", _ELEMENTWISE["`x + y`"], exact["`x + y`"], {}),
        row("`sum(x)`", total, close(total), {}),
        row("`matmul`", product, close(product), {}),
        row("`sort(x)`", lambda m, x, y: m.sort(x), checks.sorted_from(x), {}),
    ]


def report(options: Options) -> None:
    size = options.size or _SIZE
    print(f"{size:,} elements.\n")
    with np.errstate(over="ignore"):
        compare(_workloads(size), options)
