import math

import numpy as np
import pytest
from meshes import ball, ball_arrays, cube, directions

import hittable as ht

PLACES = [(1, (0, 0, 0)), (1e-4, (0, 0, 0)), (1e4, (0, 0, 0)), (1, (500_000, 4_000_000, 0))]


def assortment(scale, offset):
    """Built from fields, not by a transform of the whole."""

    def at(points):
        return np.array(points) * scale + offset

    vertices, faces = ball_arrays(2)
    return ht.Group(
        [
            ht.Plane(at((0, -1, 0)), (0.1, 1, 0)),
            ht.Sphere(at((0, 0, 0)), scale),
            ht.Box(at((1.5, -1, -1)), at((2.5, 0, 0))),
            ht.Mesh(at(vertices + np.array([-2, 0, 1])), faces),
            ht.Sphere(at(directions(60) + np.array([0, 2.5, 0])), 0.15 * scale),
            cube().scaled(0.5 * scale).rotated((1, 2, 3), 40).translated(at((0, 0, 2.5))),
            ht.Box(at((-1, -1, -4)), at((1, 1, -2))) - ht.Sphere(at((0, 0, -3)), 1.3 * scale),
        ]
    )


@pytest.mark.parametrize(("scale", "offset"), PLACES[1:])
def test_scale_and_place_change_no_hit(scale, offset):
    origins = 8 * abs(directions(4000))
    rays = 2.5 * directions(4000, 1) - origins
    near = ht.RayCaster(assortment(*PLACES[0])).cast(origins, rays)
    far = ht.RayCaster(assortment(scale, offset)).cast(origins * scale + offset, rays * scale)
    assert np.array_equal(near.object_id, far.object_id) and np.array_equal(near.primitive, far.primitive)
    assert far.t == pytest.approx(near.t, rel=1e-4)


@pytest.mark.parametrize(("scale", "offset"), PLACES)
def test_a_ray_from_a_hit_does_not_hit_that_point(scale, offset):
    caster, origins = ht.RayCaster(assortment(scale, offset)), 8 * abs(directions(20_000))
    first = caster.cast(origins * scale + offset, 2.5 * directions(20_000, 1) - origins)
    hit = first.t < 3 * scale
    again = caster.cast(first.point[hit], directions(hit.sum(), 2))
    same_face = (again.object_id == first.object_id[hit]) & (again.primitive == first.primitive[hit])
    assert hit.sum() > 15_000
    assert not (same_face & (again.t < 1e-4 * scale)).any()


@pytest.mark.parametrize("offset", [0, 270_000])
@pytest.mark.parametrize("placed", [False, True])
def test_no_ray_leaves_a_closed_mesh_through_a_vertex_or_an_edge(offset, placed):
    vertices, faces = ball_arrays(3)
    vertices = vertices * (1, 0.3, 2) + offset
    mesh = ht.Mesh(vertices, faces)
    targets = np.vstack([vertices, ((vertices[faces] + vertices[np.roll(faces, 1, axis=1)]) / 2).reshape(-1, 3)])
    world = ht.Group([mesh, mesh.translated((50, 0, 0))]) if placed else mesh
    origins = offset + np.array([(0, 0, 0), (0.3, 0.1, -0.7)])[:, None]
    assert ht.RayCaster(world).cast(origins, targets - origins).t == pytest.approx(1, abs=1e-5)


def test_a_cubes_face_diagonals_are_crossed_once_each():
    steps = np.linspace(-0.9, 0.9, 37)
    across = [np.roll((5, k, sign * k), axis) for k in steps for sign in (-1, 1) for axis in range(3)]
    found = ht.RayCaster(cube()).cast_all(across, -np.trunc(np.array(across) / 5))
    assert np.array_equal(found.ray, np.repeat(np.arange(len(across)), 2))
    assert found.t.reshape(-1, 2) == pytest.approx(np.tile((4, 6), (len(across), 1)))


def test_a_vertex_is_crossed_once():
    vertices = ball_arrays(2)[0]
    found = ht.RayCaster(ball(2)).cast_all(3 * vertices, -vertices)
    assert found.t == pytest.approx(np.tile((2, 4), len(vertices)))


@pytest.mark.parametrize("zero", [0.0, -0.0])
@pytest.mark.parametrize("count", [1, 100])
def test_rays_along_an_axis_in_the_face_of_a_box(zero, count):
    corners = np.array([(0, 0, 2 * k) for k in range(count)])
    origins = [(-3, 0, 0.5), (-3, 1, 0.5), (-3, 0.5, 0), (-3, 1, 1)]
    for world in (ht.Box(corners, corners + 1), ht.Group([cube().fitted(1, corner + 0.5) for corner in corners])):
        assert ht.RayCaster(world).cast(origins, (1, zero, zero)).t == pytest.approx(3)


