"""`transpose`, which xarray looks for in the namespace."""

from collections.abc import Sequence

from devarray._api._checks import as_integers
from devarray._api._operands import as_array
from devarray._api.manipulation import permute_dims
from devarray._array import DeviceArray


def transpose(a: DeviceArray, axes: Sequence[int] | None = None) -> DeviceArray:
    """Return a view with the axes in the order given, or else reversed. See `permute_dims`."""
    a = as_array("transpose", a, name="a")
    order = range(a.ndim)[::-1] if axes is None else as_integers("transpose", "axes", axes)
    return permute_dims(a, tuple(order))
