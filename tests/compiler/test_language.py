"""Each function here is compiled, and must give in every lane what it gives as plain Python."""

import functools
import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pytest
from compiler.harness import N, X, Y, agree, compiled

from hittable.kernel import Vec3, clamp, cross, dot, lerp
from hittable.kernel.ray import Ray

CASES = []


def case(function):
    CASES.append(function)
    return function


class Span(NamedTuple):
    low: float
    high: float = 4.0

    @property
    def size(self):
        return self.high - self.low

    def __contains__(self, x):
        return self.low <= x <= self.high

    def __add__(self, other):
        return Span(min(self.low, other.low), max(self.high, other.high))


@dataclass(frozen=True)
class Complex:
    re: float
    im: float = 0.0

    def __mul__(self, other):
        if not isinstance(other, Complex):
            return NotImplemented
        return Complex(self.re * other.re - self.im * other.im, self.re * other.im + self.im * other.re)

    def __lt__(self, other):
        return self.re < other.re

    def __abs__(self):
        return abs(self.re) + abs(self.im)


class Ramp:
    def __init__(self, slope):
        self.slope = slope

    def __call__(self, x):
        return self.slope * x if x > 0 else 0.0


def weighted(a, b=2.0, *more, scale=1.0, **named):
    return scale * (a + 2 * b + sum(more) + named.get("extra", 0))


def scaler(k):
    def scale(value, offset=k):
        return value * k + offset

    if k > 1:
        k = k + 1
        return scale
    k = -k
    return scale


SCALE, RAMP, HALVED, TRIPLED = np.float32(0.5), Ramp(2.0), functools.partial(weighted, scale=0.5), scaler(2)
RED, BLUE = np.array([1.0, 0.0, 0.0]), np.array([0.0, 0.0, 1.0])
PALETTE = np.arange(15.0).reshape(5, 3)
SPANS = [Span(k, 2 * k) for k in range(12)]
PERMUTATION = np.random.default_rng(0).permutation(256).tolist()
WEIGHTS = {"near": 0.5, "far": 2}


@case
def vector_arithmetic(x, y, n):
    v, w = Vec3(x, y, n), Vec3(1, 0, 0)
    v += w
    return 2 * v, -v, v / 2, v * w - 1, v**2, abs(v), dot(v, w), cross(v, w), lerp(v, w, 0.25), clamp(v), v == w


@case
def powers(x, y, n):
    return x**2, n**3, 2**n, (-1) ** n, 0.5**n, int(3 ** (n % 9)), pow(x, 3), x**0


@case
def division_of_negative_numbers(x, y, n):
    d = int(y) or 7
    return n // 3, n % 3, n // -3, n % -3, n // 4, n % 4, n // d, n % d, x // 0.75, x % -0.75, divmod(n, d), n / 2


@case
def rounding(x, y, n):
    return int(x), math.floor(x), math.ceil(x), round(x), math.trunc(x), float(n), math.floor(x) % 2, bool(x), round(n)


@case
def ints_have_no_negative_zero(x, y, n):
    return math.copysign(1, int(x)), math.copysign(1, round(y))


@case
def bools_as_numbers(x, y, n):
    a, b = x > 0, y > 0
    return a + b, a - b, -a, a * x, a & b, a | b, a ^ b, a == b, int(a), not not n, a is True, (1, 5)[a], np.sign(x)  # noqa: SIM208


@case
def bits(x, y, n):
    return n & 5, n | 3, n ^ 9, ~n, n << 3, n >> 1, n >> abs(3 * n), (1 << abs(2 * n)) & 0xFFFF


@case
def hashes(x, y, n):
    h = (n * 374761393 + math.floor(x) * 668265263) & 0xFFFFFFFF
    h = (h ^ h >> 13) * 1274126177 & 0xFFFFFFFF
    m = n << 13 ^ n
    lattice = (m * (m * m * 15731 + 789221) + 1376312589) & 0x7FFFFFFF
    return h ^ h >> 16, h % 1000, lattice, (n * 1664525 + 1013904223) % 2**32, n * 0x9E3779B9 & 0xFFFFFFFF


@case
def logic(x, y, n):
    return -1 < x <= y < 3, x > 0 and y, n or y, (x > 0 and y > 0) or not n, n in (1, 2), n not in {3, 4}, n in range(5)


@case
def unpacking(x, y, n):
    if x > y:
        x, y = y, x
    (a, b), *rest, last = (x, y), n, 2, x + y
    return a, b, rest, last, (*rest, a)[1:], Vec3(*rest, a)[::-1]


@case
def arguments(x, y, n):
    named = {"scale": y, "extra": n}
    return weighted(x), weighted(b=x, a=y), weighted(x, y, n, 1, scale=2), weighted(*(x, y), **named), HALVED(x)


