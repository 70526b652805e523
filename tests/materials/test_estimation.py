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


def reading(scene, bounces=1, **settings):
    return measured(scene, bounces=bounces, **settings)[0]


def sun_at(degrees, azimuth):
    """A sun some way from the normal, under which a matte floor reads its albedo."""
    polar, azimuth = np.radians([degrees, azimuth])
    toward = np.array([math.sin(polar) * math.cos(azimuth), math.cos(polar), math.sin(polar) * math.sin(azimuth)])
    return ht.SunLight(-toward, math.pi / toward[1])


MATTE = [
    textbook.Chalk(),
    textbook.NormalPlusUnitVector(),
    textbook.AngleFirst(),
    textbook.Flipped(),
    textbook.FromYAndZ(),
]


@pytest.mark.parametrize("material", MATTE, ids=repr)
def test_a_matte_floor_follows_the_cosine_law_at_poles_and_seams_too(material):
    for direction in [(0, -1, 0), (1, -1, 0), (-1, -1, 0), (0, -1, 1), (0, -1, -1), (0.3, -0.2, 0.7)]:
        expected = 0.8 * -direction[1] / np.linalg.norm(direction)
        assert reading(floor(material, ht.SunLight(direction, math.pi)), samples=16) == pytest.approx(
            expected, rel=0.01
        )
    assert not reading(floor(material, ht.SunLight((1, 0.01, 0))), samples=16).any()


def test_a_grazing_sun_beside_a_pole_of_the_map_is_not_moved_to_the_pole():
    assert reading(floor(textbook.Flipped(), sun_at(88, 90))) == pytest.approx(0.8, rel=0.01)


@pytest.mark.parametrize("integrator", ["path", "whitted"])
@pytest.mark.parametrize(
    "light", [ht.PointLight((0, 2, 0), 4), ht.SpotLight((0, 2, 0), intensity=4), ht.SunLight(angle=0.53)], ids=repr
)
def test_every_kind_of_light_leaves_little_noise(light, integrator):
    image = ht.render(floor(textbook.Chalk(), light), size=(16, 16), samples=4, integrator=integrator)
    assert image.rgb.mean() == pytest.approx(0.8 / math.pi, rel=0.01)
    assert image.rgb.std() < 0.05 * image.rgb.mean()


@pytest.mark.parametrize("zero, one", [(0.75, 1), (0.3, 0.8), (0.8, 0.3)])
def test_a_lobe_that_u_x_chooses_is_right_at_and_near_the_normal(zero, one):
    for sun in sun_at(0, 0), sun_at(0.3, 40), sun_at(1, 0), sun_at(2, 200), sun_at(85, 130):
        seen = reading(floor(textbook.MatteBetween(zero, one), sun))
        assert seen == pytest.approx(0.8 * abs(one - zero), rel=0.02)


def test_lobes_that_overlap_add_up():
    for sun in sun_at(30, 0), sun_at(60, 270):
        assert reading(floor(textbook.TwoMattes(), sun)) == pytest.approx(0.4 * 0.5 + 0.6, rel=0.02)


@pytest.mark.parametrize("radius", [0.05, 0.35, 1.2])
def test_an_area_light_counts_once(radius):
    light, hidden = ht.Sphere((0, 2, 0), radius, material=ht.Emissive(1)), ht.PointLight((0, -9, 0), 1e-6)
    scene = floor(textbook.NormalPlusUnitVector(), hidden, world=[light])  # with a point, every light is sampled
    assert_reads(scene, 0.8 * (radius / 2) ** 2, samples=1024)


def ball_density(fuzz, sine):
    """The pdf of the direction to a point in a ball one unit away, at an angle to its centre."""
    near, far = math.sqrt(1 - sine**2) + np.array([-1, 1]) * math.sqrt(fuzz**2 - sine**2)
    return (far**3 - near**3) / (4 * math.pi * fuzz**3)


@pytest.mark.parametrize("fuzz", [0.02, 0.05, 0.3, 1])
@pytest.mark.parametrize("offset", [0, 0.6])
def test_fuzzy_metal_has_the_density_of_a_chord_through_its_ball(fuzz, offset):
    sine = offset * fuzz
    sun = ht.SunLight(-math.sqrt(1 - sine**2) * MIRRORED + (0, 0, sine))
    seen = reading(floor(textbook.FuzzyMetal(fuzz), sun), samples=512)
    assert seen == pytest.approx(0.8 * ball_density(fuzz, sine), rel=0.02)


def test_fuzzy_metal_has_no_fireflies_where_its_map_folds():
    sine = 0.9 * 0.05
    sun = ht.SunLight(-math.sqrt(1 - sine**2) * MIRRORED - sine * np.array([1, 1, 0]) / math.sqrt(2))
    mean, error = measured(floor(textbook.FuzzyMetal(0.05), sun), samples=1024, bounces=1)
    assert mean == pytest.approx(0.8 * ball_density(0.05, sine), rel=0.03)
    assert (error < 0.01 * mean).all()


@pytest.mark.parametrize("offset", [(0, 0, 0), (0.15, 0.15, 0), (0.1, 0.07, 0.13)])
def test_fuzz_from_a_cube_has_the_density_of_a_chord_through_it(offset):
    toward = (MIRRORED + offset) / np.linalg.norm(MIRRORED + offset)
    with np.errstate(divide="ignore"):
        slabs = np.sort([(MIRRORED - 0.2) / toward, (MIRRORED + 0.2) / toward], axis=0)
    density = (slabs[1].min() ** 3 - slabs[0].max() ** 3) / (3 * 0.4**3)
    assert reading(floor(textbook.CubeFuzz(), ht.SunLight(-toward))) == pytest.approx(0.8 * density, rel=0.01)


@pytest.mark.parametrize("material", [textbook.Varnished(), textbook.MatteBetween(0.75, 1)], ids=repr)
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


@pytest.mark.parametrize("sun", [(0, 0), (30, 0), (55, 33), (80, 0)])
def test_rejection_sampling_is_only_blurred(sun):
    assert reading(floor(textbook.ByRejection(), sun_at(*sun)), samples=1024) == pytest.approx(0.8, rel=0.03)


def test_a_shadow_ray_takes_the_specular_lobe_of_a_mixture():
    film = ht.Quad((-1, 2, -1), (2, 0, 0), (0, 0, 2), material=textbook.DustyFilm())
    scene = floor(ht.Lambertian(0.8), ht.SunLight((0, -1, 0), math.pi), world=[film])
    assert_reads(scene, 0.75 * 0.8, bounces=2)


def test_whitted_weighs_the_lobes_of_a_mixture():
    scene = floor(textbook.Varnished(), ht.SunLight(irradiance=math.pi), background=1)
    assert reading(scene, integrator="whitted", samples=1, bounces=2) == pytest.approx(0.2 + 0.2 + 0.6, rel=0.01)


def test_whitted_follows_both_branches_of_glass():
    above = ht.Plane((0, 2, 0), (0, -1, 0), material=ht.Emissive(1))
    seen = reading(floor(textbook.Glass(), world=[above]), integrator="whitted", samples=64, bounces=2)
    assert seen == pytest.approx(fresnel(MIRRORED[1], 1.5), abs=1 / 1024)


def test_whitted_stays_free_of_random_numbers():
    scene = floor(textbook.FuzzyMetal(0.5), ht.SunLight((1, -1.3, 0.1)))
    one, other = [ht.render(scene, size=(4, 4), samples=2, integrator="whitted", seed=seed).rgb for seed in (1, 2)]
    assert one.all()
    np.testing.assert_array_equal(one, other)
