"""The standard's element-wise functions. `_core/ops/operations.py` says how each is computed.

Arguments broadcast and are promoted to one dtype. A function of floats takes integers and bools
too, as in NumPy, and computes in the smallest float dtype that holds them.
"""

from functools import partial

import numpy as np

from devarray._array import ArrayOrScalar, DeviceArray, view_of, wrap
from devarray._core.memory.view import View
from devarray._core.ops import dtypes
from devarray._core.ops.dtypes import KIND_RANKS, kind_of
from devarray._core.ops.expression import Value, cast, term
from devarray._dispatch.checks import require_kind
from devarray._dispatch.maps import apply, binary, unary
from devarray._dispatch.operands import as_array, as_operands, promote
from devarray._dispatch.recipes import Argument, Recipe, common_dtype
from devarray._dispatch.value_checks import checked_power, compare, reachable_bound
from devarray._runtime.device import Device


def abs(x: DeviceArray, /) -> DeviceArray:
    """Return the absolute value; of a complex number, its magnitude, which cannot overflow early.

    The most negative integer is its own absolute value.
    """
    return unary("abs", x)


def acos(x: DeviceArray, /) -> DeviceArray:
    """Return the inverse cosine, in radians."""
    return unary("acos", x)


def acosh(x: DeviceArray, /) -> DeviceArray:
    """Return the inverse hyperbolic cosine."""
    return unary("acosh", x)


def add(x1: ArrayOrScalar, x2: ArrayOrScalar, /) -> DeviceArray:
    """Return `x1 + x2`. Integers wrap on overflow."""
    return binary("add", x1, x2)


def asin(x: DeviceArray, /) -> DeviceArray:
    """Return the inverse sine, in radians."""
    return unary("asin", x)


def asinh(x: DeviceArray, /) -> DeviceArray:
    """Return the inverse hyperbolic sine."""
    return unary("asinh", x)


def atan(x: DeviceArray, /) -> DeviceArray:
    """Return the inverse tangent, in radians."""
    return unary("atan", x)


def atan2(x1: ArrayOrScalar, x2: ArrayOrScalar, /) -> DeviceArray:
    """Return the angle of the point (`x2`, `x1`), in radians from -pi to pi."""
    return binary("atan2", x1, x2)


def atanh(x: DeviceArray, /) -> DeviceArray:
    """Return the inverse hyperbolic tangent."""
    return unary("atanh", x)


def bitwise_and(x1: ArrayOrScalar, x2: ArrayOrScalar, /) -> DeviceArray:
    """Return `x1 & x2`."""
    return binary("bitwise_and", x1, x2)


def bitwise_invert(x: DeviceArray, /) -> DeviceArray:
    """Return `~x`: every bit flipped, or a bool negated."""
    return unary("bitwise_invert", x)


def bitwise_left_shift(x1: ArrayOrScalar, x2: ArrayOrScalar, /) -> DeviceArray:
    """Return `x1 << x2`. A count that is negative or past the dtype's width gives 0."""
    return binary("bitwise_left_shift", x1, x2)


def bitwise_or(x1: ArrayOrScalar, x2: ArrayOrScalar, /) -> DeviceArray:
    """Return `x1 | x2`."""
    return binary("bitwise_or", x1, x2)


def bitwise_right_shift(x1: ArrayOrScalar, x2: ArrayOrScalar, /) -> DeviceArray:
    """Return `x1 >> x2`. A count that is negative or past the width leaves the sign: 0 or -1."""
    return binary("bitwise_right_shift", x1, x2)


def bitwise_xor(x1: ArrayOrScalar, x2: ArrayOrScalar, /) -> DeviceArray:
    """Return `x1 ^ x2`."""
    return binary("bitwise_xor", x1, x2)


def ceil(x: DeviceArray, /) -> DeviceArray:
    """Round up to a whole number, keeping the dtype."""
    return unary("ceil", x)


