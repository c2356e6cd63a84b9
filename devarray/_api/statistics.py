"""Reductions and cumulative functions."""

import builtins
from collections.abc import Callable, Sequence
from functools import lru_cache
from math import nan
from math import prod as product
from typing import Literal

from devarray._array import DeviceArray, wrap
from devarray._array.device_dtypes import device_dtype
from devarray._array.host_data import refuse_complex_to_real
from devarray._core.engine import Accumulation
from devarray._core.memory.layout import Shape, inverse_permutation
from devarray._core.memory.results import order_of
from devarray._core.memory.scratch import scratch_bytes
from devarray._core.memory.view import View
from devarray._core.ops import dtypes
from devarray._core.ops.dtypes import DType, DTypeLike, kind_of
from devarray._core.ops.expression import Slot, Value, cast, lower, term
from devarray._core.plans import MOST_PLANS
from devarray._dispatch.buffer import Buffer
from devarray._dispatch.checks import Axes, normalize_axes, normalize_axis
from devarray._dispatch.compute import assign, new_view, reduce, reshaped
from devarray._dispatch.conversion import convert
from devarray._dispatch.halves import rounded_to
from devarray._dispatch.matrices import floating_dtype
from devarray._dispatch.operands import as_array, as_scalar
from devarray._dispatch.reductions import reduce_array
from devarray._dispatch.running_products import (
    may_have_left_the_range,
    rescaled_running_products,
    truly_left_the_range,
)
from devarray._dispatch.workspace import open_scratch
from devarray._runtime.device import Device


def sum(
    x: DeviceArray, /, *, axis: Axes = None, dtype: DTypeLike | None = None, keepdims: bool = False
) -> DeviceArray:
    """Return sums. Bools and integers widen to 64 bits; floats are summed pairwise or better."""
    x = as_array("sum", x)
    axes = normalize_axes("sum", axis, x.ndim)
    return reduce_array("sum", x, axes, keepdims, accumulator_dtype("sum", x, dtype))


