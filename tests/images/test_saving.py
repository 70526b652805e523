"""Alpha, tone and passes in files, as other libraries read them."""

import json

import cv2
import numpy as np
import OpenImageIO as oiio
import PIL.Image
import pytest

import hittable as ht

PASSES = "depth", "distance", "position", "normal", "albedo", "uv", "object_id", "primitive"


def read(path):
    pixels = cv2.imread(str(path), cv2.IMREAD_UNCHANGED)
    return pixels if pixels.ndim == 2 else pixels[..., [2, 1, 0, 3][: pixels.shape[2]]]


def read_exr(path):
    file = oiio.ImageBuf(str(path))
    return dict(zip(file.spec().channelnames, np.moveaxis(file.get_pixels(), 2, 0), strict=True)), file.spec()


@pytest.fixture(scope="module")
def cards():
    """Three pixels: a card at depth 1.2346, one at 70, and a miss."""
    world = [
        ht.Quad((x, -1, z), (1, 0, 0), (0, 2, 0), name=name)
        for x, z, name in [(-1.5, -1.2346, "né"), (-0.5, -70, None)]
    ]
    scene = ht.Scene(world, ht.OrthographicCamera((0, 0, 0), (0, 0, -1), height=1), 1)
    return ht.render(scene, size=(3, 1), samples=1, filter="box", passes=PASSES)


@pytest.fixture(scope="module")
def edge():
    """A card that emits (0.5, 0.18, 1) covers all, a quarter and none of three pixels, before a green background."""
    card = ht.Quad((-1.5, -1, 0), (1.25, 0, 0), (0, 2, 0), material=ht.Emissive((0.5, 0.18, 1)))
    scene = ht.Scene(card, ht.OrthographicCamera((0, 0, 1), height=1), (0, 1, 0))
    return ht.render(scene, size=(3, 1), samples=16, filter="box", transparent=True)


@pytest.mark.parametrize("bits", [8, 16])
def test_png_alpha_is_straight_so_an_edge_has_the_objects_colour(edge, tmp_path, bits):
    edge.save(tmp_path / "a.png", bits=bits)
    expected = np.array([[(0.735357, 0.461356, 1, 1), (0.735357, 0.461356, 1, 0.25), (0, 0, 0, 0)]]) * (2**bits - 1)
    assert read(tmp_path / "a.png") == pytest.approx(expected, abs=0.55)


def test_exr_alpha_is_multiplied_in(edge, tmp_path):
    edge.save(tmp_path / "a.exr", exposure=1)
    channels = {name: values[0].tolist() for name, values in read_exr(tmp_path / "a.exr")[0].items()}
    assert channels == {"R": [1, 0.25, 0], "G": pytest.approx([0.36, 0.09, 0]), "B": [2, 0.5, 0], "A": [1, 0.25, 0]}


def test_a_format_without_alpha_gets_a_white_page(edge, tmp_path):
    edge.save(tmp_path / "a.ppm")
    assert read(tmp_path / "a.ppm").tolist() == [[[188, 118, 255], [238, 221, 255], [255, 255, 255]]]


def test_exposure_is_in_stops(tmp_path):
    ht.Image([[[2, 0.72, 8]]]).save(tmp_path / "a.png", exposure=-2)
    assert read(tmp_path / "a.png").tolist() == [[[188, 118, 255]]]


def test_aces_follows_its_published_tone_scale(tmp_path):
    """Mid grey goes to a tenth of white, and 6.5 stops above it to white. The dim surround lifts grey by 4%."""
    ht.Image(np.array([0, 0.18, 4, 0.18 * 2**6.5])[None, :, None].repeat(3, 2)).save(
        tmp_path / "a.png", tone_map="aces"
    )
    black, grey, bright, white = ht.srgb(read(tmp_path / "a.png"))[0, :, 1]
    assert (black, white) == (0, 1) and grey == pytest.approx(0.104, abs=0.002) and 0.8 < bright < 0.95


def test_depth_in_millimetres_has_zero_for_a_miss_and_for_too_far(cards, tmp_path):
    with pytest.warns(ht.HittableWarning, match="to 65.535; 1 pixels") as caught:
        cards.save(tmp_path / "d.png", layer="depth", scale=1000, bits=16)
    depth = read(tmp_path / "d.png")
    assert (depth.dtype, depth.tolist(), caught[0].filename) == (np.uint16, [[1235, 0, 0]], __file__)


def test_a_label_image_holds_each_id_plus_one(cards, tmp_path):
    cards.save(tmp_path / "ids.png", layer="object_id", scale=1)
    ids = read(tmp_path / "ids.png")
    assert (ids.dtype, ids.tolist()) == (np.uint16, [[1, 2, 0]])
    with pytest.raises(ht.HittableError, match="scale must be 1"):
        cards.save(tmp_path / "ids.png", layer="object_id", scale=2)
    beads = ht.Sphere([(k - 127.5, 0, 0) for k in range(256)], 0.4)
    image = ht.render(ht.Scene(beads, ht.OrthographicCamera((0, 0, 5), height=1)), size=(256, 1), passes=["primitive"])
    with pytest.warns(ht.HittableWarning, match="from 0 to 254; 1 pixels"):
        image.save(tmp_path / "ids.png", layer="primitive", scale=1, bits=8)
    assert read(tmp_path / "ids.png").tolist() == [[*range(1, 256), 0]]


