"""Functions that take another path on large arrays, by the pattern of their values."""

import numpy as np
import pytest

import devarray as xp
import devarray.numpy as dnp
from devarray._engines.host import plans, select
from tests.support.arrays import assert_equal, random_array
from tests.support.configurations import SIMULATED_CUDA, on

SIZE = 70_001
PLACES = np.arange(SIZE)
SCATTERED = np.random.default_rng(0).permutation(SIZE)
COUNTS = {
    "few": SCATTERED % 3,
    "either side of a short run": SCATTERED % 11,
    "rare and long": (SCATTERED < 9) * 30_000,
    "only the first": (PLACES == 0) * 5000,
    "only the last": (PLACES == SIZE - 1) * 3,
    "none": PLACES * 0,
}
MASKS = {
    "half": SCATTERED % 2 == 0,
    "rare": SCATTERED < 50,
    "usual": SCATTERED >= 50,
    "never": PLACES < 0,
    "always": PLACES >= 0,
}


@on("cpu", "opencl", "opencl-gpu-shape")
@pytest.mark.parametrize("pattern", COUNTS)
@pytest.mark.sweep(one_in=2)
def test_repeat_follows_any_pattern_of_counts(device, pattern, monkeypatch):
    monkeypatch.setattr(select, "BLOCK", 1000)
    a, counts = random_array((SIZE, 2), "f4"), COUNTS[pattern].astype("i4")
    x, repeats = xp.to_device(a, device), xp.to_device(counts, device)
    assert_equal(xp.repeat(x[:, 0], repeats), a[:, 0].repeat(counts))
    assert_equal(xp.repeat(x, repeats, axis=0), a.repeat(counts, 0))


@pytest.mark.parametrize("dtype", ["i1", "u1", "i4", "u8"])
def test_repeat_takes_counts_of_any_width(dtype):
    counts = np.array([0, 127, 3, min(np.iinfo(dtype).max, 255)], dtype)
    x, repeats = xp.arange(4, device="cpu"), xp.to_device(counts, "cpu")
    assert_equal(xp.repeat(x, repeats), np.arange(4).repeat(counts.tolist()))
    if counts.dtype.kind == "i":
        with pytest.raises(ValueError, match="negative"):
            xp.repeat(x, -repeats)


@on("opencl", SIMULATED_CUDA)
@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.sweep(one_in=4)
def test_exponents_split_off_and_scale_across_the_whole_range(device, dtype):
    a = np.random.default_rng(0).integers(256, size=8 * 5000, dtype="u1").view(dtype)
    a[:2000] = a[:2000].view(f"u{a.itemsize}") % 4000 * np.finfo(dtype).smallest_subnormal
    a[:5] = 0, -0.0, np.inf, -np.inf, np.nan
    doublings = (SCATTERED[: a.size] / SIZE * 5 - 2.5) * np.finfo(dtype).maxexp
    doublings = doublings.astype(np.int32)
    x = xp.to_device(a, device)
    with np.errstate(all="ignore"):
        expected = (*np.frexp(a), np.ldexp(a, doublings))
    found = (*dnp.frexp(x), dnp.ldexp(x, xp.to_device(doublings, device)))
    for ours, numpys in zip(found, expected, strict=True):
        assert_equal(ours, numpys)


@on("opencl")
@pytest.mark.parametrize("dtype", ["i4", "u4", "i2", "u1"])
@pytest.mark.sweep(one_in=4)
def test_a_quotient_beside_a_whole_number_is_not_rounded_to_it(device, dtype):
    limits, rng = np.iinfo(dtype), np.random.default_rng(0)
    a, b = rng.integers(limits.min, limits.max, (2, 2 * SIZE), dtype, endpoint=True)
    b >>= rng.integers(limits.bits, size=b.size, dtype=dtype)
    a[:4], b[:4] = limits.min, np.array([0, 1, -1, limits.max]).astype(dtype)
    with np.errstate(all="ignore"):
        a[SIZE:] -= a[SIZE:] % b[SIZE:] + rng.integers(2, size=SIZE, dtype=dtype)
        expected = np.divmod(a, b)
    found = dnp.divmod(xp.to_device(a, device), xp.to_device(b, device))
    for ours, numpys in zip(found, expected, strict=True):
        assert_equal(ours, numpys)


