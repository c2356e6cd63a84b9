"""Replacing the arrays in a call's arguments, for code that only knows NumPy's."""

from collections.abc import Callable
from typing import Any

from devarray._array import DeviceArray
from devarray._array.methods import held


def replaced(value: Any, replace: Callable[[Any], Any], kind: type = DeviceArray) -> Any:
    """Replace each `kind` in nested lists, tuples and dicts. Those without any are not copied."""
    container = type(value)
    if issubclass(container, kind):
        return replace(value)
    is_named = issubclass(container, tuple) and hasattr(container, "_make")
    if container not in (list, tuple, dict) and not is_named:
        return value
    items = value.values() if container is dict else value
    if not any(issubclass(t, (kind, list, tuple, dict)) for t in set(map(type, items))):
        return value
    new = [replaced(item, replace, kind) for item in items]
    if all(after is before for after, before in zip(new, items, strict=True)):
        return value
    if container is dict:
        return dict(zip(value, new, strict=True))
    return container._make(new) if is_named else container(new)


def downloaded(x: Any) -> Any:
    """Return a device array as NumPy's, even if it is a value, and anything else as it is."""
    return x._download() if isinstance(x := held(x), DeviceArray) else x


def host_copy(x: DeviceArray) -> Any:
    """Return what NumPy would have in place of `x`: an array, or for a value, a scalar."""
    return x._download()[()] if x._is_value else x._download()


def host_number(x: Any) -> Any:
    """Return a 0-d device array as NumPy's scalar, and what is not on a device as it is."""
    return x._download()[()] if isinstance(x, DeviceArray) else x


def on_host(value: Any) -> Any:
    return replaced(value, host_copy)
