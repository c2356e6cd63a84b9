import json
import time

import numpy as np
import pytest

import devarray as xp
from tests.support.configurations import on


def test_kernels_and_transfers_are_listed_with_their_bytes(device, tmp_path):
    xp.exp(xp.ones(1000, dtype=xp.float32, device=device))  # compile outside the profile
    started = time.perf_counter()
    with xp.profile() as p:
        x = xp.to_device(np.ones(1000, np.float32), device)
        xp.to_host(xp.exp(x)[:10])
    elapsed = time.perf_counter() - started
    xp.exp(x)

    (kernel,) = p.kernels
    assert (kernel.name, kernel.device, kernel.nbytes) == ("map exp float32", str(device), 8000)
    assert 0 <= kernel.seconds <= elapsed
    assert [(t.name, t.nbytes) for t in p.transfers] == [("upload", 4000), ("download", 40)]
    assert p.compilations == p.host_calls == []

    rows = str(p).splitlines()[1:]
    costs = [float(row.split()[0]) for row in rows]
    assert len(rows) == 3 and costs == sorted(costs, reverse=True)

    p.save_trace(tmp_path / "trace.json")
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    slices = [event for event in events if event["ph"] == "X"]
    assert {event["name"] for event in slices} == {"map exp float32", "upload", "download"}
    assert all(event["ts"] >= 0 and event["dur"] >= 0 for event in slices)


@on("opencl")
def test_a_decomposition_on_the_host_is_shown(device):
    x = xp.eye(3, device=device)
    with xp.profile() as p:
        xp.linalg.inv(x)
    assert [(call.name, call.device) for call in p.host_calls] == [("LAPACK inv", str(device))]


def test_profiles_nest_and_are_used_once():
    x = xp.arange(3, device="cpu")
    with xp.profile() as outer:
        with xp.profile() as inner:
            x + x
        x + x
    assert (len(outer.kernels), len(inner.kernels)) == (2, 1)
    with pytest.raises(RuntimeError, match="has been used"), inner:
        pass


def test_operations_do_not_read_back_unless_they_must(device):
    x, index = xp.ones((50, 4), device=device), xp.arange(3, device=device)
    with xp.profile() as p:
        x[x > 2] = xp.sum(xp.cumulative_sum(x * 2, axis=0))
        xp.take(x, index, axis=0, mode="clip")
    assert p.transfers == []
    if device != xp.Device("cpu"):
        for needs_a_value in (lambda: x[x > 0], lambda: x[index, index]):
            with xp.profile() as p:
                needs_a_value()
            assert len(p.transfers) == 1
