"""`pad`."""

from collections.abc import Callable
from typing import Any

import numpy as np

from devarray._api import elementwise, statistics
from devarray._api.creation import arange, empty
from devarray._api.data_types import astype
from devarray._api.manipulation import moveaxis, reshape
from devarray._array import DeviceArray
from devarray._array.device_dtypes import nearest_dtype
from devarray._core.ops import dtypes
from devarray._core.ops.dtypes import kind_of
from devarray._dispatch.checks import as_integer, normalize_axis, require_choice
from devarray._dispatch.operands import as_array, as_scalar
from devarray._extras.quantiles import median

_STATISTICS: dict[str, Callable[..., DeviceArray]] = {
    "maximum": statistics.max,
    "minimum": statistics.min,
    "mean": statistics.mean,
    "median": median,
}
_REPEATING = ("reflect", "symmetric", "wrap")
# Each mode's one keyword, and its default.
_OPTIONS: dict[str, dict[str, Any]] = {
    "constant": {"constant_values": 0},
    "edge": {},
    "empty": {},
    "linear_ramp": {"end_values": 0},
    "reflect": {"reflect_type": "even"},
    "symmetric": {"reflect_type": "even"},
    "wrap": {},
    **{mode: {"stat_length": None} for mode in _STATISTICS},
}


def pad(
    array: DeviceArray,
    pad_width: Any,
    mode: str | Callable[..., object] = "constant",
    **options: Any,
) -> DeviceArray:
    """Return `array` with a border, by any of NumPy's modes.

    `pad_width`, and the options `constant_values`, `end_values` and `stat_length`, are one value,
    a (before, after) pair, or a pair for each axis. `pad_width` may also be a dict keyed by axis.
    A function as `mode` is called for each line of the result, and fills its ends in place.
    """
    x = as_array("pad", array, name="array")
    if callable(mode):
        return _pad_by_function(x, pad_width, mode, options)
    option = _option(mode, options)
    widths = _widths(pad_width, x.ndim)
    settings = _pairs(next(iter(_OPTIONS[mode]), "mode"), option, x.ndim)
    if mode in _STATISTICS:
        least = int(mode in ("maximum", "minimum") or kind_of(x.dtype) not in dtypes.FLOATING)
        lengths = [length for pair in settings for length in pair if length is not None]
        if any(as_integer("pad", "stat_length", length) < least for length in lengths):
            raise ValueError(f"pad: stat_length is {option}, but must be at least {least}")
    shape = tuple(before + n + after for n, (before, after) in zip(x.shape, widths, strict=True))
    interior = tuple(slice(w[0], w[0] + n) for n, w in zip(x.shape, widths, strict=True))
    if mode not in ("constant", "empty") and shape.count(0) < x.shape.count(0):
        raise ValueError(f"pad: mode {mode!r} cannot extend an empty axis of shape {x.shape}")
    if x.flags.fnc:  # column-major, which NumPy keeps
        out = empty(shape[::-1], dtype=x.dtype, device=x.device).T
    else:
        out = empty(shape, dtype=x.dtype, device=x.device)
    out[interior] = x
    if mode == "empty" or out.size == 0:
        return out
    for axis, (before, after) in enumerate(widths):
        # The borders of earlier axes are padded in their turn, which fills the corners.
        lines = moveaxis(out[(..., *interior[axis + 1 :])], axis, 0)
        filled = lines[interior[axis]]
        if mode in _REPEATING:
            _repeat_outwards(mode, option, lines[: len(lines) - after], before)
            _repeat_outwards(mode, option, lines[before:][::-1], after)
            continue
        if before:
            lines[:before] = _border(mode, filled, before, settings[axis][0], is_before=True)
        if after:
            lines[-after:] = _border(mode, filled, after, settings[axis][1], is_before=False)
    return out


