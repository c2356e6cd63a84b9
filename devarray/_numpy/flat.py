"""`x.flat`: the elements of any array, indexed in row-major order as if they lay along one axis."""

import operator
from collections.abc import Callable
from typing import Any, Self

import numpy as np

from devarray._api.creation import arange
from devarray._api.manipulation import reshape
from devarray._array import DeviceArray
from devarray._array.methods import ArrayHolder, held
from devarray._core.ops.dtypes import HostArray
from devarray._dispatch.checks import require_writable
from devarray._dispatch.operands import SCALARS
from devarray._numpy.indexing import put

__all__ = ["flatiter"]


def _comparison(compare: Callable[[Any, Any], Any]) -> Callable[..., Any]:
    return lambda self, other: compare(self._held(), other)


class flatiter(ArrayHolder):
    """An iterator over `base`, which can also be indexed and assigned to. Reading copies."""

    __slots__ = ("base", "index")

    def __init__(self, base: DeviceArray) -> None:
        self.base = base
        self.index = 0

    @property
    def coords(self) -> tuple[int, ...]:
        """The index in `base` of the next element."""
        return self._place(self.index)

    def copy(self) -> DeviceArray:
        """Return the elements as a new 1-D array."""
        return reshape(self.base, (-1,), copy=True)

    def __len__(self) -> int:
        return self.base.size

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> DeviceArray:
        if self.index >= self.base.size:
            raise StopIteration
        self.index += 1
        return self.base[self._place(self.index - 1)]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> HostArray:
        return self._line().__array__(dtype, copy)

    def __getitem__(self, key: Any) -> DeviceArray:
        if _is_integer(key := _single(key)):
            return self.base[self._place(self._checked(key))]
        picked = self._line()[key]
        return picked.copy() if key is ... or isinstance(key, slice) else picked

    def __setitem__(self, key: Any, values: Any) -> None:
        """As in `put`, the values are repeated or cut to fit."""
        if isinstance(key, tuple) and not key:
            raise IndexError("flat: () is no position to write to; use ... for all")
        base, key = self.base, _single(key)
        require_writable("flat", base)
        if _is_integer(key):
            base[self._place(self._checked(key))] = values
        elif isinstance(values, SCALARS) and (line := base._view.try_reshape((base.size,))):
            base._derive(line)[key] = values
        else:
            put(base, self._positions(key), values)

    __eq__, __ne__ = _comparison(operator.eq), _comparison(operator.ne)
    __lt__, __le__ = _comparison(operator.lt), _comparison(operator.le)
    __gt__, __ge__ = _comparison(operator.gt), _comparison(operator.ge)

    def _held(self) -> DeviceArray:
        return self.base.ravel()

    def _line(self) -> DeviceArray:
        return reshape(self.base, (-1,))

    def _positions(self, key: Any) -> DeviceArray:
        size, device = self.base.size, self.base._device
        if isinstance(key, slice):
            return arange(*key.indices(size), device=device)
        return arange(size, device=device)[key]

    def _checked(self, key: Any) -> int:
        index, size = operator.index(key), self.base.size
        if not -size <= index < size:
            raise IndexError(f"flat: index {index} is out of range for {size} elements")
        return index % size

    def _place(self, index: int) -> tuple[int, ...]:
        place = []
        for length in self.base.shape[:0:-1]:
            index, along = divmod(index, length or 1)
            place.append(along)
        return (index, *place[::-1])[: self.base.ndim]


def _is_integer(key: Any) -> bool:
    return type(key) is int or isinstance(key, np.integer)


def _single(key: Any) -> Any:
    if isinstance(key, tuple) and len(key) < 2:
        return _single(key[0]) if key else ...
    if key is None or isinstance(key, tuple):
        raise IndexError("flat: give one integer, slice, or array of integers or bools")
    if isinstance(key, list) and key and all(isinstance(item, (bool, np.bool)) for item in key):
        raise IndexError("flat: a list of bools is not an index; make it an array")
    return held(key)
