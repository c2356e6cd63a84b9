"""The array's methods that are not NumPy's function of the same name. `_array` declares them."""

import gc
import os
import pickle
from math import prod
from typing import Any

from devarray._api.manipulation import reshape
from devarray._array import DeviceArray, wrap
from devarray._core.memory.view import View
from devarray._core.ops import dtypes
from devarray._core.ops.dtypes import DType, kind_of
from devarray._core.ops.expression import term
from devarray._dispatch.checks import as_integer, as_integers, normalize_shape, require_writable
from devarray._dispatch.compute import compute, contiguous
from devarray._extras.unsupported import UnsupportedError
from devarray._numpy import creation, filling, indexing, manipulation, sorting, ufuncs
from devarray._numpy.array_type import ndarray
from devarray._numpy.flat import flatiter
from devarray._numpy.memory_order import as_order, reads_columns_first
from devarray._numpy.numeric_dtypes import numeric_dtype

flat = flatiter


def copy(x: DeviceArray, order: str | None) -> DeviceArray:
    return x.__copy__() if x._is_value else creation.copy(x, as_order("copy", order, "C"))


def flatten(x: DeviceArray, order: str | None) -> DeviceArray:
    line = manipulation.ravel(x, order)
    return line.__copy__() if line._view.may_overlap(x._view) or not line._writable else line


def conj(x: DeviceArray, out: DeviceArray | None) -> DeviceArray:
    return x if out is None and kind_of(x.dtype) != "c" else ufuncs.conj(x, out=out)


def compress(x: DeviceArray, condition: Any, axis: int | None, out: DeviceArray | None) -> Any:
    return indexing.compress(condition, x, axis, out)


def sort(x: DeviceArray, axis: int, *more: Any, **options: Any) -> None:
    require_writable("sort", x)
    x[...] = sorting.sort(x, as_integer("sort", "axis", axis), *more, **options)


def partition(x: DeviceArray, kth: Any, axis: int, *more: Any) -> None:
    require_writable("partition", x)
    x[...] = sorting.partition(x, kth, as_integer("partition", "axis", axis), *more)


def fill(x: DeviceArray, value: Any) -> None:
    if getattr(value, "shape", ()) or isinstance(value, (list, tuple, range)):
        raise ValueError("fill: value must be a scalar; assign an array with x[...] = values")
    x[...] = value


def item(x: DeviceArray, *index: Any) -> Any:
    place = as_integers("item", "an index", index[0] if len(index) == 1 else index)
    if len(place) == 1:
        return flatiter(x)[place[0]].item()
    if place and len(place) != x.ndim:
        raise ValueError(f"item: {len(place)} indices were given for {x.ndim} dimensions")
    return x[place].item()


def set_shape(x: DeviceArray, shape: Any) -> None:
    reshaped = reshape(x, shape)._view
    if x._is_value or (x.size and not reshaped.may_overlap(x._view)):
        raise AttributeError(f"shape: {shape} needs a copy of this array; use reshape()")
    x._contents = reshaped


def set_dtype(x: DeviceArray, dtype: Any) -> None:
    if x._is_value:
        raise AttributeError("dtype: that of a value cannot be set; use view()")
    x._contents = view(x, dtype, None)._view


def resize(x: DeviceArray, lengths: tuple[Any, ...], refcheck: bool) -> None:
    if not lengths or lengths[0] is None:
        return
    shape = normalize_shape("resize", lengths[0] if len(lengths) == 1 else lengths, x.dtype)
    if not x.flags.forc:
        raise ValueError("resize: the array is not contiguous; use np.resize()")
    order = "F" if x.flags.fnc else "C"
    if prod(shape) == x.size and not x._is_value:
        x._contents = manipulation.reshape(x, shape, order)._view
        return
    if not x.flags.owndata or not x._writable or x._is_value:
        raise ValueError("resize: the array does not own its memory; resize a copy")
    if as_integer("resize", "refcheck", refcheck) and any(
        isinstance(other, DeviceArray) and other._base is x for other in gc.get_referrers(x)
    ):
        raise ValueError("resize: the array has views, which would not follow it; use np.resize()")
    resized, kept = filling.zeros(shape, x.dtype, order, like=x), min(x.size, prod(shape))
    manipulation.ravel(resized, order)[:kept] = manipulation.ravel(x, order)[:kept]
    x._contents = resized._view


