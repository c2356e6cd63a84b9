"""Picking elements by a mask, in the way that suits each block's pattern."""

from itertools import accumulate

import numpy as np

from devarray._core.memory import layout
from devarray._core.memory.context import Context
from devarray._core.memory.results import new_result
from devarray._core.memory.view import View
from devarray._core.ops.dtypes import HostArray, int64, uint64
from devarray._engines.host.select import BLOCK
from devarray._engines.host.threads import run_parallel, thread_count

_LONG_RUN, _FLAGS_SAMPLED = 16, 1 << 13
_SPARSE = 10  # with at most one flag in so many set, NumPy's `nonzero` branches on each
_MOST_BLOCKS = 8  # in a piece, which one task counts

Pieces = list[tuple[slice, int]]  # each with the number of its flags that are set


def count_pieces(mask: View) -> Pieces:
    flags = mask.numpy()
    step = BLOCK * min(layout.ceil_div(mask.size, BLOCK * 2 * thread_count()), _MOST_BLOCKS)
    pieces = [slice(start, start + step) for start in range(0, mask.size, step)]
    if step == BLOCK:  # sooner done than shared out
        return [(piece, int(np.count_nonzero(flags[piece]))) for piece in pieces]
    return run_parallel(lambda piece: (piece, int(np.count_nonzero(flags[piece]))), pieces)


def compact(context: Context, mask: View, source: View | None, pieces: Pieces | None) -> View:
    if not pieces and mask.size <= BLOCK:
        flags = mask.numpy()
        count = int(np.count_nonzero(flags))
        out = new_result(context, (count,), int64 if source is None else source.dtype)
        write_kept(out.numpy(), flags, 0 if source is None else source.numpy())
        return out
    pieces = pieces or count_pieces(mask)
    ends = list(accumulate([count for _, count in pieces], initial=0))
    out = context.empty((ends[-1],), int64 if source is None else source.dtype)

    def run(number: int) -> None:
        piece, count = pieces[number]
        flags, done = mask.numpy()[piece], ends[number]
        step = flags.size if _SPARSE * count <= flags.size else BLOCK
        for start in range(0, flags.size, step):
            some, first = flags[start : start + step], piece.start + start
            end = done + (count if some.size == flags.size else int(np.count_nonzero(some)))
            values = first if source is None else source.numpy()[first : first + step]
            write_kept(out.numpy()[done:end], some, values)
            done = end

    run_parallel(run, [number for number, (_, count) in enumerate(pieces) if count])
    return out


def write_kept(out: HostArray, flags: HostArray, source: HostArray | int) -> None:
    """Fill `out` with the first elements that are flagged, or with their positions from an int."""
    if isinstance(source, int):
        np.add(_positions(flags, out.size), source, out=out)
    elif out.size == flags.size:
        out[...] = source
    elif _LONG_RUN * out.size > flags.size and _has_long_runs(flags):
        out[...] = source[flags][: out.size]  # which copies a run at a time
    else:  # unlike a boolean index, this has no branch to mispredict
        source.take(_positions(flags, out.size), out=out, mode="wrap")


def _positions(flags: HostArray, count: int) -> HostArray:
    """Where few are wanted, first find the words of eight flags that have any."""
    if _SPARSE * count > flags.size or flags.size < BLOCK or not flags.flags.c_contiguous:
        return flags.nonzero()[0][:count]
    whole = flags.size // 8 * 8
    words = flags[:whole].view(uint64)
    (found,) = (words != 0).nonzero()
    (bytes_set,) = words.take(found).view(bool).nonzero()
    positions: HostArray = (found << 3).take(bytes_set >> 3)
    positions += bytes_set & 7
    if positions.size < count:
        positions = np.append(positions, flags[whole:].nonzero()[0] + whole)
    return positions[:count]


def _has_long_runs(flags: HostArray) -> bool:
    if flags.size < _FLAGS_SAMPLED:
        return False
    first = flags[:_FLAGS_SAMPLED]
    return bool(_LONG_RUN * np.count_nonzero(first[1:] != first[:-1]) < _FLAGS_SAMPLED)
