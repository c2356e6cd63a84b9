"""Reading and writing elements by index or by mask."""

from typing import Any

import numpy as np

from devarray._api import creation, elementwise, indexing, manipulation, searching, utility
from devarray._array import DeviceArray, as_result, wrap
from devarray._core.memory.view import View
from devarray._core.ops import dtypes
from devarray._core.ops.dtypes import kind_of
from devarray._dispatch.checks import (
    fitted,
    normalize_axis,
    require_choice,
    require_kind,
    require_ndim,
)
from devarray._dispatch.compute import reduce
from devarray._dispatch.deferral.masks import assign_where
from devarray._dispatch.index_arrays import Index, check_bounds
from devarray._dispatch.operands import SCALARS, as_scalar, common_device, promote
from devarray._numpy.arguments import (
    as_operand,
    at_least,
    flat_unless_axis,
    mask_over,
    require_casting_rule,
)
from devarray._numpy.convention import ArrayLike, Operand, Out, Target, numpy_function
from devarray._numpy.creation import asarray
from devarray._numpy.editing import as_indices, cycled

__all__ = [
    "take", "take_along_axis", "choose", "compress", "extract",
    "put", "put_along_axis", "putmask", "place", "copyto",
]  # fmt: skip


def integer_indices(function: str, given: Any) -> DeviceArray:
    """Return indices on the device, as integers. Bools count as 0 and 1."""
    x = as_indices(given)
    require_kind(function, x.dtype, dtypes.INTEGER_OR_BOOL, "an index")
    return asarray(x, dtypes.int64) if kind_of(x.dtype) == "b" else x


def within(function: str, indices: DeviceArray, length: int, mode: Any) -> DeviceArray:
    """Return int64 indices from 0 to below `length`: wrapped, clipped, or checked to be so."""
    require_choice(function, "mode", mode, ("raise", "wrap", "clip"))
    x = asarray(indices, dtypes.int64) if indices.shape else indices.astype(dtypes.int64)
    if x.size == 0:
        return x
    if length and mode != "raise":
        return x % length if mode == "wrap" else elementwise.clip(x, 0, length - 1)
    # As unsigned, a negative index is the largest there is.
    unsigned = x._view.reinterpret(dtypes.uint64)
    if reduce(x._device, "max", unsigned, x.shape, range(x.ndim)).item() >= length:
        raise ValueError(f"{function}: an index is out of range for length {length}")
    return x


def _positions(function: str, given: Any, length: int, mode: Any) -> Any:
    """Return indices for `take` or `put`, which with "raise" may count from the end."""
    if mode == "raise" and (type(given) is int or _are_host_integers(given)):
        return given  # checked on the host, with no wait
    indices = integer_indices(function, given)
    if mode == "raise":
        return indices
    if indices.size and not length:
        raise IndexError(f"{function}: an empty axis has no element for any index")
    return within(function, indices, length, mode)


def _are_host_integers(given: Any) -> bool:
    if isinstance(given, list):
        return set(map(type, given)) == {int}
    return isinstance(given, np.ndarray) and kind_of(given.dtype) in dtypes.INTEGER


@numpy_function
def take(
    a: ArrayLike, indices: Any, axis: int | None = None, out: Out = None, mode: str = "raise"
) -> DeviceArray:
    """Return the elements at `indices` along `axis`, or of the flattened array."""
    a = at_least(a, 1)
    length = a.size if axis is None else a.shape[normalize_axis("take", axis, a.ndim)]
    return indexing.take(a, _positions("take", indices, length, mode), axis=axis)


@numpy_function
def take_along_axis(arr: ArrayLike, indices: Any, axis: int | None = -1) -> DeviceArray:
    """Pick along `axis` with an index for each position. The other axes broadcast."""
    if axis is None:
        return indexing.take_along_axis(manipulation.reshape(arr, -1), indices)
    return indexing.take_along_axis(arr, indices, axis=axis)


@numpy_function
def choose(a: ArrayLike, choices: Any, out: Out = None, mode: str = "raise") -> DeviceArray:
    """Return, at each position, the element of the choice that `a` names there."""
    if isinstance(choices, (list, tuple)):
        if not choices:
            raise ValueError("choose: give at least one choice")
        operands = [as_operand("choose", a._device, choice) for choice in choices]
        dtype = promote("choose", a._device, *operands)
        if all(isinstance(operand, SCALARS) for operand in operands):
            table = asarray(operands, dtype)
        else:
            arrays = [asarray(operand, dtype) for operand in operands]
            table = manipulation.stack(manipulation.broadcast_arrays(*arrays))
    else:
        table = as_operand("choose", a._device, choices)
    picks = within("choose", integer_indices("choose", a), len(table), mode)
    shape = manipulation.broadcast_shapes(picks.shape, table.shape[1:])
    table = manipulation.moveaxis(
        at_least(manipulation.moveaxis(table, 0, -1), len(shape) + 1), -1, 0
    )
    picked = indexing.take_along_axis(table, at_least(picks, len(shape) + 1), axis=0)
    return as_result(picked[0, ...])


