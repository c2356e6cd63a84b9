"""Trying a call on the device, and handing it to NumPy if it cannot be done there."""

import time
import traceback
from collections.abc import Callable
from typing import Any

import numpy as np

from devarray._array import DeviceArray, host_data
from devarray._array.device_dtypes import nearest_dtype
from devarray._core.ops import dtypes
from devarray._core.ops.dtypes import HostArray
from devarray._extras.files import ContentsError
from devarray._extras.host_values import host_copy, replaced
from devarray._extras.unsupported import UnsupportedError
from devarray._launcher import loans, origin
from devarray._launcher.report import report
from devarray._numpy.protocols import Arguments, Keywords
from devarray._runtime.settings import get_default_device

Function = Callable[..., Any]

# Any of these may be a gap. If it is the script's mistake, NumPy raises its own error for it.
_GAPS = (TypeError, NotImplementedError, OverflowError)


def attempt(ours: Function, theirs: Function, args: Arguments, kwargs: Keywords) -> Any:
    try:
        return loans.settling(ours, args, kwargs) if loans.open_loans else ours(*args, **kwargs)
    except _GAPS as error:
        if _is_from_callback(error):
            raise
        gap = error.with_traceback(None)
    return _fill_gap(gap, theirs, args, kwargs)


def _is_from_callback(error: Exception) -> bool:
    """Whether the script's own code raised it, which must then not be run a second time."""
    frames = traceback.walk_tb(error.__traceback__)
    return any(origin.is_own(frame.f_globals) for frame, _ in frames)


def _fill_gap(gap: Exception, theirs: Function, args: Arguments, kwargs: Keywords) -> Any:
    reason = str(gap).partition("; ")[0]  # the remedy that follows is for those who call devarray
    if isinstance(gap, ContentsError):
        report.add(reason)
        return gap.contents
    return hand_over(reason, theirs, args, kwargs, is_certain=isinstance(gap, UnsupportedError))


def hand_over(
    reason: str,
    theirs: Function,
    args: Arguments,
    kwargs: Keywords,
    *,
    is_certain: bool = True,
    is_gap: bool = True,
    uploads: bool = True,
) -> Any:
    """Run a call in NumPy, and report it.

    Args:
        is_certain: Whether the call is known to be valid, so that `--strict` need not try it.
        is_gap: Whether to report it even if it is given no device array.
        uploads: Whether the arrays that it makes go to the device.
    """
    if report.is_strict and is_certain and is_gap:
        report.add(reason)
    call, start = _HostCall(), time.perf_counter()
    result = loans.settling(lambda *a, **k: call.run(theirs, a, k, uploads), args, kwargs)
    if is_gap or call.has_lent:
        departure = report.add(reason, call.nbytes, time.perf_counter() - start)
        for loan in call.loans:
            loan.charged = departure
    for loan in call.loans:
        if not loan.is_over:  # the result is a view, or an object that holds one
            loans.keep(loan)
    return result


class _HostCall:
    def __init__(self) -> None:
        self.loans: list[loans.Loan] = []
        self.nbytes = 0
        self.has_lent = False
        self._lent: dict[int, tuple[DeviceArray, HostArray]] = {}

    def run(self, function: Function, args: Arguments, kwargs: Keywords, uploads: bool) -> Any:
        given: list[HostArray] = []
        args, kwargs = replaced((args, kwargs), self._lend)
        replaced((args, kwargs), lambda host: given.append(host) or host, np.ndarray)  # type: ignore[func-returns-value]
        try:
            result = function(*args, **kwargs)
        finally:
            for loan in self.loans:
                loan.write_back()
                self.nbytes += loan.charged.nbytes
        originals = {id(host): x for x, host in self._lent.values()}
        self._lent.clear()

        def returned(host: HostArray) -> Any:
            if id(host) in originals:  # as from `out=`
                return originals[id(host)]
            return self._upload(host) if uploads and _is_unshared(host, given) else host

        return replaced(result, returned, np.ndarray)

    def _lend(self, x: DeviceArray) -> Any:
        if x._is_value:
            return host_copy(x)
        if id(x) not in self._lent:
            host, loan = loans.lend(x)
            self._lent[id(x)] = x, host
            self.loans += [loan] if loan else []
            self.nbytes += x.nbytes
            self.has_lent = True
        return self._lent[id(x)][1]

    def _upload(self, host: HostArray) -> Any:
        device = get_default_device()
        is_plain = type(host) is np.ndarray and host.dtype in dtypes.TRAITS
        if not is_plain or nearest_dtype(device, host.dtype) != host.dtype:
            return host
        self.nbytes += host.nbytes
        return host_data.uploaded("upload", device, host)


def _is_unshared(host: HostArray, given: list[HostArray]) -> bool:
    """Whether a copy would do as well. A view must go on sharing its writes with what it views."""
    if any(host is other or np.may_share_memory(host, other) for other in given):
        return False
    return host.flags.owndata or not host.flags.writeable


def lend_to_library(x: DeviceArray, borrower: str | None = None) -> HostArray:
    """Return `x` for code that the script has called, and report that."""
    called = origin.boundary()[1]
    package = called and origin.package_of(called)
    departure = report.add(reads_numpys_arrays(borrower), x.nbytes)
    with departure.timed():
        host, loan = loans.lend(x)
    if loan:
        loan.charged = departure
        if package != "numpy":  # whose classes, such as masked arrays, are views
            loan.end_with_call()
        loans.keep(loan)
    return host


def reads_numpys_arrays(borrower: str | None = None) -> str:
    if borrower is None and (called := origin.boundary()[1]):
        path = [*str(called.f_globals.get("__name__")).split("."), called.f_code.co_qualname]
        is_wrapper = "<locals>" in path[-1]
        borrower = path[0] if is_wrapper else ".".join(p for p in path if not p.startswith("_"))
    return f"{borrower or 'NumPy, or compiled code,'} needs the array on the host"
