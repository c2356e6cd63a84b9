"""Basic and advanced indexing and assignment, against NumPy."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import devarray as xp
from devarray._engines.host.select import BLOCK
from devarray._engines.kernels.gather.tuning import Gpu
from tests.support.arrays import DTYPES, LAYOUTS, assert_equal, laid_out, random_array
from tests.support.configurations import on

SHAPE = (4, 3, 5, 2)
bounds = st.none() | st.integers(-7, 7)
index_arrays = st.sampled_from([(), (0,), (1,), (2,), (3, 1), (1, 2)]).flatmap(
    lambda shape: st.builds(
        lambda values, dtype: np.resize(values, shape).astype(dtype),
        st.lists(st.integers(-3, 2), min_size=3, max_size=3),
        st.sampled_from(["i8", "i4", "i1"]),
    )
)
masks = st.builds(
    random_array,
    st.sampled_from([(), (4,), (3,), (5,), (2,), (4, 3), (5, 2), SHAPE]),
    st.just(bool),
    st.integers(0, 9),
)
items = st.one_of(
    st.integers(-3, 3),
    st.builds(slice, bounds, bounds, st.sampled_from([None, 2, -1, -3])),
    st.sampled_from([None, ..., slice(None), True, [0, 1], []]),
    index_arrays,
    masks,
)
keys = st.lists(items, max_size=4).map(tuple)


def on_device(key, device):
    return tuple(xp.to_device(k, device) if isinstance(k, np.ndarray) else k for k in key)


@settings(max_examples=250)
@given(key=keys, layout=st.sampled_from(LAYOUTS), upload=st.booleans())
@pytest.mark.sweep(not_on=("opencl-gpu-shape", "opencl-cpu-shape"))
def test_reading_and_writing_match_numpy(device, key, layout, upload):
    a = np.arange(120, dtype=np.int32).reshape(SHAPE)
    x, our_key = laid_out(a, device, layout), on_device(key, device) if upload else key
    try:
        expected = a[key]
    except (IndexError, DeprecationWarning):  # as NumPy before 2.3 says, if nothing is selected
        with pytest.raises(IndexError):
            x[our_key]
        with pytest.raises(IndexError):
            x[our_key] = 0
        assert_equal(x, a)
        return
    assert_equal(x[our_key], expected, device)
    # Repeated indices get equal values, so it does not matter which wins.
    x[our_key] = -x[our_key]
    a[key] = -expected
    assert_equal(x, a)
    x[our_key] = a[key] = 7
    assert_equal(x, a)


def test_basic_indexing_gives_views(device):
    x = xp.zeros((3, 4), dtype=xp.int32, device=device)
    x[1][::-2] = xp.asarray([1, 2], device=device)
    xp.reshape(x, (12,))[0] = 3
    xp.permute_dims(x, (1, 0))[2, 2] = 4
    assert x.tolist() == [[3, 0, 0, 0], [0, 2, 0, 1], [0, 0, 4, 0]]


def test_slices_with_huge_bounds_and_steps(device):
    a = np.arange(9, dtype=np.int32)
    x = xp.to_device(a, device)
    for key in np.s_[:: 2**70, :: -(2**62), -(10**30) : 10**30, 8 :: 2**63 - 1, 20:, 2:7:-1]:
        assert (x[key] + 1).tolist() == [v + 1 for v in a.tolist()[key]]


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@pytest.mark.sweep(one_in=3)
def test_every_dtype_is_gathered_and_scattered(main_device, dtype):
    a, order = random_array(70_001, dtype), np.random.default_rng(0).permutation(70_001)
    x, index = xp.to_device(a, main_device), xp.to_device(order.astype(np.uint32), main_device)
    assert_equal(x[index], a[order])
    x[index] = x
    assert_equal(x, a[np.argsort(order)])


def test_rows_longer_than_a_block_are_gathered_whole(device):
    a = random_array((3, BLOCK + 5), "i4")
    assert_equal(xp.to_device(a, device)[[2, 0], :], a[[2, 0]])


def assert_last_wins(device, shape, key, values, layout="contiguous"):
    """Compare with a loop, since NumPy's own order depends on the layouts."""
    x, expected = xp.zeros(shape, dtype=values.dtype, device=device), np.zeros(shape, values.dtype)
    x[tuple(laid_out(index, device, layout) for index in key)] = laid_out(values, device, layout)
    rows = values.reshape(key[0].size, *shape[len(key) :])
    for *position, row in zip(*(index.ravel().tolist() for index in key), rows, strict=True):
        expected[tuple(position)] = row
    assert xp.to_host(x).tobytes() == expected.tobytes()


