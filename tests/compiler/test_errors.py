"""Code that cannot be compiled gives one short error that says where it is and what to do."""

import re
import textwrap

import pytest
from compiler.harness import cell

import hittable as ht
from hittable.compiler.targets import kernels
from hittable.errors import CompileError

SHAPE = """\
import math, random, statistics
import numpy as np
import hittable as ht
from hittable.kernel import Vec3
NUMBERS = [1.0, 2.0]
class Pair(__import__("collections").namedtuple("Pair", "a b")):
    def __new__(cls, a, b):
        return super().__new__(cls, b, a)
class Blob(ht.Shape):
    radius: float = 1.0
    def bounds(self):
        return Vec3(-1, -1, -1), Vec3(1, 1, 1)
    def normal_at(self, point):
        return point
    def intersect(self, ray, t_min, t_max):
        x = ray.origin.x
{}
        return x
"""

# The last line of each is the one at fault.
REFUSED = {
    "x = self.radios": "Blob has no attribute 'radios'.*'radius'",
    "x = ray.orign": "Ray has no attribute 'orign'.*'origin'",
    "x = math.sqr(x)": "math has no attribute 'sqr'.*'sqrt'",
    "x = nowhere": "name 'nowhere' is not defined",
    "x = x.real_part": "float has no attribute",
    "y = y + 1": "'y' is used before",
    "self.radius = x": "cannot assign to the attribute 'radius'",
    "random.seed(1)": "cannot be compiled; use random, uniform",
    "x = np.random.default_rng().random()": r"call random\.random\(\)",
    "x = np.roots([x, 1])": "write it out",
    "x = statistics.stdev([x, x])": "",  # the place is the call, not the inside of the library
    "print(x)": "compiled=False",
    "x = f'{x}'": "cannot build strings",
    "import os": "move the import",
    "if x > 0: raise ValueError(x)": "cannot raise",
    "x = statistics.NormalDist(x).mean": "only objects of your own classes",
    "assert NUMBERS[0] > 1": "assertion fails",
    "x = self.intersect(ray, x, t_max)": "cannot recurse",
    "x = self.normal_at()": "missing a required argument: 'point'",
    "x = Vec3(x, x)": "missing a required argument: 'z'",
    "x = Vec3(ray.origin, x, x)": "three numbers, not Vec3, float, float",
    "x = ray._replace(start=x)": "no field 'start'",
    "x = Pair(x, 1).a": "its own __new__",
    "x = math.sqrt(ray.origin)": "takes numbers, not Vec3",
    "x = math.sqrt(x, x)": "cannot take float, float",
    "x = math.gcd(int(x), 2)": r"gcd\(\) cannot be called",
    "x = x + 'a'": r"\+ does not work on float and 'a'",
    "x = x & 1": "need integers",
    "x = int(x) * 0x9E3779B97F4A7C15": "32-bit hash",
    "x = x[0]": "float cannot be indexed",
    "x = x()": "float cannot be called",
    "x = NUMBERS[x]": "index must be an int",
    "x = NUMBERS[2]": "out of range",
    "x = NUMBERS[: int(x)]": "slice must be constants",
    "x = {1: 2}[int(x)]": "only a constant can index a dict",
    "x = {k: 1 for k in (x, 2)}": "only a constant can be a key",
    "a, b = ray.origin": "3 values cannot be unpacked into 2",
    "for k in range(x): pass": "needs integers",
    "x = max(k for k in range(int(x)))": "plain for loop",
    "x = ray.origin\nx[0] = 1": "item of Vec3 cannot be assigned",
    "x = math.sqrt(x if x > 0 else None)": "not float or None|not NoneType",  # from 3.12, each branch has the call
    "NUMBERS[0] = x": "only the lists that it has made",
    "a = [x]; b = a\na[0] = 1; x = b[0]": "another name",
    "a = [x]; b = a\na += [1]; x = len(b)": "another name",
    "a = [[x] * 2] * 2\na[0][0] = 1; x = a[1][0]": "each row anew",
    "a = [x, x]\nfor k, x in enumerate(a): a[1 - k] = 0": "another name",
    "a, b = [x], [0]\nwhile x < 9: a[0] = x; x += b[0]; b = a": "another name",
    "a = []\nwhile x < 9: a.append(x); x += len(a)": "a list can grow only",
}


