"""Random programs see the same bits, layouts and errors with deferral as without."""

import pytest

import devarray as xp
from devarray._core.memory.backlog import Backlog
from devarray._dispatch.deferral import graph, masks, writes
from tests.dispatch.random_programs import FUNCTIONS, LIGHT_FUNCTIONS, Program
from tests.support.configurations import on
from tests.support.deferral import KNOWS_TEMPORARIES, NEVER, deferring

EVERY_KIND = ["f4", "f8", "f4", "f2", "i4", "c8"]


def first_difference(seed, device, side=5, length=40, dtypes=EVERY_KIND, functions=FUNCTIONS):
    runs = []
    for least in (NEVER, 1):
        with deferring(device, least):
            runs.append(
                Program(seed, device, side, dtypes, functions + LIGHT_FUNCTIONS).run(length)
            )
    eager, deferred = runs
    different = (
        n for n, pair in enumerate(zip(eager, deferred, strict=False)) if pair[0] != pair[1]
    )
    return next(different, None if len(eager) == len(deferred) else min(map(len, runs)))


@on("cpu")
@pytest.mark.parametrize(("side", "count"), [(5, 60), (70, 20), (730, 2)])
def test_programs_on_the_host(device, side, count):
    assert [s for s in range(count) if first_difference(s, device, side) is not None] == []


@on("opencl", "opencl-gpu-shape", "opencl-strict-fine", "cuda-simulated")
@pytest.mark.parametrize("seed", range(12))
@pytest.mark.sweep(one_in=23)
def test_programs_on_kernels(device, seed):
    assert first_difference(seed, device, side=9, dtypes=["f4"], functions=[xp.exp]) is None


@on("cpu")
@pytest.mark.parametrize(
    ("owner", "name", "faulty"),
    [
        (Backlog, "before_write", lambda self, view, but=None: None),
        (Backlog, "lend", lambda self, storage: storage.lease()),
        (graph, "is_shared", lambda view: False),
        (writes, "recover", lambda *arguments: None),
        (masks, "recover", lambda *arguments: None),
    ],
    ids=["write", "export", "shared memory", "assigned value", "selected value"],
)
def test_a_missing_flush_is_noticed(device, monkeypatch, owner, name, faulty):
    if name == "recover" and not KNOWS_TEMPORARIES:
        pytest.skip("no value is taken for a temporary, so none needs recovering")
    monkeypatch.setattr(owner, name, faulty)
    assert any(first_difference(seed, device) is not None for seed in range(150))
