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


OPERATIONS: dict[str, Operation] = {
    "add": Operation(
        np.add, {"b": "a | b", "iu": "(U)a + (U)b", "f": "a + b", "c": "F(add)(a, b)"}
    ),
    "subtract": Operation(
        np.subtract, {"iu": "(U)a - (U)b", "f": "a - b", "c": "F(subtract)(a, b)"}
    ),
    "multiply": Operation(
        np.multiply, {"b": "a & b", "iu": "(U)a * (U)b", "f": "a * b", "c": "F(multiply)(a, b)"}
    ),
    "exp": Operation(np.exp, {"f": "exp(a)", "c": "F(exp)(a)"}, widens_to="float", vector="exp"),
    "less": Operation(np.less, {"biuf": "a < b"}, result="bool"),
    "equal": Operation(np.equal, {"biuf": "a == b", "c": "a.re == b.re && a.im == b.im"}, "bool"),
    "where": Operation(host_math.where, {"biufc": "a ? b : c"}),
    # Not in the standard: a complex number from its two parts, which arrive cast to complex.
    "complex": Operation(host_math.from_parts, {"c": "F(make)(a.re, b.re)"}),
}
