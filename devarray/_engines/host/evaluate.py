"""Running an expression through NumPy, a block at a time."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from devarray._core import host_math, layout, profiling
from devarray._core.dtypes import DType, HostArray
from devarray._core.engine import MapPlan
from devarray._core.expression import Expression, Operand, broadcast_operands
from devarray._core.layout import Shape
from devarray._core.operations import OPERATIONS
from devarray._core.quiet import quiet_context, quietly
from devarray._core.view import Ramp, Strided, View
from devarray._engines.host.threads import even_shares, run_parallel, thread_count

Window = tuple[slice, ...]

# Temporaries of this size stay in the cache, yet each NumPy call outlasts a handover of the GIL.
BLOCK_BYTES = 1 << 20
# A lone ufunc has no temporaries, so its blocks need only be numerous enough to share out.
DIRECT_BLOCK_BYTES = 4 << 20
THREADED_FROM_BYTES = 1 << 20
_TASKS_PER_THREAD = 4


class Evaluator:
    """An expression as NumPy calls, whose temporaries are reused once nothing reads them."""

    def __init__(self, expression: Expression) -> None:
        self._results = expression.results
        self._calls: list[tuple[Callable[..., Any], tuple[int, ...], int]] = []
        self._temporaries: list[DType] = []
        first = len(expression.operands)
        last_use = {a: n for n, step in enumerate(expression.steps) for a in step.arguments}
        idle: list[int] = []
        for number, step in enumerate(expression.steps):
            slot = next((s for s in idle if self._temporaries[s] == step.dtype), None)
            if slot is None:
                slot = len(self._temporaries)
                self._temporaries.append(step.dtype)
            else:
                idle.remove(slot)
            self._calls.append((_function(step.operation), step.arguments, slot))
            idle += [
                self._calls[a - first][2]
                for a in set(step.arguments)
                if a >= first and last_use[a] == number and a not in self._results
            ]
        self._ends_in_result = bool(self._calls) and self._results == (len(expression.dtypes) - 1,)
        self.widest = max(dtype.itemsize for dtype in expression.dtypes)
        self.is_direct = len(self._calls) <= 1 and all(
            isinstance(function, np.ufunc) for function, _, _ in self._calls
        )

    def values(
        self,
        operands: list[Any],
        shape: Shape,
        temporaries: dict[Any, HostArray],
        out: HostArray | None = None,
    ) -> list[Any]:
        """Return the results. `temporaries` carries memory from one block to the next."""
        values = operands
        last = len(self._calls) - 1
        for number, (function, arguments, slot) in enumerate(self._calls):
            target = out if number == last else None
            if target is None:
                target = temporaries.get((slot, shape))
            if target is None:
                target = temporaries[slot, shape] = np.empty(shape, self._temporaries[slot])
            function(*[values[a] for a in arguments], out=target)
            values.append(target)
        return [values[result] for result in self._results]

    def write(
        self, outputs: list[HostArray], operands: list[Any], temporaries: dict[Any, HostArray]
    ) -> None:
        shape = outputs[0].shape
        if self._ends_in_result:
            self.values(operands, shape, temporaries, outputs[0])
        else:
            for out, value in zip(outputs, self.values(operands, shape, temporaries), strict=True):
                np.copyto(out, value)


evaluator = lru_cache(maxsize=4096)(Evaluator)


def _function(operation: str) -> Callable[..., Any]:
    return host_math.cast if operation == "cast" else OPERATIONS[operation].host


def map_expression(
    expression: Expression, outputs: Sequence[View], operands: Sequence[Operand]
) -> None:
    program = evaluator(expression)
    first = outputs[0]
    nbytes = first.size * program.widest
    if nbytes <= BLOCK_BYTES and len(first.shape) <= layout.MAX_DIMENSIONS:
        arrays = [o.numpy() if isinstance(o, (View, Ramp)) else o for o in operands]
        quietly(program.write, [out.numpy() for out in outputs], arrays, {})
        return

    shape, merged = collapse([*outputs, *operands], layout.memory_order(first.strides))
    block_bytes = BLOCK_BYTES
    if program.is_direct and not any(isinstance(o, Ramp) for o in operands):
        block_bytes = max(BLOCK_BYTES, min(DIRECT_BLOCK_BYTES, nbytes // thread_count()))
    block = _block_for(shape, merged, block_bytes // program.widest)

    def run(window: Window, temporaries: dict[Any, HostArray]) -> None:
        arrays = [cut(operand, window) for operand in merged]
        program.write(arrays[: len(outputs)], arrays[len(outputs) :], temporaries)

    for_each_block(run, list(layout.blocks(shape, block)), nbytes)


def plan_map(
    expression: Expression, outputs: Sequence[View], operands: Sequence[Operand]
) -> MapPlan:
    program, shape = evaluator(expression), outputs[0].shape

    name = f"map {expression}"

    def run(outputs: Sequence[View], operands: Sequence[Operand]) -> None:
        nbytes = profiling.bytes_of((outputs, operands)) if profiling.listeners else 0
        with profiling.timed("kernels", name, "cpu", nbytes):
            map_expression(expression, outputs, broadcast_operands(operands, shape))

    if len(expression.steps) != 1 or outputs[0].size * program.widest > BLOCK_BYTES:
        return run
    function = _function(expression.steps[0].operation)

    def call_numpy(outputs: Sequence[View], operands: Sequence[Operand]) -> None:
        if profiling.listeners:
            return run(outputs, operands)
        arrays = []
        for operand in operands:  # a comprehension would be one more call
            arrays.append(operand.numpy() if isinstance(operand, View) else operand)
        quiet_context().run(function, *arrays, out=outputs[0].numpy())
        return None

    return call_numpy


def _block_for(shape: Shape, operands: Sequence[Operand], budget: int) -> Shape:
    """Take whole rows, or square tiles where an operand runs across the rows."""
    for operand in operands:
        if isinstance(operand, View) and any(
            0 < abs(stride) < abs(operand.strides[-1]) for stride in operand.strides
        ):
            side = min(shape[-1], max(128, budget // 1024))
            return layout.block_shape((*shape[:-1], side), budget)
    return layout.block_shape(shape, budget)


def collapse(operands: Sequence[Operand], *groups: Sequence[int]) -> tuple[Shape, list[Operand]]:
    """Merge axes within each group, leaving at least one axis of each."""
    strided = [o for o in operands if isinstance(o, Strided)]
    shape: Shape = ()
    strides: list[Shape] = [() for _ in strided]
    for axes in groups:
        extents, merged = layout.collapse(strided[0].shape, [o.strides for o in strided], axes)
        shape += extents or (1,)
        strides = [old + (new or (0,)) for old, new in zip(strides, merged, strict=True)]
    steps = iter(strides)
    return shape, [
        o.restride(shape, next(steps)) if isinstance(o, Strided) else o for o in operands
    ]


def cut(operand: Operand, window: Window) -> Any:
    """Return what NumPy should see of an operand in one block."""
    if isinstance(operand, View):
        return operand.numpy()[window]
    if isinstance(operand, Ramp):
        shift = sum(s.start * stride for s, stride in zip(window, operand.strides, strict=True))
        return operand.restride(window_shape(window), operand.strides, shift).numpy()
    return operand


def window_shape(window: Window) -> Shape:
    return tuple([s.stop - s.start for s in window])


def for_each_block(
    function: Callable[[Window, dict[Any, HostArray]], None], windows: list[Window], nbytes: int
) -> None:
    """Call `function` on every window, in runs that each keep their own temporaries."""

    def run(share: list[Window]) -> None:
        temporaries: dict[Any, HostArray] = {}
        for window in share:
            function(window, temporaries)

    tasks = thread_count() * _TASKS_PER_THREAD if nbytes >= THREADED_FROM_BYTES else 1
    run_parallel(run, even_shares(windows, tasks))


def copy_array(target: HostArray, source: HostArray) -> None:
    """Copy between host arrays of one shape that do not overlap, in threads if they are large."""
    if target.nbytes <= DIRECT_BLOCK_BYTES:
        np.copyto(target, source)
        return
    axes = layout.memory_order(target.strides)
    target, source = target.transpose(axes), source.transpose(axes)
    # One piece a thread, as memcpy bypasses the cache only when a piece is large.
    piece = layout.ceil_div(target.size, thread_count())
    if 0 < (target.ctypes.data - source.ctypes.data) % 4096 < 1024:
        # That path is four times slower if each load's place in its page has just been stored to.
        piece = min(piece, DIRECT_BLOCK_BYTES // target.itemsize)
    block = layout.block_shape(target.shape, piece)
    run_parallel(lambda w: np.copyto(target[w], source[w]), layout.blocks(target.shape, block))
