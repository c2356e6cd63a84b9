"""The `gather` and `scatter` primitives."""

from collections.abc import Sequence
from math import prod
from typing import NamedTuple

import numpy as np

from devarray._core import layout
from devarray._core.context import Context
from devarray._core.dtypes import int32, int64
from devarray._core.expression import Value, cast, term
from devarray._core.layout import Shape
from devarray._core.view import Ramp, View
from devarray._engines.kernels import walk
from devarray._engines.kernels.compiler import Compiler, bits_type
from devarray._engines.kernels.map import assign

_CPU_LANES = 1024
_SKIP = np.int64(-(2**62))  # see gather.c
_INDICES_PER_LAUNCH = 2  # each takes four of a kernel's limited operands


class _Lookup(NamedTuple):
    """Where in a table each index points: `origin + index * stride` elements in."""

    picks: View  # int32 or int64
    length: int  # what a negative index counts back from
    stride: int
    origin: int


class Indexer:
    def __init__(self, context: Context, compiler: Compiler) -> None:
        self._context = context
        self._compiler = compiler

    def gather(self, out: View, source: View, axis: int, indices: Sequence[View | Ramp]) -> None:
        end = axis + len(indices)
        lookup = self._lookup(indices, source.shape[axis:end], source.strides[axis:end])
        self._move(out, source, axis, end, lookup, scatter=False)

    def scatter(self, target: View, values: View, axis: int, indices: Sequence[View]) -> None:
        end = axis + len(indices)
        extents = target.shape[axis:end]
        lookup = self._lookup(indices, extents, target.strides[axis:end])
        index = lookup.picks
        is_one_store = values.size == index.size and values.dtype.kind != "c"
        if not is_one_store and any(values.strides[axis : axis + index.ndim]):
            lookup = lookup._replace(picks=self._without_repeats(index, indices, extents))
        self._move(values, target, axis, end, lookup, scatter=True)

    def _lookup(self, indices: Sequence[View | Ramp], extents: Shape, strides: Shape) -> _Lookup:
        """Combine the indices of several axes into one, an offset from the lowest element."""
        first = indices[0]
        if len(indices) == 1 and isinstance(first, View):
            if first.dtype not in (int32, int64):
                first = self._compute(cast(first, int64), first.shape)
            return _Lookup(first, extents[0], strides[0], 0)
        lowest, _ = layout.reach(extents, strides)
        total: Value = np.int64(-lowest)
        for number, (index, extent, stride) in enumerate(
            zip(indices, extents, strides, strict=True)
        ):
            position = cast(index, int64)
            if isinstance(index, View):
                back = term("add", position, np.int64(extent))
                position = term("where", term("less", position, np.int64(0)), back, position)
            total = term("add", total, term("multiply", position, np.int64(stride)))
            if (number + 1) % _INDICES_PER_LAUNCH == 0 and number + 1 < len(indices):
                total = self._compute(total, first.shape)
        return _Lookup(self._compute(total, first.shape), 0, 1, lowest)

    def _without_repeats(self, index: View, indices: Sequence[View], extents: Shape) -> View:
        """Mark all but one of each run of equal indices to be skipped.

        Racing writes of several stores each could interleave. So first only the writers' numbers
        race, and whoever finds its own number has won.
        """
        numbers = self._compute(Ramp(index.shape), index.shape)
        claims = self._context.empty(extents, int64)
        self.scatter(claims, numbers, 0, indices)
        winners = self._context.empty(index.shape, int64)
        self.gather(winners, claims, 0, indices)
        won = term("equal", winners, numbers)
        return self._compute(term("where", won, cast(index, int64), _SKIP), index.shape)

    def _compute(self, value: Value, shape: Shape) -> View:
        out = self._context.empty(shape, value.dtype)
        assign(self._compiler, out, value)
        return out

    def _move(
        self, strided: View, table: View, axis: int, end: int, lookup: _Lookup, scatter: bool
    ) -> None:
        shape, picks = strided.shape, lookup.picks
        picks = picks.restride(shape, (0,) * axis + picks.strides + (0,) * (table.ndim - end))
        rest_strides = table.strides[:axis] + (0,) * lookup.picks.ndim + table.strides[end:]
        rest = table.restride(shape, rest_strides, lookup.origin)
        self._launch((strided, picks, rest), lookup, scatter)

    def _launch(self, views: Sequence[View], lookup: _Lookup, scatter: bool) -> None:
        limits = self._compiler.limits
        strided, picks, table = views
        shape = strided.shape
        lanes = _CPU_LANES if limits.shape == "cpu" else 1
        route = walk.elementwise_walk(
            limits, shape, [v.strides for v in views], strided.strides, lanes
        )
        if not walk.fits(limits, route, len(views)):  # too many axes for one launch's parameters
            axis = min(range(len(shape)), key=shape.__getitem__)
            for position in range(shape[axis]):
                self._launch([view.select(axis, position) for view in views], lookup, scatter)
            return
        program = self._compiler.program(
            "gather.c",
            group_size=walk.group_size(limits),
            label="scatter" if scatter else "gather",
            ELEMENT=bits_type(table.dtype),
            INDEX=f"i{8 * picks.dtype.itemsize}",
            SCATTER=scatter,
            RANK=route.rank,
            LANES=lanes,
        )
        pointers = (table, strided, picks) if scatter else (strided, table, picks)
        groups = walk.group_count(limits, route.chunks, prod(shape))
        program.launch("move", groups, *pointers, lookup.length, lookup.stride, *route[1:])
