"""NumPy's ufuncs. Most are the standard's functions; the rest are terms in NumPy's own dtypes."""

from collections.abc import Callable
from functools import partial
from math import pi
from typing import Any

import numpy as np

from devarray._api import elementwise as ew
from devarray._api import linear_algebra
from devarray._array import DeviceArray
from devarray._core.ops import dtypes
from devarray._core.ops.expression import Value, cast, term
from devarray._core.ops.operations import OPERATIONS
from devarray._dispatch.maps import apply, apply_into, binary, unary
from devarray._dispatch.recipes import Argument, Recipe
from devarray._dispatch.value_checks import checked_power
from devarray._numpy import arguments
from devarray._numpy.gufunc import gufunc
from devarray._numpy.loops import loop_dtypes
from devarray._numpy.ufunc import ufunc
from devarray._runtime.device import Device

__all__ = [
    "abs", "absolute", "acos", "acosh", "add", "arccos", "arccosh", "arcsin", "arcsinh",
    "arctan", "arctan2", "arctanh", "asin", "asinh", "atan", "atan2", "atanh", "bitwise_and",
    "bitwise_count", "bitwise_invert", "bitwise_left_shift", "bitwise_not", "bitwise_or",
    "bitwise_right_shift", "bitwise_xor", "cbrt", "ceil", "conj", "conjugate", "copysign",
    "cos", "cosh", "deg2rad", "degrees", "divide", "divmod", "equal", "exp", "exp2", "expm1",
    "fabs", "float_power", "floor", "floor_divide", "fmax", "fmin", "fmod", "frexp", "gcd",
    "greater", "greater_equal", "heaviside", "hypot", "invert", "isfinite", "isinf", "isnan",
    "lcm", "ldexp", "left_shift", "less", "less_equal", "log", "log10", "log1p", "log2",
    "logaddexp", "logaddexp2", "logical_and", "logical_not", "logical_or", "logical_xor",
    "matmul", "matvec", "maximum", "minimum", "mod", "modf", "multiply", "negative",
    "nextafter", "not_equal", "positive", "pow", "power", "rad2deg", "radians", "reciprocal",
    "remainder", "right_shift", "rint", "sign", "signbit", "sin", "sinh", "spacing", "sqrt",
    "square", "subtract", "tan", "tanh", "true_divide", "trunc", "ufunc", "vecdot", "vecmat",
]  # fmt: skip

_Function = Callable[..., DeviceArray]
_Build = Callable[..., Value]


def _standard(name: str, function: _Function) -> ufunc:
    """Return a function of the standard that is just its row in the table of operations."""
    row = function.__name__
    if OPERATIONS[row].widens_to == "float":
        return _floating(name, function)
    compute = partial(unary if function.__code__.co_argcount == 1 else binary, row)
    return ufunc(name, function.__doc__, compute, partial(apply_into, row))


def _floating(name: str, function: _Function) -> ufunc:
    """Of bools and bytes NumPy gives float16, where the standard's function gives float32."""
    row = function.__name__
    recipe = _recipe(partial(term, row))
    in_numpys_dtypes = _applying(name, recipe)

    def compute(x: Any, *other: Any) -> DeviceArray:
        if type(x) is DeviceArray and x.itemsize > 1 and not other:
            return unary(row, x)  # which says the same, sooner
        return in_numpys_dtypes(x, *other)

    return ufunc(name, function.__doc__, compute, partial(apply_into, name, recipe=recipe))


def _comparison(function: _Function) -> ufunc:
    return ufunc(function.__name__, function.__doc__, function)


def _recipe(build: _Build) -> Recipe:
    """`build` takes the arguments in the dtypes that NumPy's ufunc would cast them to."""

    def recipe(function: str, device: Device, *given: Argument) -> Value:
        keys = tuple(argument.key for argument in given)
        loop = loop_dtypes(function, getattr(np, function), device, keys)
        return build(*map(Argument.to, given, loop))

    return recipe


def _applying(name: str, recipe: Recipe) -> _Function:
    names = ("x",) if getattr(np, name).nin == 1 else ("x1", "x2")
    return lambda *operands: apply(name, operands, names, recipe)


