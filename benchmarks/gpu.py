"""A CUDA device beside CuPy and PyTorch on the same card, and beside its own OpenCL driver."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

import devarray as xp
from benchmarks import inputs
from benchmarks.harness import Call, Options, Workload, compare, identical_to, installed, on_device
from benchmarks.inputs import Array
from benchmarks.primitives import chain

_SIZE = 2**28
_ROW_LENGTH = 1_000
_IN_TORCH = {
    "sort": lambda torch, x: torch.sort(x, stable=True),
    "argsort": lambda torch, x: torch.argsort(x, stable=True),
    "unique_counts": lambda torch, x: torch.unique(x, return_counts=True),
    "unique_inverse": lambda torch, x: torch.unique(x, return_inverse=True),
}


def _close_to(expected: Array, tolerance: float) -> Callable[[Any], None]:
    def check(result: Array) -> None:
        if result.shape != expected.shape or not np.abs(result - expected).max() <= tolerance:
            raise AssertionError(f"wrong result: {result!r} instead of {expected!r}")

    return check


class _Peers:
    """CuPy, and PyTorch if it has CUDA. Their calls are warm, and wait for the GPU."""

    def __init__(self, device: xp.Device) -> None:
        import cupy

        self.cupy = cupy
        self._device = device
        self._card = cupy.cuda.Device(xp.empty(0, device=device).__dlpack_device__()[1]).use()
        torch = installed("torch")
        self._torch = torch if torch and torch.cuda.is_available() else None

    def timed(self, function: Callable[..., Any], *arguments: Any) -> Call:
        def call() -> None:
            function(*arguments)
            self._card.synchronize()

        call()
        return call

    def both(self, in_cupy: Any, in_torch: Any, *arrays: Array) -> dict[str, Call]:
        """Each function takes its library's module, then the arrays."""
        uploaded = [self.cupy.asarray(array) for array in arrays]
        calls = {"CuPy": self.timed(in_cupy, self.cupy, *uploaded)}
        if torch := self._torch:
            calls["PyTorch"] = self.timed(in_torch, torch, *map(torch.from_dlpack, uploaded))
        return calls

    def bare_copy(self, nbytes: int) -> dict[str, Call]:
        """Return a device-to-device copy that reads and writes `nbytes` in all."""
        source, target = (self.cupy.zeros(nbytes // 2, np.uint8) for _ in range(2))
        return {"copy": self.timed(target.data.copy_from_device_async, source.data, source.size)}

    def answer(self, function: str, keys: Array) -> Any:
        """Return CuPy's result, which takes NumPy minutes to find."""
        result = getattr(self.cupy, function)(self.cupy.asarray(keys))
        download = self.cupy.asnumpy
        return tuple(map(download, result)) if isinstance(result, tuple) else download(result)

    def release_memory(self) -> None:
        """Three libraries' caches would otherwise fill the card between them."""
        xp.memory.release_cached(self._device)
        self.cupy.get_default_memory_pool().free_all_blocks()
        if self._torch:
            self._torch.cuda.empty_cache()


def _ordering(peers: _Peers, function: str, make_keys: Callable[[], Array]) -> tuple[Any, ...]:
    keys = make_keys()
    calls = peers.both(lambda cupy, x: getattr(cupy, function)(x), _IN_TORCH[function], keys)
    return on_device(getattr(xp, function), keys), calls, identical_to(peers.answer(function, keys))


def _streaming(peers: _Peers, function: str, size: int) -> tuple[Any, ...]:
    x = inputs.random(size, np.float32)
    if function == "add":
        return on_device(xp.add, x, -2 * x), peers.bare_copy(3 * x.nbytes), identical_to(-x)
    expected = np.asarray(getattr(np, function)(x, dtype=np.float64))
    traffic = x.nbytes if function == "sum" else 2 * x.nbytes
    check = _close_to(expected, 1e-4 * size**0.5)
    return on_device(getattr(xp, function), x), peers.bare_copy(traffic), check


def _fused(peers: _Peers, size: int) -> tuple[Any, ...]:
    x = inputs.random(size, np.float32)
    y = x[::-1].copy()
    ours = on_device(xp.fuse(lambda x, y: chain(xp, x, y)), x, y)
    return ours, peers.both(chain, chain, x, y), _close_to(chain(np, x, y), 1e-5)


def _pinned(peers: _Peers, direction: str, size: int, device: xp.Device) -> tuple[Any, ...]:
    data = inputs.random(size, np.float32)
    buffer = xp.ExchangeBuffer(data.shape, dtype=data.dtype, device=device)
    if direction == "upload":
        buffer.host[:] = data
    else:
        xp.copyto(buffer.array, data)

    def ours() -> Any:
        getattr(buffer, direction)()
        return buffer.array if direction == "upload" else buffer.host

    def bare_copy(host: Any, memory: Any) -> None:
        copy = memory.copy_from_host_async if direction == "upload" else memory.copy_to_host_async
        copy(host.ptr, data.nbytes)

    cuda = peers.cupy.cuda
    bare = peers.timed(bare_copy, cuda.alloc_pinned_memory(data.nbytes), cuda.alloc(data.nbytes))
    return (lambda _: ours), {"bare copy": bare}, identical_to(data)


def _against_peers(device: xp.Device, size: int, options: Options) -> Iterator[Workload]:
    peers, length = _Peers(device), min(size, _ROW_LENGTH)
    floats = partial(inputs.random, size, np.float32)
    few = partial(inputs.few_distinct, size, np.int64, 1_000)
    many = partial(inputs.random, size, np.int32)

    def rows() -> Array:
        return floats()[: size - size % length].reshape(-1, length)

    for name, target, prepare, *arguments in [
        ("`sort` float32", 0.9, _ordering, "sort", floats),
        ("`sort` int32", 0.9, _ordering, "sort", many),
        ("`argsort` float32", 0.9, _ordering, "argsort", floats),
        ("`sort` float32, rows of 1,000", 1.2, _ordering, "sort", rows),
        ("`unique_counts` int64, 1,000 distinct", 4, _ordering, "unique_counts", few),
        ("`unique_inverse` int64, 1,000 distinct", 4, _ordering, "unique_inverse", few),
        ("`unique_counts` int32, nearly all distinct", 1.2, _ordering, "unique_counts", many),
        ("`unique_inverse` int32, nearly all distinct", 1.2, _ordering, "unique_inverse", many),
        ("`x + y`, against a copy of as many bytes", 0.85, _streaming, "add", size),
        ("`sum`, against a copy of as many bytes", 0.85, _streaming, "sum", size),
        (
            "`cumulative_sum`, against a copy of as many bytes",
            0.6,
            _streaming,
            "cumulative_sum",
            size,
        ),
        ("fused chain, against eager calls", 4, _fused, size),
        ("pinned upload", 0.95, _pinned, "upload", size, device),
        ("pinned download", 0.95, _pinned, "download", size, device),
    ]:
        if options.wants(name):
            peers.release_memory()
            yield Workload(name, *prepare(peers, *arguments), targets={"cuda": target})


def _against_cuda(gpu: xp.Device, size: int) -> Iterator[Workload]:
    x = inputs.random(size, np.float32)
    for name, target, function, arrays, check in [
        ("`sort` float32", 0.5, xp.sort, [x], inputs.sorted_from(x)),
        ("`x + y`", 0.9, xp.add, [x, -2 * x], identical_to(-x)),
    ]:
        ours = on_device(function, *arrays)
        on_cuda = partial(_and_wait, ours(gpu), gpu)
        on_cuda()
        yield Workload(name, ours, {"our CUDA": on_cuda}, check, {"opencl": target})


def _and_wait(call: Call, device: xp.Device) -> None:
    call()
    device.synchronize()


def _model(device: xp.Device) -> str:
    return device._context.info.description.partition(" (")[0]


def report(options: Options) -> None:
    gpus = [device for device in options.devices if str(device).startswith("cuda")]
    if not gpus:
        print("Skipped: there is no CUDA device among those chosen.")
    for gpu in gpus:
        # The largest workload holds about 100 bytes an element, across the three libraries.
        size = options.size or min(_SIZE, 1 << (gpu._context.info.total_memory // 256).bit_length())
        print(f"{_model(gpu)}, {size:,} elements.\n")
        compare(_against_peers(gpu, size, options), replace(options, devices=[gpu]))
        xp.memory.release_cached(gpu)
        twins = [d for d in options.devices if d not in gpus and _model(d) == _model(gpu)]
        if twins:
            print()
            compare(_against_cuda(gpu, size), replace(options, devices=twins[:1]))
