"""An inherited method is not used once a method that it must match has been overridden."""

import math

import numpy as np
import pytest
from measurements import assert_reads, measured, probe
from textbook_materials import tinted

import hittable as ht
from hittable.fields.methods import provides
from hittable.kernel import Vec3, sample_cosine

TINT = np.array([1, 0.5, 0.25])
SPOT = probe((1, 1, 0), (0, 0, 0))


def floor(material, *lights, world=(), background=0):
    return ht.Scene([ht.Plane(material=material), *world], SPOT, background, lights)


class Dome(ht.Sphere):
    def intersect(self, ray, t_min, t_max):
        t = super().intersect(ray, t_min, t_max)
        if t < math.inf and ray.at(t).y < self.center.y:
            t = super().intersect(ray, t, t_max)
        return t if t < math.inf and ray.at(t).y >= self.center.y else math.inf


def test_only_overriding_a_definition_outdates_a_method():
    class Renamed(ht.Lambertian):
        pass

    class Restated(tinted(ht.Lambertian)):
        evaluate = ht.Lambertian.evaluate

    class Evaluates(ht.Material):
        evaluate = ht.Lambertian.evaluate

    class Completed(Evaluates):
        def scatter(self, ray, hit, u):
            return ht.Scatter(sample_cosine(hit.normal, u), 1)

    class Grandchild(tinted(ht.Lambertian)):
        pass

    classes = Renamed, Restated, Completed, tinted(ht.Lambertian), Grandchild
    assert [provides(cls, "evaluate") for cls in classes] == [True, True, True, False, False]


@pytest.mark.parametrize("integrator", ["path", "whitted"])
def test_a_tinted_matte_is_tinted_under_every_light(integrator):
    for scene in (
        floor(tinted(ht.Lambertian)(1), ht.SunLight(irradiance=math.pi)),
        floor(tinted(ht.Lambertian)(1), background=1),
    ):
        assert measured(scene, samples=16, integrator=integrator)[0] == pytest.approx(TINT, rel=0.01)


def test_a_tinted_matte_is_tinted_in_the_albedo_pass():
    image = ht.render(floor(tinted(ht.Lambertian)(1)), size=(2, 2), samples=1, passes=["albedo"])
    assert image["albedo"][0, 0] == pytest.approx(TINT)


@pytest.mark.parametrize("height", [1, -1])
def test_tinted_frosted_glass_reflects_and_transmits_the_tint_of_the_plain(height):
    light = ht.PointLight((-0.7, height, 0.1))
    plain = measured(floor(ht.Dielectric(roughness=0.5), light), samples=4)[0]
    assert_reads(floor(tinted(ht.Dielectric)(roughness=0.5), light), plain * TINT, precision=0.02)


def test_whitted_shows_a_tinted_mirrors_tint():
    assert measured(floor(tinted(ht.Metal)(1), background=1), 1, integrator="whitted")[0] == pytest.approx(TINT)


def test_an_overridden_evaluate_weighs_the_inherited_scatter():
    class Dimmed(ht.Lambertian):
        def evaluate(self, ray, hit, direction):
            value, pdf = super().evaluate(ray, hit, direction)
            return 0.5 * value, pdf

    assert_reads(floor(Dimmed(1), background=1), 0.5)
    assert_reads(floor(Dimmed(1), ht.SunLight(irradiance=math.pi, angle=90)), 0.5)


def test_the_missing_half_of_a_ball_gives_no_light():
    # From below, only the dome's inside is seen, and that does not emit.
    assert not measured(floor(ht.Lambertian(1), world=[Dome((0, 2, 0), material=ht.Emissive(5))]), bounces=1)[0].any()
    both_sides = Dome((0, 2, 0), material=ht.Emissive(5, two_sided=True))
    assert_reads(floor(ht.Lambertian(1), world=[both_sides]), 5 * 1 / (1 + 2**2), precision=0.02, bounces=1)


def test_a_shape_with_its_own_intersect_is_no_solid_until_it_says_so():
    with pytest.raises(ht.HittableError, match="overrides intersect, so it must define its own contains"):
        ht.Union(Dome(), ht.Sphere())


def test_a_light_with_its_own_illuminate_has_neither_the_beam_nor_the_disc_of_its_base():
    class Dim(ht.SunLight):
        def illuminate(self, point, u):
            direction, distance, light, pdf = super().illuminate(point, u)
            return direction, distance, 0.5 * light, pdf

    class Lit(ht.PointLight):
        def illuminate(self, point, u):
            return Vec3(0, 1, 0), 1.0, math.pi, 0.0

    assert_reads(floor(ht.Lambertian(1), Dim(irradiance=math.pi, angle=120)), 0.5)
    assert_reads(floor(ht.Lambertian(1), Lit((0, 1, 0), 0)), 1)


def test_an_overridden_seen_along_weighs_the_inherited_illuminate():
    class Dim(ht.SunLight):
        def seen_along(self, direction):
            radiance, pdf = super().seen_along(direction)
            return 0.5 * radiance, pdf

    assert_reads(floor(ht.Lambertian(1), Dim(irradiance=math.pi, angle=120)), 0.5)


def test_a_light_that_rays_see_in_the_sky_is_distant_whatever_distance_it_gives():
    class Far(ht.SunLight):
        def illuminate(self, point, u):
            direction, _, light, pdf = super().illuminate(point, u)
            return direction, 1e6, light, pdf

        def seen_along(self, direction):
            return super().seen_along(direction)

    assert_reads(floor(ht.Lambertian(1), Far(irradiance=math.pi, angle=60)), 1)


@pytest.mark.parametrize("integrator", ["path", "whitted"])
def test_a_background_is_sampled_where_its_base_was_black(integrator):
    class Even(ht.Environment):
        def radiance(self, direction):
            return 1.0

    pixels = np.zeros((16, 32, 3), np.float32)
    pixels[4, 7] = 1
    assert measured(floor(ht.Lambertian(1), background=Even(pixels)), integrator=integrator)[0] == pytest.approx(
        1, rel=0.02
    )
