"""The host's `select` and `split`, and its way round Zen 4's slow sort."""

import platform
import sys

import numpy as np
import pytest
from numpy._core._multiarray_umath import __cpu_features__

import devarray as xp
from devarray._engines.host.sorting import blocks, selection, splitting, vectorised
from tests.support.ordering import (
    DISTRIBUTIONS,
    check_sorts,
    check_uniques,
    reference_pairs,
    reference_split,
)

LONG = 2 * blocks.BLOCK + 77
needs_avx2 = pytest.mark.skipif(
    not (sys.platform == "linux" and platform.machine() == "x86_64" and __cpu_features__["AVX2"]),
    reason="only NumPy's builds for x86 Linux export the AVX2 sort",
)


def check_select(keys, places):
    pairs, nans = np.empty((len(keys), 2), keys.dtype), np.empty(len(keys), np.int64)
    with np.errstate(invalid="ignore"):
        selection.select_rows(keys, np.array(places), pairs, nans)
    np.testing.assert_array_equal(pairs, reference_pairs(keys, places))
    np.testing.assert_array_equal(nans, np.isnan(keys).sum(axis=1))


@pytest.mark.parametrize("dtype", ["f8", "u4"])
@pytest.mark.parametrize("distribution", DISTRIBUTIONS)
def test_select_and_split_over_several_blocks(distribution, dtype, monkeypatch):
    for module in (selection, splitting):
        monkeypatch.setattr(module, "_BLOCK_BYTES", 1 << 15)
    length = 2 * selection.SORTED_UP_TO + 1
    keys = DISTRIBUTIONS[distribution]((5, length), np.dtype(dtype), 0)
    check_select(keys, [0, length // 3, length // 2, length * 9 // 10, length - 1])
    for kept, descending in [(length, False), (5000, True)]:
        order = np.empty((5, kept), np.int64)
        splitting.split_rows(keys, keys[:, 9], order, True, descending)
        np.testing.assert_array_equal(
            order, reference_split(keys, keys[:, 9], descending)[:, :kept]
        )


@pytest.mark.parametrize("outlier", [-1, 2, np.nan])
def test_a_sample_that_misleads_costs_only_time(outlier):
    keys = np.random.default_rng(0).random((1, 1 << 16))
    keys[0, blocks.sample(np.arange(keys.size), 1 << 10)] = outlier
    check_select(keys, [30_000])


def test_neighbours_across_the_end_of_a_run():
    keys = np.random.default_rng(0).permutation(60_000) // 20_000
    check_select(np.tile(keys, (4, 1)), [19_998, 19_999, 20_000, 39_999])


@pytest.mark.parametrize(
    ("vendor", "family", "flags", "is_slow"),
    [
        ("AuthenticAMD", 25, "avx2 avx512f", True),
        ("AuthenticAMD", 25, "avx2", False),
        ("AuthenticAMD", 26, "avx2 avx512f", False),
        ("GenuineIntel", 6, "avx2 avx512f", False),
    ],
    ids=["Zen 4", "Zen 3", "Zen 5", "Xeon"],
)
def test_only_zen_4_is_steered_away_from_avx512(
    vendor, family, flags, is_slow, monkeypatch, tmp_path
):
    text = (
        f"processor\t: 0\nvendor_id\t: {vendor}\ncpu family\t: {family}\nflags\t\t: fpu {flags}\n"
    )
    (tmp_path / "cpuinfo").write_text(text)
    monkeypatch.setattr(vectorised, "_CPU_INFO", tmp_path / "cpuinfo")
    assert vectorised.avx512_is_slow.__wrapped__() == is_slow


@needs_avx2
@pytest.mark.parametrize("dtype", ["i4", "u4", "i8", "u8", "f4", "f8"])
def test_the_avx2_sort_is_found_and_gives_the_same_bits(dtype, monkeypatch):
    assert vectorised.avx2_routines(np.dtype(dtype)) is not None
    monkeypatch.setattr(vectorised, "avx512_is_slow", lambda: True)
    for shape in [(LONG,), (5, 1000)]:
        keys = DISTRIBUTIONS["special"](shape, np.dtype(dtype), 0)
        x = xp.to_device(keys, "cpu")
        check_sorts(x, keys)
        check_uniques(x, keys)
    numbers = np.random.default_rng(0).permutation(LONG).astype(dtype)
    assert xp.median(xp.to_device(numbers, "cpu")) == LONG // 2
