"""Materials with only `scatter` take light as their twins with `evaluate` do."""

import math

import numpy as np
import pytest
import textbook_materials as textbook
from measurements import assert_reads, measured, probe

import hittable as ht
from hittable.compiler.objects.batch import Batch
from hittable.kernel import fresnel
from hittable.materials.smoothness import takes_light

SPOT = probe((1, 1, 0), (0, 0, 0))
MIRRORED = np.array([-1, 1, 0]) / math.sqrt(2)


def floor(material, *lights, world=(), background=0):
    return ht.Scene([ht.Plane(material=material), *world], SPOT, background, lights)


def reading(scene, **settings):
    return measured(scene, **settings)[0]


MATTE = [textbook.Chalk(), textbook.NormalPlusUnitVector(), textbook.AngleFirst(), textbook.Flipped()]


@pytest.mark.parametrize("material", MATTE, ids=repr)
def test_a_matte_floor_follows_the_cosine_law_at_poles_and_seams_too(material):
    for direction in [(0, -1, 0), (1, -1, 0), (-1, -1, 0), (0, -1, 1), (0, -1, -1), (0.3, -0.2, 0.7)]:
        expected = 0.8 * -direction[1] / np.linalg.norm(direction)
        assert reading(floor(material, ht.SunLight(direction, math.pi)), samples=16) == pytest.approx(
            expected, rel=0.01
        )
    assert not reading(floor(material, ht.SunLight((1, 0.01, 0))), samples=16).any()


@pytest.mark.parametrize("integrator", ["path", "whitted"])
@pytest.mark.parametrize(
    "light", [ht.PointLight((0, 2, 0), 4), ht.SpotLight((0, 2, 0), intensity=4), ht.SunLight(angle=0.53)], ids=repr
)
def test_every_kind_of_light_leaves_little_noise(light, integrator):
    image = ht.render(floor(textbook.Chalk(), light), size=(16, 16), samples=4, integrator=integrator)
    assert image.rgb.mean() == pytest.approx(0.8 / math.pi, rel=0.01)
    assert image.rgb.std() < 0.05 * image.rgb.mean()


@pytest.mark.parametrize("radius", [0.05, 0.35, 1.2])
def test_an_area_light_counts_once(radius):
    light = ht.Sphere((0, 2, 0), radius, material=ht.Emissive(1))
    assert_reads(floor(textbook.NormalPlusUnitVector(), world=[light]), 0.8 * (radius / 2) ** 2, samples=1024)


@pytest.mark.parametrize("fuzz", [0.02, 0.3, 1])
@pytest.mark.parametrize("offset", [0, 0.6])
def test_fuzzy_metal_has_the_density_of_a_chord_through_its_ball(fuzz, offset):
    sine = offset * fuzz
    cosine = math.sqrt(1 - sine**2)
    near, far = cosine + np.array([-1, 1]) * math.sqrt(fuzz**2 - sine**2)
    density = (far**3 - near**3) / (4 * math.pi * fuzz**3)
    sun = ht.SunLight(-cosine * MIRRORED + (0, 0, sine))
    assert reading(floor(textbook.FuzzyMetal(fuzz), sun), samples=512) == pytest.approx(0.8 * density, rel=0.02)


@pytest.mark.parametrize("material", [textbook.Varnished(), textbook.VarnishedByX()], ids=repr)
def test_the_mirror_in_a_mixture_gains_nothing_and_loses_nothing(material):
    matte = 0.2 * MIRRORED[1] / math.pi
    assert reading(floor(material, ht.SunLight(-MIRRORED)), samples=1024) == pytest.approx(matte, rel=0.02)
    radiance = 1 / (math.pi * math.sin(math.radians(15)) ** 2)
    assert_reads(floor(material, ht.SunLight(-MIRRORED, angle=30)), matte + 0.6 * radiance)


@pytest.mark.parametrize("material", [textbook.Mirror(), textbook.Glass(), textbook.FuzzyMetal(0)], ids=repr)
def test_a_specular_material_gains_nothing(material):
    assert not reading(floor(material, ht.SunLight(-MIRRORED), ht.PointLight(MIRRORED)), samples=16).any()


def test_no_lights_are_sampled_where_the_direction_cannot_vary():
    materials = [textbook.Mirror(), textbook.Glass(), ht.Emissive(1), textbook.tinted(ht.Dielectric)()]
    materials += [textbook.FuzzyMetal(0), textbook.ByRejection(), textbook.tinted(ht.Dielectric)(roughness=0.1)]
    assert [takes_light(Batch.of([each]).form) for each in materials] == [False] * 4 + [True] * 3


@pytest.mark.parametrize("material", [textbook.FromYAndZ(), textbook.ByRejection()], ids=repr)
def test_a_map_that_cannot_be_inverted_is_only_blurred(material):
    sun = ht.SunLight((0.3, -1, 0.6), math.pi)
    assert reading(floor(material, sun)) == pytest.approx(0.8 / math.sqrt(1.45), rel=0.03)


def test_whitted_weighs_the_lobes_of_a_mixture():
    scene = floor(textbook.Varnished(), ht.SunLight(irradiance=math.pi), background=1)
    assert reading(scene, integrator="whitted", samples=1) == pytest.approx(0.2 + 0.2 + 0.6, rel=0.01)


def test_whitted_follows_both_branches_of_glass():
    above = ht.Plane((0, 2, 0), (0, -1, 0), material=ht.Emissive(1))
    seen = reading(floor(textbook.Glass(), world=[above]), integrator="whitted", samples=64)
    assert seen == pytest.approx(fresnel(MIRRORED[1], 1.5), abs=1 / 1024)


def test_whitted_stays_free_of_random_numbers():
    scene = floor(textbook.FuzzyMetal(0.5), ht.SunLight((1, -1.3, 0.1)))
    one, other = [ht.render(scene, size=(4, 4), samples=2, integrator="whitted", seed=seed).rgb for seed in (1, 2)]
    assert one.all()
    np.testing.assert_array_equal(one, other)
