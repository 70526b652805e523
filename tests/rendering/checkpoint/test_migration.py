"""Checkpoints that earlier releases wrote."""

import json
import os
import shutil
import signal
import sys
from pathlib import Path

import checkpointed_scenes
import numpy as np
import pytest
from checkpoints import garden, stored

import hittable as ht
from hittable.film.film import Film
from hittable.rendering.checkpoint import checkpoint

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


def copied(name, folder):
    return Path(shutil.copy(Path(__file__).with_name(name), folder / "a.ckpt"))


@pytest.mark.skipif(sys.version_info[:2] != (3, 11), reason="they hold digests of Python 3.11's bytecode")
@pytest.mark.parametrize("name", ["version-1-users.ckpt", "version-2.ckpt"])
def test_a_file_with_users_classes_resumes_and_then_knows_their_values(tmp_path, monkeypatch, name):
    shot = checkpointed_scenes.SHOT | {"checkpoint": (path := copied(name, tmp_path))}
    with monkeypatch.context() as patch, pytest.raises(ht.HittableError, match="cannot resume"):
        patch.setattr(checkpointed_scenes.OPTIONS, "gain", 3.0)
        ht.render(checkpointed_scenes.scene(), **shot, samples=8)
    for samples in (8, 12):
        assert ht.render(checkpointed_scenes.scene(), **shot, samples=samples).rgb == pytest.approx(0.5)
    assert stored(path)["header"]["version"] == 2 and (stored(path)["taken"] == 12).all()
    assert os.listdir(tmp_path) == ["a.ckpt"]
    monkeypatch.setattr(checkpointed_scenes.ARGS, "level", 0.5)
    with pytest.raises(ht.HittableError, match=r"another value of ARGS\.level"):
        ht.render(checkpointed_scenes.scene(), **shot, samples=16)


@pytest.mark.parametrize("rule", [{"samples": 16}, {"noise": 0.05, "samples": 64}], ids=["plain", "noise"])
def test_samples_that_this_release_would_not_give_are_kept_apart(tmp_path, rule):
    path, scene = copied("version-1-pane.ckpt", tmp_path), checkpointed_scenes.under_a_pane()
    before = path.read_bytes()
    (tmp_path / "a.ckpt.old").write_text("another")
    with pytest.warns(ht.HittableWarning, match=r"renders the scene differently; it is kept as .*a\.ckpt\.old2"):
        image = ht.render(scene, size=(8, 6), **rule, checkpoint=path)
    assert image.rgb.mean() == pytest.approx(0.05 * 0.96 / 1.04, rel=0.03)  # what a slab of glass lets through
    assert (tmp_path / "a.ckpt.old2").read_bytes() == before and (tmp_path / "a.ckpt.old").read_text() == "another"
    assert stored(path)["header"]["version"] == 2


def test_a_finished_file_gives_its_image_as_it_is(tmp_path):
    path = copied("version-1-pane.ckpt", tmp_path)
    before = path.read_bytes()
    image = ht.render(checkpointed_scenes.under_a_pane(), size=(8, 6), samples=4, checkpoint=path)
    assert image.rgb == pytest.approx(stored(path)["sums"][..., :3] / 4) and path.read_bytes() == before


def test_ctrl_c_during_the_check_leaves_the_file(tmp_path, monkeypatch):
    path, add = copied("version-1-pane.ckpt", tmp_path), Film.add
    before = path.read_bytes()
    monkeypatch.setattr(Film, "add", lambda *all: (add(*all), os.kill(os.getpid(), signal.SIGINT)))
    monkeypatch.setattr("hittable.rendering.stopping._GRACE", -1)
    monkeypatch.setattr("hittable.rendering.stopping._ECHO", 1000)
    with pytest.raises(KeyboardInterrupt):
        ht.render(checkpointed_scenes.under_a_pane(), size=(8, 6), samples=16, checkpoint=path)
    assert os.listdir(tmp_path) == ["a.ckpt"] and path.read_bytes() == before


def test_a_later_release_checks_a_version_2_file_in_the_same_way(tmp_path, monkeypatch):
    shot = {"size": (16, 12), "checkpoint": tmp_path / "a.ckpt"}
    ht.render(garden(), **shot, samples=2)
    monkeypatch.setattr(checkpoint, "_release", lambda: "8")
    ht.render(garden(), **shot, samples=4)
    assert os.listdir(tmp_path) == ["a.ckpt"]
    monkeypatch.setattr(checkpoint, "_release", lambda: "9")
    monkeypatch.setattr(ht.Sky, "radiance", lambda self, direction: 0.0)
    with pytest.warns(ht.HittableWarning, match="the render starts again"):
        assert ht.render(garden(), **shot, samples=8).rgb.max() == 0
