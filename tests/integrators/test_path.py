"""Scenes whose radiance is known in closed form."""

import math

import numpy as np
import pytest
from measurements import OnlyScatters, assert_reads, blocks, measured, probe
from meshes import ball, cube

import hittable as ht
from hittable.kernel import Vec3, dot

INSIDE = ht.Camera((0.1, 0.2, 0.3), (1, 0.5, 0), fov=100)
OUTSIDE = ht.OrthographicCamera((1, 2, 5), height=1.3)
ENCLOSURES = {
    "sphere": ht.Sphere(),
    "box": ht.Box((-1, -1, -1), (1, 2, 1)),
    "mesh": ball(1),
    "stretched": ht.Sphere().scaled((2, -1, 0.7)),
    "csg": ht.Sphere() | ht.Sphere((0.8, 0, 0)),
}


@pytest.mark.parametrize("material", [ht.Lambertian, OnlyScatters])
@pytest.mark.parametrize("name", ENCLOSURES)
def test_an_enclosure_that_emits_1_with_albedo_a_half_reads_2(name, material):
    walls = ENCLOSURES[name].with_material(material(0.5, emission=1, two_sided=True))
    assert_reads(ht.Scene(walls, INSIDE), 2.0)


@pytest.mark.parametrize("bounces", range(4))
def test_each_bounce_adds_one_term(bounces):
    walls = ht.Sphere(material=ht.Lambertian(0.8, emission=1, two_sided=True))
    assert_reads(ht.Scene(walls, INSIDE), sum(0.8**k for k in range(bounces + 1)), bounces=bounces)


@pytest.mark.parametrize("material", [ht.Lambertian(1), ht.Dielectric(1.5), ht.Metal(1)], ids=repr)
@pytest.mark.parametrize(
    "shape",
    [ht.Sphere(), ball(1, normals="smooth"), ht.Sphere() - ht.Sphere((0.3, 0.5, 1), 0.7)],
    ids=["ball", "mesh", "csg"],
)
def test_a_lossless_object_in_a_white_world_is_invisible(shape, material):
    assert_reads(ht.Scene(shape.with_material(material), OUTSIDE, background=1), 1.0, bounces=1000, precision=0.02)


def test_a_grey_ball_inside_an_area_light_reads_albedo_times_radiance():
    world = [ht.Sphere(color=(0.2, 0.5, 0.8)), ht.Sphere(radius=9, material=ht.Emissive(3, two_sided=True))]
    assert_reads(ht.Scene(world, OUTSIDE), 3 * np.array([0.2, 0.5, 0.8]))


def test_an_area_light_emits_only_outward():
    assert_reads(ht.Scene(ht.Sphere(material=ht.Emissive(3)), INSIDE), 0.0)


@pytest.mark.parametrize("radius", [1000, 100_000])
def test_a_huge_ground_sphere_has_no_acne(radius):
    ground = ht.Sphere((0, -radius, 0), radius, color=0.5)
    for world in (ground, [ground, ht.Sphere((0, -3, 0), 0.1)]):
        image = ht.render(ht.Scene(world, ht.Camera((13, 4, 3), fov=20), background=1), size=(32, 32), samples=32)
        assert image.rgb == pytest.approx(0.5)


def room(scale, offset):
    def at(point):
        return np.array(point) * scale + offset

    world = [
        ht.Plane(at((0, -1, 0)), color=0.6),
        ht.Sphere(at((-1, 0, 0)), scale, material=ht.Dielectric()),
        ht.Box(at((0.5, -1, -1)), at((2, 0, 1)), color=(0.8, 0.3, 0.2)) - ht.Sphere(at((1.2, 0, 0.5)), 0.6 * scale),
        ball(2, color=0.7).scaled(0.5 * scale).translated(at((1, 0.8, 0))),
        ht.Sphere(at((0, 3, 1)), 0.7 * scale, material=ht.Emissive(10)),
    ]
    lights = [ht.PointLight(at((3, 3, 3)), 10 * scale**2)]
    return ht.Scene(world, ht.Camera(at((0, 2, 6)), at((0, 0, 0))), ht.Sky(), lights)


@pytest.mark.parametrize(("scale", "offset"), [(1e-4, 0), (1e4, 0), (1, np.array([500_000, 4_000_000, 0]))])
def test_scale_and_place_do_not_change_the_image(scale, offset):
    """With the same random numbers, nearly every path is the same."""
    usual, moved = (ht.render(room(*place), size=(48, 32), samples=16).rgb for place in ((1, 0), (scale, offset)))
    assert np.isclose(moved, usual, rtol=1e-2).mean() > 0.98
    assert blocks(moved) == pytest.approx(blocks(usual), rel=5e-3)


