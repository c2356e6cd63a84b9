"""The class of every ufunc: its keywords and its methods. `ufuncs.py` has the instances."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from devarray._api import searching
from devarray._api.data_types import astype
from devarray._api.manipulation import broadcast_to, reshape
from devarray._array import DeviceArray, as_non_value
from devarray._core.ops import dtypes
from devarray._core.ops.dtypes import DType, DTypeLike, kind_of
from devarray._dispatch.checks import (
    CASTINGS,
    Axes,
    broadcast_shape,
    normalize_axes,
    require_choice,
    require_writable,
)
from devarray._dispatch.deferral import fuse
from devarray._dispatch.deferral.masks import assign_where, may_rewrite
from devarray._dispatch.operands import as_array, promote, promotion_key
from devarray._extras import segments
from devarray._numpy.arguments import NOT_GIVEN, as_mask, as_operand, require_casting_rule, store
from devarray._numpy.convention import (
    ArrayLike,
    Operand,
    Out,
    Target,
    as_out,
    as_target,
    numpy_function,
)
from devarray._numpy.folds import Fold, cast_into
from devarray._numpy.loops import in_dtype, loop_dtype_on, loop_dtypes
from devarray._numpy.memory_order import allocated, as_order, is_in_order
from devarray._numpy.numeric_dtypes import numeric_dtype
from devarray._runtime.device import Device
from devarray._runtime.settings import get_default_device

# The types of operand that need no conversion.
_READY = {DeviceArray, bool, int, float, complex, *(d.type for d in dtypes.TRAITS)}
_KNOWN_HANDLERS = (np.ndarray.__array_ufunc__, DeviceArray.__array_ufunc__)
_KEYWORDS = {"casting": "same_kind", "order": "K", "dtype": None, "subok": True, "signature": None}
_CORE_KEYWORDS = {"axes": NOT_GIVEN, "axis": NOT_GIVEN, "keepdims": False}
_CHARACTERS = {*"?bBhHiIlLqQefdFD", *"->"}

Outputs = list[DeviceArray | None]


class ufunc:
    """A function of elements, with the keywords and methods of NumPy's ufuncs."""

    signature: str | None = None

    def __init__(
        self,
        name: str,
        summary: str | None,
        compute: Callable[..., Any],
        compute_into: Callable[[tuple[Any, ...], DeviceArray], bool] | None = None,
    ) -> None:
        """`compute` takes arrays and scalars. `compute_into` tells whether it could fill `out`."""
        self.__name__ = self.__qualname__ = name
        self.__module__ = "devarray.numpy"  # where a pickle finds it, by its name
        self.__doc__ = summary
        self._compute = compute
        self._compute_into = compute_into
        self._model = model = self._numpys()
        self.nin, self.nout, self.nargs = model.nin, model.nout, model.nargs
        self.identity = model.identity
        self.fold = Fold(model, compute)

    def _numpys(self) -> np.ufunc:
        model: np.ufunc = getattr(np, self.__name__)
        return model

    def __repr__(self) -> str:
        return f"<ufunc '{self.__name__}'>"

    def __reduce__(self) -> str:
        return self.__name__

    @property
    def __signature__(self) -> inspect.Signature:
        parameter = inspect.Parameter
        inputs = ("x",) if self.nin == 1 else ("x1", "x2")
        keywords = {"where": True} if self.signature is None else _CORE_KEYWORDS
        outs = None if self.nout == 1 else (None,) * self.nout
        return inspect.Signature(
            [parameter(name, parameter.POSITIONAL_ONLY) for name in inputs]
            + [parameter("out", parameter.POSITIONAL_OR_KEYWORD, default=outs)]
            + [
                parameter(name, parameter.KEYWORD_ONLY, default=default)
                for name, default in (keywords | _KEYWORDS).items()
            ]
        )

    @property
    def types(self) -> list[str]:
        """The dtypes that it computes in, as `"ff->f"` and the like."""
        return [loop for loop in dict.fromkeys(self._model.types) if set(loop) <= _CHARACTERS]

    @property
    def ntypes(self) -> int:
        """How many `types` there are."""
        return len(self.types)

    def resolve_dtypes(self, dtypes: tuple[Any, ...], /, **options: Any) -> tuple[DType, ...]:
        """Return the dtypes that a call would compute in, on the default device."""
        loop = self._model.resolve_dtypes(dtypes, **options)
        return tuple(loop_dtype_on(get_default_device(), dtype) for dtype in loop)

    def __call__(self, /, *args: Any, **keywords: Any) -> Any:
        for argument in args:
            if type(argument) not in _READY:
                return self._call(args, keywords)
        if not keywords and len(args) == self.nin:
            return self._compute(*args)
        if self._compute_into and len(args) + len(keywords) == self.nargs and len(keywords) < 2:
            out = keywords.get("out") if keywords else args[-1]
            if type(out) is DeviceArray and self._compute_into(args[: self.nin], out):
                return out
        return self._call(args, keywords)

    def _call(self, args: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        name, inputs = self.__name__, args[: self.nin]
        given = self._given_outputs(args, keywords)
        if any(map(_has_own_ufuncs, (*inputs, *given))):  # let pandas or Dask answer
            outs = {} if all(out is None for out in given) else {"out": given}
            return getattr(np, name)(*inputs, **outs, **keywords)
        device = _device_of(*inputs, *given, keywords.get("where"))
        outputs = [
            None if out is None or out is ... else as_target(name, device, out) for out in given
        ]
        operands = [as_operand(name, device, value) for value in inputs]
        if device is not get_default_device() and not any(
            isinstance(operand, DeviceArray) for operand in operands
        ):
            operands[0] = as_array(name, operands[0], device)
        if not keywords and all(out is None for out in given):
            return self._compute(*operands)
        results = self._call_with_keywords(device, operands, outputs, **keywords)
        if given[0] is ...:
            results = [as_non_value(result) for result in results]
        return results[0] if self.nout == 1 else tuple(results)

    def _given_outputs(self, args: tuple[Any, ...], keywords: dict[str, Any]) -> tuple[Any, ...]:
        """Return something for each output, having taken `out` from `keywords`."""
        name = self.__name__
        if not self.nin <= len(args) <= self.nargs:
            raise TypeError(
                f"{name}: takes from {self.nin} to {self.nargs} arguments, not {len(args)}"
            )
        if "out" not in keywords:
            return args[self.nin :] + (None,) * (self.nargs - len(args))
        if len(args) > self.nin:
            raise TypeError(f"{name}: out is given both by position and by name")
        out = keywords.pop("out")
        if out is ...:
            return (out,) * self.nout
        if not isinstance(out, tuple):
            if self.nout > 1:
                raise TypeError(f"{name}: out must be a tuple of {self.nout} arrays")
            return (out,)
        if len(out) != self.nout:
            raise ValueError(f"{name}: out has {len(out)} entries, but must have {self.nout}")
        return out

    @fuse
    def _call_with_keywords(
        self,
        device: Device,
        operands: list[Any],
        outputs: Outputs,
        /,
        *,
        where: Any = True,
        casting: Any = "same_kind",
        order: str | None = "K",
        **typing: Any,
    ) -> list[DeviceArray]:
        name = self.__name__
        order = result_order(name, order, operands)
        operands = self._cast(device, operands, casting, **typing)
        mask = None if where is True else as_mask(name, device, where)
        if mask is not None and name == "power" and isinstance(operands[1], DeviceArray):
            # An exponent that is not used may be negative.
            operands[1] = searching.where(mask, operands[1], False)
        results = self._compute(*operands)
        results = [results] if self.nout == 1 else [*results]
        others = [array for array in (mask, *outputs) if array is not None]
        shape = broadcast_shape(name, results[0].shape, *[array.shape for array in others])
        is_blended = mask is not None and all(
            out is None or may_rewrite(device, out._view) for out in outputs
        )
        for number, out in enumerate(outputs):
            if out is not None:
                _require_storable(name, results[number].dtype, shape, out, casting)
            if mask is not None and (is_blended or out is None):
                results[number] = _masked(mask, results[number], out)
            if out is None and results[number].shape != shape:
                results[number] = broadcast_to(results[number], shape).copy()
        for number, out in enumerate(outputs):
            if out is None:
                results[number] = in_order(name, results[number], order)
                continue
            if self.nout > 1:
                require_writable(name, out)  # computes the other result, which may read `out`
            is_new = all(results[number] is not operand for operand in operands)
            if mask is None or is_blended:
                store(name, results[number], out, "unsafe", broadcasts=True, is_last_use=is_new)
            else:
                assign_where(device, out._view, mask._view, results[number]._view)
            results[number] = out
        return results

    def _cast(
        self,
        device: Device,
        operands: list[Any],
        casting: Any,
        /,
        *,
        dtype: DTypeLike | None = None,
        signature: Any = None,
        subok: bool = True,
        **unknown: Any,
    ) -> list[Any]:
        """Cast the operands, where a keyword asks for other dtypes than they would promote to."""
        name = self.__name__
        if unknown:
            raise TypeError(f"{name}: got an unexpected keyword argument {next(iter(unknown))!r}")
        require_choice(name, "casting", casting, CASTINGS)
        asked = self._asked_dtypes(device, dtype, signature)
        if asked is None and casting not in ("no", "equiv"):
            return operands
        loop = loop_dtypes(name, self._model, device, tuple(map(promotion_key, operands)), asked)
        cast = []
        for operand, wanted in zip(operands, loop, strict=False):
            is_weak = not hasattr(operand, "dtype")
            source = promote(name, device, operand, wanted) if is_weak else operand.dtype
            require_casting_rule(name, source, wanted, casting)
            # A comparison takes Python integers of any size.
            stays = is_weak and kind_of(loop[-1]) == "b" and kind_of(wanted) in dtypes.INTEGER
            cast.append(operand if stays else in_dtype(name, device, operand, wanted))
        return cast

    def _asked_dtypes(
        self, device: Device, dtype: DTypeLike | None, signature: Any
    ) -> tuple[DType | None, ...] | None:
        name = self.__name__
        if signature is None:
            if dtype is None:
                return None
            signature = (None,) * self.nin + (dtype,) * self.nout
        elif dtype is not None:
            raise TypeError(f"{name}: give dtype or signature, not both")
        elif isinstance(signature, str):
            signature = tuple(signature.replace("->", ""))
        if not isinstance(signature, tuple):
            raise TypeError(f"{name}: signature must be a tuple of dtypes, or text like 'ff->f'")
        if len(signature) != self.nargs:
            raise ValueError(f"{name}: signature must name {self.nargs} dtypes, or None for each")
        return tuple(None if d is None else numeric_dtype(name, device, d) for d in signature)

    def _method(self, method: str) -> str:
        """Return the full name of a method that only a binary ufunc has."""
        name = f"{self.__name__}.{method}"
        if self.signature is not None:
            error = RuntimeError if method != "outer" else TypeError
            raise error(f"{name}: {self.__name__} does not work element by element")
        if (self.nin, self.nout) != (2, 1) and (method, self.nin) != ("outer", 2):
            raise ValueError(f"{name}: it needs a ufunc of two inputs and one result")
        return name

    @numpy_function
    def reduce(
        self,
        array: ArrayLike,
        axis: Axes = 0,
        dtype: DTypeLike | None = None,
        out: Any = None,
        keepdims: bool = False,
        initial: Any = NOT_GIVEN,
        where: Any = True,
    ) -> DeviceArray:
        """Combine the elements along `axis`."""
        name = self._method("reduce")
        target = None if out is None or out is ... else as_out(name, array._device, out)
        result = self.fold.reduce(name, array, axis, dtype, target, keepdims, initial, where)
        return as_non_value(result) if out is ... else result

    @numpy_function
    def accumulate(
        self, array: ArrayLike, axis: Axes = 0, dtype: DTypeLike | None = None, out: Out = None
    ) -> DeviceArray:
        """Return every partial result of combining the elements along `axis`."""
        name = self._method("accumulate")
        return self.fold.accumulate(name, array, _one_axis(name, array, axis), dtype, out)

    @numpy_function
    def reduceat(
        self,
        array: ArrayLike,
        indices: Any,
        axis: Axes = 0,
        dtype: DTypeLike | None = None,
        out: Out = None,
    ) -> DeviceArray:
        """Combine the elements from each of `indices` up to the next."""
        name = self._method("reduceat")
        axis, dtype = _one_axis(name, array, axis), self.fold.dtype_for(name, array, dtype, out)
        result = segments.reduce_slices(self.__name__, self._compute, array, indices, axis, dtype)
        return cast_into(name, result, out)

    def outer(self, A: Any, B: Any, /, **keywords: Any) -> Any:
        """Apply it to every element of `A` with every element of `B`."""
        self._method("outer")
        are_arrays = type(A) is DeviceArray is type(B)
        return self(*(_crossed if are_arrays else _any_crossed)(A, B), **keywords)

    @numpy_function
    def at(self, a: Target, indices: Any, b: Operand = None, /) -> None:
        """Update `a[indices]` in place, once for each time that an index occurs."""
        name = f"{self.__name__}.at"
        if self.signature is not None:
            raise TypeError(f"{name}: {self.__name__} does not work element by element")
        if self.nout > 1 or (b is None) != (self.nin == 1):
            raise ValueError(f"{name}: it needs a ufunc of one result, and b only if it takes two")
        segments.apply_at(self.__name__, self._compute, a, indices, b)


def _crossed(a: ArrayLike, b: ArrayLike) -> tuple[DeviceArray, DeviceArray]:
    return reshape(a, a.shape + (1,) * b.ndim), b


_any_crossed = numpy_function(_crossed)


def _has_own_ufuncs(value: Any) -> bool:
    return getattr(type(value), "__array_ufunc__", _KNOWN_HANDLERS[0]) not in _KNOWN_HANDLERS


@numpy_function
def _device_of(*values: Any) -> Device:
    return get_default_device()


def result_order(function: str, order: Any, operands: list[Any]) -> str:
    """Return "C", "F" or "K". For "A" it is "F" if every operand is column-major."""
    if (order := as_order(function, order, "K")) != "A":
        return str(order)
    arrays = [x for x in operands if isinstance(x, DeviceArray)]
    return "F" if all(is_in_order(x, "F") for x in arrays) else "C"


def in_order(function: str, result: DeviceArray, order: str) -> DeviceArray:
    if order == "K" or is_in_order(result, order):
        return result
    return store(
        function, result, allocated(function, result._device, result.shape, result.dtype, order)
    )


def _masked(mask: DeviceArray, result: DeviceArray, out: DeviceArray | None) -> DeviceArray:
    if out is None:  # NumPy leaves the other elements uninitialised
        return searching.where(mask, result, False)
    return searching.where(mask, astype(result, out.dtype, copy=False), out)


def _one_axis(function: str, x: DeviceArray, axis: Axes) -> int:
    if x.ndim == 0:
        raise TypeError(f"{function}: the array is 0-d, but needs an axis")
    axes = normalize_axes(function, axis, x.ndim)
    if len(axes) != 1:
        raise ValueError(f"{function}: axis is {axis}, but must name one axis")
    return axes[0]


def _require_storable(
    function: str, dtype: DType, shape: tuple[int, ...], out: DeviceArray, casting: Any
) -> None:
    if out.shape != shape:
        raise ValueError(f"{function}: shape {shape} does not broadcast to out's, {out.shape}")
    require_casting_rule(function, dtype, out.dtype, casting)
