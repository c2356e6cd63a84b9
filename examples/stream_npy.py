"""Sort each row of a .npy matrix that is larger than the memory the device may use.

Two lanes, each a stream and an ExchangeBuffer, take turns: while the device uploads, sorts and
downloads one chunk, the host writes out the chunk before it and reads the one after.
"""

import argparse
import tempfile
from collections import deque
from pathlib import Path

import numpy as np

import devarray as xp

LANES = 2
# For each lane: both sides of its buffer, the sorted chunk, the sort's temporaries, and slack.
CHUNKS_IN_LIMIT = 6 * LANES


def sort_rows(source: np.ndarray, target: np.ndarray, device: xp.Device, limit: int) -> None:
    rows = max(limit // CHUNKS_IN_LIMIT // source[0].nbytes, 1)
    shape = (min(rows, len(source)), source.shape[1])
    idle = [
        (xp.Stream(device), xp.ExchangeBuffer(shape, dtype=source.dtype, device=device))
        for _ in range(LANES)
    ]
    busy: deque[tuple[xp.Stream, xp.ExchangeBuffer, np.ndarray]] = deque()

    def finish_oldest() -> None:
        stream, buffer, destination = busy.popleft()
        destination[:] = buffer.host[: len(destination)]  # waits for this lane alone
        idle.append((stream, buffer))

    for start in range(0, len(source), rows):
        if not idle:
            finish_oldest()
        stream, buffer = idle.pop()
        chunk = source[start : start + rows]
        host = buffer.host[: len(chunk)]  # taken now, as after the upload it would wait
        host[:] = chunk
        with stream:
            buffer.upload(count=chunk.size)
            xp.copyto(host, xp.sort(buffer.array[: len(chunk)]))
        busy.append((stream, buffer, target[start : start + rows]))
    while busy:
        finish_oldest()


def sort_file(source_path: Path, target_path: Path, device: xp.Device, limit: int) -> None:
    source = np.load(source_path, mmap_mode="r")
    if not isinstance(source, np.ndarray) or source.ndim != 2 or source.size == 0:
        raise ValueError(f"{source_path} does not hold one matrix with elements")
    if target_path.exists():
        raise ValueError(f"{target_path} exists already")
    target = np.lib.format.open_memmap(target_path, "w+", source.dtype, source.shape)
    xp.memory.set_limit(limit, device)
    try:
        sort_rows(source, target, device, limit)
    except BaseException:
        del target
        target_path.unlink()
        raise
    finally:
        xp.memory.set_limit(None, device)
    target.flush()
    print(f"sorted {source.nbytes:,} bytes on {device} within a limit of {limit:,}")


def demonstrate(device: xp.Device, limit: int) -> None:
    matrix = np.random.default_rng(0).random((limit // 1000, 1000), np.float32)
    with tempfile.TemporaryDirectory() as folder:
        source, target = Path(folder, "random.npy"), Path(folder, "sorted.npy")
        np.save(source, matrix)
        sort_file(source, target, device, limit)
        np.testing.assert_array_equal(np.load(target), np.sort(matrix))
    print("NumPy agrees")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("source", nargs="?", type=Path, help="default: random rows, four times the limit")
    add("target", nargs="?", type=Path, help="the new file to write")
    add("--device", default="auto")
    add("--limit", type=int, default=32, metavar="MIB", help="the pool's limit")
    arguments = parser.parse_args()
    if arguments.limit < 1:
        parser.error("--limit must be at least 1")
    if arguments.source and not arguments.target:
        parser.error("give a target as well as a source")
    try:
        device, limit = xp.Device(arguments.device), arguments.limit << 20
        if arguments.source:
            sort_file(arguments.source, arguments.target, device, limit)
        else:
            demonstrate(device, limit)
    except (EOFError, MemoryError, OSError, TypeError, ValueError) as error:
        parser.error(str(error))


if __name__ == "__main__":
    main()
