"""Translated text computes what a real compiler of its language makes of it, or is refused."""

import subprocess
from functools import cache
from pathlib import Path
from unittest import mock

import numpy as np
import pytest

import devarray as xp
from tests.backends.cuda.test_nvrtc import compile_to_ptx
from tests.support.arrays import assert_close, assert_equal
from tests.support.configurations import (
    EVERY,
    SIMULATED_CUDA,
    library,
    new_simulated_gpu,
    on,
    open_device,
)

CUDA, OPENCL = (Path(__file__).with_name(f"subset.{end}").read_text() for end in ("cu", "cl"))
on_one = on(SIMULATED_CUDA)  # the quickest to compile; no driver sees what is refused

HOST_PROGRAM = """
#include <algorithm>
#include <cassert>
#include <climits>
#include <cmath>
#include <complex>
#include <cstdint>
#include <cstdio>
#define __device__
#define __constant__ const
using std::abs, std::complex, std::exp, std::floor, std::fma, std::frexp, std::isinf, std::isnan;
using std::ldexp, std::max, std::modf, std::pow, std::signbit;
namespace thrust = std;
%s
int main() {
    const float given[] = {2.5f, 4};
    double out[200];
    for (int k = 0, count = everything(7, given, out); k < count; k++) printf("%%.17g ", out[k]);
}
"""


@pytest.fixture(scope="module")
def by_gcc(tmp_path_factory):
    open_device(SIMULATED_CUDA)  # which also needs g++
    program = tmp_path_factory.mktemp("subset") / "reference"
    command = ["g++", "-xc++", "-", "-std=c++17", "-w", "-o", program]
    subprocess.run(command, input=HOST_PROGRAM % CUDA, text=True, check=True)
    return np.array(subprocess.check_output(program).split(), float)


def run_cuda_subset(device):
    kernel = xp.ElementwiseKernel(
        "int32 n, raw float32 given",
        "raw float64 out",
        "out[199] = everything(n, &given[0], &out[0])",
        preamble=CUDA,
    )
    given, out = (xp.to_device(a, device) for a in (np.float32([2.5, 4]), np.zeros(200)))
    found = kernel(7, given, out, size=1).to_host()
    return found[: int(found[199])]


@on(*EVERY[1:])
@pytest.mark.sweep(one_in=4, whole_on=(SIMULATED_CUDA,))
def test_cuda_subset_agrees_with_a_cpp_compiler(device, by_gcc):
    assert len(by_gcc) > 90
    np.testing.assert_allclose(run_cuda_subset(device), by_gcc, rtol=1e-6)


SIZE, RECORDS = (8, 4, 2), 55


def opencl_arguments():
    points = np.random.default_rng(0).normal(0, 2, (3, 4)).astype("f4")
    scalars = np.float32(0.5), np.uint64(0xFEDCBA9876543210)
    return points, np.int32([-7, 3]), *scalars, np.zeros((64, RECORDS)), np.zeros(6, "i4")


@cache
def by_opencl_driver():
    cl = library("pyopencl")
    with xp.Stream(open_device("opencl")) as stream:
        queue = xp.memory.native(stream)
        program = cl.Program(queue.context, OPENCL).build(["-w", f"-DRECORDS={RECORDS}"])
        given, flags = opencl_arguments(), cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR
        passed = [cl.Buffer(queue.context, flags, hostbuf=a) if a.ndim else a for a in given]
        program.everything(queue, SIZE, (4, 2, 1), *passed)
        for host, buffer in zip(given[-2:], passed[-2:], strict=True):
            cl.enqueue_copy(queue, host, buffer)
    return given[-2:]


def run_opencl_subset(device):
    given = [xp.to_device(a, device) if a.ndim else a for a in opencl_arguments()]
    xp.Kernel(OPENCL, "everything", {"RECORDS": RECORDS})(*given, size=SIZE)
    return given[-2:]


