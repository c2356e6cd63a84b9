"""Programs that only call SciPy and scikit-learn, which follow the type of their arrays."""

import warnings
from collections.abc import Callable, Iterator
from functools import partial
from math import isqrt
from typing import Any, NamedTuple

import numpy as np
import sklearn
from scipy import cluster, signal, special, stats
from scipy.spatial.transform import Rotation
from sklearn import decomposition, discriminant_analysis, linear_model, metrics, mixture
from sklearn import preprocessing as scalers
from sklearn.exceptions import ConvergenceWarning

import devarray as xp
from benchmarks import peers
from benchmarks.checks import Check, close_to, each
from benchmarks.harness import Options, Workload, on_device, to_numpy
from benchmarks.inputs import Array

_SIZE = 4_800_000
_TARGETS = {"cpu": 0.7, "opencl": 0.8}  # for the worst; the mean has its own
_FEATURES, _CLASSES = 40, 4


class Program(NamedTuple):
    name: str
    run: Callable[..., Any]
    """Takes a namespace and the inputs, and returns an array or a tuple of them."""
    inputs: Callable[[int], list[Array]]
    """Takes about how many values are wanted."""


def _labelled_table(size: int) -> list[Array]:
    """Return rows of features in a few clusters, whose spreads all differ, and their labels."""
    rng = np.random.default_rng(0)
    labels = np.arange(max(size // _FEATURES, 400)) % _CLASSES
    labels[_CLASSES:] = rng.permutation(labels[_CLASSES:])
    noise = rng.standard_normal((labels.size, _FEATURES)) * np.geomspace(2, 0.5, _FEATURES)
    return [2 * rng.standard_normal((_CLASSES, _FEATURES))[labels] + noise + 1, labels]


def _table(size: int) -> list[Array]:
    return _labelled_table(size)[:1]


def _two_tables(size: int) -> list[Array]:
    (table,) = _table(size // 2)
    return [table, 0.5 * table + np.random.default_rng(1).standard_normal(table.shape)]


def _regression(size: int) -> list[Array]:
    (table,) = _table(size)
    rng = np.random.default_rng(1)
    return [table, table @ rng.standard_normal(_FEATURES) + rng.standard_normal(len(table))]


def _few_rows(size: int) -> list[Array]:
    """Return as many rows as have `size` pairs."""
    return [_table(isqrt(size) * _FEATURES)[0] / 4]


def _series(size: int) -> list[Array]:
    rng = np.random.default_rng(2)
    truth = rng.gamma(2, size=size // 2) + 1
    return [truth, truth * rng.uniform(0.7, 1.4, truth.size)]


def _probabilities(size: int) -> list[Array]:
    rng = np.random.default_rng(3)
    rows = max(size // 10, 100)
    return [rng.dirichlet(np.full(10, 2), rows), np.arange(rows) * 7 % 10]


def _predictions(size: int) -> list[Array]:
    rng = np.random.default_rng(4)
    truth = rng.integers(0, 10, size // 2)
    return [truth, np.where(rng.random(truth.size) < 0.8, truth, rng.permutation(truth))]


def _recording(size: int) -> list[Array]:
    rng = np.random.default_rng(5)
    return [rng.standard_normal((16, max(size // 16, 256))), np.hanning(129)[None]]


def _poses(size: int) -> list[Array]:
    rng = np.random.default_rng(6)
    return [rng.standard_normal((max(size // 7, 10), width)) for width in (4, 3)]


def _describe(m: Any, x: Any) -> Any:
    found = stats.describe(x)
    return (*found.minmax, found.mean, found.variance, found.kurtosis + 3)


def _compare_columns(m: Any, x: Any, y: Any) -> Any:
    return stats.ttest_ind(x, y).statistic, stats.pearsonr(x, y, axis=0).statistic


def _entropy(m: Any, p: Any, _: Any) -> Any:
    return stats.entropy(p, axis=1), stats.gmean(p, axis=1)


def _normalise_scores(m: Any, x: Any) -> Any:
    return special.logsumexp(x, axis=1), special.softmax(x, axis=1)


def _log_likelihood(m: Any, x: Any, y: Any) -> Any:
    return special.xlogy(x, y) - y - special.gammaln(x + 1) + special.log_ndtr(x - y)


def _filter(m: Any, x: Any, taps: Any) -> Any:
    return signal.fftconvolve(x, taps, mode="same", axes=1)


def _envelope(m: Any, x: Any, _: Any) -> Any:
    return m.abs(signal.hilbert(x))


def _rotate(m: Any, quaternions: Any, points: Any) -> Any:
    rotations = Rotation.from_quat(quaternions)
    return (rotations * Rotation.from_rotvec(points)).apply(points)


def _scale(m: Any, x: Any) -> Any:
    return scalers.Normalizer().fit_transform(scalers.MinMaxScaler().fit_transform(x))


def _pca(solver: str) -> Callable[..., Any]:
    return lambda m, x: decomposition.PCA(3, svd_solver=solver).fit_transform(x)


def _ridge(m: Any, x: Any, y: Any) -> Any:
    return linear_model.Ridge(solver="svd").fit(x, y).predict(x)


def _lda(m: Any, x: Any, y: Any) -> Any:
    return discriminant_analysis.LinearDiscriminantAnalysis().fit(x, y).predict_proba(x)


def _mixture(m: Any, x: Any) -> Any:
    start = {"init_params": "random_from_data", "random_state": 0, "means_init": x[:_CLASSES, :]}
    model = mixture.GaussianMixture(_CLASSES, covariance_type="diag", max_iter=3, tol=0, **start)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return model.fit(x).means_


def _regression_metrics(m: Any, truth: Any, guess: Any) -> Any:
    scores = (metrics.r2_score, metrics.mean_absolute_error, metrics.mean_gamma_deviance)
    return tuple(score(truth, guess) for score in scores)


def _classification_metrics(m: Any, truth: Any, guess: Any) -> Any:
    return metrics.accuracy_score(truth, guess), metrics.f1_score(truth, guess, average="macro")


def _kernels(m: Any, x: Any) -> Any:
    return metrics.pairwise.rbf_kernel(x), metrics.pairwise.cosine_similarity(x)


PROGRAMS = [
    Program("`stats.describe`", _describe, _table),
    Program("`stats.zscore`", lambda m, x: stats.zscore(x), _table),
    Program("`stats.ttest_ind`, `pearsonr`", _compare_columns, _two_tables),
    Program("`stats.entropy`, `gmean`", _entropy, _probabilities),
    Program("`special.logsumexp`, `softmax`", _normalise_scores, _table),
    Program("`special.xlogy`, `gammaln`, `log_ndtr`", _log_likelihood, _series),
    Program("`signal.fftconvolve`", _filter, _recording),
    Program("`signal.hilbert`", _envelope, _recording),
    Program("`Rotation`: compose and apply", _rotate, _poses),
    Program("`cluster.vq.whiten`", lambda m, x: cluster.vq.whiten(x), _table),
    Program("`StandardScaler`", lambda m, x: scalers.StandardScaler().fit_transform(x), _table),
    Program("`MinMaxScaler`, `Normalizer`", _scale, _table),
    Program("`PCA` by SVD", _pca("full"), _table),
    Program("`PCA` by covariance", _pca("covariance_eigh"), _table),
    Program("`Ridge` by SVD", _ridge, _regression),
    Program("`LinearDiscriminantAnalysis`", _lda, _labelled_table),
    Program("`GaussianMixture`, 3 rounds", _mixture, _table),
    Program("three regression metrics", _regression_metrics, _series),
    Program("`accuracy_score`, `f1_score`", _classification_metrics, _predictions),
    Program("`log_loss`", lambda m, p, y: metrics.log_loss(y, p), _probabilities),
    Program("`rbf_kernel`, `cosine_similarity`", _kernels, _few_rows),
]


def _dispatching(program: Program, m: Any, *arrays: Any) -> Any:
    """Run with the switch that scikit-learn needs for arrays other than NumPy's."""
    with sklearn.config_context(array_api_dispatch=True):
        return program.run(m, *arrays)


def _ours(program: Program, *arrays: xp.DeviceArray) -> Any:
    with xp.default_device(arrays[0].device):
        return _dispatching(program, xp, *arrays)


def _all_close_to(expected: Any, tolerance: float) -> Check:
    parts = expected if isinstance(expected, tuple) else (expected,)
    return each(*(close_to(part, tolerance) for part in parts))


def workloads(options: Options) -> Iterator[Workload]:
    """Results are checked against NumPy's in float64. It sums float32 columns less well than we."""
    for program in PROGRAMS:
        if options.wants(program.name):
            inputs = program.inputs(options.size or _SIZE)
            arrays = [a.astype(np.float32) if a.dtype.kind == "f" else a for a in inputs]
            exact = to_numpy(program.run(np, *inputs))
            others = peers.in_numpy(program.run, *arrays)
            others |= peers.in_torch(partial(_dispatching, program), *arrays)
            ours = on_device(partial(_ours, program), *arrays)
            check, peer_check = _all_close_to(exact, 1e-3), _all_close_to(exact, 2e-2)
            yield Workload(program.name, ours, others, check, _TARGETS, peer_check)