def view(x: DeviceArray, dtype: Any, kind: Any) -> DeviceArray:
    if isinstance(dtype, type) and issubclass(dtype, ndarray):
        dtype, kind = None, dtype
    if kind is not None and kind != ndarray:
        raise UnsupportedError(f"view: a view as {kind!r} is not supported")
    return x._derive(_reinterpreted(x._view, numeric_dtype("view", x._device, dtype, x.dtype)))


def _reinterpreted(memory: View, dtype: DType) -> View:
    old, new = memory.dtype.itemsize, dtype.itemsize
    if old != new:
        if not memory.shape or (memory.size and memory.shape[-1] != 1 and memory.strides[-1] != 1):
            raise ValueError(
                f"view: {memory.dtype} and {dtype} differ in size, so the array needs a last axis "
                "that is contiguous; use ascontiguousarray()"
            )
        if memory.shape[-1] * old % new:
            raise ValueError(
                f"view: {memory.shape[-1] * old} bytes along the last axis are not a whole number "
                f"of {dtype}"
            )
        steps = [s for n, s in zip(memory.shape[:-1], memory.byte_strides, strict=False) if n > 1]
        if memory.size:
            _require_aligned("view", dtype, memory.offset, *steps)
    return memory.reinterpret(dtype)


def _require_aligned(function: str, dtype: DType, *byte_counts: int) -> None:
    if any(count % dtype.itemsize for count in byte_counts):
        raise UnsupportedError(f"{function}: {dtype} that is not aligned is not supported; copy it")


def getfield(x: DeviceArray, dtype: Any, offset: int) -> DeviceArray:
    memory, dtype = x._view, numeric_dtype("getfield", x._device, dtype)
    if not 0 <= as_integer("getfield", "offset", offset) <= x.itemsize - dtype.itemsize:
        raise ValueError(f"getfield: {dtype} at offset {offset} does not lie within {x.dtype}")
    _require_aligned("getfield", dtype, offset)
    strides = tuple(stride // dtype.itemsize for stride in memory.byte_strides)
    return x._derive(View(memory.storage, memory.offset + offset, x.shape, strides, dtype))


def setfield(x: DeviceArray, values: Any, dtype: Any, offset: int) -> None:
    require_writable("setfield", x)
    getfield(x, dtype, offset)[...] = values


def byteswap(x: DeviceArray, inplace: bool) -> DeviceArray:
    if inplace:
        require_writable("byteswap", x)
    bits = dtypes.UNSIGNED_OF_SIZE[dtypes.real_dtype(x.dtype).itemsize]
    parts = contiguous(x._device, x._view).reshape((x.size,)).reinterpret(bits)
    swapped = compute(x._device, term("byteswap", parts), parts.shape)._view
    result = wrap(x._device, swapped.reinterpret(x.dtype).reshape(x.shape))
    if inplace:
        x[...] = result
        return x
    return result[()] if x._is_value else result


def tobytes(x: DeviceArray, order: str | None) -> bytes:
    order = as_order("tobytes", order, "C")
    return bytes(x.T if order != "K" and reads_columns_first("tobytes", x, order) else x)


def tofile(x: DeviceArray, fid: Any, sep: str, format: str) -> None:
    x._download().tofile(fid, sep, format)


def dumps(x: DeviceArray) -> bytes:
    return pickle.dumps(x)


def dump(x: DeviceArray, file: Any) -> None:
    data = dumps(x)  # first, so that a failure leaves an old file as it was
    if isinstance(file, (str, os.PathLike)):
        with open(file, "wb") as opened:
            opened.write(data)
    else:
        file.write(data)
