"""One render at a time has a checkpoint."""

import os
import subprocess
import sys

import pytest
from checkpoints import garden, stored

import hittable as ht
from hittable.rendering.checkpoint.storage import CheckpointFile

SHOT = {"size": (4, 3), "bounces": 1}
HOLDER = """
import pathlib, sys
from hittable.rendering.checkpoint.storage import CheckpointFile
with CheckpointFile(pathlib.Path(sys.argv[1])):
    print("held", flush=True)
    input()
"""


def test_another_process_is_refused_until_the_first_has_ended_however_it_ends(tmp_path):
    ht.render(garden(), **SHOT, samples=2, checkpoint=(path := tmp_path / "a.ckpt"))
    before = path.read_bytes()
    with subprocess.Popen([sys.executable, "-c", HOLDER, path], stdin=-1, stdout=-1, text=True) as holder:
        try:
            assert holder.stdout.readline() == "held\n"
            for _ in range(2):  # a refusal must leave the lock in place
                with pytest.raises(ht.HittableError, match=r"a\.ckpt: another render is using it"):
                    ht.render(garden(), **SHOT, samples=4, checkpoint=path)
            assert path.read_bytes() == before
        finally:
            holder.kill()
    ht.render(garden(), **SHOT, samples=4, checkpoint=path)
    assert (stored(path)["taken"] == 4).all() and os.listdir(tmp_path) == ["a.ckpt"]


@pytest.mark.skipif(os.name == "nt", reason="makes a link")
def test_it_is_locked_within_a_process_and_under_any_name_but_its_neighbour_is_not(tmp_path):
    names = [tmp_path / f"{'x' * 240}{k}.ckpt" for k in range(2)]
    (tmp_path / "link").symlink_to(names[0])
    with CheckpointFile(names[0]):
        with pytest.raises(ht.HittableError, match="another render is using it"):
            ht.render(garden(), **SHOT, samples=1, checkpoint=tmp_path / "link")
        ht.render(garden(), **SHOT, samples=1, checkpoint=names[1])


def test_a_render_holds_the_lock_while_it_samples_and_a_refused_one_lets_go(tmp_path, monkeypatch):
    path, refusals, save = tmp_path / "a.ckpt", [], CheckpointFile.save

    def saving(*both):
        with pytest.raises(ht.HittableError) as refusal, CheckpointFile(path):
            pass
        refusals.append(refusal)
        save(*both)

    monkeypatch.setattr(CheckpointFile, "save", saving)
    ht.render(garden(), **SHOT, samples=1, checkpoint=path)
    with pytest.raises(ht.HittableError, match="made with seed") as kept:
        ht.render(garden(), **SHOT, samples=1, seed=1, checkpoint=path)
    ht.render(garden(), **SHOT, samples=2, checkpoint=path)
    assert kept and len(refusals) >= 2
