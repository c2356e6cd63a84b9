"""Polynomials as vectors of coefficients, highest power first, and `poly1d`, which holds one.

`polyval` and `polydiv` are recurrences, and take a step for each coefficient.
"""

from collections.abc import Callable, Iterator
from functools import wraps
from typing import Any

import numpy as np

from devarray._api import elementwise as ew
from devarray._api import utility
from devarray._api.creation import arange, empty, eye, ones, zeros, zeros_like
from devarray._api.data_types import astype
from devarray._api.manipulation import broadcast_to, concat
from devarray._api.searching import argmax
from devarray._api.sorting import sort
from devarray._array import DeviceArray, as_result
from devarray._array.device_dtypes import nearest_dtype
from devarray._array.methods import ArrayHolder
from devarray._core.ops import dtypes
from devarray._core.ops.dtypes import kind_of
from devarray._core.ops.expression import term
from devarray._dispatch.compute import reduce
from devarray._dispatch.deferral import fuse
from devarray._dispatch.matrices import floating_dtype
from devarray._dispatch.operands import SCALARS, promote
from devarray._extras.exchange import to_host
from devarray._numpy.convention import ArrayLike, numpy_function
from devarray._numpy.convolution import convolve
from devarray._numpy.least_squares import polyfit
from devarray._numpy.linalg import are_real, eigvals

__all__ = [
    "poly", "poly1d", "polyadd", "polyder", "polydiv", "polyfit", "polyint", "polymul", "polysub",
    "polyval", "roots",
]  # fmt: skip

_NEGLIGIBLE = 1e-8  # leading coefficients of a remainder that NumPy drops


def _on_coefficients(*, wraps_results: bool) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Let a function of vectors take a `poly1d`, and perhaps then return them."""

    def decorate(body: Callable[..., Any]) -> Callable[..., Any]:
        on_arrays = numpy_function(body)

        @wraps(body)
        def function(*args: Any, **kwargs: Any) -> Any:
            result = on_arrays(*map(_unwrap, args), **{k: _unwrap(v) for k, v in kwargs.items()})
            if not wraps_results or not any(map(_is_polynomial, (*args, *kwargs.values()))):
                return result
            return tuple(map(poly1d, result)) if isinstance(result, tuple) else poly1d(result)

        return function

    return decorate


def _part_of(function: str) -> Callable[[Callable[..., DeviceArray]], Callable[..., DeviceArray]]:
    """Do as `numpy_function`, with errors that name the public function."""

    def decorate(body: Callable[..., DeviceArray]) -> Callable[..., DeviceArray]:
        body.__name__ = function
        return numpy_function(body)

    return decorate


def _is_polynomial(value: object) -> bool:
    return isinstance(value, (poly1d, np.poly1d))


def _unwrap(value: Any) -> Any:
    return value.coeffs if _is_polynomial(value) else value


def _vector(function: str, p: DeviceArray) -> DeviceArray:
    if p.ndim > 1:
        raise ValueError(f"{function}: the coefficients have shape {p.shape}, but must be 1-D")
    return p if p.ndim else p[None]


def _first(flags: DeviceArray) -> int:
    """Return the place of the first true flag, or else their number. Waits for the device."""
    return int(argmax(concat([flags, ones(1, dtype=dtypes.bool_, device=flags._device)])))


@_part_of("poly1d")
def _trimmed(p: ArrayLike) -> DeviceArray:
    """Return a view without leading zeros. The zero polynomial keeps one."""
    p = _vector("poly1d", p)
    return p[_first(p[:-1] != 0) :] if p.size else zeros(1, dtype=p.dtype)


@numpy_function
def poly(seq_of_zeros: ArrayLike) -> DeviceArray | float:
    """Return the monic polynomial with these roots, or a square matrix's characteristic one."""
    given = seq_of_zeros
    if given.ndim > 1:
        if given.ndim > 2 or given.size == 0 or given.shape[0] != given.shape[1]:
            raise ValueError(f"poly: shape {given.shape} must be 1-D, or square and not empty")
        given = eigvals(given)
    widest = nearest_dtype(given._device, dtypes.float64)
    dtype = widest if dtypes.is_half(given.dtype) else floating_dtype(given)  # as in NumPy
    given = astype(_vector("poly", given), dtype, copy=False)
    if given.size == 0:
        return 1.0
    # Roots at zero fill up a power of two, and only append zeros to the result.
    factors = zeros((1 << (given.size - 1).bit_length(), 2), dtype=given.dtype)
    factors[:, 0], factors[: given.size, 1] = 1, -given
    while len(factors) > 1:
        half = len(factors) // 2
        factors = _row_products(factors[:half], factors[half:])
    p = factors[0, : given.size + 1]
    if kind_of(p.dtype) == "c" and utility.all(sort(given) == sort(ew.conj(given))):
        return ew.real(p).copy()
    return p