def test_the_files_of_a_moving_scene(tmp_path):
    steps = [(1, 0, 0), (-1, 0, 0), (0, 0, 0), (0, 0, 9)]
    world = [ht.Sphere((k - 1.5, 0, 0), 0.4, name=f"ball {k}").moving(step) for k, step in enumerate(steps)]
    scene = ht.Scene(world, ht.OrthographicCamera((0, 0, 5), height=1))
    image = ht.render(scene, size=(4, 1), shutter=0, passes=["flow", "local_position", "material_id", "part_id"])
    image.save(tmp_path / "a.exr")
    channels, spec = read_exr(tmp_path / "a.exr")
    assert channels["flow.X"][0] == pytest.approx([1, -1, 0, np.nan], nan_ok=True)
    assert channels["local_position.Z"][0] == pytest.approx(0.4) and spec["local_position_origin"] == "[0.0, 0.0, 0.0]"
    assert channels["part_id.I"].tolist() == [[0, 1, 2, 3]] and json.loads(spec["part_names"])[3] == "ball 3"
    image.save(tmp_path / "a.png", layer="flow")
    assert read(tmp_path / "a.png").tolist() == [[[255, 0, 0], [0, 255, 255], [255, 255, 255], [0, 0, 0]]]


def test_one_exr_holds_every_pass(cards, tmp_path):
    cards.save(tmp_path / "a.exr")
    channels, spec = read_exr(tmp_path / "a.exr")
    assert len(channels) == 18 and "A" not in channels and json.loads(spec["object_names"]) == ["né", None]
    assert channels["depth.Z"][0] == pytest.approx([1.2346, 70, np.inf])
    assert channels["object_id.I"].tolist() == [[0, 1, -1]] and channels["normal.Z"].tolist() == [[1, 1, 0]]
    assert channels["position.X"][0] == pytest.approx([-1, 0, np.nan], nan_ok=True)
    cards.save(tmp_path / "a.exr", layer="uv")
    assert list(read_exr(tmp_path / "a.exr")[0]) == ["uv.U", "uv.V"]


def test_npz_holds_every_pass_exactly(cards, tmp_path):
    cards.save(tmp_path / "a.NPZ")
    with np.load(tmp_path / "a.NPZ") as arrays:
        assert list(arrays) == ["rgb", "alpha", *PASSES, "object_names"] and arrays["object_names"].tolist() == [
            "né",
            "",
        ]
        for name in PASSES:
            np.testing.assert_array_equal(arrays[name], cards[name], strict=True)


@pytest.mark.parametrize("layer", [*PASSES, "alpha"])
def test_a_pass_for_viewing_is_black_only_on_a_miss(cards, tmp_path, layer):
    cards.save(tmp_path / "a.png", layer=layer)
    near, far, miss = np.asarray(PIL.Image.open(tmp_path / "a.png").convert("RGB"))[0].tolist()
    assert any(near) and any(far) and not any(miss)
    assert {"depth": near > far, "normal": near == [128, 128, 255], "object_id": near != far}.get(layer, True)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("a.png", {"layer": "dept"}, "did you mean 'depth'"),
        ("a.png", {"layer": "depth"}, "was not rendered"),
        ("a.png", {"scale": 1000}, "scale is for the layers"),
        ("a.png", {"layer": "depth", "scale": 0}, "scale must be"),
        ("a.png", {"layer": "alpha", "exposure": 1}, "for the image"),
        ("a.png", {"exposure": np.nan}, "exposure must be"),
        ("a.png", {"bits": 12}, "bits must be"),
        ("a.jpg", {"bits": 16}, "for .png"),
        ("a.exr", {"tone_map": "aces"}, "linear"),
        ("a.hdr", {"layer": "alpha"}, "cannot hold"),
    ],
)
def test_options_that_do_not_fit_are_refused(edge, tmp_path, name, options, message):
    with pytest.raises(ht.HittableError, match=message):
        edge.save(tmp_path / name, **options)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("center", "radius", "is_relative"),
    [
        ((500_000.3, 100, -4_000_000), 1, True),
        ((0, 1, 0), 1e-5, True),
        ((0, 1, 0), 0.01, False),
        ((30, 0, 9), 1, False),
    ],
)
def test_exr_positions_lie_on_the_surface_and_have_an_origin_only_if_they_need_one(
    tmp_path, center, radius, is_relative
):
    camera = ht.Camera(np.add(center, (0, 0, 3 * radius)), center)
    image = ht.render(ht.Scene(ht.Sphere(center, radius), camera), size=(16, 16), samples=1, passes=["position"])
    image.save(tmp_path / "a.exr")
    channels, spec = read_exr(tmp_path / "a.exr")
    origin = np.array(json.loads(spec.getattribute("position_origin")))
    distances = np.linalg.norm(np.dstack([channels[f"position.{x}"] for x in "XYZ"]) + origin - center, axis=2)
    assert origin.any() == is_relative and np.isnan(distances[0, 0]) and np.isfinite(distances[8, 8])
    assert distances[np.isfinite(distances)] == pytest.approx(radius, rel=1e-4)
    assert np.array_equal(np.isnan(distances), np.isnan(image["position"][..., 0]))
