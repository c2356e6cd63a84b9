"""Running an expression through NumPy, on one block."""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from operator import itemgetter
from typing import Any

import numpy as np

from devarray._core.memory.layout import Shape
from devarray._core.ops import host_math
from devarray._core.ops.dtypes import DType, HostArray, float16, float32, is_half, kind_of
from devarray._core.ops.expression import Expression, Step
from devarray._core.ops.halves import ON_BITS, through_float32
from devarray._core.ops.operations import OPERATIONS
from devarray._core.quiet import quietly
from devarray._engines.host.copy import copy_block

_ANY_STRIDES = {"cast", "where", "add", "subtract", "multiply", "divide"}
_SLOW_STEP = 4  # additions, which a double's `sin` and its like take at least
_SPREAD = "spread"


class Evaluator:
    """An expression as NumPy calls, whose temporaries are reused once nothing reads them.

    Another thread that needs the GIL while we hold it goes to sleep for longer than a call takes,
    so everything that can be is decided here, and not between the calls.

    Attributes:
        temporaries: The dtype of each.
        homes: The temporary of each result, if they all have their own.
        cost: The time of an average step, in additions.
    """

    def __init__(self, expression: Expression, spread: tuple[int, ...] = ()) -> None:
        """The operands in `spread` are copied to temporaries before the steps read them."""
        expression = for_numpy(expression)
        first = len(expression.operands)
        steps, results = _with_copies(expression, spread)
        functions = [copy_block if s.operation == _SPREAD else step_function(s) for s in steps]
        self.temporaries, slots = _allocate(first, steps, functions, results)
        places = [*range(first), *(first + slot for slot in slots)]
        self._results = [places[result] for result in results]
        self.ends_in_result = bool(steps) and results == [len(places) - 1]
        targets = [*places[first:-1], -1] if self.ends_in_result else places[first:]
        self._calls = [
            (_positional(function), itemgetter(*[places[a] for a in step.arguments], target))
            for function, step, target in zip(functions, steps, targets, strict=True)
        ]
        homes = [place - first for place in self._results]
        self.homes = homes if min(homes) >= 0 and len(set(homes)) == len(homes) else None
        # For other strides NumPy's functions round otherwise, and its `isnan` skips elements.
        self.needs_dense_rows = bool(steps) and (
            steps[-1].operation not in _ANY_STRIDES or kind_of(steps[-1].dtype) == "c"
        )
        self.dtype = expression.dtypes[expression.results[0]]
        self.widest = max(dtype.itemsize for dtype in expression.dtypes)
        self.is_all_ufuncs = all(isinstance(function, np.ufunc) for function in functions)
        self.is_identity = first == 1 and results == [0]
        self.is_direct = len(steps) <= 1 and self.is_all_ufuncs
        costs = [_cost(step, expression.dtypes[step.arguments[-1]]) for step in expression.steps]
        self.cost = max(sum(costs) // max(len(costs), 1), 1)

    def run(self, registers: list[Any], out: HostArray | None = None) -> list[Any]:
        """Return the results, given the operands and then the temporaries.

        If the program `ends_in_result`, its last step may write to `out` instead.
        """
        registers.append(registers[self._results[0]] if out is None else out)
        for function, pick in self._calls:
            function(*pick(registers))
        return [registers[place] for place in self._results]

    def values(self, operands: list[Any], shape: Shape) -> list[Any]:
        """Return the results for arrays so small that new temporaries cost little."""
        return self.run([*operands, *[np.empty(shape, dtype) for dtype in self.temporaries]])

    def write(self, outputs: Sequence[HostArray], operands: list[Any]) -> None:
        """Like `values`, into `outputs`."""
        out = outputs[0]
        if self.ends_in_result and not (self.needs_dense_rows and is_scattered(out)):
            self.run([*operands, *[np.empty(out.shape, dtype) for dtype in self.temporaries]], out)
        else:
            for out, value in zip(outputs, self.values(operands, outputs[0].shape), strict=True):
                out[...] = value


evaluator = lru_cache(maxsize=4096)(Evaluator)


def for_numpy(expression: Expression) -> Expression:
    """Leave to half precision only the steps for which NumPy has loops that do as we do."""
    return through_float32(expression, _has_half_loop)


def _has_half_loop(operation: str, dtype: DType) -> bool:
    if operation in ON_BITS or operation == "cast":
        return True
    is_ufunc = isinstance(OPERATIONS[operation].host_function(dtype), np.ufunc)
    return dtype == float16 and (is_ufunc or operation == "pow")


def _with_copies(expression: Expression, spread: tuple[int, ...]) -> tuple[list[Step], list[int]]:
    """Return the steps and results, with a copy of each of these operands before its first use."""
    first, steps = len(expression.operands), list[Step]()
    numbers = list(range(first))
    for operation, arguments, dtype in expression.steps:
        for argument in arguments:
            if argument in spread and numbers[argument] < first:
                numbers[argument] = first + len(steps)
                steps.append(Step(_SPREAD, (argument,), expression.operands[argument]))
        numbers.append(first + len(steps))
        steps.append(Step(operation, tuple([numbers[a] for a in arguments]), dtype))
    return steps, [numbers[result] for result in expression.results]


def _allocate(
    first: int, steps: list[Step], functions: list[Callable[..., Any]], results: list[int]
) -> tuple[list[DType], list[int]]:
    """Return the dtypes of as few temporaries as will do, and which of them each step writes."""
    last_use = {a: number for number, step in enumerate(steps) for a in step.arguments}
    dtypes: list[DType] = []
    slots: list[int] = []
    idle: list[int] = []
    for number, step in enumerate(steps):
        spent = [
            slots[a - first]
            for a in dict.fromkeys(step.arguments)
            if a >= first and last_use[a] == number and a not in results
        ]
        # Overwriting an argument keeps less in the cache.
        is_real_ufunc = isinstance(functions[number], np.ufunc) and kind_of(step.dtype) != "c"
        is_exact = is_real_ufunc or step.operation == "where"
        usable = [*spent, *reversed(idle)] if is_exact else idle[::-1]
        slot = next((s for s in usable if dtypes[s] == step.dtype), len(dtypes))
        if slot == len(dtypes):
            dtypes.append(step.dtype)
        idle = [s for s in (*idle, *spent) if s != slot]
        slots.append(slot)
    return dtypes, slots


def _positional(function: Callable[..., Any]) -> Callable[..., Any]:
    """Return a function that takes `out` last. Ours get NumPy's usual buffers for their casts."""
    if function in (np.maximum, np.minimum):
        return lambda x1, x2, out: function(x1, x2, out=out)
    if isinstance(function, np.ufunc) or function is copy_block:
        return function
    return partial(_call_quietly, function)


def _call_quietly(function: Callable[..., Any], *arrays: Any) -> None:
    quietly(function, *arrays[:-1], out=arrays[-1])


def _cost(step: Step, given: DType) -> int:
    row = OPERATIONS.get(step.operation)
    if row is None or row.formula or given == float32:  # a formula is many quick calls
        return 1
    is_quick = kind_of(given) == "f" and step.operation in ("exp", "log")
    return _SLOW_STEP if is_half(given) or (row.vector and not is_quick) else 1


def is_plain_arithmetic(step: Step) -> bool:
    """Whether it is quick, and gives the same bits in every one of NumPy's loops."""
    is_real = kind_of(step.dtype) in "iuf" and step.dtype.itemsize >= 4
    return is_real and step.operation in ("add", "subtract", "multiply", "divide", "square")


def is_scattered(out: HostArray) -> bool:
    return out.size > 1 and out.strides[-1] != out.itemsize


def step_function(step: Step) -> Callable[..., Any]:
    if step.operation == "cast":
        return host_math.cast
    if step.operation == "nextafter" and step.dtype == float16:
        return host_math.float16_nextafter
    row = OPERATIONS[step.operation]
    function = row.host_function(step.dtype)
    if (
        step.dtype == float16
        and row.vector
        and isinstance(function, np.ufunc)
        and function.nin == 1
    ):
        return partial(_on_dense_rows, function)
    return function


def _on_dense_rows(function: np.ufunc, x: Any, out: HostArray) -> None:
    """NumPy's vector loops for float16 take no other strides, and its others round otherwise."""
    if x.shape != out.shape or not x.flags.c_contiguous:
        out[...] = x
        x = out
    function(x, out)
