"""`fuse` saves passes and memory, and never changes an answer."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import devarray as xp
from devarray._engines.kernels import warm_up
from tests.support.arrays import assert_close, assert_equal, random_array
from tests.support.configurations import on
from tests.support.memory import require_mappable
from tests.support.versions import needs_numpy


def chain(m, x, y, scale=-0.5):
    return m.sqrt(x * x + y * y) * m.exp(scale * x * x) + 1


@pytest.mark.parametrize("shape", [(70, 50), (700, 501)])
def test_a_chain_is_one_kernel_and_one_allocation(device, shape):
    a, b = random_array(shape, "f4", 1), random_array(shape[1:], "f4", 2)
    x, y = xp.to_device(a, device), xp.to_device(np.broadcast_to(b, shape), device)
    before = xp.memory.stats(device).allocations
    with xp.profile() as p:
        result = xp.fuse(chain)(xp, x, y)
    assert len(p.kernels) == 1
    assert xp.memory.stats(device).allocations == before + 1
    assert type(result) is xp.DeviceArray
    assert_close(result, chain(np, a, b), 1e-6)
    assert_close(xp.fuse(chain)(xp, x, y[0]), chain(np, a, b), 1e-6)


def test_several_results_share_a_kernel(device):
    @xp.fuse
    def both(x):
        t = x * 3
        t += 1
        return {"low": xp.where(t < 9, t, 0), "high": [xp.astype(xp.clip(t, 5), xp.int16)]}

    x = xp.arange(5, device=device)
    with xp.profile() as p:
        results = both(x)
    assert len(p.kernels) == 1
    assert_equal(results["low"], [1, 4, 7, 0, 0])
    assert_equal(results["high"][0], np.array([5, 5, 7, 10, 13], "i2"))


def test_reductions_take_no_full_size_temporary(device):
    a = random_array((1000, 300), "f4")
    x = xp.to_device(a, device)
    summarise = xp.fuse(
        lambda x: (xp.sum((x - 1) * x, axis=0), xp.argmax(-x, axis=1), xp.any(x > 9))
    )
    xp.memory.set_limit(xp.memory.stats(device).used + x.nbytes // 2, device)
    try:
        total, least, found = summarise(x)
    finally:
        xp.memory.set_limit(None, device)
    assert_close(total, ((a - 1) * a).sum(0, "f8"), 1e-5)
    assert_equal(least, a.argmin(1))
    assert not found


@on("opencl")
def test_new_shapes_and_scalars_compile_nothing(device, tmp_path, monkeypatch):
    monkeypatch.setenv("DEVARRAY_CACHE_DIR", str(tmp_path))
    fused = xp.fuse(lambda x, k: (x * k - 3) * x - k)
    first, second = (
        xp.arange(12, device=device),
        xp.reshape(xp.arange(600, device=device), (20, 30)),
    )
    with xp.profile() as cold, warm_up.skipped():
        fused(first, 2)
    with xp.profile() as warm, warm_up.skipped():
        result = fused(second.T, 5)
    assert (len(cold.compilations), len(warm.compilations)) == (1, 0)
    assert int(result[1, 0]) == -3


def test_the_body_runs_on_every_call(main_device):
    settings = {"double": False}
    fused = xp.fuse(lambda x: x * 2 if settings["double"] else x + 0)
    x = xp.arange(3, device=main_device)
    assert fused(x).tolist() == [0, 1, 2]
    settings["double"] = True
    assert fused(x).tolist() == [0, 2, 4]


STEPS = {
    "add": lambda m, p, q: p + q,
    "mix": lambda m, p, q: m.where(p > q, p - 1, q),
    "sort": lambda m, p, q: m.sort(p),
    "branch": lambda m, p, q: p + 1 if bool(m.any(p > q)) else q - 1,
    "centre": lambda m, p, q: p - m.max(q),
    "view": lambda m, p, q: p[::-1],
    "in place": lambda m, p, q: p.__iadd__(q),
    "assign": lambda m, p, q: (p.__setitem__(slice(1, 3), q[:2]), p)[1],
    "scatter": lambda m, p, q: (p.__setitem__([3, 0], 5), p)[1],
}


@settings(max_examples=150)
@given(
    st.lists(
        st.tuples(st.sampled_from(list(STEPS)), st.integers(0, 9), st.integers(0, 9)), max_size=8
    )
)
def test_any_program_gives_numpys_answer_fused(program):
    def run(m, values):
        for step, p, q in program:
            values.append(STEPS[step](m, values[p % len(values)], values[q % len(values)]))
        return values

    hosts = [random_array(4, "i8", seed) for seed in range(2)]
    ours = xp.fuse(run)(xp, [xp.to_device(host, "cpu") for host in hosts])
    for result, expected in zip(ours, run(np, hosts), strict=True):
        assert_equal(result, expected)


@pytest.mark.parametrize(
    "write",
    [
        lambda x, memory: x.__setitem__(..., 0),
        lambda x, memory: x.__imul__(0),
        lambda x, memory: xp.copyto(x, np.zeros(3, "i8")),
        lambda x, memory: memory.write(np.zeros(3, "i8")),
        lambda x, memory: memory.free(),
        lambda x, memory: xp.ExchangeBuffer.from_array(x).assign(np.zeros(3, "i8")),
        lambda x, memory: zero_through_a_mapping(x),
    ],
)
def test_changing_an_operand_evaluates_its_readers_first(main_device, write):
    memory = xp.memory.allocate(24, device=main_device)
    memory.write(np.array([1, 2, 3]))

    @xp.fuse
    def body(x):
        doubled = x * 2
        write(x, memory)
        return doubled

    assert body(memory.view(xp.int64, (3,))).tolist() == [2, 4, 6]


def in_another_thread(function, *arguments):
    with ThreadPoolExecutor(1) as threads:
        return threads.submit(function, *arguments).result()


@pytest.mark.parametrize(
    "write",
    [
        lambda x: np.fill_diagonal(x, 0),
        lambda x: np.put(x, 0, 0),
        lambda x: np.add.at(x, 0, 1),
        lambda x: np.asarray(x).fill(0),
        pytest.param(lambda x: np.from_dlpack(x).fill(0), marks=needs_numpy(">=", "2.3")),
        lambda x: in_another_thread(x.__setitem__, 0, 0),
        lambda x: in_another_thread(x.__iadd__, 1.0),
        lambda x: in_another_thread(np.fill_diagonal, x, 0),
    ],
)
def test_writes_by_numpy_and_by_other_threads_come_after_earlier_reads(write):
    x = xp.zeros((2, 2), device="cpu")
    x += 1.0  # so that the next one takes the quick path
    assert xp.fuse(lambda: (x * 2, write(x))[0] + 1)().tolist() == [[3, 3], [3, 3]]
    assert x.tolist() != [[1, 1], [1, 1]]


def test_memory_shared_beforehand_is_never_read_late(main_device):
    host = np.ones(3)
    borrowed, lent = xp.asarray(host, device="cpu"), xp.ones(3, device=main_device)
    require_mappable(main_device)
    with xp.memory.mapped(lent) as view:
        results = xp.fuse(lambda: (borrowed * 2, lent * 2, host.fill(0), view.fill(0)))()
    assert [result.tolist() for result in results[:2]] == [[2, 2, 2]] * 2


def test_another_threads_unrelated_write_leaves_the_expression_whole():
    x, other = xp.ones(3, device="cpu"), xp.ones(3, device="cpu")
    body = xp.fuse(lambda: (x * 2, in_another_thread(other.__setitem__, 0, 0))[0] + 1)
    with xp.profile() as p:
        assert body().tolist() == [3, 3, 3]
    assert "multiply+add float64" in [kernel.name.removeprefix("map ") for kernel in p.kernels]


def zero_through_a_mapping(x):
    require_mappable(x.device)
    with xp.memory.mapped(x) as host:
        host[:] = 0


def test_long_and_wide_expressions_are_cut_to_fit(main_device):
    def body(xs):
        total = xs[0]
        for number in range(1, 1200 if str(main_device) == "cpu" else 80):
            total = total + (xs[number % 30] if number < 60 else number)
        return total, *(x + 1 for x in xs)

    hosts = [random_array(6, "i8", seed) for seed in range(30)]
    ours = xp.fuse(body)([xp.to_device(host, main_device) for host in hosts])
    for result, expected in zip(ours, body(hosts), strict=True):
        assert_equal(result, expected)


def test_an_exception_leaves_escaped_arrays_whole_and_fusion_off():
    escaped, x = [], xp.arange(3, device="cpu")

    @xp.fuse
    def fails():
        escaped.append(xp.fuse(lambda: x + 1)())
        raise KeyError

    with pytest.raises(KeyError):
        fails()
    assert type(escaped[0]) is type(x + 1) is xp.DeviceArray
    assert escaped[0].tolist() == [1, 2, 3]


def test_many_results_are_all_kept():
    x = xp.zeros(2, device="cpu")
    results = xp.fuse(lambda: [x + n for n in range(200)])()
    assert [result.tolist() for result in results] == [[n, n] for n in range(200)]


def test_a_result_that_cannot_be_stored_is_refused_at_the_return():
    x = xp.zeros(3, device="cpu")
    with pytest.raises(MemoryError):
        xp.fuse(lambda: xp.broadcast_to(x, (2**50, 3)) + 1)()
    x[0] = 1
    assert xp.fuse(lambda: x + 1)().tolist() == [2, 1, 1]
