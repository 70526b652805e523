"""Gestures, for every class of camera and every size of scene."""

import math

import numpy as np
import pytest

import hittable as ht
from hittable.kernel import Vec3, cross, unit
from hittable.viewer.camera_controller import CameraController
from hittable.viewer.camera_text import as_python, as_xml

K = [[50, 0, 31.5], [0, 50, 31.5], [0, 0, 1]]


class ViewedPinhole(ht.BaseCamera):
    position: ht.Point

    def ray_through(self, x, y, aspect, u):
        return ht.Ray(self.position, unit(Vec3((x - 0.5) * aspect, 0.5 - y, -1.0)))


class ViewedFixture(ht.BaseCamera):
    def ray_through(self, x, y, aspect, u):
        return ht.Ray(Vec3(0.0, 0.0, 5.0), unit(Vec3((x - 0.5) * aspect, 0.5 - y, -1.0)))


class ViewedPointer(ht.BaseCamera):
    eye: ht.Point
    ahead: ht.Vector

    def ray_through(self, x, y, aspect, u):
        right = unit(cross(self.ahead, Vec3(0.0, 1.0, 0.0)))
        return ht.Ray(self.eye, unit(self.ahead + (x - 0.5) * aspect * right + (0.5 - y) * cross(right, self.ahead)))


class ViewedLens(ht.Camera):
    tint: float = 0.0


CAMERAS = {
    "perspective": (ht.Camera((0, 0, 5), aperture=0.1), ht.Camera),
    "orthographic": (ht.OrthographicCamera((0, 0, 5), height=3), ht.OrthographicCamera),
    "panorama": (ht.PanoramaCamera((0, 0, 5), look_at=(0, 0, 0)), ht.PanoramaCamera),
    "calibrated": (ht.CalibratedCamera.looking_at(K, (64, 64), (0, 0, 5)), ht.CalibratedCamera),
    "moving": (ht.OrthographicCamera((0, 0, 5)).moving(ht.OrthographicCamera((1, 0, 5))), ht.OrthographicCamera),
    "a subclass": (ViewedLens((0, 0, 5), tint=2), ViewedLens),
    "with its own fields": (ViewedPointer((0, 0, 5), (0, 0, -1)), ViewedPointer),
    "that cannot turn": (ViewedPinhole((0, 0, 5)), ht.Camera),
    "that cannot move": (ViewedFixture(), ht.Camera),
}


def controller_of(camera, center=(0, 0, 0), radius=1.0, up="y"):
    """Every ray meets something at five radii."""
    scene = ht.Scene(ht.Sphere(center, radius), camera, up=up)
    return CameraController(scene, camera, 1.0, False, lambda origins, _: np.full(len(origins), 5 * radius))


@pytest.mark.parametrize(("camera", "becomes"), CAMERAS.values(), ids=CAMERAS)
def test_a_quarter_turn_and_its_text(camera, becomes, write):
    controller = controller_of(camera)
    assert controller.camera_at(controller.home.pose) is camera
    moved = controller.camera_at(controller.home.orbited(controller.home.pose, -0.5, 0))
    assert type(moved) is becomes
    assert np.array(controller.ray(moved, 0.5, 0.5)) == pytest.approx(np.array([(5, 0, 0), (-1, 0, 0)]), abs=1e-9)

    moved = controller.camera_at(
        controller.home.zoomed(
            controller.home.panned(controller.home.orbited(controller.home.pose, 0.1, 0.2), 0.3, 0.1), 0.4
        )
    )
    for copy in (eval(as_python(moved)), ht.load(write("a.xml", as_xml(moved))).camera):
        assert (type(copy), controller.ray(copy, 0.2, 0.7)) == (becomes, controller.ray(moved, 0.2, 0.7))


def test_the_text_of_a_moving_camera(write):
    camera = ht.Camera((0, 0, 5)).moving(ht.Camera((1, 0, 5), fov=30))
    for copy in (eval(as_python(camera)), ht.load(write("a.xml", as_xml(camera))).camera):
        assert repr(copy) == repr(camera)


def test_a_camera_that_cannot_turn_is_kept_while_it_need_not():
    controller = controller_of(ViewedPinhole((0, 0, 5)))
    assert (
        as_python(controller.camera_at(controller.home.zoomed(controller.home.pose, 1)))
        == "ViewedPinhole(\n    position=(0, 0, 2.5),\n)"
    )


@pytest.mark.parametrize("cls", [ht.Camera, ht.OrthographicCamera])
@pytest.mark.parametrize("up", ["y", "z"])
@pytest.mark.parametrize(("center", "radius"), [((0, 0, 0), 1e-7), ((0, 0, 0), 1e9), ((4e6, -7e6, 5e5), 0.5)])
def test_the_scene_follows_the_pointer_at_any_scale(cls, up, center, radius):
    controller = controller_of(cls.framing(ht.Sphere(center, radius), up=up), center, radius, up)
    home, vertical = controller.home, np.identity(3)["xyz".index(up)]

    def seen(pose, point):
        return controller.camera_at(pose).project(point, (1001, 1001)) - 500

    turned = home.orbited(home.pose, 0.3, 0.1)
    assert seen(turned, center) == pytest.approx((0, 0), abs=0.2)
    assert seen(turned, center + radius * vertical)[0] == pytest.approx(0, abs=0.2)
    assert math.degrees(math.asin(-np.dot(turned.forward, vertical))) == pytest.approx(25 + 18)
    assert seen(home.panned(turned, 0.2, -0.1), center) == pytest.approx((200.2, -100.1), abs=0.2)
    aside = np.array(center) + radius * np.array(turned.right)
    assert seen(home.zoomed(turned, 1), aside) == pytest.approx(2 * seen(turned, aside), abs=0.4)


@pytest.mark.parametrize("cls", [ht.Camera, ht.OrthographicCamera])
@pytest.mark.parametrize("way", [8, -8])
def test_no_gesture_goes_too_far(cls, way):
    center = (4e6, -7e6, 5e5)
    controller = controller_of(cls.framing(ht.Sphere(center, 0.01)), center, 0.01)
    pose = controller.home.pose
    for _ in range(200):
        pose = controller.home.zoomed(controller.home.orbited(pose, way, way), way)
    assert pose.top.y == pytest.approx(math.cos(math.radians(89)))
    assert controller.ray(controller.camera_at(pose), 0.5, 0.5)[1] == pytest.approx(pose.forward, abs=1e-3)


@pytest.mark.parametrize(
    ("camera", "up", "vertical"),
    [
        (ht.Camera((0, -5, 0), up=(0, 0, 1)), "y", (0, 0, 1)),
        (ht.Camera((3, -4, 2), up=(-0.3, 0.4, 1.25)), "y", (0, 0, 1)),
        (ht.Camera((0, 5, 0), up=(0, 0, -1)), "y", (0, 1, 0)),
        (ht.Camera((0, 0, 5)), "z", (0, 0, 1)),
        (ht.CalibratedCamera.looking_at(K, (64, 64), (0, -2, 5), up=(0, 0, 1)), "z", (0, 0, 1)),
    ],
)
def test_which_way_is_up(camera, up, vertical):
    assert controller_of(camera, up=up).home.vertical == vertical


def test_a_camera_that_gives_only_a_direction_orbits_what_it_sees():
    assert controller_of(ht.Camera((0, 0, 5), look_at=(0, 0, 4))).home.pose.target == (0, 0, 0)
