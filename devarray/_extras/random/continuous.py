"""The distributions of floats."""

import math
import warnings
from collections.abc import Callable, Sequence
from typing import Any

from devarray._api import elementwise as ew
from devarray._api import linalg, statistics
from devarray._api.creation import zeros
from devarray._api.data_types import astype
from devarray._api.searching import where
from devarray._api.utility import any as any_true
from devarray._array import DeviceArray
from devarray._core.memory.layout import Shape
from devarray._core.ops.dtypes import DType, DTypeLike, working_float
from devarray._dispatch.checks import require_choice, require_writable
from devarray._dispatch.deferral import fuse
from devarray._dispatch.halves import rounded_to
from devarray._extras.random import counts, rejection
from devarray._extras.random.bits import BitStream
from devarray._extras.random.parameters import (
    COUNT,
    NOT_NEGATIVE,
    POSITIVE,
    Parameter,
    Size,
    float_array,
    float_dtype,
    lifted,
    parameters,
    require,
    shape_of,
)
from devarray._extras.special import expit, logit

_TINY_SHAPE = 1e-25  # below which one share is 1 and the others 0, whatever the shapes' scale


class Continuous(BitStream):
    def random(
        self, size: Size = None, dtype: DTypeLike | None = None, out: DeviceArray | None = None
    ) -> DeviceArray:
        """Return floats from 0 up to but excluding 1."""
        return self._standard("random", size, dtype, out, self._unit)

    def uniform(
        self, low: Parameter = 0.0, high: Parameter = 1.0, size: Size = None
    ) -> DeviceArray:
        """Return floats from `low` up to `high`, which may be arrays that broadcast to `size`."""
        shape, (low, high) = parameters("uniform", self, size, low=(low, None), high=(high, None))
        span = high - low
        if isinstance(span, float) and not math.isfinite(span):
            raise OverflowError(f"uniform: the range from {low} to {high} has no finite width")
        return _fused(lambda u: low + span * u, self._unit(shape, self._widest))

    def standard_normal(
        self, size: Size = None, dtype: DTypeLike | None = None, out: DeviceArray | None = None
    ) -> DeviceArray:
        """Return normally distributed floats of mean 0 and variance 1."""
        return self._standard("standard_normal", size, dtype, out, self._normal)

    def normal(
        self, loc: Parameter = 0.0, scale: Parameter = 1.0, size: Size = None
    ) -> DeviceArray:
        """Return normally distributed floats of mean `loc` and standard deviation `scale`."""
        shape, (loc, scale) = self._located("normal", size, loc, scale)
        return _fused(lambda z: loc + scale * z, self._normal(shape, self._widest))

    def lognormal(
        self, mean: Parameter = 0.0, sigma: Parameter = 1.0, size: Size = None
    ) -> DeviceArray:
        """Return floats whose logarithms are normal, of that mean and standard deviation."""
        shape, (mean, sigma) = parameters(
            "lognormal", self, size, mean=(mean, None), sigma=(sigma, NOT_NEGATIVE)
        )
        return _fused(lambda z: ew.exp(mean + sigma * z), self._normal(shape, self._widest))

    def standard_exponential(
        self,
        size: Size = None,
        dtype: DTypeLike | None = None,
        method: str = "zig",
        out: DeviceArray | None = None,
    ) -> DeviceArray:
        """Return exponentially distributed floats of mean 1. Both methods give one sequence."""
        require_choice("standard_exponential", "method", method, ("zig", "inv"))

        def draw(shape: Shape, dtype: DType) -> DeviceArray:
            return _fused(lambda u: -ew.log(u), self._unit(shape, dtype, positive=True))

        return self._standard("standard_exponential", size, dtype, out, draw)

    def exponential(self, scale: Parameter = 1.0, size: Size = None) -> DeviceArray:
        """Return exponentially distributed floats of mean `scale`."""
        shape, (scale,) = parameters("exponential", self, size, scale=(scale, NOT_NEGATIVE))
        return _fused(lambda u: scale * -ew.log(u), self._open_unit(shape))

    def laplace(
        self, loc: Parameter = 0.0, scale: Parameter = 1.0, size: Size = None
    ) -> DeviceArray:
        """Return floats whose density falls exponentially on both sides of `loc`."""
        shape, (loc, scale) = self._located("laplace", size, loc, scale)

        def quantile(u: DeviceArray) -> Any:
            return loc + scale * ew.copysign(ew.log(2 * ew.minimum(u, 1 - u)), u - 0.5)

        return _fused(quantile, self._open_unit(shape))

    def logistic(
        self, loc: Parameter = 0.0, scale: Parameter = 1.0, size: Size = None
    ) -> DeviceArray:
        """Return floats of the logistic distribution."""
        shape, (loc, scale) = self._located("logistic", size, loc, scale)
        return _fused(lambda u: loc + scale * logit(u), self._open_unit(shape))

    def gumbel(
        self, loc: Parameter = 0.0, scale: Parameter = 1.0, size: Size = None
    ) -> DeviceArray:
        """Return floats of Gumbel's distribution of maxima."""
        shape, (loc, scale) = self._located("gumbel", size, loc, scale)
        return _fused(lambda u: loc - scale * ew.log(-ew.log(u)), self._open_unit(shape))

    def rayleigh(self, scale: Parameter = 1.0, size: Size = None) -> DeviceArray:
        """Return lengths of vectors of two normal parts, each of standard deviation `scale`."""
        shape, (scale,) = parameters("rayleigh", self, size, scale=(scale, NOT_NEGATIVE))
        return _fused(lambda u: scale * ew.sqrt(-2 * ew.log(u)), self._open_unit(shape))

    def pareto(self, a: Parameter, size: Size = None) -> DeviceArray:
        """Return floats from 0 that exceed `x` with probability `(1 + x) ** -a`."""
        shape, (a,) = parameters("pareto", self, size, a=(a, POSITIVE))
        return _fused(lambda u: ew.expm1(-ew.log(u) / a), self._open_unit(shape))

    def power(self, a: Parameter, size: Size = None) -> DeviceArray:
        """Return floats from 0 to 1 that are below `x` with probability `x ** a`."""
        shape, (a,) = parameters("power", self, size, a=(a, POSITIVE))
        return _fused(lambda u: ew.exp(ew.log(u) / a), self._open_unit(shape))

    def weibull(self, a: Parameter, size: Size = None) -> DeviceArray:
        """Return floats that exceed `x` with probability `exp(-x ** a)`, or 0 where `a` is 0."""
        shape, (a,) = parameters("weibull", self, size, a=(a, NOT_NEGATIVE))
        a = lifted(self, a)
        return _fused(lambda u: where(a == 0, 0.0, (-ew.log(u)) ** (1 / a)), self._open_unit(shape))

    def standard_cauchy(self, size: Size = None) -> DeviceArray:
        """Return floats of Cauchy's distribution, with quartiles at -1 and 1."""
        unit = self._open_unit(shape_of("standard_cauchy", size))
        return _fused(lambda u: ew.tan(math.pi * (u - 0.5)), unit)

    def triangular(
        self, left: Parameter, mode: Parameter, right: Parameter, size: Size = None
    ) -> DeviceArray:
        """Return floats whose density rises from `left` to `mode`, and falls to `right`."""
        shape, (left, mode, right) = parameters(
            "triangular", self, size, left=(left, None), mode=(mode, None), right=(right, None)
        )
        is_wrong = (left > mode) | (mode > right) | (left == right)
        require("triangular", is_wrong, "left, mode and right must ascend, and the ends differ")

        def quantile(u: DeviceArray) -> DeviceArray:
            width = right - left
            rising = left + ew.sqrt(u * (width * (mode - left)))
            falling = right - ew.sqrt((1 - u) * (width * (right - mode)))
            return where(u * width < mode - left, rising, falling)

        return _fused(quantile, self._open_unit(shape))

    def wald(self, mean: Parameter, scale: Parameter, size: Size = None) -> DeviceArray:
        """Return floats of the inverse Gaussian distribution."""
        shape, (mean, scale) = parameters(
            "wald", self, size, mean=(mean, POSITIVE), scale=(scale, POSITIVE)
        )

        def root(z: DeviceArray, u: DeviceArray) -> Any:  # Michael, Schucany and Haas's two roots
            y = z * z * (mean / (2 * scale))
            factor = 1 + y + ew.sqrt(y * (y + 2))
            return mean * where(u * (1 + factor) < 1, factor, 1 / factor)

        return _fused(root, self._normal(shape, self._widest), self._open_unit(shape))

    def vonmises(self, mu: Parameter, kappa: Parameter, size: Size = None) -> DeviceArray:
        """Return angles from -pi to pi that gather around `mu`, the more so the larger `kappa`."""
        shape, (mu, kappa) = parameters(
            "vonmises", self, size, mu=(mu, None), kappa=(kappa, NOT_NEGATIVE)
        )
        angles = rejection.sample(self, shape, rejection.propose_von_mises, kappa)
        return _fused(lambda x: x - math.tau * ew.round(x / math.tau), angles + mu)

    def standard_gamma(
        self,
        shape: Parameter,
        size: Size = None,
        dtype: DTypeLike | None = None,
        out: DeviceArray | None = None,
    ) -> DeviceArray:
        """Return floats of the gamma distribution with scale 1."""
        if size is None and isinstance(out, DeviceArray):
            size = out.shape
        size, (order,) = parameters("standard_gamma", self, size, shape=(shape, NOT_NEGATIVE))

        def draw(shape: Shape, dtype: DType) -> DeviceArray:
            return astype(rejection.gamma(self, shape, order), dtype, copy=False)

        return self._standard("standard_gamma", size, dtype, out, draw)

    def gamma(self, shape: Parameter, scale: Parameter = 1.0, size: Size = None) -> DeviceArray:
        """Return floats of the gamma distribution, whose mean is `shape * scale`."""
        size, (order, scale) = parameters(
            "gamma", self, size, shape=(shape, NOT_NEGATIVE), scale=(scale, NOT_NEGATIVE)
        )
        return ew.multiply(rejection.gamma(self, size, order), scale)

    def beta(self, a: Parameter, b: Parameter, size: Size = None) -> DeviceArray:
        """Return floats from 0 to 1 of the beta distribution, whose mean is `a / (a + b)`."""
        shape, (a, b) = parameters("beta", self, size, a=(a, POSITIVE), b=(b, POSITIVE))
        are_numbers = isinstance(a, float) and isinstance(b, float)
        a, b = _not_all_tiny(max(a, b) if are_numbers else ew.maximum(a, b), a, b)
        return expit(rejection.log_gamma(self, shape, a) - rejection.log_gamma(self, shape, b))

    def chisquare(self, df: Parameter, size: Size = None) -> DeviceArray:
        """Return floats of the chi-squared distribution with `df` degrees of freedom."""
        shape, (df,) = parameters("chisquare", self, size, df=(df, POSITIVE))
        return self._chi_squared(shape, df)

    def noncentral_chisquare(
        self, df: Parameter, nonc: Parameter, size: Size = None
    ) -> DeviceArray:
        """Return sums of `df` squared normal values, whose squared means sum to `nonc`."""
        shape, (df, nonc) = parameters(
            "noncentral_chisquare", self, size, df=(df, POSITIVE), nonc=(nonc, COUNT)
        )
        return self._chi_squared(shape, df, nonc)

    def f(self, dfnum: Parameter, dfden: Parameter, size: Size = None) -> DeviceArray:
        """Return floats of the F distribution."""
        shape, (top, bottom) = parameters(
            "f", self, size, dfnum=(dfnum, POSITIVE), dfden=(dfden, POSITIVE)
        )
        logs = [rejection.log_gamma(self, shape, df / 2) for df in (top, bottom)]
        return _fused(lambda x, y: ew.exp(x - y) * (bottom / top), *logs)

    def noncentral_f(
        self, dfnum: Parameter, dfden: Parameter, nonc: Parameter, size: Size = None
    ) -> DeviceArray:
        """Return floats of the F distribution whose numerator is noncentral."""
        shape, (top, bottom, nonc) = parameters(
            "noncentral_f",
            self,
            size,
            dfnum=(dfnum, POSITIVE),
            dfden=(dfden, POSITIVE),
            nonc=(nonc, COUNT),
        )
        ratio = self._chi_squared(shape, top, nonc) / self._chi_squared(shape, bottom)
        return ew.multiply(ratio, bottom / top)

    def standard_t(self, df: Parameter, size: Size = None) -> DeviceArray:
        """Return floats of Student's distribution with `df` degrees of freedom."""
        shape, (df,) = parameters("standard_t", self, size, df=(df, POSITIVE))
        normal, spread = self._normal(shape, self._widest), self._chi_squared(shape, df)
        return _fused(lambda z, s: z * ew.sqrt(df / s), normal, spread)

    def dirichlet(self, alpha: Parameter, size: Size = None) -> DeviceArray:
        """Return shares that sum to 1 along a last axis, with means in proportion to `alpha`."""
        alpha = float_array("dirichlet", self, "alpha", alpha)
        require("dirichlet", alpha.ndim != 1, f"alpha has shape {alpha.shape}, but must be 1-D")
        require("dirichlet", ~(alpha >= 0), "alpha must not be negative or NaN")
        shape = (*shape_of("dirichlet", size), alpha.size)
        if 0 in shape or not (largest := float(statistics.max(alpha))):
            return zeros(shape, dtype=alpha.dtype, device=self._device)
        logs = rejection.log_gamma(self, shape, *_not_all_tiny(largest, alpha))
        shares = ew.exp(logs - statistics.max(logs, axis=-1, keepdims=True))
        return shares / statistics.sum(shares, axis=-1, keepdims=True)

    def multivariate_normal(
        self,
        mean: Parameter,
        cov: Parameter,
        size: Size = None,
        check_valid: str = "warn",
        tol: float = 1e-8,
        *,
        method: str = "svd",
    ) -> DeviceArray:
        """Return normal vectors, along a last axis, of that mean and covariance matrix."""
        function = "multivariate_normal"
        require_choice(function, "check_valid", check_valid, ("warn", "raise", "ignore"))
        require_choice(function, "method", method, ("svd", "eigh", "cholesky"))
        mean = float_array(function, self, "mean", mean)
        cov = float_array(function, self, "cov", cov)
        if mean.ndim != 1 or cov.shape != mean.shape * 2:
            raise ValueError(
                f"{function}: mean has shape {mean.shape} and cov {cov.shape}, "
                "but they must be (n,) and (n, n)"
            )
        shape = (*shape_of(function, size), mean.size)
        root = linalg.cholesky(cov) if method == "cholesky" else _root(cov, check_valid, tol)
        return ew.add(self._normal(shape, self._widest) @ root.mT, mean)

    def _chi_squared(self, shape: Shape, df: Parameter, nonc: Parameter = None) -> DeviceArray:
        order = df / 2
        if nonc is not None:
            order = order + astype(counts.poisson(self, shape, nonc / 2), self._widest)
        return 2 * rejection.gamma(self, shape, order)

    def _located(
        self, function: str, size: Size, loc: Parameter, scale: Parameter
    ) -> tuple[Shape, list[Parameter]]:
        return parameters(function, self, size, loc=(loc, None), scale=(scale, NOT_NEGATIVE))

    def _standard(
        self,
        function: str,
        size: Size,
        dtype: DTypeLike | None,
        out: DeviceArray | None,
        draw: Callable[[Shape, DType], DeviceArray],
    ) -> DeviceArray:
        dtype = float_dtype(function, self, dtype)
        # Only a uniform half is drawn as one, since rounding could make that 1.
        working = dtype if function == "random" else working_float(dtype)
        if out is None:
            return rounded_to(draw(shape_of(function, size, working), working), dtype)
        if not isinstance(out, DeviceArray) or (out.device, out.dtype) != (self._device, dtype):
            raise TypeError(f"{function}: out must be a DeviceArray of {dtype} on {self._device}")
        if size is not None and shape_of(function, size) != out.shape:
            raise ValueError(f"{function}: size is {size}, but out has shape {out.shape}")
        require_writable(function, out)
        out[...] = draw(out.shape, working)
        return out


