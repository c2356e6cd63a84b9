"""The array's operators and subscripts."""

from collections.abc import Callable
from sys import getrefcount
from typing import Any

import numpy as np

from devarray._api.creation import asarray, stacked_if_arrays
from devarray._api.elementwise import pow
from devarray._api.linear_algebra import matmul, matmul_in_place
from devarray._array import ArrayOrScalar, DeviceArray, as_non_value, view_of, wrap, wrap_element
from devarray._array.array import Operator
from devarray._array.host_data import refuse_complex_to_real, require_integers
from devarray._array.methods import ArrayHolder
from devarray._core.memory.view import View
from devarray._core.ops import dtypes
from devarray._core.ops.dtypes import kind_of
from devarray._core.ops.expression import cast
from devarray._dispatch.checks import fitted, require_writable
from devarray._dispatch.compaction import compacted
from devarray._dispatch.compute import apart_from, assign, compute, filled, new_view
from devarray._dispatch.deferral.elements import (
    known_scalar,
    read_element,
    read_pending_element,
    write_element,
)
from devarray._dispatch.deferral.masks import assign_selected, assign_where, selected
from devarray._dispatch.deferral.writes import TEMPORARY, assign_pending
from devarray._dispatch.keys import (
    Selection,
    basic_view,
    basic_window,
    has_ellipsis,
    is_element,
    parse_key,
    select,
    whole_mask,
)
from devarray._dispatch.maps import apply_in_place, binary, quick_operator, unary
from devarray._dispatch.operands import SCALARS, as_arrays, as_scalar, may_not_fit
from devarray._dispatch.value_checks import checked_power, compare

_GET, _SET = "__getitem__", "__setitem__"
_OPERANDS = (DeviceArray, int, float, complex, np.generic, np.ndarray)
_SEQUENCES = (list, tuple, range, ArrayHolder)
# An object with none of these, such as None, equals no element.
_SIGNS_OF_NUMBERS = ("__iter__", "__getitem__", "__array__", "__dlpack__", "__float__", "__index__")


def get_item(x: DeviceArray, key: Any, /) -> DeviceArray:
    if not isinstance(data := x._contents, View):
        if (window := basic_window(_GET, data, key)) is not None:
            if window.shape:
                return view_of(x, window)
            if (element := read_pending_element(x, window)) is not None:
                return element
        data = x._view
    if (view := basic_view(_GET, data, key)) is not None:
        if view.shape:
            return x._derive(view) if x._is_value else view_of(x, view)
        return as_non_value(x._derive(view)) if has_ellipsis(key) else read_element(x, view)
    device = x._device
    items = parse_key(_GET, x, key)
    if mask := whole_mask(x, items):
        return selected(x, mask, key)
    selection = select(_GET, x, items)
    if not selection.indices:
        return get_item(x, items)
    out = new_view(_GET, device, selection.shape, x.dtype)
    if out.size:
        device._engine.gather(out, selection.view, selection.axis, selection.indices)
    return wrap(device, out) if out.shape or has_ellipsis(key) else wrap_element(device, out)


def set_item(x: DeviceArray, key: Any, value: Any, /) -> None:
    device, data, references = x._device, x._contents, getrefcount(value)
    if not (x._writable and isinstance(data, View)):
        require_writable(_SET, x)
        data = x._view
    is_near = type(value) is DeviceArray and value._device is device
    is_alike = is_near and not value._contents.shape and value._contents.dtype == data.dtype
    if is_alike and (scalar := known_scalar(value)) is not None:
        value, is_near = scalar, False
    if type(key) is not slice and isinstance(value, SCALARS) and is_element(key, data.shape):
        value = as_scalar(_SET, value, data.dtype)
        if write_element(device, data, key, value):
            return
    if (view := basic_view(_SET, data, key)) is not None:
        if is_near and _is_pending_and_fits(value, view):
            assign_pending(x, view, value, references == TEMPORARY)
            return
        source = _source(x, value)
        if isinstance(source, View):
            assign(device, view, fitted(_SET, source, view.shape))
        elif view.shape or not write_element(device, view, (), source):
            filled(device, view.shape, source, view)
        return
    items = parse_key(_SET, x, key)
    mask = whole_mask(x, items)
    if mask and is_near and assign_selected(x, mask, value, references == TEMPORARY):
        return
    source = _source(x, value)
    if mask and source.ndim == 0:
        assign_where(device, data, mask, source)
        return
    if mask and x.ndim > 1 and (line := x._view.try_reshape((x.size,))):  # one index is enough
        selection = Selection(line, 0, (compacted(device, mask, None),), True)
    else:
        selection = select(_SET, x, items)
    target, axis, indices, distinct = selection
    shape = selection.shape if indices else target.shape
    source = fitted(_SET, source, shape) if isinstance(source, View) else source
    if not indices:
        assign(device, target, source)
    elif 0 not in shape:
        if not isinstance(source, View) or source.dtype != x.dtype:
            source = compute(device, cast(source, x.dtype), source.shape)._view
        values = apart_from(device, source, target).broadcast_to(shape)
        device._engine.scatter(
            target, values, axis, [apart_from(device, i, target) for i in indices], distinct
        )


def _is_pending_and_fits(value: Any, target: View) -> bool:
    """Whether `value` has yet to be computed, and can be assigned with no check of its elements."""
    if not isinstance(value, DeviceArray) or isinstance(value._contents, View):
        return False
    is_convertible = value.dtype == target.dtype or (value.shape and kind_of(value.dtype) != "c")
    return value.shape in (target.shape, ()) and bool(is_convertible)


