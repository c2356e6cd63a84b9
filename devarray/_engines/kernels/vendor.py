"""Primitives on a vendor's libraries, with our own kernels for what those cannot take.

CuPy's own kernels flush single-precision subnormals, so none of them is left such arithmetic.
"""

from collections.abc import Sequence
from math import prod

from devarray._core.engine import Decomposition, Normalization, Transform
from devarray._core.libraries import MAX_LIBRARY_SIZE, Libraries
from devarray._core.memory.context import Context
from devarray._core.memory.view import View
from devarray._core.ops import dtypes
from devarray._core.ops.dtypes import DType, kind_of
from devarray._core.ops.expression import cast, term
from devarray._engines.host.fft import scale_factor
from devarray._engines.kernels.compiler import Compiler
from devarray._engines.kernels.fft import fft
from devarray._engines.kernels.map import assign
from devarray._engines.kernels.matmul import matmul


class VendorPrimitives:
    def __init__(self, context: Context, compiler: Compiler, libraries: Libraries) -> None:
        self._context = context
        self._compiler = compiler
        self._libraries = libraries

    def matmul(self, out: View, a: View, b: View) -> None:
        longest = max(prod(out.shape[:-2]), *out.shape[-2:], a.shape[-1])
        is_dot_product = out.size == 1  # which CuPy does not give to cuBLAS
        suits = kind_of(out.dtype) in dtypes.FLOATING and longest <= MAX_LIBRARY_SIZE
        if suits and not is_dot_product:
            self._libraries.matmul(out, a, b)
        else:
            matmul(self._context, self._compiler, out, a, b)

    def fft(self, transform: Transform, out: View, source: View, norm: Normalization) -> None:
        length = max(out.shape[1], source.shape[1])
        if length == 1 or max(out.size, source.size) > MAX_LIBRARY_SIZE:
            fft(self._context, self._compiler, transform, out, source, norm)
            return
        lines, wanted = source.move_axis(1, 2), out.move_axis(1, 2)
        if transform == "irfft" or not _suits_library(lines):
            lines, original = self._context.empty(lines.shape, lines.dtype), lines
            assign(self._compiler, lines, original)
        if transform == "irfft":  # NumPy ignores the parts that a real signal cannot have
            real_terms = lines.slice(2, 0, None, length if length % 2 else length // 2)
            assign(self._compiler, real_terms.component(1), out.dtype.type(0))
        result = wanted if _suits_library(wanted) else self._context.empty(wanted.shape, out.dtype)
        self._libraries.fft(transform, _rows(result), _rows(lines))

        if (scale := scale_factor(transform, norm, length)) != 1:
            parts = result.reshape((result.size,)).reinterpret(dtypes.real_dtype(out.dtype))
            assign(self._compiler, parts, term("multiply", parts, parts.dtype.type(scale)))
        if result is not wanted:
            assign(self._compiler, wanted, result)

    def decompose(
        self, decomposition: Decomposition, matrices: Sequence[View], full: bool
    ) -> tuple[View, ...]:
        dtype = matrices[0].dtype
        wide = dtypes.complex128 if kind_of(dtype) == "c" else dtypes.float64
        if decomposition not in ("det", "slogdet") or dtype == wide:
            return self._libraries.decompose(decomposition, matrices, full)
        # CuPy sums the pivots' logarithms itself. NumPy, too, finds these in double precision.
        results = self._libraries.decompose(decomposition, [self._as(wide, matrices[0])], full)
        return tuple(map(self._as, (dtype, dtypes.real_dtype(dtype)), results))

    def _as(self, dtype: DType, view: View) -> View:
        result = self._context.empty(view.shape, dtype)
        assign(self._compiler, result, cast(view, dtype))
        return result


def _suits_library(lines: View) -> bool:
    return lines.contiguous and lines.offset % dtypes.complex_dtype(lines.dtype).itemsize == 0


def _rows(lines: View) -> View:
    return lines.reshape((lines.size // lines.shape[2], lines.shape[2]))
