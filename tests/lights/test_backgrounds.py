import itertools
import math
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from pytest import approx

import hittable as ht
from hittable.images.reading import read_image
from hittable.kernel import Vec3
from hittable.testing.compiled import Compiled
from hittable.testing.directions import chi_square, histogram, integrals

U = np.random.default_rng(0).random((3, 300_000), np.float32)
ENDS = np.array(list(itertools.product((0, 0.5, 1 - 2**-24), repeat=3))).T
PATCHY = np.random.default_rng(1).random((9, 14, 3)) ** 8 * (np.arange(14) > 3)[:, None]


def _look(make, *direction):
    return make().radiance(Vec3(*direction)), make().pdf(Vec3(*direction))


def _sample(make, *u):
    return make().sample(Vec3(*u))


def look(background, directions):
    """Radiance and pdf, as (4, N)."""
    return Compiled(background, _look, 3)(directions)


def sample(background, u):
    rows = Compiled(background, _sample, 3)(u)
    return rows[:3], rows[3]


def toward(u, v):
    """The direction of a place in the image, from its top left."""
    u, v = np.broadcast_arrays(np.multiply(u, math.tau), np.multiply(v, math.pi))
    return np.array([np.sin(v) * np.sin(u), np.cos(v), -np.sin(v) * np.cos(u)])


def floor_irradiance(background):
    direction, pdf = sample(background, U)
    return look(background, direction)[:3] * np.maximum(direction[1], 0) / pdf


@pytest.mark.parametrize(
    "background",
    [ht.Environment(PATCHY, 50), ht.Environment([[1.0]]), ht.Environment(np.zeros((4, 8))), ht.Studio(70)],
    ids=["patchy", "one texel", "black", "studio"],
)
def test_samples_follow_the_pdf(background):
    direction, pdf = sample(background, U)
    assert np.mean(np.isclose(look(background, direction)[3], pdf, rtol=2e-3)) > 0.999
    observed = histogram(direction)
    chances = integrals(lambda directions: look(background, directions)[3:], observed, len(pdf))[0]
    assert chances.sum() == approx(1, abs=2e-3)
    assert chi_square(observed, chances * len(pdf)) > 0.002

    direction, pdf = sample(background, ENDS)
    assert_allclose(np.linalg.norm(direction, axis=0), 1, rtol=1e-5)
    assert (pdf > 0).all() and np.isfinite(pdf).all()
    plain = background.sample(Vec3(0.7, 0.4, 0.1))
    assert_allclose(np.vstack(sample(background, (0.7, 0.4, 0.1)))[:, 0], [*plain[0], plain[1]], rtol=1e-3)


def test_texels_lie_where_the_docs_say_and_turn_anticlockwise():
    v, u = np.mgrid[0.5:9, 0.5:14].reshape(2, -1)
    assert_allclose(
        look(ht.Environment(PATCHY, 0, 2), toward(u / 14, v / 9))[:3].T, 2 * PATCHY.reshape(-1, 3), atol=1e-5
    )
    for make in (lambda rotation: ht.Environment(PATCHY, rotation), ht.Studio):
        assert make(90).radiance(Vec3(0.8, 0.6, 0)) == approx(make(0).radiance(Vec3(0, 0.6, 0.8)))
        assert make(90).radiance(Vec3(0.8, 0.6, 0)) != approx(make(0).radiance(Vec3(0.8, 0.6, 0)))


def test_there_is_no_seam_and_each_pole_has_one_colour():
    environment, along = ht.Environment(PATCHY), np.linspace(0, 1, 50)
    assert_allclose(look(environment, toward(-1e-6, along))[:3], look(environment, toward(1e-6, along))[:3], atol=1e-4)
    for v, row in ((0, 0), (1e-6, 0), (1 - 1e-6, -1), (1, -1)):
        assert np.abs(look(environment, toward(along, v))[:3].T - PATCHY[row].mean(axis=0)).max() < 1e-4


