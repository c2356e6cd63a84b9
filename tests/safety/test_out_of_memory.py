import numpy as np
import pytest

import devarray as xp
from tests.support.arrays import assert_equal
from tests.support.configurations import cuda_names, on
from tests.support.memory import run_script, used


def fail_allocation(monkeypatch, device, number):
    """Make the pool fail from its `number`th request on, as it does when the driver is full."""
    pool = device._context.pool
    allocate, first = type(pool).allocate, pool.stats().allocations

    def refuse(nbytes, kind):
        raise MemoryError("injected")

    def allocate_or_fail(self, *arguments):
        if self is pool and pool.stats().allocations - first == number:
            pool.release_cached()
            monkeypatch.setattr(device._context.backend, "allocate", refuse)
        return allocate(self, *arguments)

    monkeypatch.setattr(type(pool), "allocate", allocate_or_fail)


@on("cpu", "opencl", "opencl-gpu-shape", *cuda_names())
@pytest.mark.parametrize("distinct", [50, 2**31 - 1])
@pytest.mark.parametrize("function", ["sort", "unique_all"])
def test_failure_at_every_allocation_leaves_no_trace(device, function, distinct, monkeypatch):
    keys = np.random.default_rng(0).integers(distinct, size=300_000, dtype=np.int32)
    whole = xp.to_device(keys, device)
    call, x = getattr(xp, function), whole[::-1]
    before, first = used(device), xp.memory.stats(device).allocations
    call(x)
    allocations = xp.memory.stats(device).allocations - first
    assert allocations > 0
    for number in range(allocations):
        with monkeypatch.context() as patch:
            fail_allocation(patch, device, number)
            with pytest.raises(MemoryError, match=f"on {device}, where .* injected"):
                call(x)
        assert xp.memory.stats(device).used == before
        assert_equal(whole, keys)
    if function == "sort":
        assert_equal(call(x), np.sort(keys))
    else:
        for result, expected in zip(call(x), np.unique_all(keys[::-1]), strict=True):
            assert_equal(result, expected)


@pytest.mark.parametrize("configuration", ["cpu", "opencl"])
def test_ten_thousand_rounds_leave_memory_flat(configuration):
    pytest.importorskip("resource")
    script = """
        import resource, sys

        rng = np.random.default_rng(0)
        keys = rng.integers(1 << 30, size=1000, dtype=np.int32)

        def rounds(count):
            for length in rng.integers(500, 1000, count):
                result = xp.sort(xp.to_device(keys[:length], device))
            assert result.tolist() == sorted(keys[:length])
            del result
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
            return xp.memory.stats(device).used, peak * (1 if sys.platform == "darwin" else 1024)

        print(*rounds(500), *rounds(10_000))
    """
    used_before, peak_before, used_after, peak_after = map(
        int, run_script(script, configuration).split()
    )
    assert used_before == used_after == 0
    assert peak_after - peak_before < 2 << 20
