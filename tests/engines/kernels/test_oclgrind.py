"""Kernels under Oclgrind, a simulator that reports races, stray accesses and bad barriers.

Oclgrind raises nothing and leaves the exit status at 0, so its log is the evidence. It must be the
process's only driver: each workload runs in a child.
"""

import multiprocessing
import os
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from glob import glob
from pathlib import Path

import numpy as np
import pytest

import devarray as xp
from devarray._backends import opencl
from devarray._core.grouping import Codes, Runs
from devarray._engines.kernels import compact, operands, warm_up
from devarray._engines.kernels.grouping import tuning as grouping_tuning
from devarray._engines.kernels.matmul.tuning import Gpu as MatmulTuning
from devarray._engines.kernels.sorting import complex_keys
from devarray._engines.kernels.sorting.cpu import tuning
from devarray._engines.kernels.sorting.gpu import radix
from devarray._engines.kernels.sorting.gpu.tuning import Hashing, Radix
from devarray._runtime.device import add_device
from examples import ngrams
from tests.engines.kernels import decompositions
from tests.engines.kernels.products import check_fft, check_matmul
from tests.engines.kernels.rig import Rig, random_keys, tiny_gpu, typical_gpu
from tests.support.arrays import assert_equal, random_array
from tests.support.configurations import missing
from tests.support.grouping import colliding

LIBRARY = "liboclgrind-rt-icd.so"
LIBRARY_FOLDERS = ("/usr/lib*/oclgrind", "/usr/lib*", "/usr/lib/*", "/usr/local/lib*")
RACY_KERNEL = """
KERNEL void reverse(GLOBAL i32* out) {
    SHARED i32 tile[GROUP_SIZE];
    tile[LOCAL_ID] = LOCAL_ID;
    out[LOCAL_ID] = tile[GROUP_SIZE - 1 - LOCAL_ID];
}
"""

# Oclgrind interprets, so here optimising saves time.
tiny = partial(tiny_gpu, optimize=True)
typical = partial(typical_gpu, optimize=True)
# So few and so small groups that each span has several tiles.
narrow = partial(Rig, "gpu", True, compute_units=1, local_memory=3 << 10, max_group_size=16)


def short_rows():
    for shape in [(300, 2), (40, 15), (7, 100), (2, 470)]:
        tiny().check_sort(random_keys(shape, "f4"), in_place=True)
    tiny().check_sort(random_keys((3, 200), "i8"), values=False)


def radix_sort():
    tiny().check_sort(random_keys((2, 500), "i2"), descending=True, in_place=True)
    tiny().check_sort(random_keys((2, 1700), "u4") >> 18, values=False)
    narrow().check_sort(random_keys(800, "u1"), order=False)


def radix_sort_with_blocks_and_wide_positions():
    Radix.BLOCK_SPANS, radix._MAX_NARROW_LENGTH = 2, 100
    tiny().check_sort(random_keys(2500, "u8") >> 54)


def full_size_groups():
    typical().check_sort(random_keys((3, 1000), "f4"))
    typical().check_sort(random_keys(4000, "u2"))


def unique_by_sorting():
    narrow().check_unique(random_keys(4000, "u1"))


def unique_by_hashing():
    Hashing.KEYS_PER_SLOT = 5
    rig = narrow()
    for distinct in (20, 450):  # the second overflows the local tables
        rig.check_unique(random_keys(6000, "f4", distinct, nans=False))
    rig.check_unique(random_keys(6000, "u2") >> 6)  # and this the global one


def complex_numbers():
    complex_keys._QUARTERS_FROM = 10
    tiny().check_sort(random_keys((3, 50), "c16"), in_place=True)
    tiny().check_sort(random_keys((3, 21), "c16"), order=False, in_place=True)
    tiny().check_unique(random_keys(200, "c8", 50))


def searchsorted():
    for length in (1, 64, 100):
        tiny().check_searchsorted(random_keys(length, "f4"), random_keys(201, "f4"))


def selection():
    keys = random_keys((2, 1100), "f4")
    for rig in (narrow(), Rig("cpu", True, compute_units=2)):
        rig.check_select(keys, [550, 1099])
        rig.check_split(keys, keys[:, 0], kept=1000)


