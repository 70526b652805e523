"""An image that cannot be saved under its name is saved under another."""

import os
import re
import tempfile
from pathlib import Path

import numpy as np
import pytest

import hittable as ht

IMAGE = ht.Image(np.random.default_rng(0).random((4, 6, 3)))


def rescued(save):
    with pytest.raises(ht.HittableError, match="cannot write") as raised:
        save()
    return Path(re.search("it is saved as (.*) instead", str(raised.value))[1])


@pytest.mark.parametrize("suffix", [".png", ".JPG", ".exr", ".hdr", ".npz", ".gif", ".webp"])
def test_a_file_that_another_program_holds_open(tmp_path, monkeypatch, suffix):
    def save(path):
        ht.save_animation([IMAGE], path) if suffix in (".gif", ".webp") else IMAGE.save(path)

    def refuse(*_):
        raise PermissionError(13, "Access is denied")

    (tmp_path / f"a{suffix}").write_text("earlier")
    with monkeypatch.context() as windows:
        windows.setattr(os, "replace", refuse)
        copy = rescued(lambda: save(tmp_path / f"a{suffix}"))
    assert set(tmp_path.iterdir()) == {tmp_path / f"a{suffix}", copy}
    assert (tmp_path / f"a{suffix}").read_text() == "earlier"
    save(tmp_path / f"b{suffix}")
    if suffix == ".npz":
        with np.load(copy) as arrays:
            assert np.array_equal(arrays["rgb"], IMAGE.rgb)
    else:  # an EXR file holds the time at which it was written
        undated = (
            re.sub(rb"\d{4}:\d\d:\d\d [ \d]\d:\d\d:\d\d", b"", x.read_bytes()) for x in (copy, tmp_path / f"b{suffix}")
        )
        assert len(set(undated)) == 1


def test_a_folder_that_is_gone(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    copy = rescued(lambda: IMAGE.save(tmp_path / "gone" / "a.npz"))
    with np.load(copy) as arrays:
        assert copy.parent == tmp_path and np.array_equal(arrays["rgb"], IMAGE.rgb)


def test_a_numbered_frame(tmp_path):
    (tmp_path / "a-0001.npz").mkdir()
    copy = rescued(lambda: ht.save_animation([ht.Image(0 * IMAGE.rgb), IMAGE], tmp_path / "a.npz"))
    with np.load(copy) as arrays:
        assert np.array_equal(arrays["rgb"], IMAGE.rgb)
