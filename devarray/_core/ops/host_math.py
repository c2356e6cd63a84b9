"""Element-wise functions for the host, where NumPy has none or its answer is not ours."""

from typing import Any

import numpy as np

from devarray._core.ops import host_complex
from devarray._core.ops.dtypes import HostArray, kind_of, working_float

_BLENDED_FROM = 4096  # elements
_RUN_BYTES = 200  # runs of this length are quicker to copy than to blend
_RARE_BYTES = 2000  # and with one exception in so many, even than to blend with zero


def cast(x: Any, out: HostArray) -> None:
    """Convert to `out`'s dtype. Floats saturate as integers, and NaN gives 0."""
    if kind_of(x.dtype) == "c" and kind_of(out.dtype) not in "cb":
        x = x.real
    if kind_of(x.dtype) in "iuf" and kind_of(out.dtype) == "b":  # vectorised, unlike the cast
        np.not_equal(x, 0, out=out)
        return
    if kind_of(x.dtype) != "f" or kind_of(out.dtype) not in "iu":
        np.copyto(out, x, casting="unsafe")
        return
    x = x.astype(working_float(x.dtype), copy=False)  # which holds the limits
    limits = np.iinfo(out.dtype)
    low, beyond = float(limits.min), float(limits.max + 1)
    if low <= x.min() and x.max() < beyond:
        np.copyto(out, x, casting="unsafe")
        return
    below, above, is_nan = x < low, x >= beyond, np.isnan(x)
    np.copyto(out, x, casting="unsafe")
    for value, mask in ((limits.min, below), (limits.max, above), (0, is_nan)):
        np.copyto(out, out.dtype.type(value), where=mask)


def where(condition: Any, x1: Any, x2: Any, out: HostArray) -> None:
    """NumPy's `where` branches on each element, which is slow unless the branch is predictable."""
    if out.size < _BLENDED_FROM or condition.size < out.size:
        out[...] = np.where(condition, x1, x2)
        return
    holds_first, holds_second = _holds(out, x1), _holds(out, x2)
    if holds_first and holds_second:
        return
    if out.itemsize == 1 and np.may_share_memory(out, condition):
        condition = condition.copy()
    is_held, count = holds_first or holds_second, np.count_nonzero(condition)
    if count in (0, out.size):  # as when it guards against a value that is not there
        if not (holds_first if count else holds_second):
            out[...] = x1 if count else x2
        return
    has_zero = any(not x.ndim and not any(x.tobytes()) for x in (x1, x2))
    is_rare = _RARE_BYTES * min(count, out.size - count) < out.nbytes
    if (
        is_rare
        or out.itemsize > 8
        or ((is_held or not has_zero) and _has_long_runs(condition, out.itemsize))
    ):
        if holds_first or (not is_held and 2 * count > out.size):
            condition, x1, x2 = ~condition, x2, x1
        if not is_held:
            out[...] = x2
        np.copyto(out, x1, where=condition)  # which copies a run at a time
        return
    bits = f"u{out.itemsize}"
    first, second, blend = np.asarray(x1).view(bits), np.asarray(x2).view(bits), out.view(bits)
    if holds_second or not (first.ndim or first):
        condition, first, second = ~condition, second, first
    if not (second.ndim or second):
        np.multiply(first, condition, blend)
        return
    np.bitwise_xor(first, second, blend)
    np.multiply(blend, condition, blend)
    np.bitwise_xor(blend, second, blend)


def _has_long_runs(condition: HostArray, itemsize: int) -> bool:
    flags = condition.ravel("K")
    return bool(_RUN_BYTES * np.count_nonzero(flags[1:] != flags[:-1]) < flags.size * itemsize)


def _holds(out: HostArray, x: Any) -> bool:
    return np.may_share_memory(out, x) and out.ctypes.data == x.ctypes.data


def from_parts(real: Any, imag: Any, out: HostArray) -> None:
    imag = imag.real.copy()
    out.real = real.real
    out.imag = imag


def real(x: Any, out: HostArray) -> None:
    out[...] = x.real


def imag(x: Any, out: HostArray) -> None:
    out[...] = x.imag


def floor_divide(x1: Any, x2: Any, out: HostArray) -> None:
    """NumPy follows Python where an argument is infinite; the standard wants the plain quotient."""
    if kind_of(out.dtype) == "f" and (infinite := np.isinf(x1) | np.isinf(x2)).any():
        out[...] = np.where(infinite, x1 / x2, x1 // x2)
    else:
        np.floor_divide(x1, x2, out=out)


def power(x1: Any, x2: Any, out: HostArray) -> None:
    if kind_of(out.dtype) == "f" and x2.ndim == 0:
        if x2 == -1:
            np.reciprocal(x1, out=out)
            return
        if x2 == 0.5 and (least := x1.min()) > -np.inf:
            np.sqrt(x1, out=out)
            if least <= 0:
                out += 0  # the root of -0 is -0, but its power is 0
            return
    if kind_of(out.dtype) == "f" and (is_root := x2 == 0.5).any():
        # A square root is correctly rounded, but differs from a power at -0 and -inf.
        differs = (x1 == 0) | (x1 == -np.inf)
        if differs.any():
            x1 = np.where(differs & is_root, np.abs(x1), x1)
        if is_root.all():
            np.sqrt(x1, out=out)
            return
    np.power(x1, x2, out=out)


def reciprocal(x: Any, out: HostArray) -> None:
    if kind_of(out.dtype) == "f":
        np.reciprocal(x, out=out)
    elif kind_of(out.dtype) == "c":
        host_complex.divide(out.dtype.type(1), x, out)
    else:  # NumPy's answer for 0 depends on the machine
        np.multiply(x, np.abs(x) == 1, out=out)


def round_to_even(x: Any, out: HostArray) -> None:
    if kind_of(out.dtype) in "fc":
        np.rint(x, out=out)
    else:
        out[...] = x


def float16_nextafter(x1: Any, x2: Any, out: HostArray) -> None:
    """Of two zeros the standard picks the second, as NumPy does for its other floats."""
    out[...] = np.where(x1 == x2, x2, np.nextafter(x1, x2))


def fraction(x: Any, out: HostArray) -> None:
    out[...] = np.modf(x)[0]


def mantissa(x: Any, out: HostArray) -> None:
    np.frexp(x, out, np.empty_like(out, np.intc))


def exponent(x: Any, out: HostArray) -> None:
    """C leaves the exponent of an infinity or a NaN open. Ours is 0."""
    np.frexp(x, np.empty_like(out, x.dtype), out)
    if not (is_finite := np.isfinite(x)).all():
        out *= is_finite


def ldexp(x: Any, doublings: Any, out: HostArray) -> None:
    enough = 4096  # to cross the range of any dtype
    np.ldexp(x, np.clip(doublings, -enough, enough).astype(np.intc), out=out)
