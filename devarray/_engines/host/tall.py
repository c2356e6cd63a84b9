"""QR and SVD of tall matrices, on which LAPACK makes a slow pass over memory for every column.

Where the columns are far enough from dependent, the triangle is the Cholesky factor of their Gram
matrix, and everything else is matrix products. That is repeated and refined as the condition
number demands, so that the errors stay those of LAPACK. Otherwise LAPACK factors blocks of rows
that fit the cache, and then their triangles. As in NumPy, the work is done in double precision.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from devarray._core.memory import layout
from devarray._core.ops.dtypes import HostArray, kind_of
from devarray._engines.host import thin
from devarray._engines.host.threads import Result, even_shares, run_parallel, thread_count

_FEWEST_ELEMENTS = 1 << 17
_LEAST_ASPECT = 8
_MOST_COLUMNS = 1024
_PRODUCT_ELEMENTS = 1 << 18  # of a block that is widened and multiplied while it is in the cache
_TILED_ELEMENTS = 1 << 17  # the same, where each thread has its own
_BLOCK_ELEMENTS = 1 << 13  # of a block that LAPACK factors, too few for BLAS to start threads
_WORST_CONDITION = 1e6  # two rounds of Cholesky make columns orthogonal up to about 1e7
_EPSILON = float(np.finfo(np.float64).eps)


class _Factors(NamedTuple):
    """The matrix is `basis @ mixer @ triangle`, and `basis @ mixer` has orthonormal columns."""

    basis: HostArray
    mixer: HostArray
    triangle: HostArray


def is_tall(decomposition: str, rows: int, columns: int) -> bool:
    """Whether `factor_tall` suits the reduced form of a decomposition."""
    short, long = sorted((rows, columns))
    if decomposition not in ("svd", "svdvals") and (decomposition != "qr" or rows < columns):
        return False
    return short * long >= _FEWEST_ELEMENTS and short <= min(long // _LEAST_ASPECT, _MOST_COLUMNS)


def factor_tall(
    decomposition: str, matrix: HostArray, out: HostArray | None = None
) -> list[HostArray] | None:
    """Return the factors, or None to leave them to LAPACK. The large one is `out`, if given."""
    is_wide = len(matrix) < matrix.shape[1]
    tall = matrix.T if is_wide else matrix
    factors = _by_cholesky(tall) or _by_blocks(tall)
    if factors is None:
        return None
    basis, mixer, triangle = _with_lapacks_signs(factors)
    dtype, real = matrix.dtype, matrix.real.dtype
    if decomposition == "svdvals":
        return [np.linalg.svdvals(triangle).astype(real)]
    out = np.empty(matrix.shape, dtype) if out is None else out
    if decomposition == "qr":
        return [_product(out, basis, mixer), np.triu(triangle).astype(dtype)]
    u, values, vh = np.linalg.svd(triangle.T if is_wide else triangle)
    if is_wide:
        _product(out.T, basis, mixer @ vh.T)
        return [u.astype(dtype), values.astype(real), out]
    return [_product(out, basis, mixer @ u), values.astype(real), vh.astype(dtype)]


def _by_cholesky(matrix: HostArray) -> _Factors | None:
    gram = _gram(matrix)
    norms = np.sqrt(gram.diagonal().real)
    if not np.all((norms > 1e-100) & (norms < 1e100)):  # squares may have left the range
        return None
    least, greatest = np.linalg.eigvalsh(gram / norms / norms[:, None])[[0, -1]]
    if not least * _WORST_CONDITION**2 > greatest:
        return None
    condition = np.sqrt(greatest / least)
    allowed = max(float(np.finfo(matrix.dtype).eps) / 16, 16 * _EPSILON)
    triangle, mixer = _root_and_inverse(gram)
    if condition**2 * _EPSILON <= allowed:
        return _Factors(matrix, mixer, triangle)
    basis = _product(np.empty(matrix.shape, gram.dtype), matrix, mixer)

    def refine(rows: slice, block: HostArray) -> None:
        basis[rows] += _times(block - _times(basis[rows], triangle), mixer)

    if condition * _EPSILON > allowed:  # an inverse leaves a larger residual than solving would
        _for_blocks(matrix, refine)
    correction, mixer = _root_and_inverse(_gram(basis))
    return _Factors(basis, mixer, correction @ triangle)


def _root_and_inverse(gram: HostArray) -> tuple[HostArray, HostArray]:
    triangle = np.linalg.cholesky(gram, upper=True)
    return triangle, np.linalg.inv(triangle)


def _by_blocks(matrix: HostArray) -> _Factors | None:
    length, width = matrix.shape
    height = _BLOCK_ELEMENTS // width
    if height < 2 * width or not np.isfinite(matrix).all():
        return None
    basis = matrix.astype(np.promote_types(matrix.dtype, np.float64), order="C")
    count = length // height
    blocks, rest = basis[: count * height].reshape(count, height, width), basis[count * height :]
    triangles = np.empty((count, width, width), basis.dtype)
    shares = [slice(s[0], s[-1] + 1) for s in even_shares([*range(count)], 8 * thread_count())]

    def factor(share: slice) -> None:
        blocks[share], triangles[share] = np.linalg.qr(blocks[share])

    run_parallel(factor, shares)
    stacked, triangle = np.linalg.qr(np.concatenate([*triangles, rest]))
    mixers, rest[...] = stacked[: count * width].reshape(triangles.shape), stacked[count * width :]
    run_parallel(lambda share: np.matmul(blocks[share], mixers[share], blocks[share]), shares)
    signs = np.where(triangle.diagonal().real < 0, -1.0, 1.0)
    return _Factors(basis, np.diag(signs), signs[:, None] * triangle)


def _with_lapacks_signs(factors: _Factors) -> _Factors:
    """Flip rows of a triangle with a positive diagonal, as Householder's reflections would.

    Eliminating in the top of the orthonormal factor meets the same pivots as they do.
    """
    basis, mixer, triangle = factors
    top, signs = basis[: len(mixer)] @ mixer, np.ones(len(mixer))
    for n in range(len(mixer)):
        pivot = top[n, n]
        if abs(pivot.real) > 1 - 8 * _EPSILON:  # nothing lies below it, so nothing is reflected
            signs[n] = np.sign(pivot.real)
            continue
        signs[n] = 1 if pivot.real < -8 * _EPSILON else -1
        top[n + 1 :, n + 1 :] -= np.outer(top[n + 1 :, n] / (pivot - signs[n]), top[n, n + 1 :])
    return _Factors(basis, mixer * signs, signs[:, None] * triangle)


def _suits_tiles(matrix: HostArray) -> bool:
    """Whether our threads share its products. Otherwise BLAS's do."""
    return kind_of(matrix.dtype) == "f" and matrix.shape[1] <= thin.SHALLOW


