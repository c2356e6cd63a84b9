"""Small, new work runs on stand-ins, which must give the bits that its own kernels give.

Other tests compare small work with NumPy, so through these they cover the own kernels too.
"""

import re
from itertools import product

import numpy as np
import pytest

import devarray as xp
from devarray._backends import opencl
from devarray._core.ops.expression import cast, lower, term
from devarray._core.ops.operations import OPERATIONS
from devarray._engines.kernels import warm_up
from devarray._engines.kernels.general.instructions import InstructionSet, encode
from devarray._runtime.device import add_device
from tests.support.arrays import DTYPES, random_array
from tests.support.configurations import SIMULATED_CUDA, new_simulated_gpu, on, open_device

OUTPUTS_PER_KERNEL = {"opencl": 11, "cuda": 40}  # what their parameters have room for


@pytest.fixture
def allowances_never_run_out(monkeypatch):
    monkeypatch.setattr(warm_up.Allowance, "covers", lambda *_: not warm_up._skipped.get())


def awkward(dtype):
    if dtype.kind == "b":
        return np.uint8([0, 1, 2, 255]).view(bool)
    if dtype.kind in "iu":
        limits = np.iinfo(dtype)
        edges = [limits.min, limits.min + 1, limits.max, limits.max // 2 + 1]
        small = np.array([0, 1, 2, 3, 7, 8, 15, 16, 31, 32, 63, 64, -1, -2, -7]).astype(dtype)
        return np.concatenate([np.array(edges, dtype), small, random_array(9, dtype)])
    limits = np.finfo(dtype)
    reals = [0.0, -0.0, 1.0, -2.5, 1 / 3, np.inf, np.nan, limits.max, limits.smallest_subnormal]
    if dtype.kind == "c":
        return np.array([complex(*parts) for parts in product(reals, reals)], dtype)
    edges = [sign * 2.0**n for sign in (1, -1) for n in (7, 8, 15, 16, 31, 32, 63, 64)]
    return np.array([*reals, -np.inf, 0.5, 1.5, *edges, *random_array(9, dtype)], dtype)


def assert_same_bits(found, expected, what):
    """But for which NaN it is: no compiler promises the order of a sum's operands."""
    if found.dtype.kind in "fc":
        parts = (np.ravel(a).view(a.real.dtype) for a in (found, expected))
        found, expected = (np.where(np.isnan(a), np.nan, a) for a in parts)
    assert found.tobytes() == expected.tobytes(), what


def evaluate(device, values, shape):
    expression, operands = lower(values)
    outputs = [device._context.empty(shape, value.dtype) for value in values]
    device._engine.map(expression, outputs, operands)
    return [device._context.read(output) for output in outputs]


@pytest.mark.parametrize(
    ("name", "dtype"),
    [*product(["opencl"], DTYPES), *product([SIMULATED_CUDA], map(np.dtype, ("i2", "c16")))],
    ids=str,
)
@pytest.mark.usefixtures("allowances_never_run_out")
@pytest.mark.sweep(one_in=3)
def test_every_instruction_gives_the_bits_of_its_own_kernel(name, dtype):
    device = open_device(name)
    offered = xp.__array_namespace_info__().dtypes(device=device).values()
    if dtype not in offered:
        pytest.skip("the device lacks this dtype")
    x, y = (xp.to_device(a, device)._view for a in np.meshgrid(*[awkward(dtype)] * 2))
    values = [cast(x, other) for other in offered if other != dtype]
    for operation, row in OPERATIONS.items():
        if code := row.c_expression(dtype):
            arguments = (x, y) if re.search(r"\bb\b", code) else (x,)
            values.append(term(operation, *[cast(y, xp.bool)] * (operation == "where"), *arguments))
    instructions = InstructionSet(xp.float64 in offered, has_complex=True)
    values = [value for value in values if encode(instructions, lower([value])[0], None)]
    assert len(values) > 30
    most = OUTPUTS_PER_KERNEL[str(device).partition(":")[0]]
    for start in range(0, len(values), most):
        some = values[start : start + most]
        with warm_up.skipped():
            own = evaluate(device, some, x.shape)
        for value, expected in zip(some, own, strict=True):
            (found,) = evaluate(device, [value], x.shape)
            assert_same_bits(found, expected, (value.operation, value.dtype))


@on("opencl", "opencl-gpu-shape", SIMULATED_CUDA)
@pytest.mark.parametrize(
    ("name", "dtype"),
    [
        *(("sum", "f4"), ("sum", "c16"), ("prod", "f8"), ("prod", "i8")),
        *(("max", "f4"), ("min", "i1"), ("argmax", "f4"), ("argmin", "u8")),
    ],
)
@pytest.mark.usefixtures("allowances_never_run_out")
@pytest.mark.sweep(one_in=4)
def test_a_reduction_combines_in_the_order_of_its_own_kernel(device, name, dtype):
    shapes = [(1,), (3,), (7,), (1001,), (37, 70), (700, 3), (5, 6, 67)]
    for shape in [*shapes, (70_001,)] if name in ("sum", "argmax") else shapes:
        host = random_array(shape, dtype)
        if name == "prod":
            host = 1 + host / 1000 if host.dtype.kind == "f" else host | 1
        elif name.endswith("max"):  # ties, of which the order picks one
            host = np.where(host > 0, -0.0, np.where(host > -1, 0.0, host)).astype(dtype)
        whole = xp.to_device(host, device)
        for x, axis in product((whole, whole[::-2, ...]), (None, *range(len(shape)))):
            with warm_up.skipped():
                expected = xp.to_host(getattr(xp, name)(x, axis=axis))
            assert_same_bits(xp.to_host(getattr(xp, name)(x, axis=axis)), expected, (shape, axis))


@pytest.fixture
def compiled(monkeypatch, tmp_path):
    """Give a function that returns what a call compiles. The disk cache starts empty."""
    open_device("opencl"), xp.ones(1, device=open_device(SIMULATED_CUDA))
    monkeypatch.setenv("DEVARRAY_CACHE_DIR", str(tmp_path))

    def names(call):
        with xp.profile() as profile:
            _held = call()
        return [record.name for record in profile.compilations]

    return names


def test_new_small_work_shares_one_program_until_it_recurs_or_grows(compiled, monkeypatch):
    monkeypatch.setattr(warm_up, "_ALLOWED_ELEMENTS", 35_000)
    device = new_simulated_gpu(0)
    x, i = (xp.to_device(np.ones(10_000, dtype), device) for dtype in ("f4", "i2"))
    assert compiled(lambda: (x + i, i < 3, xp.sum(i), xp.argmax(x))) == ["general/general.c real"]
    assert [compiled(lambda: -x) for _ in range(5)] == [
        [],
        [],
        [],
        ["map/map.c negative float32"],
        [],
    ]
    large = xp.broadcast_to(i[0], (warm_up.LARGE,))
    assert compiled(lambda: ~large) == ["map/map.c bitwise_invert int16"]

    later_run = xp.to_device(np.ones(3, "f4"), new_simulated_gpu(0))
    assert compiled(lambda: -later_run) == []
    assert [key[0] for key in later_run.device._engine._compiler._programs] == ["map/map.c"]


def test_a_function_of_small_arrays_compiles_once_for_all_that_are_cast_to_a_dtype(compiled):
    device = new_simulated_gpu(0)

    def compute():
        for first, second in product(("i1", "u2", "f4"), repeat=2):
            x, y = (xp.to_device(np.array([n], d), device) for n, d in ((3, first), (4, second)))
            assert xp.hypot(x, y).tolist() == [5]

    assert [name for name in compiled(compute) if "float32" in name] == ["map/map.c hypot float32"]


def test_pocl_optimises_a_program_once_it_recurs(compiled, monkeypatch):
    monkeypatch.setattr(warm_up, "_ALLOWED_ELEMENTS", 25_000)
    backend = opencl.discover(opencl.Options(drafts=True))[0]()
    if not backend.limits.drafts:
        pytest.skip("only PoCL makes drafts")
    host = random_array(10_000, "f4")
    x = xp.to_device(host, add_device("opencl", lambda: backend))
    sums = []
    built = [compiled(lambda: sums.append(xp.to_host(xp.cumulative_sum(x)))) for _ in range(4)]
    (draft,), *_ = built
    assert [name for names in built for name in names] == [draft, draft.removesuffix(" draft")]
    assert_same_bits(sums[-1], sums[0], "the draft")
    np.testing.assert_allclose(sums[0], np.cumsum(host, dtype="f8"), rtol=1e-3, atol=1e-2)
