"""Which work is put off, and how much of it makes one pass."""

from functools import lru_cache
from threading import get_ident

from devarray._core.memory.view import Strided
from devarray._core.ops import dtypes
from devarray._core.ops.dtypes import kind_of
from devarray._core.ops.expression import Expression
from devarray._core.plans import MOST_PLANS
from devarray._runtime.device import NEVER, Device

# A kernel's parameters have room for this many words of operands and outputs, on a device with the
# least that OpenCL allows.
MOST_WORDS, ARRAY_WORDS, SCALAR_WORDS = 100, 9, 2
MOST_STEPS = 96  # bounds the time to compile
MOST_REDUCTIONS = 4  # in one pass
REDUCTION_SCALE = 16  # a reduction of stored elements waits for others from this many thresholds
COPY_SCALE = 4  # and a copy is put off from this many
CHEAP_STEPS = 3  # of arithmetic, which cost less to repeat than to store and load

# Below its threshold, the host puts off arithmetic whose arrays would together leave the cache.
MIDDLING, _UNCACHED_BYTES = 1 << 15, 7 << 17
_SLICE_COST = 3  # NumPy's loops over a slice of each row, in passes over dense elements

LAUNCH_ELEMENTS = 1 << 17  # a pass over so many costs about what a launch does
# An assignment by a mask is computed at every position if one in so many is chosen.
SPARSEST_LIGHT, SPARSEST_HEAVY = 16, 4

_MOVES = {"cast", "where", "real", "imag", "conj", "complex", "negative", "positive"}
_LINEAR = _MOVES | {"add", "subtract", "equal", "not_equal", "isnan", "isinf", "isfinite"}
_ARITHMETIC = _LINEAR | {
    *("multiply", "divide", "square", "abs", "sign", "signbit", "copysign", "minimum", "maximum"),
    *("less", "less_equal", "greater", "greater_equal", "floor", "ceil", "trunc", "round"),
}

# For each thread inside a fused function, the devices that it has used. Hot paths test only this.
fusing: dict[int, set[Device]] = {}


def is_asked() -> bool:
    return bool(fusing) and get_ident() in fusing


def is_large(device: Device, size: int) -> bool:
    """Whether work on so many elements is put off."""
    return size >= device._deferred_from or (size > 1 and is_asked())


def is_costly(device: Device, data: Strided) -> bool:
    """Whether an operand that is at least `MIDDLING`, though not large, is worth putting off."""
    is_sliced = len(data.shape) > 1 and data.strides[-1] == 1 and data.strides[-2] > data.shape[-1]
    cost = data.size * data.dtype.itemsize * (_SLICE_COST if is_sliced else 1)
    return cost >= _UNCACHED_BYTES and device._deferred_from != NEVER


@lru_cache(maxsize=MOST_PLANS)
def is_heavy(expression: Expression) -> bool:
    """Whether it has a step that costs far more than a load, or that a library rounds its way."""
    for operation, arguments, _ in expression.steps:
        is_complex = kind_of(expression.dtypes[arguments[-1]]) == "c"
        is_light = operation in (_LINEAR if is_complex else _ARITHMETIC)
        if not (is_light or operation.startswith(("logical", "bitwise"))):
            return True
    return False


@lru_cache(maxsize=MOST_PLANS)
def is_rounded(expression: Expression) -> bool:
    return is_heavy(expression) and any(kind_of(d) in dtypes.FLOATING for d in expression.dtypes)
