"""Gestures, for every class of camera and every size of scene."""

import math
import re
from pathlib import Path

import numpy as np
import pytest

import hittable as ht
from hittable.cameras.subject import Subject
from hittable.cli.loading import load_with_overrides
from hittable.cli.scene_overrides import parse_overrides
from hittable.kernel import Vec3, cross, unit
from hittable.viewer.camera_controller import CameraController, ray_at
from hittable.viewer.viewpoint import Viewpoint
from hittable.viewer.worker.camera_text import as_one_line_of_xml, as_python, as_xml
from hittable.viewer.worker.framing import fitted, home_view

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
    subject = Subject.of(ht.Sphere(center, radius))
    home = home_view(camera, 1.0, up, subject, False, lambda origins, _: np.full(len(origins), 5 * radius))
    return CameraController(camera, home)


@pytest.mark.parametrize(("camera", "becomes"), CAMERAS.values(), ids=CAMERAS)
def test_a_quarter_turn_and_its_text(camera, becomes, write):
    controller = controller_of(camera)
    assert controller.camera_at(controller.home.pose) is camera
    moved = controller.camera_at(controller.home.orbited(controller.home.pose, -0.5, 0))
    assert type(moved) is becomes
    assert np.array(ray_at(moved, 0.5, 0.5, 1.0)) == pytest.approx(np.array([(5, 0, 0), (-1, 0, 0)]), abs=1e-9)

    moved = controller.camera_at(
        controller.home.zoomed(
            controller.home.panned(controller.home.orbited(controller.home.pose, 0.1, 0.2), 0.3, 0.1), 0.4
        )
    )
    for copy in (eval(as_python(moved)), ht.load(write("a.xml", as_xml(moved))).camera):
        assert (type(copy), ray_at(copy, 0.2, 0.7, 1.0)) == (becomes, ray_at(moved, 0.2, 0.7, 1.0))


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
    assert ray_at(controller.camera_at(pose), 0.5, 0.5, 1.0)[1] == pytest.approx(pose.forward, abs=1e-3)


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


@pytest.mark.parametrize(
    ("center", "radius", "pivot"),
    [((0, 0, -1), 2.0, 6), ((0, 0, -1000), 1000.0, 5), ((9, 0, -1), 9.0, 5)],
    ids=["its middle", "the surface of a huge ground", "the surface in a close-up"],
)
def test_how_far_off_the_pivot_is(center, radius, pivot):
    camera, subject = ht.Camera((0, 0, 5), look_at=(0, 0, 4)), Subject.of(ht.Sphere(center, radius))
    home = home_view(camera, 1.0, "y", subject, False, lambda origins, _: np.full(len(origins), 5.0))
    assert home.pose.distance == pytest.approx(pivot)


@pytest.mark.parametrize(("file", "degrees"), [("gltf/ToyCar/ToyCar.gltf", 90), ("mitsuba/cornell-box/scene.xml", 30)])
def test_the_subject_of_a_real_file_turns_in_place(data, file, degrees):
    scene = ht.load(data / file)
    caster, subject = ht.RayCaster(scene.world), Subject.of(scene)
    home = home_view(scene.camera, 1.0, scene.up, subject, False, lambda *rays: caster.cast(*rays).t)
    controller, middle = CameraController(scene.camera, home), np.mean(scene.world.bounds(), axis=0)
    turned = controller.camera_at(home.orbited(home.pose, degrees / 180, 0))
    assert turned.project(middle, (100, 100)) == pytest.approx((50, 50), abs=6)
    assert not re.search(r"\d{8}", as_xml(controller.rounded(scene.camera, home.pose)))


@pytest.mark.parametrize("camera", [camera for camera, _ in CAMERAS.values()], ids=CAMERAS)
def test_framing_everything_and_the_command_that_shows_it(camera, write):
    controller, center = controller_of(camera), np.array([40.0, 7, -3])
    pose = fitted(
        controller.home, controller.home.orbited(controller.home.pose, 0.1, 0.2), Subject.of(ht.Sphere(center, 3))
    )
    moved = controller.camera_at(pose)
    if not isinstance(camera, ht.PanoramaCamera):  # which sees everything from anywhere
        rays = [ray_at(moved, 0.5, y, 1.0) for y in (0.0, 0.1, 0.9, 1.0)]
        misses = [np.linalg.norm(np.cross(center - origin, direction)) > 3 for origin, direction in rays]
        assert misses == [True, False, False, True]
    assert not re.search(r"\d{8}", as_xml(moved))
    overrides = parse_overrides(camera=as_one_line_of_xml(moved))
    assert repr(load_with_overrides(Path(write("a.xml", "")), overrides, {}).camera) == repr(moved)


def test_a_calibrated_camera_far_from_the_origin_is_rounded_in_place():
    center = np.array([4e6, -7e6, 5e5])
    camera = ht.CalibratedCamera.looking_at(K, (64, 64), center + np.array([1, 2, 4]), center)
    controller = controller_of(camera, center)
    rounded = controller.rounded(camera, controller.home.pose)
    assert rounded.project(center + 1) == pytest.approx(camera.project(center + 1), abs=0.01)


def test_a_viewpoint_is_restored_only_for_the_camera_that_it_left():
    home, other = (controller_of(ht.Camera((0, 0, z))).home for z in (5, 6))
    first = Viewpoint()
    first.set_home(home)
    assert first.saved() is None
    first.move(home.orbited(home.pose, -0.5, 0))
    for new_home, position in [(home, (5, 0, 0)), (other, (0, 0, 6))]:
        early, late = Viewpoint(), Viewpoint()
        early.restore(first.saved())
        for each in (early, late):
            each.set_home(new_home)
        late.restore(first.saved())
        assert [*early.pose.position, *late.pose.position] == pytest.approx([*position] * 2)
