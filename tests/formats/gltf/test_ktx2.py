"""KTX2 textures, made of UASTC's blocks of one colour."""

import struct
import sys

import numpy as np
import pytest
from model_files import BLUE, FOUR_COLORS, GREEN, RED, YELLOW, Gltf, field_at, saved

import hittable as ht

pytest.importorskip("opengl_basisu")

RGBA, RED_AND_GREEN = 3, 5


def ktx2(blocks, channels=RGBA, side=None):
    """An image in which each RGBA colour fills 4 by 4 pixels."""
    height, width = 4 * np.array(np.shape(blocks)[:2]) if side is None else (side, side)
    colors = (int.from_bytes(bytes(color), "little") for color in np.uint8(blocks).reshape(-1, 4))
    data = b"".join((0x17 | color << 5).to_bytes(16, "little") for color in colors)
    descriptor = struct.pack(
        "<IIHH4B4B8BHBB4xII", 44, 0, 2, 40, 166, 1, 2, 0, 3, 3, 0, 0, 16, *[0] * 7, 0, 127, channels, 0, 2**32 - 1
    )
    header = b"\xabKTX 20\xbb\r\n\x1a\n" + struct.pack(
        "<9I4I2Q", 0, 1, width, height, 0, 0, 1, 1, 0, 104, 44, 0, 0, 0, 0
    )
    return (header + struct.pack("<3Q", 160, len(data), len(data)) + descriptor).ljust(160, b"\0") + data


def textured(contents):
    pbr = {"baseColorTexture": {"index": 0}, "metallicRoughnessTexture": {"index": 0}}
    gltf = Gltf({"pbrMetallicRoughness": pbr, "alphaMode": "BLEND"})
    gltf["extensionsRequired"] = gltf["extensionsUsed"] = ["KHR_texture_basisu"]
    gltf["images"] = [{"bufferView": gltf.view(contents), "mimeType": "image/ktx2"}]
    gltf["textures"] = [{"extensions": {"KHR_texture_basisu": {"source": 0}}}]
    return gltf


@pytest.mark.parametrize("is_embedded", [True, False])
def test_an_image_is_upright_and_has_its_alpha(tmp_path, is_embedded):
    contents = ktx2(np.dstack([FOUR_COLORS, [[255, 51], [102, 0]]]))
    gltf = textured(contents)
    if not is_embedded:
        gltf["images"] = [{"uri": saved(tmp_path / "a.ktx2", contents).name}]
    scene, places = gltf.load(tmp_path), [(0.25, 0.75), (0.75, 0.7), (0.25, 0.2), (0.75, 0.25)]
    assert [field_at(scene, "base_color", *place) for place in places] == [RED, GREEN, BLUE, YELLOW]
    assert [field_at(scene, "opacity", *place).x for place in places] == pytest.approx([1, 0.2, 0.4, 0])


def test_an_image_of_two_channels_keeps_its_green_in_alpha(tmp_path):
    scene = textured(ktx2([[(51, 51, 51, 153)]], RED_AND_GREEN)).load(tmp_path)
    assert (field_at(scene, "roughness").x, field_at(scene, "opacity")) == pytest.approx((0.6, 1))


def test_an_image_that_is_cut_short_costs_a_warning(tmp_path):
    contents = ktx2([[(0, 0, 0, 255)]])
    for length in (12, 60, 100, 150, len(contents) - 1):
        with pytest.warns(ht.HittableWarning, match=r"cannot be read.*images\[0\]"):
            assert field_at(textured(contents[:length]).load(tmp_path), "base_color") == (1, 1, 1)


def test_an_image_past_the_limit_is_refused(tmp_path):
    with pytest.raises(ht.HittableError, match=r"images\[0\]: the image is 20000 x 20000; the limits"):
        textured(ktx2([[(0, 0, 0, 255)]], side=20_000)).load(tmp_path)


def test_without_the_decoder_the_error_says_what_to_do(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "opengl_basisu", None)
    gltf = textured(ktx2([[(0, 0, 0, 255)]]))
    with pytest.raises(ht.HittableError, match=r'images\[0\]: .*pip install "opengl-basisu[^ ]*$'):
        gltf.load(tmp_path)
    gltf["textures"][0]["source"] = gltf["textures"][gltf.texture([[(255, 0, 0)]])]["source"]
    assert field_at(gltf.load(tmp_path), "base_color") == RED
