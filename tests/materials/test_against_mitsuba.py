"""Values and pdfs beside those of Mitsuba's BSDFs."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import hittable as ht
from hittable.testing.material_probe import MaterialProbe, View

mi = pytest.importorskip("mitsuba")
mi.set_variant("scalar_rgb")

COLOR = (0.9, 0.5, 0.1)
RGB = {"type": "rgb", "value": COLOR}
FRONT = [View(5, 10), View(40, 130), View(75, 250)]
BACK = [View(20, 60, False), View(60, 200, False)]


def arrival(view):
    hit = mi.SurfaceInteraction3f()
    hit.wi = mi.Vector3f(*(view.direction * (1, 1, 1 if view.front else -1)))
    return hit


def both(material, description, view):
    """Our values and pdfs and Mitsuba's, as (4, N), for directions in the lobes and for others all round."""
    probe, bsdf, random = MaterialProbe(material), mi.load_dict(description), np.random.default_rng(0)
    anywhere = random.normal(size=(3, 40))
    directions = np.hstack([probe.scatter(view, random.random((3, 60))).direction, anywhere])
    directions /= np.linalg.norm(directions, axis=0)
    directions = directions[:, np.abs(directions[2]) > 0.1]
    hit, flip = arrival(view), (1, 1, 1 if view.front else -1)
    context = mi.BSDFContext(mi.TransportMode.Importance)  # which leaves out eta squared
    theirs = [bsdf.eval_pdf(context, hit, mi.Vector3f(*(d * flip).tolist())) for d in directions.T]
    return np.vstack(probe.evaluate(view, directions)), np.array([[*value, pdf] for value, pdf in theirs]).T


def facets(distribution, roughness, roughness_v):
    ours = {"distribution": distribution, "roughness": roughness, "roughness_v": roughness_v}
    theirs = {"distribution": distribution, "alpha_u": roughness**2, "alpha_v": (roughness_v or roughness) ** 2}
    # Mitsuba's Beckmann shadowing is a rational fit, good to 0.35% in each direction.
    return ours, theirs, 8e-3 if distribution == "beckmann" else 1e-3


ROUGH = [facets(name, *pair) for name in ("ggx", "beckmann") for pair in ((0.15, None), (0.8, None), (0.3, 0.6))]


@pytest.mark.parametrize(("ours", "theirs", "tolerance"), ROUGH)
def test_rough_conductors(ours, theirs, tolerance):
    description = {"type": "roughconductor", "material": "Au", "specular_reflectance": RGB, **theirs}
    for view in FRONT:
        found, expected = both(ht.Conductor("gold", specular_color=COLOR, **ours), description, view)
        assert_allclose(found, expected, rtol=tolerance, atol=1e-5)


@pytest.mark.parametrize(("ours", "theirs", "tolerance"), ROUGH)
def test_rough_dielectrics(ours, theirs, tolerance):
    description = {"type": "roughdielectric", "int_ior": 1.6, "ext_ior": 1.0, **theirs}
    for view in FRONT + BACK:
        found, expected = both(ht.Dielectric(1.6, **ours), description, view)
        assert_allclose(found, expected, rtol=tolerance, atol=1e-4)


@pytest.mark.parametrize(
    ("arguments", "description"),
    [
        *[
            ({"metal": name}, {"material": symbol})
            for name, symbol in [("aluminum", "Al"), ("copper", "Cu"), ("silver", "Ag"), ("chromium", "Cr")]
        ],
        ({"ior": 0, "extinction": 1}, {"material": "none"}),
        ({"ior": COLOR, "extinction": 0.2}, {"eta": RGB, "k": 0.2}),
    ],
)
def test_polished_conductors(arguments, description):
    probe, bsdf = MaterialProbe(ht.Conductor(**arguments)), mi.load_dict({"type": "conductor", **description})
    for view in [*FRONT, View(88)]:
        sample, weight = bsdf.sample(mi.BSDFContext(), arrival(view), 0.5, (0.5, 0.5))
        drawn = probe.scatter(view, [0.5, 0.5, 0.5])
        assert_allclose(drawn.attenuation[:, 0], weight, rtol=5e-4)
        assert_allclose(drawn.direction[:, 0], sample.wo, atol=1e-6)


@pytest.mark.parametrize("nonlinear", [False, True])
@pytest.mark.parametrize("ior", [1.2, 1.49, 1.9])
def test_polished_plastic(ior, nonlinear):
    description = {
        "type": "plastic",
        "diffuse_reflectance": RGB,
        "int_ior": ior,
        "ext_ior": 1.0,
        "nonlinear": nonlinear,
    }
    for view in FRONT:
        found, expected = both(ht.Plastic(COLOR, ior=ior, nonlinear=nonlinear), description, view)
        assert_allclose(found, expected, rtol=5e-3)


@pytest.mark.parametrize("distribution", ["ggx", "beckmann"])
@pytest.mark.parametrize(
    ("ior", "roughness", "nonlinear"),
    [(1.49, 0.1, False), (1.49, 0.32, True), (1.5, 0.55, False), (1.2, 0.4, False), (1.9, 0.22, True), (1.6, 1, False)],
)
def test_rough_plastic(distribution, ior, roughness, nonlinear):
    shared = {"distribution": distribution, "nonlinear": nonlinear}
    description = {"type": "roughplastic", "diffuse_reflectance": RGB, "int_ior": ior, "ext_ior": 1.0, **shared}
    material = ht.Plastic(COLOR, roughness, ior=ior, **shared)
    for view in FRONT:
        found, expected = both(material, {**description, "alpha": roughness**2}, view)
        assert_allclose(found[:3], expected[:3], rtol=0.01)
        # The coat's chance of being sampled is 1 less a tabulated share near 1, so it is less exact.
        assert_allclose(found[3], expected[3], rtol=0.1)
