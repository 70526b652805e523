"""Where compiled code cannot give Python's answer, it reports the line. Where it can, it reports nothing."""

import math
import textwrap
import warnings

import numpy as np
import pytest
from compiler.harness import N, X, Y, agree, cell, compiled, compiled_with_faults, interpreted

import hittable as ht
from hittable.errors import CompileError
from hittable.kernel import Vec3, dot, unit

NAMES = {
    "math": math,
    "np": np,
    "Vec3": Vec3,
    "dot": dot,
    "unit": unit,
    "FLAGS": np.array([True, False, True, True]),
    "U8": np.array([200, 100, 255, 3], np.uint8),
    "I8": np.array([-128, 127, -1, 3], np.int8),
    "U32": np.array([0xDEADBEEF, 1, 0xFFFFFFFF, 77], np.uint32),
    "I64": np.array([2**31 - 1, -(2**31), 5, 70000]),
    "U64": np.array([2**62, 1, 5, 7], np.uint64),
    "GRID": np.arange(200, 216, dtype=np.uint8).reshape(4, 4),
    "PIXELS": np.arange(200, 212, dtype=np.uint8).reshape(4, 3),
    "SEED": np.uint32(0xFFFFFFF0),
}


def function_of(body):
    """A function of x, y and n, whose body leaves its result in r."""
    return cell(f"def f(x, y, n):\n{textwrap.indent(body, '    ')}\n    return r", **NAMES)["f"]


RIGHT = [
    "r = n * 10**9, -(n + 20) * 2**31, abs(n - 2**31), (n * 1000) ** 3",
    "r = n * 2654435761 * n & 0xFFFFFFFFFF, n << 35 & 2**48 - 1, (n << 70) & 255",
    "r = (n * 73856093 ^ int(x) * 1934966399) % 1000003, n * 1103515245 + 12345 >> 16, n * 10**9 // 7",
    "r = n * 10**9 > 0, min(n * 10**9, 5), (1 << n + 20) % 7",
    "r = dot((n, 1, n), (10**9, 1, 10**9)), Vec3(n, 1, 2) * 10**9, sum((n, 2**31 - 1)), math.prod((n, 10**9))",
    "r = n\nfor k in range(40): r = r * 31 + k\nr &= 0xFFFFFFFF",
    "r = n\nfor k in range(40): r = (r * 0x5DEECE66D + 11) % 2**48",
    "r = n + 21\nfor k in range(40): r = r * 16807 % 2147483647",
    "r = 0\nfor k in range(n, 2**31 - 1, 2**30): r += k\nfor k in range(n, -(2**33), -(2**30)): r += k",
    "h = n * 374761393 + int(x) * 668265263\nh = (h ^ h >> 13) * 1274126177\nr = (h ^ h >> 16) & 255, h >> 56 & 255",
    "r = x / 2 ** (n + 20), 2 ** (n + 20) * y, 2 ** (n + 20) / 4, Vec3(x, y, x) * 2 ** (n + 20)",
    "r = x * 2.0**40 - math.floor(x * 2.0**40)",
    "r = ~FLAGS[n % 4], FLAGS[n % 4] + FLAGS[n % 3], FLAGS[n % 4] + 1, ~FLAGS[1], ~np.isnan(x), ~(U8[n % 4] > 100)",
    "r = U8[n % 4] + U8[n % 3], U8[n % 4] * 3, -U8[n % 4], ~U8[n % 4], U8[n % 4] << 1, U8[0] + U8[1], int(U8[0]) * n",
    "r = I8[n % 4] - 1, abs(I8[n % 4]), I8[n % 4] * U8[n % 3], I64[n % 4] + U8[n % 3], I64[n % 4] * 4",
    "r = U32[n % 4] * U32[n % 3] >> 28, SEED + (n + 20), U64[n % 4] + 1",
    "r = np.power(U8[n % 4], 2), np.floor(U8[n % 4]) + 200, np.ceil(n * 10**9 + 1) % 7, np.power(n * 1000, 3)",
    "r = np.power(x, 2), np.power(x, U8[3]), np.power(-1 - x * x, 0.5)",
    "r = sum(U8), sum(GRID[n % 4]), PIXELS[n % 4][0] * 2, (GRID[n % 4] if x > 0 else GRID[n % 3])[1] * 2",
    "r = 0\nfor k in range(n % 4 + 1): r += U8[k]\nr = int(r)",
    "nan = math.nan if n > 0 else y\nr = np.maximum(x, nan), np.minimum(x, nan), np.maximum(nan, x), np.sign(nan)",
    "nan = math.nan if n > 0 else y\nr = np.clip(nan, -1, 1), np.clip(x, nan, 9), np.clip(x, -9, nan)",
    "r = 1 / x if x else 0, math.sqrt(x) if x >= 0 else 0, 7 // n if n else 0, (1, 2)[n] if -2 <= n < 2 else 0",
    "r = min([t for t in (x, y) if t > 0], key=lambda t: 1 / t, default=0)",
    "if x > 0: z = 1\nr = z if x > 1 else 0",
    "r = 0\nfor k in range(n): z = k\nif n > 0: r = z",
    "assert -9 < x < 9 and (n or x or not y or y), 'wrong'\nr = x",
    "g = (k * x for k in (1, 2))\nr = sum(g) if n > 0 else max(g)",
    "pairs = list(zip((x, y), (n, 1)))\nr = pairs[0], pairs, sum(a for a, _ in pairs)",
    "r = 0\nfor k in range(n):\n    g = (j * k for j in (1, 2))\n    r += sum(g)",
    "r = bool(t for t in (x, y) if t > 0)",
]


