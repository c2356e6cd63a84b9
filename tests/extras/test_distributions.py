"""Each distribution against SciPy's distribution function, with fixed seeds."""

import inspect
import itertools
import json
import math
from collections import Counter

import numpy as np
import pytest
from scipy import stats

import devarray as xp
from devarray._extras.random.bits import BitStream
from devarray._extras.random.counts import TABLE_VARIANCE
from devarray._extras.random.sampling import SPARSE, TABLED
from tests.support.arrays import assert_close, assert_equal
from tests.support.configurations import on

DRAWS = 20_000
RANKS = np.arange(1, 20_000)
ZIPF = RANKS**-2.2  # SciPy cannot invert the whole of it; the rest is under 4e-6
LAWS = [
    ("lognormal", (0.5, 0.7), stats.lognorm(0.7, scale=math.exp(0.5))),
    ("standard_exponential", (), stats.expon()),
    ("exponential", (2.5,), stats.expon(scale=2.5)),
    ("laplace", (1, 2), stats.laplace(1, 2)),
    ("logistic", (1, 2), stats.logistic(1, 2)),
    ("gumbel", (1, 2), stats.gumbel_r(1, 2)),
    ("rayleigh", (3,), stats.rayleigh(scale=3)),
    ("pareto", (2.5,), stats.lomax(2.5)),
    ("power", (0.4,), stats.powerlaw(0.4)),
    ("weibull", (1.7,), stats.weibull_min(1.7)),
    ("standard_cauchy", (), stats.cauchy()),
    ("triangular", (-1, 0, 3), stats.triang(0.25, -1, 4)),
    ("wald", (2, 3), stats.invgauss(2 / 3, scale=3)),
    ("vonmises", (0, 0), stats.uniform(-math.pi, math.tau)),
    ("vonmises", (0, 1.5), stats.vonmises(1.5)),
    ("vonmises", (1, 1e10), stats.norm(1, 1e-5)),
    ("standard_gamma", (1,), stats.gamma(1)),
    ("gamma", (0.05, 2), stats.gamma(0.05, scale=2)),
    ("gamma", (1e14, 1), stats.norm(1e14, 1e7)),
    ("beta", (0.3, 4), stats.beta(0.3, 4)),
    ("chisquare", (3,), stats.chi2(3)),
    ("noncentral_chisquare", (0.8, 4), stats.ncx2(0.8, 4)),
    ("f", (3, 7), stats.f(3, 7)),
    ("noncentral_f", (3, 7, 2), stats.ncf(3, 7, 2)),
    ("standard_t", (2.5,), stats.t(2.5)),
    ("integers", (-3, 40), stats.randint(-3, 40)),
    *[("poisson", (lam,), stats.poisson(lam)) for lam in (0.2, 1, 3.7, 40, TABLE_VARIANCE + 1)],
    ("poisson", (1e16,), stats.norm(1e16, 1e8)),
    *[
        ("binomial", given, stats.binom(*given))
        for given in ((1, 0.5), (7, 0.9), (1000, 0.0005), (300, 0.4), (10**9, 0.3))
    ],
    ("negative_binomial", (2.5, 0.3), stats.nbinom(2.5, 0.3)),
    ("geometric", (0.2,), stats.geom(0.2)),
    ("logseries", (0.9,), stats.logser(0.9)),
    ("zipf", (2.2,), stats.rv_discrete(values=(RANKS, ZIPF / ZIPF.sum()))),
    ("hypergeometric", (7, 3, 8), stats.hypergeom(10, 7, 8)),
    ("hypergeometric", (200, 900, 150), stats.hypergeom(1100, 200, 150)),
]
laws = pytest.mark.parametrize(("name", "given", "law"), LAWS, ids=[f"{n}{g}" for n, g, _ in LAWS])


def generator(device="cpu"):
    return xp.random.default_rng(0, device=device)


