"""The shapes in float32, judged by their exact distance functions."""

import math

import numpy as np
import pytest
from pytest import approx
from sample_solids import Blob, Lattice

import hittable as ht
from hittable.kernel import Vec3

AXIS = np.array([2, -1, 2]) / 3
COUNT = 4000


def cone_distance(across, along):
    return np.maximum((across - 0.5 + 0.25 * (along + 1)) / math.hypot(1, 0.25), -1 - along)


# How to make each at a centre and a scale, and its signed distance from the distances across and along AXIS.
SOLIDS = {
    "cylinder": (
        lambda c, s: ht.Cylinder(c - s * AXIS, c + s * AXIS, s / 2),
        lambda r, z: np.maximum(r - 0.5, abs(z) - 1),
    ),
    "cone": (lambda c, s: ht.Cone(c - s * AXIS, c + s * AXIS, s / 2, 0), cone_distance),
    "capsule": (
        lambda c, s: ht.Capsule(c - s * AXIS, c + s * AXIS, s / 2),
        lambda r, z: np.hypot(r, z - z.clip(-1, 1)) - 0.5,
    ),
    "torus": (lambda c, s: ht.Torus(c, AXIS, s, 0.4 * s), lambda r, z: np.hypot(r - 1, z) - 0.4),
    "wire": (lambda c, s: ht.Torus(c, AXIS, s, 1e-4 * s), lambda r, z: np.hypot(r - 1, z) - 1e-4),
    "implicit": (Blob, lambda r, z: np.hypot(r, z) - 1),
}


def directions(random, count=COUNT):
    vectors = random.normal(size=(count, 3))
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def on_circle(random, count=COUNT):
    across = np.cross(directions(random, count), AXIS)
    return across / np.linalg.norm(across, axis=1, keepdims=True)


@pytest.mark.parametrize("name", SOLIDS)
@pytest.mark.parametrize(
    ("center", "scale", "distance"),
    [((0, 0, 0), 1, 3), ((0, 0, 0), 1e-4, 3), ((0, 0, 0), 1e4, 3), ((5e5, 4e6, 0), 1, 3), ((0, 0, 0), 1, 1e6)],
)
def test_rays_through_a_solid_enter_and_leave_at_its_surface(name, center, scale, distance):
    (make, signed_distance), random, center = SOLIDS[name], np.random.default_rng(0), np.array(center, float)
    caster, headings = ht.RayCaster(make(center, scale), threads=1), directions(random)
    inner = on_circle(random) * (1 if name in ("torus", "wire") else 0.2)
    found = caster.cast_all(center + scale * (inner - distance * headings), headings)
    local = (found.point - center) / scale
    allowed = 16 * 2.0**-23
    assert abs(signed_distance(np.linalg.norm(np.cross(local, AXIS), axis=1), local @ AXIS)).max() < allowed
    assert set(np.bincount(found.ray, minlength=COUNT)) <= {2, 4}
    assert found.front_face[::2].all() and not found.front_face[1::2].any()
    assert caster.contains(center + scale * inner).all()

    # From a returned point, a ray that goes on or turns back must not find that point again.
    for side in (1, -1):
        again = caster.cast(found.point, side * headings[found.ray])
        assert again.t.min() > 1e-5 * scale


@pytest.mark.parametrize("name", ["cylinder", "cone"])
def test_no_ray_leaks_through_the_rim(name):
    random = np.random.default_rng(1)
    rim, origins = 0.5 * on_circle(random) - AXIS, 0.1 * directions(random) - 0.5 * AXIS
    hits = ht.RayCaster(SOLIDS[name][0](np.zeros(3), 1)).cast(origins, rim - origins)
    assert hits.t == approx(np.ones(COUNT), abs=1e-5)


@pytest.mark.parametrize("zero", [0.0, -0.0])
@pytest.mark.parametrize(
    ("shape", "x", "ts"),
    [
        (ht.Cylinder((0, 0, 0), (0, 2, 0)), 0, [1, 3]),
        (ht.Cylinder((0, 0, 0), (0, 2, 0), capped=False), 0.5, []),
        (ht.Cone((0, 0, 0), (0, 2, 0)), 0, [1, 3]),
        (ht.Cone((0, 0, 0), (0, 2, 0), 1, 1), 0.5, [1, 3]),
        (ht.Capsule((0, 1, 0), (0, 2, 0), 0.5), 0, [1.5, 3.5]),
        (ht.Torus(), 0, []),
        (ht.Torus(), 1, [0.75, 1.25]),
        (Blob((0, 1, 0)), 0, [1, 3]),
        (ht.Box((0, 0, 0), (1, 2, 1)), 0, [1, 3]),  # along an edge
        (ht.Box((0, 0, -1), (1, 2, 1)), 1, [1, 3]),  # in a face
        (ht.Box((-1, 0, -1), (1, 0, 1)), 0, [1]),
        (ht.Plane(normal=(1, 0, 0)), 0, []),
        (ht.Disk(normal=(1, 0, 0)), 0, []),
        (ht.Quad((0, 0, -1), (0, 1, 0), (0, 0, 2)), 0, []),
        (ht.Triangle((-1, 0, 0), (1, 0, 0), (2, 0, 0)), 0, []),
    ],
)
def test_rays_along_an_axis(shape, x, ts, zero):
    assert ht.RayCaster(shape).cast_all((x, -1, 0), (zero, 1, zero)).t == approx(ts, abs=1e-6)


def test_a_compiled_gyroid_is_entered_and_left_by_turns():
    random = np.random.default_rng(2)
    headings = directions(random, 500)
    found = ht.RayCaster(Lattice()).cast_all(random.uniform(-0.5, 0.5, (500, 3)) - 3 * headings, headings)
    assert len(found.t) > 1500
    assert found.front_face[::2].all() and not found.front_face[1::2].any()
    on_box = abs(abs(found.point).max(axis=1) - 1) < 1e-6
    values = np.array([Lattice().distance_at(Vec3(*point)) for point in found.point])
    assert abs(values[~on_box]).max() < 1e-5 and values[on_box].max() < 0


def test_many_rows_go_into_a_bvh():
    radii = np.linspace(0.1, 0.4, 300)
    centers = np.arange(300)[:, None] * (1.0, 0, 0)
    z = np.array([0, 0, 1])
    for shapes in (Blob(centers, radii), ht.Cone(centers - z, centers + z, 2 * radii, 0)):
        hits = ht.RayCaster(shapes).cast(centers + np.array([0, 2, 0]), (0, -1, 0))
        assert hits.t == approx(2 - radii, abs=1e-5)
        assert (hits.primitive == np.arange(300)).all()
