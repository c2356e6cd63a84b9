"""The table of element-wise operations. A new function is one row here and one `def`."""

from collections.abc import Callable
from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np

from devarray._core.ops import host_bits, host_complex, host_math
from devarray._core.ops.dtypes import DType, kind_of, real_dtype
from devarray._core.ops.host_complex import ByKind
from devarray._core.ops.special import bessel, distributions, gamma, information, normal
from devarray._core.ops.special.formula import Formula, on_host

Widening = Literal["float", "widest", "int8"]


class Operation(NamedTuple):
    """How to compute one function, on arguments already cast to one dtype.

    Attributes:
        host: Called as `host(*arguments, out=out)` with floating-point errors ignored. Arguments
            are arrays that broadcast to `out`, or NumPy scalars; `out` may be one of them.
        c: For each set of dtype kinds accepted, a C expression in the arguments `a`, `b` and `c`.
            `T` is their type, `U` an unsigned type at least as wide as `T` and as `int`, `R` the
            type of a complex number's parts, and `F(name)` a function of the kind's header in
            `_engines/kernels/math/`. Other kinds are refused, unless `widens_to` admits them.
        result: Whether the result has the arguments' dtype, their parts' dtype, or a named one.
        widens_to: What to do with bools and integers that `c` does not list: compute them in a
            float dtype that holds them, in the widest one, or (bools only) in int8, as NumPy or
            SciPy does.
        vector: An OpenCL built-in, or an `F(name)`, that CPU drivers call on vectors of real floats
            in place of `c`. Set it only where the accuracy tests agree: some drivers' are wrong.
        vector_bits: The widths of float that `vector` is for.
        formula: The source of both `host` and, for real floats, the `F(name)` that `c` calls.
        is_rare: Whether to leave it out of the general kernel, which every first run compiles.
    """

    host: Callable[..., Any] | ByKind
    c: dict[str, str]
    result: Literal["same", "real", "bool", "uint8", "int32", "uint64"] = "same"
    widens_to: Widening | None = None
    vector: str | None = None
    vector_bits: tuple[int, ...] = (32, 64)
    formula: Formula | None = None
    is_rare: bool = False

    def c_expression(self, dtype: DType) -> str | None:
        return next((code for kinds, code in self.c.items() if kind_of(dtype) in kinds), None)

    def host_function(self, dtype: DType) -> Callable[..., Any]:
        if isinstance(self.host, ByKind):
            return self.host.of_complex if kind_of(dtype) == "c" else self.host.otherwise
        return self.host

    def result_dtype(self, dtype: DType) -> DType:
        if self.result == "same":
            return dtype
        return real_dtype(dtype) if self.result == "real" else np.dtype(self.result)


def _predicate(host: Callable[..., Any], **c: str) -> Operation:
    return Operation(host, c, result="bool")


def _elementary(host: Callable[..., Any] | ByKind, name: str) -> Operation:
    """Return the row of a function that is a built-in for real floats and ours for complex ones."""
    c = {"f": f"{name}(a)", "c": f"F({name})(a)"}
    return Operation(host, c, widens_to="float", vector=f"F(wide_{name})")


def _logarithm(host: Callable[..., Any], name: str) -> Operation:
    c = {"f": f"{name}(a)", "c": f"F(scale)(F(log)(a), RF({name}_e))"}
    return Operation(host, c, widens_to="float", vector=f"F(wide_{name})")


def _real_binary(host: Callable[..., Any], name: str, vector: str | None = None) -> Operation:
    return Operation(host, {"f": f"{name}(a, b)"}, widens_to="float", vector=vector or name)


def _rounding(host: Callable[..., Any], name: str) -> Operation:
    return Operation(host, {"biu": "a", "f": f"F({name})(a)"})


def _special(formula: Formula, widens_to: Widening = "float", **other_kinds: str) -> Operation:
    arguments = ", ".join("abc"[: formula.__code__.co_argcount])
    c = {"f": f"F({formula.__name__})({arguments})", **other_kinds}
    return Operation(on_host(formula), c, widens_to=widens_to, formula=formula)


def _closed_form(formula: Formula, widens_to: Widening = "float", **other_kinds: str) -> Operation:
    """Return the row of a special function that sums no series, and so can be vector code."""
    row = _special(formula, widens_to, **other_kinds)
    return row._replace(vector=f"F(wide_{formula.__name__})")


