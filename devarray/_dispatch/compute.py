"""Running terms through a device's primitives: broadcasting, empty arrays and overlap."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

from devarray._array import DeviceArray, wrap_result
from devarray._core.engine import MapPlan, Reduction
from devarray._core.memory.layout import Shape, reduced_shape
from devarray._core.memory.results import new_result, order_of, result_in_order
from devarray._core.memory.view import View
from devarray._core.ops.dtypes import DType, Scalar
from devarray._core.ops.expression import Operand, Term, Value, cast, conversion, lower
from devarray._core.plans import MOST_PLANS
from devarray._dispatch.checks import check_shape
from devarray._runtime.device import Device


def new_view(function: str, device: Device, shape: Shape, dtype: DType) -> View:
    """Allocate a result whose shape was worked out from the arguments, and so may be too big."""
    return new_result(device._context, check_shape(function, shape, dtype), dtype)


def compute(device: Device, value: Value, shape: Shape) -> DeviceArray:
    """Return a new array of `value`, whose operands broadcast to `shape`."""
    expression, operands = lower([value])
    return wrap_result(device, device._engine.plan_map(expression).run(shape, operands, None))


def assign(device: Device, target: View, value: Value) -> None:
    """Write `value`, cast and broadcast, as if its operands had been copied first."""
    operands: Sequence[Any] = (value,)
    if isinstance(value, Term):
        expression, operands = lower([cast(value, target.dtype)])
    elif isinstance(value, View) and value.dtype == target.dtype and value.same_elements(target):
        target.storage.live_block()
        return  # as in the second half of `x[key] += y`
    else:
        expression = conversion(value.dtype, target.dtype)
    overwrite(device, device._engine.plan_map(expression), target, operands)


def overwrite(device: Device, plan: MapPlan, target: View, operands: Sequence[Operand]) -> None:
    """Run a plan into `target`, as if its operands had been copied first."""
    if target.size == 0:
        return
    for number, operand in enumerate(operands):
        if (
            operand is not target
            and isinstance(operand, View)
            and operand.may_overlap(target)
            and not operand.same_elements(target)
        ):
            operands = [*operands[:number], copied(device, operand), *operands[number + 1 :]]
    plan.run(target.shape, operands, target)


def filled(device: Device, shape: Shape, value: Scalar | View, out: View | None = None) -> View:
    """Return a new array, or `out`, full of one value, which is a scalar or is 0-d."""
    return _copying(device, value.dtype)(shape, (value,), out)


@lru_cache(maxsize=MOST_PLANS)
def _copying(device: Device, dtype: DType) -> Callable[..., View]:
    return device._engine.plan_map(conversion(dtype, dtype)).run


def apart_from(device: Device, view: View, target: View) -> View:
    """Return `view`, or a copy of it if writing to `target` could change it."""
    return copied(device, view) if view.may_overlap(target) else view


def copied(device: Device, view: View, dtype: DType | None = None) -> View:
    """Return a row-major copy, cast to `dtype` if that is given."""
    out = device._context.empty(view.shape, view.dtype if dtype is None else dtype)
    assign(device, out, view)
    return out


def contiguous(device: Device, view: View, dtype: DType | None = None) -> View:
    """Like `copied`, but return `view` itself if it will do."""
    if view.contiguous and (dtype is None or dtype == view.dtype):
        return view
    return copied(device, view, dtype)


def taking_after(device: Device, result: View, *models: View) -> View:
    """Return a result in the order of memory that `models` agree on, or else row-major."""
    axes = order_of(models) if result.ndim > 1 else None
    if (result if axes is None else result.permute(axes)).contiguous:
        return result
    out = result_in_order(device._context, result.shape, result.dtype, axes)
    assign(device, out, result)
    return out


def reshaped(device: Device, view: View, shape: Shape) -> View:
    """Return a view in another shape, of a copy if the layout needs one."""
    return view.try_reshape(shape) or copied(device, view).reshape(shape)


def reduce(
    device: Device,
    reduction: Reduction,
    value: Value,
    shape: Shape,
    axes: Sequence[int],
    keepdims: bool = False,
) -> DeviceArray:
    """Reduce `value` over `axes`. Only a sum or a product may be over no elements."""
    expression, operands = lower([value])
    out = device._engine.plan_reduce(reduction, expression).run(shape, operands, axes)
    return wrap_result(device, with_axes(out, shape, axes) if keepdims else out)


def with_axes(reduced: View, shape: Shape, axes: Sequence[int]) -> View:
    """Put the reduced `axes` of `shape` back, at length 1."""
    return reduced.reshape(reduced_shape(shape, axes, True))
