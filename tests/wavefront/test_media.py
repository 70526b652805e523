"""Which solid counts where several overlap, and cameras that are inside solids."""

import math

import numpy as np
import pytest
from measurements import assert_reads, probe
from meshes import ball, cube

import hittable as ht
from hittable.kernel import Vec3
from hittable.rendering.render_job import RenderJob
from hittable.rendering.settings import Settings
from hittable.rendering.stopping import Stop

RED, GREEN, BLUE = (ht.Dielectric(1, absorption=x) for x in np.identity(3))
DOWN = probe((0, 0, 0), (0, 0, -1))


def wall(z):
    return ht.Quad((-50, -50, z), (100, 0, 0), (0, 100, 0), material=ht.Emissive(1, two_sided=True))


def from_both_sides(world):
    """The optical depth along the z axis, each way."""
    scenes = [ht.Scene([*world, wall(-9 * side)], probe((0, 0, 8 * side), (0, 0, 0))) for side in (1, -1)]
    return [-np.log(ht.render(scene, size=(1, 1), integrator="whitted").rgb[0, 0]) for scene in scenes]


@pytest.mark.parametrize(
    "small",
    [
        ht.Sphere(material=GREEN),
        ht.Sphere(radius=10, material=GREEN).scaled(0.1).rotated((1, 1, 1), 40),
        cube(material=GREEN),
        ht.Intersection(
            *[ht.Sphere((0, 0, z), 30) for z in (-29, 29)], ht.Box((-1, -1, -2), (1, 1, 2)), material=GREEN
        ),
    ],
    ids=["shape", "instance", "mesh", "csg"],
)
def test_the_smaller_of_two_solids_fills_their_overlap(small):
    for depths in from_both_sides([small, ht.Sphere((0, 0, 2), 2, material=RED)]):
        assert depths == pytest.approx([3, 2, 0], abs=1e-3)


def test_solids_of_one_size_look_the_same_from_either_side():
    one, other = from_both_sides([ht.Sphere(material=GREEN), ht.Sphere((0, 0, 1), material=RED)])
    assert one == pytest.approx(other, abs=1e-4) and one.sum() == pytest.approx(3, abs=1e-4)


def test_the_same_glass_may_lie_inside_and_outside_another():
    world = [ht.Sphere(radius=radius, material=x) for radius, x in ((3, RED), (2, GREEN), (0.5, RED))]
    assert from_both_sides(world)[0] == pytest.approx([3, 3, 0], abs=1e-4)


def test_each_piece_of_a_mesh_is_a_solid_of_its_own():
    vertices, faces = cube().vertices, cube().faces
    bubbles = ht.Mesh(
        np.vstack([vertices, vertices + np.array([40, 0, 0])]), np.vstack([faces, faces + 8]), material=GREEN
    )
    assert from_both_sides([bubbles, ht.Sphere(radius=3, material=RED)])[0] == pytest.approx([4, 2, 0], abs=1e-4)


def test_liquid_that_overlaps_the_walls_of_a_cavity_fills_the_overlap():
    vertices, faces = cube().vertices, cube().faces
    flask = ht.Mesh(np.vstack([3 * vertices, vertices]), np.vstack([faces, faces[:, ::-1] + 8]), material=RED)
    for depths in from_both_sides([flask, ht.Box((-2, -2, -2), (2, 2, 0), material=GREEN)]):
        assert depths == pytest.approx([3, 2, 0], abs=1e-4)


def walls_of_a_cube(material):
    return ht.Group(ht.Mesh(5 * cube().vertices, cube().faces[k : k + 2], material=material) for k in range(0, 12, 2))


@pytest.mark.parametrize("integrator", ["path", "whitted"])
@pytest.mark.parametrize(
    "water",
    [
        ht.Sphere(radius=5, material=RED),
        ball(1, material=RED).scaled(5).translated((0, 1, 0)),
        ht.Plane((0, 3, 0), material=RED),
        ht.Plane((0, -3, 0), (0, -1, 0), material=RED),
        ht.Plane((0, 3, 0), material=RED) & ht.Plane((0, -3, 0), (0, -1, 0), material=RED),
        ht.Sphere(radius=5, material=RED).clipped((0, 1, 0), (0, 1, 0)),
        walls_of_a_cube(RED),
    ],
    ids=["shape", "mesh", "sea", "upturned sea", "slab", "clipped", "open meshes"],
)
def test_a_camera_inside_a_solid_starts_in_its_medium(water, integrator):
    assert_reads(ht.Scene([water, wall(-2)], DOWN), np.exp([-2, 0, 0]), integrator=integrator, samples=4)


