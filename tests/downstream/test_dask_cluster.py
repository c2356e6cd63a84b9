"""Dask on a real cluster of two worker processes, on the loopback interface."""

import os
import signal
import time

import numpy as np
import pytest

import devarray as xp
from tests.support.arrays import assert_close, assert_equal, random_array
from tests.support.configurations import library, open_device

dask = library("dask")
da = library("dask.array")
distributed = library("distributed")
xd = library("devarray.dask")

CHUNK, CHUNKS = 1 << 17, 20
POOL_LIMIT = 8 << 20  # the data takes 20 MiB


@pytest.fixture(scope="module")
def client():
    with (
        # Or what moves between workers would depend on timing.
        dask.config.set({"distributed.scheduler.work-stealing": False}),
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0", "dashboard": False},
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


@pytest.fixture
def main_device(request):
    """With the scope of a session, pytest would sort these tests apart, onto two clusters."""
    return open_device(request.param)


@pytest.fixture
def name(main_device):
    if str(main_device) not in ("cpu", "opencl:0", "cuda:0"):
        pytest.skip("this configuration exists only in the test's own process")
    return str(main_device)


def skewed_data():
    """Return a Dask array that the workers generate, and its values."""
    draws = da.random.default_rng(0).standard_normal(CHUNK * CHUNKS, chunks=CHUNK)
    lazy = da.where(draws < 0.5, 0.0, draws.round(4))
    return lazy, lazy.compute(scheduler="synchronous")


@pytest.mark.sweep(one_in=2, whole_on=())
def test_a_worker_needs_only_to_be_sent_a_chunk(client, name):
    host = random_array((6, 4), "f8")
    x = xp.to_device(host, name)
    assert_close(da.from_array(x, 2).std(axis=0).compute(), host.std(axis=0), rtol=1e-12)
    future = client.submit(xp.ones, 10_000, device=name)
    distributed.wait(future)
    assert client.nbytes(summary=False)[future.key] >= 80_000
    assert client.submit(dask.tokenize.tokenize, x).result() == dask.tokenize.tokenize(x)


@pytest.mark.sweep(one_in=2, whole_on=())
def test_workers_run_dasks_algorithms_on_their_devices(client, name):
    host = random_array((4, 4), "f8") + 4 * np.eye(4)
    plain = da.from_array(host, 2)
    for function in (
        da.linalg.inv,
        lambda a: da.argtopk(a, 1),
        lambda a: da.percentile(a[0], [50]),
    ):
        result = function(xd.to_device(plain, name)).compute()
        assert result.device == xp.Device(name)
        assert_close(result, function(plain).compute(scheduler="synchronous"), rtol=1e-12)


def test_rechunking(client, name):
    host = random_array((8, 6), "f8")
    x = xd.to_device(da.from_array(host, (2, 6)), name)
    assert_equal(x.rechunk((8, 2), method="tasks").compute(), host, xp.Device(name))


@pytest.mark.sweep(one_in=2, whole_on=())
def test_more_data_than_a_devices_pool_may_hold(client, name):
    lazy, host = skewed_data()
    x = xd.to_device(lazy, name)
    client.run(xp.memory.set_limit, POOL_LIMIT, name)
    try:
        with pytest.raises(MemoryError):
            client.submit(xp.empty, host.size, device=name).result()
        result = xd.to_host(xd.sort(x)).compute()
        values, counts = dask.compute(*map(xd.to_host, xd.unique_counts(x)))
    finally:
        client.run(xp.memory.set_limit, None, name)
    np.testing.assert_array_equal(result, np.sort(host))
    np.testing.assert_array_equal((values, counts), np.unique_counts(host))
    assert all(stats.allocations for stats in client.run(xp.memory.stats, name).values())


@pytest.mark.sweep(one_in=2, whole_on=())
def test_sort_survives_a_worker_that_dies_holding_runs(client, name):
    lazy, host = skewed_data()

    def hold_back(block, block_id=None):
        if block_id == (CHUNKS - 1,):
            distributed.secede()
            distributed.Event(name).wait()
        return block

    x = xd.to_device(lazy.map_blocks(hold_back, meta=lazy._meta), name)
    future = client.compute(xd.to_host(xd.sort(x)))
    for _ in range(1200):
        held = client.has_what().items()
        if holders := [w for w, keys in held if any("run-sort" in str(key) for key in keys)]:
            break
        time.sleep(0.1)
    assert holders and not future.done()
    before = set(client.run(os.getpid).values())
    client.restart_workers(holders[:1], timeout=120)
    distributed.Event(name).set()
    np.testing.assert_array_equal(future.result(timeout=240), np.sort(host))
    assert len(before & set(client.run(os.getpid).values())) == 1


def table(name, gate=None):
    """Return keys and values, lazily and on the host. The last chunk waits for any `gate`."""

    def hold_back(block, block_id=None):
        if gate and block_id == (CHUNKS - 1,):
            distributed.secede()
            distributed.Event(gate).wait()
        return block

    draws = da.random.default_rng(1).standard_normal(CHUNK * CHUNKS, chunks=CHUNK)
    values = xd.to_device(draws.map_blocks(hold_back, meta=draws._meta), name)
    host = draws.compute(scheduler="synchronous")
    return (values * 8).astype("i8"), values, (host * 8).astype("i8"), host


def assert_grouped(results, keys, values):
    distinct, codes, counts = np.unique(keys, return_inverse=True, return_counts=True)
    assert_equal(results[0], distinct)
    assert_close(results[1], np.bincount(codes, values) / counts, rtol=1e-9)


@pytest.mark.sweep(one_in=2, whole_on=())
def test_group_by_moves_partial_results_and_not_rows(client, name):
    def received(dask_worker):
        return sum(record["total"] for record in dask_worker.transfer_incoming_log)

    keys, values, *hosts = table(name)
    groups = xd.group_by(keys)
    client.run(lambda dask_worker: dask_worker.transfer_incoming_log.clear())
    assert_grouped(dask.compute(groups.keys, groups.mean(values)), *hosts)
    moved = sum(client.run(received).values())
    assert 0 < moved < CHUNK, "one chunk of rows is eight times this"


@pytest.mark.sweep(one_in=2, whole_on=())
def test_group_by_survives_a_worker_killed_holding_partial_results(client, name):
    keys, values, *hosts = table(name, gate=f"group_by {name}")
    groups = xd.group_by(keys)
    futures = client.compute([groups.keys, groups.mean(values)])
    for _ in range(1200):
        held = client.has_what().items()
        if holders := [w for w, keys in held if any("group-by-mean" in str(key) for key in keys)]:
            break
        time.sleep(0.1)
    assert holders and not any(future.done() for future in futures)
    before = client.run(os.getpid)
    os.kill(before[holders[0]], signal.SIGKILL)  # its nanny starts another
    distributed.Event(f"group_by {name}").set()
    assert_grouped([future.result(timeout=240) for future in futures], *hosts)
    client.wait_for_workers(2, timeout=120)
    assert len(set(before.values()) & set(client.run(os.getpid).values())) == 1
