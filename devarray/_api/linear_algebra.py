"""Products of arrays, and the functions of a matrix's diagonal."""

from collections.abc import Sequence
from math import prod

from devarray._api.statistics import accumulator_dtype
from devarray._array import DeviceArray, wrap, wrap_result
from devarray._core.memory.layout import Shape
from devarray._core.memory.view import View
from devarray._core.ops import dtypes
from devarray._core.ops.dtypes import DType, DTypeLike, kind_of
from devarray._core.ops.expression import cast, term
from devarray._dispatch.checks import (
    as_integer,
    broadcast_shape,
    check_shape,
    normalize_axes,
    normalize_axis,
    require_kind,
    require_writable,
)
from devarray._dispatch.compute import assign, new_view, reduce, reshaped
from devarray._dispatch.halves import rounded_to
from devarray._dispatch.maps import binary, require_storable_in_place
from devarray._dispatch.matrices import as_matrices, converted
from devarray._dispatch.operands import as_arrays, promote
from devarray._runtime.device import Device


def matmul(x1: DeviceArray, x2: DeviceArray, /) -> DeviceArray:
    """Return matrix products, broadcast over leading axes. Integers wrap; bools sum by `or`."""
    if not (type(x1) is DeviceArray is type(x2) and x1._device is x2._device):
        x1, x2 = as_arrays("matmul", x1=x1, x2=x2)
    a, b = x1._view, x2._view
    are_ready = a.dtype is b.dtype and a.dtype.itemsize > 2 and a.size and b.size
    if are_ready and len(a.shape) == 2 == len(b.shape) and a.shape[1] == b.shape[0]:
        out = new_view("matmul", x1._device, (a.shape[0], b.shape[1]), a.dtype)
        x1._device._engine.matmul(out, a, b)
        return wrap(x1._device, out)
    ranks = a.ndim, b.ndim
    if 0 in ranks:
        raise ValueError(
            f"matmul: shapes {x1.shape} and {x2.shape} include a 0-d one; scale with multiply()"
        )
    a = a if ranks[0] > 1 else a.reshape((1, a.size))
    b = b if ranks[1] > 1 else b.reshape((b.size, 1))
    if a.shape[-1] != b.shape[-2]:
        raise ValueError(
            f"matmul: shapes {x1.shape} and {x2.shape} do not match, "
            f"as rows of length {a.shape[-1]} meet columns of length {b.shape[-2]}"
        )
    out = product("matmul", x1._device, a, b)
    if ranks[0] == 1:
        out = out.select(out.ndim - 2, 0)
    if ranks[1] == 1:
        out = out.select(out.ndim - 1, 0)
    return wrap_result(x1._device, out)


def matmul_in_place(x1: DeviceArray, x2: DeviceArray, /) -> DeviceArray:
    require_writable("matmul", x1)
    result = matmul(x1, x2)
    require_storable_in_place("matmul", result.dtype, x1.dtype)
    if result.shape != x1.shape:
        raise ValueError(
            f"matmul: the result has shape {result.shape}, which cannot be stored in place in "
            f"shape {x1.shape}; assign it to a new name"
        )
    assign(x1._device, x1._view, result._view)
    return x1


