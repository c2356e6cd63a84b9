"""Interleaved, checked timing of devarray against its peers."""

import importlib
import importlib.metadata
import importlib.util
import math
import os
import platform
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

import devarray as xp

_PACKAGES = ("numpy", "torch", "pandas", "jax", "numexpr", "pyopencl", "pocl-binary-distribution")
_CONTENDER_FACTOR = 2
"""A peer this many times slower than the best one is not timed again."""
_SPIN_SECONDS = 0.02
"""After a threaded job, a peer's idle threads keep their cores busy for a while."""

Call = Callable[[], Any]


@dataclass(frozen=True)
class Options:
    """What the command line asks of every section."""

    devices: Sequence[xp.Device]
    size: int | None = None
    rounds: int = 5
    only: str = ""
    chart: Path | None = None

    def wants(self, workload_name: str) -> bool:
        return self.only in workload_name


@dataclass(frozen=True)
class Workload:
    """One job, done by devarray and by each of its peers."""

    name: str
    ours: Callable[[xp.Device], Call]
    """Puts the inputs on a device and returns the call to time."""
    peers: Mapping[str, Call]
    check: Callable[[Any], None]
    """Raises if given a wrong result of ours. Its arrays have been downloaded."""
    targets: Mapping[str, float]
    """The least ratio wanted, by back end: "cpu", "opencl" or "cuda"."""


@dataclass(frozen=True)
class Timing:
    """The best seconds of each peer, and ours on each device."""

    peers: Mapping[str, float]
    seconds: Mapping[xp.Device, float]

    @property
    def peer(self) -> str:
        """The fastest peer."""
        return min(self.peers, key=self.peers.__getitem__)

    @property
    def peer_seconds(self) -> float:
        return self.peers[self.peer]

    def ratio(self, device: xp.Device) -> float:
        return self.peer_seconds / self.seconds[device]


def installed(name: str) -> ModuleType | None:
    """Import a peer library, if it is there."""
    return importlib.import_module(name) if importlib.util.find_spec(name) else None


def on_device(function: Callable[..., Any], *arrays: Any) -> Callable[[xp.Device], Call]:
    """Return a `Workload.ours` that calls `function` on uploaded copies of NumPy arrays."""

    def prepare(device: xp.Device) -> Call:
        uploaded = [xp.to_device(array, device) for array in arrays]
        return lambda: function(*uploaded)

    return prepare


def identical_to(expected: Any) -> Callable[[Any], None]:
    """Return a `Workload.check` that wants the bits of an array, or of a tuple of arrays."""

    def check(result: Any) -> None:
        pairs = [(result, expected)]
        if isinstance(expected, tuple):
            pairs = list(zip(result, expected, strict=True))
        for got, want in pairs:
            alike = (got.dtype, got.shape) == (want.dtype, want.shape)
            if not (alike and np.array_equal(_bytes(got), _bytes(want))):
                raise AssertionError(f"wrong result: {got!r} instead of {want!r}")

    return check


def close_to(expected: Any, tolerance: float) -> Callable[[Any], None]:
    """Return a `Workload.check` that allows errors relative to each element, or a typical one."""
    expected = np.asarray(expected)
    typical = float(np.abs(np.nan_to_num(expected.ravel()[:10_000], posinf=0, neginf=0)).mean())

    def check(result: Any) -> None:
        if result.shape != expected.shape or not np.allclose(
            result, expected, tolerance, tolerance * typical, equal_nan=True
        ):
            raise AssertionError(f"wrong result: {result!r} instead of {expected!r}")

    return check


def _bytes(array: Any) -> Any:
    return np.ascontiguousarray(array).view(np.uint8)


def _download(result: Any) -> Any:
    if isinstance(result, tuple):
        return tuple(_download(part) for part in result)
    return xp.to_host(result) if isinstance(result, xp.DeviceArray) else result


def _time(call: Call, device: xp.Device | None = None) -> tuple[float, Any]:
    start = time.perf_counter()
    result = call()
    if device is not None:
        device.synchronize()
    return time.perf_counter() - start, result


def measure(workload: Workload, options: Options) -> Timing:
    """Time every contender once a round, after an untimed call of ours that compiles kernels."""
    calls = {device: workload.ours(device) for device in options.devices}
    for device, call in calls.items():
        _time(call, device)
    ours = dict.fromkeys(calls, math.inf)
    peers = dict.fromkeys(workload.peers, math.inf)
    for _ in range(options.rounds):
        cutoff = _CONTENDER_FACTOR * min(peers.values())
        for name in [name for name, seconds in peers.items() if seconds <= cutoff]:
            peers[name] = min(peers[name], _time(workload.peers[name])[0])
        time.sleep(_SPIN_SECONDS if min(peers.values()) > 1e-3 else 0)
        for device, call in calls.items():
            seconds, result = _time(call, device)
            workload.check(_download(result))
            del result  # so that the next call can reuse its memory
            ours[device] = min(ours[device], seconds)
    return Timing(peers, ours)


def compare(workloads: Iterable[Workload], options: Options) -> None:
    """Print a row for each workload and device. A ratio is the fastest peer's time over ours."""
    print_header("workload", "device", "ours", "fastest peer", "ratio", "target")
    for workload in workloads:
        if not options.wants(workload.name):
            continue
        timing = measure(workload, options)
        for device in options.devices:
            target = workload.targets.get(str(device).partition(":")[0])
            print_row(
                workload.name,
                device,
                format_seconds(timing.seconds[device]),
                f"{timing.peer} {format_seconds(timing.peer_seconds)}",
                format_ratio(timing.ratio(device), target),
                "" if target is None else f"{target:g}",
            )


def format_seconds(seconds: float) -> str:
    return f"{seconds * 1e3:,.1f} ms" if seconds >= 1e-3 else f"{seconds * 1e6:.1f} µs"


def format_ratio(ratio: float, target: float | None) -> str:
    return f"**{ratio:.2f}** (short)" if target is not None and ratio < target else f"{ratio:.2f}"


def print_header(*titles: str) -> None:
    print_row(*titles)
    print_row(*["---"] * len(titles))


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def _processor() -> str:
    info = Path("/proc/cpuinfo")
    for line in info.read_text().splitlines() if info.exists() else []:
        if line.startswith("model name"):
            return line.partition(":")[2].strip()
    return platform.processor() or platform.machine()


def describe_machine(devices: Sequence[xp.Device]) -> str:
    """Return a Markdown list of the hardware and the versions that the figures depend on."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    versions = [f"Python {platform.python_version()}", f"devarray {xp.__version__}"]
    for package in _PACKAGES:
        for distribution in importlib.metadata.distributions(name=package):
            versions.append(f"{package} {distribution.version}")
            break
    lines = [f"{_processor()}, {cores} cores, {platform.system()}", ", ".join(versions)]
    return "\n".join(f"- {line}" for line in [*lines, *map(repr, devices)])
