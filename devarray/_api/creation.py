"""Functions that create arrays, or take them in from elsewhere."""

import cmath
import math
from typing import Any, Literal

import numpy as np

from devarray._api.manipulation import permute_dims, stack
from devarray._array import ArrayOrScalar, DeviceArray, as_non_value, foreign, host_data, wrap
from devarray._array.device_dtypes import device_dtype, nearest_dtype
from devarray._array.host_data import refuse_complex_to_real, refuse_masked
from devarray._array.methods import ArrayHolder, held
from devarray._core import dlpack
from devarray._core.memory.layout import MAX_SIZE, Shape, inverse_permutation
from devarray._core.memory.results import order_of
from devarray._core.memory.view import Ramp, View
from devarray._core.ops import dtypes
from devarray._core.ops.dtypes import DType, DTypeLike, Scalar, kind_of
from devarray._core.ops.expression import Value, cast, term
from devarray._dispatch.checks import (
    ShapeLike,
    as_integer,
    check_shape,
    normalize_shape,
    require_axes,
    require_choice,
    require_kind,
)
from devarray._dispatch.compute import assign, compute, copied, filled, new_view
from devarray._dispatch.conversion import convert, moved
from devarray._dispatch.operands import (
    SCALARS,
    as_array,
    as_arrays,
    as_scalar,
    may_not_fit,
    promote,
)
from devarray._dispatch.reductions import extreme
from devarray._runtime.device import CPU, Device, DeviceLike
from devarray._runtime.settings import device_or_default


def stacked_if_arrays(function: str, data: Any) -> Any:
    """Return nested lists as one array if some of their items are arrays, or else as they are."""
    if isinstance(data, ArrayHolder):
        return data._held()
    return asarray(data) if host_data.has_arrays(host_data.leaf_types(function, data)) else data


def empty(
    shape: ShapeLike, *, dtype: DTypeLike | None = None, device: DeviceLike | None = None
) -> DeviceArray:
    """Return an array whose elements are not initialised."""
    return _new("empty", shape, dtype, device_or_default(device))


def empty_like(
    x: DeviceArray, /, *, dtype: DTypeLike | None = None, device: DeviceLike | None = None
) -> DeviceArray:
    """Return an uninitialised array with the shape, and by default the dtype and device, of `x`."""
    return _new_like("empty_like", x, dtype, device)


def zeros(
    shape: ShapeLike, *, dtype: DTypeLike | None = None, device: DeviceLike | None = None
) -> DeviceArray:
    """Return an array of zeros."""
    return _new("zeros", shape, dtype, device_or_default(device), 0)


def zeros_like(
    x: DeviceArray, /, *, dtype: DTypeLike | None = None, device: DeviceLike | None = None
) -> DeviceArray:
    """Return zeros with the shape, and by default the dtype and device, of `x`."""
    return _new_like("zeros_like", x, dtype, device, 0)


def ones(
    shape: ShapeLike, *, dtype: DTypeLike | None = None, device: DeviceLike | None = None
) -> DeviceArray:
    """Return an array of ones."""
    return _new("ones", shape, dtype, device_or_default(device), 1)


def ones_like(
    x: DeviceArray, /, *, dtype: DTypeLike | None = None, device: DeviceLike | None = None
) -> DeviceArray:
    """Return ones with the shape, and by default the dtype and device, of `x`."""
    return _new_like("ones_like", x, dtype, device, 1)


def full(
    shape: ShapeLike,
    fill_value: ArrayOrScalar,
    *,
    dtype: DTypeLike | None = None,
    device: DeviceLike | None = None,
) -> DeviceArray:
    """Return an array filled with a scalar, or with the value of a 0-d array."""
    fill: Any = _check_fill("full", fill_value)
    target = (
        fill.device
        if device is None and isinstance(fill, DeviceArray)
        else device_or_default(device)
    )
    if dtype is None:
        dtype = promote("full", target, fill)
    return _new("full", shape, dtype, target, fill)


def full_like(
    x: DeviceArray,
    /,
    fill_value: ArrayOrScalar,
    *,
    dtype: DTypeLike | None = None,
    device: DeviceLike | None = None,
) -> DeviceArray:
    """Return `fill_value` with the shape, and by default the dtype and device, of `x`."""
    fill = _check_fill("full_like", fill_value)
    return _new_like("full_like", x, dtype, device, fill)


