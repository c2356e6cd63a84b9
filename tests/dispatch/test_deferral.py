"""Work on large arrays is put off and shares passes, within bounds, and is done when it must be."""

import gc
import operator
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor, wait

import numpy as np
import pytest

import devarray as xp
import devarray.numpy as dnp
from devarray._core.memory import backlog
from devarray._dispatch.deferral import evaluation, masks, writes
from tests.support.arrays import assert_close, assert_equal, laid_out, random_array
from tests.support.configurations import on
from tests.support.deferral import KNOWS_TEMPORARIES, NEVER, deferring, is_pending

SHAPE = (600, 500)


def large(device, seed=0, shape=SHAPE, dtype="f4"):
    host = random_array(shape, dtype, seed)
    return host, xp.to_device(host, device)


def passes(program):
    """Return the result and the kernels of a program, once it has recurred."""
    for _ in range(40):
        with xp.profile() as p:
            result = program()
        if any("+" in kernel.name for kernel in p.kernels):
            break
    return result, [kernel.name for kernel in p.kernels]


@on("cpu", "opencl")
def test_a_chain_with_slices_is_one_pass(device):
    (a, x), (b, y) = large(device), large(device, 1)
    result, kernels = passes(lambda: (x * y + 1)[1:, ::2] - x[:-1, 1::2])
    assert len(kernels) == 1
    assert_equal(result, (a * b + 1)[1:, ::2] - a[:-1, 1::2])


def test_numbers_made_into_arrays_do_not_hold_up_deferral():
    a, x = large("cpu")
    row = list(range(SHAPE[1]))
    shifted = dnp.add(x, row)
    assert is_pending(shifted)
    assert_equal(shifted, a + row)
    with xp.profile() as p:
        total = float(dnp.sum(x, where=x > 0))
    assert max(kernel.nbytes for kernel in p.kernels) < 2 * a.nbytes  # nothing is stored
    assert total == pytest.approx(a.sum(where=a > 0, dtype="f8"), rel=1e-6)


def test_the_host_puts_off_smaller_arrays_only_if_they_would_leave_the_cache():
    x = xp.ones((350, 350), dtype=xp.float64, device="cpu")
    narrow, few = xp.astype(x, xp.float32), x[:100]
    assert [is_pending(a + a) for a in (x, narrow, narrow[:, 1:], few[:, 1:])] == [1, 0, 1, 0]
    with deferring(x.device, NEVER):
        assert not is_pending(2 * x)
    assert_equal(2 * narrow[:, 1:] - 1, np.ones((350, 349), "f4"))


@on("cpu", "opencl")
def test_a_copy_that_is_only_read_or_updated_takes_no_pass(device):
    a, x = large(device, shape=(1100, 1000))
    with xp.profile() as p:
        y = xp.asarray(x, copy=True)
        y -= 1
    assert len(p.kernels) == 1
    y = xp.asarray(x, copy=True)
    assert float(xp.sum(y)) == float(xp.sum(x)) and is_pending(y)
    x[0, 0] = 7
    assert_equal(y, a)
    assert not is_pending(xp.asarray(x[:, :400], copy=True))


@on("cpu", "opencl")
def test_probing_an_element_computes_no_others(device):
    a, x = large(device, shape=(1100, 1000))
    line = xp.reshape((x * 2).T, (-1,))
    assert line[1101].item() == a[1, 1] * 2 and is_pending(line)
    assert [line[n].item() for n in range(9)] == (a[:9, 0] * 2).tolist()
    assert not is_pending(line)
    assert_equal(line, (a * 2).T.ravel())


@on("cpu", "opencl")
def test_an_assignment_is_part_of_the_pass(device):
    (a, x), (b, y) = large(device), large(device, 1)

    def relax():
        y[1:-1] = (x[2:] + x[:-2]) * 0.5

    before = xp.memory.stats(device).allocations
    with deferring(device):
        xp.fuse(relax)()
    assert xp.memory.stats(device).allocations == before
    assert len(passes(relax)[1]) == 1
    b[1:-1] = (a[2:] + a[:-2]) * 0.5
    assert_equal(y, b)


@on("cpu", "opencl")
def test_an_array_is_replaced_by_a_function_of_itself_in_one_pass(device):
    a, x = large(device)

    def step():
        x[1:] = (x[1:] + 1) * 0.5

    with xp.profile() as p:
        xp.fuse(step)()
    a[1:] = (a[1:] + 1) * 0.5
    assert len(p.kernels) == (1 if KNOWS_TEMPORARIES else 2)
    assert_equal(x, a)


