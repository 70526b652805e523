"""`Studio` joins the light that came with a model, unless that light shows the model well."""

import numpy as np
import pytest
from model_files import Gltf

import hittable as ht

FRONT = '<camera position="0.5 0.5 3" look-at="0.5 0.5 0"/>'


def panel(folder, glowing_side):
    """A grey unit square that faces +Z, and a square in front of it that emits toward it, or away."""
    (folder / "a.mtl").write_text("newmtl grey\nKd 0.5 0.5 0.5\nnewmtl lamp\nKd 0 0 0\nKe 90 90 90\n")
    corners = [(0, 0), (1, 0), (1, 1), (0, 1)]
    lines = [f"v {x} {y} 0" for x, y in corners] + [f"v {0.45 + x / 10} {0.45 + y / 10} 0.5" for x, y in corners]
    lines += [
        "mtllib a.mtl",
        "usemtl grey",
        "f 1 2 3 4",
        "usemtl lamp",
        "f 5 6 7 8" if glowing_side > 0 else "f 8 7 6 5",
    ]
    (folder / "a.obj").write_text("\n".join(lines))
    return '<model file="a.obj"/>'


def test_a_placed_model_with_a_glowing_detail_looks_as_it_does_alone(tmp_path, scene):
    placed, alone = scene(panel(tmp_path, 1)), ht.load(tmp_path / "a.obj")
    assert (type(placed.background), placed._has_default_lighting) == (ht.Studio, True)
    first, second = (ht.render(each, size=(16, 12), samples=4).rgb for each in (placed, alone))
    assert np.array_equal(first, second)


def test_a_placed_model_that_lights_itself_is_left_alone(tmp_path, scene):
    assert scene(FRONT + panel(tmp_path, -1)).background is None


@pytest.mark.parametrize(
    "lighting",
    [
        '<point-light position="0 0 -9" intensity="1"/>',
        '<sphere center="0 0 -1" radius="0.01"><emissive emission="1"/></sphere>',
        '<background color="0"/>',
    ],
)
def test_a_scene_that_has_any_lighting_of_its_own_is_left_alone(tmp_path, scene, lighting):
    assert not isinstance(scene(panel(tmp_path, 1) + lighting).background, ht.Studio)


def test_a_placed_cornell_box_lights_itself(data, scene):
    camera = '<camera position="0 1 3.5" look-at="0 1 0"/>'
    assert scene(f'{camera}<model file="{data}/meshes/cornell/CornellBox-Original.obj"/>').background is None


@pytest.mark.parametrize(
    ("position", "material", "is_dark"),
    [
        ([0.5, 0.5, 2], {"metallicFactor": 0}, False),
        ([0.5, 0.5, -2], {"metallicFactor": 0}, True),
        ([0.5, 0.5, 2], {"metallicFactor": 1, "roughnessFactor": 0}, True),
    ],
    ids=["in front", "behind", "on a mirror"],
)
def test_one_weak_light(tmp_path, position, material, is_dark):
    gltf = Gltf({"pbrMetallicRoughness": material})
    gltf["extensions"] = {"KHR_lights_punctual": {"lights": [{"type": "point", "intensity": 0.01}]}}
    gltf.node(translation=position, extensions={"KHR_lights_punctual": {"light": 0}})
    scene = gltf.load(tmp_path)
    assert (isinstance(scene.background, ht.Studio), len(scene.lights)) == (is_dark, 1)
    image = ht.render(scene, size=(16, 12), samples=8)
    assert np.median(image.rgb[image.alpha == 1]) > 0.15


@pytest.mark.filterwarnings("ignore::hittable.HittableWarning")
def test_the_sample_lamp_gets_the_studio(data):
    scene = ht.load(data / "gltf/LightsPunctualLamp/LightsPunctualLamp.gltf")
    assert (type(scene.background), len(scene.lights)) == (ht.Studio, 5)
