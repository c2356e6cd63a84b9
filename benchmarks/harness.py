"""Interleaved, checked timing of devarray and its peers, all under the same rules."""

import copy
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

import devarray as xp
from benchmarks.checks import Check, same_bits

_SLOW_FACTOR, _SLOW_SECONDS, _SLOW_ROUNDS = 3, 0.1, 2
"""A peer stops after that many warm rounds if all took that long, and that many times the best."""
_LEAD_IN_SECONDS, _LEAD_IN_CALLS = 0.1, 20
"""A scheduler may wake sleeping threads all on one core, and take this long to spread them."""
_IDLE_WINDOW = 0.01
"""Linux accounts for another thread's time only at a scheduler tick, which may be this long."""
_IDLE_SHARE = 0.1
_IDLE_PATIENCE = 10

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


def to_numpy(result: Any) -> Any:
    """Convert an array, or each of a tuple of them."""
    if isinstance(result, tuple):
        return tuple(map(to_numpy, result))
    return xp.to_host(result) if isinstance(result, xp.DeviceArray) else np.asarray(result)


@dataclass(frozen=True)
class Contender:
    """One library's way to do a job."""

    call: Call
    """Timed. It returns only when the whole result is in memory, in the library's own format."""
    read: Callable[[Any], Any] = to_numpy
    """Not timed. It turns that result into a NumPy array, or a tuple of them."""


@dataclass(frozen=True)
class Workload:
    """One job, done by devarray and by each of its peers."""

    name: str
    ours: Callable[[xp.Device], Call]
    """Puts the inputs on a device and returns the call to time."""
    peers: Mapping[str, Contender]
    check: Check
    targets: Mapping[str, float]
    """The least ratio wanted, by back end: "cpu", "opencl" or "cuda"."""
    peer_check: Check | None = None
    """Replaces `check` for peers, where they promise less than we do: stability, say."""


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


def on_device(function: Callable[..., Any], *arrays: Any) -> Callable[[xp.Device], Call]:
    """Return a `Workload.ours` that calls `function` on uploaded copies of NumPy arrays."""

    def prepare(device: xp.Device) -> Call:
        uploaded = [xp.to_device(array, device) for array in arrays]
        return lambda: function(*uploaded)

    return prepare


def waited_for(call: Call, device: xp.Device) -> Contender:
    """Return a contender that makes a call of ours and waits for the device."""

    def call_and_wait() -> Any:
        result = call()
        device.synchronize()
        return result

    return Contender(call_and_wait)


@contextmanager
def empty_caches() -> Iterator[dict[str, str]]:
    """Give the variables with which a new process finds nothing compiled."""
    with tempfile.TemporaryDirectory() as folder:
        yield {
            "DEVARRAY_CACHE_DIR": f"{folder}/ours",
            "POCL_CACHE_DIR": f"{folder}/pocl",
            "CUDA_CACHE_PATH": f"{folder}/nvidia",  # which its OpenCL driver uses too
            "XDG_CACHE_HOME": folder,  # pyopencl's, and other drivers'
        }


def wait_until_idle() -> None:
    """Return once no thread of this process is running. Thread pools spin for a while after use."""
    deadline = time.perf_counter() + _IDLE_PATIENCE
    while time.perf_counter() < deadline:
        used = time.process_time()
        time.sleep(_IDLE_WINDOW)
        if time.process_time() - used < _IDLE_SHARE * _IDLE_WINDOW:
            return
    raise RuntimeError(
        f"a library's threads have kept running for {_IDLE_PATIENCE} s after its call, and would "
        "slow the next contender; unset whatever makes them spin, such as OMP_WAIT_POLICY"
    )


class _Stopwatch:
    """The warm times of one contender."""

    def __init__(self, label: str, contender: Contender, check: Check) -> None:
        self._label, self._contender, self._check = label, contender, check
        self.times: list[float] = []
        self._verified = None
        # The first call compiles, starts threads and fills pools, so its time does not count.
        self._first_seconds, result = self._time()
        self._verify(result)

    def take_turn(self) -> None:
        wait_until_idle()
        if min(self.times, default=self._first_seconds) < _LEAD_IN_SECONDS:
            self._lead_in()
        seconds, result = self._time()
        self._verify(result)
        self.times.append(seconds)

    def is_outclassed_by(self, seconds: float) -> bool:
        limit = max(_SLOW_FACTOR * seconds, _SLOW_SECONDS)
        return len(self.times) >= _SLOW_ROUNDS and min(self.times) > limit

    def _lead_in(self) -> None:
        """Repeat a short call, untimed, so that it is timed as it would run in a loop."""
        deadline = time.perf_counter() + _LEAD_IN_SECONDS
        for _ in range(_LEAD_IN_CALLS):
            if time.perf_counter() < deadline:
                self._contender.call()

    def _time(self) -> tuple[float, Any]:
        start = time.perf_counter()
        result = self._contender.call()
        return time.perf_counter() - start, result

    def _verify(self, result: Any) -> None:
        """Check a result, unless it repeats one that passed: comparing bits is far quicker."""
        arrays = self._contender.read(result)
        if self._verified is not None and same_bits(arrays, self._verified):
            return
        try:
            self._check(arrays)
        except AssertionError as error:
            raise AssertionError(f"{self._label}: {error}") from None
        self._verified = copy.deepcopy(arrays)  # the next call may reuse the result's memory


def measure(workload: Workload, options: Options) -> Timing:
    """Warm every contender, then time each once a round."""
    peer_check = workload.peer_check or workload.check
    peers = {
        name: _Stopwatch(f"{workload.name} in {name}", peer, peer_check)
        for name, peer in workload.peers.items()
    }
    ours = {
        device: _Stopwatch(
            f"{workload.name} on {device}",
            waited_for(workload.ours(device), device),
            workload.check,
        )
        for device in options.devices
    }
    racing = list(peers.values())
    for _ in range(options.rounds):
        for stopwatch in [*racing, *ours.values()]:
            stopwatch.take_turn()
        best = min(min(peer.times) for peer in racing)
        racing = [peer for peer in racing if not peer.is_outclassed_by(best)]
    return Timing(
        {name: min(stopwatch.times) for name, stopwatch in peers.items()},
        {device: min(stopwatch.times) for device, stopwatch in ours.items()},
    )
