"""Every kernel family and dtype, through the real NVRTC, which needs neither a driver nor a GPU.

The self-test's computations run on a simulated GPU, and whatever they compile there is compiled
again for real. Nothing that NVRTC produces is executed.
"""

import re
import zlib
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from unittest import mock

import numpy as np
import pytest

import devarray as xp
from devarray import _selftest
from devarray._backends.cuda import nvrtc
from devarray._backends.cuda.backend import CudaBackend
from devarray._core.ops.expression import cast, lower, term
from devarray._core.ops.operations import OPERATIONS
from devarray._engines.kernels import compiler, source
from tests.support.arrays import DTYPES
from tests.support.configurations import missing, new_simulated_gpu
from tests.support.halves import each_half

TARGETS = ("sm_75", "sm_90")
OF_CUSOLVER = ("solve", "cholesky", "eigvalsh", "svdvals", "small matrices")
KERNELS = Path(source.__file__).parent


@cache
def real_nvrtc():
    try:
        import cupy

        cupy.cuda.nvrtc.getVersion()
    except (ImportError, RuntimeError) as error:
        missing(f"compiling CUDA needs cupy-cuda13x and nvidia-cuda-nvrtc: {error}")
    return cupy.cuda.nvrtc


class KeepingPtx:
    """NVRTC, which also keeps the PTX of what it compiles, and may skip optimisation."""

    def __init__(self, optimize):
        self._extra = [] if optimize or real_nvrtc().getVersion() < (12, 9) else ["-Ofc=max"]

    def __getattr__(self, name):
        return getattr(real_nvrtc(), name)

    def compileProgram(self, program, options):
        real_nvrtc().compileProgram(program, [*options, *self._extra])
        self.ptx = real_nvrtc().getPTX(program).decode()


@cache
def compile_to_ptx(text, target, optimize):
    """Compile all the way to machine code, which also checks shared memory and parameter sizes."""
    keeper = KeepingPtx(optimize)
    assert nvrtc.compile_source(keeper, text, target).startswith(b"\x7fELF")
    return keeper.ptx


