"""What the table of cases cannot say about the array's attributes: sharing, refusals and files."""

import io
import pickle

import numpy
import pytest

import devarray as xp
import devarray.numpy as np
from tests.support.configurations import on


def test_the_array_has_every_public_attribute_of_numpys():
    theirs = {name for name in dir(numpy.ndarray) if not name.startswith("_")}
    removed = {"itemset", "newbyteorder", "ptp", "tostring"}  # older NumPy lists them, to say so
    assert theirs - removed - set(dir(xp.DeviceArray)) == set()


def test_every_view_names_the_array_that_owns_its_memory():
    x = xp.zeros((3, 3), dtype=xp.complex64, device="cpu")
    views = [x[1:][0], x.T, x.real, x.view("f4"), x.diagonal(), np.broadcast_to(x, (2, 3, 3))]
    assert all(view.base is x and not view.flags.owndata for view in views)
    assert all(made.base is None and made.flags.owndata for made in (x, x + 1, x.T.copy(), x[[0]]))


def test_a_frozen_array_refuses_every_write_until_it_is_thawed(main_device):
    x = xp.asarray([3, 1, 2], device=main_device)
    x.flags.writeable = False
    writes = [
        "x.sort()",
        "x.fill(0)",
        "x.flat[0] = 0",
        "x[1:][0] = 0",
        "x.byteswap(True)",
        "x += 1",
    ]
    for write in writes:
        with pytest.raises(ValueError, match="read-only"):
            exec(write)
    x.setflags(write=True)
    x.sort()
    assert x.tolist() == [1, 2, 3]


def test_memory_that_was_never_writable_cannot_be_made_so():
    frozen = numpy.arange(3)
    frozen.flags.writeable = False
    x = xp.arange(3, device="cpu")
    borrowed = xp.asarray(frozen, device="cpu")
    for array in (borrowed, borrowed[1:], np.broadcast_to(x, (2, 3)), x[0]):
        with pytest.raises(ValueError, match="flags"):
            array.flags.writeable = True


def test_a_new_shape_keeps_the_memory_or_is_refused(main_device):
    x = xp.arange(6, device=main_device)
    alias = x[:]
    x.shape = (2, 3)
    x[1, 0] = 9
    assert alias.tolist() == [0, 1, 2, 9, 4, 5]
    with pytest.raises(AttributeError, match="reshape"):
        x.copy().T.shape = 6
    with pytest.raises(ValueError, match="does not own"):
        alias.resize(9)
    with pytest.raises(ValueError, match="has views"):
        x.resize(9)
    del alias
    x.resize(7)
    assert x.tolist() == [0, 1, 2, 9, 4, 5, 0]


def test_a_fused_result_takes_a_new_shape():
    @xp.fuse
    def folded(x):
        doubled = x * 2
        doubled.shape = (2, 2)
        return doubled

    assert folded(xp.arange(4, device="cpu")).tolist() == [[0, 2], [4, 6]]


@pytest.mark.parametrize(
    ("error", "message", "call"),
    [
        (ValueError, "contiguous", lambda x: x[::2].view("u2")),
        (ValueError, "whole number", lambda x: x[:3].view("u2")),
        (TypeError, "not aligned", lambda x: x[1:5].view("u4")),
        (TypeError, "byte order", lambda x: x.view(numpy.dtype("u2").newbyteorder())),
        (TypeError, "byte order", lambda x: x.astype(numpy.dtype("u2").newbyteorder())),
        (TypeError, "not strings", lambda x: x.astype(str)),
        (TypeError, "not supported", lambda x: x.view(numpy.matrix)),
        (ValueError, "does not lie within", lambda x: x.getfield("u1", 1)),
        (ValueError, "scalar", lambda x: x.fill([1])),
        (IndexError, "out of range", lambda x: x.flat[8]),
    ],
)
def test_a_bad_call_says_why(error, message, call):
    with pytest.raises(error, match=message):
        call(xp.zeros(8, dtype=xp.uint8, device="cpu"))


def test_files_hold_the_elements_in_row_major_order(main_device, tmp_path):
    x = xp.asarray([[1, 2], [3, 4]], dtype=xp.int16, device=main_device).T
    x.tofile(tmp_path / "raw")
    x.tofile(tmp_path / "text", sep=",")
    x.dump(tmp_path / "pickle")
    x.dump(opened := io.BytesIO())
    assert numpy.fromfile(tmp_path / "raw", "i2").tolist() == [1, 3, 2, 4]
    assert (tmp_path / "text").read_text() == "1,3,2,4"
    for data in ((tmp_path / "pickle").read_bytes(), opened.getvalue(), x.dumps()):
        assert pickle.loads(data).tolist() == [[1, 3], [2, 4]]


@on("opencl")
def test_only_cpu_has_a_python_buffer(device):
    assert not hasattr(xp.zeros(2, device=device), "data")
    x = xp.zeros(2, dtype=xp.uint8, device="cpu")
    x.data[1] = 7
    assert x.tolist() == [0, 7]


def test_flat_is_read_on_its_own_device_and_never_through_numpy(main_device):
    x = xp.asarray([1, 2, 0], device=main_device)
    assert np.shape([x.flat, x.flat]) == (2, 3)
    assert np.shares_memory(x.flat, x) and np.may_share_memory(x, x.flat)
    assert np.partition(xp.asarray([5, 3, 4], device="cpu"), x.flat).tolist() == [3, 4, 5]
    for result, expected in (
        (x[[x.flat]], [[2, 0, 1]]),
        (np.int64(x.flat), [1, 2, 0]),
        (np.append([7], x.flat), [7, 1, 2, 0]),
        (np.concatenate([[7], x.flat]), [7, 1, 2, 0]),
    ):
        assert (result.device, result.tolist()) == (main_device, expected)