@fuse
def _fused(formula: Callable[..., DeviceArray], *draws: DeviceArray) -> DeviceArray:
    return formula(*draws)


def _not_all_tiny(largest: Parameter, *shapes: Parameter) -> Sequence[Parameter]:
    """Raise shapes in proportion, where the logarithms of all their variates could overflow."""
    is_tiny = largest < _TINY_SHAPE
    if isinstance(is_tiny, bool):
        return [shape / largest * _TINY_SHAPE for shape in shapes] if is_tiny else shapes
    if not any_true(is_tiny):
        return shapes
    return [where(is_tiny, shape / largest * _TINY_SHAPE, shape) for shape in shapes]


def _root(cov: DeviceArray, check_valid: str, tol: float) -> DeviceArray:
    """Return the symmetric square root, which no device's choice of eigenvectors can change."""
    values, vectors = linalg.eigh(cov)
    root = (vectors * ew.sqrt(abs(values))) @ vectors.mT
    if check_valid != "ignore":
        tol = max(tol, 1e-4) if cov.dtype.itemsize < 8 else tol
        if any_true(abs(root @ root - cov) > tol * (1 + statistics.max(abs(cov)))):
            message = "multivariate_normal: cov is not symmetric and positive semidefinite"
            if check_valid == "raise":
                raise ValueError(message)
            warnings.warn(message, RuntimeWarning, stacklevel=3)
    return root