def prod(
    x: DeviceArray, /, *, axis: Axes = None, dtype: DTypeLike | None = None, keepdims: bool = False
) -> DeviceArray:
    """Return products. Bools and integers widen to 64 bits; for floats it waits for the device."""
    x = as_array("prod", x)
    axes = normalize_axes("prod", axis, x.ndim)
    if dtypes.is_half(dtype := accumulator_dtype("prod", x, dtype)):
        factors = convert("prod", x, dtype, None, None)
        return rounded_to(prod(factors, axis=axes, dtype=dtypes.float32, keepdims=keepdims), dtype)
    result = reduce_array("prod", x, axes, keepdims, dtype)
    if kind_of(dtype) not in dtypes.FLOATING:
        return result
    device, out = x._device, result._view
    if (
        x.size > 2 * out.size
        and may_have_left_the_range(device, out, x._view)
        and not truly_left_the_range(device, out, x._view, axes)
    ):
        rows = x._view.permute([*(a for a in range(x.ndim) if a not in axes), *sorted(axes)])
        running = device._context.empty((out.size, x.size // out.size, 1), out.dtype)
        rescaled_running_products(device, running, reshaped(device, rows, running.shape))
        assign(device, out.reshape((out.size, 1)), running.select(1, running.shape[1] - 1))
    return result


def accumulator_dtype(function: str, x: DeviceArray, dtype: DTypeLike | None) -> DType:
    if dtype is None:
        return dtypes.TRAITS[x._contents.dtype].accumulator
    dtype = device_dtype(function, x._device, dtype)
    refuse_complex_to_real(function, x.dtype, dtype)
    return dtype


def max(x: DeviceArray, /, *, axis: Axes = None, keepdims: bool = False) -> DeviceArray:
    """Return the largest elements, or NaN where there is one."""
    return _extreme("max", x, axis, keepdims)


def min(x: DeviceArray, /, *, axis: Axes = None, keepdims: bool = False) -> DeviceArray:
    """Return the smallest elements, or NaN where there is one."""
    return _extreme("min", x, axis, keepdims)


def _extreme(
    function: Literal["min", "max"], x: DeviceArray, axis: Axes, keepdims: bool
) -> DeviceArray:
    x = as_array(function, x)
    axes = normalize_axes(function, axis, x.ndim)
    require_elements(function, x.shape, axes)
    return reduce_array(function, x, axes, keepdims)


def require_elements(function: str, shape: Shape, axes: Sequence[int]) -> None:
    if 0 in shape and any(shape[axis] == 0 for axis in axes):
        raise ValueError(f"{function}: an array of shape {shape} has no elements to choose from")


def mean(x: DeviceArray, /, *, axis: Axes = None, keepdims: bool = False) -> DeviceArray:
    """Return means, in the default floating dtype for bools and integers. Of nothing, NaN."""
    x = as_array("mean", x)
    return rounded_to(_mean(x, normalize_axes("mean", axis, x.ndim), keepdims), x.dtype)


def _mean(x: DeviceArray, axes: tuple[int, ...], keepdims: bool) -> DeviceArray:
    dtype = floating_dtype(x)
    divide = _division(x._device, dtype, product(map(x.shape.__getitem__, axes)))
    return reduce_array("sum", x, axes, keepdims, dtype, finish=divide)


def var(
    x: DeviceArray,
    /,
    *,
    axis: Axes = None,
    correction: float = 0.0,
    keepdims: bool = False,
    ddof: float = 0,
) -> DeviceArray:
    """Return variances, found in two passes. NaN unless the count exceeds `correction`.

    `ddof` is NumPy's name for it, which xarray uses.
    """
    x = as_array("var", x)
    return rounded_to(_variance("var", x, axis, correction, ddof, keepdims), x.dtype)


def std(
    x: DeviceArray,
    /,
    *,
    axis: Axes = None,
    correction: float = 0.0,
    keepdims: bool = False,
    ddof: float = 0,
) -> DeviceArray:
    """Return standard deviations, the square roots of `var`."""
    x = as_array("std", x)
    variance = _variance("std", x, axis, correction, ddof, keepdims)
    assign(variance._device, variance._view, term("sqrt", variance._view))
    return rounded_to(variance, x.dtype)


def _variance(
    function: str, x: DeviceArray, axis: Axes, correction: float, ddof: float, keepdims: bool
) -> DeviceArray:
    axes = normalize_axes(function, axis, x.ndim)
    if ddof:
        if correction:
            raise ValueError(f"{function}: give correction or ddof, not both")
        correction = ddof
    if not hasattr(correction, "__float__"):
        name = "ddof" if ddof else "correction"
        raise TypeError(f"{function}: {name} must be a number, not {type(correction).__name__}")
    x._view  # noqa: B018 (two passes are quicker over stored elements)
    return variance_about(x, _mean(x, axes, keepdims=True), axes, float(correction), keepdims)


def variance_about(
    x: DeviceArray, centre: DeviceArray, axes: tuple[int, ...], correction: float, keepdims: bool
) -> DeviceArray:
    """Return variances in the precision of `centre`, which is floating and broadcasts to `x`."""
    means = centre._view
    squares = squared_magnitude(term("subtract", cast(x._view, means.dtype), means))
    total = reduce(x._device, "sum", squares, x.shape, axes, keepdims)
    count = product(map(x.shape.__getitem__, axes)) - correction
    _division(x._device, total.dtype, count)(total._view)
    return total


def squared_magnitude(value: Value) -> Value:
    if kind_of(value.dtype) != "c":
        return term("square", value)
    return term("add", term("square", term("real", value)), term("square", term("imag", value)))


@lru_cache(maxsize=MOST_PLANS)
def _division(device: Device, dtype: DType, count: float) -> Callable[[View], object]:
    """Return a function that divides sums in place."""
    if kind_of(dtype) == "c":
        # Each part by itself, so that a NaN in one does not spoil the other.
        divide_part = _division(device, dtypes.real_dtype(dtype), count)
        return lambda sums: [divide_part(sums.component(part)) for part in (0, 1)]
    expression, _ = lower([term("divide", Slot(0, dtype), Slot(1, dtype))])
    divide = device._engine.plan_map(expression).update
    divisor = as_scalar("mean", float(count) if count > 0 else nan, dtype)
    return lambda sums: divide(sums, divisor)


def cumulative_sum(
    x: DeviceArray,
    /,
    *,
    axis: int | None = None,
    dtype: DTypeLike | None = None,
    include_initial: bool = False,
    workspace: Buffer | None = None,
) -> DeviceArray:
    """Return running sums along `axis`, which only a 1-D array may omit. They widen as in `sum`."""
    return _cumulative("cumulative_sum", "sum", x, axis, dtype, include_initial, workspace)


def cumulative_sum_bytes(x: DeviceArray, axis: int | None, dtype: DTypeLike | None) -> int:
    """Return the workspace that `cumulative_sum` needs."""
    dtype, shape = accumulator_dtype("cumulative_sum", x, dtype), x.shape or (1,)
    lines = _scan_shape(shape, _scan_axis("cumulative_sum", shape, axis))
    working = dtypes.working_float(dtype)
    unrounded = 0 if working == dtype else scratch_bytes(x.size, working)
    return unrounded + x._device._engine.scan_scratch_bytes(lines, working) if x.size else 0


def cumulative_prod(
    x: DeviceArray,
    /,
    *,
    axis: int | None = None,
    dtype: DTypeLike | None = None,
    include_initial: bool = False,
) -> DeviceArray:
    """Return running products along `axis`, which only a 1-D array may omit. See `prod`."""
    return _cumulative("cumulative_prod", "prod", x, axis, dtype, include_initial)


def _cumulative(
    function: str,
    accumulation: Accumulation,
    x: DeviceArray,
    axis: int | None,
    dtype: DTypeLike | None,
    include_initial: bool,
    workspace: Buffer | None = None,
) -> DeviceArray:
    x = as_array(function, x)
    device, dtype = x._device, accumulator_dtype(function, x, dtype)
    shape = x.shape or (1,)
    axis = _scan_axis(function, shape, axis)
    if x.ndim > 1 and workspace is None and (order := order_of([x._view])):  # as it lies in memory
        turned = wrap(device, x._view.permute(order))
        y = _cumulative(function, accumulation, turned, order.index(axis), dtype, include_initial)
        return wrap(device, y._view.permute(inverse_permutation(order)))
    outer, length, inner = lines = _scan_shape(shape, axis)
    scratch = open_scratch(function, workspace, lambda: cumulative_sum_bytes(x, axis, dtype), x)
    extra = int(bool(include_initial))
    out = new_view(function, device, (*shape[:axis], length + extra, *shape[axis + 1 :]), dtype)
    assign(device, out.slice(axis, 0, extra), dtype.type(accumulation == "prod"))
    if x.size:
        running = out.reshape((outer, length + extra, inner)).slice(1, extra, None)
        source, is_half = x._view.try_reshape(lines), dtypes.is_half(dtype)
        if source is None or (is_half and x.dtype != dtype):  # gather them where the results go
            assign(device, out.slice(axis, extra, None), x._view)
            source = running
        totals = scratch.empty(lines, dtypes.float32) if is_half else running
        device._engine.scan(accumulation, totals, source, scratch)
        if (
            accumulation == "prod"
            and length > 2
            and may_have_left_the_range(device, totals, x._view)
        ):
            rescaled_running_products(device, totals, reshaped(device, x._view, lines))
        if is_half:
            assign(device, running, totals)
    return wrap(device, out)


def _scan_axis(function: str, shape: Shape, axis: int | None) -> int:
    if axis is None and len(shape) > 1:
        raise ValueError(f"{function}: x has shape {shape}, so axis must be given")
    return normalize_axis(function, 0 if axis is None else axis, builtins.max(len(shape), 1))


def _scan_shape(shape: Shape, axis: int) -> tuple[int, int, int]:
    return product(shape[:axis]), product(shape[axis : axis + 1]), product(shape[axis + 1 :])
