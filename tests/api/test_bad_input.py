"""Bad arguments raise what NumPy raises, name the function, and change nothing."""

import numpy as np
import pytest
from numpy.exceptions import AxisError

import devarray as xp
from tests.support.arrays import assert_equal
from tests.support.configurations import on

# Each call takes a (2, 3) int32 array, and the namespace to run it in.
SHARED_WITH_NUMPY = {
    "add": lambda m, x: m.add(x, x.T),
    "add (scalar)": lambda m, x: x + 2**31,
    "add (in place, dtype)": lambda m, x: x.__iadd__(0.5),
    "add (in place, shape)": lambda m, x: x[0].__iadd__(x),
    "add (in place, broadcast)": lambda m, x: m.broadcast_to(x, (4, 2, 3)).__iadd__(1),
    "bitwise_and": lambda m, x: m.astype(x, m.float32) & x,
    "negative": lambda m, x: -(x > 0),
    "pow": lambda m, x: x**-1,
    "sum": lambda m, x: m.sum(x, axis=2),
    "sum (repeated)": lambda m, x: m.sum(x, axis=(0, -2)),
    "sum (axis type)": lambda m, x: m.sum(x, axis=1.0),
    "var": lambda m, x: m.var(x, correction=None),
    "max": lambda m, x: m.max(x[:0], axis=0),
    "argmin": lambda m, x: m.argmin(x[:0]),
    "cumulative_sum": lambda m, x: m.cumulative_sum(x),
    "reshape": lambda m, x: m.reshape(x, (4, -1)),
    "reshape (unknowns)": lambda m, x: m.reshape(x, (-1, -1, 6)),
    "reshape (copy)": lambda m, x: m.reshape(x.T, (6,), copy=False),
    "reshape (rank)": lambda m, x: m.reshape(x, (6,) + (1,) * 64),
    "permute_dims": lambda m, x: m.permute_dims(x, (0,)),
    "squeeze": lambda m, x: m.squeeze(x, axis=0),
    "expand_dims": lambda m, x: m.expand_dims(x, axis=3),
    "moveaxis": lambda m, x: m.moveaxis(x, (0, 1), 0),
    "broadcast_to": lambda m, x: m.broadcast_to(x, (3,)),
    "broadcast_to (size)": lambda m, x: m.broadcast_to(x, (2**62, 2, 3)),
    "concat": lambda m, x: m.concat([x, x.T]),
    "concat (none)": lambda m, x: m.concat([]),
    "stack": lambda m, x: m.stack([x, x[:1]]),
    "repeat": lambda m, x: m.repeat(x, -1),
    "repeat (counts)": lambda m, x: m.repeat(x, x[0] - 1, axis=1),
    "tile": lambda m, x: m.tile(x, (-1,)),
    "roll": lambda m, x: m.roll(x, 1, axis=5),
    "diff": lambda m, x: m.diff(x, n=-1),
    "nonzero": lambda m, x: m.nonzero(x[0, 0]),
    "take": lambda m, x: m.take(x, m.astype(x[0], m.int64) + 1, axis=1),
    "take_along_axis": lambda m, x: m.take_along_axis(x, x[0], axis=1),
    "zeros": lambda m, x: m.zeros((-1,), device=x.device),
    "zeros (rank)": lambda m, x: m.zeros((1,) * 65, device=x.device),
    "zeros (size)": lambda m, x: m.zeros((2**40, 2**40), device=x.device),
    "zeros (float)": lambda m, x: m.zeros(2.5, device=x.device),
    "full": lambda m, x: m.full(2, 300, dtype=m.uint8, device=x.device),
    "arange": lambda m, x: m.arange(0, 5, 0, device=x.device),
    "arange (size)": lambda m, x: m.arange(0, np.inf, device=x.device),
    "linspace": lambda m, x: m.linspace(0, 1, -1, device=x.device),
    "asarray": lambda m, x: m.asarray([[1], [2, 3]], device=x.device),
    "asarray (range)": lambda m, x: m.asarray([-1], dtype=m.uint8, device=x.device),
    "asarray (copy)": lambda m, x: m.asarray(x, dtype=m.int64, copy=False),
    "finfo": lambda m, x: m.finfo(m.int8),
    "__getitem__": lambda m, x: x[2],
    "__getitem__ (count)": lambda m, x: x[0, 0, 0],
    "__getitem__ (float)": lambda m, x: x[1.0],
    "__getitem__ (text)": lambda m, x: x["a"],
    "__getitem__ (step)": lambda m, x: x[::0],
    "__getitem__ (mask)": lambda m, x: x[x[0] > 0],
    "__getitem__ (rank)": lambda m, x: x[(None,) * 63],
    "__setitem__": lambda m, x: x.__setitem__(0, x),
    "__setitem__ (mask)": lambda m, x: x.__setitem__(x > 0, x[0]),
    "__setitem__ (range)": lambda m, x: x.__setitem__(0, 2**40),
    "__setitem__ (complex)": lambda m, x: x.__setitem__(0, 1j),
    "__setitem__ (broadcast)": lambda m, x: m.broadcast_to(x, (4, 2, 3))[0].__setitem__(0, 1),
}


