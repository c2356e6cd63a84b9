"""Choosing between values by conditions."""

from typing import Any

import numpy as np

from devarray._api import creation, manipulation, searching
from devarray._array import DeviceArray, as_non_value
from devarray._core.ops import dtypes
from devarray._dispatch.deferral import fuse
from devarray._dispatch.operands import promote
from devarray._numpy.arguments import NOT_GIVEN, as_operand
from devarray._numpy.convention import ArrayLike, ArrayLikes, Operand, numpy_function
from devarray._numpy.creation import asarray
from devarray._numpy.filling import zeros_like
from devarray._runtime.settings import get_default_device

__all__ = ["where", "select", "piecewise"]


@numpy_function
def where(condition: ArrayLike, x: Any = NOT_GIVEN, y: Any = NOT_GIVEN, /) -> Any:
    """Return `x` where `condition` is true and `y` elsewhere. Given neither, it is `nonzero`."""
    if x is NOT_GIVEN and y is NOT_GIVEN:
        return searching.nonzero(condition)
    if x is NOT_GIVEN or y is NOT_GIVEN:
        raise ValueError("where: give both x and y, or neither")
    x, y = (as_operand("where", condition._device, side) for side in (x, y))
    return as_non_value(searching.where(condition, x, y))


@numpy_function
def select(condlist: ArrayLikes, choicelist: Any, default: Operand = 0) -> DeviceArray:
    """Return, at each position, the choice whose condition is the first to be true there."""
    if len(condlist) != len(choicelist) or not condlist:
        raise ValueError(
            f"select: there are {len(condlist)} conditions and {len(choicelist)} choices; "
            "give as many of each, and at least one"
        )
    for number, condition in enumerate(condlist):
        if condition.dtype != dtypes.bool_:
            raise TypeError(f"select: condition {number} has dtype {condition.dtype}, not bool")
    device = get_default_device()
    choices = [as_operand("select", device, choice) for choice in choicelist]
    dtype = promote("select", device, *choices, default)
    return as_non_value(_first_chosen(condlist, choices, asarray(default, dtype)))


@fuse
def _first_chosen(
    conditions: list[DeviceArray], choices: list[Any], result: DeviceArray
) -> DeviceArray:
    for condition, choice in zip(conditions[::-1], choices[::-1], strict=True):
        result = searching.where(condition, choice, result)
    return result


@numpy_function
def piecewise(x: ArrayLike, condlist: Any, funclist: Any, *args: Any, **kw: Any) -> DeviceArray:
    """Apply each function, or write each number, where its condition holds. The last wins.

    A function is given just those elements. One more than the conditions serves the rest.
    """
    is_list = isinstance(condlist, (list, tuple)) or getattr(condlist, "ndim", 0) > 0
    is_single = not is_list or (x.ndim > 0 and not _has_axes(condlist[0]))
    masks = [asarray(given, dtypes.bool_) for given in ([condlist] if is_single else condlist)]
    if len(funclist) == len(masks) + 1:
        rest = creation.ones(manipulation.broadcast_shapes(*(m.shape for m in masks)), dtype=bool)
        for mask in masks:
            rest &= ~mask
        masks.append(rest)
    elif len(funclist) != len(masks):
        raise ValueError(
            f"piecewise: with {len(masks)} conditions, give {len(masks)} or {len(masks) + 1} "
            f"functions, not {len(funclist)}"
        )
    out = zeros_like(x)
    for mask, rule in zip(masks, funclist, strict=True):
        if not callable(rule):
            out[mask] = rule
        elif (elements := x[mask]).size:
            out[mask] = rule(elements, *args, **kw)
    return out


def _has_axes(item: Any) -> bool:
    if isinstance(item, DeviceArray):
        return not item._is_value
    return isinstance(item, (list, np.ndarray))