@pytest.mark.parametrize("body", RIGHT)
def test_what_gives_the_answer_of_python(body):
    function = function_of(body)
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # NumPy's integers wrap
        tolerance = 1e-7 if "1 / x" in body else 0.0
        agree(function, X, Y, N, tolerance=tolerance)
        agree(function, 2.5, -1.0, 7, tolerance=tolerance)


# The last line of each is the one at fault.
FAULTS = {
    "r = n * 10**18 % 7": "more than 64 bits",
    "r = n * 10**18 >> 57 & 255": "more than 64 bits",
    "p = 3 ** abs(n); r = x / p, (p + 2**n) % 7": "rounded to float32",
    "r = n * 10**18 >> 70 & 1": "more than 64 bits",
    "r = (n << 62) > 0": "more than 64 bits",
    "r = n * 2**58 + 2**62 + 2**62 > 0": "more than 64 bits",
    "r = 1\nfor k in range(n + 20): r *= 1000": "more than 64 bits",
    "r = 2**31 - 5\nfor k in range(n): r += 1": "more than 32 bits",
    "r = 5 - 2**31\nfor k in range(n): r -= 1": "more than 32 bits",
    "r = (n if x > 0 else 2**31 - 1) + 1": "more than 32 bits",
    "r = int(x * 1e9) % 3": "number beyond 2",
    "r = math.floor(x * math.inf) % 2": "an int of NaN",
    "r = 3 ** abs(n) % 7": "rounded to float32",
    "r = ~(x > 0)": "write `not`",
    "r = 5 // n": "divides an int by zero",
    "r = 5 % n": "divides an int by zero",
    "r = 5 >> n": "negative count",
    "r = y / x": "divides by zero",
    "r = y % x": "divides by zero",
    "r = Vec3(1, 2, 3) / x": "divides by zero",
    "r = unit(Vec3(x, 0, 0))": "divides by zero",
    "r = x**-2": "zero to a negative power",
    "r = x**0.5": "fractional power",
    "r = max(0, math.sqrt(x))": "math.sqrt outside its domain",
    "r = (1, 2, 3)[n]": "index out of range",
    "r = U8[n % 5]": "index out of range",
    "r = U8[n % 5 - 5]": "index out of range",
    "r = [t for t in (x, y) if t > 0][0]": "index out of range",
    "r = [0, 0]\nr[n % 3] = 1": "assigns nothing",
    "r = max(t for t in (x, y) if t > 0)": "empty sequence",
    "if x > 0: z = 1\nr = z": "reads 'z' before",
    "for k in range(n): pass\nr = k": "reads 'k' before",
    "z = 1\nif x > 0: del z\nr = z": "reads 'z' before",
    "r = x\nassert x < 4 or n > 0": "fails an assertion",
    "r = U8[n % 4] + n": "an int that does not fit",
    "r = (U8[n % 4] if x > 0 else 200) + 100": "overflows NumPy's uint8",
    "r = int(I64[n % 4] * (n << 70)) & 1": "more than 64 bits",
    "r = U64[n % 4] - 2": "overflows NumPy's uint64",
}


@pytest.mark.parametrize("body", FAULTS)
def test_what_is_reported(body):
    (message,) = compiled_with_faults(function_of(body), X, Y, N)[1]
    assert FAULTS[body] in message and f'"<cell>", line {1 + len(body.splitlines())},' in message


