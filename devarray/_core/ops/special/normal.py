"""The error function and the normal distribution."""

import math

import numpy as np

from devarray._core.ops.special import fits
from devarray._core.ops.special.formula import Real, branch, product_error

_SQRT_HALF = math.sqrt(0.5)


def _scaled_erfc(x: Real) -> Real:
    """Return `exp(x**2) * erfc(x)`, for x from 0."""
    return fits.SCALED_ERFC(4 / (x + 4)) / (x + 0.5)


def _gaussian(x: Real, rate: float) -> Real:
    """Return `exp(-rate * x**2)`, without the error of the square, which `exp` would magnify."""
    x = np.minimum(x, 64)  # 0 from here on
    return np.exp(-rate * (x * x)) * (1 - rate * product_error(x, x))


def _normal_tail(x: Real) -> Real:
    return 0.5 * _scaled_erfc(x * _SQRT_HALF) * _gaussian(x, 0.5)


def erf(x: Real) -> Real:
    def far(x: Real) -> Real:
        return np.copysign(1 - _scaled_erfc(abs(x)) * np.exp(-x * x), x)

    return branch(abs(x) < 1, lambda x: x * fits.ERF(x * x), far, x)


def erfc(x: Real) -> Real:
    tail = _scaled_erfc(abs(x)) * _gaussian(abs(x), 1)
    return np.where(x == 0, 1, np.where(x < 0, 2 - tail, tail))


def erfcx(x: Real) -> Real:
    tail = _scaled_erfc(abs(x))
    depth = np.minimum(abs(x), 64)  # the result is infinite from here down
    return np.where(
        x < 0, np.exp(depth * depth) * (2 + 2 * product_error(depth, depth)) - tail, tail
    )


def ndtr(x: Real) -> Real:
    tail = _normal_tail(abs(x))
    return np.where(x == 0, 0.5, np.where(x < 0, tail, 1 - tail))


def log_ndtr(x: Real) -> Real:
    def left(x: Real) -> Real:
        return np.log(0.5 * _scaled_erfc(-x * _SQRT_HALF)) - 0.5 * x * x

    return branch(x < 0, left, lambda x: np.log1p(-_normal_tail(x)), x)


def ndtri(p: Real) -> Real:
    def central(p: Real) -> Real:
        offset = p - 0.5
        return offset * fits.CENTRAL_QUANTILE(offset * offset)

    def outer(p: Real) -> Real:
        tail = np.minimum(p, 1 - p)
        radius = np.sqrt(-2 * np.log(tail))
        size = np.where(tail == 0, math.inf, radius * fits.OUTER_QUANTILE(np.log(radius)))
        return np.copysign(size, p - 0.5)

    return branch(abs(p - 0.5) <= 0.25, central, outer, p)


def erfinv(x: Real) -> Real:
    def central(x: Real) -> Real:
        return x * (0.5 * _SQRT_HALF * fits.CENTRAL_QUANTILE(0.25 * (x * x)))

    return branch(abs(x) <= 0.5, central, lambda x: np.copysign(erfcinv(1 - abs(x)), x), x)


def erfcinv(x: Real) -> Real:
    return 0 - _SQRT_HALF * ndtri(0.5 * x)
