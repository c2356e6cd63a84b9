"""Every floating-point function, against NumPy's long double, to a stated number of ULPs.

Tiny, ordinary, huge and non-finite arguments are shuffled together, because a driver's vector
function can go wrong in one lane when another holds something extreme. A complex result's error is
that of its worse part, in ULPs of its larger part. Infinities, NaNs and signs of zeros must match.
"""

import functools
import itertools

import numpy as np
import pytest

import devarray as xp
from devarray._core.ops.operations import OPERATIONS
from devarray._engines.kernels import warm_up
from tests.support.configurations import SIMULATED_CUDA, on

# The largest error allowed. 0.5 is correct rounding.
REAL_ULPS = {
    **dict.fromkeys(["abs", "ceil", "floor", "round", "trunc", "sign", "copysign"], 0),
    **dict.fromkeys(["negative", "positive", "conj", "maximum", "minimum"], 0),
    **dict.fromkeys(["add", "subtract", "multiply", "square", "remainder"], 0.5),
    **dict.fromkeys(["divide", "reciprocal", "sqrt"], 0.5),
    **dict.fromkeys(["floor_divide", "hypot", "pow", "logaddexp"], 2),
    **dict.fromkeys(["exp", "expm1", "log", "log1p", "log2", "log10"], 4),
    **dict.fromkeys(["sin", "cos", "tan", "asin", "acos", "atan", "atan2"], 4),
    **dict.fromkeys(["sinh", "cosh", "tanh", "asinh", "acosh", "atanh"], 4),
}
COMPLEX_ULPS = {
    **dict.fromkeys(["negative", "positive", "conj", "round"], 0),
    **dict.fromkeys(["add", "subtract"], 0.5),
    **dict.fromkeys(["multiply", "square", "abs", "sign", "sqrt"], 3),
    **dict.fromkeys(["divide", "reciprocal"], 4),
    **dict.fromkeys(["exp", "expm1", "log", "log1p", "log2", "log10", "pow"], 6),
    **dict.fromkeys(["sin", "cos", "asin", "acos", "atan"], 6),
    **dict.fromkeys(["sinh", "cosh", "asinh", "acosh", "atanh"], 6),
    **dict.fromkeys(["tan", "tanh"], 10),
}
# NVIDIA states larger errors for these, counted from the correctly rounded result.
NVIDIA_ULPS = {
    ("pow", "float32"): 4,
    ("pow", "float64"): 2,
    ("hypot", "float32"): 3,
    ("hypot", "float64"): 2,
    ("abs", "complex64"): 3,  # which is hypot
}
# The standard leaves these open for complex numbers that are not finite, and division for zero.
COMPLEX_ALGEBRA = {"multiply", "square", "divide", "reciprocal", "sign", "pow"}
VECTOR_FUNCTIONS = [name for name in REAL_ULPS if OPERATIONS[name].vector]
COUNT = 20_011


def magnitudes(dtype, rng):
    limits = np.finfo(dtype)
    n = COUNT // 6
    return np.concatenate(
        [
            np.exp2(rng.uniform(limits.minexp - limits.nmant, limits.maxexp, n)),
            np.exp2(rng.uniform(-30, 30, n)),
            rng.uniform(0, 1, n),
            rng.uniform(0, 10, n),
            rng.uniform(0, 1.05 * np.log(limits.max), n),
            1 + rng.choice([-1, 1], n) * np.exp2(rng.uniform(-limits.nmant, 0, n)),
        ]
    )


def edges(dtype):
    limits = np.finfo(dtype)
    sizes = [0, limits.smallest_subnormal, limits.smallest_normal, 0.5, 1, 2, 3, np.pi / 2]
    sizes += [np.log(limits.max) + 0.25, limits.max / 3, limits.max, np.inf, np.nan]
    return [*sizes, *(-float(size) for size in sizes)]


