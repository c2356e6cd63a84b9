"""No kernel writes past its memory, which the pool's rounding of sizes would otherwise hide."""

import numpy as np
import pytest

import devarray as xp
from devarray._core.memory.view import View
from tests.support.arrays import random_array
from tests.support.configurations import on

GUARD_BYTES = 256
# Just short of a whole vector, run, block or tile, and on both sides of a change of algorithm.
SIZES = [1, 3, 15, 1023, 2**17 + 15]


def with_last_false(x):
    return xp.arange(x.size, device=x.device) < x.size - 1


FUNCTIONS = {
    "map": lambda x: x + x,
    "reduce": lambda x: xp.sum(xp.broadcast_to(x, (2, x.size)), axis=0),
    "scan": xp.cumulative_sum,
    "gather": lambda x: x[xp.arange(x.size, device=x.device)],
    "compact": lambda x: x[with_last_false(x)],
    "repeat": lambda x: xp.repeat(x, xp.astype(x, xp.int64) % 3 + 1),
    "sort": xp.sort,
    "argsort": xp.argsort,
    "unique_values": xp.unique_values,
    "unique_all": xp.unique_all,
    "searchsorted": lambda x: xp.searchsorted(x, x),
    "random_bits": lambda x: xp.random.default_rng(0, device=x.device).random(x.size),
    "matmul": lambda x: x[:, None] @ xp.ones((1, 3), dtype=x.dtype, device=x.device),
    "fft": xp.fft.rfft,
}


@pytest.fixture
def guards(device, monkeypatch):
    """The view after each allocation, which keeps it from being reused, and the bytes put there."""
    context, placed = device._context, []
    allocate = context.pool.allocate

    def allocate_guarded(nbytes, kind, timeline):
        storage = allocate(nbytes + GUARD_BYTES, kind, timeline)
        # Each is different, or a copy that ran over would bring the very bytes that it replaced.
        pattern = random_array(GUARD_BYTES, np.uint8, seed=len(placed))
        view = View(storage, nbytes, pattern.shape, (1,), pattern.dtype)
        context.write(view, pattern)
        placed.append((view, pattern))
        return storage

    monkeypatch.setattr(context.pool, "allocate", allocate_guarded)
    return placed


@on("opencl", "opencl-gpu-shape")
@pytest.mark.parametrize("name", FUNCTIONS)
@pytest.mark.sweep(one_in=2, whole_on=("opencl",))
def test_the_bytes_after_every_array_are_left_alone(device, guards, name):
    for size in SIZES:
        keys = np.random.default_rng(0).permutation(size).astype(np.float32)
        FUNCTIONS[name](xp.to_device(keys, device))
    assert len(guards) > len(SIZES)
    for view, pattern in guards:
        np.testing.assert_array_equal(device._context.read(view), pattern)