@on("cpu")
def test_a_result_that_reads_its_own_row_sees_it_as_it_was(device):
    a, x = large(device, shape=(900, 900))
    for m, y in ((np, a), (xp, x)):
        y[:] = m.minimum(y, y[:, 7, None] + y[7])
    assert_equal(x, a)


@on("cpu")
def test_a_value_that_only_c_code_holds_outlasts_its_assignment(device):
    a, x = large(device)
    mask = x > 0
    for key, chosen in ((..., ...), (mask, a > 0)):
        expected, held = a[chosen] * 2, (x, key, x[key] * 2)
        operator.setitem(*held)
        a[chosen] = expected
        assert_equal(x, a)
        x += 1
        a += 1
        assert_equal(held[2], expected)


@on("cpu")
def test_a_value_that_only_its_view_holds_outlasts_its_assignment(device):
    a, x = large(device)
    for key, chosen in ((..., ...), (x > 0, a > 0)):
        part = (x[key] * 2)[1:]
        x.__setitem__(key, part.base)
        a[chosen] *= 2
        assert_equal(x, a)
        assert_equal(part, a[chosen][1:])


MASKED_WRITES = {
    "scalar": lambda x, mask, y: operator.setitem(x, mask, 2),
    "selection": lambda x, mask, y: operator.setitem(x, mask, y[mask] * 2),
    "copyto": lambda x, mask, y: dnp.copyto(x, y.astype("f8") * 2, where=mask),
    "ufunc": lambda x, mask, y: dnp.add(y, y, out=x, where=mask),
}


@on("cpu")
@pytest.mark.parametrize("write", MASKED_WRITES.values(), ids=MASKED_WRITES)
@pytest.mark.parametrize("size", [100, 300_000])
@pytest.mark.parametrize("other", ["thread", "process"])
def test_a_masked_write_leaves_the_other_elements_to_others(device, write, size, other):
    chosen, host = np.random.default_rng(0).random(size) < 0.5, np.zeros(size, "f4")
    x = xp.asarray(host, device=device, copy=other == "thread")
    mask, y = xp.to_device(chosen, device), xp.ones(size, dtype="f4", device=device)
    with ThreadPoolExecutor(1) as threads, xp.profile() as p:
        if other == "thread":
            threads.submit(int)  # which then stays, idle
        write(x, mask, y)
    assert not any("where" in kernel.name for kernel in p.kernels)  # which stores every element
    assert_equal(x, np.where(chosen, np.float32(2), 0))


@on("cpu")
def test_threads_that_assign_by_disjoint_masks_lose_nothing(device):
    mask = xp.to_device(np.random.default_rng(0).random(1 << 21) < 0.5, device)
    both, start = [mask, xp.to_device(~mask.to_host(), device)], threading.Barrier(2)

    def fill(x, own):
        start.wait()
        x[own] = 2

    with ThreadPoolExecutor(2) as threads:
        for _ in range(5):
            x = xp.zeros(mask.shape, device=device)
            list(threads.map(fill, [x, x], both))
            assert xp.all(x == 2)


@on("cpu")
def test_windows_that_overlap_are_not_updated_twice(device):
    a, x = large(device, shape=300_000)
    for m, y in ((np, a), (dnp, x)):
        windows = m.lib.stride_tricks.as_strided(y, (2, y.size - 1), (4, 4))
        windows[:] = windows * 2
    assert_equal(x, a)


@on("cpu", "opencl")
@pytest.mark.parametrize(("least", "is_one_map"), [(0, KNOWS_TEMPORARIES), (2, False)])
def test_an_assignment_by_a_dense_mask_is_one_map(device, least, is_one_map, monkeypatch):
    monkeypatch.setattr(masks, "is_alone", lambda: True)  # a test runner may have threads
    a, b = (np.random.default_rng(seed).standard_normal(SHAPE, "f4") for seed in (0, 1))
    a[0, :3] = np.nan, -0.0, np.inf
    x, y, mask = (xp.to_device(host, device) for host in (a, b, b > least))

    def step():
        x[mask] = x[mask] * 2 + y[mask]

    with xp.profile() as p:
        xp.fuse(step)()
    names = [kernel.name for kernel in p.kernels]
    assert any("scatter" in name for name in names) != is_one_map
    assert sum(name.startswith("count") for name in names) <= 2 - is_one_map
    a[b > least] = a[b > least] * 2 + b[b > least]
    assert x.to_host().tobytes() == a.tobytes()


