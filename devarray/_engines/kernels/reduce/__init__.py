"""The `reduce` primitive: passes that each leave far fewer partial results, down to one."""

from collections.abc import Sequence
from functools import lru_cache, partial
from math import prod

from devarray._core.backend import KernelLimits
from devarray._core.engine import Reduction
from devarray._core.memory import layout
from devarray._core.memory.context import Context
from devarray._core.memory.layout import Shape, ceil_div
from devarray._core.memory.view import Ramp, Strided, View
from devarray._core.ops.dtypes import FLOATING, DType, int64, kind_of
from devarray._core.ops.expression import Expression, Operand, conversion
from devarray._core.plans import depends_on_order
from devarray._engines.kernels import folding, general, walk, watchdog
from devarray._engines.kernels import operands as passing
from devarray._engines.kernels.accumulators import accumulator
from devarray._engines.kernels.compiler import Compiler
from devarray._engines.kernels.map import map_expression
from devarray._engines.kernels.operands import Form
from devarray._engines.kernels.program import pack
from devarray._engines.kernels.reduce.passes import Pass, SharedTasks, cpu_sharing, reduce_program
from devarray._engines.kernels.reduce.short_rows import densest_axis, plan_short_rows
from devarray._engines.kernels.reduce.tuning import Cpu, Gpu
from devarray._engines.kernels.tuning import Cpu as Shared

OWN_WORDS = 5  # the kernel's other parameters take the room of this many more seeds


def reduce_expression(
    context: Context,
    compiler: Compiler,
    reduction: Reduction,
    terms: Expression,
    out: View,
    operands: Sequence[Operand],
) -> None:
    shape = next(o.shape for o in operands if isinstance(o, Strided))
    dtype = terms.dtypes[terms.results[0]]
    finds_index = reduction.startswith("arg")
    indices: list[Operand] = [Ramp.along(shape, out.ndim)] if finds_index else []
    while True:
        plan = plan_pass(
            compiler, reduction, terms, shape, passing.forms([*operands, *indices]), out.ndim
        )
        if plan is None:  # too many axes for one launch's parameters, until they are made dense
            dense = context.empty(shape, dtype)
            map_expression(compiler, terms, [dense], operands)
            terms, operands = conversion(dtype, dtype), [dense]
            continue
        outputs: list[View | None] = [None, out] if finds_index else [out, None]
        if plan.splits > 1:
            partials = [
                partials_for(context, plan, out, d) for d in (dtype, *(i.dtype for i in indices))
            ]
            outputs = [*partials, None][:2]
        plan.launch(outputs[0], outputs[1], [*operands, *indices])
        if plan.splits == 1:
            return
        terms, shape = conversion(dtype, dtype), partials[0].shape
        operands, indices = partials[:1], [*partials[1:]]


def partials_for(context: Context, plan: Pass, out: View, dtype: DType) -> View:
    """Return room for a pass's results, with the splits as its last axis."""
    if plan.lie_apart:
        return context.empty((plan.splits, *out.shape), dtype).move_axis(0, out.ndim)
    return context.empty((*out.shape, plan.splits), dtype)