def clip(
    x: DeviceArray,
    /,
    min: ArrayOrScalar | None = None,
    max: ArrayOrScalar | None = None,
) -> DeviceArray:
    """Limit `x` to a range. Where `min` exceeds `max` the result is `max`, and NaN gives NaN.

    The result has the dtype of `x`, unless a bound is of a higher kind, as a float is for integers:
    then they are promoted. A range that no integer of the dtype reaches raises `OverflowError`.
    """
    bounds = {name: bound for name, bound in (("min", min), ("max", max)) if bound is not None}
    device, (x, *limits) = as_operands("clip", x=x, **bounds)
    x = as_array("clip", x, device)
    if all(kind_of(promote("clip", device, value)) in "biu" for value in (x, *limits)):
        limits = [
            reachable_bound(name, limit, x.dtype)
            for name, limit in zip(bounds, limits, strict=True)
        ]
    return apply("clip", (x, *limits), ("x", *bounds), _CLIP_RECIPES[tuple(bounds)])


def _clipped(
    sides: tuple[str, ...], function: str, device: Device, x: Argument, *bounds: Argument
) -> Value:
    dtype = own = common_dtype(function, device, x)
    require_kind(function, own, dtypes.ORDERED)
    for bound in bounds:
        theirs = common_dtype(function, device, bound)
        require_kind(function, theirs, dtypes.ORDERED, "a bound")
        if KIND_RANKS[kind_of(theirs)] > KIND_RANKS[kind_of(own)]:
            dtype = common_dtype(function, device, x, *bounds)
    value = x.to(dtype)
    for side, bound in zip(sides, bounds, strict=True):
        limit = _saturated(bound, common_dtype(function, device, bound), dtype)
        value = term("maximum" if side == "min" else "minimum", value, limit)
    return value


def _saturated(bound: Argument, own: dtypes.DType, dtype: dtypes.DType) -> Value:
    """Cast a bound, moving integers that `dtype` cannot hold to its limits."""
    if not bound.is_array or kind_of(dtype) not in "iu" or kind_of(own) not in "iu":
        return bound.to(dtype)
    value, held, wanted = bound.to(own), np.iinfo(own), np.iinfo(dtype)
    if held.min < wanted.min:
        value = term("maximum", value, own.type(wanted.min))
    if held.max > wanted.max:
        value = term("minimum", value, own.type(wanted.max))
    return cast(value, dtype)


_CLIP_RECIPES: dict[tuple[str, ...], Recipe] = {
    s: partial(_clipped, s) for s in ((), ("min",), ("max",), ("min", "max"))
}


def conj(x: DeviceArray, /) -> DeviceArray:
    """Return the complex conjugate. Real numbers are unchanged."""
    return unary("conj", x)


def copysign(x1: ArrayOrScalar, x2: ArrayOrScalar, /) -> DeviceArray:
    """Return the magnitude of `x1` with the sign bit of `x2`."""
    return binary("copysign", x1, x2)


def cos(x: DeviceArray, /) -> DeviceArray:
    """Return the cosine of an angle in radians."""
    return unary("cos", x)


def cosh(x: DeviceArray, /) -> DeviceArray:
    """Return the hyperbolic cosine."""
    return unary("cosh", x)


def divide(x1: ArrayOrScalar, x2: ArrayOrScalar, /) -> DeviceArray:
    """Return `x1 / x2`. Integers give floats, and complex quotients cannot overflow early."""
    return binary("divide", x1, x2)


def equal(x1: ArrayOrScalar, x2: ArrayOrScalar, /) -> DeviceArray:
    """Return `x1 == x2`. NaN equals nothing, and the two zeros are equal."""
    return compare("equal", x1, x2)


def exp(x: DeviceArray, /) -> DeviceArray:
    """Return e to the power `x`."""
    return unary("exp", x)


def expm1(x: DeviceArray, /) -> DeviceArray:
    """Return `exp(x) - 1`, accurately even where `x` is near 0."""
    return unary("expm1", x)


def floor(x: DeviceArray, /) -> DeviceArray:
    """Round down to a whole number, keeping the dtype."""
    return unary("floor", x)


def floor_divide(x1: ArrayOrScalar, x2: ArrayOrScalar, /) -> DeviceArray:
    """Return `x1 // x2`, the exact quotient rounded down.

    An integer divided by 0 gives 0, and the most negative integer divided by -1 gives itself.
    If either float is infinite, the result is `x1 / x2`.
    """
    return binary("floor_divide", x1, x2)


