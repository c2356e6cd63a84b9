"""The `gather` and `scatter` primitives."""

from collections.abc import Sequence
from math import prod
from typing import NamedTuple

import numpy as np

from devarray._core.memory import layout
from devarray._core.memory.context import Context
from devarray._core.memory.layout import Shape, row_major_strides
from devarray._core.memory.view import Ramp, View
from devarray._core.ops.dtypes import UNSIGNED_OF_SIZE, bool_, int32, int64, kind_of, uint32
from devarray._core.ops.expression import Value, cast, lower, term
from devarray._engines.kernels import walk
from devarray._engines.kernels.compiler import Compiler, bits_type, c_type
from devarray._engines.kernels.gather.tuning import Cpu, Gpu
from devarray._engines.kernels.map import assign
from devarray._engines.kernels.operands import is_specialized, least_rank
from devarray._engines.kernels.reduce import reduce_expression

_SKIP = -(2**62)  # see gather.c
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
        if not (axis == 0 and self._try_rows(out, source, end, lookup)):
            self._move(out, source, axis, end, lookup, scatter=False)

    def _try_rows(self, out: View, table: View, end: int, lookup: _Lookup) -> bool:
        """On a CPU, gather many short dense rows with a kernel that asks for them ahead."""
        limits, picks, itemsize = self._compiler.limits, lookup.picks, out.dtype.itemsize
        row_bytes = prod(table.shape[end:]) * itemsize
        if not (
            limits.shape == "cpu"
            and is_specialized(out.shape)
            and 2 <= row_bytes <= Cpu.LONGEST_ROW_BYTES
            and out.contiguous
            and picks.contiguous
            and layout.is_row_major(table.shape[end:], table.strides[end:])
        ):
            return False
        program = self._compiler.program(
            "gather/cpu_rows.c",
            group_size=1,
            label="gather",
            INDEX=c_type(picks.dtype),
            AHEAD=Cpu.AHEAD,
        )
        first = table.restride(table.shape, table.strides, lookup.origin)
        sizes = (picks.size, lookup.length, lookup.stride * itemsize, row_bytes)
        groups = walk.group_count(limits, picks.size, out.size)
        program.launch("move", groups, out, first, picks, *sizes, table.nbytes <= Cpu.CACHED_BYTES)
        return True

    def scatter(
        self, target: View, values: View, axis: int, indices: Sequence[View], any_order: bool
    ) -> None:
        end = axis + len(indices)
        lookup = self._lookup(indices, target.shape[axis:end], target.strides[axis:end])
        picks = lookup.picks
        if any_order or not any(values.strides[axis : axis + picks.ndim]):
            self._move(values, target, axis, end, lookup, scatter=True)
            return
        # A walk may nest axes in any order, but goes forwards along each.
        shape = (*values.shape[:axis], picks.size, *values.shape[axis + picks.ndim :])
        values, picks = self._reshaped(values, shape), self._reshaped(picks, (picks.size,))
        if self._compiler.limits.shape == "cpu" or values.size <= Gpu.ORDERED_UP_TO:
            lookup = lookup._replace(picks=picks)
            self._move(values, target, axis, end, lookup, scatter=True, ordered=True)
            return
        for start in range(0, picks.size, Gpu.INDICES_PER_ROUND):
            ends = (start, start + Gpu.INDICES_PER_ROUND)
            part = lookup._replace(picks=picks.slice(0, *ends))
            self._race(values.slice(axis, *ends), target, axis, end, part)

    def _race(self, values: View, target: View, axis: int, end: int, lookup: _Lookup) -> None:
        """Scatter along one axis of indices with every work-item, leaving out the overwritten."""
        count = lookup.picks.size
        # Allocated before the first write, so that running out of memory changes nothing.
        kept = self._context.empty((count,), int64)
        claims = self._context.empty((2 << (count - 1).bit_length(),), uint32)
        picks = lookup.picks
        if not picks.contiguous:
            picks = self._compute(picks, picks.shape)
        if values.size == count and kind_of(values.dtype) != "c":
            # For single elements it is cheaper to write, and then see whether any write lost.
            bits = UNSIGNED_OF_SIZE[values.dtype.itemsize]
            found = View(kept.storage, 0, values.shape, row_major_strides(values.shape), bits)
            any_lost = self._context.empty((), bool_)
            self._move(values, target, axis, end, lookup, scatter=True)
            self._move(found, target, axis, end, lookup, scatter=False)
            differs, operands = lower([term("not_equal", found, values.reinterpret(bits))])
            reduce_expression(self._context, self._compiler, "sum", differs, any_lost, operands)
            if not self._context.read(any_lost):
                return
        limits = self._compiler.limits
        program = self._compiler.program(
            "gather/last_writers.c",
            group_size=walk.group_size(limits),
            may_draft=True,
            INDEX=c_type(picks.dtype),
        )
        groups = walk.group_count(limits, count, count)
        table = (picks, count, lookup.length, claims.size - 1)
        assign(self._compiler, claims, ~np.uint32(0))
        program.launch("claim", groups, claims, *table)
        program.launch("keep_last", groups, kept, claims, *table, _SKIP)
        self._move(values, target, axis, end, lookup._replace(picks=kept), scatter=True)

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

    def _reshaped(self, view: View, shape: Shape) -> View:
        return view.try_reshape(shape) or self._compute(view, view.shape).reshape(shape)

    def _compute(self, value: Value, shape: Shape) -> View:
        out = self._context.empty(shape, value.dtype)
        assign(self._compiler, out, value)
        return out

    def _move(
        self,
        strided: View,
        table: View,
        axis: int,
        end: int,
        lookup: _Lookup,
        scatter: bool,
        ordered: bool = False,
    ) -> None:
        shape, picks = strided.shape, lookup.picks
        picks = picks.restride(shape, (0,) * axis + picks.strides + (0,) * (table.ndim - end))
        rest_strides = table.strides[:axis] + (0,) * lookup.picks.ndim + table.strides[end:]
        rest = table.restride(shape, rest_strides, lookup.origin)
        self._launch((strided, picks, rest), lookup, scatter, ordered)

    def _launch(self, views: Sequence[View], lookup: _Lookup, scatter: bool, ordered: bool) -> None:
        limits = self._compiler.limits
        strided, picks, table = views
        shape = strided.shape
        specialized = is_specialized(shape)
        if limits.shape == "cpu":
            lanes = Cpu.LANES
        else:  # a wide access of narrow elements would need too many indices at once
            lanes = min(Gpu.CHUNK_BYTES // table.dtype.itemsize, walk.GPU_LANES)
            lanes = lanes if specialized else 1
        strides, rank = [v.strides for v in views], least_rank(limits, specialized)
        route = walk.elementwise_walk(limits, shape, strides, strided.strides, lanes, rank)
        stored = table.storage.nbytes // table.dtype.itemsize
        if not ordered and walk.is_narrow_enough(limits, stored, lookup.length):
            route = walk.narrowed(limits, route)
        if not walk.fits(limits, route, len(views)):  # too many axes for one launch's parameters
            axis = min(range(len(shape)), key=shape.__getitem__)
            for position in range(shape[axis]):
                self._launch(
                    [view.select(axis, position) for view in views], lookup, scatter, ordered
                )
            return
        steps = route.layouts[:: route.rank + 1]
        is_wide = limits.shape == "gpu" and lanes > 1
        program = self._compiler.program(
            "gather/gather.c",
            group_size=1 if ordered else walk.group_size(limits),
            may_draft=True,
            label="scatter" if scatter else "gather",
            ELEMENT=bits_type(table.dtype),
            INDEX=c_type(picks.dtype),
            SCATTER=scatter,
            ORDERED=ordered,
            STRIPE_BITS=Cpu.STRIPE_BITS,
            RANK=route.rank,
            LANES=lanes,
            NARROW=route.is_narrow,
            IN_ROWS=not is_wide or steps[1] == 0,
            DENSE=is_wide and steps in ((1, 0, 1), (1, 1, 0)),
        )
        pointers = (table, strided, picks) if scatter else (strided, table, picks)
        groups = walk.group_count(limits, route.chunks, prod(shape))
        if ordered:
            groups = 1 << (min(groups, limits.compute_units, Cpu.MOST_OWNERS).bit_length() - 1)
        program.launch("move", groups, *pointers, lookup.length, lookup.stride, *route[1:])
