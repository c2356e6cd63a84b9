"""Every standard function against array-api-strict: signature, dtype, shape, device and values."""

import inspect
import operator
import warnings
import zlib
from functools import reduce
from itertools import cycle

import array_api_strict as strict
import numpy as np
import pytest

import devarray as xp
from array_api_tests.sweep_cases import CASES
from tests.support import configurations
from tests.support.arrays import DTYPES, LAYOUTS, laid_out, random_array

CONSTANTS = ("e", "inf", "nan", "newaxis", "pi")
ATTRIBUTES = ("T", "mT", "device", "dtype", "ndim", "shape", "size", "to_device")
# What array-api-strict has beyond the standard, and the names that other tests here cover.
NOT_FUNCTIONS = {
    *("ArrayAPIStrictFlags", "get_array_api_strict_flags", "reset_array_api_strict_flags"),
    *("set_array_api_strict_flags", "Device", "__version__", "__array_api_version__"),
    *("linalg", "fft", *CONSTANTS, *(dtype.name for dtype in DTYPES)),
}
PYTHONS_OWN = {
    *("__array__", "__buffer__", "__release_buffer__", "__iter__", "__new__", "__repr__"),
    *("__str__", "__hash__", "__reduce__", "__getstate__", "__setstate__"),
}
StrictArray = type(strict.asarray(0))


def standard_functions():
    unlisted = {"linalg.eig", "linalg.eigvals"}  # array-api-strict has them, but not in `__all__`
    names = set(strict.__all__) - NOT_FUNCTIONS | unlisted
    return names | {
        f"{part}.{n}" for part in ("linalg", "fft") for n in getattr(strict, part).__all__
    }


def standard_methods():
    own = {name for name, value in vars(StrictArray).items() if inspect.isfunction(value)}
    return {name for name in own if name.startswith("__")} - PYTHONS_OWN


def look_up(namespace, name):
    if name in ATTRIBUTES or name in standard_methods():
        return getattr(operator, name, None)
    return reduce(getattr, name.split("."), namespace)


class Maker:
    """Makes the same seeded arrays for either namespace. Ours get each layout in turn."""

    def __init__(self, namespace, device, dtype, large, available):
        self.xp, self.device, self.large = namespace, device, large
        self.dtypes = {d.name: getattr(namespace, d.name) for d in available}
        self.dtype, self._dtype = self.dtypes[dtype.name], dtype
        self.scalar = {"b": True, "i": 3, "u": 3, "f": 1.5, "c": 1.5 - 2j}[dtype.kind]
        self.target = {"dtype": self.dtype, "device": device}
        floating = self.dtype if dtype.kind in "fc" else namespace.float32
        self.floating_target = {"dtype": floating, "device": device}
        self._seeds = iter(range(10**6))
        self._layouts = cycle((*LAYOUTS, "broadcast", "contiguous"))

    def __call__(self, shape, dtype=None, low=None, high=None, whole=False):
        dtype = np.dtype(dtype or self._dtype)
        if low is None:
            return self._place(random_array(shape, dtype, next(self._seeds)))
        values = np.random.default_rng(next(self._seeds)).uniform(low, high, shape)
        return self._place(
            np.asarray(np.floor(values) if whole or dtype.kind in "biu" else values, dtype)
        )

    def indices(self, shape, length):
        return self(shape, "int64", -length, length)

    def near_one(self, shape):
        """Return values whose long products neither vanish nor overflow; integers stay odd."""
        values = random_array(shape, self._dtype, next(self._seeds))
        odd_or_near = (
            1 + values / 1000 if values.dtype.kind in "fc" else values | values.dtype.type(1)
        )
        return self._place(np.asarray(odd_or_near))

    def varied(self, shape):
        """Return an array that is never broadcast: a constant's variance is only rounding noise."""
        seed = next(self._seeds)
        return self._place(random_array(shape, self._dtype, seed), LAYOUTS[seed % len(LAYOUTS)])

    def definite(self, n):
        """Return a batch of well-conditioned, Hermitian, positive definite matrices."""
        root = random_array((2, n, n), self._dtype, next(self._seeds))
        matrices = root @ root.conj().mT + n * np.eye(n, dtype=self._dtype)
        return self._place(matrices.astype(self._dtype), layout="strided")

    def described(self, x):
        return x.shape, x.dtype, x.device == self.device

    def _place(self, host, layout=None):
        layout = layout or next(self._layouts)
        if layout == "broadcast":
            first = host[:1] if host.ndim else host
            return self.xp.broadcast_to(self._place(first, "contiguous"), host.shape)
        return laid_out(host, self.device, layout) if self.xp is xp else strict.asarray(host)


