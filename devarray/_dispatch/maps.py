"""Element-wise calls: check, promote, broadcast, and then run or defer.

A call is planned at two levels. Here the function and its arguments' dtypes give a typed
expression, which is cached. The engine's plan for that expression then turns layouts into a launch.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from math import prod
from typing import Any

import numpy as np

from devarray._array import DeviceArray, wrap_result
from devarray._array.array import Operator
from devarray._core.engine import MapPlan
from devarray._core.memory.layout import Shape
from devarray._core.memory.view import View
from devarray._core.ops.dtypes import DType
from devarray._core.ops.expression import Expression, Slot, lower
from devarray._core.plans import MOST_PLANS
from devarray._dispatch.checks import broadcast_shape, require_broadcast, require_writable
from devarray._dispatch.deferral import defer, defer_update, has_pending, ready, write
from devarray._dispatch.deferral.policy import MIDDLING, fusing, is_costly, is_large
from devarray._dispatch.operands import SCALARS, as_operands, as_scalar, promotion_key
from devarray._dispatch.recipes import Argument, Recipe, table_row
from devarray._runtime.device import Device
from devarray._runtime.settings import get_default_device

_PAIR = ("x1", "x2")
_PYTHON_NUMBERS = {kind: (promotion_key(kind()),) for kind in (int, float, complex)}


@dataclass(frozen=True, slots=True)
class _Plan:
    engine_plan: MapPlan
    expression: Expression
    dtype: DType
    # What stands for each operand of the expression: an argument, or a constant.
    sources: tuple[Any, ...]
    run_alike: Callable[..., View] | None  # if the operands are just the arguments, all arrays


@lru_cache(maxsize=MOST_PLANS)
def _plan(function: str, recipe: Recipe, device: Device, *types: Any) -> _Plan:
    """Each of `types` is an array's dtype, or a 1-tuple of a scalar's promotion key."""
    arguments = [
        Argument(number, t[0], False) if isinstance(t, tuple) else Argument(number, t, True)
        for number, t in enumerate(types)
    ]
    value = recipe(function, device, *arguments)
    expression, sources = lower([value])
    arrays = [argument.number for argument in arguments if argument.is_array]
    in_order = [s.number if isinstance(s, Slot) else None for s in sources] == arrays
    engine_plan = device._engine.plan_map(expression)
    run_alike = engine_plan.run_alike if in_order and len(arrays) == len(types) <= 3 else None
    return _Plan(engine_plan, expression, value.dtype, tuple(sources), run_alike)


def unary(function: str, x: Any) -> DeviceArray:
    """Do as `apply`, with fewer steps for a small array."""
    if type(x) is DeviceArray and not fusing:
        view, device = x._contents, x._device
        is_small = view.size < device._deferred_from and isinstance(view, View)
        if is_small and (run := _plan(function, table_row, device, view.dtype).run_alike):
            return wrap_result(device, run(view))
    return apply(function, (x,), ("x",))


def binary(function: str, x1: Any, x2: Any) -> DeviceArray:
    """Do as `apply`, with fewer steps for an array and another, or a Python number."""
    x, other = (x1, x2) if type(x1) is DeviceArray else (x2, x1)
    if type(x) is not DeviceArray or fusing:
        return apply(function, (x1, x2))
    view, device = x._contents, x._device
    if view.size >= device._deferred_from or (view.size >= MIDDLING and _is_put_off(x)):
        return _large_binary(function, x, x1, x2)
    if not isinstance(view, View):
        pass
    elif (key := _PYTHON_NUMBERS.get(type(other))) is not None:
        if x is x1:
            plan = _plan(function, table_row, device, view.dtype, key)
            number = as_scalar(function, other, plan.sources[1].dtype)
            return wrap_result(device, plan.engine_plan.run_with_scalar(view, number))
        plan = _plan(function, table_row, device, key, view.dtype)
        operands = as_scalar(function, other, plan.sources[0].dtype), view
        return wrap_result(device, plan.engine_plan.run(view.shape, operands, None))
    elif (
        type(other) is DeviceArray
        and other._device is device
        and isinstance(second := other._contents, View)
    ):
        is_alike = view.shape == second.shape
        shape = view.shape if is_alike else broadcast_shape(function, view.shape, second.shape)
        plan = _plan(function, table_row, device, view.dtype, second.dtype)
        if plan.run_alike and is_alike:
            return wrap_result(device, plan.run_alike(view, second))
        if plan.run_alike and prod(shape) < device._deferred_from:
            return wrap_result(device, plan.engine_plan.run(shape, (view, second), None))
    return apply(function, (x1, x2))


def _is_put_off(x: DeviceArray) -> bool:
    return has_pending((x,)) or is_costly(x._device, x._contents)


def _large_binary(function: str, large: DeviceArray, x1: Any, x2: Any) -> DeviceArray:
    device, data, other = large._device, large._contents, x2 if large is x1 else x1
    own, shape, key = data.dtype, data.shape, _PYTHON_NUMBERS.get(type(other))
    if key is not None:
        plan = _plan(function, table_row, device, *((own, key) if large is x1 else (key, own)))
        operands = _operands(function, plan, (x1, x2))
    elif type(other) is DeviceArray and other._device is device and other._contents.shape == shape:
        plan = _plan(function, table_row, device, x1._contents.dtype, x2._contents.dtype)
        operands = [x1, x2] if plan.run_alike else _operands(function, plan, (x1, x2))
    else:
        return apply(function, (x1, x2))
    result = defer(device, plan.expression, shape, operands)
    return apply(function, (x1, x2)) if result is None else result


def ternary(
    function: str, recipe: Recipe, names: Sequence[str], x1: Any, x2: Any, x3: Any
) -> DeviceArray:
    """Do as `apply`, with fewer steps for small arrays of one shape."""
    if type(x1) is type(x2) is type(x3) is DeviceArray and not fusing:
        a, b, c, device = x1._contents, x2._contents, x3._contents, x1._device
        if (
            device is x2._device is x3._device
            and a.shape == b.shape == c.shape
            and a.size < device._deferred_from
            and isinstance(a, View)
            and isinstance(b, View)
            and isinstance(c, View)
            and (run := _plan(function, recipe, device, a.dtype, b.dtype, c.dtype).run_alike)
        ):
            return wrap_result(device, run(a, b, c))
    return apply(function, (x1, x2, x3), names, recipe)


def quick_operator(function: str, otherwise: Operator) -> Operator:
    """Return an operator that takes two small arrays of one shape itself, which saves two calls."""

    def operator(x1: DeviceArray, x2: Any, /) -> DeviceArray:
        if type(x1) is DeviceArray is type(x2) and not fusing:
            first, second, device = x1._contents, x2._contents, x1._device
            if (
                device is x2._device
                and first.shape == second.shape
                and MIDDLING > first.size < device._deferred_from
                and isinstance(first, View)
                and isinstance(second, View)
            ):
                run = _plan(function, table_row, device, first.dtype, second.dtype).run_alike
                if run:
                    return wrap_result(device, run(first, second))
            elif first.size >= device._deferred_from:
                return _large_binary(function, x1, x1, x2)
        elif type(x2) is float:
            return binary(function, x1, x2)
        return otherwise(x1, x2)

    return operator


def apply(
    function: str,
    arguments: tuple[Any, ...],
    names: Sequence[str] = _PAIR,
    recipe: Recipe = table_row,
) -> DeviceArray:
    """Return a function of arrays, scalars and whatever else may stand for an array.

    `names` are what errors call the arguments.
    """
    device, shape, plan, arguments = _prepare(function, arguments, names, recipe)
    operands = _operands(function, plan, arguments)
    size = prod(shape) if plan.expression.steps else 0
    may_defer = size and (is_large(device, size) or has_pending(operands))
    if may_defer and (result := defer(device, plan.expression, shape, operands)) is not None:
        return result
    return wrap_result(device, plan.engine_plan.run(shape, ready(operands), None))


def apply_named(function: str, **arguments: object) -> DeviceArray:
    return apply(function, tuple(arguments.values()), tuple(arguments))


def apply_in_place(
    function: str, x1: DeviceArray, x2: Any, recipe: Recipe = table_row
) -> DeviceArray:
    """Store a function of two arguments in the first."""
    if type(x1) is DeviceArray is type(x2) and x1._writable:
        first, second, device = x1._contents, x2._contents, x1._device
        is_alike = device is x2._device and first.shape == second.shape
        if is_alike and isinstance(first, View) and isinstance(second, View):
            plan = _plan(function, recipe, device, first.dtype, second.dtype)
            if plan.run_alike and plan.dtype is first.dtype and not first.may_overlap(second):
                plan.engine_plan.update(first, second)
                return x1
    elif type(x1) is DeviceArray and x1._writable and (key := _PYTHON_NUMBERS.get(type(x2))):
        first = x1._contents
        if recipe is table_row and isinstance(first, View):
            plan = _plan(function, recipe, x1._device, first.dtype, key)
            if plan.dtype is first.dtype:
                plan.engine_plan.update(first, as_scalar(function, x2, plan.sources[1].dtype))
                return x1
    device, shape, plan, arguments = _prepare(function, (x1, x2), _PAIR, recipe)
    if shape != x1.shape:
        require_broadcast(function, shape, x1.shape)
    if plan.dtype != x1.dtype:
        require_storable_in_place(function, plan.dtype, x1.dtype)
    operands = _operands(function, plan, arguments)
    if isinstance(x1._contents, View) or not defer_update(x1, plan.expression, operands):
        require_writable(function, x1)
        write(device, plan.expression, x1._view, operands)
    return x1


def apply_into(
    function: str, arguments: tuple[Any, ...], out: DeviceArray, recipe: Recipe = table_row
) -> bool:
    """Store a result in `out` if that has its device, shape and dtype, and tell whether it has."""
    device, shape, plan, arguments = _prepare(function, arguments, _PAIR[: len(arguments)], recipe)
    if device is not out._device or (shape, plan.dtype) != (out.shape, out.dtype):
        return False
    require_writable(function, out)
    write(device, plan.expression, out._view, _operands(function, plan, arguments))
    return True


def require_storable_in_place(function: str, result: DType, target: DType) -> None:
    if not np.can_cast(result, target, "same_kind"):
        raise TypeError(
            f"{function}: the result is {result}, which cannot be stored in place as {target}; "
            "assign it to a new name, or convert with astype()"
        )


def _prepare(
    function: str, arguments: tuple[Any, ...], names: Sequence[str], recipe: Recipe
) -> tuple[Device, Shape, _Plan, tuple[Any, ...]]:
    """Return a call's device, shape and plan, and its arguments as arrays and scalars."""
    device: Device | None = None
    shape: Shape = ()
    types: list[Any] = []
    for argument in arguments:
        if isinstance(argument, DeviceArray) and (device is None or argument._device is device):
            described = argument._contents
            own = described.shape
            if device is None:
                device, shape = argument._device, own
            elif own != shape:
                shape = broadcast_shape(function, shape, own)
            types.append(described.dtype)
        elif isinstance(argument, SCALARS):
            types.append((promotion_key(argument),))
        else:  # host data to bring in, or a mistake to name
            named = dict(zip(names, arguments, strict=True))
            return _prepare(function, tuple(as_operands(function, **named)[1]), names, recipe)
    device = device or get_default_device()
    return device, shape, _plan(function, recipe, device, *types), arguments


def _operands(function: str, plan: _Plan, arguments: Sequence[Any]) -> list[Any]:
    """Return an array or a scalar for each operand of the plan's expression."""
    operands = []
    for source in plan.sources:
        if type(source) is not Slot:
            operands.append(source)
        elif isinstance(argument := arguments[source.number], DeviceArray):
            operands.append(argument)
        else:
            operands.append(as_scalar(function, argument, source.dtype))
    return operands
