"""Shuffles, and samples from an array."""

import math
from collections.abc import MutableSequence
from typing import Any

import numpy as np

from devarray._api import elementwise as ew
from devarray._api import statistics
from devarray._api.creation import arange, empty
from devarray._api.indexing import take, take_along_axis
from devarray._api.manipulation import concat, reshape
from devarray._api.searching import count_nonzero, searchsorted
from devarray._api.sets import unique_all
from devarray._api.sorting import argsort, sort
from devarray._array import DeviceArray, as_result, wrap
from devarray._core.memory.layout import Shape
from devarray._core.ops import dtypes
from devarray._dispatch.checks import as_integer, normalize_axis, require_writable
from devarray._extras.grouping.views import index_dtype
from devarray._extras.random.discrete import Discrete
from devarray._extras.random.parameters import (
    Parameter,
    Size,
    float_array,
    on_device,
    require,
    shape_of,
)
from devarray._extras.random.rejection import at
from devarray._extras.unsupported import UnsupportedError

SPARSE = 2  # a sample of at most one in this many is drawn without ordering the population
TABLED = 32  # up to this many for each draw, repeats are found in a table of the population
_ARRAYS = (DeviceArray, np.ndarray, list, tuple, range)


class Sampling(Discrete):
    def permutation(self, x: Parameter, axis: int = 0) -> DeviceArray:
        """Return the integers below `x` in random order, or an array shuffled along `axis`."""
        population = self._population("permutation", "x", x)
        if isinstance(population, int):
            return self._order(shape_of("permutation", max(population, 0)), 0)
        axis = normalize_axis("permutation", axis, population.ndim)
        return take(population, self._order((population.shape[axis],), 0), axis=axis, mode="clip")

    def shuffle(self, x: Any, axis: int = 0) -> None:
        """Reorder an array along `axis`, or a list, in place."""
        if isinstance(x, DeviceArray):
            normalize_axis("shuffle", axis, x.ndim)
            require_writable("shuffle", x)
            x[...] = self.permutation(x, axis)
        elif isinstance(x, np.ndarray):
            axis = normalize_axis("shuffle", axis, x.ndim)
            x[...] = x.take(self.permutation(x.shape[axis]).to_host(), axis)
        elif not isinstance(x, MutableSequence):
            raise UnsupportedError(f"shuffle: x is a {type(x).__name__}, not an array or a list")
        elif axis != 0:
            raise NotImplementedError(f"shuffle: axis is {axis}, but a list has only axis 0")
        else:
            items = list(x)
            for place, origin in enumerate(self.permutation(len(items)).tolist()):
                x[place] = items[origin]

    def permuted(
        self, x: Parameter, *, axis: int | None = None, out: DeviceArray | None = None
    ) -> DeviceArray:
        """Return `x` with each line along `axis` shuffled by itself, or with all its elements."""
        array = on_device("permuted", self, "x", x)
        if out is not None:
            if not isinstance(out, DeviceArray) or not np.can_cast(array.dtype, out.dtype):
                raise TypeError(f"permuted: out must be a DeviceArray that holds {array.dtype}")
            require("permuted", out.shape != array.shape, f"out must have shape {array.shape}")
            require_writable("permuted", out)
        if axis is None:
            result = reshape(self.permutation(reshape(array, -1)), array.shape)
        else:
            axis = normalize_axis("permuted", axis, array.ndim)
            result = take_along_axis(array, self._order(array.shape, axis), axis=axis)
        if out is None:
            return result
        out[...] = result
        return out

    def choice(
        self,
        a: Parameter,
        size: Size = None,
        replace: bool = True,
        p: Parameter = None,
        axis: int = 0,
        shuffle: bool = True,
    ) -> DeviceArray:
        """Return a sample of `a` along `axis`, or of the integers below it, with chances `p`.

        The sample is in random order, which costs nothing, whatever `shuffle` is.
        """
        population = self._population("choice", "a", a)
        if isinstance(population, int):
            count = population
        else:
            axis = normalize_axis("choice", axis, population.ndim)
            count = population.shape[axis]
        shape = shape_of("choice", size)
        wanted = math.prod(shape)
        require("choice", count <= 0 < wanted, "there is nothing in a to choose from")
        if not replace and wanted > max(count, 0):
            raise ValueError(f"choice: {wanted} of {count} cannot be taken without replacement")
        if p is not None:
            picks = self._weighted(self._chances(p, count), shape, replace)
        elif replace or not wanted:
            picks = self.integers(count, size=shape)
        else:
            picks = reshape(self._distinct(count, wanted), shape, copy=True)
        if isinstance(population, int):
            return as_result(picks)
        return take(population, picks, axis=axis, mode="clip")

    def _population(self, function: str, name: str, value: Parameter) -> int | DeviceArray:
        if isinstance(value, _ARRAYS) and getattr(value, "shape", None) != ():
            return on_device(function, self, name, value)
        return as_integer(function, name, value)

    def _order(self, shape: Shape, axis: int) -> DeviceArray:
        return argsort(wrap(self._device, self._bits(shape, 8)), axis=axis)

    def _distinct(self, count: int, wanted: int) -> DeviceArray:
        if count < SPARSE * wanted:
            return self._order((count,), 0)[:wanted]
        # The first distinct values among independent draws.
        expected = -count * math.log1p(-wanted / count)
        drawn = self.integers(count, size=int(expected + 3 * math.sqrt(wanted)))
        while (drawn := _without_repeats(drawn, count)).size < wanted:
            drawn = concat([drawn, self.integers(count, size=4 * (wanted - drawn.size))])
        return drawn[:wanted]

    def _chances(self, p: Parameter, count: int) -> DeviceArray:
        given = on_device("choice", self, "p", p)
        chances = float_array("choice", self, "p", given)
        if chances.shape != (count,):
            raise ValueError(f"choice: p has shape {chances.shape}, but a has {count} items")
        require("choice", ~(chances >= 0), "p must not be negative or NaN")
        coarsest = given.dtype if dtypes.kind_of(given.dtype) == "f" else chances.dtype
        slack = math.sqrt(dtypes.float_limits(coarsest).eps)
        require("choice", abs(statistics.sum(chances) - 1) > slack, "p must sum to 1")
        return chances

    def _weighted(self, chances: DeviceArray, shape: Shape, replace: bool) -> DeviceArray:
        if replace:
            # Whole numbers add up exactly: the edges ascend, and are the same on every device.
            edges = statistics.cumulative_sum((chances * 2.0**62).astype(dtypes.int64))
            return searchsorted(edges, self.integers(edges[-1], size=shape), side="right")
        wanted = math.prod(shape)
        require("choice", count_nonzero(chances) < wanted, f"p has fewer than {wanted} above 0")
        # Each item arrives after an exponential wait, at its own rate.
        waits = ew.log(-ew.log(self._open_unit(chances.shape))) - ew.log(chances)
        return reshape(argsort(waits)[:wanted], shape, copy=True)


def _without_repeats(drawn: DeviceArray, count: int) -> DeviceArray:
    """Return the first of each value, in order. The values are below `count`."""
    if count > TABLED * drawn.size:
        return take(drawn, sort(unique_all(drawn).indices), mode="clip")
    device, dtype = drawn._device, index_dtype(drawn.size)
    positions = arange(drawn.size, dtype=dtype, device=device)
    firsts = empty(count, dtype=dtype, device=device)
    firsts[drawn[::-1]] = positions[::-1]
    return drawn[at(drawn, firsts)[0] == positions]
