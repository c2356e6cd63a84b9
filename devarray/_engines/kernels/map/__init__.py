"""The `map` primitive."""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from math import prod
from typing import Any

from devarray._core.backend import KernelLimits
from devarray._core.memory.layout import Shape, Strides, memory_order
from devarray._core.memory.view import Strided, View
from devarray._core.ops.dtypes import UNSIGNED_OF_SIZE, DType, kind_of
from devarray._core.ops.expression import (
    Expression,
    Operand,
    Value,
    broadcast_operands,
    cast,
    conversion,
    lower,
    term,
)
from devarray._core.ops.operations import OPERATIONS
from devarray._engines.kernels import folding, general, walk, warm_up, watchdog
from devarray._engines.kernels import operands as passing
from devarray._engines.kernels.compiler import Compiler, c_type
from devarray._engines.kernels.map.tiles import plan_tiles
from devarray._engines.kernels.map.tuning import Cpu, Gpu
from devarray._engines.kernels.operands import NO_SEED, Form, pointers_and_seeds
from devarray._engines.kernels.program import Kernel, Program, pack
from devarray._engines.kernels.statements import Access, statements

# It takes the outputs, and operands that broadcast to their shape.
Launch = Callable[[Sequence[View], Sequence[Operand]], None]


def map_expression(
    compiler: Compiler, expression: Expression, outputs: Sequence[View], operands: Sequence[Operand]
) -> None:
    forms = passing.forms([*operands, *outputs])
    plan_launch(compiler, expression, outputs[0].shape, forms)(outputs, operands)


def assign(compiler: Compiler, target: View, value: Value) -> None:
    """Write a term of `target`'s dtype, for the primitives that are composed with `map`."""
    expression, operands = lower([value])
    map_expression(compiler, expression, [target], broadcast_operands(operands, target.shape))


def _as_bits(copy: Expression) -> Expression:
    """Let copies and fills of one width share a kernel."""
    dtype = copy.operands[0]
    if kind_of(dtype) == "c" or len(copy.results) > 1:
        return copy
    return conversion(UNSIGNED_OF_SIZE[dtype.itemsize], UNSIGNED_OF_SIZE[dtype.itemsize])


@lru_cache(maxsize=4096)
def plan_launch(
    compiler: Compiler, expression: Expression, shape: Shape, forms: tuple[Form, ...]
) -> Launch:
    """`forms` are the operands', and then the outputs'."""
    if not expression.steps and len(expression.operands) == 1 and not forms[0].is_ramp:
        expression = _as_bits(expression)
    limits = compiler.limits
    work, per_group = watchdog.element_work(expression), walk.group_size(limits) * walk.GPU_LANES
    if prod(shape) > watchdog.most_tasks(limits, work, per_group):
        return partial(_map_halves, compiler, expression)
    specialized = passing.is_specialized(shape)
    strides = passing.walked_strides(expression, forms, shape, specialized)
    walked = [s for s in strides if s is not None]
    lanes, tiling = passing.lanes_for(limits, _held_dtypes(expression, forms)), None
    if specialized and limits.shape == "gpu":
        axes = walk.merged_axes(shape, walked, memory_order(walked[-1]))
        tiling = plan_tiles(limits, axes, _loaded_widths(expression, forms))
        if tiling is None:
            results = [expression.dtypes[n] for n in expression.results]
            lanes = passing.wide_lanes((*expression.operands, *results), forms, axes[0].extent)
    least_rank = passing.least_rank(limits, specialized)
    route = walk.elementwise_walk(limits, shape, walked, walked[-1], lanes, least_rank)
    own = tiling.route if tiling else walk.narrowed(limits, route)
    if not walk.fits(limits, own, len(forms)):
        return partial(_map_slices, compiler, expression)
    # Several operations need a kernel of their own anyway, and staging their operands costs more.
    operations = sum(step.operation != "cast" for step in expression.steps)
    is_long = (
        limits.shape == "cpu" and operations > 1 and prod(shape) >= Cpu.CHAINS_SPECIALIZED_FROM
    )
    accesses = passing.accesses(limits, forms, strides, own, specialized or is_long)
    size, chunks = prod(shape), own.chunks
    groups = chunks if tiling else walk.group_count(limits, chunks, size)
    if tiling:
        is_tiled = iter(tiling.is_tiled)
        accesses = tuple("tiled" if a != "scalar" and next(is_tiled) else a for a in accesses)
    packed = pack(tiling.height if tiling else chunks, own.words, own.layouts)
    kind = (accesses, own.rank, lanes, own.is_narrow, "tiled" if tiling else "map")
    lanes = max(lanes, folding.FEWEST_LANES)
    if (specialized or is_long) and (fold := _fold(limits, shape, forms, strides, lanes)):
        accesses, chunks = fold.accesses, fold.route.chunks
        groups, packed = walk.group_count(limits, chunks, size), pack(chunks, fold.words)
        kind = (accesses, fold.route.rank, lanes, False, "cpu_rows")
    kernel: Kernel | None = None
    has_seeds = any(form.strides is None or form.is_ramp for form in forms)
    after_views = NO_SEED * len(expression.operands) + packed
    stand_in = None
    if not specialized and size < warm_up.LARGE:
        stand_in = _stand_in(compiler, expression, strides[:-1], route, size)
    allowance = general.allowance(compiler, expression, None) if stand_in else None

    def run(outputs: Sequence[View], operands: Sequence[Any]) -> None:
        nonlocal kernel
        if stand_in and allowance and allowance.left > 0 and allowance.covers(size):
            stand_in(outputs, operands)
            return
        kernel = kernel or _program(compiler, expression, *kind).kernels["map"]
        if has_seeds:
            pointers, seeds = pointers_and_seeds(operands, accesses)
            kernel.launch(groups, (*outputs, *pointers), seeds + packed)
        else:
            kernel.launch(groups, (*outputs, *operands), after_views)

    return run


