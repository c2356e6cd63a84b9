"""Poisson, binomial and hypergeometric variates, which share one form and so their samplers.

The mass at `d` past the mode is proportional to `odds**d / prod((a + d)!) / prod((b - d)!)`, for
some numbers `a` that rise with it and some numbers `b` that fall.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from devarray._api import elementwise as ew
from devarray._api.creation import asarray, empty
from devarray._api.data_types import astype
from devarray._api.manipulation import reshape
from devarray._api.searching import count_nonzero, nonzero, searchsorted, where
from devarray._array import DeviceArray, wrap
from devarray._core.memory.layout import Shape
from devarray._core.ops import dtypes
from devarray._extras.random import inversion
from devarray._extras.random.bits import BitStream
from devarray._extras.random.parameters import Parameter, lifted
from devarray._extras.random.rejection import Proposal, at, flattened, put, sample

TABLE_VARIANCE = 1e6  # up to this, scalar parameters get a table of at most 20,000 entries
# n times what Stirling's formula for gammaln(n) leaves out is 1 / 12 + t * above(t) / below(t), for
# t = 1 / n**2. These are fitted by least squares, and within 3e-12 at every whole n.
_STIRLING_ABOVE = (-0.00277777455960556, -0.004752690662936305, -0.0005067485624880418)
_STIRLING_BELOW = (1.0, 1.996586579832298, 0.5411273001757362)


class _Law(NamedTuple):
    mode: Parameter
    mean: Parameter
    variance: Parameter
    odds: Parameter
    rising: Sequence[Parameter]
    falling: Sequence[Parameter]


class _Hat(NamedTuple):
    """Hörmann's transformed rejection (1993), with his constants, for a mean of 10 or more."""

    law: _Law
    a: DeviceArray
    b: DeviceArray
    shift: float
    sure_below: DeviceArray
    scale: Callable[[], DeviceArray]  # where the mode's mass is 1


def poisson(stream: BitStream, shape: Shape, mean: Parameter) -> DeviceArray:
    return _by_mean(stream, shape, mean, _small_poisson, _any_poisson, mean)


def _small_poisson(stream: BitStream, shape: Shape, mean: DeviceArray) -> DeviceArray:
    propose = partial(inversion.propose, inversion.poisson_ratio)
    return sample(stream, shape, propose, ew.exp(-mean), mean)


def _any_poisson(stream: BitStream, shape: Shape, mean: Parameter) -> DeviceArray:
    return _table_or_hat(stream, shape, _poisson_law, _poisson_hat, mean)


def _poisson_law(mean: Parameter) -> _Law:
    mode = _floor(mean)
    return _Law(mode, mean, mean, mean, [mode], [])


def _poisson_hat(mean: DeviceArray) -> _Hat:
    law, b = _poisson_law(mean), 0.931 + 2.53 * ew.sqrt(mean)

    def scale() -> DeviceArray:
        n, gap = law.mode + 1, (mean - law.mode) - 1
        exponent = gap - law.mode * ew.log1p(gap / n) + _stirling_error(n)
        return (1.1239 + 1.1328 / (b - 3.4)) * ew.sqrt(math.tau * n) * ew.exp(exponent)

    return _Hat(law, 0.02483 * b - 0.059, b, 0.43, 0.9277 - 3.6224 / (b - 2), scale)


def binomial(stream: BitStream, shape: Shape, n: Parameter, p: Parameter) -> DeviceArray:
    """`n` is an int or an array of int64, which a float might not hold."""
    is_array = isinstance(p, DeviceArray)
    trials = _as_float(stream, n)
    rare = ew.minimum(p, 1 - p) if is_array else min(p, 1 - p)
    drawn = _by_mean(stream, shape, trials * rare, _small_binomial, _any_binomial, trials, rare)
    if is_array:
        return where(p > 0.5, n - drawn, drawn)
    return n - drawn if p > 0.5 else drawn


def _small_binomial(stream: BitStream, shape: Shape, n: Parameter, p: Parameter) -> DeviceArray:
    propose = partial(inversion.propose, inversion.binomial_ratio)
    return sample(stream, shape, propose, ew.exp(n * ew.log1p(-lifted(stream, p))), n, p / (1 - p))


