"""The automatic camera frames the shadows on shadow catchers, and not the catchers."""

import numpy as np
import pytest

import hittable as ht
from hittable.rendering.turntable import all_round_framing

CATCHER = ht.ShadowCatcher()
GROUND, BALL = ht.Plane(material=CATCHER), ht.Sphere((0, 1, 0), color=0)
SUN = ht.SunLight((1, -0.7, 0), 3, angle=5)
SCENES = {
    "sun": ht.Scene([GROUND, BALL], lights=SUN),
    "point": ht.Scene([GROUND, BALL], lights=ht.PointLight((0, 4, -2), 40)),
    "area light": ht.Scene([GROUND, BALL, ht.Sphere((-1.5, 4, 0), 0.1, material=ht.Emissive(900))]),
    "studio": ht.Scene([GROUND, BALL]),
    "z up": ht.Scene(ht.Group([GROUND, BALL]).rotated((1, 0, 0), 90), up="z"),
    "wall": ht.Scene([ht.Plane((0, 0, -3), (0, 0, 1), material=CATCHER), BALL], lights=ht.SunLight((1, 0, -1), 3)),
    "wide quad": ht.Scene([ht.Quad((-50, 0, 50), (100, 0, 0), (0, 0, -100), material=CATCHER), BALL], lights=SUN),
    "inherited": ht.Scene(ht.Group([ht.Sphere((0, -1000, 0), 1000), BALL], material=CATCHER), lights=SUN),
}


@pytest.mark.parametrize("scene", SCENES.values(), ids=SCENES)
def test_a_shadow_ends_within_the_image_and_fills_it(scene):
    alpha = ht.render(scene, size=(32, 24), samples=256, bounces=1, transparent=True).alpha
    assert max(alpha[[0, -1]].max(), alpha[:, [0, -1]].max()) < 0.1
    assert (alpha > 0.1).mean() > 0.12


def test_a_shadow_without_end_does_not_shrink_its_object_away():
    scene = ht.Scene([GROUND, BALL], lights=ht.SunLight((1, -0.001, 0)))
    assert np.isfinite(ht.render(scene, size=(32, 24), samples=1, passes=["object_id"]).rgb).all()
    assert np.linalg.norm(ht.Camera.framing(scene).position - BALL.center) < 25


def test_a_catcher_alone_or_in_the_dark_is_framed_as_its_world_is():
    for scene in (ht.Scene(ht.Disk(material=CATCHER)), ht.Scene(GROUND), ht.Scene([GROUND, BALL], background=0)):
        assert ht.Camera.framing(scene).position == ht.Camera.framing(scene.world).position


def test_a_turntable_circles_the_objects_and_has_room_for_the_shadow():
    camera = all_round_framing(SCENES["sun"], 12, 1.0)
    assert camera.look_at == pytest.approx(BALL.center)
    tip = (1 + np.hypot(1, 0.7)) / 0.7
    assert np.linalg.norm(camera.position - camera.look_at) * np.tan(np.radians(20)) > tip
