"""The `matmul` primitive: BLAS for floats, and NumPy's own loops in threads for the rest."""

from math import prod

import numpy as np
from numpy.lib.stride_tricks import as_strided

from devarray._core.memory import layout
from devarray._core.memory.layout import Shape
from devarray._core.ops import dtypes
from devarray._core.ops.dtypes import HostArray, kind_of
from devarray._core.quiet import quiet_context
from devarray._engines.host.copy import copy_block
from devarray._engines.host.thin import TILE_WORK, is_thin, multiply_thin
from devarray._engines.host.threads import run_parallel, thread_count

_SMALL_PRODUCT = 1 << 15  # multiplications, below which preparing operands costs more than it saves
_PRODUCTS_PER_THREAD = 1 << 19
_BLAS_SPEEDUP = 4  # over NumPy's own loops, at the least
_TINY_PRODUCT, _MANY_RESULTS = 48, 1 << 16  # multiplications in one of a stack; elements in all
_STACKED_ELEMENTS = 1 << 17  # of such matrices, in one thread's cache
_WINDOWS_AT_ONCE = 1 << 16
_SHORT_ROW = 16  # too short for `einsum`'s vector loop
_PANEL_BYTES = 1 << 18  # of the right operand, which stays in cache while every row passes over it


def matmul_arrays(out: HostArray, a: HostArray, b: HostArray) -> None:
    """Multiply stacks of matrices of one dtype and batch shape."""
    rows, columns = out.shape[-2:]
    products = out.size * (depth := a.shape[-1])
    is_small = rows * columns * depth < _SMALL_PRODUCT
    if kind_of(out.dtype) in dtypes.FLOATING:
        # `dot` starts sooner, but with a side of 1 it may skip a zero that meets a NaN.
        if is_small and rows > 1 < columns and depth > 1 and out.ndim == 2 and out.flags.carray:
            quiet_context().run(a.dot, b, out)
            return
        if not is_small and min(rows, columns) > 1:
            a, b = _for_blas(a), _for_blas(b)
        if not is_small and columns == 1 and out.ndim == 2 and _are_real_windows(a):
            _correlate(out[:, 0], a, b[:, 0])
        elif products < _PRODUCTS_PER_THREAD or kind_of(out.dtype) == "c":
            quiet_context().run(np.matmul, a, b, out)
        else:
            a, b = (np.broadcast_to(x, out.shape[:-2] + x.shape[-2:]) for x in (a, b))
            _large_and_real(out, a, b)
    elif is_small or kind_of(out.dtype) == "b" or min(rows, columns) < _SHORT_ROW:
        run_parallel(
            lambda rows: np.matmul(a[rows], b[rows[:-1]], out[rows]),
            _shares(out.shape[:-1], products),
        )
    else:
        run_parallel(
            lambda rows: _by_panels(out[rows], a[rows], b[rows[:-1]]),
            _shares(out.shape[:-1], products),
        )


def _large_and_real(out: HostArray, a: HostArray, b: HostArray) -> None:
    *stack, rows, columns = out.shape
    depth = a.shape[-1]
    if rows * columns * depth <= _TINY_PRODUCT and depth > 1 and out.size >= _MANY_RESULTS:
        _across_the_stack(out, a, b)
    elif rows * columns * depth <= TILE_WORK:
        whole_matrices = _shares(tuple(stack), out.size * depth // _BLAS_SPEEDUP)
        run_parallel(lambda some: np.matmul(a[some], b[some], out[some]), whole_matrices)
    elif is_thin(rows, columns, depth) and all(_suits_blas(x) or 1 in x.shape[-2:] for x in (a, b)):
        run_parallel(lambda n: multiply_thin(out[n], a[n], b[n]), np.ndindex(*stack))
    else:
        quiet_context().run(np.matmul, a, b, out)


def _are_real_windows(a: HostArray) -> bool:
    """Whether the rows are many, and each starts one element after the last."""
    is_sliding = a.strides == (a.itemsize, a.itemsize) and 1 < a.shape[1] < len(a)
    return is_sliding and kind_of(a.dtype) == "f"


def _correlate(out: HostArray, windows: HostArray, weights: HostArray) -> None:
    """BLAS takes no rows that overlap, but NumPy has a loop for just these."""
    line = as_strided(windows, (len(out) + weights.size - 1,), (windows.itemsize,))

    def run(start: int) -> None:
        end = start + _WINDOWS_AT_ONCE
        out[start:end] = np.correlate(line[start : end + weights.size - 1], weights)

    run_parallel(run, range(0, len(out), _WINDOWS_AT_ONCE))


def _across_the_stack(out: HostArray, a: HostArray, b: HostArray) -> None:
    """Multiply many tiny matrices with loops that run along the stack. BLAS takes one at a time."""

    def run(window: tuple[slice, ...]) -> None:
        left, right = (np.moveaxis(x[window], (-2, -1), (0, 1)).copy() for x in (a, b))
        products = np.einsum("ik...,kj...->ij...", left, right).reshape(-1, *left.shape[2:])
        copy_block(np.moveaxis(products, 0, -1), flat[window])

    stack = out.shape[:-2]
    flat = out.reshape(*stack, -1)
    count = _STACKED_ELEMENTS // max(prod(x.shape[-2:]) for x in (out, a, b))
    run_parallel(run, layout.blocks(stack, layout.block_shape(stack, count)))


def _suits_blas(matrices: HostArray) -> bool:
    step, leap = sorted(matrices.strides[-2:])
    return step == matrices.itemsize and leap > step


def _for_blas(matrices: HostArray) -> HostArray:
    """Copy a layout that BLAS cannot take, for which NumPy before 2.3 uses a far slower loop."""
    if _suits_blas(matrices):
        return matrices
    distinct = tuple(slice(None if stride else 1) for stride in matrices.strides[:-2])
    return np.ascontiguousarray(matrices[distinct])


def _shares(shape: Shape, products: int) -> list[tuple[slice, ...]]:
    """Cut the first axes of a result into a window for each thread that is worth waking."""
    threads = max(1, min(thread_count(), products // _PRODUCTS_PER_THREAD))
    block = layout.block_shape(shape, layout.ceil_div(prod(shape), threads))
    return list(layout.blocks(shape, block))


def _by_panels(out: HostArray, a: HostArray, b: HostArray) -> None:
    """Multiply integers by `einsum`, which unlike `matmul` vectorises along dense rows."""
    depth = max(_SHORT_ROW, _PANEL_BYTES // (out.shape[-1] * out.itemsize))
    out[...] = 0
    for matrix in np.ndindex(out.shape[:-2]):
        for start in range(0, a.shape[-1], depth):
            left, right = a[matrix][:, start : start + depth], b[matrix][start : start + depth]
            out[matrix] += np.einsum("ik,kj", left, np.ascontiguousarray(right))
