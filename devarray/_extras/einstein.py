"""`einsum`, as a sequence of matrix products."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import combinations
from math import prod
from typing import Any, NamedTuple

import numpy as np

from devarray._api import statistics
from devarray._api.data_types import astype
from devarray._api.elementwise import add
from devarray._api.linear_algebra import matmul
from devarray._api.manipulation import concat, permute_dims, reshape
from devarray._array import DeviceArray, as_result
from devarray._array.device_dtypes import device_dtype
from devarray._core.memory.view import View
from devarray._core.ops.dtypes import DTypeLike
from devarray._core.ops.expression import term
from devarray._dispatch.checks import CASTINGS, as_integer, check_shape, require_choice
from devarray._dispatch.compute import compute, reduce
from devarray._dispatch.halves import rounded_to, unrounded
from devarray._dispatch.operands import as_arrays, promote
from devarray._extras.rows import row_major

_LETTERS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
_SUBSCRIPT = r"([A-Za-z]*)(\.\.\.)?([A-Za-z]*)"
_LEAST_ALLOWANCE = 1 << 22  # elements that an intermediate may have, however small the operands

Labels = tuple[str, ...]  # letters; and for an ellipsis, ".1" for its last axis, ".2" before that


class _Factor(NamedTuple):
    array: DeviceArray
    labels: Labels  # distinct


def einsum(
    *operands: Any, dtype: DTypeLike | None = None, casting: Any = "safe", optimize: Any = False
) -> DeviceArray:
    """Return sums of products, given NumPy's subscripts or its lists of axis numbers.

    Operands are always multiplied in pairs, the pair with the smallest result first, unless
    `optimize` is "optimal" or a path from `einsum_path`. An operand that is only transposed, or
    whose diagonal is taken, gives a view.
    """
    subscripts, given = separate(operands)
    require_choice("einsum", "casting", casting, CASTINGS)
    arrays = as_arrays("einsum", **{f"operand {n}": x for n, x in enumerate(given)})
    device = arrays[0]._device
    dtype = device_dtype("einsum", device, dtype, promote("einsum", device, *arrays))
    for x in arrays:
        if x.dtype != dtype != promote("einsum", device, x, dtype) and not np.can_cast(
            x.dtype, dtype, casting
        ):
            raise TypeError(f"einsum: {x.dtype} cannot become {dtype} with casting={casting!r}")
    inputs, output = _parse(subscripts, arrays)
    extents = _extents(inputs, arrays)
    converted = (astype(x, dtype, copy=False) for x in arrays)
    factors = [
        _factor(unrounded(x) if arrays[1:] else x, labels, extents)
        for x, labels in zip(converted, inputs, strict=True)
    ]
    path: list[Sequence[int]] = [range(len(factors))]
    if optimize not in (False, True, None, "greedy"):
        path = planned((subscripts, *arrays), optimize)[0][1:]
    result = _evaluate(factors, path, output, extents)
    if len(arrays) == 1 and result._view.storage is arrays[0]._view.storage:
        return result if result.ndim else result[()]
    return as_result(row_major(rounded_to(result, dtype)))


def planned(operands: Sequence[Any], optimize: Any) -> tuple[list[Any], str]:
    """Return NumPy's path and its report, for arrays of these shapes."""
    stand_ins = [np.broadcast_to(0, x.shape) if isinstance(x, DeviceArray) else x for x in operands]
    return np.einsum_path(*stand_ins, optimize=optimize)


def separate(operands: Sequence[Any]) -> tuple[str, Sequence[Any]]:
    """Return the subscripts, as a string, and the arrays."""
    if len(operands) < 2:
        raise ValueError("einsum: give subscripts and at least one array")
    if isinstance(operands[0], str):
        return operands[0].replace(" ", ""), operands[1:]
    subscripts = ",".join(map(_spelled, operands[1::2]))
    if len(operands) % 2:
        return f"{subscripts}->{_spelled(operands[-1])}", operands[:-1:2]
    return subscripts, operands[::2]


