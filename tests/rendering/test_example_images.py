import json
import runpy
from pathlib import Path

import cv2
import numpy as np

import hittable as ht

EXAMPLES = Path(__file__).parents[2] / "examples"


def test_the_datasets_files_put_the_table_and_the_cans_where_they_are(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(EXAMPLES / "dataset.py")["main"](count=2, samples=1)
    dataset = json.loads(Path("dataset/annotations.json").read_text())
    assert sorted(x["name"] for x in dataset["categories"]) == ["ball", "bottle", "can"]
    pixels = np.dstack(np.meshgrid(np.arange(320.0), np.arange(240.0))).reshape(-1, 1, 2)
    for entry, model in zip(dataset["images"], (cv2, cv2.fisheye), strict=True):
        stem, pose = f"dataset/truth/{entry['id']:06}", np.array(entry["world_to_camera"])
        depth, ids = (cv2.imread(f"{stem}-{name}.png", cv2.IMREAD_UNCHANGED) for name in ("depth", "object_id"))
        plane = model.undistortPoints(pixels, np.array(entry["K"]), np.array(entry["distortion"])).reshape(240, 320, 2)
        points = depth[..., None] / 1000 * np.dstack([plane, np.ones((240, 320))])
        heights = ((points - pose[:3, 3]) @ pose[:3, :3])[..., 1]
        with np.load(f"{stem}.npz") as arrays:
            assert abs(heights[ids == 1]).max() < 0.001 and abs(heights[arrays["cans"]].max() - 0.1) < 0.001
            assert len(np.unique(ids[arrays["cans"]])) == 2


def test_the_figure_is_a_curve_and_a_dark_shadow_on_nothing():
    image = ht.render(runpy.run_path(EXAMPLES / "figure.py")["scene"](), size=(80, 60), samples=8, transparent=True)
    assert not image.alpha[0].max() > 0.2 and image.rgb.any(axis=2).mean() > 0.1
    assert ((image.alpha > 0.3) & (image.rgb.max(axis=2) < 0.01)).mean() > 0.01  # the curve tints it a little
