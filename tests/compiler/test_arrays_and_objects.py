"""Small NumPy arrays, nested lists and users' own classes give Python's answers."""

import colorsys
import dataclasses
import itertools
import math

import numpy as np
import pytest
from compiler.harness import N, X, Y, agree, compiled

import hittable as ht
from hittable.errors import CompileError
from hittable.kernel import Vec3, clamp, dot, lerp, unit

TURN = np.array([[0.0, -1.0, 0.0], [1.0, 0.0, 0.0], [0.0, 0.0, 2.0]])
PALETTE = np.arange(15.0).reshape(5, 3)


class V:
    def __init__(self, x=0.0, y=0.0, z=0.0):
        self.x, self.y, self.z = x, y, z

    def __add__(self, other):
        return V(self.x + other.x, self.y + other.y, self.z + other.z)

    def __mul__(self, other):
        return V(self.x * other, self.y * other, self.z * other) if isinstance(other, int | float) else NotImplemented

    __rmul__ = __mul__

    def __neg__(self):
        return self * -1

    def __iadd__(self, other):
        self.x += other.x
        self.y += other.y
        self.z += other.z
        return self

    def __iter__(self):
        yield self.x
        yield from (self.y, self.z)

    def flip_if_negative(self):
        if self.x < 0:
            self.x = -self.x


class Listed:
    """The book keeps a vector's numbers in an array."""

    __slots__ = ("e",)

    def __init__(self, *numbers):
        self.e = list(numbers)

    def __getitem__(self, k):
        return self.e[k]

    def __setitem__(self, k, value):
        self.e[k] = value


class Scaled(V):
    def __init__(self, x, factor):
        super().__init__(x, x, x)
        self.factor = factor if factor > 0 else 1.0


@dataclasses.dataclass
class Interval:
    low: float
    high: float

    def __post_init__(self):
        self.size = self.high - self.low


def normalised(v):
    v /= np.linalg.norm(v)
    return v


def masks(x, y, n):
    m, roots, flags = np.array([[x, 1.0], [y, 2.0]]), np.array([x, y, 0.5]), np.array([x, y]) > 0
    m[m[:, 0] > 1] = 0
    flags[0] = n
    ahead = roots[roots > 0]
    return m, flags, flags + flags, len(ahead), ahead.size, ahead.min(), ahead[0], ahead.sum()


@dataclasses.dataclass
class Bag:
    items: list = dataclasses.field(default_factory=list)


def with_a_default_factory(x, y, n):
    bag = Bag()
    bag.items.append(x)
    return bag.items


def slabs(x, y, n):
    with np.errstate(divide="ignore"):
        near = 1.0 / np.array([x, 0.0, y])
    return np.minimum(near, 5.0)


def in_place(x, y, n):
    total = np.zeros(3)
    for k in range(n % 4):
        total += np.array([x, y, k])
        total[k] *= 2
    total[total < 0] = 0
    return total


def matrix_by_index(x, y, n):
    m = np.eye(3)
    m[0, 1], m[2][0] = x, y
    m[n % 3, 2] += 1
    m[:, 1] = m[:, 1] * 2
    return m, m[n % 3], m[n % 2, n % 3]


def nested_lists(x, y, n):
    rows = [[0.0] * 3 for _ in range(2)]
    for i in range(2):
        for j in range(3):
            rows[i][j] = x * i + j
    if y > 0:
        rows[n % 2][n % 3] += y
    rows[0].append(x)
    return rows


def own_vectors(x, y, n):
    total = V()
    for k in range(n % 5):
        total += 2 * V(x, y, k) + -V(1, 1, 1)
    total.flip_if_negative()
    total.z = total.z + 1
    a, b, c = total
    return a, b, c, Vec3(1, 2, 3) - total, sum([V(x), V(y)], V()).x


def other_objects(x, y, n):
    listed = Listed(x, y, 1.0)
    listed[n % 3] = 7.0
    scaled = Scaled(x, y)
    return listed[0], listed[2], scaled.z, scaled.factor, Interval(x, y).size


def replacing(x, y, n):
    hit = ht.Hit.at(ht.Ray((x, y, 0), (0, 0, 1)), 2.0, (0, 0, n + 0.5), uv=(x, y))
    moved = dataclasses.replace(hit, point=hit.point + 1, uv=(y, x))
    moved.normal = np.array([x, 0, 1])
    moved.point += 2
    return moved.point, moved.uv, moved.normal, moved.front_face, hit.point


