"""Making `DeviceArray` do all that `ndarray` does, for a script that cannot tell them apart."""

import operator
from collections.abc import Collection, Iterator
from functools import partial, wraps
from itertools import chain
from types import FunctionType
from typing import Any

import numpy as np

import devarray.numpy
from devarray._array import DeviceArray
from devarray._export.numpy_arrays import to_numpy
from devarray._extras.host_values import host_copy, host_number
from devarray._launcher import float_errors, origin
from devarray._launcher.functions import route, with_host_scalars
from devarray._launcher.handover import (
    Function,
    attempt,
    hand_over,
    lend_to_library,
    reads_numpys_arrays,
)
from devarray._launcher.loans import open_loans, settling
from devarray._numpy import array_type, protocols
from devarray._numpy.protocols import Arguments, Keywords

_ARITHMETIC = "add sub mul matmul truediv floordiv mod pow and or xor lshift rshift".split()
_OTHER_OPERATORS = "eq ne lt le gt ge getitem setitem contains".split()
_OPERATORS: dict[str, Function] = {
    f"__{name}__": getattr(operator, f"__{name}__")
    for name in (*_ARITHMETIC, *[f"i{name}" for name in _ARITHMETIC], *_OTHER_OPERATORS)
} | {"__divmod__": divmod}
_OPERATORS |= {
    f"__r{name}__": partial(lambda plain, x, other: plain(other, x), _OPERATORS[f"__{name}__"])
    for name in (*_ARITHMETIC, "divmod")
}
# The ways in which the script can see an array's elements, besides those and the public methods.
_READERS = [
    f"__{name}__"
    for name in """abs neg pos invert bool int float complex index round str repr format bytes iter
    copy deepcopy reduce_ex dlpack arrow_c_array array""".split()
]
_devarrays_function, _devarrays_ufunc = protocols.array_function, protocols.array_ufunc
_devarrays_iter = DeviceArray.__iter__


def _settled(ours: Function) -> Function:
    @wraps(ours)
    def method(*args: Any, **kwargs: Any) -> Any:
        if origin.is_internal(origin.caller()):
            return ours(*args, **kwargs)
        return with_host_scalars(
            settling(ours, args, kwargs) if open_loans else ours(*args, **kwargs)
        )

    return method


def _numpys_method(name: str) -> Function:
    return lambda host, /, *args, **kwargs: getattr(host, name)(*args, **kwargs)


def _with_fallback(ours: Function, theirs: Function, is_arithmetic: bool = False) -> Function:
    @wraps(ours)
    def method(*args: Any, **kwargs: Any) -> Any:
        if origin.is_internal(origin.caller()):
            return ours(*args, **kwargs)
        if is_arithmetic and float_errors.are_awaited():
            return hand_over(float_errors.REASON, theirs, args, kwargs)
        return with_host_scalars(attempt(ours, theirs, args, kwargs))

    return method


def _operator(name: str, ours: Function) -> Function:
    """Find the gaps in an operator, which would otherwise pass for an answer."""

    @wraps(ours)
    def method(x: DeviceArray, other: Any, /, *rest: Any) -> Any:
        # A matrix, or an array with units, gives the operator a meaning of its own.
        if type(other) is np.ndarray or not isinstance(other, np.ndarray):
            result = ours(x, other, *rest)
            if result is not NotImplemented or hasattr(type(other), "__array_ufunc__"):
                return result
        raise TypeError(f"{name}: an operand that is a {type(other).__name__} is not supported")

    return method


def _iter(x: DeviceArray) -> Iterator[Any]:
    frame = next(origin.stack())
    if x.ndim != 1 or origin.is_internal(frame):
        return _devarrays_iter(x)
    if origin.is_own(frame.f_globals):  # one at a time, since the loop may write to `x`
        return (attempt(_element, _element, (x, index), {}) for index in range(len(x)))
    return chain.from_iterable(map(lend_to_library, [x]))  # late: `np.iterable` only probes


def _element(x: DeviceArray, index: int) -> Any:
    return host_number(x[index, ...])


def _absent(name: str) -> Any:
    reason = f"ndarray.{name}: devarray does not have it"
    if not callable(getattr(np.ndarray, name)):
        return property(lambda x: hand_over(reason, getattr, (x, name), {}))
    return lambda *args, **kwargs: hand_over(reason, _numpys_method(name), args, kwargs)


def _array(x: DeviceArray, dtype: Any = None, copy: bool | None = None) -> Any:
    if x._is_value:
        return to_numpy(x, dtype, copy)
    return np.array(lend_to_library(x), dtype, copy=copy)


