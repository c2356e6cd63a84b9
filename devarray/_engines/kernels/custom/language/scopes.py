"""What names stand for, and those that each language starts with."""

import math
from collections import ChainMap
from typing import TypeAlias

import numpy as np

from devarray._core.ops import dtypes
from devarray._engines.kernels.custom.errors import Fault
from devarray._engines.kernels.custom.language.unit import Unit
from devarray._engines.kernels.custom.language.values import (
    BOOL,
    DOUBLE,
    FLOAT,
    HALF,
    INT,
    LONG,
    UINT,
    ULONG,
    VOID,
    Number,
    Type,
    Value,
    integer,
)

Scope: TypeAlias = ChainMap[str, Value | Type]

WIDTHS = {"char": 8, "short": 16, "int": 32, "long": 64}
# C++'s questions about types, and the kinds of which they hold.
TRAITS = {"is_same": "", "is_floating_point": "f", "is_integral": "biu", "is_signed": "if"}
TRAITS |= {"is_unsigned": "bu"}
_CONSTANTS = {
    "E": math.e,
    "LOG2E": math.log2(math.e),
    "LOG10E": math.log10(math.e),
    "LN2": math.log(2),
    "LN10": math.log(10),
    "SQRT2": math.sqrt(2),
    "SQRT1_2": math.sqrt(0.5),
    "PI": math.pi,
    "PI_2": math.pi / 2,
    "PI_4": math.pi / 4,
    "1_PI": 1 / math.pi,
    "2_PI": 2 / math.pi,
    "2_SQRTPI": 2 / math.sqrt(math.pi),
}


def integer_type(bits: int, is_unsigned: bool) -> Number:
    return Number(np.dtype(f"{'u' * is_unsigned}int{bits}"))


def floating(number: float, type: Number) -> Value:
    code = f"{number!r}{'f' * (type == FLOAT)}"
    if not math.isfinite(number):
        code = f"({type.declare()}){'NAN' if math.isnan(number) else 'INFINITY'}"
    return Value(f"({code})", type)


def limit(type: Type, name: str) -> Value:
    """Return a member of `numeric_limits`."""
    numbers = {}
    if isinstance(type, Number) and type.kind in "iu":
        bounds = np.iinfo(type.dtype)
        whole = {"max": bounds.max, "min": bounds.min, "lowest": bounds.min}
        numbers = {key: integer(number, type) for key, number in whole.items()}
    elif isinstance(type, Number) and type in (FLOAT, DOUBLE):
        of = np.finfo(type.dtype)
        real = {"max": of.max, "min": of.smallest_normal, "lowest": of.min, "epsilon": of.eps}
        real |= {"infinity": math.inf, "quiet_NaN": math.nan}
        numbers = {key: floating(float(number), type) for key, number in real.items()}
    if name not in numbers:
        raise Fault(f"there is no numeric_limits<{type}>::{name}")
    return numbers[name]


def trait(name: str, types: list[Type]) -> Value:
    """Return the value of one of `TRAITS`."""
    if len(types) != 1 + (name == "is_same"):
        raise Fault(f"that is the wrong number of types for {name}")
    return integer(types[0] == types[1] if types[1:] else types[0].kind in TRAITS[name], BOOL)


def vector_name(name: str, is_cuda: bool) -> tuple[Number, int] | None:
    """Return the element and the lanes of a name such as `float4`."""
    stem, lanes = name[:-1], name[-1:]
    if is_cuda:
        stem = stem.replace("longlong", "long")
    if lanes not in ("2", "3", "4"):
        return None
    if stem in ("float", "double"):
        return FLOAT if stem == "float" else DOUBLE, int(lanes)
    bits = WIDTHS.get(stem.removeprefix("u"))
    return (integer_type(bits, stem[0] == "u"), int(lanes)) if bits else None


def built_in_scope(unit: Unit) -> Scope:
    """These are not macros or keywords, so a user's own names hide them."""
    widest = unit.widest_float
    names: dict[str, Value | Type] = {
        "void": VOID,
        "bool": BOOL,
        "half": HALF,
        "float": FLOAT,
        "double": DOUBLE,
        "size_t": ULONG,
        "uintptr_t": ULONG,
        "ptrdiff_t": LONG,
        "intptr_t": LONG,
        "ssize_t": LONG,
        "true": integer(1, BOOL),
        "false": integer(0, BOOL),
        "NULL": integer(0),
        "nullptr": integer(0),
        "CHAR_BIT": integer(8),
        "UCHAR_MAX": integer(255),
        "USHRT_MAX": integer(65535),
        "UINT_MAX": limit(UINT, "max"),
        "INFINITY": floating(math.inf, FLOAT),
        "NAN": floating(math.nan, FLOAT),
        "HUGE_VALF": floating(math.inf, FLOAT),
        "HUGE_VAL": floating(math.inf, widest),
        "ULONG_MAX": limit(ULONG, "max"),
        "ULLONG_MAX": limit(ULONG, "max"),
    }
    for name, bits in WIDTHS.items():
        names[f"int{bits}_t"] = integer_type(bits, False)
        names[f"uint{bits}_t"] = names[f"u{name}"] = integer_type(bits, True)
        wide = max(bits, 32)  # C gives the narrow ones' limits as int
        names[f"INT{bits}_MAX"] = integer(2 ** (bits - 1) - 1, integer_type(wide, False))
        names[f"INT{bits}_MIN"] = integer(-(2 ** (bits - 1)), integer_type(wide, False))
        names[f"UINT{bits}_MAX"] = integer(2**bits - 1, integer_type(wide, bits == wide))
    for name, number in _CONSTANTS.items():
        names[f"M_{name}"], names[f"M_{name}_F"] = floating(number, widest), floating(number, FLOAT)
    limited = {"INT": INT, "LONG": LONG, "LLONG": LONG, "FLT": FLOAT}
    limited |= {"SHRT": Number(dtypes.int16)} | ({"DBL": DOUBLE} if unit.has_float64 else {})
    for name, type in limited.items():
        for end in ("max", "min", "epsilon") if type.kind == "f" else ("max", "min"):
            names[f"{name}_{end.upper()}"] = limit(type, end)
    if unit.is_cuda:
        names |= {"float16": HALF, "__half": HALF}
        for name, number in {"INF": math.inf, "NAN": math.nan, "PI": math.pi}.items():
            names[f"CUDART_{name}"] = floating(number, widest)
            names[f"CUDART_{name}_F"] = floating(number, FLOAT)
    else:
        names["MAXFLOAT"] = limit(FLOAT, "max")
        names |= {"CLK_LOCAL_MEM_FENCE": integer(1), "CLK_GLOBAL_MEM_FENCE": integer(2)}
    return ChainMap({}, names)
