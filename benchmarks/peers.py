"""Running one array program in each installed library.

Each gets its own copy of the inputs, as our devices do, so that none warms the cache for another.
"""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np

import devarray as xp
from benchmarks.harness import Call, installed

Program = Callable[..., Any]
"""Takes a namespace that follows the array API standard, then arrays."""


def in_numpy(program: Program, *arrays: Any) -> dict[str, Call]:
    return {"NumPy": partial(program, np, *arrays)}


def in_torch(program: Program, *arrays: Any) -> dict[str, Call]:
    if not (torch := installed("torch")):
        return {}
    namespace = installed("array_api_compat.torch")
    return {"PyTorch": partial(program, namespace, *map(torch.from_numpy, map(np.copy, arrays)))}


def in_jax(program: Program, *arrays: Any) -> dict[str, Call]:
    if not (jax := installed("jax")):
        return {}
    compiled = jax.jit(partial(program, jax.numpy))
    placed = [jax.device_put(array) for array in arrays]
    compiled(*placed).block_until_ready()
    return {"jax.jit": lambda: compiled(*placed).block_until_ready()}


def in_numexpr(text: str, **arrays: Any) -> dict[str, Call]:
    numexpr = installed("numexpr")
    own = {name: np.copy(array) for name, array in arrays.items()}
    return {"numexpr": partial(numexpr.evaluate, text, own)} if numexpr else {}


def in_pyopencl(program: Program, *arrays: Any) -> dict[str, Call]:
    """`program` gets `pyopencl` as its namespace, and arrays from a pool."""
    if (queue := opencl_queue()) is None:
        return {}
    import pyopencl.array
    import pyopencl.clmath
    import pyopencl.tools

    pool = pyopencl.tools.MemoryPool(pyopencl.tools.ImmediateAllocator(queue))
    placed = [pyopencl.array.to_device(queue, array, allocator=pool) for array in arrays]

    def call() -> None:
        program(pyopencl, *placed)
        queue.finish()

    call()
    return {"pyopencl.array": call}


@cache
def opencl_queue() -> Any:
    """Return a queue on the device that devarray calls opencl:0, or None."""
    if not any(str(device) == "opencl:0" for device in xp.devices()):
        return None
    import pyopencl

    return pyopencl.CommandQueue(xp.memory.native(xp.Stream("opencl:0")).context)
