"""What the script gets for each of NumPy's functions."""

from array import array
from collections.abc import Callable
from functools import lru_cache, update_wrapper
from mmap import mmap
from typing import Any

import numpy as np

from devarray._array import DeviceArray
from devarray._extras.host_values import host_copy, replaced
from devarray._launcher import float_errors
from devarray._launcher.handover import Function, attempt, hand_over
from devarray._numpy import elementwise, rounding
from devarray._numpy.protocols import Arguments, Keywords

# Given the host's memory, these view it, ask about it or let the script write to it, so an upload
# would not do. Each has the positions of the arguments that matter.
_VIEWING = (
    dict.fromkeys(
        """asarray asanyarray ascontiguousarray asfortranarray asarray_chkfinite require reshape
        ravel squeeze expand_dims transpose permute_dims matrix_transpose swapaxes moveaxis rollaxis
        flip fliplr flipud rot90 real imag real_if_close split array_split hsplit vsplit dsplit
        unstack diagonal broadcast_to trim_zeros as_strided sliding_window_view nditer nested_iters
        shares_memory may_share_memory shape ndim size""".split(),
        slice(1),
    )
    | dict.fromkeys("atleast_1d atleast_2d atleast_3d broadcast_arrays ix_".split(), slice(None))
    | {"apply_along_axis": slice(2, 3), "apply_over_axes": slice(1, 2)}
)
_HOST_MEMORY = frozenset((np.ndarray, bytearray, memoryview, array, mmap))
# Like a ufunc, these make numbers of numbers, which is no work for a device.
_OF_NUMBERS = {*elementwise.__all__, *rounding.__all__}
_UFUNC_METHODS = ("reduce", "accumulate", "reduceat", "outer", "at")
_SCALAR, _FOREIGN, _OTHER = range(3)


class Routed:
    """Calls devarray's function where that gives NumPy's answer, and NumPy's elsewhere."""

    def __init__(self, ours: Function, theirs: Function, is_arithmetic: bool = False) -> None:
        update_wrapper(self, theirs, updated=())
        self._ours, self._theirs, self._name = ours, theirs, theirs.__name__
        self._is_ufunc = isinstance(theirs, np.ufunc)
        self._is_of_numbers = self._is_ufunc or self._name in _OF_NUMBERS
        self._is_arithmetic = (
            is_arithmetic or self._is_ufunc or self._name in float_errors.ARITHMETIC
        )
        for method in _UFUNC_METHODS if self._is_ufunc else ():
            setattr(self, method, Routed(getattr(ours, method), getattr(theirs, method), True))

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        kinds = {*map(type, args), *map(type, kwargs.values())}
        if DeviceArray not in kinds:
            is_of_numbers = self._is_of_numbers and all(_kind(kind) == _SCALAR for kind in kinds)
            if is_of_numbers or _views_host(self._name, args, kwargs):
                return self._theirs(*args, **kwargs)
        elif not _HOST_MEMORY.isdisjoint(kinds) and _views_host(self._name, args, kwargs):
            reason = f"{self._name}: it also views memory of the host"
            return hand_over(reason, self._theirs, args, kwargs)
        result = route(self._ours, self._theirs, args, kwargs, self._is_arithmetic)
        if self._is_ufunc or _HOST_MEMORY.isdisjoint(kinds):
            return result
        # An argument that comes back, as from `diff(a, 0)`, is the script's own and not an upload.
        return replaced(result, lambda x: getattr(x, "_stands_for", x))

    def __getattr__(self, name: str) -> Any:
        return getattr(self._theirs, name)

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """Pass for a ufunc if it is one."""
        return type(self._ours) if self._is_ufunc else Routed

    def __reduce_ex__(self, protocol: Any) -> Any:
        return _same, (self._theirs,)

    def __repr__(self) -> str:
        return repr(self._theirs)


def _views_host(name: str, args: Arguments, kwargs: Keywords) -> bool:
    if name == "frombuffer":
        return not args or type(args[0]) is not bytes
    given = (*args, *kwargs.values())
    if name == "einsum":  # of one operand
        viewed = args if len(args) <= 2 + (str not in map(type, args)) else ()
    elif name == "diag":
        viewed = tuple(x for x in given if getattr(x, "ndim", 0) == 2)
    elif name in _VIEWING:
        viewed = args[_VIEWING[name]] or given
    else:
        viewed = () if kwargs.get("copy", True) in (True, np._CopyMode.ALWAYS) else given
    return not _HOST_MEMORY.isdisjoint(map(type, viewed))


def route(
    ours: Function, theirs: Function, args: Arguments, kwargs: Keywords, is_arithmetic: bool
) -> Any:
    for value in (*args, *kwargs.values()) if kwargs else args:
        if _kind(type(value)) == _FOREIGN:  # pandas and the like answer for themselves
            reason = f"{_name(theirs)}: it is also given another library's array"
            return hand_over(reason, theirs, args, kwargs, is_gap=False)
    if is_arithmetic and float_errors.are_awaited():
        return hand_over(float_errors.REASON, theirs, args, kwargs)
    return with_host_scalars(attempt(ours, theirs, args, kwargs))


def _name(function: Any) -> Any:
    return function.__self__.__name__ if function.__name__ == "__call__" else function.__name__


def _same(function: Function) -> Function:
    return function


def handed(reason: str, theirs: Function) -> Function:
    """Return one of the functions that devarray lacks."""

    def function(*args: Any, **kwargs: Any) -> Any:
        return hand_over(reason, theirs, args, kwargs)

    return update_wrapper(function, theirs, updated=())


def with_host_scalars(result: Any) -> Any:
    """Only NumPy's scalars pass for numbers everywhere, so the script is given no value."""
    if isinstance(result, DeviceArray):
        return host_copy(result) if result._is_value else result
    return replaced(result, with_host_scalars)


def _kind_of_type(cls: type) -> int:
    if issubclass(cls, (int, float, complex, np.generic)):
        return _SCALAR
    is_array = hasattr(cls, "__array__") or hasattr(cls, "__array_function__")
    is_known = cls is np.ndarray or cls.__module__.partition(".")[0] == "devarray"
    return _FOREIGN if is_array and not is_known else _OTHER


_kind: Callable[[type], int] = lru_cache(maxsize=256)(_kind_of_type)
