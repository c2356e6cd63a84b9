"""Checking a rig's `matmul` and `fft` against NumPy."""

import numpy as np

from tests.support.arrays import random_array


def check_matmul(rig, batch, rows, depth, columns, dtype, transposed=False):
    """Multiply small integers, whose products are exact in every dtype."""
    rng = np.random.default_rng(0)
    a = rng.integers(0, 4, (*batch, rows, depth)).astype(dtype)
    b = rng.integers(0, 4, (*batch, depth, columns)).astype(dtype)
    if a.dtype.kind == "c":
        a, b = a * (1 + 2j), b * (3 + 1j)
    last = len(batch) + 1
    views = [
        rig.upload(x.mT).move_axis(last, last - 1) if transposed else rig.upload(x) for x in (a, b)
    ]
    out = rig.junk((*batch, rows, columns), dtype)
    rig.engine.matmul(out, *views)
    rig.expect(out, a @ b)


def check_fft(rig, transform, length):
    stored = length // 2 + 1 if transform == "irfft" else length
    lines = random_array((2, stored, 3), "f4" if transform == "rfft" else "c8")
    expected = getattr(np.fft, transform)(lines, length, 1, "ortho")
    out = rig.junk(expected.shape, expected.dtype)
    rig.engine.fft(transform, out, rig.upload(lines), "ortho")
    np.testing.assert_allclose(rig.context.read(out), expected, rtol=0, atol=3e-6)
