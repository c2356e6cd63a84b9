"""Naming an array by its contents, for Dask."""

import sys
from importlib import import_module

from devarray._array import DeviceArray
from devarray._core.ops.dtypes import dtype_text, uint8
from devarray._extras.exchange import to_host


def content_token(x: DeviceArray) -> tuple[object, ...]:
    """Return what equal arrays on one device share, in any layout and in any process."""
    import hashlib  # which loads OpenSSL, and would slow every import of devarray

    if "dask.array" in sys.modules:  # the array is about to become a chunk
        import_module("devarray._export.dask_chunks")
    digest = hashlib.sha256(to_host(x).reshape(-1).view(uint8).data).hexdigest()
    return "devarray", str(x.device), dtype_text(x.dtype), x.shape, digest