@pytest.mark.parametrize("dtype", ["?", "i2", "f4", "c8", "c16"])
@pytest.mark.parametrize("pattern", MASKS)
def test_where_on_the_host_moves_bits_and_may_overwrite_an_operand(pattern, dtype):
    mask, (a, b) = MASKS[pattern], random_array((2, SIZE), dtype)
    if a.dtype.kind in "fc":
        a[::3], b[::5] = np.nan, -0.0
    expected = np.where(mask, a, b).tobytes()
    for target in range(3):
        operands = [xp.to_device(array, "cpu") for array in (mask, a, b)]
        if operands[target].dtype == a.dtype:
            xp.fuse(lambda t, *given: t.__setitem__(..., xp.where(*given)))(
                operands[target], *operands
            )
            assert xp.to_host(operands[target]).tobytes() == expected
    found = xp.where(xp.asarray(mask, device="cpu"), a[1], xp.asarray(b, device="cpu")[::-1])
    assert xp.to_host(found).tobytes() == np.where(mask, a[1], b[::-1]).tobytes()
    zero = a.dtype.type(0)
    found = xp.where(xp.asarray(mask, device="cpu"), xp.asarray(b, device="cpu"), zero)
    assert xp.to_host(found).tobytes() == np.where(mask, b, zero).tobytes()


@pytest.mark.parametrize("name", ["any", "argmin", "all", "argmax", "min", "max", "count_nonzero"])
@pytest.mark.sweep(one_in=3)
def test_a_search_of_bools_ends_only_once_it_is_decided(main_device, name, monkeypatch):
    monkeypatch.setattr(plans, "_SEARCHED_AT_ONCE", 5000)
    size = 600_001
    for hits in ([], [0], [4999, 5000], [5000, 300_000], [17_000, 17_001], [size - 1]):
        flags = np.isin(np.arange(size), hits)
        flags = flags if name in ("any", "argmax", "max") else ~flags
        assert getattr(xp, name)(xp.to_device(flags, main_device)).item() == getattr(np, name)(
            flags
        )


