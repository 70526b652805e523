"""Files that are written byte by byte or by other libraries, each by its format's own rules."""

import struct

import cv2
import numpy as np
import OpenImageIO as oiio
import PIL.Image
import pytest

from hittable.errors import FileError
from hittable.images.reading import read_image

RGBA = np.full((1, 2, 4), (100, 50, 20, 128), np.uint8)


def written(path, pixels, names, window=None):
    spec = oiio.ImageSpec(pixels.shape[1], pixels.shape[0], len(names), pixels.dtype.name.removesuffix("32"))
    spec.channelnames, spec.alpha_channel = names, names.index("A") if "A" in names else -1
    if window:
        spec.x, spec.y, spec.full_width, spec.full_height = window
    output = oiio.ImageOutput.create(str(path))
    assert output.open(str(path), spec) and output.write_image(pixels) and output.close()
    return path


def test_alpha_that_is_multiplied_in_is_divided_out(tmp_path):
    light = np.array([[(1, 0.25, 0, 0.5), (3, 2, 1, 0)]], np.float32)
    assert read_image(written(tmp_path / "a.exr", light, tuple("RGBA"))).tolist() == [[[2, 0.5, 0, 0.5], [3, 2, 1, 0]]]
    assert read_image(written(tmp_path / "a.tif", RGBA, tuple("RGBA")))[0, 0].tolist() == [199, 100, 40, 128]
    PIL.Image.fromarray(RGBA).save(tmp_path / "straight.tif")
    np.testing.assert_array_equal(read_image(tmp_path / "straight.tif"), RGBA)


def test_a_tiff_that_does_not_say_what_its_alpha_is_has_it_straight(tmp_path):
    cv2.imwrite(str(tmp_path / "a.tif"), RGBA[..., [2, 1, 0, 3]])
    np.testing.assert_array_equal(read_image(tmp_path / "a.tif"), RGBA)


@pytest.mark.parametrize("order", ["<", ">"])
@pytest.mark.parametrize("is_big", [False, True])
def test_a_tiffs_premultiplied_alpha_is_found_in_each_layout(tmp_path, order, is_big):
    word, count = ("Q", "Q") if is_big else ("I", "H")
    start = struct.pack(order + "3HQ", 43, 8, 0, 24) if is_big else struct.pack(order + "HI8x", 42, 24)
    tags = {256: 2, 257: 1, 258: 8, 259: 1, 262: 2, 273: 16, 277: 4, 278: 1, 279: 8, 338: 1}
    entries = [struct.pack(f"{order}2H{word}H{6 if is_big else 2}x", tag, 3, 1, value) for tag, value in tags.items()]
    directory = struct.pack(order + count, len(tags)) + b"".join(entries) + bytes(8)
    (tmp_path / "a.tif").write_bytes((b"II" if order == "<" else b"MM") + start + RGBA.tobytes() + directory)
    assert read_image(tmp_path / "a.tif")[0, 0].tolist() == [199, 100, 40, 128]


def test_a_tiff_in_lab_is_refused(tmp_path):
    PIL.Image.new("LAB", (2, 2), (100, 50, 20)).save(tmp_path / "a.tif")
    with pytest.raises(FileError, match="its colours are Lab"):
        read_image(tmp_path / "a.tif")


def test_a_grey_targa_keeps_its_alpha(tmp_path):
    PIL.Image.new("LA", (1, 1), (75, 128)).save(tmp_path / "a.tga")
    assert read_image(tmp_path / "a.tga").tolist() == [[[75, 128]]]