def _row_products(first: DeviceArray, second: DeviceArray) -> DeviceArray:
    """Multiply the polynomial in each row of `first` by that in the same row of `second`."""
    rows, length = first.shape
    padded = zeros((rows, 3 * length - 2), dtype=first.dtype)
    padded[:, length - 1 : 2 * length - 1] = first
    shape = (rows, 2 * length - 1, length)
    windows = padded._view.restride(shape, (3 * length - 2, 1, 1))
    terms = term("multiply", windows, second[:, None, ::-1]._view)
    return reduce(first._device, "sum", terms, shape, [2])


@_on_coefficients(wraps_results=False)
def roots(p: ArrayLike) -> DeviceArray:
    """Return a polynomial's roots, as the eigenvalues of its companion matrix."""
    p = _vector("roots", p)
    is_used = p != 0
    if (leading := _first(is_used)) == p.size:
        return empty(0)
    at_zero = _first(is_used[::-1])
    p = astype(p[leading : p.size - at_zero], floating_dtype(p), copy=False)
    if p.size == 1:
        return zeros(at_zero)
    companion = eye(p.size - 1, k=-1, dtype=p.dtype)
    companion[0] = -p[1:] / p[:1]
    found = eigvals(companion)
    if are_real(companion, found):
        found = ew.real(found)
    return concat([found, zeros(at_zero, dtype=found.dtype)])


def polyval(p: Any, x: Any) -> Any:
    """Evaluate a polynomial at `x` by Horner's rule. If `x` is a `poly1d`, compose the two."""
    if not _is_polynomial(x):
        return _horner(_unwrap(p), x)
    return poly1d(_composed(_unwrap(p), x.coeffs))


@_part_of("polyval")
def _composed(p: ArrayLike, inner: ArrayLike) -> DeviceArray:
    total = zeros(1, dtype=inner.dtype)
    for power in range(len(p)):
        total = ew.add(*_aligned(convolve(total, inner), p[power, ...]))
    return total


@_part_of("polyval")
@fuse
def _horner(p: ArrayLike, x: ArrayLike) -> DeviceArray:
    total = broadcast_to(zeros((), dtype=x.dtype), x.shape) if len(p) else zeros_like(x)
    for power in range(len(p)):
        total = total * x + p[power, ...]
    return total


@_on_coefficients(wraps_results=True)
def polyadd(a1: ArrayLike, a2: ArrayLike) -> DeviceArray:
    """Return the sum of two polynomials."""
    return ew.add(*_aligned(a1, a2))


@_on_coefficients(wraps_results=True)
def polysub(a1: ArrayLike, a2: ArrayLike) -> DeviceArray:
    """Return the difference of two polynomials."""
    return ew.subtract(*_aligned(a1, a2))


def _aligned(*given: DeviceArray) -> list[DeviceArray]:
    vectors = [p if p.ndim else p[None] for p in given]
    length = max(map(len, vectors))
    return [
        p if len(p) == length else concat([zeros(length - len(p), dtype=p.dtype), p])
        for p in vectors
    ]


@_on_coefficients(wraps_results=True)
def polymul(a1: ArrayLike, a2: ArrayLike) -> DeviceArray:
    """Return the product of two polynomials, without leading zeros."""
    return convolve(_trimmed(a1), _trimmed(a2))


@_on_coefficients(wraps_results=True)
def polydiv(u: ArrayLike, v: ArrayLike) -> tuple[DeviceArray, DeviceArray]:
    """Return the quotient and the remainder of polynomial division."""
    u, v = _vector("polydiv", u), _vector("polydiv", v)
    if u.size == 0 or v.size == 0:
        raise IndexError("polydiv: a polynomial needs at least one coefficient")
    v = astype(v, promote("polydiv", v._device, v, 0.5), copy=False)
    dtype = promote("polydiv", u._device, promote("polydiv", u._device, u, 0.5), v)
    remainder = astype(u, dtype)
    quotient, scale = zeros(max(u.size - v.size + 1, 1), dtype=dtype), 1.0 / v[:1]
    for k in range(u.size - v.size + 1):
        quotient[k : k + 1] = factor = scale * remainder[k : k + 1]
        remainder[k : k + v.size] -= factor * v
    return quotient, remainder[_first(~(ew.abs(remainder[:-1]) <= _NEGLIGIBLE)) :]


@_on_coefficients(wraps_results=True)
def polyder(p: ArrayLike, m: int = 1) -> DeviceArray:
    """Return the `m`th derivative of a polynomial."""
    for _ in range(min(_order("polyder", m), max(len(p), 1))):
        p = p[:-1] * arange(len(p) - 1, 0, -1)
    return p


@_on_coefficients(wraps_results=True)
def polyint(p: ArrayLike, m: int = 1, k: ArrayLike | None = None) -> DeviceArray:
    """Return the `m`th antiderivative. `k` has each integration's constant, or one for all."""
    m = _order("polyint", m)
    constants = zeros(1) if k is None else _vector("polyint", k)
    if 1 != constants.size < m:
        raise ValueError(f"polyint: k has {constants.size} constants, but needs 1 or {m}")
    for step in range(m):
        p = concat([p / arange(len(p), 0, -1), constants[step % constants.size, None]])
    return p


