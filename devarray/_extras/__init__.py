"""What people reach for beyond the standard, composed from the namespace and the primitives.

The names below are what `DeviceArray`'s methods call. Their modules load on first use.
"""

import sys
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from devarray._extras.numpy_protocols import array_function, array_ufunc, call_method
    from devarray._extras.tokens import content_token

__all__ = ["array_function", "array_ufunc", "call_method", "content_token"]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module = "tokens" if name == "content_token" else "numpy_protocols"
    function = globals()[name] = getattr(import_module(f"{__name__}.{module}"), name)
    return function


def prepare_dask_worker() -> None:
    """Register with Dask if this may be a worker, which can be sent a chunk and nothing else."""
    if "distributed.worker" in sys.modules:
        import_module(f"{__name__}.dask_chunks")
