"""The list of the script's lines that left the device."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from devarray._core.interrupts import Lock
from devarray._launcher import origin


class LeftDeviceError(RuntimeError):
    """Under `--strict`, a line would have left the device."""


@dataclass
class Departure:
    """What one line has cost, for one reason."""

    place: str
    reason: str
    calls: int = 0
    nbytes: int = 0
    seconds: float = 0.0

    @contextmanager
    def timed(self) -> Iterator[None]:
        start = time.perf_counter()
        try:
            yield
        finally:
            self.seconds += time.perf_counter() - start

    def __str__(self) -> str:
        calls = "1 call" if self.calls == 1 else f"{self.calls} calls"
        cost = f"{calls}, {_size(self.nbytes)}, {self.seconds * 1e3:.1f} ms"
        return f"{self.place}: {self.reason} ({cost})"


class Report:
    def __init__(self) -> None:
        self.is_strict = False
        self.departures: dict[tuple[str, str], Departure] = {}
        self._folder = os.getcwd() + os.sep
        self._lock = Lock()

    def add(self, reason: str, nbytes: int = 0, seconds: float = 0.0) -> Departure:
        """Charge the script's current line, or under `--strict`, raise there."""
        frame = origin.boundary()[0]
        place = "a library's thread"
        if frame is not None:
            place = f"{frame.f_code.co_filename.removeprefix(self._folder)}:{frame.f_lineno}"
        with self._lock:
            departure = self.departures.setdefault((place, reason), Departure(place, reason))
            departure.calls += 1
            departure.nbytes += nbytes
            departure.seconds += seconds
        if self.is_strict:
            raise LeftDeviceError(f"{place} leaves the device, which --strict forbids: {reason}")
        return departure

    def show(self, device: object) -> None:
        if not self.departures:
            return
        count = len({place for place, _ in self.departures})
        lines = sorted(self.departures.values(), key=lambda departure: -departure.seconds)
        verb = "tried to leave" if self.is_strict else "left"
        title = f"devarray: {count} line{'s' * (count > 1)} {verb} {device}, the costliest first:"
        print(title, *lines, sep="\n  ", file=sys.__stderr__)


def _size(nbytes: int) -> str:
    return f"{nbytes} bytes" if nbytes < 100_000 else f"{nbytes / 1e6:.1f} MB"


report = Report()