@pytest.mark.parametrize("height", [2, -2])
@pytest.mark.parametrize(
    ("size", "order"),
    [(40, ""), (108, ""), (124, ""), (40, "RGB-"), (52, "RGB-"), (56, "-BGR"), (56, "ABGR"), (56, "BGRA"),
     (108, "BGR-"), (124, "ABGR")],
)  # fmt: skip
def test_a_32_bit_bmp_goes_by_its_masks(tmp_path, size, order, height):
    image = np.array([[(200, 20, 30, 128)], [(1, 2, 3, 0)]], np.uint8)
    masks = b"".join(struct.pack("<I", 255 << 8 * order.index(letter)) for letter in "RGBA" if letter in order)
    header = (struct.pack("<I2i2HI20x", size, 1, height, 1, 32, 3 * bool(order)) + masks).ljust(size, b"\0")
    rows = image[:: -1 if height > 0 else 1, :, ["RGBA".find(letter) for letter in order or "BGR-"]]
    start = b"BM" + struct.pack("<I4xI", 22 + len(header), 14 + len(header))
    (tmp_path / "a.bmp").write_bytes(start + header + rows.tobytes())
    np.testing.assert_array_equal(read_image(tmp_path / "a.bmp"), image[..., : 3 + ("A" in order)])


def test_a_padding_byte_is_no_alpha(tmp_path):
    PIL.Image.fromarray(RGBA).save(tmp_path / "a.bmp")  # with the old header, which has no alpha
    PIL.Image.frombytes("RGBX", (2, 1), RGBA.tobytes()).save(tmp_path / "a.tif")
    for bits in (0, 8):
        header = struct.pack("<3B5x4H2B", 0, 0, 2, 0, 0, 2, 1, 32, bits)
        (tmp_path / f"{bits}.tga").write_bytes(header + RGBA[..., [2, 1, 0, 3]].tobytes())
    for name in ("a.bmp", "a.tif", "0.tga", "8.tga"):
        np.testing.assert_array_equal(read_image(tmp_path / name), RGBA[..., : 3 + (name == "8.tga")])


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (("AO.V", "view.Combined.B", "view.Combined.G", "view.Combined.R"), [3, 2, 1]),
        (("B", "G", "R", "Z"), [2, 1, 0]),
        (("N.X", "N.Y", "N.Z", "a.R", "a.G", "a.B"), [3, 4, 5]),
        (("Y", "Z"), [0]),
        (("G", "R"), [1, 0, 0]),
        (("height", "A"), [0, 1]),
        (("height",), [0]),
    ],
)
def test_an_exr_files_channels_go_by_their_names(tmp_path, names, expected):
    pixels = np.arange(len(names), dtype=np.float32).reshape(1, 1, -1)
    assert read_image(written(tmp_path / "a.exr", pixels, names))[0, 0].tolist() == expected


@pytest.mark.parametrize(("x", "expected"), [(1, [0, 1, 2]), (-1, [2, 0, 0]), (2, [0, 0, 1]), (-9, [0, 0, 0])])
def test_an_exr_files_data_window_is_placed(tmp_path, x, expected):
    path = written(tmp_path / "a.exr", np.array([[[1], [2]]], np.float32), ("Y",), (x, 1, 3, 2))
    assert read_image(path)[..., 0].tolist() == [[0, 0, 0], expected]


@pytest.mark.parametrize(
    ("order", "stored"),
    [
        ("-Y 2 +X 3", [0, 1, 2, 3, 4, 5]),
        ("+Y 2 +X 3", [3, 4, 5, 0, 1, 2]),
        ("-Y 2 -X 3", [2, 1, 0, 5, 4, 3]),
        ("+X 3 -Y 2", [0, 3, 1, 4, 2, 5]),
        ("-X 3 -Y 2", [2, 5, 1, 4, 0, 3]),
        ("+X 3 +Y 2", [3, 0, 4, 1, 5, 2]),
    ],
)
def test_a_radiance_file_is_turned_upright_and_its_exposures_undone(tmp_path, order, stored):
    header = f"#?RADIANCE\nEXPOSURE=2\nEXPOSURE= 4e0\nFORMAT=32-bit_rle_rgbe\n\n{order}\n".encode()
    (tmp_path / "a.hdr").write_bytes(header + b"".join(bytes([128 + 16 * k, 128, 128, 129]) for k in stored))
    np.testing.assert_allclose(read_image(tmp_path / "a.hdr")[..., 0], (1 + np.arange(6).reshape(2, 3) / 8) / 8, 0.005)
