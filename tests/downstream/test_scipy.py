"""A sample of SciPy. `suites/run.py` runs SciPy's own tests."""

import numpy as np
import pytest
from scipy import fft, signal, special, stats

import devarray as xp
from tests.support.arrays import assert_close

SAMPLES = np.random.default_rng(0).uniform(1, 2, (3, 30))
CALLS = {
    "ttest_ind": lambda x, y, z: stats.ttest_ind(x, y, equal_var=False),
    "pearsonr": lambda x, y, z: stats.pearsonr(x, y),
    "entropy": lambda x, y, z: [stats.entropy(x), stats.entropy(x, y)],
    "f_oneway": stats.f_oneway,
    "fft": lambda x, y, z: [fft.rfft(x)],
    "special": lambda x, y, z: [special.erf(x), special.xlogy(x, y)],
}


@pytest.mark.parametrize("name", CALLS)
def test_results_stay_on_the_device_and_match_numpys(name, main_device):
    with xp.default_device(main_device):  # where SciPy puts such things as degrees of freedom
        results = CALLS[name](*[xp.asarray(sample) for sample in SAMPLES])
    for result, expected in zip(results, CALLS[name](*SAMPLES), strict=True):
        assert result.device == main_device
        assert_close(result, expected, rtol=1e-11)


@pytest.mark.parametrize("filtered", [signal.sosfilt, signal.sosfiltfilt])
def test_filters_take_their_sections_from_a_device(filtered, main_device):
    sections = signal.butter(4, 0.2, output="sos")
    with xp.default_device(main_device), xp.allow_implicit_transfers():
        result = filtered(xp.asarray(sections), xp.asarray(SAMPLES))
    assert_close(result, filtered(sections, SAMPLES), rtol=1e-11)
