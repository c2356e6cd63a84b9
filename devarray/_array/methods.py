"""The methods that NumPy's arrays have and the standard's do not."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Self, TypeAlias, cast

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

_Axes: TypeAlias = int | Sequence[int] | None


class ArrayHolder:  # not an ABC, whose isinstance checks are several times slower
    """Stands for a device array wherever one is read, as `x.flat` and `poly1d` do."""

    __slots__ = ()

    @abstractmethod
    def _held(self) -> Any: ...


def held(value: Any) -> Any:
    """Return the array that a holder stands for, and anything else as it is."""
    return value._held() if isinstance(value, ArrayHolder) else value


class NumpyMethods:
    """Each method means what NumPy's does. `options` are its further keywords, such as `where`."""

    __slots__ = ()

    if TYPE_CHECKING:  # attached by `devarray/_methods.py`

        def _call(self, function: str, /, *args: object, **kwargs: object) -> Self:
            """Call `devarray.numpy`'s function, or for "ndarray.f", `f` of `_numpy/methods.py`."""

    @property
    def flat(self) -> Any:
        """The elements in row-major order, to iterate over, index or assign to."""
        return self._call("ndarray.flat")

    @flat.setter
    def flat(self, values: Any) -> None:
        self.flat[...] = values

    @property
    def real(self) -> Self:
        """A view of the real parts."""
        return self._call("real")

    @real.setter
    def real(self, values: Any) -> None:
        parts: Any = self.real
        parts[...] = values

    @property
    def imag(self) -> Self:
        """A view of the imaginary parts, or zeros for a dtype that has none."""
        return self._call("imag")

    @imag.setter
    def imag(self, values: Any) -> None:
        if not self._call("iscomplexobj"):
            raise TypeError("imag: the array has no imaginary parts; convert it with astype()")
        parts: Any = self.imag
        parts[...] = values

    def astype(
        self,
        dtype: DTypeLike,
        order: str = "K",
        casting: str = "unsafe",
        subok: bool = True,
        copy: bool = True,
    ) -> Self:
        """Return the elements converted to `dtype`."""
        return self._call("astype", dtype, order=order, casting=casting, copy=copy)

    def view(self, dtype: Any = None, type: Any = None) -> Self:
        """Return the same memory as `dtype`. A change of size needs a contiguous last axis."""
        return self._call("ndarray.view", dtype, type)

    def getfield(self, dtype: DTypeLike, offset: int = 0) -> Self:
        """Return a view of the bytes at `offset` within each element, as `dtype`."""
        return self._call("ndarray.getfield", dtype, offset)

    def setfield(self, val: Any, /, dtype: DTypeLike, offset: int = 0) -> None:
        """Assign to the view that `getfield` gives."""
        self._call("ndarray.setfield", val, dtype, offset)

    def byteswap(self, inplace: bool = False) -> Self:
        """Return the elements with the bytes of each number reversed."""
        return self._call("ndarray.byteswap", inplace)

    def tobytes(self, order: str = "C") -> bytes:
        """Download the elements' bytes."""
        return cast(bytes, self._call("ndarray.tobytes", order))

    def tofile(self, fid: Any, /, sep: str = "", format: str = "%s") -> None:
        """Write the elements to a file: as raw bytes, or with `sep`, as text."""
        self._call("ndarray.tofile", fid, sep, format)

    def dump(self, file: Any) -> None:
        """Pickle the array into a file, given by its path or open."""
        self._call("ndarray.dump", file)

    def dumps(self) -> bytes:
        """Return the array's pickle."""
        return cast(bytes, self._call("ndarray.dumps"))

    def fill(self, value: Any) -> None:
        """Set every element to a scalar."""
        self._call("ndarray.fill", value)

    def put(self, indices: Any, values: Any, mode: str = "raise") -> None:
        """Write `values`, repeated or cut to fit, at positions of the flattened array."""
        self._call("put", indices, values, mode)

    def resize(self, *new_shape: int | Sequence[int], refcheck: bool = True) -> None:
        """Change the shape in place, cutting or adding zeros. `refcheck` looks for views."""
        self._call("ndarray.resize", new_shape, refcheck)

    def sort(
        self, axis: int = -1, kind: str | None = None, order: Any = None, **options: Any
    ) -> None:
        """Sort in place, stably."""
        self._call("ndarray.sort", axis, kind, order, **options)

    def partition(
        self,
        kth: Any,
        axis: int = -1,
        kind: str = "introselect",
        order: Any = None,
        descending: bool | None = None,
    ) -> None:
        """Move each `kth` element to its sorted place, with none greater before it."""
        self._call("ndarray.partition", kth, axis, kind, order, descending)

    def argpartition(
        self,
        kth: Any,
        axis: int | None = -1,
        kind: str = "introselect",
        order: Any = None,
        descending: bool | None = None,
    ) -> Self:
        """Return indices that partition the array."""
        return self._call("argpartition", kth, axis, kind, order, descending)

    def nonzero(self) -> tuple[Self, ...]:
        """Return, for each axis, the indices of the elements that are not zero."""
        return cast("tuple[Self, ...]", self._call("nonzero"))

    def choose(self, choices: Any, out: Self | None = None, mode: str = "raise") -> Self:
        """Return at each position the element of the choice that this array names."""
        return self._call("choose", choices, out, mode)

    def compress(self, condition: Any, axis: int | None = None, out: Self | None = None) -> Self:
        """Return the slices along `axis` for which `condition` is true."""
        return self._call("ndarray.compress", condition, axis, out)

    def diagonal(self, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Self:
        """Return a read-only view of a diagonal, as the last axis."""
        return self._call("diagonal", offset, axis1, axis2)

    def trace(
        self,
        offset: int = 0,
        axis1: int = 0,
        axis2: int = 1,
        dtype: DTypeLike | None = None,
        out: Self | None = None,
    ) -> Self:
        """Return the sum along a diagonal."""
        return self._call("trace", offset, axis1, axis2, dtype, out)

    def copy(self, order: str = "C") -> Self:
        """Return a writable copy, row-major unless `order` says otherwise."""
        return self._call("ndarray.copy", order)

    def reshape(
        self, *shape: int | Sequence[int], order: str = "C", copy: bool | None = None
    ) -> Self:
        """Return the elements in a shape given as one sequence, or as separate lengths."""
        return self._call("reshape", shape[0] if len(shape) == 1 else shape, order, copy=copy)

    def ravel(self, order: str = "C") -> Self:
        """Return the elements along one axis, as a view only if they are contiguous."""
        return self._call("ravel", order)

    def flatten(self, order: str = "C") -> Self:
        """Return a copy of the elements along one axis."""
        return self._call("ndarray.flatten", order)

    def squeeze(self, axis: _Axes = None) -> Self:
        """Return a view without the given axes of length 1, or without all of them."""
        return self._call("squeeze", axis)

    def transpose(self, *axes: _Axes) -> Self:
        """Return a view with the axes in the order given, or else reversed."""
        return self._call("transpose", axes[0] if len(axes) == 1 else axes or None)

    def swapaxes(self, axis1: int, axis2: int, /) -> Self:
        """Return a view with two axes exchanged."""
        return self._call("swapaxes", axis1, axis2)

    def repeat(self, repeats: Any, axis: int | None = None) -> Self:
        """Return each element repeated, along `axis` or once flattened."""
        return self._call("repeat", repeats, axis)

    def conj(self, out: Self | None = None, /) -> Self:
        """Return the complex conjugates. A real array is its own."""
        return self._call("ndarray.conj", out)

    conjugate = conj

    def searchsorted(self, v: Any, side: str = "left", sorter: Any = None) -> Self:
        """Return where `v` would go in this sorted array."""
        return self._call("searchsorted", v, side, sorter)

    def argsort(
        self, axis: int | None = -1, kind: str | None = None, order: Any = None, **options: Any
    ) -> Self:
        """Return the indices that sort the array. The sort is stable whatever `kind` says."""
        return self._call("argsort", axis, kind, order, **options)

    def take(
        self, indices: Any, axis: int | None = None, out: Self | None = None, mode: str = "raise"
    ) -> Self:
        """Return the elements at `indices`, along `axis` or once flattened."""
        return self._call("take", indices, axis, out, mode)

    def dot(self, b: Any, out: Self | None = None) -> Self:
        """Return the product over this array's last axis and `b`'s second to last."""
        return self._call("dot", b, out)

    def round(self, decimals: int = 0, out: Self | None = None) -> Self:
        """Return the elements rounded, with halves going to the even neighbour."""
        return self._call("round", decimals, out)

    def clip(
        self, min: Any = None, max: Any = None, out: Self | None = None, **options: Any
    ) -> Self:
        """Return the elements limited to a range, promoted with its bounds."""
        return self._call("clip", min, max, out, **options)

    def sum(
        self,
        axis: _Axes = None,
        dtype: DTypeLike | None = None,
        out: Self | None = None,
        keepdims: bool = False,
        **options: Any,
    ) -> Self:
        """Return sums along `axis`, or of everything."""
        return self._call("sum", axis, dtype, out, keepdims, **options)

    def prod(
        self,
        axis: _Axes = None,
        dtype: DTypeLike | None = None,
        out: Self | None = None,
        keepdims: bool = False,
        **options: Any,
    ) -> Self:
        """Return products along `axis`, or of everything."""
        return self._call("prod", axis, dtype, out, keepdims, **options)

    def mean(
        self,
        axis: _Axes = None,
        dtype: DTypeLike | None = None,
        out: Self | None = None,
        keepdims: bool = False,
        **options: Any,
    ) -> Self:
        """Return means along `axis`, or of everything."""
        return self._call("mean", axis, dtype, out, keepdims, **options)

    def var(
        self,
        axis: _Axes = None,
        dtype: DTypeLike | None = None,
        out: Self | None = None,
        ddof: float = 0,
        keepdims: bool = False,
        **options: Any,
    ) -> Self:
        """Return variances, dividing by `ddof` less than the count."""
        return self._call("var", axis, dtype, out, ddof, keepdims, **options)

    def std(
        self,
        axis: _Axes = None,
        dtype: DTypeLike | None = None,
        out: Self | None = None,
        ddof: float = 0,
        keepdims: bool = False,
        **options: Any,
    ) -> Self:
        """Return standard deviations, dividing by `ddof` less than the count."""
        return self._call("std", axis, dtype, out, ddof, keepdims, **options)

    def max(
        self, axis: _Axes = None, out: Self | None = None, keepdims: bool = False, **options: Any
    ) -> Self:
        """Return the largest elements, or NaN where there is one."""
        return self._call("max", axis, out, keepdims, **options)

    def min(
        self, axis: _Axes = None, out: Self | None = None, keepdims: bool = False, **options: Any
    ) -> Self:
        """Return the smallest elements, or NaN where there is one."""
        return self._call("min", axis, out, keepdims, **options)

    def all(
        self, axis: _Axes = None, out: Self | None = None, keepdims: bool = False, **options: Any
    ) -> Self:
        """Return whether no element is zero."""
        return self._call("all", axis, out, keepdims, **options)

    def any(
        self, axis: _Axes = None, out: Self | None = None, keepdims: bool = False, **options: Any
    ) -> Self:
        """Return whether some element is not zero."""
        return self._call("any", axis, out, keepdims, **options)

    def argmax(
        self, axis: int | None = None, out: Self | None = None, *, keepdims: bool = False
    ) -> Self:
        """Return the index of the first largest element."""
        return self._call("argmax", axis, out, keepdims=keepdims)

    def argmin(
        self, axis: int | None = None, out: Self | None = None, *, keepdims: bool = False
    ) -> Self:
        """Return the index of the first smallest element."""
        return self._call("argmin", axis, out, keepdims=keepdims)

    def cumsum(
        self, axis: int | None = None, dtype: DTypeLike | None = None, out: Self | None = None
    ) -> Self:
        """Return running sums, along `axis` or once flattened."""
        return self._call("cumsum", axis, dtype, out)

    def cumprod(
        self, axis: int | None = None, dtype: DTypeLike | None = None, out: Self | None = None
    ) -> Self:
        """Return running products, along `axis` or once flattened."""
        return self._call("cumprod", axis, dtype, out)
