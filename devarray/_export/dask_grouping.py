"""`devarray.dask.group_by`, which builds trees of the tasks in `dask_partials`."""

from collections.abc import Callable
from functools import partial
from itertools import accumulate
from math import isnan, nan
from typing import Any

from dask.array.core import Array
from dask.core import flatten
from dask.highlevelgraph import HighLevelGraph
from dask.tokenize import tokenize

from devarray._api.creation import empty
from devarray._array import DeviceArray
from devarray._dispatch.checks import require_ndim
from devarray._export.dask_arrays import require_device_chunks
from devarray._export.dask_partials import (
    Mean,
    Reduction,
    Repeated,
    RowOfExtreme,
    Size,
    Spread,
    Summary,
)

_FAN_IN = 8  # summaries that one task merges
_COUNTS = Size("counts")
_MEASURE = "call compute_chunk_sizes() on the arrays"


class GroupBy:
    """Rows of Dask arrays grouped by their keys. See `group_by`.

    Its methods mean what those of `devarray.GroupBy` do. Each result is a lazy array of one chunk,
    of unknown length, with a row for each of `keys`.
    """

    def __init__(self, keys: Array | tuple[Array, ...], /) -> None:
        self._has_tuple = isinstance(keys, tuple)
        given = keys if isinstance(keys, tuple) else (keys,)
        if not given:
            raise ValueError("group_by: the tuple of keys is empty; give at least one array")
        for key in given:
            require_device_chunks("group_by", key, "a key")
            require_ndim("group_by", "a key", key.shape, 1)
        self._keys = [_chunked_as("group_by", given[0], key) for key in given]

    @property
    def keys(self) -> Array | tuple[Array, ...]:
        """Each group's key, ascending: a tuple of arrays if a tuple was given."""
        found = tuple(
            self._result(_COUNTS, None, f"key{n}", partial(_key, n)) for n in range(len(self._keys))
        )
        return found if self._has_tuple else found[0]

    @property
    def counts(self) -> Array:
        """The int64 number of rows in each group."""
        return self._result(_COUNTS, None, "result", _COUNTS.finish)

    def __repr__(self) -> str:
        first = self._keys[0]
        return f"<GroupBy: {first.npartitions} chunks on {first._meta.device}>"

    def count(self, values: Array, /) -> Array:
        """Return how many values are not NaN."""
        return self._reduce(Size("count"), values)

    def sum(self, values: Array, /, *, skipna: bool = False) -> Array:
        """Return sums."""
        return self._reduce(Repeated("sum", skipna), values)

    def prod(self, values: Array, /, *, skipna: bool = False) -> Array:
        """Return products."""
        return self._reduce(Repeated("prod", skipna), values)

    def mean(self, values: Array, /, *, skipna: bool = False) -> Array:
        """Return means."""
        return self._reduce(Mean("mean", skipna), values)

    def var(self, values: Array, /, *, correction: float = 0.0, skipna: bool = False) -> Array:
        """Return variances, or NaN unless the count exceeds `correction`."""
        return self._reduce(Spread("var", skipna, float(correction)), values)

    def std(self, values: Array, /, *, correction: float = 0.0, skipna: bool = False) -> Array:
        """Return standard deviations, the square roots of `var`."""
        return self._reduce(Spread("std", skipna, float(correction)), values)

    def min(self, values: Array, /, *, skipna: bool = False) -> Array:
        """Return the smallest values."""
        return self._reduce(Repeated("min", skipna), values)

    def max(self, values: Array, /, *, skipna: bool = False) -> Array:
        """Return the largest values."""
        return self._reduce(Repeated("max", skipna), values)

    def argmin(self, values: Array, /, *, skipna: bool = False) -> Array:
        """Return the row, in the whole array, of the first smallest value."""
        return self._reduce(RowOfExtreme("argmin", skipna), values)

    def argmax(self, values: Array, /, *, skipna: bool = False) -> Array:
        """Return the row, in the whole array, of the first largest value."""
        return self._reduce(RowOfExtreme("argmax", skipna), values)

    def first(self, values: Array, /, *, skipna: bool = False) -> Array:
        """Return the value of each group's first row."""
        return self._reduce(Repeated("first", skipna), values)

    def last(self, values: Array, /, *, skipna: bool = False) -> Array:
        """Return the value of each group's last row."""
        return self._reduce(Repeated("last", skipna), values)

    def any(self, values: Array, /, *, skipna: bool = False) -> Array:
        """Tell whether any value is not zero."""
        return self._reduce(Repeated("any", skipna), values)

    def all(self, values: Array, /, *, skipna: bool = False) -> Array:
        """Tell whether no value is zero."""
        return self._reduce(Repeated("all", skipna), values)

    def _reduce(self, reduction: Reduction, values: Array) -> Array:
        function, first = f"GroupBy.{reduction.method}", self._keys[0]
        require_device_chunks(function, values, "values")
        if isinstance(reduction, RowOfExtreme) and isnan(first.size):
            raise ValueError(f"{function}: the keys have chunks of unknown size; {_MEASURE}")
        return self._result(
            reduction, _chunked_as(function, first, values), "result", reduction.finish
        )

    def _result(
        self,
        reduction: Reduction,
        values: Array | None,
        field: str,
        finish: Callable[[Summary], DeviceArray],
    ) -> Array:
        # A trial on no rows finds the dtype, and raises now what the tasks would raise later.
        trial = reduction.summarise(list(map(_no_rows, self._keys)), _no_rows(values), 0)
        meta = finish(trial)
        tree = f"group-by-{reduction.method}-{tokenize(self._keys, values, vars(reduction))}"
        tasks, root = self._tree(tree, reduction, values)
        sources = self._keys if values is None else [*self._keys, values]
        graph = HighLevelGraph.from_collections(tree, tasks, dependencies=sources)
        name = f"{field}-{tree}"
        last = {(name, *[0] * meta.ndim): (finish, root)}
        graph = HighLevelGraph({**graph.layers, name: last}, {**graph.dependencies, name: {tree}})
        return Array(graph, name, ((nan,), *((n,) for n in meta.shape[1:])), meta=meta)

    def _tree(self, name: str, reduction: Reduction, values: Array | None) -> tuple[Any, Any]:
        """Return tasks that summarise each chunk and merge the summaries, and the last's key."""
        lengths = self._keys[0].chunks[0]
        chunks = [None] * len(lengths) if values is None else flatten(values.__dask_keys__())
        tasks: dict[Any, Any] = {}
        for n, (chunk, start) in enumerate(
            zip(chunks, accumulate(lengths, initial=0), strict=False)
        ):
            keys = [(key.name, n) for key in self._keys]
            tasks[name, 0, n] = (reduction.summarise, keys, chunk, start)
        level, depth = list(tasks), 0
        while len(level) > 1:
            batches = [level[n : n + _FAN_IN] for n in range(0, len(level), _FAN_IN)]
            depth += 1
            level = [(name, depth, n) for n in range(len(batches))]
            tasks |= {
                key: (reduction.merge, batch) for key, batch in zip(level, batches, strict=True)
            }
        return tasks, level[0]


