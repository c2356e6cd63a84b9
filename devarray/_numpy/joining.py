"""Joining arrays, and splitting them."""

from collections.abc import Callable
from itertools import accumulate, pairwise
from math import prod
from typing import Annotated, Any, TypeAlias

from devarray._api import manipulation
from devarray._api.data_types import astype
from devarray._array import DeviceArray
from devarray._core.memory.layout import MAX_DIMENSIONS, Shape, with_extent
from devarray._dispatch.checks import as_integer, normalize_axis, require_axes
from devarray._dispatch.operands import promote
from devarray._numpy.arguments import at_least, require_casting_rule
from devarray._numpy.convention import ArrayLike, Out, as_array_like, as_array_likes, numpy_function
from devarray._numpy.creation import copy
from devarray._numpy.numeric_dtypes import numeric_dtype
from devarray._runtime.device import Device
from devarray._runtime.settings import get_default_device

__all__ = [
    "concatenate", "concat", "append", "block",
    "stack", "hstack", "vstack", "row_stack", "dstack", "column_stack",
    "unstack", "split", "array_split", "hsplit", "vsplit", "dsplit",
]  # fmt: skip


def _as_pieces(function: str, device: Device, arrays: Any) -> list[DeviceArray] | DeviceArray:
    if getattr(arrays, "ndim", 0) and len(arrays):
        return as_array_like(function, device, arrays)
    return as_array_likes(function, device, arrays)


# A list of arrays, or one array whose rows are the pieces, which one copy joins however many.
Pieces: TypeAlias = Annotated[list[DeviceArray] | DeviceArray, _as_pieces]


def _join(
    function: str,
    pieces: list[DeviceArray] | DeviceArray,
    axis: int,
    reshape: Callable[[Shape], Shape] | None = None,
    dtype: Any = None,
    casting: Any = "same_kind",
) -> DeviceArray:
    """Join along `axis`, having given each piece the shape that `reshape` makes of its own."""
    if len(pieces) == 0:
        raise ValueError(f"{function}: give at least one array")
    if dtype is not None or casting != "same_kind":
        own = {pieces.dtype} if isinstance(pieces, DeviceArray) else {x.dtype for x in pieces}
        device = pieces[0]._device
        dtype = numeric_dtype(function, device, dtype, promote(function, device, *own))
        for source in own:
            require_casting_rule(function, source, dtype, casting)
    if isinstance(pieces, DeviceArray):
        shape = reshape(pieces.shape[1:]) if reshape else pieces.shape[1:]
        axis = normalize_axis(function, axis, len(shape))
        rows = manipulation.moveaxis(manipulation.reshape(pieces, (len(pieces), *shape)), 0, axis)
        joined = with_extent(shape, axis, len(pieces) * shape[axis])
        out = manipulation.reshape(rows, joined, copy=True)
        return out if dtype is None else astype(out, dtype, copy=False)
    if reshape:
        pieces = [_in_shape(x, reshape(x.shape)) for x in pieces]
    if dtype is not None:
        pieces = [astype(x, dtype, copy=False) for x in pieces]
    return manipulation.concat(pieces, axis=axis)


def _in_shape(x: DeviceArray, shape: Shape) -> DeviceArray:
    return x if shape == x.shape else manipulation.reshape(x, shape)


def _piece_ndim(pieces: list[DeviceArray] | DeviceArray) -> int:
    if isinstance(pieces, DeviceArray):
        return pieces.ndim - 1
    return pieces[0].ndim if pieces else 0


def _dtype_or_outs(function: str, dtype: Any, out: DeviceArray | None) -> Any:
    if out is not None and dtype is not None:
        raise TypeError(f"{function}: give out or dtype, not both")
    return dtype if out is None else out.dtype


@numpy_function
def concatenate(
    arrays: Pieces,
    /,
    axis: int | None = 0,
    out: Out = None,
    *,
    dtype: Any = None,
    casting: Any = "same_kind",
) -> DeviceArray:
    """Join arrays along an existing axis, or with `axis=None`, end to end once flattened."""
    dtype = _dtype_or_outs("concatenate", dtype, out)
    if axis is None:
        return _join("concatenate", arrays, 0, lambda shape: (prod(shape),), dtype, casting)
    return _join("concatenate", arrays, axis, None, dtype, casting)


concat = concatenate


@numpy_function
def append(arr: ArrayLike, values: ArrayLike, axis: int | None = None) -> DeviceArray:
    """Return a new array with `values` after `arr`, both flattened unless `axis` is given."""
    return manipulation.concat([arr, values], axis=axis)


@numpy_function
def stack(
    arrays: Pieces,
    axis: int = 0,
    out: Out = None,
    *,
    dtype: Any = None,
    casting: Any = "same_kind",
) -> DeviceArray:
    """Join arrays of one shape along a new axis."""
    if isinstance(arrays, list) and dtype is None and out is None and casting == "same_kind":
        return manipulation.stack(arrays, axis=axis)
    if isinstance(arrays, list) and len(shapes := {x.shape for x in arrays}) > 1:
        raise ValueError(f"stack: all arrays must have the same shape, not {sorted(shapes)[:2]}")
    new = normalize_axis("stack", axis, _piece_ndim(arrays) + 1)
    dtype = _dtype_or_outs("stack", dtype, out)
    return _join("stack", arrays, new, lambda s: (*s[:new], 1, *s[new:]), dtype, casting)


