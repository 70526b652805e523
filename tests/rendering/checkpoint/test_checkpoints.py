import io
import json
import logging
import multiprocessing
import os
import random
import shutil
import signal
import time
import zipfile
from pathlib import Path

import numpy as np
import pytest
from checkpoints import assert_same, garden, stored

import hittable as ht
from hittable.film import tiling
from hittable.film.film import Film
from hittable.images import bands
from hittable.rendering import clock, stopping
from hittable.rendering.checkpoint import checkpoint
from hittable.rendering.executors import threads

SHOT = {"size": (100, 70), "bounces": 3}
VERSION_1 = Path(__file__).with_name("version-1.ckpt")
forks = pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="this system cannot fork")
pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a.ckpt"


@pytest.fixture
def traced(monkeypatch):
    """The size of each unit that is added."""
    sizes, add = [], Film.add
    monkeypatch.setattr(Film, "add", lambda film, unit, sums: (sizes.append(unit.slot_count), add(film, unit, sums)))
    return sizes


def signal_after(monkeypatch, units, number=signal.SIGINT):
    """Signal this process, and drop what is in hand at once, which leaves the pixels with uneven samples."""
    added, add = [], Film.add

    def adding(film, unit, sums):
        add(film, unit, sums)
        added.append(unit)
        if len(added) == units:
            os.kill(os.getpid(), number)
        if len(added) >= units:
            time.sleep(0.05)

    monkeypatch.setattr(Film, "add", adding)
    monkeypatch.setattr(stopping.Stop, "interval", 0.001)
    monkeypatch.setattr("hittable.rendering.stopping._GRACE", 0)


def rewrite(path, header=None, **arrays):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    members["header.json"] = json.dumps(json.loads(members["header.json"]) | (header or {}))
    for name, array in arrays.items():
        np.save(contents := io.BytesIO(), array)
        members[f"{name}.npy"] = contents.getvalue()
    with zipfile.ZipFile(path, "w") as archive:
        for name, contents in members.items():
            archive.writestr(name, contents)


def test_a_rerun_takes_only_the_samples_that_are_missing(path, traced):
    expected = ht.render(garden(), **SHOT, samples=40)
    ht.render(garden(), **SHOT, samples=7, checkpoint=path)
    traced.clear()
    assert_same(ht.render(garden(), **SHOT, samples=40, checkpoint=str(path), threads=1), expected)
    assert_same(ht.render(garden(), **SHOT, samples=40, checkpoint=path), expected)
    assert sum(traced) == 33 * 100 * 70
    with pytest.warns(ht.HittableWarning, match="up to 40 samples a pixel, not just 8"):
        assert_same(ht.render(garden(), **SHOT, samples=8, checkpoint=path), expected)


@forks
@pytest.mark.parametrize("rule", [{"samples": 1500}, {"noise": 0.0002, "samples": 4096}], ids=["plain", "noise"])
def test_twenty_kills_lose_no_sample_and_count_none_twice(tmp_path, path, rule):
    def saving_all_the_time():
        checkpoint._LONGEST_GAP = checkpoint._SHORTEST_GAP = checkpoint._GAP_IN_SAVES = 0
        stopping.Stop.interval, run = 0.001, threads.Worker.run
        threads.Worker.run = lambda *task: (time.sleep(0.01), run(*task))[1]  # or a fast machine would finish
        ht.render(garden(), **SHOT, **rule, checkpoint=path, threads=2)

    expected = ht.render(garden(), **SHOT, **rule, checkpoint=tmp_path / "whole.ckpt")
    chance, totals = random.Random(1), [0]
    for _ in range(20):
        child = multiprocessing.get_context("fork").Process(target=saving_all_the_time)
        child.start()
        while child.is_alive() and (not path.exists() or stored(path)["taken"].sum() == totals[-1]):
            time.sleep(0.001)
        time.sleep(chance.uniform(0, 0.02))
        child.kill()
        child.join()
        assert child.exitcode == -signal.SIGKILL
        totals.append(stored(path)["taken"].sum())
    assert_same(ht.render(garden(), **SHOT, **rule, checkpoint=path), expected)
    resumed, whole = stored(path), stored(tmp_path / "whole.ckpt")
    assert (np.diff(totals) > 0).all() and totals[-1] < whole["taken"].sum()
    assert np.array_equal(resumed["sums"][..., -1], whole["taken"]) and np.array_equal(resumed["taken"], whole["taken"])
    assert sorted(os.listdir(tmp_path)) == ["a.ckpt", "whole.ckpt"]


@pytest.mark.parametrize("before", [{}, {"noise": 0.003}], ids=["plain", "noise"])
def test_ctrl_c_saves_and_other_units_resume(path, monkeypatch, before):
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        signal_after(patch, 5)
        ht.render(garden(), **SHOT, samples=256, **before, checkpoint=path, threads=1)
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    assert len(np.unique(stored(path)["taken"])) > 1
    expected = ht.render(garden(), **SHOT, samples=256)
    monkeypatch.setattr(tiling, "_TILE", 24)
    assert_same(ht.render(garden(), **SHOT, samples=256, checkpoint=path), expected)
    assert (stored(path)["sums"][..., -1] == 256).all()


