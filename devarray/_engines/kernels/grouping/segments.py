"""Launching `segments.c`."""

from functools import cache
from typing import NamedTuple

from devarray._core.grouping import Combination
from devarray._core.memory.layout import ceil_div
from devarray._core.memory.view import View
from devarray._core.ops.accumulations import ROWS, identity
from devarray._core.ops.dtypes import DType, float32, float64, int64, kind_of, real_dtype
from devarray._engines.kernels import walk
from devarray._engines.kernels.compiler import Compiler, c_type
from devarray._engines.kernels.functions import Call, definitions
from devarray._engines.kernels.grouping import tuning
from devarray._engines.kernels.grouping.tuning import FAN_IN
from devarray._engines.kernels.program import Program

_STRETCH = {"cpu": 32 * FAN_IN, "gpu": FAN_IN}  # rows of running sums for one task


class _Kernels(NamedTuple):
    program: Program
    total: DType  # a partial result is `words` of these
    words: int


class SegmentReducer:
    """One call's launches."""

    def __init__(
        self, compiler: Compiler, combination: Combination, out: View, values: View
    ) -> None:
        self._limits, self._context = compiler.limits, compiler.context
        self._kernels = _kernels(compiler, combination, out.dtype, values.dtype)
        self._out, self._values = out, values
        self._layout = (*values.shape, values.strides)

    def by_codes(self, codes: View) -> None:
        out, limits = self._out, self._limits
        rows, (segments, width) = codes.size, out.shape
        if limits.shape == "cpu":
            workers = min(
                limits.compute_units, walk.group_count(limits, rows * width, rows * width)
            )
        else:
            workers = ceil_div(walk.most_groups(limits) * walk.group_size(limits), width)
        count = max(1, min(workers, rows // (tuning.ROWS_PER_TABLE_SEGMENT * segments)))
        lanes = ceil_div(width, ceil_div(workers, count)) if limits.shape == "cpu" else 1
        tables = self._partials(count, out.size)
        tasks, words = count * ceil_div(width, lanes), (*self._layout, segments, count, lanes)
        by_width = (codes, None) if codes.dtype == int64 else (None, codes)
        self._launch("fill_tables", tasks, tables, self._values, *by_width, *words)
        while count > FAN_IN:
            merged = self._partials(ceil_div(count, FAN_IN), out.size)
            self._combine(None, merged, tables)
            tables, count = merged, merged.shape[0]
        self._combine(out, None, tables)

    def by_runs(self, starts: View, order: View | None) -> None:
        arguments = (self._values, order, self._pyramid(order), starts, *self._layout, starts.size)
        self._launch("reduce_runs", self._out.size, self._out, *arguments)

    def running(self, starts: View) -> None:
        (rows, width), stretch = self._out.shape, _STRETCH[self._limits.shape]
        arguments = (self._values, self._pyramid(None), starts, *self._layout, starts.size, stretch)
        self._launch("running_sums", ceil_div(rows, stretch) * width, self._out, *arguments)

    def _pyramid(self, order: View | None) -> View | None:
        rows, width = self._values.shape
        heights = []
        while rows > FAN_IN:
            heights.append(rows := ceil_div(rows, FAN_IN))
        if not heights:
            return None
        pyramid = self._partials(sum(heights), width)
        below, rest = pyramid.slice(0, 0, heights[0]), pyramid.slice(0, heights[0], None)
        tasks = heights[0] * width
        self._launch("combine_blocks", tasks, None, below, self._values, order, None, *self._layout)
        for height in heights[1:]:
            level, rest = rest.slice(0, 0, height), rest.slice(0, height, None)
            self._combine(None, level, below)
            below = level
        return pyramid

    def _partials(self, rows: int, width: int) -> View:
        return self._context.empty((rows, width, self._kernels.words), self._kernels.total)

    def _combine(self, out: View | None, above: View | None, partials: View) -> None:
        rows, width, _ = partials.shape
        tasks, pointers = ceil_div(rows, FAN_IN) * width, (out, above, None, None, partials)
        self._launch("combine_blocks", tasks, *pointers, rows, width, (0, 0), work=rows * width)

    def _launch(self, kernel: str, tasks: int, *arguments: object, work: int = 0) -> None:
        groups = walk.group_count(self._limits, tasks, work or self._values.size)
        self._kernels.program.launch(kernel, groups, *arguments)


@cache
def _kernels(compiler: Compiler, combination: Combination, out: DType, source: DType) -> _Kernels:
    # Where there is float64, it keeps a sum of float32 more accurate than compensation would.
    widens = combination == "sum" and out == float32 and compiler.context.info.has_float64
    total = float64 if widens else out
    compensated = combination == "sum" and kind_of(out) == "f" and not widens
    scaled = combination == "prod" and kind_of(out) in "fc"
    words, combine = 1 + (compensated or scaled), Call(ROWS[combination], (total, total))
    program = compiler.program(
        "grouping/segments.c",
        group_size=walk.group_size(compiler.limits),
        fits_any_group=True,
        may_draft=True,
        snippets={"functions": definitions([combine])},
        label=f"{combination} {out}",
        SOURCE=c_type(source),
        SOURCE_IS_BOOL=kind_of(source) == "b",
        TOTAL=c_type(total),
        PART=c_type(real_dtype(total)),
        OUT=c_type(out),
        IS_COMPLEX=kind_of(out) == "c",
        COMBINE=combine.name,
        IDENTITY=_identity_in_c(combination, total),
        COMPENSATED=compensated,
        SCALED=scaled,
        IS_SUM=combination == "sum",
        WORDS=words,
        FAN_IN=FAN_IN,
        CACHED_SEGMENTS=tuning.CPU_CACHED_SEGMENTS,
        ROWS_AHEAD=tuning.CPU_ROWS_AHEAD,
    )
    return _Kernels(program, total, words)


def _identity_in_c(combination: Combination, dtype: DType) -> str:
    value = identity(combination, dtype).item()
    if kind_of(dtype) in "biu":
        return f"(TOTAL){value % (1 << 64):#x}U"
    if combination == "sum":
        return "-0.0f"  # which, unlike 0, changes no number that it is added to
    text = f"{{{value.real:g}, {value.imag:g}}}" if kind_of(dtype) == "c" else f"{value:g}"
    return text.replace("inf", "INFINITY")