@pytest.mark.parametrize("count", [1, 100])
def test_flat_boxes(count):
    corners = np.array([(2 * k, 0, 0) for k in range(count)])
    caster = ht.RayCaster(ht.Box(corners, corners + np.array([1, 0, 1])))
    found = caster.cast_all(corners + np.array([0.5, 2, 0.5]), (0, -1, 0))
    assert found.t == pytest.approx(np.full(count, 2))


@pytest.mark.parametrize("count", [0, 1, 1000])
def test_coincident_primitives(count):
    spheres = ht.RayCaster(ht.Sphere(np.zeros((count, 3)), 1.0))
    assert spheres.cast_all((0, 0, 3), (0, 0, -1)).t == pytest.approx(np.repeat((2, 4), count))
    sheets = ht.Mesh([(-1, -1, 0), (1, -1, 0), (0, 1, 0)], np.tile((0, 1, 2), (count, 1)))
    assert ht.RayCaster(sheets).cast((0, 0, 3), (0, 0, -1)).t == pytest.approx(3 if count else math.inf)


def test_sizes_that_double_each_time():
    sizes = 2.0 ** np.arange(-40, 45)
    corners = np.array([(1, -1, -1), (1, 1, -1), (1, 0, 1)])
    mesh = ht.Mesh(
        (np.repeat(sizes, 9)[:, None, None] * corners).reshape(-1, 3), np.arange(27 * len(sizes)).reshape(-1, 3)
    )
    assert ht.RayCaster(mesh).cast((2.0**45, 0, 0), (-1, 0, 0)).t == pytest.approx(2.0**44)
    balls = ht.Sphere(np.repeat(sizes, 9)[:, None] * (1, 0, 0), np.repeat(sizes, 9) / 4)
    for world in (balls, ht.Group([balls.scaled(-1).scaled(-1), ht.Sphere((0, 9, 0), 1).scaled(2)])):
        hits = ht.RayCaster(world).cast(sizes[:, None] * (0.7, 0, 0), (1, 0, 0))
        assert hits.t[30:] == pytest.approx(0.05 * sizes[30:], rel=1e-4)


def test_faces_of_no_area_are_never_hit():
    vertices = [(-1, 0, 1), (1, 0, 1), (0, 0, 1), (-1, -1, 0), (1, -1, 0), (0, 1, 0)]
    mesh = ht.Mesh(vertices, [(0, 1, 2), (2, 2, 2), (0, 1, 1), (3, 4, 5)])
    hits = ht.RayCaster(mesh).cast([(0, 0, 3), (0.25, 0, 3)], (0, 0, -1))
    assert hits.primitive.tolist() == [3, 3]


def test_rays_that_are_not_rays_miss():
    bad = [math.nan, math.inf, -math.inf]
    origins = [(x, 0, 5) for x in bad] + [(0, 0, 5)] * 6
    rays = [(0, 0, -1)] * 3 + [(0, x, -1) for x in bad] + [(0, 0, 0), (0, 0, -1), (0, 0, -1)]
    t_min, t_max = [0] * 7 + [math.nan, 0], [9] * 8 + [math.nan]
    caster = ht.RayCaster(assortment(*PLACES[0]))
    assert np.isinf(caster.cast(origins, rays, t_min, t_max).t).all()
    assert not caster.occluded(origins, rays, t_min, t_max).any()
    assert not len(caster.cast_all(origins, rays, t_min, t_max).t)
    assert not caster.contains(origins[:3]).any()


@pytest.mark.parametrize("factors", [(-1, 1, 1), (0.5, 2, 1), (-2, -0.5, -1)])
def test_mirroring_and_stretching_keep_the_outside_outside(factors):
    toward = directions(500)
    for child, tolerance in ((ht.Sphere(), 1e-4), (ball(4), 0.15)):
        caster = ht.RayCaster(child.scaled(factors))
        outside, inside = caster.cast(5 * toward, -toward), caster.cast((0, 0, 0), toward)
        gradient = outside.point / np.square(factors)
        assert outside.front_face.all() and not inside.front_face.any()
        assert outside.normal == pytest.approx(gradient / np.linalg.norm(gradient, axis=1)[:, None], abs=tolerance)