def _source(x: DeviceArray, value: Any) -> View | dtypes.Scalar:
    if isinstance(value, SCALARS):
        return as_scalar(_SET, value, x._contents.dtype)
    if isinstance(value, DeviceArray) and value._device is x._device and value.dtype == x.dtype:
        return value._view
    if isinstance(value, _SEQUENCES):
        return asarray(value, dtype=x.dtype, device=x._device)._view
    if type(value) is np.ndarray and value.size and not any(value.strides):
        # One number, broadcast, is how xarray assigns a scalar.
        number = value.flat[:1].reshape(())
        return asarray(number, dtype=x.dtype, device=x._device)._view.broadcast_to(value.shape)
    _, array = as_arrays(_SET, x=x, value=value)
    refuse_complex_to_real(_SET, array.dtype, x.dtype)
    if array is not value:
        require_integers(_SET, value, x.dtype)
    elif array._is_value and may_not_fit(array.dtype, x.dtype):
        return as_scalar(_SET, array._download()[()], x.dtype)
    return array._view


def _operator(
    function: str, call: Callable[[str, Any, Any], DeviceArray] = binary, reflected: bool = False
) -> Operator:
    def method(self: DeviceArray, other: ArrayOrScalar, /) -> DeviceArray:
        if not isinstance(other, _OPERANDS):
            if not isinstance(other, _SEQUENCES):
                return NotImplemented
            if function == "multiply" and _is_count(self) and isinstance(other, (list, tuple)):
                # `[0] * x[i]` repeats the list, as with an int, and `*=` does so in place.
                return NotImplemented if reflected else other * int(self)
            other = stacked_if_arrays(function, other)
        return call(function, other, self) if reflected else call(function, self, other)

    return method


def _is_count(x: DeviceArray) -> bool:
    return x._is_value and dtypes.kind_of(x.dtype) in dtypes.INTEGER


def _arithmetic(
    name: str,
    function: str,
    call: Callable[[str, Any, Any], DeviceArray] = binary,
    in_place: Callable[[str, Any, Any], DeviceArray] = apply_in_place,
) -> dict[str, Operator]:
    """Return an operator's plain, reflected and in-place methods."""

    plain, in_place_or_refuse = _operator(function, call), _operator(function, in_place)

    def update(x: DeviceArray, other: Any, /) -> DeviceArray:
        if x._is_value:
            return plain(x, other)
        if type(other) is DeviceArray:
            return in_place(function, x, other)
        return in_place_or_refuse(x, other)

    return {
        f"__{name}__": quick_operator(function, plain) if call is binary else plain,
        f"__r{name}__": _operator(function, call, reflected=True),
        f"__i{name}__": update,
    }


def _equality(function: str, method_name: str) -> Operator:
    """Return `==` or `!=`. Left to itself, Python would answer by identity, with one bool."""

    def method(self: DeviceArray, other: Any, /) -> Any:
        if isinstance(other, _OPERANDS):
            return compare(function, self, other)
        if isinstance(other, _SEQUENCES):
            return compare(function, self, stacked_if_arrays(function, other))
        kind = type(other)
        is_word = issubclass(kind, (str, bytes, np.dtype))  # a dtype would compare with ours
        if (
            not is_word
            and (answer := getattr(kind, method_name)(other, self)) is not NotImplemented
        ):
            return answer
        if not is_word and any(hasattr(kind, name) for name in _SIGNS_OF_NUMBERS):
            raise TypeError(
                f"{function}: x2 is a {kind.__name__}, not an array; use asarray() first"
            )
        return compute(self._device, np.bool(function == "not_equal"), self.shape)

    return quick_operator(function, method)


def _ordering(function: str) -> Operator:
    return quick_operator(function, _operator(function, compare))


_any_matmul = _operator("matmul", lambda _, x1, x2: matmul(x1, x2))


def _matmul(self: DeviceArray, other: ArrayOrScalar, /) -> DeviceArray:
    return matmul(self, other) if type(other) is DeviceArray else _any_matmul(self, other)


def _unary(function: str) -> Callable[[DeviceArray], DeviceArray]:
    return lambda self, /: unary(function, self)


METHODS: dict[str, object] = {
    "__getitem__": get_item,
    "__setitem__": set_item,
    "_element": read_element,
    "__abs__": _unary("abs"),
    "__neg__": _unary("negative"),
    "__pos__": _unary("positive"),
    "__invert__": _unary("bitwise_invert"),
    "__eq__": _equality("equal", "__eq__"),
    "__ne__": _equality("not_equal", "__ne__"),
    "__lt__": _ordering("less"),
    "__le__": _ordering("less_equal"),
    "__gt__": _ordering("greater"),
    "__ge__": _ordering("greater_equal"),
    "__matmul__": _matmul,
    "__rmatmul__": _operator("matmul", lambda _, x1, x2: matmul(x2, x1)),
    "__imatmul__": _operator("matmul", lambda _, x1, x2: matmul_in_place(x1, x2)),
    **_arithmetic("add", "add"),
    **_arithmetic("sub", "subtract"),
    **_arithmetic("mul", "multiply"),
    **_arithmetic("truediv", "divide"),
    **_arithmetic("floordiv", "floor_divide"),
    **_arithmetic("mod", "remainder"),
    **_arithmetic(
        "pow",
        "pow",
        lambda _, x1, x2: pow(x1, x2),
        lambda name, x1, x2: apply_in_place(name, x1, x2, checked_power(x1, x2)),
    ),
    **_arithmetic("and", "bitwise_and"),
    **_arithmetic("or", "bitwise_or"),
    **_arithmetic("xor", "bitwise_xor"),
    **_arithmetic("lshift", "bitwise_left_shift"),
    **_arithmetic("rshift", "bitwise_right_shift"),
}
