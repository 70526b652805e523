"""Checkpoints of version 1 that have a shadow catcher, whose light was grey."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import hittable as ht

SHOT = {"size": (4, 2), "transparent": True, "filter": "box"}


def half_in_shadow():
    """version-1-catcher.ckpt holds 64 samples of this scene: change nothing. The roof takes 3/4 of the light."""
    roof = ht.Quad((-1, 1, -1), (1, 0, 0), (0, 0, 2), color=0)
    camera = ht.OrthographicCamera((0, 0.5, 0), (0, 0, 0), (0, 0, -1), height=0.01)
    suns = [ht.SunLight((0, -1, 0), 3), ht.SunLight((3**0.5, -1, 0), 2)]
    return ht.Scene([ht.Plane(material=ht.ShadowCatcher()), roof], camera, 0, suns)


def unframed():
    """version-1-framed.ckpt holds 4 samples of this scene, whose camera was then framed without the shadow."""
    ball = ht.Sphere((0, 1, 0), color=0)
    return ht.Scene([ht.Plane(material=ht.ShadowCatcher()), ball], None, 0, ht.SunLight((2, -1, 0), 1))


def test_a_version_1_file_keeps_its_framing(tmp_path):
    path = shutil.copy(Path(__file__).with_name("version-1-framed.ckpt"), tmp_path / "a.ckpt")
    scene, shot = unframed(), SHOT | {"size": (8, 6)}
    for samples in (8, 16):  # the second time, from version 2
        resumed = ht.render(scene, **shot, samples=samples, checkpoint=path)
    scene.camera = ht.Camera.framing(scene.world, aspect=8 / 6)
    assert resumed.alpha == pytest.approx(ht.render(scene, **shot, samples=16).alpha, abs=1e-5)


@pytest.mark.parametrize("samples", [64, 128])
def test_a_version_1_file_with_a_catcher_resumes(tmp_path, samples):
    path = shutil.copy(Path(__file__).with_name("version-1-catcher.ckpt"), tmp_path / "a.ckpt")
    image = ht.render(half_in_shadow(), **SHOT, samples=samples, checkpoint=path)
    assert image.alpha == pytest.approx(np.tile([0.75, 0.75, 0, 0], (2, 1)), abs=1e-5)
    assert image.rgb.max() < 1e-6
    with np.load(path) as file:
        assert json.loads(file["header.json"])["version"] == (1 if samples == 64 else 2)
        if samples == 128:
            assert file["sums"][..., 12:15] == pytest.approx(np.full((2, 4, 3), 128 * 4 / np.pi), rel=1e-5)