def parameter_sizes(ptx, kernel):
    (declarations,) = re.findall(rf"\.entry {kernel}\(([^)]*)\)", ptx)
    parameters = re.findall(r"\.param .*?\.[bu](\d+) .*?(?:\[(\d+)\])?,?$", declarations, re.M)
    return [int(bits) // 8 * int(count or 1) for bits, count in parameters]


class Recording:
    """The programs that a simulated GPU of its own has built, and the arguments packed for them."""

    def __init__(self):
        self.device = new_simulated_gpu(2)
        self.paths = {}  # by a program's text
        self.packed = {}  # by a program's text: the size of each argument, by kernel
        self._texts = {}  # by module

    @contextmanager
    def new_programs(self):
        """Give a list that receives the text of each program first built within the block."""
        built = []
        assemble, load, launcher = compiler.assemble, compiler.Compiler._load, CudaBackend.launcher

        def record_source(path, *arguments):
            assembled = assemble(path, *arguments)
            built.append(assembled.text)
            self.paths[assembled.text] = path
            return assembled

        def record_module(owner, text, name):
            self._texts[module := load(owner, text, name)] = text
            return module

        def record_arguments(backend, module, name, pointers, scalar_bytes):
            self.packed.setdefault(self._texts[module], {})[name] = [8] * pointers + [scalar_bytes]
            return launcher(backend, module, name, pointers, scalar_bytes)

        with (
            mock.patch.object(compiler, "assemble", record_source),
            mock.patch.object(compiler.Compiler, "_load", record_module),
            mock.patch.object(CudaBackend, "launcher", record_arguments),
        ):
            yield built

    def compile(self, texts, optimize, target=None):
        """Without a `target`, each program takes one by lot: the source is the same for both."""
        for text in texts:
            drawn = TARGETS[zlib.crc32(text.encode()) % len(TARGETS)]
            ptx = compile_to_ptx(text, target or drawn, optimize)
            for kernel, sizes in self.packed[text].items():
                assert parameter_sizes(ptx, kernel) == sizes, (self.paths[text], kernel)


@pytest.fixture(scope="module")
def recording():
    real_nvrtc()
    return Recording()


def run_every_primitive(device, dtype):
    for check in _selftest.CHECKS:
        if dtype.kind in check.kinds and check.name not in OF_CUSOLVER:
            _selftest.verify(check, dtype, device)
    if dtype.kind in "fc":  # our kernels stand in for the libraries at sizes that those cannot take
        with mock.patch("devarray._engines.kernels.vendor.MAX_LIBRARY_SIZE", 0):
            for check in _selftest.CHECKS:
                if check.name in ("matmul", "fft") and dtype.kind in check.kinds:
                    _selftest.verify(check, dtype, device)


def run_every_operation(device, dtype):
    """Evaluate every row of the table, and every cast, in as few kernels as will hold them."""
    x, condition = (xp.ones(4, dtype=d, device=device)._view for d in (dtype, xp.bool))
    values = [cast(x, other) for other in DTYPES if other != dtype]
    for name, row in OPERATIONS.items():
        if row.c_expression(dtype) is not None:
            arity = len({"a", *re.findall(r"\b[bc]\b", row.c_expression(dtype))})
            values.append(term(name, *((condition, x, x) if name == "where" else (x,) * arity)))
    for start in range(0, len(values), 40):
        expression, operands = lower(some := values[start : start + 40])
        outputs = [device._context.empty(x.shape, value.dtype) for value in some]
        # Further lanes would only repeat the code, and multiply the time that it takes to compile.
        with mock.patch("devarray._engines.kernels.operands.GPU_LANES", 1):
            device._engine.map(expression, outputs, operands)


@pytest.mark.parametrize("dtype", sorted(DTYPES, key=lambda dtype: dtype != "f4"), ids=str)
@pytest.mark.sweep(one_in=len(DTYPES))
def test_every_kernel_compiles_and_takes_the_arguments_that_we_pack(recording, dtype):
    with recording.new_programs() as texts:
        run_every_primitive(recording.device, dtype)
        run_every_operation(recording.device, dtype)
    assert texts
    recording.compile(texts, optimize=False)


@each_half
@pytest.mark.sweep(one_in=2)
def test_kernels_of_halves_compile(recording, half):
    with recording.new_programs() as texts:
        run_every_operation(recording.device, half)
        x = xp.asarray(np.arange(200_000) % 1000, dtype=half, device=recording.device)
        xp.unique_all(x), xp.argsort(x), xp.sum(x), xp.searchsorted(xp.sort(x[:9]), x), -x[:9]
    assert texts
    recording.compile(texts, optimize=False)


@pytest.mark.parametrize("optimized_for", [None, *TARGETS])
@pytest.mark.sweep(one_in=1 + len(TARGETS))
def test_every_kernel_file_is_reached_and_compiles(recording, optimized_for):
    with recording.new_programs():
        for dtype in (np.dtype("f4"), np.dtype("c8")):
            run_every_primitive(recording.device, dtype)
    one_of_each = {path: text for text, path in reversed(recording.paths.items())}
    files = {path.relative_to(KERNELS).as_posix() for path in KERNELS.rglob("*.c")}
    # CUDA's decompositions are cuSOLVER's.
    assert set(one_of_each) == {path for path in files if not re.search("cpu|decompose", path)}
    recording.compile(one_of_each.values(), bool(optimized_for), optimized_for)


def test_subnormals_are_kept_and_nothing_is_fused_or_approximated():
    text = """extern "C" __global__ void k(float* x) { x[0] = sqrt(x[1] * x[2] + x[3]) / x[4]; }"""
    ptx = compile_to_ptx(text, "sm_75", optimize=True)
    instructions = set(re.findall(r"\b(?:add|div|fma|mul|sqrt)\.[\w.]*f32", ptx))
    assert instructions == {"add.rn.f32", "div.rn.f32", "mul.rn.f32", "sqrt.rn.f32"}


def test_a_gpu_newer_than_nvrtc_gets_ptx_and_an_older_one_an_explanation():
    newest = max(real_nvrtc().getSupportedArchs())
    target = nvrtc.choose_target(real_nvrtc(), newest + 10)
    ptx = nvrtc.compile_source(real_nvrtc(), 'extern "C" __global__ void k() {}', target)
    assert f".target sm_{newest}".encode() in ptx
    assert nvrtc.choose_target(real_nvrtc(), 90) == "sm_90"
    with pytest.raises(RuntimeError, match=r"capability 3\.0.*cuda12"):
        nvrtc.choose_target(real_nvrtc(), 30)


def test_a_compile_error_comes_with_the_log():
    with pytest.raises(RuntimeError, match='"nonsense" is undefined'):
        nvrtc.compile_source(real_nvrtc(), "__global__ void k() { nonsense(); }", "sm_75")
