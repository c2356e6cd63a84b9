"""`convolve` and `correlate`, by direct sums: each result is as accurate as its own terms allow.

A transform would be quicker for very long kernels, but would bury small results under the rounding
of large ones, and spread one NaN over everything.
"""

import functools
from typing import Any

import numpy as np

from devarray._api.linear_algebra import product
from devarray._array import DeviceArray, wrap
from devarray._core.memory.layout import ceil_div
from devarray._core.memory.view import Ramp, View
from devarray._core.ops import dtypes
from devarray._core.ops.dtypes import DType, kind_of
from devarray._core.ops.expression import Value, cast, term
from devarray._dispatch.checks import require_choice, require_ndim
from devarray._dispatch.compute import assign, contiguous, reduce
from devarray._dispatch.halves import rounded_to, unrounded
from devarray._dispatch.operands import common_device, promote
from devarray._numpy.arguments import conjugate
from devarray._numpy.convention import ArrayLike, numpy_function
from devarray._runtime.device import Device

__all__ = ["convolve", "correlate"]

_MODES = ("valid", "same", "full")  # NumPy also takes their positions
_FEW = 4096  # results, below which one reduction is quickest whatever the kernel
_MOST_SHIFTS = 9  # taps, beyond which matrix products are quicker
_SHIFTS_A_PASS = 3  # that one has room for, at two of a kernel's operands each
_LEAST_SIDE, _GREATEST_SIDE = 16, 256  # of the blocks that matrix products take


