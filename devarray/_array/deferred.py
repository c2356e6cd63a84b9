"""Arrays that are still expressions, as they are inside a fused function."""

import threading
import weakref
from math import prod

from devarray._array.array import DeviceArray
from devarray._core.dtypes import DType
from devarray._core.expression import Term, Value, broadcast_operands, lower
from devarray._core.layout import Shape
from devarray._core.results import empty_like
from devarray._core.view import Strided, View
from devarray._runtime.device import Device

# What one kernel's parameters have room for, on a device with the least that OpenCL allows.
MOST_ARRAYS = 8
MOST_SCALARS = 14
MOST_STEPS = 96  # bounds the time to compile


class _Fusion(threading.local):
    depth = 0

    def __init__(self) -> None:
        self.deferred: list[weakref.ref[DeviceArray]] = []


fusion = _Fusion()


class DeferredArray(DeviceArray):
    """Becomes a plain `DeviceArray`, in place, when anything asks for its memory."""

    __slots__ = ()

    @property
    def shape(self) -> Shape:
        return self._pending[1]

    @property
    def dtype(self) -> DType:
        return self._pending[0].dtype

    @property
    def size(self) -> int:
        return prod(self.shape)

    @property
    def _value(self) -> Value:
        return self._pending[0]

    @property
    def _view(self) -> View:  # type: ignore[override]
        _evaluate([self])
        return self._view


class _AbandonedArray(DeviceArray):
    __slots__ = ()

    @property
    def _view(self) -> View:  # type: ignore[override]
        raise ValueError(
            "this array was never computed, as its fused function failed; call it again"
        )


def defer(device: Device, value: Term, shape: Shape) -> DeviceArray:
    array = object.__new__(DeferredArray)
    array._device = device
    array._writable = True
    array._pending = (value, shape)
    fusion.deferred.append(weakref.ref(array))
    return array


def has_room(value: Value) -> bool:
    """Whether an expression may stay deferred: one kernel can take it."""
    return _fits([value])


def make_room(arrays: list[DeviceArray], size: int) -> None:
    """Evaluate those deferred arguments of an operation on `size` elements that should not join it.

    They are the ones that would not fit its kernel, and those that broadcasting would recompute.
    """
    for array in arrays:
        if isinstance(array, DeferredArray) and (
            array.size < size or not _fits([a._value for a in arrays])
        ):
            _evaluate([array])


def _fits(values: list[Value]) -> bool:
    expression, operands = lower(values)
    arrays = sum(isinstance(operand, Strided) for operand in operands)
    return (
        arrays + len(values) <= MOST_ARRAYS
        and len(operands) - arrays <= MOST_SCALARS
        and len(expression.steps) <= MOST_STEPS
    )


def evaluate_deferred() -> None:
    """Compute this thread's deferred arrays that are still referred to, together where they fit.

    Whatever is about to change memory that an expression might read calls this first.
    """
    if not fusion.deferred:
        return
    alive = [reference() for reference in fusion.deferred]
    batches: list[list[DeviceArray]] = []
    latest: dict[tuple[Device, Shape], list[DeviceArray]] = {}  # trying them all would be quadratic
    for array in alive:
        if not isinstance(array, DeferredArray):
            continue
        batch = latest.get((array._device, array.shape))
        if batch and _fits([member._value for member in (*batch, array)]):
            batch.append(array)
        else:
            batches.append([array])
            latest[array._device, array.shape] = batches[-1]
    for batch in batches:
        _evaluate(batch)
    fusion.deferred.clear()


def finish_fusion() -> None:
    """Leave nothing deferred, so that later writes do not retry what failed here."""
    try:
        evaluate_deferred()
    finally:
        while fusion.deferred:
            array = fusion.deferred.pop()()
            if isinstance(array, DeferredArray):
                _abandon(array)


def _abandon(array: DeviceArray) -> None:
    array.__class__ = _AbandonedArray
    del array._pending


def _evaluate(arrays: list[DeviceArray]) -> None:
    device, shape = arrays[0]._device, arrays[0].shape
    expression, operands = lower([array._value for array in arrays])
    operands = broadcast_operands(operands, shape)
    outputs = [empty_like(device._context, operands, shape, array.dtype) for array in arrays]
    device._engine.map(expression, outputs, operands)
    for array, out in zip(arrays, outputs, strict=True):
        array.__class__ = DeviceArray
        array._view = out
        del array._pending