_ARITHMETIC = {
    "add": Operation(
        np.add, {"b": "a | b", "iu": "(U)a + (U)b", "f": "a + b", "c": "F(add)(a, b)"}
    ),
    "subtract": Operation(
        np.subtract, {"iu": "(U)a - (U)b", "f": "a - b", "c": "F(subtract)(a, b)"}
    ),
    "multiply": Operation(
        np.multiply, {"b": "a & b", "iu": "(U)a * (U)b", "f": "a * b", "c": "F(multiply)(a, b)"}
    ),
    "divide": Operation(
        ByKind(host_complex.divide, np.divide),
        {"f": "a / b", "c": "F(divide)(a, b)"},
        widens_to="widest",
    ),
    "floor_divide": Operation(
        host_math.floor_divide,
        {"iuf": "F(floor_divide)(a, b)"},
        widens_to="int8",
        vector="F(vector_floor_divide)",
    ),
    "remainder": Operation(
        np.remainder, {"iuf": "F(remainder)(a, b)"}, widens_to="int8", vector="F(vector_remainder)"
    ),
    "pow": Operation(
        ByKind(host_complex.power, host_math.power),
        {"iufc": "F(pow)(a, b)"},
        widens_to="int8",
        vector="F(wide_pow)",
    ),
    "reciprocal": Operation(
        host_math.reciprocal,
        {
            "i": "a == 1 || a == -1 ? a : 0",
            "u": "a == 1",
            "f": "1 / a",
            "c": "F(divide)(F(make)(1, 0), a)",
        },
        widens_to="int8",
    ),
    "negative": Operation(np.negative, {"iu": "0 - (U)a", "f": "-a", "c": "F(make)(-a.re, -a.im)"}),
    "positive": Operation(np.positive, {"iufc": "a"}),
    "abs": Operation(np.abs, {"bu": "a", "ifc": "F(abs)(a)"}, result="real"),
    "square": Operation(
        np.square, {"iu": "(U)a * (U)a", "f": "a * a", "c": "F(multiply)(a, a)"}, widens_to="int8"
    ),
    "sign": Operation(
        ByKind(host_complex.sign, np.sign),
        {"i": "(a > 0) - (a < 0)", "u": "a != 0", "fc": "F(sign)(a)"},
    ),
}

_ELEMENTARY = {
    "sqrt": Operation(np.sqrt, {"fc": "F(sqrt)(a)"}, widens_to="float"),
    "hypot": _real_binary(np.hypot, "hypot"),
    "exp": Operation(
        np.exp, {"fc": "F(exp)(a)"}, widens_to="float", vector="F(wide_exp)", vector_bits=(64,)
    ),
    "expm1": _elementary(ByKind(host_complex.expm1, np.expm1), "expm1"),
    "log": _elementary(np.log, "log"),
    "log1p": _elementary(ByKind(host_complex.log1p, np.log1p), "log1p"),
    "log2": _logarithm(np.log2, "log2"),
    "log10": _logarithm(np.log10, "log10"),
    "logaddexp": Operation(
        np.logaddexp, {"f": "F(logaddexp)(a, b)"}, widens_to="float", vector="F(vector_logaddexp)"
    ),
    "sin": _elementary(np.sin, "sin"),
    "cos": _elementary(np.cos, "cos"),
    "tan": _elementary(ByKind(host_complex.tan, np.tan), "tan"),
    "asin": _elementary(np.arcsin, "asin"),
    "acos": _elementary(np.arccos, "acos"),
    "atan": _elementary(np.arctan, "atan"),
    "atan2": _real_binary(np.arctan2, "atan2", "F(wide_atan2)"),
    "sinh": _elementary(np.sinh, "sinh"),
    "cosh": _elementary(np.cosh, "cosh"),
    "tanh": _elementary(ByKind(host_complex.tanh, np.tanh), "tanh"),
    "asinh": _elementary(np.arcsinh, "asinh"),
    "acosh": _elementary(ByKind(host_complex.acosh, np.arccosh), "acosh"),
    "atanh": _elementary(np.arctanh, "atanh"),
}

