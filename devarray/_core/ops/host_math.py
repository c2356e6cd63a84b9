"""Element-wise functions for the host, where NumPy has none or its answer is not ours."""

from typing import Any

import numpy as np

from devarray._core.ops import host_complex
from devarray._core.ops.dtypes import HostArray, kind_of, working_float

_BLENDED_FROM = 4096  # elements
_RARE = 100  # up to one in this many, elements are quicker to copy singly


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
    if out.size < _BLENDED_FROM or out.itemsize > 8 or condition.size < out.size:
        out[...] = np.where(condition, x1, x2)
        return
    count = np.count_nonzero(condition)
    if count > out.size // 2:
        usual, other, exceptions = x1, x2, out.size - count
    else:
        usual, other, exceptions = x2, x1, count
    if _RARE * exceptions < out.size and not (
        np.may_share_memory(out, other) or np.may_share_memory(out, condition)
    ):
        out[...] = usual
        if exceptions:
            np.copyto(out, other, where=condition if exceptions == count else ~condition)
        return
    bits = f"u{out.itemsize}"
    first, second = np.asarray(x1).view(bits), np.asarray(x2).view(bits)
    blend = np.empty_like(out, bits)
    blend[...] = condition
    blend *= first ^ second
    np.bitwise_xor(blend, second, out=out.view(bits))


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
