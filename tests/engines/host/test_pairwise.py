import numpy as np
import pytest

from devarray._engines.host.pairwise import FAN_IN, reduce_as_tree


@pytest.mark.parametrize("axis", [0, 1])
def test_a_tree_of_any_length_takes_every_term_once(axis):
    for length in range(1, 5 * FAN_IN):
        terms = np.moveaxis(np.arange(1.0, 3 * length + 1).reshape(length, 3), 0, axis).copy()
        sums = reduce_as_tree(np.add, terms, (axis,))
        np.testing.assert_array_equal(sums, terms.sum(axis, keepdims=True), strict=True)
