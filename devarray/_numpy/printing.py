"""Arrays and numbers as text. NumPy does the formatting, under its own print options."""

import operator
from typing import Any

import numpy as np
from numpy import get_printoptions, printoptions, set_printoptions

from devarray._array import DeviceArray
from devarray._array.display import format_values, with_details
from devarray._core.ops import dtypes
from devarray._extras.host_values import downloaded, host_number

__all__ = [
    "array2string", "array_repr", "array_str",
    "get_printoptions", "set_printoptions", "printoptions",
    "format_float_positional", "format_float_scientific", "binary_repr", "base_repr",
]  # fmt: skip

_IMPLIED_DTYPES = (dtypes.bool_, dtypes.int64, dtypes.float64, dtypes.complex128)


def array2string(
    a: Any,
    max_line_width: int | None = None,
    precision: int | None = None,
    suppress_small: bool | None = None,
    separator: str = " ",
    prefix: str = "",
    *,
    formatter: Any = None,
    threshold: int | None = None,
    edgeitems: int | None = None,
    sign: Any = None,
    floatmode: Any = None,
    suffix: str = "",
    legacy: Any = None,
) -> str:
    """Return the elements as text, downloading only those that are shown."""
    options: dict[str, Any] = {
        "max_line_width": max_line_width, "precision": precision, "suppress_small": suppress_small,
        "separator": separator, "prefix": prefix, "formatter": formatter, "threshold": threshold,
        "edgeitems": edgeitems, "sign": sign, "floatmode": floatmode, "suffix": suffix,
        "legacy": legacy,
    }  # fmt: skip
    if not isinstance(a, DeviceArray):
        return np.array2string(a, **options)
    return format_values(a._device, a._view, **options)


def array_str(
    a: Any,
    max_line_width: int | None = None,
    precision: int | None = None,
    suppress_small: bool | None = None,
) -> str:
    """Return what `print` shows."""
    if isinstance(a, DeviceArray) and a.shape:
        return array2string(a, max_line_width, precision, suppress_small)
    return np.array_str(downloaded(a), max_line_width, precision, suppress_small)


def array_repr(
    arr: Any,
    max_line_width: int | None = None,
    precision: int | None = None,
    suppress_small: bool | None = None,
) -> str:
    """Return NumPy's `repr` of the array, which unlike `repr(arr)` names no device."""
    if not isinstance(arr, DeviceArray) or arr.size <= get_printoptions()["threshold"]:
        return np.array_repr(downloaded(arr), max_line_width, precision, suppress_small)
    width = max_line_width or get_printoptions()["linewidth"]
    values = array2string(arr, width, precision, suppress_small, ", ", "array(", suffix=")")
    dtype = "" if arr.dtype in _IMPLIED_DTYPES else f", dtype={arr.dtype}"
    return with_details("array(", values, f"shape={arr.shape}{dtype})", width)


def _as_number(function: str, x: Any) -> Any:
    if isinstance(x, DeviceArray) and x.shape:
        raise TypeError(f"{function}: x has shape {x.shape}, but must be one number")
    return host_number(x)


def format_float_positional(
    x: Any,
    precision: int | None = None,
    unique: bool = True,
    fractional: bool = True,
    trim: Any = "k",
    sign: bool = False,
    pad_left: int | None = None,
    pad_right: int | None = None,
    min_digits: int | None = None,
) -> str:
    """Return a number as decimal text with no exponent."""
    number = _as_number("format_float_positional", x)
    return np.format_float_positional(
        number, precision, unique, fractional, trim, sign, pad_left, pad_right, min_digits
    )


def format_float_scientific(
    x: Any,
    precision: int | None = None,
    unique: bool = True,
    trim: Any = "k",
    sign: bool = False,
    pad_left: int | None = None,
    exp_digits: int | None = None,
    min_digits: int | None = None,
) -> str:
    """Return a number as decimal text with an exponent."""
    number = _as_number("format_float_scientific", x)
    return np.format_float_scientific(
        number, precision, unique, trim, sign, pad_left, exp_digits, min_digits
    )


def binary_repr(num: Any, width: int | None = None) -> str:
    """Return an integer's binary digits; given a `width`, in two's complement."""
    return np.binary_repr(operator.index(num), width)


def base_repr(number: Any, base: int = 2, padding: int = 0) -> str:
    """Return an integer's digits in a base from 2 to 36."""
    return np.base_repr(_as_number("base_repr", number), base, padding)
