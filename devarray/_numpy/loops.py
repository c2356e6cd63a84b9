"""The dtypes that a ufunc computes in. NumPy's own ufunc is asked, so they are NumPy's."""

from functools import lru_cache
from typing import Any

import numpy as np

from devarray._api.creation import asarray
from devarray._api.data_types import astype
from devarray._array import DeviceArray
from devarray._array.device_dtypes import nearest_dtype
from devarray._core.ops import dtypes
from devarray._core.ops.dtypes import DType
from devarray._core.plans import MOST_PLANS
from devarray._dispatch.operands import as_array, as_scalar, promotion_key
from devarray._runtime.device import Device

_WEAK: dict[Any, Any] = {promotion_key(kind()): kind for kind in (int, float, complex)}
_WEAK[promotion_key(True)] = dtypes.bool_


@lru_cache(maxsize=MOST_PLANS)
def loop_dtypes(
    function: str,
    model: np.ufunc,
    device: Device,
    keys: tuple[DType | str | None, ...],
    asked: tuple[DType | None, ...] | None = None,
    is_fold: bool = False,
) -> tuple[DType, ...]:
    """Return the dtypes of the inputs, once cast, and then of the results.

    `keys` are the inputs' promotion keys, and `asked` is NumPy's `signature`. A fold's first input
    is its running total, which has the dtype of `out`, or None.
    """
    # NumPy's loops for float16 serve for the half that is asked for, or else for the only one
    # given. Any other half promotes with that to float32.
    halves = _halves(asked or ()) or _halves(keys)
    half = halves.pop() if len(halves) == 1 else dtypes.float16

    def stand_in(dtype: Any) -> Any:
        if dtype is None or not dtypes.is_half(dtype):
            return dtype
        return dtypes.float16 if dtype == half else dtypes.float32

    inputs = [_WEAK[key] if isinstance(key, str) else stand_in(key) for key in keys]
    if asked is None and all(isinstance(key, str) for key in keys):  # nothing to adapt to
        inputs = [np.dtype(kind) for kind in inputs]
    given = (*inputs, *[None] * model.nout)
    options: dict[str, Any] = {} if asked is None else {"signature": tuple(map(stand_in, asked))}
    try:
        loop = model.resolve_dtypes(given, casting="unsafe", reduction=is_fold, **options)
    except TypeError:
        loop = None
    if loop is None or (is_fold and loop[0] != loop[-1]):
        listed = " and ".join(str(key) for key in keys if key is not None)
        wanted = "".join({f" in {dtype}": 0 for dtype in asked or () if dtype is not None})
        raise TypeError(f"{function}: not defined for {listed}{wanted}; convert with astype()")
    return tuple(
        half if dtype == dtypes.float16 else loop_dtype_on(device, dtype) for dtype in loop
    )


def _halves(keys: tuple[DType | str | None, ...]) -> set[DType]:
    return {key for key in keys if isinstance(key, np.dtype) and dtypes.is_half(key)}


def loop_dtype_on(device: Device, dtype: DType) -> DType:
    """Return what stands for a dtype of NumPy's loops. They compare Python integers as objects."""
    stand_in = dtypes.int64 if dtype.char == "O" else dtype
    return nearest_dtype(device, dtypes.as_dtype("ufunc", stand_in))


def in_dtype(function: str, device: Device, operand: Any, dtype: DType) -> DeviceArray:
    """Cast an array, or a scalar, whatever it loses. A Python number must fit."""
    if isinstance(operand, np.generic):
        operand = as_array(function, operand, device)
    if isinstance(operand, DeviceArray):
        return astype(operand, dtype, copy=False)
    return asarray(as_scalar(function, operand, dtype), device=device)
