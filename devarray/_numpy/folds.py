"""Folding a binary ufunc along axes: the one helper behind reductions and running totals."""

from collections.abc import Callable
from math import prod
from typing import Any

import numpy as np

from devarray._api import creation, searching, statistics, utility
from devarray._api import elementwise as ew
from devarray._api.data_types import astype
from devarray._api.manipulation import moveaxis, reshape
from devarray._array import DeviceArray, as_result, wrap
from devarray._array.host_data import refuse_complex_to_real
from devarray._core.engine import Accumulation
from devarray._core.memory.layout import reduced_shape
from devarray._core.memory.scratch import Scratch
from devarray._core.ops import dtypes
from devarray._core.ops.accumulations import ROWS
from devarray._core.ops.dtypes import DType, DTypeLike, kind_of
from devarray._dispatch.checks import Axes, normalize_axes
from devarray._dispatch.compute import reshaped, taking_after
from devarray._dispatch.deferral import fuse
from devarray._dispatch.halves import rounded_to, unrounded
from devarray._dispatch.operands import common_device
from devarray._dispatch.reductions import reduce_array
from devarray._extras.unsupported import UnsupportedError
from devarray._numpy.arguments import NOT_GIVEN, as_operand, mask_over, store
from devarray._numpy.loops import in_dtype, loop_dtypes
from devarray._numpy.numeric_dtypes import numeric_dtype

MOST_STEPS = 4096  # of a fold that is not associative, and so takes a launch for each

_PRIMITIVES: dict[str, Any] = {
    **{row: accumulation for accumulation, row in ROWS.items()},
    "logical_or": "sum",  # these three in bools
    "logical_and": "prod",
    "logical_xor": "bitwise_xor",
}
_EXTREMES = ("minimum", "maximum", "fmin", "fmax")
# Every ufunc with an identity is associative too. These two comparisons fold only bools.
_ASSOCIATIVE = {*_EXTREMES, "lcm", "equal", "not_equal"}


