"""Mathematical functions, which take any mix of numbers as C++'s do."""

import math
import re
from collections.abc import Callable, Collection
from functools import partial

from devarray._core.ops.operations import OPERATIONS
from devarray._engines.kernels.custom.errors import Fault
from devarray._engines.kernels.custom.language.operators import (
    assign,
    common_type,
    convert,
    element,
    lanewise,
    unary,
)
from devarray._engines.kernels.custom.language.scopes import floating
from devarray._engines.kernels.custom.language.unit import Unit
from devarray._engines.kernels.custom.language.values import (
    BOOL,
    DOUBLE,
    FLOAT,
    INT,
    LONG,
    PRIVATE,
    UINT,
    ULONG,
    VOID,
    Number,
    Pointer,
    Type,
    Value,
    Vector,
    integer,
)

WORDS = Pointer(LONG, PRIVATE, is_const=True)

# These are rows of the element-wise table, which unlike a CPU driver's own can be vectorised.
_OF_ONE = (
    "acos acosh asin asinh atan atanh cbrt ceil cos cosh erf erfc exp exp2 expm1 fabs floor "
    "isfinite isinf log log10 log1p log2 rint signbit sin sinh sqrt tan tanh trunc"
)
_OF_TWO = "atan2 copysign pow"
_ROWS = {name: name for name in f"{_OF_ONE} {_OF_TWO}".split()} | {"fabs": "abs", "rint": "round"}
_ROUNDED = "copysign(trunc(fabs(a0)) + (F)(fabs(a0) - trunc(fabs(a0)) >= (F)0.5f), a0)"
_SIGN_OF_HALF_TURNS = "(rint(a0) == 2 * rint(rint(a0) / 2) ? 1 : -1)"
# C on the floats a0, a1 and a2, of the type F.
_FORMULAS = {
    **{name: f"{name}(a0)" for name in f"{_OF_ONE} lgamma logb tgamma".split()},
    **{name: f"{name}(a0, a1)" for name in f"{_OF_TWO} fmod hypot nextafter remainder".split()},
    "fma": "fma(a0, a1, a2)",
    "round": _ROUNDED,
    "sinpi": f"(a0 == rint(a0) ? a0 * 0 : sin(PI * (a0 - rint(a0))) * {_SIGN_OF_HALF_TURNS})",
    "cospi": "sin(PI * ((F)0.5f - fabs(a0 - 2 * rint(a0 / 2))))",
    "fdim": "a0 <= a1 ? (F)0 : a0 - a1",
    "rsqrt": "1 / sqrt(a0)",
    "exp10": "pow((F)10, a0)",
    "ldexp": "ldexp(a0, (i32)fmin(fmax(a1, (F)-9999), (F)9999))",
    "isnan": "a0 != a0",
    "fmin": "a1 < a0 || a0 != a0 ? a1 : a0",  # a NaN loses
    "fmax": "a1 > a0 || a0 != a0 ? a1 : a0",
}
_SATURATED = "fmin(fmax({}, (F)0), (F)1)"
_CUDA_FORMULAS = _FORMULAS | {
    "nearbyint": "rint(a0)",
    "scalbn": _FORMULAS["ldexp"],
    "fdivide": "a0 / a1",
    "saturate": _SATURATED.format("a0"),
    **dict.fromkeys(("lrint", "llrint"), "rint(a0)"),
    **dict.fromkeys(("lround", "llround"), _ROUNDED),
    "rcbrt": "1 / cbrt(a0)",
    "rhypot": "1 / hypot(a0, a1)",
    "norm3d": "hypot(hypot(a0, a1), a2)",
}
_EDGE = _SATURATED.format("(a2 - a0) / (a1 - a0)")
_OPENCL_FORMULAS = _FORMULAS | {
    **dict.fromkeys(("powr", "pown"), "pow(a0, a1)"),
    "divide": "a0 / a1",
    "recip": "1 / a0",
    "mad": "a0 * a1 + a2",
    "mix": "a0 + (a1 - a0) * a2",
    "step": "a1 < a0 ? (F)0 : (F)1",
    "smoothstep": f"{_EDGE} * {_EDGE} * (3 - 2 * {_EDGE})",
    "sign": "a0 > 0 ? (F)1 : a0 < 0 ? (F)-1 : a0 == 0 ? a0 : (F)0",
    "degrees": "a0 * (F)57.29577951308232",
    "radians": "a0 * (F)0.017453292519943295",
}
_RESULTS = dict.fromkeys(("isnan", "isinf", "isfinite", "signbit"), BOOL)
_RESULTS |= dict.fromkeys(("lrint", "llrint", "lround", "llround"), LONG)
# CUDA's names for rows of the element-wise table.
_SPECIAL = {"normcdf": "ndtr", "normcdfinv": "ndtri", "cyl_bessel_i0": "i0"}
_SPECIAL |= {name: name for name in ("erfcx", "erfinv", "erfcinv")}
# Steps that CUDA rounds singly, as in `__fmul_rn`. Here every step is.
_STEP = re.compile(r"__([fd])(add|sub|mul|div|rcp|sqrt|rsqrt|maf?)_rn")
_STEPS = {"add": "a0 + a1", "sub": "a0 - a1", "mul": "a0 * a1", "div": "a0 / a1", "rcp": "1 / a0"}
_STEPS |= {"ma": _FORMULAS["fma"], "maf": _FORMULAS["fma"]}


