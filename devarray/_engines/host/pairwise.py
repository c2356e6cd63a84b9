"""Reducing one block of a NumPy array so that rounding errors grow slowly along every axis."""

from collections.abc import Callable
from functools import lru_cache, partial
from math import prod

import numpy as np
from numpy._core.multiarray import c_einsum  # `np.einsum` adds a microsecond

from devarray._core.memory.layout import Shape, Strides
from devarray._core.ops.dtypes import DType, HostArray, float32, kind_of

FAN_IN = 32  # terms combined in sequence at each level of the tree
LONG_ROW = 64  # from here, NumPy's own pairwise loop along a row is efficient
# NumPy's sum is scalar code, and slow to start a row. Its `einsum` is neither, and on so many bytes
# it adds no more terms in sequence. Nor does BLAS.
SEGMENT_BYTES = 1024
SEGMENTED_FROM = 1 << 16  # elements in a row, which then repay the further calls
_VECTOR_ROWS = range(8, SEGMENT_BYTES // 4 + 1)
_MANY_ROWS = 256
_PIECE = np.dtype("V16")  # the widest element that NumPy moves in one instruction
_BYTES_IN_PIECES = range(4 * _PIECE.itemsize, 32 * _PIECE.itemsize)  # of rows that gain by them

Way = Callable[[np.ufunc, HostArray, int], HostArray]


def sum_float32_rows(rows: HostArray, out: HostArray) -> None:
    """Sum a small dense array along its last axis, in the order that a large one's rows take."""
    if rows.shape[-1] in _VECTOR_ROWS:
        c_einsum("...i->...", rows, out=out)
    else:
        np.add.reduce(rows, -1, out=out)


def segment_sums(values: HostArray, factors: HostArray | None = None) -> HostArray:
    """Return the sum of each segment of the last axis, of `values` or of their products."""
    if factors is None:
        is_dense = values.strides[-1] == values.itemsize  # or `einsum` adds in sequence
        return _by_segments(_sum_segments if is_dense else partial(np.add.reduce, axis=-1), values)
    if values.strides[-1] == factors.strides[-1] == values.itemsize:
        return _by_segments(np.vecdot, values, factors)
    return segment_sums(values * factors)  # a dot product of other strides adds in sequence


def sum_of_products(x1: HostArray, x2: HostArray, axes: tuple[int, ...]) -> HostArray:
    """Like `reduce_as_tree` of `x1 * x2`, which is never stored. `axes` include the last."""
    return reduce_as_tree(np.add, segment_sums(x1, x2), axes)


def fold_once(ufunc: np.ufunc, values: HostArray, axis: int) -> HostArray:
    """Combine `FAN_IN` slabs along an axis, which also gives NumPy long inner loops."""
    values = values.swapaxes(0, axis)
    slab, left_over = divmod(len(values), FAN_IN)
    slabs = values[: slab * FAN_IN].reshape(FAN_IN, slab, *values.shape[1:])
    folded: HostArray = ufunc.reduce(slabs, 0, values.dtype)
    if left_over:
        folded = np.concatenate([folded, _by_numpy(ufunc, values[-left_over:], 0)])
    return folded.swapaxes(0, axis)


def reduce_as_tree(ufunc: np.ufunc, values: HostArray, axes: tuple[int, ...]) -> HostArray:
    """Reduce with `keepdims`. NumPy is pairwise along its innermost axis only; this along all."""
    for axis in axes if len(axes) == 1 else sorted(axes, key=lambda a: -values.shape[a]):
        way = _way(ufunc, values.dtype, values.shape, values.strides, axis)
        values = way(ufunc, values, axis)
    return values


@lru_cache(maxsize=1024)
def _way(ufunc: np.ufunc, dtype: DType, shape: Shape, strides: Strides, axis: int) -> Way:
    """The order of a sum along the innermost axis depends only on that axis's length."""
    length, step, size = shape[axis], abs(strides[axis]), prod(shape)
    is_innermost = all(
        other == axis or n == 1 or abs(stride) > step > 0
        for other, (n, stride) in enumerate(zip(shape, strides, strict=True))
    )
    if not is_innermost:
        return _fold
    if ufunc is np.add and dtype == float32 and length in _VECTOR_ROWS:
        return _sum_vector_rows
    if ufunc is np.add and kind_of(dtype) == "f" and length >= SEGMENTED_FROM:
        return _sum_long_rows
    if size < _MANY_ROWS * length:
        return _by_numpy
    is_rounded = ufunc in (np.add, np.multiply) and kind_of(dtype) in "fc"
    if is_rounded:
        return _by_columns if length < (16 if kind_of(dtype) == "f" else 4) else _by_numpy
    if length < 8 and dtype.itemsize > 1:
        return _by_columns
    is_dense = strides[axis] == dtype.itemsize < _PIECE.itemsize
    if is_dense and length < 2 * LONG_ROW and length * step in _BYTES_IN_PIECES:
        return _by_pieces
    return _by_transposing if length < LONG_ROW else _by_numpy


def _by_numpy(ufunc: np.ufunc, values: HostArray, axis: int) -> HostArray:
    result: HostArray = ufunc.reduce(values, axis, values.dtype, keepdims=True)
    return result


def _sum_vector_rows(ufunc: np.ufunc, values: HostArray, axis: int) -> HostArray:
    rows = values.swapaxes(axis, -1)
    rows = rows if rows.strides[-1] == rows.itemsize else rows.copy()
    return _sum_segments(rows)[..., None].swapaxes(axis, -1)


def _sum_long_rows(ufunc: np.ufunc, values: HostArray, axis: int) -> HostArray:
    return _by_numpy(ufunc, segment_sums(values.swapaxes(axis, -1)), -1).swapaxes(axis, -1)


def _sum_segments(segments: HostArray) -> HostArray:
    sums: HostArray = c_einsum("...i->...", segments)
    return sums


def _by_segments(total: Callable[..., HostArray], *rows: HostArray) -> HostArray:
    """Return the `total` of each segment of the last axis."""
    *outer, length = rows[0].shape
    segment = SEGMENT_BYTES // rows[0].itemsize
    whole = length - length % segment
    if not whole:
        return total(*rows)[..., None]
    sums = total(*[row[..., :whole].reshape(*outer, -1, segment) for row in rows])
    if whole < length:
        sums = np.concatenate([sums, total(*[row[..., None, whole:] for row in rows])], -1)
    return sums


def _by_transposing(ufunc: np.ufunc, values: HostArray, axis: int) -> HostArray:
    return np.expand_dims(ufunc.reduce(_as_columns(values, axis), 0, values.dtype), axis)


def _by_pieces(ufunc: np.ufunc, values: HostArray, axis: int) -> HostArray:
    """Transpose several elements at a time, which leaves that many columns to combine."""
    rows, lanes = values.swapaxes(axis, -1), _PIECE.itemsize // values.itemsize
    whole = rows.shape[-1] // lanes * lanes
    pieces = _as_columns(rows[..., :whole].view(_PIECE), -1)[..., None].view(values.dtype)
    left = ufunc.reduce(pieces, 0, values.dtype)
    columns = [left[..., n] for n in range(lanes)]
    columns += [rows[..., n] for n in range(whole, rows.shape[-1])]
    return _in_sequence(ufunc, columns)[..., None].swapaxes(axis, -1)


def _by_columns(ufunc: np.ufunc, values: HostArray, axis: int) -> HostArray:
    """Follow NumPy's order along a row of under 16, with a call for each column."""
    rows = values.swapaxes(axis, -1)
    columns = [rows[..., n] for n in range(rows.shape[-1])]
    is_sum = ufunc is np.add
    head = columns[: 8 if is_sum and len(columns) >= 8 else 1]  # its eight totals
    rest = columns[len(head) :]
    while len(head) > 1:
        head = [ufunc(left, right) for left, right in zip(head[::2], head[1::2], strict=True)]
    rest += [np.zeros((), values.dtype)] * is_sum  # it starts from +0
    return _in_sequence(ufunc, head + rest)[..., None].swapaxes(axis, -1)


def _in_sequence(ufunc: np.ufunc, columns: list[HostArray]) -> HostArray:
    result: HostArray = ufunc(*columns[:2]) if columns[1:] else columns[0]
    for column in columns[2:]:
        ufunc(result, column, out=result)
    return result


def count_true(values: HostArray, axes: tuple[int, ...]) -> HostArray | int:
    """Count nonzero elements with `keepdims`, in the narrowest integers that hold the counts."""
    most = prod([values.shape[axis] for axis in axes])
    if most == values.size:
        return int(np.count_nonzero(values))
    flags = values.astype(bool, copy=False)
    return reduce_as_tree(np.add, flags.astype(np.min_scalar_type(most)), axes)


def find_extreme(reduction: str, values: HostArray, axis: int) -> HostArray:
    """Return "argmin" or "argmax" with `keepdims`."""
    length = values.shape[axis]
    is_short = axis == values.ndim - 1 and length < LONG_ROW and values.size >= _MANY_ROWS * length
    if is_short and kind_of(values.dtype) != "c":
        columns = _as_columns(values, axis)
        best = (np.minimum if reduction == "argmin" else np.maximum).reduce(columns, 0)
        countdown = np.arange(length, 0, -1, dtype=np.uint8).reshape(-1, *[1] * best.ndim)
        from_end = np.maximum.reduce((columns == best).view(np.uint8) * countdown, 0)
        if from_end.all():  # or some row has a NaN
            return np.asarray(np.subtract(length, from_end[..., None], dtype=np.int64))
    found: HostArray = getattr(values, reduction)(axis, keepdims=True)
    return found


def _as_columns(values: HostArray, axis: int) -> HostArray:
    """Return a copy with `axis` first, which gives NumPy's loops whole columns."""
    return np.moveaxis(values, axis, 0).copy()


def _fold(ufunc: np.ufunc, values: HostArray, axis: int) -> HostArray:
    while values.shape[axis] > 2 * FAN_IN:
        values = fold_once(ufunc, values, axis)
    return _by_numpy(ufunc, values, axis)
