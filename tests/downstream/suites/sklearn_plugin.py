"""Make devarray the one namespace of scikit-learn's array API tests and estimator checks.

The default device stays `cpu`, so that an array put there by mistake is noticed.
"""

import os

from sklearn.utils import _array_api, _testing

import devarray

NAME = devarray.__name__
DEVICE = os.environ["DOWNSTREAM_DEVICE"]
_their_namespace_and_device = _testing._array_api_for_tests


def _namespaces(include_numpy_namespaces=True):
    yield NAME


def _combinations(include_numpy_namespaces=True):
    for dtype in ("float64", "float32"):
        yield NAME, DEVICE, dtype


def _mixed_inputs():
    ours, numpy = (
        _array_api.NamespaceAndDevice(*pair) for pair in ((NAME, DEVICE), ("numpy", None))
    )
    yield numpy, ours, f"numpy to {NAME}"
    yield ours, numpy, f"{NAME} to numpy"


def _namespace_and_device(array_namespace, device_name=None, dtype_name=None):
    if array_namespace == NAME:
        return devarray, devarray.Device(device_name or DEVICE)
    return _their_namespace_and_device(array_namespace, device_name, dtype_name)


_array_api.yield_namespaces = _namespaces
_array_api.yield_namespace_device_dtype_combinations = _combinations
_array_api.yield_mixed_namespace_input_permutations = _mixed_inputs
_testing._array_api_for_tests = _namespace_and_device