def _key(number: int, summary: Summary) -> DeviceArray:
    return summary.keys[number]


def _no_rows(x: Array | None) -> Any:
    return None if x is None else empty((0, *x.shape[1:]), dtype=x.dtype, device=x._meta.device)


def _chunked_as(function: str, keys: Array, x: Array) -> Array:
    """Return `x` with whole rows, and with the rows of each chunk of `keys` in one chunk."""
    if x._meta.device != keys._meta.device:
        raise ValueError(
            f"{function}: the arrays are on {keys._meta.device} and {x._meta.device}; "
            "move one with devarray.dask.to_device()"
        )
    is_unknown = x.ndim and (isnan(keys.size) or isnan(x.size))
    if is_unknown and (x.numblocks[0] != keys.npartitions or any(map(isnan, x.shape[1:]))):
        raise ValueError(f"{function}: chunks of unknown size do not match the keys'; {_MEASURE}")
    if not is_unknown and x.shape[:1] != keys.shape:
        raise ValueError(
            f"{function}: an array has shape {x.shape}, but the keys have {keys.size} rows"
        )
    wanted = dict.fromkeys(range(1, x.ndim), -1) | ({} if is_unknown else {0: keys.chunks[0]})
    return x.rechunk(wanted, method="tasks") if wanted else x


def group_by(keys: Array | tuple[Array, ...], /) -> GroupBy:
    """Group rows by a 1-D Dask array of keys, or by a tuple of them, as `devarray.group_by` does.

    Each chunk is reduced on its worker's device, and only its groups' partial results travel.
    """
    return GroupBy(keys)
