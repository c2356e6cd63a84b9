"""One kernel that stands in for most maps and reductions while they are small and new."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple

from devarray._core.engine import Reduction
from devarray._core.memory.layout import Strides, ceil_div
from devarray._core.memory.view import View
from devarray._core.ops.dtypes import is_half, kind_of
from devarray._core.ops.expression import Expression, Operand
from devarray._engines.kernels import walk
from devarray._engines.kernels.compiler import Compiler
from devarray._engines.kernels.general import instructions
from devarray._engines.kernels.general.instructions import MOST_OPERANDS, InstructionSet
from devarray._engines.kernels.operands import NO_SEED, most_lanes, pointers_and_seeds
from devarray._engines.kernels.program import Program, pack
from devarray._engines.kernels.statements import Access
from devarray._engines.kernels.warm_up import Allowance

# Launches one expression in one layout, given the output, the output of indices, and the operands.
Launch = Callable[[View | None, View | None, Sequence[Operand]], None]


class Tasks(NamedTuple):
    """How a reduction's chunks are shared out, as `reduce/cpu.c` and `reduce/gpu.c` describe."""

    number: int
    kept: int
    reduced: int = 1
    splits: int = 1
    team: int = 1
    split_stride: int = 0
    across: bool = True
    plain_run: int = 1


def groups_for(compiler: Compiler, tasks: int, elements: int) -> int:
    """In the GPU shape every task has a work-item of its own, so that teams can merge."""
    if compiler.limits.shape == "cpu":
        return walk.group_count(compiler.limits, tasks, elements)
    return ceil_div(tasks, walk.group_size(compiler.limits))


@lru_cache(maxsize=4096)
def allowance(compiler: Compiler, terms: Expression, reduction: Reduction | None) -> Allowance:
    work = (compiler.limits.shape, reduction, terms.operands, terms.steps, terms.results)
    return Allowance(f"{compiler.identity}\n{work}")


def can_interpret(compiler: Compiler, terms: Expression, reduction: Reduction | None) -> bool:
    return _encoded(compiler, terms, reduction)[1] is not None


def stand_in(
    compiler: Compiler,
    terms: Expression,
    reduction: Reduction | None,
    strides: Sequence[Strides | None],
    route: walk.Walk,
    elements: int,
    tasks: Tasks,
) -> Launch | None:
    """Return None if the general kernel cannot do the work.

    `route` has a layout for each operand whose `strides` are not None, and then the output's.
    """
    instruction_set, code = _encoded(compiler, terms, reduction)
    if code is None or route.rank != walk.USUAL_RANK:
        return None
    width = route.rank + 1
    given = (route.layouts[n : n + width] for n in range(0, len(route.layouts), width))
    layouts, spare = [*route.layouts[-width:]], [None] * (MOST_OPERANDS - len(strides))
    for walked in (*strides, *spare):
        layouts += (0,) * width if walked is None else next(given)
    groups = groups_for(compiler, tasks.number, elements)
    staged: list[Access] = ["staged"] * MOST_OPERANDS
    packed = NO_SEED * len(spare) + pack(*tasks, route.words, layouts) + code
    name = f"reduce {reduction} {terms}" if reduction else f"map {terms}"

    def launch(out: View | None, out_index: View | None, operands: Sequence[Operand]) -> None:
        pointers, seeds = pointers_and_seeds(operands, staged)
        kernel = _program(compiler, instruction_set).kernels["interpret"]
        kernel.launch(groups, (out, out_index, *pointers, *spare), seeds + packed, name)

    return launch


@lru_cache(maxsize=4096)
def _encoded(
    compiler: Compiler, terms: Expression, reduction: Reduction | None
) -> tuple[InstructionSet, bytes | None]:
    has_complex = any(kind_of(dtype) == "c" for dtype in terms.dtypes)
    halves = tuple(sorted(set(filter(is_half, terms.dtypes)), key=str))
    instruction_set = InstructionSet(compiler.context.info.has_float64, has_complex, halves)
    return instruction_set, instructions.encode(instruction_set, terms, reduction)


@lru_cache(maxsize=64)
def _program(compiler: Compiler, instruction_set: InstructionSet) -> Program:
    return compiler.program(
        "general/general.c",
        group_size=walk.group_size(compiler.limits),
        fits_any_group=True,
        snippets=instructions.snippets(instruction_set),
        label="complex" if instruction_set.has_complex else "real",
        COMPLEX=instruction_set.has_complex,
        WIDE_CELLS=instruction_set.has_complex and instruction_set.has_float64,
        RANK=walk.USUAL_RANK,
        LANES=most_lanes(compiler.limits),
        MEMBERS=walk.group_size(compiler.limits),
        OPERANDS=MOST_OPERANDS,
        STEPS=instructions.MOST_STEPS,
        CASES_PER_SWITCH=instructions.CASES_PER_SWITCH,
        WHERE=instructions.WHERE,
    )
