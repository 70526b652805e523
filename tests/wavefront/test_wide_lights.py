"""Materials with only `scatter` sample small lights, and find wide ones by themselves. Light counts once."""

import math

import numpy as np
import pytest
from measurements import assert_reads, probe
from textbook_materials import Chalk

import hittable as ht
from hittable.kernel import fresnel

SPOT = probe((1, 0.5, 0), (0, 0, 0))
SMALL, WIDE = 0.1, 1.5
FLOORS = {
    "plane": ht.Plane(material=Chalk()),
    "ball": ht.Sphere((0, -1000, 0), 1000, material=Chalk()),
    "mesh": ht.Mesh([(-2, 0, -2), (2, 0, -2), (0, 0, 2)], [(0, 2, 1)], material=Chalk()),
}
HIDDEN = ht.Sphere((0, -0.2, 0), 0.1, material=ht.Lambertian())
"""It has `evaluate`, so the scene samples its lights even if the floor does not."""


def lamp(radius):
    """A lamp under which a floor of chalk reads 0.8."""
    return ht.Sphere((0, 3, 0), radius, material=ht.Emissive((3 / radius) ** 2))


def single_samples(*world):
    return ht.render(ht.Scene(world, SPOT, 0), size=(16, 16), samples=1, bounces=1, filter="box").rgb


@pytest.mark.parametrize("floor", FLOORS)
def test_only_a_small_lamp_is_sampled(floor):
    assert single_samples(FLOORS[floor], lamp(SMALL)) == pytest.approx(0.8, rel=0.01)
    assert np.unique(single_samples(FLOORS[floor], lamp(WIDE))) == pytest.approx([0, 0.8 * 4])


def test_a_small_lamp_in_a_room_is_sampled():
    room = ht.Box((-50, 0, -50), (50, 50, 50), material=Chalk())
    assert single_samples(room, lamp(SMALL)) == pytest.approx(0.8, rel=0.01)


@pytest.mark.parametrize("radius", [SMALL, WIDE])
def test_a_lamp_and_the_sky_count_once_beside_materials_with_evaluate(radius):
    scene = ht.Scene([FLOORS["plane"], HIDDEN, lamp(radius)], SPOT, background=0.5)
    assert_reads(scene, 0.8 + 0.8 * 0.5 * (1 - (radius / 3) ** 2), samples=1024, bounces=1)


@pytest.mark.parametrize("radius", [SMALL, WIDE])
def test_light_through_the_back_of_a_single_sided_face_counts_once(radius):
    ceiling = ht.Plane((0, 1, 0), (0, -1, 0), material=Chalk(backface="cull"))
    assert_reads(ht.Scene([FLOORS["plane"], HIDDEN, ceiling, lamp(radius)], SPOT, 0), 0.8, samples=1024, bounces=1)


@pytest.mark.parametrize("radius", [SMALL, WIDE])
def test_light_through_a_pane_counts_once(radius):
    pane = ht.Box((-1, 1, -1), (1, 1.001, 1), material=ht.Dielectric())
    cosines = np.sqrt(1 - (np.arange(64) + 0.5) / 64 * (radius / 3) ** 2)
    passed = np.mean([(1 - fresnel(cosine, 1.5)) ** 2 for cosine in cosines])
    floor = ht.Quad((-0.5, 0, -0.5), (0, 0, 1), (1, 0, 0), material=Chalk())  # all under the pane
    scene = ht.Scene([floor, HIDDEN, pane, lamp(radius)], SPOT, 0)
    assert_reads(scene, 0.8 * passed, samples=1024, bounces=3)


@pytest.mark.parametrize("radius", [SMALL, WIDE])
def test_light_in_a_mirror_counts_once(radius):
    mirror = ht.Quad((-2, 0.1, -2), (0, 3, 0), (0, 0, 4), material=ht.Metal(1))
    scene = ht.Scene([FLOORS["plane"], HIDDEN, mirror, lamp(radius)], probe((1, 0.5, 0), (0, 0, 0), 0.05), 0)
    assert_reads(scene, 0.8 * (1 + (3 / math.hypot(3, 4)) ** 3), samples=1024, bounces=2)
