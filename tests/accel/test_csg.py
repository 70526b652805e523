"""Compiled CSG and clipping."""

import logging

import numpy as np
import pytest
from meshes import ball_arrays, cube, directions

import hittable as ht
from hittable.kernel import length

DOWN = (0, -1, 0)


class Blob(ht.Implicit):
    center: ht.Point

    def bounds(self):
        return self.center - 1.1, self.center + 1.1

    def distance_at(self, point):
        return length(point - self.center) - 1.0


def random_solid(random, depth):
    center, kind = random.uniform(-0.7, 0.7, 3), random.integers(7) + (7 if depth and random.random() < 0.8 else 0)
    if kind < 7:
        return (
            lambda: ht.Sphere(center, random.uniform(0.5, 1.2)),
            lambda: ht.Box(center - 0.7, center + random.uniform(0.3, 1, 3)),
            lambda: ht.Cylinder(center, -center + 0.5, 0.5),
            lambda: ht.Mesh(ball_arrays(0)[0] + center, ball_arrays(0)[1]),
            lambda: ht.Sphere(random.uniform(-1, 1, (12, 3)), 0.4),
            lambda: ht.Plane(center, random.normal(size=3)),
            lambda: Blob(center),
        )[kind]()
    a, b, c = (random_solid(random, depth - 1) for _ in range(3))
    return (
        lambda: a | b,
        lambda: a & b,
        lambda: a - b,
        lambda: ht.Difference(a, b, c.scaled(0.5)),
        lambda: ht.Intersection(ht.Group([a, b]), c, c.translated(center / 3)),
        lambda: a.clipped(center, random.normal(size=3)),
        lambda: (a - b.scaled(0.7)).scaled((1, -0.8, 1.2)).rotated(center, 50).translated(center / 2),
    )[kind - 7]()


@pytest.mark.parametrize("seed", range(20))
def test_random_solids_equal_plain_python(seed):
    random = np.random.default_rng(seed)
    solid, points = random_solid(random, 2), random.uniform(-1.5, 1.5, (30, 3))
    caster, rays = ht.RayCaster(solid), random.uniform(-0.7, 0.7, (30, 3)) - points
    found = caster.cast_all(points, rays, t_max=20)
    assert caster.contains(points).tolist() == [solid._contains(ht.kernel.Vec3(*point)) for point in points.tolist()]
    for k in range(30):
        expected = []
        while hit := solid.hit(ht.Ray(points[k], rays[k]), expected[-1].t if expected else 0, 20):
            expected.append(hit)
        own = found.ray == k
        assert found.t[own] == pytest.approx([hit.t for hit in expected], abs=1e-4)
        assert found.front_face[own].tolist() == [hit.front_face for hit in expected]
        assert found.normal[own] == pytest.approx(np.reshape([hit.normal for hit in expected], (-1, 3)), abs=5e-3)


@pytest.mark.parametrize("pose", [np.identity(4), ht.Sphere().rotated((1, 2, 3), 40).translated((3, 1, 2)).transform])
def test_a_drill_of_equal_height_leaves_a_clean_hole(pose):
    tube = (ht.Cylinder((0, 0, 0), (0, 1, 0), 1) - ht.Cylinder((0, 0, 0), (0, 1, 0), 0.5)).transformed(pose)
    random = np.random.default_rng(0)
    top, bottom = (random.uniform(-0.35, 0.35, (20_000, 3)) * (1, 0, 1) + (0, y, 0) for y in (1, 0))
    origins, rays = (top + 3 * (top - bottom)) @ pose[:3, :3].T + pose[:3, 3], (bottom - top) @ pose[:3, :3].T
    caster = ht.RayCaster(tube)
    assert not caster.occluded(origins, rays).any()
    assert caster.cast_all(pose[:3] @ (0.75, 3, 0, 1), pose[:3, :3] @ DOWN).t == pytest.approx([2, 3])


