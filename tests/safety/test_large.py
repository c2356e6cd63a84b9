"""Sizes beyond 32 bits. Each test needs up to about 9 GB."""

import numpy as np
import pytest

import devarray as xp
from tests.support.configurations import on

pytestmark = pytest.mark.large

SIZE = 2**31 + 1001
MARKS = {5: 9, 2**31 - 1: 200, 2**31: 3, SIZE - 1: 200}  # position: value


@pytest.fixture(autouse=True)
def give_memory_back(device):
    yield
    xp.memory.release_cached(device)


def marked(device, background):
    x = xp.full(SIZE, background, dtype=xp.uint8, device=device)
    for position, value in MARKS.items():
        x[position] = value
    return x


@on("cpu", "opencl", "opencl-gpu-shape-optimized")
def test_fill_index_and_sum(device):
    x = marked(device, 7)
    assert x[2**31 - 2 : 2**31 + 2].tolist() == [7, 200, 3, 7]
    assert xp.take(x, xp.asarray(list(MARKS), device=device)).tolist() == list(MARKS.values())
    assert int(xp.sum(x)) == 7 * (SIZE - len(MARKS)) + sum(MARKS.values())


@on("cpu", "opencl", "opencl-gpu-shape-optimized")
def test_nonzero(device):
    assert xp.nonzero(marked(device, 0))[0].tolist() == list(MARKS)


@on("cpu", "opencl")
def test_sort(device):
    result = xp.sort(marked(device, 7))
    assert result[:2].tolist() + result[-4:].tolist() == [3, 7, 7, 9, 200, 200]
    assert int(xp.min(result[1:-3])) == int(xp.max(result[1:-3])) == 7


@on("cpu", "opencl")
def test_unique_counts(device):
    values, counts = xp.unique_counts(marked(device, 7))
    assert (values.tolist(), counts.tolist()) == ([3, 7, 9, 200], [1, SIZE - 4, 1, 2])


@on("cpu", "opencl", "opencl-gpu-shape-optimized", "opencl-cpu-shape")
def test_a_transfer_above_4_gib(device):
    count, step = 2**29 + 12_345, 2**24
    if 8 * count > device._context.info.max_allocation:
        pytest.skip(f"{device} cannot allocate 4 GiB at once")
    host = np.arange(count, dtype=np.int64)
    x = xp.to_device(host, device)
    assert x[-2:].tolist() == [count - 2, count - 1]
    host.fill(-1)
    x.to_host(out=host)
    for start in range(0, count, step):
        assert (host[start : start + step] == np.arange(start, min(start + step, count))).all()
