import math

import numpy as np
import pytest
from pytest import approx
from sample_solids import all_hits, all_ts

import hittable as ht
from hittable.kernel import Vec3

A, B = (0, 0, 0), (0, 2, 0)
ROOT_HALF = math.sqrt(0.5)
TILTED = [
    ht.Disk((1, 2, 3), (1, -2, 2), 0.7),
    ht.Cylinder((1, 2, 3), (2, 0, 5), 0.7),
    ht.Cone((1, 2, 3), (2, 0, 5), 0.7, 0.2),
    ht.Capsule((1, 2, 3), (2, 0, 5), 0.7),
    ht.Torus((1, 2, 3), (1, -2, 2), 2, 0.7),
]


@pytest.mark.parametrize(
    ("shape", "origin", "direction", "ts"),
    [
        (ht.Disk(radius=2), (1.99, 3, 0), (0, -1, 0), [3]),
        (ht.Disk(radius=2), (1.5, 3, 1.5), (0, -1, 0), []),
        (ht.Disk(), (-3, 0, 0), (1, 0, 0), []),
        (ht.Cylinder(A, B), (-3, 1, 0.6), (1, 0, 0), [2.2, 3.8]),
        (ht.Cylinder(A, B), (0.5, -1, 0), (-0.0, 1, -0.0), [1, 3]),
        (ht.Cylinder(A, B), (1.01, -1, 0), (0, 1, 0), []),
        (ht.Cylinder(A, B), (-3, 2.01, 0), (1, 0, 0), []),
        (ht.Cylinder(A, B), (-1, 3, 0), (1, -1, 0), [1, 2]),
        (ht.Cylinder(A, B, capped=False), (-1, 3, 0), (1, -1, 0), [2]),
        (ht.Cylinder(A, B, capped=False), (0.5, -1, 0), (0, 1, 0), []),
        (ht.Cone(A, B), (-3, 1, 0), (1, 0, 0), [2.5, 3.5]),
        (ht.Cone(A, B), (-3, 3, 0), (1, 0, 0), []),  # through the mirror image
        (ht.Cone(A, B), (0, 5, 0), (0, -1, 0), [3, 5]),
        (ht.Cone(A, B), (0.5, 5, 0), (0, -1, 0), [4, 5]),
        (ht.Cone(A, B), (0.5, -1, 0), (0, 1, 0), [1, 2]),
        (ht.Cone(A, B), (-1, 3, 0), (1, -2, 0), [0.75, 1.5]),  # parallel to the far side
        (ht.Cone(A, B), (1, -1, 0), (-1, 2, 0), [0.5, 1.25]),
        (ht.Cone(A, B), (0, 3, 0), (1, -2, 0), []),
        (ht.Cone(A, B, 1, 1), (0.5, -1, 0), (0, 1, 0), [1, 3]),
        (ht.Cone(A, B, 1, 1), (1.5, -1, 0), (0, 1, 0), []),
        (ht.Cone(A, B, 1, 2, capped=False), (1.5, 5, 0), (0, -1, 0), [4]),
        (ht.Capsule(A, B), (0.6, -3, 0), (0, 1, 0), [2.2, 5.8]),
        (ht.Capsule(A, B), (-3, 2.6, 0), (1, 0, 0), [2.2, 3.8]),
        (ht.Capsule(A, B), (-3, 1, 0.6), (1, 0, 0), [2.2, 3.8]),
        (ht.Capsule(A, B), (-3, 2.9, 0.9), (1, 0, 0), []),
        (ht.Capsule(A, A), (0.6, -3, 0), (0, 1, 0), [2.2, 3.8]),
        (ht.Torus(major=2, minor=0.5), (-5, 0.3, 0), (1, 0, 0), [2.6, 3.4, 6.6, 7.4]),
        (ht.Torus(major=2, minor=0.5), (2.3, -3, 0), (0, 1, 0), [2.6, 3.4]),
        (ht.Torus(major=2, minor=0.5), (0, -3, 0), (0, 1, 0), []),
        (ht.Torus(major=2, minor=0.5), (-5, 0, 2), (1, 0, 0), [3.5, 6.5]),
        (ht.Torus(major=2, minor=0.5), (2, 0, 0), (-1, 0, 0), [0.5, 3.5, 4.5]),
        (ht.Torus(major=1, minor=1e-7), (-5, 0, 0), (1e-7, 0, 0), [4e7 - 1, 4e7 + 1, 6e7 - 1, 6e7 + 1]),
    ],
)
def test_known_crossings(shape, origin, direction, ts):
    assert all_ts(shape, origin, direction) == approx(ts, rel=1e-12)


