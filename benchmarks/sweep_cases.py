"""The sweep's cases, as source text that NumPy runs too, and the arrays that they name.

`np` is `devarray.numpy`, `xp` is `devarray` and `rng` is a generator. `{a b}` makes a case for each
word. A case may begin with statements. Functions that return views or metadata take no time in
proportion to the data, and are left out.
"""

import itertools
import math
import re
from collections.abc import Iterator

import numpy as np

from benchmarks.inputs import Array

_ELEMENTWISE = """
np.{exp exp2 expm1 log log2 log10 log1p sqrt cbrt sin cos tan asin acos atan}({x d})
np.{sinh cosh tanh asinh atanh}({x d})
np.{exp log sin cos tan atan tanh asinh}({wide normal})
np.acosh(1 + {x d})
np.{pow atan2 hypot logaddexp remainder floor_divide}({x,y d,e})
np.{atan2 fmod remainder divmod logaddexp2 nextafter copysign heaviside float_power}(wide, y)
{x d normal} ** {2 3 0.5 -1 1.7}
{2 10} ** {x d}
j ** 3
np.{add subtract multiply divide maximum minimum fmax fmin less equal}(x, y)
np.{not_equal less_equal greater greater_equal isclose}(x, y)
np.{abs fabs negative positive sign square reciprocal floor ceil trunc rint fix round}(wide)
np.{frexp modf spacing signbit isnan isinf isfinite isposinf isneginf nan_to_num}(gaps)
np.{frexp sinc i0 deg2rad rad2deg}(d)
np.ldexp(x, j)
np.round({d i}, -1)
np.{bitwise_and bitwise_or bitwise_xor left_shift right_shift gcd lcm}(i, j)
np.{floor_divide remainder divmod}({i,j+1 i,7 order,7 small,7})
np.{invert bitwise_count abs}(i)
np.{logical_and logical_or logical_xor}(p, q)
np.logical_not(p)
np.{abs angle conj sign exp log sqrt sin tanh square isreal iscomplex real_if_close}(z)
z {* / **} z
z * x
{small i p} + {small 1}
x + {i d}
np.clip({x i}, 0, 1)
xp.clip(x, 0.2, 0.7)
np.where({p rare}, x, {y 0})
np.add(x, y, out=x.copy(), where={p rare})
np.select([p, q], [x, y])
np.choose(j % 2, [x, y])
np.piecewise(x, [p], [1, 2])
np.{allclose array_equal array_equiv}(x, {x y})
x.astype(np.{int32 float64 uint8 bool})
{small i p d}.astype(np.float32)
{x d z}.byteswap()
table + {table[0] table[:,:1]}
narrow + {narrow[0] narrow[:,:1]}
x[::2] + y[1::2]
x[::-1] + y
square + square.T
np.add.outer(square[0], square[1])
"""

_REDUCTIONS = """
np.{sum prod min max mean var std argmin argmax count_nonzero all any ptp}({x i})
np.{sum max mean var argmax any}({table narrow}, axis={0 1})
np.{sum min max argmax argmin count_nonzero all any}({p rare never ~never})
np.{sum max argmax}({small z})
np.{nansum nanprod nanmin nanmax nanmean nanvar nanstd nanargmin nanargmax}(gaps)
np.{var std}({x d}, mean=0.5)
np.std(table, axis={0 1}, mean=0.5)
np.{sum mean var}(x, where={p rare})
np.average(x, weights=y)
np.{cumsum cumulative_sum}({d i p})
np.cumsum({z table.T,0})
np.{cumprod cumulative_prod}({j x})
np.{nancumsum nancumprod}(gaps + d)
np.cumsum({table narrow}, axis={0 1})
np.{maximum logical_or}.accumulate(x)
np.bitwise_xor.reduce(i)
np.add.reduceat(x, np.arange(0, n, {3 1000}))
t = x.copy(); np.{add maximum}.at(t, {j order}, y); t
np.bincount({j order}, {None d})
np.histogram(normal, {10 200})
np.histogram(x, np.linspace(0, 1, 30) ** 2)
np.histogram2d(d, e)
np.histogramdd(narrow)[0]
np.histogram_bin_edges(d, "fd")
np.digitize(x, np.linspace(0, 1, {3 100}))
np.{diff ediff1d gradient trapezoid unwrap}(d)
np.diff({table narrow}, axis={0 1})
np.{cov corrcoef}(narrow, rowvar=False)
np.{convolve correlate}(d, e[:{3 9 100}])
np.interp(d, np.linspace(0, 1, 1000), e[:1000])
np.interp(ascending, np.linspace(0, n, n // 40), e[: n // 40])
np.polyval([1, 2, 3, 4], d)
np.polyfit(d, d * e, 2)
"""