def test_a_camera_in_nested_solids_leaves_them_in_turn():
    world = [ht.Sphere(radius=radius, material=x) for radius, x in ((3, GREEN), (1, RED), (6, BLUE))]
    elsewhere = ht.Sphere((0.5, 1.7, 0.8), 0.5, material=BLUE)
    assert_reads(ht.Scene([*world, elsewhere, wall(-4)], DOWN), np.exp([-1, -2, -1]), samples=4)


def test_a_camera_in_a_cavity_or_behind_a_sheet_is_in_air():
    hollow = ht.Sphere(radius=6, material=RED) - ht.Sphere(radius=5, material=RED)
    panes = [ht.Quad((-9, y, -9), (0, 0, 18), (18, 0, 0), material=GREEN) for y in (-1, 1)]
    assert_reads(ht.Scene([hollow, *panes, wall(-2)], DOWN), 1, samples=4)


def test_glass_under_water_reflects_by_the_ratio_of_their_indices():
    world = [
        ht.Sphere(radius=9, material=ht.Dielectric(1.33)),
        ht.Box((-1, -1, -2), (1, 1, -1), material=ht.Dielectric(2)),
    ]
    reflectance = (0.67 / 3.33) ** 2
    through, surface = (1 - reflectance) / (1 + reflectance), (0.33 / 2.33) ** 2
    # What the slab reflects may come back from the water's surface, behind the camera.
    assert_reads(ht.Scene([*world, wall(-3)], DOWN), through / (1 - (1 - through) * surface))


def test_each_ray_of_a_camera_that_is_half_under_water_has_its_own_medium():
    sea, pebble = ht.Box((-9, -9, -9), (9, 0, 9), material=RED), ht.Box((0, 0.5, -1), (0.25, 0.75, 9), material=GREEN)
    scene = ht.Scene([sea, pebble, wall(-2)], ht.OrthographicCamera((0, 0, 0), (0, 0, -1), height=2))
    expected = np.zeros((8, 8, 3))
    expected[4:, :, 0], expected[1, 4, 1] = 2, 1
    assert ht.render(scene, size=(8, 8), samples=32, filter="box").rgb == pytest.approx(np.exp(-expected), 1e-4)


def test_only_the_rim_of_a_lens_may_be_inside():
    class Wide(ht.BaseCamera):
        def ray_through(self, x, y, aspect, u):
            return ht.Ray(Vec3(u.x, 0.0, 0.0), Vec3(0.0, 0.0, -1.0))

    scene = ht.Scene([ht.Box((0.75, -9, -9), (9, 9, 9), material=RED), wall(-2)], Wide())
    assert_reads(scene, np.array([0.75 + 0.25 * math.exp(-2), 1, 1]))


def test_the_medium_follows_a_camera_that_moves():
    scene = ht.Scene([ht.Box((-9, -9, -9), (9, 0, 9), material=RED), wall(-2)], DOWN)
    job = RenderJob().update(scene, Settings(size=(4, 4), samples=4))
    for y, depth in ((1, 0), (-1, 2), (2, 0)):
        job.set_camera(ht.Camera((0, y, 0), (0, y, -1), fov=0.1), (4, 4))
        assert job.to_image(job.run(Stop()), Stop()).rgb[..., 0] == pytest.approx(math.exp(-depth), 1e-4)


def test_a_camera_is_inside_at_map_coordinates():
    far = np.array([5e5, 4e6, 100])
    world = ht.Group([ht.Sphere(radius=5, material=RED), wall(-2)]).translated(far)
    assert_reads(ht.Scene(world, probe(far, far - (0, 0, 1))), np.exp([-2, 0, 0]), samples=4)