def complaint(source, action):
    with pytest.raises(CompileError) as caught:
        action(cell(source))
    assert caught.value.__cause__ is None and len(str(caught.value).splitlines()) <= 3
    return str(caught.value)


def cast(names):
    ht.RayCaster(names["Blob"]()).cast([(0, 0, 0)], [(0, 0, 1)])


def shape_with(body):
    return SHAPE.format(textwrap.indent(body, " " * 8))


@pytest.fixture(autouse=True)
def _as_for_users(monkeypatch):
    monkeypatch.delenv("HITTABLE_DEBUG", raising=False)


@pytest.mark.parametrize("body", REFUSED)
def test_refusals_name_the_place_and_the_cause(body):
    reason, place = complaint(shape_with(body), cast).splitlines()
    assert re.match(rf"Blob\.intersect cannot be compiled: .*({REFUSED[body]})", reason)
    assert place.startswith(f'  File "<cell>", line {16 + len(body.splitlines())},')


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("try: x = 1 / x\nexcept ZeroDivisionError: pass", "try cannot be compiled"),
        ("while True: x += 1", "never ends"),
        ("y = (1, 2) if x > 0 else ray.origin\nx = y[0]", "(sequence of 2|Vec3) on one path"),
        ("y = 'a' if x > 0 else 'b'\nx = len(y)", "'[ab]' on one path and '[ab]' on another"),
        ("return", "must return a number, not None; return math.inf for a miss"),
        ("if x > 0: return None", "not float or None; return math.inf for a miss"),
        ("return x, ray.origin", r"must return a number, not \(float, Vec3\)"),
    ],
)
def test_faults_of_a_whole_method(body, reason):
    assert re.match(
        rf'Blob\.intersect cannot be compiled: .*{reason}.*\n  File "<cell>"', complaint(shape_with(body), cast)
    )


@pytest.mark.parametrize(
    ("result", "reason"),
    [
        ("hit.normal, 0.5", r"must return a Scatter\(direction, attenuation, pdf, eta\), not \(Vec3, float\)"),
        ("ht.Scatter(hit.normal, (1, 1))", r"not Scatter\(Vec3, \(int, int\)"),
    ],
)
def test_a_material_that_returns_the_wrong_thing(result, reason):
    def render(names):
        ht.render(ht.Sphere((0, 0, 0), 1, material=names["Paint"]()), size=(2, 2), samples=1, progress=False)

    source = f"import hittable as ht\nclass Paint(ht.Material):\n def scatter(self, ray, hit, u):\n  return {result}"
    assert re.match(rf"Paint\.scatter cannot be compiled: .*{reason}.*\n.*line 3", complaint(source, render))


def test_a_fault_in_a_helper_shows_its_line_and_the_method_that_reached_it(tmp_path):
    path, helpers = tmp_path / "helpers.py", {}
    path.write_text("def bend(x):\n    return x + oops\n")
    exec(compile(path.read_text(), str(path), "exec"), helpers)
    with pytest.raises(CompileError) as caught:
        cast(cell(shape_with("x = bend(x)"), bend=helpers["bend"]))
    assert str(caught.value).splitlines() == [
        "Blob.intersect cannot be compiled: name 'oops' is not defined",
        f'  File "{path}", line 2, in bend',
        "    return x + oops",
    ]


def test_text_that_llvm_rejects_gives_a_short_error(monkeypatch):
    translate = kernels.translate
    monkeypatch.setattr(kernels, "translate", lambda *a, **k: ("not LLVM", translate(*a, **k)[1]))
    with pytest.raises(CompileError, match=r"^Blob cannot be compiled: this is a fault in hittable's compiler[^\n]*$"):
        kernels.kernel("Blob", lambda first, second: 0)
