"""Matrices made by a rule, and their triangles and diagonals."""

from typing import Any

from devarray._api import creation, manipulation, statistics
from devarray._array import DeviceArray, view_of, wrap
from devarray._core.ops import dtypes
from devarray._dispatch.checks import as_count, as_integer, check_shape, require_axes, require_ndim
from devarray._dispatch.compute import assign, copied
from devarray._dispatch.operands import promote
from devarray._numpy.convention import ArrayLike, Target, numpy_function
from devarray._numpy.creation import target_device
from devarray._numpy.editing import cycled
from devarray._numpy.filling import zeros
from devarray._numpy.indexing import put
from devarray._numpy.numeric_dtypes import numeric_dtype
from devarray._runtime.device import DeviceLike

__all__ = [
    "eye", "identity", "tri", "tril", "triu", "vander",
    "diag", "diagflat", "diagonal", "fill_diagonal",
]  # fmt: skip


def eye(
    N: int,
    M: int | None = None,
    k: int = 0,
    dtype: Any = float,
    order: str = "C",
    *,
    device: DeviceLike | None = None,
    like: Any = None,
) -> DeviceArray:
    """Return a matrix of zeros, with ones on the `k`th diagonal above the main one."""
    out = zeros((N, N if M is None else M), dtype, order, device=device, like=like)
    assign(out._device, out._view.diagonal(as_integer("eye", "k", k)), out.dtype.type(1))
    return out


def identity(n: int, dtype: Any = None, *, like: Any = None) -> DeviceArray:
    """Return the `n` by `n` identity matrix."""
    return eye(n, dtype=dtype, like=like)


def tri(
    N: int, M: int | None = None, k: int = 0, dtype: Any = float, *, like: Any = None
) -> DeviceArray:
    """Return a matrix of ones up to the `k`th diagonal, and zeros above it."""
    device = target_device("tri", None, like)
    dtype = numeric_dtype("tri", device, dtype)
    rows, columns = (max(as_integer("tri", "a length", n), 0) for n in (N, N if M is None else M))
    shape = check_shape("tri", (rows, columns), dtype)
    return wrap(
        device, copied(device, creation.triangle_of("tri", device, shape, k, 1, dtype.type(1)))
    )


@numpy_function
def tril(m: ArrayLike, k: int = 0) -> DeviceArray:
    """Return each matrix with zeros above its `k`th diagonal."""
    return creation.tril(_as_matrices("tril", m), k=k)


@numpy_function
def triu(m: ArrayLike, k: int = 0) -> DeviceArray:
    """Return each matrix with zeros below its `k`th diagonal."""
    return creation.triu(_as_matrices("triu", m), k=k)


def _as_matrices(function: str, m: DeviceArray) -> DeviceArray:
    """A vector stands for the square matrix that has it in every row."""
    if m.ndim == 0:
        raise TypeError(f"{function}: m is 0-d, but needs an axis")
    return manipulation.broadcast_to(m, m.shape * 2) if m.ndim == 1 else m


@numpy_function
def vander(x: ArrayLike, N: int | None = None, increasing: bool = False) -> DeviceArray:
    """Return a column for each of the first `N` powers of `x`, by default the highest first."""
    require_ndim("vander", "x", x.shape, 1)
    count = x.size if N is None else as_count("vander", "N", N)
    dtype = promote("vander", x._device, x, dtypes.int64)
    factors = creation.ones((x.size, count), dtype=dtype, device=x._device)
    factors[:, 1:] = x[:, None]
    powers = statistics.cumulative_prod(factors, axis=1)
    return powers if increasing else powers[:, ::-1].copy()


@numpy_function
def diag(v: ArrayLike, k: int = 0) -> DeviceArray:
    """Return a matrix's `k`th diagonal, or the matrix that has a vector there."""
    if v.ndim == 2:
        return diagonal(v, k)
    if v.ndim != 1:
        raise ValueError(f"diag: v has shape {v.shape}, but must be 1-D or 2-D")
    offset = as_integer("diag", "k", k)
    out = zeros((v.size + abs(offset),) * 2, v.dtype)
    assign(v._device, out._view.diagonal(offset), v._view)
    return out


@numpy_function
def diagflat(v: ArrayLike, k: int = 0) -> DeviceArray:
    """Return the matrix that has the elements of `v` on its `k`th diagonal."""
    return diag(manipulation.reshape(v, -1), k)


@numpy_function
def diagonal(a: ArrayLike, offset: int = 0, axis1: int = 0, axis2: int = 1) -> DeviceArray:
    """Return a read-only view in which a last axis runs along the diagonal of two others."""
    require_axes("diagonal", "a", a.shape, 2)
    matrices = manipulation.moveaxis(a, (axis1, axis2), (-2, -1))._view
    return view_of(a, matrices.diagonal(as_integer("diagonal", "offset", offset)), False)


@numpy_function
def fill_diagonal(a: Target, val: Any, wrap: bool = False) -> None:
    """Write `val`, repeated or cut to fit, where all indices are equal."""
    if a.ndim < 2 or (a.ndim > 2 and len(set(a.shape)) > 1):
        raise ValueError(f"fill_diagonal: a has shape {a.shape}, but must be a matrix or a cube")
    if wrap and a.shape[0] > a.shape[1]:
        put(a, creation.arange(0, a.size, a.shape[1] + 1), val)
        return
    line = a._derive(a._view.restride((min(a.shape),), (sum(a._view.strides),)))
    if (values := cycled("fill_diagonal", val, a.dtype, line.size)) is not None:
        line[...] = values
