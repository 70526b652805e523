"""Packets, presplitting and shared BVHs change no hit."""

import meshes
import numpy as np
import pytest

import hittable as ht
from hittable.accel.build.mesh_bvh import mesh_bvh

RANDOM = np.random.default_rng(0)
CLOUD = RANDOM.uniform(-1, 1, (400, 3))
WORLDS = {
    "mesh": meshes.ball(4),
    "shapes": ht.Group([ht.Sphere(CLOUD[:200], 0.1), ht.Box(CLOUD[200:], CLOUD[200:] + 0.1)]),
    "few instances": ht.Group([meshes.ball(2).scaled(0.4).translated(place) for place in CLOUD[:6]]),
    "many instances": ht.Group([meshes.ball(2).scaled(0.2).translated(place) for place in CLOUD[:40]]),
}


@pytest.mark.parametrize("spread", [0, 1e-3, 3e-2])
@pytest.mark.parametrize("name", WORLDS)
def test_rays_in_packets_hit_what_they_do_in_any_order(name, spread):
    random = np.random.default_rng(1)
    ends = np.repeat(random.uniform(-1, 1, (2, 200, 3)), 32, axis=1) + spread * random.normal(size=(2, 6400, 3))
    origins, directions, order = 2 * ends[0], ends[1] - 2 * ends[0], random.permutation(6400)
    caster = ht.RayCaster(WORLDS[name])
    coherent, shuffled = caster.cast(origins, directions), caster.cast(origins[order], directions[order])
    assert 0.3 < np.isfinite(coherent.t).mean() < 1
    for array in ("t", "primitive", "object_id"):
        assert np.array_equal(getattr(coherent, array)[order], getattr(shuffled, array))


@pytest.mark.parametrize("name", ["mesh", "shapes"])
def test_packets_of_camera_and_shadow_rays_agree_with_ray_queries(name):
    """Seen from above, a point is lit by a sun at the side if nothing stands in the way."""
    toward_sun, world = np.array([1.0, 1.0, 0.3]), ht.Group([WORLDS[name], ht.Plane((0, -1.2, 0))])
    camera = ht.OrthographicCamera((0, 5, 0), up=(0, 0, 1), height=6)
    scene = ht.Scene(world, camera, 0, ht.SunLight(-toward_sun))
    image = ht.render(scene, size=(256, 256), samples=1, integrator="whitted", passes=["position", "normal"])
    is_lit = ~ht.RayCaster(world).occluded(image["position"], toward_sun) & (image["normal"] @ toward_sun > 0)
    assert 0.5 < is_lit.mean() < 0.95
    assert ((image.rgb[..., 0] > 0) != is_lit).mean() < 1e-3


def spindle(sides=48):
    """Two cones of thin triangles, base to base, of radius 0.2, reaching +-(1, 1, 1); and their axis and two more."""
    frame = np.array([(1, 1, 1), (1, -1, 0), (1, 1, -2)]) / np.sqrt([[3], [2], [6]])
    turns, k = np.arange(sides) * 2 * np.pi / sides, np.arange(sides)
    vertices = np.vstack([0.2 * np.column_stack([np.cos(turns), np.sin(turns)]) @ frame[1:], (1, 1, 1), (-1, -1, -1)])
    faces = np.vstack(
        [np.column_stack([k, (k + 1) % sides, 0 * k + sides]), np.column_stack([(k + 1) % sides, k, 0 * k + sides + 1])]
    )
    return ht.Mesh(vertices, faces), frame


def test_presplit_triangles_in_several_leaves_are_crossed_once():
    mesh, frame = spindle()
    assert len(mesh_bvh([mesh], 1).packs) > len(mesh.faces)
    heights, directions = RANDOM.uniform(-0.99, 0.99, 20_000), meshes.directions(20_000)
    caster, on_axis = ht.RayCaster(mesh), np.outer(heights, (1, 1, 1))
    assert np.array_equal(caster.cast_all(on_axis, directions).ray, np.arange(20_000))
    points = RANDOM.uniform((-1.7, -0.2, -0.2), (1.7, 0.2, 0.2), (20_000, 3))
    share = np.hypot(points[:, 1], points[:, 2]) / (0.2 * (1 - abs(points[:, 0]) / 3**0.5))
    is_clear = abs(share - 1) > 0.003  # of the gap between the polygon and its circle
    assert np.array_equal(caster.contains(points @ frame)[is_clear], share[is_clear] < 1)


@pytest.mark.parametrize("scale", [1e-6, 1.0, 1e6])
def test_no_ray_slips_between_the_pieces_of_a_presplit_triangle(scale):
    """They are cut at multiples of a power of two."""
    mesh, _ = spindle()
    heights = np.arange(-63, 64) / 64 * 2.0 ** np.round(np.log2(scale / 2))
    flat = meshes.directions(100)[:, None] * (1 - np.identity(3))
    caster = ht.RayCaster(ht.Mesh(mesh.vertices * scale, mesh.faces))
    assert caster.occluded(np.outer(heights, (1, 1, 1))[:, None, None], flat).all()


def test_large_arrays_that_share_a_bvh_keep_their_rows_and_names():
    places = np.mgrid[:60, :60, :1].reshape(3, -1).T.astype(float)
    balls, more_balls = (ht.Sphere(places[k::3], 0.25, name=name) for k, name in enumerate("ab"))
    boxes, far = ht.Box(places[2::3] - 0.125, places[2::3] + 0.125, name="c"), np.array([1e9, 0, 0])
    for _ in range(2):  # the second finds the BVH cached
        caster = ht.RayCaster(ht.Group([balls, boxes, more_balls, ht.Sphere(places + far, 0.5)]))
        hits = caster.cast(places + np.array([0, 0, 1]), (0, 0, -1))
        assert hits.name.tolist() == list("abc") * 1200 and np.array_equal(hits.primitive, np.arange(3600) // 3)
        np.testing.assert_allclose(hits.t, [0.75, 0.75, 0.875] * 1200, rtol=1e-5)


def test_a_small_array_far_out_in_a_vast_one_keeps_its_precision():
    vast = ht.Sphere(np.random.default_rng(0).uniform(-1e6, 1e6, (5000, 3)), 1000)
    places = np.mgrid[:40, :40, :1].reshape(3, -1).T * 0.04 + (6e5, 3e5, 2e5)
    hits = ht.RayCaster(ht.Group([vast, ht.Sphere(places, 0.01)])).cast(places + np.array([0.006, 0, 0.1]), (0, 0, -1))
    np.testing.assert_allclose(hits.t, 0.092, atol=1e-5)


@pytest.mark.parametrize("scale", [1e-14, 1e14])
def test_a_mesh_whose_size_cubed_is_beyond_float32(scale):
    cube, directions = meshes.cube(), meshes.directions(500)
    hits = ht.RayCaster(ht.Mesh(cube.vertices * scale, cube.faces)).cast((0, 0, 0), directions)
    np.testing.assert_allclose(hits.t, scale / abs(directions).max(axis=1), rtol=1e-5)
