"""Random programs, compiled and in CPython. A longer run is `check_integers(seed)` for more seeds."""

import re
import warnings

import numpy as np
import pytest
from compiler.harness import N, X, Y, agree, cell, compiled, compiled_with_faults
from compiler.integer_programs import integer_program
from compiler.programs import program

from hittable.errors import CompileError

_random = np.random.default_rng(3)
_EDGES = [0, 1, -1, 255, 46341, 65536, 2**31 - 1, -(2**31)]
M = np.concatenate([_EDGES, _random.integers(-(2**31), 2**31, 8), _random.integers(0, 100, 8)])
SMALL = np.concatenate([_random.integers(-9, 100, 20), [0, 70000, 2**31 - 1, -(2**31)]])


@pytest.mark.parametrize("seed", range(10))
def test_programs_of_branches_loops_and_lists(seed):
    main = cell(program(seed))["main"]
    for shared in ((0, 1), (2, -1), (3, 4)):
        agree(main, np.floor(X[:75]), np.floor(Y[:75]), N[:75], *shared)


def in_python(main, *arguments):
    """None where Python raises."""
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # NumPy's integers wrap
        try:
            return list(main(*arguments))
        except (ArithmeticError, IndexError, TypeError, ValueError):
            return None


def check_integers(seed):
    """Each input gets Python's answer, a fault or a refusal. Returns how many got an answer, and how many had one."""
    source = integer_program(seed)
    main, shared, answers, possible = cell(source)["main"], seed % 4, {}, 0
    for row, (m, n) in enumerate(zip(M.tolist(), SMALL.tolist(), strict=True)):
        expected = in_python(main, m, n, shared)
        possible += expected is not None
        try:
            found, faults = compiled_with_faults(main, M[row : row + 1], SMALL[row : row + 1], shared)
        except CompileError as error:
            assert re.search("(?i)numpy|too large|index out of range", str(error)) or expected is None, source
            return 0, len(M)
        if not faults:
            assert found[0].tolist() == expected, f"{source}\nmain({m}, {n}, {shared})"
            answers[row] = expected
    if rows := list(answers):  # the lanes that a branch switches off must report nothing
        assert compiled(main, M[rows], SMALL[rows], shared).tolist() == list(answers.values()), source
    return len(answers), possible


def test_programs_of_large_ints_and_numpy_items():
    answered, possible = np.sum([check_integers(seed) for seed in range(25)], axis=0)
    assert answered > 0.7 * possible  # faults and refusals alone would pass the rest
