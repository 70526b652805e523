import math

import numpy as np
import pytest
from numpy.testing import assert_allclose

import hittable as ht

QUARTERS = np.array([[(1, 0, 0), (0, 1, 0)], [(0, 0, 1), (1, 1, 0)]], float)
SLIDE = ht.Bitmap(QUARTERS, filter="nearest")
AHEAD = (0, 0, 2), (0, 0, -1)


def wall_under(light, **settings):
    """The irradiance on a wall that is 2 from the light, in unit squares from (-4, 2) to (4, -2)."""
    scene = ht.Scene(ht.Plane(normal=(0, 0, 1), color=1), ht.OrthographicCamera((0, 0, 1), height=4), lights=light)
    return math.pi * ht.render(scene, **{"size": (8, 4), "samples": 16, "filter": "box"} | settings).rgb


@pytest.mark.parametrize("compiled", [True, False])
def test_a_projector_throws_its_image_upright_and_evenly(compiled):
    wide = ht.Bitmap(np.ones((2, 4)), factor=SLIDE)
    expected = np.zeros((4, 8, 3))
    expected[1:3, 2:6] = QUARTERS.repeat(2, axis=1) * 12 / 2**2
    light = ht.Projector(*AHEAD, wide, 12, fov=2 * math.degrees(math.atan(0.5)))
    assert_allclose(wall_under(light, compiled=compiled), expected, atol=1e-4)


def test_a_texture_multiplies_a_spot_and_up_turns_it():
    plain = wall_under(ht.SpotLight(*AHEAD, angle=90))
    turned = wall_under(ht.SpotLight(*AHEAD, angle=90, texture=SLIDE, up=(-1, 0, 0)))
    assert_allclose(turned, plain * np.rot90(QUARTERS).repeat(2, axis=0).repeat(4, axis=1), atol=1e-6)


def test_a_nested_texture_can_be_framed_over_a_shadow_catcher():
    light = ht.Projector((0, 9, 0), texture=ht.Checker(SLIDE, SLIDE), fov=90)
    world = [ht.Sphere((0, 2, 0)), ht.Plane(material=ht.ShadowCatcher())]
    framed, plain = (ht.Camera.framing(ht.Scene(world, lights=x)) for x in (light, light._replace(texture=None)))
    assert_allclose(framed.position, plain.position)


def test_they_are_saved_with_their_textures(tmp_path):
    lights = ht.Projector(*AHEAD, SLIDE, aspect=2), ht.SpotLight(*AHEAD, texture=ht.Checker(scale=3), up=(1, 0, 0))
    ht.save(ht.Scene([], background=ht.Daylight((1, -1, 0), 5, ground=False), lights=lights), tmp_path / "a.xml")
    loaded = ht.load(tmp_path / "a.xml")
    assert repr(loaded.background) == repr(ht.Daylight((1, -1, 0), 5, ground=False))
    assert_allclose(wall_under(loaded.lights), wall_under(lights), atol=1e-6)


def test_a_textured_spot_is_narrower_than_a_hemisphere():
    with pytest.raises(ht.HittableError, match="with a texture, angle must be below 180"):
        ht.SpotLight(*AHEAD, angle=180, texture=SLIDE)
