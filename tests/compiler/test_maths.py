"""The `math` functions of compiled code, against float64."""

import functools
import math

import numpy as np
import pytest
from compiler.harness import N, X, Y, agree, compiled, compiled_with_faults

from hittable.compiler.intrinsics import maths

EPSILON = 2.0**-23
TINIEST = 2.0**-149
_random = np.random.default_rng(2)


def evenly(low, high):
    return _random.uniform(low, high, 2000)


def sizes(low=1e-44, high=3e38):
    return np.exp(evenly(math.log(low), math.log(high)))


def signed(numbers):
    return numbers * _random.choice([-1, 1], len(numbers))


def joined(*parts):
    return np.concatenate(parts)


ANY = joined(signed(sizes()), evenly(-4, 4), evenly(-100, 100))
ANGLES = joined(signed(sizes(high=1e5)), evenly(-7, 7))
POSITIVE = joined(sizes(), evenly(0, 3))
WITHIN_ONE = joined(signed(sizes(high=1)), evenly(-1, 1), signed(1 - sizes(1e-7, 0.1)))
OTHER = _random.permutation(ANY)

# The arguments; then the error allowed, in epsilons of the result and in epsilons outright.
ACCURACY = {
    **dict.fromkeys(["sin", "cos"], ([ANGLES], 0, 2)),
    **dict.fromkeys(["exp", "exp2", "cbrt", "degrees", "radians"], ([ANY], 2, 0)),
    **dict.fromkeys(["expm1", "atan", "sinh", "cosh", "tanh", "asinh", "erf"], ([ANY], 4, 0)),
    **dict.fromkeys(["log", "log2", "log10"], ([POSITIVE], 4, 0)),
    **dict.fromkeys(["asin", "acos", "atanh"], ([WITHIN_ONE], 4, 0)),
    **dict.fromkeys(["atan2", "hypot"], ([ANY, OTHER], 4, 0)),
    **dict.fromkeys(["fabs", "isnan", "isinf", "isfinite"], ([ANY], 0, 0)),
    **dict.fromkeys(["floor", "ceil", "trunc"], ([signed(sizes(high=2e9))], 0, 0)),
    **dict.fromkeys(["fmod", "remainder"], ([X * 5, np.where(Y == 0, 1, Y)], 0, 0)),
    "sqrt": ([POSITIVE], 0.5, 0),
    "copysign": ([ANY, OTHER], 0, 0),
    "tan": ([joined(signed(sizes(high=1)), evenly(-100, 100))], 4, 0),
    "log1p": ([joined(POSITIVE, WITHIN_ONE)], 4, 0),
    "acosh": ([1 + POSITIVE], 4, 0),
    # An exponential turns the rounding of its argument, which reaches 90, into a relative error.
    "erfc": ([evenly(-5, 9)], 90, 0),
    "pow": ([sizes(1e-3, 1e3), evenly(-12, 12)], 180, 0),
    "gamma": ([evenly(-20, 34)], 270, 0),
    "lgamma": ([joined(sizes(high=1e30), evenly(-20, 20))], 4, 40),
}
SPECIAL = [0.0, -0.0, 1.0, -1.0, 0.5, -0.5, 2.0, -2.0, 3.0, -3.0, math.inf, -math.inf, math.nan]


@functools.cache
def caller_of(name):
    function = getattr(math, name)
    return lambda *numbers: function(*numbers)


def run(name, *arguments):
    return compiled(caller_of(name), *arguments)


def exact(name, *numbers):
    """None where Python raises."""
    try:
        return float(getattr(math, name)(*map(float, numbers)))
    except OverflowError:
        return math.copysign(math.inf, 1 if name == "cosh" else numbers[0])
    except ValueError:
        return None


def check(name, arguments):
    arguments = [numbers.astype(np.float32) for numbers in arguments]
    expected = [exact(name, *numbers) for numbers in zip(*arguments, strict=True)]
    defined = np.array([value is not None for value in expected])
    expected = np.array(expected, float)
    expected = np.where(np.abs(expected) > np.finfo(np.float32).max, np.copysign(math.inf, expected), expected)
    _, relative, outright = ACCURACY[name]
    found = run(name, *(numbers[defined] for numbers in arguments))[:, 0]
    np.testing.assert_allclose(found, expected[defined], relative * EPSILON, outright * EPSILON + 2 * TINIEST)
    return np.array(arguments).T[~defined]


@pytest.mark.parametrize("name", ACCURACY)
def test_accuracy(name):
    check(name, ACCURACY[name][0])


@pytest.mark.parametrize("name", [name for name in ACCURACY if name not in ("floor", "ceil", "trunc")])
def test_special_values(name):
    grid = np.meshgrid(*[SPECIAL] * len(ACCURACY[name][0]))
    for numbers in check(name, [numbers.ravel() for numbers in grid]):  # those for which Python raises
        found, faults = compiled_with_faults(caller_of(name), *numbers[:, None])
        assert not np.isfinite(found).any(), numbers
        assert faults or name in ("sin", "cos", "tan"), numbers  # theirs is infinity, which is not checked


def others(x, y, n):
    sums = math.fsum((x, y, n)), math.prod((x, y, n)), math.dist((x, y), (n, 1)), math.hypot(x, y, n)
    close = math.isclose(x, y, abs_tol=0.3), math.isclose(x, y, rel_tol=0.26), math.isclose(x, x)
    return sums, close, math.modf(x), math.ldexp(x, n), math.log(abs(x) + 1, 3), round(x + 0.01, 1), math.sin(n)


def test_the_other_functions():
    agree(others, X, Y, N, tolerance=4 * EPSILON)
    if hasattr(math, "sumprod"):
        agree(lambda x, y: math.sumprod((x, 2), (y, x)), X, Y)
    if hasattr(math, "fma"):
        agree(lambda x, y: math.fma(x, y, 3), X, Y)


def test_every_function_is_tested():
    assert set(maths.BY_NAME) - set(ACCURACY) - set(others.__code__.co_names) == {"fma"}


def test_results_that_are_rounded_down_are_exact_at_whole_powers():
    k = np.arange(-126, 128)
    assert run("log2", 2.0**k)[:, 0].tolist() == k.tolist()
    assert run("exp2", k * 1.0)[:, 0].tolist() == (2.0**k).tolist()
    assert run("pow", 2.0, k * 1.0)[:, 0].tolist() == (2.0**k).tolist()
    assert run("ldexp", 2.0**-100, k + 100)[:, 0].tolist() == (2.0**k).tolist()
    assert run("log10", 10.0 ** np.arange(11))[:, 0].tolist() == list(range(11))


def test_sines_of_huge_angles_stay_in_range():
    assert np.abs(compiled(lambda x: (math.sin(x), math.cos(x)), signed(sizes(1e5)))).max() <= 1


def test_a_remainder_stays_in_range_however_large_the_quotient():
    found = compiled(lambda x, y: x % y, signed(sizes(1, 1e30)), 0.7)
    assert found.min() >= 0 and found.max() <= 0.7


def test_numpy_functions_of_numbers():
    def functions(x, y):
        return np.sin(x), np.arctan2(y, x), np.floor(x), np.clip(x, -1, 1), np.maximum(x, y), np.abs(x), np.float32(x)

    agree(functions, X, Y, tolerance=4 * EPSILON)
