"""Small counts, by walking up each element's distribution function until it passes a uniform."""

import math
from collections.abc import Callable

import numpy as np

from devarray._api.creation import zeros
from devarray._api.data_types import astype
from devarray._api.manipulation import broadcast_to, reshape
from devarray._api.searching import count_nonzero, nonzero
from devarray._array import DeviceArray
from devarray._core.memory.layout import Shape
from devarray._core.ops import dtypes
from devarray._core.ops.expression import Value, broadcast_operands, cast, lower, term
from devarray._extras.random.bits import BitStream
from devarray._extras.random.rejection import Proposal, at, flattened, put

MEAN_BELOW = 32
_STEPS_A_PASS = 4
_MOST_STEPS = 128  # beyond which such a mean leaves a mass below 1e-37

# Given a count as a float and the parameters, returns the next count's mass over this one's.
Ratio = Callable[..., Value]


def poisson_ratio(count: np.floating, mean: Value) -> Value:
    return term("multiply", mean, 1 / (count + 1))


def binomial_ratio(count: np.floating, trials: Value, odds: Value) -> Value:
    return term("multiply", term("subtract", trials, count), poisson_ratio(count, odds))


def propose(
    ratio: Ratio, stream: BitStream, shape: Shape, mass_at_0: DeviceArray, *parameters: DeviceArray
) -> Proposal:
    """Reject only a uniform that the masses, as they are rounded, never add up to."""
    size = math.prod(shape)
    mass = astype(reshape(broadcast_to(mass_at_0, shape), -1), mass_at_0.dtype)
    given = flattened(shape, *parameters)
    rest = stream._open_unit((size,))
    rest -= mass
    counts = result = zeros(size, dtype=dtypes.uint8, device=stream._device)
    places = None
    for first in range(0, _MOST_STEPS, _STEPS_A_PASS):
        _walk(ratio, first, counts, mass, rest, given)
        is_short = rest > 0
        if 3 * (short := int(count_nonzero(is_short))) > rest.size:
            continue
        if places is not None:
            put(result, places, counts)
        if not short:
            break
        (kept,) = nonzero(is_short)
        places = kept if places is None else at(kept, places)[0]
        counts, mass, rest, *given = at(kept, counts, mass, rest, *given)
    else:
        if places is not None:
            put(result, places, counts)
    result = reshape(result, shape)
    return astype(result, dtypes.int64), result == _MOST_STEPS


def _walk(
    ratio: Ratio,
    first: int,
    counts: DeviceArray,
    masses: DeviceArray,
    rests: DeviceArray,
    parameters: list[DeviceArray],
) -> None:
    """Take a few steps in one pass, in place. A count grows while some of its uniform is left."""
    outputs, number = [x._view for x in (counts, masses, rests)], masses.dtype.type
    views, zero = [x._view for x in parameters], number(0)
    count: Value
    mass: Value
    rest: Value
    count, mass, rest = outputs
    for step in range(first, first + _STEPS_A_PASS):
        count = term("add", count, cast(term("greater", rest, zero), counts.dtype))
        mass = term("multiply", mass, ratio(number(step), *views))
        rest = term("subtract", rest, mass)
    expression, operands = lower([count, mass, rest])
    counts._device._engine.map(expression, outputs, broadcast_operands(operands, counts.shape))
