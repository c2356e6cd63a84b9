"""The C for an expression: a function for each operation, and statements over lanes."""

import struct
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from devarray._core.backend import KernelLimits
from devarray._core.dtypes import DType, Scalar, int64, real_dtype
from devarray._core.expression import Expression, Operand, Step
from devarray._core.layout import Shape, Strides
from devarray._core.operations import OPERATIONS
from devarray._core.view import Ramp, Strided, View
from devarray._engines.kernels.compiler import c_type
from devarray._engines.kernels.walk import GPU_LANES

_HEADERS = {"b": "integer", "i": "integer", "u": "integer", "f": "real", "c": "complex"}
_ARITY_NAMES = "abc"
_CPU_LANE_BYTES = 16 << 10  # all of a chunk's arrays together stay in the first-level cache
_TWO_WORDS = struct.Struct("qq")


class Call(NamedTuple):
    """A row of the table, for one dtype."""

    operation: str
    arguments: tuple[DType, ...]

    @property
    def name(self) -> str:
        return f"op_{self.operation}_{self.arguments[-1].name}"


def lanes_for(limits: KernelLimits, dtypes: Iterable[DType], most: int) -> int:
    """Return how many lanes suit a kernel that holds an array of each dtype."""
    if limits.shape == "gpu":
        return GPU_LANES
    fitting = _CPU_LANE_BYTES // sum(dtype.itemsize for dtype in dtypes)
    return max(32, min(most, 1 << fitting.bit_length() >> 1))


def expression_snippets(
    expression: Expression, limits: KernelLimits, also: Sequence[Call] = ()
) -> dict[str, str]:
    """Return the `functions`, `operands` and `evaluate` snippets. Value `n` ends up in `v<n>`."""
    dtypes = expression.dtypes
    calls = list(also)
    lines = [f"LANE_ARRAY({c_type(dtype)}, v{n});" for n, dtype in enumerate(dtypes)]
    pending = []  # consecutive scalar statements share one loop

    def end_loop() -> None:
        if pending:
            lines.append(f"FOR_LANES(count) {{ {' '.join(pending)} }}")
            pending.clear()

    for n, dtype in enumerate(expression.operands):
        load = "LOAD_INDEX" if dtype == int64 else "LOAD"
        lines.append(f"{load}({c_type(dtype)}, v{n}, in{n}, LAYOUT({n}), seeds + {2 * n})")
        if dtype.kind == "b":  # raw memory may hold any byte
            pending.append(f"v{n}[lane] = v{n}[lane] != 0;")
    for n, step in enumerate(expression.steps, start=len(expression.operands)):
        arguments = [f"v{a}[lane]" for a in step.arguments]
        if step.operation == "cast":
            pending.append(
                _cast(f"v{n}[lane]", step.dtype, arguments[0], dtypes[step.arguments[0]])
            )
            continue
        call = Call(step.operation, tuple(dtypes[a] for a in step.arguments))
        calls.append(call)
        if limits.shape == "cpu" and (vectorised := _vector_statement(n, step, call)):
            end_loop()
            lines.append(vectorised)
        else:
            pending.append(f"v{n}[lane] = {call.name}({', '.join(arguments)});")
    end_loop()
    pointers = (f"GLOBAL const {c_type(d)}* in{n}," for n, d in enumerate(expression.operands))
    return {
        "functions": functions(calls),
        "operands": " ".join(pointers),
        "evaluate": "\n".join(lines),
    }