@numpy_function
def hstack(tup: Pieces, *, dtype: Any = None, casting: Any = "same_kind") -> DeviceArray:
    """Join arrays side by side, or vectors end to end."""
    return _join("hstack", tup, int(_piece_ndim(tup) > 1), lambda s: s or (1,), dtype, casting)


def _as_rows(shape: Shape) -> Shape:
    return (1,) * (2 - len(shape)) + shape


@numpy_function
def vstack(tup: Pieces, *, dtype: Any = None, casting: Any = "same_kind") -> DeviceArray:
    """Join arrays one under another. A vector is a row."""
    return _join("vstack", tup, 0, _as_rows, dtype, casting)


row_stack = vstack


@numpy_function
def dstack(tup: Pieces) -> DeviceArray:
    """Join arrays along the third axis, which matrices and rows gain."""
    return _join("dstack", tup, 2, lambda s: s if len(s) > 2 else (*_as_rows(s), 1))


@numpy_function
def column_stack(tup: Pieces) -> DeviceArray:
    """Join arrays side by side. A vector is a column."""
    return _join("column_stack", tup, 1, lambda s: s + (1,) * (2 - len(s)))


@numpy_function
def block(arrays: Any) -> DeviceArray:
    """Assemble nested lists of blocks. The innermost lists run along the last axis."""
    blocks, depth = _read_blocks(arrays, MAX_DIMENSIONS)
    return _assembled(blocks, depth, max(depth, _most_axes(blocks))) if depth else copy(blocks)


def _read_blocks(item: Any, room: int) -> tuple[Any, int]:
    """Return nested lists with arrays at the bottom, and how deep they are."""
    if isinstance(item, tuple):
        raise TypeError("block: arrange the blocks in lists, not tuples")
    if not isinstance(item, list):
        return as_array_like("block", get_default_device(), item), 0
    if not item or not room:
        raise ValueError(f"block: a list is empty, or is nested more than {MAX_DIMENSIONS} deep")
    blocks, depths = zip(*(_read_blocks(inner, room - 1) for inner in item), strict=True)
    if len(set(depths)) > 1:
        raise ValueError(f"block: the lists must be equally deep, but some are {set(depths)}")
    return blocks, depths[0] + 1


def _most_axes(blocks: Any) -> int:
    return blocks.ndim if isinstance(blocks, DeviceArray) else max(map(_most_axes, blocks))


def _assembled(blocks: Any, depth: int, ndim: int) -> DeviceArray:
    if depth == 0:
        return at_least(blocks, ndim)
    return manipulation.concat([_assembled(b, depth - 1, ndim) for b in blocks], axis=-depth)


@numpy_function
def unstack(x: ArrayLike, /, *, axis: int = 0) -> tuple[DeviceArray, ...]:
    """Return a view of each position along `axis`, or the elements of a vector."""
    return manipulation.unstack(x, axis=axis)


def _split(
    function: str, x: DeviceArray, places: Any, axis: int, equally: bool = True
) -> list[DeviceArray]:
    axis = normalize_axis(function, axis, x.ndim)
    places = places.tolist() if hasattr(places, "tolist") else places
    if hasattr(places, "__len__"):
        cuts = [None, *(as_integer(function, "an index", place) for place in places), None]
    else:
        if (count := int(places)) < 1:
            raise ValueError(f"{function}: the number of sections is {count}, but must be positive")
        length, longer = divmod(x.shape[axis], count)
        if equally and longer:
            raise ValueError(
                f"{function}: length {x.shape[axis]} does not divide into {count} equal sections; "
                "use array_split()"
            )
        cuts = [*accumulate((length + (n < longer) for n in range(count)), initial=0)]
    return [x._derive(x._view.slice(axis, start, stop)) for start, stop in pairwise(cuts)]


@numpy_function
def split(ary: ArrayLike, indices_or_sections: Any, axis: int = 0) -> list[DeviceArray]:
    """Return views of that many equal sections, or of the stretches between the indices."""
    return _split("split", ary, indices_or_sections, axis)


@numpy_function
def array_split(ary: ArrayLike, indices_or_sections: Any, axis: int = 0) -> list[DeviceArray]:
    """Like `split`, but the first sections may be one longer than the rest."""
    return _split("array_split", ary, indices_or_sections, axis, equally=False)


@numpy_function
def hsplit(ary: ArrayLike, indices_or_sections: Any) -> list[DeviceArray]:
    """Split between columns, or along a vector."""
    return _split("hsplit", ary, indices_or_sections, int(ary.ndim > 1))


@numpy_function
def vsplit(ary: ArrayLike, indices_or_sections: Any) -> list[DeviceArray]:
    """Split between rows."""
    require_axes("vsplit", "ary", ary.shape, 2)
    return _split("vsplit", ary, indices_or_sections, 0)


@numpy_function
def dsplit(ary: ArrayLike, indices_or_sections: Any) -> list[DeviceArray]:
    """Split along the third axis."""
    return _split("dsplit", ary, indices_or_sections, 2)