def matrix_products():
    check_matmul(tiny(), (2,), 17, 35, 33, "i2")
    check_matmul(tiny(), (), 17, 300, 18, "f4", transposed=True)  # split among groups
    check_matmul(typical(), (), 250, 3, 255, "f4")
    MatmulTuning.FITTED_FROM = 0
    check_matmul(typical(), (), 250, 9, 7, "f4")


def fourier_transforms():
    for transform, length in [("fft", 96), ("rfft", 70), ("irfft", 11), ("irfft", 8)]:
        check_fft(tiny(), transform, length)


def small_matrices():
    """In teams, the last of which has no matrix; in global memory; alone; and in vectors."""
    # The vectors are left unoptimised, since Oclgrind 21.10 gets `zext <8 x i1>` wrong: of
    # `a > b ? (long8)1 : (long8)0` it makes 255, and the choice of a pivot's row compiles to that.
    rigs = typical(), Rig("gpu", True, local_memory=1 << 9), typical(), Rig("cpu")
    for rig, side in zip(rigs, (5, 5, 3, 3), strict=True):
        decompositions.check_briefly(rig, decompositions.normal((3, side, side), "f8"))


def on_a_narrow_device(group_size=16):
    def open_backend():
        backend = opencl.discover(opencl.Options(kernels="gpu"))[0]()
        backend.limits = backend.limits._replace(compute_units=1, max_group_size=group_size)
        return backend

    return add_device("opencl", open_backend)


def maps_and_reductions():
    with warm_up.skipped():
        first_maps_and_reductions()


def first_maps_and_reductions():
    a = random_array((37, 53), "i4")
    x = xp.to_device(a, on_a_narrow_device())
    assert_equal(x[1:, 3:] + x.T[3:, :-1].T, a[1:, 3:] + a[:-1, 3:])
    assert_equal(xp.astype(x[0, :], xp.complex128), a[0].astype(complex))
    for axis in (None, 0, 1):
        assert_equal(xp.sum(x, axis=axis), a.sum(axis))
        assert_equal(xp.argmax(x, axis=axis), a.argmax(axis))


def kernels_for_layouts():
    operands.SPECIALIZED_FROM = 2
    a, order = random_array((37, 53), "i4"), np.random.default_rng(0).permutation(37)
    x = xp.to_device(a, on_a_narrow_device(group_size=64))
    with warm_up.skipped():
        assert_equal(x[:, 3:40] + x[:, :37].T, a[:, 3:40] + a[:, :37].T)
        assert_equal(x + x, a + a)
        assert_equal(xp.sum(x, axis=0), a.sum(0))
        assert_equal(xp.argmax(x), a.argmax())
        assert_equal(x[order], a[order])
        assert_equal(x[0][order], a[0][order])


def scans():
    device = on_a_narrow_device(group_size=32)
    for shape in [(4001,), (600, 2), (300, 9), (21, 3)]:
        a = random_array(shape, "i4")
        assert_equal(xp.cumulative_sum(xp.to_device(a, device), axis=0), a.cumsum(0))


def compaction_gather_and_scatter():
    compact.COMPACT_SEGMENT = 256
    a, order = random_array((300, 7), "i4"), np.random.default_rng(0).permutation(300)
    x = xp.to_device(a, on_a_narrow_device())
    assert_equal(x[x > 0], a[a > 0])
    x[order] = x[::-1][order]
    assert_equal(x, a[::-1])


def compaction_of_a_mask_that_fills_its_block():
    """A read past its end is then outside the driver's allocation."""
    rig, mask = typical(), random_array(256, bool)
    rig.expect(rig.engine.compact(rig.upload(mask), None), np.flatnonzero(mask))


