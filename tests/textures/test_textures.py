import dataclasses
import math
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose

import hittable as ht
from hittable.compiler.objects.methods import TRIPLE, invoke
from hittable.kernel import Vec3
from hittable.kernel.hit import Hit
from hittable.testing.compiled import Compiled

Z = Vec3(0.0, 0.0, 1.0)
CORNERS = np.array([[[255, 0, 0, 10], [0, 255, 0, 20]], [[0, 0, 255, 30], [128, 128, 128, 40]]], np.uint8)
RAMP = np.array([[0.0, 1.0, 2.0, 3.0]])


def hit_at(x, y, z):
    """Its uv is the point's x and y, and its second uv those swapped."""
    point = Vec3(x, y, z)
    vectors = {"normal": Z, "geometric_normal": Z, "tangent": Z, "bitangent": Z}
    return Hit(t=1, point=Z, local_point=point, front_face=True, uv=(x, y), uv2=(y, x), color=point, **vectors)


def value_at(make, x, y, z):
    hit = hit_at(x, y, z)
    return invoke(make(hit), "value_at", TRIPLE, hit)


def compiled(texture, x, y=0.5, z=0.0):
    return Compiled(texture, value_at, 3)([x, y, z]).T


def values(texture, x, y=0.5, z=0.0):
    """The compiled values, once plain Python has given the same."""
    found = compiled(texture, x, y, z)
    points = np.column_stack(np.broadcast_arrays(np.atleast_1d(x), y, z)).astype(np.float32)
    assert_allclose(found, [texture.value_at(hit_at(*point)) for point in points.tolist()], atol=2e-5)
    return found


@pytest.mark.parametrize("filter", ["nearest", "bilinear"])
def test_uv_starts_at_the_bottom_left(filter):
    found = values(ht.Bitmap(CORNERS, filter=filter), [0.25, 0.75, 0.25, 0.75], [0.75, 0.75, 0.25, 0.25])
    assert_allclose(found, [(1, 0, 0), (0, 1, 0), (0, 0, 1), (0.21586,) * 3], atol=2e-5)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_every_level_follows_the_srgb_curve(dtype, channels):
    levels = np.linspace(0, np.iinfo(dtype).max, 256).astype(dtype)
    found = compiled(
        ht.Bitmap(np.tile(levels[None, :, None], channels), filter="nearest"), (np.arange(256) + 0.5) / 256
    )
    assert_allclose(found, np.tile(ht.srgb(levels)[:, None], 3), rtol=1e-4)
    assert found.max() == 1


def test_filtering_blends_light_rather_than_levels():
    assert_allclose(values(ht.Bitmap(np.array([[0, 255]], np.uint8)), 0.5), 0.5)


def test_floats_are_linear_unless_said_otherwise():
    assert_allclose(values(ht.Bitmap([[0.5]]), 0.3), 0.5)
    assert_allclose(values(ht.Bitmap([[0.5]], color_space="srgb"), 0.3), 0.21404, rtol=1e-4)
    assert np.isfinite(compiled(ht.Bitmap([[math.nan, math.inf, -math.inf]]), [0.1, 0.4, 0.7])).all()


@pytest.mark.parametrize(
    ("wrap", "expected"), [("repeat", [2, 1.5, 1.5, 1]), ("clamp", [0, 0, 3, 3]), ("mirror", [1, 0, 3, 2])]
)
def test_wrapping_on_each_axis(wrap, expected):
    places = [-0.375, 0, 1, 1.375]
    assert_allclose(values(ht.Bitmap(RAMP, wrap=wrap), places)[:, 0], expected)
    assert_allclose(values(ht.Bitmap(RAMP.T[::-1], wrap="clamp", wrap_v=wrap), 0.5, places)[:, 0], expected)


def test_uv_is_scaled_then_rotated_then_offset():
    # (0.3, 0.125) -> (0.6, 0.5) -> (-0.5, 0.6) -> (0.625, 0.6)
    assert_allclose(values(ht.Bitmap(RAMP, scale=(2, 4), rotation=90, offset=(1.125, 0)), 0.3, 0.125), 2, rtol=1e-6)
    assert_allclose(values(ht.Bitmap(RAMP, uv_set=2), 0.125, 0.875), 3)


def test_channels_and_what_is_done_to_them():
    assert_allclose(values(ht.Bitmap(CORNERS, channel="a"), 0.25, 0.25), 30 / 255, rtol=1e-6)
    assert_allclose(values(ht.Bitmap(CORNERS, channel="g"), 0.75, 0.75), 1)
    for opaque in (CORNERS[:, :, :3], CORNERS[:, :, 0], RAMP):
        assert_allclose(values(ht.Bitmap(opaque, channel="a"), 0.3), 1)
    assert_allclose(values(ht.Bitmap(RAMP, factor=(1, -1, 2), bias=(0, 1, 0)), 0.625), [(2, -1, 4)])
    assert values(ht.Bitmap(RAMP, factor=0.5, threshold=1), [0.62, 0.625])[:, 0].tolist() == [0, 1]


