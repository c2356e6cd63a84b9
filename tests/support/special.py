"""Arguments across the domains of the special functions, and their values to many digits."""

from decimal import Decimal, localcontext
from functools import cache
from itertools import count

import mpmath as mp
import numpy as np

DIGITS = 150
NEAR_INFINITY = 10**45  # a gamma distribution differs from a beta with this `b` by about x**2 / b


def beta_tails(a, b, x):
    """Return both tails by the plain continued fraction, DLMF 8.17.22.

    mpmath's own series take minutes for large parameters. `Decimal` runs the loop, as it is faster.
    """
    if x > (a + 1) / (a + b + 2):
        return beta_tails(b, a, 1 - x)[::-1]
    log_beta = mp.loggamma(a) + mp.loggamma(b) - mp.loggamma(a + b)
    front = mp.exp(a * mp.log(x) + b * mp.log1p(-x) - log_beta) / a
    with localcontext(prec=DIGITS):
        a, b, x = (Decimal(str(value)) for value in (a, b, x))
        older, newer, earlier = (1, 0), (1, 1), 0  # numerators and denominators of convergents
        for m in count():
            odd = -(a + m) * (a + b + m) * x / ((a + 2 * m) * (a + 2 * m + 1))
            even = (m + 1) * (b - m - 1) * x / ((a + 2 * m + 1) * (a + 2 * m + 2))
            for d in (odd, even):
                older, newer = newer, (newer[0] + d * older[0], newer[1] + d * older[1])
            value = newer[1] / newer[0]
            if abs(value - earlier) < value * Decimal("1e-35"):
                break
            earlier = value
    lower = front * mp.mpf(str(value))
    return lower, 1 - lower


def gamma_tails(a, x):
    return beta_tails(a, mp.mpf(NEAR_INFINITY), x / (NEAR_INFINITY + x))


def stdtr(df, t):
    outside = beta_tails(df / 2, mp.mpf(0.5), df / (df + t * t))[0] / 2
    return outside if t < 0 else 1 - outside


def ndtri(p):
    if p > 0.5:
        return -ndtri(1 - p)
    x = -mp.sqrt(-2 * mp.log(p))
    with mp.workdps(40):
        return mp.findroot(lambda x: mp.log(mp.ncdf(x) / p), (x, x + 0.5))


EXACT = {
    "erf": mp.erf,
    "erfc": mp.erfc,
    "ndtr": mp.ncdf,
    "ndtri": ndtri,
    "log_ndtr": lambda x: mp.log(mp.ncdf(x)) if x < 0 else mp.log1p(-mp.ncdf(-x)),
    "gammaln": lambda x: mp.loggamma(x).real if x > 0 or x != int(x) else mp.inf,
    "gammainc": lambda a, x: gamma_tails(a, x)[0],
    "gammaincc": lambda a, x: gamma_tails(a, x)[1],
    "betainc": lambda a, b, x: beta_tails(a, b, x)[0],
    "betaincc": lambda a, b, x: beta_tails(a, b, x)[1],
    "stdtr": stdtr,
    "chdtrc": lambda df, x: gamma_tails(df / 2, x / 2)[1],
    "fdtrc": lambda dfn, dfd, x: beta_tails(dfd / 2, dfn / 2, dfd / (dfd + dfn * x))[0],
    "expit": lambda x: 1 / (1 + mp.exp(-x)),
    "logit": lambda p: mp.log(p / (1 - p)),
    "entr": lambda x: -x * mp.log(x),
    "rel_entr": lambda x, y: x * mp.log(x / y),
    "xlogy": lambda x, y: x * mp.log(y),
}
TAILS = ("gammainc", "gammaincc", "betainc", "betaincc", "stdtr", "chdtrc", "fdtrc")


def arguments(name, dtype, size):
    """Return arguments inside the domain, in the bulk and the tails, with parameters to 1e10."""
    rng, info = np.random.default_rng(0), np.finfo(dtype)
    tiny, huge = float(info.tiny), float(info.max)

    def spread(low, high):
        return np.exp(rng.uniform(np.log(low), np.log(high), size))

    def either(*choices):
        return np.choose(rng.integers(len(choices), size=size), choices)

    def signed(values):
        return values * rng.choice([-1, 1], size)

    def parameter():
        return either(spread(1e-10, 1), spread(0.1, 30), spread(10, 1e4), spread(1e3, 1e10))

    def scatter(*parameters):
        """Return the logarithm of a draw over the mean: a few deviations, or many."""
        deviation = np.sqrt(sum(1 / np.maximum(p, 1) for p in parameters))
        return np.clip(deviation * signed(either(spread(0.01, 4), spread(1, 40))), -40, 40)

    def probability(odds):
        return np.clip(odds / (1 + odds), tiny, 1 - float(info.eps))

    a, b = parameter(), parameter()
    deviations = np.sqrt(-2 * np.log(tiny))
    real = signed(either(spread(tiny, 1), rng.uniform(0, 4, size), spread(1, deviations)))
    positive = either(spread(tiny, huge / 1e4), spread(0.01, 100))
    if name in ("gammainc", "gammaincc", "chdtrc"):
        columns = a, np.maximum(a, 1) * np.exp(scatter(a))
    elif name in ("betainc", "betaincc"):
        columns = a, b, probability(np.maximum(a, 1) / np.maximum(b, 1) * np.exp(scatter(a, b)))
    elif name in ("ndtri", "logit"):
        columns = (probability(either(spread(tiny, 1), spread(1e-8, 1e8), spread(0.2, 5))),)
    else:
        columns = {
            "stdtr": (a, signed(either(spread(1e-3, 40), spread(1, 10), spread(1, 1e30)))),
            "fdtrc": (a, b, np.exp(scatter(a, b))),
            "log_ndtr": (either(real, -spread(1, 1e18)),),
            "gammaln": (either(positive, rng.uniform(0, 4, size), -spread(1e-10, 1e5)),),
            "expit": (real * abs(real) / 2,),
            "entr": (positive,),
            "rel_entr": (positive, either(positive[::-1], positive * spread(0.3, 3))),
            "xlogy": (real, positive),
        }.get(name, (real,))
    return [column.astype(dtype) for column in columns]


@cache
def exact_values(name, dtype, size):
    with mp.workdps(DIGITS if name in TAILS else 40):
        rows = zip(*arguments(name, dtype, size), strict=True)
        return np.array([float(EXACT[name](*[mp.mpf(float(x)) for x in row])) for row in rows])


def errors(name, result, size):
    """Return each error in epsilons, relative to the result, on the scale of `docs/special.md`."""
    exact, info = exact_values(name, result.dtype, size), np.finfo(result.dtype)
    scale = np.maximum(abs(exact), float(info.tiny))
    if name in TAILS:
        scale *= 1 - np.log(scale)
    elif name == "gammaln":
        (x,) = arguments(name, result.dtype, size)
        scale = np.where(x < 0, np.maximum(scale, 4), scale)
    with np.errstate(invalid="ignore"):
        return np.where(result == exact, 0, abs(result - exact) / scale / float(info.eps))
