"""The host's ways to pick elements and check indices, which it chooses by their pattern."""

import numpy as np
import pytest

import devarray as xp
from devarray._engines.host.masks import write_kept


@pytest.mark.parametrize("size", [100, 20_000])
@pytest.mark.parametrize(("run", "share"), [(1, 0.5), (1, 0.999), (500, 0.5), (500, 0.03), (1, 1)])
def test_flagged_elements_are_written_whatever_their_runs(size, run, share):
    rng = np.random.default_rng(0)
    flags, source = (rng.random(size) < share).repeat(run)[:size], rng.random(2 * size)[::2]
    for given, expected in ((source, source[flags]), (7, np.flatnonzero(flags) + 7)):
        for wanted in (expected, expected[: expected.size // 2]):
            write_kept(out := np.empty_like(wanted), flags, given)
            assert np.array_equal(out, wanted)


@pytest.mark.parametrize(("dtype", "wrong"), [("i1", -101), ("i1", 100), ("u1", 255), ("i8", -101)])
def test_one_index_out_of_range_among_many_is_refused(dtype, wrong):
    indices = np.zeros(5000, dtype)
    indices[4000] = wrong
    with pytest.raises(IndexError, match=f"index {wrong} is out of range"):
        xp.zeros(100, device="cpu")[xp.to_device(indices, "cpu")]
