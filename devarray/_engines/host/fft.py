"""The `fft` primitive, by NumPy's pocketfft."""

from collections.abc import Callable
from functools import partial

import numpy as np

from devarray._core.engine import Normalization, Transform
from devarray._core.memory import layout
from devarray._core.ops.dtypes import HostArray, float32, real_dtype
from devarray._engines.host.long_fft import folded_width, transform_long
from devarray._engines.host.threads import run_parallel, thread_count

_ELEMENTS_PER_THREAD = 1 << 15  # less work than this is not worth waking another core for
_LONG_LINE = 256
_FEW_LINES = 4  # pocketfft's vectors hold this many

_Transform = Callable[..., object]  # takes the lines, and `out`


def fft_array(transform: Transform, out: HostArray, source: HostArray, norm: Normalization) -> None:
    """Transform along the middle axis of (outer, length, inner) arrays."""
    length = max(out.shape[1], source.shape[1])
    if out.shape[2] == 1 and len(out) < _FEW_LINES and folded_width(length):
        scale = scale_factor(transform, norm, length)
        for target, line in zip(out, source, strict=True):
            transform_long(_along_columns, transform, target[:, 0], line[:, 0], scale)
        return
    function: _Transform = partial(getattr(np.fft, transform), n=length, axis=1, norm=norm)
    lines = (out.shape[0], out.shape[2])
    shares = max(1, min(thread_count(), lines[0] * lines[1] * length // _ELEMENTS_PER_THREAD))
    block = layout.block_shape(lines, layout.ceil_div(lines[0] * lines[1], shares))
    is_single = real_dtype(out.dtype) == float32
    if is_single and (length >= _LONG_LINE or length.bit_count() == 1):
        function = _in_single_precision(transform, length, norm) or function

    def transform_block(window: tuple[slice, ...]) -> None:
        # NumPy vectorises across the lines of its innermost loop, which a unit axis would be.
        key = (window[0], slice(None), window[1] if lines[1] > 1 else 0)
        function(source[key], out=out[key])

    run_parallel(transform_block, layout.blocks(lines, block))


def scale_factor(transform: Transform, norm: Normalization, length: int) -> float:
    if norm == "ortho":
        return float(length**-0.5)
    return float(length**-1) if transform.startswith("i") == (norm == "backward") else 1.0


def _along_columns(transform: Transform, out: HostArray, source: HostArray, scale: float) -> None:
    length = max(len(out), len(source))
    unscaled: Normalization = "forward" if transform.startswith("i") else "backward"
    function: _Transform = partial(getattr(np.fft, transform), n=length, axis=1, norm=unscaled)
    if real_dtype(out.dtype) == float32:
        function = _in_single_precision(transform, length, unscaled) or function
    function(source.T, out=out.T)
    if scale != 1:
        out *= scale


def _in_single_precision(
    transform: Transform, length: int, norm: Normalization
) -> _Transform | None:
    """Return NumPy's own loop for a transform that has no factor to apply.

    `np.fft` passes it the integer 1, and so goes through double precision at a third of the speed.
    The loops are not public: without them, that is what happens here too.
    """
    if norm != ("forward" if transform.startswith("i") else "backward"):
        return None
    name = f"rfft_n_{'odd' if length % 2 else 'even'}" if transform == "rfft" else transform
    loop = getattr(getattr(np.fft, "_pocketfft_umath", None), name, None)
    return loop and (lambda lines, out: loop(lines, np.float32(1), out, axes=[(1,), (), (1,)]))
