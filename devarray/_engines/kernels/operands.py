"""How `map` and `reduce` pass operands to a kernel, and which kernel that makes it."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from math import prod
from typing import Any, NamedTuple

from devarray._core.backend import KernelLimits
from devarray._core.memory.layout import Shape, Strides
from devarray._core.memory.view import Ramp, Strided, View
from devarray._core.ops.dtypes import DType, Scalar
from devarray._core.ops.expression import Expression, Operand
from devarray._engines.kernels.program import pack
from devarray._engines.kernels.statements import Access
from devarray._engines.kernels.tuning import Cpu, Gpu
from devarray._engines.kernels.walk import GPU_LANES, USUAL_RANK, Walk

# From this many elements, a kernel is compiled for the operands' layout. Below it, one kernel
# serves every layout, since compiling costs more than staging ever would.
SPECIALIZED_FROM = 1 << 17
NO_SEED = pack(0, 0)


class Form(NamedTuple):
    """What a plan depends on in an operand or output. A scalar has no strides."""

    strides: Strides | None
    is_ramp: bool = False


_SCALAR, _form = Form(None), lru_cache(maxsize=1024)(Form)  # quicker than making a named tuple


def forms(operands: Iterable[Operand]) -> tuple[Form, ...]:
    return tuple(
        [_form(o.strides, type(o) is Ramp) if isinstance(o, Strided) else _SCALAR for o in operands]
    )


def most_lanes(limits: KernelLimits) -> int:
    return GPU_LANES if limits.shape == "gpu" else Cpu.LANES


def lanes_for(limits: KernelLimits, dtypes: Iterable[DType]) -> int:
    """Return how many lanes suit a kernel that holds an array of each dtype."""
    if limits.shape == "gpu":
        return GPU_LANES
    fitting = Cpu.CHUNK_BYTES // sum(dtype.itemsize for dtype in dtypes)
    return max(32, min(Cpu.LANES, 1 << fitting.bit_length() >> 1))


def wide_lanes(dtypes: Iterable[DType], all_forms: Sequence[Form], row: int) -> int:
    """Return how many lanes make the widest of those that are in memory one access of a GPU.

    `row` is the length of the lanes' axis. Where it is short, more lanes would only be idle.
    """
    pairs = zip(dtypes, all_forms, strict=False)
    widths = [d.itemsize for d, form in pairs if any(form.strides or ()) and not form.is_ramp]
    lanes = Gpu.ACCESS_BYTES // max(widths) if widths else GPU_LANES
    return lanes if row >= lanes else min(lanes, GPU_LANES)


def is_specialized(shape: Shape) -> bool:
    return prod(shape) >= SPECIALIZED_FROM


def least_rank(limits: KernelLimits, specialized: bool) -> int:
    """Spare axes cost a GPU instructions for every few elements, and a CPU next to nothing."""
    return 1 if specialized and limits.shape == "gpu" else USUAL_RANK


def walked_strides(
    expression: Expression, all_forms: Sequence[Form], shape: Shape, specialized: bool
) -> list[Strides | None]:
    """Return the strides to walk each by, or None for a scalar that is compiled as one.

    A lone operation takes scalars as operands of no stride, to share the kernel for two arrays.
    """
    stand_in = None if specialized or len(expression.steps) > 1 else (0,) * len(shape)
    return [stand_in if form.strides is None else form.strides for form in all_forms]


def accesses(
    limits: KernelLimits,
    all_forms: Sequence[Form],
    strides: Sequence[Strides | None],
    walk: Walk,
    specialized: bool,
) -> tuple[Access, ...]:
    lane_strides = iter(walk.layouts[:: walk.rank + 1])
    direct: dict[int, Access] = {0: "uniform", 1: "dense" if limits.shape == "cpu" else "wide"}
    if limits.shape == "cpu":
        direct |= {2: "spaced 2", 3: "spaced 3", 4: "spaced 4"}
    chosen: list[Access] = []
    for form, walked in zip(all_forms, strides, strict=True):
        if walked is None:
            chosen.append("scalar")
            continue
        access = direct.get(next(lane_strides), "staged")
        chosen.append("staged" if not specialized else "ramp" if form.is_ramp else access)
    return tuple(chosen)


def seed(value: Scalar) -> bytes:
    """Return the two words that `UNPACK` turns back into `value`."""
    octets: Any = value.tobytes() if value.itemsize == 2 else value  # bfloat16 has no buffer
    return b"".join((octets, NO_SEED))[:16]


def pointers_and_seeds(
    operands: Sequence[Operand], chosen: Sequence[Access]
) -> tuple[list[View | None], bytes]:
    pointers: list[View | None] = []
    seeds = b""
    for operand, access in zip(operands, chosen):  # noqa: B905, as a keyword is slow
        if isinstance(operand, View):
            pointers.append(operand)
            seeds += NO_SEED
            continue
        if access != "scalar":
            pointers.append(None)
        seeds += pack(operand.start, 0) if isinstance(operand, Ramp) else seed(operand)
    return pointers, seeds