def _any_binomial(stream: BitStream, shape: Shape, n: Parameter, p: Parameter) -> DeviceArray:
    return _table_or_hat(stream, shape, _binomial_law, _binomial_hat, n, p)


def _binomial_law(n: Parameter, p: Parameter) -> _Law:
    mode, mean = _floor((n + 1) * p), n * p
    return _Law(mode, mean, mean * (1 - p), p / (1 - p), [mode], [n - mode])


def _binomial_hat(n: DeviceArray, p: DeviceArray) -> _Hat:
    law = _binomial_law(n, p)
    b = 1.15 + 2.53 * (spread := ew.sqrt(law.variance))
    a = 0.0248 * b + 0.01 * p - 0.0873
    return _Hat(law, a, b, 0.5, 0.92 - 4.2 / b, lambda: (2.83 + 5.1 / b) * spread)


def _floor(x: Parameter) -> Parameter:
    return ew.floor(x) if isinstance(x, DeviceArray) else x // 1


def _by_mean(
    stream: BitStream,
    shape: Shape,
    mean: Parameter,
    draw_small: Callable[..., DeviceArray],
    draw_any: Callable[..., DeviceArray],
    *parameters: Parameter,
) -> DeviceArray:
    """Draw each element by the quicker sampler. Arrays take two of the stream's steps."""
    if not isinstance(mean, DeviceArray) or 0 in shape:
        return draw_any(stream, shape, *parameters)
    is_small = mean < inversion.MEAN_BELOW
    if (count := int(count_nonzero(is_small))) in (0, mean.size):
        stream._advance(1)
        return (draw_small if count else draw_any)(stream, shape, *parameters)

    out = empty(math.prod(shape), dtype=dtypes.int64, device=stream._device)
    is_small, *given = flattened(shape, is_small, *parameters)
    for draw, mask in ((draw_small, is_small), (draw_any, ~is_small)):
        (places,) = nonzero(mask)
        put(out, places, draw(stream, places.shape, *at(places, *given)))
    return reshape(out, shape)


def hypergeometric(
    stream: BitStream, shape: Shape, good: Parameter, bad: Parameter, taken: Parameter
) -> DeviceArray:
    """The counts are ints or arrays of int64. In floats, the mode could leave the support."""
    real = partial(_as_float, stream)
    total = good + bad
    divisor, mode = total + (total == 0), (taken + 1) * (good + 1) // (total + 2)
    mean, share = (real(n) / real(divisor) for n in (taken * good, bad))
    variance = mean * share * real(total - taken) / real(divisor - (total > 1))
    rising = [real(mode), real(bad - taken + mode)]
    falling = [real(good - mode), real(taken - mode)]
    if isinstance(variance, float) and variance <= TABLE_VARIANCE:
        return _look_up(stream, shape, _Law(mode, mean, variance, 1.0, rising, falling))
    # Stadlober's ratio of uniforms.
    width = math.sqrt(8 / math.e) * (variance + 0.5) ** 0.5 + (3 - math.sqrt(12 / math.e))
    centre = real(taken * good - mode * total) / real(divisor) + 0.5
    steps = sample(stream, shape, _propose_ratio, centre, width, *rising, *falling)
    return ew.add(astype(steps, dtypes.int64), mode)


def _as_float(stream: BitStream, count: Parameter) -> Parameter:
    return astype(count, stream._widest) if isinstance(count, DeviceArray) else float(count)


def _table_or_hat(
    stream: BitStream,
    shape: Shape,
    law_of: Callable[..., _Law],
    hat_of: Callable[..., _Hat],
    *parameters: Parameter,
) -> DeviceArray:
    are_floats = all(isinstance(x, float) for x in parameters)
    if are_floats and (law := law_of(*parameters)).variance <= TABLE_VARIANCE:
        return _look_up(stream, shape, law)
    return sample(stream, shape, partial(_propose_under_hat, hat_of), *parameters)