def assert_follows(drawn, law):
    """Compare the share below each of a range of quantiles, to 4.5 standard errors."""
    values = xp.to_host(drawn).ravel()
    for point in law.ppf([0.002, 0.02, 0.1, 0.25, 0.4, 0.5, 0.6, 0.75, 0.9, 0.98, 0.998]):
        p = law.cdf(point)
        assert abs((values <= point).mean() - p) <= 4.5 * math.sqrt(p * (1 - p) / values.size)


def assert_chances(outcomes, chances):
    seen = Counter(outcomes)
    assert set(seen) == set(chances)
    expected = [p * len(outcomes) for p in chances.values()]
    assert stats.chisquare([seen[outcome] for outcome in chances], expected).pvalue > 1e-4


@laws
def test_values_follow_the_distribution_for_scalars_and_arrays(name, given, law):
    drawn = getattr(generator(), name)(*given, size=DRAWS)
    assert drawn.dtype == getattr(np.random.default_rng(0), name)(*given, size=1).dtype
    assert_follows(drawn, law)
    assert_follows(getattr(generator(), name)(*[[x] * 2 for x in given], size=(DRAWS, 2)), law)
    assert hash(getattr(generator(), name)(*given)) is not None  # a value
    assert getattr(generator(), name)(*given, size=(0, 3)).shape == (0, 3)


@pytest.mark.sweep(one_in=len(LAWS))
@on("opencl")
@laws
def test_every_device_gives_the_same_values(device, name, given, law):
    ours, hosts = generator(device), generator()
    for arguments in (given, [[x] for x in given]):
        expected = xp.to_host(getattr(hosts, name)(*arguments, size=50))
        assert_close(getattr(ours, name)(*arguments, size=50), expected, 1e-10, 1e-13)
    assert ours.random().item() == hosts.random().item()


@pytest.mark.sweep(one_in=3)
@on("opencl-float32")
@pytest.mark.parametrize("name", ["exponential", "poisson", "standard_gamma"])
def test_large_parameters_do_not_cancel_in_float32(device, name):
    laws = {"exponential": stats.expon(scale=1e6), "poisson": stats.poisson(1e6)}
    drawn = getattr(generator(device), name)([1e6], size=DRAWS)
    assert_follows(drawn, laws.get(name, stats.gamma(1e6)))


@pytest.mark.parametrize("good", [20_011, 7_654_321, 100_000_001])
def test_taking_nearly_a_whole_population_is_exact_in_float32(monkeypatch, good):
    monkeypatch.setattr(BitStream, "_widest", xp.float32)
    # Two items are left, and a bad one is among them at most once in 3,000 draws.
    singly = generator().hypergeometric([good], 3, good + 1, size=2000)
    together = generator().multivariate_hypergeometric([good, 3], good + 1, size=2000)[:, 0]
    for drawn in (singly, together):
        assert xp.min(drawn) == good - 2
        assert xp.count_nonzero(drawn != good - 2) <= 5


def test_counts_that_float32_would_spread_wrongly_are_refused(monkeypatch):
    monkeypatch.setattr(BitStream, "_widest", xp.float32)
    rng = generator()
    assert rng.binomial(10**15, 1e-5) > 0 and rng.poisson(1e11) > 0
    for draw in (lambda: rng.poisson([1, 2e11]), lambda: rng.binomial(10**12, [0.5])):
        with pytest.raises(ValueError, match="variance must be at most 1e11"):
            draw()


def test_each_element_has_its_own_parameters():
    means = [0.5, 31.9, 32, 500]  # two for each sampler
    poissons = generator().poisson(means, (DRAWS, 4))
    binomials = generator().binomial([1, 64, 64, 1000], [0.5, 0.49, 0.5, 0.9], (DRAWS, 4))
    for column, law in enumerate([(1, 0.5), (64, 0.49), (64, 0.5), (1000, 0.9)]):
        assert_follows(poissons[:, column], stats.poisson(means[column]))
        assert_follows(binomials[:, column], stats.binom(*law))


