"""The film, the sampler, the arguments, and classes that misbehave."""

import math
import multiprocessing
import signal
import threading
import warnings

import numpy as np
import pytest
from measurements import probe
from meshes import ball
from scipy import stats

import hittable as ht
from hittable.kernel import Vec3


def busy_scene():
    beads = ht.Sphere(np.random.default_rng(0).uniform(-2, 2, (100, 3)), 0.2, material=ht.Dielectric())
    return ht.Scene([ht.Plane((0, -2, 0)), ball(2), beads, ht.Sphere((0, 4, 0), material=ht.Emissive(9))])


def test_the_seed_and_not_the_threads_decides_every_bit():
    scene = busy_scene()
    one, *others = (ht.render(scene, size=(100, 70), samples=40, seed=5, threads=k).rgb for k in (1, 2, 7))
    assert all(np.array_equal(one, other) for other in others)
    for seed in (6, 5 + 2**32):
        assert not np.array_equal(one, ht.render(scene, size=(100, 70), samples=40, seed=seed).rgb)


def test_an_empty_scene_shows_its_background():
    image = ht.render(ht.Scene(background=(0.1, 0.2, 0.3)), size=(5, 3), samples=2)
    assert image.rgb.dtype == np.float32 and image.rgb == pytest.approx(np.tile((0.1, 0.2, 0.3), (3, 5, 1)))
    assert not image.alpha.any()


def test_the_top_row_is_first_and_alpha_is_coverage():
    corner = ht.Quad((-9, 0.5, 0), (8, 0, 0), (0, 9, 0), material=ht.Emissive(1))
    image = ht.render(ht.Scene(corner, probe((0, 0, 1), (0, 0, 0), 2)), size=(4, 2), samples=64, filter="box")
    assert image.alpha.tolist() == image.rgb[..., 0].tolist() == [[0.5, 0, 0, 0], [0, 0, 0, 0]]


def test_a_camera_may_look_straight_down():
    scene = ht.Scene(ht.Sphere((1, 0, 0), 0.9, material=ht.Emissive(1)), ht.Camera((0, 9, 0), fov=20))
    alpha = ht.render(scene, size=(8, 8), samples=4, filter="box").alpha
    assert alpha[:, 4:].any() and not alpha[:, :4].any()


def test_a_bare_hittable_is_framed_even_in_a_tall_image():
    alpha = ht.render(ht.Box((100, 100, 100), (109, 101, 101)), size=(30, 60), samples=4).alpha
    assert alpha.any(axis=0).mean() > 0.7 and not alpha[:, [0, -1]].any()


@pytest.mark.parametrize(
    ("name", "beyond"), [("box", 0), ("tent", 0.125), ("gaussian", stats.norm.sf(1))], ids=["box", "tent", "gaussian"]
)
def test_a_filter_reaches_across_an_edge_by_its_tail(name, beyond):
    half = ht.Quad((0, -9, 0), (9, 0, 0), (0, 18, 0), material=ht.Emissive(1))
    rgb = ht.render(ht.Scene(half, probe((0, 0, 1), (0, 0, 0), 8)), size=(2, 8), samples=4096, filter=name).rgb
    assert rgb[..., 0].mean(axis=0) == pytest.approx([beyond, 1 - beyond], abs=1e-3)


def test_depth_of_field_blurs_an_edge_over_the_lens():
    """From twice the focus distance, the lens covers a disc of its own size."""
    half = ht.Quad((0.25, -9, -2), (9, 0, 0), (0, 18, 0), material=ht.Emissive(1))
    scene = ht.Scene(half, ht.Camera((0, 0, 2), fov=0.001, aperture=1))
    segment = (math.acos(0.5) - 0.5 * math.sqrt(0.75)) / math.pi
    assert ht.render(scene, size=(4, 4), samples=4096).rgb.mean() == pytest.approx(segment, abs=1e-3)


class Cell(ht.Material):
    """Passes the paths whose u lies in a box."""

    low: ht.Vector
    high: ht.Vector

    def scatter(self, ray, hit, u):
        return ht.Scatter(
            hit.normal, 1.0 if all(a <= k < b for a, k, b in zip(self.low, u, self.high, strict=True)) else 0.0
        )


def share_in(low, high, samples):
    scene = ht.Scene(ht.Plane(material=Cell(low, high)), probe((0, 1, 0), (0, 0, 0)), background=1)
    return ht.render(scene, size=(24, 24), samples=samples).rgb[..., 0]


