"""A short test of one device against NumPy, which launches every kernel that the device uses."""

import math
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from typing import Any, NamedTuple

import numpy as np

import devarray as xp
from devarray._core.backend import DeviceInfo
from devarray._core.ops import dtypes
from devarray._core.ops.dtypes import DType, HostArray, kind_of
from devarray._engines.kernels import warm_up
from devarray._numpy import histograms

_SIDE = 270  # every input is a square of this side


class Check(NamedTuple):
    """A computation that reads the same in NumPy and in devarray.

    Attributes:
        compute: Takes a namespace and two matrices, and returns an array or a tuple of them.
        usual: The dtypes that `python -m devarray check` tries, as NumPy's characters.
        kinds: All the kinds of dtype that it takes.
        exact: Whether float results must have NumPy's bits, and not only be close.
        promised: Whether a driver promises those bits in float32. If not, a few ULPs may differ.
        on_stand_ins: Whether it runs as small work does at first, not on kernels of its own.
        needs_compiler: Whether `cpu` leaves it out.
    """

    name: str
    compute: Callable[[Any, Any, Any], Any]
    usual: str
    kinds: str = dtypes.ANY
    exact: bool = False
    promised: Callable[[DeviceInfo], bool] = lambda info: True
    on_stand_ins: bool = False
    needs_compiler: bool = False


def _flat(n: Any, x: Any) -> Any:
    return n.reshape(x, (-1,))


def _host(n: Any, x: Any) -> HostArray:
    """Inputs are prepared by NumPy, where that compiles nothing."""
    return np.asarray(x if n is np else xp.to_host(x))


def _beside(n: Any, x: Any, host: HostArray) -> Any:
    return host.copy() if n is np else xp.to_device(host, x.device)


def _rounded(n: Any, x: Any) -> Any:
    """Return few distinct values. Among floats they include both zeros."""
    host = _host(n, x).ravel()
    few = np.round(host) if kind_of(x.dtype) in dtypes.FLOATING else (host % 7).astype(x.dtype)
    return _beside(n, x, few)


def _every_third(n: Any, x: Any) -> Any:
    return _beside(n, x, np.arange(0, _SIDE, 3))


def _scattered(n: Any, x: Any, y: Any) -> Any:
    target = _beside(n, x, _host(n, x))
    target[_every_third(n, x), :] = y[::3, :]
    return target


def _scattered_with_repeats(n: Any, x: Any, y: Any) -> Any:
    target = _beside(n, x, _host(n, x).ravel())
    target[_beside(n, x, np.random.default_rng(0).integers(0, 1000, x.size))] = _flat(n, y)
    return target


def _descending(n: Any, x: Any, y: Any) -> Any:
    return np.sort(x, axis=None)[::-1] if n is np else xp.sort(_flat(n, x), descending=True)


def _many_keys(n: Any, x: Any, y: Any) -> Any:
    """Enough for several threads to tally."""
    return tuple(n.unique_counts(_beside(n, x, np.tile(_host(n, x).ravel() % 100, 4))))


def _selected(n: Any, x: Any, y: Any) -> tuple[Any, ...]:
    """The rows are long enough not to be sorted."""
    rows = n.reshape(x, (2, -1))
    if n is np:
        return np.median(rows, axis=1), np.argsort(rows, stable=True)[:, :1000]
    return xp.median(rows, axis=1), xp.top_k(rows, 1000, mode="smallest").indices


def _grouped(n: Any, x: Any, y: Any) -> tuple[Any, ...]:
    """A GPU reduces a few groups in tables, and many as sorted runs."""
    results = []
    for count in (9, 2 * _SIDE):
        keys, values = _beside(n, x, np.arange(x.size) % count), _flat(n, x)
        if n is np:
            rows = values.reshape(-1, count)
            results += [rows.sum(0), rows.max(0), rows.cumsum(0).ravel()]
        else:
            groups = xp.group_by(keys)
            results += [groups.sum(values), groups.max(values), groups.cumulative_sum(values)]
    return tuple(results)


