"""A sample of scikit-learn, with implicit transfers off. `suites/run.py` runs its own tests."""

import numpy as np
import pytest
import sklearn
from sklearn import linear_model, metrics, naive_bayes, preprocessing

import devarray as xp
from tests.support.arrays import assert_close

LABELS = np.arange(60) % 3
DATA = (np.random.default_rng(0).standard_normal((60, 4)) + LABELS[:, None]).astype("f4")


@pytest.mark.parametrize(
    ("estimator", "method"),
    [
        (preprocessing.MinMaxScaler(), "transform"),
        (linear_model.Ridge(solver="svd"), "predict"),
        (naive_bayes.GaussianNB(), "predict_proba"),
    ],
    ids=["MinMaxScaler", "Ridge", "GaussianNB"],
)
def test_estimators_stay_on_the_device_and_match_numpy(estimator, method, main_device):
    def run(data, labels):
        return getattr(sklearn.clone(estimator).fit(data, labels), method)(data)

    with sklearn.config_context(array_api_dispatch=True):
        result = run(xp.to_device(DATA, main_device), xp.to_device(LABELS, main_device))
    assert result.device == main_device
    assert_close(result, run(DATA, LABELS), rtol=1e-4, atol=1e-5)


def test_a_metric_matches_numpy(main_device):
    with sklearn.config_context(array_api_dispatch=True):
        score = metrics.r2_score(*[xp.to_device(column, main_device) for column in DATA.T[:2]])
    assert score == pytest.approx(metrics.r2_score(*DATA.T[:2]), rel=1e-5)
