"""A CUDA device beside CuPy, PyTorch and its own OpenCL driver, timed by the card's events."""

import traceback
from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np

import devarray as xp
from benchmarks import inputs
from benchmarks.gpu_timing import OURS, Card, Entrant
from benchmarks.harness import Options
from benchmarks.inputs import Array
from benchmarks.peers import Program
from benchmarks.primitives import chain
from benchmarks.tables import format_ratio, format_seconds, print_header, print_row

_SIZE = 2**28
_BYTES_AN_ELEMENT = 256  # with room to spare for the three libraries' `unique_inverse` together
_PAGEABLE_SHARE = 8  # those copies are slow enough to time on one part in this many
_PEERS = ("CuPy", "PyTorch")
_COPY, _OUR_CUDA = "bare copy", "our CUDA"
_IN_TORCH = {
    "sort": lambda torch, x: torch.sort(x).values,
    "argsort": lambda torch, x: torch.argsort(x, stable=True),
    "unique_counts": lambda torch, x: torch.unique(x, return_counts=True),
    "unique_inverse": lambda torch, x: torch.unique(x, return_inverse=True),
}

Entrants = dict[str, Entrant]


class _Row(NamedTuple):
    name: str
    target: float | None
    prepare: Callable[[], Entrants]
    against: tuple[str, ...] = _PEERS  # the ratio is to the fastest of these


@lru_cache(maxsize=1)
def _data(kind: str, size: int) -> Array:
    if kind == "floats":  # adding 0 leaves no -0, which libraries order differently
        return inputs.random(size, np.float32) + 0
    if kind == "few":
        return inputs.few_distinct(size, np.int64, 1_000)
    return inputs.random(size, np.int32)


def _floats(size: int, columns: int | None = None) -> Array:
    x = _data("floats", size)
    return x if columns is None else inputs.as_rows(x, columns)


def _everywhere(
    card: Card,
    program: Program,
    *arrays: Array,
    error: float = 0,
    ours: Program | None = None,
    in_cupy: Program | None = None,
    in_torch: Program | None = None,
) -> Entrants:
    """Enter each library. CuPy gives the answer, from float64 if an `error` is allowed."""
    cupy, torch, in_cupy = card.cupy, card.torch, in_cupy or program
    theirs = [cupy.asarray(array) for array in arrays]
    if error:
        expected = in_cupy(cupy, *(array.astype(np.float64) for array in theirs)).astype(np.float32)
    else:
        expected = in_cupy(cupy, *theirs)
    uploaded = [xp.to_device(array, card.device) for array in arrays]
    entrants = {
        OURS: Entrant(partial(ours or program, xp, *uploaded), card.ours, expected, error),
        "CuPy": Entrant(partial(in_cupy, cupy, *theirs), card.theirs, expected, error),
    }
    if torch:
        call = partial(in_torch or program, torch, *map(torch.from_dlpack, theirs))
        entrants["PyTorch"] = Entrant(call, card.theirs, expected, error)
    return entrants


def _bare_copy(card: Card, target: Any, source: Any, expected: Any) -> Entrant:
    runtime = card.cupy.cuda.runtime
    to, from_ = (
        a.ctypes.data if isinstance(a, np.ndarray) else a.data.ptr for a in (target, source)
    )

    def copy() -> Any:
        runtime.memcpyAsync(to, from_, source.nbytes, runtime.memcpyDefault, 0)
        return target

    return Entrant(copy, card.theirs, expected)


