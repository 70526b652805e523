"""Transparent backgrounds and shadow catchers."""

import numpy as np
import pytest
from measurements import probe

import hittable as ht

GROUND = ht.Plane(material=ht.ShadowCatcher())
BALL = ht.Sphere((0, 2, 0), 1, color=0)
CAMERA = ht.Camera((0, 4, 9), (0, 1, 0))


def under(world, x=0.0, samples=256, **lighting):
    """The alpha of the ground at a spot."""
    settings = {name: lighting.pop(name) for name in ("integrator", "ao_distance") if name in lighting}
    scene = ht.Scene(world, probe((x, 0.1, 0), (x, 0, 0)), **lighting)
    image = ht.render(scene, size=(8, 8), samples=samples, transparent=True, **settings)
    assert image.rgb.max() < 1e-6
    return image.alpha.mean()


@pytest.mark.parametrize("integrator", ["path", "whitted", "normals", "ao"])
@pytest.mark.parametrize("ground", [None, GROUND], ids=["alone", "on a catcher"])
def test_over_its_own_background_a_transparent_image_is_the_opaque_one(integrator, ground):
    """The sun has the background's colour and the objects are black, so shadows are grey."""
    veil = ht.Quad((-3, 0, 2), (2, 0, 0), (0, 2, 0), material=ht.Lambertian(0, opacity=0.5))
    color = np.array([0.9, 0.5, 0.1])
    sun = ht.SunLight((1, -2, 0), 2 * color, angle=5)
    scene = ht.Scene([BALL, veil, *filter(None, [ground])], CAMERA, color, sun)
    opaque, clear = (
        ht.render(scene, size=(32, 24), samples=8, integrator=integrator, transparent=t) for t in (False, True)
    )
    assert ((clear.alpha > 0.1) & (clear.alpha < 0.9)).sum() > 20
    assert clear.rgb + (1 - clear.alpha[..., None]) * color == pytest.approx(opaque.rgb, abs=1e-5)


def test_the_sun_is_left_out_but_shows_in_a_mirror():
    mirror = ht.Quad((0, -1, -1), (0, 2, 0), (2, 0, -2), material=ht.Metal(1))
    suns = [ht.SunLight(direction, 1, angle=20) for direction in ((0, 0, 1), (-1, 0, 0))]
    scene = ht.Scene(mirror, probe((0, 0, 5), (0, 0, 0), 1), 0, suns)
    image = ht.render(scene, size=(2, 1), samples=4, filter="box", transparent=True)
    assert image.alpha.tolist() == [[0, 1]]
    assert image.rgb[0, :, 0] == pytest.approx([0, 1 / (np.pi * np.sin(np.radians(10)) ** 2)], rel=1e-3)


@pytest.mark.parametrize("background", [ht.Sky(), ht.Studio()])
def test_catchers_with_nothing_on_them_leave_no_trace(background):
    wall, light = ht.Plane((0, 0, -2), (0, 0, 1), material=ht.ShadowCatcher()), ht.PointLight((1, 3, 1), 9)
    caught, empty = (
        ht.render(ht.Scene(w, CAMERA, background, light), size=(16, 12), samples=4) for w in ([GROUND, wall], None)
    )
    assert caught.rgb == pytest.approx(empty.rgb, rel=1e-6) and not caught.alpha.any()


@pytest.mark.parametrize(
    "lighting",
    [{"background": 3}, {"background": ht.Environment(np.ones((4, 8, 3)))}, {"integrator": "ao"}],
    ids=["plain", "sampled", "ao"],
)
def test_a_ball_takes_its_form_factor_of_an_even_sky(lighting):
    """r^2 h / d^3, for a ball at height h and distance d."""
    assert under([GROUND, BALL], 1.5, samples=1024, **lighting) == pytest.approx(2 / 2.5**3, rel=0.02)


@pytest.mark.parametrize("integrator", ["path", "whitted"])
def test_a_shadow_is_as_dark_as_its_lights_share(integrator):
    """Of irradiances 3 from above and 2 cos 60 from the side, and then with pi from a far light, the ball blocks 3."""
    suns = [ht.SunLight((0, -1, 0), 3), ht.SunLight((3**0.5, -1, 0), 2)]
    assert under([GROUND, BALL], lights=suns, integrator=integrator) == pytest.approx(3 / 4, rel=0.005)
    assert under([GROUND, BALL], 9, lights=suns, integrator=integrator) == 0
    light = ht.Sphere((0, 60, 80), 1, material=ht.Emissive(1e4 / 0.6))
    assert under([GROUND, BALL, light], lights=suns[0], integrator=integrator) == pytest.approx(
        3 / (3 + np.pi), rel=0.005
    )


def test_a_veil_casts_part_of_a_shadow():
    veil = ht.Disk((0, 1, 0), material=ht.Lambertian(0, opacity=0.3))
    assert under([GROUND, veil], samples=1, lights=ht.SunLight((0, -1, 0), 1)) == pytest.approx(0.3)


def test_a_catcher_hides_what_is_under_it_and_is_matte_in_a_mirror():
    ground = ht.Plane(material=ht.ShadowCatcher(0.25))
    assert under([ground, ht.Sphere((0, -2, 0), color=1)], background=1) == 0
    mirror = ht.Disk((0, 50, 0), (0, -1, 1), 0.1, material=ht.Metal(1))
    scene = ht.Scene([ground, mirror], probe((0, 50, 1), (0, 50, 0)), 1)
    assert ht.render(scene, size=(2, 2), samples=16, transparent=True).rgb == pytest.approx(np.full((2, 2, 3), 0.25))
