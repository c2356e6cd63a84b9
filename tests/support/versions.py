"""Skipping a comparison where the installed NumPy is no reference for it."""

import numpy as np
import pytest


def needs_numpy(relation, version):
    """`relation` is ">=" or "<", and `version` has two parts."""
    is_earlier = np.lib.NumpyVersion(np.__version__) < f"{version}.0"
    return pytest.mark.skipif(
        is_earlier != (relation == "<"), reason=f"only NumPy {relation} {version} does so"
    )
