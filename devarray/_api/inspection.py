"""The inspection API."""

from functools import lru_cache
from typing import Any

from devarray._api.data_types import isdtype
from devarray._array.device_dtypes import nearest_dtype
from devarray._core.memory.layout import MAX_DIMENSIONS
from devarray._core.ops import dtypes as _dtypes
from devarray._core.ops.dtypes import DType
from devarray._runtime.device import Device, DeviceLike, devices
from devarray._runtime.settings import device_or_default, get_default_device


@lru_cache(maxsize=64)  # scikit-learn asks at every check of its input
def _dtypes_by_name(device: Device, kind: str | tuple[str, ...] | None) -> dict[str, DType]:
    return {
        dtype.name: dtype
        for dtype in _dtypes.STANDARD
        if nearest_dtype(device, dtype) == dtype and (kind is None or isdtype(dtype, kind))
    }


class NamespaceInfo:
    """What `__array_namespace_info__` returns."""

    def capabilities(self) -> dict[str, Any]:
        """Return which optional parts of the standard are supported, on every device."""
        return {
            "boolean indexing": True,
            "data-dependent shapes": True,
            "max dimensions": MAX_DIMENSIONS,
        }

    def default_device(self) -> Device:
        """Return the device on which arrays are created when none is named."""
        return get_default_device()

    def default_dtypes(self, *, device: DeviceLike | None = None) -> dict[str, DType]:
        """Return a device's defaults, which are single precision if it has no float64."""
        target = device_or_default(device)
        return {
            "real floating": nearest_dtype(target, _dtypes.float64),
            "complex floating": nearest_dtype(target, _dtypes.complex128),
            "integral": _dtypes.int64,
            "indexing": _dtypes.int64,
        }

    def devices(self) -> tuple[Device, ...]:
        """Return every device present."""
        return devices()

    def dtypes(
        self, *, device: DeviceLike | None = None, kind: str | tuple[str, ...] | None = None
    ) -> dict[str, DType]:
        """Return a device's standard dtypes by name, all or those of `kind`. No half is one."""
        target = device_or_default(device)
        if kind is not None and not isinstance(kind, str):
            isdtype(_dtypes.bool_, kind)  # names a mistake, before the cache fails to hash it
        return dict(_dtypes_by_name(target, kind))


def __array_namespace_info__() -> NamespaceInfo:
    """Return an object that tells what devices, dtypes and capabilities there are."""
    return NamespaceInfo()
