"""Rows that have been given codes, and the reductions over them."""

from functools import cached_property

import numpy as np

from devarray._core.grouping import Codes, Combination, Runs
from devarray._core.memory.view import View
from devarray._core.ops.dtypes import DType, float32, int64, is_half, kind_of, real_dtype
from devarray._core.ops.expression import term
from devarray._dispatch.compute import assign, contiguous
from devarray._extras.grouping.keys import Encoded
from devarray._extras.grouping.views import offsets, stable_order, taken
from devarray._runtime.device import Device


def segment_reduce(
    device: Device,
    combination: Combination,
    values: View,
    segments: Codes | Runs,
    count: int,
    dtype: DType,
) -> View:
    """Return the primitive's (count, width) result, for a matrix and a result of any dtypes."""
    if is_half(dtype):
        values = values if values.dtype == dtype else contiguous(device, values, dtype)
        unrounded = segment_reduce(device, combination, values, segments, count, float32)
        return contiguous(device, unrounded, dtype)
    out = target = device._context.empty((count, values.shape[1]), dtype)
    if out.size:
        if combination == "sum":
            target, values = as_real_sums(device, out, values)
        if combination != "sum" and values.dtype != dtype and not _widens(values.dtype, dtype):
            values = contiguous(device, values, dtype)
        device._engine.segment_reduce(combination, target, values, segments)
    return out


def as_real_sums(device: Device, out: View, values: View) -> tuple[View, View]:
    """Return matrices that the primitives can sum. Complex numbers become pairs of columns."""
    if kind_of(out.dtype) == "c":
        part = real_dtype(out.dtype)
        return out.reinterpret(part), contiguous(device, values, out.dtype).reinterpret(part)
    is_ready = values.dtype == out.dtype or _widens(values.dtype, out.dtype)
    return out, values if is_ready else contiguous(device, values, out.dtype)


def _widens(source: DType, target: DType) -> bool:
    return kind_of(target) != "c" and not is_half(source) and np.can_cast(source, target)


class Partition:
    """Rows, each in one of `count` groups, none of which is empty. What is derived is kept."""

    def __init__(self, device: Device, encoded: Encoded) -> None:
        self.device = device
        self.rows, self.count = encoded.codes.size, encoded.distinct.size
        self._encoded = encoded

    @property
    def codes(self) -> View:
        """Each row's group."""
        self._encoded = encoded = self._encoded.in_order(self.device)
        return encoded.codes

    @cached_property
    def counts(self) -> View:
        _, codes, counts, order = self._encoded
        if counts is not None:
            return counts
        counts = self.device._context.empty((self.count,), int64)
        self.device._engine.count_codes(counts, codes)
        return counts if order is None else taken(self.device, counts, order)

    def starts(self) -> View:
        """Return where each group is in `order`. It is not worth the memory to keep."""
        return offsets(self.device, self.counts).slice(0, None, -1)

    @cached_property
    def order(self) -> View:
        """The rows of the first group, then those of the second, and so on."""
        codes = self.narrowed(self.codes).reshape((1, self.codes.size))
        return stable_order(self.device, codes).reshape(self.codes.shape)

    def narrowed(self, codes: View) -> View:
        """Return codes in as few bytes as hold them, which are quicker to sort."""
        return contiguous(self.device, codes, np.min_scalar_type(self.count - 1))

    def prepare(self, needs_order: bool = False) -> View | None:
        """Return `order` if it is needed. Call this early, while there is memory for a sort."""
        return (
            self.order if needs_order or not self.device._engine.takes_codes(self.count) else None
        )

    def reduce(self, combination: Combination, values: View, dtype: DType | None = None) -> View:
        """Reduce a (rows, width) matrix to (count, width)."""
        device, dtype = self.device, values.dtype if dtype is None else dtype
        if (sorted_rows := self.prepare()) is not None:
            runs = Runs(self.starts(), sorted_rows)
            results = segment_reduce(device, combination, values, runs, self.count, dtype)
            if combination == "sum" and kind_of(dtype) in "fc":  # -0.0 becomes 0.0, as by codes
                assign(device, results, term("add", results, dtype.type(0)))
            return results
        _, codes, _, order = self._encoded
        results = segment_reduce(device, combination, values, Codes(codes), self.count, dtype)
        return results if order is None else taken(device, results, order)

    def for_each_row(self, results: View) -> View:
        return taken(self.device, results, self.codes)
