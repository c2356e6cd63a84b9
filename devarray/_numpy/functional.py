"""Calling a user's function on the parts of an array, which stay on the device."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from devarray._api import manipulation
from devarray._array import DeviceArray
from devarray._dispatch.checks import as_integers, normalize_axis
from devarray._numpy.convention import ArrayLike, numpy_function
from devarray._numpy.creation import asarray
from devarray._numpy.filling import empty

__all__ = ["apply_along_axis", "apply_over_axes"]


@numpy_function
def apply_along_axis(
    func1d: Callable[..., Any], axis: int, arr: ArrayLike, *args: Any, **kwargs: Any
) -> DeviceArray:
    """Call `func1d` on each line along `axis`, and put the axes of what it returns there."""
    axis = normalize_axis("apply_along_axis", axis, arr.ndim)
    lines = manipulation.moveaxis(arr, axis, -1)
    outer = lines.shape[:-1]
    out = None
    for index in np.ndindex(outer):
        result = func1d(lines[(*index, ...)], *args, **kwargs)
        if out is None:
            result = asarray(result)
            out = empty((*outer, *result.shape), result.dtype)
        out[index] = asarray(result) if isinstance(result, np.ndarray) else result
    if out is None:
        raise ValueError(f"apply_along_axis: shape {arr.shape} has no line along axis {axis}")
    own = range(len(outer), out.ndim)
    return manipulation.moveaxis(out, own, range(axis, axis + len(own)))


@numpy_function
def apply_over_axes(
    func: Callable[[DeviceArray, int], Any], a: ArrayLike, axes: int | Sequence[int]
) -> DeviceArray:
    """Call `func(a, axis)` for each axis in turn, putting back any axis that it removes."""
    for given in as_integers("apply_over_axes", "axes", axes):
        axis = normalize_axis("apply_over_axes", given, a.ndim)
        result = asarray(func(a, axis))
        if result.ndim not in (a.ndim, a.ndim - 1):
            raise ValueError(f"apply_over_axes: func made shape {result.shape} of shape {a.shape}")
        a = result if result.ndim == a.ndim else manipulation.expand_dims(result, axis)
    return a