def _spelled(numbers: Sequence[Any]) -> str:
    if not all(
        n is ... or 0 <= as_integer("einsum", "an axis", n) < len(_LETTERS) for n in numbers
    ):
        raise ValueError(
            f"einsum: the axis numbers {numbers} must be from 0 to {len(_LETTERS) - 1}"
        )
    return "".join("..." if n is ... else _LETTERS[n] for n in numbers)


def _parse(subscripts: str, arrays: list[DeviceArray]) -> tuple[list[Labels], Labels]:
    left, arrow, right = subscripts.partition("->")
    terms = left.split(",")
    if len(terms) != len(arrays):
        raise ValueError(f"einsum: {subscripts!r} names {len(terms)} operands, not {len(arrays)}")
    inputs = []
    for text, x in zip(terms, arrays, strict=True):
        inputs.append(_labels(text, x.ndim - len(text.replace("...", ""))))
        if len(inputs[-1]) != x.ndim:
            raise ValueError(f"einsum: {text!r} does not fit an operand of shape {x.shape}")
    uses = Counter(label for labels in inputs for label in labels)
    unnamed = {label for label in uses if label[0] == "."}
    if not arrow:
        right = "..." + "".join(sorted(k for k in uses.keys() - unnamed if uses[k] == 1))
    output = _labels(right, len(unnamed))
    if len(set(output)) < len(output) or not unnamed <= set(output) <= uses.keys():
        raise ValueError(
            f"einsum: the output of {subscripts!r} must use only the operands' letters, once "
            "each, and ... if they do"
        )
    return inputs, output


def _labels(text: str, unnamed: int) -> Labels:
    if (match := re.fullmatch(_SUBSCRIPT, text)) is None:
        raise ValueError(f"einsum: {text!r} must be letters, with at most one ...")
    middle = [f".{n}" for n in range(unnamed, 0, -1)] if match[2] else []
    return (*match[1], *middle, *match[3])


def _extents(inputs: list[Labels], arrays: list[DeviceArray]) -> dict[str, int]:
    extents: dict[str, int] = {}
    for labels, x in zip(inputs, arrays, strict=True):
        own = dict(zip(labels, x.shape, strict=True))
        for label, extent in zip(labels, x.shape, strict=True):
            if extents.get(label, 1) == 1:
                extents[label] = own[label]
            if extent != own[label] or extent not in (1, extents[label]):
                name = "..." if label[0] == "." else label
                raise ValueError(f"einsum: {name} has both lengths {extents[label]} and {extent}")
    return extents


def _factor(x: DeviceArray, labels: Labels, extents: dict[str, int]) -> _Factor:
    """Take the diagonal of repeated labels, and drop the axes that broadcast."""
    view = x._view
    strides: dict[str, int] = {}
    for label, extent, stride in zip(labels, view.shape, view.strides, strict=True):
        if extent == extents[label]:
            strides[label] = strides.get(label, 0) + stride
    shape = tuple(extents[label] for label in strides)
    return _Factor(x._derive(view.restride(shape, tuple(strides.values()))), tuple(strides))


def _evaluate(
    factors: list[_Factor], path: Sequence[Sequence[int]], output: Labels, extents: dict[str, int]
) -> DeviceArray:
    """Contract the factors. If an intermediate would dwarf them, do half an axis at a time."""
    factors = [
        _summed(f, _needed([g.labels for g in factors], [n], output)) for n, f in enumerate(factors)
    ]
    steps = _steps([f.labels for f in factors], path, output, extents)
    largest = max((kept for _, _, kept in steps), key=lambda kept: _size(kept, extents), default=())
    allowed = max(_LEAST_ALLOWANCE, _size(output, extents), *(f.array.size for f in factors))
    if _size(largest, extents) > allowed:
        label = max(sorted(largest), key=extents.__getitem__)
        middle = extents[label] // 2
        halves = [
            _evaluate(
                [_cut(f, label, part) for f in factors], path, output, extents | {label: len(part)}
            )
            for part in (range(middle), range(middle, extents[label]))
        ]
        return concat(halves, axis=output.index(label)) if label in output else add(*halves)
    remaining = dict(enumerate(factors))
    del factors
    for first, second, kept in steps:
        remaining[first] = _contract(remaining[first], remaining.pop(second), kept, extents)
    (result,) = remaining.values()
    return _grouped(result, [(label,) for label in output], extents)