@on(*EVERY[1:])
@pytest.mark.sweep(one_in=4, whole_on=(SIMULATED_CUDA,))
def test_opencl_subset_agrees_with_a_driver(device):
    (records, tallies), expected = run_opencl_subset(device), by_opencl_driver()
    assert expected[0][:, -1].all()
    assert_close(records, expected[0], rtol=1e-5)
    assert_equal(tallies, expected[1])


ATOMICS = xp.ElementwiseKernel(
    "int32 k",
    "raw float32 f, raw float64 d, raw int64 l, raw uint32 u",
    """
    atomicAdd(&f[k % 2], 0.5); atomicMax(&f[2], k); atomicSub(&d[0], k); atomicAdd(&d[1], 1);
    atomicAdd(&l[0], (long long)k << 24); atomicMin(&l[1], -k); atomicOr(&l[2], 1LL << k % 50);
    atomicInc(&u[0], 6); atomicAdd(&u[1], atomicCAS(&u[2], 0, 9) == 0); atomicExch(&u[3], 5);
    """,
)


def run_atomics(device):
    outputs = [xp.to_device(np.zeros(4, dtype), device) for dtype in ("f4", "f8", "i8", "u4")]
    return ATOMICS(xp.to_device(np.arange(70_000, dtype="i4"), device), *outputs)


@on(*EVERY[1:])
@pytest.mark.sweep(one_in=4, whole_on=(SIMULATED_CUDA,))
def test_atomics_lose_no_update(device):
    total = 70_000 * 69_999 // 2
    assert [output.tolist() for output in run_atomics(device)] == [
        [17_500, 17_500, 69_999, 0],
        [-total, 70_000, 0, 0],
        [total << 24, -69_999, 2**50 - 1, 0],
        [70_000 % 7, 1, 9, 5],
    ]


def test_nvrtc_compiles_the_translations():
    device = new_simulated_gpu(2)
    compiler = device._engine._compiler
    with mock.patch.object(compiler, "_load", wraps=compiler._load) as load:
        for run in (run_cuda_subset, run_opencl_subset, run_atomics):
            run(device)
        xp.Kernel("kernel void k(global int* a) { a[get_global_id(0)] = 1; }", "k")(
            xp.empty(3, dtype=xp.int32, device=device), size=3
        )
    compiled = [compile_to_ptx(call.args[0], "sm_75", False) for call in load.call_args_list]
    assert len(compiled) == 4 and all(".entry" in ptx for ptx in compiled)
    assert "add.f64" in compiled[2]


@on("opencl", SIMULATED_CUDA)
def test_what_c_leaves_undefined_is_harmless(device):
    kernel = xp.ElementwiseKernel(
        "int64 a, int64 b, float32 x", "int64 q, int64 r, int32 n", "q = a / b; r = a % b; n = x"
    )
    given = np.array([7, -(2**63), -7]), np.array([0, -1, 2]), np.float32([1e20, np.nan, -1e20])
    found = kernel(*(xp.to_device(a, device) for a in given))
    assert [a.tolist() for a in found] == [[0, -(2**63), -3], [0, 0, -1], [2**31 - 1, 0, -(2**31)]]


ELEMENTARY = (
    "acos acosh asin asinh atan atanh cbrt cos cosh exp exp2 expm1 log log10 log1p log2 sin"
)
CALLS = [f"{name}(x)" for name in f"{ELEMENTARY} sinh tan tanh".split()] + [
    "pow(x, y)",
    "atan2(x, y)",
]


