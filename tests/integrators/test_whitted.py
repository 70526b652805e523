import math

import meshes
import numpy as np
import pytest
from measurements import assert_reads, probe
from meshes import ball

import hittable as ht
from hittable.geometry.transform import rotation, scaling
from hittable.kernel import reflect

SPOT = probe((2, 0.2, 0), (0, 0, 0), 1e-5)
THROUGH = probe((0, 0, 9), (0, 0, 0))


def seen(scene, **settings):
    return ht.render(scene, size=(1, 1), samples=1, integrator="whitted", **settings).rgb[0, 0]


def test_every_light_counts_at_one_sample_and_shadows_are_hard():
    lights = [ht.PointLight((0, 3, 4), (50, 0, 0)), ht.SunLight((0, -4, 3), (0, 0, 5), 1), ht.PointLight((0, 4, 0), 99)]
    world = [ht.Plane(color=1), ht.Sphere((0, 2, 0), 0.01), ht.Sphere((-1, 2, 0), 0.5, material=ht.Emissive((0, 9, 0)))]
    expected = [1.2 / math.pi, 9 * 0.25 / 5 * 2 / math.sqrt(5), 4 / math.pi]
    assert seen(ht.Scene(world, SPOT, lights=lights)) == pytest.approx(expected, rel=0.01)


@pytest.mark.parametrize(
    ("light", "intensity"),
    [
        (ht.Quad((-0.5, 9, -0.5), (1, 0, 0), (0, 0, 1)), 1),
        (ht.Quad((-0.5, 9, -0.5), (0, 0, 1), (1, 0, 0)), 0),
        (ball(4).translated((0, 9, 0)), math.pi),
    ],
)
def test_an_area_light_acts_as_a_point(light, intensity):
    scene = ht.Scene([ht.Plane(color=1), light.with_material(ht.Emissive(81 * math.pi))], SPOT)
    assert seen(scene) == pytest.approx(intensity, rel=0.01, abs=1e-6)


def test_the_background_is_the_ambient_light():
    world = [ht.Plane(color=0.5), ht.Sphere((0, 1.5, 0))]
    assert seen(ht.Scene(world, SPOT, (0.2, 0.4, 0.6))) == pytest.approx([0.1, 0.2, 0.3], rel=1e-3)
    upward = 0.5 * (1 + 5 / 6 * (np.array([0.5, 0.7, 1]) - 1))  # the cosine's mean height is 2/3
    assert seen(ht.Scene(world, SPOT, ht.Sky())) == pytest.approx(upward, rel=1e-3)


def test_both_branches_are_followed_until_they_fall_under_1_in_512():
    pane = ht.Box((-1, -1, -0.1), (1, 1, 0.1), material=ht.Dielectric(1.5))
    front = ht.Quad((-9, -9, 20), (0, 18, 0), (18, 0, 0), material=ht.Emissive((1, 0, 0)))
    behind = ht.Quad((-9, -9, -5), (18, 0, 0), (0, 18, 0), material=ht.Emissive((0, 1, 0)))
    # A second reflection inside would carry 0.96 x 0.04 x 0.04.
    assert seen(ht.Scene([pane, front, behind], THROUGH)) == pytest.approx(
        [0.04 + 0.96 * 0.04 * 0.96, 0.96**2, 0], 1e-4
    )


class Looking(ht.Material):
    def scatter(self, ray, hit, u):
        return ht.Scatter(reflect(ray.direction, hit.normal), 0.5)


@pytest.mark.parametrize("mirror", [Looking(), ht.Metal(0.5)], ids=repr)
def test_a_mirror_shows_what_it_faces(mirror):
    world = [ht.Plane(material=mirror), ht.Sphere((-20, 2, 0), material=ht.Emissive(4))]
    assert seen(ht.Scene(world, SPOT, background=1)) == pytest.approx(2)


def test_a_phong_highlight_lies_in_the_mirror_direction():
    def lit_from(position):
        world = ht.Plane(material=ht.Phong(0, 1, 50))
        return seen(ht.Scene(world, probe((1, 1, 0), (0, 0, 0)), lights=[ht.PointLight(position, 1)]))[0]

    assert lit_from((-1, 1, 0)) > 100 * lit_from((0, 1, 1)) >= 0


