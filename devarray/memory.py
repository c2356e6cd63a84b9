"""Raw memory, access to it from outside, and each device's pool."""

from devarray._api.buffer import Buffer
from devarray._api.memory import allocate, kinds, mapped, native, release_cached, set_limit, stats

__all__ = [
    "Buffer",
    "allocate",
    "kinds",
    "mapped",
    "native",
    "release_cached",
    "set_limit",
    "stats",
]
