"""`group_by`, and the reductions of its groups."""

from math import nan, prod
from typing import Any, Generic, Literal, TypeVar, overload

import numpy as np

from devarray._api.statistics import squared_magnitude
from devarray._array import DeviceArray, wrap
from devarray._array.device_dtypes import nearest_dtype
from devarray._core.grouping import Combination
from devarray._core.memory.view import Ramp, View
from devarray._core.ops import dtypes
from devarray._core.ops.accumulations import identity
from devarray._core.ops.dtypes import DType, HostArray, bool_, int64, kind_of, real_dtype
from devarray._core.ops.expression import Value, cast, term
from devarray._dispatch.checks import require_choice, require_kind
from devarray._dispatch.compute import assign, contiguous, reshaped
from devarray._dispatch.halves import rounded_to
from devarray._dispatch.matrices import floating_dtype
from devarray._dispatch.operands import as_arrays, promote
from devarray._extras.grouping.by_keys import partition_by
from devarray._extras.grouping.keys import key_arrays
from devarray._extras.grouping.partition import Partition, as_real_sums
from devarray._extras.grouping.ranking import RANK_METHODS, estimates, ranks
from devarray._extras.grouping.views import stored, taken
from devarray._extras.quantiles import Blend, Fractions, halfway, interpolate, read_quantiles
from devarray._runtime.device import Device

Keys = TypeVar("Keys", bound=DeviceArray | tuple[DeviceArray, ...])


