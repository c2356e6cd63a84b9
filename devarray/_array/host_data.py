"""Taking in host data: checking it, then sharing or uploading it."""

import sys
from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np

from devarray._array import DeviceArray, foreign, frames, wrap
from devarray._array.device_dtypes import device_dtype, nearest_dtype
from devarray._array.methods import ArrayHolder
from devarray._core.memory import layout
from devarray._core.memory.allocation import host_allocation
from devarray._core.memory.exposed import expose
from devarray._core.memory.results import result_in_order
from devarray._core.memory.view import View
from devarray._core.ops import host_math
from devarray._core.ops.dtypes import (
    INTEGER,
    INTEGER_OR_BOOL,
    DType,
    HostArray,
    int64,
    kind_of,
    uint8,
    uint64,
)
from devarray._core.quiet import quietly
from devarray._runtime.device import CPU, Device
from devarray._runtime.transfers import upload

# NumPy takes each of these straight to a dtype. Their common dtype might round or wrap an integer.
_CONVERTED_ONE_BY_ONE = {bool, int, float, complex, range} | {
    np.dtype(code).type for code in "?" + np.typecodes["AllInteger"]
}


def leaf_types(function: str, data: object) -> set[type]:
    """Return the types at the bottom of nested lists and tuples."""
    level: Sequence[Any] = [data]
    leaves: set[type] = set()
    for _ in range(layout.MAX_DIMENSIONS + 1):
        types = set(map(type, level))
        nested = {t for t in types if issubclass(t, (list, tuple))}
        leaves |= types - nested
        if not nested:
            return leaves
        distinct = {id(item): item for item in level if type(item) in nested}
        level = list(chain.from_iterable(distinct.values()))
    raise ValueError(f"{function}: the data is nested more than {layout.MAX_DIMENSIONS} deep")


def has_arrays(types: set[type]) -> bool:
    return any(issubclass(t, (DeviceArray, ArrayHolder)) for t in types)


def refuse_masked(function: str, types: set[type]) -> None:
    masked = sys.modules.get("numpy.ma")  # nothing is masked unless it has been imported
    if masked and any(issubclass(t, masked.MaskedArray) for t in types):
        raise TypeError(f"{function}: a masked array would lose its mask; pass its filled() data")


def to_numpy(
    function: str, data: object, types: set[type], device: Device, dtype: DType | None
) -> HostArray:
    """Return host data as a NumPy array of `dtype`, or of its own dtype if `device` has that."""
    refuse_masked(function, types)
    readable = foreign.for_numpy(function, data, types, dtype)
    is_python = types <= _CONVERTED_ONE_BY_ONE
    try:
        host: HostArray = quietly(np.asarray, readable, dtype if is_python else None)
    except (OverflowError, TypeError, ValueError) as error:
        raise type(error)(f"{function}: {error}") from None
    if host.dtype.kind in "mM":
        host = frames.ticks(function, host, dtype)
    if (
        dtype is None
        and kind_of(host.dtype) in "fO"
        and host.size
        and holds_only_integers(data, types)
    ):
        is_python_only = types <= {int, bool, range}
        if exact := exact_integer_dtype(function, host.min(), host.max(), always=is_python_only):
            return to_numpy(function, data, types, device, exact)
    if is_python and dtype is None:
        dtype = nearest_dtype(device, host.dtype) if kind_of(host.dtype) in "fc" else None
    if host.dtype == object:
        return _from_objects(function, host, device, dtype)
    if dtype is None or kind_of(host.dtype) not in "biufc":
        device_dtype(function, device, host.dtype)
    if dtype is None or host.dtype.newbyteorder("=") == dtype:
        return host
    refuse_complex_to_real(function, host.dtype, dtype)
    if kind_of(dtype) in INTEGER and kind_of(host.dtype) == "f":
        pieces, axis = _pieces(data)
        if pieces and (abs(host) >= 2**53).any():
            # The pieces' common dtype may have rounded integers, so each is converted by itself.
            parts = [to_numpy(function, p, leaf_types(function, p), device, dtype) for p in pieces]
            return np.stack(parts, axis)
        require_integers(function, host, dtype)
    converted = np.empty_like(host, dtype)
    if host.size:
        quietly(host_math.cast, host, converted)
    return converted


def truncated(function: str, number: Any) -> int:
    """Return a float's whole part, or raise as `int` does."""
    try:
        return int(number)
    except (OverflowError, ValueError) as error:
        remedy = "replace or drop such values first, or keep a floating dtype"
        raise type(error)(f"{function}: {number} has no integer value; {remedy}") from None


