"""Checks of a timed result, which has been turned into a NumPy array or a tuple of them."""

from collections.abc import Callable
from typing import Any

import numpy as np

from benchmarks.inputs import Array

Check = Callable[[Any], None]
"""Raises AssertionError if given a wrong result."""


def _wanting(expected: Any, is_right: Callable[[Any], Any]) -> Check:
    def check(result: Any) -> None:
        if not is_right(result):
            raise AssertionError(f"wrong result: {result!r} instead of {expected!r}")

    return check


def satisfying(is_right: Callable[[Any], Any]) -> Check:
    return _wanting("one that passes the check", is_right)


def each(*checks: Check) -> Check:
    """Want a tuple whose parts pass these in turn. Any other result is a single part."""

    def check(result: Any) -> None:
        parts = result if isinstance(result, tuple) else (result,)
        for check_part, part in zip(checks, parts, strict=True):
            check_part(part)

    return check


def same_bits(a: Any, b: Any) -> bool:
    if isinstance(b, tuple):
        return len(a) == len(b) and all(map(same_bits, a, b))
    return (a.dtype, a.shape) == (b.dtype, b.shape) and np.array_equal(_words(a), _words(b))


def _words(array: Array) -> Array:
    return np.ascontiguousarray(array).view(f"u{min(array.itemsize, 8)}")


def identical_to(expected: Any) -> Check:
    """Want the bits of an array, or of a tuple of arrays."""
    return _wanting(expected, lambda result: same_bits(result, expected))


def equal_to(expected: Array) -> Check:
    """Want the dtype and values of an array without NaNs. The two zeros are equal."""
    return _wanting(expected, lambda r: r.dtype == expected.dtype and np.array_equal(r, expected))


def close_to(expected: Any, tolerance: float) -> Check:
    """Allow errors relative to each element, or to a typical one."""
    expected = np.asarray(expected)
    typical = float(np.abs(np.nan_to_num(expected.ravel()[:10_000], posinf=0, neginf=0)).mean())

    def is_close(result: Array) -> bool:
        return result.shape == expected.shape and np.allclose(
            result, expected, tolerance, tolerance * typical, equal_nan=True
        )

    return _wanting(expected, is_close)


def within(expected: Array, error: float) -> Check:
    """Allow one absolute error everywhere."""
    return _wanting(
        expected, lambda r: r.shape == expected.shape and np.abs(r - expected).max() <= error
    )


def sorted_from(keys: Array) -> Check:
    """Want `keys`, which have no NaN, with each row sorted."""
    return equal_to(np.sort(keys))


def stable_order_of(keys: Array) -> Check:
    """Want the stable sorting order of 1-D `keys` without NaNs."""

    def check(order: Array) -> None:
        ordered = keys[order]
        # Strictly ascending (key, position) pairs cannot repeat a position.
        ties_kept = (ordered[1:] == ordered[:-1]) & (order[1:] > order[:-1])
        ascending = (ordered[1:] > ordered[:-1]) | ties_kept
        if order.shape != keys.shape or order.min() < 0 or not ascending.all():
            raise AssertionError(f"wrong result: {order!r} is not the stable order")

    return check


def any_order_of(keys: Array) -> Check:
    """Want a sorting order of 1-D `keys` without NaNs, with ties in any order."""

    def check(order: Array) -> None:
        ordered, taken = keys[order], np.zeros(keys.shape, bool)
        taken[order] = True
        if order.shape != keys.shape or not taken.all() or (ordered[1:] < ordered[:-1]).any():
            raise AssertionError(f"wrong result: {order!r} is not a sorting order")

    return check


def same_groups_as(expected: Any) -> Check:
    """Want the result of one of NumPy's `unique_*`, with values in any order, in any dtypes."""
    if not isinstance(expected, tuple):
        return _wanting(expected, lambda values: np.array_equal(np.sort(values), expected))
    fields = expected._fields

    def has_same_groups(parts: tuple[Array, ...]) -> bool:
        if [part.shape for part in parts] != [part.shape for part in expected]:
            return False
        values = parts[0]
        order = np.argsort(values) if (values[1:] < values[:-1]).any() else slice(None)
        return all(
            np.array_equal(values[part], expected[0][want])
            if field == "inverse_indices"
            else np.array_equal(part[order], want)
            for field, part, want in zip(fields, parts, expected, strict=True)
        )

    return _wanting(expected, has_same_groups)