def built_ins_made_there(x, y, n):
    hit = ht.Sphere((x / 8, y / 8, 0), 2.0).hit(ht.Ray((0, 0, 9), (0, 0, -2)))
    return (0.0, 0.0) if hit is None else (hit.t, hit.normal.z)


PROGRAMS = [
    lambda x, y, n: np.array([x, y, 1]) * 2 - np.array([1, 2, 3]) / 4 + x,
    lambda x, y, n: (np.dot(Vec3(x, y, 1), np.array([1, y, x])), np.cross([x, y, 1], Vec3(2, x, y))),
    lambda x, y, n: (np.linalg.norm(Vec3(x, y, 1)), np.linalg.norm(np.array([[x, 1], [y, 2]]), axis=1)),
    lambda x, y, n: (
        TURN @ Vec3(x, y, 1),
        Vec3(x, y, 1) @ TURN,
        TURN.T @ np.array([x, y, 1]),
        (TURN @ Vec3(x, y, 1)).z,
    ),
    lambda x, y, n: (np.array([[x, 1], [2, y]]) @ np.array([[1, y, 0], [x, 2, 1]]), Vec3(x, y, 1) @ Vec3(y, 1, x)),
    lambda x, y, n: (
        np.subtract(Vec3(x, y, 1), Vec3(1, 2, 3)).y,
        np.maximum(Vec3(x, y, 0), 1).x,
        np.abs(Vec3(x, y, -1)),
    ),
    lambda x, y, n: (np.sin(np.array([x, y])), np.clip(Vec3(x, y, 0), -1, 1), np.floor([x, y]), abs(np.array([x, y]))),
    lambda x, y, n: (
        np.where(np.array([x, y]) > 0, 1.0, y),
        np.all(np.array([x, y]) < 2),
        (np.array([x, y]) > 1).any(),
    ),
    lambda x, y, n: [
        f(np.array([x, y, 0.0625])) for f in (np.sum, np.prod, np.mean, np.min, np.max, np.argmin, np.argmax)
    ],
    lambda x, y, n: (np.array([x, y, 1]).dot([1, 2, 3]), np.array([[x, y], [1, 2]]).max(axis=0), len(np.zeros(2) + x)),
    lambda x, y, n: (np.append(Vec3(x, y, 0), 1)[1:], np.concatenate([[x], np.ones(2)]), np.outer([x, 1], [y, 2])),
    lambda x, y, n: np.linalg.solve(np.array([[9, x / 8, 1], [y / 8, 7, 0], [1, 2, 5]]), [x, y, 1]),
    lambda x, y, n: (
        np.linalg.inv([[9, x], [y, 8]]),
        np.linalg.det(np.column_stack([[x, 1, 0], [2, y, 1], [0, 1, 3]])),
    ),
    lambda x, y, n: (
        PALETTE[n % 5].sum(),
        clamp(PALETTE[n % 5] / 9),
        lerp(PALETTE[0], PALETTE[n % 5], x),
        -PALETTE[n % 5],
    ),
    lambda x, y, n: (dot(np.array([x, y, 1]), unit(np.array([1, 2, x]))), Vec3(*np.array([x, y, 1])), np.full(2, x)),
    lambda x, y, n: (
        np.floor(np.array([x, y])).astype(int) % 3,
        np.array([n, 2]) * 3,
        np.zeros_like(Vec3(x, y, 1.0)) + y,
    ),
    lambda x, y, n: np.array([x, y, 1.0]) if n > 0 else Vec3(y, x, 2.0) if n < -5 else TURN[0],
    lambda x, y, n: normalised(np.array([x, y, 1.0]) + 0.0625),
    lambda x, y, n: (np.searchsorted([-2, 0, 1.5], x), np.interp(x, [-2, 0, 3], [1, y, 4]), np.cumsum([x, y, 1])),
    lambda x, y, n: (np.sort(np.array([x, y, 0.0625])), np.argsort([x, 0.0625]), ~(np.array([x, y]) > 0)),
    lambda x, y, n: (PALETTE[n % 5, :2], PALETTE[:, n % 3], PALETTE[np.array([n % 5, 1])], PALETTE[[0, n % 5], [1, 2]]),
    lambda x, y, n: ([x * i + j for i, j in np.ndindex(2, 2)], [a * b for a, b in itertools.product((x, y), (1, 2))]),
    lambda x, y, n: (sum(x * k for k in range(n)), sum(Vec3(x, k, 1) for k in range(n % 3 + 1))),
    lambda x, y, n: colorsys.hsv_to_rgb(x % 1, 0.5, 1.0),
    lambda x, y, n: (ht.Sphere(radius=2.0) if n > 0 else ht.Box((0, 0, 0), (1, 2, y * y + 1))).area(),
    lambda x, y, n: (
        np.inner([[x, 1], [2, y]], [1, 3]),
        np.inner([x, y], [[1, 2], [3, 4]]),
        np.allclose([x, 1], [y, 1]),
    ),
    lambda x, y, n: np.array([[x, 1], [2, y]]) / np.linalg.norm([[x, 1], [2, y]], axis=1, keepdims=True),
    lambda x, y, n: (
        abs((z := complex(x, y)) * z + 0.5j),
        (1 / (z - 9)).imag,
        ((2 - z) ** 2 / 99).real,
        z.conjugate().imag,
    ),
    masks,
    with_a_default_factory,
    slabs,
    in_place,
    matrix_by_index,
    nested_lists,
    own_vectors,
    other_objects,
    replacing,
    built_ins_made_there,
]