def test_the_seed_changes_nothing():
    world = [ht.Plane((0, -1, 0)), ht.Sphere(material=ht.Dielectric()), ht.Sphere((2, 3, 0), material=ht.Emissive(5))]
    scene = ht.Scene(world, ht.Camera((0, 1, 4)), ht.Sky())
    first, second = (ht.render(scene, size=(70, 70), samples=1, integrator="whitted", seed=k).rgb for k in (1, 2))
    assert np.array_equal(first, second)


def test_many_branches_lose_only_the_faint_ones():
    balls = ht.Sphere(np.mgrid[-2:3, -2:3, -2:3].reshape(3, -1).T, 0.45, material=ht.Dielectric(1.3))
    rgb = ht.render(ht.Scene(balls, background=1), size=(64, 64), samples=2, integrator="whitted").rgb
    assert rgb.min() > 0.7 and rgb.max() < 1.001


def test_bounces_0_shows_only_emitters():
    assert_reads(
        ht.Scene(ht.Plane(material=ht.Lambertian(1, emission=2)), SPOT, 1), 2.0, bounces=0, integrator="whitted"
    )


class _Unsampled(ht.Sphere):
    area = sample = sample_toward = pdf_toward = None


@pytest.mark.parametrize(
    "light", [_Unsampled((0, 9, 0)), ht.Sphere((0, 9, 0)) - ht.Sphere((0, 10, 0), 0.1)], ids=["plain", "csg"]
)
def test_an_area_light_that_cannot_be_sampled_acts_as_a_point_too(light):
    assert seen(ht.Scene([ht.Plane(color=1), light.with_material(ht.Emissive(81))], SPOT)) == pytest.approx(1, rel=0.02)


def test_an_emitter_still_shadows_other_lights():
    roof = ht.Disk((0, 1, 0), material=ht.Lambertian(emission=1))
    world = [ht.Plane(color=1), roof, ht.Sphere((0, 5, 0), material=ht.Emissive(9))]
    assert not seen(ht.Scene(world, SPOT, lights=[ht.PointLight((0, 3, 0), 9)])).any()


@pytest.mark.parametrize(
    ("light", "area_seen"),
    [(ht.Sphere(), np.pi), (meshes.ball(4), np.pi), (ht.Quad((-1, 0, -1), (0, 0, 2), (2, 0, 0)), 4)],
    ids=["sphere", "mesh", "quad from behind"],
)
def test_an_area_light_that_emits_on_both_sides_lights_with_the_one_that_is_seen(light, area_seen):
    light = light.translated((0, 90, 0)).with_material(ht.Emissive(8100, two_sided=True))
    assert seen(ht.Scene([ht.Plane(color=1), light], SPOT)) == pytest.approx(area_seen / np.pi, rel=0.02)


LAMP = ht.Emissive(1000)
PANEL = np.array([(-0.05, 2, -0.05), (0.05, 2, -0.05), (0.05, 2, 0.05), (-0.05, 2, 0.05)])
FACES = [(0, 1, 2), (0, 2, 3)]
BULB = ht.Sphere((0, 2, 0), 0.1, material=LAMP)
QUAD = ht.Quad(PANEL[0], (0.1, 0, 0), (0, 0, 0.1), material=LAMP)


@pytest.mark.parametrize(
    ("lamp", "irradiance"),
    [
        (BULB.moving(to=(3, 0, 0)), lambda t: 10 * math.pi * 2 / (4 + 9 * t * t) ** 1.5),
        (BULB.moving(to=scaling(3)), lambda t: 10 * math.pi / 4 + 0 * t),
        (QUAD.moving(to=rotation((0, 0, 1), 80)).scaled(7), lambda t: 10 / 4 * np.cos(np.radians(80) * t)),
        (QUAD.moving(to=scaling((3, 2, 1))), lambda t: 10 * (1 + 2 * t) / (2 + 2 * t) ** 2),
        (
            ht.Mesh(PANEL, FACES, material=LAMP).moving(vertices=PANEL * (3, 1, 1) + (3, 0, 0)).scaled(7),
            lambda t: 10 * (1 + 2 * t) * 4 / (4 + 9 * t * t) ** 2,
        ),
    ],
    ids=["sliding", "growing", "turning", "stretching", "deforming"],
)
def test_an_area_light_shines_from_where_it_is_at_the_rays_time(lamp, irradiance):
    image = ht.render(ht.Scene([ht.Plane(color=1), lamp], SPOT, 0), size=(1, 1), samples=256, integrator="whitted")
    assert image.rgb[0, 0, 0] == pytest.approx(irradiance((np.arange(999) + 0.5) / 999).mean() / math.pi, rel=0.01)
