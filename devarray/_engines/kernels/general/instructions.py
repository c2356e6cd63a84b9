"""The general kernel's instructions: their C, and an expression's encoding in them.

A form is a byte that describes a dtype: its size, and flags for signed integers and bools. A step
is a word: from the lowest byte, its result's form, three values' numbers, and the opcode.
"""

from collections import defaultdict
from functools import cache
from typing import NamedTuple

from devarray._core.engine import Reduction
from devarray._core.ops import dtypes
from devarray._core.ops.dtypes import DType, bool_, int64, is_half, kind_of, real_dtype, uint64
from devarray._core.ops.expression import Expression
from devarray._core.ops.halves import ON_BITS, through_float32
from devarray._core.ops.operations import OPERATIONS
from devarray._engines.kernels.accumulators import accumulator, combining_rows
from devarray._engines.kernels.compiler import c_type
from devarray._engines.kernels.functions import Call, definitions
from devarray._engines.kernels.operands import NO_SEED
from devarray._engines.kernels.program import pack
from devarray._engines.kernels.statements import cast_statement

MOST_OPERANDS, MOST_STEPS = 4, 12
# Mesa nests a switch's cases one inside the next, and llvmpipe crashes beyond a depth of 80.
CASES_PER_SWITCH = 16
_KEEP, WHERE = 1, 2  # the opcodes that have no case


class InstructionSet(NamedTuple):
    """The dtypes that one general kernel computes in. Few need complex ones, or halves."""

    has_float64: bool
    has_complex: bool
    halves: tuple[DType, ...] = ()

    @property
    def dtypes(self) -> list[DType]:
        return [
            dtype
            for dtype in (*dtypes.STANDARD, *self.halves)
            if _widened(dtype) == dtype
            and (self.has_complex or kind_of(dtype) != "c")
            and (self.has_float64 or real_dtype(dtype) != dtypes.float64)
        ]


def encode(
    instructions: InstructionSet, terms: Expression, reduction: Reduction | None
) -> bytes | None:
    """Return the kernel's arguments from `operands` on, or None if it cannot evaluate `terms`."""
    terms = through_float32(terms)
    finds_index = reduction is not None and reduction.startswith("arg")
    operands = [*terms.operands, *[int64] * finds_index]
    if len(operands) > MOST_OPERANDS or len(terms.steps) > MOST_STEPS or len(terms.results) > 1:
        return None
    first_step = len(terms.operands)
    places = [*range(first_step), *range(MOST_OPERANDS, MOST_OPERANDS + len(terms.steps))]
    steps = []
    for operation, arguments, dtype in terms.steps:
        opcode = _opcode(instructions, operation, terms.dtypes[arguments[-1]], dtype)
        if opcode is None:
            return None
        numbers = [places[a] for a in (*arguments, arguments[0], arguments[0])[:3]]
        steps.append(_word(_form(dtype), *numbers) | opcode << 32)
    dtype = terms.dtypes[terms.results[0]]
    how = dict.fromkeys(("COMBINE", "SUBTRACT", "EQUAL", "BEATS"), 0)
    for macro, row in combining_rows(reduction, dtype).items() if reduction else ():
        if (opcode := _opcodes(instructions).get((row, _widened(dtype)))) is None:
            return None
        how[macro] = _form(OPERATIONS[row].result_dtype(dtype)) | opcode << 32
    return pack(
        len(operands),
        _word(*map(_form, operands)),
        len(steps),
        (*steps, *[0] * (MOST_STEPS - len(steps))),
        _word(_form(dtype), places[terms.results[0]]),
        tuple(how.values()),
    ) + (accumulator(reduction, dtype).identity if reduction else NO_SEED)


def snippets(instructions: InstructionSet) -> dict[str, str]:
    """Return the C that `general.c` lacks."""
    calls = []
    switches: dict[int, str] = defaultdict(str)
    for (action, source), opcode in _opcodes(instructions).items():
        a, b = (f"GET_{c_type(source)}({cell})" for cell in "ab")
        if isinstance(action, str):
            calls.append(call := Call(action, (source, source)))
            result, statement = (
                OPERATIONS[action].result_dtype(source),
                f"r = {call.name}({a}, {b});",
            )
        else:
            result, statement = action, cast_statement("r", action, a, source)
        put = f"PUT_{c_type(result) if kind_of(result) in dtypes.FLOATING else 'INTEGER'}"
        body = f"{c_type(result)} r; {statement} x = {put}(r); break;"
        switches[opcode // CASES_PER_SWITCH] += f"case {opcode}: {{ {body} }}\n"
    cases = (f"case {n}: switch (opcode) {{\n{inner}}} break;" for n, inner in switches.items())
    functions = definitions(calls, instructions.halves)
    for name in map(c_type, instructions.halves):
        functions += f"\n#define GET_{name}(x) ((u16)LOW(x))\n#define PUT_{name} PUT_INTEGER"
    return {"functions": functions, "cases": "\n".join(cases)}


@cache
def _opcodes(instructions: InstructionSet) -> dict[tuple[str | DType, DType], int]:
    """Number each operation, and each target of a cast, on each dtype."""
    sources = instructions.dtypes
    actions: list[tuple[str | DType, DType]] = []
    for source in sources:
        actions += [(name, source) for name in OPERATIONS if _is_light(name, source)]
        actions += [
            (target, source)
            for target in (*dtypes.STANDARD, *instructions.halves)
            if _widened(target) in sources and _needs_cast(source, target)
        ]
    return {action: opcode for opcode, action in enumerate(actions, start=WHERE + 1)}


def _opcode(instructions: InstructionSet, operation: str, source: DType, to: DType) -> int | None:
    source = _widened(source)
    if operation == "where":
        return WHERE
    if operation != "cast":
        return _opcodes(instructions).get((operation, source))
    return _KEEP if _keeps_cell(source, to) else _opcodes(instructions)[to, source]


def _is_light(operation: str, dtype: DType) -> bool:
    """Leave out what is slow to compile, and built-ins, whose vector forms may round otherwise."""
    row = OPERATIONS[operation]
    if row.c_expression(dtype) is None or row.formula or row.is_rare or operation == "where":
        return False
    if is_half(dtype):
        return operation in ON_BITS
    if kind_of(dtype) == "c":
        return not row.vector and row.widens_to != "float"
    return kind_of(dtype) != "f" or not row.vector


def _needs_cast(source: DType, target: DType) -> bool:
    if is_half(source):
        return target == dtypes.float32
    return not _keeps_cell(source, target) and not (is_half(target) and kind_of(source) == "c")


def _keeps_cell(source: DType, target: DType) -> bool:
    return source == target or {kind_of(source), kind_of(target)} <= set(dtypes.INTEGER_OR_BOOL)


def _widened(dtype: DType) -> DType:
    """Integers are computed in 64 bits, which gives the same once the result is wrapped."""
    return {"i": int64, "u": uint64}.get(kind_of(dtype), dtype)


def _form(dtype: DType) -> int:
    return dtype.itemsize | 32 * (kind_of(dtype) == "i") | 64 * (dtype == bool_)


def _word(*octets: int) -> int:
    return int.from_bytes(bytes(octets), "little")