def _stand_in(
    compiler: Compiler,
    expression: Expression,
    strides: Sequence[Strides | None],
    route: walk.Walk,
    size: int,
) -> Launch | None:
    tasks = general.Tasks(route.chunks, kept=route.chunks)
    if interpret := general.stand_in(compiler, expression, None, strides, route, size, tasks):
        return lambda outputs, operands: interpret(outputs[0], None, operands)
    return partial(_cast_apart, compiler, expression) if _casts_then_one_step(expression) else None


def _held_dtypes(expression: Expression, forms: Sequence[Form]) -> Sequence[DType]:
    """Return the dtypes of a chunk's arrays. A chain's other values stay in registers."""
    dtypes = expression.dtypes
    if len(expression.steps) < 2:
        return dtypes
    held = [d for d, form in zip(expression.operands, forms, strict=False) if form.strides]
    for operation, arguments, dtype in expression.steps:
        if operation != "cast" and OPERATIONS[operation].vector:
            held += [dtype, *(dtypes[a] for a in arguments)]
    # An unoptimised build has an array for every value, which the last few keep within its stack.
    return [*held, *(dtypes[n] for n in expression.results), *dtypes[::8]]


def _fold(
    limits: KernelLimits,
    shape: Shape,
    forms: Sequence[Form],
    strides: Sequence[Strides | None],
    lanes: int,
) -> folding.Fold | None:
    """Return a walk of several rows at a time, if they are short enough to gain by it."""
    walked = [s for s in strides if s is not None]
    row, *others = walk.merged_axes(shape, walked, memory_order(walked[-1]))
    if not (limits.shape == "cpu" and others and folding.is_worthwhile(row, others[0])):
        return None
    fold = folding.fold(row, others, 0, lanes, forms, strides)
    copies_too_much = row.extent >= walk.SHORT_AXIS and fold.accesses.count("rows") > 1
    return fold if fold.fits(limits) and not copies_too_much else None


def _loaded_widths(expression: Expression, forms: Sequence[Form]) -> list[int]:
    """Return the bytes that an element loads from each that has strides: none from an output."""
    widths = [dtype.itemsize for dtype in expression.operands] + [0] * len(expression.results)
    pairs = zip(widths, forms, strict=True)
    return [0 if form.is_ramp else width for width, form in pairs if form.strides is not None]


def _casts_then_one_step(expression: Expression) -> bool:
    *first, last = [step.operation == "cast" for step in expression.steps] or [True]
    is_last_kept = expression.results == (len(expression.dtypes) - 1,)
    return bool(first) and all(first) and not last and is_last_kept


def _cast_apart(
    compiler: Compiler, expression: Expression, outputs: Sequence[View], operands: Sequence[Operand]
) -> None:
    """Cast the arguments first, so that every pair of dtypes shares the last step's kernel."""
    *casts, last = expression.steps
    values = broadcast_operands(operands, outputs[0].shape)
    for step in casts:
        converted = compiler.context.empty(outputs[0].shape, step.dtype)
        assign(compiler, converted, cast(values[step.arguments[0]], step.dtype))
        values.append(converted)
    assign(compiler, outputs[0], term(last.operation, *(values[a] for a in last.arguments)))