@on("opencl")
@pytest.mark.sweep(one_in=2)
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_elementary_functions_are_accurate_over_the_whole_range(device, dtype):
    rng, info = np.random.default_rng(0), np.finfo(dtype)
    edges = [0, -0.0, 0.5, 1, -1, 2, -3, np.inf, -np.inf, np.nan, info.max, info.smallest_subnormal]
    scattered = rng.normal(size=(2, 2000)) * 10.0 ** rng.integers(-9, 10, (2, 2000))
    pairs = np.reshape(np.meshgrid(edges, edges), (2, -1))
    x, y = np.hstack([pairs, scattered, rng.normal(0, 3, (2, 2000))]).astype(dtype)
    outputs = ", ".join(f"T z{n}" for n in range(len(CALLS)))
    body = "".join(f"z{n} = {call};" for n, call in enumerate(CALLS))
    found = xp.ElementwiseKernel("T x, T y", outputs, body)(
        *(xp.to_device(a, device) for a in (x, y))
    )
    for call, result in zip(CALLS, found, strict=True):
        with np.errstate(all="ignore"):
            wide = {"x": x.astype(np.longdouble), "y": y.astype(np.longdouble)}
            expected = eval(f"np.{call}", {"np": np}, wide).astype(dtype)
        tolerances = {"rtol": 4 * info.eps, "atol": 2 * info.smallest_subnormal}
        np.testing.assert_allclose(result.to_host(), expected, **tolerances, err_msg=call)


def each_of(calls, device, x, before=""):
    outputs = ", ".join(f"T z{n}" for n in range(len(calls)))
    body = "".join(f"z{n} = {call};" for n, call in enumerate(calls))
    kernel = xp.ElementwiseKernel("T x", outputs, before + body)
    return [result.to_host() for result in kernel(xp.to_device(x, device))]


@on("opencl")
def test_circular_functions_of_float32_take_any_angle(device):
    """The last few are the nearest to multiples of pi / 2, at their sizes."""
    bits = np.random.default_rng(0).integers(0, 0xFF800000, 100_000, dtype="u4")
    edges = np.float32(2.0 ** np.array([44, 65, 86, 107, 127]))
    close = [*map(float.fromhex, ["0x1.f9cbe2p7", "0x1.47d0fep34", "0x1.f37c8ap95"])]
    x = np.concatenate([bits.view("f4"), edges, np.nextafter(edges, 0), np.float32(close)])
    x, functions = x[np.isfinite(x)], (np.sin, np.cos, np.tan)
    results = each_of([f"{f.__name__}(x)" for f in functions], device, x)
    for function, result in zip(functions, results, strict=True):
        np.testing.assert_array_max_ulp(result, function(x.astype("f8")).astype("f4"), 3)


@on(SIMULATED_CUDA, "opencl")
@pytest.mark.sweep(one_in=4)
@pytest.mark.parametrize("dtype", ["f8", "f4"])
def test_special_functions(device, dtype):
    special, info = library("scipy.special"), np.finfo(dtype)
    sizes = [0, 1e-30, 1e-5, *np.linspace(0.01, 0.99, 50), 1 - info.eps, 1, 1.5, 2, 3, 8, np.inf]
    x = np.array([*sizes, *np.negative(sizes), np.nan], dtype)
    references = {name: getattr(special, name) for name in "erf erfc erfcx erfinv erfcinv".split()}
    references |= {
        "normcdf": special.ndtr,
        "normcdfinv": special.ndtri,
        "cyl_bessel_i0": special.i0,
    }
    results = each_of([f"{name}(x)" for name in references], device, x)
    for (name, reference), result in zip(references.items(), results, strict=True):
        expected = reference(x.astype("f8")).astype(dtype)
        np.testing.assert_allclose(result, expected, rtol=40 * info.eps, err_msg=name)


