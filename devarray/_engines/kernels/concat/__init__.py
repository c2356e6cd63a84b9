"""The `concat` primitive. Small pieces share launches, and any others take a map each."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from math import prod

from devarray._core.memory.view import View
from devarray._core.ops.dtypes import DType
from devarray._engines.kernels import walk
from devarray._engines.kernels.compiler import Compiler, bits_type
from devarray._engines.kernels.program import Program
from devarray._engines.kernels.warm_up import Allowance

SMALL_PIECE = 1 << 10  # on average: finding so many elements' pieces costs less than a launch
_PIECES = 4  # in a launch
_ALLOWED_ELEMENTS = 1 << 21


def concat(
    compiler: Compiler,
    by_maps: Callable[[View, Sequence[View], int], None],
    out: View,
    pieces: Sequence[View],
    axis: int,
) -> None:
    size, dtype = out.size, out.dtype
    is_suited = 0 < size <= SMALL_PIECE * len(pieces) and out.contiguous
    for piece in pieces:
        is_suited = is_suited and piece.dtype is dtype and piece.contiguous
    if not is_suited or _allowance(compiler, dtype).covers(size):
        by_maps(out, pieces, axis)
        return
    program, rows, first = _program(compiler, dtype), prod(out.shape[:axis]), 0
    for start in range(0, len(pieces), _PIECES):
        some = pieces[start : start + _PIECES]
        widths, spare = [piece.size // rows for piece in some], _PIECES - len(some)
        elements = rows * sum(widths)
        groups = walk.group_count(compiler.limits, elements, elements)
        words = rows, size // rows, first, widths + [0] * spare
        program.launch("concat", groups, out, *some, *[None] * spare, *words)
        first += elements // rows


@lru_cache(maxsize=256)
def _allowance(compiler: Compiler, dtype: DType) -> Allowance:
    return Allowance(_ALLOWED_ELEMENTS, f"{compiler.identity}\nconcat {bits_type(dtype)}")


@lru_cache(maxsize=256)
def _program(compiler: Compiler, dtype: DType) -> Program:
    group_size = walk.group_size(compiler.limits)
    return compiler.program("concat/concat.c", group_size=group_size, ELEMENT=bits_type(dtype))
