"""Plans that hand small arrays straight to NumPy, which broadcasts and walks any layout itself."""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from math import prod
from operator import methodcaller
from typing import Any, NamedTuple

import numpy as np

from devarray._core import profiling
from devarray._core.engine import Engine, MapPlan, ReducePlan, Reduction, ends_early
from devarray._core.interrupts import run_whole
from devarray._core.memory.context import Context
from devarray._core.memory.layout import MAX_DIMENSIONS, Shape, reduced_shape
from devarray._core.memory.results import UNPOOLED_BYTES, new_result, result_like, unpooled
from devarray._core.memory.view import Strided, View
from devarray._core.ops.dtypes import HostArray, Scalar
from devarray._core.ops.expression import Expression, Operand, Step, broadcast_operands
from devarray._core.plans import (
    MOST_PLANS,
    concat_by_maps,
    general_map,
    general_reduce,
    reduced_dtype,
)
from devarray._core.quiet import quiet_context, quietly, unbuffered_context
from devarray._engines.host.evaluate import evaluator, for_numpy, is_plain_arithmetic, step_function
from devarray._engines.host.map import AT_ONCE_BYTES
from devarray._engines.host.reduce import AT_ONCE, reduce_at_once, reduce_in_blocks, reducer
from devarray._engines.host.windows import BLOCK_BYTES

_SEARCHED_AT_ONCE = 4 << 20  # bools, which take about as long as waking the threads
_INTERLEAVED_AT_ONCE = 16  # pieces, which fill a line of the cache

# Past NumPy's search for other kinds of array, which takes as long as the work.
_concatenate, _where = np.concatenate.__wrapped__, np.where.__wrapped__  # type: ignore[attr-defined]


class _Calls(NamedTuple):
    """How NumPy evaluates an expression on its operands' arrays."""

    write: Callable[..., Any]  # takes the result's array after them
    make: Callable[..., HostArray] | None = None  # returns a new one, which is quicker


