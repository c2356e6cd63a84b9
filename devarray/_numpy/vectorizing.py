"""`vectorize`."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial, update_wrapper
from math import prod
from typing import Any

import numpy as np

from devarray._api import manipulation
from devarray._array import DeviceArray
from devarray._core.ops import dtypes
from devarray._core.ops.dtypes import DType, kind_of
from devarray._dispatch.operands import as_scalar
from devarray._dispatch.reductions import extreme
from devarray._extras.host_values import host_number
from devarray._extras.unsupported import UnsupportedError
from devarray._numpy.convention import ArrayLike, numpy_function
from devarray._numpy.creation import asarray
from devarray._numpy.filling import empty
from devarray._numpy.lockstep import OutOfStepError, Part, run_in_lockstep
from devarray._numpy.numeric_dtypes import numeric_dtype
from devarray._runtime.device import CPU
from devarray._runtime.settings import get_default_device, implicit_transfers_allowed

__all__ = ["vectorize"]

_CORE = r"\((?:\w+(?:,\w+)*)?\)"
_SIGNATURE = re.compile(rf"({_CORE}(?:,{_CORE})*)->({_CORE}(?:,{_CORE})*)")
_Cores = list[list[str]]  # for each array, the names of its last axes


class vectorize:
    """A function of numbers, made to broadcast over arrays.

    With a `signature`, it is called on each set of sub-arrays, which stay on the device. Without
    one, a function of arithmetic, `math` and branches runs on the device. Python must call any
    other for each element, which follows the rule for transfers, as `np.asarray(x)` does.
    """

    _python_is_quicker = 8000  # elements, on `cpu`

    def __init__(
        self,
        pyfunc: Any = np._NoValue,
        otypes: Any = None,
        doc: str | None = None,
        excluded: Iterable[int | str] | None = None,
        cache: bool = False,
        signature: str | None = None,
    ) -> None:
        if isinstance(otypes, str) and not set(otypes) <= set(np.typecodes["All"]):
            raise ValueError(f"vectorize: otypes is {otypes!r}, which are not all type characters")
        if otypes is not None and not np.iterable(otypes):
            raise ValueError("vectorize: otypes must be a string or a list of dtypes")
        self.otypes = otypes
        self.excluded = set(excluded or ())
        self.cache, self.signature, self._doc = cache, signature, doc
        self._cores = None if signature is None else _read_signature(signature)
        self.pyfunc = pyfunc
        if pyfunc is not np._NoValue:
            self._adopt(pyfunc)

    def _adopt(self, pyfunc: Any) -> None:
        if not callable(pyfunc):
            raise TypeError(f"vectorize: expected a function, not a {type(pyfunc).__name__}")
        self.pyfunc = pyfunc
        update_wrapper(self, pyfunc, updated=())
        self.__doc__ = self._doc or pyfunc.__doc__

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if self.pyfunc is np._NoValue:  # as in `@vectorize(otypes=...)`
            if kwargs or len(args) != 1:
                raise TypeError("vectorize: as a decorator, it takes one function")
            self._adopt(args[0])
            return self
        given: dict[Any, Any] = {**dict(enumerate(args)), **kwargs}
        varying = [key for key in given if key not in self.excluded]
        if not varying:
            return self.pyfunc(*args, **kwargs)

        def call(function: Any, *values: Any) -> Any:
            arguments = given | dict(zip(varying, values, strict=True))
            return function(*[arguments.pop(n) for n in range(len(args))], **arguments)

        fixed = {key: value for key, value in given.items() if key in self.excluded}
        results = _vectorized(self, call, fixed.values(), *[given[key] for key in varying])
        return results[0] if len(results) == 1 else tuple(results)

    def _call_for_each(
        self, call: Callable[..., Any], arrays: tuple[DeviceArray, ...], otypes: Any
    ) -> list[DeviceArray]:
        device = get_default_device()
        if device is not CPU and all(x.size for x in arrays) and not implicit_transfers_allowed():
            raise UnsupportedError(
                "vectorize: Python must call this function for each element, which is not "
                f"supported on {device}; write it for whole arrays, or use "
                "`with allow_implicit_transfers():`"
            )

        def on_host(result: Any) -> Any:
            return (
                tuple(map(host_number, result))
                if isinstance(result, tuple)
                else host_number(result)
            )

        loop = np.vectorize(lambda *numbers: on_host(call(*numbers)), otypes, cache=self.cache)
        results = loop(*[x._download() for x in arrays])
        return [asarray(host) for host in (results if isinstance(results, tuple) else [results])]


@numpy_function
def _vectorized(
    settings: vectorize, call: Callable[..., Any], fixed: Iterable[Any], *arrays: ArrayLike
) -> list[DeviceArray]:
    function, otypes = partial(call, settings.pyfunc), settings.otypes
    if otypes is not None:
        otypes = [numeric_dtype("vectorize", get_default_device(), kind) for kind in otypes]
    if settings._cores:
        return _over_cores(function, arrays, *settings._cores, otypes)
    shape = manipulation.broadcast_shapes(*(x.shape for x in arrays))
    if prod(shape) > (settings._python_is_quicker if get_default_device() is CPU else 0):
        vectors = [manipulation.reshape(manipulation.broadcast_to(x, shape), -1) for x in arrays]
        with suppress(OutOfStepError):
            parts = run_in_lockstep(settings.pyfunc, call, vectors, fixed)
            return _gathered(parts, shape, otypes or _first_dtypes(function, vectors))
    return settings._call_for_each(function, arrays, otypes)


def _first_dtypes(function: Callable[..., Any], vectors: list[DeviceArray]) -> list[DType]:
    """As in NumPy, the results for the first element decide the dtypes of all."""
    first = function(*[host_number(x[0]) for x in vectors])
    return [asarray(result).dtype for result in (first if isinstance(first, tuple) else [first])]


def _gathered(parts: list[Part], shape: tuple[int, ...], kinds: list[DType]) -> list[DeviceArray]:
    outs = [empty(prod(shape), kind) for kind in kinds]
    for positions, results in parts:
        if len(results) != len(outs):
            raise OutOfStepError
        for out, result in zip(outs, results, strict=True):
            if isinstance(result, DeviceArray) and kind_of(out.dtype) in dtypes.INTEGER:
                for reduction in ("min", "max"):
                    as_scalar("vectorize", extreme(reduction, result), out.dtype)  # or raise
            out[... if positions is None else positions] = result
    return [manipulation.reshape(out, shape) for out in outs]


def _read_signature(signature: str) -> tuple[_Cores, _Cores]:
    if not (match := _SIGNATURE.fullmatch("".join(signature.split()))):
        raise ValueError(f"vectorize: {signature!r} is not a signature such as '(m,n),(n)->(m)'")
    inputs, outputs = (
        [re.findall(r"\w+", core) for core in re.findall(_CORE, side)] for side in match.groups()
    )
    return inputs, outputs


def _note_lengths(lengths: dict[str, int], x: DeviceArray, core: list[str]) -> None:
    if x.ndim < len(core):
        raise ValueError(f"vectorize: shape {x.shape} has too few axes for {tuple(core)}")
    for name, length in zip(core, x.shape[x.ndim - len(core) :], strict=True):
        if lengths.setdefault(name, length) != length:
            raise ValueError(f"vectorize: axis {name} has lengths {lengths[name]} and {length}")


def _over_cores(
    call: Callable[..., Any],
    arrays: tuple[DeviceArray, ...],
    inputs: _Cores,
    outputs: _Cores,
    otypes: list[DType] | None,
) -> list[DeviceArray]:
    if len(arrays) != len(inputs):
        raise TypeError(f"vectorize: the signature takes {len(inputs)} arrays, not {len(arrays)}")
    lengths: dict[str, int] = {}
    pairs = list(zip(arrays, inputs, strict=True))
    for x, core in pairs:
        _note_lengths(lengths, x, core)
    outer = manipulation.broadcast_shapes(*(x.shape[: x.ndim - len(core)] for x, core in pairs))

    def whole_shape(core: list[str]) -> tuple[int, ...]:
        return (*outer, *(lengths[name] for name in core))

    def allocate(kinds: list[DType]) -> list[DeviceArray]:
        return [empty(whole_shape(core), kind) for core, kind in zip(outputs, kinds, strict=True)]

    sources = [manipulation.broadcast_to(x, whole_shape(core)) for x, core in pairs]
    outs = None
    for index in np.ndindex(outer):
        returned = call(*[x[index] for x in sources])
        results = [*map(asarray, returned if isinstance(returned, tuple) else [returned])]
        if len(results) != len(outputs):
            raise ValueError(f"vectorize: {len(results)} results came, but {len(outputs)} are due")
        for result, core in zip(results, outputs, strict=True):
            _note_lengths(lengths, result, core)
        outs = outs or allocate(otypes or [result.dtype for result in results])
        for out, result in zip(outs, results, strict=True):
            out[index] = result
    if outs is not None:
        return outs
    if otypes is None or any(name not in lengths for core in outputs for name in core):
        raise ValueError("vectorize: empty arrays need otypes, and no axis that only results have")
    return allocate(otypes)
