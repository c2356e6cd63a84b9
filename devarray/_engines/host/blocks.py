"""Evaluating an expression on large operands, a window at a time.

NumPy starts its inner loop anew wherever any operand's elements stop being evenly spaced, which
costs as much as hundreds of additions. So an operand with short runs is made dense first.
"""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import product, starmap
from math import prod
from typing import Any, NamedTuple

import numpy as np

from devarray._core.memory import layout
from devarray._core.memory.layout import Shape, Strides
from devarray._core.memory.view import Strided, View
from devarray._core.ops.dtypes import HostArray
from devarray._core.ops.expression import Expression, Operand
from devarray._core.plans import MOST_PLANS
from devarray._core.quiet import unbuffered_context
from devarray._engines.host.copy import copy_block
from devarray._engines.host.evaluate import Evaluator, evaluator, is_scattered
from devarray._engines.host.temporaries import Temporaries
from devarray._engines.host.windows import Source, Window, cut, window_shape

SHORT_RUN = 256  # elements
_MOST_TILED = 1 << 13  # elements in the part that repeats
CONSTANTS_TILED_FROM = 1 << 20  # elements


class Computed(Strided):
    """An operand that has no memory, and is computed for each window."""

    __slots__ = ()

    @abstractmethod
    def block(self, window: Window, temporaries: Temporaries) -> HostArray: ...

    def numpy(self) -> HostArray:
        return self.block(tuple([slice(0, extent) for extent in self.shape]), Temporaries())


class Reading(NamedTuple):
    """A program, and how its operands are read in a row-major walk of `shape`.

    Attributes:
        views: Each view's number, with the shape and the strides in bytes that NumPy is to see.
        computed: The number and strides of each that has no memory.
        tiled: Those that are read from a copy, which all of a thread's blocks share.
    """

    program: Evaluator
    shape: Shape
    views: list[tuple[int, Shape, Strides]]
    computed: list[tuple[int, Strides]]
    scalars: list[int]
    tiled: list[int]
    sliced: list[int]

    @property
    def fills_memory(self) -> bool:
        return bool(self.tiled or self.computed) or not self.program.is_direct


@lru_cache(maxsize=MOST_PLANS)
def plan_reading(expression: Expression, shape: Shape, operands: tuple[Source, ...]) -> Reading:
    views, computed, scalars, spread = [], [], [], []
    tiled, sliced = list[int](), list[int]()
    may_tile = prod(shape[1:]) <= _MOST_TILED
    for number, (kind, strides) in enumerate(operands):
        if kind == "computed":
            computed.append((number, strides))
        elif any(strides):
            itemsize = expression.operands[number].itemsize
            views.append((number, shape, tuple([stride * itemsize for stride in strides])))
            runs, _ = layout.collapse(shape, [strides], range(len(shape)))
            is_short = len(runs) > 1 and runs[-1] < SHORT_RUN
            is_tiled = is_short and may_tile and not strides[0]
            (tiled if is_tiled else sliced).append(number)
            if is_short and not is_tiled:
                spread.append(number)
        else:
            if kind == "view":
                views.append((number, (), ()))
            else:
                scalars.append(number)
            uses = {step.operation for step in expression.steps if number in step.arguments}
            is_slow = uses and uses <= {"maximum", "minimum"}  # NumPy has no loop for a scalar
            if is_slow and may_tile and prod(shape) >= CONSTANTS_TILED_FROM:
                tiled.append(number)
    program = evaluator(expression, tuple(spread))
    return Reading(program, shape, views, computed, scalars, tiled, sliced)


def laid_out(view: View, shape: Shape, byte_strides: Strides) -> HostArray:
    """Return `view.restride(...).numpy()` in a third of the time."""
    host = (view.storage.block or view.storage.live_block()).allocation.host
    return np.ndarray(shape, view.dtype, host, view.offset, byte_strides)