@functools.cache
def arguments(dtype, count):
    """Return `count` arrays: random values, with every pair of edge values among them."""
    rng = np.random.default_rng(count)
    real = np.finfo(dtype).dtype
    width = count * (2 if dtype.kind == "c" else 1)
    pairs = np.array(list(itertools.product(edges(real), repeat=2)))
    columns = [pairs[:, 0], pairs[:, 1], *rng.permutation(pairs).T][:width]
    order = rng.permutation(COUNT)
    parts = []
    for column in columns:
        values = rng.choice(magnitudes(real, rng), COUNT) * rng.choice([-1, 1], COUNT)
        values[: column.size] = column
        parts.append(values[order].astype(real))
    if dtype.kind == "c":
        return [np.stack(parts[i : i + 2], 1).view(dtype)[:, 0] for i in range(0, width, 2)]
    return parts


def floor_divide(a, b):
    return np.where(np.isinf(a) | np.isinf(b), a / b, a // b)


def complex_expm1(z):
    return np.where(abs(z.real) < 1, 2 * np.exp(z / 2) * np.sinh(z / 2), np.exp(z) - 1)


def complex_log1p(z):
    series = -sum((-z) ** k / k for k in range(1, 20))
    return np.where(abs(z) < 0.05, series, np.log(z - -1))


def complex_acosh(z):
    """The standard's special case, which some builds of NumPy lack."""
    return np.where((z.real == 0) & np.isnan(z.imag), complex(np.nan, np.pi / 2), np.acosh(z))


def reference(name, dtype):
    complex_ones = {"acosh": complex_acosh, "expm1": complex_expm1, "log1p": complex_log1p}
    if dtype.kind == "c" and name in complex_ones:
        return complex_ones[name]
    return {"floor_divide": floor_divide, "round": np.rint}.get(name) or getattr(np, name)


def error_scale(name, inputs, exact):
    """Return the size of which ULPs are counted: the result's, but where its terms cancel."""
    size = np.fmax(abs(exact.real), abs(exact.imag))
    if name == "logaddexp":  # max + log1p(exp(-gap)), in which exp magnifies the gap's rounding
        gap = abs(np.subtract(*inputs))
        return np.fmax.reduce([size, np.fmin(1, abs(np.maximum(*inputs))), gap * np.exp(-gap)])
    if name == "pow" and exact.dtype.kind == "c":  # exp magnifies its argument's rounding
        return size * (1 + abs(inputs[1] * np.log(inputs[0])))
    return size


def ulps(got, exact, scale):
    """Return the errors in one part. A wrong infinity or NaN is an infinite error."""
    limits = np.finfo(got.dtype)
    exponent = np.frexp(np.clip(scale, limits.smallest_normal, limits.max))[1]
    error = abs(got - exact) / np.ldexp(exact.dtype.type(limits.eps), exponent - 1)
    rounded = exact.astype(got.dtype)
    is_same = (got == rounded) | (np.isnan(got) & np.isnan(rounded))
    return np.where(is_same, 0, np.where(np.isnan(error), np.inf, error))


def has_wrong_zero(got, exact):
    return (got == 0) & (exact == 0) & (np.signbit(got) != np.signbit(exact))


def real_errors(name, inputs, got, exact):
    errors = ulps(got, exact, error_scale(name, inputs, exact))
    if name in ("maximum", "minimum"):  # either of two zeros will do
        return errors
    return np.where(has_wrong_zero(got, exact), np.inf, errors)


def complex_errors(name, inputs, got, exact):
    scale = error_scale(name, inputs, exact)
    is_finite = np.isfinite(inputs).all(axis=0)
    errors = np.zeros(got.shape)
    for part, other in ((np.real, np.imag), (np.imag, np.real)):
        signed = ~np.isnan(other(exact))  # beside a NaN, the standard leaves the sign open
        ours, theirs = (np.where(signed, part(z), abs(part(z))) for z in (got, exact))
        errors = np.maximum(errors, ulps(ours, theirs, scale))
        if name not in COMPLEX_ALGEBRA | {"expm1", "log1p"}:
            errors[has_wrong_zero(ours, theirs) & is_finite] = np.inf
    if name in COMPLEX_ALGEBRA:
        in_range = scale < np.finfo(got.dtype).max / 2
        errors[~(is_finite & in_range)] = 0
    if name == "pow":  # beyond this, no digit of the angle is known
        errors[abs(inputs[1] * np.log(inputs[0])) > 1 / np.finfo(got.dtype).eps] = 0
    return errors


def measure(name, dtype, device):
    """Return the arguments, the results, the exact results, and the errors in ULPs."""
    dtype = np.dtype(dtype)
    if np.finfo(np.longdouble).nmant < np.finfo(dtype).nmant + 10:
        pytest.skip("long double is no more precise here")
    function = getattr(xp, name)
    inputs = arguments(dtype, function.__code__.co_argcount)
    got = xp.to_host(function(*(xp.to_device(a, device) for a in inputs)))
    with np.errstate(all="ignore"):
        wide = [a.astype(np.promote_types(dtype, np.longdouble)) for a in inputs]
        exact = reference(name, dtype)(*wide)
        errors = (complex_errors if got.dtype.kind == "c" else real_errors)(name, wide, got, exact)
    return inputs, got, exact, errors


def check(name, dtype, device, allowed):
    is_nvidia = str(device).startswith("cuda") or "NVIDIA" in device.description
    if is_nvidia and (name, dtype) in NVIDIA_ULPS:
        allowed = NVIDIA_ULPS[name, dtype] + 0.5
    inputs, got, exact, errors = measure(name, dtype, device)
    i = errors.argmax()
    # The reference's own rounding is at most a thousandth of an ULP.
    assert errors[i] <= allowed * 1.002, f"{[a[i] for a in inputs]} gave {got[i]}, not {exact[i]}"


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("name", REAL_ULPS)
@pytest.mark.sweep(one_in=3)
def test_real_function_is_accurate(name, dtype, main_device):
    check(name, dtype, main_device, REAL_ULPS[name])


@on("opencl-float32")
@pytest.mark.parametrize("name", VECTOR_FUNCTIONS)
@pytest.mark.sweep(one_in=3)
def test_vector_function_is_accurate_without_float64(name, device):
    check(name, "float32", device, REAL_ULPS[name])


@on("opencl-gpu-shape", SIMULATED_CUDA)
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("name", VECTOR_FUNCTIONS)
@pytest.mark.sweep(one_in=11)
def test_scalar_twin_of_a_vector_function_is_accurate(name, dtype, device):
    assert device._context.backend.limits.shape == "gpu"  # only the other calls vector functions
    with warm_up.skipped():
        check(name, dtype, device, REAL_ULPS[name])


@on(SIMULATED_CUDA)
@pytest.mark.parametrize(("name", "stated"), [("pow", 4), ("hypot", 3)])
def test_cuda_is_allowed_the_error_that_it_states_and_no_more(name, stated, device, monkeypatch):
    def off_by(steps):
        def function(x1, x2):
            with np.errstate(all="ignore"):
                wide = (xp.to_host(x).astype(np.longdouble) for x in (x1, x2))
                result = getattr(np, name)(*wide).astype(np.float32)
            result.view(np.int32)[(result > 1.25) & (result < 1.75)] += steps
            return xp.to_device(result, device)

        return function

    monkeypatch.setattr(xp, name, off_by(stated))
    check(name, "float32", device, REAL_ULPS[name])
    monkeypatch.setattr(xp, name, off_by(stated + 1))
    with pytest.raises(AssertionError, match="gave"):
        check(name, "float32", device, REAL_ULPS[name])


@pytest.mark.parametrize("dtype", ["complex64", "complex128"])
@pytest.mark.parametrize("name", COMPLEX_ULPS)
@pytest.mark.sweep(one_in=5)
def test_complex_function_is_accurate(name, dtype, main_device):
    check(name, dtype, main_device, COMPLEX_ULPS[name])
