import json
import re
import runpy
from pathlib import Path

import cv2
import numpy as np

import hittable as ht

EXAMPLES = Path(__file__).parents[2] / "examples"


def test_the_datasets_files_put_the_table_and_the_box_where_they_are(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(EXAMPLES / "dataset.py")["main"](count=1, samples=1)
    depth = cv2.imread("dataset/0000-depth.png", cv2.IMREAD_UNCHANGED) / 1000
    camera = json.loads(Path("dataset/0000-camera.json").read_text())
    pixels, pose = (
        np.dstack([*np.meshgrid(range(320), range(240)), np.ones((240, 320))]),
        np.array(camera["world_to_camera"]),
    )
    heights = ((depth[..., None] * (pixels @ np.linalg.inv(camera["K"]).T) - pose[:3, 3]) @ pose[:3, :3])[..., 1]
    with np.load("dataset/0000-masks.npz") as masks:
        on_table = (depth > 0) & ~(masks["mug"] | masks["box"] | masks["ball"])
        assert abs(heights[on_table]).max() < 0.001 and abs(heights[masks["box"]].max() - 0.06) < 0.001


def test_the_manual_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    manual, names = (EXAMPLES.parent / "docs" / "passes.md").read_text(encoding="utf-8"), {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", manual, re.DOTALL)), names)
    assert abs(names["nearest"] - (34**0.5 - 1)) < 0.001 and names["hits"].name[round(names["row"]), 80] == "ball"


def test_the_figure_is_a_curve_and_a_dark_shadow_on_nothing():
    image = ht.render(runpy.run_path(EXAMPLES / "figure.py")["scene"](), size=(80, 60), samples=8, transparent=True)
    assert not image.alpha[0].max() > 0.2 and image.rgb.any(axis=2).mean() > 0.1
    assert ((image.alpha > 0.3) & (image.rgb.max(axis=2) < 0.01)).mean() > 0.01  # the curve tints it a little