def _pad_by_function(
    x: DeviceArray, pad_width: Any, fill: Callable[..., object], options: dict[str, Any]
) -> DeviceArray:
    out = pad(x, pad_width)
    for axis, widths in enumerate(_widths(pad_width, x.ndim)):
        lines = moveaxis(out, axis, -1)
        for position in np.ndindex(lines.shape[:-1]):
            fill(lines[position], tuple(widths), axis, options)
    return out


def _option(mode: str, options: dict[str, Any]) -> Any:
    require_choice("pad", "mode", mode, tuple(_OPTIONS))
    if unknown := options.keys() - _OPTIONS[mode].keys():
        raise ValueError(f"pad: mode {mode!r} does not take {', '.join(sorted(unknown))}")
    require_choice("pad", "reflect_type", options.get("reflect_type", "even"), ("even", "odd"))
    return next(iter((_OPTIONS[mode] | options).values()), None)


def _widths(pad_width: Any, ndim: int) -> list[list[int]]:
    if isinstance(pad_width, dict):
        given = {normalize_axis("pad", axis, ndim): width for axis, width in pad_width.items()}
        pairs = [_pairs("pad_width", given.get(axis, 0), 1)[0] for axis in range(ndim)]
    else:
        pairs = _pairs("pad_width", pad_width, ndim)
    widths = [[as_integer("pad", "pad_width", width) for width in pair] for pair in pairs]
    if any(min(pair) < 0 for pair in widths):
        raise ValueError(f"pad: pad_width {pad_width} must not be negative")
    return widths


def _pairs(name: str, value: Any, ndim: int) -> list[list[Any]]:
    """Return a (before, after) pair of scalars for each axis."""
    try:
        return np.broadcast_to(np.array(_plain(value), object), (ndim, 2)).tolist()  # type: ignore[no-any-return]
    except ValueError:
        raise ValueError(
            f"pad: {name} is {value!r}, but must be one value, a pair, or {ndim} pairs"
        ) from None


def _plain(value: Any) -> Any:
    if isinstance(value, (list, tuple)):
        return [_plain(item) for item in value]
    return value.tolist() if isinstance(value, (DeviceArray, np.ndarray)) else value


def _border(mode: str, filled: DeviceArray, width: int, setting: Any, is_before: bool) -> Any:
    """Return what goes on one side of `filled` along its first axis, or broadcasts to that."""
    if mode == "constant":
        return setting
    inwards = filled if is_before else filled[::-1]
    if mode == "edge":
        return inwards[:1]
    if mode in _STATISTICS:
        statistic = _STATISTICS[mode](inwards[:setting], axis=0, keepdims=True)
        return (
            elementwise.round(statistic) if kind_of(filled.dtype) in dtypes.INTEGER else statistic
        )
    border = _ramp(setting, inwards[:1], width)
    return border if is_before else border[::-1]


def _ramp(end: Any, edge: DeviceArray, width: int) -> DeviceArray:
    as_scalar("pad", end, edge.dtype)  # or raise
    precise = nearest_dtype(edge.device, np.result_type(edge.dtype, dtypes.float64))
    steps = reshape(arange(width, device=edge.device), (width,) + (1,) * (edge.ndim - 1))
    ramp = steps * ((astype(edge, precise) - end) / width) + end
    return elementwise.floor(ramp) if kind_of(edge.dtype) in dtypes.INTEGER else ramp


def _repeat_outwards(mode: str, parity: str | None, lines: DeviceArray, width: int) -> None:
    """Fill the first `width` of `lines` from the rest. Each round can double what is filled."""
    if len(lines) - width == 1:
        lines[:width] = lines[width:]
        return
    skip = int(mode == "reflect")  # which does not repeat the edge
    period = len(lines) - width - skip
    while width:
        filled = lines[width + skip :]
        whole = len(filled) - len(filled) % period
        count = min(width, whole)
        piece = filled[whole - count : whole] if mode == "wrap" else filled[:count][::-1]
        lines[width - count : width] = 2 * lines[width, ...] - piece if parity == "odd" else piece
        width -= count
