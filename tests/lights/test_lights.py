import math

import numpy as np
import pytest
from numpy.testing import assert_allclose
from pytest import approx

import hittable as ht
from hittable.kernel import Vec3
from hittable.testing.compiled import Compiled

U = np.random.default_rng(0).random((3, 20_000), np.float32)


def illuminate(make, *numbers):
    return make().illuminate(Vec3(*numbers[:3]), Vec3(*numbers[3:]))


def seen_along(make, *direction):
    return make().seen_along(Vec3(*direction))


def lit(light, point, u=(0.5, 0.5, 0.5)):
    rows = Compiled(light, illuminate, 6)([*point, *u])
    return rows[:3], rows[3], rows[4:7], rows[7]


def test_a_point_light_falls_off_with_the_square_of_distance():
    direction, distance, light, pdf = lit(ht.PointLight((1, 5, 4), (25, 50, 0)), (1, 1, 1))
    assert np.vstack([direction, distance, light, pdf])[:, 0] == approx([0, 0.8, 0.6, 5, 1, 2, 0, 0])


@pytest.mark.parametrize("cls", [ht.PointLight, ht.SpotLight])
def test_a_light_on_the_surface_adds_nothing(cls):
    direction, _, light, _ = lit(cls((1, 2, 3)), (1, 2, 3))
    assert np.isfinite(direction).all() and not light.any()


def shares(spot, degrees):
    angles = np.radians(degrees)
    return lit(spot, (np.sin(angles), -np.cos(angles), 0))[2][0]


def test_spots_fade_as_gltf_and_mitsuba_define():
    between = ((math.cos(math.radians(25)) - math.sqrt(0.75)) / (math.cos(math.radians(10)) - math.sqrt(0.75))) ** 2
    spot = {"position": (0, 0, 0), "direction": (0, -7, 0), "angle": 60, "inner_angle": 20}
    assert shares(ht.SpotLight(**spot), [0, 9, 25, 31, 180]) == approx([1, 1, between, 0, 0], rel=1e-5)
    assert shares(ht.SpotLight(**spot, falloff="linear"), [0, 9, 25, 31, 180]) == approx([1, 1, 0.25, 0, 0], rel=1e-5)
    assert ht.SpotLight(**spot).beam() == ((0, 0, 0), (1, 1, 1), (0, -1, 0), 60)


def test_a_needle_of_light_keeps_its_hard_edge():
    assert shares(ht.SpotLight((0, 0, 0), angle=0.01, inner_angle=0.01), [0, 0.0049, 0.0051]) == approx([1, 1, 0])


@pytest.mark.parametrize("angle", [0, 1e-5, 0.01, 0.53, 40, 180])
def test_a_sun_gives_its_irradiance_whatever_its_size(angle):
    direction, distance, light, _ = lit(ht.SunLight((2, -3, 6), 5, angle), (0, 0, 0), U)
    assert np.mean(light[0] * (np.array([-2, 3, -6]) / 7 @ direction)) == approx(5, rel=0.01 if angle > 1 else 1e-4)
    assert (distance == math.inf).all()


@pytest.mark.parametrize("angle", [0.01, 0.53, 40])
def test_rays_see_the_disc_that_is_sampled(angle):
    sun = ht.SunLight((2, -3, 6), 5, angle)
    see = Compiled(sun, seen_along, 3)
    direction, _, light, pdf = lit(sun, (0, 0, 0), U)
    assert_allclose(pdf, 1 / (math.tau * (1 - math.cos(math.radians(angle / 2)))), rtol=1e-5)
    seen = see(direction)
    assert np.mean(np.isclose(seen[3], pdf) & np.isclose(seen[0], light[0] * pdf)) > 0.999
    wider = lit(ht.SunLight((2, -3, 6), 5, 2 * angle), (0, 0, 0), U)[0]
    assert np.mean(see(wider)[3] > 0) == approx(0.25 / math.cos(math.radians(angle / 4)) ** 2, abs=0.01)


def test_a_sun_of_no_size_cannot_be_hit():
    assert ht.SunLight().illuminate(Vec3(0, 0, 0), Vec3(0.3, 0.6, 0)) == ((0, 1, 0), math.inf, (1, 1, 1), 0)
    assert ht.SunLight().seen_along(Vec3(0, 1, 0)) == ((0, 0, 0), 0)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: ht.SunLight((0, 0, 0)), "direction cannot be zero"),
        (lambda: ht.SpotLight((0, 0, 0), angle=20, inner_angle=30), "inner_angle cannot be larger"),
        (lambda: ht.PointLight((0, 0, 0), -1), "intensity must be finite and at least 0"),
        (lambda: ht.Scene(lights=[ht.Sphere()]), "goes in the world"),
        (lambda: ht.Scene(lights=ht.Studio()), "give it as the background"),
    ],
)
def test_bad_lights_are_refused(make, message):
    with pytest.raises(ht.HittableError, match=message):
        make()


def test_a_scene_keeps_and_shows_its_lights():
    sun = ht.SunLight()
    assert ht.Scene(None, None, None, sun).lights == ht.Scene(lights=iter([sun])).lights == (sun,)
    lines = repr(ht.Scene(lights=[sun] * 1000)).splitlines()
    assert lines[1].startswith("  light: SunLight(") and lines[11] == "  ... and 990 more lights"