def _composed(name: str, summary: str | None, build: _Build | None = None) -> ufunc:
    recipe = _recipe(build or partial(term, name))
    return ufunc(name, summary, _applying(name, recipe), partial(apply_into, name, recipe=recipe))


def _of_two_results(name: str, summary: str, *builds: _Build) -> ufunc:
    first, second = (_applying(name, _recipe(build)) for build in builds)
    return ufunc(name, summary, lambda *operands: (first(*operands), second(*operands)))


def _scaling(factor: float) -> _Build:
    def build(x: Value) -> Value:
        working = dtypes.working_float(x.dtype)
        return cast(term("multiply", cast(x, working), working.type(factor)), x.dtype)

    return build


def _ldexp(x: Value, doublings: Value) -> Value:
    working = dtypes.working_float(x.dtype)
    return cast(term("ldexp", cast(x, working), cast(doublings, working)), x.dtype)


def _power_into(operands: tuple[Any, ...], out: DeviceArray) -> bool:
    return apply_into("pow", operands, out, checked_power(*operands))


def _matvec(x1: DeviceArray, x2: DeviceArray) -> DeviceArray:
    return linear_algebra.matmul(x1, x2[..., None])[..., 0]


def _vecmat(x1: DeviceArray, x2: DeviceArray) -> DeviceArray:
    return linear_algebra.matmul(arguments.conjugate(x1)[..., None, :], x2)[..., 0, :]


# Arithmetic
add = _standard("add", ew.add)
subtract = _standard("subtract", ew.subtract)
multiply = _standard("multiply", ew.multiply)
divide = true_divide = _standard("divide", ew.divide)
floor_divide = _standard("floor_divide", ew.floor_divide)
remainder = mod = _standard("remainder", ew.remainder)
fmod = _composed("fmod", "Return the remainder that has the sign of `x1`.")
divmod = _of_two_results(
    "divmod",
    "Return `x1 // x2` and `x1 % x2`.",
    partial(term, "floor_divide"),
    partial(term, "remainder"),
)
power = pow = ufunc("power", ew.pow.__doc__, ew.pow, _power_into)
float_power = _composed("float_power", "Return `x1 ** x2` in float64.", partial(term, "pow"))
reciprocal = _standard("reciprocal", ew.reciprocal)
negative = _standard("negative", ew.negative)
positive = _standard("positive", ew.positive)
absolute = abs = _standard("absolute", ew.abs)
fabs = _composed("fabs", "Return a real number's absolute value, as a float.", partial(term, "abs"))
sign = _standard("sign", ew.sign)
heaviside = _composed("heaviside", "Return 0 where `x1` is negative, `x2` at zero, and else 1.")
conjugate = conj = _standard("conjugate", ew.conj)
square = _standard("square", ew.square)
gcd = _composed("gcd", "Return the greatest common divisor, which is not negative.")
lcm = _composed("lcm", "Return the least common multiple. It wraps on overflow.")

# Roots, exponentials and logarithms
sqrt = _standard("sqrt", ew.sqrt)
cbrt = _composed("cbrt", "Return the real cube root.")
hypot = _standard("hypot", ew.hypot)
exp = _standard("exp", ew.exp)
exp2 = _composed("exp2", "Return 2 to the power `x`.")
expm1 = _standard("expm1", ew.expm1)
log = _standard("log", ew.log)
log2 = _standard("log2", ew.log2)
log10 = _standard("log10", ew.log10)
log1p = _standard("log1p", ew.log1p)
logaddexp = _standard("logaddexp", ew.logaddexp)
logaddexp2 = _composed("logaddexp2", "Return `log2(2**x1 + 2**x2)`, without overflow.")

