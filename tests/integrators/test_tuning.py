"""Path guiding and the choice of lights lower the noise, and leave the image as it is."""

import math

import numpy as np
import pytest

import hittable as ht
from hittable.compiler.intrinsics.memory import allocated
from hittable.integrators.tuning import rounds
from hittable.wavefront.guiding import SOURCE, Guide
from hittable.wavefront.lights.direct_lighting import DirectLighting

LARGE = {"size": (192, 192), "filter": "box"}
INSIDE = ht.Camera((0, 0.2, 0), (0.2, -1, 0.1), fov=80)


def untuned(scene, **settings):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(rounds.TunedRounds, "_tuned", lambda *_: None)
        return ht.render(scene, **settings).rgb


def error(image, expected):
    return np.mean(np.square(image / expected - 1.0))


def integrating_sphere(scale=1.0, offset=0.0):
    """A narrow beam lights a spot overhead. The rest has radiance flux x albedo**2 / (1 - albedo) / (4 pi**2 r**2)."""
    beam = ht.SpotLight((offset, 0, 0), (0, 1, 0), 1000 * scale**2, angle=12, inner_angle=12)
    flux = 1000 * math.tau * (1 - math.cos(math.radians(6)))
    camera = ht.Camera((offset, 0.2 * scale, 0), (offset + 0.2 * scale, -scale, 0.1 * scale), fov=80)
    scene = ht.Scene(ht.Sphere((offset, 0, 0), scale, color=0.5), camera, lights=beam)
    return scene, flux * 0.5 / (4 * math.pi**2)


@pytest.mark.parametrize(("scale", "offset"), [(1.0, 0.0), (1e-4, 0.0), (1e4, 1e9)])
def test_paths_are_guided_to_a_bright_spot(scale, offset):
    scene, expected = integrating_sphere(scale, offset)
    image = ht.render(scene, samples=8, **LARGE).rgb
    assert image.mean() == pytest.approx(expected, rel=0.01)
    assert error(image, expected) < 0.1 * error(untuned(scene, samples=8, **LARGE), expected)


@pytest.mark.parametrize("sky", [1.0, ht.Environment(np.ones((4, 8, 3)))], ids=["not sampled", "sampled"])
def test_paths_are_guided_to_a_window(sky):
    """A hole takes 1% of a sphere's area, and is that share of what each point inside sees."""
    shell = (ht.Sphere(radius=1.0001, color=0.5) - ht.Sphere(color=0.5)).clipped((0, 0.98, 0), (0, 1, 0))
    scene, expected = ht.Scene(shell, INSIDE, sky), 0.5 * 0.01 / (1 - 0.5 * 0.99)
    image = ht.render(scene, samples=8, **LARGE).rgb
    assert image.mean() == pytest.approx(expected, rel=0.01)
    assert error(image, expected) < 0.2 * error(untuned(scene, samples=8, **LARGE), expected)


def test_a_small_image_is_guided_once_it_has_many_samples():
    scene, expected = integrating_sphere()
    settings = {"size": (64, 64), "filter": "box"}
    assert np.array_equal(ht.render(scene, samples=256, **settings).rgb, untuned(scene, samples=256, **settings))
    later = 2 * ht.render(scene, samples=512, **settings).rgb - ht.render(scene, samples=256, **settings).rgb
    assert error(later, expected) < 0.1 * error(untuned(scene, samples=256, **settings), expected)


def test_threads_and_a_checkpoint_change_no_bit_of_a_guided_image(tmp_path):
    scene = integrating_sphere()[0]
    whole = ht.render(scene, samples=4, threads=1, **LARGE).rgb
    assert np.array_equal(ht.render(scene, samples=4, threads=3, **LARGE).rgb, whole)
    ht.render(scene, samples=1, checkpoint=tmp_path / "a.ckpt", **LARGE)
    np.testing.assert_allclose(ht.render(scene, samples=4, checkpoint=tmp_path / "a.ckpt", **LARGE).rgb, whole, 1e-6)


def test_an_evenly_lit_room_is_not_guided():
    scene = ht.Scene(ht.Sphere(material=ht.Lambertian(0.5, emission=1, two_sided=True)), INSIDE)
    assert np.array_equal(ht.render(scene, samples=1, **LARGE).rgb, untuned(scene, samples=1, **LARGE))


