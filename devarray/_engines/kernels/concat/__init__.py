"""The `concat` primitive. Small pieces share launches, and any others take a map each."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from math import prod

from devarray._core.memory.view import View
from devarray._core.ops.dtypes import DType
from devarray._engines.kernels import walk
from devarray._engines.kernels.compiler import Compiler, bits_type
from devarray._engines.kernels.program import Program, pack
from devarray._engines.kernels.warm_up import Allowance

SMALL_PIECE = 1 << 10  # on average: finding so many elements' pieces costs less than a launch
_PIECES = 4  # in a launch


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
    kernel, rows, first = _program(compiler, dtype).kernels["concat"], prod(out.shape[:axis]), 0
    for start in range(0, len(pieces), _PIECES):
        some = pieces[start : start + _PIECES]
        widths = [piece.size // rows for piece in some]
        groups, spare, packed = _launch(compiler, rows, size // rows, first, *widths)
        kernel.launch(groups, (out, *some, *spare), packed)
        first += sum(widths)


@lru_cache(maxsize=4096)
def _launch(
    compiler: Compiler, rows: int, out_width: int, first: int, *widths: int
) -> tuple[int, tuple[None, ...], bytes]:
    """Return the number of groups, the unused pointers, and the words."""
    elements, spare = rows * sum(widths), _PIECES - len(widths)
    groups = walk.group_count(compiler.limits, elements, elements)
    return groups, (None,) * spare, pack(rows, out_width, first, widths, [0] * spare)


@lru_cache(maxsize=256)
def _allowance(compiler: Compiler, dtype: DType) -> Allowance:
    return Allowance(f"{compiler.identity}\nconcat {bits_type(dtype)}")


@lru_cache(maxsize=256)
def _program(compiler: Compiler, dtype: DType) -> Program:
    size, element = walk.group_size(compiler.limits), bits_type(dtype)
    return compiler.program(
        "concat/concat.c", group_size=size, fits_any_group=True, ELEMENT=element
    )
