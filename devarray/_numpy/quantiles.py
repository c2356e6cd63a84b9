"""Medians, quantiles and percentiles.

`overwrite_input` allows a function to spoil its input. These never need to.
"""

from typing import Any

import numpy as np

from devarray._array import DeviceArray
from devarray._dispatch.checks import Axes, normalize_axes
from devarray._extras.host_values import downloaded
from devarray._extras.quantiles import Fractions, median_of, quantile_of
from devarray._extras.weighted_quantiles import weighted_quantile
from devarray._numpy.arguments import weights_for, widened
from devarray._numpy.convention import ArrayLike, Out, numpy_function

__all__ = ["median", "nanmedian", "nanpercentile", "nanquantile", "percentile", "quantile"]


@numpy_function
def median(
    a: ArrayLike,
    axis: Axes = None,
    out: Out = None,
    overwrite_input: bool = False,
    keepdims: bool = False,
) -> DeviceArray:
    """Return the middle element, or the mean of the middle two; NaN if any element is."""
    a = a if out is None else widened(a, out)
    return median_of("median", a, axis, keepdims, skip_nans=False)


@numpy_function
def nanmedian(
    a: ArrayLike,
    axis: Axes = None,
    out: Out = None,
    overwrite_input: bool = False,
    keepdims: bool = False,
) -> DeviceArray:
    """Return the median of the elements that are not NaN."""
    a = a if out is None else widened(a, out)
    return median_of("nanmedian", a, axis, keepdims, skip_nans=True)


@numpy_function
def quantile(
    a: ArrayLike,
    q: Fractions,
    axis: Axes = None,
    out: Out = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
    *,
    weights: ArrayLike | None = None,
) -> DeviceArray:
    """Return the quantiles `q`, from 0 to 1; NaN if any element is."""
    return _quantile("quantile", a, q, axis, method, keepdims, weights, skip_nans=False)


@numpy_function
def nanquantile(
    a: ArrayLike,
    q: Fractions,
    axis: Axes = None,
    out: Out = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
    *,
    weights: ArrayLike | None = None,
) -> DeviceArray:
    """Return the quantiles of the elements that are not NaN."""
    return _quantile("nanquantile", a, q, axis, method, keepdims, weights, skip_nans=True)


@numpy_function
def percentile(
    a: ArrayLike,
    q: Fractions,
    axis: Axes = None,
    out: Out = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
    *,
    weights: ArrayLike | None = None,
) -> DeviceArray:
    """Return the percentiles `q`, from 0 to 100; NaN if any element is."""
    q = _from_percent("percentile", q)
    return _quantile("percentile", a, q, axis, method, keepdims, weights, skip_nans=False)


@numpy_function
def nanpercentile(
    a: ArrayLike,
    q: Fractions,
    axis: Axes = None,
    out: Out = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
    *,
    weights: ArrayLike | None = None,
) -> DeviceArray:
    """Return the percentiles of the elements that are not NaN."""
    q = _from_percent("nanpercentile", q)
    return _quantile("nanpercentile", a, q, axis, method, keepdims, weights, skip_nans=True)


def _from_percent(function: str, q: Fractions) -> Any:
    percent = np.asarray(downloaded(q))
    fractions = np.asarray(np.true_divide(percent, 100))
    if (outside := percent[~((fractions >= 0) & (fractions <= 1))]).size:
        raise ValueError(f"{function}: q holds {outside[0]}, but must be from 0 to 100")
    return float(fractions) if type(q) in (int, float) else fractions  # a Python number stays weak


def _quantile(
    function: str,
    a: DeviceArray,
    q: Fractions,
    axis: Axes,
    method: str,
    keepdims: bool,
    weights: DeviceArray | None,
    skip_nans: bool,
) -> DeviceArray:
    if weights is not None:
        if method != "inverted_cdf":
            raise ValueError(f"{function}: weights need method='inverted_cdf', not {method!r}")
        axes = normalize_axes(function, axis, a.ndim)
        weights = weights_for(function, weights, a, axis)
        if a.size:
            return weighted_quantile(function, a, q, weights, axes, keepdims, skip_nans)
    return quantile_of(function, a, q, axis, method, keepdims, skip_nans)