def functions(calls: Sequence[Call]) -> str:
    """Return the definitions of `calls`, each after the header that it needs."""
    by_dtype: dict[DType, list[Call]] = {}
    for call in dict.fromkeys(calls):
        dtype = call.arguments[-1]
        by_dtype.setdefault(real_dtype(dtype), [])
        by_dtype.setdefault(dtype, []).append(call)
    lines = []
    for dtype, own in by_dtype.items():
        part = real_dtype(dtype)
        macros = {
            "T": c_type(dtype),
            "U": "u64" if part.itemsize == 8 else "u32",
            "R": c_type(part),
            "F(name)": f"name##_{_suffix(dtype)}",
            "RF(name)": f"name##_{_suffix(part)}",
            "BITS": 8 * part.itemsize,
            "IS_SIGNED": int(dtype.kind not in "bu"),
        }
        lines += [f"#define {name} {value}" for name, value in macros.items()]
        if any(
            _needs_header(c)
            for c in calls
            if dtype in (c.arguments[-1], real_dtype(c.arguments[-1]))
        ):
            lines.append(f'#include "math/{_HEADERS[dtype.kind]}.h"')
        lines += [_definition(call) for call in own]
        lines += [f"#undef {name.removesuffix('(name)')}" for name in macros]
    return "\n".join(lines)


def _suffix(dtype: DType) -> str:
    return "bool" if dtype.kind == "b" else c_type(dtype)


def _needs_header(call: Call) -> bool:
    row = OPERATIONS[call.operation]
    return "F(" in f"{row.c_expression(call.arguments[-1])} {row.vector}"


def _definition(call: Call) -> str:
    row, dtype = OPERATIONS[call.operation], call.arguments[-1]
    result = row.result_dtype(dtype)
    parameters = (
        f"{c_type(d)} {name}" for d, name in zip(call.arguments, _ARITY_NAMES, strict=False)
    )
    conversion = "" if result.kind == "c" else f"({c_type(result)})"
    body = f"return {conversion}({row.c_expression(dtype)});"
    return f"DEVICE {c_type(result)} {call.name}({', '.join(parameters)}) {{ {body} }}"


def _vector_statement(number: int, step: Step, call: Call) -> str | None:
    function, dtype = OPERATIONS[step.operation].vector, call.arguments[-1]
    if function is None or dtype.kind != "f":
        return None
    if function.startswith("F("):
        function = f"{function[2:-1]}_{_suffix(dtype)}"
    padding = " ".join(f"PAD_VECTOR(v{a})" for a in step.arguments)
    vectors = ", ".join(f"vload16(vector, v{a})" for a in step.arguments)
    return f"{padding} FOR_VECTORS vstore16({function}({vectors}), vector, v{number});"


def _cast(target: str, to: DType, value: str, source: DType) -> str:
    if source.kind == "c" and to.kind == "b":
        return f"{target} = {value}.re != 0 || {value}.im != 0;"
    real, imag = (f"{value}.re", f"{value}.im") if source.kind == "c" else (value, "0")
    name = c_type(real_dtype(to))
    if to.kind == "c":
        return f"{target}.re = ({name}){real}; {target}.im = ({name}){imag};"
    if to.kind == "b":
        return f"{target} = {real} != 0;"
    if source.kind in "fc" and to.kind in "iu":  # out of range, C's conversion is undefined
        limits = np.iinfo(to)
        low, beyond = f"{limits.min}.0f", f"{limits.max + 1}.0f"  # powers of two, so exact
        highest = f"({name}){limits.max}u"
        lowest = f"({name})(-{highest} - 1)" if limits.min else "0"
        return (
            f"{target} = {real} >= {beyond} ? {highest} : {real} > {low} ? ({name}){real} "
            f": {real} <= {low} ? {lowest} : 0;"
        )
    return f"{target} = ({name}){real};"


def seed(value: Scalar) -> tuple[int, int]:
    """Return the two words that `UNPACK` turns back into `value`."""
    return _TWO_WORDS.unpack(bytes(value.data).ljust(16, b"\0"))


def operand_arguments(operands: Sequence[Operand]) -> tuple[list[View | None], list[int]]:
    """Return each operand's pointer, and all their seeds."""
    pointers: list[View | None] = []
    seeds: list[int] = []
    for operand in operands:
        if isinstance(operand, View):
            pointers.append(operand)
            seeds += (0, 0)
        else:
            pointers.append(None)
            seeds += (operand.start, 0) if isinstance(operand, Ramp) else seed(operand)
    return pointers, seeds


def operand_strides(operands: Sequence[Operand], shape: Shape) -> list[Strides]:
    return [o.strides if isinstance(o, Strided) else (0,) * len(shape) for o in operands]
