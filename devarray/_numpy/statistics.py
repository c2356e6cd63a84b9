"""Covariance and correlation."""

from typing import Any

from devarray._api import elementwise as ew
from devarray._api import statistics, utility
from devarray._api.creation import empty
from devarray._api.data_types import astype
from devarray._api.linear_algebra import diagonal
from devarray._api.manipulation import concat, reshape
from devarray._array import DeviceArray
from devarray._array.device_dtypes import nearest_dtype
from devarray._core.ops import dtypes
from devarray._core.ops.dtypes import DTypeLike, kind_of
from devarray._dispatch.checks import require_kind
from devarray._dispatch.deferral import fuse
from devarray._dispatch.halves import rounded_to, unrounded
from devarray._dispatch.operands import promote
from devarray._numpy.arguments import conjugate, store
from devarray._numpy.convention import ArrayLike, numpy_function
from devarray._numpy.numeric_dtypes import numeric_dtype

__all__ = ["corrcoef", "cov"]


@numpy_function
def cov(
    m: ArrayLike,
    y: ArrayLike | None = None,
    rowvar: bool = True,
    bias: bool = False,
    ddof: int | None = None,
    fweights: ArrayLike | None = None,
    aweights: ArrayLike | None = None,
    *,
    dtype: DTypeLike | None = None,
) -> DeviceArray:
    """Return the covariance matrix of the rows of `m` and `y`, or without `rowvar` their columns.

    `fweights` count how often each observation occurred, and `aweights` say how much it matters.
    """
    if ddof is not None and ddof != int(ddof):
        raise ValueError(f"cov: ddof is {ddof}, but must be an integer")
    lost = int(not bias) if ddof is None else int(ddof)
    variables = _variables("cov", m, y, rowvar, dtype)
    data = unrounded(variables)
    if len(data) == 0:
        return empty((0, 0))
    counts = _weights("fweights", fweights, data.shape[1])
    importance = _weights("aweights", aweights, data.shape[1])
    weights = (
        counts if importance is None else importance if counts is None else counts * importance
    )
    freedom: Any
    if weights is None:
        centred = weighted = data - statistics.mean(data, axis=1, keepdims=True)
        freedom = max(data.shape[1] - lost, 0)
    else:
        total = statistics.sum(weights)
        if not total:
            raise ZeroDivisionError("cov: the weights sum to zero")
        centred = data - astype((data @ weights) / total, data.dtype)[:, None]
        weighted = centred * weights
        each = 1 if importance is None else (weights @ importance) / total
        freedom = ew.maximum(total - lost * each, 0)
    covariance = centred @ conjugate(weighted).mT
    covariance /= freedom
    covariance = rounded_to(covariance, variables.dtype)
    return reshape(covariance, ()) if len(data) == 1 else covariance


def _variables(
    function: str, m: DeviceArray, y: DeviceArray | None, rowvar: bool, dtype: DTypeLike | None
) -> DeviceArray:
    """Return a floating matrix with a row for each variable."""
    given = [m] if y is None else [m, y]
    if any(x.ndim > 2 for x in given):
        shapes = " and ".join(str(x.shape) for x in given)
        raise ValueError(f"{function}: the data, of shape {shapes}, must have at most 2 axes")
    default = promote(function, m._device, *given, dtypes.float64)
    dtype = numeric_dtype(function, m._device, dtype, default)
    require_kind(function, dtype, dtypes.FLOATING, "the result")
    parts = [x if x.ndim == 2 else reshape(x, (1, x.size)) for x in given]
    if not rowvar and m.ndim == 2:
        parts[0] = m.mT
    if not rowvar and y is not None and len(parts[1]) != 1:  # one row stays one variable
        parts[1] = y.mT
    parts = [astype(x, dtype, copy=False) for x in parts]
    return parts[0] if y is None or len(parts[0]) == 0 else concat(parts)


def _weights(name: str, given: DeviceArray | None, count: int) -> DeviceArray | None:
    if given is None:
        return None
    weights = astype(given, nearest_dtype(given._device, dtypes.float64), copy=False)
    is_float = kind_of(given.dtype) == "f"
    if name == "fweights" and is_float and utility.any(weights != ew.round(weights)):
        raise TypeError("cov: fweights must be whole numbers; give fractions as aweights")
    if weights.shape != (count,):
        raise RuntimeError(f"cov: {name} has shape {weights.shape}, for {count} observations")
    if utility.any(weights < 0):
        raise ValueError(f"cov: {name} must not be negative")
    return weights


@numpy_function
def corrcoef(
    x: ArrayLike, y: ArrayLike | None = None, rowvar: bool = True, *, dtype: DTypeLike | None = None
) -> DeviceArray:
    """Return Pearson's correlations between the variables, which are given as for `cov`."""
    variables = _variables("corrcoef", x, y, rowvar, dtype)
    covariance = cov(variables, dtype=dtypes.working_float(variables.dtype))
    if covariance.ndim == 0:
        return rounded_to(covariance / covariance, variables.dtype)
    spread = ew.sqrt(ew.real(diagonal(covariance)))
    for part in (ew.real, ew.imag)[: 1 + (kind_of(covariance.dtype) == "c")]:
        _normalize(part(covariance), spread)
    return rounded_to(covariance, variables.dtype)


@fuse
def _normalize(covariance: DeviceArray, spread: DeviceArray) -> None:
    store("corrcoef", ew.clip(covariance / spread[:, None] / spread, -1, 1), covariance)