@pytest.mark.parametrize("name", SHARED_WITH_NUMPY)
def test_the_exception_is_of_numpys_type(main_device, name):
    a = np.arange(6, dtype=np.int32).reshape(2, 3)
    x = xp.to_device(a, main_device)
    with pytest.raises(Exception) as numpys:
        SHARED_WITH_NUMPY[name](np, a.copy())
    kinds = (AxisError, IndexError, OverflowError, ZeroDivisionError, ValueError, TypeError)
    expected = next(kind for kind in kinds if isinstance(numpys.value, kind))
    with pytest.raises(expected, match=f"^{name.split()[0]}: "):
        SHARED_WITH_NUMPY[name](xp, x)
    assert_equal(x, a)


@on("opencl")
@pytest.mark.parametrize(
    "call",
    [
        xp.add,
        lambda x, y: xp.where(x > 0, x, y),
        lambda x, y: xp.clip(x, y),
        lambda x, y: xp.concat([x, y]),
        lambda x, y: xp.diff(x, append=y),
        lambda x, y: x[y],
        lambda x, y: x.__setitem__(..., y),
        lambda x, y: x.__iadd__(y),
        xp.broadcast_arrays,
        xp.meshgrid,
        xp.take,
        xp.repeat,
    ],
)
def test_mixing_devices_names_both_and_the_remedy(device, call):
    x = xp.arange(3, device=device)
    call(x, x)
    with pytest.raises(
        ValueError, match=f"is on {device} but .* is on cpu; move one with to_device"
    ):
        call(x, xp.arange(3, device="cpu"))


@pytest.mark.parametrize("dtype", ["U3", "S2", "O", "V2", "datetime64[s]", "m8[s]", "i4,f4"])
def test_an_unsupported_dtype_is_refused_by_name(main_device, dtype):
    host = np.zeros(2, dtype)
    x = xp.zeros(2, device=main_device)
    for call in (
        lambda: xp.asarray(host, device=main_device),
        lambda: xp.to_device(host, main_device),
        lambda: xp.zeros(2, dtype=host.dtype, device=main_device),
        lambda: xp.astype(x, host.dtype),
    ):
        with pytest.raises(TypeError, match="not supported") as error:
            call()
        assert host.dtype.name in str(error.value)


def test_data_that_would_be_changed_in_silence_is_refused(main_device):
    masked = np.ma.array([1, 2], mask=[0, 1])
    endless = []
    endless += [endless, endless]
    for data, error, message in (
        (masked, TypeError, "mask"),
        ([masked, masked], TypeError, "mask"),
        ([1, None], TypeError, "object"),
        (["1"], TypeError, "str"),
        ([2**64], OverflowError, "integers"),
        ([2**63, -1], OverflowError, "integers"),
        (endless, ValueError, "deep"),
    ):
        with pytest.raises(error, match=message):
            xp.asarray(data, device=main_device)
    with pytest.raises(TypeError, match="imaginary"):
        xp.astype(xp.asarray([1j], device=main_device), xp.float64)


def test_a_list_is_an_operand_only_if_it_holds_numbers():
    assert xp.add(xp.asarray([1, 2]), [1, 2]).tolist() == [2, 4]
    with pytest.raises(TypeError, match=r"equal: x2 holds a str.*asarray"):
        xp.asarray([1, 2]) == [1, "2"]  # noqa: B015


@pytest.mark.parametrize("length", [2, 1 << 20])
def test_shapes_are_checked_before_dtypes_at_any_size(length):
    x = xp.empty(length, dtype=xp.float32, device="cpu")
    with pytest.raises(ValueError, match="bitwise_and: shapes"):
        x & xp.empty(3, dtype=xp.float32, device="cpu")


@pytest.mark.parametrize("kind", [["bool"], ("bool", ["integral"])])
def test_a_list_of_kinds_is_named_in_the_error(kind):
    with pytest.raises(TypeError, match=r"\['(bool|integral)'\] is not supported"):
        xp.__array_namespace_info__().dtypes(kind=kind, device="cpu")