@on(SIMULATED_CUDA, "opencl")
@pytest.mark.sweep(one_in=2)
def test_cudas_intrinsics(device):
    x = np.float32([-2.5, -1, -0.75, 0, 0.49999997, 0.5, 1.5, 1.25, 24, 2**23 + 1])
    wide, whole = x.astype("f8"), x.astype(int)
    expected = {
        "__float2int_rd(x)": np.floor(x),
        "__float2ll_ru(x)": np.ceil(x),
        "__double2int_rn(x)": np.rint(x),
        "__float2uint_rz(x)": np.maximum(whole, 0),
        "__half2float(__float2half_rn(x / 999))": (x / 999).astype("f2"),
        "__fadd_rn(__fmul_rn(x, x), __frcp_rn(4))": x * x + 0.25,
        "__fmaf_rn(x, 2, __fsqrt_rn(4))": 2 * x + 2,
        "__ffs(int(x))": [(int(n) & -int(n)).bit_length() for n in whole],
        "round(x)": np.trunc(wide + np.copysign(0.5, wide)),
        "sinpi(x)": np.sin(np.pi * (wide % 2)),
        "cospif(x)": np.cos(np.pi * (wide % 2)),
        "s - c": np.sin(np.pi * (wide % 2)) - np.cos(np.pi * (wide % 2)),
    }
    results = each_of(expected, device, x, before="double s, c; sincospif(x, &s, &c);")
    for (call, wanted), result in zip(expected.items(), results, strict=True):
        np.testing.assert_allclose(result, wanted, rtol=0, atol=2e-7, err_msg=call)


@on_one
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_text_as_editors_save_it(device, ending):
    preamble = "\ufeff#define TWICE(a) \\ \n  (2 * (a))  // naïve, 倍??/\nconst int one = 1;\f\n"
    operation = "\ufeff/* ??= don't */ y\u00a0= TWICE(x)\n#if 0\nit's ≠\n#endif\n+ one // end"
    texts = (text.replace("\n", ending) for text in (" T x\n", operation, preamble))
    inputs, operation, preamble = texts
    kernel = xp.ElementwiseKernel(inputs, "T y", operation, preamble=preamble)
    assert kernel(xp.to_device(np.int32([3]), device)).tolist() == [7]


@on("opencl-float32")
def test_literals_are_single_on_a_device_without_float64(device):
    x = xp.to_device(np.float32([1, 2]), device)
    kernel = xp.ElementwiseKernel("T x, U a", "T y", "y = 0.5 * x * a + sqrt(4) + 0 * M_PI")
    assert_equal(kernel(x, 3.0), np.float32([3.5, 5]))
    with pytest.raises(xp.CompileError, match=r"no float64.*\ndouble d"):
        xp.ElementwiseKernel("T x", "T y", "double d = x; y = d")(x)
    with pytest.raises(TypeError, match="has no float64"):
        xp.ElementwiseKernel("T x", "float64 y", "y = x")(x)


@on_one
def test_a_generated_sum_of_many_terms(device):
    kernel = xp.ElementwiseKernel("T x", "T y", "y = " + " + ".join(["2 * x"] * 1000))
    assert kernel(xp.to_device(np.int32([3]), device)).tolist() == [6000]


DOUBLING = "".join(f"#define A{n + 1} A{n} A{n}\n" for n in range(40))