def _for_blocks(matrix: HostArray, work: Callable[[slice, HostArray], Result]) -> list[Result]:
    """Give `work` runs of rows in double precision."""
    (length, width), double = matrix.shape, np.promote_types(matrix.dtype, np.float64)

    def run(window: tuple[slice, ...]) -> Result:
        return work(window[0], matrix[window].astype(double, copy=False))

    if _suits_tiles(matrix):
        return run_parallel(run, layout.blocks((length,), (_TILED_ELEMENTS // width,)))
    return [*map(run, layout.blocks((length,), (max(_PRODUCT_ELEMENTS // width, 4 * width),)))]


def _gram(matrix: HostArray) -> HostArray:
    def of_block(_: slice, block: HostArray) -> HostArray:
        if _suits_tiles(block):  # without the copy, NumPy would choose a slower routine
            return thin.long_sums(block.copy("K").T, block)
        return np.asarray(block.conj().T @ block)

    return np.asarray(sum(_for_blocks(matrix, of_block)))


def _times(block: HostArray, small: HostArray, out: HostArray | None = None) -> HostArray:
    out = np.empty_like(block) if out is None else out
    if _suits_tiles(block):
        thin.short_sums(out, block, small)
    else:
        np.matmul(block, small, out)
    return out


def _product(out: HostArray, matrix: HostArray, small: HostArray) -> HostArray:
    def multiply(rows: slice, block: HostArray) -> None:
        if out.dtype == block.dtype:
            _times(block, small, out[rows])
        else:
            out[rows] = _times(block, small)

    _for_blocks(matrix, multiply)
    return out