@numpy_function
def convolve(a: ArrayLike, v: ArrayLike, mode: Any = "full") -> DeviceArray:
    """Return the convolution of two vectors.

    "full" has every overlap, "valid" only the complete ones, and "same" the longer's length.
    """
    a, v = (x if x.ndim else x[None] for x in (a, v))
    _require_vectors("convolve", a, v)
    longer, shorter = (a, v) if a.size >= v.size else (v, a)
    return _slide("convolve", longer, shorter[::-1], mode, shorter.size // 2)


@numpy_function
def correlate(a: ArrayLike, v: ArrayLike, mode: Any = "valid") -> DeviceArray:
    """Return the sums of `a[n + k] * conj(v[n])`, for the lags `k` that `mode` picks."""
    _require_vectors("correlate", a, v)
    if a.size >= v.size:
        return _slide("correlate", a, conjugate(v), mode, v.size // 2)
    return _slide("correlate", conjugate(v)[::-1], a[::-1], mode, (a.size - 1) // 2)


def _require_vectors(function: str, a: DeviceArray, v: DeviceArray) -> None:
    for name, x in (("a", a), ("v", v)):
        require_ndim(function, name, x.shape, 1)
        if x.size == 0:
            raise ValueError(f"{function}: {name} cannot be empty")


def _slide(
    function: str, signal: DeviceArray, kernel: DeviceArray, mode: Any, centre: int
) -> DeviceArray:
    """Sum products as `kernel` slides along `signal`, for "same" from `centre` places before."""
    if not isinstance(mode, (str, int)):
        raise TypeError(f"{function}: mode must be a string, not {type(mode).__name__}")
    mode = dict(enumerate(_MODES)).get(mode, mode)  # type: ignore[arg-type]
    require_choice(function, "mode", mode, _MODES)
    device = common_device(function, a=signal, v=kernel)
    if dtypes.is_half(dtype := promote(function, device, signal, kernel)):
        return rounded_to(
            _slide(function, unrounded(signal), unrounded(kernel), mode, centre), dtype
        )
    overhang = kernel.size - 1
    lead, count = {
        "valid": (0, signal.size - overhang),
        "same": (centre, signal.size),
        "full": (overhang, signal.size + overhang),
    }[mode]
    taps = contiguous(device, kernel._view, dtype)
    line = signal._view
    if count >= _FEW and taps.size <= _MOST_SHIFTS:
        return wrap(device, _by_shifts(device, line, taps, lead, count))
    if count >= _FEW and _is_finite(device, taps) and _is_finite(device, line):
        return wrap(device, _by_matrix_products(function, device, line, taps, lead, count))
    return wrap(device, _by_windows(device, line, taps, lead, count))


def _is_finite(device: Device, view: View) -> bool:
    """Whether zeros may stand for the terms that are absent. Waits for the device."""
    if kind_of(view.dtype) not in dtypes.FLOATING:
        return True
    return bool(reduce(device, "min", term("isfinite", view), view.shape, [0]))


def _by_windows(device: Device, signal: View, taps: View, lead: int, count: int) -> View:
    """Reduce a view of overlapping windows, which takes no memory."""
    shape = (count, taps.size)
    line = _padded(device, signal, lead, count + taps.size - 1, taps.dtype)
    terms: Value = term("multiply", line.restride(shape, (1, 1)), taps)
    if line.size > signal.size and (taps.size <= _MOST_SHIFTS or not _is_finite(device, taps)):
        places = Ramp(shape, (1, 1), -lead)
        is_inside = term("less", cast(places, dtypes.uint64), np.uint64(signal.size))
        terms = term("where", is_inside, terms, taps.dtype.type(0))
    return reduce(device, "sum", terms, shape, [1])._view


def _by_shifts(device: Device, signal: View, taps: View, lead: int, count: int) -> View:
    """Add up shifted views of the signal, where the kernel lies wholly inside it."""
    out, inside = device._context.empty((count,), taps.dtype), signal.size - taps.size + 1
    _add_shifts(device, out.slice(0, lead, lead + inside), signal, taps)
    for end, part, early in (
        (out.slice(0, 0, lead), signal.slice(0, 0, taps.size - 1), lead),
        (out.slice(0, lead + inside, None), signal.slice(0, inside, None), 0),
    ):
        if end.size:
            assign(device, end, _by_windows(device, part, taps, early, end.size))
    return out


def _add_shifts(device: Device, out: View, signal: View, taps: View) -> None:
    if device._context.is_host and kind_of(taps.dtype) == "f" and taps.size > _SHIFTS_A_PASS:
        # There each step is a pass, but a product with overlapping windows is one loop.
        windows = contiguous(device, signal, taps.dtype).restride((out.size, taps.size), (1, 1))
        device._engine.matmul(out.reshape((out.size, 1)), windows, taps.reshape((taps.size, 1)))
        return
    terms = [
        term("multiply", cast(signal.slice(0, k, k + out.size), taps.dtype), taps.select(0, k))
        for k in range(taps.size)
    ]
    for first in range(0, taps.size, _SHIFTS_A_PASS):
        some: list[Value] = [*[out] * bool(first), *terms[first : first + _SHIFTS_A_PASS]]
        assign(device, out, functools.reduce(functools.partial(term, "add"), some))


def _by_matrix_products(
    function: str, device: Device, signal: View, taps: View, lead: int, count: int
) -> View:
    """Fold the signal into rows. Each row of results is a few of them times bands of the taps."""
    side = min(max(1 << (taps.size - 2).bit_length(), _LEAST_SIDE), _GREATEST_SIDE)
    rows, bands = ceil_div(count, side), ceil_div(taps.size - 1, side) + 1
    folded = _padded(device, signal, lead, (rows + bands - 1) * side, taps.dtype)
    folded = folded.reshape((rows + bands - 1, side))
    spread = _padded(device, taps, side - 1, (bands + 1) * side - 1, taps.dtype)
    first_row, end_row = lead // side, ceil_div(lead + signal.size, side)  # the rest are zeros

    def times_band(number: int, start: int, stop: int) -> View:
        band = spread.restride((side, side), (1, -1), (number + 1) * side - 1)
        part = folded.slice(0, start + number, stop + number)
        return product(function, device, part, contiguous(device, band))

    out = times_band(0, 0, rows)
    for number in range(1, bands):
        start, stop = max(first_row - number, 0), min(end_row - number, rows)
        if start < stop:
            target = out.slice(0, start, stop)
            assign(device, target, term("add", target, times_band(number, start, stop)))
    return out.reshape((rows * side,)).slice(0, 0, count)


def _padded(device: Device, values: View, lead: int, length: int, dtype: DType) -> View:
    """Return dense `values` among zeros, `lead` of which come first."""
    if length == values.size:
        return contiguous(device, values, dtype)
    out = device._context.empty((length,), dtype)
    assign(device, out.slice(0, 0, lead), dtype.type(0))
    assign(device, out.slice(0, lead, lead + values.size), values)
    assign(device, out.slice(0, lead + values.size, None), dtype.type(0))
    return out
