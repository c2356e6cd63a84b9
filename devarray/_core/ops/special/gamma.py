"""The logarithm of the gamma function, and the parts of it that cancel in ratios."""

import math

import numpy as np

from devarray._core.ops.special import fits
from devarray._core.ops.special.formula import Real, branch, epsilon, horner, largest


def gammaln(x: Real) -> Real:
    def reflected(value: Real, x: Real) -> Real:
        sine = np.sin(math.pi * abs(x - np.rint(x)))
        # The sine is 0 wherever the value has overflowed, and two infinities must not cancel.
        return -np.log(sine / math.pi) - np.log(-x) - np.minimum(value, largest(x))

    value = branch(abs(x) < 3, _gammaln_by_recurrence, _gammaln_by_stirling, abs(x))
    value = branch(x < 0, reflected, lambda value, x: value, value, x)
    return np.where(np.isinf(x), x, value)


def _gammaln_by_recurrence(x: Real) -> Real:
    value = gammaln_1p(x - np.floor(x))
    logarithm = np.log(np.where(x < 1, x, np.maximum(x - 1, 1)))
    return np.where(x < 1, value - logarithm, value + logarithm)


def _gammaln_by_stirling(x: Real) -> Real:
    return (x - 0.5) * (np.log(x) - 1) + (math.log(math.tau / math.e) / 2 + _stirling_from_one(x))


def gammaln_1p(x: Real) -> Real:
    """Return `gammaln(1 + x)`, for x from 0 to 1."""
    return x * (x - 1) * fits.LOG_GAMMA(x)


def _stirling_from_one(x: Real) -> Real:
    return fits.STIRLING(2 / (x + 1)) / x


def stirling_error(x: Real) -> Real:
    """Return `gammaln(x) - ((x - 1/2) log(x) - x + log(2 pi) / 2)`, for positive x."""
    step = branch(x < 1, lambda x: (x + 0.5) * (np.log1p(x) - np.log(x)) - 1, lambda x: 0, x)
    return _stirling_from_one(np.where(x < 1, x + 1, x)) + step


def log_rising_excess(b: Real, a: Real) -> Real:
    """Return `gammaln(b + a) - gammaln(b) - a log(b + 1)`, to a few epsilons of a small `a`."""
    start, end = b + 1, b + 1 + a
    t1, t2 = 2 / (start + 1), 2 / (end + 1)
    stirling_slope = -(_stirling_from_one(end) + fits.STIRLING.slope(t1, t2) * t1 * t2 / 2) / start
    growth = a / start
    leading = (a - 0.5) * np.log1p(growth) - deviance(start, a, 1 + growth)
    return leading + a * stirling_slope - np.log1p(a / b)


def deviance(a: Real, excess: Real, ratio: Real) -> Real:
    """Return `excess - a log(ratio)`, where `ratio` is `1 + excess / a`, without cancellation."""

    def near(a: Real, excess: Real, ratio: Real) -> Real:
        v = 0.5 * (excess / a) / (1 + 0.5 * (excess / a))  # log(ratio) is 2 atanh(v)
        terms = math.ceil(math.log(epsilon(a), 1 / 9))
        return v * (excess - a * (v * v) * horner([2 / (2 * k + 3) for k in range(terms)], v * v))

    def far(a: Real, excess: Real, ratio: Real) -> Real:
        return np.maximum(excess - a * np.log(np.minimum(ratio, largest(a))), 0)

    return branch((excess > -0.5 * a) & (excess < a), near, far, a, excess, ratio)
