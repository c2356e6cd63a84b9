"""`nditer`. NumPy walks stand-ins that have the operands' layouts, and we follow on the device."""

from collections.abc import Iterator, Sequence
from copy import copy
from typing import Any, NamedTuple, Self

import numpy as np

from devarray._array import DeviceArray, wrap
from devarray._core.memory import layout
from devarray._core.ops.dtypes import HostArray
from devarray._dispatch.operands import promote
from devarray._extras.unsupported import UnsupportedError
from devarray._numpy.arguments import require_casting_rule
from devarray._numpy.convention import as_array_like, as_target, numpy_function
from devarray._numpy.creation import asarray
from devarray._numpy.filling import empty
from devarray._numpy.numeric_dtypes import numeric_dtype
from devarray._runtime.settings import get_default_device

__all__ = ["nditer", "nested_iters"]

# Operands are converted whole, beforehand, which does the work of these.
_ABOUT_BUFFERS = {
    "buffered",
    "delay_bufalloc",
    "grow_inner",
    "common_dtype",
    "copy",
    "updateifcopy",
}
_REFUSED = {"copy_if_overlap", "contig", "arraymask", "writemasked"}
_FORWARDED = (
    "index", "multi_index", "iterindex", "iterrange", "finished", "itersize", "shape", "ndim",
    "nop", "has_index", "has_multi_index", "has_delayed_bufalloc", "iterationneedsapi",
    "iternext", "reset", "remove_axis", "remove_multi_index", "enable_external_loop",
)  # fmt: skip


class _Operands(NamedTuple):
    arrays: list[Any]  # None where one is still to be allocated
    dtypes: list[Any]
    stand_ins: list[HostArray | None]
    flags: list[str]
    op_flags: list[list[str]]
    write_backs: list[tuple[DeviceArray, DeviceArray]]  # each an operand, and its converted copy


def _stand_in(x: DeviceArray) -> HostArray:
    """Return an array of bytes in the layout of `x`. Nothing touches them, so they cost nothing."""
    low, high = layout.reach(x.shape, x._view.strides) if x.size else (0, 0)
    host: HostArray = np.ndarray(x.shape, "B", np.empty(high - low + 1, "B"), -low, x._view.strides)
    host.flags.writeable = x._writable
    return host


@numpy_function
def _prepared(op: Any, flags: Any, op_flags: Any, op_dtypes: Any, casting: Any) -> _Operands:
    function, device = "nditer", get_default_device()
    given = op if isinstance(op, (list, tuple)) else [op]
    arrays = [None if x is None else as_array_like(function, device, x) for x in given]
    if not op_flags:
        op_flags = [["writeonly", "allocate"] if x is None else ["readonly"] for x in arrays]
    elif isinstance(op_flags[0], str):
        op_flags = [op_flags] * len(arrays)
    if not isinstance(op_dtypes, (list, tuple)):
        op_dtypes = [op_dtypes] * len(arrays)
    if not len(op_flags) == len(op_dtypes) == len(arrays):
        raise ValueError(f"{function}: op_flags and op_dtypes need an entry for each operand")
    for x, own in zip(given, op_flags, strict=True):
        if x is not None and {"readwrite", "writeonly"}.intersection(own):
            as_target(function, device, x)  # a write to an upload would be lost
    flags = list(flags or ())
    if refused := _REFUSED.intersection(flags + [flag for own in op_flags for flag in own]):
        raise UnsupportedError(f"{function}: the flag {min(refused)!r} is not supported")

    dtypes: list[Any] = [
        getattr(x, "dtype", None) if asked is None else numeric_dtype(function, device, asked)
        for x, asked in zip(arrays, op_dtypes, strict=True)
    ]
    common = promote(function, device, *[dtype for dtype in dtypes if dtype is not None])
    dtypes = [common if dtype is None or "common_dtype" in flags else dtype for dtype in dtypes]
    write_backs = []
    for number, (x, dtype, own) in enumerate(zip(arrays, dtypes, op_flags, strict=True)):
        if x is not None and x.dtype != dtype:
            require_casting_rule(function, x.dtype, dtype, casting)
            arrays[number] = converted = asarray(x, dtype)
            if "readonly" in own:
                continue
            if "updateifcopy" not in own:
                raise UnsupportedError(
                    f"{function}: writing {x.dtype} as {dtype} is not supported "
                    "without the flag 'updateifcopy'"
                )
            require_casting_rule(function, dtype, x.dtype, casting)
            write_backs.append((x, converted))
    stand_ins = [None if x is None else _stand_in(x) for x in arrays]
    flags, *op_flags = ([f for f in some if f not in _ABOUT_BUFFERS] for some in (flags, *op_flags))
    return _Operands(arrays, dtypes, stand_ins, flags, op_flags, write_backs)