@on("cpu")
def test_softmax_computes_its_exponentials_once(device):
    a, x = large(device)

    def softmax(m, x):
        e = m.exp(x - m.max(x, axis=1, keepdims=True))
        return e / m.sum(e, axis=1, keepdims=True)

    result, kernels = passes(lambda: softmax(xp, x))
    assert sum("exp" in name for name in kernels) == 1
    assert len(kernels) == 4
    assert_close(result, softmax(np, a), 1e-5)


@on("cpu")
def test_updates_of_a_pending_array_join_it_and_reach_its_views(device):
    a, x = large(device)

    def accumulate():
        total = x * 2
        total += x
        total *= 3
        return total

    result, kernels = passes(accumulate)
    assert len(kernels) == 1
    assert_equal(result, (a * 2 + a) * 3)
    total = x * 2
    row = total[3]
    total += 1
    row *= 2
    assert row.base is total
    assert_equal(total[3], (a[3] * 2 + 1) * 2)


@on("opencl")
def test_a_fused_kernel_waits_until_its_expression_recurs(device, tmp_path, monkeypatch):
    _, x = large(device, shape=(2048, 2048), dtype="i1")
    monkeypatch.setenv("DEVARRAY_CACHE_DIR", str(tmp_path))
    counts = []
    for _ in range(3):
        with xp.profile() as p:
            result = x * x * x - x
        counts.append(len(p.kernels))
    assert counts == [3, 1, 1]
    assert not is_pending(result)


_SUMS = [
    ((700, 900), None, "contiguous"),
    ((700, 900), 1, "offset"),
    ((700, 900), 0, "transposed"),
    ((40_000, 40), 0, "contiguous"),
    ((40, 40_000), 0, "offset"),
    ((3000, 8, 50), 2, "offset"),
    ((90, 100, 130), (0, 2), "strided"),
    ((1_300_000,), None, "reversed"),
]


@pytest.mark.parametrize(("shape", "axis", "layout"), _SUMS)
@on("cpu", "opencl", "opencl-gpu-shape")
@pytest.mark.sweep(one_in=8)
def test_a_fused_sum_has_the_bits_of_the_stored_one(device, shape, axis, layout):
    x = laid_out(random_array(shape, "f4"), device, layout)
    _, row = large(device, 1, shape[-1:])
    for terms in (lambda: x * x, lambda: xp.where(x > row, x * x + row, (x - row) * 3 - x)):
        with deferring(device, NEVER):
            stored = xp.sum(terms(), axis=axis)
        assert_equal(xp.fuse(lambda: xp.sum(terms(), axis=axis))(), xp.to_host(stored))  # noqa: B023


@on("opencl")
def test_a_weighted_sum_down_long_columns_stores_no_products(device):
    (_, x), (_, w) = large(device, shape=(700, 3000)), large(device, 1, (700, 1))
    with deferring(device, NEVER):
        stored = xp.to_host(xp.sum(x * w, axis=0))
    with xp.profile() as p:
        fused = xp.fuse(lambda: xp.sum(x * w, axis=0))()
    assert not any(kernel.name.startswith("map") for kernel in p.kernels)
    assert_equal(fused, stored)


@pytest.mark.parametrize(
    ("shape", "axis"), [((1_100_001,), None), ((1100, 1003), 0), ((1100, 1003), 1)]
)
@on("opencl", "opencl-gpu-shape", "cuda-simulated")
@pytest.mark.sweep(one_in=9)
def test_several_reductions_share_a_pass_and_keep_their_bits(device, shape, axis):
    _, x = large(device, shape=shape)

    def summary():
        return [xp.max(x, axis=axis), xp.mean(x, axis=axis), xp.sum(x * x, axis=axis)]

    with deferring(device, NEVER):
        expected = [xp.to_host(result) for result in summary()]
    with xp.profile() as p:
        results = xp.fuse(summary)()
    assert sum(kernel.nbytes >= x.nbytes for kernel in p.kernels) == 1
    for result, alone in zip(results, expected, strict=True):
        assert_equal(result, alone)


