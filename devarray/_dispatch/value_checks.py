"""The element-wise calls that must look at a value, and not only at dtypes, before they run."""

from functools import partial
from typing import Any

import numpy as np

from devarray._array import DeviceArray
from devarray._core.ops import dtypes
from devarray._core.ops.dtypes import DType, kind_of
from devarray._core.ops.expression import Value, term
from devarray._dispatch.compute import compute
from devarray._dispatch.maps import binary
from devarray._dispatch.operands import SCALARS, as_operands, as_scalar, promote
from devarray._dispatch.recipes import (
    COMPARISONS,
    Argument,
    Recipe,
    common_dtype,
    table_row,
    working_dtype,
)
from devarray._dispatch.reductions import extreme
from devarray._runtime.device import Device


def compare(function: str, x1: Any, x2: Any) -> DeviceArray:
    """Compare, even with a Python integer that the other side's dtype cannot hold."""
    try:
        return binary(function, x1, x2)
    except OverflowError:
        device, operands = as_operands(function, x1=x1, x2=x2)
        if kind_of(promote(function, device, *operands)) not in dtypes.INTEGER:
            raise
    # Such an integer lies on the same side of every value in range as it does of 0.
    first, second = (x if isinstance(x, int) else 0 for x in operands)
    if first == second:
        answer = function in ("equal", "less_equal", "greater_equal")
    else:
        answer = COMPARISONS[function][first > second]
    shape = next((x.shape for x in operands if isinstance(x, DeviceArray)), ())
    return compute(device, np.bool(answer), shape)


def checked_power(base: Any, exponent: Any) -> Recipe:
    """Return the recipe for a power, having refused a negative one of integers."""
    if type(exponent) is int and exponent == 2:  # the commonest, and cannot be refused
        return _SIMPLE_POWERS[2]
    device, (base, exponent) = as_operands("pow", x1=base, x2=exponent)
    dtype = promote("pow", device, base, exponent)
    if kind_of(dtype) == "i" and getattr(base, "size", 1) != 0 and _has_negatives(exponent):
        raise ValueError("pow: integers have no negative powers; convert x1 with astype()")
    if isinstance(exponent, SCALARS) and (exponent == 2 or kind_of(dtype) == "c"):
        return _SIMPLE_POWERS.get(exponent, table_row)
    return table_row


def _has_negatives(x: Any) -> bool:
    if not isinstance(x, DeviceArray):
        return bool(x < 0)
    return kind_of(x.dtype) == "i" and x.size > 0 and extreme("min", x) < 0


def _of_the_base(
    row: str, function: str, device: Device, base: Argument, exponent: Argument
) -> Value:
    dtype = working_dtype(function, device, common_dtype(function, device, base, exponent))
    return term(row, base.to(dtype))


# A complex power goes by way of a logarithm, which rounds, and makes NaNs of infinities.
_SIMPLE_POWERS: dict[Any, Recipe] = {
    exponent: partial(_of_the_base, row)
    for exponent, row in ((2, "square"), (1, "positive"), (0.5, "sqrt"))
}


def reachable_bound(side: str, bound: Any, dtype: DType) -> Any:
    """Return an integer bound of `clip`, or raise if it excludes every value of `dtype`."""
    if kind_of(dtype) == "b":
        return bound
    wanted = np.iinfo(dtype)
    if not isinstance(bound, DeviceArray):
        nearest = max(int(bound), wanted.min) if side == "min" else min(int(bound), wanted.max)
        return as_scalar("clip", nearest, dtype)
    if bound.size and not np.can_cast(bound.dtype, dtype):
        reachable_bound(side, extreme("max" if side == "min" else "min", bound), dtype)
    return bound
