"""NumPy's unstable vectorised sort and partition, in the form that suits the processor.

NumPy's AVX-512 forms move every key with a compressing store, which AMD's Zen 4 runs in microcode:
there they take several times as long as the AVX2 forms. Python has no way to choose for one call,
but NumPy's Linux builds export each form as a C++ function. On a Zen 4 the AVX2 ones are called
directly, which changes nothing for other users of NumPy.

Those functions are not NumPy's public interface. A C++ name spells out the parameters' types, so a
function that has changed is not found, and one that is found must first give a known answer.
"""

import ctypes
from collections.abc import Callable
from functools import cache, partial
from importlib import import_module
from itertools import product
from typing import NamedTuple

import numpy as np

from devarray._core.ops.dtypes import DType, HostArray

NETWORK_BYTES = 2048
"""NumPy's AVX-512 sort takes rows up to this size in registers, without a compressing store."""

_CPU_INFO = "/proc/cpuinfo"
_ZEN_3_AND_4 = {"vendor_id": "AuthenticAMD", "cpu family": "25"}
_AVX2_NAMES = ("X86_V3", "AVX2")  # from NumPy 2.4, and before
_CPP_LETTERS = {np.dtype(code): c for code, c in zip("iIlLfd", "ijlmfd", strict=True)}


class _Routines(NamedTuple):
    sort: Callable[[int, int], None]  # address, length
    partition: Callable[[int, int, int], None]  # address, length, rank


def sort(keys: HostArray) -> None:
    """Sort each row of real keys in place. Zeros and NaNs may lose their bits."""
    length = keys.shape[-1]
    row_bytes = length * keys.itemsize
    if row_bytes > NETWORK_BYTES and (avx2 := _routines_for(keys)):
        first = keys.ctypes.data
        for address in range(first, first + keys.nbytes, row_bytes):
            avx2.sort(address, length)
    else:
        keys.sort()


def partition(keys: HostArray, rank: int) -> None:
    """Partition 1-D real keys in place, around the one that belongs at `rank`."""
    if 0 <= rank < keys.size and (avx2 := _routines_for(keys)):
        avx2.partition(keys.ctypes.data, keys.size, rank)
    else:
        keys.partition(rank)


def _routines_for(keys: HostArray) -> _Routines | None:
    return avx2_routines(keys.dtype) if avx512_is_slow() and keys.flags.carray else None


@cache
def avx512_is_slow() -> bool:
    """Tell whether this is a Zen 4: of AMD's family 19h, only that has AVX-512."""
    try:
        with open(_CPU_INFO) as file:  # pathlib would add 3% to the import
            first_processor = file.read(1 << 14).partition("\n\n")[0]
    except OSError:
        return False
    lines = (line.partition(":") for line in first_processor.splitlines())
    facts = {name.strip(): value.strip() for name, _, value in lines}
    has_both = {"avx2", "avx512f"} <= set(facts.get("flags", "").split())
    return has_both and _ZEN_3_AND_4.items() <= facts.items()


@cache
def avx2_routines(dtype: DType) -> _Routines | None:
    """Return NumPy's AVX2 functions for a dtype, if it exports them. The processor has AVX2."""
    if dtype not in _CPP_LETTERS:
        return None
    sort, partition = _exported("QSort", dtype, "l"), _exported("QSelect", dtype, "ll")
    if sort is None or partition is None:
        return None
    shuffled = np.arange(1000) * 7 % 1000
    keys, spare = shuffled.astype(dtype), np.tile(shuffled, 2).astype(dtype)
    sort(keys.ctypes.data, keys.size)
    partition(spare.ctypes.data, 1000, 300)
    is_right = np.array_equal(keys, np.arange(1000)) and spare[:300].max() + 1 == spare[300] == 300
    return _Routines(sort, partition) if is_right else None


def _exported(name: str, dtype: DType, longs: str) -> Callable[..., None] | None:
    """Find `void np::qsort_simd::name<T>(T*, longs)`. From NumPy 2.5 it may end with `reverse`."""
    library = ctypes.CDLL(import_module("numpy._core._multiarray_umath").__file__)
    for target, flag in product(_AVX2_NAMES, ("", "b")):
        full = f"{name}_{target}"
        symbol = f"_ZN2np10qsort_simd{len(full)}{full}I{_CPP_LETTERS[dtype]}EEvPT_{longs}{flag}"
        if hasattr(library, symbol):
            types = [ctypes.c_void_p, *[ctypes.c_long] * len(longs), *[ctypes.c_bool] * len(flag)]
            typed = ctypes.CFUNCTYPE(None, *types)((symbol, library))
            return partial(_ascending, typed) if flag else typed
    return None


def _ascending(function: Callable[..., None], *arguments: int) -> None:
    function(*arguments, False)