def test_glass_placed_by_its_centre_and_by_transforms_looks_alike():
    def image(glass):
        world = [glass.with_material(ht.Dielectric()), ht.Plane((0, -1, 0), color=ht.Checker(0.1, 0.9))]
        return ht.render(ht.Scene(world, ht.Camera((0, 1, 5)), ht.Sky()), size=(32, 32), samples=64).rgb

    placed = ht.Sphere(radius=4).scaled((0.25, -0.25, 0.25)).rotated((1, 1, 0), 70).translated((0.3, 0, 0))
    assert blocks(image(placed), 8) == pytest.approx(blocks(image(ht.Sphere((0.3, 0, 0))), 8), rel=5e-3)


class Disc(ht.Material):
    """Emits where it is within 1 of a point."""

    center: ht.Point

    def scatter(self, ray, hit, u):
        return ht.Scatter(hit.normal, 0.0)

    def emitted(self, ray, hit):
        return 1.0 if dot(hit.point - self.center, hit.point - self.center) < 1.0 else 0.0


class Altitude(Disc):
    def emitted(self, ray, hit):
        return hit.local_point.y - self.center.y


def test_a_materials_points_keep_their_precision_far_away():
    far = np.array([500_000.3, 4_000_000.3, 0])
    sheet = ht.Quad(far - (2, 2, 0), (4, 0, 0), (0, 4, 0), material=Disc(far))
    assert_reads(ht.Scene(sheet, probe(far + np.array([0.6, 0.79, 1]), far + np.array([0.6, 0.79, 0]))), 1.0)
    assert_reads(ht.Scene(sheet, probe(far + np.array([0.6, 0.81, 1]), far + np.array([0.6, 0.81, 0]))), 0.0)
    moved = cube().with_material(Altitude((0, -1, 0))).translated(far)
    assert_reads(ht.Scene(moved, probe(far + np.array([0, 0.5, 3]), far + np.array([0, 0.5, 0]))), 1.5)


def test_whose_material():
    def emitter(level):
        return ht.Emissive(level)

    def seen(world):
        return measured(ht.Scene(world, probe((0, 0, 5), (0, 0, 0)), background=0), samples=1)[0][0]

    bare, dressed = ht.Sphere(), cube(material=emitter(1))
    assert seen(ht.Group([bare], material=emitter(2)).scaled(2)) == 2
    assert seen(ht.Instance(ht.Group([dressed], material=emitter(2)), material=emitter(3))) == 1
    assert seen(ht.Group([dressed.with_material(emitter(2)).scaled(2)]).with_material(emitter(3))) == 3
    assert seen(ht.Union(bare, material=emitter(4))) == 4
    assert seen(ht.Sphere([(5, 0, 0), (0, 0, 0)], material=emitter([[5], [6]])).clipped((0, 0, 0), (0, 0, 1))) == 6
    assert seen(cube(material=emitter(np.where(cube().vertices[cube().faces][:, :, 2:].min(axis=1) > 0, 7, 8)))) == 7


class Tinted(ht.Background):
    def radiance(self, direction):
        return Vec3(1.0, 1.0, 1.0) + direction


@pytest.mark.parametrize(("up", "expected"), [("y", (1, 1, 2)), ("z", (1, 2, 1))])
def test_up_turns_the_background(up, expected):
    assert_reads(ht.Scene(camera=probe((0, 0, 0), (0, 0, 1)), background=Tinted(), up=up), np.array(expected))


def test_radiance_inside_glass_is_greater_by_the_index_squared():
    light = ht.Sphere(radius=0.1, material=ht.Emissive(1))
    scene = ht.Scene([light, ht.Sphere(material=ht.Dielectric(1.5))], probe((0, 0, 5), (0, 0, 0)))
    assert_reads(scene, 0.96 / 1.5**2)


def test_the_clamp_limits_each_sample_and_keeps_its_hue():
    assert_reads(ht.Scene(background=(8, 4, 0)), np.array([2, 1, 0]), clamp=2)


def test_ambient_occlusion_under_a_ball():
    """A ball that fills a cone of half angle a about the normal hides sin(a) squared."""
    scene = ht.Scene([ht.Plane(), ht.Sphere((0, 2, 0))], probe((3, 1, 0), (0, 0, 0)))
    assert_reads(scene, 0.75, integrator="ao")
    assert_reads(scene, 1.0, integrator="ao", ao_distance=0.9)


def test_normals():
    scene = ht.Scene(ht.Sphere(), probe((0.6, 0, 5), (0.6, 0, 0)), background=(0.1, 0.2, 0.3))
    assert_reads(scene, np.array([0.8, 0.5, 0.9]), integrator="normals")
    scene.camera = probe((0, 0, 0), (math.sqrt(0.5), math.sqrt(0.5), 0))
    assert_reads(scene, 0.5 - 0.5 * np.sqrt([0.5, 0.5, 0]), integrator="normals")
    scene.camera = probe((2, 0, 5), (2, 0, 0))
    assert_reads(scene, np.array([0.1, 0.2, 0.3]), integrator="normals")
