"""Least squares: `linalg.lstsq`, and `polyfit` on it."""

import warnings
from typing import Any

import numpy as np
from numpy.exceptions import RankWarning
from numpy.linalg import LinAlgError

from devarray._api import elementwise as ew
from devarray._api import linalg, searching
from devarray._api.creation import empty, triu
from devarray._api.data_types import astype
from devarray._api.manipulation import concat
from devarray._array import DeviceArray
from devarray._core.ops import dtypes
from devarray._core.ops.dtypes import real_dtype
from devarray._dispatch.matrices import floating_dtype
from devarray._dispatch.operands import common_device, promote
from devarray._numpy.arguments import conjugate
from devarray._numpy.convention import ArrayLike, numpy_function

_FEW_COLUMNS = 64  # the SVD of so few takes less than Householder's passes over them


def triangular_factor(function: str, a: DeviceArray) -> DeviceArray:
    """Return the `R` of `qr`, without the work of forming `Q`."""
    reflectors, scales = linalg.householder(function, a)
    return triu(reflectors.mT[..., : scales.shape[-1], :])


@numpy_function
def lstsq(
    a: ArrayLike, b: ArrayLike, rcond: float | None = None
) -> tuple[DeviceArray, DeviceArray, DeviceArray, DeviceArray]:
    """Return the shortest `x` that minimises `|a @ x - b|`, residuals, rank and singular values.

    Singular values up to `rcond` times the largest count as zero. The residuals, which are sums of
    squares, are empty unless `a` is tall and of full rank. It computes in double precision.
    """
    device = common_device("lstsq", a=a, b=b)
    if a.ndim != 2 or b.ndim not in (1, 2) or len(a) != len(b):
        raise LinAlgError(
            f"lstsq: a has shape {a.shape} and b {b.shape}, but they must be (M, N), "
            "and (M,) or (M, K)"
        )
    dtype = promote("lstsq", device, floating_dtype(a), floating_dtype(b))
    wide = promote("lstsq", device, dtype, dtypes.float64)
    rows, columns = a.shape
    epsilon = float(np.finfo(wide).eps)
    cutoff = epsilon * max(rows, columns) if rcond is None else float(rcond)
    cutoff = cutoff if 0 < cutoff < 1 else epsilon / 2  # as LAPACK has it

    matrix = astype(a, wide, copy=False)
    sides = astype(b[:, None] if b.ndim == 1 else b, wide, copy=False)
    if sides.shape[1] == 1 and _FEW_COLUMNS < columns < rows // 2:
        # A rotation that leaves only a triangle changes neither the solution nor the residual.
        triangle = triangular_factor("lstsq", concat([matrix, sides], axis=1))
        matrix, sides = triangle[:, :columns], triangle[:, columns:]
    u, values, vh = linalg.svd(matrix, full_matrices=False)
    is_kept = values > values[:1] * cutoff
    rank = searching.count_nonzero(is_kept)
    projected = conjugate(u).mT @ sides
    x = conjugate(vh).mT @ searching.where(is_kept[:, None], projected / values[:, None], 0)

    real = real_dtype(dtype)
    if rows > columns and int(rank) == columns:
        residuals = astype(ew.square(linalg.vector_norm(sides - u @ projected, axis=0)), real)
    else:
        residuals = empty(0, dtype=real)
    x = astype(x[:, 0] if b.ndim == 1 else x, dtype, copy=False)
    return x, residuals, astype(rank, dtypes.int32), astype(values, real, copy=False)


@numpy_function
def polyfit(
    x: ArrayLike,
    y: ArrayLike,
    deg: int,
    rcond: Any = None,
    full: bool = False,
    w: ArrayLike | None = None,
    cov: bool | str = False,
) -> Any:
    """Return the coefficients, highest power first, of the polynomial that best fits the points.

    `w` weighs the residuals before they are squared. `full` adds what `lstsq` gives and `rcond`;
    otherwise `cov` adds the coefficients' covariance, and a poor fit warns with `RankWarning`.
    """
    if deg < 0:
        raise ValueError(f"polyfit: deg is {deg}, but must not be negative")
    if x.ndim != 1 or x.size == 0 or y.ndim not in (1, 2) or len(y) != len(x):
        raise TypeError(
            f"polyfit: x has shape {x.shape} and y {y.shape}, but they must be (M,), "
            "and (M,) or (M, K), with M at least 1"
        )
    if w is not None and w.shape != x.shape:
        raise TypeError(f"polyfit: w has shape {w.shape}, but must have that of x, {x.shape}")
    device, count = common_device("polyfit", x=x, y=y, w=w), int(deg) + 1
    if rcond is None:
        rcond = len(x) * np.finfo(floating_dtype(x)).eps

    # A row for each power, so that every pass is along dense memory.
    powers = empty((count, len(x)), dtype=promote("polyfit", device, x, dtypes.float64))
    powers[-1] = 1 if w is None else w
    for row in range(count - 1, 0, -1):
        powers[row - 1] = powers[row] * x
    sides = y if w is None else y * astype(w if y.ndim == 1 else w[:, None], floating_dtype(w))
    lengths = linalg.vector_norm(powers, axis=1)
    powers /= lengths[:, None]  # columns of one length make the problem better conditioned
    scaled, residuals, rank, values = lstsq(powers.mT, sides, rcond)
    coefficients = scaled / (lengths if y.ndim == 1 else lengths[:, None])
    if full:
        return coefficients, residuals, rank, values, rcond
    if int(rank) != count:
        warnings.warn("polyfit: the fit may be poorly conditioned", RankWarning, stacklevel=4)
    if not cov:
        return coefficients

    covariance = linalg.inv(powers @ powers.mT) / (lengths[:, None] * lengths)
    covariance = covariance if y.ndim == 1 else covariance[:, :, None]
    if cov == "unscaled":
        return coefficients, covariance
    if len(x) <= count:
        raise ValueError(
            f"polyfit: {len(x)} points cannot scale the covariance of {count} coefficients; "
            'give more, or cov="unscaled"'
        )
    return coefficients, covariance * (residuals / (len(x) - count))