@pytest.mark.parametrize(
    ("low", "high"),
    [((3 / 8, 5 / 8, 0), (4 / 8, 6 / 8, 1)), ((0.5, 7 / 32, 0), (1, 8 / 32, 1)), ((0, 0, 9 / 64), (1, 1, 10 / 64))],
)
def test_64_samples_put_exactly_one_in_each_cell(low, high):
    assert share_in(low, high, 64) == pytest.approx(1 / 64)


def test_any_box_gets_its_volume():
    shares = share_in((0.1, 0.27, 0.6), (0.43, 0.9, 0.95), 37)
    assert abs(shares.mean() - 0.33 * 0.63 * 0.35) < 4 * shares.std() / 24


class _BadShape(ht.Sphere):
    def intersect(self, ray, t_min, t_max):
        return math.nan if ray.origin.x > 0 else super().intersect(ray, t_min, t_max)


class _BadNormal(ht.Sphere):
    def normal_at(self, point):
        return super().normal_at(point) * (math.nan if point.x > 0 else math.sqrt(-point.x))


class _BadMaterial(ht.Material):
    def scatter(self, ray, hit, u):
        return ht.Scatter(hit.normal, math.nan if u.x < 0.5 else 1.0)


class _BadTexture(ht.Texture):
    def value_at(self, hit):
        return math.inf if hit.point.x > 0 else 1.0


class _BadCamera(ht.OrthographicCamera):
    def ray_through(self, x, y, aspect, u):
        return ht.Ray(self.position, Vec3(0, 0, -1) * (math.nan if u.x < 0.5 else math.sqrt(u.x - 0.5)))


class _BadBackground(ht.Background):
    def radiance(self, direction):
        return math.nan if direction.x > 0 and direction.z > 0 else 1.0


@pytest.mark.parametrize(
    ("name", "changes"),
    [
        ("_BadShape", {"world": _BadShape(material=ht.Metal(1))}),
        ("_BadNormal", {"world": _BadNormal(color=1)}),
        ("_BadMaterial", {"world": ht.Sphere(material=_BadMaterial())}),
        ("_BadTexture", {"world": ht.Sphere(color=_BadTexture())}),
        ("_BadCamera", {"camera": _BadCamera((0, 0, 5))}),
        ("_BadBackground", {"background": _BadBackground()}),
    ],
)
def test_nan_is_dropped_with_one_warning_that_names_the_class(name, changes):
    usual = {"world": ht.Sphere(color=1), "camera": probe((0, 0, 5), (0, 0, 0), 1), "background": 1}
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        rgb = ht.render(ht.Scene(**usual | changes), size=(1, 1), samples=256).rgb
    assert [(str(each.message).split()[0], each.category, each.filename) for each in caught] == [
        (name, ht.HittableWarning, __file__)
    ]
    assert rgb == pytest.approx(1)


def test_an_argument_overrides_the_scenes_setting():
    scene = ht.Scene(background=1)
    scene.settings = {"size": (3, 2), "samples": 1}
    assert ht.render(scene).rgb.shape == (2, 3, 3) and ht.render(scene, size=(1, 4)).rgb.shape == (4, 1, 3)
    scene.settings = {"sample": 1}
    with pytest.raises(ht.HittableError, match="did you mean 'samples'"):
        ht.render(scene)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"clamp": 0}, "clamp must be a number above 0"),
        ({"ao_distance": math.nan}, "ao_distance"),
        ({"progress": 1}, "progress"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(ValueError, match=message):
        ht.render(ht.Sphere(), **arguments)


def test_it_prints_nothing_but_on_a_terminal(capfd):
    ht.render(ht.Sphere(), size=(4, 4), samples=1)
    assert capfd.readouterr() == ("", "")


def test_the_bar_shows_the_time_left(capfd, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    ht.render(ht.Sphere(), size=(4, 4), samples=1, progress=True)
    assert "left" in capfd.readouterr().err


def test_ctrl_c_stops_the_threads():
    scene = busy_scene()
    ht.render(scene, samples=1)
    before, timer = threading.active_count(), threading.Timer(0.5, signal.raise_signal, [signal.SIGINT])
    with pytest.raises(KeyboardInterrupt):
        timer.start()
        ht.render(scene, samples=2**30)
    timer.join()
    assert threading.active_count() == before


def small_image():
    return ht.render(busy_scene(), size=(16, 16), samples=4).rgb


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="this system cannot fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_process_renders_the_same():
    expected, context = small_image(), multiprocessing.get_context("fork")
    results = context.SimpleQueue()
    child = context.Process(target=lambda: results.put(small_image()))
    child.start()
    child.join()
    assert child.exitcode == 0 and np.array_equal(results.get(), expected)
