import math
import threading

import numpy as np
import pytest
from meshes import ball, cube, directions

import hittable as ht

DOWN = (0, -1, 0)


def test_origins_directions_and_limits_broadcast():
    heights, lengths = np.arange(1.0, 5.0), np.array([0.5, 1, 2])
    origins, rays = (heights[:, None] * (0, 1, 0))[:, None], (lengths[:, None] * DOWN)[None]
    hits = ht.RayCaster(ht.Plane()).cast(origins, rays, t_max=[math.inf, 2.5, math.inf])
    expected = heights[:, None] / lengths
    expected[2:, 1] = math.inf
    assert hits.t.dtype == hits.point.dtype == np.float64
    assert hits.t == pytest.approx(expected)
    assert (hits.point.shape, hits.normal.shape, hits.uv.shape) == ((4, 3, 3), (4, 3, 3), (4, 3, 2))
    assert np.isnan(hits.point[2:, 1]).all() and not hits.normal[2:, 1].any()


def test_one_ray_and_no_rays():
    caster = ht.RayCaster(ht.Sphere(name="ball"))
    hits = caster.cast((0, 3, 0), DOWN)
    assert (hits.t.shape, hits.t, hits.name, hits.front_face) == ((), pytest.approx(2), "ball", True)
    assert caster.cast(np.empty((0, 3)), DOWN).t.shape == (0,)
    assert caster.cast_all(np.empty((0, 3)), DOWN).ray.shape == (0,)
    assert caster.contains(np.empty((2, 0, 3))).shape == (2, 0)


def test_an_object_is_the_outermost_name_or_the_leaf():
    plain, beads = ht.Sphere((0, 0, 0), 0.4), ht.Sphere([(1, 0, 0), (2, 0, 0)], 0.4, name="beads")
    pair = ht.Group([ht.Sphere((3, 0, 0), 0.4, name="hidden"), cube().scaled(0.4).translated((4, 0, 0))]).named("pair")
    caster = ht.RayCaster(ht.Group([plain, beads, pair]))
    hits = caster.cast([(x, 2, 0.1) for x in range(6)], DOWN)
    assert caster.objects == (plain, beads, pair)
    assert hits.object_id.tolist() == [0, 1, 1, 2, 2, -1]
    assert hits.name.tolist() == [None, "beads", "beads", "pair", "pair", None]
    assert hits.primitive[[1, 2, 5]].tolist() == [0, 1, -1]


def test_a_large_array_keeps_the_callers_row_numbers():
    grid = np.random.default_rng(0).permutation(np.mgrid[:50, :1, :50].reshape(3, -1).T)
    hits = ht.RayCaster(ht.Sphere(grid, 0.3)).cast(grid + np.array([0, 5, 0]), DOWN)
    assert np.array_equal(hits.primitive, np.arange(2500))
    assert hits.t == pytest.approx(4.7)


def test_it_is_a_snapshot():
    world = ht.Group([ht.Sphere()])
    caster = ht.RayCaster(world)
    world.clear()
    assert caster.occluded((0, 3, 0), DOWN) and not ht.RayCaster(world).occluded((0, 3, 0), DOWN)


@pytest.mark.parametrize("solid", [ht.Sphere(), ball(3), ht.Sphere(np.eye(3) * 3, 1.0).scaled((1, 2, 3))], ids=repr)
def test_a_returned_t_gives_the_next_crossing(solid):
    caster, origins = ht.RayCaster(solid), 20 * directions(2000)
    rays = np.mean(solid.bounds(), axis=0) * (solid.bounds()[1].x < 2) + 0.3 * directions(2000, 1) - origins
    every, first = caster.cast_all(origins, rays), caster.cast(origins, rays)
    hit = first.object_id >= 0
    second = caster.cast(origins[hit], rays[hit], first.t[hit])
    starts = np.searchsorted(every.ray, np.flatnonzero(hit))
    assert hit.sum() > 100
    assert first.t[hit] == pytest.approx(every.t[starts], abs=1e-6)
    assert second.t == pytest.approx(every.t[starts + 1], abs=1e-5)


