"""Running an expression on any layouts: what an engine's plans do unless they know better."""

from collections.abc import Callable, Sequence
from functools import partial

from devarray._core.engine import Engine, MapPlan, ReducePlan, Reduction
from devarray._core.memory.context import Context
from devarray._core.memory.layout import Shape
from devarray._core.memory.results import new_result, result_like
from devarray._core.memory.view import Strided, View
from devarray._core.ops.dtypes import FLOATING, DType, float32, int64, is_half, kind_of
from devarray._core.ops.expression import (
    Expression,
    Operand,
    Slot,
    broadcast_operands,
    cast,
    conversion,
    lower,
)
from devarray._core.ops.halves import for_reducing

MOST_PLANS = 1024  # in each cache of them
_PIECES_AT_ONCE = 4  # the parameters of any kernel have room for so many
_INTERLEAVED_FROM_BYTES, _LINE_BYTES = 1 << 21, 64
PlanReduce = Callable[[Reduction, Expression], ReducePlan]


def general_map(context: Context, engine: Engine, expression: Expression) -> MapPlan:
    dtype = expression.dtypes[expression.results[0]]

    def run(shape: Shape, operands: Sequence[Operand], out: View | None) -> View:
        operands = broadcast_operands(operands, shape)
        if out is None:
            out = result_like(context, operands, shape, dtype)
        if out.size:
            engine.map(expression, (out,), operands)
        return out

    return MapPlan(
        run,
        lambda *views: run(views[0].shape, views, None),
        lambda view, scalar: run(view.shape, (view, scalar), None),
        lambda target, other: run(target.shape, (target, other), target),
    )


def general_reduce(
    context: Context, engine: Engine, reduction: Reduction, expression: Expression
) -> ReducePlan:
    run = partial(_reduce, context, engine, reduction, expression)
    return ReducePlan(run, lambda view, axes: run(view.shape, (view,), axes))


def reducing_halves(engine: Engine, plan_reduce: PlanReduce) -> PlanReduce:
    """Extend a way to plan reductions to halves: they are reduced in float32, and rounded once."""

    def plan(reduction: Reduction, expression: Expression) -> ReducePlan:
        wide, dtype = for_reducing(expression), reduced_dtype(reduction, expression)
        run, run_one = own = plan_reduce(reduction, wide)
        if not is_half(dtype):
            return own
        rounded = engine.plan_map(conversion(float32, dtype)).run_alike
        return ReducePlan(
            lambda shape, operands, axes: rounded(run(shape, operands, axes)),
            lambda view, axes: rounded(run_one(view, axes)),
        )

    return plan


def concat_by_maps(
    engine: Engine, out: View, pieces: Sequence[View], axis: int, at_once: int = _PIECES_AT_ONCE
) -> None:
    if _interleaves(out, pieces, axis):
        width = pieces[0].shape[axis]
        parts = [out.slice(axis, n * width, (n + 1) * width) for n in range(len(pieces))]
        for first in range(0, len(pieces), at_once):
            some = slice(first, first + at_once)
            copies = [cast(Slot(n, piece.dtype), out.dtype) for n, piece in enumerate(pieces[some])]
            engine.map(lower(copies)[0], parts[some], pieces[some])
        return
    start = 0
    for piece in pieces:
        end = start + piece.shape[axis]
        copy = engine.plan_map(conversion(piece.dtype, out.dtype))
        copy.run(piece.shape, (piece,), out.slice(axis, start, end))
        start = end


def _interleaves(out: View, pieces: Sequence[View], axis: int) -> bool:
    """Whether each piece would take a pass over all the cache lines of a large `out`."""
    shape = pieces[0].shape
    return (
        out.nbytes >= _INTERLEAVED_FROM_BYTES
        and shape[axis] * out.strides[axis] * out.dtype.itemsize < _LINE_BYTES
        and all(piece.shape == shape for piece in pieces)
    )


def reduced_dtype(reduction: Reduction, expression: Expression) -> DType:
    return int64 if reduction.startswith("arg") else expression.dtypes[expression.results[0]]


def depends_on_order(reduction: Reduction, expression: Expression) -> bool:
    """Whether the order of the terms can show, if only in the sign of a zero."""
    return kind_of(reduced_dtype(reduction, expression)) in FLOATING


def _reduce(
    context: Context,
    engine: Engine,
    reduction: Reduction,
    expression: Expression,
    shape: Shape,
    operands: Sequence[Operand],
    axes: Sequence[int],
) -> View:
    kept = [axis for axis in range(len(shape)) if axis not in axes]
    dtype = reduced_dtype(reduction, expression)
    out = new_result(context, tuple([shape[axis] for axis in kept]), dtype)
    if 0 in shape:
        identity = dtype.type(reduction == "prod")
        return engine.plan_map(conversion(dtype, dtype)).run(out.shape, (identity,), out)
    operands, order = broadcast_operands(operands, shape), [*kept, *axes]
    if order != sorted(order):
        operands = [o.permute(order) if isinstance(o, Strided) else o for o in operands]
    engine.reduce(reduction, expression, out, operands)
    return out
