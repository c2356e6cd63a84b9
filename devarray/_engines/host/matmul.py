"""The `matmul` primitive: BLAS for floats, and NumPy's own loops in threads for the rest."""

import numpy as np

from devarray._core.dtypes import HostArray
from devarray._engines.host.threads import quietly


def matmul_arrays(out: HostArray, a: HostArray, b: HostArray) -> None:
    """Multiply stacks of matrices of one dtype and batch shape."""
    quietly(np.matmul, a, b, out=out)
