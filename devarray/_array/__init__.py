"""The array type and its protocols."""

from devarray._array.array import ArrayOrScalar, DeviceArray, wrap

__all__ = ["ArrayOrScalar", "DeviceArray", "wrap"]
