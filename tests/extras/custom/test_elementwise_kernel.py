"""Calling an `ElementwiseKernel`."""

import pickle

import numpy as np
import pytest

import devarray as xp
from tests.support.arrays import DTYPES, LAYOUTS, assert_close, assert_equal, laid_out, random_array
from tests.support.configurations import EVERY, SIMULATED_CUDA, library, new_simulated_gpu, on

on_all, on_one = on(*EVERY[1:]), on(SIMULATED_CUDA)
NUMBERED = xp.ElementwiseKernel("T x, T y", "T z", "z = x - y + i", "numbered")
REVERSED = xp.ElementwiseKernel("raw T x", "T y", "y = x[_ind.size() - 1 - i]", "reversed")


def up(device, values, dtype="f4"):
    return xp.to_device(np.array(values, dtype), device)


def positions(shape):
    return np.arange(np.prod(shape), dtype="f4").reshape(shape)


@on_all
@pytest.mark.parametrize("shape", [(), (0, 3), (1,), (3001,), (37, 40)])
def test_every_element_is_visited_once(device, shape):
    x, y = (random_array(shape, "f4", seed) for seed in (0, 1))
    assert_equal(NUMBERED(up(device, x), up(device, y)), x - y + positions(shape), device)


@on_all
@pytest.mark.sweep(one_in=6, whole_on=(SIMULATED_CUDA,))
@pytest.mark.parametrize("layout", LAYOUTS)
def test_views_broadcast_and_i_stays_row_major(device, layout):
    x, y = random_array((5, 18, 33), "f4"), random_array((18, 1), "f4", 1)
    out = laid_out(np.zeros_like(x), device, layout)
    assert NUMBERED(laid_out(x, device, layout), laid_out(y, device, layout), out=out) is out
    assert_equal(out, x - y + positions(x.shape))


@on("opencl", SIMULATED_CUDA)
@pytest.mark.sweep(one_in=13, whole_on=())
@pytest.mark.parametrize("dtype", DTYPES[::-1], ids=str)
def test_every_dtype_as_an_array_and_as_a_scalar(device, dtype):
    x, y = random_array(9, dtype), random_array((), dtype, 1)[()]
    kernel = xp.ElementwiseKernel("T x, T y", "T z, bool same", "z = x + y; same = x == T(z)")
    total, same = kernel(xp.to_device(x, device), y)
    assert_equal(total, x + y)
    assert_equal(same, x == x + y)


@on("opencl", SIMULATED_CUDA)
@pytest.mark.sweep(one_in=3, whole_on=(SIMULATED_CUDA,))
@pytest.mark.parametrize("name", ["float16", "bfloat16"])
def test_halves_compute_in_float32_and_round_when_assigned(device, name):
    dtype = np.dtype(library("ml_dtypes").bfloat16 if name == "bfloat16" else name)
    kernel = xp.ElementwiseKernel(
        f"T x, {name} a", "T y, int32 n", "y = x * x + a; y += 1; n = x > 0 ? -x * 8 : T(7)"
    )
    x = random_array(100, "f4").astype(dtype)
    wide = x.astype("f4")
    y, n = kernel(xp.to_device(x, device), dtype.type(0.3))
    assert_equal(y, (wide * wide + np.float32(dtype.type(0.3))).astype(dtype) + dtype.type(1))
    assert_equal(n, np.where(wide > 0, -wide * 8, 7).astype("i4"))


@on_one
def test_scalars_take_the_parameters_dtype_or_decide_it(device):
    kernel = xp.ElementwiseKernel("T a, int8 n", "T y", "y = a * n + i")
    with xp.default_device(device):
        assert_equal(kernel(1.5, 2.0, size=2), [3.0, 4.0])
        assert_equal(kernel(np.float32(1.5), np.int64(2), size=2), np.float32([3, 4]))
        assert_equal(kernel(1, 2, up(device, [0, 0])), np.float32([2, 3]))
        with pytest.raises(OverflowError, match=r"n: .*300 does not fit int8"):
            kernel(1.5, 300, size=2)
        with pytest.raises(TypeError, match=r"n is 2\.5, but must be int8"):
            kernel(1.5, 2.5, size=2)
        with pytest.raises(TypeError, match="a is 1j, but must be float32"):
            kernel(1j, 2, up(device, [0, 0]))