# Angles
sin = _standard("sin", ew.sin)
cos = _standard("cos", ew.cos)
tan = _standard("tan", ew.tan)
arcsin = asin = _standard("arcsin", ew.asin)
arccos = acos = _standard("arccos", ew.acos)
arctan = atan = _standard("arctan", ew.atan)
arctan2 = atan2 = _standard("arctan2", ew.atan2)
sinh = _standard("sinh", ew.sinh)
cosh = _standard("cosh", ew.cosh)
tanh = _standard("tanh", ew.tanh)
arcsinh = asinh = _standard("arcsinh", ew.asinh)
arccosh = acosh = _standard("arccosh", ew.acosh)
arctanh = atanh = _standard("arctanh", ew.atanh)
deg2rad = _composed("deg2rad", "Convert degrees to radians.", _scaling(pi / 180))
radians = _composed("radians", "Convert degrees to radians.", _scaling(pi / 180))
rad2deg = _composed("rad2deg", "Convert radians to degrees.", _scaling(180 / pi))
degrees = _composed("degrees", "Convert radians to degrees.", _scaling(180 / pi))

# The parts of a float
floor = _standard("floor", ew.floor)
ceil = _standard("ceil", ew.ceil)
trunc = _standard("trunc", ew.trunc)
rint = _composed("rint", "Round to a whole float, halves to the even one.", partial(term, "round"))
modf = _of_two_results(
    "modf",
    "Return the fractional and the whole part, each with the sign of `x`.",
    partial(term, "fraction"),
    partial(term, "trunc"),
)
frexp = _of_two_results(
    "frexp",
    "Return `m` and `e` such that `x == m * 2**e`, with `abs(m)` from 0.5 up to 1.",
    partial(term, "mantissa"),
    partial(term, "exponent"),
)
ldexp = _composed("ldexp", "Return `x1 * 2**x2`.", _ldexp)
copysign = _standard("copysign", ew.copysign)
nextafter = _standard("nextafter", ew.nextafter)
spacing = _composed("spacing", "Return the step to the next float away from zero.")
signbit = _standard("signbit", ew.signbit)
isfinite = _standard("isfinite", ew.isfinite)
isinf = _standard("isinf", ew.isinf)
isnan = _standard("isnan", ew.isnan)

# Comparisons and logic
equal = _comparison(ew.equal)
not_equal = _comparison(ew.not_equal)
less = _comparison(ew.less)
less_equal = _comparison(ew.less_equal)
greater = _comparison(ew.greater)
greater_equal = _comparison(ew.greater_equal)
maximum = _standard("maximum", ew.maximum)
minimum = _standard("minimum", ew.minimum)
fmax = _composed("fmax", "Return the larger of each pair, or the one that is not NaN.")
fmin = _composed("fmin", "Return the smaller of each pair, or the one that is not NaN.")
logical_and = _composed("logical_and", ew.logical_and.__doc__)
logical_or = _composed("logical_or", ew.logical_or.__doc__)
logical_xor = _composed("logical_xor", ew.logical_xor.__doc__)
logical_not = _standard("logical_not", ew.logical_not)

# Bits
bitwise_and = _standard("bitwise_and", ew.bitwise_and)
bitwise_or = _standard("bitwise_or", ew.bitwise_or)
bitwise_xor = _standard("bitwise_xor", ew.bitwise_xor)
invert = bitwise_invert = bitwise_not = _standard("invert", ew.bitwise_invert)
left_shift = bitwise_left_shift = _standard("left_shift", ew.bitwise_left_shift)
right_shift = bitwise_right_shift = _standard("right_shift", ew.bitwise_right_shift)
bitwise_count = _composed(
    "bitwise_count",
    "Return how many bits of the absolute value are set.",
    lambda x: cast(term("bitwise_count", x), dtypes.uint8),
)

# Products
matmul = gufunc(
    "matmul", "Return matrix products.", "(n?,k),(k,m?)->(n?,m?)", linear_algebra.matmul
)
vecdot = gufunc("vecdot", "Return sums of `conj(x1) * x2`.", "(n),(n)->()", linear_algebra.vecdot)
matvec = gufunc("matvec", "Return products of matrices with vectors.", "(m,n),(n)->(m)", _matvec)
vecmat = gufunc(
    "vecmat", "Return products of conjugated vectors with matrices.", "(n),(n,m)->(m)", _vecmat
)
