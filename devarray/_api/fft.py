"""Discrete Fourier transforms, one axis at a time.

Results keep the input's precision; bools and integers are computed in the default floating dtype.
"""

from collections.abc import Sequence
from math import prod
from numbers import Real

from numpy.exceptions import AxisError

from devarray._api.manipulation import roll
from devarray._array import DeviceArray, wrap
from devarray._array.device_dtypes import device_dtype
from devarray._core.engine import Normalization, Transform
from devarray._core.memory.view import Ramp, View
from devarray._core.ops import dtypes
from devarray._core.ops.dtypes import DType, DTypeLike, complex_dtype, kind_of, real_dtype
from devarray._core.ops.expression import cast, lower, term
from devarray._dispatch.checks import (
    Axes,
    as_integer,
    as_integers,
    normalize_axes,
    normalize_axis,
    require_choice,
    require_kind,
)
from devarray._dispatch.compute import assign, compute, contiguous, copied, new_view
from devarray._dispatch.matrices import floating_dtype
from devarray._dispatch.operands import as_array, as_scalar
from devarray._runtime.device import Device, DeviceLike
from devarray._runtime.settings import device_or_default

MIRRORED_FROM = 1 << 15  # elements, from which half the work is worth another launch
_OPPOSITE: dict[Normalization, Normalization] = {
    "backward": "forward",
    "ortho": "ortho",
    "forward": "backward",
}


def fft(
    x: DeviceArray, /, *, n: int | None = None, axis: int = -1, norm: Normalization = "backward"
) -> DeviceArray:
    """Return the transform along `axis`, cut or padded with zeros to length `n` first."""
    return _along_axis("fft", "fft", x, n, axis, norm)


def ifft(
    x: DeviceArray, /, *, n: int | None = None, axis: int = -1, norm: Normalization = "backward"
) -> DeviceArray:
    """Return the inverse of `fft`."""
    return _along_axis("ifft", "ifft", x, n, axis, norm)


def rfft(
    x: DeviceArray, /, *, n: int | None = None, axis: int = -1, norm: Normalization = "backward"
) -> DeviceArray:
    """Return the first `n // 2 + 1` elements of the transform of real `x`."""
    return _along_axis("rfft", "rfft", x, n, axis, norm)


def irfft(
    x: DeviceArray, /, *, n: int | None = None, axis: int = -1, norm: Normalization = "backward"
) -> DeviceArray:
    """Return the inverse of `rfft`, of length `n`: by default the even one that uses all of `x`."""
    return _along_axis("irfft", "irfft", x, n, axis, norm)


def hfft(
    x: DeviceArray, /, *, n: int | None = None, axis: int = -1, norm: Normalization = "backward"
) -> DeviceArray:
    """Return the real transform, of length `n`, of the Hermitian signal that starts with `x`."""
    x = as_array("hfft", x)
    if kind_of(x.dtype) == "c":
        x = compute(x._device, term("conj", x._view), x.shape)
    return _along_axis("hfft", "irfft", x, n, axis, _OPPOSITE[_checked_norm("hfft", norm)])


def ihfft(
    x: DeviceArray, /, *, n: int | None = None, axis: int = -1, norm: Normalization = "backward"
) -> DeviceArray:
    """Return the inverse of `hfft`, for real `x`."""
    out = _along_axis("ihfft", "rfft", x, n, axis, _OPPOSITE[_checked_norm("ihfft", norm)])
    assign(out._device, out._view, term("conj", out._view))
    return out


def fftn(
    x: DeviceArray,
    /,
    *,
    s: Sequence[int] | None = None,
    axes: Sequence[int] | None = None,
    norm: Normalization = "backward",
) -> DeviceArray:
    """Return the transform over distinct `axes`, cut or padded to the lengths `s` first."""
    return _over_axes("fftn", "fft", x, s, axes, norm)


def ifftn(
    x: DeviceArray,
    /,
    *,
    s: Sequence[int] | None = None,
    axes: Sequence[int] | None = None,
    norm: Normalization = "backward",
) -> DeviceArray:
    """Return the inverse of `fftn`."""
    return _over_axes("ifftn", "ifft", x, s, axes, norm)


