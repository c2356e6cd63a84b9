"""Exporting through Arrow's C interface, which `pa.array(x)` and `pl.Series(x)` ask for."""

from importlib import import_module
from typing import Any

import numpy as np

from devarray._array import DeviceArray
from devarray._core.ops.dtypes import kind_of


def to_arrow(x: DeviceArray, requested_schema: object = None) -> Any:
    """Return the capsules of a column over the memory that `np.asarray(x)` gives."""
    if x.ndim != 1 or kind_of(x.dtype) == "c":
        raise TypeError(
            f"__arrow_c_array__: the array is {x.dtype} of shape {x.shape}, but a column is real "
            "and 1-D; pass one column at a time"
        )
    if x.dtype.name == "bfloat16":
        raise TypeError(f"__arrow_c_array__: Arrow has no {x.dtype}; use astype(float32) first")
    host = np.asarray(x)
    try:
        pyarrow = import_module("pyarrow")
    except ImportError as error:
        raise ImportError("exporting to Arrow needs pyarrow; or pass x.to_host()") from error
    return pyarrow.array(host).__arrow_c_array__(requested_schema)
