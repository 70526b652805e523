"""`noise`, `time_limit` and `denoise`."""

import itertools
import sys

import numpy as np
import pytest
from measurements import probe

import hittable as ht
from hittable.rendering import clock
from hittable.rendering.render_job import RenderJob
from hittable.rendering.settings import Settings, settings_for
from hittable.rendering.stopping import Stop


class _Speckle(ht.Material):
    """Under a white sky it is 0.25 on average. Its noise is uniform within `spread`, and gains nothing by strata."""

    spread: float

    def scatter(self, ray, hit, u):
        return ht.Scatter(hit.normal, 0.25 + self.spread * (2 * ((u.x + u.y + u.z) * 4099.0 % 1.0) - 1))


def speckled(*spreads):
    """Bands of 16 columns, and then the background."""
    bands = [ht.Quad((k - 2, -9, 0), (1, 0, 0), (0, 18, 0), material=_Speckle(s)) for k, s in enumerate(spreads)]
    return ht.Scene(bands, probe((0, 0, 1), (0, 0, 0), 2), 1)


SHOT = {"size": (64, 32), "filter": "box"}


def counts(scene, **settings):
    return RenderJob().update(scene, Settings(**SHOT | settings)).run(Stop()).counts


def srgb(linear):
    return 1.055 * np.maximum(linear, 0.004) ** (1 / 2.4) - 0.055


@pytest.mark.parametrize("noise", [0.01, 0.003])
def test_the_objects_error_is_the_target(noise):
    rgb = ht.render(speckled(0.25, 0.1), **SHOT, noise=noise).rgb
    assert np.sqrt(np.mean((srgb(rgb[:, :32]) - srgb(0.25)) ** 2)) == pytest.approx(noise, rel=0.15)
    assert rgb[:, :32].mean() == pytest.approx(0.25, abs=0.1 * noise) and (rgb[:, 32:] == 1).all()


def test_samples_go_by_the_noise_and_stop_at_the_most():
    """The least total error has samples in proportion to each part's standard deviation."""
    taken = counts(speckled(0.25, 0.0625), noise=0.004, samples=4096)
    assert taken[:, :12].mean() / taken[:, 20:28].mean() == pytest.approx(4, rel=0.25)
    assert (taken[:, 40:] == 16).all()
    assert (counts(speckled(0.25), noise=0.001, samples=100)[:, :16] == 100).all()


def test_a_target_out_of_reach_gives_the_plain_image():
    scene = ht.Scene([ht.Sphere(), ht.Plane((0, -1, 0))])
    plain, adaptive = (ht.render(scene, size=(13, 7), samples=50, noise=noise).rgb for noise in (0, 1e-9))
    assert adaptive == pytest.approx(plain, rel=1e-6)


@pytest.mark.parametrize("denoise", [False, True])
def test_the_threads_do_not_change_a_bit(denoise):
    scene = ht.Scene([ht.Sphere(material=ht.Dielectric()), ht.Plane((0, -1, 0), material=ht.ShadowCatcher())])
    one, *others = (
        ht.render(scene, size=(101, 70), noise=0.02, threads=k, transparent=True, denoise=denoise) for k in (1, 2, 7)
    )
    assert all(np.array_equal(one.rgb, other.rgb) and np.array_equal(one.alpha, other.alpha) for other in others)


@pytest.fixture
def slow_clock(monkeypatch):
    """Time passes only as samples are taken: a second for each of every pixel's."""
    from hittable.film.film import Film

    seconds, add = [0.0], Film.add

    def timed_add(film, unit, sums):
        seconds[0] += unit.slot_count / film.counts.size
        add(film, unit, sums)

    monkeypatch.setattr(Film, "add", timed_add)
    monkeypatch.setattr(clock, "perf_counter", lambda: seconds[0])