@pytest.mark.parametrize("row", [0, 10])
def test_one_bright_texel_lights_a_floor_as_quadrature_says(row):
    image = np.zeros((64, 128))
    image[row, 0] = 1000
    # Between the pole and the first centre the texel still counts in full, once averaged round the pole.
    v = (np.arange(64_000) + 0.5) / 1000
    tent = np.interp(v, np.arange(64) + 0.5, image[:, 0])
    expected = np.sum(tent * np.sin(v * math.pi / 64) * np.cos(v * math.pi / 64)) * (math.pi / 64_000) * math.tau / 128
    estimates = floor_irradiance(ht.Environment(image))[0]
    assert estimates.mean() == approx(expected, rel=3e-3)
    assert estimates.std() < (0.05 if row else 0.5) * expected


def test_bad_texels_are_harmless():
    spoiled = np.where(PATCHY == 0, np.resize([-5, math.nan, -math.inf, -1e-9], PATCHY.shape), PATCHY)
    assert_allclose(floor_irradiance(ht.Environment(spoiled)), floor_irradiance(ht.Environment(PATCHY)))
    assert_allclose(look(ht.Environment([[math.inf, 7.0]]), toward([0.25, 0.75], 0.5))[:3], 7, rtol=1e-6)


def test_eight_bits_are_srgb_and_survive_pickling():
    environment = pickle.loads(pickle.dumps(ht.Environment(np.full((2, 4), 128, np.uint8))))
    assert environment.radiance(Vec3(1, 0, 0)) == approx((0.21586,) * 3, rel=1e-4)


def test_another_rotation_shares_the_tables():
    first = ht.Environment(PATCHY)
    assert ht.Environment(first.file, 90)._conditional.cdf is first._conditional.cdf


@pytest.mark.parametrize("name", ["sunrise.exr", "studio_small_03_1k.hdr"])
def test_real_maps_light_a_floor_as_their_texels_add_up(data, name):
    texels = np.maximum(read_image(data / "env" / name)[:, :, :3], 0)
    height, width, _ = texels.shape
    polar = (np.arange(height) + 0.5) * math.pi / height
    weights = np.sin(polar) * np.maximum(np.cos(polar), 0) * 2 * math.pi**2 / (height * width)
    found = floor_irradiance(ht.Environment(data / "env" / name)).mean(axis=1, dtype=float)
    assert_allclose(found, weights @ texels.sum(axis=1), rtol=5e-3)


def test_the_orientation_is_mitsubas():
    mi = pytest.importorskip("mitsuba")
    mi.set_variant("scalar_rgb")
    v, u = np.mgrid[0.5:256, 0.5:512]
    image = (toward(u / 512, v / 256).transpose(1, 2, 0) + 2).astype(np.float32)
    turn = mi.ScalarTransform4f().rotate((0, 1, 0), 40)
    theirs = mi.load_dict({"type": "envmap", "bitmap": mi.Bitmap(image), "to_world": turn})
    for direction in toward(*U[:2, :20]).T.tolist():
        miss = mi.SurfaceInteraction3f()
        miss.wi = -mi.Vector3f(direction)
        assert_allclose(ht.Environment(image, 40).radiance(Vec3(*direction)), theirs.eval(miss), atol=0.01)


def test_the_studio_shows_white_as_white_with_little_noise():
    studio = ht.Studio()
    direction, pdf = sample(studio, U)
    weights = look(studio, direction)[1] / pdf
    normals = toward(*np.mgrid[0:1:0.1, 0:1.01:0.125].reshape(2, -1))
    shades = np.maximum(normals.T @ direction[:, :20_000], 0) @ weights[:20_000] / (20_000 * math.pi)
    assert 0.15 < shades.min() < 0.3 and 0.9 < shades.max() < 1.25
    assert weights.std() < 0.5 * weights.mean()
