"""Float products that a parallel grouping has pushed out of range.

Devices multiply groups of elements apart, so one group may overflow and another underflow where no
running product does, as in `[2, 0.5] * 5000`. Such a result is 0, infinite or NaN, which is how it
is noticed. Then each element is scaled by a power of two that keeps every running product near 1,
and with it the product of every run of neighbours.
"""

from collections.abc import Sequence

import numpy as np

from devarray._core.memory.layout import Shape
from devarray._core.memory.scratch import Scratch
from devarray._core.memory.view import View
from devarray._core.ops import dtypes
from devarray._core.ops.dtypes import DType, kind_of
from devarray._core.ops.expression import Value, cast, term
from devarray._dispatch.compute import assign, compute, reduce
from devarray._runtime.device import Device

_FRACTION_BITS = 22  # of logarithms summed as integers, exactly, over up to 2**31 elements
_ERROR_PER_LOGARITHM = 2**-8  # well above what rounding adds to a float32 sum of them


def may_have_left_the_range(device: Device, products: View, factors: View) -> bool:
    """Tell whether some `products` of `factors` need computing again. Waits."""
    if kind_of(products.dtype) not in dtypes.FLOATING:
        return False
    if _all(device, _is_ordinary(products), products.shape):
        return False
    # Probabilities, which underflow often, do so in any order.
    sizes = term("abs", cast(factors, products.dtype))
    return not reduce(device, "max", sizes, factors.shape, range(factors.ndim)).item() <= 1


def truly_left_the_range(
    device: Device, products: View, factors: View, axes: Sequence[int]
) -> bool:
    """Tell whether the factors' logarithms bear out every product that is 0, infinite or NaN."""
    real, limits = dtypes.real_dtype(products.dtype), np.finfo(products.dtype)
    logarithms = term("log2", term("abs", cast(factors, products.dtype)))
    total = reduce(device, "sum", logarithms, factors.shape, axes)._view.reshape(products.shape)
    rounding = factors.size // products.size * _ERROR_PER_LOGARITHM
    beyond = real.type(limits.nmant - limits.minexp + 2 + rounding)
    is_right = _is_ordinary(products)
    for result, cause in (
        (term("equal", products, products.dtype.type(0)), term("less", total, -beyond)),
        (term("isinf", products), term("less", beyond, total)),
        (term("isnan", products), term("isnan", total)),
    ):
        is_right = term("logical_or", is_right, term("logical_and", result, cause))
    return _all(device, is_right, products.shape)


def rescaled_running_products(device: Device, out: View, source: View) -> None:
    """Do as the `scan` primitive, on (outer, length, inner) views, without leaving the range."""
    context, shape, real = device._context, source.shape, dtypes.real_dtype(out.dtype)
    assign(device, out, source)
    precise = dtypes.float64 if context.info.has_float64 else dtypes.float32
    size = cast(term("abs", out), precise)
    logarithm = term("log2", term("where", _is_ordinary(size), size, precise.type(1)))
    fixed = term("round", term("multiply", logarithm, precise.type(2**_FRACTION_BITS)))

    exponents = context.empty((shape[0], shape[1] + 1, shape[2]), dtypes.int64)
    before, after = exponents.slice(1, 0, -1), exponents.slice(1, 1, None)
    assign(device, exponents.slice(1, 0, 1), np.int64(0))
    assign(device, after, fixed)
    device._engine.scan("sum", exponents, exponents, Scratch(context))
    assign(device, exponents, term("bitwise_right_shift", exponents, np.int64(_FRACTION_BITS)))

    _scale(device, out, term("subtract", before, after), real)
    device._engine.scan("prod", out, out, Scratch(context))
    _scale(device, out, after, real)


def _is_ordinary(value: Value) -> Value:
    return term("logical_and", term("isfinite", value), cast(value, dtypes.bool_))


def _all(device: Device, condition: Value, shape: Shape) -> bool:
    return bool(reduce(device, "prod", condition, shape, range(len(shape))))


def _scale(device: Device, values: View, exponent: Value, real: DType) -> None:
    """Multiply by a power of two, in two steps so that each factor is a normal number."""
    limits, bits = np.finfo(real), dtypes.UNSIGNED_OF_SIZE[real.itemsize]
    most = np.int64(2 * (limits.maxexp - 2))
    exponent = term("minimum", term("maximum", exponent, -most), most)
    half = term("bitwise_right_shift", exponent, np.int64(1))
    for step in (half, term("subtract", exponent, half)):
        biased = term("add", step, np.int64(limits.maxexp - 1))
        pattern = cast(term("bitwise_left_shift", biased, np.int64(limits.nmant)), bits)
        factor = compute(device, pattern, values.shape)._view.reinterpret(real)
        for part in values.parts():
            assign(device, part, term("multiply", part, factor))
