"""The array type and its protocols."""

from devarray._array.array import DeviceArray, wrap

__all__ = ["DeviceArray", "wrap"]
