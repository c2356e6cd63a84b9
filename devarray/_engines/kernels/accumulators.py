"""What the kernels of `reduce` and `scan` need to know about each way of combining elements."""

from functools import cache
from typing import Any, NamedTuple

from devarray._core.engine import Reduction
from devarray._core.ops.accumulations import ROWS, identity
from devarray._core.ops.dtypes import DType, kind_of
from devarray._engines.kernels.compiler import c_type
from devarray._engines.kernels.functions import Call
from devarray._engines.kernels.operands import seed

# The rows of the table that each macro stands for.
_MACROS = {
    **{accumulation: {"COMBINE": row} for accumulation, row in ROWS.items()},
    "argmin": {"BEATS": "less", "EQUAL": "equal"},
    "argmax": {"BEATS": "greater", "EQUAL": "equal"},
}
_COMPENSATION = {"SUBTRACT": "subtract", "EQUAL": "equal"}


class Accumulator(NamedTuple):
    calls: list[Call]
    defines: dict[str, Any]
    identity: bytes


def combining_rows(reduction: Reduction, dtype: DType) -> dict[str, str]:
    compensated = reduction == "sum" and kind_of(dtype) in "fc"
    return _MACROS[reduction] | (_COMPENSATION if compensated else {})


@cache
def accumulator(reduction: Reduction, dtype: DType) -> Accumulator:
    rows = combining_rows(reduction, dtype)
    calls = {macro: Call(row, (dtype, dtype)) for macro, row in rows.items()}
    zero = "{0, 0}" if kind_of(dtype) == "c" else "0"
    defines: dict[str, Any] = {
        "ELEMENT": c_type(dtype),
        "COMPENSATED": "SUBTRACT" in rows,
        "ZERO": zero,
    }
    defines |= {macro: call.name for macro, call in calls.items()}
    return Accumulator(list(calls.values()), defines, seed(identity(reduction, dtype)))
