"""Seeded inputs."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

DTYPES = [np.dtype(code) for code in "? i1 u1 i2 u2 i4 u4 i8 u8 f4 f8 c8 c16".split()]


def _generator() -> np.random.Generator:
    return np.random.default_rng(2025)


def random(size: int, dtype: Any) -> Array:
    """Return integers uniform over their whole range, or normal floats."""
    dtype = np.dtype(dtype)
    if dtype.kind in "fc":
        part = np.finfo(dtype).dtype
        parts: Array = _generator().standard_normal(size * dtype.itemsize // part.itemsize, part)
        return np.frombuffer(parts, dtype)
    low, high = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    return _generator().integers(low, high, size, dtype, endpoint=True)


def few_distinct(size: int, dtype: Any, distinct: int) -> Array:
    """Return draws from `distinct` random values."""
    return _generator().choice(random(distinct, dtype), size)


def as_rows(x: Any, length: int) -> Any:
    """Return as many whole rows of `length` as a vector holds, or else the vector as one row."""
    length = min(length, x.size)
    return x[: x.size - x.size % length].reshape(-1, length)


DISTRIBUTIONS: dict[str, Callable[[int, np.dtype[Any]], Array]] = {
    "random": random,
    "sorted": lambda size, dtype: np.sort(random(size, dtype)),
    "reversed": lambda size, dtype: np.sort(random(size, dtype))[::-1].copy(),
    "constant": lambda size, dtype: np.full(size, 7).astype(dtype),
    "Zipf 1.3": lambda size, dtype: _generator().zipf(1.3, size).astype(dtype),
    "0 to 99": lambda size, dtype: _generator().integers(0, 100, size).astype(dtype),
    "16 distinct": lambda size, dtype: few_distinct(size, dtype, 16),
    "2 distinct": lambda size, dtype: few_distinct(size, dtype, 2),
}
