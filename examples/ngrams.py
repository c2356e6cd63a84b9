"""Count every 8-byte n-gram of some files and print the commonest.

On each device: upload, count with `unique_counts`, rank with `argsort`, download. Every device's
answer is checked against NumPy's, and the times are printed side by side.
"""

import argparse
import sys
import sysconfig
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

import devarray as xp

NGRAM_BYTES = 8
DEFAULT_TEXT_BYTES = 10_000_000
TIMED_RUNS = 2


class Ranking(NamedTuple):
    """The commonest n-grams, ties in byte order, and how many distinct ones there are."""

    ngrams: list[int]
    counts: list[int]
    distinct: int


def rank_on_device(ngrams: NDArray[np.uint64], top: int, device: xp.Device) -> Ranking:
    x = xp.to_device(ngrams, device)
    values, counts = xp.unique_counts(x)
    best = xp.argsort(counts, descending=True)[: min(top, counts.size)]
    return Ranking(
        xp.to_host(xp.take(values, best)).tolist(),
        xp.to_host(xp.take(counts, best)).tolist(),
        values.size,
    )


def rank_with_numpy(ngrams: NDArray[np.uint64], top: int) -> Ranking:
    values, counts = np.unique(ngrams, return_counts=True)
    best = np.argsort(-counts, kind="stable")[:top]
    return Ranking(values[best].tolist(), counts[best].tolist(), values.size)


def form_ngrams(text: bytes) -> NDArray[np.uint64]:
    """Read a big-endian integer at every offset, so that integers sort as their bytes do."""
    windows = np.ndarray((len(text) - NGRAM_BYTES + 1,), ">u8", text, strides=(1,))
    return windows.astype(np.uint64)


def standard_library_sources() -> list[Path]:
    """Return this Python's own modules, as many as make `DEFAULT_TEXT_BYTES`."""
    root = Path(sysconfig.get_path("stdlib"))
    paths, total = [], 0
    for entry in sorted(root.iterdir(), key=lambda entry: (entry.name == "site-packages", entry)):
        for path in sorted(entry.rglob("*.py")) if entry.is_dir() else [entry]:
            if path.suffix == ".py" and path.is_file():
                paths.append(path)
                total += path.stat().st_size
            if total >= DEFAULT_TEXT_BYTES:
                return paths
    return paths


def timed(job: Callable[[], Ranking]) -> tuple[Ranking, float]:
    start = time.perf_counter()
    return job(), time.perf_counter() - start


def print_ranking(ranking: Ranking) -> None:
    print(f"\n{'count':>12}  n-gram")
    for ngram, count in zip(ranking.ngrams, ranking.counts, strict=True):
        # The repr of bytes escapes whatever a terminal would act on.
        print(f"{count:>12,}  {repr(ngram.to_bytes(NGRAM_BYTES, 'big'))[1:]}")


def positive_integer(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive integer")
    return int(text)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("files", nargs="*", type=Path, metavar="FILE", help="default: Python's own sources")
    add("--device", help="such as cpu or opencl:0; default: every device present")
    add("--top", type=positive_integer, default=10, metavar="K", help="n-grams to print")
    arguments = parser.parse_args()
    try:
        devices = xp.devices() if arguments.device is None else [xp.Device(arguments.device)]
    except (ValueError, RuntimeError, ImportError) as error:
        parser.error(str(error))
    paths = arguments.files or standard_library_sources()
    try:
        text = b"".join(path.read_bytes() for path in paths)
    except OSError as error:
        parser.error(f"cannot read {error.filename}: {error.strerror}")
    if len(text) < NGRAM_BYTES:
        parser.error(f"the input has {len(text)} bytes, and one n-gram takes {NGRAM_BYTES}")

    ngrams = form_ngrams(text)
    jobs = {"NumPy": partial(rank_with_numpy, ngrams, arguments.top)}
    jobs |= {str(d): partial(rank_on_device, ngrams, arguments.top, d) for d in devices}
    runs = {name: [timed(job) for _ in range(1 + TIMED_RUNS)] for name, job in jobs.items()}
    expected = runs["NumPy"][0][0]
    for name, results in runs.items():
        if any(ranking != expected for ranking, _ in results):
            sys.exit(f"the result on {name} differs from NumPy's")

    print(f"{len(text):,} bytes, {ngrams.size:,} n-grams, {expected.distinct:,} distinct")
    print_ranking(runs[str(devices[-1])][-1][0])
    best = {name: min(seconds for _, seconds in results) for name, results in runs.items()}
    print(f"\n{'':<10}{'first run':>12}{'best run':>12}{'speed-up':>10}")
    for name, results in runs.items():
        times = f"{results[0][1] * 1e3:>9,.0f} ms{best[name] * 1e3:>9,.0f} ms"
        print(f"{name:<10}{times}{best['NumPy'] / best[name]:>9.1f}x")
    print("\nEvery device agrees with NumPy. Times include transfers; a first run may compile.")


if __name__ == "__main__":
    main()