class GroupBy(Generic[Keys]):
    """Rows grouped by their keys, ready for any number of reductions. See `group_by`.

    Each method takes values of any rank, with one row for each key along axis 0. A reduction
    replaces that axis with one for the groups. A NaN makes its group's result NaN, unless `skipna`
    leaves it out. Float results repeat exactly on one device.
    """

    _keys: Keys
    _device: Device
    _partition: Partition

    def __init__(self, keys: Keys, /) -> None:
        (arrays,) = key_arrays("group_by", keys=keys)
        self._device = device = arrays[0]._device
        distinct, self._partition = partition_by(device, [key._view for key in arrays])
        found: Any = tuple(wrap(device, view) for view in distinct)
        self._a_key: DeviceArray = found[0]
        self._keys = found if isinstance(keys, tuple) else found[0]

    @property
    def keys(self) -> Keys:
        """Each group's key, ascending: a tuple of arrays if a tuple was given."""
        return self._keys

    @property
    def counts(self) -> DeviceArray:
        """The int64 number of rows in each group. It is read-only."""
        return wrap(self._device, self._partition.counts, writable=False)

    @property
    def inverse(self) -> DeviceArray:
        """Each row's int64 group, so that `g.mean(v)[g.inverse]` has a row for each. Read-only."""
        return wrap(self._device, self._partition.codes, writable=False)

    def __len__(self) -> int:
        return self._partition.count

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy or a pickle groups the rows again, by their groups' numbers."""
        return GroupBy, (self.inverse,), {"_keys": self._keys}

    def __repr__(self) -> str:
        return f"<GroupBy: {self._partition.rows} rows in {len(self)} groups on {self._device}>"

    def count(self, values: DeviceArray, /) -> DeviceArray:
        """Return how many values are not NaN."""
        matrix, shape = self._matrix("count", values)
        return self._result(cast(self._counts(matrix, skipna=True), int64), shape)

    def sum(self, values: DeviceArray, /, *, skipna: bool = False) -> DeviceArray:
        """Return sums. Bools and integers widen to 64 bits. Rounding errors do not pile up."""
        return self._accumulated("sum", values, skipna)

    def prod(self, values: DeviceArray, /, *, skipna: bool = False) -> DeviceArray:
        """Return products. Bools and integers widen to 64 bits."""
        return self._accumulated("prod", values, skipna)

    def mean(self, values: DeviceArray, /, *, skipna: bool = False) -> DeviceArray:
        """Return means, in the default floating dtype for bools and integers."""
        matrix, shape = self._matrix("mean", values)
        means = self._means(matrix, self._counts(matrix, skipna), skipna)
        return rounded_to(self._shaped(means, shape), matrix.dtype)

    def var(
        self, values: DeviceArray, /, *, correction: float = 0.0, skipna: bool = False
    ) -> DeviceArray:
        """Return variances, or NaN unless the count exceeds `correction`, which in pandas is 1."""
        return self._spread("var", values, correction, skipna)

    def std(
        self, values: DeviceArray, /, *, correction: float = 0.0, skipna: bool = False
    ) -> DeviceArray:
        """Return standard deviations, the square roots of `var`."""
        return self._spread("std", values, correction, skipna)

    def min(self, values: DeviceArray, /, *, skipna: bool = False) -> DeviceArray:
        """Return the smallest values, or NaN where there are only NaNs."""
        matrix, shape = self._matrix("min", values)
        return self._shaped(self._extremes("min", matrix, skipna), shape)

    def max(self, values: DeviceArray, /, *, skipna: bool = False) -> DeviceArray:
        """Return the largest values, or NaN where there are only NaNs."""
        matrix, shape = self._matrix("max", values)
        return self._shaped(self._extremes("max", matrix, skipna), shape)

    def argmin(self, values: DeviceArray, /, *, skipna: bool = False) -> DeviceArray:
        """Return the row of the first minimum, or of the first NaN; -1 if all are skipped."""
        return self._row_of_extreme("min", values, skipna)

    def argmax(self, values: DeviceArray, /, *, skipna: bool = False) -> DeviceArray:
        """Return the row of the first maximum, or of the first NaN; -1 if all are skipped."""
        return self._row_of_extreme("max", values, skipna)

    def first(self, values: DeviceArray, /, *, skipna: bool = False) -> DeviceArray:
        """Return the value of each group's first row, or with `skipna` its first number."""
        return self._end("first", values, skipna)

    def last(self, values: DeviceArray, /, *, skipna: bool = False) -> DeviceArray:
        """Return the value of each group's last row, or with `skipna` its last number."""
        return self._end("last", values, skipna)

    def any(self, values: DeviceArray, /, *, skipna: bool = False) -> DeviceArray:
        """Tell whether any value is not zero. A NaN is not zero."""
        return self._truth("any", values, skipna)

    def all(self, values: DeviceArray, /, *, skipna: bool = False) -> DeviceArray:
        """Tell whether no value is zero."""
        return self._truth("all", values, skipna)

    def median(self, values: DeviceArray, /, *, skipna: bool = False) -> DeviceArray:
        """Return medians. Bools and integers give floats."""
        matrix, shape = self._matrix("median", values, dtypes.ORDERED)
        dtype = promote("GroupBy.median", self._device, matrix.dtype, 0.5)
        found = self._estimates(matrix, skipna, np.array([0.5]), "linear", halfway, dtype)
        return self._shaped(found.select(0, 0), shape)

    def quantile(
        self,
        values: DeviceArray,
        q: Fractions,
        /,
        *,
        method: str = "linear",
        skipna: bool = False,
    ) -> DeviceArray:
        """Return the quantiles `q`, as `devarray.quantile` defines them. Its axes come first."""
        matrix, shape = self._matrix("quantile", values, dtypes.ORDERED)
        x = wrap(self._device, matrix)
        fractions, method, dtype = read_quantiles("GroupBy.quantile", x, q, method)
        found = self._estimates(matrix, skipna, fractions, method, interpolate, dtype)
        return wrap(self._device, found.reshape((*fractions.shape, len(self), *shape)))

    def cumulative_sum(self, values: DeviceArray, /, *, skipna: bool = False) -> DeviceArray:
        """Return each row's sum with the earlier rows of its group. A skipped NaN stays NaN."""
        matrix, shape = self._matrix("cumulative_sum", values)
        device, partition = self._device, self._partition
        dtype = dtypes.TRAITS[matrix.dtype].accumulator
        if matrix.size == 0:
            return self._shaped(device._context.empty(matrix.shape, dtype), shape)
        ordered = taken(device, matrix, partition.order)
        if _skips(matrix, skipna):
            assign(device, ordered, _nans_as(ordered, 0))
        sums = device._context.empty(matrix.shape, dtypes.working_float(dtype))
        device._engine.segment_scan(*as_real_sums(device, sums, ordered), partition.starts())
        del ordered
        sums = contiguous(device, sums, dtype)
        out = device._context.empty(matrix.shape, dtype)
        device._engine.scatter(out, sums, 0, [partition.order], any_order=True)
        if _skips(matrix, skipna):
            assign(device, out, term("where", term("isnan", matrix), matrix, out))
        return self._shaped(out, shape)

    def rank(
        self, values: DeviceArray, /, *, method: str = "average", descending: bool = False
    ) -> DeviceArray:
        """Return each value's place in its group, from 1, as a float. That of a NaN is NaN.

        Equal values share the "average", "min" or "max" of their places, or take them in the order
        of their rows ("first"). With "dense", they share one place and leave no gap.
        """
        matrix, shape = self._matrix("rank", values)
        require_choice("GroupBy.rank", "method", method, RANK_METHODS)
        dtype = nearest_dtype(self._device, dtypes.float64)
        if matrix.size == 0:
            return self._shaped(self._device._context.empty(matrix.shape, dtype), shape)
        return self._shaped(ranks(self._partition, matrix, method, bool(descending), dtype), shape)

    def _matrix(
        self, method: str, values: DeviceArray, kinds: str = dtypes.ANY
    ) -> tuple[View, tuple[int, ...]]:
        """Return checked values as (rows, width), and the shape of one row."""
        function, rows = f"GroupBy.{method}", self._partition.rows
        _, values = as_arrays(function, keys=self._a_key, values=values)
        require_kind(function, values.dtype, kinds, "values")
        if values.shape[:1] != (rows,):
            raise ValueError(
                f"{function}: values has shape {values.shape}, but the keys have {rows} rows; "
                "give one row of values for each, along axis 0"
            )
        shape = values.shape[1:]
        self._partition.prepare()
        return reshaped(self._device, values._view, (rows, prod(shape))), shape

    def _shaped(self, matrix: View, row_shape: tuple[int, ...]) -> DeviceArray:
        return wrap(self._device, matrix.reshape((matrix.shape[0], *row_shape)))

    def _result(self, value: Value, row_shape: tuple[int, ...]) -> DeviceArray:
        matrix = stored(self._device, value, (len(self), prod(row_shape)))
        return self._shaped(matrix, row_shape)

    def _counts(self, matrix: View, skipna: bool) -> View:
        """Return how many values count, for each column or for all alike."""
        if not _skips(matrix, skipna):
            return self._partition.counts.reshape((len(self), 1))
        is_number = stored(self._device, term("equal", matrix, matrix), matrix.shape)
        narrowest = dtypes.uint32 if self._partition.rows < 1 << 32 else int64
        return self._partition.reduce("sum", is_number, narrowest)

    def _estimates(
        self,
        matrix: View,
        skipna: bool,
        fractions: HostArray,
        method: str,
        blend: Blend,
        dtype: DType,
    ) -> View:
        shape = (fractions.size, len(self), matrix.shape[1])
        if 0 in shape:
            return self._device._context.empty(shape, dtype)
        self._partition.prepare(needs_order=True)
        counts = self._counts(matrix, skipna)
        return estimates(self._partition, matrix, counts, fractions.ravel(), method, blend, dtype)

    def _reduced(self, combination: Combination, matrix: View, dtype: DType, skipna: bool) -> View:
        if _skips(matrix, skipna):
            numbers = _nans_as(matrix, identity(combination, matrix.dtype))
            matrix = stored(self._device, numbers, matrix.shape)
        return self._partition.reduce(combination, matrix, dtype)

    def _accumulated(self, method: Combination, values: DeviceArray, skipna: bool) -> DeviceArray:
        matrix, shape = self._matrix(method, values)
        dtype = dtypes.TRAITS[matrix.dtype].accumulator
        return self._shaped(self._reduced(method, matrix, dtype, skipna), shape)

    def _means(self, matrix: View, counts: View, skipna: bool = False) -> View:
        dtype = floating_dtype(wrap(self._device, matrix))
        sums = self._reduced("sum", matrix, dtype, skipna)
        for part in sums.parts():
            assign(self._device, part, term("divide", part, cast(counts, part.dtype)))
        return sums

    def _spread(
        self, method: str, values: DeviceArray, correction: float, skipna: bool
    ) -> DeviceArray:
        if not hasattr(correction, "__float__"):
            given = type(correction).__name__
            raise TypeError(f"GroupBy.{method}: correction must be a number, not {given}")
        matrix, shape = self._matrix(method, values)
        device, partition = self._device, self._partition
        counts = self._counts(matrix, skipna)
        is_floating = kind_of(matrix.dtype) in dtypes.FLOATING
        if is_floating:
            deviations = partition.for_each_row(self._means(matrix, counts, skipna))
        else:
            deviations = self._above_the_least(matrix)
        dtype, real = deviations.dtype, real_dtype(deviations.dtype)

        def store(deviation: Value) -> None:
            if _skips(matrix, skipna):
                deviation = term("where", term("isnan", matrix), dtype.type(0), deviation)
            assign(device, deviations, deviation)

        if is_floating:
            store(term("subtract", cast(matrix, dtype), deviations))
        # For floats, this mean is the rounding error of the first, which far from zero is much.
        store(term("subtract", deviations, partition.for_each_row(self._means(deviations, counts))))
        squares = deviations if dtype == real else device._context.empty(matrix.shape, real)
        assign(device, squares, squared_magnitude(deviations))
        freedom = term("subtract", cast(counts, real), real.type(correction))
        variance = term("divide", partition.reduce("sum", squares), freedom)
        variance = term("where", term("greater", freedom, real.type(0)), variance, real.type(nan))
        spread = self._result(term("sqrt", variance) if method == "std" else variance, shape)
        return rounded_to(spread, matrix.dtype)

    def _above_the_least(self, matrix: View) -> View:
        """Subtract each group's least integer exactly, as floats would round a time's ticks."""
        least = self._partition.for_each_row(self._partition.reduce("min", matrix))
        gaps = term("subtract", cast(matrix, dtypes.uint64), cast(least, dtypes.uint64))
        dtype = nearest_dtype(self._device, dtypes.float64)
        return stored(self._device, cast(gaps, dtype), matrix.shape)

    def _extremes(self, which: Combination, matrix: View, skipna: bool) -> View:
        found = self._reduced(which, matrix, matrix.dtype, skipna)
        if _skips(matrix, skipna):
            has_none = term("equal", cast(self._counts(matrix, skipna), int64), int64.type(0))
            assign(self._device, found, term("where", has_none, found.dtype.type(nan), found))
        return found

    def _row_of_extreme(self, which: Combination, values: DeviceArray, skipna: bool) -> DeviceArray:
        matrix, shape = self._matrix(f"arg{which}", values)
        best = self._partition.for_each_row(self._reduced(which, matrix, matrix.dtype, skipna))
        is_best = term("equal", matrix, best)
        if _skips(matrix, not skipna):
            is_best = term("logical_or", is_best, term("isnan", matrix))
        flags = stored(self._device, is_best, matrix.shape)
        del best, is_best
        return self._shaped(self._rows_where("first", flags, matrix.shape), shape)

    def _rows_where(self, end: str, is_wanted: Value | None, shape: tuple[int, ...]) -> View:
        """Return the first or last row at which a condition holds, or -1."""
        numbers: Value = Ramp.along(shape, 0)
        if is_wanted is not None:
            numbers = term("where", is_wanted, numbers, int64.type(-1))
        rows = stored(self._device, numbers, shape)
        if end == "last":
            return self._partition.reduce("max", rows)
        # As unsigned, -1 is the largest there is.
        return self._partition.reduce("min", rows.reinterpret(dtypes.uint64)).reinterpret(int64)

    def _end(self, end: str, values: DeviceArray, skipna: bool) -> DeviceArray:
        matrix, shape = self._matrix(end, values)
        device = self._device
        if not _skips(matrix, skipna) or matrix.size == 0:
            rows = self._rows_where(end, None, (matrix.shape[0], 1))
            return self._shaped(taken(device, matrix, rows.reshape((len(self),))), shape)
        rows = self._rows_where(end, term("equal", matrix, matrix), matrix.shape)
        found = device._context.empty(rows.shape, matrix.dtype)
        device._engine.gather(found, matrix, 0, (rows, Ramp.along(rows.shape, 1)))
        has_none = term("less", rows, int64.type(0))
        return self._result(term("where", has_none, found.dtype.type(nan), found), shape)

    def _truth(
        self, method: Literal["any", "all"], values: DeviceArray, skipna: bool
    ) -> DeviceArray:
        matrix, shape = self._matrix(method, values)
        if method == "any" and _skips(matrix, skipna):
            flags = stored(self._device, cast(_nans_as(matrix, 0), bool_), matrix.shape)
        else:
            flags = contiguous(self._device, matrix, bool_)
        return self._shaped(
            self._partition.reduce("max" if method == "any" else "min", flags), shape
        )


def _skips(matrix: View, skipna: bool) -> bool:
    return bool(skipna) and kind_of(matrix.dtype) in dtypes.FLOATING


def _nans_as(matrix: View, replacement: Any) -> Value:
    return term("where", term("isnan", matrix), matrix.dtype.type(replacement), matrix)


@overload
def group_by(keys: DeviceArray, /) -> GroupBy[DeviceArray]: ...


@overload
def group_by(keys: tuple[DeviceArray, ...], /) -> GroupBy[tuple[DeviceArray, ...]]: ...


def group_by(keys: DeviceArray | tuple[DeviceArray, ...], /) -> GroupBy[Any]:
    """Group rows by a 1-D array of keys, or by a tuple of them. This waits for the device.

    Groups ascend, by the first key and then by the next. All NaNs are one key, which comes last,
    and both zeros are one. Later changes to `keys` do not change the groups.
    """
    given: Any = keys
    return GroupBy(given)
