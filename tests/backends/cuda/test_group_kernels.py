"""The kernels whose threads cooperate, briefly enough to run under `compute-sanitizer`."""

import numpy as np
import pytest

from devarray import _selftest

CHECKS = {check.name: check for check in _selftest.CHECKS}
SORTS = ("sort", "argsort", "short rows", "long rows", "few distinct", "all distinct")


@pytest.mark.parametrize("dtype", ["int64", "float32"])
@pytest.mark.parametrize("name", [*SORTS, "cumulative_sum", "masks", "matmul"])
def test_results_match_numpy(gpu, name, dtype):
    _selftest.verify(CHECKS[name], np.dtype(dtype), gpu)