@on("cpu")
@pytest.mark.parametrize("function", [xp.isnan, xp.signbit, xp.exp, xp.tan])
@pytest.mark.parametrize("size", [64, 300_000])
def test_a_scattered_target_gets_the_bits_of_a_dense_one(device, function, size):
    x = xp.log(large(device, shape=size)[1])
    dense = xp.to_host(function(x))
    for step in (3, -1):
        out = xp.zeros(size * abs(step), dtype=dense.dtype, device=device)[::step]
        out[...] = function(x)
        assert_equal(out, dense)
        out[...] = 0
        assert_equal(getattr(np, function.__name__)(x, out=out), dense)


@on("cpu")
def test_mistakes_are_raised_at_the_call(device):
    with xp.memory.allocate(4 << 20, device) as buffer:
        freed = buffer.view("f4", SHAPE)
    pending = large(device)[1] * 2
    for mistake, error in [
        (lambda: pending + freed, ValueError),
        (lambda: pending + pending[:7], ValueError),
        (lambda: pending & pending, TypeError),
        (lambda: pending[600], IndexError),
        (lambda: xp.sum(pending, axis=2), ValueError),
        (lambda: xp.astype(pending, "i1") + 300, OverflowError),
        (lambda: xp.broadcast_to(pending[0], (2**40, 500)) + 1, MemoryError),
    ]:
        with pytest.raises(error):
            mistake()
    device.synchronize()


@on("cpu", "opencl")
def test_running_out_of_memory_leaves_the_array_pending_and_its_input_unwritten(device):
    a, x = large(device)
    gc.collect()
    xp.memory.set_limit(xp.memory.stats(device).used, device)
    try:
        doubled = x + x
        for need in (doubled.to_host, device.synchronize, lambda: x.fill(0)):
            with pytest.raises(MemoryError):
                need()
    finally:
        xp.memory.set_limit(None, device)
    assert_equal(doubled, a + a)
    assert_equal(x, a)


@on("cpu")
def test_dropped_inputs_make_way_for_a_new_array(device):
    size = 1 << 20
    xp.memory.set_limit(xp.memory.stats(device).used + 6 * size, device)
    try:
        total = xp.sum(xp.ones(size, dtype="f4", device=device) * 2)
        assert is_pending(total)
        assert xp.ones(size, dtype="f4", device=device).size == size
    finally:
        xp.memory.set_limit(None, device)
    assert total == 2 * size


@on("cpu")
@pytest.mark.parametrize("keeps", ["sums", "total", "results"])
def test_a_loop_keeps_few_dropped_inputs_alive(device, keeps):
    size, pool = 1 << 21, device._context.pool
    start, most, kept, total = xp.memory.stats(device).used, 0, [], 0
    for number in range(20):
        fresh = xp.full(size, number, dtype="f4", device=device)
        if keeps == "total":
            total = total + fresh
        else:
            kept.append(xp.sum(fresh * 2) if keeps == "sums" else fresh > 3)
        most = max(most, pool.stats().used - start)
    results = size * len(kept) if keeps == "results" else 4 * size
    assert most <= results + backlog.SPARE_BYTES + 3 * fresh.nbytes


@on("cpu")
def test_inputs_dropped_together_go_before_their_successors_come(device):
    def batch():
        return [xp.ones(1 << 20, dtype="f4", device=device) for _ in range(12)]

    arrays = batch()
    totals = [xp.sum(x * 2) for x in arrays]
    del arrays
    arrays = batch()
    assert 0 < sum(map(is_pending, totals)) * arrays[0].nbytes <= backlog.SPARE_BYTES
    assert [float(total) for total in totals] == [2 << 20] * 12


@on("cpu")
def test_copies_of_copies_do_not_pile_up(device):
    x = xp.arange(8.0, device=device)
    with deferring(device):
        for _ in range(sys.getrecursionlimit()):
            x = x.copy()
    assert x.tolist() == list(range(8))


@on("cpu")
def test_the_backlog_is_bounded_and_forgets_what_is_dropped(device):
    x, work = xp.ones(4, device=device), device._context.backlog.work
    with deferring(device):
        results = [x + n for n in range(200)]
        assert 0 < len(work) <= backlog.MOST_WORK
    assert [float(result[0]) for result in results[:150]] == [n + 1 for n in range(150)]
    del results
    assert not work


@on("opencl")
def test_work_runs_on_the_stream_that_asked_for_it(device):
    (_, x), first, second = large(device), xp.Stream(device), xp.Stream(device)
    with first:
        one = x + x
    with second:
        other = x + x
    first.record()
    assert (is_pending(one), is_pending(other)) == (False, True)
    assert other._view.storage.block.writer is second._timeline
    with second:
        last = x + x
    second.synchronize()
    assert not is_pending(last)