@on_all
@pytest.mark.sweep(one_in=4, whole_on=(SIMULATED_CUDA,))
def test_raw_views_are_indexed_as_if_flat(device):
    kernel = xp.ElementwiseKernel(
        "raw T x",
        "raw T y",
        """
        const ptrdiff_t at[] = {i % x.shape()[0], i / x.shape()[0]};
        if (i == 1) continue;
        if (i == 2) return;
        y[i] = x[at] + x.size() * x.ndim + x.strides()[0];
        """,
    )
    host, out = positions((2, 3)), up(device, np.full((2, 6), -1))
    kernel(laid_out(host, device, "transposed"), out[:, ::2], size=6)
    expected = np.full(12, -1, "f4")
    expected[::2] = host.T.ravel() + 6 * 2 + 12
    expected[[2, 4]] = -1
    assert_equal(out, expected.reshape(2, 6))


@on_one
@pytest.mark.parametrize(
    ("reduce_dims", "expected"), [(False, [20, 21, 20, 21]), (True, [10, 11, 12, 13])]
)
def test_coordinates_and_the_code_around_the_operation(device, reduce_dims, expected):
    kernel = xp.ElementwiseKernel(
        "",
        "T y",
        "tens += _ind.ndim",
        reduce_dims=reduce_dims,
        loop_prep="int tens {}",
        after_loop="y += 10 * tens + _ind.get()[_ind.ndim - 1]",
    )
    assert_equal(kernel(up(device, np.zeros((2, 2)))), np.float32(expected).reshape(2, 2))


@on(SIMULATED_CUDA, "opencl")
@pytest.mark.sweep(one_in=2)
def test_inputs_are_read_as_if_copied_first(device):
    host = positions(5000)
    x = up(device, host)
    assert_equal(REVERSED(x, x), host[::-1])
    NUMBERED(x[:-1], x[1:], x[1:])
    assert_equal(x[1:], 1 + host[:-1])


@on(SIMULATED_CUDA, "opencl")
@pytest.mark.sweep(one_in=2)
def test_an_input_outlasts_writes_to_the_same_elements(device):
    cube = xp.ElementwiseKernel("T x", "T y", "y = 1; for (int k = 0; k < 3; k++) y *= x")
    x, apart = up(device, [2, 3]), up(device, [0, 0])
    assert cube(x, apart).tolist() == cube(x, apart).tolist() == [8, 27]
    assert cube(x, x[:]).tolist() == [8, 27]


@on_one
def test_a_repeated_call_heeds_new_layouts_and_overlaps(device):
    host = positions(8)
    x, out = up(device, host), up(device, host[:4])
    for part in 2 * [np.s_[:4], np.s_[4:], np.s_[::2], np.s_[::-2]]:
        assert_equal(REVERSED(x[part], out), host[part][::-1])
        assert_equal(NUMBERED(x[part], out[:1]), host[part] - host[part][-1] + host[:4])
    assert_equal(REVERSED(x[:4], x[1:5]), host[3::-1])


@on_one
def test_options_define_macros_and_survive_a_pickle(device):
    options = ("-std=c++11", "--use_fast_math", "-DA=1 + 2", "-D B", "--define-macro=F(a)=(a * 10)")
    kernel = xp.ElementwiseKernel("T x", "T y", "y = F(x) + A + B", options=options)
    assert pickle.loads(pickle.dumps(kernel))(up(device, [2])).tolist() == [24]
    with pytest.raises(TypeError, match="must be a tuple of str"):
        xp.ElementwiseKernel("T x", "T y", "y = A", options="-DA=1")


@on_one
def test_what_a_call_returns(device):
    x, text = up(device, [1]), ("T x", "T y", "y = x")
    assert xp.ElementwiseKernel(*text, no_return=True)(x) is None
    (copy,) = xp.ElementwiseKernel(*text, return_tuple=True)(x, block_size=64)
    assert_equal(copy, np.float32([1]))


@on("opencl", SIMULATED_CUDA)
def test_our_own_names_and_markers_are_only_text(device):
    kernel = xp.ElementwiseKernel(
        "T seeds, T packed, T kernel, T re, T GLOBAL, T a0, T min, T half, T n, T M_PI",
        "T lane",
        """// @functions@ {x} %s #include "walk.h" KERNEL void f() { é \\n
        T i64 = seeds + packed + kernel + re, local = GLOBAL + a0 + min + half, v_n = n + M_PI;
        lane = element(i64 + local + v_n) + LANES /* @operation@ */""",
        name="elementwise",
        preamble="#define LANES 1000\n#define DEVICE\nDEVICE T element(T at) { return -at; }",
    )
    assert_equal(kernel(up(device, [1]), *range(2, 11)), np.float32([945]))