def _beside_a_copy(card: Card, traffic: int, entrants: Entrants) -> Entrants:
    """Add a copy within the card that reads and writes `traffic` bytes in all."""
    source = card.cupy.arange(traffic // 8, dtype=np.uint32)
    return entrants | {_COPY: _bare_copy(card, card.cupy.zeros_like(source), source, source)}


def _add(card: Card, size: int) -> Entrants:
    x = _floats(size)
    return _beside_a_copy(card, 3 * x.nbytes, _everywhere(card, lambda m, x, y: x + y, x, 2 * x))


def _sum(card: Card, size: int, columns: int | None = None) -> Entrants:
    x = _floats(size, columns)
    entrants = _everywhere(card, lambda m, x: m.sum(x, axis=0), x, error=1e-4 * len(x) ** 0.5)
    return _beside_a_copy(card, x.nbytes, entrants)


def _cumulative_sum(card: Card, size: int) -> Entrants:
    x = _floats(size)
    entrants = _everywhere(
        card,
        lambda m, x: m.cumsum(x, 0),
        x,
        error=1e-3 * size**0.5,  # a library may add its tiles' totals one after another
        ours=lambda m, x: m.cumulative_sum(x),
    )
    return _beside_a_copy(card, 2 * x.nbytes, entrants)


def _mask(card: Card, size: int) -> Entrants:
    x = _floats(size)
    mask = x > 0
    traffic = x.nbytes + mask.nbytes + int(np.count_nonzero(mask)) * x.itemsize
    return _beside_a_copy(card, traffic, _everywhere(card, lambda m, x, mask: x[mask], x, mask))


def _chain(card: Card, size: int, ours: Program) -> Entrants:
    x = _floats(size)
    return _everywhere(card, chain, x, np.roll(x, 1), error=1e-5, ours=ours)


def _ordering(card: Card, function: str, keys: Callable[[], Array]) -> Entrants:
    def program(m: Any, x: Any) -> Any:
        return getattr(m, function)(x)

    return _everywhere(card, program, keys(), in_torch=_IN_TORCH[function])


def _pinned(card: Card, size: int, upload: bool) -> Entrants:
    cupy, torch, data = card.cupy, card.torch, _floats(size)
    expected = cupy.asarray(data)
    buffer = xp.ExchangeBuffer(size, dtype=data.dtype, device=card.device)
    xp.copyto(buffer.host if upload else buffer.array, data)
    if upload:
        ours = Entrant(buffer.upload, card.ours, expected, read=lambda event: buffer.array)
    else:
        ours = Entrant(buffer.download, card.ours, expected, read=lambda event: buffer.host)

    def sides() -> tuple[Any, Any]:
        """Return a new target, which holds zeros, and a source."""
        host = np.frombuffer(cupy.cuda.alloc_pinned_memory(data.nbytes), data.dtype, size)
        host[:] = data if upload else 0
        return (cupy.zeros_like(expected), host) if upload else (host, expected.copy())

    entrants = {OURS: ours, _COPY: _bare_copy(card, *sides(), expected)}
    if torch:
        arrays = sides()
        target, source = map(torch.from_dlpack, arrays)
        copy = partial(target.copy_, source, non_blocking=True)
        entrants["PyTorch"] = Entrant(copy, card.theirs, expected, read=lambda tensor: arrays[0])
    return entrants


def _pageable(card: Card, size: int, upload: bool) -> Entrants:
    cupy, torch, data = card.cupy, card.torch, _floats(size)[: -(-size // _PAGEABLE_SHARE)]
    theirs, ours = cupy.asarray(data), xp.to_device(data, card.device)
    calls = {
        OURS: partial(xp.to_device, data, card.device) if upload else ours.to_host,
        "CuPy": partial(cupy.asarray, data) if upload else partial(cupy.asnumpy, theirs),
    }
    if torch:
        tensor = torch.from_dlpack(theirs)
        to_card = partial(torch.from_numpy(data).to, tensor.device)
        calls["PyTorch"] = to_card if upload else lambda: tensor.cpu().numpy()
    return {
        name: Entrant(call, card.ours if name == OURS else card.theirs, theirs)
        for name, call in calls.items()
    }


def _on_opencl(card: Card, twin: xp.Device, function: str, size: int) -> Entrants:
    x = _floats(size)
    arrays = [x, 2 * x] if function == "add" else [x]
    expected = getattr(card.cupy, function)(*map(card.cupy.asarray, arrays))

    def on(device: xp.Device) -> Entrant:
        uploaded = [xp.to_device(array, device) for array in arrays]
        return Entrant(partial(getattr(xp, function), *uploaded), xp.Stream(device), expected)

    return {OURS: on(twin), _OUR_CUDA: on(card.device)}


def _rows(card: Card, twin: xp.Device | None, size: int) -> Iterator[_Row]:
    """A name starts with its group, which `scripts/test-gpu` gives a process of its own."""
    for name, target, prepare, *arguments in [
        ("`x + y`", 0.85, _add),
        ("`sum`", 0.85, _sum),
        ("`sum` over axis 0, 1,000 columns", 0.85, _sum, 1_000),
        ("`sum` over axis 0, 40 columns", 0.85, _sum, 40),
        ("`cumulative_sum`", 0.6, _cumulative_sum),
        ("`x[mask]`, half kept", 0.6, _mask),
    ]:
        yield _Row(f"streaming: {name}", target, partial(prepare, card, size, *arguments), (_COPY,))
    for name, ours in [("no decorator", chain), ("`@fuse`", xp.fuse(chain))]:
        yield _Row(f"streaming: nine operators, {name}", 4, partial(_chain, card, size, ours))

    floats, rows = partial(_floats, size), partial(_floats, size, 1_000)
    many, few = partial(_data, "many", size), partial(_data, "few", size)
    for group, function, keys, described, target in [
        ("sorting", "sort", floats, "float32", 0.9),
        ("sorting", "argsort", floats, "float32", 0.9),
        ("sorting", "sort", rows, "float32, rows of 1,000", 1.2),
        ("sorting", "sort", many, "int32", 0.9),
        ("unique", "unique_counts", many, "int32, nearly all distinct", 1),
        ("unique", "unique_inverse", many, "int32, nearly all distinct", 1),
        ("unique", "unique_counts", few, "int64, 1,000 distinct", 4),
        ("unique", "unique_inverse", few, "int64, 1,000 distinct", 4),
    ]:
        prepare = partial(_ordering, card, function, keys)
        yield _Row(f"{group}: `{function}` {described}", target, prepare)

    for way, upload in (("upload", True), ("download", False)):
        yield _Row(f"transfers: pinned {way}", 0.95, partial(_pinned, card, size, upload), (_COPY,))
        name = f"transfers: pageable {way}, 1/{_PAGEABLE_SHARE} of the size"
        yield _Row(name, None, partial(_pageable, card, size, upload))

    if twin is not None:
        for name, function, target in (("`x + y`", "add", 0.9), ("`sort` float32", "sort", 0.5)):
            prepare = partial(_on_opencl, card, twin, function, size)
            yield _Row(f"OpenCL: {name}", target, prepare, (_OUR_CUDA,))


def _cells(card: Card, row: _Row, rounds: int) -> list[str]:
    card.release_memory()
    seconds = card.race(row.prepare(), rounds)
    rival = min(seconds.keys() & row.against, key=seconds.__getitem__)
    return [
        *(format_seconds(seconds[name]) if name in seconds else "" for name in (OURS, *_PEERS)),
        rival if rival in _PEERS else f"{rival} {format_seconds(seconds[rival])}",
        format_ratio(seconds[rival] / seconds[OURS], row.target),
    ]


def _report_on(card: Card, twin: xp.Device | None, options: Options) -> list[str]:
    """Print a table, and return the names of the rows that failed."""
    fitting = 1 << ((card.device.memory_size // _BYTES_AN_ELEMENT).bit_length() - 1)
    size, failed = options.size or min(_SIZE, fitting), []
    absent = "" if card.torch else " There is no PyTorch with CUDA to compare with."
    print(f"Timed on `{card.device}`, with {size:,} elements.{absent}\n")
    print_header("workload", OURS, *_PEERS, "against", "ratio", "target")
    for row in _rows(card, twin, size):
        if not options.wants(row.name):
            continue
        try:
            cells = _cells(card, row, options.rounds)
        except Exception:  # the other rows still count
            traceback.print_exc()
            failed.append(row.name)
            cells = ["", "", "", "", "**failed**"]
        print_row(row.name, *cells, "" if row.target is None else f"{row.target:g}")
    _data.cache_clear()
    card.release_memory()
    return failed


def _model(device: xp.Device) -> str:
    return device.description.partition(" (")[0]


def report(options: Options) -> None:
    gpus = [device for device in options.devices if str(device).startswith("cuda")]
    if not gpus:
        print("Skipped: there is no CUDA device among those chosen.")
    failed = []
    for gpu in gpus:
        twins = (d for d in options.devices if d not in gpus and _model(d) == _model(gpu))
        failed += _report_on(Card(gpu), next(twins, None), options)
    if failed:
        raise AssertionError(f"these rows failed: {'; '.join(failed)}")
