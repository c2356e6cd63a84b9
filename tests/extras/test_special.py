"""`xp.special` against mpmath, and against SciPy at the edges of the domains."""

import itertools

import mpmath
import numpy as np
import pytest
import scipy.special

import devarray as xp
from devarray._core.ops.special import formula
from tests.support import special as reference
from tests.support.arrays import REALS, assert_close, assert_equal, laid_out
from tests.support.configurations import SIMULATED_CUDA, on

# The largest error allowed in either dtype, on the scale of `reference.errors`. docs/special.md
# has the errors measured.
EPSILONS = {
    **dict.fromkeys(["expit", "logit", "entr", "rel_entr", "xlogy", "erf"], 4),
    **dict.fromkeys(["erfc", "ndtr", "ndtri", "log_ndtr", "gammaln"], 6),
    **dict.fromkeys(reference.TAILS, 10),
}
EDGES = [-np.inf, -2, -0.5, 0, 0.25, 1, 2, np.inf, np.nan]
# Between them these reach every formula but the one-line ones, and each takes seconds to compile.
SAMPLE = ["erf", "ndtri", "log_ndtr", "gammaln", "rel_entr", "stdtr"]


def evaluate(name, device, *arguments):
    return xp.to_host(getattr(xp.special, name)(*[xp.to_device(a, device) for a in arguments]))


def grid(dtype, *axes):
    return list(np.array(list(itertools.product(*axes)), dtype).T.copy())


def check(name, dtype, device, size):
    """Check the accuracy inside the domain, and the values at its edges."""
    arguments = reference.arguments(name, dtype, size)
    errors = reference.errors(name, evaluate(name, device, *arguments), size)
    assert errors.max() <= EPSILONS[name], [a[np.argmax(errors)] for a in arguments]
    edges = grid(dtype, *[EDGES] * len(arguments))
    np.testing.assert_allclose(
        evaluate(name, device, *edges),
        getattr(scipy.special, name)(*[e.astype("f8") for e in edges]).astype(dtype),
        rtol=max(50 * np.finfo(dtype).eps, 1e-13),  # SciPy is off by 3e-14 in chdtrc(1, 2)
        strict=True,
    )


@pytest.mark.parametrize("dtype", REALS, ids=str)
@pytest.mark.parametrize("name", xp.special.__all__)
def test_accuracy_and_edges_on_the_host(name, dtype):
    check(name, dtype, "cpu", 200)


@on("opencl-float32")
@pytest.mark.parametrize("name", SAMPLE)
def test_kernels_need_no_float64(name, device):
    check(name, xp.float32, device, 200)


@on("opencl-gpu-shape", SIMULATED_CUDA)
@pytest.mark.parametrize("name", ["gammaincc", "betainc"])
@pytest.mark.sweep(not_on=("opencl-gpu-shape",))
def test_tails_in_the_gpu_shape(name, device):
    check(name, xp.float64, device, 200)


@pytest.mark.downstream
@pytest.mark.parametrize("dtype", REALS, ids=str)
@pytest.mark.parametrize("name", xp.special.__all__)
def test_accuracy_and_edges_at_length(name, dtype, main_device):
    check(name, dtype, main_device, 2000)


def extreme_arguments(dtype):
    """Return arguments of `gammainc` and of `betainc` from end to end of the dtype's range."""
    info = np.finfo(dtype)
    sizes = [
        info.tiny,
        1e-20,
        1e-3,
        0.999,
        1,
        2,
        499,
        1001,
        1e7,
        1e20,
        1e30,
        info.max / 2,
        info.max,
    ]
    fractions = [info.tiny, 1e-20, 1e-7, 1e-3, 0.3, 0.5, 0.7, 0.999, 1 - info.epsneg]
    return grid(dtype, sizes, sizes), grid(dtype, sizes, sizes, fractions)


@pytest.mark.parametrize("dtype", REALS, ids=str)
def test_extreme_parameters_give_tails_that_add_up_to_one(dtype):
    for name, arguments in zip(("gammainc", "betainc"), extreme_arguments(dtype), strict=True):
        lower, upper = (evaluate(n, "cpu", *arguments) for n in (name, f"{name}c"))
        assert ((lower >= 0) & (upper >= 0)).all()
        np.testing.assert_allclose(lower + upper, 1, rtol=4 * np.finfo(dtype).eps)


def test_extreme_float32_parameters_match_scipy_in_float64():
    for name, arguments in zip(("gammainc", "betainc"), extreme_arguments("f4"), strict=True):
        for tail in (name, f"{name}c"):
            expected = getattr(scipy.special, tail)(*[a.astype("f8") for a in arguments])
            np.testing.assert_allclose(evaluate(tail, "cpu", *arguments), expected, 1e-4, 1e-36)


