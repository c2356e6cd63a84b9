"""Recording a formula of `_core/ops/special` as a C function of one element, or of a vector."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, Literal

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from devarray._core.ops.dtypes import DType, bool_
from devarray._core.ops.special.formula import (
    MOST_TERMS,
    TOLERANCE,
    Advance,
    Formula,
    Real,
    epsilon,
)

_ELEMENTARY = (np.exp, np.expm1, np.log, np.log1p, np.sin)
_ARITHMETIC: dict[Callable[..., Any], str] = {
    np.add: "{0} + {1}",
    np.subtract: "{0} - {1}",
    np.multiply: "{0} * {1}",
    np.divide: "{0} / {1}",
    np.negative: "-{0}",
    np.minimum: "{0} != {0} ? {0} : MIN({0}, {1})",
    np.maximum: "{0} != {0} ? {0} : MAX({0}, {1})",
    np.absolute: "F(abs)({0})",
    np.copysign: "F(copysign)({0}, {1})",
    np.floor: "F(floor)({0})",
    np.rint: "F(round)({0})",
    np.sqrt: "F(sqrt)({0})",
    np.power: "pow({0}, {1})",
    np.where: "{0} ? {1} : {2}",
    np.full_like: "{1}",
    **{f: f"{f.__name__}({{0}})" for f in _ELEMENTARY},
}
_CONDITIONS: dict[Callable[..., Any], str] = {
    np.equal: "{0} == {1}",
    np.not_equal: "{0} != {1}",
    np.less: "{0} < {1}",
    np.less_equal: "{0} <= {1}",
    np.greater: "{0} > {1}",
    np.greater_equal: "{0} >= {1}",
    np.bitwise_and: "{0} && {1}",
    np.bitwise_or: "{0} || {1}",
    np.invert: "!{0}",
    np.isinf: "F(isinf)({0})",
    np.isfinite: "F(isfinite)({0})",
}


class _Body:
    """The statements so far of a function whose floats have one dtype, called `T` in C."""

    NUMBER, CONDITION = "T", "bool"

    def __init__(self, dtype: DType) -> None:
        self.dtype = dtype
        self.lines: list[str] = []

    def declare(self, code: str, is_condition: bool = False) -> "_Variable":
        name = f"t{len(self.lines)}"
        self.lines.append(f"{self.CONDITION if is_condition else self.NUMBER} {name} = {code};")
        return _Variable(self, name, bool_ if is_condition else self.dtype)

    def assign(self, variable: "_Variable", value: Real) -> None:
        self.lines.append(f"{variable.name} = {self.code(value)};")

    def code(self, value: Real) -> str:
        if isinstance(value, _Variable):
            return value.name
        number = float(self.dtype.type(value))
        if np.isfinite(number):
            return f"({number.hex()}{'f' if self.dtype.itemsize == 4 else ''})"
        return f"((T){str(number).replace('inf', 'infinity').upper()})"

    def template(self, function: Callable[..., Any]) -> str:
        return _CONDITIONS.get(function) or _ARITHMETIC[function]

    def call(self, function: Callable[..., Any], arguments: Sequence[Real]) -> "_Variable":
        code = self.template(function).format(*map(self.code, arguments))
        return self.declare(code, function in _CONDITIONS)

    def branch(self, condition: str, sides: Sequence[Formula], arguments: Sequence[Real]) -> Real:
        result = self.declare("0")
        for opening, formula in zip((f"if ({condition}) {{", "} else {"), sides, strict=True):
            self.lines.append(opening)
            self.assign(result, formula(*arguments))
        self.lines.append("}")
        return result


class _OneLaneBody(_Body):
    """The same for a user's kernel: see `math/vector/one_lane.h`."""

    def template(self, function: Callable[..., Any]) -> str:
        if function in _ELEMENTARY:
            return f"ON_ONE_LANE({function.__name__})({{0}})"
        return super().template(function)


class _WideBody(_Body):
    """The same of a wide vector. A branch runs if any lane takes it, so there can be no series."""

    NUMBER, CONDITION = "PASTE(T, _wide)", "F(wide_mask)"

    def code(self, value: Real) -> str:
        code = super().code(value)
        return code if isinstance(value, _Variable) else f"(({self.NUMBER}){code})"

    def template(self, function: Callable[..., Any]) -> str:
        if function in _ELEMENTARY:
            return f"F(wide_{function.__name__})({{0}})"
        return super().template(function).replace("F(", "F(wide_")

    def branch(self, condition: str, sides: Sequence[Formula], arguments: Sequence[Real]) -> Real:
        result = self.declare("0")
        for mask, formula in zip((condition, f"!{condition}"), sides, strict=True):
            self.lines.append(f"if (F(wide_any)({mask})) {{")
            value = self.code(formula(*arguments))
            self.lines += [f"{result.name} = {mask} ? {value} : {result.name};", "}"]
        return result


class _Variable(NDArrayOperatorsMixin):
    """A `Traced` value: a C variable. An in-place operator makes a new one."""

    def __init__(self, body: _Body, name: str, dtype: DType) -> None:
        self.body = body
        self.name = name
        self.dtype = dtype

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Real, **options: Any) -> Real:
        return self.body.call(ufunc, inputs)

    def __array_function__(
        self, function: Callable[..., Any], types: object, arguments: Sequence[Real], _: object
    ) -> Real:
        return self.body.call(function, arguments)

    def __bool__(self) -> bool:
        raise TypeError("a formula cannot decide with `if`; use branch()")

    def branch(self, if_true: Formula, if_false: Formula, arguments: Sequence[Real]) -> Real:
        return self.body.branch(self.name, (if_true, if_false), arguments)

    def sum_series(self, advance: Advance, state: Sequence[Real]) -> Real:
        body = self.body
        total, n, *carried = (body.declare(body.code(value)) for value in (self, 1, *state))
        body.lines.append(f"for (; {n.name} <= {MOST_TERMS}; {n.name} += 1) {{")
        following = [body.declare(body.code(value)) for value in advance(n, *carried)]
        for variable, value in zip(carried, following, strict=True):
            body.assign(variable, value)
        body.assign(total, total + following[0])
        counts = abs(following[0]) > TOLERANCE * epsilon(total) * abs(total)
        body.lines += [f"if (!{counts.name}) break;", "}"]
        return total


@cache
def formula_definition(
    formula: Formula, dtype: DType, parameters: str, form: Literal["scalar", "one lane", "wide"]
) -> str:
    """Return the C of `F(name)`, which follows `math/real.h`. Each letter is a parameter.

    `F(wide_name)` follows `math/vector/formulas.h`.
    """
    body = {"scalar": _Body, "one lane": _OneLaneBody, "wide": _WideBody}[form](dtype)
    prefix = "wide_" if form == "wide" else ""
    result = formula(*[_Variable(body, name, dtype) for name in parameters])
    declared = ", ".join(f"{body.NUMBER} {name}" for name in parameters)
    signature = f"DEVICE {body.NUMBER} F({prefix}{formula.__name__})({declared})"
    return "\n".join([f"{signature} {{", *body.lines, f"return {result.name};", "}"])
