"""Users' kernels, as they were written. This imports none of the translator."""

from dataclasses import dataclass
from typing import NamedTuple

from devarray._core.ops.dtypes import DType


class Parameter(NamedTuple):
    name: str
    type: DType | str  # the letter of a placeholder
    is_raw: bool
    is_output: bool


# Compared by identity, which is quick. Equal texts still share a program, by their translation.
@dataclass(frozen=True, eq=False)
class ElementwiseText:
    name: str
    parameters: tuple[Parameter, ...]
    defines: str  # the `#define` lines that options ask for
    preamble: str
    before: str
    operation: str
    after: str
    merges_axes: bool


@dataclass(frozen=True, eq=False)
class KernelText:
    name: str
    source: str
    defines: dict[str, str]