@pytest.mark.parametrize(
    ("count", "shape", "dtype"),
    [
        (Gpu.ORDERED_UP_TO, (50,), "i8"),
        (Gpu.ORDERED_UP_TO + 1, (50,), "i8"),
        (150_000, (70_000,), "i8"),
        (80_000, (3_000,), "c16"),
        (30_000, (5_000, 3), "i8"),
        (1_000, (40, 1100), "i8"),
    ],
)
def test_the_last_of_repeated_indices_wins(device, count, shape, dtype):
    index = np.random.default_rng(0).integers(-shape[0], shape[0], count)
    assert_last_wins(device, shape, [index], random_array((count, *shape[1:]), dtype))


@pytest.mark.parametrize("layout", ["reversed", "transposed"])
def test_last_means_in_row_major_order_whatever_the_layout(device, layout):
    key = np.random.default_rng(0).integers(-9, 9, (2, 30, 40))
    assert_last_wins(device, (9, 9), key, random_array((30, 40), "i8"), layout)
    assert_last_wins(device, (9, 9), key[:, 0], random_array(40, "i8"), layout)


@on("opencl-gpu-shape")
def test_repeats_are_settled_across_rounds_and_by_bits(device, monkeypatch):
    monkeypatch.setattr(Gpu, "INDICES_PER_ROUND", 400)
    index = np.random.default_rng(0).integers(300, size=1000)
    assert_last_wins(device, (300,), [index], np.copysign(0.0, random_array(1000, "f8")))


@on("opencl-gpu-shape")
def test_distinct_indices_need_no_settling(device):
    index = np.random.default_rng(0).permutation(1000)
    with xp.profile() as profile:
        assert_last_wins(device, (1000,), [index], random_array(1000, "i8"))
    assert not any("claim" in kernel.name for kernel in profile.kernels)


@pytest.mark.parametrize("size", [50, 300_001])
@pytest.mark.sweep(not_on=("opencl-gpu-shape",))
def test_an_overlapping_operand_acts_as_if_copied_first(device, size):
    a, s, half = np.arange(size, dtype=np.int32), np.s_, size // 2
    for to, source in (
        (s[5:], s[:-5]),
        (s[:-5], s[5:]),
        (s[:], s[::-1]),
        (s[1::2], s[:half]),
        (s[:], s[3:4]),
    ):
        x, y, assigned, added = xp.to_device(a, device), xp.to_device(a, device), a.copy(), a.copy()
        x[to] = x[source]
        y[to] += y[source]
        assigned[to] = a[source]
        added[to] += a[source]
        assert_equal(x, assigned)
        assert_equal(y, added)


def test_views_overlap_if_they_share_as_little_as_one_element():
    x = xp.zeros(4, device="cpu")
    for (a, b), (c, d) in itertools.product(itertools.combinations(range(5), 2), repeat=2):
        assert x[a:b]._view.may_overlap(x[c:d]._view) == (a < d and c < b)


