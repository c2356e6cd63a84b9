"""The `fft` primitive: Stockham passes for smooth lengths, and Bluestein's method for the rest."""

from functools import partial

from devarray._core.engine import Normalization, Transform
from devarray._core.memory.context import Context
from devarray._core.memory.view import View
from devarray._core.ops.dtypes import complex_dtype
from devarray._engines.host.fft import fft_array, scale_factor
from devarray._engines.kernels import walk
from devarray._engines.kernels.compiler import Compiler
from devarray._engines.kernels.fft.lines import Form, Lines, bits, factors, precision
from devarray._engines.kernels.fft.panels import try_in_panels
from devarray._engines.kernels.in_place import try_in_place

RADICES = (16, 8, 4, 2, 7, 5, 3)  # the cases of fft.c's `stockham`


def fft(
    context: Context,
    compiler: Compiler,
    transform: Transform,
    out: View,
    source: View,
    norm: Normalization,
) -> None:
    length = max(out.shape[1], source.shape[1])
    is_inverse = transform.startswith("i")
    source_form, out_form = {
        "rfft": (Form.REAL, Form.HERMITIAN),
        "irfft": (Form.HERMITIAN, Form.REAL),
    }.get(transform, (Form.COMPLEX, Form.COMPLEX))
    # The inverse is the conjugate of the transform of the conjugate.
    lines = Lines(out, out_form, is_inverse), Lines(source, source_form, is_inverse)
    scale = scale_factor(transform, norm, length)
    if try_in_panels(context, compiler, *lines, length, scale):
        return
    pocketfft = partial(fft_array, transform, norm=norm)
    if try_in_place(context, compiler.limits, f"pocketfft {transform}", pocketfft, out, source):
        return
    transformer = _Transformer(context, compiler, out)
    method = transformer.stockham if factors(length, RADICES) else transformer.bluestein
    method(*lines, length, scale)


def _smooth_length(least: int) -> int:
    """Return a length of at least `least` that takes few passes."""
    return min(odd << ((least - 1) // odd).bit_length() for odd in (1, 3, 5, 7))


class _Transformer:
    """Forward transforms in one precision, each divided into launches."""

    def __init__(self, context: Context, compiler: Compiler, like: View) -> None:
        self._context = context
        self._limits = compiler.limits
        self._dtype = complex_dtype(like.dtype)
        self._program = compiler.program(
            "fft/fft.c", group_size=walk.group_size(compiler.limits), **precision(like.dtype)
        )

    def stockham(self, out: Lines, source: Lines, length: int, scale: float = 1) -> None:
        """Transform lines of a smooth length. `out` may be exactly `source`."""
        done = 1
        for radix in factors(length, RADICES):
            is_last = done * radix == length
            target = out if is_last else self._empty_like(out, length)
            words = (done, radix, bits(scale if is_last else 1, self._dtype))
            self._launch("stockham", target, source, length // radix, *words)
            source, done = target, done * radix

    def bluestein(self, out: Lines, source: Lines, length: int, scale: float) -> None:
        """Transform lines of any length, as a convolution with a chirp at a smooth length."""
        padded = _smooth_length(2 * length - 1)
        chirp = Lines(self._context.empty((1, padded, 1), self._dtype))
        groups = walk.group_count(self._limits, padded, padded)
        self._program.launch("make_chirp", groups, chirp.view, length, padded)

        work = self._empty_like(out, padded)
        self._modulate(work, source, chirp, length, padded, 1)
        self.stockham(work, work, padded)
        spectrum = self._empty_like(chirp, padded)
        self.stockham(spectrum, chirp._replace(conjugated=True), padded, 1 / padded)
        conjugate = work._replace(conjugated=True)
        self._modulate(conjugate, work, spectrum, padded, padded, 1)
        self.stockham(conjugate, work, padded)
        self._modulate(out, work, chirp, length, length, scale)

    def _modulate(
        self, out: Lines, source: Lines, by: Lines, length: int, padded: int, scale: float
    ) -> None:
        self._launch("modulate", out, source, padded, by.view, length, bits(scale, self._dtype))

    def _launch(
        self, kernel: str, out: Lines, source: Lines, per_line: int, *arguments: object
    ) -> None:
        outer, length, inner = out.view.shape
        tasks = outer * per_line * inner
        groups = walk.group_count(self._limits, tasks, outer * length * inner)
        layouts = (out.view, out.words, source.view, source.words)
        self._program.launch(kernel, groups, *layouts, tasks, per_line, inner, *arguments)

    def _empty_like(self, lines: Lines, length: int) -> Lines:
        outer, _, inner = lines.view.shape
        return Lines(self._context.empty((outer, length, inner), self._dtype))
