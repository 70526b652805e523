"""Lights in huge and tiny scenes."""

import math

import numpy as np
import pytest
from sample_solids import CUBE_FACES, CUBE_VERTICES, cube

import hittable as ht

SCALES = [2.0**-48, 2.0**-34, 2.0**34, 2.0**47]
GLOW = ht.Emissive(20)


def lights_at(k):
    above, (x, y, z) = np.array([1.0, 3, 1]) * k, np.identity(3) * k
    return {
        "spheres": ht.Sphere([above, above + x, above - 3 * x], 0.2 * k, material=GLOW),
        "small quad": ht.Quad(above, x / 30, z / 30, material=GLOW),
        "disk": ht.Disk(above, -y, 0.5 * k, material=GLOW),
        "mesh": ht.Mesh(CUBE_VERTICES * 0.3 * k + above, CUBE_FACES, material=GLOW),
        "scaled mesh": cube(material=GLOW).scaled((0.3 * k, 0.2 * k, 0.4 * k)).translated(above),
        "points": [ht.PointLight(above, 9 * k * k), ht.PointLight(-3 * x, k * k), ht.SpotLight(above, -y, 9 * k * k)],
    }


def image_at(k, name, integrator):
    world, light = [ht.Sphere((0, 0, 0), 0.6 * k), ht.Plane((0, -0.6 * k, 0))], lights_at(k)[name]
    world, lights = (world, light) if isinstance(light, list) else ([*world, light], [])
    scene = ht.Scene(world, ht.Camera((0, k, 4 * k), look_at=(0, 0, 0)), 0, lights=lights)
    return ht.render(scene, size=(8, 8), samples=4, integrator=integrator).rgb


@pytest.mark.parametrize("integrator", ["path", "whitted"])
@pytest.mark.parametrize("name", lights_at(1.0))
def test_scaling_a_scene_does_not_change_its_light(name, integrator):
    expected = image_at(1.0, name, integrator)
    assert expected.mean() > 1e-4
    for k in SCALES:
        assert image_at(k, name, integrator) == pytest.approx(expected, rel=1e-3, abs=1e-7)


def test_the_sun_lights_the_earth_in_metres():
    distance, radius, radiance, albedo = 1.496e11, 6.96e8, 2e7, 0.3
    sun = ht.Sphere((0, distance, 0), radius, material=ht.Emissive(radiance))
    camera = ht.Camera((0, 4e7, 1e3), look_at=(0, 0, 0), fov=0.1)
    image = ht.render(ht.Scene([ht.Sphere(radius=6.4e6, color=albedo), sun], camera, 0), size=(4, 4), samples=16)
    irradiance = math.pi * radiance * (radius / distance) ** 2
    assert image.rgb == pytest.approx(albedo / math.pi * irradiance, rel=2e-3)