def greater(x1: ArrayOrScalar, x2: ArrayOrScalar, /) -> DeviceArray:
    """Return `x1 > x2`. Complex numbers compare as in `less`."""
    return compare("greater", x1, x2)


def greater_equal(x1: ArrayOrScalar, x2: ArrayOrScalar, /) -> DeviceArray:
    """Return `x1 >= x2`. Complex numbers compare as in `less`."""
    return compare("greater_equal", x1, x2)


def hypot(x1: ArrayOrScalar, x2: ArrayOrScalar, /) -> DeviceArray:
    """Return `sqrt(x1**2 + x2**2)`, even where the squares would overflow or underflow."""
    return binary("hypot", x1, x2)


def imag(x: DeviceArray, /) -> DeviceArray:
    """Return a view of the imaginary parts, or read-only zeros for a dtype that has none."""
    x = as_array("imag", x)
    if kind_of(x.dtype) == "c":
        return _part(x, x._view.component(1))
    zeros = unary("imag", x)
    return zeros if x._is_value else wrap(x._device, zeros._view, writable=False)


def _part(x: DeviceArray, view: View) -> DeviceArray:
    part = view_of(x, view)
    part._is_value = x._is_value
    return part


def isfinite(x: DeviceArray, /) -> DeviceArray:
    """Return whether each element is neither infinite nor NaN, in both parts if complex."""
    return unary("isfinite", x)


def isinf(x: DeviceArray, /) -> DeviceArray:
    """Return whether each element is infinite, in either part if complex."""
    return unary("isinf", x)


def isnan(x: DeviceArray, /) -> DeviceArray:
    """Return whether each element is NaN, in either part if complex."""
    return unary("isnan", x)


def less(x1: ArrayOrScalar, x2: ArrayOrScalar, /) -> DeviceArray:
    """Return `x1 < x2`. Complex numbers compare by real part, then by imaginary part."""
    return compare("less", x1, x2)


def less_equal(x1: ArrayOrScalar, x2: ArrayOrScalar, /) -> DeviceArray:
    """Return `x1 <= x2`. Complex numbers compare as in `less`."""
    return compare("less_equal", x1, x2)


def log(x: DeviceArray, /) -> DeviceArray:
    """Return the natural logarithm. On the branch cut, an imaginary zero's sign picks the side."""
    return unary("log", x)


def log1p(x: DeviceArray, /) -> DeviceArray:
    """Return `log(1 + x)`, accurately even where `x` is near 0."""
    return unary("log1p", x)


def log2(x: DeviceArray, /) -> DeviceArray:
    """Return the logarithm to base 2."""
    return unary("log2", x)


def log10(x: DeviceArray, /) -> DeviceArray:
    """Return the logarithm to base 10."""
    return unary("log10", x)


def logaddexp(x1: ArrayOrScalar, x2: ArrayOrScalar, /) -> DeviceArray:
    """Return `log(exp(x1) + exp(x2))`, even where the exponentials would overflow or underflow."""
    return binary("logaddexp", x1, x2)


def logical_and(x1: ArrayOrScalar, x2: ArrayOrScalar, /) -> DeviceArray:
    """Return whether both are true. A number is true unless it is 0."""
    return binary("logical_and", x1, x2)


def logical_not(x: DeviceArray, /) -> DeviceArray:
    """Return whether each element is false. A number is true unless it is 0."""
    return unary("logical_not", x)


def logical_or(x1: ArrayOrScalar, x2: ArrayOrScalar, /) -> DeviceArray:
    """Return whether either is true. A number is true unless it is 0."""
    return binary("logical_or", x1, x2)


def logical_xor(x1: ArrayOrScalar, x2: ArrayOrScalar, /) -> DeviceArray:
    """Return whether exactly one is true. A number is true unless it is 0."""
    return binary("logical_xor", x1, x2)


