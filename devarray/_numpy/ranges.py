"""Evenly spaced numbers."""

import math
from typing import Any

import numpy as np

from devarray._api import creation, elementwise, manipulation, searching, utility
from devarray._api.data_types import astype
from devarray._array import DeviceArray, as_result
from devarray._array.device_dtypes import nearest_dtype
from devarray._core.ops import dtypes
from devarray._core.ops.dtypes import DType, kind_of
from devarray._core.ops.expression import cast
from devarray._core.quiet import quietly
from devarray._dispatch.checks import as_count, check_shape
from devarray._dispatch.compute import compute
from devarray._dispatch.deferral import fuse
from devarray._dispatch.halves import rounded_to
from devarray._dispatch.operands import as_scalar, promote
from devarray._numpy.arguments import at_least
from devarray._numpy.convention import ArrayLike, Operand, numpy_function
from devarray._numpy.creation import asarray, target_device
from devarray._numpy.numeric_dtypes import numeric_dtype
from devarray._runtime.device import Device, DeviceLike
from devarray._runtime.settings import device_or_default, get_default_device

__all__ = ["arange", "linspace", "logspace", "geomspace"]


@numpy_function
def arange(
    start: Operand = None,
    stop: Operand = None,
    step: Operand = None,
    dtype: Any = None,
    *,
    device: DeviceLike | None = None,
    like: Any = None,
) -> DeviceArray:
    """Return the numbers from `start` up to `stop`, `step` apart. One argument is the `stop`."""
    if start is None and stop is None:
        raise TypeError("arange: give a stop")
    given = (0, start, step) if stop is None else (0 if start is None else start, stop, step)
    first, end, step = bounds = [real_number("arange", 1 if n is None else n) for n in given]
    target = target_device("arange", device, like)
    if dtype is not None and np.dtype(dtype) == dtypes.bool_:
        if creation.count_steps(first, end, step) > 2:
            raise TypeError("arange: there are only two bools to count through")
        return astype(arange(first, end, step, device=target), dtypes.bool_)
    if all(isinstance(n, int) for n in bounds):
        if dtype is not None:
            dtype = numeric_dtype("arange", target, dtype)
        return creation.arange(first, end, step, dtype=dtype, device=target)
    dtype = numeric_dtype("arange", target, dtype)
    creation.count_steps(end, first, step)  # NumPy also refuses a span too long to count backwards
    shape = check_shape("arange", (creation.count_steps(first, end, step),), dtype)
    # As in NumPy, the true step is the difference of the first two elements, once they are cast.
    origin = as_scalar("arange", first if shape[0] else 0, dtype)
    second = as_scalar("arange", first + step, dtype) if shape[0] > 1 else origin
    working = dtypes.working_float(dtype)
    origin, second = working.type(origin), working.type(second)
    values = creation.progression(shape, origin, quietly(np.subtract, second, origin))
    return compute(target, cast(values, dtype), shape)


def real_number(function: str, value: Any) -> Any:
    """Return a scalar or a 0-d array as Python's int or float."""
    if isinstance(value, (DeviceArray, np.generic)) and value.size == 1:
        value = value.item()
    if not isinstance(value, (int, float)):
        raise TypeError(f"{function}: expected a real number, not a {type(value).__name__}")
    return value


@numpy_function
def linspace(
    start: Operand,
    stop: Operand,
    num: int = 50,
    endpoint: bool = True,
    retstep: bool = False,
    dtype: Any = None,
    axis: int = 0,
    *,
    device: DeviceLike | None = None,
) -> Any:
    """Return `num` evenly spaced values between two numbers, or two arrays of them."""
    target, count = device_or_default(device), as_count("linspace", "num", num)
    working = _floating_dtype("linspace", target, start, stop)
    dtype = numeric_dtype("linspace", target, dtype, working)
    are_numbers = not isinstance(start, DeviceArray) and not isinstance(stop, DeviceArray)
    if are_numbers and dtypes.real_dtype(working) == dtypes.float64 and not retstep:
        line = creation.linspace(start, stop, count, dtype=dtype, device=target, endpoint=endpoint)
        return manipulation.moveaxis(line, 0, axis) if axis else line
    first, last = (
        asarray(end, dtypes.working_float(working), device=target) for end in (start, stop)
    )
    line, step = _spaced(first, last, count, count - bool(endpoint))
    if endpoint and count > 1:
        line[-1, ...] = last
    if kind_of(dtype) in dtypes.INTEGER:
        line = elementwise.floor(line)
    line = manipulation.moveaxis(astype(line, dtype, copy=False), 0, axis)
    return (
        (line, rounded_to(step, working) if count > bool(endpoint) else step) if retstep else line
    )


def _floating_dtype(function: str, device: Device, *ends: Any) -> DType:
    dtype = promote(function, device, *ends)
    return dtype if kind_of(dtype) in dtypes.FLOATING else nearest_dtype(device, dtypes.float64)


@fuse
def _spaced(
    first: DeviceArray, last: DeviceArray, count: int, intervals: int
) -> tuple[DeviceArray, DeviceArray]:
    span, device = last - first, first._device
    places = creation.arange(count, dtype=span.dtype, device=device)
    places = manipulation.reshape(places, (count,) + (1,) * span.ndim)
    if intervals <= 0:
        return places * span + first, as_result(creation.full((), math.nan, device=device))
    step = span / intervals
    # A step may underflow although its multiples do not.
    return searching.where(step == 0, places / intervals * span, places * step) + first, step


@numpy_function
def logspace(
    start: Operand,
    stop: Operand,
    num: int = 50,
    endpoint: bool = True,
    base: Operand = 10.0,
    dtype: Any = None,
    axis: int = 0,
) -> DeviceArray:
    """Return `base` to the powers that `linspace` gives."""
    if getattr(base, "ndim", 0):
        ndim = max(getattr(x, "ndim", 0) for x in (start, stop, base))
        start, stop, base = (at_least(asarray(x), ndim) for x in (start, stop, base))
        base = manipulation.expand_dims(base, axis)
    powers = elementwise.pow(base, linspace(start, stop, num, endpoint, axis=axis))
    return asarray(powers, dtype)


@numpy_function
def geomspace(
    start: ArrayLike,
    stop: ArrayLike,
    num: int = 50,
    endpoint: bool = True,
    dtype: Any = None,
    axis: int = 0,
) -> DeviceArray:
    """Return `num` values from `start` to `stop`, each a constant multiple of the one before."""
    if utility.any((start == 0) | (stop == 0)):
        raise ValueError("geomspace: a geometric sequence cannot start or stop at zero")
    device = get_default_device()
    asked = numeric_dtype("geomspace", device, dtype)
    working = _floating_dtype("geomspace", device, start, stop, asked)
    # Turned to start on the positive real axis, the sequence crosses no cut of the logarithm.
    direction = elementwise.sign(astype(start, working))
    first, last = start / direction, stop / direction
    line: DeviceArray = logspace(elementwise.log10(first), elementwise.log10(last), num, endpoint)
    if endpoint:
        line[-1:] = last
    line[:1] = first
    return manipulation.moveaxis(asarray(line * direction, dtype), 0, axis)