@pytest.mark.parametrize("side", ["left", "right"])
@pytest.mark.parametrize("straws", [1, 40, 30_000])
def test_ascending_needles_find_their_places(main_device, straws, side):
    haystack = np.sort(SCATTERED[:straws] // 700).astype("f4")
    haystack[straws // 2 + 1 :][-1:] = np.nan
    needles = (PLACES // 350 / 2 - 3).astype("f4")
    for spoilt in (needles, np.where(SCATTERED < 5, np.nan, needles), np.roll(needles, 5000)):
        x1, x2 = xp.to_device(haystack, main_device), xp.to_device(spoilt, main_device)
        assert_equal(xp.searchsorted(x1, x2, side=side), haystack.searchsorted(spoilt, side))


@pytest.mark.parametrize("order", ["big", "little"])
def test_bits_pack_from_any_byte_at_any_offset(order):
    a = (SCATTERED % 5 * 64).astype("u1")
    for part in (slice(3, 8003), slice(8, None)):
        packed = dnp.packbits(xp.to_device(a, "cpu")[part], bitorder=order)
        assert_equal(packed, np.packbits(a[part], bitorder=order))


def test_roll_moves_along_many_axes_and_twice_along_one():
    a, axes = random_array((2, 3, 4, 3, 2), "i4"), (0, 1, 2, 3, -1, 2)
    assert_equal(
        xp.roll(xp.to_device(a, "cpu"), (1, 2, 3, 4, 5, 6), axis=axes),
        np.roll(a, range(1, 7), axes),
    )


@pytest.mark.parametrize("among", [[np.nan], [0.0, np.nan, 7, 7], range(6), range(7)])
def test_isin_compares_with_a_few_values_as_it_would_search_for_them(among):
    a, among = np.r_[-0.0, np.nan, SCATTERED % 9, SCATTERED], np.asarray(among, float)
    found = xp.isin(xp.to_device(a, "cpu"), xp.to_device(among, "cpu"), invert=True)
    assert_equal(found, np.isin(a, among, invert=True))


@on("cpu", "opencl")
@pytest.mark.parametrize("length", [15, 16, 17, 300, 1000])
def test_the_first_extreme_of_a_row_is_found_wherever_it_is(device, length):
    rows = np.random.default_rng(0).integers(-60, 1, (140_000 // length, length)).astype("f4")
    rows[::2] *= np.sign(np.arange(length) % 2 - 0.5) ** (rows[::2] == 0)  # zeros of both signs
    for row in range(0, len(rows), 3):
        rows[row, -1 - row % length] = np.nan if row % 2 else 1
    assert_equal(xp.argmax(xp.to_device(rows, device), axis=1), rows.argmax(1))


@pytest.mark.parametrize("dtype", ["?", "f2", "f8", "c8", "c16"])
def test_triangles_keep_the_bits_on_one_side_of_any_diagonal(dtype):
    a = np.where(random_array((2, 5, 7), "?"), -0.0, np.nan).astype(dtype).mT
    x = xp.to_device(a, "cpu")
    for k in (-(10**30), -7, -6, -1, 0, 3, 4, 5, 10**30):
        near = max(-9, min(k, 9))
        for ours, numpys in ((xp.tril, np.tril), (xp.triu, np.triu)):
            assert xp.to_host(ours(x, k=k)).tobytes() == numpys(a, near).tobytes()
        assert_equal(dnp.tri(7, 5, k, dtype, like=x), np.tri(7, 5, near, dtype))
    assert xp.tril(xp.empty((0, 10**9, 10**9), dtype=xp.int8, device="cpu")).size == 0


@pytest.mark.parametrize("least", [1.0, -0.0, -1.0, -np.inf, np.nan])
def test_a_power_of_a_half_differs_from_a_root_only_at_minus_zero_and_infinity(least):
    a = np.array([least, 4.0])
    with np.errstate(invalid="ignore"):
        expected = np.where(np.isinf(a) | (a == 0), abs(a), np.sqrt(a))
    assert xp.to_host(xp.to_device(a, "cpu") ** 0.5).tobytes() == expected.tobytes()


@pytest.mark.parametrize("needles", [300, 29_000, 70_001])
def test_ascending_needles_may_be_sparser_or_denser_than_the_haystack(main_device, needles):
    haystack = np.sort(np.random.default_rng(0).integers(30_000, size=20_000)).astype("f4")
    sought = np.linspace(-9, 30_009, needles, dtype="f4").round()
    x1, x2 = xp.to_device(haystack, main_device), xp.to_device(sought, main_device)
    for side in ("left", "right"):
        assert_equal(xp.searchsorted(x1, x2, side=side), haystack.searchsorted(sought, side))


@pytest.mark.parametrize("axis", range(4))
def test_running_sums_of_a_transposed_array_keep_its_layout(axis):
    a = np.arange(60).reshape(3, 1, 4, 5).transpose(2, 1, 3, 0)
    sums = xp.cumulative_sum(xp.to_device(a, "cpu"), axis=axis, include_initial=True)
    assert_equal(sums, np.cumulative_sum(a, axis=axis, include_initial=True))
    assert xp.permute_dims(sums, (3, 0, 2, 1)).flags.c_contiguous


@on("cpu", "opencl")
def test_many_rows_that_a_mask_picks_are_assigned(device):
    a = np.arange(600 * 1000, dtype="f4").reshape(600, 1000)
    x, picked = xp.to_device(a, device), np.arange(600) % 5 > 0
    x[picked], a[picked] = -1, -1
    assert_equal(x, a)
    x[picked], a[picked] = xp.arange(480, device=device)[:, None], np.arange(480)[:, None]
    assert_equal(x, a)
