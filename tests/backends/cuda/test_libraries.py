"""What stands between devarray and the vendor's sort, cuBLAS, cuFFT and cuSOLVER."""

import numpy as np
import pytest

import devarray as xp
from tests.support import cupy_double
from tests.support.arrays import DTYPES, assert_close, assert_equal, random_array
from tests.support.memory import used
from tests.support.ordering import assert_same_bits, awkward_keys, check_sorts, reference_order

LONG = 12_345  # beyond one tile, and in several spans


@pytest.mark.parametrize("descending", [False, True])
@pytest.mark.parametrize("dtype", [d for d in DTYPES if d.kind != "c"], ids=str)
def test_long_keys_keep_our_order_and_their_bits(gpu, dtype, descending):
    keys = awkward_keys(LONG, dtype)
    x = xp.to_device(keys, gpu)
    check_sorts(x, keys, descending=descending)
    check_sorts(x[::2], keys[::2], descending=descending)  # sorted in place, after a copy
    order = reference_order(keys, descending=descending)
    both = xp.sort_by_key(x, xp.arange(LONG, device=gpu), descending=descending)
    assert_same_bits(both.keys, keys[order])
    assert_same_bits(both.values, order)


@pytest.mark.parametrize("descending", [False, True])
@pytest.mark.parametrize("place", [0, LONG // 2, LONG - 1])
def test_one_odd_zero_or_nan_keeps_its_place_among_ordinary_ones(gpu, place, descending):
    ordinary = np.array([0, 0x7FFFFFFF, 0x3F800000, 0xBF800000], "u4").view("f4")
    for odd in (-0.0, -np.nan):
        keys = np.random.default_rng(0).choice(ordinary, LONG)
        keys[place] = odd
        check_sorts(xp.to_device(keys, gpu), keys, descending=descending)


def test_zeros_and_nans_keep_their_order_across_the_tiles_of_a_span(gpu):
    keys = awkward_keys(10 * LONG, "f4")
    assert_same_bits(xp.sort(xp.to_device(keys, gpu)), keys[reference_order(keys)])


def test_only_long_one_dimensional_keys_go_to_the_library(simulated, monkeypatch):
    thrust, lengths = cupy_double.cupy.cuda.thrust, []
    sort = thrust.sort
    monkeypatch.setattr(thrust, "sort", lambda *call: (lengths.append(call[-1]), sort(*call)))
    x = xp.to_device(random_array((2, LONG), "f4"), simulated)
    workspace = xp.memory.allocate(xp.workspace_size(xp.sort, x[0, :]), simulated)
    xp.sort(x), xp.sort(x[0, :100]), xp.sort(x[0, :], workspace=workspace), xp.sort(x[1, :])
    assert lengths == [(LONG,)]


def test_a_librarys_temporaries_count_against_the_limit(gpu):
    keys = random_array(1 << 20, "i4")
    x = xp.to_device(keys, gpu)
    xp.memory.set_limit(xp.memory.stats(gpu).used + keys.nbytes * 3 // 2, gpu)
    try:
        with pytest.raises(MemoryError, match=r"cannot allocate.*set_limit"):
            xp.sort(x)
    finally:
        xp.memory.set_limit(None, gpu)
    assert_equal(xp.sort(x), np.sort(keys))


CUPY = cupy_double.cupy
LIBRARY_CALLS = {
    "matmul": (CUPY, lambda m, x: x @ x),
    "copyto": (CUPY, lambda m, x: m.linalg.inv(x)),
    "fft": (CUPY.cuda.cufft.Plan1d, lambda m, x: m.fft.rfft(x)),
    "sort": (CUPY.cuda.thrust, lambda m, x: m.sort(x.astype(m.int32).ravel())),
    "argsort": (CUPY.cuda.thrust, lambda m, x: m.argsort(x.ravel())),
}


@pytest.mark.parametrize("name", LIBRARY_CALLS)
def test_other_streams_follow_a_library_call_even_if_it_waited_midway(simulated, monkeypatch, name):
    owner, function = LIBRARY_CALLS[name]
    original, calls = getattr(owner, name), []

    def waiting_first(*arguments, **options):
        simulated.synchronize()  # as the pool does when it makes room for a temporary
        calls.append(original(*arguments, **options))

    monkeypatch.setattr(owner, name, waiting_first)
    host = 100 * random_array((100, 100), "f8")
    x = xp.to_device(host, simulated)
    xp.memory.release_cached(simulated)
    with xp.Stream(simulated):
        result = function(xp, x)
    assert calls
    assert_close(result, function(np, host), rtol=1e-12)


def test_another_stream_does_not_take_a_temporary_that_is_in_use(simulated):
    keys = random_array(LONG, "i4")
    x = xp.to_device(keys, simulated)
    xp.memory.release_cached(simulated)
    with xp.Stream(simulated):
        ordered = xp.sort(x)
    of_its_size = xp.to_device(keys, simulated)
    assert_equal(ordered, np.sort(keys))
    assert_equal(of_its_size, keys)


def test_a_library_is_done_with_mapped_memory_when_it_returns(simulated):
    host = random_array((8, 8), "f8")
    x = xp.memory.allocate(host.nbytes, simulated, "managed").view(xp.float64, host.shape)
    with xp.memory.mapped(x) as shared:
        shared[...] = host
        product = x @ x
        shared[...] = 0
    assert_close(product, host @ host, rtol=1e-12)


@pytest.mark.parametrize("shapes", [[(3, 1), (1, 4)], [(3,), ()], [(1, 1), ()], [(2, 3), (2, 3)]])
def test_matmul_broadcasts_batches_and_takes_transposes(gpu, shapes):
    a, b = random_array((*shapes[0], 5, 6), "c16"), random_array((*shapes[1], 7, 6), "c16", 1)
    x, y = xp.to_device(a, gpu), xp.to_device(b, gpu)
    assert_close(x @ y.mT, a @ b.mT, rtol=1e-12)
    repeated = [xp.broadcast_to(m, (2, *(a @ b.mT).shape[:-2], *m.shape[-2:])) for m in (x, y.mT)]
    assert_close(xp.matmul(*repeated), np.stack([a @ b.mT] * 2), rtol=1e-12)


@pytest.mark.parametrize("length", [1, 2, 7, 8])
def test_irfft_ignores_impossible_imaginary_parts_and_spares_its_input(gpu, length):
    spectrum = random_array((3, length // 2 + 1), "c16")
    x = xp.to_device(spectrum, gpu)
    assert_close(xp.fft.irfft(x, n=length), np.fft.irfft(spectrum, length), 0, atol=1e-13)
    assert_equal(x, spectrum)


def test_rfft_takes_a_view_that_is_misaligned_for_complex_numbers(gpu):
    host = random_array(17, "f4")
    assert_close(xp.fft.rfft(xp.to_device(host, gpu)[1:]), np.fft.rfft(host[1:]), 0, atol=1e-5)


def test_streams_take_turns_with_an_fft_plan(simulated):
    x = xp.ones(64, dtype=xp.complex64, device=simulated)
    simulated.synchronize()
    with xp.Stream(simulated) as first:
        earlier = xp.fft.fft(x)
        event = first.record()
    with xp.Stream(simulated) as second:
        later = xp.fft.fft(x)
    assert not event.done
    second.synchronize()
    assert event.done
    assert_equal(earlier, xp.to_host(later))


def test_fft_plans_hold_a_bounded_amount_of_memory(simulated):
    x = xp.ones(1000, dtype=xp.complex64, device=simulated)

    def used_after(lengths):
        for length in lengths:
            xp.fft.fft(x[:length])
        return xp.memory.stats(simulated).used

    assert used_after(range(960, 980)) >= used_after(range(980, 1000))
    simulated.synchronize()  # which fails if a plan was destroyed with work queued on it


def test_release_cached_drops_fft_plans(simulated):
    x = xp.ones(77, dtype=xp.complex64, device=simulated)
    xp.memory.release_cached(simulated)
    before = used(simulated)
    xp.fft.fft(x)
    assert used(simulated) > before
    xp.memory.release_cached(simulated)
    assert used(simulated) == before


@pytest.mark.parametrize("shape", [(1, 4, 4), (3, 4, 4), (2, 40, 40)])
def test_batches_are_solved_whole_or_a_matrix_at_a_time(gpu, shape):
    host = random_array(shape, "f8")
    host = host @ host.mT + np.eye(shape[-1])
    x = xp.to_device(host, gpu)
    values, vectors = xp.linalg.eigh(x)
    assert_close((vectors * values[:, None, :]) @ vectors.mT, host, 0, atol=1e-10)
    assert_close(xp.linalg.det(x), np.linalg.det(host), rtol=1e-10)
    assert_close(xp.sort(xp.real(xp.linalg.eigvals(x))), np.linalg.eigvalsh(host), rtol=1e-10)


@pytest.mark.parametrize("dtype", ["f4", "c8"])
def test_determinants_keep_subnormals(gpu, dtype):
    tiny_pivot, tiny_product = np.diag([2.0**-140, -(2.0**100)]), np.diag([2.0**-70, 2.0**-70])
    x = xp.to_device(np.array([tiny_pivot, tiny_product], dtype), gpu)
    sizes = np.array([2.0**-40, 2.0**-140])
    assert_equal(xp.linalg.det(x), (sizes * [-1, 1]).astype(dtype))
    sign, logarithm = xp.linalg.slogdet(x)
    assert_equal(sign, np.array([-1, 1], dtype))
    assert_close(logarithm, np.log(sizes).astype("f4"), rtol=1e-6)


@pytest.mark.parametrize("dtype", ["f4", "c8"])
@pytest.mark.parametrize("shapes", [[(2,), (2,)], [(1, 2), (2, 1)], [(1, 1, 2), (2,)]])
def test_a_product_of_two_vectors_keeps_subnormals(gpu, shapes, dtype):
    a = np.array([2.0**-140, 2.0**-70], dtype).reshape(shapes[0])
    b = np.array([2, 2.0**-70], dtype).reshape(shapes[1])
    expected = np.full(np.shape(a @ b), 3 * 2.0**-140, dtype)
    assert_equal(xp.to_device(a, gpu) @ xp.to_device(b, gpu), expected)


@pytest.mark.parametrize("dtype", ["f4", "c8"])
def test_cupys_tf32_setting_does_not_round_products(simulated, monkeypatch, dtype):
    monkeypatch.setenv("CUPY_TF32", "1")
    a = random_array((6, 5), dtype)
    x = xp.to_device(a, simulated)
    assert_equal(xp.eye(5, dtype=dtype, device=simulated) @ x.mT, a.T)


def test_a_missing_library_is_named_with_its_remedy(simulated, monkeypatch):
    def absent(*arguments, out):
        raise ImportError("libcublas.so.13: cannot open shared object file")

    monkeypatch.setattr(cupy_double.cupy, "matmul", absent)
    x = xp.ones((2, 2), device=simulated)
    with pytest.raises(ImportError, match=r"libcublas.*devarray\[cuda13\]"):
        x @ x


def test_a_profile_lists_library_calls(gpu):
    x = xp.eye(100, dtype=xp.float32, device=gpu)
    with xp.profile() as profile:
        x @ x, xp.fft.rfft(x), xp.linalg.inv(x), xp.sort(xp.reshape(x, (-1,)))
    libraries = ("cuBLAS matmul", "cuFFT rfft", "cuSOLVER inv", "Thrust sort")
    assert {f"{name} float32" for name in libraries} <= {k.name for k in profile.kernels}
