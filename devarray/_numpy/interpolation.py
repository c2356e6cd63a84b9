"""Piecewise linear interpolation."""

from typing import Any

from devarray._api import elementwise as ew
from devarray._api import utility
from devarray._api.creation import empty, full, zeros_like
from devarray._api.data_types import astype
from devarray._api.indexing import take
from devarray._api.manipulation import concat, reshape
from devarray._api.searching import searchsorted, where
from devarray._api.sorting import sort_by_key
from devarray._array import DeviceArray, as_result, wrap
from devarray._array.device_dtypes import nearest_dtype
from devarray._core.ops import dtypes
from devarray._core.ops.dtypes import kind_of
from devarray._dispatch.checks import require_kind
from devarray._dispatch.deferral import fuse
from devarray._dispatch.operands import common_device, promote
from devarray._extras.grouping.views import taken
from devarray._numpy.convention import ArrayLike, Operand, numpy_function

__all__ = ["interp"]


@numpy_function
def interp(
    x: ArrayLike,
    xp: ArrayLike,
    fp: ArrayLike,
    left: Operand = None,
    right: Operand = None,
    period: Operand = None,
) -> DeviceArray:
    """Return the values at `x` of the lines that join the points (`xp`, `fp`), with `xp` ascending.

    Beyond the ends they are `left` and `right`, by default those of the ends. With a `period`
    there are no ends, and `xp` may be in any order.
    """
    device = common_device("interp", x=x, xp=xp, fp=fp)
    if xp.ndim != 1 or xp.shape != fp.shape:
        raise ValueError(
            f"interp: xp has shape {xp.shape} and fp {fp.shape}, but both must be 1-D, and of the "
            "same length"
        )
    require_kind("interp", x.dtype, dtypes.ORDERED)
    require_kind("interp", xp.dtype, dtypes.ORDERED, "xp")
    if period is not None and period == 0:
        raise ValueError("interp: period must not be 0")
    real, dtype = (
        nearest_dtype(device, dtypes.float64),
        promote("interp", device, fp, dtypes.float64),
    )
    if x.size == 0:
        return empty(x.shape, dtype=dtype)
    if xp.size == 0:
        raise ValueError("interp: xp is empty, but needs at least one point")
    points, xp = astype(reshape(x, (x.size,)), real, copy=False), astype(xp, real, copy=False)
    fp = astype(fp, dtype, copy=False)
    if period is not None:
        period, left, right = abs(period), None, None
        points, (xp, fp) = points % period, sort_by_key(xp % period, fp)
        xp, fp = concat([xp[-1:] - period, xp, xp[:1] + period]), concat([fp[-1:], fp, fp[:1]])

    ends = [
        end if given is None else full(1, given, dtype=dtype)
        for end, given in ((fp[:1], left), (fp[-1:], right))
    ]
    segments = searchsorted(xp[1:], points, side="right")
    if kind_of(dtype) == "f":
        out = _on_segments(points, segments, xp, fp, *ends)
    else:
        out = empty(points.shape, dtype=dtype)
        for part in (ew.real, ew.imag):
            part(out)[...] = _on_segments(points, segments, xp, *map(part, (fp, *ends)))
    return as_result(reshape(out, x.shape))


@fuse
def _on_segments(
    x: DeviceArray,
    segments: DeviceArray,
    xp: DeviceArray,
    fp: DeviceArray,
    left: DeviceArray,
    right: DeviceArray,
) -> DeviceArray:
    inside = fp if xp.size == 1 else _between(x, segments, xp, fp)
    return where(x > xp[-1:], right, where(x < xp[:1], left, inside))


def _between(x: DeviceArray, segments: DeviceArray, xp: DeviceArray, fp: DeviceArray) -> Any:
    def picked(*tables: DeviceArray) -> list[DeviceArray]:
        return [wrap(x._device, taken(x._device, table._view, segments._view)) for table in tables]

    if xp.size <= x.size:  # a table of slopes pays, and usually shows that no care is needed
        slopes = utility.diff(fp) / (widths := utility.diff(xp))
        if utility.all(ew.isfinite(slopes) & ew.isfinite(widths)):
            x0, y0, slope = picked(xp, fp, concat([slopes, zeros_like(fp[:1])]))
            return slope * (x - x0) + y0
    x0, y0 = picked(xp, fp)
    x1, y1 = (take(table[1:], segments, mode="clip") for table in (xp, fp))
    slope = (y1 - y0) / (x1 - x0)
    # An infinite end makes NaN of the line from it, but perhaps not of the line from the other.
    line = slope * (x - x0) + y0
    line = where(ew.isnan(line), slope * (x - x1) + y1, line)
    line = where(ew.isnan(line) & (y0 == y1) & (x == x), y0, line)
    return where(x == x0, y0, line)
