"""Whole programs, each written once against the standard and run unchanged, unfused."""

import math
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

import devarray as xp
from benchmarks import peers
from benchmarks.harness import (
    Options,
    Workload,
    close_to,
    format_ratio,
    format_seconds,
    measure,
    on_device,
    print_header,
    print_row,
)

_SIZE = 4_000_000
_TARGETS = {"cpu": 1, "opencl": 1.5}


def k_means(m: Any, points: Any, centres: Any) -> Any:
    clusters = m.arange(centres.shape[0], device=points.device)
    for _ in range(5):
        distances = m.sum((points[:, None, :] - centres[None, :, :]) ** 2, axis=2)
        members = m.astype(m.argmin(distances, axis=1)[:, None] == clusters, points.dtype)
        centres = (members.mT @ points) / m.sum(members, axis=0)[:, None]
    return centres


def black_scholes(m: Any, spot: Any, strike: Any, years: Any) -> Any:
    def normal_cdf(d: Any) -> Any:  # Abramowitz and Stegun 26.2.17, as the standard has no erf
        k = 1 / (1 + 0.2316419 * m.abs(d))
        series = k * (
            0.31938153
            + k * (-0.356563782 + k * (1.781477937 + k * (-1.821255978 + k * 1.330274429)))
        )
        tail = m.exp(-0.5 * d * d) * series / math.sqrt(2 * math.pi)
        return m.where(d > 0, 1 - tail, tail)

    rate, volatility = 0.02, 0.3
    spread = volatility * m.sqrt(years)
    d1 = (m.log(spot / strike) + (rate + volatility**2 / 2) * years) / spread
    return spot * normal_cdf(d1) - strike * m.exp(-rate * years) * normal_cdf(d1 - spread)


def heat(m: Any, start: Any) -> Any:
    u = m.asarray(start, copy=True)
    for _ in range(10):
        around = u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:]
        u[1:-1, 1:-1] += 0.2 * (around - 4 * u[1:-1, 1:-1])
    return u


def _programs(size: int) -> Iterator[tuple[str, peers.Program, list[Any]]]:
    rng = np.random.default_rng(0)
    count, side = max(size // 40, 80), max(math.isqrt(size), 3)
    centres = 10 * rng.standard_normal((8, 16))
    points = centres[np.arange(count) % 8] + rng.standard_normal((count, 16))
    yield f"k-means, {count:,} points of 16, 8 clusters, 5 rounds", k_means, [points, points[:8]]
    options = [rng.uniform(*limits, size) for limits in ((5, 30), (1, 100), (0.25, 10))]
    yield f"Black-Scholes, {size:,} options", black_scholes, options
    yield f"heat, {side:,} square, 10 steps", heat, [rng.random((side, side))]


def report(options: Options) -> None:
    print_header("program, float32", "device", "ours", "NumPy", "PyTorch", "NumPy / ours", "target")
    for name, program, exact_inputs in _programs(options.size or _SIZE):
        if not options.wants(name):
            continue
        arrays = [array.astype(np.float32) for array in exact_inputs]
        others = peers.in_numpy(program, *arrays) | peers.in_torch(program, *arrays)
        check = close_to(program(np, *exact_inputs), 1e-3)
        timing = measure(
            Workload(name, on_device(partial(program, xp), *arrays), others, check, {}), options
        )
        shown = [
            format_seconds(timing.peers[p]) if p in others else "" for p in ("NumPy", "PyTorch")
        ]
        for device, seconds in timing.seconds.items():
            target = _TARGETS.get(str(device).partition(":")[0])
            ratio = format_ratio(timing.peers["NumPy"] / seconds, target)
            print_row(name, device, format_seconds(seconds), *shown, ratio, target or "")
