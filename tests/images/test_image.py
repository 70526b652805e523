import os
import stat
import subprocess
import sys
from pathlib import Path

import numpy as np
import OpenImageIO as oiio
import PIL.Image
import pytest

from hittable.errors import FileError, InvalidValueError
from hittable.images.image import Image
from hittable.images.save_options import check_writable

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions, links and limits")

# Two rows and three columns, so that a flip or a transpose shows.
LINEAR = np.array([[[1, 0, 0], [0, 1, 0], [0, 0, 1]], [[0.5, 0.18, 0.001], [7, -1, 0], [np.nan, np.inf, 0.214]]])
SRGB = [[[255, 0, 0], [0, 255, 0], [0, 0, 255]], [[188, 118, 3], [255, 0, 0], [0, 255, 127]]]


def read_8_bit(path):
    with PIL.Image.open(path) as image:
        return image.format, np.asarray(image)


@pytest.mark.parametrize(("name", "kind"), [("a.png", "PNG"), ("my café.PNG", "PNG"), ("a.ppm", "PPM")])
def test_8_bit_files_are_srgb_with_the_top_row_first(tmp_path, name, kind):
    Image(LINEAR).save(str(tmp_path / name))
    found, pixels = read_8_bit(tmp_path / name)
    assert (found, pixels.tolist()) == (kind, SRGB)
    assert os.listdir(tmp_path) == [name]


def test_a_jpeg_that_is_too_wide_is_refused_with_the_limit(tmp_path):
    Image(np.zeros((1, 65_500, 3))).save(tmp_path / "a.jpg")
    with pytest.raises(FileError, match="at most 65,500 pixels a side"):
        Image(np.zeros((1, 65_501, 3))).save(tmp_path / "a.jpg")


@pytest.mark.parametrize("name", ["a.jpg", "a.JPEG"])
def test_jpeg_keeps_single_pixels_close(tmp_path, name):
    Image(LINEAR).save(tmp_path / name)
    found, pixels = read_8_bit(tmp_path / name)
    assert found == "JPEG"
    np.testing.assert_allclose(pixels, SRGB, atol=12)


def test_exr_keeps_every_bit(tmp_path):
    rgb = (np.random.default_rng(0).normal(size=(5, 7, 3)) * 1e6).astype(np.float32)[::-1]
    Image(rgb).save(tmp_path / "é.EXR")
    np.testing.assert_array_equal(oiio.ImageBuf(str(tmp_path / "é.EXR")).get_pixels(), rgb)


def test_hdr_is_radiance_rgbe(tmp_path):
    Image([[[4, 2, 1]], [[0.5, -1, 0.25]]]).save(tmp_path / "a.hdr")
    contents = (tmp_path / "a.hdr").read_bytes()
    assert contents.startswith(b"#?RADIANCE")
    # A channel is its byte / 256 * 2 ** (last byte - 128).
    assert contents.endswith(b"-Y 2 +X 1\n" + bytes([128, 64, 32, 131, 128, 0, 64, 128]))


@pytest.mark.parametrize(
    "arguments", [[np.zeros((2, 3))], [np.zeros((0, 3, 3))], [np.zeros((2, 3, 3)), np.zeros((3, 2))], ["red"]]
)
def test_arrays_of_the_wrong_shape_are_refused(arguments):
    with pytest.raises(InvalidValueError):
        Image(*arguments)


@pytest.mark.parametrize("attempt", [check_writable, Image(LINEAR).save])
@pytest.mark.parametrize(
    ("name", "cause"),
    [("a.psd", r"\.png"), ("a", r"\.png"), ("missing/a.png", "no folder"), ("folder.png", "is a folder")],
)
def test_a_bad_path_is_named_with_its_cause(tmp_path, monkeypatch, attempt, name, cause):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    (tmp_path / "folder.png").mkdir()
    with pytest.raises(FileError, match=cause) as raised:
        attempt(tmp_path / name)
    assert str(tmp_path / name) in str(raised.value)
    assert [name for name in os.listdir(tmp_path) if "-rescued-" not in name] == ["folder.png"]


def test_checking_changes_nothing(tmp_path):
    (tmp_path / "old.png").write_text("earlier")
    check_writable(tmp_path / "old.png")
    check_writable(tmp_path / "new.png")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"old.png": "earlier"}


def test_an_interrupted_save_keeps_the_earlier_file(tmp_path, monkeypatch):
    def write_half(path, contents):
        path.write_text("half")
        raise KeyboardInterrupt

    monkeypatch.setattr(Path, "write_bytes", write_half)
    (tmp_path / "a.png").write_text("earlier")
    with pytest.raises(KeyboardInterrupt):
        Image(LINEAR).save(tmp_path / "a.png")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"a.png": "earlier"}


@posix_only
def test_a_full_disk_keeps_the_earlier_file(tmp_path):
    earlier = {f"a.{extension}": "earlier" for extension in ("png", "jpg", "ppm", "exr", "hdr")}
    for name, contents in earlier.items():
        (tmp_path / name).write_text(contents)
    script = f"""
import resource, numpy, pytest
from hittable.errors import FileError
from hittable.images.image import Image

resource.setrlimit(resource.RLIMIT_FSIZE, (700, 700))
for side in (24, 200):  # less than a write buffer, and more
    for name in {list(earlier)}:
        with pytest.raises(FileError, match=name):
            Image(numpy.random.default_rng(0).random((side, side, 3))).save(name)
"""
    subprocess.run([sys.executable, "-B", "-c", script], cwd=tmp_path, check=True)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == earlier


@posix_only
def test_permissions_are_those_that_open_would_leave(tmp_path):
    (tmp_path / "plain").touch()
    (tmp_path / "private.png").touch(mode=0o600)
    for name in ("new.png", "private.png"):
        Image(LINEAR).save(tmp_path / name)
    modes = {path.name: stat.S_IMODE(path.stat().st_mode) for path in tmp_path.iterdir()}
    assert (modes["new.png"], modes["private.png"]) == (modes["plain"], 0o600)


@posix_only
def test_a_link_is_written_through(tmp_path):
    (tmp_path / "latest.png").symlink_to("first.png")
    Image(LINEAR).save(tmp_path / "latest.png")
    assert (tmp_path / "latest.png").is_symlink()
    assert read_8_bit(tmp_path / "first.png")[1].tolist() == SRGB
