"""Every built-in material, compiled, against physics."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose
from pytest import approx

import hittable as ht
from hittable.compiler.objects.batch import Batch
from hittable.compiler.objects.forms import word_count
from hittable.kernel import Vec3
from hittable.materials.smoothness import takes_light
from hittable.testing.material_probe import MaterialProbe, View
from hittable.testing.materials import check_material

U = np.random.default_rng(0).random((3, 100_000), np.float32)
COLOR = (0.9, 0.5, 0.1)
LAYERED = {"clearcoat": 1, "clearcoat_roughness": 0.2, "sheen_color": 1, "sheen_roughness": 0.3, "transmission": 0.5}
MATERIALS = [
    ht.Mix(ht.Lambertian(0.8), ht.Conductor("gold", 0.4), 0.3),
    ht.ShadowCatcher(0.6),
    ht.Lambertian(1),
    ht.Emissive(2),
    ht.Metal(1, 0.3),
    ht.Conductor(),
    ht.Conductor("gold", 0.04),
    ht.Conductor("gold", 0.3, roughness_v=0.8, distribution="beckmann"),
    ht.Dielectric(),
    ht.Dielectric(1.5, 0.6),
    ht.Dielectric(1.05, 0.2),
    ht.Dielectric(1.33, 0.6, roughness_v=0.2, distribution="beckmann"),
    ht.Plastic(1, nonlinear=True),
    ht.Plastic(1, 0.3, nonlinear=True),
    ht.Plastic(ht.VertexColor(COLOR), ht.Checker(0.7, 0.7)),
    ht.Phong(1, 1, 1e5, 1),
    ht.Phong(COLOR, 0.5, 0),
    ht.Principled(1, 0.5, 0.1),
    ht.Principled(0, 1, 1),
    ht.Principled(1, 0.2, 0.4, transmission=0.7, thin=True),
    ht.Principled(1, 0.2, 0, transmission=0.7, specular_weight=0.5, specular_color=(3, 1, 0)),
    ht.Principled(1, 0.2, 0.5, transmission=0.7, ior=1),
    ht.Principled(1, 0.3, 0.4, **LAYERED),
    ht.Principled(1, 0, 0.4, **{**LAYERED, "clearcoat_roughness": 0, "sheen_roughness": 0}),
    ht.Principled(1, 0.5, 0.3, transmission=0.5, anisotropy=0.7, anisotropy_rotation=40),
    ht.Principled(1, 0.3, 0.4, transmission=0.5, iridescence=0.9, iridescence_ior=1.8),
]


def arrival(degrees, from_above=True):
    angle = math.radians(degrees)
    direction = Vec3(math.sin(angle), 0.0, -math.cos(angle) if from_above else math.cos(angle))
    ray = ht.Ray(-direction, direction)
    return ray, ht.Plane(normal=(0, 0, 1)).hit(ray)


def albedo(material, view, outside_ior=1.0):
    return MaterialProbe(material, outside_ior).scatter(view, U).attenuation.mean(axis=1, dtype=float)


@pytest.mark.parametrize("material", MATERIALS, ids=repr)
def test_built_ins_pass_the_checks(material):
    check_material(material)


def test_no_built_in_is_left_out():
    exported = [getattr(ht, name) for name in ht.__all__ if name[0].isupper()]
    classes = {cls for cls in exported if isinstance(cls, type) and issubclass(cls, ht.Material)}
    assert classes - {type(material) for material in MATERIALS} == {ht.Material, ht.Volume}  # which is no surface


@pytest.mark.parametrize("material", [m for m in MATERIALS if "Checker" not in repr(m)], ids=repr)
def test_plain_python_scatters_as_compiled_code_does(material):
    ray, hit = arrival(50)
    azimuth = math.degrees(math.atan2(-np.dot(ray.direction, hit.bitangent), -np.dot(ray.direction, hit.tangent)))
    compiled = MaterialProbe(material).scatter(View(50, azimuth), U[:, :2000]).attenuation
    plain = np.array([material.scatter(ray, hit, Vec3(*u)).attenuation for u in U[:, :300].T.tolist()]).T
    # Each turns u into a direction with its own axes, so only the means are comparable.
    assert_allclose(plain.mean(axis=1), compiled.mean(axis=1), atol=4 * compiled.std(axis=1).max() / 16 + 1e-5)


@pytest.mark.parametrize(
    "material", [m for m in MATERIALS if not isinstance(m, (ht.Emissive, ht.Metal, ht.Phong))], ids=repr
)
def test_reflection_is_reciprocal(material):
    probe = MaterialProbe(material)
    for a, b in [(View(30, 10), View(32, 188)), (View(80, 0), View(20, 100)), (View(70, 40), View(60, 230))]:
        forward, backward = (probe.evaluate(p, q.direction)[0] / q.direction.z for p, q in ((a, b), (b, a)))
        assert_allclose(forward, backward, rtol=1e-4, atol=1e-9)


@pytest.mark.parametrize(
    "material",
    [
        ht.Plastic(1),
        ht.Plastic(1, ior=2.3, nonlinear=True),
        *[ht.Principled(1, metallic, roughness) for metallic in (0, 0.5, 1) for roughness in (0, 0.2, 0.6, 1)],
        ht.Principled(1, 0, 0, transmission=0.6),
    ],
    ids=repr,
)
def test_a_lossless_material_returns_everything(material):
    for polar in (0, 50, 80):
        assert albedo(material, View(polar)) == approx(1, abs=0.01)


@pytest.mark.parametrize(
    "material",
    [
        ht.Plastic(COLOR),
        ht.Plastic(COLOR, 0.3),
        ht.Phong(COLOR, 0.1, 200, 0.2),
        ht.Conductor("copper", 0.2),
        ht.Principled(COLOR, 0.5, 0.7),
        ht.Principled(COLOR, 0, 0.2, **LAYERED | {"sheen_color": 0.2}),
    ],
    ids=repr,
)
def test_the_stated_albedo_is_near_the_measured_one_and_covers_the_sharp_part(material):
    for view in (View(0), View(55)):
        stated = MaterialProbe(material).others(view)
        assert_allclose(stated["albedo_at"], albedo(material, view), atol=0.04)
        assert (stated["specular"].sum(axis=0) <= stated["albedo_at"] + 1e-6).all()


@pytest.mark.parametrize("roughness", [0, 0.5])
@pytest.mark.parametrize("front", [True, False])
def test_matching_indices_pass_rays_straight_through(roughness, front):
    for material in (ht.Dielectric(1.33, roughness), ht.Principled(1, 0, roughness, ior=1.33, transmission=1)):
        for view in (View(0, 0, front), View(60, 30, front), View(89.9, 0, front)):
            drawn = MaterialProbe(material, outside_ior=1.33).scatter(view, np.hstack([U[:, :99], np.zeros((3, 1))]))
            assert np.abs(drawn.direction.T + np.array(view.direction)).max() < 1e-6
            assert_allclose(drawn.attenuation, 1, rtol=1e-6)
            assert not drawn.pdf.any() and (drawn.eta == 1).all()


def test_principled_follows_the_gltf_formula_at_the_highlight():
    """Head-on, D is 1 / (pi alpha^2) and the visibility term is 1 / 4."""
    for material, f0 in [
        (ht.Principled(0, 0, 0.3), 0.04),
        (ht.Principled(0, 0, 0.3, ior=2, specular_weight=0.5), 1 / 18),
    ]:
        value, _ = MaterialProbe(material).evaluate(View(0), (0, 0, 1))
        assert_allclose(value, f0 / (4 * math.pi * 0.3**4), rtol=1e-4)
    assert albedo(ht.Principled(COLOR, 1, 0), View(0)) == approx(COLOR, rel=1e-5)
    assert albedo(ht.Principled(COLOR, specular_weight=0), View(70)) == approx(COLOR, rel=1e-4)
    assert albedo(ht.Principled(0, specular_weight=0, clearcoat=0.5), View(0)) == approx(0.02, rel=1e-4)


def test_sheen_is_bright_at_grazing_angles():
    cloth = ht.Principled(0, specular_weight=0, sheen_color=(1, 0, 0), sheen_roughness=0.5)
    head_on, grazing = albedo(cloth, View(0)), albedo(cloth, View(80))
    assert grazing[0] > 3 * head_on[0] > 0
    assert not grazing[1:].any()


def test_whitted_branches_are_weighted_by_fresnel():
    brewster = arrival(math.degrees(math.atan(1.5)))
    share = 0.5 * (1.25 / 3.25) ** 2
    for glass in (ht.Dielectric(), ht.Dielectric(1.5, 0.5), ht.Principled(1, 0, 0.5, transmission=1)):
        reflected, refracted = glass.specular(*brewster)
        assert (reflected.attenuation.x, refracted.attenuation.x, refracted.eta) == approx((share, 1 - share, 1.5))
        assert np.dot(reflected.direction, refracted.direction) == approx(0, abs=1e-9)
        assert [branch.attenuation.x for branch in glass.specular(*arrival(60, from_above=False))] == [1, 0]


def test_a_thin_wall_bends_nothing_and_a_solid_has_its_colour_after_two_crossings():
    ray, hit = arrival(0.01)
    sheet = ht.Principled(0.25, 0, 0, transmission=1, thin=True).specular(ray, hit)[1]
    assert (sheet.direction, sheet.eta, sheet.attenuation.x) == (ray.direction, 1, approx(0.96 * 0.25))
    assert ht.Principled(0.25, 0, 0, transmission=1).specular(ray, hit)[1].attenuation.x == approx(0.96 * 0.5)


def test_only_solids_that_light_enters_have_an_inside():
    assert ht.Dielectric(1.33, 0, COLOR).interior() == (1.33, COLOR)
    assert ht.Principled(transmission=ht.Noise(), absorption=2).interior() == (1.5, (2, 2, 2))
    assert ht.Principled(transmission=1, thin=True).interior()[0] == ht.Principled().interior()[0] == 0


def test_a_phong_highlight_is_normalised_and_an_excess_is_scaled_away():
    assert albedo(ht.Phong(0, 0.7, 30), View(0)) == approx(0.7, rel=2e-3)
    assert albedo(ht.Phong(1, 0.5, 30, 0.5), View(0)) == approx(1, rel=2e-3)


def test_polished_glass_carries_only_its_index():
    assert word_count(Batch.of([ht.Dielectric(1.4)]).form) == 1


def test_lights_are_sampled_only_where_they_can_add_something():
    class Frosted(ht.Dielectric):
        roughness = 0.3

    class Dusty(ht.Dielectric):
        def evaluate(self, ray, hit, direction):
            return 0.01, 0

    lit = [ht.Lambertian(), ht.Plastic(), ht.Conductor(roughness_v=0.2), ht.Dielectric(1.5, 0.1), Frosted(), Dusty()]
    assert all(takes_light(Batch.of([material]).form) for material in lit)
    assert not any(takes_light(Batch.of([m]).form) for m in (ht.Dielectric(), ht.Conductor("gold"), ht.Emissive(1)))


def test_rows_of_plastic_are_prepared_as_single_ones_are():
    roughness = np.linspace(0.1, 1, 300)
    rows = Batch.of([ht.Plastic(0.5, roughness, ior=1 + roughness)]).rows()
    assert_allclose(rows[-1], Batch.of([ht.Plastic(0.5, 1, ior=2)]).rows()[0], atol=1e-6)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: ht.Conductor("aluminium"), "did you mean 'aluminum'"),
        (lambda: ht.Conductor(ior=1), "give both ior and extinction"),
        (lambda: ht.Conductor(roughness_v=2), "roughness_v must be between 0 and 1"),
        (lambda: ht.Dielectric(absorption=ht.Noise()), "absorption cannot be a texture"),
        (lambda: ht.Plastic(ior=0.5), "ior must be between 1 and 4"),
        (lambda: ht.Lambertian(opacity=2), "opacity must be between 0 and 1"),
        (lambda: ht.Lambertian(opacity=None), "opacity must be a number"),
        (lambda: ht.Lambertian(backface="culled"), "did you mean 'cull'"),
    ],
)
def test_bad_values_are_refused(make, message):
    with pytest.raises(ht.HittableError, match=message):
        make()
