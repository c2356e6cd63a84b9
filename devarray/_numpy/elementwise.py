"""The element-wise functions that are not ufuncs, and the comparisons of whole arrays."""

from functools import partial
from math import inf, pi
from typing import Any

import numpy as np

from devarray._api import elementwise as ew
from devarray._api import utility
from devarray._api.creation import full
from devarray._api.data_types import astype
from devarray._array import DeviceArray, as_non_value, as_result
from devarray._array.host_data import refuse_complex_to_real
from devarray._core.ops import dtypes
from devarray._core.ops.dtypes import kind_of
from devarray._core.ops.expression import Value, by_parts, cast, term
from devarray._dispatch.checks import broadcast_shape, require_kind
from devarray._dispatch.deferral import fuse
from devarray._dispatch.maps import apply, unary
from devarray._dispatch.operands import promote, promotion_key, strong
from devarray._dispatch.recipes import Argument, common_dtype
from devarray._numpy import ufuncs
from devarray._numpy.arguments import NOT_GIVEN, as_operand, store
from devarray._numpy.convention import (
    ArrayLike,
    Operand,
    Out,
    as_array_like,
    as_target,
    numpy_function,
)
from devarray._numpy.data_types import shape
from devarray._runtime.device import Device
from devarray._runtime.settings import get_default_device

__all__ = [
    "clip", "nan_to_num", "sinc", "i0", "isposinf", "isneginf",
    "real", "imag", "angle", "isreal", "iscomplex", "real_if_close",
    "isclose", "allclose", "array_equal", "array_equiv",
]  # fmt: skip


@numpy_function
def clip(
    a: ArrayLike,
    a_min: Operand | None = NOT_GIVEN,
    a_max: Operand | None = NOT_GIVEN,
    out: Out = None,
    *,
    min: Operand = None,
    max: Operand = None,
    **kwargs: Any,
) -> DeviceArray:
    """Limit `a` to a range, promoting it with the bounds. Other keywords are a ufunc's."""
    if (a_min is NOT_GIVEN) != (a_max is NOT_GIVEN):
        raise TypeError("clip: give both a_min and a_max, with None for no bound")
    if a_min is not NOT_GIVEN:
        if min is not None or max is not None:
            raise ValueError("clip: give a_min and a_max, or min and max, not both")
        min, max = a_min, a_max
    dtype = promote("clip", a._device, a, *[bound for bound in (min, max) if bound is not None])
    if out is None and not kwargs and dtype == a.dtype and kind_of(dtype) != "c":
        return ew.clip(a, min, max)
    return _clip_by_ufuncs(a, min, max, dtype, out, kwargs)


@fuse
def _clip_by_ufuncs(
    a: DeviceArray,
    low: Any,
    high: Any,
    dtype: dtypes.DType,
    out: DeviceArray | None,
    keywords: dict[str, Any],
) -> DeviceArray:
    if kind_of(a.dtype) in dtypes.INTEGER:  # a Python integer beyond the dtype is no limit
        limits = np.iinfo(a.dtype)
        low = None if type(low) is int and low <= limits.min else low
        high = None if type(high) is int and high >= limits.max else high
    if low is None or high is None:
        limit, bound = (ufuncs.maximum, low) if high is None else (ufuncs.minimum, high)
        return limit(a, a if bound is None else bound, out=out, **keywords)  # type: ignore[no-any-return]
    typing = {key: keywords[key] for key in ("dtype", "signature", "casting") if key in keywords}
    raised = ufuncs.maximum(a if typing else astype(a, dtype, copy=False), low, **typing)
    if out is not None and not keywords:  # a ufunc would compute `raised` before it wrote to `out`
        return store("clip", ew.minimum(raised, high), out, broadcasts=True)
    return ufuncs.minimum(raised, high, out=out, **keywords)  # type: ignore[no-any-return]


