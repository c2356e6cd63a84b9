"""The GPU shape's `matmul` and `fft` on devices with other limits than the one at hand."""

import pytest

import devarray as xp
from devarray._backends import opencl
from devarray._engines.kernels.matmul.tuning import Gpu
from devarray._runtime.device import add_device
from tests.engines.kernels.products import check_fft, check_matmul
from tests.engines.kernels.rig import Rig, tiny_gpu, typical_gpu
from tests.support.configurations import on, open_device, refusing_doubles


@pytest.mark.parametrize("dtype", ["bool", "i2", "u8", "c16"])
def test_every_kind_of_arithmetic_in_small_tiles(dtype):
    check_matmul(tiny_gpu(), (2,), 17, 35, 33, dtype)


def test_the_widest_elements_fit_the_least_local_memory():
    check_matmul(typical_gpu(), (), 65, 9, 20, "c16")


@pytest.mark.parametrize("transposed", [False, True])
def test_large_tiles(transposed):
    check_matmul(typical_gpu(), (2,), 250, 17, 255, "f4", transposed)


@pytest.mark.parametrize("tile", Gpu.FITTED, ids=lambda tile: f"{tile.rows}x{tile.columns}")
@pytest.mark.sweep(one_in=3)
def test_skinny_products_get_tiles_that_fit_them(tile, monkeypatch):
    monkeypatch.setattr(Gpu, "FITTED_FROM", 0)
    rig = Rig("gpu", compute_units=2, local_memory=32 << 10, max_group_size=256)
    rows, columns = (side - 1 if side <= 32 else 2 * side - 3 for side in (tile.rows, tile.columns))
    for transposed in (False, True):
        check_matmul(rig, (2,), rows, 19, columns, "f4", transposed)
    (text,) = rig.built
    assert f"DOWN {tile.down}\n#define ACROSS {tile.across}\n" in text
    assert f"ROWS {tile.block_rows}\n#define BLOCK_COLUMNS {tile.block_columns}\n" in text


@pytest.mark.parametrize("group_size", [1, 4])
@pytest.mark.sweep(one_in=2)
def test_groups_of_very_few_items(group_size):
    rig = Rig("gpu", max_group_size=group_size)
    check_matmul(rig, (), 17, 9, 19, "f4")
    check_fft(rig, "fft", 12)


@on("opencl", "opencl-gpu-shape", "opencl-cpu-shape")
def test_host_libraries_stand_in_only_on_a_cpu_that_shares_its_memory(device):
    x = xp.ones((17, 17), dtype=xp.float32, device=device)
    with xp.profile() as p:
        xp.fft.rfft(x @ x)
    is_cpu = device._engine._compiler.limits.shape == "cpu"
    shares = device._context.host_access(x._view, write=False) is not None
    expected = ["BLAS matmul", "pocketfft rfft"] if is_cpu and shares else []
    assert [call.name for call in p.host_calls] == expected
    assert p.transfers == []


def test_no_kernel_needs_float64():
    open_device("opencl")
    options = opencl.Options(kernels="gpu", float64=False, optimize=False)
    backend = opencl.discover(options)[0]()
    backend.compile = refusing_doubles(backend.compile)
    x = xp.ones((17, 17), dtype=xp.complex64, device=add_device("opencl", lambda: backend))
    assert xp.to_host(xp.fft.fft(x @ x))[:, 0] == pytest.approx(17 * 17)
