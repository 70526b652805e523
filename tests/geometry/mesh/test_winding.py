"""Meshes with holes, cracks and flipped faces are solids, compiled and in plain Python."""

import math

import numpy as np
import pytest
from meshes import ball_arrays, directions
from pytest import approx
from sample_solids import CUBE_FACES, CUBE_VERTICES, all_ts

import hittable as ht

LIDLESS = ht.Mesh(CUBE_VERTICES, np.delete(CUBE_FACES, [6, 7], axis=0))
"""The side at y = 1 is missing."""


def damaged_ball(damage):
    (vertices, faces), random = ball_arrays(3), np.random.default_rng(0)
    if "holes" in damage:
        faces = faces[random.random(len(faces)) > 0.15]
    if "flips" in damage:
        faces = np.where(random.random((len(faces), 1)) < 0.4, faces[:, ::-1], faces)
    if "inside out" in damage:
        faces = faces[:, ::-1]
    if "soup" in damage or "cracks" in damage:
        vertices, faces = vertices[faces].reshape(-1, 3), np.arange(faces.size).reshape(-1, 3)
    return vertices + random.normal(size=vertices.shape) * 1e-3 * ("cracks" in damage), faces


def exact_winding_numbers(mesh, points):
    numbers = []
    for point in points:
        a, b, c = (x / np.linalg.norm(x, axis=1, keepdims=True) for x in mesh.vertices[mesh.faces.T] - point)
        numbers.append(np.arctan2((a * np.cross(b, c)).sum(axis=1), 1 + (a * b + b * c + c * a).sum(axis=1)).sum())
    return np.array(numbers) / math.tau


def crossings(solid, origin, direction):
    """The t of each crossing, on which compiled code and plain Python must agree."""
    expected = all_ts(solid, origin, direction)
    assert ht.RayCaster(solid).cast_all(origin, direction).t == approx(expected, abs=1e-5)
    return expected


@pytest.mark.parametrize("damage", ["holes", "flips", "holes, flips, soup", "holes, inside out", "cracks"])
@pytest.mark.parametrize(("scale", "center"), [(1, 0), (1e-12, 0), (1e12, 0), (1, 4e6)])
def test_a_damaged_ball_holds_the_points_of_a_ball(damage, scale, center):
    vertices, faces = damaged_ball(damage)
    mesh, radii = ht.Mesh(vertices * scale + center, faces), np.tile([0.1, 0.6, 0.9, 1.1, 1.3], 40)
    points = directions(200) * radii[:, None] * scale + center
    assert ht.RayCaster(mesh).contains(points).tolist() == (radii < 1).tolist()
    assert [mesh._contains(point) for point in points[:20]] == (radii[:20] < 1).tolist()


def test_a_flipped_face_is_right_on_both_sides():
    for face in range(12):
        faces = CUBE_FACES.copy()
        faces[face] = faces[face, ::-1]
        points = CUBE_VERTICES[faces[face]].mean(axis=0) * [[0.999], [1.001]]
        # Another piece widens the bounds, which would otherwise decide the outer point.
        mesh = ht.Mesh(np.vstack([CUBE_VERTICES, [(3, 3, 3), (-3, -3, -3)]]), [*faces, (8, 9, 9)])
        assert ht.RayCaster(mesh).contains(points).tolist() == [mesh._contains(p) for p in points] == [True, False]


def test_the_inside_ends_where_the_winding_number_is_a_half():
    vertices, faces = ball_arrays(3)
    centers = vertices[faces].mean(axis=1)
    mesh = ht.Mesh(vertices, faces[centers[:, 1] < 0.6 + 0.2 * np.sin(5 * centers[:, 0])])
    points = np.random.default_rng(0).uniform((-0.8, 0.3, -0.8), (0.8, 0.8, 0.8), (500, 3))
    exact = exact_winding_numbers(mesh, points)
    assert [mesh._contains(point) for point in points] == (exact > 0.5).tolist()
    is_clear = abs(exact - 0.5) > 0.02
    assert (ht.RayCaster(mesh).contains(points) == (exact > 0.5))[is_clear].all()


