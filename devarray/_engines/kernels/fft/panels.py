"""Large transforms of smooth lengths in the lanes of a CPU's vectors: `cpu.c`."""

from functools import lru_cache, partial
from math import isqrt

from devarray._core.memory.context import Context
from devarray._core.memory.layout import ceil_div
from devarray._core.ops.dtypes import complex_dtype, float32, real_dtype, uint8
from devarray._engines.kernels import walk
from devarray._engines.kernels.compiler import Compiler
from devarray._engines.kernels.fft.lines import Form, Lines, bits, factors, precision

FEWEST_ELEMENTS = 1 << 18  # fewer are not worth compiling for
LONGEST = 4096  # a panel of such lines and its spare fill a megabyte of cache
_RADICES = (8, 4, 2, 7, 5, 3)
_MOST_LANES, _VALUE_BYTES = 16, 128
_BATCH_ELEMENTS = 1 << 19  # for each core, of long lines that stay in the cache between launches
_GROUPS_PER_UNIT = 2  # each finds the roots for itself


def try_in_panels(
    context: Context, compiler: Compiler, out: Lines, source: Lines, length: int, scale: float
) -> bool:
    outer, _, inner = out.view.shape
    is_large = outer * length * inner >= FEWEST_ELEMENTS
    if not (is_large and compiler.limits.has_cpu_vectors and length > 1):
        return False
    if not factors(length, _RADICES):
        return False
    launch = partial(_launch, context, compiler)
    if inner == 1 and length <= LONGEST:
        out, source = (x._replace(view=x.view.permute((2, 1, 0))) for x in (out, source))
        outer, inner = 1, outer
    if length <= LONGEST and inner >= _MOST_LANES:
        launch(out, source, (outer, length, inner, inner), scale)
        return True
    if inner > 1 or (columns := _columns(length)) > LONGEST:
        return False
    rows = length // columns
    # Between the launches, a real transform keeps only half of the rows, or of the columns.
    to_real = out.form == Form.REAL
    kept_rows = rows // 2 + 1 if source.form == Form.REAL else rows
    kept_columns = columns // 2 + 1 if to_real else columns
    batch = min(outer, ceil_div(compiler.limits.compute_units * _BATCH_ELEMENTS, length))
    turned = context.empty((batch, kept_columns, kept_rows), complex_dtype(out.view.dtype))
    across = Lines(turned.permute((0, 2, 1)))
    down = Lines(turned, Form.HERMITIAN if to_real else Form.COMPLEX)
    for first in range(0, outer, batch):
        to, lines = (x._replace(view=x.view.slice(0, first, None)) for x in (out, source))
        count = min(batch, outer - first)
        launch(across, lines, (count, rows, columns, kept_columns), 1, folds_source=True)
        launch(to, down, (count, columns, rows, kept_rows), scale, folds_out=True)
    return True


@lru_cache(maxsize=256)
def _columns(length: int) -> int:
    """Return the longer side of the squarest way to fold a line."""
    return length // next(n for n in range(isqrt(length), 0, -1) if length % n == 0)


def _launch(
    context: Context,
    compiler: Compiler,
    out: Lines,
    source: Lines,
    shape: tuple[int, int, int, int],
    scale: float,
    folds_source: bool = False,
    folds_out: bool = False,
) -> None:
    (outer, length, _, taken), dtype, limits = shape, out.view.dtype, compiler.limits
    vector_of = "float" if real_dtype(dtype) == float32 else "double"
    program = compiler.program("fft/cpu.c", group_size=1, VECTOR_OF=vector_of, **precision(dtype))
    groups = walk.group_count(limits, outer * taken // _MOST_LANES, outer * length * taken)
    groups = min(groups, limits.compute_units * _GROUPS_PER_UNIT)
    scratch = context.empty((groups, 4 * length, _VALUE_BYTES), uint8)
    radices = sum(radix << 4 * n for n, radix in enumerate(factors(length, _RADICES)))
    layouts = (out.view, out.words, source.view, source.words)
    words = (*shape, radices, folds_source, folds_out, bits(scale, dtype))
    program.launch("transform", groups, *layouts, scratch, *words)