def maximum(x1: ArrayOrScalar, x2: ArrayOrScalar, /) -> DeviceArray:
    """Return the larger of each pair, or NaN if either is NaN."""
    return binary("maximum", x1, x2)


def minimum(x1: ArrayOrScalar, x2: ArrayOrScalar, /) -> DeviceArray:
    """Return the smaller of each pair, or NaN if either is NaN."""
    return binary("minimum", x1, x2)


def multiply(x1: ArrayOrScalar, x2: ArrayOrScalar, /) -> DeviceArray:
    """Return `x1 * x2`. Integers wrap on overflow."""
    return binary("multiply", x1, x2)


def negative(x: DeviceArray, /) -> DeviceArray:
    """Return `-x`. Integers wrap on overflow."""
    return unary("negative", x)


def nextafter(x1: ArrayOrScalar, x2: ArrayOrScalar, /) -> DeviceArray:
    """Return the float next to `x1` in the direction of `x2`, or `x2` if they are equal."""
    return binary("nextafter", x1, x2)


def not_equal(x1: ArrayOrScalar, x2: ArrayOrScalar, /) -> DeviceArray:
    """Return `x1 != x2`, which is true wherever either is NaN."""
    return compare("not_equal", x1, x2)


def positive(x: DeviceArray, /) -> DeviceArray:
    """Return `+x`, a copy."""
    return unary("positive", x)


def pow(x1: ArrayOrScalar, x2: ArrayOrScalar, /) -> DeviceArray:
    """Return `x1 ** x2`.

    Integer powers are exact, and wrap on overflow. A negative exponent of an integer raises
    `ValueError`; for an array of signed exponents, that check waits for the device.
    """
    return apply("pow", (x1, x2), recipe=checked_power(x1, x2))


def real(x: DeviceArray, /) -> DeviceArray:
    """Return a view of the real parts. Other dtypes are their own real parts."""
    x = as_array("real", x)
    return _part(x, x._view.parts()[0])


def reciprocal(x: DeviceArray, /) -> DeviceArray:
    """Return `1 / x`. Integers keep their dtype, as in NumPy, so all but 1 and -1 give 0."""
    return unary("reciprocal", x)


def remainder(x1: ArrayOrScalar, x2: ArrayOrScalar, /) -> DeviceArray:
    """Return `x1 % x2`, which has the sign of `x2`. An integer divisor of 0 gives 0."""
    return binary("remainder", x1, x2)


def round(x: DeviceArray, /) -> DeviceArray:
    """Round to the nearest whole number, and halves to the even one; each part if complex."""
    return unary("round", x)


def sign(x: DeviceArray, /) -> DeviceArray:
    """Return -1, 0 or 1, or NaN for NaN. A nonzero complex number gives `x / abs(x)`."""
    return unary("sign", x)


def signbit(x: DeviceArray, /) -> DeviceArray:
    """Return whether the sign bit is set, as it is in -0.0 and in some NaNs."""
    return unary("signbit", x)


def sin(x: DeviceArray, /) -> DeviceArray:
    """Return the sine of an angle in radians."""
    return unary("sin", x)


def sinh(x: DeviceArray, /) -> DeviceArray:
    """Return the hyperbolic sine."""
    return unary("sinh", x)


def sqrt(x: DeviceArray, /) -> DeviceArray:
    """Return the square root; of a complex number, the one whose real part is not negative."""
    return unary("sqrt", x)


def square(x: DeviceArray, /) -> DeviceArray:
    """Return `x * x`. Integers wrap on overflow."""
    return unary("square", x)


def subtract(x1: ArrayOrScalar, x2: ArrayOrScalar, /) -> DeviceArray:
    """Return `x1 - x2`. Integers wrap on overflow."""
    return binary("subtract", x1, x2)


def tan(x: DeviceArray, /) -> DeviceArray:
    """Return the tangent of an angle in radians."""
    return unary("tan", x)


def tanh(x: DeviceArray, /) -> DeviceArray:
    """Return the hyperbolic tangent."""
    return unary("tanh", x)


def trunc(x: DeviceArray, /) -> DeviceArray:
    """Round toward zero to a whole number, keeping the dtype."""
    return unary("trunc", x)
