"""Samplers that propose a value for every element, and again for those whose value is rejected."""

import math
from collections.abc import Callable

from devarray._api import elementwise as ew
from devarray._api import utility
from devarray._api.data_types import astype
from devarray._api.indexing import take_along_axis
from devarray._api.manipulation import broadcast_to, reshape
from devarray._api.searching import argmin, nonzero, where
from devarray._array import DeviceArray, as_result, wrap
from devarray._core.memory.layout import Shape, ceil_div
from devarray._core.ops import dtypes
from devarray._core.ops.expression import lower, term
from devarray._dispatch.deferral import fuse
from devarray._extras.grouping.views import taken
from devarray._extras.random.bits import BitStream
from devarray._extras.random.parameters import Parameter, lifted

# Values, and which of them are rejected. No test rejects NaN, so a parameter of NaN ends at once.
Proposal = tuple[DeviceArray, DeviceArray]
# Each round waits for the device, so the last few elements get several tries at once.
_BATCH, _MOST_TRIES = 8192, 16


def sample(
    stream: BitStream, shape: Shape, propose: Callable[..., Proposal], *parameters: Parameter
) -> DeviceArray:
    """Call `propose(stream, shape, *parameters)` until every element has a value."""
    stream = stream._branch()
    arrays = flattened(shape, *(lifted(stream, parameter) for parameter in parameters))
    values, rejected = propose(stream, (math.prod(shape),), *arrays)
    (pending,) = nonzero(rejected)
    while pending.size:
        tries = min(ceil_div(_BATCH, pending.size), _MOST_TRIES)
        proposed, rejected = propose(stream, (tries, pending.size), *at(pending, *arrays))
        if tries > 1:
            proposed = take_along_axis(proposed, argmin(rejected, axis=0, keepdims=True), axis=0)
            rejected = utility.all(rejected, axis=0, keepdims=True)
        put(values, pending, proposed[0])
        pending = pending[rejected[0]]
    return as_result(reshape(values, shape))


def flattened(shape: Shape, *parameters: Parameter) -> list[Parameter]:
    """Return each as a vector with an element for each draw, or as the one value that it is."""
    return [reshape(broadcast_to(x, shape), -1) if getattr(x, "ndim", 0) else x for x in parameters]


def at(places: DeviceArray, *vectors: Parameter) -> list[Parameter]:
    """Return the elements at `places`, which are in range. A lone value stands for them all."""
    device = places._device
    return [
        wrap(device, taken(device, x._view, places._view)) if getattr(x, "ndim", 0) else x
        for x in vectors
    ]


def put(target: DeviceArray, places: DeviceArray, values: DeviceArray) -> None:
    """Write to distinct `places`, which are in range, of a vector that nothing else refers to."""
    if places.size:
        target._device._engine.scatter(target._view, values._view, 0, [places._view], True)


def gamma(stream: BitStream, shape: Shape, order: Parameter) -> DeviceArray:
    """Return gamma variates of scale 1."""
    values, shrinkage = _gamma_parts(stream, shape, order)
    return values if shrinkage is None else values * ew.exp(shrinkage)


def log_gamma(stream: BitStream, shape: Shape, order: Parameter) -> DeviceArray:
    """Return logarithms of gamma variates, which for a small order would themselves be 0."""
    values, shrinkage = _gamma_parts(stream, shape, order)
    return ew.log(values) if shrinkage is None else ew.log(values) + shrinkage


def _gamma_parts(
    stream: BitStream, shape: Shape, order: Parameter
) -> tuple[DeviceArray, DeviceArray | None]:
    """Below order 1, a variate is one of the next order times `uniform ** (1 / order)`."""
    if isinstance(order, float) and order == 1:
        return -ew.log(stream._open_unit(shape)), None
    if order > 1 if isinstance(order, float) else utility.all(order >= 1):
        return sample(stream, shape, _propose_gamma, order - 1 / 3), None
    order = lifted(stream, order)
    values = sample(stream, shape, _propose_gamma, where(order < 1, order + 1, order) - 1 / 3)
    return values, where(order < 1, ew.log(stream._open_unit(shape)) / order, 0.0)


def _normal_by_tangents(stream: BitStream, shape: Shape) -> DeviceArray:
    """Box and Muller's pairs, from the tangent of half the angle: one slow function and not two."""
    count = math.prod(shape)
    pairs = stream._open_unit((2, ceil_div(count, 2)))
    radial, turn, number = pairs._view.select(0, 0), pairs._view.select(0, 1), pairs.dtype.type
    tangent = term("tan", term("multiply", term("subtract", turn, number(0.5)), number(math.pi)))
    radius = term("sqrt", term("multiply", term("log", radial), number(-2)))
    chord = term(
        "divide", term("add", radius, radius), term("add", term("square", tangent), number(1))
    )
    sides, operands = lower([term("subtract", chord, radius), term("multiply", chord, tangent)])
    if count:
        stream._device._engine.map(sides, [radial, turn], operands)
    return reshape(reshape(pairs, -1)[:count], shape)


@fuse
def _propose_gamma(stream: BitStream, shape: Shape, d: DeviceArray) -> Proposal:
    """Marsaglia and Tsang's cubed normal, with the test arranged not to cancel for a large `d`."""
    normal, unit = _normal_by_tangents(stream, shape), stream._open_unit(shape)
    w = normal / ew.sqrt(9 * d)
    log_ratio = d * (3 * (ew.log1p(w) - w) + w * w * (1.5 - w))
    root = 1 + w
    return d * (root * root * root), (w <= -1) | (ew.log(unit) > log_ratio)


@fuse
def propose_von_mises(stream: BitStream, shape: Shape, kappa: DeviceArray) -> Proposal:
    """Best and Fisher's wrapped Cauchy, in half angles, which stay accurate for any `kappa`."""
    turn, unit = stream._open_unit(shape), stream._open_unit(shape)
    b = 1 / (2 * kappa + ew.hypot(2 * kappa, 1.0))
    tangent = ew.sqrt(b) * ew.tan(math.pi * (turn - 0.5))
    squared = tangent * tangent
    c = (1 + b) / 2 + 2 * kappa * (squared / (1 + squared))
    return 2 * ew.atan(tangent), ew.log(unit) > ew.log(c) + 1 - c


@fuse
def propose_zipf(stream: BitStream, shape: Shape, excess: DeviceArray) -> Proposal:
    """Devroye's floor of a Pareto variate, drawn below 2**63. The exponent is `1 + excess`."""
    first, unit = stream._open_unit(shape), stream._open_unit(shape)
    reach = ew.expm1(excess * (-63 * math.log(2)))
    x = ew.floor(ew.exp(-ew.log1p(first * reach) / excess))
    envelope = x * ew.expm1(-excess * ew.log1p(1 / x)) / ew.expm1(excess * -math.log(2))
    return astype(x, dtypes.int64), unit * envelope > 1
