"""What a call on 100 elements costs, as our time over the peer's, so that below 1 is faster.

On `cpu` the peer is PyTorch. On `opencl` it is PyTorch's time plus that of a bare pyopencl launch.
"""

import itertools
import math
import statistics
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import devarray as xp
import devarray.numpy as dnp
from benchmarks import peers
from benchmarks.harness import Options, to_numpy
from benchmarks.tables import format_seconds, print_header, print_row

_CALLS = 200
_TARGETS = {"cpu": 1.25, "opencl": 2}
_NEW_LENGTHS_TARGET = 2
_BETWEEN_LAUNCHES = 10e-6

# `x` and `y` are float32, `z` is zeros, `i` is int32, `c` is a mask, and `a` is 10 by 10.
KINDS = {
    "x + y": "x + y",
    "x * 2.0": "x * 2.0",
    "x < y": "x < y",
    "exp(x)": "m.exp(x)",
    "x += z": "x.__iadd__(z)",
    "x * i, of mixed dtypes": "x * i",
    "where": "m.where(c, x, y)",
    "astype": "astype(x, m.float64)",
    "sum": "m.sum(x)",
    "mean over an axis": "m.mean(a, axis=0)",
    "x[1:-1]": "x[1:-1]",
    "z[:50] = 0.0": "z.__setitem__(slice(50), 0.0) or z",
    "a @ a": "a @ a",
    "concat": "m.concat((x, y))",
    "zeros_like": "m.zeros_like(x)",
}
# NumPy's spelling of a call, and the standard's.
SPELLINGS = {
    "np.add(x, y)": "xp.add(x, y)",
    "np.multiply(x, 2.0)": "xp.multiply(x, 2.0)",
    "np.sqrt(x)": "xp.sqrt(x)",
    "np.sum(x)": "xp.sum(x)",
    "x.sum()": "xp.sum(x)",
    "np.mean(x, axis=0)": "xp.mean(x, axis=0)",
}


def _calls(namespace: Any, put: Callable[[Any], Any], astype: Any) -> dict[str, Callable[[], Any]]:
    x = np.arange(100, dtype=np.float32) / 100
    arrays = {"x": x, "y": 1 - x, "z": 0 * x, "c": x > 0.5, "a": x.reshape(10, 10)}
    arrays["i"] = np.arange(100, dtype=np.int32)
    names = {"m": namespace, "astype": astype} | {k: put(v.copy()) for k, v in arrays.items()}
    return {kind: eval(f"lambda: {text}", names) for kind, text in KINDS.items()}


def _best_times(
    jobs: list[tuple[Callable[[], Any], Callable[[], Any]]], rounds: int
) -> list[float]:
    """Return each (call, wait) pair's best time for a call, from interleaved batches."""
    best = [math.inf] * len(jobs)
    for _, (number, (call, wait)) in itertools.product(range(rounds), enumerate(jobs)):
        start = time.perf_counter()
        for _ in range(_CALLS):
            call()
        wait()
        best[number] = min(best[number], (time.perf_counter() - start) / _CALLS)
    return best


def _bare_launch() -> tuple[Callable[[], Any], Callable[[], Any]]:
    import pyopencl as cl

    queue = peers.opencl_queue()
    source = "kernel void add(global float* x) { x[get_global_id(0)] += 1; }"
    kernel = cl.Kernel(cl.Program(queue.context, source).build(), "add")
    buffer = cl.Buffer(queue.context, cl.mem_flags.READ_WRITE, 400)
    return partial(kernel, queue, (100,), None, buffer), queue.finish


def _spaced_launch(launch: Callable[[], Any], wait: Callable[[], Any], rounds: int) -> float:
    """Return a bare launch's time when other work comes between, so the driver's threads sleep."""

    def other_work() -> None:
        end = time.perf_counter() + _BETWEEN_LAUNCHES
        while time.perf_counter() < end:
            pass

    jobs = [(lambda: (launch(), other_work()), wait), (other_work, int)]
    both, alone = _best_times(jobs, rounds)
    return both - alone


