"""Direct light through panes and thin walls of glass."""

import math

import numpy as np
import pytest
from measurements import measured, probe

import hittable as ht
from hittable.kernel import Scatter, Vec3, dot, fresnel, reflect, refract

GLASS = ht.Dielectric(1.5)
R = 0.04
PANE = (1 - R) / (1 + R)  # head-on, with all the reflections between its faces
HIGH = (0, 4, 0)
LIGHTS = {
    "sun": {"lights": ht.SunLight((0, -1, 0), math.pi)},
    "real sun": {"lights": ht.SunLight((0, -1, 0), math.pi, 0.53)},
    "point": {"lights": ht.PointLight(HIGH, 16 * math.pi)},
    "spot": {"lights": ht.SpotLight(HIGH, intensity=16 * math.pi)},
    "ball": {"world": [ht.Sphere(HIGH, 0.04, material=ht.Emissive(1e4))]},
    "map": {"background": ht.Environment(np.pad(np.full((1, 128, 3), 400.0), ((0, 63), (0, 0), (0, 0))))},
}


def floor_under(parts, world=(), background=0, lights=(), **settings):
    """The light on a floor so dark that it sends next to nothing back, and its noise."""
    scene = ht.Scene([ht.Plane(color=1e-3), *parts, *world], probe((0, 0.5, 0), (0, 0, 0), 0.2), background, lights)
    mean, error = measured(scene, 64, **settings)
    return 1e3 * mean, 1e3 * error


def pane(height=1.5, thickness=0.004, material=GLASS):
    """Halfway up, its edges would reflect lines of light onto the spot under the light."""
    return ht.Box((-3, height, -3), (3, height + thickness, 3), material=material)


@pytest.mark.parametrize("light", LIGHTS)
def test_a_pane_dims_every_kind_of_light_and_adds_little_noise(light):
    bare, bare_error = floor_under([], **LIGHTS[light])
    # For about one seed in twenty, a single photon that the pane has reflected twice lands on the spot.
    behind, error = np.median([floor_under([pane()], seed=seed, **LIGHTS[light]) for seed in range(3)], axis=0)
    assert behind == pytest.approx(PANE * bare, rel=0.005)
    assert (error < 1.5 * bare_error + 1e-3 * bare).all()


def test_double_glazing():
    assert floor_under([pane(), pane(1.52)], **LIGHTS["sun"])[0] == pytest.approx((1 - R) / (1 + 3 * R), rel=0.004)


def test_an_oblique_sun_loses_what_fresnel_and_beer_say():
    absorption, angle, thickness = np.array([30.0, 0.0, 100.0]), math.radians(60), 0.01
    inside = math.asin(math.sin(angle) / 1.5)
    r = (math.sin(angle - inside) / math.sin(angle + inside)) ** 2 / 2
    r += (math.tan(angle - inside) / math.tan(angle + inside)) ** 2 / 2
    once = np.exp(-absorption * thickness / math.cos(inside))
    wide = ht.Box((-9, 1, -1), (1, 1 + thickness, 1), material=ht.Dielectric(1.5, absorption=absorption))
    found = floor_under([wide], lights=ht.SunLight((math.sin(angle), -math.cos(angle), 0), 2 * math.pi))[0]
    assert found == pytest.approx((1 - r) ** 2 * once / (1 - (r * once) ** 2), rel=0.01)


def test_a_thin_sheet_tints_by_its_colour():
    color = np.array([0.2, 0.9, 0.5])
    sheet = ht.Quad((-1, 2, -1), (2, 0, 0), (0, 0, 2), material=ht.Principled(color, 0, 0, transmission=1, thin=True))
    assert floor_under([sheet], **LIGHTS["point"])[0] == pytest.approx((1 - R) * color, rel=0.003)


@pytest.mark.parametrize("light", ["point", "ball"])
def test_a_bulb(light):
    bulb = [ht.Sphere(HIGH, 0.3, material=GLASS), ht.Sphere(HIGH, 0.295, material=ht.Dielectric(1.0))]
    found, error = floor_under(bulb, bounces=3, **LIGHTS[light])  # which leaves out the reflections
    assert found == pytest.approx((1 - R) ** 2, rel=0.003)
    assert (error < 1e-3).all()


def test_a_point_light_in_the_middle_of_a_solid_ball():
    found, error = floor_under([ht.Sphere(HIGH, 0.3, material=GLASS)], bounces=2, **LIGHTS["point"])
    assert found == pytest.approx(1 - R, rel=0.003)
    assert (error < 1e-3).all()


class TextbookGlass(ht.Material):
    def scatter(self, ray, hit, u):
        eta = 1.5 if hit.front_face else 1 / 1.5
        if u.z < fresnel(dot(ray.direction, hit.normal), eta):
            return Scatter(reflect(ray.direction, hit.normal), Vec3(1.0, 1.0, 1.0))
        return Scatter(refract(ray.direction, hit.normal, eta), Vec3(1.0, 1.0, 1.0))


def test_glass_that_has_only_scatter():
    assert floor_under([pane(material=TextbookGlass())], **LIGHTS["sun"])[0] == pytest.approx(PANE, rel=0.005)


def test_what_lies_beyond_the_glass_still_casts_its_shadow():
    def blind(opacity):
        return ht.Quad((-9, 3, -9), (18, 0, 0), (0, 0, 18), material=ht.Lambertian(0.0, opacity=opacity))

    assert not floor_under([pane(), blind(1.0)], **LIGHTS["point"])[0].any()
    assert floor_under([pane(), blind(0.25)], **LIGHTS["point"])[0] == pytest.approx(0.75 * PANE, rel=0.005)


def test_each_face_counts_as_a_bounce():
    assert not floor_under([pane()], bounces=2, **LIGHTS["sun"])[0].any()
    assert floor_under([pane()], bounces=3, **LIGHTS["sun"])[0] == pytest.approx((1 - R) ** 2, rel=1e-3)


def test_a_clear_sky_seen_through_a_pane_is_counted_once():
    """Glass that does not reflect changes nothing, however light samples and BSDF samples share the sky."""
    sky, clear = ht.Environment(np.random.default_rng(0).random((8, 16, 3)) ** 4), ht.Dielectric(1.0001)
    bare, behind = (floor_under(parts, background=sky)[0] for parts in ([], [pane(1.0, material=clear)]))
    assert behind == pytest.approx(bare, rel=0.01)
