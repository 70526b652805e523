"""A view's frames, against what `render` gives for the same camera."""

import dataclasses
import itertools
import shlex
import subprocess
from pathlib import Path

import numpy as np
import PIL.Image
import pytest

import hittable as ht
from hittable.cli.commands.view import source_of
from hittable.cli.scene_overrides import parse_overrides
from hittable.rendering.settings import Settings
from hittable.viewer.messages import LAYERS, Display
from hittable.viewer.worker.interactive_scene import InteractiveScene
from hittable.viewer.worker.progressive import ProgressiveRenderer
from hittable.viewer.worker.refinement import Refinement
from hittable.viewer.worker.render_command import render_command

FAR = np.array([3e6, 0, -2e6])
SIZE = 240, 150
PLAIN = Display()


@pytest.fixture
def scene():
    world = [ht.Sphere(FAR, 1, color="tomato", name="ball"), ht.Sphere(np.add(FAR, (1.5, 0, 0)), 0.5, color=0.5)]
    return ht.Scene(world, ht.Camera(np.add(FAR, (0, 0, 6)), FAR), background=1)


def interactive_for(scene, size, samples=12):
    interactive = InteractiveScene(scene, {"size": size, "threads": 2}, False)
    interactive.job.settings = dataclasses.replace(interactive.job.settings, samples=samples)
    return interactive


def home_of(interactive, has_order=lambda _: False, layer="picture"):
    renderer = ProgressiveRenderer(interactive.job, has_order)
    return Refinement(interactive, renderer, interactive.controller.home.pose, layer)


def frames_of(view, display=PLAIN):
    frames = [view.advance(display)]
    while not view.is_finished:
        frames.append(view.advance(display))
    return [frame for frame in frames if frame]


def pixels_of(frame):
    return np.frombuffer(frame.pixels, np.uint8).reshape(*frame.facts["size"][::-1], 4)


def saved(image, folder, **options):
    image.save(folder / "a.png", **options)
    with PIL.Image.open(folder / "a.png") as file:
        return np.array(file.convert("RGBA"))


@pytest.mark.parametrize("layer", LAYERS)
def test_an_interrupted_view_is_what_render_gives_and_builds_nothing_again(scene, layer, tmp_path, monkeypatch):
    interactive, calls = interactive_for(scene, SIZE), itertools.count()
    renderer, home = ProgressiveRenderer(interactive.job, lambda _: next(calls) % 7 == 1), interactive.controller.home
    Refinement(interactive, renderer, home.pose, layer).advance(PLAIN)
    view = Refinement(interactive, renderer, home.orbited(home.pose, 0.1, 0.1), layer)
    with monkeypatch.context() as patch:
        for builder in ("hittable.integrators.path.DirectLighting", "hittable.wavefront.compiled_scene.Accelerator"):
            patch.setattr(builder, None)
        frame = frames_of(view)[-1]

    scene.camera, passes = view.camera, [] if layer in ("picture", "alpha") else [layer]
    image = ht.render(scene, size=SIZE, samples=12, passes=passes)
    np.testing.assert_array_equal(pixels_of(frame), saved(image, tmp_path, layer=None if layer == "picture" else layer))


@pytest.mark.parametrize("transparent", [False, True])
def test_another_display_takes_one_frame_and_no_samples(scene, transparent, tmp_path, monkeypatch):
    scene.settings = {"transparent": transparent}
    interactive, image = interactive_for(scene, SIZE), ht.render(scene, size=SIZE, samples=12)
    frames_of(view := home_of(interactive))
    monkeypatch.setattr(interactive.job, "sample", None)
    for exposure, tone_map in [(-1.5, "srgb"), (2.0, "aces")]:
        (frame,) = frames_of(view, Display(exposure, tone_map))
        np.testing.assert_array_equal(pixels_of(frame), saved(image, tmp_path, exposure=exposure, tone_map=tone_map))


def test_denoising_is_as_in_render_and_gives_way_to_orders(scene, tmp_path, monkeypatch):
    children, popen = [], subprocess.Popen
    monkeypatch.setattr(subprocess, "Popen", lambda *x, **y: children.append(popen(*x, **y)) or children[-1])
    view = home_of(interactive_for(scene, (48, 32)), lambda _: any(child.returncode is None for child in children))
    noisy = frames_of(view)[-1]
    while not children:
        frame = view.advance(Display(denoise=True))
        assert not (frame and frame.facts["denoise"])
    assert (view.advance(PLAIN).pixels, children[0].wait() != 0) == (noisy.pixels, True)

    frames_of(view, Display(denoise=True))
    (frame,) = frames_of(view, Display(1.0, denoise=True))
    image = ht.render(scene, size=(48, 32), samples=12, denoise=True)
    np.testing.assert_array_equal(pixels_of(frame), saved(image, tmp_path, exposure=1))
    assert len(children) == 2


@pytest.mark.parametrize("layer", ["picture", "depth"])
def test_the_first_frame_is_coarse_and_comes_though_orders_are_waiting(scene, layer):
    view = home_of(interactive_for(scene, (8000, 6000)), lambda _: True, layer)
    first = view.advance(PLAIN)
    assert (first.facts["size"], first.facts["fullSize"]) == ((148, 111), (1753, 1315))
    assert [view.advance(PLAIN) for _ in range(3)] == [None] * 3


def test_naming_what_is_at_a_place(scene):
    interactive = interactive_for(scene, (32, 32))
    point, name, details = interactive.surface_at(scene.camera, 0.5, 0.5)
    assert (name, details["Point"]) == ("ball", "3000000.000 0.000 -1999999.000")
    assert point - FAR == pytest.approx((0, 0, 1), abs=1e-6)
    assert interactive.surface_at(scene.camera, 0.85, 0.5).name == "Unnamed Sphere"
    assert interactive.surface_at(scene.camera, 0.0, 0.0) is None


def test_a_camera_of_another_class_can_stand_in(scene):
    interactive = interactive_for(scene, (32, 32))
    renderer, pose = ProgressiveRenderer(interactive.job, lambda _: False), interactive.controller.home.pose
    found = []
    for camera in (ht.OrthographicCamera(scene.camera.position, FAR, height=1), scene.camera):
        cover = next(renderer.estimates(camera, "alpha")).values.buffers().to_image()[1]
        found.append((interactive.code(camera, pose, "alpha", PLAIN)["standsInFor"], cover[0, 0]))
    assert found == [("Camera", 1), (None, 0)]


@pytest.mark.parametrize("name", ["my scene.xml", 'it\'s $HOME `id` "a"!.xml', "-a.xml", "a\\\\b\\"])
def test_the_command_repeats_the_flags_and_survives_a_shell(name):
    overrides = parse_overrides("z", "10,-20", None, "file", ["spp=4"], 0.5, "Walk", "1")
    arguments = source_of(Path(name), (Path("a.py"), Path("b.py")), overrides, {}).arguments
    command = render_command(arguments, None, Settings(size=(3, 2), denoise=True), "depth", PLAIN)
    echo = subprocess.run(["sh", "-c", f"printf '%s\\n' {command}"], capture_output=True, text=True, check=True)
    _, _, file, *flags = echo.stdout.splitlines()
    assert Path(file) == Path(name) and not file.startswith("-")
    assert flags == shlex.split(
        "--plugin a.py --plugin b.py -D spp=4 --up z --lighting file --time 0.5 --animation Walk --variant 1 "
        "--size 3x2 --layer depth --no-denoise --view 10.0,-20.0"
    )
