"""The parts of complex numbers."""

from devarray._api._apply import unary
from devarray._api._operands import as_array
from devarray._array import DeviceArray


def real(x: DeviceArray, /) -> DeviceArray:
    """Return a view of the real parts. Other dtypes are their own real parts."""
    x = as_array("real", x)
    return x._derive(x._view.component(0) if x.dtype.kind == "c" else x._view)


def imag(x: DeviceArray, /) -> DeviceArray:
    """Return a view of the imaginary parts, or zeros for a dtype that has none."""
    x = as_array("imag", x)
    return x._derive(x._view.component(1)) if x.dtype.kind == "c" else unary("imag", x)