@pytest.mark.parametrize(
    "material",
    [ht.Lambertian(1), ht.Plastic(1), ht.Dielectric(), ht.Principled(1, metallic=1, roughness=0.4)],
    ids=lambda material: type(material).__name__,
)
def test_a_wrong_guide_leaves_a_furnace_as_it_is(material, monkeypatch):
    """A lossless ball is invisible in an enclosure that emits 1 with an albedo of a half, and so reads 2."""
    sources = np.zeros(3, SOURCE)
    sources["center"], sources["radius_squared"] = [(0, 2, 1), (0, 0, 0.9), (1, -1, 2)], [0.01, 0.5, 4]
    sources["axis"], sources["beam"], sources["brightness"] = (0, -1, 0), 1, [300, 3, 1]
    monkeypatch.setattr(rounds, "has_fireflies", lambda _: True)
    monkeypatch.setattr(rounds, "fit_guide", lambda _: Guide(allocated(sources, SOURCE), 3))
    walls = ht.Sphere(radius=3, material=ht.Lambertian(0.5, emission=1, two_sided=True))
    scene = ht.Scene([walls, ht.Sphere(material=material)], ht.OrthographicCamera((0, 0, 2), height=1.4))
    image = ht.render(scene, samples=8, **LARGE).rgb
    assert image.mean() == pytest.approx(2.0, rel=0.005)
    assert not np.array_equal(image, untuned(scene, samples=8, **LARGE))


FLOOR = ht.Quad((-50, 0, 50), (100, 0, 0), (0, 0, -100), color=0.5)
DOWN = ht.OrthographicCamera((0, 0.5, 0), (0, 0, 0), up=(0, 0, -1), height=1e-3)


@pytest.mark.parametrize("has_roof", [False, True])
def test_lights_are_chosen_by_what_they_bring(has_roof):
    """The sun outshines the lamp, unless a roof hides it."""
    roof = [ht.Disk((0, 2, 0), (0, -1, 0), 1, color=0.0)] * has_roof
    lights = [ht.SunLight((0, -1, 0), 10, angle=0), ht.PointLight((0, 1, 0), 0.1)]
    scene, expected = ht.Scene([FLOOR, *roof], DOWN, 0.0, lights), 0.5 / math.pi * (0.1 + 10 * (not has_roof))
    image = ht.render(scene, samples=1, **LARGE).rgb
    assert image.mean() == pytest.approx(expected, rel=0.005)
    assert error(image, expected) < 0.15 * error(untuned(scene, samples=1, **LARGE), expected)


def test_a_glossy_surface_chooses_the_light_that_it_reflects(monkeypatch):
    metal = ht.Conductor(roughness=0.3, ior=0, extinction=1)
    places = [(2 * math.sin(angle), 2 * math.cos(angle), 0) for angle in np.radians([-60, -30, 0, 30, 60])]
    lamps = [ht.Sphere(place, 0.1, material=ht.Emissive(100)) for place in places]
    scene = ht.Scene([FLOOR.with_material(metal), *lamps], DOWN, 0.0)
    # Head-on, GGX reflects D G1 / 4 of each direction's radiance. These are even steps over each lamp's disc.
    alpha, rim, steps = 0.09, math.sqrt(1 - 0.05**2), (np.arange(64) + 0.5) / 64
    along, around, tilt = np.meshgrid(1 - steps * (1 - rim), steps * math.tau, np.radians([-60, -30, 0, 30, 60]))
    cosine = along * np.cos(tilt) + np.sqrt(1 - along**2) * np.cos(around) * np.sin(tilt)
    ndf = alpha**2 / (math.pi * ((1 + cosine) / 2 * (alpha**2 - 1) + 1) ** 2)
    g1 = 2 * cosine / (cosine + np.sqrt(alpha**2 + (1 - alpha**2) * cosine**2))
    expected = 100 * 5 * math.tau * (1 - rim) * np.mean(ndf * g1 / 4)
    image = ht.render(scene, samples=1, **LARGE).rgb
    assert image.mean() == pytest.approx(expected, rel=0.01)
    monkeypatch.setattr(DirectLighting, "with_gloss", lambda lighting, _: lighting)
    assert error(image, expected) < 0.25 * error(ht.render(scene, samples=1, **LARGE).rgb, expected)


def test_a_gpu_is_guided_too(gpu, monkeypatch):
    for name, value in {"_LARGE_IMAGE": 0, "_FEW_PATHS": 256, "_MANY_PATHS": 2048}.items():
        monkeypatch.setattr(rounds, name, value)
    beam = ht.SpotLight((0, 0, 0), (0, 1, 0), 100, angle=40, inner_angle=40)
    scene, settings = (
        ht.Scene(ht.Sphere(color=0.5), INSIDE, lights=beam),
        {"size": (16, 16), "samples": 4, "bounces": 2},
    )
    expected = 100 * math.tau * (1 - math.cos(math.radians(20))) * 0.25 / (4 * math.pi**2)
    image = ht.render(scene, device="cuda", **settings).rgb
    assert image.mean() == pytest.approx(expected, rel=0.08)
    assert error(image, expected) < 0.3 * error(untuned(scene, **settings), expected)
