"""Arithmetic on shapes and strides. Strides count elements."""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import product
from typing import TypeAlias

Shape: TypeAlias = tuple[int, ...]
Strides: TypeAlias = tuple[int, ...]

MAX_DIMENSIONS = 64
MAX_SIZE = 2**63 - 1


def ceil_div(count: int, divisor: int) -> int:
    return -(-count // divisor)


def round_up(count: int, multiple: int) -> int:
    return ceil_div(count, multiple) * multiple


def with_extent(shape: Shape, axis: int, extent: int) -> Shape:
    return (*shape[:axis], extent, *shape[axis + 1 :])


def reduced_shape(shape: Shape, axes: Sequence[int], keepdims: bool) -> Shape:
    """Return `shape` without `axes`, or with them at length 1."""
    return tuple([1 if a in axes else n for a, n in enumerate(shape) if keepdims or a not in axes])


@lru_cache(maxsize=1024)
def row_major_strides(shape: Shape) -> Strides:
    strides = []
    step = 1
    for extent in reversed(shape):
        strides.append(step)
        step *= extent or 1
    return tuple(reversed(strides))


def is_row_major(shape: Shape, strides: Strides) -> bool:
    expected = row_major_strides(shape)
    if strides == expected or 0 in shape:
        return True
    return all(n == 1 or a == b for n, a, b in zip(shape, strides, expected, strict=True))


@lru_cache(maxsize=1024)
def broadcast_strides(shape: Shape, strides: Strides, ndim: int) -> Strides:
    own = [0 if n == 1 else stride for n, stride in zip(shape, strides, strict=True)]
    return (0,) * (ndim - len(shape)) + tuple(own)


@lru_cache(maxsize=1024)
def reach(shape: Shape, strides: Strides) -> tuple[int, int]:
    """Return the lowest and highest element offsets of a non-empty layout."""
    spans = [(n - 1) * stride for n, stride in zip(shape, strides, strict=True)]
    return sum(s for s in spans if s < 0), sum(s for s in spans if s > 0)


@lru_cache(maxsize=1024)
def may_overlap_itself(shape: Shape, strides: Strides) -> bool:
    """Whether two positions could be one element, as only `as_strided` and broadcasting allow."""
    span = 0
    for stride, extent in sorted(zip(map(abs, strides), shape, strict=True)):
        if extent > 1 and stride <= span:
            return True
        span += stride * (extent - 1)
    return False


def memory_order(strides: Strides) -> list[int]:
    """Return the axes from the widest step to the narrowest."""
    return sorted(range(len(strides)), key=lambda axis: -abs(strides[axis]))


def agreed_order(layouts: Iterable[tuple[Shape, Sequence[int]]]) -> list[int] | None:
    """Return the axes, slowest first, that these shapes and strides share, unless it is row-major.

    NumPy lays a result out so, and on that it depends whether a later `ravel` is a view. A layout
    that is broadcast has no say.
    """
    orders = set()
    for shape, strides in layouts:
        long_axes = [axis for axis, extent in enumerate(shape) if extent > 1]
        if all(strides[axis] for axis in long_axes):
            order = sorted(long_axes, key=lambda axis: -abs(strides[axis]))
            if order == long_axes:
                return None
            orders.add((*order, *(axis for axis in range(len(shape)) if axis not in long_axes)))
    return list(orders.pop()) if len(orders) == 1 else None


def inverse_permutation(axes: Sequence[int]) -> list[int]:
    return sorted(range(len(axes)), key=axes.__getitem__)


def collapse(
    shape: Shape, strides: Sequence[Strides], axes: Sequence[int]
) -> tuple[Shape, list[Strides]]:
    """Walk `axes` in order, dropping unit axes and merging neighbours where every layout allows."""
    extents: list[int] = []
    merged: list[list[int]] = [[] for _ in strides]
    for axis in axes:
        extent = shape[axis]
        if extent == 1:
            continue
        pairs = list(zip(merged, strides, strict=True))
        if extents and all(new[-1] == old[axis] * extent for new, old in pairs):
            extents[-1] *= extent
            for new, old in pairs:
                new[-1] = old[axis]
        else:
            extents.append(extent)
            for new, old in pairs:
                new.append(old[axis])
    return tuple(extents), [tuple(new) for new in merged]


@lru_cache(maxsize=1024)
def reshaped_strides(shape: Shape, strides: Strides, new_shape: Shape) -> Strides | None:
    """Return strides that show the same elements in `new_shape`, or None if that takes a copy."""
    if is_row_major(shape, strides):
        return row_major_strides(new_shape)
    run_lengths, (run_strides,) = collapse(shape, [strides], range(len(shape)))
    runs = list(zip(run_lengths, run_strides, strict=True))
    remaining, step = 1, 1
    result = []
    for extent in reversed(new_shape):
        if remaining == 1 and extent != 1:
            remaining, step = runs.pop()
        if remaining % extent:
            return None
        result.append(step)
        remaining //= extent
        step *= extent
    return tuple(reversed(result))


def block_shape(shape: Shape, budget: int) -> Shape:
    """Return the largest block of at most `budget` elements, filled from the last axis outwards."""
    block = []
    for extent in reversed(shape):
        pieces = ceil_div(extent, max(budget, 1))
        block.append(ceil_div(extent, pieces))
        budget //= extent
    return tuple(reversed(block))


def blocks(shape: Shape, block: Shape) -> Iterator[tuple[slice, ...]]:
    """Tile `shape` with `block`, in row-major order."""
    cuts = (
        [slice(start, min(start + step, extent)) for start in range(0, extent, step)]
        for extent, step in zip(shape, block, strict=True)
    )
    return product(*cuts)