@on_all
def test_ordered_with_deferred_work_and_streams(device):
    host = positions(3001)
    x, zero = up(device, host), up(device, 0 * host)

    @xp.fuse
    def overwritten_after_a_read():
        doubled = x + x
        NUMBERED(zero - x, zero, x)
        return doubled

    with xp.Stream(device):
        doubled = overwritten_after_a_read()
    result = NUMBERED(doubled, x, stream=xp.Stream(device))
    assert_equal(result, 3 * host)
    assert_equal(x, 0 * host)


def test_profiled_by_name_and_compiled_once(tmp_path, monkeypatch):
    monkeypatch.setenv("DEVARRAY_CACHE_DIR", str(tmp_path))
    compilations = []
    for kernel in (NUMBERED, pickle.loads(pickle.dumps(NUMBERED))):
        x = up(new_simulated_gpu(2), [1, 2, 3])  # a new device has only the disk to go by
        with xp.profile() as profile:
            assert_close(kernel(x, 1), [0, 2, 4], rtol=0)
        assert [(record.name, record.nbytes) for record in profile.kernels] == [("numbered", 24)]
        compilations.append([record.name for record in profile.compilations])
    assert compilations == [["custom/elementwise.c numbered"], []]


@on_one
def test_wrong_arguments_raise_before_the_launch(device):
    x, out = up(device, [1, 2]), up(device, [7, 7])
    scatter = xp.ElementwiseKernel("T x", "raw U y", "y[i] = x")
    refused = [
        (TypeError, r"takes 2 inputs \(x, y\).*given 1", lambda: NUMBERED(x)),
        (TypeError, "given 2", lambda: NUMBERED(x, out=out)),
        (TypeError, "given 4", lambda: NUMBERED(x, x, out, out)),
        (TypeError, "both", lambda: NUMBERED(x, x, out, out=out)),
        (
            TypeError,
            "y has dtype int32, but must be float32, as x",
            lambda: NUMBERED(x, up(device, [1], "i4"), out),
        ),
        (TypeError, "y is a str", lambda: NUMBERED(x, "1", out)),
        (TypeError, "y is in host memory", lambda: NUMBERED(x, np.ones(2, "f4"), out)),
        (TypeError, "output z is a ndarray", lambda: NUMBERED(x, x, np.ones(2, "f4"))),
        (TypeError, "no argument decides the type U", lambda: scatter(x)),
        (TypeError, "must be a Stream of", lambda: NUMBERED(x, x, out, stream=0)),
        (ValueError, "y is on cpu", lambda: NUMBERED(x, up("cpu", [1]), out)),
        (ValueError, "cannot be broadcast", lambda: NUMBERED(x, up(device, [1, 2, 3]), out)),
        (ValueError, "z has shape", lambda: NUMBERED(x, x, out[:1])),
        (ValueError, "z: .*read-only", lambda: NUMBERED(x, x, xp.broadcast_to(out[:1], (2,)))),
        (ValueError, "size= is for", lambda: NUMBERED(x, x, out, size=2)),
        (ValueError, "give size=", lambda: REVERSED(x)),
        (ValueError, "negative", lambda: REVERSED(x, size=-1)),
    ]
    with xp.profile() as profile:
        for error, message, call in refused:
            with pytest.raises(error, match=message):
                call()
    assert not profile.kernels and out.tolist() == [7, 7]


def test_on_cpu_the_error_names_opencl():
    with pytest.raises(ValueError, match=r"numbered: its arrays are on cpu.*'opencl'"):
        NUMBERED(xp.zeros(0, device="cpu"), 1)


@pytest.mark.parametrize(
    ("inputs", "name", "message"),
    [
        ("T x", "my kernel", "must be an identifier"),
        ("T x", "k() {} void f", "must be an identifier"),
        ("T x", "", "must be an identifier"),
        ("T x;", None, "must be an identifier"),
        ("T é", None, "must be an identifier"),
        ("* x", None, "must be an identifier"),
        ("T i", None, "the index"),
        ("T int", None, "a word of C"),
        ("T y", None, "used twice"),
        ("U T", None, "used twice"),
        ("x", None, "not a parameter"),
        ("T x,", None, "not a parameter"),
        ("const T x", None, "not a parameter"),
        ("float33 x", None, "not supported"),
    ],
)
def test_bad_names_and_lists_are_refused(inputs, name, message):
    with pytest.raises((ValueError, TypeError), match=message):
        xp.ElementwiseKernel(inputs, "T y", "y = 0", name)