@pytest.mark.parametrize(
    "program", PROGRAMS, ids=lambda program: f"{program.__name__}:{program.__code__.co_firstlineno}"
)
def test_compiled_code_gives_pythons_answer(program):
    agree(program, X, Y, N, tolerance=2e-5)


def shared_rows(x):
    rows = [[0.0] * 2] * 2
    rows[0][0] = x
    return rows


def shared_arrays(x):
    rows = [np.zeros(2)] * 2
    rows[0][0] = x
    return rows


def through_asarray(x):
    a = np.array([x, 1.0])
    b = np.asarray(a, dtype=float)
    b[0] = 7
    return a


def through_an_alias(x):
    rows = [[0.0, 0.0], [1.0, 1.0]]
    row = rows[0]
    row[0] = x
    return rows


def through_a_view(x):
    m = np.zeros((2, 2))
    row = m[0]
    row += x
    return m


def callers_array(x):
    v = np.array([x, 1.0])
    return normalised(v), v


def aliased_object(x):
    a = V(x)
    b = a
    a += V(1)
    return b.x


def floats_into_ints(x):
    v = np.array([0, 0])
    v[0] = x
    return v


def hit_assigned(x):
    def move(hit):
        hit.t = 1.0

    hit = ht.Hit.at(ht.Ray((0, 0, 0), (0, 0, 1)), x, (0, 0, 1))
    move(hit)
    return hit.t


@pytest.mark.parametrize(
    ("program", "advice"),
    [
        (shared_rows, "make each row anew"),
        (shared_arrays, "make each row anew"),
        (through_asarray, r"copy it with np\.array"),
        (lambda x: np.linalg.norm([x, 1], 1), "takes no ord"),
        (through_an_alias, "copy it with list"),
        (through_a_view, r"copy it with np\.array"),
        (callers_array, r"copy it with np\.array"),
        (aliased_object, "make a new one"),
        (floats_into_ints, "make it of floats"),
        (hit_assigned, r"dataclasses\.replace"),
        (lambda x: 1 if np.array([x, x]) else 0, r"any\(\) or all\(\)"),
        (lambda x: Vec3(x, x, x).length(), r"hittable\.kernel\.length"),
        (lambda x: math.sqrt(Vec3(x, x, x)), r"np\.sqrt takes vectors"),
        (lambda x: np.roots([x, 1, 2]), "write it out with math"),
        (lambda x: ht.Hit(t=x), r"ht\.Hit\.at"),
    ],
)
def test_what_would_differ_from_python_is_refused_with_advice(program, advice):
    with pytest.raises(CompileError, match=advice):
        compiled(program, X)


def test_using_none_is_a_fault_only_where_it_happens():
    def largest(x, limit):
        best = None
        for interval in (Interval(0, x), Interval(0, -x)):
            if interval.size >= limit:
                best = interval
        return best.size + 1

    agree(largest, X, 0.0)
    assert compiled(largest, X, 99.0, fault="reads 'size' of None").shape == (len(X), 1)


def test_numpy_takes_a_vec3_in_plain_python():
    low, high = ht.Sphere((1, 2, 3), 2).bounds()
    assert np.subtract(high, low) == Vec3(4, 4, 4) and type(np.sqrt(high - low)) is Vec3
    assert TURN @ Vec3(1, 2, 3) == Vec3(-2, 1, 6) and np.float64(2) * low == Vec3(-2, 0, 2)
    np.testing.assert_array_equal(PALETTE[:2] - Vec3(0, 1, 2), [[0, 0, 0], [3, 3, 3]])
    total = np.ones(3)
    total += low
    np.testing.assert_array_equal(total, [0, 1, 2])