def _shown(ratio: float, most: float) -> str:
    return f"**{ratio:.2f}** (short of {most:g})" if ratio > most else f"{ratio:.2f}"


def _new_lengths(rounds: int) -> float:
    """Return the time of `x + x` when no length comes twice, over that at their mean length."""
    data = xp.ones(2 * rounds * _CALLS, dtype=xp.float32, device="cpu")
    lengths = np.random.default_rng(0).permutation(rounds * _CALLS) + 1
    new, same = (
        iter([data[:length] for length in chosen.tolist()])
        for chosen in (lengths, np.full_like(lengths, lengths.mean()))
    )
    assert (data + data).tolist() == [2] * data.size
    jobs = [(lambda views=views: (x := next(views)) + x, int) for views in (new, same)]
    changing, steady = _best_times(jobs, rounds)
    return changing / steady


def _report_spellings(options: Options) -> None:
    x = xp.arange(100, dtype=xp.float32, device="cpu")
    names = {"np": dnp, "xp": xp, "x": x, "y": 1 - x}
    print_header("call, on `cpu`", "time", "over the standard's function")
    for text in filter(options.wants, SPELLINGS):
        calls = [eval(f"lambda: {source}", names) for source in (text, SPELLINGS[text])]
        np.testing.assert_array_equal(*[to_numpy(call()) for call in calls])
        numpys, standard = _best_times([(call, int) for call in calls], 10 * options.rounds)
        print_row(f"`{text}`", format_seconds(numpys), f"{numpys / standard:.2f}")
    print()


def report(options: Options) -> None:
    _report_spellings(options)
    if not (torch := peers.installed("torch")):
        print("This section needs PyTorch.")
        return
    devices = [device for device in options.devices if str(device) in ("cpu", "opencl:0")]
    rounds = 10 * options.rounds
    expected, theirs = (
        _calls(np, np.asarray, np.astype),
        _calls(torch, torch.tensor, torch.Tensor.to),
    )
    ours = [_calls(xp, partial(xp.to_device, device=device), xp.astype) for device in devices]
    launches = [_bare_launch()] if any(device != "cpu" for device in devices) else []
    ratios: list[list[float]] = [[] for _ in devices]
    print_header("call", "PyTorch", *(title for d in devices for title in (f"`{d}`", "ratio")))
    for kind in filter(options.wants, KINDS):
        jobs = [
            (calls[kind], device.synchronize) for calls, device in zip(ours, devices, strict=True)
        ]
        times = _best_times([(theirs[kind], int), *jobs, *launches], rounds)
        for calls in (theirs, *ours):
            np.testing.assert_allclose(to_numpy(calls[kind]()), expected[kind](), rtol=1e-5)
        cells = []
        for device, own, seconds in zip(devices, ratios, times[1:], strict=False):
            own.append(seconds / (times[0] + (0 if device == "cpu" else times[-1])))
            cells += [format_seconds(seconds), f"{own[-1]:.2f}"]
        print_row(f"`{kind}`", format_seconds(times[0]), *cells)
    means = []
    for device, own in zip(devices, ratios, strict=True):
        target = _TARGETS[str(device).partition(":")[0]]
        means += ["", _shown(statistics.geometric_mean(own), target) if own else ""]
    print_row("geometric mean", "", *means)
    for launch, wait in launches:
        times = [*_best_times([(launch, wait)], rounds), _spaced_launch(launch, wait, rounds)]
        gap, bare, spaced = map(format_seconds, (_BETWEEN_LAUNCHES, *times))
        print(f"\nA bare launch takes {bare}, or {spaced} when {gap} of work comes between.")
    if "cpu" in devices:
        ratio = _shown(_new_lengths(rounds), _NEW_LENGTHS_TARGET)
        print(f"\nOn `cpu`, `x + x` with a new length at every call, over one length: {ratio}.")
