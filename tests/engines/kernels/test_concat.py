"""Small pieces share launches once such calls have recurred."""

import numpy as np
import pytest

import devarray as xp
from devarray._engines.kernels import warm_up
from devarray._engines.kernels.concat import SMALL_PIECE
from tests.support.arrays import assert_equal, laid_out, random_array

pytestmark = pytest.mark.parametrize("device", ["opencl", "opencl-gpu-shape"], indirect=True)


def launches_to_join(device, hosts, axis, layout="contiguous"):
    pieces = [laid_out(host, device, layout) for host in hosts]
    with warm_up.skipped(), xp.profile() as profile:
        joined = xp.concat(pieces, axis=axis)
    assert_equal(joined, np.concatenate(hosts, axis), device)
    return len(profile.kernels)


@pytest.mark.parametrize("dtype", ["f4", pytest.param("c16", marks=pytest.mark.sweep(one_in=6))])
@pytest.mark.parametrize("axis", [0, 1, 2])
def test_four_small_pieces_take_one_launch(device, axis, dtype):
    lengths = [3, 0, 1, 5, 0, 2, 7, 1, 4]
    shapes = [(*(2, 3, 4)[:axis], n, *(2, 3, 4)[axis + 1 :]) for n in lengths]
    hosts = [random_array(shape, dtype, seed) for seed, shape in enumerate(shapes)]
    assert [launches_to_join(device, hosts[:n], axis) for n in (1, 4, 5, 9)] == [1, 1, 1, 3]


@pytest.mark.parametrize(
    ("length", "layout", "launches"),
    [(SMALL_PIECE, "offset", 1), (SMALL_PIECE + 1, "offset", 2), (9, "strided", 2)],
)
def test_other_pieces_take_a_launch_each(device, length, layout, launches):
    hosts = [random_array(length, "f4", seed) for seed in range(2)]
    assert launches_to_join(device, hosts, 0, layout) == launches
