import math

import numpy as np
import pytest

import hittable as ht


def test_indices_are_clamped_and_give_python_numbers():
    table = ht.Table([[1, 2, 3], [4, 5, 6]])
    assert (table[1, 2], table[1][0], table[-1, 7], table[9][-9], table[0.9, math.inf]) == (6, 4, 3, 4, 3)
    assert type(table[0, 0]) is int
    assert (table.shape, len(table), [list(row) for row in table]) == ((2, 3), 2, [[1, 2, 3], [4, 5, 6]])


@pytest.mark.parametrize(
    ("given", "kept"),
    [("u1", "u1"), ("u2", "u2"), (">u2", "u2"), ("i1", "i4"), ("i8", "i4"), ("?", "i4"), ("f8", "f4")],
)
def test_a_table_is_a_narrow_contiguous_read_only_copy(given, kept):
    source = np.ones((2, 3), given).T
    array = np.asarray(ht.Table(source))
    source[:] = 0
    assert (array.dtype, array.flags.c_contiguous, array.flags.writeable, array.sum()) == (kept, True, False, 6)


@pytest.mark.parametrize("values", [3, [], ["a"], [[1], [1, 2]], [1, math.nan], [2**31]])
def test_bad_tables_are_refused(values):
    with pytest.raises(ht.HittableError, match="table"):
        ht.Table(values)