def test_half_the_bound_on_terms_is_enough(monkeypatch):
    """The series are slowest where one method hands over to another."""
    a, offset = grid("f8", np.geomspace(1e-9, 1e12, 200), np.linspace(-4, 4, 33))
    x = np.maximum(a + 1 + offset * np.sqrt(a), 1e-3)
    cases = [("gammainc", a, x), *(("betainc", a, b, x / (x + b + 1)) for b in (a, a * 9, 1 / a))]
    expected = [evaluate(name, "cpu", *arguments) for name, *arguments in cases]
    monkeypatch.setattr(formula, "MOST_TERMS", formula.MOST_TERMS // 2)
    for (name, *arguments), values in zip(cases, expected, strict=True):
        np.testing.assert_array_equal(evaluate(name, "cpu", *arguments), values)


def test_a_result_does_not_depend_on_its_neighbours():
    arguments = reference.arguments("betainc", xp.float64, 60)
    alone = [evaluate("betainc", "cpu", *row) for row in zip(*arguments, strict=True)]
    np.testing.assert_array_equal(evaluate("betainc", "cpu", *arguments), alone)


def test_arguments_broadcast_from_any_layout_across_blocks():
    rng = np.random.default_rng(0)
    df, x = rng.uniform(0.5, 50, (300, 1)), rng.uniform(0, 4, (300, 250))
    result = xp.special.fdtrc(laid_out(df, "cpu", "strided"), 7, laid_out(x, "cpu", "transposed"))
    assert_close(result, scipy.special.fdtrc(df, 7, x), rtol=1e-12)
    assert xp.special.betainc(xp.ones((0, 3)), 1, 0.5).shape == (0, 3)


@pytest.mark.parametrize(
    ("first", "second", "result"),
    [
        ("f4", 2.0, "f4"),
        ("f4", "f8", "f8"),
        ("i8", "i8", "f8"),
        ("i8", "f4", "f8"),
        ("i1", 2, "f4"),
    ],
)
def test_promotion(first, second, result):
    second = xp.full(1, 2, dtype=np.dtype(second)) if isinstance(second, str) else second
    mass = xp.special.chdtrc(xp.full(1, 2, dtype=np.dtype(first)), second)
    assert mass.dtype == result
    assert_close(mass, [np.exp(-1)], rtol=4 * np.finfo(result).eps)


def test_only_xlogy_takes_complex_numbers(main_device):
    x, y = np.array([0, 0, 1 + 2j]), np.array([0, np.nan, -3 + 1j])
    assert_close(
        xp.to_device(evaluate("xlogy", main_device, x, y)), scipy.special.xlogy(x, y), 1e-14
    )
    with pytest.raises(TypeError, match=r"erf: .*complex128"):
        evaluate("erf", main_device, x)


def test_errors_name_the_function_and_its_arguments():
    with pytest.raises(TypeError, match="betainc: b is a set"):
        xp.special.betainc(xp.ones(2), {1, 2}, 0.5)
    with pytest.raises(ValueError, match=r"stdtr: .*\(2,\).*\(3,\)"):
        xp.special.stdtr(xp.ones(2), xp.ones(3))


def test_special_functions_fuse(main_device):
    def gelu(x):
        return x * xp.special.ndtr(x) + xp.special.expit(x)

    x = np.linspace(-5, 5, 101)
    on_device = xp.to_device(x, main_device)
    with xp.profile() as profile:
        result = xp.fuse(gelu)(on_device)
    assert len(profile.kernels) == 1
    assert_close(result, x * scipy.special.ndtr(x) + scipy.special.expit(x), rtol=1e-13)


@pytest.mark.parametrize("dtype", REALS, ids=str)
def test_the_most_negative_floats_are_poles_of_gammaln(dtype):
    x = np.finfo(dtype).min / np.array([1, 10, 1e10], dtype)
    assert evaluate("gammaln", "cpu", x).tolist() == [np.inf] * 3


def test_symmetric_points_are_exact():
    zero = xp.zeros(1)
    assert_equal(xp.special.ndtr(zero), [0.5])
    assert_equal(xp.special.stdtr(3.0, zero), [0.5])
    assert_equal(xp.special.ndtri(zero + 0.5), [0.0])
    assert np.signbit(xp.to_host(xp.special.erf(-zero)))


@pytest.mark.parametrize(
    ("dfn", "dfd", "x"), [(50, 0.01, 1e308), (0.001, 500, 5e-324), (3, 1e-3, 1e300), (1e-3, 9, 0)]
)
def test_fdtrc_where_the_odds_leave_the_range(main_device, dfn, dfd, x):
    with mpmath.workdps(700):
        point = 1 / (1 + mpmath.mpf(x) * dfn / dfd)
        expected = float(mpmath.betainc(dfd / 2, dfn / 2, 0, point, regularized=True))
    result = xp.special.fdtrc(dfn, dfd, xp.asarray(float(x), device=main_device))
    assert float(result) == pytest.approx(expected, rel=1e-13)


@pytest.mark.parametrize("name", xp.special.__all__)
def test_narrow_integers_are_computed_as_widely_as_scipy_does(name):
    theirs = getattr(scipy.special, name)
    arguments = [np.ones(1, np.uint8)] * getattr(xp.special, name).__code__.co_argcount
    result = getattr(xp.special, name)(*(xp.to_device(a, "cpu") for a in arguments))
    assert result.dtype.itemsize >= theirs(*arguments).dtype.itemsize
