import copy
import math

import numpy as np
import pytest

import devarray as xp
from tests.support.arrays import assert_close, assert_equal
from tests.support.configurations import on


def number(text):
    """Return the integer whose 64-bit words, lowest first, are written in `text`."""
    return sum(int(word, 16) << 64 * n for n, word in enumerate(text.split()))


# Counter, key and result, from the philox4x64 10-round lines of Random123's kat_vectors.
KNOWN_ANSWERS = [
    ("0", "0", "16554d9eca36314c db20fe9d672d0fdc d7e772cee186176b 7e68b68aec7ba23b"),
    (
        "ffffffffffffffff " * 4,
        "ffffffffffffffff " * 2,
        "87b092c3013fe90b 438c3c67be8d0224 9cc7d7c69cd777b6 a09caebf594f0ba0",
    ),
    (
        "243f6a8885a308d3 13198a2e03707344 a4093822299f31d0 082efa98ec4e6c89",
        "452821e638d01377 be5466cf34e90c6c",
        "a528f45403e61d95 38c72dbd566e9788 a5a1610e72fd18b5 57bd43b5e52b7fe6",
    ),
]


@pytest.mark.parametrize(("counter", "key", "expected"), KNOWN_ANSWERS)
def test_philox_gives_the_published_answers(device, counter, key, expected):
    out = xp.empty(8, dtype=xp.uint64, device=device)
    # The second block, so that the counter also carries from one word to the next.
    device._engine.random_bits(out._view, number(key), (number(counter) - 1) % 2**256)
    assert out.tolist()[4:] == [int(word, 16) for word in expected.split()]


@pytest.mark.parametrize("dtype", [xp.float32, xp.float64], ids=str)
def test_uniform_floats_are_those_of_numpys_philox(device, dtype):
    ours, numpys = xp.random.default_rng(7, device=device), np.random.Generator(np.random.Philox(7))
    for size in (8, (400, 352), 0, 5):
        assert_equal(ours.random(size, dtype), numpys.random(size, dtype), device)


@pytest.mark.parametrize(
    ("low", "high", "dtype"),
    [
        (0, 10, "i8"),
        (-128, 128, "i1"),
        (5, 5 + 2**32, "i8"),
        (-(2**63), 2**62 + 3, "i8"),
        (0, 2**64, "u8"),
    ],
)
def test_integers_scale_the_raw_bits_exactly(device, low, high, dtype):
    raw, count = np.random.Philox(3).random_raw(800).tolist(), high - low
    fractions = [
        a << 64 | (b if 2**32 < count < 2**64 else 0) for a, b in zip(raw, raw[400:], strict=False)
    ]
    drawn = xp.random.default_rng(3, device=device).integers(low, high, 400, np.dtype(dtype))
    assert_equal(drawn, np.array([low + (f * count >> 128) for f in fractions], dtype))


def test_one_seed_gives_one_sequence_on_every_device(device):
    def draw(rng):
        table = xp.reshape(xp.arange(40, device=rng.device), (2, 20))
        exact = [rng.uniform(-2, 5, 7), rng.permutation(1000), rng.permutation(table, axis=1)]
        return exact, rng.normal(table, 2.0)

    (exact, normal), (host_exact, host_normal) = (
        draw(xp.random.default_rng(1, device=d)) for d in (device, "cpu")
    )
    for ours, hosts in zip(exact, host_exact, strict=True):
        assert_equal(ours, xp.to_host(hosts), device)
    assert_close(normal, xp.to_host(host_normal), 0, 1e-12)
    assert sorted(exact[1].tolist()) == list(range(1000)) != exact[1].tolist()
    assert (exact[2][1] - exact[2][0]).tolist() == [20] * 20


@pytest.mark.parametrize("dtype", [xp.float32, xp.float64], ids=str)
def test_normal_values_follow_the_distribution(main_device, dtype):
    values = xp.to_host(
        xp.random.default_rng(0, device=main_device).standard_normal(100_001, dtype)
    )
    assert values.dtype == dtype
    for point in (-3, -1.5, -0.5, 0, 0.7, 2, 3.3):
        p = math.erfc(-point / math.sqrt(2)) / 2
        assert abs((values < point).mean() - p) < 4 * math.sqrt(p * (1 - p) / values.size)
    assert abs(np.corrcoef(values[:50_000], values[50_001:])[0, 1]) < 0.02


def test_calls_advance_and_a_copy_repeats():
    rng = xp.random.default_rng([1, 2])
    twin = copy.deepcopy(rng)
    first = rng.random()
    assert first.shape == () and first != rng.random() and first == twin.random()
    assert xp.random.default_rng(rng) is rng
    assert xp.random.default_rng().random() != xp.random.default_rng().random()


@pytest.mark.parametrize(("high", "words"), [(2**32, 4), (2**40, 8), (2**40 + 1, 8), (2**64, 4)])
def test_draws_after_integers_keep_their_place_in_the_stream(high, words):
    ours, bits = xp.random.default_rng(7, device="cpu"), np.random.Philox(7)
    ours.integers(high, size=3, dtype=xp.uint64)
    bits.random_raw(words)
    assert_equal(ours.random(2), np.random.Generator(bits).random(2))


@on("opencl-float32")
def test_a_device_without_float64_draws_float32(device):
    rng = xp.random.default_rng(0, device=device)
    assert rng.uniform(0, 2, 3).dtype == rng.normal(size=3).dtype == xp.float32


@pytest.mark.parametrize(
    ("call", "error"),
    [
        (lambda rng: xp.random.default_rng(-1), ValueError),
        (lambda rng: xp.random.default_rng(0.5), TypeError),
        (lambda rng: rng.random(-1), ValueError),
        (lambda rng: rng.random(2, xp.int32), TypeError),
        (lambda rng: rng.integers(3, 3), ValueError),
        (lambda rng: rng.integers(0, 257, dtype=xp.uint8), ValueError),
        (lambda rng: rng.normal(0, -1), ValueError),
        (lambda rng: rng.uniform(xp.zeros(3), 1, size=2), ValueError),
        (lambda rng: rng.permutation(2.5), TypeError),
    ],
)
def test_bad_arguments_raise_and_draw_nothing(call, error):
    rng = xp.random.default_rng(0)
    with pytest.raises(error):
        call(rng)
    assert rng.random() == xp.random.default_rng(0).random()


@on("cpu")
def test_parameters_of_any_real_dtype_act_as_floats(device):
    def generator():
        return xp.random.default_rng(5, device=device)

    unit = xp.to_host(generator().random(3))
    low, high = (xp.full(3, bound, dtype=xp.int8, device=device) for bound in (-100, 100))
    assert_close(generator().uniform(low, high), -100 + 200 * unit, 1e-12)
    assert_close(generator().uniform(low, 300), -100 + 400 * unit, 1e-12)
    assert_close(generator().uniform(np.int8(-100), np.int8(100), 3), -100 + 200 * unit, 1e-12)
    scale = np.arange(3)
    assert_close(
        generator().normal(0, scale), scale * xp.to_host(generator().standard_normal(3)), 1e-12
    )
    with pytest.raises(OverflowError, match="no finite width"):
        generator().uniform(-1e308, 1e308)


def test_a_seed_sequence_seeds_as_it_does_numpys_philox():
    _, child = np.random.SeedSequence(1).spawn(2)
    expected = np.random.Generator(np.random.Philox(child)).random(5)
    assert_equal(xp.random.default_rng(child, device="cpu").random(5), expected)
