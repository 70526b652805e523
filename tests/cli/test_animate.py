"""The flags for a glTF file's animations and material variants."""

import json
import os
from pathlib import Path

import numpy as np
import PIL.Image
import pytest
from model_files import SQUARE, Gltf, saved

import hittable as ht
from hittable.accel.build import mesh_bvh

SMALL = "--size", "48x36", "--samples", "1", "-q"


@pytest.fixture
def gltf():
    """A square that goes 8 along x in a second, in a file with another animation and a variant."""
    gltf = Gltf()
    gltf.animate("translation", [0, 1], [(0, 0, 0), (8, 0, 0)], name="Slide")
    gltf.animate("scale", [0, 0.28], [(1, 1, 1), (2, 2, 2)], name="Grow\x1b[2J")
    gltf["extensions"] = {"KHR_materials_variants": {"variants": [{"name": "Night"}]}}
    material = gltf.add("materials", {"pbrMetallicRoughness": {"baseColorFactor": [0, 0, 1, 1]}})
    gltf.primitive["extensions"] = {"KHR_materials_variants": {"mappings": [{"material": material, "variants": [0]}]}}
    saved(Path("a.glb"), gltf.glb())
    return gltf


def positions(hittable, *flags):
    assert hittable("render", "a.glb", "--animate", "--passes", "position", "-o", "f.npz", *SMALL, *flags).status == 0
    return [np.load(path)["position"] for path in sorted(Path().glob("f-*.npz"))]


def test_info_lists_animations_and_variants(hittable, gltf):
    out = hittable("info", "a.glb").out
    assert "animation  0: 'Slide', 1 s" in out and "variant    0: 'Night'" in out and "\x1b" not in out
    summary = json.loads(hittable("info", "a.glb", "--json", "--time", "0.5").out)
    assert summary["animations"][0] == {"name": "Slide", "duration": 1} and len(summary["animations"]) == 2
    assert (summary["variants"], summary["bounds"]["min"]) == (["Night"], [4, 0, 0])


def test_convert_saves_a_pose_in_a_variant(hittable, gltf):
    assert hittable("convert", "a.glb", "a.xml", "--animation", "1", "--time", "9", "--variant", "Night").status == 0
    world = ht.load("a.xml").world
    assert world.bounds()[1] == (2, 2, 0) and world.hit(ht.Ray((1, 0.5, 1), (0, 0, -1))).material.base_color == (
        0,
        0,
        1,
    )


def test_the_automatic_camera_stays_still_and_just_holds_every_frame(hittable, gltf):
    frames = positions(hittable, "--fps", "4", "--view", "0,0")
    camera = ht.Camera.framing(ht.Mesh(np.multiply(SQUARE, (7, 1, 1)), [(0, 1, 2), (0, 2, 3)]), 0, 0, aspect=4 / 3)
    origins, directions = camera.rays((48, 36))
    points = origins - directions * (origins[..., 2:] / directions[..., 2:])
    assert len(frames) == 4
    for number, frame in enumerate(frames):
        is_covered = (np.abs(points[..., :2] - (2 * number + 0.5, 0.5)) < 0.5).all(axis=-1)
        assert is_covered.sum() > 20 and np.array_equal(np.isfinite(frame[..., 0]), is_covered)
        np.testing.assert_allclose(frame[is_covered], points[is_covered], atol=1e-4)


def test_a_camera_in_the_file_moves_with_its_node(hittable, gltf):
    camera = gltf.add("cameras", {"type": "perspective", "perspective": {"yfov": 0.1}})
    gltf["nodes"][0]["children"] = [gltf.add("nodes", {"camera": camera, "translation": [0.5, 0.5, 1]})]
    saved(Path("a.glb"), gltf.glb())
    assert [frame[..., 0].mean() for frame in positions(hittable, "--fps", "2")] == pytest.approx([0.5, 4.5])