def plan_map(context: Context, engine: Engine, expression: Expression) -> MapPlan:
    in_blocks = general_map(context, engine, expression).run
    (write, make), dtype = _calls(for_numpy(expression)), expression.dtypes[expression.results[0]]
    program = evaluator(expression)
    is_chain = make is None and len(expression.steps) > 1
    most = (AT_ONCE_BYTES if is_chain else BLOCK_BYTES // program.cost) // program.widest
    most_unpooled = UNPOOLED_BYTES // dtype.itemsize
    listeners = profiling.listeners
    backlog, deferred = context.backlog, context.backlog.work
    needs_dense_rows = program.needs_dense_rows
    is_plain = all(map(is_plain_arithmetic, expression.steps))
    numpy_context = unbuffered_context if is_plain else quiet_context
    is_copy = write is _copy and not expression.steps

    def run(shape: Shape, operands: Sequence[Operand], out: View | None) -> View:
        size = prod(shape)
        if deferred and out is not None:
            backlog.before_write(out)
        if not 0 < size <= most or listeners or len(shape) > MAX_DIMENSIONS:
            if out is None:
                return in_blocks(shape, operands, None)
            # Half an update could be neither undone nor repeated.
            return run_whole(partial(in_blocks, shape, operands, out))
        arrays = []
        for operand in operands:  # a comprehension would be one more call
            arrays.append(operand.numpy() if isinstance(operand, Strided) else operand)
        if out is None and size <= most_unpooled and len(shape) < 2:
            out = unpooled(result := np.empty(shape, dtype), shape, dtype, size)
        else:
            out = out or result_like(context, operands, shape, dtype)
            result = out.numpy()
        if is_copy:  # which raises no flag
            result[...] = arrays[0]
        elif needs_dense_rows and not result.flags.forc:
            quiet_context().run(program.write, [result], arrays)
        else:
            numpy_context().run(write, *arrays, result)
        return out

    def run_alike(a: View, b: View | None = None, c: View | None = None) -> View:
        shape, size = a.shape, a.size
        if make and 0 < size <= most_unpooled and not listeners:
            if b is None:
                result = quiet_context().run(make, a.numpy())
            elif c is None:
                result = quiet_context().run(make, a.numpy(), b.numpy())
            else:
                result = quiet_context().run(make, a.numpy(), b.numpy(), c.numpy())
            if len(shape) < 2 or result.flags.c_contiguous:
                return unpooled(result if shape else np.asarray(result), shape, dtype, size)
        elif b and not c and len(shape) == 1 and 0 < size <= most and not listeners:
            out = View(context.allocate(size * dtype.itemsize), 0, shape, (1,), dtype)
            quiet_context().run(write, a.numpy(), b.numpy(), out.numpy())
            return out
        return run(shape, [view for view in (a, b, c) if view], None)

    def run_with_scalar(view: View, scalar: Scalar) -> View:
        shape, size = view.shape, view.size
        if make and len(shape) == 1 and 0 < size <= most_unpooled and not listeners:
            return unpooled(quiet_context().run(make, view.numpy(), scalar), shape, dtype, size)
        return run(shape, (view, scalar), None)

    def update(target: View, other: View | Scalar) -> View:
        if deferred:
            backlog.before_write(target)
        if not 0 < target.size <= most or listeners:
            return run(target.shape, (target, other), target)
        array, value = target.numpy(), other.numpy() if isinstance(other, View) else other
        numpy_context().run(write, array, value, array)
        return target

    return MapPlan(run, run_alike, run_with_scalar, update)


def _calls(expression: Expression) -> _Calls:
    steps, count = expression.steps, len(expression.operands)
    if count == 1 and len(steps) < 2 and _only_widens(expression, steps):
        return _Calls(_copy, methodcaller("astype", expression.dtypes[-1]))
    if (
        steps
        and _only_widens(expression, steps[:-1])
        and _sources(expression) == list(range(count))
    ):
        function = step_function(steps[-1])

        def by_name(*arrays: Any) -> None:
            function(*arrays[:count], out=arrays[count])

        if _casts_alike(function, expression):
            takes_by_name = function in (np.maximum, np.minimum)
            return _Calls(by_name if takes_by_name else function, function)
        if len(steps) == 1:
            return _Calls(by_name, _where if steps[0].operation == "where" else None)
    write = evaluator(expression).write
    return _Calls(lambda *arrays: write([arrays[count]], list(arrays[:count])))


def _only_widens(expression: Expression, steps: Sequence[Step]) -> bool:
    """Whether `steps` are casts of operands, of a kind that NumPy makes as we do."""
    return all(
        step.operation == "cast"
        and step.arguments[0] < len(expression.operands)
        and np.can_cast(expression.operands[step.arguments[0]], step.dtype, "same_kind")
        for step in steps
    )


def _sources(expression: Expression) -> list[int]:
    """Return the operand behind each argument of the last step, where all before it are casts."""
    count, steps = len(expression.operands), expression.steps
    return [a if a < count else steps[a - count].arguments[0] for a in steps[-1].arguments]


def _casts_alike(function: object, expression: Expression) -> bool:
    """Whether it is a ufunc that by itself casts the operands as the steps do."""
    if not isinstance(function, np.ufunc):
        return False
    last = expression.steps[-1]
    wanted = (*[expression.dtypes[a] for a in last.arguments], last.dtype)
    try:
        return function.resolve_dtypes((*expression.operands, None)) == wanted
    except TypeError:  # no loop takes the operands as they are
        return False


def _copy(source: Any, out: HostArray) -> None:
    out[...] = source


def plan_reduce(
    context: Context, engine: Engine, reduction: Reduction, expression: Expression
) -> ReducePlan:
    general = general_reduce(context, engine, reduction, expression).run
    dtype, listeners = reduced_dtype(reduction, expression), profiling.listeners
    values_of, at_once = evaluator(expression).values, reducer(reduction, dtype)
    convert, terms_dtype = _calls(for_numpy(expression)).write, expression.dtypes[-1]

    def in_blocks(shape: Shape, operands: Sequence[Operand], axes: Sequence[int]) -> View:
        if listeners or prod(shape) <= AT_ONCE:
            return general(shape, operands, axes)
        out = new_result(context, reduced_shape(shape, axes, False), dtype)
        operands = broadcast_operands(operands, shape)
        reduce_in_blocks(reduction, expression, out, operands, shape, tuple(axes))
        return out

    def run(shape: Shape, operands: Sequence[Operand], axes: Sequence[int]) -> View:
        if not 0 < prod(shape) <= AT_ONCE or listeners or not shape:
            return in_blocks(shape, operands, axes)
        arrays = [o.numpy() if isinstance(o, Strided) else o for o in operands]
        values = np.broadcast_to(quietly(values_of, arrays, shape)[0], shape)
        return reduce_values(values, axes)

    may_end_early = ends_early(reduction, terms_dtype) and not expression.steps

    def search(view: View, axes: Sequence[int]) -> View | None:
        """Return the result if the start of a long run of bools decides it."""
        if view.size <= AT_ONCE or len(axes) < view.ndim or not view.contiguous or listeners:
            return None
        flags = view.numpy().reshape(-1)[:_SEARCHED_AT_ONCE]  # NumPy stops at the first
        at_once(flags, result := np.empty((), dtype))
        found = flags[result] if reduction.startswith("arg") else result
        is_decided = flags.size == view.size or found != reduction.endswith(("min", "prod", "and"))
        return unpooled(result, (), dtype, 1) if is_decided else None

    def run_one(view: View, axes: Sequence[int]) -> View:
        if not 0 < view.size <= AT_ONCE or listeners or not axes:
            return (may_end_early and search(view, axes)) or in_blocks(view.shape, (view,), axes)
        values = view.numpy()
        if expression.steps:
            quiet_context().run(convert, values, values := np.empty(view.shape, terms_dtype))
        if values.ndim > 1:
            if len(axes) < values.ndim:
                return reduce_values(values, axes)
            values = values.transpose(axes)
        quiet_context().run(at_once, values.ravel(), result := np.empty((), dtype))
        return unpooled(result, (), dtype, 1)

    def reduce_values(values: HostArray, axes: Sequence[int]) -> View:
        values = values.transpose(_reduced_last(values.ndim, tuple(axes)))
        out = new_result(context, values.shape[: values.ndim - len(axes)], dtype)
        if len(axes) == 1:
            quiet_context().run(at_once, values.copy(), out.numpy())
        else:
            quiet_context().run(reduce_at_once, reduction, values, out.numpy())
        return out

    return ReducePlan(run, run_one)


@lru_cache(maxsize=MOST_PLANS)
def _reduced_last(ndim: int, axes: tuple[int, ...]) -> tuple[int, ...]:
    return (*(axis for axis in range(ndim) if axis not in axes), *axes)


def concat(engine: Engine, out: View, pieces: Sequence[View], axis: int) -> None:
    nbytes = out.size * out.dtype.itemsize
    if (nbytes > BLOCK_BYTES and nbytes > len(pieces) * AT_ONCE_BYTES) or profiling.listeners:
        concat_by_maps(engine, out, pieces, axis, _INTERLEAVED_AT_ONCE)
        return
    arrays = []
    for piece in pieces:
        arrays.append(piece.numpy())
    quiet_context().run(_concatenate, arrays, axis, out.numpy())
