"""Dask arrays whose chunks are `DeviceArray`s. Importing this registers the chunk type."""

try:
    import dask.array as _dask  # noqa: F401
except ImportError as error:
    raise ImportError("devarray.dask needs Dask: pip install 'devarray[dask]'") from error

from devarray._extras import dask_chunks as _dask_chunks  # noqa: F401
from devarray._extras.dask_arrays import sort, to_device, to_host, unique_counts

__all__ = ["sort", "to_device", "to_host", "unique_counts"]