def _map_halves(
    compiler: Compiler, expression: Expression, outputs: Sequence[View], operands: Sequence[Operand]
) -> None:
    """Cut the slowest axis in two, at a power of two so that wide accesses stay aligned."""
    shape = outputs[0].shape
    operands = broadcast_operands(operands, shape)
    axis = next(a for a in memory_order(outputs[0].strides) if shape[a] > 1)
    middle = 1 << (shape[axis] - 1).bit_length() >> 1
    for half in ((axis, 0, middle), (axis, middle, None)):
        parts = [o.slice(*half) if isinstance(o, Strided) else o for o in operands]
        map_expression(compiler, expression, [o.slice(*half) for o in outputs], parts)


def _map_slices(
    compiler: Compiler, expression: Expression, outputs: Sequence[View], operands: Sequence[Operand]
) -> None:
    """Take the shortest axis a position at a time, since a kernel cannot take them all."""
    shape = outputs[0].shape
    operands = broadcast_operands(operands, shape)
    axis = min(range(len(shape)), key=shape.__getitem__)
    for index in range(shape[axis]):
        parts = [o.select(axis, index) if isinstance(o, Strided) else o for o in operands]
        map_expression(compiler, expression, [o.select(axis, index) for o in outputs], parts)


@lru_cache(maxsize=4096)
def _program(
    compiler: Compiler,
    expression: Expression,
    accesses: tuple[Access, ...],
    rank: int,
    lanes: int,
    is_narrow: bool,
    kernel: str,
) -> Program:
    operands = len(expression.operands)
    written = [f"result{n}" for n, access in enumerate(accesses[operands:]) if access == "dense"]
    snippets, results = statements(expression, accesses[:operands], compiler.limits, (), written)
    snippets |= {"outputs": "", "store": "", "tiles": "", "fill": ""}
    for n, dtype in enumerate(expression.operands):
        if accesses[n] == "tiled":
            name, slot = c_type(dtype), n - accesses[:n].count("scalar")
            snippets["tiles"] += f"DECLARE_TILE({name}, in{n})\n"
            snippets["fill"] += f"FILL_TILE({name}, in{n}, LAYOUT({slot}))\n"
    slot = operands - accesses.count("scalar")
    for n, (value, access) in enumerate(zip(results, accesses[operands:], strict=True)):
        name, layout = c_type(expression.dtypes[expression.results[n]]), f"LAYOUT({slot + n})"
        snippets["outputs"] += f"GLOBAL {name}* out{n}, "
        snippets["compute"] += f"\nresult{n}[lane] = {value};"
        if access == "dense":
            pointer = f"GLOBAL {name}* result{n} = out{n} + offset_at({layout} + 1, at);"
            snippets["prepare"] = f"{pointer}\n{snippets['prepare']}"
        else:
            snippets["prepare"] += f"\nLANE_ARRAY({name}, result{n});"
            store = f"STORE_{access.upper()}" if access in ("wide", "rows") else "STORE"
            place = slot + n if access == "rows" else layout
            snippets["store"] += f"{store}({name}, result{n}, out{n}, {place})\n"
    group_size = walk.group_size(compiler.limits)
    sizes: dict[str, Any] = folding.defines(lanes) if kernel == "cpu_rows" else {"LANES": lanes}
    if compiler.limits.shape == "cpu":
        widest = max(dtype.itemsize for dtype in expression.dtypes)
        work = sum(Cpu.EXP_STEPS if s.operation == "exp" else 1 for s in expression.steps)
        sizes |= {"LINE_LANES": 64 // widest, "FETCHED_FROM": Cpu.FETCHED_FROM_BYTES // widest}
        if work >= Cpu.WIDEST_FROM_STEPS * slot > 0:
            snippets["functions"] = f'#include "map/widest.h"\n{snippets["functions"]}'
            snippets["fetch"] = ""  # so much arithmetic hides the loads, and a burst would stall it
    return compiler.program(
        f"map/{kernel}.c",
        group_size=group_size,
        fits_any_group=True,
        snippets=snippets,
        label=str(expression),
        RANK=rank,
        NARROW=is_narrow,
        MEMBERS=group_size,
        TILE_CHUNKS=Gpu.TILE_CHUNKS,
        LAYOUTS=slot + len(results),
        OPERANDS=operands,
        DIRECT="dense" in accesses,
        **sizes,
    )
