"""The distributions of integers."""

import builtins
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from devarray._api import elementwise as ew
from devarray._api import statistics
from devarray._api.creation import asarray, zeros
from devarray._api.data_types import astype
from devarray._api.manipulation import broadcast_to, reshape, stack
from devarray._api.searching import where
from devarray._array import DeviceArray
from devarray._array.device_dtypes import device_dtype
from devarray._core.memory.layout import Shape
from devarray._core.ops import dtypes
from devarray._core.ops.dtypes import DType, DTypeLike, kind_of
from devarray._core.ops.expression import cast, term
from devarray._dispatch.checks import as_count, as_integer, require_choice, require_kind
from devarray._dispatch.compute import compute
from devarray._extras.random import counts, rejection
from devarray._extras.random.bits import BitStream
from devarray._extras.random.parameters import (
    COUNT,
    PROBABILITY,
    Domain,
    Parameter,
    Size,
    between,
    float_array,
    lifted,
    on_device,
    parameters,
    require,
    result_shape,
    shape_of,
)

_NUMBERS = (int, float, np.generic)
_CHANCE = Domain(lambda p: (p <= 0) | (p > 1) | (p != p), "be above 0, and at most 1")
_POPULATION = between(0, 10**9 - 1, "be from 0 up to a billion")


class Discrete(BitStream):
    def integers(
        self,
        low: Parameter,
        high: Parameter = None,
        size: Size = None,
        dtype: DTypeLike = dtypes.int64,
        endpoint: bool = False,
    ) -> DeviceArray:
        """Return integers from `low` up to `high`, or given one bound, from 0 up to it.

        No value is rejected, so the probabilities are equal only to within one part in 2**32.
        """
        return self._integers("integers", low, high, size, dtype, endpoint)

    def bytes(self, length: int) -> builtins.bytes:
        """Return random bytes, on the host."""
        shape = (as_count("bytes", "length", length),)
        return builtins.bytes(self.integers(256, size=shape, dtype=dtypes.uint8))

    def poisson(self, lam: Parameter = 1.0, size: Size = None) -> DeviceArray:
        """Return counts of independent events, of which `lam` are expected."""
        shape, (lam,) = parameters("poisson", self, size, lam=(lam, COUNT))
        self._require_resolved("poisson", lam)
        return counts.poisson(self, shape, lam)

    def binomial(self, n: Parameter, p: Parameter, size: Size = None) -> DeviceArray:
        """Return counts of successes in `n` trials, each of probability `p`."""
        n = self._count("binomial", "n", n)
        shape, (trials, p) = parameters("binomial", self, size, n=(n, COUNT), p=(p, PROBABILITY))
        self._require_resolved("binomial", trials, p, 1 - p)
        return counts.binomial(self, shape, n, p)

    def negative_binomial(self, n: Parameter, p: Parameter, size: Size = None) -> DeviceArray:
        """Return counts of failures before the `n`th success, each of probability `p`."""
        successes = Domain(lambda n: (n <= 0) | (n != n), "be positive")
        function = "negative_binomial"
        shape, (n, p) = parameters(function, self, size, n=(n, successes), p=(p, _CHANCE))
        odds = (1 - p) / p
        is_too_large = COUNT.excludes(odds * (n + 10 * n**0.5))
        require(function, is_too_large, "n is too large or p too small for the result to fit int64")
        return counts.poisson(self, shape, rejection.gamma(self, shape, n) * odds)

    def geometric(self, p: Parameter, size: Size = None) -> DeviceArray:
        """Return counts of trials up to and including the first success, of probability `p`."""
        shape, (p,) = parameters("geometric", self, size, p=(p, _CHANCE))
        return _trials(self._open_unit(shape), ew.log1p(-lifted(self, p)))

    def logseries(self, p: Parameter, size: Size = None) -> DeviceArray:
        """Return integers from 1, each `k` with probability in proportion to `p**k / k`."""
        below_one = Domain(lambda p: (p < 0) | (p >= 1) | (p != p), "be from 0 up to 1")
        shape, (p,) = parameters("logseries", self, size, p=(p, below_one))
        # Kemp's mixture of geometric distributions.
        failure = -ew.expm1(self._open_unit(shape) * ew.log1p(-lifted(self, p)))
        return _trials(self._open_unit(shape), ew.log(failure))

    def zipf(self, a: Parameter, size: Size = None) -> DeviceArray:
        """Return integers from 1, each `k` with probability in proportion to `k**-a`."""
        above_one = Domain(lambda a: (a <= 1) | (a != a), "be above 1")
        shape, (a,) = parameters("zipf", self, size, a=(a, above_one))
        return rejection.sample(self, shape, rejection.propose_zipf, a - 1)

    def hypergeometric(
        self, ngood: Parameter, nbad: Parameter, nsample: Parameter, size: Size = None
    ) -> DeviceArray:
        """Return counts of good items among `nsample` that are taken without replacement."""
        function = "hypergeometric"
        good, bad = self._count(function, "ngood", ngood), self._count(function, "nbad", nbad)
        taken = self._count(function, "nsample", nsample)
        given = {
            "ngood": (good, _POPULATION),
            "nbad": (bad, _POPULATION),
            "nsample": (taken, COUNT),
        }
        shape, _ = parameters(function, self, size, **given)
        require(function, taken > good + bad, "nsample must not exceed ngood + nbad")
        return counts.hypergeometric(self, shape, good, bad, taken)

    def multinomial(self, n: Parameter, pvals: Parameter, size: Size = None) -> DeviceArray:
        """Return how many of `n` trials have each outcome. The last takes what `pvals` leaves."""
        function = "multinomial"
        n = asarray(self._count(function, "n", n), device=self._device)
        chances = asarray(float_array(function, self, "pvals", pvals), copy=True)
        require(function, not chances.ndim or not chances.shape[-1], "pvals must have a last axis")
        shape = result_shape(function, size, n.shape, chances.shape[:-1])
        require(function, n < 0, "n must not be negative")
        require(function, PROBABILITY.excludes(chances), f"pvals must {PROBABILITY.rule}")
        rest = 1 - statistics.sum(chances[..., :-1], axis=-1)
        slack = 1e-12 if chances.dtype == dtypes.float64 else 1e-6
        require(function, rest < -slack, "pvals, but for the last, must sum to at most 1")
        chances[..., -1] = ew.maximum(rest, 0.0)

        def split(trials: DeviceArray, left: DeviceArray, right: DeviceArray) -> DeviceArray:
            share = where(left > 0, left / (left + right), 0.0)
            return counts.binomial(self, trials.shape, trials, share)

        return _share_out(broadcast_to(n, shape), chances, split)

    def multivariate_hypergeometric(
        self, colors: Parameter, nsample: int, size: Size = None, method: str = "marginals"
    ) -> DeviceArray:
        """Return how many of each colour are among `nsample` items taken without replacement."""
        function = "multivariate_hypergeometric"
        require_choice(function, "method", method, ("marginals", "count"))
        nsample, shape = as_count(function, "nsample", nsample), shape_of(function, size)
        colors = on_device(function, self, "colors", colors)
        is_list = colors.ndim == 1 and (kind_of(colors.dtype) in dtypes.INTEGER or not colors.size)
        require(function, not is_list or colors < 0, "colors must be a list of counts")
        rough = statistics.sum(astype(colors, self._widest))  # which cannot overflow
        require(function, _POPULATION.excludes(rough), f"their sum must {_POPULATION.rule}")
        colors = astype(colors, dtypes.int64)
        is_too_few = statistics.sum(colors) < nsample
        require(function, is_too_few, "nsample must not exceed the sum of colors")

        def split(taken: DeviceArray, left: DeviceArray, right: DeviceArray) -> DeviceArray:
            return counts.hypergeometric(self, taken.shape, left, right, taken)

        return _share_out(broadcast_to(asarray(nsample, device=self._device), shape), colors, split)

    def _require_resolved(self, function: str, *factors: Parameter) -> None:
        """Refuse a variance, the product of `factors`, that float32 would spread wrongly."""
        if self._widest.itemsize < 8:
            rule = f"the variance must be at most 1e11 on {self._device}, which has no float64"
            require(function, math.prod(factors) > 1e11, rule)

    def _count(self, function: str, name: str, value: Parameter) -> Parameter:
        if isinstance(value, _NUMBERS):
            return int(value)
        array = on_device(function, self, name, value)
        require_kind(function, array.dtype, dtypes.INTEGER_OR_BOOL, name)
        return astype(array, dtypes.int64, copy=False)

    def _integers(
        self,
        function: str,
        low: Parameter,
        high: Parameter,
        size: Size,
        dtype: DTypeLike,
        endpoint: bool,
    ) -> DeviceArray:
        dtype = device_dtype(function, self._device, dtype)
        require_kind(function, dtype, dtypes.INTEGER_OR_BOOL, "the result")
        if high is None:
            low, high = 0, low
        low, high = self._bound(function, "low", low), self._bound(function, "high", high)
        if isinstance(low, DeviceArray) or isinstance(high, DeviceArray):
            return self._integers_between(function, low, high, size, dtype, endpoint)
        shape, last = shape_of(function, size, dtype), high - (not endpoint)
        if 0 in shape:
            return zeros(shape, dtype=dtype, device=self._device)
        least, most = _limits(dtype)
        if not least <= low <= last <= most:
            raise ValueError(
                f"{function}: the range from {low} to {high} is empty, or not within {dtype}"
            )
        drawn = self._below(shape, last - low + 1)
        drawn = term("add", drawn, np.uint64(low % 2**64)) if low else drawn
        return compute(self._device, cast(drawn, dtype), shape)

    def _bound(self, function: str, name: str, value: Parameter) -> Any:
        """Return an int, or an array of integers. As in NumPy, floats are truncated."""
        if not isinstance(value, (DeviceArray, np.ndarray, list, tuple, range)):
            is_float = isinstance(value, (float, np.floating))
            return int(value) if is_float else as_integer(function, name, value)
        if isinstance(value, (DeviceArray, np.ndarray)) and not value.ndim:
            return int(value)
        array = on_device(function, self, name, value)
        return array if array.dtype == dtypes.uint64 else astype(array, dtypes.int64, copy=False)

    def _integers_between(
        self,
        function: str,
        low: Parameter,
        high: Parameter,
        size: Size,
        dtype: DType,
        endpoint: bool,
    ) -> DeviceArray:
        shapes = [bound.shape for bound in (low, high) if isinstance(bound, DeviceArray)]
        shape: Shape = result_shape(function, size, *shapes)
        least, most = _limits(dtype)
        is_empty = low > high if endpoint else low >= high
        is_wrong = is_empty | (low < least) | (high > most + (not endpoint))
        require(function, is_wrong, f"a range from low to high is empty, or not within {dtype}")
        first, end = (
            asarray(
                b % 2**64 if isinstance(b, int) else b, dtype=dtypes.uint64, device=self._device
            )
            for b in (low, high)
        )
        drawn = self._below_each(shape, (end - first + int(endpoint))._view)
        return compute(self._device, cast(term("add", drawn, first._view), dtype), shape)


def _limits(dtype: DType) -> tuple[int, int]:
    return (0, 1) if kind_of(dtype) == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)


def _trials(unit: DeviceArray, log_failure: DeviceArray) -> DeviceArray:
    return astype(ew.maximum(ew.ceil(ew.log(unit) / log_failure), 1.0), dtypes.int64)


def _share_out(
    totals: DeviceArray, weights: DeviceArray, split: Callable[..., DeviceArray]
) -> DeviceArray:
    """Divide each total among a last axis of `weights`, by halves: a pass for each level."""
    count = weights.shape[-1]
    levels = max(count - 1, 0).bit_length()
    padded = zeros((*weights.shape[:-1], 2**levels), dtype=weights.dtype, device=weights.device)
    padded[..., :count] = weights
    shares = totals[..., None]
    for level in range(levels):
        halves = reshape(padded, (*padded.shape[:-1], 2**level, 2, 2 ** (levels - level - 1)))
        sums = statistics.sum(halves, axis=-1)
        left = split(shares, sums[..., 0], sums[..., 1])
        shares = reshape(stack([left, shares - left], axis=-1), (*totals.shape, 2 << level))
    return asarray(shares[..., :count], copy=True)
