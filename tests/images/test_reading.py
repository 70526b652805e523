import gc
import struct
import weakref
import zlib

import numpy as np
import PIL.Image
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import hittable as ht
from hittable.images.reading import read_image

RGBA = np.random.default_rng(0).integers(0, 256, (24, 40, 4), np.uint8)


def png(width, height, depth, color_type, rows):
    def chunk(name, body):
        return struct.pack(">I", len(body)) + name + body + struct.pack(">I", zlib.crc32(name + body))

    header = struct.pack(">IIBBBBB", width, height, depth, color_type, 0, 0, 0)
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", zlib.compress(rows)) + chunk(b"IEND", b"")


@pytest.mark.parametrize(
    ("name", "mode", "expected_mode"),
    [
        *[("a.png", mode, mode) for mode in ("RGBA", "RGB", "L", "LA")],
        ("a.png", "P", "RGBA"),
        ("a.png", "1", "L"),
        *[(name, "RGBA", "RGBA") for name in ("a.tif", "a.tga", "a.webp")],
        ("é ü.BMP", "RGB", "RGB"),
    ],
)
def test_pixels_come_back_as_stored(tmp_path, name, mode, expected_mode):
    image = PIL.Image.fromarray(RGBA).convert(mode)
    image.save(tmp_path / name, lossless=True, exact=True)
    expected = np.atleast_3d(image.convert(expected_mode))
    assert_array_equal(read_image(tmp_path / name), expected, strict=True)
    assert_array_equal(read_image((tmp_path / name).read_bytes()), expected)


def test_sixteen_bits_are_kept():
    levels = np.array([[[1, 258, 65535], [40000, 2, 3]]], np.uint16)
    assert_array_equal(read_image(png(2, 1, 16, 2, b"\0" + levels.astype(">u2").tobytes())), levels, strict=True)


@pytest.mark.parametrize("mode", ["RGB", "L", "CMYK"])
def test_jpegs(tmp_path, mode):
    image = PIL.Image.new("RGB", (16, 16), (200, 90, 30)).convert(mode)
    image.save(tmp_path / "a.jpg", quality=98)
    assert_allclose(read_image(tmp_path / "a.jpg"), np.atleast_3d(image.convert(mode.replace("CMYK", "RGB"))), atol=2)


@pytest.mark.parametrize("name", ["a.exr", "a.hdr"])
def test_radiance_is_not_clipped(tmp_path, name):
    ht.Image([[(0.5, 4, 64)], [(1000, 1000, 1000)]]).save(tmp_path / name)
    assert_allclose(read_image(tmp_path / name), [[(0.5, 4, 64)], [(1000, 1000, 1000)]], rtol=0.01)


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        (b"", "cannot read as an image"),
        (b"plain text", "cannot read as an image"),
        (png(20_000, 20_000, 8, 0, b"\0"), "the limits are"),
        (png(16_000, 16_000, 8, 0, b"\0"), "more than the file can hold"),
        (png(50, 50, 8, 0, b"\0"), "cannot read as an image"),
    ],
    ids=["empty", "text", "huge", "hollow", "short"],
)
def test_bad_files_are_refused(tmp_path, contents, message):
    (tmp_path / "a.png").write_bytes(contents)
    with pytest.raises(ht.HittableError, match=f"a.png: .*{message}"):
        ht.Bitmap(tmp_path / "a.png")


@pytest.mark.parametrize("name", ["a.png", "a.jpg", "a.exr", "a.hdr"])
def test_truncated_files_are_refused(tmp_path, name):
    ht.Image(RGBA[:, :, :3] / 255).save(tmp_path / name)
    whole = (tmp_path / name).read_bytes()
    for kept in (0.02, 0.5, 0.9):
        with pytest.raises(ht.HittableError, match="bytes: cannot read as an image"):
            ht.Bitmap(whole[: int(kept * len(whole))])


def test_a_missing_file_has_a_suggestion(tmp_path):
    (tmp_path / "wood.png").touch()
    with pytest.raises(ht.HittableError, match=r"no such file; did you mean 'wood\.png'"):
        ht.Bitmap(tmp_path / "Woods.png")


@pytest.mark.parametrize("cls", [ht.Bitmap, ht.Environment])
def test_a_file_is_read_again_only_once_it_changes(tmp_path, cls):
    path = tmp_path / "a.exr"
    ht.Image(np.ones((2, 4, 3))).save(path)
    first = weakref.ref(cls(path).file)
    gc.collect()
    assert cls(str(path), rotation=30).file is first()
    ht.Image(np.zeros((2, 4, 3))).save(path)
    assert not cls(path).file.pixels.any()