REFUSED = {
    "g = (k * x for k in (1, 2))\nr = sum(g) + sum(g)": "only once",
    "g = map(abs, (x, y, n, 1))\nr = sum(a * b for a, b in zip(g, g))": "only once",
    "r = sum(a * b for a, b in zip(*[reversed((x, y))] * 2))": "only once",
    "g = h = zip((x, y), (n, 1))\nr = list(g), list(h)": "only once",
    "g = enumerate((x, y))\nr = [k + t for a in (1, 2) for k, t in g]": "only once|has been read",
    "g, r = (k for k in (x, y)), 0\nfor k in range(n): r += sum(g)": "has been read",
    "g = (k for k in (x, y))\nif n > 0: r = sum(g)\nr = sum(g)": "has been read",
    "g, r = reversed(range(n)), 0\nfor k in g: r += k\nfor k in g: r += k": "only once",
    "g = (k * x for k in (1, 2))\nx = 5\nr = sum(g)": "'x' changes while a generator",
    "f = lambda k: k * x\nr = 0\nfor t in map(f, (1, 2)): x = r = r + t": "'x' changes while a generator",
    "a = [x, y]\ng = (2 * k for k in a)\na[0] = 5\nr = sum(g)": "another name",
    "r = U8[n % 4] * 1000": "does not fit in NumPy's uint8",
    "r = -FLAGS[n % 4]": "NumPy's bools",
    "r = FLAGS[n % 4] - FLAGS[0]": "NumPy gives no integer",
}


@pytest.mark.parametrize("body", REFUSED)
def test_what_is_refused(body):
    with pytest.raises(CompileError, match=REFUSED[body]):
        compiled(function_of(body), X, Y, N)


class Seeded(ht.Material):
    """It shows the last digits of a derived int."""

    base: int = 0
    tint: ht.Color = (1, 1, 1)

    @ht.derived
    def seed(self):
        return self.base * 0xDEADBEEF

    def scatter(self, ray, hit, u):
        return ht.Scatter(hit.normal, 0)

    def emitted(self, ray, hit):
        return self.tint * (self.seed % 1000)


@pytest.mark.parametrize("base", [1, -7, np.arange(5), np.arange(-100, 200)], ids=["one", "negative", "few", "many"])
def test_derived_ints_keep_their_size(base):
    def seed_of(material):
        return material.seed, material.seed % 1000

    assert compiled(seed_of, Seeded(base)).tolist() == interpreted(seed_of, Seeded(base)).tolist()


def rendered(material, **options):
    scene = ht.Scene(ht.Sphere(radius=2, material=material), ht.OrthographicCamera((0, 0, 5), height=1), 0)
    return ht.render(scene, size=(2, 2), samples=1, **options).rgb


def test_a_derived_int_keeps_its_size_beside_a_texture():
    np.testing.assert_allclose(rendered(Seeded(1, ht.Checker(1, 1))), 0xDEADBEEF % 1000)


@pytest.mark.parametrize("base", [2**30, np.array([0, 2**30]), np.arange(300) << 22], ids=["one", "few", "many"])
def test_a_derived_int_that_float64_would_round_is_refused(base):
    with pytest.raises(ht.HittableError, match=r"Seeded\.seed: an int must be below 2\*\*53"):
        compiled(lambda material: material.seed, Seeded(base))


class Picker(ht.Texture):
    index: int = 0

    def value_at(self, hit):
        return (0.25, 0.5)[self.index]


class Slab(ht.Shape):
    def bounds(self):
        return Vec3(-1, -1, -1), Vec3(1, 1, 1)

    def intersect(self, ray, t_min, t_max):
        t = -ray.origin.z / ray.direction.z
        return t if t_min < t < 9 else math.inf

    def normal_at(self, point):
        return Vec3(0, 0, 1)

    def contains(self, point):
        return math.acos(2 * point.x) > 9 or point.z < 0


def place(method, offset):
    return rf'\(File ".*test_faults.py", line {method.__code__.co_firstlineno + offset}, in {method.__name__}\)$'


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    if request.param == "cuda":
        request.getfixturevalue("gpu")
    return request.param


def test_a_render_warns_once_and_the_next_does_not(device):
    with pytest.warns(
        ht.HittableWarning, match=rf"^Picker.value_at has an index .*{place(Picker.value_at, 1)}"
    ) as seen:
        np.testing.assert_allclose(rendered(ht.Emissive(Picker(2)), device=device), 0.5)
    assert [each.filename for each in seen] == [__file__]
    np.testing.assert_allclose(rendered(ht.Emissive(Picker(0)), device=device), 0.25)


def test_each_ray_query_warns_of_its_own_faults(device):
    caster = ht.RayCaster(Slab(), device=device)
    with pytest.warns(ht.HittableWarning, match=rf"^Slab.intersect divides by zero.*{place(Slab.intersect, 1)}"):
        assert caster.cast([(0, 0, 0.5), (0, 0, 0.5)], [(1, 0, 0), (0, 0, -1)]).t.tolist() == [math.inf, 0.5]
    assert caster.cast([(0, 0, 0.5)], [(0, 0, -1)]).t.tolist() == [0.5]
    with pytest.warns(ht.HittableWarning, match=rf"^Slab.contains calls math.acos .*{place(Slab.contains, 1)}"):
        assert caster.contains([(0.75, 0, -0.5)]).all()
