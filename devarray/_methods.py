"""Attaches the methods that `_array` only declares, so that nothing below imports the namespace."""

from collections.abc import Callable, Collection
from functools import cache
from importlib import import_module
from typing import Any

import numpy as np

from devarray._api import array_object
from devarray._array import DeviceArray
from devarray._export import arrow, cuda_interface, dask_tokens, dlpack, numpy_arrays, pickling
from devarray._extras import exchange
from devarray._numpy import shortcuts


@cache
def _numpy() -> Any:
    """Load NumPy's functions on first use, to keep importing devarray quick."""
    return import_module("devarray._numpy.protocols")


def _array_ufunc(
    x: DeviceArray, ufunc: np.ufunc, method: str, /, *inputs: Any, **kwargs: Any
) -> Any:
    return _numpy().array_ufunc(x, ufunc, method, inputs, kwargs)


def _array_function(
    x: DeviceArray,
    function: Callable[..., Any],
    types: Collection[type],
    args: tuple[Any, ...],
    kwargs: dict[str, Any],
) -> Any:
    return _numpy().array_function(x, function, types, args, kwargs)


def _call(x: DeviceArray, function: str, /, *args: object, **kwargs: object) -> Any:
    return _behind_method(function)(x, *args, **kwargs)


@cache
def _behind_method(function: str) -> Any:
    owner, _, name = function.rpartition(".")
    return getattr(import_module(f"devarray._numpy.{'methods' if owner else 'namespace'}"), name)


def attach() -> None:
    methods = (
        array_object.METHODS
        | shortcuts.METHODS
        | {
            "to_device": exchange.to_device_method,
            "to_host": exchange.to_host,
            "__array__": numpy_arrays.to_numpy,
            "__array_ufunc__": _array_ufunc,
            "__array_function__": _array_function,
            "_call": _call,
            "__arrow_c_array__": arrow.to_arrow,
            "__dlpack__": dlpack.to_dlpack,
            "__dlpack_device__": dlpack.dlpack_device,
            "__cuda_array_interface__": property(cuda_interface.cuda_array_interface),
            "__dask_tokenize__": dask_tokens.content_token,
            "__reduce_ex__": pickling.pickle_array,
            "__copy__": pickling.copy_array,
            "__deepcopy__": pickling.deep_copy_array,
        }
    )
    for name, method in methods.items():
        setattr(DeviceArray, name, method)
