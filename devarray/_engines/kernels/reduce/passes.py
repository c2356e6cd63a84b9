"""What the kinds of pass have in common."""

from functools import lru_cache
from typing import Any, NamedTuple

from devarray._core.backend import KernelLimits
from devarray._core.engine import Reduction, ends_early
from devarray._core.memory.layout import ceil_div
from devarray._core.ops.dtypes import bool_, int64
from devarray._core.ops.expression import Expression, expression
from devarray._engines.kernels import general, walk
from devarray._engines.kernels.accumulators import accumulator
from devarray._engines.kernels.compiler import Compiler
from devarray._engines.kernels.program import Program
from devarray._engines.kernels.reduce.tuning import Cpu
from devarray._engines.kernels.statements import Access, statements


class SharedTasks(NamedTuple):
    """A pass's one launch, for `several.py` to give other reductions as well."""

    number: int
    groups: int
    route: walk.Walk
    accesses: tuple[Access, ...]
    defines: tuple[tuple[str, object], ...]
    packed: bytes


class Pass(NamedTuple):
    launch: general.Launch
    splits: int  # how many partial results it leaves for each result
    lie_apart: bool  # whether those of one result do
    order: tuple[object, ...]  # passes that agree in this combine their terms in the same order
    tasks: SharedTasks | None = None


def cpu_sharing(
    limits: KernelLimits, results: int, per_result: int, elements: int, across: bool
) -> tuple[int, int]:
    """Return how many tasks make a team, and how many teams share each result's chunks."""
    if not across:  # a row's sum must not depend on how many rows there are
        results, elements = 1, elements // results
    wanted = ceil_div(walk.most_groups(limits), results)
    worthwhile = min(elements // walk.CPU_ELEMENTS_PER_GROUP, per_result // Cpu.CHUNKS_PER_TASK)
    return 1, max(1, min(wanted, worthwhile))


@lru_cache(maxsize=4096)
def reduce_program(
    compiler: Compiler,
    name: str,
    reduction: Reduction,
    terms: Expression,
    accesses: tuple[Access, ...],
    rank: int,
    *defines: tuple[str, Any],
) -> Program:
    combine = accumulator(reduction, terms.dtypes[terms.results[0]])
    finds_index = reduction.startswith("arg")
    label = f"{reduction} {terms}"
    if finds_index:
        terms = _with_index_operand(terms)
    snippets, results = statements(terms, accesses, compiler.limits, combine.calls)
    return compiler.program(
        f"reduce/{name}.c",
        group_size=walk.group_size(compiler.limits),
        fits_any_group=True,
        snippets=snippets,
        label=label,
        RANK=rank,
        OPERANDS=len(terms.operands),
        FIND_INDEX=finds_index,
        COUNTS_FLAGS=reduction == "sum" and _widens_flags(terms),
        ENDS_EARLY=ends_early(reduction, terms.dtypes[terms.results[0]]),
        LAYOUTS=len(accesses) - accesses.count("scalar") + 1,
        DIRECT="dense" in accesses,
        RESULT=results[0],
        RESULT_INDEX=results[-1],
        **(combine.defines | dict(defines)),
    )


def _widens_flags(terms: Expression) -> bool:
    if terms.results[0] < len(terms.operands):
        return False
    operation, arguments, dtype = terms.steps[terms.results[0] - len(terms.operands)]
    return operation == "cast" and dtype == int64 and terms.dtypes[arguments[0]] == bool_


def _with_index_operand(terms: Expression) -> Expression:
    """Add a last operand, an int64 that is passed through as a second result."""
    index = len(terms.operands)

    def renumber(values: tuple[int, ...]) -> tuple[int, ...]:
        return tuple(value + (value >= index) for value in values)

    steps = tuple(step._replace(arguments=renumber(step.arguments)) for step in terms.steps)
    return expression((*terms.operands, int64), steps, (*renumber(terms.results), index))
