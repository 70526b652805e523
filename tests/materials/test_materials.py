import math

import numpy as np
import pytest
from pytest import approx
from scipy.stats import chisquare

import hittable as ht
from hittable.kernel import Vec3

RANDOM = [Vec3(*u) for u in np.random.default_rng(1).random((10_000, 3)).tolist()]
EXTREMES = [Vec3(x, 0.0, z) for x in (0.0, 1 - 2**-24) for z in (0.0, 1 - 2**-24)]
GLOSSY = [ht.Lambertian((0.2, 0.5, 0.8)), ht.Metal((0.2, 0.5, 0.8), 0.6), ht.Metal((0.2, 0.5, 0.8), 1)]


def arrival(degrees, from_above=True):
    """A ray that meets the plane z = 0 at an angle to its normal, and the hit."""
    angle = math.radians(degrees)
    direction = Vec3(math.sin(angle), 0.0, -math.cos(angle) if from_above else math.cos(angle))
    ray = ht.Ray(-direction, direction)
    return ray, ht.Plane(normal=(0, 0, 1)).hit(ray)


@pytest.mark.parametrize("degrees", [20, 75])
@pytest.mark.parametrize("material", GLOSSY, ids=repr)
def test_scattered_directions_follow_the_pdf(material, degrees):
    ray, hit = arrival(degrees)
    bins, steps = 6, 150
    middles = (np.arange(steps) + 0.5) / steps
    pdfs = [
        material.evaluate(ray, hit, Vec3(math.sqrt(1 - z * z) * math.cos(a), math.sqrt(1 - z * z) * math.sin(a), z))[1]
        for z in middles.tolist()
        for a in (math.tau * (middles - 0.5)).tolist()
    ]
    chances = np.reshape(pdfs, (bins, steps // bins) * 2).sum(axis=(1, 3)).ravel() * math.tau / steps**2
    x, y, z = np.array([s.direction for u in RANDOM if any((s := material.scatter(ray, hit, u)).attenuation)]).T
    counts = np.histogram2d(z, np.arctan2(y, x), bins, [(0, 1), (-math.pi, math.pi)])[0].ravel()

    assert counts.sum() / len(RANDOM) == approx(chances.sum(), abs=0.015)
    common = chances * len(RANDOM) > 5
    assert counts[~common].sum() < 30
    assert chisquare(counts[common], chances[common] / chances[common].sum() * counts[common].sum()).pvalue > 1e-3


@pytest.mark.parametrize("degrees", [0, 50, 89.99])
@pytest.mark.parametrize("material", GLOSSY, ids=repr)
def test_attenuation_is_value_over_pdf(material, degrees):
    ray, hit = arrival(degrees, from_above=False)
    scatters = [material.scatter(ray, hit, u) for u in RANDOM[:100] + EXTREMES]
    kept = [scatter for scatter in scatters if scatter.pdf > 0]
    assert len(kept) > 30
    for scatter in kept:
        value, pdf = material.evaluate(ray, hit, scatter.direction)
        assert (math.hypot(*scatter.direction), scatter.pdf) == approx((1, pdf))
        assert scatter.attenuation == approx(value / pdf)


@pytest.mark.parametrize("material", GLOSSY, ids=repr)
def test_opaque_materials_pass_no_light_through(material):
    assert material.evaluate(*arrival(85), Vec3(0.96, 0.0, -0.28)) == ((0, 0, 0), 0)


def test_lambertian_is_albedo_over_pi():
    value, pdf = ht.Lambertian(0.5).evaluate(*arrival(30), Vec3(0.0, 0.6, 0.8))
    assert (value.x, pdf) == approx((0.5 / math.pi * 0.8, 0.8 / math.pi))


@pytest.mark.parametrize("fuzz", [0, 1e-7])
def test_a_sharp_metal_is_a_mirror(fuzz):
    metal = ht.Metal(0.9, fuzz)
    scatter = metal.scatter(*arrival(30), RANDOM[0])
    assert scatter.direction == approx((0.5, 0, math.sqrt(0.75)), abs=1e-6)
    assert (scatter.attenuation, scatter.pdf) == ((0.9, 0.9, 0.9), 0)
    assert metal.evaluate(*arrival(30), scatter.direction) == ((0, 0, 0), 0)


def test_fuzz_above_one_is_one():
    assert ht.Metal(1, 5).scatter(*arrival(30), RANDOM[0]) == ht.Metal(1, 1).scatter(*arrival(30), RANDOM[0])


@pytest.mark.parametrize(("from_above", "eta"), [(True, 1.5), (False, 1 / 1.5)])
def test_glass_reflects_four_percent_and_refracts_the_rest(from_above, eta):
    ray, hit = arrival(1, from_above)
    reflected, refracted = (ht.Dielectric().scatter(ray, hit, Vec3(0.5, 0.5, z)) for z in (0.0399, 0.0401))
    assert reflected.direction == approx(ray.direction * (1, 1, -1))
    assert (refracted.direction.x, refracted.eta) == approx((ray.direction.x / eta, eta))
    assert refracted.direction.z * ray.direction.z > 0
    assert (reflected.eta, reflected.pdf, refracted.pdf, refracted.attenuation) == (1, 0, 0, (1, 1, 1))


def test_glass_traps_light_past_the_critical_angle():
    assert ht.Dielectric(1.5).scatter(*arrival(43, from_above=False), EXTREMES[-1]).direction.z < 0


def test_emission_leaves_the_front_unless_two_sided():
    front, back = arrival(10), arrival(10, from_above=False)
    assert ht.Emissive(3).emitted(*front) == (3, 3, 3)
    assert ht.Emissive(3).emitted(*back) == (0, 0, 0)
    assert ht.Lambertian(emission=3, two_sided=True).emitted(*back) == (3, 3, 3)
    assert ht.Emissive(3).scatter(*front, RANDOM[0]).attenuation == (0, 0, 0)


@pytest.mark.parametrize(
    ("cls", "arguments", "message"),
    [
        (ht.Lambertian, [(255, 0, 0)], "albedo must be between 0 and 1"),
        (ht.Metal, [1, [0.1, -0.1]], r"fuzz must be finite and at least 0, not -0.1 \(row 1\)"),
        (ht.Dielectric, [0], "ior must be finite and above 0"),
        (ht.Emissive, [math.inf], "emission must be finite"),
        (ht.Emissive, [], "emission must be given"),
    ],
)
def test_unphysical_values_are_refused(cls, arguments, message):
    with pytest.raises(ValueError, match=message):
        cls(*arguments)