@forks
def test_sigterm_saves_and_then_ends_the_process(path, monkeypatch):
    ht.render(garden(), **SHOT, samples=1)
    signal_after(monkeypatch, 3, signal.SIGTERM)
    arguments = SHOT | {"samples": 2**20, "checkpoint": path}
    child = multiprocessing.get_context("fork").Process(target=ht.render, args=[garden()], kwargs=arguments)
    child.start()
    child.join()
    assert child.exitcode == -signal.SIGTERM and stored(path)["taken"].max() >= 16


def test_a_noise_target_goes_on_from_plain_samples_and_from_a_looser_target(path):
    ht.render(garden(), **SHOT, samples=20, checkpoint=path)
    ht.render(garden(), **SHOT, noise=0.002, checkpoint=path)
    loose = stored(path)["taken"]
    image = ht.render(garden(), **SHOT, noise=1e-9, samples=2 * loose.max(), checkpoint=path)
    assert loose.min() == 40 < loose.max()
    assert_same(image, ht.render(garden(), **SHOT, samples=2 * loose.max()))


def test_a_time_limit_covers_all_runs(path, monkeypatch, traced):
    monkeypatch.setattr(clock, "perf_counter", lambda: sum(traced) / (100 * 70))  # a second a sample
    for limit, samples in [(10.5, 10), (10.5, 10), (25.5, 25)]:
        image = ht.render(garden(), **SHOT, time_limit=limit, checkpoint=path)
        assert (stored(path)["taken"] == samples).all() and stored(path)["header"]["seconds"] == pytest.approx(samples)
    assert_same(image, ht.render(garden(), **SHOT, samples=25))


def test_catchers_passes_and_denoising_resume(path):
    scene, shot = garden(ht.ShadowCatcher()), SHOT | {"transparent": True}
    ht.render(scene, **shot, samples=3, checkpoint=path)
    shot |= {"samples": 8, "denoise": True, "passes": ["albedo", "object_id"]}
    resumed, expected = ht.render(scene, **shot, checkpoint=path), ht.render(scene, **shot)
    assert_same(resumed, expected)
    assert np.array_equal(resumed["albedo"], expected["albedo"])
    assert np.array_equal(resumed.mask("ball"), expected.mask("ball"))


def test_each_frame_has_its_checkpoint(tmp_path, traced):
    scenes = [garden(), garden(ht.Lambertian(0.1))]
    list(ht.render_frames(scenes[:1], **SHOT, samples=4, checkpoint=tmp_path / "f.ckpt"))
    images = list(ht.render_frames(scenes, **SHOT, samples=4, checkpoint=tmp_path / "f.ckpt"))
    assert sorted(os.listdir(tmp_path)) == ["f-0000.ckpt", "f-0001.ckpt"] and sum(traced) == 2 * 4 * 100 * 70
    for image, scene in zip(images, scenes, strict=True):
        assert_same(image, ht.render(scene, **SHOT, samples=4))


def assert_refused(path, cause, scene=None, **settings):
    before = path.read_bytes()
    with pytest.raises(ht.HittableError, match=f"a.ckpt: cannot resume: .*{cause}"):
        ht.render(scene or garden(), **SHOT | {"samples": 2} | settings, checkpoint=path)
    assert path.read_bytes() == before


def test_another_renders_is_refused_and_left(path):
    ht.render(garden(), **SHOT, samples=1, checkpoint=path)
    assert_refused(path, "another scene", garden(ht.Lambertian(0.1)))
    others = {"size": (70, 100), "bounces": 4, "integrator": "ao", "seed": 1, "filter": "box", "clamp": 5}
    for name, value in (others | {"ao_distance": 2, "transparent": True}).items():
        assert_refused(path, f"made with {name}=", **{name: value})
    rewrite(path, {"version": 3})
    assert_refused(path, "version 3, which needs a newer hittable")