@numpy_function
def nan_to_num(
    x: Any,
    copy: bool | None = True,
    nan: Operand = 0.0,
    posinf: Operand = None,
    neginf: Operand = None,
) -> DeviceArray:
    """Replace NaNs and infinities, by default with 0 and the largest finite numbers."""
    device = get_default_device()
    if not copy and isinstance(x, np.ndarray):
        as_target("nan_to_num", device, x)
    x = as_array_like("nan_to_num", device, x)
    if kind_of(x.dtype) not in dtypes.FLOATING:
        return as_result(x.__copy__()) if copy else x
    largest = dtypes.float_limits(x.dtype).max
    ends = (largest if posinf is None else posinf, -largest if neginf is None else neginf)
    result = apply("nan_to_num", (x, nan, *ends), ("x", "nan", "posinf", "neginf"), _made_finite)
    if copy or x._is_value:
        return result
    return store("nan_to_num", result, as_target("nan_to_num", device, x))


def _made_finite(function: str, device: Device, x: Argument, *stand_ins: Argument) -> Value:
    dtype = common_dtype(function, device, x)
    real = dtypes.real_dtype(dtype)
    for stand_in in stand_ins:
        refuse_complex_to_real(function, common_dtype(function, device, stand_in), real)
    for_nan, highest, lowest = (stand_in.to(real) for stand_in in stand_ins)
    zero = real.type(0)

    def build(part: Value) -> Value:
        limit = term("where", term("greater", part, zero), highest, lowest)
        return term(
            "where",
            term("isfinite", part),
            part,
            term("where", term("isnan", part), for_nan, limit),
        )

    return by_parts(x.to(dtype), build)


@numpy_function
def sinc(x: ArrayLike) -> DeviceArray:
    """Return `sin(pi * x) / (pi * x)`, which at 0 is 1."""
    return apply("sinc", (x, pi), recipe=_sine_over_phase)


def _sine_over_phase(function: str, device: Device, *factors: Argument) -> Value:
    dtype = common_dtype(function, device, *factors)
    phase = term("multiply", *[factor.to(dtype) for factor in factors])
    ratio = term("divide", term("sin", phase), phase)
    return term("where", term("equal", phase, dtype.type(0)), dtype.type(1), ratio)


@numpy_function
def i0(x: ArrayLike) -> DeviceArray:
    """Return the modified Bessel function of the first kind and order 0."""
    return as_non_value(unary("i0", x))


@numpy_function
def isposinf(x: ArrayLike, out: Out = None) -> DeviceArray:
    """Return whether each real number is positive infinity."""
    require_kind("isposinf", x.dtype, dtypes.ORDERED)
    return x == inf


@numpy_function
def isneginf(x: ArrayLike, out: Out = None) -> DeviceArray:
    """Return whether each real number is negative infinity."""
    require_kind("isneginf", x.dtype, dtypes.ORDERED)
    return x == -inf


@numpy_function
def real(val: Operand) -> Any:
    """Return a view of the real parts."""
    return ew.real(val) if isinstance(val, DeviceArray) else val.real


@numpy_function
def imag(val: Operand) -> Any:
    """Return a view of the imaginary parts, or read-only zeros for a dtype that has none."""
    return ew.imag(val) if isinstance(val, DeviceArray) else val.imag


@numpy_function
def angle(z: ArrayLike, deg: bool = False) -> DeviceArray:
    """Return the angle from the positive real axis, from -pi to pi, or in degrees."""
    radians: DeviceArray = ufuncs.arctan2(ew.imag(z) if kind_of(z.dtype) == "c" else 0, ew.real(z))
    return radians * (180 / pi) if deg else radians


@numpy_function
def isreal(x: ArrayLike) -> DeviceArray:
    """Return whether each element's imaginary part is zero."""
    return ew.imag(x) == 0 if kind_of(x.dtype) == "c" else as_result(full(x.shape, True))


@numpy_function
def iscomplex(x: ArrayLike) -> DeviceArray:
    """Return whether each element's imaginary part is not zero."""
    return ew.imag(x) != 0 if kind_of(x.dtype) == "c" else as_result(full(x.shape, False))


