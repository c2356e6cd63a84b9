"""Naming an array by its contents, for Dask."""

import hashlib

from devarray._api.exchange import to_host
from devarray._array import DeviceArray


def content_token(x: DeviceArray) -> tuple[object, ...]:
    """Return what equal arrays on one device share, in any layout and in any process."""
    digest = hashlib.sha256(to_host(x).reshape(-1).data).hexdigest()
    return "devarray", str(x.device), x.dtype.str, x.shape, digest
