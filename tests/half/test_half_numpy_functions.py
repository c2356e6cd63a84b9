"""Every case of `tests/numpy_functions/cases` that takes floats, on halves.

NumPy on float16 gives the dtypes. The values must be near its own on the half or on float32, since
it rounds after more steps than we do, and knows little of bfloat16.
"""

import re
import warnings
from itertools import cycle

import numpy
import pytest

import devarray as xp
import devarray.numpy
from tests.numpy_functions.test_against_numpy import CASES, evaluate, make
from tests.support.arrays import LAYOUTS, laid_out
from tests.support.halves import BFLOAT16, each_half, epsilon

ERRORS = (ArithmeticError, LookupError, TypeError, ValueError)
OF_FLOATS = [
    param
    for param in CASES
    if {"d", "f"} & set((case := param.values[0]).dtypes) and re.search(r"\b[xy]\b", case.source)
]


def by_numpy(source, hosts, dtype):
    """Return the answer and the arrays as it leaves them, or the error."""
    arrays = {name: a.copy() if name == "m" else a.astype(dtype) for name, a in hosts.items()}
    try:
        with warnings.catch_warnings(action="ignore"):
            return evaluate(source, numpy, arrays), [*arrays.values()]
    except ERRORS as error:
        return error


def leaves(result):
    if isinstance(result, (tuple, list)):
        return [leaf for item in result for leaf in leaves(item)]
    return [result]


def is_near(ours, theirs, half):
    if not isinstance(ours, xp.DeviceArray):
        return numpy.array_equal(ours, theirs) or (ours != ours and theirs != theirs)
    ours, theirs = ours.to_host(), numpy.asarray(theirs)
    if (ours.shape, ours.dtype, ours.tobytes()) == (theirs.shape, theirs.dtype, theirs.tobytes()):
        return True
    if ours.shape != theirs.shape or ours.dtype.kind in "biu":
        return numpy.array_equal(ours, theirs)
    ours, theirs = ours.astype(complex), theirs.astype(complex)
    scale = numpy.abs(theirs[numpy.isfinite(theirs)]).max(initial=0)
    return numpy.allclose(ours, theirs, 0, 4 * epsilon(half) * scale, equal_nan=True)


def check(case, device, half, shape, layout):
    hosts = {
        name: make(shape, numpy.dtype("f8"), case.values, seed).astype(BFLOAT16).astype("f2")
        for seed, name in enumerate("xy")
    }
    hosts["m"] = make(shape, numpy.dtype(bool), "plain", 2)
    hosts = {name: host for name, host in hosts.items() if re.search(rf"\b{name}\b", case.source)}
    arrays = {
        name: laid_out(host if name == "m" else host.astype(half), device, layout)
        for name, host in hosts.items()
    }
    answers = [by_numpy(case.source, hosts, dtype) for dtype in dict.fromkeys(["f2", half, "f4"])]
    is_refused = isinstance(answers[0], Exception)
    try:
        with xp.default_device(device):
            result = evaluate(case.source, devarray.numpy, arrays), [*arrays.values()]
    except ERRORS:
        if is_refused:
            return
        raise
    references = [leaves(answer) for answer in answers if not isinstance(answer, Exception)]
    assert references, "NumPy refuses this"
    for number, ours in enumerate(leaves(result)):
        theirs = [reference[number] for reference in references if number < len(reference)]
        assert any(is_near(ours, one, half) for one in theirs), (number, ours, theirs)
        # NumPy's linalg refuses float16, unless there is nothing to compute.
        if isinstance(ours, xp.DeviceArray) and ours.size and not is_refused:
            wanted = numpy.asarray(theirs[0]).dtype
            assert ours.dtype == wanted or (wanted == "f2" and ours.dtype == half), number


@each_half
@pytest.mark.sweep(one_in=2000)
@pytest.mark.parametrize("case", OF_FLOATS)
def test_answers_as_numpy_does(main_device, half, case):
    if half == BFLOAT16 and re.search(r"np\.(result_type|isdtype|array_repr)", case.source):
        pytest.skip("the answer is NumPy's own, or text, and depends on ml_dtypes")
    for shape, layout in zip(case.shapes[:3], cycle(LAYOUTS[1:])):
        try:
            check(case, main_device, half, shape, layout)
        except BaseException as error:
            error.add_note(f"with {layout} of shape {shape}")
            raise
