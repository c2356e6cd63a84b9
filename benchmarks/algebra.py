"""NumPy's convolutions, calculus, fits and products, on float64, beside NumPy itself."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import devarray.numpy as dnp
from benchmarks import checks, inputs, peers
from benchmarks.harness import Options, Workload, on_device
from benchmarks.tables import compare

_SIZE = 2_000_000
_NEAR_NUMPY = {"cpu": 0.67, "opencl": 0.67}
_COLUMNS = 20


def _table(x: Any) -> Any:
    return inputs.as_rows(x, _COLUMNS)


def _interpolated(m: Any, x: Any) -> Any:
    grid = m.linspace(-3, 3, 1000, device=x.device)
    return m.interp(x, grid, grid * grid)


# Each takes a namespace, a vector of normal draws, and an ascending one.
_ROWS: dict[str, Callable[[Any, Any, Any], Any]] = {
    "`convolve`, 3 taps": lambda m, x, t: m.convolve(x, x[:3]),
    "`convolve`, 100 taps": lambda m, x, t: m.convolve(x, x[:100]),
    "`convolve` of a tenth, 2,000 taps": lambda m, x, t: m.convolve(x[: x.size // 10], x[:2000]),
    "`interp`, points in any order": lambda m, x, t: _interpolated(m, x),
    "`interp`, ascending points": lambda m, x, t: _interpolated(m, t),
    "`gradient`": lambda m, x, t: m.gradient(x),
    "`unwrap`": lambda m, x, t: m.unwrap(3 * x),
    "`polyval`, degree 5": lambda m, x, t: m.polyval([1.0, 2, 3, 4, 5, 6], x),
    "`polyfit`, degree 3": lambda m, x, t: m.polyfit(t, x, 3),
    "`lstsq`, 20 columns": lambda m, x, t: m.linalg.lstsq(_table(x), t[: x.size // _COLUMNS])[0],
    "`cov`, 20 columns": lambda m, x, t: m.cov(_table(x), rowvar=False),
    '`einsum("ij,ij->i")`, 20 columns': lambda m, x, t: m.einsum("ij,ij->i", _table(x), _table(t)),
}


def _workload(name: str, size: int) -> Workload:
    call, x = _ROWS[name], np.random.default_rng(0).standard_normal(size)
    ascending = np.sort(x)
    ours = on_device(partial(call, dnp), x, ascending)
    check = checks.close_to(call(np, x, ascending), 1e-8)
    return Workload(name, ours, peers.in_numpy(call, x, ascending), check, _NEAR_NUMPY)


def report(options: Options) -> None:
    size = options.size or _SIZE
    print(f"{size:,} elements.\n")
    compare((_workload(name, size) for name in _ROWS if options.wants(name)), options)