def _propose_under_hat(
    hat_of: Callable[..., _Hat], stream: BitStream, shape: Shape, *parameters: DeviceArray
) -> Proposal:
    """Most proposals fall where the mass is known to be higher. Only the rest compute it."""

    def under(hat: _Hat, u: DeviceArray) -> tuple[DeviceArray, DeviceArray]:
        edge, centre = ew.minimum(u, 1 - u), hat.law.mean - hat.law.mode + hat.shift
        return edge, ew.floor((2 * hat.a / edge + hat.b) * (u - 0.5) + centre)

    given = flattened(shape, *parameters)
    u, v = (stream._open_unit((math.prod(shape),)) for _ in range(2))
    hat = hat_of(*given)
    values = astype(hat.law.mode, dtypes.int64) + astype(under(hat, u)[1], dtypes.int64)
    rejected = (abs(u - 0.5) > 0.43) | (v > hat.sure_below)
    del hat  # or its parts would be stored
    (unsure,) = nonzero(rejected)
    u, v, *given = at(unsure, u, v, *given)
    hat = hat_of(*given)
    put(rejected, unsure, _is_above_the_mass(hat, *under(hat, u), v))
    return reshape(values, shape), reshape(rejected, shape)


def _is_above_the_mass(
    hat: _Hat, edge: DeviceArray, steps: DeviceArray, v: DeviceArray
) -> DeviceArray:
    height, law = v * hat.scale() / (hat.a / (edge * edge) + hat.b), hat.law
    return ew.log(height) > _log_mass(steps, law.odds, law.rising, law.falling)


def _look_up(stream: BitStream, shape: Shape, law: _Law) -> DeviceArray:
    """Search a table of the distribution function for raw bits, as every device does alike."""
    reach = int(9 * math.sqrt(law.variance)) + 40  # the mass beyond is below 2**-60

    def masses(odds: float, rising: Sequence[float], falling: Sequence[float]) -> np.ndarray:
        steps = np.arange(min([reach, *falling]))
        ratios = np.full(steps.shape, odds)
        for count in falling:
            ratios *= count - steps
        for count in rising:
            ratios /= count + steps + 1
        return np.cumprod(ratios)

    with np.errstate(under="ignore"):
        below = masses(1 / law.odds if law.mode else 0.0, law.falling, law.rising)
        cumulative = np.cumsum([*below[::-1], 1.0, *masses(law.odds, law.rising, law.falling)])
        cumulative /= cumulative[-1]
    edges = asarray((cumulative[cumulative < 1] * 2.0**64).astype(np.uint64), device=stream._device)
    bits = wrap(stream._device, stream._bits(shape, 8))
    return searchsorted(edges, bits, side="right") + (int(law.mode) - below.size)


def _propose_ratio(
    stream: BitStream, shape: Shape, centre: DeviceArray, width: DeviceArray, *counts: DeviceArray
) -> Proposal:
    u, v = stream._open_unit(shape), stream._open_unit(shape)
    steps = ew.floor(centre + width * (v - 0.5) / u)
    return steps, 2 * ew.log(u) > _log_mass(steps, lifted(stream, 1.0), counts[:2], counts[2:])


def _log_mass(
    steps: DeviceArray,
    odds: DeviceArray,
    rising: Sequence[DeviceArray],
    falling: Sequence[DeviceArray],
) -> DeviceArray:
    """Return the logarithm of the mass at `steps` past the mode, over the mode's."""
    total = steps * ew.log(odds)
    is_outside = ~ew.isfinite(steps)
    for counts, change in ((rising, steps), (falling, -steps)):
        for count in counts:
            is_outside = is_outside | (change < -count)
            total = total - _log_rise(count + 1, ew.maximum(change, -count))
    return where(is_outside, -math.inf, total)


def _log_rise(start: DeviceArray, change: DeviceArray) -> DeviceArray:
    """Return `gammaln(start + change) - gammaln(start)`, which for a large start would cancel."""
    end = start + change
    leading = (end - 0.5) * ew.log1p(change / start) + change * (ew.log(start) - 1)
    return leading + (_stirling_error(end) - _stirling_error(start))


def _stirling_error(whole: DeviceArray) -> DeviceArray:
    t = 1 / (whole * whole)
    above, below = (a + t * (b + t * c) for a, b, c in (_STIRLING_ABOVE, _STIRLING_BELOW))
    return (1 / 12 + t * above / below) / whole