def test_a_damaged_one_is_refused_and_left(path):
    shot = SHOT | {"size": (3, 2), "samples": 2}
    expected, sound, chance = ht.render(garden(), **shot, checkpoint=path), path.read_bytes(), random.Random(2)
    for contents in [b"", b"notes", sound[:-30], sound[: len(sound) // 2]]:
        path.write_bytes(contents)
        assert_refused(path, "damaged", **shot)
    refusals = 0
    for _ in range(200):
        flipped = bytearray(sound)
        flipped[chance.randrange(len(sound))] ^= 1 << chance.randrange(8)
        path.write_bytes(flipped)
        try:
            assert_same(ht.render(garden(), **shot, checkpoint=path), expected)  # a date in the archive, say
        except ht.HittableError:
            refusals += 1
        assert path.read_bytes() == flipped
    assert refusals > 100
    for arrays in [{"taken": np.ones((2, 3), np.int32)}, {"sums": np.zeros((3, 2, 5))}, {"taken": np.array([{}])}]:
        path.write_bytes(sound)
        rewrite(path, **arrays)
        assert_refused(path, "damaged", **shot)


def test_a_bad_path_is_refused_before_any_sample(tmp_path, traced):
    for place, cause in [(tmp_path / "no/a.ckpt", "no folder"), (tmp_path, "is a folder"), (3, "checkpoint must be")]:
        with pytest.raises(ht.HittableError, match=cause):
            ht.render(garden(), checkpoint=place)
    assert not traced


def test_a_full_disk_keeps_the_earlier_checkpoint_and_output_and_the_image(tmp_path, path):
    resource, output = pytest.importorskip("resource"), tmp_path / "a.exr"
    ht.render(garden(), **SHOT, samples=2, checkpoint=path).save(output)
    before, limits = [path.read_bytes(), output.read_bytes()], resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, limits[1]))
    try:
        with pytest.warns(ht.HittableWarning, match="a.ckpt: cannot write"):
            image = ht.render(garden(), **SHOT, samples=9, checkpoint=path)
        with pytest.raises(ht.HittableError, match=r"a\.exr: cannot write"):
            image.save(output)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert [path.read_bytes(), output.read_bytes()] == before and len(os.listdir(tmp_path)) == 2
    assert_same(ht.render(garden(), **SHOT, samples=9, checkpoint=path), image)


def furnace():
    """Every kind of content, showing 0.5 whatever the sampler. version-1.ckpt is of this scene: change nothing."""
    black = {"albedo": 0, "emission": 0.5, "two_sided": True}
    bare, mapped = ht.Lambertian(**black), ht.Lambertian(**black | {"albedo": ht.Bitmap(np.zeros((2, 2, 3), np.uint8))})
    mesh = ht.Mesh([(0, 0, 0), (1, 0, 0), (0, 1, 0)], [(0, 1, 2)], material=mapped)
    solid = (ht.Box((-1, -1, -1), (0, 0, 0)) - ht.Sphere(radius=0.5)).clipped((0, -0.25, 0), (0, 1, 0))
    world = ht.Group([mesh.translated((0, 0, 1)), solid, ht.Sphere([(1, 1, 0), (-1, 1, 0)], 0.25)], material=bare)
    sky = ht.Environment(np.full((2, 4, 3), 0.5))
    return ht.Scene(world, ht.Camera((0, 0, 5), (0, 0, 0)), sky, ht.PointLight((0, 4, 0), 1))


def test_a_version_1_file_resumes(path, traced, caplog):
    """Its top two rows hold 8 samples, and the others 4. Those are taken again, to check them."""
    shutil.copy(VERSION_1, path)
    with caplog.at_level(logging.INFO, "hittable"):
        image = ht.render(furnace(), size=(8, 6), samples=16, bounces=0, checkpoint=path)
    assert "holds 4 to 8 samples a pixel" in caplog.text and sum(traced) == 8 * 6 * 16
    assert image.rgb == pytest.approx(0.5, rel=1e-6) and (stored(path)["sums"][..., -1] == 16).all()


@pytest.mark.parametrize(("first", "last"), [(0, 10**6), (2**30 - 1000, 2**30)])
def test_a_million_samples_and_the_last_of_all_keep_their_precision(path, first, last):
    """Summed in float32, a million times 0.1 is off by 1%."""
    shot, value = {"size": (2, 1), "checkpoint": path}, float(np.float32(0.1))
    scene = ht.Scene(None, ht.Camera((0, 0, 1), (0, 0, 0)), 0.1)
    ht.render(scene, **shot, samples=1)
    rewrite(path, sums=stored(path)["sums"] * first, taken=np.full((1, 2), first, np.int32))
    assert (ht.render(scene, **shot, samples=last).rgb == value).all()
    np.testing.assert_allclose(stored(path)["sums"][0], [[value * last] * 3 + [last, last]] * 2, rtol=1e-14)


def test_a_million_samples_converge_on_the_share_that_a_disk_covers():
    camera = ht.OrthographicCamera((0, 0, 1), (0, 0, 0), height=2)
    scene = ht.Scene(ht.Disk((0, 0, 0), (0, 0, 1), 1), camera, 1)
    alpha = ht.render(scene, size=(1, 1), samples=2**20, filter="box", bounces=0).alpha
    assert alpha == pytest.approx(np.pi / 4, abs=1e-4)


@pytest.mark.parametrize("suffix", [".png", ".jpg", ".hdr"])
def test_working_in_bands_changes_nothing(tmp_path, monkeypatch, suffix):
    files = []
    for pixels in (2**20, 900):
        monkeypatch.setattr(bands, "_PIXELS", pixels)
        image = ht.render(garden(ht.ShadowCatcher()), **SHOT, samples=2, transparent=True)
        image.save(tmp_path / f"a{suffix}", exposure=1)
        files.append((tmp_path / f"a{suffix}").read_bytes())
    assert files[0] == files[1]