@pytest.mark.parametrize("as_given", [lambda x: x, lambda x: [x]], ids=["scalars", "arrays"])
@pytest.mark.parametrize(
    ("name", "given", "only"),
    [
        ("poisson", (0,), 0),
        ("binomial", (0, 0.5), 0),
        ("binomial", (9, 0), 0),
        ("binomial", (2**60 + 1, 1), 2**60 + 1),
        ("negative_binomial", (3, 1), 0),
        ("geometric", (1,), 1),
        ("logseries", (0,), 1),
        ("zipf", (math.inf,), 1),
        ("hypergeometric", (0, 0, 0), 0),
        ("hypergeometric", (4, 2, 6), 4),
        ("hypergeometric", (484_120_355, 0, 484_120_355), 484_120_355),  # its square rounds down
        ("integers", (2**63 - 1, 2**63), 2**63 - 1),
        ("gamma", (0,), 0.0),
        ("gamma", (math.nan,), math.nan),
        ("weibull", (0,), 0.0),
    ],
)
def test_degenerate_parameters_give_their_one_value(name, given, only, as_given):
    assert_equal(getattr(generator(), name)(*map(as_given, given), size=50), np.full(50, only))


@pytest.mark.parametrize("tiny", [1e-5, 1e-320])
def test_tiny_shapes_do_not_underflow(tiny):
    rng = generator()
    for shares in (
        rng.beta(tiny, 3 * tiny, 4000),
        rng.beta([tiny, 2], 3 * tiny, (4000, 2))[:, 0],
        rng.dirichlet([tiny, 0, 3 * tiny], 4000)[:, 0],
    ):
        assert_chances(xp.round(shares).tolist(), {0: 0.75, 1: 0.25})


def test_shares_of_no_weight_at_all_are_zero():
    assert_equal(generator().dirichlet([0, 0], 3), np.zeros((3, 2)))