def test_only_meshes_that_change_get_new_bvhs(hittable, gltf, monkeypatch):
    morphed = {
        "attributes": {"POSITION": gltf.accessor(SQUARE[:3])},
        "targets": [{"POSITION": gltf.accessor(SQUARE[:3])}],
    }
    gltf.node(mesh=gltf.add("meshes", {"primitives": [morphed]}), translation=[0, 2, 0])
    gltf.animate("weights", [0, 1], [1, 2], node=1, name="Slide")
    saved(Path("a.glb"), gltf.glb())
    built, build = [], mesh_bvh._mesh_bvh
    monkeypatch.setattr(mesh_bvh, "_mesh_bvh", lambda meshes, n: built.append(len(meshes[0].faces)) or build(meshes, n))
    assert len(positions(hittable, "--fps", "3")) == 3
    assert sorted(built) == [1, 1, 1, 2]


def test_a_gif_lasts_as_long_as_the_animation_and_is_not_made_again(hittable, gltf):
    flags = "render", "a.glb", "--animate", "--animation", "1", "--size", "48x36", "--samples", "1", "--skip-existing"
    assert "saved a.gif" in hittable(*flags).err
    with PIL.Image.open("a.gif") as file:
        assert (file.n_frames, file.info["duration"]) == (7, 40)  # though float32 rounds 0.28 up
    assert "skipped" in hittable(*flags).err


def test_a_frame_may_be_empty(hittable):
    gltf = Gltf()
    gltf.animate("scale", [0, 1], [(0, 0, 0), (1, 1, 1)])
    saved(Path("a.glb"), gltf.glb())
    assert [np.isfinite(frame).any() for frame in positions(hittable, "--fps", "2")] == [False, True]


def test_no_frame_replaces_a_texture(hittable, gltf):
    gltf["images"] = [{"uri": saved(Path("a-0024.png"), "mine").name}]
    saved(Path("a.glb"), gltf.glb())
    outcome = hittable("render", "a.glb", "--animate", "-o", "a.png")
    assert outcome.status == 1 and "a-0024.png: a.glb uses this file" in outcome.err


def test_a_batch_goes_on_past_a_file_with_no_animation(hittable, gltf):
    saved(Path("still.glb"), Gltf().glb())
    outcome = hittable(
        "render", "still.glb", "a.glb", "--animate", "--fps", "1", "-o", "{name}.png", "--keep-going", *SMALL
    )
    assert outcome.status == 1 and "still.glb: it has no animations" in outcome.err and os.path.isfile("a-0000.png")


@pytest.mark.parametrize(
    ("flags", "status", "message"),
    [
        ("--animate --turntable 3", 2, "cannot go with --turntable"),
        ("--animate --time 0", 2, "cannot go with --time"),
        ("--time nan", 2, "--time"),
        ("--animate --fps 60", 2, "fps must be"),
        ("--animate --fps 1e6 -o a.png", 1, "more than the limit of 100,000 frames"),
        ("--animate --animation Run", 1, "a.glb: there is no animation 'Run' among its 0 'Slide'"),
        ("--variant Day", 1, "a.glb: there is no variant 'Day' among its 0 'Night'"),
    ],
)
def test_bad_usage(hittable, gltf, flags, status, message):
    outcome = hittable("render", "a.glb", *flags.split())
    assert outcome.status == status and message in outcome.err and "\x1b" not in outcome.err
    assert os.listdir() == ["a.glb"]


def test_the_shutter_blurs_a_share_of_the_way_to_the_next_frame(hittable, gltf):
    """The square is 1 wide and goes 2 between frames, so a shutter of 0.5 smears it over twice its area."""

    def coverage(*flags):
        flags = *flags, "--fps", "4", "--view", "0,0", "--filter", "box", "--size", "200x30", "--samples", "64"
        assert hittable("render", "a.glb", "--animate", "-o", "f.npz", "-q", *flags).status == 0
        alpha = np.load(sorted(Path().glob("f-*.npz"))[1])["alpha"][15]
        return np.count_nonzero(alpha > 0.05), alpha.sum()

    (width, area), (blurred_width, blurred_area) = coverage(), coverage("--shutter", "0.5")
    assert blurred_area == pytest.approx(area, rel=0.01) and blurred_width == pytest.approx(1.9 * area, abs=2)
    assert width <= area + 2
