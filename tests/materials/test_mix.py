import math

import numpy as np
import pytest
from measurements import assert_reads, probe
from textbook_materials import Mirror

import hittable as ht
from hittable.testing import check_material

MATTE, GOLD = ht.Lambertian(0.8), ht.Conductor("gold", roughness=0.4)


@pytest.mark.parametrize(
    "mix",
    [
        ht.Mix(MATTE, GOLD, 0.3),
        ht.Mix(ht.Mix(ht.Conductor("silver"), MATTE), ht.Plastic("red", 0.5), 0.6),
        ht.Mix(ht.Dielectric(roughness=0.5), MATTE),
        ht.Mix(Mirror(), MATTE),
    ],
    ids=["two", "nested", "glass", "only_scatter"],
)
def test_it_passes_the_checks(mix):
    check_material(mix)


def seen(material, background=0.0, lights=None):
    return ht.Scene(ht.Plane((0, 0.5, 0), material=material), probe((0.5, 2.5, 0.5), (0.5, 0, 0.5)), background, lights)


@pytest.mark.parametrize("integrator", ["path", "whitted"])
@pytest.mark.parametrize(
    ("mix", "expected"),
    [
        (ht.Mix(MATTE, ht.Metal(0.4), 0.25), 0.7),
        (ht.Mix(ht.Lambertian(ht.Checker(0.2, 0.9)), ht.Metal(ht.Checker(1, 0)), ht.Checker(0.75, 0)), 0.8),
        (ht.Mix(MATTE, ht.Emissive(2), 0.25, emission=1), 0.6 + 0.5 + 1),
        (ht.Mix(ht.Lambertian(0.2, opacity=0.5), MATTE, 0.5), 0.25 * 0.2 + 0.25 + 0.4),
        (ht.Mix(ht.Lambertian(0.2, opacity=ht.Checker(0.5, 1)), MATTE, opacity=0.5), 0.125 * 0.2 + 0.2 + 0.625),
    ],
)
def test_under_a_white_sky_it_shows_the_weighted_sum(mix, expected, integrator):
    assert_reads(seen(mix, 1.0), expected, integrator=integrator)


@pytest.mark.parametrize("other", [ht.Metal(1), Mirror()], ids=repr)
def test_a_point_light_sees_the_matte_share(other):
    scene = seen(ht.Mix(MATTE, other, 0.75), lights=ht.PointLight((0.5, 4.5, 3.5), 25))
    assert ht.render(scene, size=(16, 16), samples=256).rgb.mean() == pytest.approx(0.2 / math.pi * 0.8, rel=0.02)


def test_a_part_keeps_its_normal_map():
    tilted = ht.Lambertian(1, normal_map=(0.6, 0.5, 0.9))
    light = ht.SunLight((-1, -1, -0.5), angle=0)
    alone, mixed = (
        ht.render(seen(x, lights=light), size=(2, 2), bounces=1).rgb for x in (tilted, ht.Mix(tilted, MATTE, 0))
    )
    flat = ht.render(seen(ht.Lambertian(1), lights=light), size=(2, 2), bounces=1).rgb
    assert abs(alone / flat - 1).min() > 0.05
    np.testing.assert_allclose(mixed, alone, 1e-4)


def test_a_mix_of_dark_parts_is_lit_by_default():
    assert ht.render(ht.Sphere(material=ht.Mix(MATTE, GOLD)), size=(8, 8), samples=4).rgb.mean() > 0.1