_CREATION = """
np.{zeros ones}(n)
np.{zeros_like ones_like copy array asarray_chkfinite}({x small})
np.full(n, 2.0)
np.full_like(x, 2)
np.arange({n 0,n,1.0})
np.{linspace logspace geomspace}(1, 2, n)
np.{eye identity tri}(len(square))
np.{tril triu asfortranarray}(square)
np.{diag diagflat vander}(square[0])
np.{tril_indices triu_indices}(len(square))
np.mask_indices(len(square), np.triu)
np.indices(square.shape)
np.fromfunction(np.add, square.shape)
np.meshgrid(square[0], square[1])
np.{bartlett blackman hamming hanning}(n)
np.kaiser(n, 5)
np.fft.{fftfreq rfftfreq}(n)
"""

_MANIPULATION = """
np.{concatenate stack column_stack dstack block}([{x,y small,small}])
np.{hstack vstack}([{table,table narrow,narrow}])
np.append(x, y)
np.concatenate(np.split(table.ravel(), 1000))
{table narrow}.T.ravel()
np.roll({table narrow}, 1, axis={0 1})
np.tile({x,2 x[:4],n//4 narrow,(1,2)})
np.resize(x[:{3 1000}], n)
np.repeat({x small}, 2)
np.repeat(x[:1000], n // 1000)
np.repeat({x small}, {j%3 j*0+1 p*1 rare*1 rare*1000})
np.repeat(x[: n // 15], j[: n // 15])
np.repeat(x[:{2 1000}], j[:{2 1000}] * 0 + n // {2 1000})
np.repeat(table, j[: len(table)] % 3, axis=0)
np.repeat(table, j[:1000] % 3, axis=1)
np.repeat(narrow, j[: len(narrow)] % 3, axis=0)
np.pad(square, 3, "{constant edge reflect wrap mean linear_ramp}")
np.insert(x, {5 order[:1000] order[::10]}, 1)
np.delete(x, {5 order[:1000] p slice(0,None,3)})
np.trim_zeros(x)
np.packbits({p small j})
np.packbits(table > 0.5, axis={0 1})
np.unpackbits(small, bitorder="{big little}")
np.unpackbits(small[:, None], axis=1)
"""

_INDEXING = """
{x d small}[{p rare ~rare never runs}]
np.{nonzero flatnonzero argwhere}({p rare runs j})
np.{nonzero argwhere}({table narrow} > 0.5)
{table narrow}[{table narrow}[:, 0] > 0.5]
table[:, table[0] > 0.5]
np.{compress extract}(p, x)
{x small}[{order j}]
np.take(x, order, mode="{raise wrap clip}")
np.take({table narrow}, order[: len({table narrow})] % len({table narrow}), axis=0)
table[:, j[:1000]]
square[j, j]
np.take_along_axis(table, picks, axis=1)
t = x.copy(); t[{order j}] = y; t
t = x.copy(); t[{p rare runs}] = 0; t
t = table.copy(); t[table[:, 0] > 0.5] = 0; t
t = x.copy(); t[{p rare}] = y[{p rare}]; t
t = x.copy(); np.{putmask place}(t, {p rare}, y); t
t = x.copy(); np.copyto(t, y, where={p rare}); t
t = x.copy(); np.put(t, order, y); t
t = table.copy(); np.put_along_axis(t, picks, 1, axis=1); t
np.unravel_index(order, (n, 7))
np.ravel_multi_index((j, j), (30, 30))
"""

_ORDERING = """
np.sort({x d j small})
np.sort({table narrow}, axis={0 1})
np.argsort({order ascending})
np.argsort(narrow, axis=1, stable=True)
np.sort_complex(z[: n // 4])
np.lexsort((small, j))
np.partition({x d i j ascending}, {n//2 10})[{n//2 10}]
np.partition(x, [10, n // 2])[10]
np.partition({table narrow}, 2)[:, 2]
x[np.argpartition(x, {n//2 10})[{n//2 10}]]
np.median({x d j table,0 table,1 narrow,1})
np.{quantile percentile nanquantile nanpercentile}(d, [0.1, 0.9])
np.nanmedian(gaps)
np.searchsorted(ascending[:: n // {10 1000}], {order ascending})
np.isin({i j x}, {i j x}[:{3 1000}])
np.{unique unique_counts unique_inverse unique_all}({j i})
np.sort(xp.unique_values({j small}))
np.{intersect1d union1d setdiff1d setxor1d}(j, small)
"""

