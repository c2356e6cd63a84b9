"""Running one job in each installed library.

Each gets its own copy of the inputs, in its own format, as our devices do, so that none pays for a
conversion or warms the cache for another.
"""

import importlib
import importlib.util
from collections.abc import Callable, Mapping
from functools import cache, partial
from types import ModuleType
from typing import Any

import numpy as np

import devarray as xp
from benchmarks.harness import Contender
from benchmarks.inputs import Array

Peers = dict[str, Contender]
Program = Callable[..., Any]
"""Takes a namespace that follows the array API standard, then arrays."""


def installed(name: str) -> ModuleType | None:
    """Import a peer library, if it is there."""
    return importlib.import_module(name) if importlib.util.find_spec(name) else None


def in_numpy(program: Program, *arrays: Array) -> Peers:
    return {"NumPy": Contender(partial(program, np, *map(np.copy, arrays)))}


def bare_copy(array: Array) -> Peers:
    """Copy into memory that was allocated beforehand."""
    source, target = np.copy(array), np.zeros_like(array)
    return {"`np.copyto`": Contender(lambda: (np.copyto(target, source), target)[1])}


def in_torch(program: Program, *arrays: Array, namespace: str = "array_api_compat.torch") -> Peers:
    if not (torch := installed("torch")):
        return {}
    tensors = [torch.from_numpy(np.copy(array)) for array in arrays]
    return {"PyTorch": Contender(partial(program, installed(namespace), *tensors))}


def in_pandas(program: Program, *arrays: Array) -> Peers:
    """`program` gets `pandas` and a Series for each array."""
    if not (pandas := installed("pandas")):
        return {}
    series = [pandas.Series(np.copy(array), copy=False) for array in arrays]
    return {"pandas": Contender(partial(program, pandas, *series))}


def in_jax(program: Program, *arrays: Array) -> Peers:
    if not (jax := installed("jax")):
        return {}
    compiled = jax.jit(partial(program, jax.numpy))
    placed = [jax.device_put(np.copy(array)) for array in arrays]
    return {"jax.jit": Contender(lambda: compiled(*placed).block_until_ready())}


def in_numexpr(text: str, **arrays: Any) -> Peers:
    if not (numexpr := installed("numexpr")):
        return {}
    own = {name: np.copy(array) for name, array in arrays.items()}
    return {"numexpr": Contender(partial(numexpr.evaluate, text, own))}


def as_they_are(*columns: Array) -> Any:
    return columns if len(columns) > 1 else columns[0]


def in_polars(
    query: Program, columns: Mapping[str, Array], assemble: Callable[..., Any] = as_they_are
) -> Peers:
    """Run a query in both engines, since either may be the faster.

    `query` takes `polars` and a lazy frame, and returns a lazy frame, or a list of them to compute
    together. `assemble` takes all their columns, and returns the result in the form of ours.
    """
    if not (polars := installed("polars")):
        return {}

    def read(frames: list[Any]) -> Any:
        return assemble(*(column.to_numpy() for frame in frames for column in frame.get_columns()))

    def contender(engine: str) -> Contender:
        frame = polars.DataFrame({name: np.copy(column) for name, column in columns.items()})
        plans = query(polars, frame.lazy())
        if isinstance(plans, list):
            return Contender(lambda: polars.collect_all(plans, engine=engine), read)
        return Contender(lambda: [plans.collect(engine=engine)], read)

    return {f"Polars {engine}": contender(engine) for engine in ("in-memory", "streaming")}


def in_duckdb(
    sql: str,
    columns: Mapping[str, Array],
    assemble: Callable[..., Any] = as_they_are,
    **others: Mapping[str, Array],
) -> Peers:
    """Run a query of `t` and any `others`, tables in memory. `assemble` is as for `in_polars`."""
    if not (duckdb := installed("duckdb")):
        return {}
    import pyarrow

    def as_arrow(column: Array) -> Any:
        if column.ndim == 1:
            return column
        return pyarrow.FixedSizeListArray.from_arrays(column.ravel(), column.shape[1])

    def read(relation: Any) -> Any:
        return assemble(*(column.to_numpy() for column in relation.to_arrow_table().columns))

    connection = duckdb.connect()
    connection.execute("SET enable_progress_bar = false")
    for name, table in {"t": columns, **others}.items():
        connection.register("source", pyarrow.table({n: as_arrow(c) for n, c in table.items()}))
        connection.execute(f"CREATE TABLE {name} AS FROM source")
        connection.unregister("source")
    return {"DuckDB": Contender(lambda: connection.sql(sql).materialize(), read)}


def in_pyopencl(program: Program, *arrays: Array) -> Peers:
    """`program` gets `pyopencl` as its namespace, and arrays from a pool."""
    if (queue := opencl_queue()) is None:
        return {}
    import pyopencl.array
    import pyopencl.clmath
    import pyopencl.tools

    pool = pyopencl.tools.MemoryPool(pyopencl.tools.ImmediateAllocator(queue))
    placed = [pyopencl.array.to_device(queue, array, allocator=pool) for array in arrays]

    def call() -> Any:
        result = program(pyopencl, *placed)
        queue.finish()
        return result

    return {"pyopencl.array": Contender(call, lambda result: result.get())}


@cache
def opencl_queue() -> Any:
    """Return a queue on the device that devarray calls opencl:0, or None."""
    if not any(str(device) == "opencl:0" for device in xp.devices()):
        return None
    import pyopencl

    return pyopencl.CommandQueue(xp.memory.native(xp.Stream("opencl:0")).context)
