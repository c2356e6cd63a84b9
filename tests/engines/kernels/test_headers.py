"""The shared headers' arithmetic, on numbers that only billions of elements would bring to it."""

from pathlib import Path

import numpy as np

from tests.engines.kernels.rig import tiny_gpu

GROUP_SIZE = 48


def launch(kernel, *arguments):
    path = str(Path(__file__).with_name("headers.c"))
    tiny_gpu().compiler.program(path, group_size=GROUP_SIZE).launch(kernel, 1, *arguments)


def numbers_of_every_width(bits, seed):
    rng = np.random.default_rng(seed)
    return 1 + (rng.integers(1 << bits, size=GROUP_SIZE) >> rng.integers(bits, size=GROUP_SIZE))


def test_quotients_beyond_32_bits():
    rig, a, b = tiny_gpu(), numbers_of_every_width(62, 0), numbers_of_every_width(40, 1)
    out = rig.junk(a.shape, np.int64)
    launch("divide", out, rig.upload(a), rig.upload(b))
    rig.expect(out, a // b)


def test_prefix_sums_beyond_32_bits():
    rig, values = tiny_gpu(), numbers_of_every_width(46, 0)
    out = rig.junk((GROUP_SIZE + 1,), np.int64)
    launch("sum_before", out, rig.upload(values))
    rig.expect(out, np.cumulative_sum(values, include_initial=True))