def test_a_sheet_or_a_bowl_has_no_inside():
    vertices, faces = ball_arrays(2)
    for mesh in ht.Mesh(CUBE_VERTICES, CUBE_FACES[:2]), ht.Mesh(vertices, faces[vertices[faces, 1].sum(axis=1) < 0]):
        assert not ht.RayCaster(mesh).contains([(0, -0.8, 0), (-1, 0, 0)]).any()
        assert crossings(mesh.clipped((0, -0.8, 0), (0, 1, 0)), (0.1, -0.7, 0.05), (0, -1, 0))[:1] != approx([0.1])


def test_meshes_that_share_a_bvh_count_apart():
    meshes = [ht.Mesh(np.add(CUBE_VERTICES, (3 * k, 0, 0)), CUBE_FACES[k % 2 :], name=str(k)) for k in range(4)]
    cut = ht.RayCaster(ht.Group(meshes).clipped((0, 0, 0), (0, 1, 0)))
    hits = cut.cast([(3 * k, 5, 0.2) for k in range(4)], (0, -1, 0))
    assert (hits.t, hits.name.tolist()) == (approx(5), ["0", "1", "2", "3"])
    assert ((hits.primitive >= 0) & (hits.primitive < [12, 11, 12, 11])).all()


@pytest.mark.parametrize(
    "place", [lambda mesh: mesh, lambda mesh: ht.Group([mesh, ht.Sphere((9, 0, 0))]).scaled((-1, 1, 1))]
)
def test_csg_shows_each_face_that_bounds_it_and_nothing_across_a_hole(place):
    box, ball, rod = place(LIDLESS), ht.Sphere(radius=0.5), ht.Box((-0.5, -3, -0.5), (0.5, 0.5, 0.5))
    down, up = ((0, 5, 0.3), (0, -1, 0)), ((0, -5, 0.3), (0, 1, 0))
    assert crossings(box - ball, *down) == approx([4.6, 5.4, 6])
    assert crossings(box - ball, *up) == approx([4, 4.6, 5.4])
    assert crossings(box & rod, *down) == approx([4.5, 6])
    assert crossings(box | rod, *down) == approx([8])
    assert crossings(rod - box, *up) == approx([2, 4])
    assert crossings(ht.Sphere(radius=3) - box, (0, 5, 0), (0, -1, 0)) == approx([2, 6, 8])
    assert crossings(box.clipped((0, 0.5, 0), (0, 1, 0)) - ball, *down) == approx([4.5, 4.6, 5.4, 6])


def test_a_ray_may_enter_by_one_hole_and_leave_by_another():
    tube = ht.Mesh(CUBE_VERTICES * (1, 4, 1), np.delete(CUBE_FACES, [4, 5, 6, 7], axis=0))
    assert crossings(tube - ht.Sphere(radius=0.5), (0, 9, 0.3), (0, -1, 0)) == approx([8.6, 9.4])
    assert crossings(tube & ht.Sphere((0, 6, 0), 0.5), (0, 9, 0.3), (0, -1, 0)) == []


def test_csg_of_a_scan_equals_plain_python():
    solid = ht.Mesh(*damaged_ball("holes, flips")) - ht.Sphere((0.6, 0, 0), 0.7)
    caster = ht.RayCaster(solid)
    for origin, target in zip(3 * directions(12), 0.5 * directions(12, 1), strict=True):
        assert caster.cast_all(origin, target - origin).t == approx(all_ts(solid, origin, target - origin), abs=1e-5)


def test_the_stanford_bunny(data):
    world = ht.load(data / "meshes" / "stanford-bunny.obj").world
    bunny = next(node for node in world._with_descendants() if isinstance(node, ht.Mesh))
    points = np.random.default_rng(0).uniform(*bunny.bounds(), (20, 3))
    expected = exact_winding_numbers(bunny, points) > 0.5
    assert 0 < expected.sum() < 20
    assert ht.RayCaster(bunny).contains(points).tolist() == expected.tolist()
