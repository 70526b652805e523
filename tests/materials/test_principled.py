"""Principled's anisotropy, thin film and clear coat normal, against glTF's formulas and optics."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose
from pytest import approx
from scipy.stats import qmc

import hittable as ht
from hittable.compiler.objects.batch import Batch
from hittable.compiler.objects.forms import word_count
from hittable.kernel import Vec3, reflect
from hittable.testing.material_probe import MaterialProbe, View
from hittable.testing.materials import check_material

U = np.minimum(qmc.Sobol(3, seed=0).random(2**14).T, 1 - 2**-24).astype(np.float32)
FLAT = (0.5, 0.5, 1.0)
TILTED = (0.64, 0.5, 0.98)  # by asin(0.28) toward the tangent


def albedo(material, view):
    return MaterialProbe(material).scatter(view, U).attenuation.mean(axis=1, dtype=float)


def arrival(view):
    """A ray, and its hit on a surface whose tangent and bitangent are x and y."""
    ray = ht.Ray(view.direction, -view.direction)
    return ray, ht.Mesh([(-1, -1, 0), (3, -1, 0), (-1, 3, 0)], [(0, 1, 2)]).hit(ray)


def test_unused_fields_take_no_room():
    assert word_count(Batch.of([ht.Principled(0.5, 0.5, 0.5)]).form) == 16


def gltf_anisotropic_ggx(roughness, strength, degrees, wo, wi):
    """D x V x cosine, as KHR_materials_anisotropy gives them."""
    at, ab, angle = roughness**2 * (1 - strength**2) + strength**2, roughness**2, math.radians(degrees)
    axes = np.array([(math.cos(angle), math.sin(angle), 0), (-math.sin(angle), math.cos(angle), 0), (0, 0, 1)])
    v, light = axes @ wo, axes @ wi
    h = (v + light) / np.linalg.norm(v + light)
    d = 1 / (math.pi * at * ab * np.sum((h / (at, ab, 1)) ** 2) ** 2)
    return (
        d * 0.5 / (light[2] * np.linalg.norm(v * (at, ab, 1)) + v[2] * np.linalg.norm(light * (at, ab, 1))) * light[2]
    )


@pytest.mark.parametrize(
    ("fields", "degrees"),
    [({}, 0), ({"anisotropy_rotation": 30}, 30), ({"anisotropy_rotation": 30, "anisotropy_map": (0.75, 0.75, 0)}, 75)],
)
def test_anisotropy_follows_the_gltf_formula(fields, degrees):
    material = ht.Principled(0, 0, 0.4, anisotropy=0.7, **fields)
    for view, light in [(View(0), View(40, 20)), (View(30, 100), View(50, 250)), (View(70, 10), View(35, 160))]:
        cosine = math.sqrt((1 + np.dot(view.direction, light.direction)) / 2)
        expected = (0.04 + 0.96 * (1 - cosine) ** 5) * gltf_anisotropic_ggx(
            0.4, 0.7, degrees, view.direction, light.direction
        )
        assert material.evaluate(*arrival(view), light.direction)[0].x == approx(expected, rel=1e-5)


@pytest.mark.parametrize("metallic", [0, 1])
@pytest.mark.parametrize(("roughness", "strength"), [(0, 0.3), (0, 1), (0.1, 0.1), (0.3, 0.6), (0.7, 1)])
def test_an_anisotropic_white_material_returns_everything(metallic, roughness, strength):
    for view in (View(0), View(60, 0), View(60, 80), View(85, 0), View(85, 45), View(85, 90)):
        assert albedo(ht.Principled(1, metallic, roughness, anisotropy=strength), view) == approx(1, abs=0.01)


def airy_reflectance(indices, thickness, degrees):
    """The linear sRGB of a film between two media under a flat spectrum, by summing reflections at each wavelength."""
    mitsuba = pytest.importorskip("mitsuba")
    mitsuba.set_variant("scalar_rgb")
    wavelengths, n = np.arange(380.0, 781, 2), np.array(indices, float)
    cosines = np.sqrt(1 - (n[0] * math.sin(math.radians(degrees)) / n) ** 2)
    delay, spectrum = np.exp(4j * math.pi * n[1] * thickness * cosines[1] / wavelengths), 0
    for admittances in (n * cosines, n / cosines):
        top, bottom = -np.diff(admittances) / (admittances[:-1] + admittances[1:])
        spectrum = spectrum + np.abs((top + bottom * delay) / (1 + top * bottom * delay)) ** 2 / 2
    observer = np.array([mitsuba.xyz_to_srgb(mitsuba.cie1931_xyz(wavelength)) for wavelength in wavelengths])
    return np.maximum(spectrum @ observer / observer.sum(axis=0), 0)


@pytest.mark.parametrize("thickness", [0, 100, 250, 400, 700, 3000])
@pytest.mark.parametrize(("film", "base"), [(1.33, 1), (1.3, 1.5), (1.8, 1.5)])
def test_a_film_reflects_as_airy_found(film, base, thickness):
    """Our observer is a fit, which is right to about a hundredth of the fringes' height."""
    material = ht.Principled(0, 0, 0, ior=base, iridescence=1, iridescence_ior=film, iridescence_thickness=thickness)
    for degrees in (0, 40, 65):
        expected = airy_reflectance((1, film, base), thickness, degrees)
        height = max(airy_reflectance((1, film, base), d, degrees).max() for d in (0, 100))
        assert_allclose(material.specular(*arrival(View(degrees)))[0].attenuation, expected, atol=0.02 * height)