class Fold:
    """The reductions and accumulations of one ufunc, with the keywords that NumPy gives them."""

    def __init__(self, model: np.ufunc, combine: Callable[[Any, Any], DeviceArray]) -> None:
        self._model = model
        self._name = model.__name__
        self._combine = combine
        self._primitive: Accumulation | None = _PRIMITIVES.get(self._name)
        self._is_associative = model.identity is not None or self._name in _ASSOCIATIVE

    def dtype_for(
        self, function: str, x: DeviceArray, dtype: DTypeLike | None, out: DeviceArray | None
    ) -> DType:
        """Return the dtype to fold `x` in. Unless one is asked for, it holds that of `out`."""
        asked = None if dtype is None else (numeric_dtype(function, x._device, dtype), None, None)
        total = None if out is None else out.dtype
        if total is not None and {kind_of(total), kind_of(x.dtype)} == {"i", "u"}:
            total = dtypes.int64 if kind_of(x.dtype) == "i" else dtypes.uint64  # and not a float
        found = loop_dtypes(function, self._model, x._device, (total, x.dtype), asked, True)[0]
        refuse_complex_to_real(function, x.dtype, found)
        return found

    def reduce(
        self,
        function: str,
        x: DeviceArray,
        axis: Axes,
        dtype: DTypeLike | None,
        out: DeviceArray | None,
        keepdims: bool,
        initial: Any = NOT_GIVEN,
        where: Any = True,
    ) -> DeviceArray:
        axes = folded_axes(function, axis, x.ndim)
        if len(axes) > 1 and self._model.identity is None and self._name not in _EXTREMES:
            raise ValueError(f"{function}: the order of its operands matters, so give one axis")
        dtype = self.dtype_for(function, x, dtype, out)
        if initial is NOT_GIVEN and where is True and self._primitive and x.size:
            result = _reduced(self._primitive, x, axes, dtype, keepdims)
        else:
            result = self._reduce_from(function, x, axes, dtype, keepdims, initial, where)
        return cast_into(function, result, out)

    @fuse
    def _reduce_from(
        self,
        function: str,
        x: DeviceArray,
        axes: tuple[int, ...],
        dtype: DType,
        keepdims: bool,
        initial: Any,
        where: Any,
    ) -> DeviceArray:
        start = self._start(function, x, dtype, initial)
        mask = None if where is True else mask_over(function, x, where)
        is_empty = any(x.shape[axis] == 0 for axis in axes)
        if start is None and (is_empty or mask is not None):
            raise ValueError(
                f"{function}: there may be no elements, and {self._name} has no identity; "
                "give initial="
            )
        shape = reduced_shape(x.shape, axes, keepdims)
        if start is not None and is_empty:
            return as_result(creation.full(shape, start))
        x = astype(x, dtype, copy=False)
        neutral = start if self._name in _EXTREMES else self._start(function, x, dtype, NOT_GIVEN)
        if not self._is_associative or (mask is not None and neutral is None):
            masks = None if mask is None else _as_rows(mask, axes)
            total = self._reduce_in_order(function, _as_rows(x, axes), start, masks)
            return as_result(reshape(total, shape, copy=True))
        keeps_minus_zero = self._name == "add" and _may_be_minus_zero(initial, dtype)
        if mask is not None and neutral is not None:
            neutral = -neutral if keeps_minus_zero else neutral
            x = searching.where(mask, x, neutral)
        if self._primitive:
            total = _reduced(self._primitive, x, axes, dtype, keepdims)
        else:
            total = as_result(reshape(self._reduce_by_halves(_as_rows(x, axes)), shape, copy=True))
        if keeps_minus_zero:
            _sign_sums_of_negatives(total, x, axes, keepdims)
        return total if start is None else self._combine(start, total)

    def _start(self, function: str, x: DeviceArray, dtype: DType, initial: Any) -> Any:
        """Return what the fold starts from as a 0-d array, or None for its first element."""
        if initial is NOT_GIVEN and (initial := self._model.identity) is not None:
            initial = np.asarray(initial).astype(dtype)  # -1 stands for all bits set
        if initial is None:
            return None
        initial = as_operand(function, x._device, initial)
        if getattr(initial, "shape", ()):
            raise ValueError(f"{function}: initial has shape {initial.shape}, but must be a scalar")
        common_device(function, a=x, initial=initial)
        return in_dtype(function, x._device, initial, dtype)

    def _reduce_by_halves(self, rows: DeviceArray) -> DeviceArray:
        while (count := len(rows)) > 1:
            halved = self._combine(rows[: count // 2], rows[count // 2 : count - count % 2])
            if count % 2:
                halved[:1] = self._combine(halved[:1], rows[-1:])
            rows = halved
        return rows

    def _reduce_in_order(
        self, function: str, rows: DeviceArray, start: DeviceArray | None, masks: DeviceArray | None
    ) -> DeviceArray:
        if start is None:
            start, rows = rows[0], rows[1:]
        if self._name == "subtract":
            rows = rows if masks is None else searching.where(masks, rows, 0)
            return start - statistics.sum(rows, axis=0, dtype=rows.dtype)
        total = start
        for index in _steps(function, len(rows)):
            following = self._combine(total, rows[index])
            total = following if masks is None else searching.where(masks[index], following, total)
        return total

    def accumulate(
        self,
        function: str,
        x: DeviceArray,
        axis: int,
        dtype: DTypeLike | None,
        out: DeviceArray | None,
    ) -> DeviceArray:
        """Return running totals along an `axis` that is in range."""
        dtype = self.dtype_for(function, x, dtype, out)
        if self._primitive == "sum":
            result = statistics.cumulative_sum(x, axis=axis, dtype=dtype)
        elif self._primitive == "prod":
            result = statistics.cumulative_prod(x, axis=axis, dtype=dtype)
        elif self._primitive:
            terms = unrounded(astype(x, dtype, copy=False))
            result = rounded_to(_scanned(self._primitive, terms, axis), dtype)
        else:
            result = astype(x, dtype)
            self._accumulate_in_place(function, moveaxis(result, axis, 0))
        return cast_into(function, result, out)

    def _accumulate_in_place(self, function: str, rows: DeviceArray) -> None:
        if len(rows) < 2 or rows.size == 0:
            return
        if self._is_associative:  # pairs, the running totals of those, and then what lies between
            rows[1::2] = self._combine(rows[:-1:2], rows[1::2])
            self._accumulate_in_place(function, rows[1::2])
            rows[2::2] = self._combine(rows[1:-1:2], rows[2::2])
        elif self._name == "subtract":
            rows[1:] = -rows[1:]
            rows[...] = statistics.cumulative_sum(rows, axis=0, dtype=rows.dtype)
        else:
            for index in _steps(function, len(rows) - 1):
                rows[index + 1, ...] = self._combine(rows[index], rows[index + 1])


def folded_axes(function: str, axis: Axes, ndim: int) -> tuple[int, ...]:
    """NumPy lets a 0-d array be folded along the axis 0 or -1, which it does not have."""
    if ndim == 0 and isinstance(axis, (int, np.integer)) and axis in (0, -1):
        return ()
    return normalize_axes(function, axis, ndim)


def cast_into(function: str, result: DeviceArray, out: DeviceArray | None) -> DeviceArray:
    """As in NumPy, a reduction is cast to `out` whatever that loses."""
    return result if out is None else store(function, result, out, "unsafe")


def _reduced(
    primitive: Accumulation, x: DeviceArray, axes: tuple[int, ...], dtype: DType, keepdims: bool
) -> DeviceArray:
    if primitive == "prod":  # which guards against partial products that leave the range
        return statistics.prod(x, axis=axes, dtype=dtype, keepdims=keepdims)
    return reduce_array(primitive, x, axes, keepdims, dtype)


def _may_be_minus_zero(initial: Any, dtype: DType) -> bool:
    if kind_of(dtype) not in dtypes.FLOATING or initial is None or initial is NOT_GIVEN:
        return False
    if isinstance(initial, DeviceArray):
        return True
    return any(part == 0 and np.signbit(part) for part in (np.real(initial), np.imag(initial)))


def _sign_sums_of_negatives(
    total: DeviceArray, x: DeviceArray, axes: tuple[int, ...], keepdims: bool
) -> None:
    """The primitive starts from 0.0, so its sum of nothing but -0.0 has lost the sign."""
    for part in (ew.real, ew.imag)[: 1 + (kind_of(x.dtype) == "c")]:
        sums = part(wrap(total._device, total._view))
        are_negative = utility.all(ew.signbit(part(x)), axis=axes, keepdims=keepdims)
        sums[...] = searching.where(are_negative, -ew.abs(sums), sums)


def _as_rows(x: DeviceArray, axes: tuple[int, ...]) -> DeviceArray:
    """Merge `axes` into one, which comes first."""
    moved = moveaxis(x, axes, tuple(range(len(axes))))
    return reshape(moved, (prod(moved.shape[: len(axes)]), *moved.shape[len(axes) :]))


def _steps(function: str, count: int) -> range:
    if count > MOST_STEPS:
        raise UnsupportedError(
            f"{function}: each step waits for the last, so an axis longer than {MOST_STEPS} "
            "is not supported"
        )
    return range(count)


def _scanned(which: Accumulation, x: DeviceArray, axis: int) -> DeviceArray:
    device, shape = x._device, x.shape
    out = device._context.empty(shape, x.dtype)
    if out.size:
        lines = prod(shape[:axis]), shape[axis], prod(shape[axis + 1 :])
        source = reshaped(device, x._view, lines)
        device._engine.scan(which, out.reshape(lines), source, Scratch(device._context))
    return wrap(device, taking_after(device, out, x._view))