@pytest.mark.parametrize(("limit", "samples", "taken"), [(37.5, 2**30, 37), (0.01, 2**30, 1), (37.5, 20, 20)])
def test_a_time_limit_gives_the_image_of_as_many_samples_as_fit(slow_clock, limit, samples, taken):
    scene, shot = speckled(0.25, 0.25, 0.25), {"size": (140, 70)}
    rgb = ht.render(scene, **shot, time_limit=limit, samples=samples).rgb
    assert rgb == pytest.approx(ht.render(scene, **shot, samples=taken).rgb, rel=1e-6)


@pytest.mark.parametrize("limit", [3.5, 100])
def test_a_time_limit_cuts_a_noise_target_short(slow_clock, limit):
    assert 0.85 * limit < counts(speckled(0.25), noise=1e-5, samples=2**30, time_limit=limit).mean() <= limit


def test_the_real_clock_ends_a_render():
    assert ht.render(speckled(0.25), **SHOT, time_limit=0.05).rgb[:, :16].mean() == pytest.approx(0.25, abs=0.03)


@pytest.mark.parametrize(
    ("in_file", "given", "samples"),
    [
        ({"samples": 8}, {"noise": 0.01}, 16384),
        ({"samples": 8}, {"time_limit": 5}, 2**30),
        ({"samples": 8, "noise": 0.01}, {}, 8),
        ({"noise": 0.01}, {"samples": 9}, 9),
        ({"noise": 0.01}, {}, 16384),
        ({"noise": 0.01}, {"noise": 0}, 64),
    ],
)
def test_the_callers_rule_for_stopping_replaces_the_files_samples(in_file, given, samples):
    scene = ht.Scene()
    scene.settings = in_file
    assert settings_for(scene, given).samples == samples


def test_denoising_beats_eight_times_the_samples_and_keeps_bright_light():
    room = ht.Box((-1, -1, -1), (1, 1, 3), color=ht.Checker(0.7, (0.7, 0.2, 0.1), scale=1.01))
    light = ht.Disk((0, 0.99, 0), (0, -1, 0), 0.3, material=ht.Emissive(15))
    scene = ht.Scene(
        [room, light, ht.Sphere((0.2, -0.6, 0), 0.4, material=ht.Metal(0.9))], ht.Camera((0, 0, 2.9), fov=50)
    )
    truth, plain, clean = (
        ht.render(scene, size=(64, 64), bounces=4, samples=samples, seed=samples, denoise=samples == 4).rgb
        for samples in (512, 32, 4)
    )
    assert np.abs(srgb(clean) - srgb(truth)).mean() < np.abs(srgb(plain) - srgb(truth)).mean()
    assert np.sort(clean[..., 0].ravel())[-10] == pytest.approx(15, rel=0.2)


def test_denoising_smooths_a_caught_shadow_and_keeps_the_rest_clear():
    world = [ht.Sphere((0, 2, 0), color=0.5), ht.Plane(material=ht.ShadowCatcher())]
    scene = ht.Scene(world, ht.Camera((0, 4, 9), (0, 1, 0)), 0, ht.SunLight((0, -1, 0), 3, angle=40))
    truth, noisy, clean = (
        ht.render(scene, size=(64, 64), samples=samples, seed=samples, denoise=denoise, transparent=True)
        for samples, denoise in ((256, False), (4, False), (4, True))
    )
    errors = [np.square(image.alpha - truth.alpha)[38:].mean() for image in (clean, noisy)]
    assert errors[0] < errors[1] / 4 and not clean.alpha[:, :6].any() and not clean.rgb[38:].any()


def test_without_the_denoiser_it_says_how_to_install_it_before_rendering(monkeypatch):
    monkeypatch.setitem(sys.modules, "mitsuba_oidn", None)
    with pytest.raises(ht.HittableError, match='pip install "mitsuba-oidn'):
        ht.render(ht.Sphere(), denoise=True, samples=2**30)


@pytest.mark.parametrize(
    ("name", "value"),
    [*itertools.product(["noise", "time_limit"], [-1, np.nan, True, "1"]), ("noise", 2), ("denoise", 1), ("passes", 3)],
)
def test_a_bad_value_is_refused_by_name(name, value):
    with pytest.raises(ht.HittableError, match=name):
        ht.render(ht.Sphere(), **{name: value})