def _new(
    function: str, shape: ShapeLike, dtype: DTypeLike | None, device: Device, fill: Any = None
) -> DeviceArray:
    dtype = device_dtype(function, device, dtype, dtypes.float64)
    return _filled(function, device, normalize_shape(function, shape, dtype), dtype, fill)


def _new_like(
    function: str,
    x: DeviceArray,
    dtype: DTypeLike | None,
    device: DeviceLike | None,
    fill: Any = None,
) -> DeviceArray:
    x = as_array(function, x)
    view = x._contents
    if len(view.shape) > 1 and (axes := order_of([view])):
        dense = _new_like(function, permute_dims(x, axes), dtype, device, fill)
        return permute_dims(dense, inverse_permutation(axes))
    if dtype is None and device is None:
        return _filled(function, x._device, view.shape, view.dtype, fill)
    target = x._device if device is None else Device(device)
    return _new(function, x.shape, x.dtype if dtype is None else dtype, target, fill)


def _check_fill(function: str, fill: object) -> object:
    if isinstance(fill, (DeviceArray, np.ndarray)) and fill.ndim == 0:
        refuse_masked(function, {type(fill)})
        return fill if isinstance(fill, DeviceArray) else fill[()]
    if not isinstance(fill, SCALARS):
        raise TypeError(f"{function}: fill_value must be a scalar, not a {type(fill).__name__}")
    return fill


def _filled(function: str, device: Device, shape: Shape, dtype: DType, fill: Any) -> DeviceArray:
    if fill is None:
        return wrap(device, device._context.empty(shape, dtype))
    if not isinstance(fill, DeviceArray):
        value: Scalar | View = as_scalar(function, fill, dtype)
    elif may_not_fit(fill.dtype, dtype):
        value = as_scalar(function, fill._download()[()], dtype)
    else:
        value = convert(function, fill, dtype, device, None)._view
    return wrap(device, filled(device, shape, value))


def arange(
    start: ArrayOrScalar,
    /,
    stop: ArrayOrScalar | None = None,
    step: ArrayOrScalar = 1,
    *,
    dtype: DTypeLike | None = None,
    device: DeviceLike | None = None,
) -> DeviceArray:
    """Return `start + i * step` for each `i` at which that comes before `stop`.

    Floats are computed at the device's highest precision, then rounded to `dtype`.
    """
    target = _device_of(device, start, stop, step)
    if stop is None:
        start, stop = 0, start
    first, end, step = (_number("arange", value, dtypes.REAL) for value in (start, stop, step))
    count = count_steps(first, end, step)
    is_integral = all(isinstance(value, int) for value in (first, end, step))
    dtype = device_dtype("arange", target, dtype, dtypes.int64 if is_integral else dtypes.float64)
    require_kind("arange", dtype, dtypes.NUMERIC, "the result")
    shape = check_shape("arange", (count,), dtype)
    step = step if count > 1 else 0
    last = first + max(count - 1, 0) * step
    if count and kind_of(dtype) in "iu":
        as_scalar("arange", first, dtype), as_scalar("arange", last, dtype)
    if is_integral and kind_of(dtype) in "iu":
        # Modulo 2**64 every term is right, whatever the dtype's width and sign.
        values = progression(shape, *(np.uint64(n % 2**64).view(np.int64) for n in (first, step)))
    else:
        wide = nearest_dtype(target, dtypes.float64)
        values = progression(
            shape, as_scalar("arange", first, wide), as_scalar("arange", step, wide)
        )
    return compute(target, cast(values, dtype), shape)


