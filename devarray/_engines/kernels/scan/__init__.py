"""The `scan` primitive: total each segment, scan the totals, then scan each segment from those."""

from functools import cache, lru_cache
from math import prod
from typing import NamedTuple

from devarray._core.backend import KernelLimits
from devarray._core.engine import Accumulation
from devarray._core.memory.layout import Shape, Strides, ceil_div, round_up
from devarray._core.memory.scratch import Scratch, scratch_bytes
from devarray._core.memory.view import View
from devarray._core.ops.dtypes import DType, kind_of
from devarray._core.ops.expression import conversion
from devarray._engines.kernels import walk
from devarray._engines.kernels.accumulators import accumulator
from devarray._engines.kernels.compiler import Compiler, c_type
from devarray._engines.kernels.functions import definitions
from devarray._engines.kernels.map import map_expression
from devarray._engines.kernels.operands import seed
from devarray._engines.kernels.program import Program, pack
from devarray._engines.kernels.scan.tuning import Cpu, Gpu

_MARK = 11_863_279 * 2.0**-146  # a normal float32; see combine.h


class _Plan(NamedTuple):
    columns: bool  # whether a task takes neighbouring lines together
    lanes: int
    segment: int
    segments: int
    team: int = 1


class _Launch(NamedTuple):
    groups: int
    packed: bytes
    is_narrow: bool = False


def scan(
    compiler: Compiler, accumulation: Accumulation, out: View, source: View, scratch: Scratch
) -> None:
    if source.dtype != out.dtype and not (
        kind_of(source.dtype) in "biu" and kind_of(out.dtype) in "iu"
    ):
        map_expression(compiler, conversion(source.dtype, out.dtype), [out], [source])
        source = out
    plan = _plan(compiler.limits, out.shape, out.dtype)
    lay_out = _cpu_launch if compiler.limits.shape == "cpu" else _gpu_launch
    groups, packed, is_narrow = lay_out(
        compiler.limits, plan, out.shape, out.strides, source.strides
    )
    kind = (plan.columns, plan.lanes, is_narrow)
    kernel = _program(compiler, accumulation, out.dtype, source.dtype, *kind).kernels["scan"]
    identity = accumulator(accumulation, out.dtype).identity
    if accumulation == "sum" and kind_of(out.dtype) in "fc":  # adding 0.0 would change a -0.0
        identity = seed(-out.dtype.type(0))
    elif accumulation == "prod" and kind_of(out.dtype) == "c":  # see combine.h
        identity = seed(out.dtype.type(complex(1, _MARK)))
    carries = None
    if plan.segments > 1:
        carries = scratch.empty((out.shape[0], plan.segments, out.shape[2]), out.dtype)
        kernel.launch(groups, (None, carries, source, None), identity + packed)
        scan(compiler, accumulation, carries, carries, scratch)
    kernel.launch(groups, (out, None, source, carries), identity + packed)


def scan_scratch_bytes(limits: KernelLimits, shape: Shape, dtype: DType) -> int:
    segments = _plan(limits, shape, dtype).segments
    if segments == 1:
        return 0
    totals = (shape[0], segments, shape[2])
    return scratch_bytes(prod(totals), dtype) + scan_scratch_bytes(limits, totals, dtype)


def _cut(length: int, wanted: int, unit: int) -> tuple[int, int]:
    """Return the length and number of at most `wanted` segments, in whole units."""
    segment = round_up(ceil_div(length, wanted), unit)
    return segment, ceil_div(length, segment)


@lru_cache(maxsize=1024)
def _plan(limits: KernelLimits, shape: Shape, dtype: DType) -> _Plan:
    return _cpu_plan(limits, shape) if limits.shape == "cpu" else _gpu_plan(limits, shape, dtype)


