"""Random numbers, generated on the device."""

from devarray._api.generator import Generator, default_rng

__all__ = ["Generator", "default_rng"]
