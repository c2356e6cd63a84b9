"""The C statements that evaluate an expression on one chunk's lanes."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from devarray._core.backend import KernelLimits
from devarray._core.ops.dtypes import DType, float16, float64, int64, is_half, kind_of, real_dtype
from devarray._core.ops.expression import Expression
from devarray._core.ops.halves import through_float32
from devarray._engines.kernels.compiler import c_type
from devarray._engines.kernels.functions import Call, definitions, vector_function

# How a kernel reaches an operand or an output. "staged" copies a chunk to private memory and
# serves any layout, and scalars too; the others are compiled in, and faster. A GPU takes dense
# chunks in one "wide" access, and transposed ones "tiled" through local memory. A chunk of short
# rows is filled from one "row", from one "column", from any "rows", or with "ramps". A CPU loads a
# column of a narrow table as vectors if it knows how that is "spaced".
Access = Literal[
    "staged",
    "scalar",
    "dense",
    "uniform",
    "ramp",
    "wide",
    "tiled",
    "row",
    "column",
    "rows",
    "ramps",
    "spaced 2",
    "spaced 3",
    "spaced 4",
]


class Statements(NamedTuple):
    snippets: dict[str, str]  # `functions`, `operands`, `prepare`, and `compute` for the last loop
    results: list[str]  # each result's C expression for the current lane


def statements(
    expression: Expression,
    accesses: Sequence[Access],
    limits: KernelLimits,
    also: Sequence[Call] = (),
    written: Sequence[str] = (),
) -> Statements:
    """`written` names the pointers at which the chunk's results will be stored densely."""
    expression = through_float32(expression)
    dtypes = expression.dtypes
    calls = list(also)
    rows = [n for n, access in enumerate(accesses) if access == "row"]
    prepare = [f"LANE_ARRAY({c_type(d)}, v{n});" for n, d in enumerate(dtypes) if n not in rows]
    loop: list[str] = []  # consecutive scalar statements share one loop
    pointers: list[str] = []
    values: list[str] = []
    streams: list[str] = []
    upcoming = [*written, *(f"p{n} + count" for n, a in enumerate(accesses) if a == "dense")]

    def in_array(n: int) -> str:
        if values[n] != f"v{n}[lane]":
            loop.append(f"v{n}[lane] = {values[n]};")
            values[n] = f"v{n}[lane]"
        return f"v{n}"

    for n, (dtype, access) in enumerate(zip(expression.operands, accesses, strict=True)):
        setup, value = _operand(n, dtype, access, len(pointers))
        prepare.append(setup)
        values.append(
            f"(u8)({value} != 0)" if kind_of(dtype) == "b" else value
        )  # raw memory may hold any byte
        if access == "dense":
            streams.append(f"FETCH_STREAM(p{n}, LAYOUT({len(pointers)}))")
        if access != "scalar":
            pointers.append(f"GLOBAL const {c_type(dtype)}* in{n},")
    for n, step in enumerate(expression.steps, start=len(values)):
        arguments = [values[a] for a in step.arguments]
        values.append(f"v{n}[lane]")
        if step.operation == "cast":
            loop.append(
                cast_statement(values[n], step.dtype, arguments[0], dtypes[step.arguments[0]])
            )
            continue
        calls.append(call := Call(step.operation, tuple(dtypes[a] for a in step.arguments)))
        if limits.shape == "cpu" and (function := vector_function(call)):
            arrays = [in_array(a) for a in step.arguments]
            prepare.append(f"FOR_INDEPENDENT_LANES {{ {' '.join(loop)} }}")
            loop.clear()
            vector = f"{c_type(step.dtype)}_{'wide' if function.startswith('wide_') else 'vector'}"
            prepare += [f"PAD_VECTOR({vector}, {array})" for array in arrays]
            vectors = ", ".join(f"VECTOR({vector}, {array})" for array in arrays)
            body = [f"FETCH_SHARE({vector}, {first})" for first in upcoming]
            body.append(f"VECTOR({vector}, v{n}) = {function}({vectors});")
            prepare.append(f"FOR_VECTORS({vector}) {{ {' '.join(body)} }}")
            upcoming.clear()
        else:
            loop.append(f"{values[n]} = {call.name}({', '.join(arguments)});")
    snippets = {
        "functions": definitions(calls, dtypes),
        "operands": " ".join(pointers),
        "prepare": "\n".join(prepare),
        "compute": "\n".join(loop),
        "rows": " ".join(f"DECLARE_ROW({c_type(dtypes[n])}, v{n})" for n in rows),
        "streams": " ".join(streams),
        "fetch": " ".join(f"PREFETCH({first} + ahead);" for first in upcoming),
    }
    return Statements(snippets, [values[n] for n in expression.results])