def test_touching_solids_have_no_face_between_them():
    stack = ht.Box((0, 0, 0), (1, 1, 1)) | ht.Box((0, 1, 0), (1, 2, 1)) | cube().fitted(1, (0.5, 2.5, 0.5))
    origins = np.random.default_rng(0).uniform(0.3, 0.7, (5000, 3)) * (1, 0, 1) + (0, 4, 0)
    found = ht.RayCaster(stack).cast_all(origins, (0.03, -1, 0.05))
    assert found.t == pytest.approx(np.tile((1, 4), 5000))


def plate(holes, radius):
    places = np.array([(k % 20 + 0.5, 0, k // 20 + 0.5) for k in range(holes)])
    drills = [ht.Cylinder(place, place + np.array([0, 1, 0]), radius) for place in places]
    return ht.Difference(ht.Box((0, 0, 0), (20, 1, 10)), *drills), places


def test_other_sizes_and_more_holes_compile_nothing(caplog):
    ht.RayCaster(plate(50, 0.2)[0]).occluded((0, 2, 0), DOWN)  # enough holes for a BVH
    many, places = plate(200, 0.3)
    with caplog.at_level(logging.INFO, "hittable"):
        blocked = ht.RayCaster(many).occluded(places[:, None] + [(0.29, 2, 0), (0.31, 2, 0)], DOWN)
    assert not caplog.records
    assert blocked.tolist() == [[False, True]] * 200


def test_each_face_belongs_to_its_operand():
    block = ht.Box((-1, -1, -1), (1, 1, 1), name="block") - ht.Sphere((0, 1, 0), 0.5, name="drill")
    hits = ht.RayCaster(block).cast([(0, 3, 0), (0.8, 3, 0)], DOWN)
    assert hits.name.tolist() == ["drill", "block"]
    assert hits.t == pytest.approx([2.5, 2]) and hits.front_face.all()


def test_a_cap_belongs_to_the_solid_that_is_cut():
    beads = ht.Sphere([(k, 0, 0) for k in range(2000)], 0.4, name="beads")
    sheet = ht.Mesh(cube().vertices * 0.4 - (1, 0, 0), cube().faces[4:6], name="open")
    blocks = [ht.Mesh(cube().vertices * 0.4 - (k, 0, 0), cube().faces, name=f"block {k}") for k in (2, 3)]
    cut = ht.Group([beads, sheet, *blocks]).clipped((0, 0.1, 0), (0, 1, 0))
    hits = ht.RayCaster(cut).cast([(k, 2, 0.1) for k in range(-3, 2000)], DOWN)
    assert hits.name[:4].tolist() == ["block 3", "block 2", "open", "beads"]
    assert np.array_equal(hits.primitive[3:], np.arange(2000))
    assert np.delete(hits.t, 2) == pytest.approx(1.9) and hits.t[2] == pytest.approx(2.4)
    assert (hits.normal == (0, 1, 0)).all()


def test_a_cut_along_a_face_leaves_one_surface():
    targets = 0.9 * directions(5000) * (1, 0, 1) + (0, 1, 0)
    found = ht.RayCaster(cube().clipped((0, 1, 0), (0, 1, 0))).cast_all(
        (0.3, 7, 0.2), targets - (0.3, 7, 0.2), t_max=1.01
    )
    assert found.t == pytest.approx(np.ones(5000))


def test_a_group_that_is_no_longer_solid_is_refused():
    group = ht.Group([ht.Sphere()])
    union = ht.Union(group)
    group.add(ht.Quad((0, 0, 0), (1, 0, 0), (0, 1, 0)))
    with pytest.raises(ht.HittableError, match="must be solids, but Quad"):
        ht.RayCaster(union)


def test_empty_operands():
    nothing, ball = ht.Group(), ht.Sphere()
    solids = (
        ht.Union(),
        ball - nothing,
        nothing - ball,
        ball & nothing,
        ball & ht.Sphere((5, 0, 0)),
        ht.Intersection(ball),
    )
    solids += (nothing.clipped((0, 0, 0), DOWN),)
    assert [ht.RayCaster(solid).occluded((0, 3, 0), DOWN) for solid in solids] == [0, 1, 0, 0, 0, 1, 0]


FAR = np.array([500_000, 4_000_000, 0])


@pytest.mark.parametrize(
    ("world", "t"),
    [
        (ht.Plane().translated(FAR), 1.1),
        (ht.Group([ht.Plane(), ht.Sphere()]).translated(FAR), 1.1 - 0.91**0.5),
        (ht.Plane(FAR) - ht.Sphere(FAR), 1.1 + 0.91**0.5),
        ((ht.Plane() - ht.Sphere()).translated(FAR), 1.1 + 0.91**0.5),
        (ht.Plane(FAR) & ht.Sphere(FAR), 1.1),
        (ht.Plane(FAR).clipped(FAR + np.array([0, 0, 1]), (0, 0, 1)), 1.1),
    ],
)
def test_unbounded_things_at_map_coordinates(world, t):
    assert ht.RayCaster(world).cast(FAR + np.array([0.3, 1.1, 0]), DOWN).t == pytest.approx(t, abs=1e-6)


@pytest.mark.parametrize("steps", [40, 600])
def test_a_long_script_of_additions_and_cuts(steps):
    """Each block is added and then loses its top, and the whole moves on."""
    part = ht.Union()
    for _ in range(steps // 2):
        part = ((part | ht.Box((0, 0, 0), (1, 2, 1))) - ht.Box((-1, 1, -1), (1.5, 3, 2))).translated((2, 0, 0))
    origins = [(x + 0.5, 5, 0.5) for x in range(2, steps + 2)]
    assert ht.RayCaster(part).cast(origins, DOWN).t == pytest.approx(np.tile((4, np.inf), steps // 2))


def test_a_plug_in_a_hole_shows_its_own_face():
    def box(half, name):
        return ht.Box((-half, 0, -half), (half, 1, half), name=name)

    hits = ht.RayCaster((box(2, "plate") - box(1, "drill")) | box(1, "plug")).cast([(0, 3, 0), (1.5, 3, 0)], DOWN)
    assert hits.name.tolist() == ["plug", "plate"]


def test_a_thin_wall_is_seen_from_afar():
    sheet = ht.Box((-1, 0, -1), (1, 0.001, 1)) - ht.Cylinder(DOWN, (0, 1, 0), 0.4)
    hits = ht.RayCaster(ht.Group([sheet, ht.Plane(DOWN)])).cast([(0.7, 1000, 0), (0, 1000, 0)], DOWN)
    assert hits.point[:, 1] == pytest.approx([0.001, -1], abs=1e-6)


def test_many_cuts_leave_a_prism():
    normals = [(np.cos(k), 0, np.sin(k)) for k in np.arange(40) * np.pi / 20]
    prism = ht.Sphere(radius=2)
    for normal in normals:
        prism = prism.clipped(normal, normal)
    hits = ht.RayCaster(prism).cast(3 * np.array(normals), -np.array(normals))
    assert hits.t == pytest.approx(2) and hits.normal == pytest.approx(np.array(normals), abs=1e-6)


def test_groups_may_nest_deeply():
    world = ht.Sphere()
    for _ in range(2000):
        world = ht.Group([world])
    assert ht.RayCaster(world).cast((0, 3, 0), DOWN).t == pytest.approx(2)


def test_crossings_of_two_solids_that_nearly_coincide_come_once_each():
    solid = ht.Box((-1, -1, -1), (1, 1, 1)) - ht.Sphere((1, 1, 1), 0.5)
    caster = ht.RayCaster(ht.Group([solid, solid.translated((0, 0, 1e-6))]))
    np.testing.assert_allclose(caster.cast_all((0, 0, 5), (0, 0, -1)).t, [4, 4, 6, 6], atol=1e-5)