def _order(function: str, m: int) -> int:
    if (m := int(m)) < 0:
        raise ValueError(f"{function}: m is {m}, but must not be negative")
    return m


def _is_scalar(value: object) -> bool:
    return isinstance(value, SCALARS) or (isinstance(value, DeviceArray) and value.ndim == 0)


class poly1d(ArrayHolder):
    """A polynomial that can be called and used in arithmetic. Its coefficients are on a device.

    It is made from coefficients, highest power first, or with `r` from roots. `p[k]` is the
    coefficient of the `k`th power, and `len(p)` the degree.
    """

    __hash__ = None  # type: ignore[assignment]
    _coeffs: DeviceArray
    _variable: str

    def __init__(self, c_or_r: Any, r: bool = False, variable: str | None = None) -> None:
        inherited = c_or_r.variable if _is_polynomial(c_or_r) else "x"
        self._variable = inherited if variable is None else variable
        if isinstance(c_or_r, poly1d):
            self._coeffs = c_or_r._coeffs
        else:
            self._coeffs = _trimmed(poly(c_or_r) if r else _unwrap(c_or_r))

    @property
    def coeffs(self) -> DeviceArray:
        """The coefficients, highest power first. They can be changed in place."""
        return self._coeffs

    @coeffs.setter
    def coeffs(self, value: DeviceArray) -> None:
        if value is not self._coeffs:  # which it is in `p.coeffs += 1`
            raise AttributeError("poly1d: coeffs cannot be replaced; make a new poly1d")

    @property
    def variable(self) -> str:
        """The name that `str` gives the variable."""
        return self._variable

    @property
    def order(self) -> int:
        """The degree."""
        return self._coeffs.size - 1

    @property
    def roots(self) -> DeviceArray:
        """The values at which it is zero."""
        return roots(self._coeffs)  # type: ignore[no-any-return]

    c = coef = coefficients = coeffs
    o = order
    r = roots

    def deriv(self, m: int = 1) -> "poly1d":
        """Return the `m`th derivative."""
        return poly1d(polyder(self._coeffs, m))

    def integ(self, m: int = 1, k: Any = 0) -> "poly1d":
        """Return the `m`th antiderivative, with the constants `k`."""
        return poly1d(polyint(self._coeffs, m, k))

    def _held(self) -> DeviceArray:
        return self._coeffs

    def __call__(self, val: Any) -> Any:
        return polyval(self._coeffs, val)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return np.asarray(self._coeffs, dtype, copy=copy)

    def __repr__(self) -> str:
        return repr(np.poly1d(to_host(self._coeffs)))

    def __str__(self) -> str:
        return str(np.poly1d(to_host(self._coeffs), variable=self._variable))

    def __len__(self) -> int:
        return self.order

    def __iter__(self) -> Iterator[DeviceArray]:
        return iter(self._coeffs)

    def __getitem__(self, power: int) -> DeviceArray:
        if 0 <= power <= self.order:
            return self._coeffs[self.order - power]
        return as_result(zeros((), dtype=self._coeffs.dtype, device=self._coeffs._device))

    def __setitem__(self, power: int, value: Any) -> None:
        if power < 0:
            raise ValueError(f"poly1d: the power is {power}, but must not be negative")
        if (p := self._coeffs).size <= power:
            p = concat([zeros(power - self.order, dtype=p.dtype, device=p._device), p])
        p[p.size - 1 - power] = value
        self._coeffs = p

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, poly1d):
            return NotImplemented
        return self.order == other.order and bool(utility.all(self._coeffs == other._coeffs))

    def __pos__(self) -> "poly1d":
        return self

    def __neg__(self) -> "poly1d":
        return poly1d(-self._coeffs)

    def __add__(self, other: Any) -> Any:
        return polyadd(self, other)

    __radd__ = __add__

    def __sub__(self, other: Any) -> Any:
        return polysub(self, other)

    def __rsub__(self, other: Any) -> Any:
        return polysub(other, self)

    def __mul__(self, other: Any) -> Any:
        return poly1d(self._coeffs * other) if _is_scalar(other) else polymul(self, other)

    __rmul__ = __mul__

    def __truediv__(self, other: Any) -> Any:
        return poly1d(self._coeffs / other) if _is_scalar(other) else polydiv(self, other)

    def __rtruediv__(self, other: Any) -> Any:
        return poly1d(other / self._coeffs) if _is_scalar(other) else polydiv(other, self)

    def __pow__(self, exponent: Any) -> "poly1d":
        if not _is_scalar(exponent) or int(exponent) != exponent or exponent < 0:
            raise ValueError(f"poly1d: the exponent is {exponent}, but must be a whole number")
        power = ones(1, dtype=dtypes.int64, device=self._coeffs._device)
        for bit in f"{int(exponent):b}":
            power = convolve(power, power)
            power = convolve(power, self._coeffs) if bit == "1" else power
        return poly1d(power)
