"""Ordering against work that devarray did not queue: a user's kernels, and other libraries'."""

import weakref

import numpy as np

import devarray as xp
from tests.support.arrays import assert_equal
from tests.support.cupy_double import runtime
from tests.support.foreign import ByDlpack, ByInterface

ZEROS = np.zeros(100, np.float32)


def fill_later(stream, array, value):
    """Queue a kernel on a CuPy stream and array. It runs only when something waits for it."""
    with runtime.Device(stream.device_id):
        elements = array._numpy()
        stream.enqueue(lambda: elements.fill(value))


def test_outside_a_stream_native_memory_is_ready(simulated):
    x = xp.to_device(ZEROS + 1, simulated)
    x += x
    array = xp.memory.native(x)
    with runtime.Device(array.data.device_id):
        np.testing.assert_array_equal(array._numpy(), ZEROS + 2)


def test_a_kernel_launched_after_a_synchronisation_is_waited_for(simulated):
    x = xp.to_device(ZEROS, simulated)
    with xp.Stream(simulated) as stream:
        array = xp.memory.native(x)
    stream.synchronize()
    fill_later(xp.memory.native(stream), array, 1)
    assert_equal(x, ZEROS + 1)


def test_each_kernel_is_followed_although_its_stream_was_before(simulated):
    arrays = [xp.to_device(ZEROS, simulated) for _ in range(2)]
    with xp.Stream(simulated) as stream:
        natives = [xp.memory.native(x) for x in arrays]
    for x, native in zip(arrays, natives, strict=True):
        fill_later(xp.memory.native(stream), native, 1)
        assert_equal(x + x, ZEROS + 2)


def test_the_stream_that_an_interface_names_is_waited_for(simulated):
    x = xp.to_device(ZEROS, simulated)
    array = xp.memory.native(x)
    with runtime.Device(array.data.device_id):
        theirs = runtime.Stream()
    fill_later(theirs, array, 1)
    assert_equal(xp.asarray(ByInterface(x, stream=theirs.ptr)), ZEROS + 1)


def test_an_import_is_ordered_on_streams_other_than_the_importing_one(simulated):
    x = xp.to_device(ZEROS + 1, simulated)
    with xp.Stream(simulated):
        x += x
    with xp.Stream(simulated):
        shared = xp.asarray(ByDlpack(x))
    assert_equal(shared, ZEROS + 2)


def test_a_producer_is_kept_until_the_work_on_its_memory_is_done(simulated):
    first, second = (ByInterface(xp.to_device(ZEROS, simulated), stream=None) for _ in range(2))
    reference = weakref.ref(first)
    with xp.Stream(simulated) as stream:
        shared = xp.asarray(first)
        shared += shared
    end = stream.record()
    del first, shared
    assert reference() is not None
    xp.asarray(second)  # each import returns what is no longer needed
    assert reference() is None and end.done