def rfftn(
    x: DeviceArray,
    /,
    *,
    s: Sequence[int] | None = None,
    axes: Sequence[int] | None = None,
    norm: Normalization = "backward",
) -> DeviceArray:
    """Return the transform of real `x`, with the last of `axes` halved as in `rfft`."""
    return _over_axes("rfftn", "rfft", x, s, axes, norm)


def irfftn(
    x: DeviceArray,
    /,
    *,
    s: Sequence[int] | None = None,
    axes: Sequence[int] | None = None,
    norm: Normalization = "backward",
) -> DeviceArray:
    """Return the inverse of `rfftn`, with the lengths `s`."""
    return _over_axes("irfftn", "irfft", x, s, axes, norm)


def _along_axis(
    function: str,
    transform: Transform,
    x: DeviceArray,
    n: int | None,
    axis: int,
    norm: Normalization,
) -> DeviceArray:
    x = as_array(function, x)
    axis = normalize_axis(function, axis, x.ndim)
    length = None if n is None else as_integer(function, "n", n)
    return _transform(function, transform, x, {axis: length}, norm)


def _over_axes(
    function: str,
    transform: Transform,
    x: DeviceArray,
    s: Sequence[int] | None,
    axes: Sequence[int] | None,
    norm: Normalization,
) -> DeviceArray:
    x = as_array(function, x)
    given = None if s is None else as_integers(function, "s", s)
    if given is not None and axes is None:
        axes = range(-len(given), 0)
    axes = normalize_axes(function, axes, x.ndim)
    if given is not None and len(given) != len(axes):
        raise ValueError(f"{function}: s {given} and axes {axes} differ in length")
    if not axes and transform in ("rfft", "irfft"):
        raise AxisError(f"{function}: there is no axis to transform, and one is needed")
    lengths = [None if n == -1 else n for n in given or [-1] * len(axes)]
    return _transform(function, transform, x, dict(zip(axes, lengths, strict=True)), norm)


def _transform(
    function: str,
    transform: Transform,
    x: DeviceArray,
    lengths: dict[int, int | None],
    norm: Normalization,
) -> DeviceArray:
    """Transform each axis of `lengths`. Of a real transform, only the last is real."""
    norm = _checked_norm(function, norm)
    if transform == "rfft":
        require_kind(function, x.dtype, dtypes.ORDERED)
    steps: list[tuple[Transform, int, int]] = []
    for axis, length in reversed(lengths.items()):
        step = transform if not steps else "ifft" if transform.startswith("i") else "fft"
        if length is None:
            length = 2 * (x.shape[axis] - 1) if step == "irfft" else x.shape[axis]
        if length < 1:
            raise ValueError(
                f"{function}: the transform along axis {axis} of shape {x.shape} would have "
                f"length {length}; ask for a length of at least 1"
            )
        steps.append((step, axis, length))
    device, view, dtype = x._device, x._view, complex_dtype(floating_dtype(x))
    for step, axis, length in reversed(steps) if transform == "irfft" else steps:
        view = _transform_axis(function, step, device, view, axis, length, dtype, norm)
    return wrap(device, view if steps else copied(device, view, dtype))


