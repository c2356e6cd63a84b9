"""The names of `devarray.numpy`, and what the table of cases cannot compare with NumPy."""

import inspect
import pickle

import numpy
import pytest

import devarray as xp
import devarray.numpy as np
from devarray._extras.selection import SELECT_FROM
from devarray._numpy.absent import ABSENT
from devarray.numpy.lib.stride_tricks import as_strided
from devarray.numpy.typing import ArrayLike, NDArray
from tests.support.configurations import on
from tests.support.versions import needs_numpy


@pytest.mark.parametrize("name", ABSENT)
def test_an_absent_name_gives_its_reason(name):
    with pytest.raises(AttributeError) as caught:
        getattr(np, name)
    assert ABSENT[name] in str(caught.value)


def test_a_name_that_numpy_removed_gives_its_successor():
    with pytest.raises(AttributeError, match=r"np\.float64"):
        np.float_  # noqa: B018


@needs_numpy(">=", "2.4")
def test_every_name_of_numpys_is_here_or_has_a_reason():
    assert {name for name in numpy.__all__ if not hasattr(np, name)} <= ABSENT.keys()
    assert {name for name in dir(numpy.exceptions) if name[0] != "_"} <= {*np.exceptions.__all__}


def test_nditer_writes_a_converted_copy_back():
    x = np.arange(4, dtype=np.int32)
    with np.nditer(x[::-2], [], ["readwrite", "updateifcopy"], float, casting="unsafe") as walk:
        for element in walk:
            element *= 2.5
    assert x.tolist() == [0, 2, 2, 7]


@needs_numpy(">=", "2.4")
def test_numpys_parameters_are_ours():
    differing = {}
    for name in np.__all__:
        ours, theirs = getattr(np, name), getattr(numpy, name, None)
        if inspect.isfunction(ours) and inspect.isfunction(inspect.unwrap(theirs)):
            wanted, own = (inspect.signature(f).parameters.values() for f in (theirs, ours))
            by_position = [
                [p.name for p in ps if p.kind <= p.VAR_POSITIONAL] for ps in (wanted, own)
            ]
            keywords = {p.name for p in wanted if p.kind == p.KEYWORD_ONLY} - {p.name for p in own}
            # Ours may go on, with what a later NumPy has added.
            if by_position[0] != by_position[1][: len(by_position[0])] or keywords:
                differing[name] = by_position, keywords
    assert not differing


def test_types_stand_for_numpys_and_for_the_devices():
    x = np.arange(3, dtype=np.float32)
    assert isinstance(numpy.ones(1), np.ndarray)
    assert issubclass(xp.DeviceArray, np.ndarray)
    assert np.ndarray.sum(x) == 3
    assert numpy.zeros(1, np.float32).dtype == numpy.float32
    assert {numpy.float32: "found"}[np.float32] == "found"
    assert pickle.loads(pickle.dumps((np.float32, np.ndarray))) == (np.float32, np.ndarray)
    assert (NDArray[np.float32] | ArrayLike).__args__[0].__origin__ is np.ndarray

    class Tagged(np.ndarray):
        pass

    assert isinstance(numpy.ones(1).view(Tagged), Tagged)
    assert not isinstance(x, Tagged)
    for keeping in (
        np.asanyarray,
        np.zeros_like,
        lambda a: np.array(a, subok=True),
        lambda a: np.broadcast_to(a, 2, True),
        lambda a: np.broadcast_arrays(1, a, subok=True),
    ):
        with pytest.raises(TypeError, match="subclass Tagged"):
            keeping(numpy.ones(1).view(Tagged))


@pytest.mark.parametrize(
    ("call", "reason"),
    [
        (lambda: np.array(["a"]), "strings"),
        (lambda: np.array([None, 1]), "Python objects"),
        (lambda: np.zeros(2, "datetime64[s]"), "dates"),
        (lambda: np.ones(2, [("a", int)]), "records"),
    ],
)
def test_data_that_is_not_numbers_is_refused_by_name(call, reason):
    with pytest.raises(TypeError, match=f"a device holds numbers and not {reason}"):
        call()


def test_another_byte_order_is_read_but_never_promised():
    assert np.frombuffer(b"\0\1", ">u2").tolist() == np.array(numpy.ones(1, ">u2")).tolist() == [1]
    with pytest.raises(TypeError, match="one byte order"):
        np.astype(np.ones(2), ">f4")


@pytest.mark.parametrize(
    ("values", "dtype", "is_kept"),
    [
        ([1.0, -3.0], np.int8, True),
        ([0.5, numpy.nan, numpy.inf], np.complex64, True),
        ([0.1], np.float32, False),
        ([2.5], np.int64, False),
        ([numpy.nan], np.int64, False),
        ([2.0**63], np.int64, False),
        ([2**63 - 1], np.float64, False),
        ([2**53 + 1], np.complex128, False),
        ([-1], np.uint64, False),
    ],
)
def test_casting_to_the_same_value(values, dtype, is_kept):
    x = np.array(values)
    if is_kept:
        np.testing.assert_array_equal(np.astype(x, dtype, casting="same_value"), x)
    else:
        with pytest.raises(ValueError, match="would change"):
            np.astype(x, dtype, casting="same_value")


