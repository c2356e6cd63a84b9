import sys

import numpy as np
import pytest

import devarray as xp
from tests.support.arrays import assert_equal
from tests.support.configurations import cuda_names, library, on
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
@pytest.mark.sweep(one_in=5)
def test_failure_at_every_allocation_leaves_no_trace(device, function, distinct, monkeypatch):
    keys = np.random.default_rng(0).integers(distinct, size=300_000, dtype=np.int32)
    whole = xp.to_device(keys, device)
    call, x = getattr(xp, function), whole[::-1]
    xp.memory.release_cached(device)  # other tests' cuFFT plans count as used until then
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


@on("opencl-cpu-shape")
@pytest.mark.parametrize("call", ["enqueue_nd_range_kernel", "enqueue_copy", "enqueue_map_buffer"])
def test_a_command_that_finds_no_memory_gets_the_cache(device, call, monkeypatch):
    cl, values = library("pyopencl"), np.arange(100, dtype=np.int32)
    x, real, refusals = xp.to_device(values, device), getattr(cl, call), []
    xp.memory.allocate(1 << 20, device).free()

    def refuse_while_cached(*arguments, **keywords):
        if xp.memory.stats(device).cached >= 1 << 20:
            refusals.append(call)
            raise cl.MemoryError("injected")
        return real(*arguments, **keywords)

    monkeypatch.setattr(cl, call, refuse_while_cached)
    assert_equal(x + x, 2 * values)
    with xp.memory.mapped(x) as view:
        assert (view == values).all()
    assert refusals == [call]


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
@pytest.mark.parametrize("use", ["x.to_host()", "xp.to_device(x, 'cpu')"])
def test_under_a_cap_on_host_memory_a_devices_cache_makes_way(use):
    script = f"""
        import resource

        SIZE = 100 << 20
        x = xp.memory.allocate(SIZE, device).view(xp.uint8, SIZE)
        x.to_host()  # starts whatever threads it takes
        xp.memory.allocate(2 * SIZE, device).free()
        with open("/proc/self/statm") as file:
            size = int(file.read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (size + SIZE // 4, resource.RLIM_INFINITY))
        print({use}.size == SIZE)
    """
    assert run_script(script, "opencl") == "True\n"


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
