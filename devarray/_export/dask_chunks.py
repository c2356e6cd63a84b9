"""Importing this makes `DeviceArray` one of Dask's chunk types."""

from collections.abc import Callable
from functools import wraps
from importlib import import_module
from math import prod
from typing import Any

import numpy as np
from dask.array import dispatch
from dask.array.chunk_types import register_chunk_type

from devarray._api.creation import empty, full
from devarray._array import DeviceArray
from devarray._array.device_dtypes import nearest_dtype
from devarray._core.memory.layout import reduced_shape
from devarray._core.ops import dtypes
from devarray._core.ops.dtypes import kind_of
from devarray._dispatch.checks import Axes, normalize_axes
from devarray._export import dask_linalg
from devarray._extras.exchange import to_device, to_host
from devarray._runtime.settings import default_device

_Function = Callable[..., Any]


def _count_elements(
    x: DeviceArray, axis: Axes = None, keepdims: bool = False, dtype: Any = None
) -> DeviceArray:
    """Count for `mean` and `var` on the chunk's device, where the totals that they divide are."""
    axes = normalize_axes("numel", axis, x.ndim)
    shape = reduced_shape(x.shape, axes, keepdims)
    dtype = nearest_dtype(x.device, dtypes.float64) if dtype is None else dtype
    return full(shape, prod(x.shape[a] for a in axes), dtype=dtype, device=x.device)


def _dropping_placeholders(setitem: _Function) -> _Function:
    """Dask marks the indices outside a chunk with its length, but drops them only from NumPy's."""

    def assign(x: Any, v: Any, indices: list[Any]) -> Any:
        indices = list(indices)
        for axis, (index, length) in enumerate(zip(indices, x.shape, strict=False)):
            if isinstance(index, DeviceArray) and index.ndim and kind_of(index.dtype) != "b":
                indices[axis] = index[index < length]
        return setitem(x, v, indices)

    return assign


def _uploading_positions(pair_up: _Function) -> _Function:
    """`argtopk` pairs each chunk with its positions, which it makes with NumPy."""

    def paired(a: Any, positions: Any) -> Any:
        return pair_up(
            a, to_device(positions, a.device) if isinstance(a, DeviceArray) else positions
        )

    return paired


def _beside_first_argument(function: _Function) -> _Function:
    """The percentile functions make arrays without naming a device."""

    def call(*args: Any, **kwargs: Any) -> Any:
        first = next(iter((*args, *kwargs.values())), None)
        if not isinstance(like := getattr(first, "_meta", first), DeviceArray):
            return function(*args, **kwargs)
        with default_device(like.device):
            return function(*args, **kwargs)

    return call


def _adapt(module: str, name: str, adapter: Callable[[_Function], _Function]) -> None:
    """Wrap one of Dask's functions, under its own name, where Dask has no hook."""
    original = getattr(import_module(module), name)
    setattr(import_module(module), name, wraps(original)(adapter(original)))


register_chunk_type(DeviceArray)
dispatch.empty_lookup.register(DeviceArray, empty)
dispatch.numel_lookup.register(DeviceArray, _count_elements)
dispatch.percentile_lookup.register(DeviceArray, dispatch.percentile_lookup.dispatch(np.ndarray))
dispatch.to_numpy_dispatch.register(DeviceArray, to_host)
_adapt("dask.array", "percentile", _beside_first_argument)
_adapt("dask.array.percentile", "merge_percentiles", _beside_first_argument)
_adapt("dask.array.chunk", "argtopk_preprocess", _uploading_positions)
_adapt("dask.array.slicing", "setitem", _dropping_placeholders)
_adapt("dask.array.utils", "scipy_linalg_safe", dask_linalg.solving_on_the_device)
_adapt("dask.array.linalg", "lu", dask_linalg.with_device_blocks)
_adapt("dask.array.linalg", "inv", dask_linalg.with_device_identity)
_adapt("dask.array.linalg", "compression_matrix", dask_linalg.with_device_draws)
