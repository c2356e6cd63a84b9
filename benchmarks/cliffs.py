"""NumPy's default `sort` and `argsort` over ours, for every dtype and distribution."""

from functools import partial

import numpy as np

import devarray as xp
from benchmarks import inputs
from benchmarks.harness import (
    Options,
    Timing,
    Workload,
    format_ratio,
    measure,
    on_device,
    print_header,
    print_row,
)

_SIZE = 1_000_000
_TARGET = 0.8
_CHECKS = {"sort": inputs.sorted_from, "argsort": inputs.stable_order_of}


def _measure(function: str, keys: inputs.Array, options: Options) -> Timing:
    peers = {"NumPy": partial(getattr(np, function), keys)}
    ours = on_device(getattr(xp, function), keys)
    return measure(Workload(function, ours, peers, _CHECKS[function](keys), {}), options)


def report(options: Options) -> None:
    size = options.size or _SIZE
    print(f"{size:,} elements. The target is {_TARGET} everywhere.\n")
    print_header("workload", "device", *inputs.DISTRIBUTIONS)
    for function in _CHECKS:
        for dtype in inputs.DTYPES:
            if not options.wants(name := f"`{function}` {dtype}"):
                continue
            makers = inputs.DISTRIBUTIONS.values()
            timings = [_measure(function, make(size, dtype), options) for make in makers]
            for device in options.devices:
                print_row(name, device, *(format_ratio(t.ratio(device), _TARGET) for t in timings))