@numpy_function
def compress(
    condition: ArrayLike, a: ArrayLike, axis: int | None = None, out: Out = None
) -> DeviceArray:
    """Return the slices along `axis`, or the flattened elements, where `condition` is true."""
    require_ndim("compress", "condition", condition.shape, 1)
    x, axis = flat_unless_axis("compress", at_least(a, 1), axis)
    length, before = x.shape[axis], (slice(None),) * axis
    if condition.size > length and utility.any(condition[length:]):
        raise IndexError(f"compress: condition is true beyond axis {axis}, of length {length}")
    mask = asarray(condition[:length], dtypes.bool_)
    return x[(*before, slice(mask.size))][(*before, mask)]


@numpy_function
def extract(condition: ArrayLike, arr: ArrayLike) -> DeviceArray:
    """Return the elements where `condition` is true, both being flattened."""
    return compress(manipulation.reshape(condition, -1), arr)


def _put_flat(function: str, x: DeviceArray, indices: Any, values: Any) -> None:
    """Write at positions of the flattened `x`, whether or not flattening it gives a view."""
    if flat := x._view.try_reshape((x.size,)):
        wrap(x._device, flat)[indices] = values
        return
    indices = as_indices(indices)
    check_bounds(function, x._device, [Index(indices._view, 0, x.size)])
    rest, key = asarray(indices, dtypes.int64) % x.size, []
    for length in reversed(x.shape):
        rest, index = divmod(rest, length)
        key.append(index)
    x[tuple(reversed(key))] = values


@numpy_function
def put(a: Target, ind: Any, v: Any, mode: str = "raise") -> None:
    """Write `v`, repeated or cut to fit, at positions of the flattened array."""
    indices = _positions("put", ind, a.size, mode)
    flat = (indices if isinstance(indices, DeviceArray) else np.asarray(indices)).reshape(-1)
    if (values := cycled("put", v, a.dtype, flat.size)) is not None:
        _put_flat("put", a, flat, values)


@numpy_function
def put_along_axis(arr: Target, indices: Any, values: Any, axis: int | None) -> None:
    """Write along `axis` with an index for each position, where `take_along_axis` would read."""
    picks = as_indices(indices)
    if kind_of(picks.dtype) not in dtypes.INTEGER:
        raise IndexError(f"put_along_axis: indices has dtype {picks.dtype}, but must be integer")
    if picks.ndim != (ndim := 1 if axis is None else arr.ndim):
        raise ValueError(f"put_along_axis: indices has {picks.ndim} axes, but needs {ndim}")
    if axis is None:
        _put_flat("put_along_axis", arr, picks, values)
        return
    axis = normalize_axis("put_along_axis", axis, ndim)
    key = [
        picks if other == axis else creation.arange(length)[(..., *(None,) * (ndim - other - 1))]
        for other, length in enumerate(arr.shape)
    ]
    arr[tuple(key)] = values


def _mask_for(function: str, x: DeviceArray, mask: DeviceArray) -> DeviceArray:
    common_device(function, a=x, mask=mask)
    if mask.size != x.size:
        raise ValueError(f"{function}: the mask has {mask.size} elements but the array {x.size}")
    return manipulation.reshape(asarray(mask, dtypes.bool_), x.shape)


@numpy_function
def putmask(a: Target, /, mask: ArrayLike, values: Any) -> None:
    """Where `mask` is true, write the element of `values`, repeated to the size of `a`."""
    mask = _mask_for("putmask", a, mask)
    if isinstance(values, DeviceArray) and not values._is_value:
        require_casting_rule("putmask", values.dtype, a.dtype, "safe")
    if (source := cycled("putmask", values, a.dtype, a.size)) is not None:
        copyto(a, source.reshape(a.shape) if source.ndim else source, where=mask)


@numpy_function
def place(arr: Target, mask: ArrayLike, vals: Any) -> None:
    """Write `vals`, in order and repeated as needed, to the places where `mask` is true."""
    mask = _mask_for("place", arr, mask)
    count = int(searching.count_nonzero(mask))
    values = cycled("place", vals, arr.dtype, count)
    if count and values is None:
        raise ValueError("place: vals is empty, but the mask is not")
    if count:
        arr[mask] = values


@numpy_function
def copyto(dst: Target, src: Operand, casting: Any = "same_kind", where: Operand = True) -> None:
    """Copy `src`, broadcast and cast, into `dst` where `where` is true."""
    device = common_device("copyto", dst=dst, src=src, where=where)
    dtype = getattr(src, "dtype", None) or promote("copyto", None, dst, src)
    require_casting_rule("copyto", dtype, dst.dtype, casting)
    if where is True:
        dst[...] = src
        return
    mask = mask_over("copyto", dst, where)._view
    if isinstance(src, DeviceArray):
        source: View | dtypes.Scalar = fitted("copyto", src._view, dst.shape)
    else:
        source = as_scalar("copyto", src, dst.dtype)
    assign_where(device, dst._view, mask, source)