def require_integers(function: str, host: HostArray, dtype: DType) -> None:
    """Check that host floats that are about to become integers of `dtype` have a value there."""
    if host.size and kind_of(host.dtype) == "f" and kind_of(dtype) in INTEGER:
        for extreme in (host.min(), host.max()):
            if not np.iinfo(dtype).min <= truncated(function, extreme) <= np.iinfo(dtype).max:
                raise OverflowError(f"{function}: {extreme} does not fit {dtype}; clip() it first")


def holds_only_integers(data: Any, types: set[type]) -> bool:
    """Whether every piece of `data`, whose leaves have `types`, is of integers or bools."""
    if any(issubclass(t, (float, complex, np.inexact)) for t in types):
        return False
    if all(issubclass(t, (int, range, np.integer, np.bool)) for t in types):
        return True
    if pieces := _pieces(data)[0]:
        return all(holds_only_integers(piece, leaf_types("asarray", piece)) for piece in pieces)
    if frames.is_arrow_based(type(data)):
        data = np.asarray(data)
    return getattr(getattr(data, "dtype", None), "kind", "O") in INTEGER_OR_BOOL


def exact_integer_dtype(function: str, lowest: Any, highest: Any, always: bool) -> DType | None:
    """Choose a dtype for signed and unsigned integers, which promotion makes floats.

    Unless `always`, return None where the floats are exact, as NumPy's answer is then right.
    """
    if not always and lowest > -(2**53) and highest < 2**53:
        return None
    if lowest >= 0 and (highest < 2**64 or isinstance(highest, float)):  # which may be rounded up
        return uint64
    if lowest >= -(2**63) and highest < 2**63:
        return int64
    raise OverflowError(f"{function}: these integers fit no integer dtype; pass a dtype")


def _from_objects(function: str, host: HostArray, device: Device, dtype: DType | None) -> HostArray:
    types = set(map(type, host.flat))
    if others := [t for t in types if not issubclass(t, (int, float, complex, np.number, np.bool))]:
        names = ", ".join(sorted(t.__name__ for t in others))
        raise TypeError(
            f"{function}: objects of type {names} are not supported; "
            "pass numbers, in lists, tuples or an array"
        )
    if dtype is None:
        raise TypeError(f"{function}: dtype object is not supported; give asarray() a dtype=")
    numbers = [item.item() if isinstance(item, np.generic) else +item for item in host.flat]
    return to_numpy(function, numbers, set(map(type, numbers)), device, dtype).reshape(host.shape)


def _pieces(data: Any) -> tuple[Sequence[Any], int]:
    """Return the parts of `data` that have dtypes of their own, and the axis they lie along."""
    if columns := frames.columns_of(data):
        return columns, 1
    return data if isinstance(data, (list, tuple)) else (), 0


def refuse_complex_to_real(function: str, source: DType, target: DType) -> None:
    if kind_of(source) == "c" and kind_of(target) not in "cb":
        raise TypeError(
            f"{function}: {source} to {target} would drop the imaginary part; take real() first"
        )


def uploaded(function: str, device: Device, host: HostArray) -> DeviceArray:
    dtype = device_dtype(function, device, host.dtype)
    if (
        host.flags.c_contiguous
        or (axes := layout.agreed_order([(host.shape, host.strides)])) is None
    ):
        view = device._context.empty(host.shape, dtype)
    else:
        view = result_in_order(device._context, host.shape, dtype, axes)
    upload(device, view, host)
    return wrap(device, view)


def shared(function: str, host: HostArray) -> DeviceArray | None:
    """Return a `cpu` array over `host`'s own memory, or None if that memory is not fit for it."""
    dtype = device_dtype(function, CPU, host.dtype)
    if host.size == 0:
        return wrap(CPU, CPU._context.empty(host.shape, dtype))
    itemsize = dtype.itemsize
    byte_strides = [s if n > 1 else 0 for n, s in zip(host.shape, host.strides, strict=True)]
    if not (host.dtype.isnative and host.flags.aligned) or any(s % itemsize for s in byte_strides):
        return None
    if kind_of(dtype) == "b" and host.view(uint8).max() > 1:
        return None
    strides = tuple(stride // itemsize for stride in byte_strides)
    if host.flags.c_contiguous:
        strides = layout.row_major_strides(host.shape)
    low, high = layout.reach(host.shape, strides)
    address, read_only = host.__array_interface__["data"]
    lowest = (address + low * itemsize, read_only)
    span = expose(host, typestr="|u1", shape=((high - low + 1) * itemsize,), data=lowest)
    storage = CPU._context.borrow(host_allocation(span))
    view = View(storage, -low * itemsize, host.shape, strides, dtype)
    return wrap(CPU, view, not (read_only or view.has_repeats))