_REPRESENTATION = {
    "floor": _rounding(np.floor, "floor"),
    "ceil": _rounding(np.ceil, "ceil"),
    "trunc": _rounding(np.trunc, "trunc"),
    "round": Operation(
        host_math.round_to_even,
        {"iu": "a", "f": "F(round)(a)", "c": "F(make)(RF(round)(a.re), RF(round)(a.im))"},
        widens_to="float",
    ),
    "nextafter": _real_binary(np.nextafter, "nextafter"),
    "copysign": Operation(np.copysign, {"f": "F(copysign)(a, b)"}, widens_to="float"),
    "signbit": _predicate(np.signbit, bu="0", i="a < 0", f="F(signbit)(a)"),
    "isnan": _predicate(np.isnan, biu="0", f="a != a", c="F(isnan)(a)"),
    "isinf": _predicate(np.isinf, biu="0", fc="F(isinf)(a)"),
    "isfinite": _predicate(np.isfinite, biu="1", fc="F(isfinite)(a)"),
}

_COMPLEX_PARTS = {
    "conj": Operation(np.conj, {"iuf": "a", "c": "F(make)(a.re, -a.im)"}, widens_to="int8"),
    "real": Operation(host_math.real, {"biuf": "a", "c": "a.re"}, result="real"),
    "imag": Operation(host_math.imag, {"biuf": "0", "c": "a.im"}, result="real"),
    # Not in the standard: a complex number from its two parts, which arrive cast to complex.
    "complex": Operation(host_math.from_parts, {"c": "F(make)(a.re, b.re)"}),
}

_COMPARISONS = {
    "equal": _predicate(np.equal, biuf="a == b", c="a.re == b.re && a.im == b.im"),
    "not_equal": _predicate(np.not_equal, biuf="a != b", c="a.re != b.re || a.im != b.im"),
    "less": _predicate(np.less, biuf="a < b", c="F(less)(a, b)"),
    "less_equal": _predicate(np.less_equal, biuf="a <= b", c="F(less_equal)(a, b)"),
    "greater": _predicate(np.greater, biuf="a > b", c="F(less)(b, a)"),
    "greater_equal": _predicate(np.greater_equal, biuf="a >= b", c="F(less_equal)(b, a)"),
    "maximum": Operation(
        np.maximum, {"biu": "MAX(a, b)", "f": "a != a ? a : MAX(a, b)", "c": "F(maximum)(a, b)"}
    ),
    "minimum": Operation(
        np.minimum, {"biu": "MIN(a, b)", "f": "a != a ? a : MIN(a, b)", "c": "F(minimum)(a, b)"}
    ),
    "where": Operation(host_math.where, {"biufc": "a ? b : c"}),
}

_LOGIC = {
    "logical_and": _predicate(
        np.logical_and, biuf="a != 0 && b != 0", c="!F(iszero)(a) && !F(iszero)(b)"
    ),
    "logical_or": _predicate(
        np.logical_or, biuf="a != 0 || b != 0", c="!F(iszero)(a) || !F(iszero)(b)"
    ),
    "logical_xor": _predicate(
        np.logical_xor, biuf="(a != 0) != (b != 0)", c="F(iszero)(a) != F(iszero)(b)"
    ),
    "logical_not": _predicate(np.logical_not, biuf="a == 0", c="F(iszero)(a)"),
    "bitwise_and": Operation(np.bitwise_and, {"biu": "a & b"}),
    "bitwise_or": Operation(np.bitwise_or, {"biu": "a | b"}),
    "bitwise_xor": Operation(np.bitwise_xor, {"biu": "a ^ b"}),
    "bitwise_invert": Operation(np.invert, {"b": "a == 0", "iu": "~a"}),
    "bitwise_left_shift": Operation(np.left_shift, {"iu": "F(shift_left)(a, b)"}, widens_to="int8"),
    "bitwise_right_shift": Operation(
        np.right_shift, {"iu": "F(shift_right)(a, b)"}, widens_to="int8"
    ),
}

