"""A snapshot differs exactly when the value does."""

import numpy as np
import pytest

from hittable.fields.snapshot import snapshot


@pytest.mark.parametrize("other", [[1.0, 0.0], [True, 0.0], [1, -0.0], [1, 5e-324], (1, 0.0), [1, 0.0, 0.0]])
def test_lists_of_numbers_that_compile_differently(other):
    assert snapshot([1, 0.0]) != snapshot(other)


def test_equal_numbers_need_not_be_the_same_objects():
    assert snapshot([float("0.5")] * 2) == snapshot([float("0.5"), float("0.5")])


@pytest.mark.parametrize("dtype", ["f4", "?", "M8[s]"])
def test_an_array_counts_by_its_own_items_in_any_layout(dtype):
    view = (whole := np.zeros((4, 4), dtype))[::-1, ::2]
    before = snapshot(view)
    whole[0, 1] = 1
    assert snapshot(view) == before == snapshot(view.copy("F"))
    whole[0, 2] = 1
    assert snapshot(view) != before