def test_overlapping_masks_indices_and_transposes(device):
    a = random_array((40, 40), "i4")
    x = xp.to_device(a, device)
    x += x.T
    assert_equal(x, a + a.T)
    flags = random_array(5001, bool)
    mask = xp.to_device(flags, device)
    mask[mask[::-1]] = False
    assert_equal(mask, flags & ~flags[::-1])
    order = np.random.default_rng(1).permutation(5001)
    index = xp.to_device(order, device)
    index[index] = xp.arange(5001, device=device)
    assert_equal(index, np.argsort(order))


def test_two_arrays_over_one_numpy_array_are_known_to_overlap():
    a = np.arange(1_000_001, dtype=np.int32)
    xp.asarray(a[1:], device="cpu")[...] = xp.asarray(a[:-1], device="cpu")
    np.testing.assert_array_equal(a[1:], np.arange(1_000_000))


@pytest.mark.parametrize(
    ("bad", "dtype"), [(4, "i8"), (-5, "i1"), (-(2**63), "i8"), (2**64 - 1, "u8")]
)
def test_an_index_out_of_range_raises_before_anything_is_written(device, bad, dtype):
    x = xp.arange(4, device=device)
    host = np.array([0] * 1999 + [bad], dtype)
    for index in (host, xp.to_device(host, device), xp.to_device(host[-3:], device)):
        for call in (
            x.__getitem__,
            lambda i: x.__setitem__(i, 9),
            lambda i: xp.take(x, i),
            lambda i: xp.take_along_axis(x, i),
        ):
            with pytest.raises(
                IndexError, match=f"index {bad} is out of range for axis 0 of length 4"
            ):
                call(index)
    assert x.tolist() == [0, 1, 2, 3]


def test_take_can_clip_instead(device):
    x, index = xp.arange(10, 14, device=device), xp.asarray([-9, -1, 2, 2**40], device=device)
    assert xp.take(x, index, mode="clip").tolist() == [10, 10, 12, 13]
    for mode in ("clip", "raise"):
        with pytest.raises(IndexError, match="length 0"):
            xp.take(x[:0], index, mode=mode)


@pytest.mark.sweep(not_on=("opencl-gpu-shape",))
def test_many_index_arrays_and_many_axes(device):
    a = random_array((2,) * 17, "i4")
    order = (*range(0, 17, 2), *range(1, 17, 2))[::-1]
    x, turned = xp.permute_dims(xp.to_device(a, device), order), a.transpose(order)
    key = tuple(random_array(6, bool, seed).astype(int) for seed in range(17))
    assert_equal(x[key], turned[key])
    assert_equal(x[[1, 0]], turned[[1, 0]])
    assert_equal(x + xp.to_device(a, device), turned + a)
    assert_equal(xp.max(x, axis=tuple(range(0, 17, 3))), turned.max(tuple(range(0, 17, 3))))


@on("cpu")
def test_host_sequences_as_indices(device):
    x = xp.arange(3, device=device)
    assert x[range(0)].tolist() == x[[]].tolist() == []
    assert x[range(2, 0, -1)].tolist() == [2, 1]
    with pytest.raises(ValueError, match="__getitem__: the index is not rectangular"):
        x[[[0], [0, 1]]]


def test_index_arrays_cannot_select_too_many_dimensions(device):
    x = xp.zeros((1,) * 40, dtype=xp.int64, device=device)
    with pytest.raises(IndexError, match="__getitem__: 79 dimensions"):
        x[x]
    with pytest.raises(IndexError, match="__setitem__: 79 dimensions"):
        x[x] = 1


@pytest.mark.parametrize("share", [0, 0.001, 0.1, 0.5, 1])
def test_masks_of_any_density_alignment_and_bytes(device, share):
    rng = np.random.default_rng(0)
    raw = ((rng.random(40_038) < share) * rng.integers(1, 256, 40_038)).astype("u1")
    values = np.arange(raw.size - 1, dtype="f4")
    mask = xp.to_device(raw, device).view(xp.bool)[1:]
    assert_equal(xp.to_device(values, device)[mask], values[raw[1:] != 0])
