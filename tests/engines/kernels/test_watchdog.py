"""Long work is spread over several launches in the GPU shape, and no bit of it changes."""

import numpy as np
import pytest

from devarray._core.memory.view import Ramp
from devarray._core.ops.expression import broadcast_operands, lower, term
from devarray._engines.kernels import map as mapping
from devarray._engines.kernels import reduce, warm_up, watchdog
from devarray._engines.kernels.program import Kernel
from tests.engines.kernels.rig import Rig, cpu_shape, tiny_gpu


def normal(*shape):
    return np.random.default_rng(shape).normal(size=shape).astype("f4")


def product(rig, a, b):
    out = rig.junk((a @ b).shape, "f4")
    rig.engine.matmul(out, rig.upload(a), rig.upload(b))
    return out, a @ b


def tiled_product(rig):
    return product(rig, normal(3, 50, 40), normal(3, 40, 35))


def product_split_along_its_terms(rig):
    return product(rig, normal(17, 1500), normal(1500, 18))


def thin_product(rig):
    return product(rig, normal(700, 301), normal(301, 3))


def column_maxima(rig):
    a = normal(300, 501)
    expression, operands = lower([rig.upload(a).transposed()])
    out = rig.junk((501,), "i8")
    rig.engine.reduce("argmax", expression, out, operands)
    return out, a.argmax(0)


def map_in_place(rig):
    a, row = normal(3, 1001), normal(1001)
    out = rig.upload(a).slice(1, None, None, -1)
    expression, operands = lower([term("multiply", out, rig.upload(row))])
    rig.engine.map(expression, [out], broadcast_operands(operands, a.shape))
    return out.slice(1, None, None, -1), a * row[::-1]


def map_of_a_ramp(rig):
    out = rig.junk((5, 999), "i8")
    expression, operands = lower([term("add", Ramp(out.shape), np.int64(7))])
    rig.engine.map(expression, [out], operands)
    return out, 7 + np.arange(out.size).reshape(out.shape)


def search(rig):
    haystack, needles = np.sort(normal(100)), normal(1503)
    out = rig.junk(needles.shape, "i8")
    rig.engine.searchsorted(out, rig.upload(haystack), rig.upload(needles), False)
    return out, np.searchsorted(haystack, needles)


def forget_plans():
    mapping.plan_launch.cache_clear()
    reduce.plan_pass.cache_clear()


@pytest.fixture(autouse=True)
def own_kernels():
    with warm_up.skipped():
        yield


@pytest.fixture
def run(monkeypatch):
    """Return a function that checks some work under a bound, and gives its bytes and launches."""
    launches, launch = [], Kernel.launch
    monkeypatch.setattr(
        Kernel, "launch", lambda *call, **more: (launches.append(call), launch(*call, **more))
    )

    def run(work, rig, bound):
        monkeypatch.setattr(watchdog, "MOST_WORK", bound)
        forget_plans()
        launches.clear()
        out, expected = work(rig)
        actual = rig.context.read(out)
        np.testing.assert_allclose(actual, expected, rtol=0, atol=1e-3)
        return actual.tobytes(), len(launches)

    yield run
    forget_plans()


@pytest.mark.parametrize(
    "work",
    [
        tiled_product,
        product_split_along_its_terms,
        thin_product,
        column_maxima,
        map_in_place,
        map_of_a_ramp,
        search,
    ],
)
def test_a_lower_bound_gives_more_launches_and_the_same_bits(run, work):
    whole, few = run(work, tiny_gpu(), watchdog.MOST_WORK)
    cut, many = run(work, tiny_gpu(), 1 << 12)
    assert many > few
    assert cut == whole


def test_the_cpu_shape_is_never_cut(run):
    assert run(search, cpu_shape(), 1)[1] == 1


def test_no_task_grows_with_the_terms_of_a_broadcast_reduction(monkeypatch):
    """Nothing runs: a million rows of a million terms would take too long."""
    rig, passes = Rig("gpu", compute_units=4), []

    def record(kernel, groups, views, words):
        passes.append(np.frombuffer(words, np.int64)[4:9].tolist())  # after two seeds

    monkeypatch.setattr(Kernel, "launch", record)
    one = rig.upload(np.ones(1, "f4"))
    monkeypatch.setattr(rig.context, "empty", lambda shape, dtype: one.broadcast_to(shape))
    expression, operands = lower([one.broadcast_to((1 << 20, 1 << 20))])
    rig.engine.reduce("sum", expression, one.broadcast_to((1 << 20,)), operands)
    for _, tasks, _, chunks, splits in passes:
        assert chunks / splits <= reduce.Gpu.LONGEST_TASK
        assert tasks * chunks / splits * watchdog.ACCESS_WORK <= 4 * watchdog.MOST_WORK
    assert len(passes) > 1000
