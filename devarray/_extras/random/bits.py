"""A stream of Philox's bits, and the numbers that are made straight from them."""

import math
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from devarray._array import DeviceArray, wrap_result
from devarray._array.device_dtypes import nearest_dtype
from devarray._core.interrupts import Lock
from devarray._core.memory.layout import Shape, ceil_div
from devarray._core.memory.view import View
from devarray._core.ops import dtypes
from devarray._core.ops.dtypes import DType
from devarray._core.ops.expression import Value, cast, lower, term
from devarray._dispatch.compute import assign
from devarray._runtime.device import Device

Seed: TypeAlias = "int | Sequence[int] | np.random.SeedSequence | np.random.BitGenerator | None"

_HALF = np.uint64(32)
_LOW_HALF = np.uint64(0xFFFFFFFF)
_counters = Lock()  # one for all streams, which can then be pickled and copied


class BitStream:
    """A key and a counter. Stored pickles hold these three attributes by name."""

    _key: int
    _counter: int
    _device: Device

    def _seed(self, function: str, seed: Any) -> None:
        if isinstance(seed, np.random.BitGenerator):
            seed = seed.random_raw(4)
        elif isinstance(seed, DeviceArray):
            seed = seed.tolist()
        try:
            low, high = np.random.Philox(seed).state["state"]["key"].tolist()
        except (TypeError, ValueError) as error:
            raise type(error)(f"{function}: {error}") from None
        self._key = high << 64 | low
        self._counter = 1  # as NumPy's Philox starts

    def _advance(self, steps: int) -> int:
        with _counters:
            counter = self._counter
            self._counter += steps
        return counter

    def _branch(self) -> "BitStream":
        """Return a stream that overlaps no other, for work that draws an unknown amount.

        However much that is, and a device's rounding can change it, this stream takes one step.
        """
        branch = BitStream()
        branch._key, branch._device = self._key, self._device
        branch._counter = self._advance(1) << 128
        return branch

    @property
    def _widest(self) -> DType:
        return nearest_dtype(self._device, dtypes.float64)

    def _bits(self, shape: Shape, itemsize: int) -> View:
        """Return the stream's next bits as unsigned integers. Each call starts on a new counter."""
        count = math.prod(shape)
        words = self._device._context.empty((ceil_div(count * itemsize, 8),), dtypes.uint64)
        counter = self._advance(ceil_div(words.size, 4))
        if count:
            self._device._engine.random_bits(words, self._key, counter)
        return (
            words.reinterpret(dtypes.UNSIGNED_OF_SIZE[itemsize]).slice(0, 0, count).reshape(shape)
        )

    def _unit(self, shape: Shape, dtype: DType, positive: bool = False) -> DeviceArray:
        """Return uniform floats below 1. If `positive` none is 0, so any has a logarithm."""
        bits = self._bits(shape, dtype.itemsize)
        out = bits.reinterpret(dtype)
        assign(self._device, out, _unit_interval(bits, dtype, positive))
        return wrap_result(self._device, out)

    def _open_unit(self, shape: Shape) -> DeviceArray:
        return self._unit(shape, self._widest, positive=True)

    def _normal(self, shape: Shape, dtype: DType) -> DeviceArray:
        count = math.prod(shape)
        pairs = self._bits((2, ceil_div(count, 2)), dtype.itemsize)
        # Box-Muller. The half keeps the logarithm finite, and small values keep all their bits.
        radial = term("add", cast(pairs.select(0, 0), dtype), dtype.type(0.5))
        radial = term("multiply", radial, dtype.type(2.0 ** (-8 * dtype.itemsize)))
        radius = term("sqrt", term("multiply", term("log", radial), dtype.type(-2)))
        angle = term("multiply", _unit_interval(pairs.select(0, 1), dtype), dtype.type(math.tau))
        out = self._device._context.empty(pairs.shape, dtype)
        waves, operands = lower([term("multiply", radius, term(w, angle)) for w in ("cos", "sin")])
        if count:
            self._device._engine.map(waves, [out.select(0, 0), out.select(0, 1)], operands)
        return wrap_result(self._device, out.restride((count,), (1,)).reshape(shape))

    def _below(self, shape: Shape, count: int) -> Value:
        """Return uint64s below `count`, which is at most 2**64."""
        words = self._bits(shape, 8)
        if count > 1 and count.bit_count() == 1:  # of the product below, only the top bits count
            if 2**32 < count < 2**64:  # but later draws start after the words that it would take
                self._advance(ceil_div(words.size, 4))
            return term("bitwise_right_shift", words, np.uint64(65 - count.bit_length()))
        if count <= 2**32:  # the top half of the product, from two that fit
            factor = np.uint64(count)
            high = term("multiply", term("bitwise_right_shift", words, _HALF), factor)
            low = term("multiply", term("bitwise_and", words, _LOW_HALF), factor)
            total = term("add", high, term("bitwise_right_shift", low, _HALF))
            return term("bitwise_right_shift", total, _HALF)
        return self._scaled(words, np.uint64(count))

    def _below_each(self, shape: Shape, counts: View) -> Value:
        """Like `_below`, for uint64 counts in which 0 stands for 2**64."""
        words = self._bits(shape, 8)
        is_whole = term("equal", counts, np.uint64(0))
        return term("where", is_whole, words, self._scaled(words, counts))

    def _scaled(self, words: View, count: View | np.uint64) -> Value:
        """Scale a 128-bit fraction, so that a large count is as even as a small one."""
        carried = _high_product(self._bits(words.shape, 8), count)
        middle = term("add", term("multiply", words, count), carried)
        carry = cast(term("less", middle, carried), dtypes.uint64)
        return term("add", _high_product(words, count), carry)


def _unit_interval(bits: View, dtype: DType, positive: bool = False) -> Value:
    """Keep as many of the top bits as `dtype` holds exactly, so that nothing rounds up to 1."""
    precision = dtypes.float_limits(dtype).nmant + 1
    top = term("bitwise_right_shift", bits, bits.dtype.type(8 * dtype.itemsize - precision))
    if positive:
        top = term("bitwise_or", top, bits.dtype.type(1))
    return term("multiply", cast(top, dtype), dtype.type(2.0**-precision))


def _high_product(words: Value, factor: View | np.uint64) -> Value:
    """Return the top 64 bits of `words * factor`, from products of 32-bit halves."""

    def upper(value: Value) -> Value:
        if isinstance(value, np.uint64):
            return value >> _HALF
        return term("bitwise_right_shift", value, _HALF)

    def lower(value: Value) -> Value:
        if isinstance(value, np.uint64):
            return value & _LOW_HALF
        return term("bitwise_and", value, _LOW_HALF)

    high, low = upper(words), lower(words)
    factor_high, factor_low = upper(factor), lower(factor)
    cross = term(
        "add", term("multiply", high, factor_low), upper(term("multiply", low, factor_low))
    )
    other = term("add", term("multiply", low, factor_high), lower(cross))
    return term("add", term("add", term("multiply", high, factor_high), upper(cross)), upper(other))