def _grouped_products(n: Any, x: Any, y: Any) -> Any:
    if n is np:
        return x.reshape(3, -1, _SIDE).prod(0)
    return xp.group_by(_beside(n, x, np.arange(_SIDE) % (_SIDE // 3))).prod(x)


def _joined(n: Any, x: Any, y: Any) -> tuple[Any, ...]:
    left, right = x[0, :], _beside(n, x, _host(n, x)[:2, ::-2].ravel())
    return np.nonzero(left[:, None] == right) if n is np else tuple(xp.join(left, right))


def _binned(n: Any, x: Any, y: Any) -> tuple[Any, ...]:
    histogram = np.histogram if n is np else histograms.histogram
    return histogram(x, 50, (-2, 2))[0], histogram(x, 50, (-2, 2), weights=y)[0]


def _fused(compute: Callable[[Any, Any, Any], Any]) -> Callable[[Any, Any, Any], Any]:
    """Make several operations one kernel, which is also less to compile."""
    return lambda n, x, y: (compute if n is np else xp.fuse(compute))(n, x, y)


def _non_finite(n: Any, x: Any, y: Any) -> Any:
    z = n.where(x > 1, math.nan, n.where(x < -1, math.inf, y))
    return n.where(n.isnan(z), 1, n.where(n.isinf(z), 2, n.where(z != z + 0 * y, 3, x)))


def _special_functions(n: Any, x: Any, y: Any) -> Any:
    z = n.abs(y) + 0.5
    if n is np:
        erf, gammaln = (np.vectorize(function, [x.dtype]) for function in (math.erf, math.lgamma))
        return erf(x) + gammaln(z) + 1 - (1 + z) * np.exp(-z)
    return xp.special.erf(x) + xp.special.gammaln(z) + xp.special.gammainc(2.0, z)


def _half_precision(n: Any, x: Any, y: Any) -> tuple[Any, ...]:
    """The products of small values reach the subnormals, and both zeros."""

    def rounded_at_each_step(n: Any, x: Any, y: Any) -> Any:
        first, second = (n.astype(z, n.float16) * 2**-7 for z in (x, y))
        return first * second - second * second

    z = _fused(rounded_at_each_step)(n, x, y)
    # A CPU counts the keys of so long a row, which for a view it first copies into the result.
    return z, n.sort(_tall(n, z, 16)[::-1], stable=True)


def _dominant(n: Any, x: Any) -> Any:
    """Return a well-conditioned, positive definite matrix."""
    host = _host(n, x)
    return _beside(n, x, host @ host.conj().T + _SIDE * np.eye(_SIDE, dtype=x.dtype))


def _small_matrices(n: Any, x: Any, y: Any) -> tuple[Any, ...]:
    side = 9  # which on a GPU takes a team of work-items
    host = _host(n, x).ravel()[: 100 * side**2].reshape(-1, side, side)
    shifted = host @ host.conj().mT + side * np.eye(side, dtype=x.dtype)
    a, positive, la = _beside(n, x, host), _beside(n, x, shifted), n.linalg
    values, vectors = (_host(n, part) for part in la.eigh(positive))
    u, sizes, vh = (_host(n, part) for part in la.svd(a))
    # The signs of those vectors are free, so what they multiply to is compared.
    products = (vectors * values[:, None] @ vectors.conj().mT, u * sizes[:, None] @ vh)
    results = (la.solve(positive, a), la.det(a), la.cholesky(positive), *la.qr(a))
    return (*results, *(_beside(n, x, part) for part in (values, sizes, *products)))


def _on_a_stream(n: Any, x: Any, y: Any) -> Any:
    if n is np:
        return x + y + x
    with xp.Stream(x.device):
        total = x + y
    return total + x


def _through_pinned_memory(n: Any, x: Any, y: Any) -> Any:
    if n is np:
        return x
    buffer = xp.ExchangeBuffer(x.shape, dtype=x.dtype, device=x.device)
    xp.copyto(buffer.host, x).wait()
    buffer.upload()
    return buffer.array


def _random_numbers(n: Any, x: Any, y: Any) -> Any:
    if n is np:
        return np.random.Generator(np.random.Philox(7)).random(x.shape, x.dtype)
    return xp.random.default_rng(7, device=x.device).random(x.shape, x.dtype)


def _large_layouts(n: Any, x: Any, y: Any) -> tuple[Any, ...]:
    """Only from about twice the size of `x` are kernels compiled for a layout."""
    z = n.concat((x, y))
    return z + n.reshape(z, (_SIDE, -1)).mT, z + z, n.sum(z), n.sum(z, axis=0)


def _tall(n: Any, x: Any, copies: int, *row: int) -> Any:
    return _beside(n, x, np.tile(_host(n, x).ravel(), copies).reshape(-1, *row))


def _tall_matrices(n: Any, x: Any, y: Any) -> tuple[Any, ...]:
    """A CPU takes several short rows at a time."""
    z = _tall(n, x, 2, 9)
    backwards = _beside(n, x, np.arange(z.shape[0])[::-1].copy())
    return z - z[0, :], n.sum(z, axis=0), n.sum(z, axis=1), n.take(z, backwards, axis=0)


def _shared_pass(n: Any, x: Any, y: Any) -> Any:
    return _fused(lambda n, z, _: (n.min(z), n.sum(z)))(n, _tall(n, x, 16), None)


def _thin_products(n: Any, x: Any, y: Any) -> tuple[Any, ...]:
    stack = _tall(n, x, 8, 4, 4)
    return _tall(n, x, 2, 9) @ y[:9, :16], stack @ stack


def _repeated(n: Any, x: Any, y: Any) -> Any:
    return n.repeat(_flat(n, x), _beside(n, x, np.arange(x.size) % 4))


def _first_calls(n: Any, x: Any, y: Any) -> tuple[Any, ...]:
    return n.where(x == y, x, x * y), n.sum(x, axis=0), n.argmax(n.real(x)), x[n.real(y) > 0]


_USERS_SOURCE = """
kernel void negate(global T* x) { x[get_global_id(0)] *= -1; }
kernel void reverse(global T* x) {
    local T kept[10];
    kept[get_local_id(0)] = x[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    x[get_global_id(0)] = kept[9 - get_local_id(0)];
}
"""


def _users_kernels(n: Any, x: Any, y: Any) -> Any:
    if n is np:
        return -(x * y.T).reshape(-1, 10)[:, ::-1].reshape(x.shape)
    z = xp.ElementwiseKernel("T x, T y", "T z", "z = x * y")(x, y.T)
    xp.Kernel(_USERS_SOURCE, "negate", {"T": x.dtype})(z, size=z.size)
    xp.Kernel(_USERS_SOURCE, "reverse", {"T": x.dtype})(z, size=z.size, group=10)
    return z


CHECKS = (
    Check("first calls", _first_calls, "bqfdF", on_stand_ins=True),
    Check("strided copy", lambda n, x, y: _flat(n, x.mT[::-1, 1::2]), "bD", exact=True),
    Check("concat", lambda n, x, y: n.concat((x[0, :], y[1, :9], x[2, :])), "f", exact=True),
    Check("pinned transfers", _through_pinned_memory, "f", exact=True),
    Check("streams", _on_a_stream, "f", exact=True),
    Check("arithmetic", _fused(lambda n, x, y: x * y + x[:, :1]), "bHIqfdFD"),
    Check("division", _fused(lambda n, x, y: x // (y | 1) + x % (y | 1)), "hiQ", dtypes.INTEGER),
    Check(
        "rounding",
        lambda n, x, y: (x / y, n.sqrt(n.abs(x))),
        "fd",
        "f",
        exact=True,
        promised=lambda info: info.rounds_float32_exactly,
    ),
    Check(
        "subnormals",
        lambda n, x, y: x * float(n.finfo(x.dtype).smallest_normal),
        "fd",
        "f",
        exact=True,
        promised=lambda info: info.has_float32_subnormals,
    ),
    Check("arange", lambda n, x, y: n.arange(x.size, device=x.device), "q", "i"),
    Check("NaN and infinity", _fused(_non_finite), "f", "f", exact=True),
    Check("exp and sin", _fused(lambda n, x, y: n.exp(x) + n.sin(y)), "fdF", dtypes.FLOATING),
    Check("special functions", _fused(_special_functions), "f", "f"),
    Check("half precision", _half_precision, "f", "f", exact=True),
    Check("random", _random_numbers, "fd", "f", exact=True),
    Check("sum", lambda n, x, y: (n.sum(x), n.sum(x, axis=0)), "qdF"),
    Check("large layouts", _large_layouts, "f", "f"),
    Check("tall matrices", _tall_matrices, "f", "f"),
    Check("shared pass", _shared_pass, "f", "f"),
    Check("fused sum", _fused(lambda n, x, y: n.sum(x * y + x, axis=1)), "f", "f"),
    Check("extremes", lambda n, x, y: (n.max(x, axis=1), n.argmin(x)), "f", dtypes.ORDERED, True),
    Check("cumulative_sum", lambda n, x, y: n.cumulative_sum(_flat(n, x)), "qF"),
    Check("cumulative columns", lambda n, x, y: n.cumulative_sum(x, axis=0), "f", "f"),
    Check("masks", lambda n, x, y: (x[n.astype(y, n.bool)], *n.nonzero(x)), "?f", exact=True),
    Check("take", lambda n, x, y: x[_every_third(n, x), :], "f", exact=True),
    Check("repeat", _repeated, "f", "f", exact=True),
    Check("scatter", _scattered, "f", exact=True),
    Check("repeated indices", _scattered_with_repeats, "f", "f", exact=True),
    Check("sort", lambda n, x, y: n.sort(_rounded(n, x), stable=True), "BfF", "iufc", True),
    Check("descending", _descending, "q", "i"),
    Check("argsort", lambda n, x, y: n.argsort(_flat(n, x), stable=True), "BqfD"),
    Check("short rows", lambda n, x, y: n.sort(x, stable=True), "f", exact=True),
    Check("long rows", lambda n, x, y: n.argsort(n.reshape(x, (3, -1)), stable=True), "f"),
    Check("few distinct", lambda n, x, y: tuple(n.unique_all(_rounded(n, x))), "qf", "iufc"),
    Check("all distinct", lambda n, x, y: tuple(n.unique_all(x)), "qF"),
    Check("many keys", _many_keys, "q", "i"),
    Check("searchsorted", lambda n, x, y: n.searchsorted(n.sort(x[0, :]), y), "f"),
    Check("isin", lambda n, x, y: n.isin(x, x[::9, 0]), "f"),
    Check("selection", _selected, "f", "f", exact=True),
    Check("group_by", _grouped, "qd"),
    Check("grouped products", _grouped_products, "f"),
    Check("join", _joined, "q", "if"),
    Check("histogram", _binned, "f", "f"),
    Check("matmul", lambda n, x, y: (x @ y.mT, n.reshape(x, (2, -1, _SIDE)) @ y), "ifd"),
    Check("thin products", _thin_products, "f", "f"),
    Check("fft", lambda n, x, y: (n.fft.fft(x), n.fft.ifft(x[:37, :], axis=0)), "FD", "c"),
    Check("real fft", lambda n, x, y: n.fft.irfft(n.fft.rfft(x)), "f", "f"),
    Check("long fft", lambda n, x, y: n.fft.irfft(n.fft.rfft(_tall(n, x, 4))), "f", "f"),
    Check("solve", lambda n, x, y: n.linalg.solve(_dominant(n, x), y), "f", dtypes.FLOATING),
    Check("cholesky", lambda n, x, y: n.linalg.cholesky(_dominant(n, x)), "f", dtypes.FLOATING),
    Check("eigvalsh", lambda n, x, y: n.linalg.eigvalsh(_dominant(n, x)), "f", dtypes.FLOATING),
    Check("svdvals", lambda n, x, y: n.linalg.svdvals(x), "f", dtypes.FLOATING),
    Check("own kernels", _users_kernels, "f", "f", exact=True, needs_compiler=True),
    Check("small matrices", _small_matrices, "f", dtypes.FLOATING),
)


def verify(check: Check, dtype: DType, device: xp.Device) -> None:
    """Raise `AssertionError` if the device's results differ from NumPy's."""
    inputs = [_random(dtype, seed) for seed in range(2)]
    with np.errstate(all="ignore"):
        expected = _as_tuple(check.compute(np, *inputs))
    with nullcontext() if check.on_stand_ins else warm_up.skipped():
        results = _as_tuple(check.compute(xp, *(xp.to_device(host, device) for host in inputs)))
    for result, wanted in zip(map(xp.to_host, results), map(np.asarray, expected), strict=True):
        if (result.shape, result.dtype) != (wanted.shape, wanted.dtype):
            raise AssertionError(
                f"{result.dtype} {result.shape} instead of {wanted.dtype} {wanted.shape}"
            )
        if kind_of(wanted.dtype) in dtypes.FLOATING and not check.exact:
            tolerance = 1000 * np.finfo(wanted.dtype).eps * np.abs(wanted).max()
            np.testing.assert_allclose(result, wanted, rtol=0, atol=tolerance)
        elif wanted.dtype == np.float32 and not check.promised(device._context.info):
            limits = np.finfo(wanted.dtype)
            np.testing.assert_allclose(result, wanted, 8 * limits.eps, limits.smallest_normal)
        elif result.tobytes() != wanted.tobytes():
            np.testing.assert_array_equal(result, wanted)
            raise AssertionError("equal values have different bits")


def run(device: xp.Device) -> Iterator[tuple[str, Exception | None]]:
    """Yield the name of each check as it finishes, and what went wrong, if anything."""
    offered = xp.__array_namespace_info__().dtypes(device=device).values()
    for check in CHECKS:
        if check.needs_compiler and str(device) == "cpu":
            continue
        for dtype in (dtypes.as_dtype("check", code) for code in check.usual):
            if dtype in offered:
                try:
                    verify(check, dtype, device)
                except Exception as error:  # a driver may raise anything, and the rest still count
                    yield f"{check.name}, {dtype}", error
                else:
                    yield f"{check.name}, {dtype}", None


def _random(dtype: DType, seed: int) -> HostArray:
    generator, shape = np.random.default_rng(seed), (_SIDE, _SIDE)
    if kind_of(dtype) == "b":
        return generator.random(shape) < 0.5
    if kind_of(dtype) in dtypes.INTEGER:
        return generator.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype)
    real, imaginary = generator.standard_normal((2, *shape))
    return np.asarray(real + 1j * imaginary if kind_of(dtype) == "c" else real, dtype)


def _as_tuple(results: Any) -> tuple[Any, ...]:
    return results if isinstance(results, tuple) else (results,)
