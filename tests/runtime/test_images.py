"""The GPU renders what the CPU renders. Both take the same random numbers, so they agree path by path."""

import runpy
from pathlib import Path

import checkpointed_scenes
import numpy as np
import pytest
from feature_scenes import CAMERAS, SCENES, catcher, lights, textures
from manual import manuals_integrators
from same_paths import DRIFT, DRIFT_IN_FINE_GEOMETRY, PASSES, SINGLE_PATHS, assert_same_image, assert_same_passes

import hittable as ht
from hittable.fields.plugin import Plugin

pytestmark = pytest.mark.usefixtures("checked_ptx")
FOLDER = Path(__file__).parents[2] / "examples"
EXAMPLES = [path for path in sorted(FOLDER.glob("*.*")) if path.suffix == ".xml" or "def scene(" in path.read_text()]


def assert_devices_agree(scene, drift=DRIFT, **settings):
    settings = SINGLE_PATHS | settings
    on_gpu, on_cpu = (ht.render(scene, device=device, **settings) for device in ("cuda", "cpu"))
    assert_same_image(on_gpu, on_cpu, settings["samples"], drift)
    return on_gpu, on_cpu


@pytest.mark.parametrize("make", SCENES)
def test_built_in_classes(make):
    assert_devices_agree(make())


@pytest.mark.parametrize("camera", CAMERAS, ids=lambda camera: type(camera).__name__)
def test_cameras(camera):
    assert_devices_agree(ht.Scene(ht.Sphere(), camera), integrator="normals")


def test_those_scenes_hold_every_built_in_class():
    def classes_in(item):
        parts = item if isinstance(item, list | tuple) else getattr(item, "__dict__", {}).values()
        return {type(item)}.union(*(classes_in(part) for part in parts if not isinstance(part, type)))

    exported = {cls for name in ht.__all__ if isinstance(cls := getattr(ht, name), type) and issubclass(cls, Plugin)}
    bases = {ht.Background, ht.BaseCamera, ht.Implicit, ht.Integrator, ht.Light, ht.Material, ht.Shape, ht.Texture}
    scenes = [(scene.world, scene.background, scene.lights) for scene in (make() for make in SCENES)]
    assert exported - classes_in([scenes, CAMERAS]) == bases


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.name)
def test_examples(path):
    scene = ht.load(path) if path.suffix == ".xml" else runpy.run_path(path)["scene"]()
    assert_devices_agree(scene, DRIFT_IN_FINE_GEOMETRY)


@pytest.mark.parametrize("integrator", ["whitted", "ao"])
@pytest.mark.parametrize("make", [lights, catcher])
def test_integrators(make, integrator):
    assert_devices_agree(make(), integrator=integrator, transparent=make is catcher)


def test_a_users_integrator():
    assert_devices_agree(lights(), integrator=manuals_integrators()["PathTracer"]())


def test_passes():
    assert_same_passes(*assert_devices_agree(textures(), passes=PASSES))


def test_passes_of_what_moves():
    scene = textures()
    scene.world = scene.world.moving(to=(0.5, 0, 0))
    images = assert_devices_agree(scene, passes=PASSES, shutter=0)
    assert_same_passes(*images)
    assert abs(images[0]["flow"]).max() > 0.5


@pytest.mark.parametrize("make", [lights, catcher])
@pytest.mark.parametrize(("size", "samples"), [((70, 67), 1), ((24, 16), 7)])
def test_partial_tiles_and_several_samples(make, size, samples):
    assert_devices_agree(make(), size=size, samples=samples)


def test_thousands_of_samples_add_up_without_loss():
    """The view has no edge that could reroute a path, so every pixel must agree. Plain float32 sums would not."""
    scene = ht.Scene(ht.Plane(normal=(0.1, 1, 0.2), color=(0.9, 0.5, 0.1)), ht.Camera((0, 3, 1)), 0.7)
    on_gpu, on_cpu = (ht.render(scene, size=(3, 2), samples=3000, device=device) for device in ("cuda", "cpu"))
    np.testing.assert_allclose(on_cpu.rgb, np.broadcast_to([0.63, 0.35, 0.07], (2, 3, 3)), rtol=1e-3)
    np.testing.assert_allclose(on_gpu.rgb, on_cpu.rgb, rtol=4 * np.finfo(np.float32).eps)


def test_thousands_of_samples_of_a_shadow_catcher():
    """A sample here is under 1, so this allows two rerouted paths in a pixel."""
    on_gpu, on_cpu = (ht.render(catcher(), size=(3, 2), samples=3000, device=device) for device in ("cuda", "cpu"))
    np.testing.assert_allclose(on_gpu.rgb, on_cpu.rgb, rtol=0, atol=2 / 3000)
    np.testing.assert_allclose(on_gpu.alpha, on_cpu.alpha, rtol=0, atol=2 / 3000)


def test_a_noise_target():
    assert_devices_agree(lights(), size=(24, 16), samples=64, noise=0.05)


def test_a_checkpoint_from_a_gpu_knows_the_values_in_users_classes(tmp_path, monkeypatch):
    shot = checkpointed_scenes.SHOT | {"checkpoint": tmp_path / "job.ckpt"}
    ht.render(checkpointed_scenes.scene(), samples=2, device="cuda", **shot)
    with monkeypatch.context() as patch, pytest.raises(ht.HittableError, match=r"another value of ARGS\.level"):
        patch.setattr(checkpointed_scenes.ARGS, "level", 0.5)
        ht.render(checkpointed_scenes.scene(), samples=4, **shot)
    assert ht.render(checkpointed_scenes.scene(), samples=4, **shot).rgb == pytest.approx(0.5)


def test_a_checkpoint_moves_between_devices(tmp_path):
    settings = {"size": (24, 16), "checkpoint": tmp_path / "job.ckpt"}
    ht.render(catcher(), samples=4, **settings)
    resumed = ht.render(catcher(), samples=8, device="cuda", **settings)
    assert_same_image(resumed, ht.render(catcher(), size=(24, 16), samples=8), samples=8)
