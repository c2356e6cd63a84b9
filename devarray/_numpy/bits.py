"""Packing bits into bytes, and unpacking them. Eight bytes are handled as one word."""

from typing import Any

from devarray._api.creation import zeros
from devarray._api.data_types import astype
from devarray._api.manipulation import moveaxis
from devarray._array import DeviceArray, wrap
from devarray._core.memory.layout import round_up
from devarray._core.memory.view import View
from devarray._core.ops import dtypes
from devarray._core.ops.expression import term
from devarray._dispatch.checks import as_integer, require_kind
from devarray._dispatch.compute import assign, compute, contiguous, copied, new_view
from devarray._numpy.arguments import flat_unless_axis
from devarray._numpy.convention import ArrayLike, numpy_function

__all__ = ["packbits", "unpackbits"]


@numpy_function
def packbits(a: ArrayLike, /, axis: int | None = None, bitorder: str = "big") -> DeviceArray:
    """Pack whether each element is nonzero into bytes, filling the last with zeros."""
    require_kind("packbits", a.dtype, dtypes.INTEGER_OR_BOOL, "a")
    _check_order("packbits", bitorder)
    lines, axis = _lines("packbits", a, axis)
    bits = lines if lines.itemsize == 1 else astype(lines, dtypes.bool_)
    words = _words(bits)
    packed = compute(a._device, term(f"pack_{bitorder}", words), words.shape)
    return _moved_back(packed, axis)


@numpy_function
def unpackbits(
    a: ArrayLike, /, axis: int | None = None, count: int | None = None, bitorder: str = "big"
) -> DeviceArray:
    """Return each byte's bits. `count` keeps that many, or if negative drops that many."""
    if a.dtype != dtypes.uint8:
        raise TypeError(f"unpackbits: a has dtype {a.dtype}, but must be uint8; use view()")
    _check_order("unpackbits", bitorder)
    lines, axis = _lines("unpackbits", a, axis)
    length = 8 * lines.shape[-1]
    count = length if count is None else as_integer("unpackbits", "count", count)
    if count < -length:
        raise ValueError(f"unpackbits: count is {count}, but there are only {length} bits to drop")
    words = new_view("unpackbits", a._device, lines.shape, dtypes.uint64)
    assign(a._device, words, term(f"unpack_{bitorder}", lines._view))
    bits = wrap(a._device, words.reinterpret(dtypes.uint8))
    kept = bits[..., :count] if count <= length else wrap(a._device, _dense(bits, count))
    return _moved_back(kept, axis)


def _dense(bits: DeviceArray, length: int) -> View:
    """Return row-major lines of `length`, having added zeros to shorter ones."""
    if bits.shape[-1] == length:
        return contiguous(bits._device, bits._view)
    padded = zeros((*bits.shape[:-1], length), dtype=bits.dtype)
    padded[..., : bits.shape[-1]] = bits
    return padded._view


def _words(bits: DeviceArray) -> View:
    dense = _dense(bits, round_up(bits.shape[-1], 8))
    return (copied(bits._device, dense) if dense.offset % 8 else dense).reinterpret(dtypes.uint64)


def _check_order(function: str, bitorder: Any) -> None:
    if not isinstance(bitorder, str):
        raise TypeError(f"{function}: bitorder must be a string, not {type(bitorder).__name__}")
    if bitorder not in ("big", "little"):
        raise ValueError(f"{function}: bitorder is {bitorder!r}, but must be 'big' or 'little'")


def _lines(function: str, a: DeviceArray, axis: int | None) -> tuple[DeviceArray, int]:
    """Return `a` with `axis` last, and where that was."""
    a, axis = flat_unless_axis(function, a if a.ndim else a[None], axis)
    return moveaxis(a, axis, -1), axis


def _moved_back(lines: DeviceArray, axis: int) -> DeviceArray:
    return wrap(lines._device, contiguous(lines._device, moveaxis(lines, -1, axis)._view))
