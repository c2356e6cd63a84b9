"""The folder of compiled kernels stays within its size."""

import os
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import pytest

from devarray._engines.kernels import cache


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """Room for three entries of 1,000 bytes."""
    monkeypatch.setenv("DEVARRAY_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(cache, "MOST_BYTES", 3500)
    monkeypatch.setattr(cache, "_room", 0)
    return tmp_path


def test_the_entry_used_longest_ago_goes_and_other_files_stay(folder):
    (folder / "notes.bin").write_bytes(bytes(9000))
    os.utime(folder / "notes.bin", (0, 0))
    for age, name in enumerate("abc", start=1):
        cache.store(name, bytes(1000))
        os.utime(cache._path(name), (age, age))
    cache.load("a")
    cache.store("d", bytes(1000))
    assert [name for name in "abcd" if cache.load(name)] == ["a", "c", "d"]
    assert (folder / "notes.bin").exists()


def test_small_entries_never_overfill_a_folder_that_is_seldom_measured(folder, monkeypatch):
    monkeypatch.setattr(cache, "MOST_BYTES", 64_000)
    with mock.patch.object(cache, "_trim", wraps=cache._trim) as trim:
        for number in range(250):
            cache.store(str(number), bytes(268))
            assert sum(entry.stat().st_size for entry in os.scandir(folder)) <= cache.MOST_BYTES
    assert trim.call_count < 70 and cache.load("0") is None


def test_writers_that_trim_at_once_see_whole_entries_or_none(folder):
    def churn(number):
        content = bytes([number % 7]) * 1000
        cache.store(str(number % 7), content)
        return cache.load(str(number % 7)) in (None, content)

    with ThreadPoolExecutor(4) as threads:
        assert all(threads.map(churn, range(200)))
    cache.store("last", bytes(1000))
    assert sum(path.stat().st_size for path in folder.iterdir()) <= cache.MOST_BYTES
