"""A shadow catcher shows the light that it receives over the light that it would without the objects."""

import numpy as np
import pytest
from measurements import probe

import hittable as ht
from hittable.images import tone

GROUND = ht.Plane(material=ht.ShadowCatcher(0))
WALL = ht.Plane((-5, 0, 0), (1, 0, 0), material=ht.ShadowCatcher((0.8, 0.4, 0.2)))
ROOF = ht.Disk((0, 1, 0), radius=1, color=0)
"""It covers half of the sky at the origin, by cosine-weighted solid angle."""

DOWN, TOWARD_WALL = (0, -1, 0), (-1, 0, 0)


def origin(world, background=0, lights=None, **settings):
    scene = ht.Scene(world, probe((0, 0.1, 0), (0, 0, 0)), background, lights)
    return ht.render(scene, **{"size": (8, 8), "samples": 256} | settings)


def over_white(world, background=0, lights=None, **settings):
    """What a screen shows of a transparent PNG on a white page."""
    image = origin(world, background, lights, transparent=True, **settings)
    return tone.over_white(tone.shown(image.rgb, image.alpha, "srgb")).mean(axis=(0, 1))


@pytest.mark.parametrize("integrator", ["path", "whitted"])
def test_a_shadow_has_the_colour_of_the_light_that_is_left(integrator):
    """The roof blocks the sun, and leaves the far light, whose irradiance is pi at 30 degrees above the horizon."""
    lights = [ht.SunLight(DOWN, np.pi * np.array([3, 1, 0])), ht.SunLight((3**0.5, -1, 0), 2 * np.pi)]
    assert over_white([GROUND, ROOF], 0, lights, integrator=integrator) == pytest.approx([1 / 4, 1 / 2, 1], rel=0.01)
    image = origin([GROUND, ROOF], 0, lights, integrator=integrator, transparent=True)
    assert image.alpha.mean() == pytest.approx(3 / 4, rel=0.01), "the least that can give that colour"


def test_a_shadow_tints_the_background():
    """Half of the sky is left, and none of the sun."""
    sun = ht.SunLight(DOWN, np.pi * np.array([0.5, 0, 1.5]))
    shown = origin([GROUND, ROOF], 0.5, sun).rgb.mean(axis=(0, 1))
    assert shown == pytest.approx(0.5 * 0.25 / np.array([1, 0.5, 2]), rel=0.01)


def test_water_around_the_camera_is_an_object_too():
    """It reflects 2% of the sun, and absorbs along 2 units down to the ground and 0.1 up to the camera."""
    water = ht.Plane((0, 2, 0), material=ht.Dielectric(1.33, absorption=0.2))
    scene = ht.Scene([GROUND, water], probe((0, 0.1, 0), (0, 0, 0), 1.0), 1e-3, ht.SunLight(DOWN, 100))
    shown = ht.render(scene, size=(32, 32)).rgb.mean()
    assert shown == pytest.approx(1e-3 * 0.98 * np.exp(-0.2 * 2.1), rel=0.03)


@pytest.mark.parametrize("order", [1, -1])
def test_a_rug_shows_on_a_catcher(order):
    image = origin([GROUND, ht.Disk(color=(1, 0, 0))][::order], 0, ht.SunLight(DOWN, np.pi), samples=4)
    assert image.rgb.mean(axis=(0, 1)) == pytest.approx([1, 0, 0], abs=1e-3)


def test_a_light_of_one_channel_casts_a_grey_shadow():
    assert over_white([GROUND, ROOF], (1, 0, 0)) == pytest.approx([0.5] * 3, rel=0.01)


def test_objects_block_the_light_that_one_catcher_throws_on_another():
    """The sun is level, so all the ground's light comes from the wall, and the roof covers half of that."""
    assert over_white([GROUND, WALL, ROOF], 0, ht.SunLight(TOWARD_WALL, 3)) == pytest.approx([0.5] * 3, rel=0.02)


def test_a_catcher_keeps_light_from_another():
    """The wall hides half of the sky, so a black sheet just behind it takes nothing, and one on the other side all."""
    wall = ht.Plane((-5, 0, 0), (1, 0, 0), material=ht.ShadowCatcher(0))
    assert (over_white([GROUND, wall, ht.Plane((-6, 0, 0), (1, 0, 0), color=0)], 1) == 1).all()
    assert (over_white([GROUND, wall, ht.Plane((6, 0, 0), (1, 0, 0), color=0)], 1) == 0).all()


def test_an_object_gives_back_the_light_that_it_reflects():
    """Red is a white furnace. In green and blue the ball takes its form factor, which is (r / h)^2."""
    world = [ht.Plane(material=ht.ShadowCatcher(1)), ht.Sphere((0, 2, 0), 1, color=(1, 0, 0))]
    assert origin(world, 1, bounces=64).rgb.mean(axis=(0, 1)) == pytest.approx([1, 0.75, 0.75], rel=0.01)


