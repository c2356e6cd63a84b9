"""Index arrays: bringing them to the device, and checking their range before anything is moved."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from devarray._array import DeviceArray, host_data
from devarray._array.methods import held
from devarray._core.memory.view import View
from devarray._core.ops import dtypes
from devarray._core.ops.dtypes import HostArray, kind_of
from devarray._core.ops.expression import Value, cast, lower, term
from devarray._dispatch.compute import reduce
from devarray._dispatch.operands import common_device
from devarray._runtime.device import CPU, Device
from devarray._runtime.transfers import download

Indices = DeviceArray | HostArray | Sequence[Any] | int
_MANY = 1 << 12


class Index(NamedTuple):
    """Integer indices into one axis."""

    view: View
    axis: int  # as the user counts, for messages
    length: int
    host: HostArray | None = None  # the same values, if they came from the host
    trusted: bool = False  # we made them ourselves


def index_array(function: str, x: DeviceArray, index: object) -> tuple[View, HostArray | None]:
    """Return an integer or bool index on `x`'s device, and on the host too if it was there."""
    host, index = None, held(index)
    if isinstance(index, DeviceArray):
        common_device(function, x=x, indices=index)
    else:
        types = host_data.leaf_types(function, index)
        host_data.refuse_masked(function, types)
        if host_data.has_arrays(types):
            index = _downloaded(index)
        try:
            host = np.asarray(index)
        except ValueError as error:
            raise ValueError(f"{function}: the index is not rectangular: {error}") from None
        if host.size == 0 and not isinstance(index, np.ndarray):  # no element gave it a dtype
            host = host.astype(dtypes.int64)
    dtype = index.dtype if host is None else host.dtype  # type: ignore[attr-defined]
    if kind_of(dtype) not in dtypes.INTEGER_OR_BOOL:
        given = (
            type(index).__name__ if host is not None and host.ndim == 0 else f"an array of {dtype}"
        )
        raise IndexError(
            f"{function}: an index must be an integer, a slice, ..., None, or an array of "
            f"integers or bools, not {given}"
        )
    if host is None:
        assert isinstance(index, DeviceArray)
        return index._view, None
    return host_data.uploaded(function, x._device, host)._view, host


def _downloaded(index: object) -> object:
    if isinstance(index, (list, tuple)):
        return [_downloaded(item) for item in index]
    index = held(index)
    return index._download() if isinstance(index, DeviceArray) else index


def out_of_range(function: str, index: int, axis: int, length: int) -> IndexError:
    return IndexError(
        f"{function}: index {index} is out of range for axis {axis} of length {length}"
    )


def check_bounds(function: str, device: Device, indices: Sequence[Index]) -> None:
    """Raise `IndexError` unless all are in range. Waits for the device once, at most."""
    on_device = []
    for index in indices:
        if index.trusted or index.view.size == 0:
            continue
        host = index.host
        if host is None and len(indices) == 1 and _is_quick_to_read(index.view):
            host = download(device, index.view)
        if host is not None:
            _check_extremes(function, index, int(host.min()), int(host.max()))
        elif not _is_plainly_in_range(device, index):
            on_device.append(index)
    if not on_device:
        return
    reaches = device._context.empty((len(on_device),), dtypes.uint64)
    for number, index in enumerate(on_device):
        expression, operands = lower([_reach(index)])
        device._engine.reduce("max", expression, reaches.select(0, number), operands)
    for index, reach in zip(on_device, device._context.read(reaches).tolist(), strict=True):
        if reach >= index.length * (1 if kind_of(index.view.dtype) == "u" else 2):
            view, axes = index.view, range(index.view.ndim)
            lowest = reduce(device, "min", view, view.shape, axes).item()
            highest = reduce(device, "max", view, view.shape, axes).item()
            _check_extremes(function, index, lowest, highest)


def _is_quick_to_read(index: View) -> bool:
    """Whether downloading all of it costs less than a kernel that leaves one number to download."""
    return index.contiguous and index.nbytes <= 1024


def _is_plainly_in_range(device: Device, index: Index) -> bool:
    """Test in one of NumPy's passes, where `_reach` takes four. Negative indices fail."""
    view = index.view
    if device is not CPU or view.size < _MANY:  # a kernel takes one pass anyway
        return False
    unsigned = view.reinterpret(dtypes.UNSIGNED_OF_SIZE[view.dtype.itemsize])
    last: int = reduce(device, "max", unsigned, view.shape, range(view.ndim)).item()
    return last < index.length and last <= np.iinfo(view.dtype).max


def _reach(index: Index) -> Value:
    """Return how far each index is above the lowest in range. Any below that wrap far above."""
    if kind_of(index.view.dtype) == "u":
        return cast(index.view, dtypes.uint64)
    return cast(term("add", cast(index.view, dtypes.int64), np.int64(index.length)), dtypes.uint64)


def _check_extremes(function: str, index: Index, lowest: int, highest: int) -> None:
    for extreme in (highest, lowest):
        if not -index.length <= extreme < index.length:
            raise out_of_range(function, extreme, index.axis, index.length)
