import os
import threading

import numpy as np
import pytest

import devarray as xp
from devarray._engines.host import blas_threads
from devarray._engines.host.blas_threads import SIDES, on_one_thread
from tests.support.arrays import assert_equal, random_array


@pytest.fixture
def count():
    blas = np.show_config("dicts")["Build Dependencies"]["blas"]
    is_the_wheels = blas["name"] == "scipy-openblas" and "64BIT" in blas["openblas configuration"]
    if not is_the_wheels or os.name != "posix":
        pytest.skip("NumPy has another BLAS, or hides its functions")
    get_count, set_count = blas_threads._controls()
    usual = get_count()
    set_count(2)
    yield get_count
    set_count(usual)


@pytest.fixture
def alone(monkeypatch):
    """Other tests leave threads behind."""
    monkeypatch.setattr(threading, "enumerate", lambda: [threading.current_thread()])


@pytest.mark.usefixtures("alone")
def test_the_count_is_put_back(count):
    assert [on_one_thread(count, side) for side in (25, 26, 64, 65)] == [2, 1, 1, 2]
    with pytest.raises(ZeroDivisionError):
        on_one_thread(lambda: 1 / 0, 40)
    assert count() == 2


def test_another_thread_keeps_its_count(count):
    seen = []
    thread = threading.Thread(target=lambda: seen.append(on_one_thread(count, 40)))
    thread.start()
    thread.join()
    assert seen == [2]


@pytest.mark.usefixtures("count", "alone")
def test_the_bits_are_those_of_several_threads():
    a = random_array((SIDES[-1], SIDES[-1]), "f8")
    ours = xp.linalg.eigh(xp.to_device(a, "cpu"))
    for found, expected in zip(ours, np.linalg.eigh(a), strict=True):
        assert_equal(found, expected)
