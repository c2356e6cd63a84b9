"""OpenCL drivers that offer less than those at hand, which are made to act like them."""

import re
from types import SimpleNamespace
from unittest import mock

import numpy as np
import pytest

import devarray as xp
from devarray._backends import opencl
from devarray._core.backend import DriverUnusableError, GroupTooLargeError
from devarray._engines.kernels import warm_up
from devarray._runtime.device import add_device
from devarray._runtime.vetting.known_answers import find_faults
from tests.support.configurations import SIMULATED_CUDA, library, new_simulated_gpu, open_device

cl = library("pyopencl")
platforms = library("devarray._backends.opencl.platforms")


def gpu(**differences):
    usual = {
        "name": "Some GPU",
        "platform": SimpleNamespace(version="OpenCL 3.0"),
        "version": "OpenCL 3.0",
        "opencl_c_version": "OpenCL C 1.2 ",
        "profile": "FULL_PROFILE",
        "extensions": "",
    }
    return SimpleNamespace(**usual | differences)


@pytest.mark.parametrize(
    ("offered", "reason"),
    [
        (gpu(version="OpenCL 1.1 Mesa 22.3.6"), "only OpenCL 1.1 Mesa.*needs 1.2"),
        (gpu(opencl_c_version="OpenCL C 1.1 "), "only OpenCL C 1.1"),
        (gpu(profile="EMBEDDED_PROFILE"), "without 64-bit integers"),
    ],
)
def test_a_device_that_lacks_what_kernels_need_is_refused(offered, reason):
    backend = library("devarray._backends.opencl.backend")
    with pytest.raises(DriverUnusableError, match=reason):
        backend.OpenCLBackend(offered, 0, opencl.Options())


def test_an_embedded_profile_with_64_bit_integers_is_enough():
    assert not platforms.why_unusable(gpu(profile="EMBEDDED_PROFILE", extensions="cles_khr_int64"))


def test_a_pocl_that_cannot_start_is_not_called_missing():
    platform = SimpleNamespace(version="OpenCL 3.0 PoCL 7.1", get_devices=list)
    with (
        mock.patch.object(cl, "get_platforms", return_value=[platform]),
        pytest.raises(DriverUnusableError, match="PoCL is installed but cannot start"),
    ):
        platforms.find_devices()


def new_device(**options):
    open_device("opencl")
    return add_device("opencl", opencl.discover(opencl.Options(optimize=False, **options))[0])


@pytest.mark.parametrize("binary", [b"", b"what the driver cannot read back"])
def test_a_program_with_no_usable_binary_is_kept_as_source(monkeypatch, tmp_path, binary):
    open_device("opencl")
    monkeypatch.setenv("DEVARRAY_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(cl.Program, "binaries", [binary])
    for compilations in (1, 0):
        x = xp.to_device(np.int32([1, 2]), new_device())
        with xp.profile() as profile:
            assert (x + x).tolist() == [2, 4]
        assert len(profile.compilations) == compilations


def test_the_limit_of_each_kernel_is_asked_for_and_kept(monkeypatch):
    get_info, launched = cl.Kernel.get_work_group_info, set()
    launch = cl.enqueue_nd_range_kernel

    def limited(kernel, asked, device):
        is_limit = asked == cl.kernel_work_group_info.WORK_GROUP_SIZE
        return 100 if is_limit else get_info(kernel, asked, device)

    def recording(queue, kernel, size, group, *rest, **options):
        launched.add(group)
        return launch(queue, kernel, size, group, *rest, **options)

    x = xp.to_device(np.arange(999, dtype=np.int32), new_device(kernels="gpu"))
    monkeypatch.setattr(cl.Kernel, "get_work_group_info", limited)
    monkeypatch.setattr(cl, "enqueue_nd_range_kernel", recording)
    assert (x + x).tolist() == list(range(0, 1998, 2))
    assert launched == {(64,)}


def limit_groups(backend, limits):
    """Make a back end refuse the programs whose text has a key of `limits`, above its value."""
    compile_source = backend.compile

    def compile_within_limits(text):
        group_size = int(re.search(r"#define GROUP_SIZE (\d+)", text)[1])
        for part, limit in limits.items():
            if part in text and group_size > limit:
                raise GroupTooLargeError(part, limit)
        return compile_source(text)

    backend.compile = compile_within_limits
    backend.compiler_identity += repr(limits)


def test_calls_work_in_smaller_groups_and_the_others_keep_theirs():
    open_device(SIMULATED_CUDA)
    device = new_simulated_gpu(0)
    limits = {"void sort_short_rows(": 64, "void scan(": 32, "void keep(": 128}
    limit_groups(device._context.backend, limits)
    host = np.random.default_rng(0).integers(-99, 99, (3, 900))
    x = xp.to_device(host, device)
    for compute in (
        lambda n, x: n.sort(x),
        lambda n, x: n.cumulative_sum(x, axis=1),
        lambda n, x: x[x > 0],
        lambda n, x: n.unique_counts(x).counts,
    ):
        np.testing.assert_array_equal(xp.to_host(compute(xp, x)), compute(np, host))
    compiler = device._engine._compiler
    assert {key[0] for key in compiler._too_large} >= {"scan/gpu.c", "compact/compact.c"}
    assert {p.group_size for key, p in compiler._programs.items() if "general" in key[0]} == {256}


def test_a_reduction_works_in_smaller_groups():
    open_device(SIMULATED_CUDA)
    device = new_simulated_gpu(0)
    limit_groups(device._context.backend, {"void reduce(": 100})
    host = np.arange(2700).reshape(900, 3)
    with warm_up.skipped():
        assert xp.sum(xp.to_device(host, device), axis=1).tolist() == host.sum(1).tolist()


def test_small_pieces_are_joined_in_smaller_groups():
    open_device(SIMULATED_CUDA)
    device = new_simulated_gpu(0)
    limit_groups(device._context.backend, {"void concat(": 100})
    x = xp.to_device(np.arange(900), device)
    with warm_up.skipped():
        assert xp.concat((x, x[:9])).tolist() == [*range(900), *range(9)]


def test_a_device_that_needs_smaller_groups_passes_the_driver_test():
    open_device(SIMULATED_CUDA)
    backend = new_simulated_gpu(0)._context.backend
    limit_groups(backend, {"KERNEL": 100})
    assert find_faults("cuda:0", backend) == []