def test_eight_bits_stay_eight_bits():
    assert ht.Bitmap(np.zeros((10, 10, 3), np.uint8)).file.array.nbytes == 400
    assert ht.Bitmap(np.zeros((10, 10), np.uint8)).file.array.nbytes == 100


def test_a_pickled_bitmap_has_the_same_pixels():
    assert (pickle.loads(pickle.dumps(ht.Bitmap(CORNERS))).file.pixels == CORNERS).all()


def fields_at(make, x, y, z):
    material = make(hit_at(x, y, z))
    return material.albedo.x, material.roughness, material.normal_map.x


def test_numbers_that_are_not_light_are_not_decoded():
    def read(texture):
        return Compiled(ht.Plastic(texture, texture, normal_map=texture), fields_at, 3)([0.5, 0.5, 0.5])[:, 0]

    grey, light, level = np.full((1, 1, 3), 128, np.uint8), 0.21586, 128 / 255
    assert_allclose(read(ht.Bitmap(grey)), [light, level, level], rtol=1e-4)
    assert_allclose(read(ht.Checker(ht.Bitmap(grey))), [light, level, level], rtol=1e-4)
    assert_allclose(read(ht.Bitmap(grey, color_space="srgb")), light, rtol=1e-4)
    assert ht.Plastic(normal_map="#8080ff").normal_map == (level, level, 1)


def test_a_checker_alternates_on_both_sides_of_zero():
    steps = [-0.75, -0.25, 0.25, 0.75]
    assert values(ht.Checker(1, 0, 2), 0.1, 0.1, steps)[:, 0].tolist() == [1, 0, 1, 0]
    assert values(ht.Checker(1, 0, 2, space="uv"), steps, 0.1, steps)[:, 0].tolist() == [1, 0, 1, 0]


@pytest.mark.parametrize("height", [0, -0.5, 3, 100])
def test_a_plane_on_a_cell_boundary_does_not_speckle(height):
    error = np.linspace(-1, 1, 50) * 4e-7 * max(abs(height), 10)
    assert np.ptp(compiled(ht.Checker(scale=2), 0.2, height + error, 0.2)) == 0


def test_textures_nest():
    nested = ht.Checker(ht.VertexColor(ht.Bitmap(RAMP)), ht.Checker(5, 7, scale=0.5))
    assert_allclose(compiled(nested, [0.625, 1.5, 3.5], 0.5, 0.25), [(1.25, 1, 0.5), (5, 5, 5), (7, 7, 7)])


def test_noise_is_smooth_varied_and_even():
    x, y, z = np.random.default_rng(0).uniform(-40, 40, (3, 20_000))
    values(ht.Noise(seed=-7), x[:30] / 10, y[:30] / 10, z[:30] / 10)
    noise = compiled(ht.Noise(2, 4), x, y, z)[:, 0]
    assert abs(noise.mean() - 3) < 0.01 and noise.std() > 0.25 and noise.min() >= 2 and noise.max() <= 4
    line = compiled(ht.Noise(), np.arange(-3, 3, 1e-3), 1.0, 0.0)[:, 0]
    assert np.abs(np.diff(line)).max() < 0.01
    for other in (compiled(ht.Noise(seed=1), x, y, z), compiled(ht.Noise(), x + 3, y, z)):
        assert abs(np.corrcoef(noise, other[:, 0])[0, 1]) < 0.03


def test_noise_by_uv_ignores_the_point():
    hit, noise = hit_at(0.3, 0.4, 0.0), ht.Noise(space="uv")
    assert noise.value_at(dataclasses.replace(hit, local_point=Z)) == ht.Noise().value_at(hit)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"file": [1, 2, 3]}, "Bitmap: file must be a file, or an array of shape"),
        ({"file": np.zeros((2, 2, 5))}, "not <2 x 2 x 5 array>"),
        ({"file": [[0, 255]]}, "no known white"),
        ({"file": np.broadcast_to(0.0, (20_000, 20_000))}, "the limits are"),
        ({"file": "https://example.com/a.png"}, "must name a local file"),
        ({"file": RAMP, "scale": (1, 2, 3)}, "scale must be one number or two"),
        ({"file": RAMP, "offset": math.nan}, "offset must be finite"),
    ],
)
def test_bad_bitmaps_are_refused(arguments, message):
    with pytest.raises(ht.HittableError, match=message):
        ht.Bitmap(**arguments)


def test_textures_nest_up_to_a_limit():
    texture = 0.25
    for _ in range(64):
        texture = ht.Checker(texture, 0.25)
    scene = ht.Scene(ht.Plane(color=texture), ht.Camera((0, 1, 0)))
    assert ht.render(scene, size=(2, 2), samples=1, passes=["albedo"])["albedo"] == pytest.approx(0.25)
    with pytest.raises(ht.HittableError, match="Checker: textures are nested more than 64 deep"):
        ht.Checker(texture)


def test_textures_that_double_at_each_level_are_refused():
    texture = 0.25
    with pytest.raises(ht.HittableError, match="multiply out to more than the limit of 1,000"):
        for _ in range(40):
            texture = ht.Checker(texture, texture)
