"""The standard's thirteen dtypes, the two of half precision, and the relations between them."""

from contextlib import suppress
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np

if TYPE_CHECKING:
    from numpy.typing import DTypeLike as DTypeLike
else:
    DTypeLike = np.dtype | type | str  # numpy.typing is slow to import

DType: TypeAlias = np.dtype[Any]
HostArray: TypeAlias = np.ndarray[Any, Any]
Scalar: TypeAlias = np.generic

bool_: DType = np.dtype("bool")
int8: DType = np.dtype("int8")
int16: DType = np.dtype("int16")
int32: DType = np.dtype("int32")
int64: DType = np.dtype("int64")
uint8: DType = np.dtype("uint8")
uint16: DType = np.dtype("uint16")
uint32: DType = np.dtype("uint32")
uint64: DType = np.dtype("uint64")
float16: DType = np.dtype("float16")
float32: DType = np.dtype("float32")
float64: DType = np.dtype("float64")
complex64: DType = np.dtype("complex64")
complex128: DType = np.dtype("complex128")


class Traits(NamedTuple):
    """Everything about a dtype that the rest of devarray tells apart."""

    kind: str  # NumPy's letter for it; ask `kind_of`, since NumPy's own may say less
    c_type: str  # as dialect.h names it, or math/half.h
    accumulator: DType  # what sums and products are in, unless asked otherwise
    floating: DType  # the narrowest that a mathematical function of it computes in
    real: DType  # of its parts
    single: DType  # what stands in for it on a device without float64


TRAITS = {
    bool_: Traits("b", "u8", int64, float32, bool_, bool_),
    int8: Traits("i", "i8", int64, float32, int8, int8),
    int16: Traits("i", "i16", int64, float32, int16, int16),
    int32: Traits("i", "i32", int64, float64, int32, int32),
    int64: Traits("i", "i64", int64, float64, int64, int64),
    uint8: Traits("u", "u8", uint64, float32, uint8, uint8),
    uint16: Traits("u", "u16", uint64, float32, uint16, uint16),
    uint32: Traits("u", "u32", uint64, float64, uint32, uint32),
    uint64: Traits("u", "u64", uint64, float64, uint64, uint64),
    float32: Traits("f", "f32", float32, float32, float32, float32),
    float64: Traits("f", "f64", float64, float64, float64, float32),
    complex64: Traits("c", "c64", complex64, complex64, float32, complex64),
    complex128: Traits("c", "c128", complex128, complex128, float64, complex64),
}
STANDARD = tuple(TRAITS)
TRAITS[float16] = Traits("f", "f16", float16, float16, float16, float16)  # see also `bfloat16`
UNSIGNED_OF_SIZE = {dtype.itemsize: dtype for dtype in STANDARD if TRAITS[dtype].kind == "u"}


class _Kinds(dict[DType, str]):
    def __missing__(self, dtype: DType) -> str:
        return "f" if is_bfloat16(dtype) else dtype.kind  # host data may be of any dtype


_KINDS = _Kinds({dtype: traits.kind for dtype, traits in TRAITS.items()})
kind_of = _KINDS.__getitem__

# Sets of NumPy's one-letter dtype kinds.
INTEGER = "iu"
INTEGER_OR_BOOL = "biu"
REAL = "iuf"
ORDERED = "biuf"
FLOATING = "fc"
NUMERIC = "iufc"
ANY = "biufc"
KIND_RANKS = {"b": 0, "i": 1, "u": 1, "f": 2, "c": 3}  # a cast to a lower one cuts values down

_CANONICAL = {dtype: dtype for dtype in TRAITS}
_CANONICAL |= {dtype.newbyteorder(): dtype for dtype in TRAITS}


@cache
def bfloat16() -> DType:
    """Return ml_dtypes' bfloat16. That package is optional, so it joins the tables only now."""
    try:
        dtype: DType = np.dtype(import_module("ml_dtypes").bfloat16)
    except ImportError as error:
        raise ImportError("bfloat16 needs ml_dtypes: pip install 'devarray[bfloat16]'") from error
    TRAITS[dtype] = Traits("f", "bf16", dtype, dtype, dtype, dtype)
    _KINDS[dtype], _CANONICAL[dtype] = "f", dtype
    return dtype


def is_bfloat16(dtype: DType) -> bool:
    scalar = dtype.type
    return (scalar.__name__, scalar.__module__) == ("bfloat16", "ml_dtypes") and dtype == bfloat16()


def is_half(dtype: DType) -> bool:
    return dtype.itemsize == 2 and kind_of(dtype) == "f"


def is_supported(dtype: DType) -> bool:
    """Whether a device array can have this dtype, once it is in the machine's byte order."""
    return dtype in _CANONICAL or is_bfloat16(dtype)


def numpy_dtype(dtype: Any) -> DType:
    """Do as `np.dtype`, which knows the name of bfloat16 only once ml_dtypes is imported."""
    return bfloat16() if type(dtype) is str and dtype == "bfloat16" else np.dtype(dtype)


def dtype_text(dtype: DType) -> str:
    """Return text that `numpy_dtype` reads on any machine. NumPy's own takes bfloat16 for bytes."""
    return dtype.name if is_bfloat16(dtype) else dtype.str


def as_dtype(function: str, dtype: Any) -> DType:
    """Return the supported, native-endian dtype that `dtype` names, or refuse it by name."""
    try:
        if dtype is not None:
            return _CANONICAL[np.dtype(dtype)]
    except (KeyError, TypeError, ValueError):
        with suppress(TypeError, ValueError):
            if is_bfloat16(dtype := numpy_dtype(dtype)):
                return bfloat16()
    supported = ", ".join(d.name for d in (*STANDARD, float16))
    name = f"{dtype.name} ({dtype.str})" if isinstance(dtype, np.dtype) else repr(dtype)
    raise TypeError(f"{function}: dtype {name} is not supported; use one of {supported}, bfloat16")


def float_limits(dtype: DType) -> Any:
    """Do as `np.finfo`, which before NumPy 2.4 cannot be told of bfloat16."""
    return (import_module("ml_dtypes") if is_bfloat16(dtype) else np).finfo(dtype)


def working_float(dtype: DType) -> DType:
    """Return float32 for a half, whose sums and formulas are found in that, or else `dtype`."""
    return float32 if is_half(dtype) else dtype


def real_dtype(dtype: DType) -> DType:
    """Return the dtype of a complex dtype's parts; any other dtype is its own."""
    return TRAITS[dtype].real


def complex_dtype(dtype: DType) -> DType:
    """Return the complex dtype that holds a floating one."""
    return complex128 if real_dtype(dtype) == float64 else complex64
