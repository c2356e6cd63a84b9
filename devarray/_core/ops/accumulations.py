"""The ways to combine elements that reductions, scans and groups share."""

import numpy as np

from devarray._core.ops.dtypes import DType, Scalar, kind_of

# The row of the table of operations that each applies. NumPy's ufunc has the same name.
ROWS = {"sum": "add", "prod": "multiply", "min": "minimum", "max": "maximum"} | {
    row: row for row in ("fmin", "fmax", "bitwise_and", "bitwise_or", "bitwise_xor")
}


def identity(reduction: str, dtype: DType) -> Scalar:
    """Return the result of combining no elements, or for a search, what any element beats."""
    value: complex
    seeks_least = reduction.endswith("min")
    if reduction in ("sum", "prod"):
        value = reduction == "prod"
    elif reduction.startswith("bitwise"):
        value = ~dtype.type(0) if reduction == "bitwise_and" else 0
    elif kind_of(dtype) == "b":
        value = seeks_least
    elif kind_of(dtype) in "iu":
        value = np.iinfo(dtype).max if seeks_least else np.iinfo(dtype).min
    else:
        bound = np.nan if reduction in ("fmin", "fmax") else np.inf if seeks_least else -np.inf
        value = complex(bound, bound) if kind_of(dtype) == "c" else bound
    scalar: Scalar = dtype.type(value)
    return scalar
