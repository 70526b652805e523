"""A view's frames, against what `render` gives for the same camera."""

import dataclasses
import itertools

import numpy as np
import PIL.Image
import pytest

import hittable as ht
from hittable.viewer.interactive_scene import InteractiveScene
from hittable.viewer.messages import LAYERS
from hittable.viewer.progressive import ProgressiveRenderer

FAR = np.array([3e6, 0, -2e6])
SIZE = 200, 150


@pytest.fixture
def scene():
    world = [ht.Sphere(FAR, 1, color="tomato", name="ball"), ht.Sphere(np.add(FAR, (1.5, 0, 0)), 0.5, color=0.5)]
    return ht.Scene(world, ht.Camera(np.add(FAR, (0, 0, 6)), FAR), background=1)


def pixels_of(frame):
    return np.frombuffer(frame.pixels, np.uint8).reshape(*frame.facts["size"][::-1], 4)


@pytest.mark.parametrize("layer", LAYERS)
def test_an_interrupted_view_is_what_render_gives_and_builds_nothing_again(scene, layer, tmp_path, monkeypatch):
    interactive, calls = InteractiveScene(scene, {"size": SIZE, "threads": 2}, False), itertools.count()
    interactive.job.settings = dataclasses.replace(interactive.job.settings, samples=12)
    renderer, controller = ProgressiveRenderer(interactive, lambda _: next(calls) % 7 == 0), interactive.controller
    next(renderer.frames(controller.camera, layer))
    scene.camera = controller.camera_at(controller.home.orbited(controller.home.pose, 0.1, 0.1))
    with monkeypatch.context() as patch:
        for builder in ("hittable.integrators.path.DirectLighting", "hittable.wavefront.compiled_scene.Accelerator"):
            patch.setattr(builder, None)
        *_, frame = filter(None, renderer.frames(scene.camera, layer))

    passes = [] if layer in ("picture", "alpha") else [layer]
    image = ht.render(scene, size=SIZE, samples=12, passes=passes)
    image.save(tmp_path / "a.png", layer=None if layer == "picture" else layer)
    with PIL.Image.open(tmp_path / "a.png") as saved:
        np.testing.assert_array_equal(pixels_of(frame), np.array(saved.convert("RGBA")))


def test_the_first_frame_is_coarse_and_comes_though_orders_are_waiting(scene):
    interactive = InteractiveScene(scene, {"size": (8000, 6000), "threads": 1}, False)
    frames = ProgressiveRenderer(interactive, lambda _: True).frames(scene.camera, "picture")
    first = next(frames)
    assert (first.facts["size"], first.facts["fullSize"]) == ((148, 111), (1753, 1315))
    assert list(itertools.islice(frames, 3)) == [None] * 3


def test_a_transparent_scene_stays_so(scene):
    scene.settings = {"transparent": True}
    first = next(
        ProgressiveRenderer(InteractiveScene(scene, {"size": (32, 32)}, False), lambda _: False).frames(
            scene.camera, "picture"
        )
    )
    assert pixels_of(first)[[0, 16], [0, 16], 3].tolist() == [0, 255]


def test_naming_what_is_at_a_place(scene):
    interactive = InteractiveScene(scene, {"size": (32, 32)}, False)
    point, facts = interactive.object_at(scene.camera, 0.5, 0.5)
    assert (facts["name"], facts["details"]["Point"]) == ("ball", "3000000.000 0.000 -1999999.000")
    assert point - FAR == pytest.approx((0, 0, 1), abs=1e-6)
    assert interactive.object_at(scene.camera, 0.85, 0.5)[1]["name"] == "Unnamed Sphere"
    assert interactive.object_at(scene.camera, 0.0, 0.0) is None


def test_a_camera_of_another_class_can_stand_in(scene):
    interactive, other = (
        InteractiveScene(scene, {"size": (32, 32)}, False),
        ht.OrthographicCamera(scene.camera.position, FAR, height=1),
    )
    renderer = ProgressiveRenderer(interactive, lambda _: False)
    frames = [next(renderer.frames(camera, "alpha")) for camera in (other, scene.camera)]
    assert [(each.facts["standsInFor"], pixels_of(each)[0, 0, 0]) for each in frames] == [("Camera", 255), (None, 0)]
