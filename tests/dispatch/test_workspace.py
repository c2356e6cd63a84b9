import tracemalloc

import numpy as np
import pytest

import devarray as xp
from devarray._engines.host.sorting.blocks import BLOCK
from tests.support.arrays import laid_out, random_array
from tests.support.configurations import on
from tests.support.ordering import assert_same_bits, awkward_keys, repeating, sprinkled
from tests.support.threads import host_threads

UNIQUES = [xp.unique_values, xp.unique_counts, xp.unique_inverse, xp.unique_all]
SORTS = [xp.sort, xp.argsort, xp.sort_by_key]
LONG = 140_000


def name_of(function):
    return function.__name__


def as_list(result):
    return list(result) if isinstance(result, tuple) else [result]


def check_in_workspace(function, x, **keywords):
    """Check that the least workspace gives the usual results and spares the pool the rest."""
    arguments = [x, x] if function is xp.sort_by_key else [x]
    expected = [xp.to_host(part) for part in as_list(function(*arguments, **keywords))]
    size = xp.workspace_size(function, *arguments, **keywords)
    with xp.memory.allocate(size, device=x.device) as workspace:
        workspace.write(np.full(size, 0xA5, np.uint8))
        before = xp.memory.stats(x.device).allocations
        results = as_list(function(*arguments, **keywords, workspace=workspace))
        assert xp.memory.stats(x.device).allocations - before == len(results)
    for result, wanted in zip(results, expected, strict=True):
        assert_same_bits(result, wanted)


@pytest.mark.parametrize("function", [*SORTS, *UNIQUES, xp.unique_consecutive], ids=name_of)
@pytest.mark.parametrize("dtype", [np.float32, np.complex64])
@pytest.mark.sweep(one_in=7, not_on=("opencl-gpu-shape",))
def test_only_results_come_from_the_pool(device, function, dtype):
    few = sprinkled(repeating(LONG, dtype, 50), 0.01)
    for keys in (awkward_keys(LONG, dtype), few, few[:9], few[:0]):
        check_in_workspace(function, laid_out(keys, device, "strided"))


@pytest.mark.parametrize("function", [*SORTS, xp.cumulative_sum], ids=name_of)
@pytest.mark.parametrize("shape", [(LONG, 2), (30, 40)])
@pytest.mark.sweep(one_in=3, not_on=("opencl-gpu-shape",))
def test_the_size_follows_the_axis(device, function, shape):
    x = xp.to_device(repeating(shape, np.int64, 7), device)
    for axis in (0, 1):
        check_in_workspace(function, x, axis=axis)


@pytest.mark.parametrize("size", [BLOCK, BLOCK + 1])
def test_the_size_is_enough_where_the_host_first_takes_scratch(size):
    check_in_workspace(xp.argsort, xp.to_device(repeating(size, np.float32, 5), "cpu"))


def test_cumulative_sum_is_sized_for_the_dtype_that_it_sums_in(device):
    x = xp.to_device(random_array(LONG, np.int8), device)
    check_in_workspace(xp.cumulative_sum, x, include_initial=True)
    check_in_workspace(xp.cumulative_sum, x, dtype=xp.float32)


def test_a_small_workspace_is_refused_with_the_size_needed(device):
    x = xp.empty(100, dtype=xp.int32, device=device)
    size = xp.workspace_size(xp.unique_all, x)
    with pytest.raises(ValueError, match=f"unique_all: .* only {size - 1} bytes; .* {size} bytes"):
        xp.unique_all(x, workspace=xp.memory.allocate(size - 1, device=device))


def test_a_workspace_that_holds_the_input_is_refused(device):
    workspace = xp.memory.allocate(1 << 20, device=device)
    with pytest.raises(ValueError, match="sort: the workspace holds an input"):
        xp.sort(workspace.view(xp.int32, (8,), offset=4096), workspace=workspace)


@on("opencl")
def test_a_workspace_must_be_a_live_buffer_on_the_same_device(device):
    x = xp.empty(8, dtype=xp.int32, device=device)
    with pytest.raises(ValueError, match=f"is on cpu; .* on {device}"):
        xp.sort(x, workspace=xp.memory.allocate(1 << 20, device="cpu"))
    with pytest.raises(TypeError, match="workspace is a DeviceArray"):
        xp.sort(x, workspace=x)
    freed = xp.memory.allocate(1 << 20, device=device)
    freed.free()
    with pytest.raises(ValueError, match="has been freed"):
        xp.sort(x, workspace=freed)


def test_workspace_size_checks_the_call_that_it_sizes():
    x = xp.zeros(3)
    with pytest.raises(TypeError, match="add takes no workspace; pass one of sort, argsort"):
        xp.workspace_size(xp.add, x, x)
    with pytest.raises(TypeError, match=r"for unique_values, .*'axis'"):
        xp.workspace_size(xp.unique_values, x, axis=0)
    with pytest.raises(np.exceptions.AxisError, match="sort: axis 1"):
        xp.workspace_size(xp.sort, x, axis=1)


def memory_bound(function, x):
    itemsize = x.dtype.itemsize
    return x.size * (1.1 * itemsize if function is xp.sort else 2 * itemsize + 16)


@pytest.mark.parametrize("function", [xp.sort, xp.argsort, *UNIQUES], ids=name_of)
@pytest.mark.parametrize("dtype", ["u1", "i2", "f4", "i8", "c8", "c16"])
def test_temporaries_stay_within_the_documented_bound(device, function, dtype):
    x = xp.empty(10_000_000, dtype=np.dtype(dtype), device=device)
    assert xp.workspace_size(function, x) <= memory_bound(function, x)


@on("cpu")
@pytest.mark.parametrize("function", [xp.sort, xp.argsort, xp.unique_all], ids=name_of)
@pytest.mark.parametrize("distinct", [5, 3000, 2_000_000])
def test_the_host_engine_keeps_little_outside_its_workspace(device, function, distinct):
    x = xp.to_device(sprinkled(repeating(2_000_000, np.float64, distinct), 0.001), device)
    function(x)  # so that the pool has every block cached
    tracemalloc.start()
    try:
        with host_threads(2):
            function(x)
        outside = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert outside < (0.5 if function is xp.sort else 1.25) * x.size * x.dtype.itemsize