def _array_function(
    x: DeviceArray, function: Function, types: Collection[type], args: Arguments, kwargs: Keywords
) -> Any:
    if origin.is_internal(origin.caller(2)):
        return _devarrays_function(x, function, types, args, kwargs)
    if all(issubclass(kind, DeviceArray) or kind is np.ndarray for kind in types):
        # Past NumPy's dispatch, so that an array in an unusual container cannot bring it back.
        function = getattr(function, "__wrapped__", function)
    return _for_library(function, args, kwargs)


def _array_ufunc(
    x: DeviceArray, ufunc: np.ufunc, method: str, inputs: Arguments, kwargs: Keywords
) -> Any:
    frame, theirs = origin.caller(2), getattr(ufunc, method)
    if origin.is_internal(frame):
        return _devarrays_ufunc(x, ufunc, method, inputs, kwargs)
    if origin.is_own(frame.f_globals):
        return route(partial(protocols.call_ufunc, ufunc, method), theirs, inputs, kwargs, True)
    return _for_library(theirs, inputs, kwargs)


def _for_library(function: Function, args: Arguments, kwargs: Keywords) -> Any:
    """A library may pass what NumPy returns to compiled code, so it gets NumPy's own answer."""
    return hand_over(reads_numpys_arrays(), function, args, kwargs, is_gap=False, uploads=False)


def _repr(x: DeviceArray) -> str:
    return repr(host_copy(x)) if x._is_value else devarray.numpy.array_repr(x)


def _pickled(x: DeviceArray, protocol: int, /) -> Any:
    """The script's pickles open where there is no devarray, as they always did."""
    return host_copy(x).__reduce_ex__(protocol)


def _new_array(cls: Any, /, *args: Any, **kwargs: Any) -> Any:
    buffer = args[2] if len(args) > 2 else kwargs.get("buffer")
    if buffer is None or isinstance(buffer, (DeviceArray, bytes)):
        return cls.__new__(cls, *args, **kwargs)
    return np.ndarray(*args, **kwargs)  # over memory that another may write, as when it is shared


def install() -> None:
    replacements: dict[str, Function] = {
        "__array__": _array,
        "__iter__": _iter,
        "__repr__": _repr,
        "__reduce_ex__": _pickled,
    }
    methods: dict[str, Any] = {}
    for name in filter(lambda name: hasattr(DeviceArray, name), _READERS):
        methods[name] = _settled(replacements.get(name) or getattr(DeviceArray, name))
    for name in dir(np.ndarray):
        ours = getattr(DeviceArray, name, None)
        if name in _OPERATORS and ours is not None:
            is_arithmetic = name.strip("_") not in _OTHER_OPERATORS
            methods[name] = _with_fallback(_operator(name, ours), _OPERATORS[name], is_arithmetic)
        elif name.startswith("_"):
            continue
        elif ours is None or name == "data":  # but not `ctypes`, whose address would outlive a loan
            methods[name] = _absent(name)
        elif isinstance(ours, FunctionType):
            methods[name] = _with_fallback(
                ours, _numpys_method(name), name in float_errors.ARITHMETIC
            )
        elif name == "flat":
            methods[name] = ours.getter(_settled(ours.fget))
    for name, method in methods.items():
        setattr(DeviceArray, name, method)
    protocols.array_function, protocols.array_ufunc = _array_function, _array_ufunc
    _settle_in_classes()
    flat: Any = devarray.numpy.flatiter
    flat.__setitem__ = _settled(flat.__setitem__)
    joiners: Any = type(devarray.numpy.r_)
    joiners.__getitem__ = _with_fallback(
        joiners.__getitem__, lambda joiner, key: getattr(np, joiner._name)[key]
    )
    stand_in: Any = array_type.ndarray
    for name in array_type.METHODS:
        setattr(stand_in, name, _with_fallback(vars(stand_in)[name], getattr(np.ndarray, name)))
    type(stand_in).__call__ = _with_fallback(
        _new_array, lambda _, /, *args, **kwargs: np.ndarray(*args, **kwargs)
    )


def _settle_in_classes() -> None:
    """Cover the names that are not functions, such as `r_`, `vectorize` and `poly1d`."""
    members = [getattr(devarray.numpy, name) for name in devarray.numpy.__all__]
    classes = {*map(type, members), *(m for m in members if isinstance(m, type))}
    for cls in classes:
        if cls.__module__.startswith("devarray.") and not issubclass(cls, devarray.numpy.ufunc):
            for name in {"__init__", "__call__", "__getitem__", "__next__"} & set(vars(cls)):
                setattr(cls, name, _settled(vars(cls)[name]))
