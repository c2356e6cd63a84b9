"""Passes over short rows in the CPU shape: `cpu_along_rows.c` and `cpu_down_rows.c`."""

from collections.abc import Iterable, Sequence
from functools import partial
from math import prod

from devarray._core.engine import Reduction
from devarray._core.memory.layout import Strides
from devarray._core.memory.view import View
from devarray._core.ops.expression import Expression, Operand
from devarray._engines.kernels import folding, walk
from devarray._engines.kernels.accumulators import accumulator
from devarray._engines.kernels.compiler import Compiler
from devarray._engines.kernels.operands import Form, pointers_and_seeds
from devarray._engines.kernels.program import pack
from devarray._engines.kernels.reduce.passes import Pass, cpu_sharing, reduce_program
from devarray._engines.kernels.reduce.tuning import Cpu

_OWN_WORDS = 8


def densest_axis(axes: Sequence[walk.Axis], among: Iterable[int], lead: int) -> int:
    return min(among, key=lambda n: (not axes[n].strides[lead], abs(axes[n].strides[lead])))


def plan_short_rows(
    compiler: Compiler,
    reduction: Reduction,
    terms: Expression,
    forms: Sequence[Form],
    strides: Sequence[Strides | None],
    reduced: list[walk.Axis],
    kept: list[walk.Axis],
    lead: int,
) -> Pass | None:
    """Return None unless the densest axis of the layout `lead` is short, and another is long."""
    limits, axes = compiler.limits, reduced + kept
    densest = densest_axis(axes, range(len(axes)), lead)
    row, is_along = axes.pop(densest), densest < len(reduced)
    stacked = range(len(axes) if is_along else len(reduced))
    usable = [number for number in stacked if folding.is_worthwhile(row, axes[number], is_along)]
    gives_columns = not reduction.startswith("arg") or forms[-1].is_ramp
    if not usable or (is_along and (len(reduced) > 1 or not gives_columns)):
        return None
    down = densest_axis(axes, usable, lead)
    if is_along:  # an operand that is broadcast is then read again while it is in the cache
        stack = axes[down]
        axes.sort(key=lambda axis: abs(axis.strides[lead]))
        down = axes.index(stack)
    fold = folding.fold(row, axes, down, Cpu.FOLDED_LANES, forms, strides)
    if not fold.fits(limits, _OWN_WORDS):
        return None

    route, width = fold.route, row.extent
    size = width * prod(axis.extent for axis in axes)
    defines = folding.defines(Cpu.FOLDED_LANES)
    order: tuple[object, ...]
    if is_along:
        path, tasks, splits = "cpu_along_rows", route.chunks, 1
        defines["WIDTH"] = width if 2 * width <= folding.BLOCK else 0
        packed, order = pack(fold.words, tasks), (path, width)
    else:
        per_result = prod(route.extents[: len(reduced)])
        results = route.chunks // per_result
        splits = cpu_sharing(limits, results, per_result, size, True)[1]
        path, tasks = "cpu_down_rows", results * splits
        packed = pack(fold.words, results, per_result, splits, results * width, Cpu.PLAIN_RUN)
        order = (path, down, route.words[0], route.extents[: len(reduced)], splits)
    kind = (fold.accesses, route.rank, *defines.items())
    program = partial(reduce_program, compiler, path, reduction, terms, *kind)
    identity = accumulator(reduction, terms.dtypes[terms.results[0]]).identity
    groups = walk.group_count(limits, tasks, size)

    def launch(out: View | None, out_index: View | None, operands: Sequence[Operand]) -> None:
        pointers, seeds = pointers_and_seeds(operands, fold.accesses)
        words = seeds + identity + packed
        program().kernels["reduce"].launch(groups, (out, out_index, *pointers), words)

    return Pass(launch, splits, not is_along, order)
