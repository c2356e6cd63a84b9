"""A user's script, which `scripts/test-install` runs and type-checks against an installed copy.

Its arguments are the devices that must work.
"""

import sys
from typing import assert_type

import numpy as np

import devarray as xp


@xp.fuse
def scaled(x: xp.DeviceArray, factor: float) -> xp.DeviceArray:
    return 1 + factor * xp.sqrt(x)


def check(device: xp.Device) -> None:
    keys = np.random.default_rng(0).integers(0, 50, 100_000)
    x = xp.to_device(keys, device)
    with xp.Stream(device), xp.profile() as profile:
        values, counts = xp.unique_counts(x)
        ordered = xp.sort(x, descending=True)
    assert_type(counts, xp.DeviceArray)
    assert_type(x == 3, xp.DeviceArray)
    assert_type(xp.memory.stats(device).used, int)
    assert profile.kernels[0].seconds >= 0
    assert np.array_equal(xp.to_host(ordered), np.sort(keys)[::-1])
    assert np.array_equal(counts.to_host(), np.bincount(keys))
    assert float(scaled(xp.astype(values, xp.float32), 2)[4]) == 5
    assert int(xp.sum(counts[counts > 0])) == keys.size


def check_spellings(device: xp.Device) -> None:
    """NumPy's ways of giving dtypes, shapes, scalars and indices pass the type checker too."""
    x = xp.reshape(xp.arange(np.int64(6), dtype=np.float32, device=device), [2, 3])
    flat = xp.astype(xp.reshape(xp.clip(x, 1, np.float32(4)), -1), int)
    assert xp.take(flat, [0, 5]).tolist() == [1, 4]
    assert xp.full(2, xp.max(x), dtype="int8").tolist() == [5, 5]
    assert xp.diff(flat, prepend=0).size == xp.iinfo(np.int8).bits - 2


if __name__ == "__main__":
    assert "site-packages" in xp.__file__, xp.__file__
    for name in sys.argv[1:]:
        check(xp.Device(name))
        check_spellings(xp.Device(name))
        print(f"{name}: sort and unique are right")