def product(function: str, device: Device, a: View, b: View) -> View:
    """Promote, broadcast and multiply stacks of matrices whose inner lengths match."""
    dtype = a.dtype
    if b.dtype != dtype or dtypes.is_half(dtype):
        dtype = promote(function, device, dtype, b.dtype)
        a, b = (converted(device, factor, dtypes.working_float(dtype)) for factor in (a, b))
        return converted(device, product(function, device, a, b), dtype)
    batch = a.shape[:-2]
    if batch != b.shape[:-2]:
        batch = broadcast_shape(function, batch, b.shape[:-2])
    (rows, depth), columns = a.shape[-2:], b.shape[-1]
    out = new_view(function, device, (*batch, rows, columns), dtype)
    if out.size == 0 or depth == 0:
        assign(device, out, dtype.type(0))
        return out
    target = out
    if batch:
        # With one right operand for the whole stack, this is one tall product.
        if b.size == depth * columns and (tall := a.try_reshape((a.size // depth, depth))):
            a, b = tall, b.reshape((depth, columns))
            target = out.reshape((tall.shape[0], columns))
        else:
            a, b = a.broadcast_to((*batch, rows, depth)), b.broadcast_to((*batch, depth, columns))
    device._engine.matmul(target, a, b)
    return out


def tensordot(
    x1: DeviceArray, x2: DeviceArray, /, *, axes: int | tuple[Sequence[int], Sequence[int]] = 2
) -> DeviceArray:
    """Sum products over the last `axes` axes of `x1` and first of `x2`, or those listed."""
    x1, x2 = as_arrays("tensordot", x1=x1, x2=x2)
    device = x1._device
    summed1, summed2 = _paired_axes(axes, x1.ndim, x2.ndim)
    lengths = [x1.shape[axis] for axis in summed1]
    if lengths != [x2.shape[axis] for axis in summed2]:
        raise ValueError(
            f"tensordot: axes {summed1} of shape {x1.shape} do not match "
            f"axes {summed2} of shape {x2.shape} in number and length"
        )
    a = x1._view.permute([*(axis for axis in range(x1.ndim) if axis not in summed1), *summed1])
    b = x2._view.permute([*summed2, *(axis for axis in range(x2.ndim) if axis not in summed2)])
    rows, columns = a.shape[: a.ndim - len(lengths)], b.shape[len(lengths) :]
    shape = check_shape("tensordot", rows + columns, promote("tensordot", device, x1, x2))
    a = reshaped(device, a, (prod(rows), prod(lengths)))
    b = reshaped(device, b, (prod(lengths), prod(columns)))
    return wrap(device, product("tensordot", device, a, b).reshape(shape))


def _paired_axes(
    axes: int | Sequence[Sequence[int]], ndim1: int, ndim2: int
) -> tuple[tuple[int, ...], tuple[int, ...]]:
    if isinstance(axes, Sequence):
        if len(axes) != 2 or any(side is None for side in axes):
            raise ValueError(f"tensordot: axes is {axes}, but must be a count or two sequences")
        first, second = axes
    else:
        count = as_integer("tensordot", "axes", axes)
        if count < 0:
            raise ValueError(f"tensordot: axes is {count}, but a count cannot be negative")
        first, second = range(-count, 0), range(count)
        if count:  # before a huge range is listed
            normalize_axis("tensordot", -count, ndim1)
    return normalize_axes("tensordot", first, ndim1), normalize_axes("tensordot", second, ndim2)


def vecdot(x1: DeviceArray, x2: DeviceArray, /, *, axis: int = -1) -> DeviceArray:
    """Return the sums of `conj(x1) * x2` along `axis`, pairwise or better. Integers wrap."""
    x1, x2 = _vectors("vecdot", x1, x2, axis)
    shape = broadcast_shape("vecdot", x1.shape, x2.shape)
    dtype = promote("vecdot", x1._device, x1, x2)
    return conjugate_products(x1, x2, dtype, shape, [len(shape) - 1])


def conjugate_products(
    x1: DeviceArray, x2: DeviceArray, dtype: DType, shape: Shape, axes: Sequence[int]
) -> DeviceArray:
    """Sum `conj(x1) * x2` over `axes` of `shape`. A product of halves is not rounded."""
    first, second = (cast(x._view, dtypes.working_float(dtype)) for x in (x1, x2))
    if kind_of(x1.dtype) == "c":
        first = term("conj", first)
    return rounded_to(
        reduce(x1._device, "sum", term("multiply", first, second), shape, axes), dtype
    )


def cross(x1: DeviceArray, x2: DeviceArray, /, *, axis: int = -1) -> DeviceArray:
    """Return the cross products of the 3-vectors along `axis`."""
    x1, x2 = _vectors("cross", x1, x2, axis)
    if x1.shape[-1] != 3:
        raise ValueError(f"cross: axis {axis} has length {x1.shape[-1]}, but must have length 3")
    device, dtype = x1._device, promote("cross", x1._device, x1, x2)
    require_kind("cross", dtype, dtypes.NUMERIC, "the input")
    *others, _ = broadcast_shape("cross", x1.shape, x2.shape)
    axis = normalize_axis("cross", axis, len(others) + 1)
    out = new_view("cross", device, (*others[:axis], 3, *others[axis:]), dtype)
    a, b = converted(device, x1._view, dtype), converted(device, x2._view, dtype)
    for i, j, k in ((0, 1, 2), (1, 2, 0), (2, 0, 1)):
        forward = term("multiply", a.select(a.ndim - 1, j), b.select(b.ndim - 1, k))
        backward = term("multiply", a.select(a.ndim - 1, k), b.select(b.ndim - 1, j))
        assign(device, out.select(axis, i), term("subtract", forward, backward))
    return wrap(device, out)


def _vectors(function: str, x1: DeviceArray, x2: DeviceArray, axis: int) -> list[DeviceArray]:
    """Return both arrays with `axis`, which does not broadcast, moved to the end."""
    x1, x2 = as_arrays(function, x1=x1, x2=x2)
    moved = [
        x._derive(x._view.move_axis(normalize_axis(function, axis, x.ndim), x.ndim - 1))
        for x in (x1, x2)
    ]
    if moved[0].shape[-1] != moved[1].shape[-1]:
        raise ValueError(f"{function}: shapes {x1.shape} and {x2.shape} differ along axis {axis}")
    return moved


def outer(x1: DeviceArray, x2: DeviceArray, /) -> DeviceArray:
    """Return the product of every element of the vector `x1` with every one of the vector `x2`."""
    x1, x2 = as_arrays("outer", x1=x1, x2=x2)
    if x1.ndim != 1 or x2.ndim != 1:
        raise ValueError(f"outer: shapes {x1.shape} and {x2.shape} must both have one axis")
    check_shape("outer", (x1.size, x2.size), promote("outer", x1._device, x1, x2))
    return binary("multiply", x1[:, None], x2)


def diagonal(x: DeviceArray, /, *, offset: int = 0) -> DeviceArray:
    """Return a view of each matrix's diagonal, `offset` above the main one."""
    x = as_matrices("diagonal", x)
    return x._derive(x._view.diagonal(as_integer("diagonal", "offset", offset)))


def trace(x: DeviceArray, /, *, offset: int = 0, dtype: DTypeLike | None = None) -> DeviceArray:
    """Return the sum of each matrix's diagonal. Dtypes widen as in `sum`."""
    x = as_matrices("trace", x)
    diagonals = x._view.diagonal(as_integer("trace", "offset", offset))
    terms = cast(diagonals, accumulator_dtype("trace", x, dtype))
    return reduce(x._device, "sum", terms, diagonals.shape, [diagonals.ndim - 1])