@lru_cache(maxsize=4096)
def plan_pass(
    compiler: Compiler,
    reduction: Reduction,
    terms: Expression,
    shape: Shape,
    forms: tuple[Form, ...],
    kept_axes: int,
) -> Pass | None:
    limits = compiler.limits
    specialized = passing.is_specialized(shape)
    walked = passing.walked_strides(terms, forms, shape, specialized)
    strides = [s for s in walked if s is not None]
    lead = min(range(len(strides)), key=lambda n: strides[n].count(0))
    order = layout.memory_order(strides[lead])
    out_strides = layout.row_major_strides(shape[:kept_axes]) + (0,) * (len(shape) - kept_axes)
    layouts = [*strides, out_strides]
    kept = walk.merged_axes(shape, layouts, [a for a in order if a < kept_axes])
    reduced = walk.merged_axes(shape, layouts, [a for a in order if a >= kept_axes])
    reduced = reduced or [walk.Axis(1, (0,) * len(layouts))]
    axes = reduced + kept

    on_cpu = limits.shape == "cpu"
    sequence = [axis for axis in order if axis >= kept_axes and shape[axis] > 1]
    dtype, size = terms.dtypes[terms.results[0]], prod(shape)
    # A float sum along a short row has one order, whichever kernel takes it.
    sums_short_rows = (
        on_cpu
        and reduction == "sum"
        and kind_of(dtype) in FLOATING
        and len(reduced) == 1
        and 1 < reduced[0].extent <= Shared.WIDEST_REDUCED
        and densest_axis(axes, range(len(axes)), lead) == 0
    )
    folded = None
    if (on_cpu and specialized) or (
        sums_short_rows
        and size >= Cpu.FOLDED_FROM
        and walked == passing.walked_strides(terms, forms, shape, True)
    ):
        folded = plan_short_rows(compiler, reduction, terms, forms, walked, reduced, kept, lead)
    if folded and specialized:
        return folded._replace(order=(sequence, *folded.order))
    lane_axis = 0 if sums_short_rows else _lane_axis(on_cpu, axes, len(reduced), lead)
    across = lane_axis >= len(reduced)
    indexed = (int64, int64) if reduction.startswith("arg") else (dtype,)
    lanes = most_lanes = passing.lanes_for(limits, (*terms.dtypes, dtype, *indexed))
    if on_cpu and not across:
        filled = layout.round_up(axes[lane_axis].extent // 16 + 1, Cpu.FEWEST_ROW_LANES)
        if depends_on_order(reduction, terms):  # which must not depend on the terms' steps
            lanes = most_lanes = max(lanes, Cpu.MOST_ROW_LANES)
        lanes = folding.BLOCK if sums_short_rows else min(lanes, Cpu.MOST_ROW_LANES, filled)
    elif on_cpu:
        step = abs(axes[lane_axis].strides[lead]) * dtype.itemsize
        lanes = min(lanes, max(walk.SHORT_AXIS, Cpu.SPAN_BYTES // (step or 1)))
    elif specialized and kind_of(dtype) not in FLOATING and not reduction.startswith("arg"):
        # A float's rounding must not depend on the operands that its terms are made of.
        wide = passing.wide_lanes(terms.operands, forms, axes[lane_axis].extent)
        lanes = most_lanes = max(lanes, wide)

    route = walk.chunk_walk(axes, lane_axis, lanes, passing.least_rank(limits, specialized))
    per_result = prod(route.extents[: len(reduced)])
    results = route.chunks // per_result
    shared_among = results
    if on_cpu and across:  # counted as for a stored array, whose sum must be split alike
        extent, usual = axes[lane_axis].extent, passing.lanes_for(limits, [dtype] * 3)
        shared_among = results // route.extents[lane_axis] * ceil_div(extent, usual)
    team, partials = (cpu_sharing if on_cpu else _gpu_sharing)(
        limits, shared_among, per_result, size, across
    )
    # A GPU merges along rows soonest, so there a result's partials always lie together.
    lie_apart = across and on_cpu
    if not lie_apart:
        last = len(route.layouts) - route.rank - 1
        spread = tuple(stride * partials for stride in route.layouts[last:])
        route = route._replace(layouts=route.layouts[:last] + spread)
    own = walk.narrowed(limits, route)
    if not walk.fits(limits, own, len(forms) + OWN_WORDS):
        return None
    splits, split_stride = team * partials, prod(shape[:kept_axes]) if lie_apart else 1
    plain_run = per_result if sums_short_rows else Cpu.PLAIN_RUN
    tasks = general.Tasks(
        results * splits, results, per_result, splits, team, split_stride, across, plain_run
    )
    if on_cpu:
        sharing: tuple[int, ...] = (split_stride, across, plain_run)
    else:
        sharing = (team, across, walk.reciprocal(results if across else splits))
    packed = pack(results, per_result, splits, *sharing, own.words, own.layouts)

    task_work = ceil_div(per_result, splits) * route.words[0] * watchdog.element_work(terms)
    group_size = walk.group_size(limits)
    per_launch = watchdog.most_tasks(limits, task_work, group_size) // group_size * group_size
    stand_in = None
    if tasks.number <= per_launch and not specialized:
        stand_in = general.stand_in(compiler, terms, reduction, walked, route, size, tasks)
    accesses = passing.accesses(limits, forms, walked, route, specialized)
    defines = {
        "LANES": most_lanes,
        "NARROW": own.is_narrow,
        "MEMBERS": group_size,
        "ACROSS": across if specialized and not on_cpu else "runs_across",  # told at each launch
    }
    kind = (accesses, route.rank, *defines.items())
    program = partial(reduce_program, compiler, limits.shape, reduction, terms, *kind)
    identity = accumulator(reduction, dtype).identity
    shares = [
        identity + pack(first, min(per_launch, tasks.number - first)) + packed
        for first in range(0, tasks.number, per_launch)
    ]
    allowance = general.allowance(compiler, terms, reduction)
    groups = general.groups_for(compiler, min(tasks.number, per_launch), size)

    def launch(out: View | None, out_index: View | None, operands: Sequence[Operand]) -> None:
        if stand_in and allowance.covers(size):
            stand_in(out, out_index, operands)
            return
        if folded:
            folded.launch(out, out_index, operands)
            return
        pointers, seeds = passing.pointers_and_seeds(operands, accesses)
        for words in shares:
            program().kernels["reduce"].launch(groups, (out, out_index, *pointers), seeds + words)

    chunking = None if across else (lane_axis, route.words[0], route.extents[: len(reduced)])
    shared = None
    if specialized and tasks.number <= per_launch:
        shared = SharedTasks(tasks.number, groups, own, accesses, tuple(defines.items()), packed)
    order_of_terms = (sequence, chunking, plain_run, team, partials, lie_apart)
    return Pass(launch, partials, lie_apart, order_of_terms, shared)


def _lane_axis(on_cpu: bool, axes: Sequence[walk.Axis], reduced: int, lead: int) -> int:
    """Return the densest axis that is long enough to fill the lanes. The kept ones come last."""

    def drawbacks(number: int) -> tuple[int, ...]:
        extent, step = axes[number].extent, abs(axes[number].strides[lead])
        if on_cpu:
            return -min(extent, Cpu.LONG_AXIS), step
        # Idle lanes cost a GPU less than reading all the rows again for each of a few columns.
        filled = walk.GPU_LANES if number >= reduced else min(extent, walk.GPU_LANES)
        return -filled, step == 0, step

    return min(range(len(axes)), key=drawbacks)


def _gpu_sharing(
    limits: KernelLimits, results: int, per_result: int, elements: int, across: bool
) -> tuple[int, int]:
    group_size = walk.group_size(limits)
    wanted = ceil_div(walk.most_groups(limits) * group_size, results)
    wanted = max(wanted, ceil_div(per_result, Gpu.LONGEST_TASK))
    most = min(group_size, max(wanted, Gpu.COALESCED_TEAM), per_result // Gpu.CHUNKS_PER_MEMBER)
    team = 1 if across else 1 << max(most.bit_length() - 1, 0)
    if per_result <= team * Gpu.CHUNKS_IN_ONE_PASS:
        return team, 1
    return team, min(ceil_div(wanted, team), per_result // (team * Gpu.CHUNKS_PER_TASK))