def _transform_axis(
    function: str,
    transform: Transform,
    device: Device,
    view: View,
    axis: int,
    length: int,
    dtype: DType,
    norm: Normalization,
) -> View:
    full, real, half = (length, dtype), (length, real_dtype(dtype)), (length // 2 + 1, dtype)
    forms = {"rfft": (real, half), "irfft": (half, real)}
    is_mirrored = transform == "fft" and kind_of(view.dtype) != "c" and view.size >= MIRRORED_FROM
    if is_mirrored:
        forms["fft"] = real, full
    (taken, source_dtype), (made, out_dtype) = forms.get(transform, (full, full))
    before, after = view.shape[:axis], view.shape[axis + 1 :]
    out = new_view(function, device, (*before, made, *after), out_dtype)
    if out.size == 0:
        return out
    view = view.slice(axis, 0, taken)
    if (present := view.shape[axis]) < taken:
        padded = new_view(function, device, (*before, taken, *after), source_dtype)
        assign(device, padded.slice(axis, 0, present), view)
        assign(device, padded.slice(axis, present, None), source_dtype.type(0))
        view = padded
    lines = (prod(before), taken, prod(after))
    source = view.try_reshape(lines) if view.dtype == source_dtype else None
    source = source or contiguous(device, view, source_dtype).reshape(lines)
    target = out.reshape((lines[0], made, lines[2]))
    if is_mirrored:
        _by_halves(device, target, source, norm)
    else:
        device._engine.fft(transform, target, source, norm)
    return out


def _by_halves(device: Device, out: View, real: View, norm: Normalization) -> None:
    """The second half of a real line's transform is the conjugate of the first, backwards."""
    length = out.shape[1]
    device._engine.fft("rfft", out.slice(1, 0, length // 2 + 1), real, norm)
    if length > 2:
        second, first = out.slice(1, length // 2 + 1, None), out.slice(1, (length - 1) // 2, 0, -1)
        expression, operands = lower([term("conj", first)])
        device._engine.map(expression, [second], operands)  # `assign` would suspect an overlap


def _checked_norm(function: str, norm: Normalization | None) -> Normalization:
    """Accept None as well, which is NumPy's and SciPy's name for the default."""
    if norm is None:
        return "backward"
    require_choice(function, "norm", norm, tuple(_OPPOSITE))
    return norm


def fftfreq(
    n: int, /, *, d: float = 1.0, dtype: DTypeLike | None = None, device: DeviceLike | None = None
) -> DeviceArray:
    """Return the frequency of each element of `fft`'s result, for `n` samples spaced by `d`."""
    return _frequencies("fftfreq", n, d, dtype, device_or_default(device), one_sided=False)


def rfftfreq(
    n: int, /, *, d: float = 1.0, dtype: DTypeLike | None = None, device: DeviceLike | None = None
) -> DeviceArray:
    """Return the frequency of each element of `rfft`'s result, for `n` samples spaced by `d`."""
    return _frequencies("rfftfreq", n, d, dtype, device_or_default(device), one_sided=True)


def _frequencies(
    function: str, n: int, d: float, dtype: DTypeLike | None, device: Device, one_sided: bool
) -> DeviceArray:
    if not hasattr(n, "__index__") or (n := as_integer(function, "n", n)) < 0:
        raise ValueError(f"{function}: n is {n!r}, but must be a positive integer")
    if not isinstance(d, (float, Real, DeviceArray)):
        raise TypeError(f"{function}: d must be a real number, not {type(d).__name__}")
    if (duration := n * float(d)) == 0:
        raise ZeroDivisionError(f"{function}: n is {n} and d is {d}, but neither may be 0")
    dtype = device_dtype(function, device, dtype, dtypes.float64)
    require_kind(function, dtype, "f", "the result")
    out = new_view(function, device, (n // 2 + 1 if one_sided else n,), dtype)
    split = out.size if one_sided else (n + 1) // 2
    for part, first in ((out.slice(0, 0, split), 0), (out.slice(0, split, None), split - n)):
        cycles = cast(Ramp(part.shape, start=first), dtypes.working_float(dtype))
        assign(device, part, term("divide", cycles, as_scalar(function, duration, cycles.dtype)))
    return wrap(device, out)


def fftshift(x: DeviceArray, /, *, axes: Axes = None) -> DeviceArray:
    """Return a copy rolled so that the zero frequency is in the middle of each of `axes`."""
    return _shift("fftshift", x, axes, 1)


def ifftshift(x: DeviceArray, /, *, axes: Axes = None) -> DeviceArray:
    """Return the inverse of `fftshift`, from which it differs for odd lengths."""
    return _shift("ifftshift", x, axes, -1)


def _shift(function: str, x: DeviceArray, axes: Axes, direction: int) -> DeviceArray:
    x = as_array(function, x)
    axes = normalize_axes(function, axes, x.ndim)
    return roll(x, tuple(direction * (x.shape[axis] // 2) for axis in axes), axis=axes)
