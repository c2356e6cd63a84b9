"""What the kernels of `fft` share. `lines.h` is the other half."""

import struct
from collections.abc import Sequence
from enum import IntEnum
from typing import Any, NamedTuple

from devarray._core.memory.view import View
from devarray._core.ops.dtypes import DType, complex_dtype, float32, real_dtype
from devarray._engines.kernels.compiler import c_type


class Form(IntEnum):
    """How a line of n complex numbers is stored. lines.h has the same names."""

    COMPLEX = 0
    REAL = 1
    HERMITIAN = 2  # only the first n // 2 + 1, of which the rest are conjugates


class Lines(NamedTuple):
    """An (outer, length, inner) view as the kernels read or write it."""

    view: View
    form: Form = Form.COMPLEX
    conjugated: bool = False

    @property
    def words(self) -> tuple[int, ...]:
        parts = 1 if self.form == Form.REAL else 2
        return (*(parts * stride for stride in self.view.strides), self.form, self.conjugated)


def factors(length: int, radices: Sequence[int]) -> list[int]:
    """Return each pass's radix, or nothing if `length` has another prime factor."""
    found = []
    for radix in radices:
        while length % radix == 0:
            found.append(radix)
            length //= radix
    return (found or [1]) if length == 1 else []


def precision(dtype: DType) -> dict[str, Any]:
    """Return the defines that butterflies.h needs."""
    real = real_dtype(dtype)
    return {
        "real_t": c_type(real),
        "complex_t": c_type(complex_dtype(dtype)),
        "SINGLE_PRECISION": real == float32,
    }


def bits(value: float, dtype: DType) -> int:
    return int.from_bytes(struct.pack(f"<{real_dtype(dtype).char}", value), "little", signed=True)
