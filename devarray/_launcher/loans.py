"""Lending arrays to NumPy and to libraries, so that what they write is not lost.

`cpu` shares its memory. Any other device lends a copy, which is compared with a snapshot when the
script next uses an array, and uploaded if it has changed.
"""

import threading
import weakref
from collections.abc import Callable
from types import FrameType
from typing import Any

import numpy as np

from devarray._array import DeviceArray
from devarray._core.interrupts import Lock
from devarray._core.memory.exposed import writable_alias
from devarray._core.ops.dtypes import HostArray
from devarray._dispatch.checks import require_writable
from devarray._export.numpy_arrays import to_numpy
from devarray._extras.host_values import replaced
from devarray._launcher import origin
from devarray._launcher.report import Departure
from devarray._runtime.device import CPU
from devarray._runtime.transfers import download, upload


class Loan:
    """A copy of `array` in host memory. It lasts while anything refers to the copy."""

    def __init__(self, array: DeviceArray, copy: HostArray, lent: HostArray) -> None:
        self.array, self._copy, self._holder = array, copy, weakref.ref(lent.base)
        self._bytes = copy.ravel("K").view(np.uint8)
        self._snapshot = self._bytes.copy()
        self._call: tuple[int, FrameType, int | None] | None = None
        self.charged = Departure("", "")

    def end_with_call(self) -> None:
        """Let a library that keeps the copy after its call returns have it for its own."""
        own, called = origin.boundary()
        if called is not None:
            self._call = threading.get_ident(), called, None
        elif own is not None:  # compiled code has no frame
            self._call = threading.get_ident(), own, own.f_lasti

    @property
    def is_over(self) -> bool:
        if self._holder() is None:
            return True
        if self._call is None or self._call[0] != threading.get_ident():
            return False
        _, frame, instruction = self._call
        return frame not in origin.stack() or instruction not in (None, frame.f_lasti)

    @property
    def outlasts_call(self) -> bool:
        return self._call is None

    def write_back(self) -> None:
        with self.charged.timed():
            if not np.array_equal(self._bytes, self._snapshot):
                require_writable("a write by NumPy", self.array)
                upload(self.array._device, self.array._view, self._copy)
                self._snapshot[...] = self._bytes
                self.charged.nbytes += self._copy.nbytes

    def refresh(self) -> None:
        with self.charged.timed():
            download(self.array._device, self.array._view, self._copy)
            self._snapshot[...] = self._bytes
            self.charged.nbytes += self._copy.nbytes


open_loans: list[Loan] = []  # hot paths test this and nothing else
_lock = Lock()


def lend(x: DeviceArray) -> tuple[HostArray, Loan | None]:
    if x._device is CPU or not x._writable or not x.size:
        host = to_numpy(x)
        host.flags.writeable |= x._writable and not x.size
        return host, None
    copy = to_numpy(x, copy=True)
    lent = writable_alias(copy, copy)
    return lent, Loan(x, copy, lent)


def keep(loan: Loan) -> None:
    with _lock:
        open_loans.append(loan)


def settling(function: Callable[..., Any], args: Any, kwargs: Any) -> Any:
    """Call `function` once the device has what borrowers wrote, and show them what it writes."""
    used: set[int] = set()
    replaced((args, kwargs), lambda x: used.add(id(x._view.storage)) or x)  # type: ignore[func-returns-value]
    watching = []
    with _lock:
        for loan in list(open_loans):
            if loan.is_over:
                open_loans.remove(loan)
                loan.write_back()
            elif id(loan.array._view.storage) in used:
                loan.write_back()
                watching += [loan] if loan.outlasts_call else []
    try:
        return function(*args, **kwargs)
    finally:
        for loan in watching:
            loan.write_back()  # what a callback has written meanwhile
            loan.refresh()