def test_a_segment_between_two_returned_points_is_clear():
    caster = ht.RayCaster(ball(2))
    a, b = (caster.cast((0, 0, 0), directions(3000, seed)).point for seed in (1, 2))
    assert not caster.occluded(a, b - a, t_max=1).any()
    assert caster.occluded(a, b - a, t_max=1.01).mean() > 0.98


def test_a_negative_t_min_looks_behind():
    assert ht.RayCaster(ht.Sphere()).cast((0, 0, 0), DOWN, t_min=-5).t == pytest.approx(-1)


def test_a_far_origin_costs_no_precision():
    toward = directions(100)
    hits = ht.RayCaster(ht.Sphere(radius=0.5)).cast(1e9 * toward, -toward)
    assert hits.point == pytest.approx(0.5 * toward, abs=1e-6)


def test_more_crossings_than_the_buffer_holds():
    sheets = ht.Quad([(-1, -k, -1) for k in range(100)], (0, 0, 2), (2, 0, 0))
    found = ht.RayCaster(sheets, threads=1).cast_all(np.tile((0.1, 1, 0.2), (1500, 1)), DOWN)
    assert np.array_equal(found.ray, np.repeat(np.arange(1500), 100))
    assert found.t == pytest.approx(np.tile(np.arange(1.0, 101), 1500))


def test_threads_change_nothing_and_may_share_a_caster():
    world, origins = ht.Group([ball(3), ht.Sphere(directions(200), 0.1)]), 3 * directions(70_000)
    expected, shared, found = (
        ht.RayCaster(world, threads=1).cast(origins, -origins).t,
        ht.RayCaster(world, threads=3),
        [],
    )
    callers = [threading.Thread(target=lambda: found.append(shared.cast(origins, -origins).t)) for _ in range(2)]
    for caller in callers:
        caller.start()
    for caller in callers:
        caller.join()
    assert len(found) == 2 and all(np.array_equal(t, expected) for t in found)


def test_contains():
    points = np.random.default_rng(0).uniform(-3, 3, (20_000, 3))
    x, y, z = points.T
    sheet = ht.Mesh(cube().vertices * 2.9, cube().faces[:4])
    world = ht.Group([cube(), cube().scaled(-0.8).translated((1, 0, 0)), ht.Plane((0, -2, 0)), sheet])
    world.add(ht.Sphere([(0, 2, k) for k in np.linspace(-2, 2, 60)], 0.5))
    rod = np.linalg.norm(points[:, None] - [(0, 2, k) for k in np.linspace(-2, 2, 60)], axis=2).min(axis=1) < 0.5
    expected = (abs(points).max(axis=1) < 1) | (np.max(np.abs([x - 1, y, z]), axis=0) < 0.8) | (y < -2) | rod
    assert np.array_equal(ht.RayCaster(world).contains(points), expected)


def test_contains_on_a_grid_that_lines_up_with_the_mesh():
    points = np.mgrid[-6:7, -6:7, -6:7].reshape(3, -1).T / 4
    size = abs(points).max(axis=1)
    assert np.array_equal(ht.RayCaster(cube()).contains(points)[size != 1], size[size != 1] < 1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (((0, 0), DOWN), r"cast: origins must have shape \(\.\.\., 3\), not \(2,\)"),
        ((np.zeros((2, 3)), np.ones((4, 3))), r"do not broadcast together: origins \(2, 3\), directions \(4, 3\)"),
        (((0, 0, 0), "down"), "directions must be an array of numbers"),
        (((0, 0, 0), DOWN, -math.inf), "t_min may be negative, but not -inf"),
    ],
)
def test_bad_rays(arguments, message):
    with pytest.raises(ht.HittableError, match=message):
        ht.RayCaster(ht.Sphere()).cast(*arguments)


def test_a_camera_is_not_a_world():
    with pytest.raises(ValueError, match="world must be a hittable"):
        ht.RayCaster(ht.Camera((0, 0, 1)))
