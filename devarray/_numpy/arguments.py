"""The conventions that NumPy's functions and ufuncs share: array-likes, defaults and `out=`."""

from typing import Any

import numpy as np

from devarray._api.creation import stacked_if_arrays
from devarray._api.data_types import astype
from devarray._api.elementwise import conj
from devarray._api.manipulation import broadcast_to, permute_dims, reshape
from devarray._array import DeviceArray, host_data
from devarray._array.methods import ArrayHolder
from devarray._core.ops import dtypes
from devarray._core.ops.dtypes import kind_of
from devarray._core.ops.expression import conversion
from devarray._dispatch.checks import Axes, normalize_axes, normalize_axis, require_broadcast
from devarray._dispatch.deferral import write
from devarray._dispatch.operands import as_array, common_device
from devarray._extras.unsupported import UnsupportedError
from devarray._runtime.device import Device

NOT_GIVEN: Any = np._NoValue


def as_operand(function: str, device: Device, value: Any) -> Any:
    """Return an array-like as an array on `device`, under the rule for transfers, or a scalar."""
    if isinstance(value, DeviceArray) or type(value) in (bool, int, float, complex):
        return value
    if isinstance(value, ArrayHolder):
        return value._held()
    if isinstance(value, (list, tuple, range)):
        value = stacked_if_arrays(function, value)
    elif not dtypes.is_supported((value := np.asanyarray(value)).dtype):
        raise UnsupportedError(f"{function}: an operand of {value.dtype} is not supported")
    elif value.ndim == 0 and type(value) is np.ndarray:
        return value[()]  # NumPy's scalars reach us from its operators as 0-d arrays
    try:
        return as_array(function, value, device, "an operand")
    except TypeError:
        if isinstance(value, np.ndarray) or kind_of((host := np.asarray(value)).dtype) in "biufc":
            raise
        raise UnsupportedError(f"{function}: an operand of {host.dtype} is not supported") from None


def refuse_subclass(function: str, a: Any) -> None:
    if isinstance(a, np.ndarray) and type(a) not in (np.ndarray, np.memmap):
        raise UnsupportedError(
            f"{function}: keeping the subclass {type(a).__name__} is not supported; "
            "use asarray() for a plain array"
        )


def at_least(x: DeviceArray, ndim: int) -> DeviceArray:
    """Put axes of length 1 in front, until there are that many."""
    return x if x.ndim >= ndim else reshape(x, (1,) * (ndim - x.ndim) + x.shape)


def flat_unless_axis(function: str, x: DeviceArray, axis: int | None) -> tuple[DeviceArray, int]:
    """Return `x` and an axis that is in range, or for no axis, the flattened array and 0."""
    return (reshape(x, (-1,)), 0) if axis is None else (x, normalize_axis(function, axis, x.ndim))


def as_mask(function: str, device: Device, where: Any) -> DeviceArray:
    """Return `where=` as bools. Python's numbers are converted, but no array is."""
    mask = as_array(function, as_operand(function, device, where), device, "where")
    if mask.dtype != dtypes.bool_ and isinstance(where, (DeviceArray, np.ndarray)):
        raise TypeError(f"{function}: where has dtype {mask.dtype}, but must be bool; compare it")
    return astype(mask, dtypes.bool_, copy=False)


def mask_over(function: str, x: DeviceArray, where: Any) -> DeviceArray:
    """Return `where=` as bools in the shape of `x`."""
    mask = as_mask(function, x._device, where)
    common_device(function, a=x, where=mask)
    require_broadcast(function, mask.shape, x.shape)
    return mask if mask.shape == x.shape else broadcast_to(mask, x.shape)


def weights_for(function: str, weights: DeviceArray, a: DeviceArray, axis: Axes) -> DeviceArray:
    """Return weights that are given for all of `a`, or along `axis`, so that they broadcast."""
    if weights.shape == a.shape:
        return weights
    shapes = f"weights has shape {weights.shape} but a has {a.shape}"
    if axis is None:
        raise TypeError(f"{function}: {shapes}, so axis must be given")
    axes = normalize_axes(function, axis, a.ndim)
    if weights.shape != tuple(a.shape[n] for n in axes):
        raise ValueError(f"{function}: {shapes}; they must agree along the axes {axes}")
    ascending = permute_dims(weights, tuple(axes.index(n) for n in sorted(axes)))
    return reshape(ascending, tuple(length if n in axes else 1 for n, length in enumerate(a.shape)))


def conjugate(x: DeviceArray) -> DeviceArray:
    """Return the conjugates, without copying real numbers."""
    return conj(x) if kind_of(x.dtype) == "c" else x


def widened(operand: Any, out: DeviceArray) -> Any:
    """Return an array in the dtype of `out`, if that is wider."""
    is_narrower = isinstance(operand, DeviceArray) and np.can_cast(operand.dtype, out.dtype)
    return astype(operand, out.dtype, copy=False) if is_narrower else operand


def store(
    function: str,
    result: DeviceArray,
    out: DeviceArray,
    casting: Any = "same_kind",
    broadcasts: bool = False,
    is_last_use: bool = False,
) -> DeviceArray:
    """Write a result to `out`, in the pass that computes it if it is still an expression."""
    device = common_device(function, result=result, out=out)
    if broadcasts:
        require_broadcast(function, result.shape, out.shape)
    elif result.shape != out.shape:
        raise ValueError(f"{function}: the result has shape {result.shape} but out has {out.shape}")
    require_casting_rule(function, result.dtype, out.dtype, casting)
    write(
        device,
        conversion(result.dtype, result.dtype),
        out._view,
        [result],
        result if is_last_use else None,
    )
    return out


def require_casting_rule(
    function: str, source: dtypes.DType, target: dtypes.DType, casting: Any
) -> None:
    host_data.refuse_complex_to_real(function, source, target)
    if not np.can_cast(source, target, casting):
        raise TypeError(
            f"{function}: {source} cannot become {target} with casting={casting!r}; "
            "convert it with astype()"
        )
