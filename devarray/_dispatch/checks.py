"""Checks on shapes, axes and dtypes. Each takes the calling function's name, for its message."""

import operator
from collections.abc import Sequence
from functools import lru_cache
from math import prod
from typing import Any, SupportsIndex

from numpy.exceptions import AxisError

from devarray._array import DeviceArray
from devarray._core.memory.layout import MAX_DIMENSIONS, MAX_SIZE, Shape
from devarray._core.memory.view import View
from devarray._core.ops import dtypes
from devarray._core.ops.dtypes import DType, kind_of

Axes = int | Sequence[int] | None
ShapeLike = SupportsIndex | Sequence[SupportsIndex]

CASTINGS = ("no", "equiv", "safe", "same_kind", "unsafe")

_SURELY_SMALL = 1 << 29  # along each of two axes, for any dtype
_ALL_AXES = [tuple(range(ndim)) for ndim in range(MAX_DIMENSIONS + 1)]
_KIND_NAMES = {"b": "bool", "i": "integer", "u": "integer", "f": "real floating", "c": "complex"}


def as_integer(function: str, name: str, value: Any) -> int:
    try:
        return operator.index(value)
    except TypeError:
        raise TypeError(f"{function}: {name} must be an integer, not {_describe(value)}") from None


def as_count(function: str, name: str, value: Any) -> int:
    if (count := as_integer(function, name, value)) < 0:
        raise ValueError(f"{function}: {name} is {count}, but must not be negative")
    return count


def as_integers(function: str, name: str, values: Any) -> tuple[int, ...]:
    """Accept one integer or a sequence of them."""
    if isinstance(values, (tuple, list, range)) or getattr(values, "ndim", 0) == 1:
        try:
            return tuple(map(operator.index, values))
        except TypeError:
            return tuple([as_integer(function, name, value) for value in values])  # to name it
    return (as_integer(function, name, values),)


def _describe(value: object) -> str:
    if isinstance(value, DeviceArray):
        return f"an array of {value.dtype} with shape {value.shape}"
    return type(value).__name__


def normalize_axis(function: str, axis: int, ndim: int) -> int:
    if type(axis) is not int:
        axis = as_integer(function, "axis", axis)
    if not -ndim <= axis < ndim:
        raise AxisError(f"{function}: axis {axis} is out of range for {ndim} dimensions")
    return axis % ndim


def normalize_axes(function: str, axes: Axes, ndim: int) -> tuple[int, ...]:
    """Return distinct, non-negative axes in the order given. None means all."""
    if axes is None:
        return _ALL_AXES[ndim]
    if type(axes) is int:
        return (normalize_axis(function, axes, ndim),)
    given = as_integers(function, "axis", axes)
    normalized = tuple([normalize_axis(function, axis, ndim) for axis in given])
    if len(set(normalized)) < len(normalized):
        raise ValueError(f"{function}: an axis is repeated in {given}")
    return normalized


def normalize_shape(function: str, shape: Any, dtype: DType) -> Shape:
    return check_shape(function, as_integers(function, "shape", shape), dtype)


def check_shape(function: str, shape: Shape, dtype: DType) -> Shape:
    """Return `shape` if an array of `dtype` can have it."""
    if 0 < len(shape) < 3 and 0 <= shape[0] < _SURELY_SMALL and 0 <= shape[-1] < _SURELY_SMALL:
        return shape
    if len(shape) > MAX_DIMENSIONS:
        raise ValueError(
            f"{function}: {len(shape)} dimensions are over the limit, {MAX_DIMENSIONS}"
        )
    if shape and min(shape) < 0:
        raise ValueError(f"{function}: shape {shape} has a negative length")
    if (prod(shape) or prod(filter(None, shape))) * dtype.itemsize > MAX_SIZE:
        raise ValueError(f"{function}: shape {shape} of {dtype} is too big for a 64-bit size")
    return shape


@lru_cache(maxsize=1024)
def broadcast_shape(function: str, *shapes: Shape) -> Shape:
    ndim = max(map(len, shapes), default=0)
    result = [1] * ndim
    for shape in shapes:
        for axis, extent in enumerate(shape, start=ndim - len(shape)):
            if result[axis] == 1:
                result[axis] = extent
            elif extent not in (1, result[axis]):
                listed = " and ".join(map(str, shapes))
                raise ValueError(f"{function}: shapes {listed} cannot be broadcast together")
    return check_shape(function, tuple(result), dtypes.uint8)


def require_broadcast(function: str, shape: Shape, target: Shape) -> None:
    """Check that `shape` broadcasts to `target` without changing it."""
    if len(shape) > len(target) or any(
        extent not in (1, wanted) for extent, wanted in zip(shape[::-1], target[::-1], strict=False)
    ):
        raise ValueError(f"{function}: shape {shape} does not broadcast to shape {target}")


def fitted(function: str, source: View, shape: Shape) -> View:
    """Check that `source` broadcasts to `shape`, once leading axes of length 1 are dropped."""
    if source.shape != shape:
        while source.ndim > len(shape) and source.shape[0] == 1:
            source = source.select(0, 0)
        require_broadcast(function, source.shape, shape)
    return source


def require_ndim(function: str, name: str, shape: Shape, ndim: int) -> None:
    if len(shape) != ndim:
        raise ValueError(f"{function}: {name} has shape {shape}, but must be {ndim}-D")


def require_axes(function: str, name: str, shape: Shape, least: int) -> None:
    if len(shape) < least:
        raise ValueError(f"{function}: {name} has shape {shape}, but needs at least {least} axes")


def require_kind(function: str, dtype: DType, kinds: str, name: str = "x") -> None:
    if kind_of(dtype) not in kinds:
        accepted = " or ".join(dict.fromkeys(_KIND_NAMES[kind] for kind in kinds))
        raise TypeError(
            f"{function}: {name} has dtype {dtype}, but must be {accepted}; convert with astype()"
        )


def require_choice(function: str, name: str, value: object, choices: tuple[object, ...]) -> None:
    if not isinstance(value, (str, int, float, type(None))) or value not in choices:
        listed = ", ".join(map(repr, choices))
        raise ValueError(f"{function}: {name} is {value!r}, but must be one of {listed}")


def require_writable(function: str, x: DeviceArray) -> None:
    """Check that `x` may be written to, having computed any deferred array that might read it."""
    if not x._writable and x._is_value:
        raise ValueError(
            f"{function}: an element such as x[i] is a value, and a write to it would not reach x; "
            "write to the view x[i, ...], or to a copy from asarray()"
        )
    if not x._writable:
        raise ValueError(
            f"{function}: the array is read-only, being a broadcast view or borrowed read-only "
            "memory; write to a copy, from asarray(x, copy=True)"
        )
    x._device._context.backlog.before_write(x._view)