def float_type(unit: Unit, *values: Value) -> Number:
    """Integers take the type of any floats among the values, or else the widest."""
    common = common_type(*(value.type for value in values))
    return common if common.kind in "fc" else unit.widest_float


def typed(unit: Unit, code: str, type: Number) -> str:
    """Return C for floats of one type, with rows of the table in place of their built-ins."""

    def row(call: re.Match[str]) -> str:
        if call[0] not in _ROWS:
            return call[0]
        return unit.row(_ROWS[call[0]], type, 2 if call[0] in _OF_TWO.split() else 1).name

    code = code.replace("PI", floating(math.pi, type).code)
    return re.sub(r"\w+(?=\()", row, code).replace("(F)", f"({type.declare()})")


def _formula(unit: Unit, *arguments: Value, name: str, code: str, type: Number | None) -> Value:
    if len(arguments) != len(set(re.findall(r"\ba\d\b", code))):
        raise Fault("that is the wrong number of arguments")
    if name in _RESULTS and isinstance(arguments[0].type, Vector):
        raise Fault("it takes no vectors")

    def of_numbers(*numbers: Value) -> Value:
        is_scaling = name in ("ldexp", "scalbn")
        common = type or float_type(unit, *numbers[: 1 if is_scaling else None])
        given = [convert(unit, number, common) for number in numbers]
        if common.kind == "c":
            return _row(unit, *given, name=_ROWS.get(name, name))
        formula = typed(unit, code, common)
        result = _RESULTS.get(name, common)
        found = unit.helper(
            BOOL if result == BOOL else common, given, lambda *_: f"return {formula};"
        )
        return convert(unit, found, result)

    return lanewise(unit, of_numbers, *arguments)


def _row(unit: Unit, *arguments: Value, name: str) -> Value:
    type = arguments[0].type
    assert isinstance(type, Number)
    if name not in OPERATIONS or OPERATIONS[name].c_expression(type.dtype) is None:
        raise Fault(f"it does not take {type}")
    return unit.operation(name, *arguments)


def _special(unit: Unit, value: Value, *, name: str, type: Number | None) -> Value:
    return _row(unit, convert(unit, value, type or float_type(unit, value)), name=name)


def _extreme(unit: Unit, a: Value, b: Value, *, name: str) -> Value:
    def of_numbers(x: Value, y: Value) -> Value:
        type = common_type(x.type, y.type)
        x, y = convert(unit, x, type), convert(unit, y, type)
        if type.kind == "c":
            return unit.operation(f"{name}imum", x, y)
        if x.constant is not None and y.constant is not None:
            return integer((min if name == "min" else max)(x.constant, y.constant), type)
        return unit.helper(type, [x, y], lambda *_: f"return {_FORMULAS[f'f{name}']};")

    return lanewise(unit, of_numbers, a, b)