def _operand(n: int, dtype: DType, access: Access, slot: int) -> tuple[str, str]:
    """Return the statement that reaches an operand's chunk, and the expression for one lane."""
    layout = f"LAYOUT({slot})"
    name, seed, offset = c_type(dtype), f"seeds + {2 * n}", f"offset_at({layout} + 1, at)"
    if access == "scalar":
        return f"UNPACK({name}, s{n}, {seed});", f"s{n}"
    if access == "uniform":
        return f"const {name} s{n} = in{n}[{offset}];", f"s{n}"
    if access == "dense" or access.startswith("spaced"):
        lane = "lane" if access == "dense" else f"{access[-1]} * lane"
        return f"GLOBAL const {name}* p{n} = in{n} + {offset};", f"p{n}[{lane}]"
    if access == "ramp":
        return f"const i64 s{n} = *({seed}) + {offset};", f"(s{n} + lane * {layout}[0])"
    if access == "ramps":
        return f"LOAD_RAMPS(v{n}, {seed}, {slot})", f"v{n}[lane]"
    if access in ("row", "column", "rows"):
        return f"LOAD_{access.upper()}({name}, v{n}, in{n}, {slot})", f"v{n}[lane]"
    if access in ("wide", "tiled"):
        return f"LOAD_{access.upper()}({name}, v{n}, in{n}, {layout})", f"v{n}[lane]"
    load = "LOAD_INDEX" if dtype == int64 else "LOAD"
    return f"{load}({name}, v{n}, in{n}, {layout}, {seed})", f"v{n}[lane]"


def cast_statement(target: str, to: DType, value: str, source: DType) -> str:
    """A half is cast only as `through_float32` leaves it to be."""
    if is_half(source):
        return f"{target} = {c_type(source)}_to_f32({value});"
    if is_half(to):
        return f"{target} = f32_to_{c_type(to)}({_ready_to_round(value, source, to)});"
    if kind_of(source) == "c" and kind_of(to) == "b":
        return f"{target} = {value}.re != 0 || {value}.im != 0;"
    real, imag = (f"{value}.re", f"{value}.im") if kind_of(source) == "c" else (value, "0")
    name = c_type(real_dtype(to))
    if kind_of(to) == "c":
        return f"{target}.re = ({name}){real}; {target}.im = ({name}){imag};"
    if kind_of(to) == "b":
        return f"{target} = {real} != 0;"
    if kind_of(source) in "fc" and kind_of(to) in "iu":  # out of range, C's conversion is undefined
        limits = np.iinfo(to)
        low, beyond = f"{limits.min}.0f", f"{limits.max + 1}.0f"  # powers of two, so exact
        highest = f"({name}){limits.max}u"
        lowest = f"({name})(-{highest} - 1)" if limits.min else "0"
        return (
            f"{target} = {real} >= {beyond} ? {highest} : {real} > {low} ? ({name}){real} "
            f": {real} <= {low} ? {lowest} : 0;"
        )
    return f"{target} = ({name}){real};"


def _ready_to_round(value: str, source: DType, half: DType) -> str:
    """Return a float32 that rounds to `half` as the real `value` would."""
    if source == float64:
        return f"f64_to_odd({value})"
    # The integers that float32 rounds are infinite in float16.
    if kind_of(source) in "iu" and source.itemsize > 2 and half != float16:
        return f"{kind_of(source)}64_to_odd({value})"
    return f"(f32){value}"