@on_one
@pytest.mark.parametrize(
    ("line", "preamble", "message"),
    [
        ("y = x ** 2;", "", "for a power, call pow"),
        ("count++;", "__device__ int count = 0;", "a constant, and cannot be written"),
        ("y = x + ;", "", "expected a value before ';'"),
        ("y = x y = 1;", "", "expected ';' before 'y'"),
        ("y = z;", "", "'z' is not declared"),
        ("real z = 1;", "", "expected a type before 'real'"),
        ("x = 1;", "", "is an input"),
        ("*(float*)&r[0] = 1;", "", "is an input"),
        ("atomicAdd(&r[0], 1);", "", "is an input"),
        ("f(&r[0]);", "void g(float* p);\nvoid f(int* p) {}", "const float\\* cannot be converted"),
        ("y = x % 2;", "", "needs integers"),
        ("y = x[0];", "", "has no elements"),
        ("y = complex<float>(1, 2);", "", "take its .real"),
        ("y = sin(x, x);", "", "wrong number"),
        ("y = threadIdx.x;", "", "'threadIdx' is not declared"),
        ('printf("%d", i);', "", "printf"),
        ("__shared__ float s[4];", "", "local memory"),
        ("float big[1 << 20];", "", "may take 65,536 bytes"),
        ("float some[i];", "", "known when compiling"),
        ("float a; const float* p = &a; p = &r[0];", "", "one kind of memory"),
        ("int a; int a;", "", "already declared"),
        ("y = (int&)x;", "", "can be a reference; use a pointer"),
        ("y = reinterpret_cast<const int&>(x);", "", "can be a reference"),
        ("typedef float& R;", "", "can be a reference"),
        ("using R = float&;", "", "can be a reference"),
        ('static_assert(sizeof(T) == 8, "wide");', "", "static_assert fails"),
        ("if constexpr (i) y = 1;", "", "not known when compiling"),
        ("#error unfinished", "", "#error was reached"),
        ("#if 1", "", "has no #endif"),
        ("y = 1; } {", "", "closes nothing"),
        ("if (x) { y = 1;", "", "never closed"),
        ("y = 1; /* open", "", "never closed"),
        ("y = 99999999999999999999;", "", "fits any type"),
        ("y = x · 2;", "", "expected ';'"),
        ('#include "/etc/passwd"', "", "cannot be included"),
        ("y = A40;", DOUBLING, "too much text"),
        (f"y = {'(' * 3000}", "", "nested too deeply"),
    ],
    ids=lambda text: text[:24],
)
def test_an_error_shows_the_users_line(device, line, preamble, message):
    operation = f"y = 0;\r\n/* two\nlines */\n  {line}\ny = 0;"
    kernel = xp.ElementwiseKernel("T x, raw T r", "T y", operation, "mine", preamble=preamble)
    x = xp.empty(2, dtype=xp.float32, device=device)
    with pytest.raises(xp.CompileError, match=f"^mine: operation, line 4: .*{message}") as caught:
        kernel(x, x)
    assert str(caught.value).splitlines()[1].strip() in line


@on_one
def test_an_error_in_a_function_points_into_the_preamble(device):
    preamble = "__device__ int f(int n) {\n\treturn n * g(n);\n}"
    kernel = xp.ElementwiseKernel("T x", "T y", "y = f(x)", preamble=preamble)
    x = xp.empty(2, dtype=xp.int32, device=device)
    with pytest.raises(xp.CompileError) as caught:
        kernel(x)
    assert str(caught.value).splitlines() == [
        "kernel: preamble, line 2: cannot call g(int): there is no such function",
        "\treturn n * g(n);",
        "\t           ^",
    ]
    with pytest.raises(xp.CompileError, match="line 2: f calls itself"):
        xp.ElementwiseKernel("T x", "T y", "y = f(x)", preamble=preamble.replace("g", "f"))(x)


@on("opencl", "opencl-gpu-shape", SIMULATED_CUDA)
@pytest.mark.sweep(one_in=2)
def test_a_drivers_own_error_is_traced_to_the_users_line(device):
    kernel = xp.ElementwiseKernel("T x", "T y", "y = x;\ngoto nowhere;")
    with pytest.raises(xp.CompileError, match=r"line 2: .*\Wnowhere.*\ngoto nowhere;"):
        kernel(xp.empty(2, dtype=xp.int32, device=device))


def test_nvrtcs_own_error_is_traced_to_the_users_line():
    device = new_simulated_gpu(2)
    device._engine._compiler._backend.compile = lambda text: compile_to_ptx(text, "sm_75", False)
    kernel = xp.ElementwiseKernel("T x", "T y", "y = x;\ngoto elsewhere;")
    with pytest.raises(xp.CompileError, match=r'line 2: .*"elsewhere".*\ngoto elsewhere;'):
        kernel(xp.empty(2, dtype=xp.int32, device=device))
