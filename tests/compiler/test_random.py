"""`random` in a method draws independent numbers with the right distributions, which depend on the seed alone."""

import math
import random
from random import gauss

import numpy as np
import pytest
from measurements import assert_reads, probe

import hittable as ht
from hittable.kernel import Vec3, dot, reflect, unit

GENERATOR = np.random.default_rng(5)


def in_ball():
    while True:
        point = Vec3(random.uniform(-1, 1), random.uniform(-1, 1), random.uniform(-1, 1))
        if 1e-12 < dot(point, point) < 1:
            return point


def turns_until_below(limit):
    turns = 1
    while random.random() >= limit:
        turns += 1
    return turns


MOMENTS = {
    "products": (
        lambda: Vec3(random.random(), random.random() * random.random(), random.random() ** 2),
        (1 / 2, 1 / 4, 1 / 3),
    ),
    "gauss": (lambda: Vec3(gauss(2, 1), gauss(0, 1) ** 2, gauss(0, 0.75) ** 4), (2, 1, 3 * 0.75**4)),
    "rejection": (
        lambda: Vec3(dot(p := in_ball(), p), (p.x + in_ball().x) ** 2, turns_until_below(0.5)),
        (0.6, 0.4, 2),
    ),
    "discrete": (
        lambda: Vec3(random.randint(1, 3), random.choice((0.0, 1.0, 5.0)), random.expovariate(2)),
        (2, 2, 0.5),
    ),
    "numpy": (lambda: np.random.uniform(1, 2, 3) * GENERATOR.random(3) + np.random.normal() ** 2, (1.75,) * 3),
    "vectors": (
        lambda: np.random.uniform(np.zeros(3), 1).prod() * Vec3(8, 4, random.choices((0, 8), (3, 1))[0]),
        (1, 0.5, 0.25),
    ),
    "a sum": (lambda: sum(random.random() - 0.5 for _ in range(12)) ** 2, (1, 1, 1)),
}


class InABackground(ht.Background):
    def __init__(self, function):
        self.function = function

    def radiance(self, direction):
        return self.function()


class InAnIntegrator(ht.Integrator):
    def __init__(self, function):
        self.function = function

    def radiance(self, ray, scene):
        return self.function()


class InScatter(ht.Material):
    def __init__(self, function):
        self.function = function

    def scatter(self, ray, hit):
        return ht.Scatter(hit.normal, self.function())


@pytest.mark.parametrize("name", MOMENTS)
@pytest.mark.parametrize("place", ["background", "scatter", "integrator"])
def test_moments(name, place):
    function, expected = MOMENTS[name]
    scene = ht.Scene(
        camera=ht.Camera((0, 1, 0.1), (0, 0, 0)), background=InABackground(function) if place == "background" else 1
    )
    scene.world = [ht.Plane(material=InScatter(function))] if place == "scatter" else []
    assert_reads(
        scene, expected, 0.02, samples=1024, integrator=InAnIntegrator(function) if place == "integrator" else None
    )


class Rejecting(ht.Material):
    def scatter(self, ray, hit):
        return ht.Scatter(hit.normal + unit(in_ball()), 0.8)


class Polar(ht.Material):
    """Draws its lobe first, so its direction comes from the second and third numbers."""

    def scatter(self, ray, hit):
        if random.random() < 0.25:
            return None
        z, angle = random.uniform(-1, 1), random.uniform(0, math.tau)
        radius = math.sqrt(1 - z * z)
        return ht.Scatter(hit.normal + 0.99999 * Vec3(radius * math.cos(angle), radius * math.sin(angle), z), 0.8)


class Varnished(ht.Material):
    base: ht.Material

    def scatter(self, ray, hit):
        return (
            ht.Scatter(reflect(ray.direction, hit.normal), 1) if random.random() < 0.5 else self.base.scatter(ray, hit)
        )


@pytest.mark.parametrize(
    ("material", "albedo"), [(Rejecting(), 0.8), (Polar(), 0.6), (Varnished(ht.Lambertian(0.8)), 0.4)], ids=repr
)
def test_a_material_that_draws_is_lit_by_a_point(material, albedo):
    scene = ht.Scene(ht.Plane(material=material), probe((1, 2, 0), (0, 0, 0)), 0, ht.PointLight((0, 4, 3), 25))
    assert ht.render(scene, size=(16, 16), samples=256).rgb.mean() == pytest.approx(albedo / math.pi * 0.8, rel=0.03)


def test_the_seed_alone_decides_the_image():
    def rendered(**settings):
        random.random()
        return ht.render(
            [ht.Sphere(material=Rejecting()), ht.Plane((0, -1, 0))], size=(70, 8), samples=4, **settings
        ).rgb

    np.testing.assert_array_equal(rendered(threads=1), rendered(threads=2))
    assert (rendered(seed=1) != rendered()).any()


def test_two_textures_of_one_class_draw_apart():
    class Grain(ht.Texture):
        gain: float

        def value_at(self, hit):
            return self.gain * random.random()

    material = ht.Mix(ht.Emissive(0), ht.Emissive(Grain(2)), Grain(1))
    assert_reads(ht.Scene(ht.Plane(material=material), probe((1, 1, 0), (0, 0, 0), 1)), 0.5, 0.02)


def test_a_camera_and_a_light_may_leave_u_out():
    class Shaky(ht.BaseCamera):
        def ray_through(self, x, y, aspect):
            return ht.Ray((random.uniform(-1e-3, 1e-3), 1, 0), (0, -1, 0))

    class Flickering(ht.Light):
        def illuminate(self, point):
            return Vec3(0, 1, 0), math.inf, random.uniform(0, 2 * math.pi), 0

    assert_reads(ht.Scene(ht.Plane(color=0.5), Shaky(), 0, Flickering()), 0.5)
