"""The table of element-wise operations. A new function is one row here and one `def` in `_api`."""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import numpy as np

from devarray._core import host_math
from devarray._core.dtypes import DType, bool_, real_dtype


class Operation(NamedTuple):
    """How to compute one function, on arguments already cast to one dtype.

    Attributes:
        host: Called as `host(*arguments, out=out)` with floating-point errors ignored. Arguments
            are arrays that broadcast to `out`, or NumPy scalars; `out` may be one of them.
        c: For each set of dtype kinds accepted, a C expression in the arguments `a`, `b` and `c`.
            `T` is their type, `U` an unsigned type at least as wide as `T` and as `int`, `R` the
            type of a complex number's parts, and `F(name)` a function of the kind's header in
            `_engines/kernels/math/`. Other kinds are refused, unless `widens_to` admits them.
        result: Whether the result has the arguments' dtype, their parts' dtype, or is a bool.
        widens_to: What to do with bools and integers that `c` does not list: compute them in a
            float dtype, or (bools only) in int8, as NumPy does.
        vector: An OpenCL built-in that CPU drivers call on vectors of real floats in place of `c`.
            Set it only where the accuracy tests agree, as some drivers' are wrong.
    """

    host: Callable[..., Any]
    c: dict[str, str]
    result: Literal["same", "real", "bool"] = "same"
    widens_to: Literal["float", "int8"] | None = None
    vector: str | None = None

    def c_expression(self, dtype: DType) -> str | None:
        return next((code for kinds, code in self.c.items() if dtype.kind in kinds), None)

    def result_dtype(self, dtype: DType) -> DType:
        if self.result == "same":
            return dtype
        return bool_ if self.result == "bool" else real_dtype(dtype)


def _predicate(host: Callable[..., Any], **c: str) -> Operation:
    return Operation(host, c, result="bool")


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
    "divide": Operation(np.divide, {"f": "a / b", "c": "F(divide)(a, b)"}, widens_to="float"),
    "floor_divide": Operation(
        host_math.floor_divide, {"iuf": "F(floor_divide)(a, b)"}, widens_to="int8"
    ),
    "remainder": Operation(np.remainder, {"iuf": "F(remainder)(a, b)"}, widens_to="int8"),
    "negative": Operation(np.negative, {"iu": "0 - (U)a", "f": "-a", "c": "F(make)(-a.re, -a.im)"}),
    "positive": Operation(np.positive, {"iufc": "a"}),
    "abs": Operation(np.abs, {"bu": "a", "ic": "F(abs)(a)", "f": "fabs(a)"}, result="real"),
    "square": Operation(
        np.square, {"iu": "(U)a * (U)a", "f": "a * a", "c": "F(multiply)(a, a)"}, widens_to="int8"
    ),
    "sqrt": Operation(np.sqrt, {"f": "sqrt(a)"}, widens_to="float"),
    "exp": Operation(np.exp, {"f": "exp(a)"}, widens_to="float", vector="exp"),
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
    "isnan": _predicate(np.isnan, biu="0", f="a != a", c="F(isnan)(a)"),
    "maximum": Operation(
        np.maximum, {"biu": "MAX(a, b)", "f": "a != a ? a : MAX(a, b)", "c": "F(maximum)(a, b)"}
    ),
    "minimum": Operation(
        np.minimum, {"biu": "MIN(a, b)", "f": "a != a ? a : MIN(a, b)", "c": "F(minimum)(a, b)"}
    ),
    "where": Operation(host_math.where, {"biufc": "a ? b : c"}),
}

_LOGIC = {
    "logical_and": _predicate(np.logical_and, biuf="a != 0 && b != 0"),
    "logical_or": _predicate(np.logical_or, biuf="a != 0 || b != 0"),
    "logical_xor": _predicate(np.logical_xor, biuf="(a != 0) != (b != 0)"),
    "logical_not": _predicate(np.logical_not, biuf="a == 0"),
    "bitwise_and": Operation(np.bitwise_and, {"biu": "a & b"}),
    "bitwise_or": Operation(np.bitwise_or, {"biu": "a | b"}),
    "bitwise_xor": Operation(np.bitwise_xor, {"biu": "a ^ b"}),
    "bitwise_invert": Operation(np.invert, {"b": "a == 0", "iu": "~a"}),
    "bitwise_left_shift": Operation(np.left_shift, {"iu": "F(shift_left)(a, b)"}, widens_to="int8"),
    "bitwise_right_shift": Operation(
        np.right_shift, {"iu": "F(shift_right)(a, b)"}, widens_to="int8"
    ),
}

OPERATIONS: dict[str, Operation] = _ARITHMETIC | _COMPLEX_PARTS | _COMPARISONS | _LOGIC