def _cpu_plan(limits: KernelLimits, shape: Shape) -> _Plan:
    outer, length, inner = shape
    columns = inner >= walk.SHORT_AXIS
    lanes = Cpu.COLUMN_LANES if columns else 1
    lines = outer * ceil_div(inner, lanes)
    # Where every core has lines of its own, one pass is enough.
    wanted = 1 if lines >= limits.compute_units else ceil_div(walk.most_groups(limits), lines)
    unit = round_up(walk.CPU_ELEMENTS_PER_GROUP // min(inner, lanes), Cpu.RUN)
    return _Plan(columns, lanes, *_cut(length, wanted, unit))


def _gpu_plan(limits: KernelLimits, shape: Shape, dtype: DType) -> _Plan:
    outer, length, inner = shape
    groups, group_size = walk.most_groups(limits), walk.group_size(limits)
    if inner >= Gpu.FEWEST_COLUMNS:
        wanted = ceil_div(groups * group_size, outer * ceil_div(inner, walk.GPU_LANES))
        wanted = 1 if length <= Gpu.ROWS_IN_ONE_PASS else wanted
        return _Plan(True, walk.GPU_LANES, *_cut(length, wanted, Gpu.SHORTEST_SEGMENT))
    lanes = min(Gpu.MOST_LANES, Gpu.MEMBER_BYTES // dtype.itemsize)
    lines, chunks = outer * inner, ceil_div(length, lanes)
    team = min(walk.ceil_power_of_two(chunks), Gpu.LARGEST_TEAM, group_size)
    if length < Gpu.LONG_LINE or lines * team >= groups * group_size:
        return _Plan(False, lanes, length, 1, team)
    wanted = 1 if chunks <= group_size * Gpu.STEPS_IN_ONE_PASS else ceil_div(groups, lines)
    return _Plan(False, lanes, *_cut(length, wanted, group_size * lanes), group_size)


def _cpu_launch(
    limits: KernelLimits, plan: _Plan, shape: Shape, out: Strides, source: Strides
) -> _Launch:
    tasks = shape[0] * plan.segments * ceil_div(shape[2], plan.lanes)
    packed = pack(shape, out, source, plan.segment, plan.segments)
    return _Launch(walk.group_count(limits, tasks, prod(shape)), packed)


@lru_cache(maxsize=1024)
def _gpu_launch(
    limits: KernelLimits, plan: _Plan, shape: Shape, out: Strides, source: Strides
) -> _Launch:
    outer, length, inner = shape
    extents = (outer, plan.segments, inner)
    axes = [walk.Axis(extents[a], (source[a], out[a])) for a in (2, 1, 0)]
    route = walk.chunk_walk(axes, 0, plan.lanes if plan.columns else 1, len(axes))
    route = walk.narrowed(limits, route, (1, plan.segment))
    team_bits = plan.team.bit_length() - 1
    packed = pack(route.chunks, length, plan.segment, team_bits, route.words, route.layouts)
    groups = ceil_div(route.chunks * plan.team, walk.group_size(limits))
    return _Launch(groups, packed, route.is_narrow)


@cache
def _program(
    compiler: Compiler,
    accumulation: Accumulation,
    dtype: DType,
    source: DType,
    columns: bool,
    lanes: int,
    is_narrow: bool,
) -> Program:
    limits = compiler.limits
    combine = accumulator(accumulation, dtype)
    return compiler.program(
        f"scan/{limits.shape}.c",
        group_size=walk.group_size(limits),
        may_draft=True,
        snippets={"functions": definitions(combine.calls)},
        label=f"{accumulation} {dtype}",
        SOURCE=c_type(source),
        SOURCE_IS_BOOL=kind_of(source) == "b",
        COLUMNS=columns,
        NARROW=is_narrow,
        LANES=lanes,
        SHORT_RUN=Cpu.RUN,
        SKIPS_IDENTITY=accumulation == "prod" and kind_of(dtype) == "c",
        MARK=f"{_MARK}f",
        **combine.defines,
    )
