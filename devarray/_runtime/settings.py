"""The default device, and whether transfers may be implicit."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from devarray._runtime.device import Device, DeviceLike

_process_default: Device | None = None
_scoped_default: ContextVar[Device | None] = ContextVar("default_device", default=None)
_implicit_transfers = ContextVar("implicit_transfers", default=False)


def get_default_device() -> Device:
    """Return the device on which arrays are created when none is named.

    That is the innermost `default_device` block's, or else the last given to
    `set_default_device`, or else `DEVARRAY_DEVICE`, or else `cpu`.
    """
    global _process_default
    if scoped := _scoped_default.get():
        return scoped
    if _process_default is None:
        try:
            _process_default = Device(os.environ.get("DEVARRAY_DEVICE", "").strip() or "cpu")
        except ValueError as error:
            raise ValueError(f"DEVARRAY_DEVICE: {error}") from None
    return _process_default


def set_default_device(device: DeviceLike, /) -> None:
    """Set the default device of every thread."""
    global _process_default
    _process_default = Device(device)


@contextmanager
def default_device(device: DeviceLike, /) -> Iterator[Device]:
    """Set the default device within a `with` block, for this thread or task alone."""
    chosen = Device(device)
    token = _scoped_default.set(chosen)
    try:
        yield chosen
    finally:
        _scoped_default.reset(token)


def device_or_default(device: DeviceLike | None) -> Device:
    return get_default_device() if device is None else Device(device)


@contextmanager
def allow_implicit_transfers() -> Iterator[None]:
    """Within a `with` block, let `np.asarray(x)` download, and NumPy operands be uploaded."""
    token = _implicit_transfers.set(True)
    try:
        yield
    finally:
        _implicit_transfers.reset(token)


def implicit_transfers_allowed() -> bool:
    return _implicit_transfers.get() or os.environ.get("DEVARRAY_IMPLICIT_TRANSFERS") == "1"
