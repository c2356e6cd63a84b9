import copy
import pickle
import threading

import numpy as np
import pytest

import devarray as xp
from tests.support.arrays import assert_equal
from tests.support.configurations import on
from tests.support.memory import everywhere, strictly

VALUES = np.arange(1000, dtype=np.int32)


@everywhere
def test_a_read_follows_a_write_on_another_stream(device):
    x = xp.to_device(VALUES, device)
    for _ in range(3):
        with xp.Stream(device):
            x = x + x
    assert_equal(x, 8 * VALUES)


@everywhere
def test_a_write_follows_reads_and_writes_on_other_streams(device):
    x = xp.to_device(VALUES, device)
    doubles = []
    for _ in range(2):
        with xp.Stream(device):
            doubles.append(x + x)
    for _ in range(2):
        with xp.Stream(device):
            x += x
    assert_equal(x, 4 * VALUES)
    for double in doubles:
        assert_equal(double, 2 * VALUES)


@strictly
def test_a_stream_follows_another_again_each_time_it_has_new_work(device):
    x, other = xp.to_device(VALUES, device), xp.Stream(device)
    for factor in (4, 8):
        with other:
            x += x
        assert_equal(x + x, factor * VALUES)


@everywhere
def test_an_upload_follows_a_read_on_another_stream(device):
    x = xp.to_device(VALUES, device)
    with xp.Stream(device):
        double = x + x
    xp.copyto(x, -VALUES)
    assert_equal(double, 2 * VALUES)


@everywhere
def test_events(device):
    x = xp.to_device(VALUES, device)
    with xp.Stream(device) as stream:
        start = stream.record(timing=True)
        x += x
        end = stream.record(timing=True)
    assert end.elapsed_since(start) >= 0
    assert start.done and end.done


@strictly
def test_nothing_waits_until_it_is_asked_to(device):
    first, second, x = xp.Stream(device), xp.Stream(device), xp.to_device(VALUES, device)
    with first:
        x += x
    event = first.record()
    second.wait_event(event)
    with second:
        x += x
    assert not event.done
    second.synchronize()
    assert event.done


@strictly
def test_wait_event_orders_streams_that_share_nothing(device):
    first, second = xp.Stream(device), xp.Stream(device)
    event = first.record()
    second.synchronize()
    assert not event.done
    second.wait_event(event)
    second.synchronize()
    assert event.done


@strictly
def test_synchronising_a_device_covers_dropped_streams(device):
    x = xp.to_device(VALUES, device)
    with xp.Stream(device) as stream:
        x += x
    marker = stream.record()._marker
    del stream
    device.synchronize()
    assert marker.done()


@strictly
def test_another_devices_event_is_waited_for_by_the_caller(device):
    event = xp.Stream(device).record()
    xp.Stream("cpu").wait_event(event)
    assert event.done


@strictly
def test_blocks_nest_and_belong_to_their_thread(device):
    outer, inner = xp.Stream(device), xp.Stream(device)
    context, seen = device._context, []
    with outer:
        with pytest.raises(KeyError), inner, outer:
            raise KeyError
        assert context.current.timeline is outer._timeline
        thread = threading.Thread(target=lambda: seen.append(context.current.timeline))
        thread.start()
        thread.join()
    assert seen == [context.current.timeline] == [context.default_timeline]


def test_a_shallow_copy_is_the_same_stream():
    stream = xp.Stream("cpu")
    assert copy.copy(stream) is stream


@on("opencl")
def test_bad_input(device):
    stream, elsewhere = xp.Stream(device), xp.Stream("cpu")
    with pytest.raises(ValueError, match="timing=True"):
        stream.record(timing=True).elapsed_since(stream.record())
    with pytest.raises(ValueError, match=f"are on {device} and cpu"):
        stream.record(timing=True).elapsed_since(elsewhere.record(timing=True))
    with pytest.raises(TypeError, match="a Stream cannot be pickled"):
        pickle.dumps(stream)
    with pytest.raises(TypeError, match="expected an Event"):
        stream.wait_event(stream)
    with pytest.raises(ValueError, match=f"stream is on cpu but the data is on {device}"):
        xp.to_device(VALUES, device, stream=elsewhere)
    with pytest.raises(TypeError, match="must be a Stream"):
        xp.to_device(VALUES, device, stream=0)
