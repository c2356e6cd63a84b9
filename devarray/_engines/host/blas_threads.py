"""Keeping OpenBLAS's threads asleep through a small `eigh`.

It wakes them for the eigenvectors of 26 rows. They gain nothing there, and then spin for a tenth of
a second, in which our own work runs at half its speed.
"""

import ctypes
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from devarray._core.threads import is_alone
from devarray._engines.host.threads import Result

SIDES = range(26, 65)  # of the real matrices whose `eigh` has the same bits on one thread


def on_one_thread(call: Callable[[], Result], side: int) -> Result:
    """The setting is the whole process's, so it stays if another thread might call BLAS."""
    if side not in SIDES or not is_alone() or (controls := _controls()) is None:
        return call()
    get_count, set_count = controls
    usual = get_count()
    try:
        set_count(1)
        return call()
    finally:
        set_count(usual)


@cache
def _controls() -> tuple[Any, Any] | None:
    """Return the functions of the OpenBLAS in NumPy's wheels, or None if NumPy has another BLAS."""
    try:
        library = ctypes.CDLL(np.linalg._umath_linalg.__file__)
        return library.scipy_openblas_get_num_threads64_, library.scipy_openblas_set_num_threads64_
    except (AttributeError, OSError):
        return None
