"""Sort and unique. Ours is stable and orders its unique values; a peer need do neither."""

from collections.abc import Callable, Iterator

import numpy as np

import devarray as xp
from benchmarks import checks, inputs
from benchmarks.harness import Options, Workload, on_device
from benchmarks.inputs import Array
from benchmarks.sort_peers import peers_for
from benchmarks.tables import compare

_SIZE = 10_000_000


def _checks(function: str, keys: Array) -> tuple[checks.Check, checks.Check | None]:
    """Return the check of our result, and that of a peer's if it is another."""
    if function == "sort":
        return checks.sorted_from(keys), None
    if function == "argsort":
        return checks.stable_order_of(keys), checks.any_order_of(keys)
    if function == "unique_values":
        expected = np.unique_counts(keys).values  # NumPy's unique_values is not in order
    else:
        expected = getattr(np, function)(keys)
    return checks.identical_to(expected), checks.same_groups_as(expected)


def _workloads(size: int, options: Options) -> Iterator[Workload]:
    data: dict[str, Callable[[], Array]] = {
        "float32, normal": lambda: inputs.random(size, np.float32),
        "int64, uniform": lambda: inputs.random(size, np.int64),
        "float32, rows of 1,000": lambda: inputs.as_rows(inputs.random(size, np.float32), 1_000),
        "int64, 1,000 distinct": lambda: inputs.few_distinct(size, np.int64, 1_000),
        "int64, 100,000 distinct": lambda: inputs.few_distinct(size, np.int64, 100_000),
        "int32, nearly all distinct": lambda: inputs.random(size, np.int32),
    }
    for function, description, opencl_target, cpu_target in [
        ("sort", "float32, normal", 2.5, 1.7),
        ("sort", "int64, uniform", 3.5, 2),
        ("argsort", "float32, normal", 11, 5),
        ("argsort", "int64, uniform", 5.5, 3),
        ("sort", "float32, rows of 1,000", 1.2, 1.4),
        ("unique_counts", "int64, 1,000 distinct", 6.5, 2),
        ("unique_counts", "int64, 100,000 distinct", 1.5, 1),
        ("unique_inverse", "int64, 1,000 distinct", 4, 1.5),
        ("unique_values", "int32, nearly all distinct", 4, 3),
        ("unique_all", "int32, nearly all distinct", 6, 4),
    ]:
        if options.wants(name := f"`{function}` {description}"):
            keys = data[description]()
            check, peer_check = _checks(function, keys)
            yield Workload(
                name,
                ours=on_device(getattr(xp, function), keys),
                peers=peers_for(function, keys),
                check=check,
                peer_check=peer_check,
                targets={"opencl": opencl_target, "cpu": cpu_target},
            )


def report(options: Options) -> None:
    size = options.size or _SIZE
    print(f"{size:,} elements.\n")
    compare(_workloads(size, options), options)
