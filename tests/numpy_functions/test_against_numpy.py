"""Every function of `devarray.numpy` against NumPy's, from the tables in `cases/`."""

import ast
import importlib
import re
import warnings
from contextlib import nullcontext
from functools import lru_cache
from itertools import cycle, product
from pathlib import Path

import numpy
import pytest

import devarray as xp
import devarray.numpy
from devarray._dispatch import index_arrays
from tests.support.arrays import LAYOUTS, laid_out, random_array

CASES = [
    pytest.param(case, id=f"{path.stem}: {case.source}", marks=case.marks)
    for path in sorted(Path(__file__).with_name("cases").glob("*.py"))
    for case in importlib.import_module(f"tests.numpy_functions.cases.{path.stem}").CASES
]
# Reading a count, a flag, or the range of an index for each axis is allowed. Reading data is not.
MOST_BYTES_READ = 24


def make(shape, dtype, values, seed):
    return _made(shape, dtype, values, seed).copy()


@lru_cache(1024)
def _made(shape, dtype, values, seed):
    data = random_array(shape, dtype, seed)
    if dtype.kind in "iu" and values != "wide":
        lowest = -9 if dtype.kind == "i" else 0
        data = numpy.random.default_rng(seed).integers(lowest, 10, shape, dtype)
    if values == "ties" and dtype.kind != "b":
        data = data // 4 if dtype.kind in "iu" else data.round() + 0.0
    data = numpy.array(data)
    if values == "special" and dtype.kind in "fc":
        special = [numpy.nan, -0.0, numpy.inf, 0.0, numpy.nan, -numpy.inf]
        data.flat[seed::2] = numpy.resize(special, data.flat[seed::2].size)
    return data


def evaluate(source, np, arrays):
    statements, last = _compiled(source)
    scope = {"np": np, **arrays}
    exec(statements, scope)
    return eval(last, scope)


@lru_cache(1)
def _compiled(source):
    *statements, last = ast.parse(source).body
    return (
        compile(ast.Module(statements, []), source, "exec"),
        compile(ast.Expression(last.value), source, "eval"),
    )


def assert_same(result, expected, device, tolerance):
    if isinstance(expected, (tuple, list)):
        assert isinstance(result, tuple if isinstance(expected, tuple) else list)
        assert getattr(result, "_fields", None) == getattr(expected, "_fields", None)
        for ours, theirs in zip(result, expected, strict=True):
            assert_same(ours, theirs, device, tolerance)
    elif isinstance(result, xp.DeviceArray) or isinstance(expected, numpy.ndarray):
        assert isinstance(result, xp.DeviceArray)
        assert result.device == device
        ours, theirs = xp.to_host(result), numpy.asarray(expected)
        assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
        if ours.tobytes() == theirs.tobytes():  # as most are, and NumPy's assertions are slow
            return
        if theirs.dtype.kind not in "fc":
            numpy.testing.assert_array_equal(ours, theirs)
            return
        scale = numpy.abs(theirs[numpy.isfinite(theirs)]).max(initial=0)
        error = tolerance * float(numpy.finfo(theirs.dtype).eps) * float(scale)
        numpy.testing.assert_allclose(ours, theirs, rtol=0, atol=error)
    else:
        numpy.testing.assert_equal(result, expected)


def check(case, device, dtype, shape, layout, is_profiled=True):
    """Return whether NumPy had an answer."""
    hosts = {name: make(shape, dtype, case.values, seed) for seed, name in enumerate("xy")}
    hosts["m"] = make(shape, numpy.dtype(bool), "plain", 2)
    used = {name: host for name, host in hosts.items() if re.search(rf"\b{name}\b", case.source)}
    arrays = {name: laid_out(host, device, layout) for name, host in used.items()}
    try:
        with warnings.catch_warnings(action="ignore"):
            expected = evaluate(case.source, numpy, used)
    except (ArithmeticError, LookupError, TypeError, ValueError) as error:
        public = next(kind for kind in type(error).__mro__ if "._" not in kind.__module__)
        with xp.default_device(device), pytest.raises(public):
            evaluate(case.source, devarray.numpy, arrays)
        return False
    with xp.default_device(device), xp.profile() if is_profiled else nullcontext() as profile:
        result = evaluate(case.source, devarray.numpy, arrays)
    assert_same(result, expected, device, case.tolerance)
    assert_same([*arrays.values()], [*used.values()], device, case.tolerance)
    if profile is None:
        return True
    read = [record.nbytes for record in profile.transfers if record.name == "download"]
    # On OpenCL, the decompositions that have no kernel send their matrices to the host.
    factored = sum(call.nbytes for call in profile.host_calls if call.name.startswith("LAPACK"))
    data = [nbytes for nbytes in read if nbytes > MOST_BYTES_READ]
    assert case.downloads or (sum(data) <= factored and len(read) - len(data) < 7), read
    return True


@pytest.mark.sweep(one_in=16)
@pytest.mark.parametrize("case", CASES)
def test_answers_as_numpy_does(main_device, case, monkeypatch):
    # A few indices are read whole to check their range, which would look like reading data.
    monkeypatch.setattr(index_arrays, "_is_quick_to_read", lambda index: False)
    is_thorough = main_device == "cpu"
    dtypes = case.dtypes if is_thorough else case.dtypes[:1]
    inputs = product(map(numpy.dtype, dtypes), case.shapes)
    if not re.search(r"\b[xym]\b", case.source):
        inputs = [next(inputs)]
    answered = False
    for (dtype, shape), layout in zip(inputs, cycle(LAYOUTS)):
        try:
            answered |= check(case, main_device, dtype, shape, layout)
            if is_thorough:  # on cpu, a profile turns off the short paths of small arrays
                check(case, main_device, dtype, shape, layout, is_profiled=False)
        except BaseException as error:
            error.add_note(f"with {layout} {dtype} of shape {shape}")
            raise
    assert answered, "NumPy raised for every input, so nothing was compared"


@pytest.mark.parametrize("module", ["", ".linalg", ".fft", ".lib.stride_tricks"])
def test_every_function_has_a_case(module):
    namespace = importlib.import_module(f"devarray.numpy{module}")
    text = " ".join(case.values[0].source for case in CASES)
    tried = set(re.findall(rf"\bnp{module}\.(\w+)", text))
    functions = [name for name in namespace.__all__ if callable(getattr(namespace, name))]
    # Classes have tests of their own, as do the functions that use files.
    needing = {name for name in functions if not isinstance(getattr(namespace, name), type)}
    assert needing - tried - set(devarray._numpy.files.__all__) == set()