@on("cpu")
def test_an_interrupted_evaluation_can_be_made_again(device, monkeypatch):
    a, x = large(device)
    result = x * 2 + 1

    def interrupted(*arguments):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(device._engine, "map", interrupted)
        with pytest.raises(KeyboardInterrupt):
            x[...] = 0
    assert_equal(x, a)
    assert_equal(result, a * 2 + 1)


@on("cpu")
def test_an_evaluation_that_a_write_overtakes_is_dropped(device, monkeypatch):
    a, x = large(device)
    doubled = x * 2
    result, usual = doubled + 1, evaluation._map

    def overtaken(*arguments):
        monkeypatch.undo()
        thread = threading.Thread(target=lambda: (doubled._view, x.fill(0)))
        thread.start()
        thread.join()
        return usual(*arguments)

    monkeypatch.setattr(evaluation, "_map", overtaken)
    assert_equal(result, a * 2 + 1)


@on("cpu")
def test_a_write_waits_for_an_update_that_is_reading_its_memory(device, monkeypatch):
    (a, x), (b, y) = large(device), large(device, 1)
    usual = writes.overwrite

    def write_in_the_middle(*arguments):
        monkeypatch.undo()
        wait([threads.submit(x.fill, 0)], timeout=0.1)
        usual(*arguments)

    monkeypatch.setattr(writes, "overwrite", write_in_the_middle)
    with ThreadPoolExecutor(1) as threads:
        y += x * 2
    assert_equal(y, b + a * 2)
    assert not xp.any(x)


@on("cpu")
def test_threads_that_use_results_never_see_later_writes_to_the_input(device):
    x, interval = xp.zeros(2000, device=device), sys.getswitchinterval()

    def check(number, doubled):
        total = xp.ones(2000, device=device)
        total += doubled * 2
        return [float(xp.max(r)) - 4 * number for r in (total, doubled[1:] + doubled[:-1] + 1)]

    sys.setswitchinterval(1e-5)
    try:
        with deferring(device), ThreadPoolExecutor(3) as threads:
            futures = []
            for number in range(300):
                futures += [threads.submit(check, number, x * 2) for _ in range(2)]
                x += 1
    finally:
        sys.setswitchinterval(interval)
    assert all(future.result() == [1, 1] for future in futures)


@on("cpu", "opencl", "opencl-gpu-shape")
def test_reading_an_element_launches_nothing(device):
    x = xp.to_device(np.arange(100.0), device)
    with xp.profile() as p:
        assert [float(x[n]) for n in range(100)] == list(range(100))
    assert not p.kernels
    kept = x[3]
    with xp.profile() as p:
        x[3] = x[5]
    assert len(p.kernels) <= 2
    assert (float(kept), float(x[3])) == (3, 5)


@on("cpu", "opencl")
def test_a_loop_of_element_writes_soon_launches_nothing(device):
    x = xp.zeros((300, 300), device=device)
    zero = xp.asarray(0.0, device=device)
    if x._view.storage.block.allocation.host is None:
        pytest.skip("the host cannot touch this device's memory")
    with xp.profile() as p:
        for n in range(300):
            x[n, n] = n
            x[n, 0] = zero
            x[0, n] = x[n, n]
    assert len(p.kernels) <= 60
    assert xp.sum(x) == 2 * sum(range(300))


@on("opencl-strict-fine")
def test_the_host_touches_an_element_only_after_the_work_before_it(device):
    x = xp.zeros(3, dtype="f4", device=device)
    device.synchronize()
    x += 1
    first = x[0]
    x[1] = 5
    assert (float(first), x.tolist()) == (1, [1, 5, 1])


def test_the_environment_can_turn_deferral_off(monkeypatch):
    monkeypatch.setenv("DEVARRAY_AUTO_FUSE", "0")
    script = (
        "import devarray as xp\nx = xp.ones(1 << 20)\n"
        "with xp.profile() as p: x * 2 + 1\nprint(len(p.kernels))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "2"


def test_masked_arrays_do_not_take_a_private_slot_for_their_own():
    x = xp.ones(2, device="cpu")
    assert np.ma.getdata(x).tolist() == [1, 1]
    assert (np.ma.array([1.0, 2.0], mask=[False, True]) * x).tolist() == [1, None]