def compare(ours, theirs, device, where):
    if isinstance(theirs, (tuple, list)):
        assert len(ours) == len(theirs), where
        assert getattr(ours, "_fields", None) == getattr(theirs, "_fields", None), where
        for number, pair in enumerate(zip(ours, theirs, strict=True)):
            compare(*pair, device, f"{where}[{number}]")
    elif isinstance(theirs, StrictArray):
        expected = np.from_dlpack(theirs)
        if expected.dtype.name not in xp.__array_namespace_info__().dtypes(device=device):
            expected = expected.astype("f4" if expected.dtype.kind == "f" else "c8")
        assert (ours.dtype, ours.shape, ours.device) == (expected.dtype, expected.shape, device), (
            where
        )
        if xp.to_host(ours).tobytes() == expected.tobytes():  # NumPy's assertions are slow
            return
        if expected.dtype.kind in "fc":
            # This allows for the order of long sums; test_accuracy.py holds each function to ULPs.
            tolerance = 2000 * np.finfo(expected.dtype).eps
            sizes = np.abs(expected[np.isfinite(expected)])
            typical = float(np.median(sizes)) if sizes.size else 0
            np.testing.assert_allclose(
                xp.to_host(ours), expected, tolerance, tolerance * typical, err_msg=where
            )
        else:
            np.testing.assert_array_equal(xp.to_host(ours), expected, err_msg=where)
    elif isinstance(ours, np.dtype):
        assert getattr(strict, ours.name) == theirs, where
    else:
        assert (type(ours), ours) == (type(theirs), theirs), where


def strict_results(name, dtype, large, available):
    """Return array-api-strict's results, or None if the standard does not define them."""
    maker = Maker(strict, strict.asarray(0).device, dtype, large, available)
    with np.errstate(all="ignore"), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            return list(CASES[name](look_up(strict, name), strict, maker))
        except TypeError:
            return None


def sweep(name, device, every_dtype):
    own = xp.__array_namespace_info__().dtypes(device=device).values()
    available = [dtype for dtype in DTYPES if dtype in own]
    small = {dtype: strict_results(name, dtype, False, available) for dtype in available}
    defined = [dtype for dtype in available if small[dtype] is not None]
    assert defined, f"no dtype reaches {name}"
    chosen = defined[zlib.crc32(name.encode()) % len(defined)]
    for dtype in defined if every_dtype else [chosen]:
        large = dtype == chosen
        results = CASES[name](look_up(xp, name), xp, Maker(xp, device, dtype, large, available))
        expected = strict_results(name, dtype, True, available) if large else small[dtype]
        compare(list(results), expected, device, f"{name} of {dtype}")


@pytest.mark.parametrize("name", CASES)
@pytest.mark.sweep(one_in=11)
def test_matches_array_api_strict(name, device, request):
    """Every dtype on each engine once, and one dtype of each function in other configurations."""
    configuration = request.node.callspec.params["device"]
    sweep(
        name,
        device,
        every_dtype=configuration not in configurations.EVERY[len(configurations.MAIN) :],
    )


@configurations.on("opencl-float32")
@pytest.mark.parametrize("name", CASES)
@pytest.mark.sweep(one_in=13)
def test_matches_array_api_strict_without_float64(name, device):
    sweep(name, device, every_dtype=False)


def test_no_standard_name_is_missing_from_the_sweep():
    # A reflected or in-place operator is exercised by its plain form's case.
    methods = standard_methods()
    plain = {m for m in methods if m[2] not in "ri" or f"__{m[3:]}" not in methods}
    assert set(CASES) == standard_functions() | plain | set(ATTRIBUTES)
    assert all(hasattr(xp.DeviceArray, method) for method in methods)


@pytest.mark.parametrize("name", sorted(standard_functions()))
def test_signature_is_the_standards(name):
    ours = inspect.signature(look_up(xp, name)).parameters
    theirs = inspect.signature(look_up(strict, name)).parameters
    if name == "diff":  # scikit-learn passes `n` by position, as NumPy allows
        assert ours["n"].kind == ours["n"].POSITIONAL_OR_KEYWORD
        ours = {key: ours[key] for key in [*theirs, *ours]}
        ours["n"] = ours["n"].replace(kind=ours["n"].KEYWORD_ONLY)
    for mine, standard in zip(ours.values(), theirs.values(), strict=False):
        assert mine.kind == standard.kind
        assert mine.name == standard.name or mine.kind in (
            mine.POSITIONAL_ONLY,
            mine.VAR_POSITIONAL,
        )
        if type(standard.default) in (int, float, bool, str, type(None)):
            assert mine.default == standard.default
    extras = list(ours.values())[len(theirs) :]
    assert len(ours) >= len(theirs)
    assert all(p.kind == p.KEYWORD_ONLY and p.default is not p.empty for p in extras)


def test_constants_and_version():
    assert [repr(getattr(xp, n)) for n in CONSTANTS] == [
        repr(getattr(strict, n)) for n in CONSTANTS
    ]
    assert [getattr(xp, dtype.name) for dtype in DTYPES] == DTYPES
    assert xp.__array_api_version__ == "2025.12"