def _cut(factor: _Factor, label: str, part: range) -> _Factor:
    x, labels = factor
    if label in labels:
        x = x._derive(x._view.slice(labels.index(label), part.start, part.stop))
    return _Factor(x, labels)


def _steps(
    inputs: list[Labels], path: Sequence[Sequence[int]], output: Labels, extents: dict[str, int]
) -> list[tuple[int, int, set[str]]]:
    """Return pairs of factors to multiply, with the labels of the product that replaces the first.

    Each entry of `path` has places in a list of factors, whose product goes to the end of it.
    """
    labels: list[Collection[str]] = [*inputs]
    queue, steps = list(range(len(inputs))), []

    def kept(pair: tuple[int, int]) -> set[str]:
        return {*labels[pair[0]], *labels[pair[1]]} & _needed(labels, pair, output)

    for places in path:
        group = [queue[place] for place in places]
        queue = [n for n in queue if n not in group]
        while len(group) > 1:
            first, second = pair = min(
                combinations(group, 2), key=lambda p: _size(kept(p), extents)
            )
            steps.append((first, second, kept(pair)))
            labels[first], labels[second] = steps[-1][2], ()
            group.remove(second)
        queue += group
    return steps


def _size(labels: Collection[str], extents: dict[str, int]) -> int:
    return prod(extents[label] for label in labels)


def _needed(inputs: Sequence[Collection[str]], used: Sequence[int], output: Labels) -> set[str]:
    """Return the labels that matter to the output, or to the factors that are not being used."""
    return set(output).union(*(labels for n, labels in enumerate(inputs) if n not in used))


def _summed(factor: _Factor, needed: set[str]) -> _Factor:
    x, labels = factor
    if axes := tuple(axis for axis, label in enumerate(labels) if label not in needed):
        x = statistics.sum(x, axis=axes, dtype=x.dtype)
    return _Factor(x, tuple(label for label in labels if label in needed))


def _contract(a: _Factor, b: _Factor, needed: set[str], extents: dict[str, int]) -> _Factor:
    batch = tuple(label for label in a.labels if label in b.labels and label in needed)
    inner = tuple(label for label in a.labels if label in b.labels and label not in needed)
    rows = tuple(label for label in a.labels if label not in b.labels)
    columns = tuple(label for label in b.labels if label not in a.labels)
    labels = batch + rows + columns
    shape = check_shape("einsum", tuple(extents[label] for label in labels), a.array.dtype)
    if inner and (rows or columns):
        left = _grouped(a, [batch, rows, inner], extents)
        right = _grouped(b, [batch, inner, columns], extents)
        return _Factor(reshape(matmul(left, right), shape), labels)
    # No element is used twice in a sum, so one pass is as good, and it takes any layout.
    every, device = labels + inner, a.array._device
    terms = term("multiply", _spread(a, every, extents), _spread(b, every, extents))
    if not inner:
        return _Factor(compute(device, terms, shape), labels)
    full = tuple(extents[label] for label in every)
    return _Factor(reduce(device, "sum", terms, full, range(len(labels), len(every))), labels)


def _spread(factor: _Factor, labels: Labels, extents: dict[str, int]) -> View:
    """Return the factor with an axis for each of `labels`, broadcast along those that it lacks."""
    view = factor.array._view
    strides = dict(zip(factor.labels, view.strides, strict=True))
    return view.restride(
        tuple(extents[k] for k in labels), tuple(strides.get(k, 0) for k in labels)
    )


def _grouped(factor: _Factor, groups: list[Labels], extents: dict[str, int]) -> DeviceArray:
    """Return the factor with one axis for each group of its labels."""
    order = tuple(factor.labels.index(label) for group in groups for label in group)
    return reshape(permute_dims(factor.array, order), [_size(group, extents) for group in groups])
