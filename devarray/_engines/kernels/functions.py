"""The C function for each row of the element-wise table."""

from collections.abc import Sequence
from typing import NamedTuple

from devarray._core.ops.dtypes import DType, is_half, kind_of, real_dtype
from devarray._core.ops.operations import OPERATIONS
from devarray._engines.kernels.compiler import c_type
from devarray._engines.kernels.formulas import formula_definition

_HEADERS = {"b": "integer", "i": "integer", "u": "integer", "f": "real", "c": "complex"}
_ARITY_NAMES = "abc"
# The rows that `through_float32` leaves in half precision. `{T}` is the type.
_ON_HALF_BITS = {
    **dict.fromkeys(("conj", "positive", "real"), "a"),
    "abs": "a & HALF_SIZE",
    "copysign": "(a & HALF_SIZE) | (b & HALF_SIGN)",
    "negative": "a ^ HALF_SIGN",
    "nextafter": "half_nextafter(a, b, INFINITY_{T})",
    "signbit": "a >> 15",
    "spacing": "spacing_{T}(a)",
    "where": "a ? b : c",
}


class Call(NamedTuple):
    """A row of the table, for one dtype."""

    operation: str
    arguments: tuple[DType, ...]

    @property
    def name(self) -> str:
        return f"op_{self.operation}_{self.arguments[-1].name}"


def definitions(calls: Sequence[Call], dtypes: Sequence[DType] = (), one_lane: bool = False) -> str:
    """Return the definitions of `calls`, each after its header, and of any half in `dtypes`.

    `one_lane` is for a kernel that calls nothing on vectors: see math/vector/one_lane.h.
    """
    by_dtype: dict[DType, list[Call]] = {}
    for call in dict.fromkeys(calls):
        dtype = call.arguments[-1]
        by_dtype.setdefault(real_dtype(dtype), [])
        by_dtype.setdefault(dtype, []).append(call)
    lines = ['#include "math/half.h"'] if any(map(is_half, dtypes)) else []
    for dtype, own in by_dtype.items():
        part = real_dtype(dtype)
        macros = {
            "T": c_type(dtype),
            "U": "u64" if part.itemsize == 8 else "u32",
            "R": c_type(part),
            "F(name)": f"name##_{_suffix(dtype)}",
            "RF(name)": f"name##_{_suffix(part)}",
            "BITS": 8 * part.itemsize,
            "IS_SIGNED": int(kind_of(dtype) not in "bu"),
        }
        lines += [f"#define {name} {value}" for name, value in macros.items()]
        if any(
            _needs_header(c)
            for c in calls
            if dtype in (c.arguments[-1], real_dtype(c.arguments[-1]))
        ):
            lines.append(f'#include "math/{_HEADERS[kind_of(dtype)]}.h"')
        in_vectors = [] if one_lane else [call for call in own if vector_function(call)]
        if one_lane and any(_has_one_lane_form(c) or OPERATIONS[c.operation].formula for c in own):
            lines.append('#include "math/vector/one_lane.h"')
        if in_vectors:
            lines.append('#include "math/vector/functions.h"')
        if any(OPERATIONS[call.operation].formula for call in in_vectors):
            lines += ["#if CPU_SHAPE", '#include "math/vector/formulas.h"', "#endif"]
        lines += [_definition(call, one_lane) for call in own]
        lines += [f"#undef {name.removesuffix('(name)')}" for name in macros]
    return "\n".join(lines)


def _suffix(dtype: DType) -> str:
    return "bool" if kind_of(dtype) == "b" else c_type(dtype)


def _needs_header(call: Call) -> bool:
    if is_half(call.arguments[-1]):
        return False
    return "F(" in f"{_c_expression(call)}" or vector_function(call) is not None


def _c_expression(call: Call) -> str | None:
    if is_half(dtype := call.arguments[-1]):
        return _ON_HALF_BITS[call.operation].format(T=c_type(dtype))
    return OPERATIONS[call.operation].c_expression(dtype)


def _has_one_lane_form(call: Call) -> bool:
    is_wide = (vector_function(call) or "").startswith("wide_")
    return is_wide and OPERATIONS[call.operation].formula is None


def _definition(call: Call, one_lane: bool) -> str:
    row, dtype = OPERATIONS[call.operation], call.arguments[-1]
    result = row.result_dtype(dtype)
    parameters = (
        f"{c_type(d)} {name}" for d, name in zip(call.arguments, _ARITY_NAMES, strict=False)
    )
    conversion = "" if kind_of(result) == "c" else f"({c_type(result)})"
    body = f"return {conversion}({_c_expression(call)});"
    if one_lane and _has_one_lane_form(call):
        own = f"return {vector_function(call)}({', '.join(_ARITY_NAMES[: len(call.arguments)])});"
        body = f"\n#ifdef ONE_LANE\n{own}\n#else\n{body}\n#endif\n"
    definition = f"DEVICE {c_type(result)} {call.name}({', '.join(parameters)}) {{ {body} }}"
    if row.formula is None or kind_of(dtype) != "f":
        return definition
    names = _ARITY_NAMES[: len(call.arguments)]
    lines = [
        formula_definition(row.formula, dtype, names, "one lane" if one_lane else "scalar"),
        definition,
    ]
    if vector_function(call) and not one_lane:
        lines += ["#if CPU_SHAPE", formula_definition(row.formula, dtype, names, "wide"), "#endif"]
    return "\n".join(lines)


def vector_function(call: Call) -> str | None:
    """Return the name of the function that CPU drivers call on vectors, if there is one."""
    row, dtype = OPERATIONS[call.operation], call.arguments[-1]
    function = row.vector
    if function is None or kind_of(dtype) != "f" or 8 * dtype.itemsize not in row.vector_bits:
        return None
    return f"{function[2:-1]}_{_suffix(dtype)}" if function.startswith("F(") else function