def test_vectors_have_the_right_marginals_and_totals():
    rng, weights = generator(), np.array([5, 0, 1, 3, 11])
    shares = rng.dirichlet(weights, DRAWS)
    trials = rng.multinomial(30, weights / 20, DRAWS // 4)
    taken = rng.multivariate_hypergeometric(weights, 8, DRAWS // 4)
    for drawn, total in ((shares, 1), (trials, 30), (taken, 8)):
        assert_close(xp.sum(drawn, axis=1), np.full(len(drawn), total), 1e-12)
        assert not xp.any(drawn[:, 1])
    for column in (0, 2, 4):
        weight = weights[column]
        assert_follows(shares[:, column], stats.beta(weight, 20 - weight))
        assert_follows(trials[:, column], stats.binom(30, weight / 20))
        assert_follows(taken[:, column], stats.hypergeom(20, weight, 8))
    assert rng.multinomial([[3], [4]], [[1, 0], [0, 0.5]]).tolist() == [
        [[3, 0], [0, 3]],
        [[4, 0], [0, 4]],
    ]


@pytest.mark.parametrize("method", ["svd", "cholesky"])
def test_normal_vectors_have_the_covariance(method):
    mean, cov = [1, -2], [[2, -1.2], [-1.2, 1]]
    drawn = generator().multivariate_normal(mean, cov, DRAWS, method=method)
    for direction in np.array([[1.0, 0], [0, 1], [1, 1]]):
        law = stats.norm(direction @ mean, math.sqrt(direction @ cov @ direction))
        assert_follows(drawn @ direction, law)
    with pytest.warns(RuntimeWarning, match="semidefinite"):
        generator().multivariate_normal(mean, [[1, 2], [2, 1]])


def test_choice_follows_its_chances():
    rng, p = generator(), [0.5, 0, 0.2, 0.3]
    assert_chances(rng.choice([4, 5, 6, 7], DRAWS, p=p).tolist(), {4: 0.5, 6: 0.2, 7: 0.3})
    pairs = [tuple(rng.choice(4, 2, False, p).tolist()) for _ in range(400)]
    orders = itertools.permutations([0, 2, 3], 2)
    assert_chances(pairs, {(i, j): p[i] * p[j] / (1 - p[i]) for i, j in orders})


@pytest.mark.parametrize("count", [SPARSE * 2000 - 1, SPARSE * 2000, 2 * TABLED * 2000, 10**15])
def test_choice_without_replacement_is_distinct_and_in_random_order(count):
    drawn = generator().choice(count, (2, 1000), replace=False)
    assert xp.unique_values(drawn).size == 2000
    assert_follows(drawn[0], stats.uniform(0, count))


def test_shuffles_keep_rows_together_and_permuted_does_not(main_device):
    rng, rows = generator(main_device), np.arange(3000).reshape(1000, 3)
    x, host, items = xp.to_device(rows, main_device), rows.copy(), rows.tolist()
    for shuffled in (x, host, items):
        generator(main_device).shuffle(shuffled)
    assert x.tolist() == host.tolist() == items != sorted(items) == rows.tolist()
    assert rng.permuted(x, axis=1, out=x) is x
    orders = [tuple(row) for row in (x % 3).tolist()]
    assert_chances(orders, dict.fromkeys(itertools.permutations(range(3)), 1 / 6))
    assert rng.choice(x, 5, axis=1).shape == (1000, 5)


def test_children_differ_from_each_other_and_repeat():
    rng = generator()
    family = [rng, *rng.spawn(2), *rng.spawn(1)]
    family += family[1].spawn(1)
    firsts = [member.random().item() for member in family]
    assert len(set(firsts)) == 5 and firsts[0] == generator().random()
    assert generator().spawn(3)[2].random() == firsts[3]


def test_a_saved_state_resumes_and_out_is_filled():
    rng, other, out = generator(), xp.random.default_rng(device="cpu"), xp.zeros(4, device="cpu")
    rng.gamma(2, size=9)
    other.bit_generator.state = json.loads(json.dumps(rng.bit_generator.state))
    assert other.standard_normal(out=out) is out
    assert_equal(out, xp.to_host(rng.standard_normal(4)))
    assert other.bytes(5) == rng.bytes(5) != rng.bytes(5)


def test_methods_take_numpys_arguments():
    for name in (name for name in dir(np.random.Generator) if not name.startswith("_")):
        theirs, ours = getattr(np.random.Generator, name), getattr(xp.random.Generator, name)
        if callable(theirs):
            listed = theirs.__doc__.strip().partition("(")[2].partition(")")[0].split(",")
            names = [item.partition("=")[0].strip() for item in listed if item.strip() != "*"]
            assert list(inspect.signature(ours).parameters) == ["self", *names]


@pytest.mark.parametrize(
    ("name", "given"),
    [
        ("gamma", (-1,)),
        ("beta", ([1, 0], 1)),
        ("poisson", (math.nan,)),
        ("poisson", (1e19,)),
        ("binomial", (-1, 0.5)),
        ("binomial", (3, [1.5])),
        ("geometric", (0,)),
        ("zipf", (1,)),
        ("triangular", (0, 2, 1)),
        ("hypergeometric", (2, 2, 5)),
        ("integers", ([0, 5], 5)),
        ("multinomial", (3, [0.7, 0.7, 0])),
        ("dirichlet", ([[1, 2]],)),
        ("multivariate_normal", ([0, 0], [[1]])),
        ("choice", (0,)),
        ("choice", (3, 4, False)),
        ("choice", (2, 1, True, [0.5, 0.4])),
        ("choice", (3, 2, False, [1, 0, 0])),
    ],
)
def test_what_numpy_refuses_is_refused_and_draws_nothing(name, given):
    with pytest.raises(ValueError):
        getattr(np.random.default_rng(0), name)(*given)
    rng = generator()
    with pytest.raises(ValueError, match=f"^{name}: "):
        getattr(rng, name)(*given)
    assert rng.random() == generator().random()
