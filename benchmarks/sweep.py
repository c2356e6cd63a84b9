"""The functions of `devarray` and `devarray.numpy` that take over 1.5 times NumPy's time.

Each has several inputs; `benchmarks/sweep_cases.py` lists them. `--only` matches a case's text or
its chapter, and takes several, as in `--only "clip|random"`. A case is timed for `--rounds` rounds
only while it is near or over the limit.
"""

import time
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

import devarray as xp
import devarray.numpy as dnp
from benchmarks import sweep_cases
from benchmarks.checks import Check, close_to, same_bits
from benchmarks.harness import Call, Options, to_numpy, wait_until_idle, waited_for
from benchmarks.inputs import Array
from benchmarks.tables import format_seconds, print_header, print_row

_SIZE = 4_000_000
_MOST, _WELL_WITHIN = 1.5, 1.2
_COLD_FACTOR = 4
"""NumPy's first call faults its memory in, and may take this many times its best."""
_TURN_SECONDS = 0.01
"""A shorter call is repeated for this long, so that it is timed as it would run in a loop."""
_CHECKED_AT_ONCE = 1 << 16
_TOLERANCE = 2e-3  # NumPy adds a column of float32 in sequence
_DECILES = np.arange(1, 10) / 10


def _compiled(case: str) -> Callable[[Mapping[str, Any]], Any]:
    statements, _, last = case.rpartition("; ")
    setup, value = compile(statements, case, "exec"), compile(last, case, "eval")

    def run(names: Mapping[str, Any]) -> Any:
        scope = dict(names)
        exec(setup, scope)
        return eval(value, scope)

    return run


def _parts(result: Any) -> tuple[Array, ...]:
    return to_numpy(tuple(result) if isinstance(result, (tuple, list)) else (result,))


def _is_each_close(part: Array, wanted: Array) -> bool:
    """A stricter and far quicker test than `close_to`, which decides if this one fails."""
    if part.shape != wanted.shape or wanted.dtype.kind not in "fc":
        return False
    ours, theirs = part.ravel(), wanted.ravel()
    blocks = (slice(n, n + _CHECKED_AT_ONCE) for n in range(0, ours.size, _CHECKED_AT_ONCE))
    return all((abs(ours[b] - theirs[b]) <= _TOLERANCE * abs(theirs[b])).all() for b in blocks)


def _agreeing_with(expected: Any) -> Check:
    def check(result: Any) -> None:
        for part, wanted in zip(_parts(result), _parts(expected), strict=True):
            if not (same_bits(part, wanted) or _is_each_close(part, wanted)):
                close_to(wanted, _TOLERANCE)(part)

    return check


def _distributed_as(expected: Array) -> Check:
    """Want as large a share of the draws below each of NumPy's deciles as NumPy has."""
    step = expected.size // 50_000 | 1
    sample = expected.ravel()[::step]
    deciles = np.quantile(sample, _DECILES)[:, None]

    def check(draws: Any) -> None:
        result = to_numpy(draws)
        gaps = (result.ravel()[::step] <= deciles).mean(1) - (sample <= deciles).mean(1)
        if result.shape != expected.shape or abs(gaps).max() > 4 / sample.size**0.5:
            raise AssertionError(f"wrong result: {result!r} is not distributed as {expected!r}")

    return check


def _timed(call: Call) -> tuple[float, Any]:
    start = time.perf_counter()
    result = call()
    return time.perf_counter() - start, result


def _best_of_a_turn(call: Call) -> float:
    deadline, best = time.perf_counter() + _TURN_SECONDS, _timed(call)[0]
    while time.perf_counter() < deadline:
        best = min(best, _timed(call)[0])
    return best


class _Sweep:
    """The arrays, loaded once for NumPy and once on each device."""

    def __init__(self, options: Options) -> None:
        size = max(options.size or _SIZE, 10_000)
        arrays = sweep_cases.arrays(size)
        self._options = options
        self._numpys = arrays | {"n": size, "np": np, "xp": np, "rng": np.random.default_rng(0)}
        self._ours = {
            device: {name: xp.to_device(array, device) for name, array in arrays.items()}
            | {"n": size, "np": dnp, "xp": xp, "rng": xp.random.default_rng(0, device=device)}
            for device in options.devices
        }

    def time(self, case: str) -> tuple[float, dict[xp.Device, float]]:
        """Return NumPy's best seconds, and ours on each device."""
        run = _compiled(case)
        numpys = partial(run, self._numpys)
        to_beat, expected = _timed(numpys)
        check = (_distributed_as if case.startswith("rng") else _agreeing_with)(expected)
        calls = {device: self._call_on(device, run) for device in self._options.devices}
        best = {}
        for device, call in calls.items():
            best[device], result = _timed(call)
            try:
                check(result)
            except AssertionError as error:
                raise AssertionError(f"{case} on {device}: {error}") from None
            del result  # the next call reuses its memory, as in a loop
        del check, expected
        close = [device for device in calls if _COLD_FACTOR * best[device] > to_beat]
        for _ in range(self._options.rounds):
            if close:
                to_beat = min(to_beat, _best_of_a_turn(numpys))
                close = [device for device in close if best[device] > _WELL_WITHIN * to_beat]
            if close:
                wait_until_idle()  # BLAS's threads spin
            for device in close:
                best[device] = min(best[device], _best_of_a_turn(calls[device]))
            close = [device for device in close if best[device] > _WELL_WITHIN * to_beat]
        return to_beat, best

    def _call_on(self, device: xp.Device, run: Callable[[Mapping[str, Any]], Any]) -> Call:
        def call() -> Any:
            with xp.default_device(device):
                return run(self._ours[device])

        return waited_for(call, device).call


def report(options: Options) -> None:
    sweep = _Sweep(options)
    texts = options.only.split("|")
    wanted = [
        case
        for chapter, case in sweep_cases.cases()
        if any(text in f"{chapter} {case}" for text in texts)
    ]
    within = dict.fromkeys(options.devices, len(wanted))
    print_header("case", "device", "ours", "NumPy", "times NumPy's")
    for case in wanted:
        with np.errstate(all="ignore"):
            numpys, seconds = sweep.time(case)
        for device, ours in seconds.items():
            if ours > _MOST * numpys:
                within[device] -= 1
                times = f"{ours / numpys:,.1f}"
                print_row(f"`{case}`", device, format_seconds(ours), format_seconds(numpys), times)
    counts = ", ".join(f"{count} on {device}" for device, count in within.items())
    print(f"\nOf {len(wanted)} cases, within the limit: {counts}")
