"""Emitting parts of CSG solids and clipped hittables light a white floor, which reads irradiance / pi.

The lights are so small that only sampling them can reach the precision that `assert_reads` asks for.
"""

import math

import numpy as np
import pytest
from measurements import assert_reads, measured, probe

import hittable as ht
from hittable.kernel import Vec3

SIZE = 0.05
GLOW = ht.Emissive(400)
BLACK = ht.Lambertian(0)
SPOT = probe((2, 0.2, 0), (0, 0, 0))
CENTER = np.array([0, 1, 0])
DOWN, UP = (0, -1, 0), (0, 1, 0)


def lit(*lights):
    return ht.Scene([ht.Plane(material=ht.Lambertian(1)), *lights], SPOT, background=0)


def disk(radius, height=1.0):
    return radius**2 / (radius**2 + height**2)


def square(half, height=1.0):
    slant = math.hypot(half, height)
    return 4 / math.pi * half / slant * math.atan(half / slant)


def ball(material=GLOW, radius=SIZE):
    return ht.Sphere(CENTER, radius, material=material)


def block(low, high, material=GLOW, half=SIZE):
    return ht.Box((-half, low, -half), (half, high, half), material=material)


def octahedron(center=CENTER, material=GLOW):
    faces = [(x, y, z) if (x + y + z) % 2 else (x, z, y) for x in (0, 3) for y in (1, 4) for z in (2, 5)]
    return ht.Mesh(center + SIZE * np.vstack([np.identity(3), -np.identity(3)]), faces, material=material)


class Blob(ht.Implicit):
    def bounds(self):
        return Vec3(-0.1, 0.9, -0.1), Vec3(0.1, 1.1, 0.1)

    def distance_at(self, point):
        return math.hypot(point.x, point.y - 1, point.z) - SIZE


LIGHTS = {
    "the lower half of a ball": (ball().clipped(CENTER, UP), SIZE**2),
    "a ball's cap": (ball().clipped(CENTER, DOWN), disk(SIZE)),
    "a mesh's cap": (
        ht.Group([octahedron((3, 0.5, 0), BLACK), octahedron()]).clipped(CENTER, DOWN),
        square(SIZE / 2**0.5),
    ),
    "an implicit cap": (Blob(material=GLOW).clipped(CENTER, DOWN), disk(SIZE)),
    "a row's cap": (ht.Sphere([(0, 0.5, 0), CENTER], SIZE, material=GLOW).clipped(CENTER, DOWN), disk(SIZE)),
    "a moved cap": (
        ht.Sphere(material=GLOW).clipped((0, 0, 0), (1, 0, 0)).rotated((0, 0, 1), -90).scaled(SIZE).translated(CENTER),
        disk(SIZE),
    ),
    "half a cap": (ball().clipped(CENTER, DOWN).clipped(CENTER, (1, 0, 0)), disk(SIZE) / 2),
    "half a sheet": (ht.Disk(CENTER, DOWN, SIZE, material=GLOW).clipped(CENTER, (0, 0, 1)), disk(SIZE) / 2),
    "an intersection": (ht.Intersection(block(1, 1.01, half=1.5 * SIZE), block(0.5, 1.5, BLACK)), square(SIZE)),
    "a hollow": (ht.Difference(block(1, 1.1, BLACK, 1), ball()), disk(SIZE)),
    "a face with a hole": (
        ht.Difference(block(1, 1.01), block(0.5, 2, BLACK, SIZE / 2)),
        square(SIZE) - square(SIZE / 2),
    ),
    "faces that coincide": (ht.Union(block(1, 1.1), block(1, 1.2, half=SIZE / 2)), square(SIZE)),
    "a buried light": (ht.Union(block(1, 1.2), ht.Sphere((0, 1.1, 0), 0.04, material=ht.Emissive(900))), square(SIZE)),
}


@pytest.mark.parametrize("name", LIGHTS)
def test_what_is_left_gives_its_light(name):
    light, share = LIGHTS[name]
    assert_reads(lit(light), 400 * share, precision=0.03)


@pytest.mark.parametrize(
    "light", [ball(radius=0.9).clipped(CENTER, DOWN), ht.Difference(block(1, 2, BLACK, 1), ball(radius=0.9))]
)
def test_a_large_light_that_both_strategies_find_counts_once(light):
    assert_reads(lit(light), 400 * disk(0.9))


def test_a_light_that_is_wholly_removed_gives_none():
    removed = ht.Difference(ball(), ball(BLACK, 2 * SIZE))
    for integrator in ("path", "whitted"):
        assert not measured(lit(removed), samples=4, integrator=integrator)[0].any()


def test_whitted_has_the_power_of_what_is_left():
    light = ht.Disk(CENTER, DOWN, SIZE, material=GLOW).clipped(CENTER, (0, 0, 1))
    assert measured(lit(light), samples=1, integrator="whitted")[0] == pytest.approx(200 * disk(SIZE), rel=0.02)


@pytest.mark.parametrize("name", ["a ball's cap", "a mesh's cap", "a hollow"])
def test_at_map_coordinates(name):
    (light, share), place = LIGHTS[name], np.array([4e5, 0, 5e6])
    world = [ht.Plane(place, material=ht.Lambertian(1)), light.translated(place)]
    assert_reads(ht.Scene(world, probe(np.add(place, (2, 0.2, 0)), place), background=0), 400 * share, precision=0.03)
