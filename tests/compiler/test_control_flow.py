"""Branches and loops, with conditions that differ between lanes, that the lanes share, and both."""

import math

import numpy as np
import pytest
from compiler.harness import N, X, agree, cell, compiled

from hittable.kernel import Vec3

CASES = []


def case(function):
    CASES.append(function)
    return function


@case
def early_returns(x, n):
    if n > 10:
        return 1, x
    if x < 0:
        if n < 0:
            return 2, -x
        x += 1
    elif x > 3:
        return 3, n
    return 4, x


@case
def nested_loops_with_every_way_out(x, n):
    total = 0
    for i in range(n):
        if i == 2:
            continue
        j = 0
        while j < x:
            j += 1
            if i + j == 7:
                break
            if total > 40:
                return -total, i
            total += j
        else:
            total += 1
            continue
        if i > 5:
            break
    else:
        i = -1
    return total, i


@case
def ranges(x, n):
    total = 0
    for k in range(n, -5, -3):
        total += k
    for k in reversed(range(n)):
        total = (2 * total + k) % 101
    for k in range(0, n, int(x) or 1):
        total += k
    for k in range(100):
        if k > 4 * x:
            break
    return total, k


@case
def swaps_in_a_loop(x, n):
    a, b = abs(n), int(8 * abs(x))
    while b:
        a, b = b, a % b
    return a


def halvings(x):
    count = 0
    while not x < 1:  # for ever, given the NaN or infinity of an inactive lane
        x, count = x / 2, count + 1
    return count


@case
def loops_ignore_inactive_lanes(x, n):
    return halvings(x), halvings(8 / x) if x > 0 else -1, halvings(16 / n) if n else -1


@case
def a_shared_value_from_a_skipped_block(x, n):
    shared = 1
    if x < 0:
        for k in range(n % 5):
            shared = (3 * shared + k) % 7
        x = -x
    return shared + x


def roots(b, c):
    if b * b < c:
        return None
    return b - 1, b + c


@case
def none_from_a_helper(x, n):
    found = roots(x, n)
    if found is None:
        return math.inf
    near, far = found
    return near if near > 0 else far


@case
def none_until_something_is_found(x, n):
    best = None
    for k in range(n):
        t = (k * x) % 3
        if t > 1 and (best is None or t < best):
            best = t
    is_near = best is not None and best < 2
    return best or -1, is_near, best == 1.5, (roots(x, n) or (0, 0))[1]


@case
def a_list_assigned_by_index(x, n):
    normal = [0.0] * 3
    normal[n % 3] = x
    normal[-1] += 1
    for k in range(n):
        normal[k % 3 - 3] += k
    return Vec3(*normal)


def ahead(*crossings):
    found = []
    for t in crossings:
        if t > 0:
            found.append(t)
    return found


@case
def a_list_that_grows_on_some_paths(x, n):
    hits, others = ahead(x, n, x - n), ahead(-x, n - 3)
    if n > 5:
        hits += [0.5]
    hits.sort()
    weighted = 0
    for k, t in enumerate(hits):
        weighted += k * t
    return len(hits), weighted, hits[-1] if hits else -1, min(others) if others else -1, 2 in hits


@case
def a_list_that_grows_in_a_long_loop(x, n):
    found = []
    for k in range(10):
        if k * x > n:
            found.append(k)
    return sum(found)


@case
def filtered_comprehensions(x, n):
    v = Vec3(x, n, 1 - x)
    nearest = min((t for t in v if t > 1), default=math.inf)
    kept = [2 * t for t in v if t < 0]
    return nearest, sum(kept), len(kept), any(t > 2 for t in v if t < 3), all(t > 2 for t in v if t > 1)


def sides(x):
    yield x
    if x > 0:
        yield -x


@case
def generators(x, n):
    return sum(n * side + 1 for side in sides(x))


@pytest.mark.parametrize("function", CASES, ids=lambda function: function.__name__)
def test_lanes_that_differ(function):
    agree(function, X, N)


@pytest.mark.parametrize("function", CASES, ids=lambda function: function.__name__)
def test_lanes_that_share_a_number(function):
    for n in (-2, 0, 3, 12):
        agree(function, X, n)
        for x in (-1.5, 0.0, 2.5):
            agree(function, x, n)


def test_a_failed_assertion_is_reported_and_passed_over():
    source = "def f(x):\n assert 0 < x < 2 and x != 1, f'bad {x}'\n assert x > 9 or not x\n return 2 * x"
    assert compiled(cell(source)["f"], X, fault="fails an assertion")[:, 0].tolist() == (2 * X).tolist()


def test_a_range_with_a_step_of_zero_is_empty():
    def turns(step):
        count = 0
        for _ in range(5, 0, step):
            count += 1
            if count > 9:
                break
        return count

    assert compiled(turns, np.array([0, -1]), fault="step of zero")[:, 0].tolist() == [0, 5]
