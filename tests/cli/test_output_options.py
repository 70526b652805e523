"""The flags for passes, figures and turntables."""

import json
import os
from pathlib import Path

import numpy as np
import PIL.Image
import pytest

import hittable as ht

WALL = '<camera position="0 0 2.5"/><quad corner="-9 -9 0" u="9 0 0" v="0 18 0" name="wall"/><background color="0.25"/>'
SMALL = "--size", "4x2", "--samples", "1", "--filter", "box", "-q"


def pixels(name):
    with PIL.Image.open(name) as image:
        return np.asarray(image)


def test_passes_go_into_one_file(hittable, write):
    assert hittable(
        "render", write("a.xml", WALL), *SMALL, "-o", "a.npz", "--passes", "depth,uv", "--passes", "object_id"
    ) == (0, "", "")
    with np.load("a.npz") as arrays:
        assert list(arrays) == ["rgb", "alpha", "depth", "uv", "object_id", "object_names"]


def test_a_layer_brings_its_pass(hittable, write):
    assert hittable("render", write("a.xml", WALL), *SMALL, "--layer", "depth", "--scale", "1000").status == 0
    assert pixels("a.png").tolist() == [[2500, 2500, 0, 0]] * 2


def test_a_flag_overrides_the_files_transparency(hittable, write):
    write("a.xml", WALL + '<render transparent="true" passes="depth, normal" noise="0.05" time-limit="9"/>')
    assert hittable("render", "a.xml", *SMALL).status == 0
    assert pixels("a.png")[0, :, 3].tolist() == [255, 255, 0, 0]
    assert hittable("render", "a.xml", *SMALL, "--no-transparent", "--exposure", "1", "--denoise").status == 0
    assert pixels("a.png")[0, 3].tolist() == [188, 188, 188]


@pytest.mark.parametrize(
    ("up", "camera"),
    [
        ("y", '<camera position="5 0 4" look-at="5 0 0"/>'),
        ("y", '<camera position="5 0 4" look-at="5 0 3"/>'),
        ("y", '<calibrated-camera k="9 0 0; 0 9 0; 0 0 1" world-to-camera="1 0 0 -5; 0 -1 0 0; 0 0 -1 4" size="1 1"/>'),
        ("z", '<camera position="5 -4 0" look-at="5 0 0" up="0 0 1"/>'),
    ],
    ids=["aimed", "aimed short", "calibrated", "z up"],
)
def test_a_turntable_circles_anticlockwise_about_what_the_camera_faces(hittable, write, up, camera):
    write("a.xml", camera + '<sphere center="5 0 0"/>')
    flags = "--turntable", "4", "--up", up, "--size", "1x1", "--passes", "position", "-o", "a.npz"
    assert "saved frames up to a-0003.npz" in hittable("render", "a.xml", *flags).err
    front = (0, 0, 1) if up == "y" else (0, -1, 0)
    for number, side in enumerate([front, (1, 0, 0), np.negative(front), (-1, 0, 0)]):
        with np.load(f"a-000{number}.npz") as arrays:
            assert arrays["position"][0, 0] - (5, 0, 0) == pytest.approx(side, abs=1e-5)
    assert "skipped" in hittable("render", "a.xml", *flags, "--skip-existing").err


def test_a_turntable_keeps_a_long_model_in_view(hittable, write):
    write("a.xml", '<box min="0 0 0" max="1 1 9"/>')
    flags = "--turntable", "4", "--view", "0,0", "--size", "32x32", "--samples", "4", "--transparent", "--fps", "10"
    assert hittable("render", "a.xml", *flags).status == 0
    with PIL.Image.open("a.gif") as file:
        assert file.info["duration"] == 100
        file.seek(1)
        covered = np.asarray(file.convert("RGBA"))[..., 3].any(axis=0)
    assert covered.mean() > 0.8 and not covered[[0, -1]].any()


def test_a_studio_lights_every_side_alike(hittable, write):
    write("a.xml", "<sphere/>")
    assert (
        hittable(
            "render", "a.xml", "--turntable", "2", "--size", "4x4", "--samples", "1024", "-o", "{frame:01}.png"
        ).status
        == 0
    )
    assert abs(pixels("0.png").astype(int) - pixels("1.png")).max() <= 4


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--passes", "depth"], "would not be saved"),
        (["--passes", "dept", "-o", "a.exr"], "did you mean 'depth'"),
        (["--tone-map", "aces", "-o", "a.exr"], "takes no tone-map"),
        (["--scale", "1000"], "scale is for"),
        (["--noise", "-1"], "--noise"),
        (["--time-limit", "0"], "--time-limit"),
        (["--turntable", "0"], "--turntable"),
        (["--fps", "10"], "--turntable"),
        (["--turntable", "2", "--fps", "60"], "fps must be"),
    ],
)
def test_bad_usage(hittable, write, flags, message):
    outcome = hittable("render", write("a.xml", WALL), *flags)
    assert outcome.status == 2 and message in outcome.err and os.listdir() == ["a.xml"]


@pytest.mark.parametrize(
    "camera",
    [
        ht.CalibratedCamera.looking_at(
            np.diag([9.1, 8.7, 1]), (8, 6), (4e6 + 0.1, 2, 3), (4e6, 0, 0), distortion=(0.1, 0, 0, 0.01)
        ),
        ht.PanoramaCamera((4e6, 2, 3)),
        ht.PanoramaCamera((4e6, 2, 3), (4e6, 0, 0)),
    ],
)
def test_a_saved_scene_keeps_its_camera_and_settings(hittable, camera):
    scene = ht.Scene([ht.Sphere((4e6, 0, 0)), ht.Plane((4e6, -1, 0), material=ht.ShadowCatcher())], camera)
    scene.settings = {"size": (8, 6), "passes": ("depth", "uv"), "transparent": True, "denoise": False}
    scene.settings |= {"noise": 0.05, "time_limit": np.inf}
    ht.save(scene, "a.xml")
    assert json.loads(hittable("info", "a.xml", "--json").out)["settings"]["time_limit"] is None
    loaded = ht.load("a.xml")
    assert loaded.settings == scene.settings and ".npy" not in Path("a.xml").read_text()
    assert np.array_equal(loaded.camera.rays((8, 6)), camera.rays((8, 6)))
    assert np.array_equal(ht.render(loaded).alpha, ht.render(scene).alpha)
