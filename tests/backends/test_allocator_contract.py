"""What every kind of memory of every back end must do."""

import numpy as np
import pytest

import devarray as xp
from devarray._backends import opencl
from tests.support import configurations
from tests.support.arrays import assert_equal, random_array
from tests.support.memory import used

KINDS = {
    "cpu": ("host",),
    "opencl": ("fine_atomic", "fine", "coarse", "buffer", "pinned"),
    "opencl-strict-fine": ("fine", "coarse", "pinned"),
    **dict.fromkeys(configurations.cuda_names(), ("device", "pinned", "managed")),
}
NEEDS_MAPPING = {(name, kind) for name in KINDS if "opencl" in name for kind in KINDS[name]}
NEEDS_MAPPING = {(name, kind) for name, kind in NEEDS_MAPPING if not kind.startswith("fine")}
EVERY_KIND = [(name, kind) for name in KINDS for kind in KINDS[name]]
MAPPABLE = [(name, kind) for name, kind in EVERY_KIND if kind != "device"]


def of_kinds(kinds):
    return pytest.mark.parametrize("allocate", sorted(kinds), indirect=True, ids="-".join)


@pytest.fixture(params=EVERY_KIND, ids="-".join)
def allocate(request):
    name, kind = request.param
    device = configurations.open_device(name)
    if kind not in xp.memory.kinds(device):
        configurations.missing(f"{device} has no {kind} memory")

    def allocate(nbytes, **options):
        return xp.memory.allocate(nbytes, device=device, kind=kind, **options)

    allocate.device, allocate.kind = device, kind
    return allocate


def counting(allocate, count=100):
    """Return an int32 view of a new buffer, with 0, 1, 2 ... in it."""
    buffer = allocate(4 * count)
    buffer.write(np.arange(count, dtype=np.int32))
    return buffer, buffer.view(xp.int32, count)


@pytest.mark.parametrize("name", KINDS)
def test_no_kind_is_left_out_of_this_suite(name):
    assert set(xp.memory.kinds(configurations.open_device(name))) <= set(KINDS[name])


def test_live_buffers_hold_their_own_bytes(allocate):
    contents = [random_array(n, np.uint8, n) for n in (0, 1, 255, 256, 257, 257, 4096, 70_001)]
    buffers = [allocate(content.size) for content in contents]
    for buffer, content in zip(buffers, contents, strict=True):
        assert (buffer.nbytes, buffer.kind) == (content.size, allocate.kind)
        buffer.write(content)
    for buffer, content in zip(buffers, contents, strict=True):
        np.testing.assert_array_equal(buffer.read(np.uint8, content.size), content, strict=True)


def test_a_write_at_an_offset_changes_only_its_bytes(allocate):
    buffer = allocate(16)
    buffer.write(b"0123456789abcdef")
    buffer.write(b"XYZ", offset=5)
    assert buffer.read(np.uint8, 15, offset=1).tobytes() == b"1234XYZ89abcdef"


def test_kernels_read_and_write_views_at_an_offset(allocate):
    buffer, _ = counting(allocate)
    middle = buffer.view(xp.int32, 90, offset=12)
    middle += middle
    expected = np.arange(100)
    expected[3:93] *= 2
    np.testing.assert_array_equal(buffer.read(np.int32, 100), expected)


def test_a_released_block_is_reused_without_the_driver(allocate, monkeypatch):
    allocate(5000).free()
    before = used(allocate.device)
    backend = allocate.device._context.backend
    for call in ("allocate", "free"):
        monkeypatch.setattr(backend, call, lambda *_: pytest.fail("the driver was called"))
    with allocate(5000):
        assert xp.memory.stats(allocate.device).used >= before + 5000
    assert xp.memory.stats(allocate.device).used == before


def test_memory_freed_under_queued_work_is_not_disturbed_by_its_next_owner(allocate):
    buffer, x = counting(allocate)
    with xp.Stream(allocate.device):
        doubled = x + x
    buffer.free()
    allocate(400).write(np.full(100, -1, np.int32))
    xp.memory.release_cached(allocate.device)
    assert_equal(doubled, 2 * np.arange(100, dtype=np.int32))


def test_too_much_is_refused_at_once_naming_the_limit(allocate):
    limit = allocate.device._context.info.max_allocation
    for nbytes in (limit + 1, 2**63, 2**70):
        with pytest.raises(MemoryError, match=f"largest allocation is {limit:,} bytes"):
            allocate(nbytes)


@configurations.on("opencl")
def test_opencl_refuses_to_overcommit_until_memory_is_freed(device):
    backend = opencl.discover(opencl.Options())[0]()
    backend.info = backend.info._replace(total_memory=4096)
    whole = backend.allocate(4096, "buffer")
    with pytest.raises(MemoryError, match="4,096 bytes in all"):
        backend.allocate(1, "buffer")
    backend.free(whole)
    assert backend.allocate(4096, "buffer").nbytes == 4096


@of_kinds(MAPPABLE)
@pytest.mark.parametrize("alignment", [1, 64, 256, 4096, 1 << 16])
def test_alignment(allocate, alignment):
    buffers = [allocate(1000, alignment=alignment) for _ in range(3)]
    for number, buffer in enumerate(buffers):
        buffer.write(np.full(1000, number, np.uint8))
    for number, buffer in enumerate(buffers):
        with xp.memory.mapped(buffer) as host:
            assert host.ctypes.data % alignment == 0
            assert host.tolist() == [number] * 1000


@of_kinds(MAPPABLE)
def test_a_mapping_sees_queued_work_and_later_work_sees_its_writes(allocate):
    _, x = counting(allocate)
    with xp.Stream(allocate.device):
        x += x
    with xp.memory.mapped(x[::-2]) as host:
        np.testing.assert_array_equal(host, 2 * np.arange(100)[::-2])
        host[:] = 1
    del host
    expected = 4 * np.arange(100, dtype=np.int32)
    expected[::-2] = 2
    assert_equal(x + x, expected)


@of_kinds(MAPPABLE)
def test_a_mapping_outlives_its_block_and_free(allocate):
    before = used(allocate.device)
    buffer, x = counting(allocate)
    with xp.memory.mapped(x) as host:
        tail = host[90:]
    del host
    buffer.free()
    allocate(400).write(np.zeros(100, np.int32))
    xp.memory.release_cached(allocate.device)
    assert tail.tolist() == list(range(90, 100))
    del tail
    assert used(allocate.device) == before
    xp.memory.release_cached(allocate.device)


@of_kinds(NEEDS_MAPPING)
def test_mapped_memory_can_be_copied_but_not_computed_on(allocate):
    _, x = counting(allocate, 3)
    with xp.memory.mapped(x) as host:
        with pytest.raises(BufferError, match="delete every NumPy view"):
            x + x
        host[0] = 7
        xp.copyto(x[2:], np.array([9], np.int32))
        assert x.tolist() == host.tolist() == [7, 1, 9]
    del host
    assert (x + x).tolist() == [14, 2, 18]


@of_kinds(set(MAPPABLE) - NEEDS_MAPPING)
def test_a_view_of_shared_memory_never_lags_behind_the_device(allocate):
    _, x = counting(allocate, 3)
    with xp.memory.mapped(x) as host:
        x += x
        assert host.tolist() == [0, 2, 4]


@of_kinds(set(EVERY_KIND) - set(MAPPABLE))
def test_memory_that_cannot_be_mapped_says_so(allocate):
    with pytest.raises(BufferError, match="to_host"), xp.memory.mapped(allocate(8)):
        pass