class Blocks:
    """An expression with its operands, as a `Reading` lays them out."""

    def __init__(self, reading: Reading, operands: Sequence[Operand]) -> None:
        given: list[Any] = list(operands)
        for number, shape, steps in reading.views:
            given[number] = laid_out(given[number], shape, steps)
        for number, strides in reading.computed:
            given[number] = given[number].restride(reading.shape, strides)
        for number in reading.scalars:  # or NumPy would make an array of it at every call
            given[number] = np.asarray(given[number])
        self.program, self._reading, self._given = reading.program, reading, given

    def is_apart_from(self, outputs: list[HostArray]) -> bool:
        arrays = [self._given[number] for number in self._reading.sliced]
        return not any(starmap(np.may_share_memory, product(outputs, arrays)))

    def apply(self, function: Callable[..., Any], out: HostArray) -> None:
        """Store a function of the results, for a shape that is a single block."""
        if self._reading.sliced and self.program.is_identity:
            out[...] = function(self._given[0])
            return
        temporaries = Temporaries()
        whole = tuple([slice(0, extent) for extent in self._reading.shape])
        out[...] = function(*self.values(whole, temporaries))
        temporaries.release()

    def values(self, window: Window, temporaries: Temporaries) -> list[Any]:
        """Return the results in a window, which last until the next call."""
        shape, registers = window_shape(window), self._operands(window, temporaries)
        if self.program.temporaries:
            registers += self._temporaries(shape, temporaries)
            results = unbuffered_context().run(self.program.run, registers)
        else:
            results = self.program.run(registers)
        return [r if r.shape == shape else np.broadcast_to(r, shape) for r in results]

    def write(
        self, outputs: list[HostArray], window: Window, temporaries: Temporaries, is_apart: bool
    ) -> None:
        """Compute a window into arrays of its shape. `is_apart` means that no operand is one."""
        program, first = self.program, outputs[0]
        is_dense = all(out.flags.c_contiguous for out in outputs)
        if is_apart and is_dense and program.homes:  # which then serve as temporaries too
            registers = self._operands(window, temporaries)
            own = self._temporaries(first.shape, temporaries, program.homes).copy()
            for home, out in zip(program.homes, outputs, strict=True):
                own[home] = out
            unbuffered_context().run(program.run, registers + own)
        elif program.ends_in_result and (is_dense or _takes_last_step(program, first)):
            registers = self._operands(window, temporaries)
            unused = [0] if program.is_direct else []
            registers += self._temporaries(first.shape, temporaries, unused)
            unbuffered_context().run(program.run, registers, first)
        else:
            for out, value in zip(outputs, self.values(window, temporaries), strict=True):
                copy_block(value, out)

    def _operands(self, window: Window, temporaries: Temporaries) -> list[Any]:
        operands = self._given.copy()
        for number in self._reading.sliced:
            operands[number] = operands[number][window]
        for number in self._reading.tiled:
            operands[number] = self._tile(number, window, temporaries)
        for number, _ in self._reading.computed:
            own = operands[number]
            is_computed = isinstance(own, Computed)
            operands[number] = own.block(window, temporaries) if is_computed else cut(own, window)
        return operands

    def _tile(self, number: int, window: Window, temporaries: Temporaries) -> HostArray:
        """Return a window of an operand that does not change along the first axis."""
        key, source, shape = (self, "tile", number), self._given[number], window_shape(window)
        # A constant is repeated singly, since whole rows may be far wider than a window.
        row, rows = (source[0, ...], shape[0]) if source.ndim else (source, prod(shape))
        tile: HostArray | None = temporaries.kept.get(key)
        if tile is None or len(tile) < rows:
            tile = temporaries.empty(key, (rows, *row.shape), source.dtype)
            _repeat_row(row, tile)
            temporaries.kept[key] = tile
        return tile[(slice(rows), *window[1:])] if source.ndim else tile[:rows].reshape(shape)

    def _temporaries(
        self, shape: Shape, temporaries: Temporaries, unused: Sequence[int] = ()
    ) -> list[Any]:
        key = (self, shape, *unused)
        found: list[Any] | None = temporaries.kept.get(key)
        if found is None:
            found = temporaries.kept[key] = [
                None if slot in unused else temporaries.empty((self, slot), shape, dtype)
                for slot, dtype in enumerate(self.program.temporaries)
            ]
        return found


def _takes_last_step(program: Evaluator, out: HostArray) -> bool:
    """Whether a ufunc writes these strides as well as a copy would."""
    is_long = out.ndim == 1 or out.shape[-1] >= SHORT_RUN
    return is_long and not (program.needs_dense_rows and is_scattered(out))


def _repeat_row(row: HostArray, tile: HostArray) -> None:
    """Fill some rows singly, and the rest in longer copies."""
    count = min(len(tile), layout.ceil_div(SHORT_RUN, row.size))
    whole = len(tile) // count * count
    tile[:count] = tile[whole:] = row
    tile[count:whole].reshape(-1, count, *tile.shape[1:])[...] = tile[:count]
