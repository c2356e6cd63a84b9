"""`all`, `any` and `diff`."""

from devarray._api.manipulation import concat
from devarray._array import ArrayOrScalar, DeviceArray
from devarray._core.memory.layout import with_extent
from devarray._core.ops import dtypes
from devarray._core.ops.dtypes import kind_of
from devarray._dispatch.checks import Axes, as_count, normalize_axes, normalize_axis
from devarray._dispatch.compute import compute
from devarray._dispatch.maps import binary
from devarray._dispatch.operands import as_array, as_operands, as_scalar, promote, strong
from devarray._dispatch.reductions import reduce_array


def all(
    x: DeviceArray, /, *, axis: Axes = None, keepdims: bool = False, out: None = None
) -> DeviceArray:
    """Return whether no element is zero, which is true of no elements."""
    _refuse_out("all", out)
    x = as_array("all", x)
    axes = normalize_axes("all", axis, x.ndim)
    return reduce_array("prod", x, axes, keepdims, dtypes.bool_)


def any(
    x: DeviceArray, /, *, axis: Axes = None, keepdims: bool = False, out: None = None
) -> DeviceArray:
    """Return whether some element is not zero."""
    _refuse_out("any", out)
    x = as_array("any", x)
    axes = normalize_axes("any", axis, x.ndim)
    return reduce_array("sum", x, axes, keepdims, dtypes.bool_)


def _refuse_out(function: str, out: object) -> None:
    """xarray passes on the `out=None` that NumPy gives it, as in its own `polyfit`."""
    if out is not None:
        raise TypeError(f"{function}: out must be None; devarray.numpy.{function} takes an array")


def diff(
    x: DeviceArray,
    /,
    n: int = 1,
    *,
    axis: int = -1,
    prepend: ArrayOrScalar | None = None,
    append: ArrayOrScalar | None = None,
) -> DeviceArray:
    """Return `n`th differences along `axis`; of bools, whether neighbours differ.

    `prepend` and `append` are joined to `x` first, and may be scalars. As in NumPy, a Python number
    counts as 64 bits wide.
    """
    given = {k: v for k, v in (("prepend", prepend), ("x", x), ("append", append)) if v is not None}
    device, pieces = as_operands("diff", **given)
    x = as_array("diff", x, device)
    if x.ndim == 0:
        raise ValueError("diff: x is 0-d, but needs an axis")
    axis, n = normalize_axis("diff", axis, x.ndim), as_count("diff", "n", n)
    if len(pieces) > 1:
        pieces = [strong(piece) for piece in pieces]
        dtype = promote("diff", device, *pieces)
        edge = with_extent(x.shape, axis, 1)
        for number, piece in enumerate(pieces):
            if not isinstance(piece, DeviceArray):
                pieces[number] = compute(device, as_scalar("diff", piece, dtype), edge)
            elif piece.ndim == 0:
                pieces[number] = compute(device, piece._view, edge)
        x = concat(pieces, axis=axis)
    elif n == 0 or x.shape[axis] == 0:
        return compute(device, x._view, x.shape)
    for _ in range(min(n, x.shape[axis])):
        later, earlier = (x._derive(x._view.slice(axis, *ends)) for ends in ((1, None), (0, -1)))
        x = binary("not_equal" if kind_of(x.dtype) == "b" else "subtract", later, earlier)
    return x