@numpy_function
@fuse
def real_if_close(a: ArrayLike, tol: float = 100) -> DeviceArray:
    """Return the real parts if all imaginary ones are under `tol`; above 1, it counts epsilons."""
    if kind_of(a.dtype) != "c":
        return a
    limit = tol * np.finfo(a.dtype).eps if tol > 1 else tol
    return ew.real(a) if utility.all(ew.abs(ew.imag(a)) < limit) else a


@numpy_function
def isclose(
    a: Operand, b: Operand, rtol: Operand = 1e-5, atol: Operand = 1e-8, equal_nan: bool = False
) -> DeviceArray:
    """Return whether `a` is within `atol + rtol * abs(b)` of `b`. Equal infinities are close."""
    recipe = _CLOSE_OR_BOTH_NAN if equal_nan else _CLOSE
    return apply("isclose", (a, b, rtol, atol), ("a", "b", "rtol", "atol"), recipe)


def _closeness(equal_nan: bool, function: str, device: Device, *arguments: Argument) -> Value:
    a, b, *tolerances = arguments
    dtype = common_dtype(function, device, a, b, _ANY_FLOAT)
    wide = common_dtype(function, device, Argument(0, dtypes.real_dtype(dtype), True), *tolerances)
    first, second = a.to(dtype), b.to(dtype)
    rtol, atol = (tolerance.to(wide) for tolerance in tolerances)
    allowed = term("add", atol, term("multiply", rtol, cast(term("abs", second), wide)))
    is_near = term("less_equal", cast(term("abs", term("subtract", first, second)), wide), allowed)
    is_near = term("logical_and", is_near, term("isfinite", second))
    close = term("logical_or", is_near, term("equal", first, second))
    if not equal_nan:
        return close
    return term(
        "logical_or", close, term("logical_and", term("isnan", first), term("isnan", second))
    )


_ANY_FLOAT = Argument(0, promotion_key(1.0), False)
_CLOSE, _CLOSE_OR_BOTH_NAN = partial(_closeness, False), partial(_closeness, True)


@numpy_function
def allclose(
    a: Operand, b: Operand, rtol: Operand = 1e-5, atol: Operand = 1e-8, equal_nan: bool = False
) -> bool:
    """Return whether `isclose` holds everywhere."""
    return bool(utility.all(isclose(a, b, rtol, atol, equal_nan)))


@numpy_function
def array_equal(a1: Any, a2: Any, equal_nan: bool = False) -> bool:
    """Return whether both have the same shape and elements."""
    if not (pair := _comparable("array_equal", a1, a2)):
        return False
    a1, a2 = pair
    if getattr(a1, "shape", ()) != getattr(a2, "shape", ()):
        return False
    equal = ew.equal(strong(a1), strong(a2))
    return bool(utility.all(equal | ((a1 != a1) & (a2 != a2)) if equal_nan else equal))


@numpy_function
def array_equiv(a1: Any, a2: Any) -> bool:
    """Return whether both can be broadcast together, and then have the same elements."""
    if not (pair := _comparable("array_equiv", a1, a2)):
        return False
    a1, a2 = pair
    try:
        broadcast_shape("array_equiv", getattr(a1, "shape", ()), getattr(a2, "shape", ()))
    except ValueError:
        return False
    return bool(utility.all(ew.equal(strong(a1), strong(a2))))


def _comparable(function: str, a1: Any, a2: Any) -> list[Any] | None:
    """Return both as operands, or None if one is ragged."""
    if isinstance(a2, DeviceArray) and not isinstance(a1, DeviceArray):
        a1, a2 = a2, a1
    if isinstance(a1, DeviceArray) and (a2 is None or isinstance(a2, (str, bytes))):
        return [a1, np.nan] if a1.ndim else None  # which, likewise, equals nothing
    try:
        return [as_operand(function, get_default_device(), x) for x in (a1, a2)]
    except ValueError:
        for x in (a1, a2):
            try:
                shape(x)
            except ValueError:
                return None
        raise
