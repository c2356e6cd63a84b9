"""Sort and unique. Ours is stable; NumPy's default sort, a peer, is not."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

import devarray as xp
from benchmarks import inputs
from benchmarks.harness import Call, Options, Workload, compare, identical_to, installed, on_device
from benchmarks.inputs import Array

_SIZE = 10_000_000
_ROW_LENGTH = 1_000


def _peers(function: str, keys: Array) -> dict[str, Call]:
    """Return each installed library's closest call to one of the standard's functions."""
    peers: dict[str, Call] = {"NumPy": partial(getattr(np, function), keys)}
    if (torch := installed("torch")) and function != "unique_all":
        in_torch = {
            "sort": torch.sort,
            "argsort": torch.argsort,
            "unique_values": torch.unique,
            "unique_counts": partial(torch.unique, return_counts=True),
            "unique_inverse": partial(torch.unique, return_inverse=True),
        }
        peers["PyTorch"] = partial(in_torch[function], torch.from_numpy(keys))
    if pandas := installed("pandas"):
        in_pandas = {
            "unique_values": pandas.unique,
            "unique_counts": lambda keys: pandas.Series(keys, copy=False).value_counts(sort=False),
            "unique_inverse": pandas.factorize,
        }
        if function in in_pandas:
            peers["pandas"] = partial(in_pandas[function], keys)
    return peers


def _check(function: str, keys: Array) -> Callable[[Any], None]:
    if function == "sort":
        return inputs.sorted_from(keys)
    if function == "argsort":
        return inputs.stable_order_of(keys)
    if function == "unique_values":
        return identical_to(np.unique_counts(keys).values)
    return identical_to(tuple(getattr(np, function)(keys)))


def _workloads(size: int, options: Options) -> Iterator[Workload]:
    length = min(size, _ROW_LENGTH)
    data: dict[str, Callable[[], Array]] = {
        "float32, normal": lambda: inputs.random(size, np.float32),
        "int64, uniform": lambda: inputs.random(size, np.int64),
        "float32, rows of 1,000": lambda: inputs.random(size - size % length, np.float32).reshape(
            -1, length
        ),
        "int64, 1,000 distinct": lambda: inputs.few_distinct(size, np.int64, 1_000),
        "int32, nearly all distinct": lambda: inputs.random(size, np.int32),
    }
    for function, description, opencl_target, cpu_target in [
        ("sort", "float32, normal", 2.2, 1.7),
        ("sort", "int64, uniform", 1.7, 1.4),
        ("argsort", "float32, normal", 8, 4.5),
        ("argsort", "int64, uniform", 2.5, 1.7),
        ("sort", "float32, rows of 1,000", 1.2, 1.4),
        ("unique_counts", "int64, 1,000 distinct", 5, 1.5),
        ("unique_inverse", "int64, 1,000 distinct", 4, 1.5),
        ("unique_values", "int32, nearly all distinct", 4, 3),
        ("unique_all", "int32, nearly all distinct", 6, 4),
    ]:
        if options.wants(name := f"`{function}` {description}"):
            keys = data[description]()
            yield Workload(
                name,
                ours=on_device(getattr(xp, function), keys),
                peers=_peers(function, keys),
                check=_check(function, keys),
                targets={"opencl": opencl_target, "cpu": cpu_target},
            )


def report(options: Options) -> None:
    size = options.size or _SIZE
    print(f"{size:,} elements.\n")
    compare(_workloads(size, options), options)
