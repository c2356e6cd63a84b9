"""The transform of one long line, which pocketfft would give one core and no vectors.

Folded into a matrix, its columns are transformed, turned by roots of unity, and transposed, and the
columns of that are transformed. Each thread takes a panel of columns that fits its cache.
"""

from collections.abc import Callable
from functools import lru_cache
from math import isqrt

import numpy as np

from devarray._core.engine import Transform
from devarray._core.ops.dtypes import HostArray, complex_dtype
from devarray._engines.host.threads import run_parallel

SHORTEST = 1 << 18
_LEAST_SIDE = 64
_PANEL = 36  # columns; rows of a power of two would share the cache's sets

# Transforms the columns of its third argument into its second, and scales them.
Columns = Callable[[Transform, HostArray, HostArray, float], None]


@lru_cache(maxsize=256)
def folded_width(length: int) -> int | None:
    """Return the even side of the squarest way to fold a line, if that is worthwhile."""
    sides = range(isqrt(length) // 2 * 2, _LEAST_SIDE, -2) if length >= SHORTEST else ()
    return next((side for side in sides if length % side == 0), None)


def transform_long(
    columns: Columns, transform: Transform, out: HostArray, source: HostArray, scale: float
) -> None:
    length = max(len(out), len(source))
    width = folded_width(length)
    assert width is not None
    height, dtype = length // width, complex_dtype(out.dtype)
    kept = height // 2 + 1 if transform.endswith("rfft") else height  # the rest are conjugates
    is_inverse = transform.startswith("i")
    samples, spectrum = (out, source) if is_inverse else (source, out)
    samples = samples.reshape(height, width)
    turned = np.empty((width, kept), dtype)
    angles = np.arange(kept) * ((2j if is_inverse else -2j) * np.pi / length)
    near = np.exp(np.arange(6)[:, None] * angles)
    far = np.exp(np.arange(0, _PANEL, 6)[:, None, None] * angles)
    lane_turns = (far * near).reshape(_PANEL, kept).astype(dtype)

    def of_samples(first: int) -> None:
        part, rows = samples[:, first : first + _PANEL], turned[first : first + _PANEL]
        panel = np.empty(part.shape, part.dtype)
        if not is_inverse:
            panel[...] = part
            columns(transform, rows.T, panel, 1)
        rows *= lane_turns[: len(rows)]
        rows *= np.exp(first * angles).astype(dtype)
        if is_inverse:
            columns(transform, panel, rows.T, scale)
            part[...] = panel

    def of_spectrum(first: int) -> None:
        part = turned[:, first : first + _PANEL]
        panel = np.empty(part.shape, dtype)
        if is_inverse:
            _exchange(panel, spectrum, first, height, is_reading=True)
            columns("ifft", panel, panel, 1)
            part[...] = panel
        else:
            panel[...] = part
            columns("fft", panel, panel, scale)
            _exchange(panel, spectrum, first, height, is_reading=False)

    steps = [(of_samples, width), (of_spectrum, kept)]
    for step, extent in reversed(steps) if is_inverse else steps:
        run_parallel(step, range(0, extent, _PANEL))
    if transform == "rfft":
        out.imag[[0, -1]] = 0


def _exchange(
    panel: HostArray, spectrum: HostArray, first: int, height: int, is_reading: bool
) -> None:
    """Copy between a panel and its columns of the folded spectrum, of which half may be stored."""
    width, end = len(panel), first + panel.shape[1]
    if len(spectrum) == width * height:
        pairs = [(panel, spectrum.reshape(width, height)[:, first:end])]
    else:
        half = width // 2
        stored, mirrored = (x.reshape(half, height) for x in (spectrum[:-1], spectrum[:0:-1]))
        pairs = [(panel[:half], stored[:, first:end]), (panel[half:], mirrored[:, first:end])]
    for is_mirrored, pair in enumerate(pairs):
        target, origin = pair if is_reading else pair[::-1]
        if is_mirrored:
            np.conjugate(origin, target)
        else:
            target[...] = origin
    if is_reading and pairs[1:] and not first:  # a real signal has no such parts
        panel.imag[[0, width // 2], 0] = 0