@case
def comprehensions(x, y, n):
    v, total = Vec3(x, y, n), 0
    for k in range(n):
        total += sum([k * c for c in v])
    table = [a * b for a in v for b in (1, 2)]
    return total, table, tuple(c if c > 0 else 0 for c in v), any(c > 4 for c in v), all(c < 4 for c in v)


@case
def sequence_functions(x, y, n):
    v = Vec3(x, y, n)
    pairs = [k * a * b for k, (a, b) in enumerate(zip(v, reversed(v), strict=True), 1)]
    return min(v), max(x, y, 1), sorted(v), sorted(v, reverse=True), Vec3(*map(abs, v)), pairs, len(v), math.prod(v)


@case
def keys_and_tuples_in_comparisons(x, y, n):
    v = Vec3(x, y, n)
    axis = max(range(3), key=lambda k: abs(v[k]))
    return axis, v[axis], min((int(x), v), (int(y), -v)), sorted(v, key=abs), (int(x), y) <= (1, n), max(1, -2, key=abs)


@case
def closures_see_later_assignments(x, y, n):
    def shifted(a):
        return a + y

    before = shifted(x)
    if n > 0:
        y = 2 * y
    return before, shifted(x), TRIPLED(x)


@case
def closures_that_outlive_their_function(x, y, n):
    first, second = scaler(x), scaler(y)
    return first(n), second(n), (first if n > 0 else second)(1)


@case
def named_tuples(x, y, n):
    span = Span(x) if n > 0 else Span(high=x, low=y)
    return span.size, span + Span(0, 1), span._replace(high=n), SPANS[n % 12].size, SPANS[n % 12 - 12], n in span


@case
def dataclasses(x, y, n):
    z, w = Complex(x, y), Complex(x, y if n > 0 else 0.0)
    return (z * w).re, (z * Complex(im=1.0, re=n)).im, z == w, z != w, z > Complex(y), abs(z)


@case
def rays_hold_vectors(x, y, n):
    ray = Ray((x, y, n), [0, 0, 1])
    return ray.origin * 2, ray.at(y)


@case
def constants_of_the_module(x, y, n):
    weights = sum(weight * x for name, weight in WEIGHTS.items() if name != "none")
    return SCALE * x, RAMP(x), WEIGHTS["far"] * x, weights, PERMUTATION[PERMUTATION[n] + n & 255]


@case
def arrays_of_the_module(x, y, n):
    return RED * x, RED if x > 0 else BLUE, PALETTE[n % 5] * y, PALETTE[n % 5, -1], [row * x for row in PALETTE]


@case
def types_that_differ_between_paths(x, y, n):
    total = 0
    for k in range(n):
        total += Vec3(k, x, y)
    return 1 if x > 0 else 2.5, True if y > 0 else n, total + Vec3(0, 0, 0), (1, 2, 3) if n else Vec3(x, x, x)


@case
def matching(x, y, n):
    match n:
        case 0:
            return x
        case 1 | 2 if y > 0:
            return y
        case _:
            return -1.0


@pytest.mark.parametrize("function", CASES, ids=lambda function: function.__name__)
def test_compiled_code_agrees_with_python(function):
    agree(function, X, Y, N)


@pytest.mark.parametrize("function", CASES, ids=lambda function: function.__name__)
def test_compiled_code_agrees_with_python_when_lanes_share_their_numbers(function):
    for row in range(20):
        agree(function, X[row].item(), Y[row].item(), N[row].item())


def test_division_by_zero_follows_ieee():
    found = compiled(lambda x, zero: x / zero, np.array([1.0, -1.0, 0.0]), 0.0, fault="divides by zero")
    np.testing.assert_array_equal(found[:, 0], [math.inf, -math.inf, math.nan])


@pytest.mark.parametrize(("a", "b"), [(5, 0), (-(2**31), -1), (np.array([5, -(2**31)]), np.array([0, -1]))])
def test_integer_division_never_traps(a, b):
    assert compiled(lambda a, b: (a // b, a % b), a, b, fault=" an int ").shape == (np.size(a), 2)


def test_nan_compares_as_in_python():
    def compare(x, y):
        return x < y, x >= y, x == y, x != y, not x > y, min(x, y), max(x, y), 1 if x else 2, 1 if not x <= y else 2

    agree(compare, np.array([math.nan, 1.0, math.nan, math.inf]), np.array([1.0, math.nan, math.nan, math.inf]))


def test_an_index_out_of_range_is_clamped():
    ends = np.array([2**31 - 1, -(2**31)])
    found = compiled(lambda n: (PERMUTATION[n], PALETTE[n, 0], (1, 2, 3)[n]), ends, fault="out of range")
    assert found.tolist() == [[PERMUTATION[-1], 12, 3], [PERMUTATION[0], 0, 1]]