@pytest.mark.parametrize(
    "call",
    [
        lambda x: as_strided(x, (6,), (8,)),
        lambda x: as_strided(x[1:], (3,), (-8,)),
        lambda x: np.ndarray(3, float, x[:2], strides=(8,)),
    ],
)
def test_strides_cannot_leave_the_memory(main_device, call):
    with pytest.raises(ValueError, match=r"outside|too small"):
        call(np.zeros(5, device=main_device))


@on("opencl")
def test_memory_is_shared_only_where_it_is_the_same(device):
    host = numpy.zeros(4)
    on_cpu, x = np.asarray(host, device="cpu"), np.asarray(host, device=device)
    assert np.shares_memory(host[1:], on_cpu)
    assert np.shares_memory(x[1:], x[:2])
    assert not any(np.may_share_memory(x, other) for other in (host, on_cpu, x.copy(), x[0]))


@pytest.mark.parametrize(("ours", "theirs"), [(np, numpy), (np.random, numpy.random)])
def test_functions_bind_and_pickle_as_numpys_do(ours, theirs):
    for name in ours.__all__:
        function, model = getattr(ours, name), getattr(theirs, name, None)
        if inspect.isroutine(model):
            holder = type("Holder", (), {"ours": function, "theirs": model})()
            assert (holder.ours is function) == (holder.theirs is model), name
            assert pickle.loads(pickle.dumps(function)) is function, name


@pytest.mark.parametrize("key", [[True, False, True], (1, 2), None, 3, [3], 1.0])
def test_flat_refuses_the_indices_that_numpy_does(key):
    x = np.arange(3)
    with pytest.raises(IndexError):
        x.flat[key]
    for written in (key, ()):
        with pytest.raises(IndexError):
            x.flat[written] = 7
    assert x.tolist() == [0, 1, 2]


@pytest.mark.parametrize("zero", [-0.0, complex(-0.0, -0.0)])
def test_a_sum_from_minus_zero_keeps_its_sign(main_device, zero):
    host = numpy.array([[zero, zero], [zero, 0], [zero, -2], [2, -2]])
    x = np.asarray(host, device=main_device)
    for options in ({"axis": 1}, {"axis": 1, "where": [True, False]}, {"where": False}):
        assert (
            x.sum(initial=zero, **options).tobytes() == host.sum(initial=zero, **options).tobytes()
        )


def test_a_complex_square_is_a_product_at_infinities_too(main_device):
    host = numpy.array([complex(0, numpy.inf), 1e200j, complex(numpy.inf, 1), 1 + 2j])
    with numpy.errstate(all="ignore"):
        expected = (host**2).view(float)
    np.testing.assert_array_equal((np.asarray(host, device=main_device) ** 2).view(float), expected)


def test_nditer_refuses_to_write_to_an_upload():
    with xp.allow_implicit_transfers(), pytest.raises(TypeError, match="writing to a ndarray"):
        np.nditer(numpy.zeros(2), op_flags=["readwrite"])


@pytest.mark.parametrize("order", "CFA")
@pytest.mark.parametrize("subscripts", ["ij,jk->ik", "ij,jk->ki", "ij,ij->ij"])
def test_einsum_lays_its_result_out_in_order(subscripts, order):
    ours, theirs = (
        m.einsum(subscripts, *[m.ones((3, 3), order="F")] * 2, order=order) for m in (np, numpy)
    )
    assert ours.strides == theirs.strides


def test_a_polynomial_is_an_operand_on_any_device(main_device):
    p = np.poly1d(np.asarray([1.0, 2.0], device=main_device))
    assert (np.square(p).tolist(), np.array(p).device) == ([1, 4], main_device)


def test_minmax_and_top_k_need_no_new_numpy(main_device):
    x = np.asarray([[3.0, 1.0, 2.0], [0.0, numpy.nan, 5.0]], device=main_device)
    values, indices = np.top_k(x, 2)
    assert (values.tolist(), indices.tolist()) == ([[3, 2], [5, 0]], [[0, 2], [2, 0]])
    np.testing.assert_array_equal(np.stack(np.minmax(x, 1)), [[1, numpy.nan], [3, numpy.nan]])
    columns = x[:, ::2]
    np.minmax(columns, 0, out=(columns[0], columns[1]), initial=(1, 4))
    assert columns.tolist() == [[0, 1], [4, 5]]


@pytest.mark.parametrize("length", [9, SELECT_FROM])
@pytest.mark.parametrize("share", [0, 0.3, 0.95])
def test_a_descending_partition_leaves_nans_last(main_device, length, share):
    host, kth = numpy.random.default_rng(0).integers(99, size=length) / 2, int(share * length)
    host[::4] = numpy.nan
    x, expected = np.asarray(host, device=main_device), -numpy.sort(-host)
    order = np.argpartition(x, kth, descending=True).to_host()
    for found in (np.partition(x, kth, descending=True).to_host(), host[order]):
        sides = [-numpy.sort(-side) for side in numpy.split(found, [kth, kth + 1])]
        numpy.testing.assert_array_equal(numpy.concatenate(sides), expected)