@pytest.mark.parametrize(
    ("shape", "point", "normal", "uv"),
    [
        (ht.Disk(radius=2), (1, 0, -1), (0, 1, 0), (0.75, 0.75)),
        (ht.Cylinder(A, B), (0, 0.5, 1), (0, 0, 1), (0.25, 0.25)),
        (ht.Cylinder(A, B), (0.5, 2, 0.5), (0, 1, 0), (0.75, 0.25)),
        (ht.Cylinder(A, B), (0.5, 0, 0.5), (0, -1, 0), (0.75, 0.75)),
        (ht.Cone(A, B, 2), (1, 1, 0), (ROOT_HALF, ROOT_HALF, 0), (0.5, 0.5)),
        (ht.Capsule(A, (0, math.pi, 0)), (ROOT_HALF, -ROOT_HALF, 0), (ROOT_HALF, -ROOT_HALF, 0), (0.5, 0.125)),
        (ht.Torus(major=2, minor=0.5), (0, 0.5, -2), (0, 1, 0), (0.75, 0.75)),
    ],
)
def test_known_normals_and_uvs(shape, point, normal, uv):
    hit = shape.hit(ht.Ray(Vec3(*point) + normal, -Vec3(*normal)))
    assert (hit.t, hit.front_face, *hit.normal, *hit.uv) == approx((1, True, *normal, *uv))
    assert shape.uv_at(hit.point + 1e-6 * hit.bitangent)[1] > hit.uv[1]


def test_a_torus_has_the_roots_of_its_quartic():
    random, found = np.random.default_rng(0), 0
    for _ in range(300):
        minor, origin = random.uniform(0.05, 1), random.normal(size=3)
        direction = random.normal(size=3) * (1, 0.3, 1)
        x, y, z = (np.polynomial.Polynomial(pair) for pair in zip(origin, direction, strict=True))
        roots = ((x**2 + y**2 + z**2 + 1 - minor**2) ** 2 - 4 * (x**2 + z**2)).roots()
        ts = all_ts(ht.Torus(minor=minor), origin, direction, -math.inf)
        assert ts == approx(sorted(roots[roots.imag == 0].real), abs=1e-8)
        found += len(ts) == 4
    assert found > 10


@pytest.mark.parametrize("shape", TILTED, ids=lambda shape: type(shape).__name__)
def test_bounds_are_tight_under_any_transform(shape):
    points = np.array([shape.sample(Vec3(*u)) for u in np.random.default_rng(0).random((6000, 3)).tolist()])
    for matrix in (np.eye(3), np.array([[0.6, 0.3, -0.2], [0.1, -0.5, 0.4], [0.3, 0.3, 0.3]])):
        (low, high), moved = np.array(shape.transformed(matrix).bounds()), points @ matrix.T
        gaps = np.concatenate([moved.min(axis=0) - low, high - moved.max(axis=0)])
        assert -1e-12 < gaps.min() <= gaps.max() < 0.04


def test_the_array_form():
    rods = ht.Cylinder([(0, 0, 0), (5, 0, 0)], [(0, 2, 0), (5, 3, 0)], [1, 0.5], capped=[False, True])
    assert rods.bounds() == ((-1, 0, -1), (5.5, 3, 1))
    assert [hit.primitive for hit in all_hits(rods, (-3, 1, 0), (1, 0, 0))] == [0, 0, 1, 1]
    assert (rods._contains((0, 1, 0)), rods._contains((5, 1, 0))) == (False, True)
    assert not rods._row(0).contains(Vec3(0, 1, 0))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: ht.Disk(normal=(0, 0, 0)), "Disk: normal must not be zero"),
        (lambda: ht.Cylinder(A, [B, A]), r"Cylinder: a and b must differ \(row 1\)"),
        (lambda: ht.Cone(A, B, 0, 0), "Cone: radius_a and radius_b must not both be 0"),
        (lambda: ht.Cone(A, B, -1, 2), "Cone: radius_a must be finite and at least 0"),
        (lambda: ht.Capsule(A, B, 0), "Capsule: radius must be finite and above 0"),
        (lambda: ht.Torus(major=0.1), "Torus: minor must not exceed major"),
        (lambda: ht.Torus(axis=(0, 0, 0)), "Torus: axis must not be zero"),
    ],
)
def test_bad_input_is_refused(make, message):
    with pytest.raises(ht.HittableError, match=message):
        make()