def count_steps(first: float, end: float, step: float) -> int:
    """Return the length of `arange`."""
    if step == 0:
        raise ZeroDivisionError("arange: step is 0")
    is_integral = all(isinstance(value, int) for value in (first, end, step))
    steps = -((first - end) // step) if is_integral else (end - first) / step
    if not steps <= MAX_SIZE:
        raise ValueError(f"arange: cannot count from {first} to {end} in steps of {step}")
    goes_forwards = first != end and (end > first) == (step > 0)
    return max(math.ceil(steps), 1) if goes_forwards else 0


def linspace(
    start: ArrayOrScalar,
    stop: ArrayOrScalar,
    /,
    num: int,
    *,
    dtype: DTypeLike | None = None,
    device: DeviceLike | None = None,
    endpoint: bool = True,
) -> DeviceArray:
    """Return `num` evenly spaced values. The first is exactly `start`, and an endpoint `stop`."""
    target = _device_of(device, start, stop)
    first, last = (_number("linspace", value, dtypes.NUMERIC) for value in (start, stop))
    wide = promote("linspace", target, dtypes.float64, first, last)
    dtype = device_dtype("linspace", target, dtype, wide)
    refuse_complex_to_real("linspace", wide, dtype)
    shape = check_shape("linspace", (as_integer("linspace", "num", num),), dtype)
    intervals = max(shape[0] - bool(endpoint), 1)

    def scalar(value: complex) -> dtypes.Scalar:
        return as_scalar("linspace", value, wide)

    if kind_of(dtype) in "iu" and shape[0]:
        (
            as_scalar("linspace", first, dtype),
            as_scalar("linspace", last if endpoint else first, dtype),
        )
    if scalar((last - first) / intervals) == 0:  # the step underflows, but its multiples need not
        fractions = term("divide", cast(Ramp(shape), wide), scalar(intervals))
        values: Value = term(
            "add", scalar(first), term("multiply", fractions, scalar(last - first))
        )
    elif cmath.isfinite(scalar(last - first).item()):
        values = progression(shape, scalar(first), scalar((last - first) / intervals))
    else:  # the span overflows, but half of it does not
        halves = progression(shape, scalar(first / 2), scalar((last / 2 - first / 2) / intervals))
        values = term("add", halves, halves)
    out = target._context.empty(shape, dtype)
    pieces = [(out, values), (out.slice(0, -1, None), scalar(last))][: 1 + bool(endpoint)]
    for piece, value in (*pieces, (out.slice(0, 0, 1), scalar(first))):
        assign(target, piece, term("floor", value) if kind_of(dtype) in "iu" else value)
    return wrap(target, out)


def progression(shape: Shape, first: dtypes.Scalar, step: dtypes.Scalar) -> Value:
    """Return `first + i * step`, without the steps that would change nothing."""
    if step.dtype == dtypes.int64 and step == 1 and abs(int(first)) < 2**62:
        return Ramp(shape, start=int(first))
    counts = cast(Ramp(shape), step.dtype)
    ascends = kind_of(step.dtype) != "c" and step.item() > 0
    offsets = counts if ascends and step == 1 else term("multiply", counts, step)
    return offsets if ascends and first == 0 else term("add", first, offsets)


def _number(function: str, value: Any, kinds: str) -> Any:
    if isinstance(value, (DeviceArray, np.ndarray, np.generic)) and value.ndim == 0:
        value = value.item()
    if not isinstance(value, (int, float, complex) if "c" in kinds else (int, float)):
        raise TypeError(f"{function}: expected a number, not a {type(value).__name__}")
    return value


def _device_of(device: DeviceLike | None, *bounds: object) -> Device:
    arrays = (bound._device for bound in bounds if isinstance(bound, DeviceArray))
    return device_or_default(next(arrays, None) if device is None else device)


def eye(
    n_rows: int,
    n_cols: int | None = None,
    /,
    *,
    k: int = 0,
    dtype: DTypeLike | None = None,
    device: DeviceLike | None = None,
) -> DeviceArray:
    """Return a matrix of zeros, with ones on the `k`th diagonal above the main one."""
    shape = (n_rows, n_rows if n_cols is None else n_cols)
    out = _new("eye", shape, dtype, device_or_default(device), 0)
    assign(out._device, out._view.diagonal(as_integer("eye", "k", k)), out.dtype.type(1))
    return out


def tril(x: DeviceArray, /, *, k: int = 0) -> DeviceArray:
    """Return each matrix of `x` with zeros above its `k`th diagonal."""
    return _triangle("tril", x, k, 1)


def triu(x: DeviceArray, /, *, k: int = 0) -> DeviceArray:
    """Return each matrix of `x` with zeros below its `k`th diagonal."""
    return _triangle("triu", x, k, -1)


def _triangle(function: str, x: DeviceArray, k: int, sign: int) -> DeviceArray:
    x = as_array(function, x)
    require_axes(function, "x", x.shape, 2)
    out = new_view(function, x._device, x.shape, x.dtype)
    if x.dtype.itemsize in dtypes.UNSIGNED_OF_SIZE:
        bits = dtypes.UNSIGNED_OF_SIZE[x.dtype.itemsize]
        mask = triangle_of(function, x._device, x.shape, k, sign, ~bits.type(0))
        kept = term("bitwise_and", x._view.reinterpret(bits), mask)
        assign(x._device, out.reinterpret(bits), kept)
    else:
        mask = triangle_of(function, x._device, x.shape, k, sign, np.True_)
        assign(x._device, out, term("where", mask, x._view, x.dtype.type(0)))
    return wrap(x._device, out)


def triangle_of(
    function: str, device: Device, shape: Shape, k: int, sign: int, value: dtypes.Scalar
) -> View:
    """Return a matrix of `value` up to the `k`th diagonal, or with a `sign` of -1 from it on.

    The rest is zeros. Each row is the one above, shifted, so all are views of one line.
    """
    rows, columns = shape[-2:] if 0 not in shape else (1, 0)
    k = max(-rows, min(as_integer(function, "k", k), columns))
    diagonals = Ramp((rows + columns,), start=-rows)
    is_kept = term("less_equal", *(diagonals, np.int64(k))[::sign])
    line = compute(device, term("where", is_kept, value, value.dtype.type(0)), diagonals.shape)
    return line._view.restride(shape[-2:], (-1, 1), rows)


def meshgrid(*arrays: DeviceArray, indexing: Literal["xy", "ij"] = "xy") -> tuple[DeviceArray, ...]:
    """Return a writable coordinate grid for each 1-D array. `"xy"` swaps the first two axes."""
    require_choice("meshgrid", "indexing", indexing, ("xy", "ij"))
    vectors = as_arrays("meshgrid", **{f"array {n}": array for n, array in enumerate(arrays)})
    if any(vector.ndim > 1 for vector in vectors):
        raise ValueError(f"meshgrid: shapes are {[v.shape for v in vectors]}, but must be 1-D")
    axes = list(range(len(vectors)))
    if indexing == "xy":
        axes[:2] = axes[:2][::-1]
    grids = []
    for vector, axis in zip(vectors, axes, strict=True):
        shape = check_shape("meshgrid", tuple(vectors[a].size for a in axes), vector.dtype)
        along = vector._view.reshape((vector.size,) + (1,) * (len(shape) - axis - 1))
        grids.append(wrap(vector._device, copied(vector._device, along.broadcast_to(shape))))
    return tuple(grids)


class _CopyNeededError(BufferError, ValueError):
    """The standard names each of these types for a `copy=False` that cannot be honoured."""


def from_dlpack(
    x: Any, /, *, device: DeviceLike | None = None, copy: bool | None = None
) -> DeviceArray:
    """Return an array of another library's `x`, on the same device unless `device` is given.

    Memory is shared where it can be, unless `copy` is true. The result is then read-only if `x`
    is, or if its library is from before DLPack 1.0 and cannot say.
    """
    if not hasattr(x, "__dlpack__"):
        raise AttributeError(f"from_dlpack: a {type(x).__name__} has no __dlpack__; use asarray()")
    host_data.refuse_masked("from_dlpack", {type(x)})
    copy = None if copy is None else bool(copy)
    target = _home_of(x) if device is None else Device(device)
    source = x if isinstance(x, DeviceArray) else foreign.borrowed("from_dlpack", x)
    if source is not None and source._device is target:
        return wrap(target, copied(target, source._view)) if copy else source._derive(source._view)
    if copy is False and target is not CPU:
        raise _CopyNeededError(f"from_dlpack: x cannot be on {target} without a copy")
    if source is not None and (copy or target is not CPU):
        return moved("from_dlpack", source, target)
    try:
        host = foreign.host_array("from_dlpack", x, copy)
    except BufferError as error:
        if copy is False:
            raise _CopyNeededError(*error.args) from None
        raise
    return _from_host(host, target, copy)


def _from_host(host: np.ndarray[Any, Any], target: Device, copy: bool | None) -> DeviceArray:
    if target is CPU and not copy:
        if (shared := host_data.shared("from_dlpack", host)) is not None:
            return shared
        if copy is False:
            raise _CopyNeededError(
                "from_dlpack: x is unaligned, or holds bools other than 0 and 1, and needs a copy"
            )
    return host_data.uploaded("from_dlpack", target, host)


def _home_of(x: Any) -> Device:
    if isinstance(x, DeviceArray):
        return x._device
    where = foreign.location(x)
    home = CPU if where[0] in dlpack.HOST_READABLE else foreign.device_at(where)
    if home is None:
        raise BufferError(
            f"from_dlpack: x, a {foreign.describe(x)}, is on DLPack device {where}, which is none "
            "of devices(); pass device= to have it copied"
        )
    return home


def asarray(
    obj: Any,
    /,
    *,
    dtype: DTypeLike | None = None,
    device: DeviceLike | None = None,
    copy: bool | None = None,
) -> DeviceArray:
    """Return an array of `obj`: an array, a scalar, nested sequences or a buffer.

    On `cpu` the result shares the memory of a NumPy array or buffer unless `copy` is true, and is
    read-only if that memory is. Masked arrays, and pandas data with missing values, are refused,
    as is host data that an integer `dtype` has no value for. A value, such as `x[i]`, is copied to
    a 0-d array that can be written to.
    """
    if isinstance(obj, DeviceArray):
        if obj._is_value and copy is not False:
            return as_non_value(convert("asarray", obj, dtype, device, True))
        return convert("asarray", obj, dtype, device, copy)
    if isinstance(obj, ArrayHolder):
        return convert("asarray", obj._held(), dtype, device, copy)
    if (borrowed := foreign.borrowed("asarray", obj)) is not None:
        return convert("asarray", borrowed, dtype, device, copy)
    types = host_data.leaf_types("asarray", obj)
    if host_data.has_arrays(types):
        if copy is False:
            raise ValueError("asarray: joining arrays needs a copy, but copy=False")
        home = _first_device(obj) if device is None else Device(device)
        joined = _join(obj, dtype, home)
        may_be_rounded = dtype is None and kind_of(joined.dtype) == "f" and joined.size > 0
        if may_be_rounded and host_data.holds_only_integers(obj, types):
            ends = extreme("min", joined), extreme("max", joined)
            if exact := host_data.exact_integer_dtype("asarray", *ends, always=False):
                return _join(obj, exact, home)
        return joined
    target = device_or_default(device)
    if dtype is not None:
        dtype = device_dtype("asarray", target, dtype)
    host = host_data.to_numpy("asarray", obj, types, target, dtype)
    has_memory = not isinstance(obj, (list, tuple, int, float, complex, np.generic))
    result = host_data.shared("asarray", host) if target is CPU and has_memory else None
    if result is not None and not copy and (copy is None or _is_view_of(host, obj)):
        return result
    if copy is False:
        raise ValueError(f"asarray: this {type(obj).__name__} cannot be on {target} without a copy")
    return host_data.uploaded("asarray", target, host)


def _is_view_of(host: Any, obj: object) -> bool:
    again = np.asarray(foreign.for_numpy("asarray", obj, {type(obj)}, host.dtype))
    return bool(host.size == 0 or np.may_share_memory(host, again))


def _first_device(data: Any) -> Device | None:
    if isinstance(data, (list, tuple)):
        return next(filter(None, map(_first_device, data)), None)
    data = held(data)
    return data._device if isinstance(data, DeviceArray) else None


def _join(items: Any, dtype: DTypeLike | None, device: Device | None) -> DeviceArray:
    def converted(item: Any) -> DeviceArray:
        if isinstance(item, DeviceArray):
            if item._is_value and dtype is not None and may_not_fit(item.dtype, np.dtype(dtype)):
                as_scalar("asarray", item._download()[()], np.dtype(dtype))  # or raise
            return convert("asarray", item, dtype, device, None)
        return asarray(item, dtype=dtype, device=device)

    return stack(list(map(converted, items)))