_SPECIAL = {
    "erf": _closed_form(normal.erf, "widest"),
    "erfc": _closed_form(normal.erfc, "widest"),
    "erfcx": _special(normal.erfcx),  # only users' kernels call these three
    "erfinv": _special(normal.erfinv),
    "erfcinv": _special(normal.erfcinv),
    "ndtr": _closed_form(normal.ndtr, "widest"),
    "ndtri": _closed_form(normal.ndtri),
    "log_ndtr": _closed_form(normal.log_ndtr, "widest"),
    "gammaln": _closed_form(gamma.gammaln, "widest"),
    "gammainc": _special(distributions.gammainc, "widest"),
    "gammaincc": _special(distributions.gammaincc, "widest"),
    "betainc": _special(distributions.betainc),
    "betaincc": _special(distributions.betaincc),
    "stdtr": _special(distributions.stdtr),
    "chdtrc": _special(distributions.chdtrc),
    "fdtrc": _special(distributions.fdtrc),
    "expit": _closed_form(information.expit, "widest"),
    "logit": _closed_form(information.logit, "widest"),
    "entr": _closed_form(information.entr),
    "rel_entr": _closed_form(information.rel_entr),
    "xlogy": _closed_form(
        information.xlogy,
        "widest",
        c="F(iszero)(a) && !F(isnan)(b) ? F(make)(0, 0) : F(multiply)(a, F(log)(b))",
    ),
}

# What NumPy has and the standard does not. `ldexp` takes its exponent as a float.
_NUMPYS = {
    "fmod": Operation(np.fmod, {"iu": "F(fmod)(a, b)", "f": "fmod(a, b)"}, vector="fmod"),
    "gcd": Operation(np.gcd, {"iu": "F(gcd)(a, b)"}),
    "lcm": Operation(np.lcm, {"iu": "F(lcm)(a, b)"}),
    "bitwise_count": Operation(np.bitwise_count, {"iu": "popcount(F(magnitude)(a))"}),
    "fmax": Operation(
        np.fmax,
        {
            "biu": "MAX(a, b)",
            "f": "b != b || a >= b ? a : b",
            "c": "F(isnan)(b) || F(less_equal)(b, a) ? a : b",
        },
    ),
    "fmin": Operation(
        np.fmin,
        {
            "biu": "MIN(a, b)",
            "f": "b != b || a <= b ? a : b",
            "c": "F(isnan)(b) || F(less_equal)(a, b) ? a : b",
        },
    ),
    "heaviside": Operation(np.heaviside, {"f": "a != a ? a : a == 0 ? b : (T)(a > 0)"}),
    "cbrt": Operation(np.cbrt, {"f": "cbrt(a)"}, vector="F(wide_cbrt)"),
    "exp2": Operation(
        np.exp2, {"f": "exp2(a)", "c": "F(exp)(F(scale)(a, RF(ln_2)))"}, vector="F(wide_exp2)"
    ),
    "logaddexp2": Operation(
        np.logaddexp2, {"f": "F(logaddexp2)(a, b)"}, vector="F(vector_logaddexp2)"
    ),
    "spacing": Operation(np.spacing, {"f": "F(spacing)(a)"}),
    "fraction": Operation(host_math.fraction, {"f": "F(fraction)(a)"}),
    "mantissa": Operation(host_math.mantissa, {"f": "F(mantissa)(a)"}),
    "exponent": Operation(host_math.exponent, {"f": "F(exponent)(a)"}, result="int32"),
    "ldexp": Operation(host_math.ldexp, {"f": "F(ldexp)(a, b)"}),
    "i0": _special(bessel.i0, "widest"),
    "byteswap": Operation(host_bits.byteswap, {"u": "F(byteswap)(a)"}),
    # Between a byte, and a little-endian uint64 whose bytes each stand for one of its bits.
    **{
        f"pack_{order}": Operation(
            partial(host_bits.pack, order), {"u": f"F(pack)(a, {is_big})"}, result="uint8"
        )
        for is_big, order in enumerate(host_bits.ORDERS)
    },
    **{
        f"unpack_{order}": Operation(
            partial(host_bits.unpack, order), {"u": f"F(unpack)(a, {is_big})"}, result="uint64"
        )
        for is_big, order in enumerate(host_bits.ORDERS)
    },
}

OPERATIONS: dict[str, Operation] = (
    _ARITHMETIC | _ELEMENTARY | _REPRESENTATION | _COMPLEX_PARTS | _COMPARISONS | _LOGIC | _SPECIAL
) | {name: row._replace(is_rare=True) for name, row in _NUMPYS.items()}