def _completed(operands: _Operands, walk: Any) -> tuple[DeviceArray, ...]:
    """Return the arrays, with a new one in NumPy's layout for each that it allocated."""
    device = next((x._device for x in operands.arrays if x is not None), None)
    arrays = []
    for x, dtype, stand_in in zip(operands.arrays, operands.dtypes, walk.operands, strict=True):
        if x is None:
            flat = empty(stand_in.size, dtype, device=device)
            x = flat._derive(flat._view.restride(stand_in.shape, stand_in.strides))
        arrays.append(x)
    return tuple(arrays)


class nditer:
    """An iterator over views of each element, or each run, of some arrays broadcast together.

    Each step costs a call to the device, so prefer operations on whole arrays.
    """

    _walk: Any
    _write_backs: list[tuple[DeviceArray, DeviceArray]]
    operands: tuple[DeviceArray, ...]

    def __init__(
        self,
        op: Any,
        flags: Sequence[str] | None = None,
        op_flags: Any = None,
        op_dtypes: Any = None,
        order: Any = "K",
        casting: Any = "safe",
        op_axes: Any = None,
        itershape: Any = None,
        buffersize: int = 0,
    ) -> None:
        ready = _prepared(op, flags, op_flags, op_dtypes, casting)
        walk: Any = np.nditer
        self._walk = walk(
            ready.stand_ins, ready.flags, ready.op_flags, None, order, "no", op_axes, itershape
        )
        self.operands, self._write_backs = _completed(ready, self._walk), ready.write_backs

    @property
    def dtypes(self) -> tuple[Any, ...]:
        """The dtype of each operand."""
        return tuple(x.dtype for x in self.operands)

    @property
    def value(self) -> Any:
        """The current view of the only operand, or a tuple with one for each."""
        return self[0] if len(self) == 1 else self[:]

    def copy(self) -> Self:
        """Return an iterator that goes on from here by itself."""
        twin = copy(self)
        twin._walk = self._walk.copy()
        return twin

    def close(self) -> None:
        """End the iteration, and write converted copies back to their operands."""
        while self._write_backs:
            operand, converted = self._write_backs.pop()
            operand[...] = converted
        self._walk.close()

    def __getitem__(self, number: int | slice) -> Any:
        if isinstance(number, slice):
            return tuple(self[n] for n in range(len(self))[number])
        piece, x = self._walk[number], self.operands[number]
        shift = piece.ctypes.data - self._walk.operands[number].ctypes.data
        view = x._view.restride(piece.shape, piece.strides, shift)
        return wrap(x._device, view, piece.flags.writeable and not view.has_repeats)

    def __setitem__(self, number: int | slice, values: Any) -> None:
        if isinstance(number, slice):
            for view, value in zip(self[number], values, strict=True):
                view[...] = value
        else:
            self[number][...] = values

    def __getattr__(self, name: str) -> Any:
        if name not in _FORWARDED:
            raise AttributeError(f"nditer has no attribute {name!r}")
        return getattr(self._walk, name)

    def __setattr__(self, name: str, value: Any) -> None:
        if name in _FORWARDED:
            setattr(self._walk, name, value)
        else:
            super().__setattr__(name, value)

    def __len__(self) -> int:
        return len(self.operands)

    def __iter__(self) -> Iterator[Any]:
        return self

    def __next__(self) -> Any:
        next(self._walk)
        return self.value

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()


def nested_iters(
    op: Any,
    axes: Sequence[Sequence[int]],
    flags: Sequence[str] | None = None,
    op_flags: Any = None,
    op_dtypes: Any = None,
    order: Any = "K",
    casting: Any = "safe",
    buffersize: int = 0,
) -> tuple[nditer, ...]:
    """Return an `nditer` for each group of axes. Each starts again when the one before it steps."""
    ready = _prepared(op, flags, op_flags, op_dtypes, casting)
    nest: Any = np.nested_iters
    walks = nest(ready.stand_ins, axes, ready.flags, ready.op_flags, None, order)
    operands = _completed(ready, walks[0])
    iterators = tuple(object.__new__(nditer) for _ in walks)
    for iterator, walk in zip(iterators, walks, strict=True):
        iterator._walk, iterator.operands = walk, operands
        iterator._write_backs = ready.write_backs
    return iterators
