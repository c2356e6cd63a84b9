"""The `compact` primitive."""

from devarray._core.engine import Compaction
from devarray._core.memory.layout import ceil_div, round_up
from devarray._core.memory.scratch import Scratch
from devarray._core.memory.view import View
from devarray._core.ops.dtypes import DType, int64
from devarray._engines.kernels import walk
from devarray._engines.kernels.compiler import Compiler, bits_type
from devarray._engines.kernels.program import Program
from devarray._engines.kernels.scan import scan

COMPACT_SEGMENT = 1 << 14


def compact(compiler: Compiler, mask: View, source: View | None) -> View:
    return plan_compact(compiler, mask, source.dtype if source else None).keep(source)


def plan_compact(compiler: Compiler, mask: View, likely: DType | None) -> Compaction:
    """Counting shares a program with keeping elements of the `likely` dtype, or else positions."""
    context, limits = compiler.context, compiler.limits
    share = round_up(ceil_div(mask.size, walk.most_groups(limits)), COMPACT_SEGMENT)
    segment = min(share, 1 << 30)  # a segment is counted in 32 bits
    segments = ceil_div(mask.size, segment)
    ends = context.empty((1, segments, 1), int64)
    _program(compiler, likely).launch("count_kept", segments, ends, mask, mask.size, segment)
    if limits.shape == "cpu":
        total = sum(context.read(ends).ravel().tolist())
    else:
        if segments > 1:
            scan(compiler, "sum", ends, ends, Scratch(context))
        total = context.read(ends.slice(1, -1, None)).item()

    def keep(source: View | None) -> View:
        out = context.empty((total,), int64 if source is None else source.dtype)
        if total:
            program = _program(compiler, source.dtype if source else None)
            program.launch("keep", segments, out, source, mask, ends, mask.size, segment)
        return out

    return Compaction(total, keep)


def _program(compiler: Compiler, dtype: DType | None) -> Program:
    return compiler.program(
        "compact/compact.c",
        group_size=walk.group_size(compiler.limits),
        may_draft=True,
        ELEMENT=bits_type(int64 if dtype is None else dtype),
        POSITIONS=dtype is None,
    )