def test_an_object_can_brighten_a_catcher():
    """Half of the sky gives way to a white wall, whose radiance is 2.5 from the sun and 0.5 from the sky."""
    world, sun = [GROUND, ht.Plane((-5, 0, 0), (1, 0, 0), color=1)], ht.SunLight(TOWARD_WALL, 2.5 * np.pi)
    assert origin(world, 1, sun).rgb.mean() == pytest.approx(2, rel=0.01)
    clear = origin(world, 1, sun, transparent=True)
    assert not clear.alpha.any() and not clear.rgb.any()


@pytest.mark.parametrize(
    ("emitter", "lighting"),
    [
        (None, {"lights": [ht.PointLight((1, 3, 1), (9, 1, 1)), ht.SpotLight((0, 4, 0), DOWN, (1, 5, 20), 50)]}),
        (None, {"lights": ht.SunLight((-1, -1, 0), (3, 2, 1), angle=10), "background": ht.Sky()}),
        (ht.Torus((0, 9, 0), material=ht.Emissive(30, two_sided=True)), {"background": 0.5}),
    ],
    ids=["point and spot", "sun and sky", "an area light that hides parts of itself"],
)
@pytest.mark.parametrize("integrator", ["path", "whitted"])
def test_out_of_the_objects_reach_there_is_no_trace_and_no_noise(integrator, emitter, lighting):
    world = [ht.Plane(material=ht.ShadowCatcher()), WALL, ht.Sphere((0, -2, 0)), *filter(None, [emitter])]
    scene = ht.Scene(world, ht.Camera((3, 3, 3), (-2, 0, 0)), **lighting)
    image = ht.render(scene, size=(16, 12), samples=4, integrator=integrator, transparent=True)
    assert image.alpha.max() < 1e-6 and image.rgb.max() < 1e-6


def test_an_area_light_is_shadowed_however_it_is_sampled():
    """The light fills 9/10 of the sky, so paths find much of it by scattering, and the roof covers 5/10."""
    light = ht.Disk((0, 2, 0), DOWN, 6, material=ht.Emissive(2))
    assert over_white([GROUND, ROOF, light]) == pytest.approx([4 / 9] * 3, rel=0.02)


def test_a_single_sided_face_counts_once_in_the_reference():
    """The roof lies between the ground and a single-sided ceiling, whose front faces the ground."""
    ceiling = ht.Disk((0, 2, 0), DOWN, 2, material=ht.Lambertian(0, backface="cull"))
    assert over_white([GROUND, ROOF, ceiling], 1) == pytest.approx([0.5] * 3, rel=0.005)


def test_an_object_that_glows_faintly_casts_a_shadow():
    roof = ht.Disk((0, 1, 0), DOWN, 1, material=ht.Emissive(0.5))
    shown = over_white([GROUND, roof], 0, ht.SunLight(DOWN, np.pi))
    assert shown == pytest.approx([0.25 / 1.25] * 3, rel=0.02)


def test_absorbing_glass_is_no_part_of_the_reference():
    """The roof has blocked the sun already, so the glass above it changes only what the reference would be."""
    glass = ht.Box((-0.2, 2, -0.2), (0.2, 3, 0.2), material=ht.Dielectric(absorption=(5, 0, 0)))
    assert over_white([GROUND, ROOF, glass], 1) == pytest.approx([0.5] * 3, rel=0.005)


@pytest.mark.parametrize("integrator", ["path", "whitted"])
def test_a_catcher_with_alpha_shows_what_is_under_it(integrator):
    world = [ht.Plane(material=ht.ShadowCatcher(0, opacity=0.25)), ht.Plane((0, -1, 0), material=ht.Emissive(0.5))]
    image = origin(world, 1, integrator=integrator)
    assert image.rgb.mean() == pytest.approx(0.25 * 1 + 0.75 * 0.5, rel=0.01)


def test_clamping_does_not_lighten_a_shadow():
    lights = [ht.SunLight(DOWN, 90), ht.SunLight((3**0.5, -1, 0), 20)]
    assert over_white([GROUND, ROOF], 0, lights, clamp=1) == pytest.approx([0.1] * 3, rel=0.01)


def test_noise_and_the_denoiser_keep_a_shadows_colour():
    pytest.importorskip("mitsuba_oidn")
    sun = ht.SunLight(DOWN, np.pi * np.array([1, 0, 3]))
    shown = over_white([GROUND, ROOF], 1, sun, size=(32, 32), samples=64, noise=0.02, denoise=True)
    assert shown == pytest.approx([1 / 4, 1 / 2, 1 / 8], abs=0.02)