def test_a_film_on_metal_and_half_a_film():
    """A reflectance of 0.64 is that of an index of 9."""
    expected = airy_reflectance((1, 1.8, 9), 300, 0)
    for strength in (1, 0.5):
        metal = ht.Principled(0.64, 1, 0, iridescence=strength, iridescence_ior=1.8, iridescence_thickness=300)
        assert_allclose(albedo(metal, View(0)), 0.64 + strength * (expected - 0.64), atol=0.02)


def test_a_quarter_wave_coating_cancels_green_and_glass_is_the_same_from_within():
    index = math.sqrt(1.5)
    lens = ht.Principled(
        1, 0, 0, transmission=1, iridescence=1, iridescence_ior=index, iridescence_thickness=545 / 4 / index
    )
    assert lens.specular(*arrival(View(0)))[0].attenuation.y < 0.04 / 50
    inside = View(180 - math.degrees(math.asin(math.sin(math.radians(60)) / 1.5)))
    assert lens.specular(*arrival(inside))[0].attenuation == approx(lens.specular(*arrival(View(60)))[0].attenuation)


@pytest.mark.parametrize("roughness", [0, 0.4, 0.7, 1])
@pytest.mark.parametrize(("ior", "thickness"), [(1.33, 120), (1.8, 450), (2.5, 120), (2.5, 200)])
def test_a_film_gains_no_energy_and_its_brightest_channel_loses_little(roughness, ior, thickness):
    material = ht.Principled(1, 0, roughness, iridescence=1, iridescence_ior=ior, iridescence_thickness=thickness)
    for polar in (0, 50, 87):
        assert 0.8 < albedo(material, View(polar)).max() < 1.005


def test_the_coat_mirrors_about_its_own_normal_and_the_base_about_its_own():
    ray, hit = arrival(View(20, 90))
    flat, tilted = (reflect(ray.direction, normal) for normal in (Vec3(0, 0, 1), Vec3(0.28, 0, 0.96)))
    for coat, base, expected in [(TILTED, None, (tilted, flat)), (FLAT, TILTED, (flat, tilted))]:
        material = ht.Principled(1, 1, 0, clearcoat=1, clearcoat_normal_map=coat, normal_map=base)._lowered()
        from_coat, from_base = (material.scatter(ray, hit, Vec3(0.5, 0.5, z)) for z in (0.01, 0.9))
        assert_allclose([from_coat.direction, from_base.direction], expected, atol=1e-6)


@pytest.mark.parametrize("compiled", [True, False])
def test_a_flat_coat_over_a_normal_map_shows_a_highlight_where_a_flat_surface_would(compiled):
    """Head-on, D is 1 / (pi alpha^2) and the visibility term is 1 / 4."""
    coat = {"clearcoat": 1, "clearcoat_roughness": 0.2, "clearcoat_normal_map": FLAT}
    floor = ht.Plane(normal=(0, 0, 1), material=ht.Principled(0, specular_weight=0, normal_map=TILTED, **coat))
    scene = ht.Scene(floor, ht.OrthographicCamera((0, 0, 1), height=1), 0.0, ht.SunLight((0, 0, -1), 1.0))
    rgb = ht.render(scene, size=(1, 1), samples=4, bounces=1, compiled=compiled).rgb
    assert_allclose(rgb, 0.04 / (4 * math.pi * 0.2**4), rtol=2e-3)


@pytest.mark.parametrize("roughness", [0, 0.3])
def test_a_base_and_a_coat_with_their_own_normals_pass_the_checks(roughness):
    maps = {"normal_map": TILTED, "clearcoat_normal_map": (0.4, 0.6, 0.95)}
    check_material(ht.Principled(1, 0.2, 0.4, transmission=0.5, clearcoat=1, clearcoat_roughness=roughness, **maps))