_ALGEBRA = """
np.{dot vdot inner vecdot}({d,e i,j})
np.{matmul matvec}({table,table[0] narrow,narrow[0]})
np.vecmat(table[:, 0], table)
np.vecdot({table,table narrow,narrow})
np.tensordot(table, table[:8].T, axes=1)
np.einsum("ij,ij->{i j ij}", narrow, narrow)
np.{outer kron}(square[0], square[1])
np.cross(narrow[:, :3], narrow[:, 1:])
np.linalg.{norm vector_norm}({table narrow}, axis={None 1})
np.linalg.{matrix_norm cholesky det slogdet inv eigvalsh svdvals pinv matrix_rank cond}(matrices)
np.linalg.matrix_power(matrices, 3)
np.linalg.solve(matrices, matrices[0])
np.linalg.lstsq(narrow, narrow[:, 0] + 1)[0]
np.linalg.qr(matrices).R
np.linalg.svd(matrices).S
np.linalg.eigh(matrices).eigenvalues
np.sort(np.linalg.eig(matrices).eigenvalues.real)
np.sort(np.linalg.eigvals(matrices).real)
np.fft.{rfft rfftn rfft2 ihfft fftshift ifftshift}(table)
np.fft.{fft ifft fft2 ifft2 fftn ifftn irfft irfft2 irfftn hfft}(spectra)
"""

_RANDOM = """
rng.{random standard_normal standard_exponential}(n, np.{float32 float64})
rng.{uniform normal lognormal exponential laplace logistic gumbel rayleigh standard_cauchy}(size=n)
rng.{pareto power weibull chisquare standard_t zipf}(3, n)
rng.{geometric logseries}(0.3, n)
rng.gamma({0.5,1,n 1,1,n 3,1,n 9*d})
rng.{beta f wald vonmises noncentral_chisquare}(2, 5, n)
rng.triangular(0, 1, 3, n)
rng.poisson({0.5,n 5,n 1000,n 1e7,n d 9*d 1000*d})
rng.{binomial negative_binomial}({10,0.3,n 1000,0.3,n j+1,d})
rng.hypergeometric({20 j}, 30, 10, n)
rng.integers(0, {10 2**40 10**12}, n)
rng.integers(0, 100, n, np.{uint8 int32})
rng.choice({10 x}, n)
rng.choice(3, n, p=[0.2, 0.3, 0.5])
rng.choice(n, n // {2 10}, replace=False)
rng.permutation({n x narrow})
rng.permuted(table, axis=1)
rng.dirichlet([1, 2, 3, 4], n // 4)
rng.multinomial(20, [0.1, 0.2, 0.3, 0.4], n // 4)
rng.multivariate_normal([1, 2], [[2, 1], [1, 2]], n // 2)
"""

_CHAPTERS = {
    "elementwise": _ELEMENTWISE,
    "reductions": _REDUCTIONS,
    "creation": _CREATION,
    "manipulation": _MANIPULATION,
    "indexing": _INDEXING,
    "ordering": _ORDERING,
    "algebra": _ALGEBRA,
    "random": _RANDOM,
}
_CHOICE = re.compile(r"\{(.*?)\}")


def cases() -> Iterator[tuple[str, str]]:
    """Yield each case's chapter and text. A choice that recurs in a line takes the same word."""
    for chapter, text in _CHAPTERS.items():
        for line in text.strip().splitlines():
            choices = list(dict.fromkeys(_CHOICE.findall(line)))
            for words in itertools.product(*map(str.split, choices)):
                case = line
                for choice, word in zip(choices, words, strict=True):
                    case = case.replace(f"{{{choice}}}", word)
                yield chapter, case


def arrays(size: int) -> dict[str, Array]:
    """Floats are float32, but for `d` and `e`, and from 0 to 1 unless their names say otherwise."""
    rng, side = np.random.default_rng(0), math.isqrt(size)
    d, e = rng.uniform(0.01, 0.99, (2, size))
    x, y = d.astype(np.float32), e.astype(np.float32)
    normal = rng.standard_normal(size, np.float32)
    table = x[: size - size % 1000].reshape(-1, 1000)
    # A tenth of the size: LAPACK takes seconds even so.
    roots = x[: size // 10 - size // 10 % 100].reshape(-1, 10, 10)
    return {
        "x": x,
        "y": y,
        "d": d,
        "e": e,
        "z": x + 1j * y,
        "normal": normal,
        "wide": normal * 10 ** (6 * y),
        "gaps": np.where(y > 0.9, np.nan, x),
        "i": rng.integers(-(10**6), 10**6, size, np.int32),
        "j": rng.integers(0, 30, size, np.int32),
        "small": (x * 100).astype(np.uint8),
        "order": rng.permutation(size),
        "ascending": np.arange(size),
        "p": x > 0.5,
        "q": y > 0.5,
        "rare": x > 0.989,
        "never": x > 1,
        "runs": np.arange(size) // 5000 % 2 == 1,
        "table": table,
        "picks": rng.integers(0, 1000, table.shape),
        "spectra": table + 1j,
        "narrow": x[: size - size % 4].reshape(-1, 4),
        "square": x[: side * side].reshape(side, side),
        "matrices": roots @ roots.mT + np.eye(10, dtype=np.float32),
    }