def _abs(unit: Unit, value: Value) -> Value:
    def of_number(number: Value) -> Value:
        number = unary(unit, "+", number)
        if number.type.kind in "fc":
            return unit.operation("abs", number)
        type = number.type if unit.is_cuda else UINT if number.type.size == 4 else ULONG
        return unit.helper(type, [number], lambda _: "return a0 < 0 ? 0 - (u64)a0 : (u64)a0;")

    return lanewise(unit, of_number, value)


def _clamp(unit: Unit, value: Value, low: Value, high: Value) -> Value:
    return _extreme(unit, _extreme(unit, value, low, name="max"), high, name="min")


def _with_outputs(
    unit: Unit, value: Value, *pointers: Value, codes: tuple[str, ...], type: Number | None
) -> Value:
    """`codes` give the result, or "" for none, and then what each pointer receives."""
    if len(pointers) != len(codes) - 1:
        raise Fault("that is the wrong number of arguments")
    type = type or float_type(unit, value)
    if type.kind == "c":
        raise Fault(f"it does not take {type}")
    real = type.declare()

    def body(_: Value, *targets: Value) -> str:
        stores = [
            assign(
                unit, element(target, integer(0)), Value(code, INT if code == "e" else type)
            ).code
            for target, code in zip(targets, codes[1:], strict=True)
        ]
        fraction = f"i32 e; {real} f = frexp(a0, &e); " if "e" in codes else ""
        return typed(unit, f"{fraction}{'; '.join(stores)}; return {codes[0]};", type)

    return unit.helper(type if codes[0] else VOID, [convert(unit, value, type), *pointers], body)


def _outputs_of(name: str, is_cuda: bool) -> tuple[str, ...] | None:
    return {
        "sincos": ("", "sin(a0)", "cos(a0)") if is_cuda else ("sin(a0)", "cos(a0)"),
        "sincospi": ("", _FORMULAS["sinpi"], _FORMULAS["cospi"]),
        "modf": ("copysign(fabs(a0) == (F)INFINITY ? (F)0 : a0 - trunc(a0), a0)", "trunc(a0)"),
        "frexp": ("f", "e"),
    }.get(name)


def find(unit: Unit, name: str) -> Callable[..., Value] | None:
    """The quick, inexact forms, such as `__expf` and `native_exp`, get the accurate ones."""
    if unit.is_cuda and (step := _STEP.fullmatch(name)):
        code = _STEPS.get(step[2]) or _FORMULAS[step[2]]
        real = unit.widest_float if step[1] == "d" or step[2] == "ma" else FLOAT
        return partial(_formula, name=name, code=code, type=real)
    spellings: list[tuple[str, Number | None]] = [(name, None)]
    if not unit.is_cuda:
        spellings = [(name.removeprefix("native_").removeprefix("half_"), None)]
    elif name.endswith("f"):
        spellings.append((name.removeprefix("__")[:-1], FLOAT))
    formulas = _CUDA_FORMULAS if unit.is_cuda else _OPENCL_FORMULAS
    for stem, type in spellings:
        if stem in formulas:
            return partial(_formula, name=stem, code=formulas[stem], type=type)
        if codes := _outputs_of(stem, unit.is_cuda):
            return partial(_with_outputs, codes=codes, type=type)
        if stem in _SPECIAL and unit.is_cuda:
            return partial(_special, name=_SPECIAL[stem], type=type)
    if name in ("min", "max"):
        return partial(_extreme, name=name)
    if name in ("abs", "labs", "llabs"):
        return _abs
    return _clamp if name == "clamp" else None


def is_overloaded_for(name: str, types: Collection[Type]) -> bool:
    """Whether CUDA has a function of this name whose parameters are just of these types."""
    if len(types) != 1:
        return False
    (type,) = types
    if name in ("min", "max", "abs") and type in (INT, UINT, LONG, ULONG):
        return True
    return name in (*_FORMULAS, "min", "max", "abs") and type in (FLOAT, DOUBLE)