def grouping(rig):
    engine, rng = rig.engine, np.random.default_rng(0)
    codes, values = rng.integers(5, size=1100), rng.integers(99, size=(1100, 2)) / 4
    starts, on_device = np.array([0, 1, 40, 1090]), rig.upload(values)
    order = rng.permutation(1100)
    sums, maxima, running = (rig.junk((rows, 2), "f8") for rows in (5, 4, 1100))
    engine.segment_reduce("sum", sums, on_device, Codes(rig.upload(codes)))
    rig.expect(sums, np.array([values[codes == code].sum(0) for code in range(5)]))
    engine.segment_reduce("max", maxima, on_device, Runs(rig.upload(starts), rig.upload(order)))
    rig.expect(maxima, np.maximum.reduceat(values[order], starts))
    engine.segment_scan(running, on_device, rig.upload(starts))
    rig.expect(running, np.concatenate([run.cumsum(0) for run in np.split(values, starts[1:])]))

    column, edges = values[:300, 0], np.linspace(1, 4, 500) ** 2  # more than a group counts itself
    counts, found = rig.junk(edges.shape, "i8"), rig.junk(column.shape, "i8")
    engine.count_bins(counts, rig.upload(column), rig.upload(edges))
    engine.find_bins(found, rig.upload(column), rig.upload(edges))
    rig.expect(counts.slice(0, None, -1), np.histogram(column, edges)[0])
    rig.expect(counts, np.bincount(rig.context.read(found)))

    grouping_tuning.MOST_PROBES = 2  # so that some keys are left to the search
    keys, needles = np.sort(colliding(100)), colliding(300)
    absent = rig.junk(needles.shape, bool)
    engine.look_up(found, absent, rig.upload(keys), rig.upload(needles), None)
    rig.expect(absent, ~np.isin(needles, keys))
    rig.expect(found, np.where(np.isin(needles, keys), keys.searchsorted(needles), -1))


def grouping_in_the_gpu_shape():
    grouping(narrow())


def grouping_in_the_cpu_shape():
    grouping(Rig("cpu", True, compute_units=2))


def the_demo():
    words = ngrams.form_ngrams(Path(ngrams.__file__).read_bytes()[:900])
    assert ngrams.rank_on_device(words, 5, on_a_narrow_device()) == ngrams.rank_with_numpy(words, 5)


def rows_in_the_cpu_shape():
    tuning.KEYS_PER_THREAD = 64
    keys = random_keys((2, tuning.LONGEST_LEAF + 1), "u4")
    Rig("cpu", True, compute_units=2).check_sort(keys, order=False)


# Each checks its own results. To cover another primitive, add a function here.
WORKLOADS = [
    short_rows,
    radix_sort,
    radix_sort_with_blocks_and_wide_positions,
    full_size_groups,
    unique_by_sorting,
    unique_by_hashing,
    complex_numbers,
    searchsorted,
    selection,
    matrix_products,
    fourier_transforms,
    small_matrices,
    maps_and_reductions,
    first_maps_and_reductions,
    kernels_for_layouts,
    scans,
    compaction_gather_and_scatter,
    compaction_of_a_mask_that_fills_its_block,
    the_demo,
    rows_in_the_cpu_shape,
    grouping_in_the_gpu_shape,
    grouping_in_the_cpu_shape,
]


def missing_barrier():
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "racy.c")
        path.write_text(RACY_KERNEL)
        program = tiny().compiler.program(str(path), group_size=8)
    program.launch("reverse", 1, tiny().junk((8,), np.int32))


@pytest.fixture(scope="module")
def library():
    for folder in LIBRARY_FOLDERS:
        if found := glob(f"{folder}/{LIBRARY}"):
            return found[0]
    return missing("Oclgrind is not installed (on Debian, `apt install oclgrind`)")


def under_oclgrind(workload, variables):
    os.environ.update(variables)
    os.environ.pop("OCL_ICD_FILENAMES", None)
    assert "Oclgrind" in tiny().context.info.description
    workload()
    tiny().context.synchronize()


@pytest.fixture
def log_of(library, tmp_path):
    # The server imports this file once for all its children, and opens no driver.
    processes = multiprocessing.get_context("forkserver")
    processes.set_forkserver_preload([__name__])

    def run(workload):
        log = tmp_path / "oclgrind.log"
        variables = {
            "OCL_ICD_VENDORS": library,
            "OCLGRIND_DATA_RACES": "1",
            "OCLGRIND_LOG": str(log),
            "OCLGRIND_MAX_ERRORS": "5",
            "DEVARRAY_CACHE_DIR": str(tmp_path),
        }
        with ProcessPoolExecutor(1, processes) as child:
            child.submit(under_oclgrind, workload, variables).result()
        return log.read_text()

    return run


@pytest.mark.parametrize("workload", WORKLOADS)
def test_oclgrind_finds_no_fault(workload, log_of):
    assert log_of(workload) == ""


def test_oclgrind_does_report_a_race(log_of):
    assert "data race" in log_of(missing_barrier)
