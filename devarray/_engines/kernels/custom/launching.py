"""What both kinds of users' kernels need in order to be built and launched."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from devarray._core.backend import GroupTooLargeError, KernelLimits
from devarray._core.memory.layout import ceil_div
from devarray._core.memory.view import View
from devarray._core.ops.dtypes import DType, Scalar
from devarray._engines.kernels import walk
from devarray._engines.kernels.compiler import Compiler, c_type
from devarray._engines.kernels.custom.language.unit import Unit
from devarray._engines.kernels.operands import seed
from devarray._engines.kernels.program import Program
from devarray._engines.kernels.tuning import Cpu

Argument = View | Scalar


class Passed(NamedTuple):
    """An argument, as far as it shapes the kernel. In C the one at position `n` is `a{n}`."""

    dtype: DType
    is_array: bool
    is_written: bool


class Translation(NamedTuple):
    unit: Unit
    snippets: Mapping[str, str]


def passing(arguments: Sequence[Passed], first_seed: int) -> dict[str, str]:
    """Return the snippets that take a kernel's arguments. A scalar's bits fill two seeds."""
    snippets = dict.fromkeys(("pointers", "scalars", "parameters"), "")
    for n, (dtype, is_array, is_written) in enumerate(arguments):
        if is_array:
            declaration = f"GLOBAL {'const ' * (not is_written)}{c_type(dtype)}* a{n}, "
            snippets["pointers"] += declaration
        else:
            declaration = f"const {c_type(dtype)} a{n}, "
            snippets["scalars"] += f"UNPACK({c_type(dtype)}, a{n}, seeds + {first_seed}); "
            first_seed += 2
        snippets["parameters"] += declaration
    return snippets


def pointers_and_seeds(arguments: Sequence[Argument]) -> tuple[list[View | None], bytes]:
    pointers: list[View | None] = []
    seeds = b""
    for argument in arguments:
        if isinstance(argument, View):
            pointers.append(argument if argument.size else None)
        else:
            seeds += seed(argument)
    return pointers, seeds


def require_room(name: str, limits: KernelLimits, pointers: int, words: int) -> None:
    if (needed := 8 * (2 * pointers + words)) > limits.parameter_bytes:
        raise ValueError(
            f"{name}: its arguments and their layouts take {needed:,} bytes, and this device "
            f"allows {limits.parameter_bytes:,}; pass fewer, or arrays with fewer axes"
        )


def lanes_for(limits: KernelLimits, size: int) -> int:
    """Return the elements in a chunk: few enough to share out, since each may be much work."""
    if limits.shape == "gpu":
        return 1
    return min(Cpu.LANES, ceil_div(size, walk.most_groups(limits)))


def group_count(limits: KernelLimits, unit: Unit, chunks: int, size: int) -> int:
    """With a loop in it, even a small launch may be worth every core."""
    return walk.group_count(limits, chunks, size * (Cpu.LANES if unit.has_loops else 1))


def build(
    compiler: Compiler, file: str, name: str, translation: Translation, **options: Any
) -> Program:
    """Compile, and trace a driver's complaint back to the user's line."""
    try:
        snippets = translation.snippets
        return compiler.program(f"custom/{file}", snippets=snippets, label=name, **options)
    except GroupTooLargeError as error:
        raise ValueError(
            f"{name}: this device runs this kernel in groups of at most {error.limit} work-items"
        ) from None
    except Exception as error:  # each driver raises its own class
        if (traced := translation.unit.blame(str(error))) is None:
            raise
        raise traced from error
