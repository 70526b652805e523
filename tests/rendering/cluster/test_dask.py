"""A real cluster of two worker processes on loopback."""

import importlib.metadata
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import checkpointed_scenes
import numpy as np
import pytest
from checkpoints import assert_same, garden, stored
from distributed import Client, LocalCluster

import hittable as ht
from hittable.film.film import Film
from hittable.rendering.checkpoint import checkpoint, storage
from hittable.rendering.cluster import connection, executor, frames, payload

SHOT = {"size": (150, 70), "bounces": 3}
STRIPES = """
import functools, math
import hittable as ht
from hittable.kernel import Vec3

DARK = 0.25

def level(x):
    return 1.0 if math.sin(x) > 0 else DARK

class Stripes(ht.Texture):
    width: float = 0.1

    @functools.cached_property
    def rate(self):
        return 1 / self.width

    def value_at(self, hit):
        return Vec3(level(hit.local_point.x * self.rate), 0.5, 0.5)
"""
SCRIPT = """
import os, sys
import numpy as np
from distributed import Client
import hittable as ht
from hittable.kernel import Vec3, length
import stripes

class Ball(ht.Implicit):
    radius: float

    def bounds(self):
        return Vec3(-2, -2, -2), Vec3(2, 2, 2)

    def distance_at(self, point):
        return length(point) - self.radius

ht.Image(np.random.default_rng(0).random((4, 8, 3))).save("map.png")
world = [Ball(1, color=stripes.Stripes()), ht.Plane((0, -1, 0), color=ht.Bitmap("map.png"))]
scene = ht.Scene(world, background=ht.Environment("map.png"))
os.remove("map.png"), os.remove("stripes.py")
with Client(sys.argv[1]) as client:
    np.save("both", [ht.render(scene, size=(40, 30), samples=4, client=each).rgb for each in (None, client)])
"""


@pytest.fixture(scope="module")
def cluster():
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
    with LocalCluster(n_workers=2, threads_per_worker=1, silence_logs=100, **loopback) as cluster:
        yield cluster


@pytest.fixture
def client(cluster):
    with Client(cluster, set_as_default=False) as client:
        client.wait_for_workers(2)
        yield client
        wait_until(lambda: not payloads(cluster))


def test_workers_make_the_same_photon_maps(client):
    world = [ht.Plane(), ht.Sphere((0, 1.5, 0), material=ht.Dielectric())]
    scene = ht.Scene(world, ht.Camera((0, 2, 6), (0, 0, 0)), 0, ht.SunLight())
    assert_same(*(ht.render(scene, samples=20, client=each, **SHOT) for each in (client, None)))


def payloads(cluster):
    return [name for name in [*cluster.scheduler.worker_plugins, *cluster.scheduler.plugins] if "hittable" in name]


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def after_adding(monkeypatch, count, action):
    added, add = [], Film.add

    def adding(film, unit, sums):
        add(film, unit, sums)
        added.append(unit)
        if len(added) == count:
            action()

    monkeypatch.setattr(Film, "add", adding)
    monkeypatch.setattr(executor, "TASK_SECONDS", 0.01)
    monkeypatch.setattr(executor, "TASKS_A_SECOND", 1000)
    return added


@pytest.mark.parametrize("rule", [{"samples": 100}, {"noise": 0.003}, {"samples": 1, "size": (1, 1)}])
def test_the_image_is_the_local_one(client, rule):
    assert_same(ht.render(garden(), **SHOT | rule, client=client), ht.render(garden(), **SHOT | rule))


def test_catchers_passes_and_denoising(client):
    scene = garden(ht.ShadowCatcher())
    shot = SHOT | {"samples": 8, "transparent": True, "denoise": True, "passes": ["albedo", "object_id"]}
    image, expected = ht.render(scene, **shot, client=client), ht.render(scene, **shot)
    assert_same(image, expected)
    np.testing.assert_allclose(image["albedo"], expected["albedo"], rtol=1e-6)
    assert np.array_equal(image.mask("ball"), expected.mask("ball"))


def test_a_time_limit_ends_on_a_whole_sample(client, tmp_path):
    image = ht.render(garden(), **SHOT, time_limit=0.3, client=client, checkpoint=tmp_path / "a.ckpt")
    (samples,) = np.unique(stored(tmp_path / "a.ckpt")["taken"])
    assert_same(image, ht.render(garden(), **SHOT, samples=samples))


def test_results_that_overtake_leave_no_gap_in_a_checkpoint(client, tmp_path, monkeypatch):
    def last_first(self):
        results = []
        while self.pending:
            results += arrived(self)
        return sorted(results, key=lambda result: -result[0].first_sample if result[0] else 0)

    def interrupt():
        signal.raise_signal(signal.SIGINT)

    path, arrived, shot = tmp_path / "a.ckpt", connection.Connection.arrived, SHOT | {"size": (40, 20), "samples": 2000}
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(connection.Connection, "arrived", last_first)
        after_adding(patch, 3, interrupt)
        ht.render(garden(), **shot, client=client, checkpoint=path)
    assert 0 < stored(path)["taken"].max() < 2000
    assert np.array_equal(stored(path)["sums"][..., -1], stored(path)["taken"])
    assert_same(ht.render(garden(), **shot, checkpoint=path), ht.render(garden(), **shot))


def test_a_lost_cluster_leaves_a_checkpoint_for_the_next(cluster, client, tmp_path, monkeypatch):
    shot = SHOT | {"samples": 400, "checkpoint": tmp_path / "a.ckpt"}
    with monkeypatch.context() as patch, Client(cluster, set_as_default=False) as doomed:
        patch.setattr(checkpoint, "_SHORTEST_GAP", 1000)
        after_adding(patch, 3, doomed.close)
        with pytest.raises(ht.HittableError, match="the cluster was lost"):
            ht.render(garden(), **shot, client=doomed)
    assert 0 < stored(tmp_path / "a.ckpt")["taken"].mean() < 400
    assert_same(ht.render(garden(), **shot, client=client), ht.render(garden(), **SHOT, samples=400))


def test_a_result_that_cannot_be_fetched_is_an_error_and_not_a_wait(cluster, client, monkeypatch):
    def hang_up(**_):
        raise ConnectionResetError("the line dropped")

    monkeypatch.setitem(cluster.scheduler.handlers, "gather", hang_up)
    with pytest.raises(ht.HittableError, match=r"the cluster was lost: .*the line dropped"):
        ht.render(garden(), **SHOT, client=client)


def test_classes_and_textures_need_no_shared_disk(cluster, client, tmp_path):
    (tmp_path / "stripes.py").write_text(STRIPES)
    (tmp_path / "script.py").write_text(SCRIPT)
    subprocess.run([sys.executable, "script.py", cluster.scheduler_address], cwd=tmp_path, check=True)
    local, remote = np.load(tmp_path / "both.npy")
    np.testing.assert_allclose(remote, local, rtol=1e-6)


def test_a_classs_nan_is_warned_of_once(client):
    class Broken(ht.Texture):
        def value_at(self, hit):
            return hit.normal * (hit.t / (hit.t - hit.t))

    with pytest.warns(ht.HittableWarning) as caught:
        ht.render(garden(ht.Lambertian(Broken())), **SHOT, samples=64, client=client)
    texts = sorted(str(each.message)[:19] for each in caught)
    assert texts == ["Broken returned NaN", "Broken.value_at div"]


def test_frames_are_the_local_ones_and_a_texture_is_sent_once(client, monkeypatch):
    def scenes():
        scene = garden(ht.Lambertian(ht.Bitmap(np.random.default_rng(0).random((300, 300, 3)))))
        for k in range(6):
            scene.world.add(moons[k])
            yield scene

    def submit(self, task, *rest):
        sizes.append(len(task.args[1]))
        send(self, task, *rest)

    moons = [ht.Sphere(radius=0.2).translated((k / 2 - 1.5, 0.5, 1.5)) for k in range(6)]
    shot, sizes, send = (
        SHOT | {"samples": 4, "passes": ["object_id", "part_id", "material_id"]},
        [],
        connection.Connection.submit,
    )
    monkeypatch.setattr(connection.Connection, "submit", submit)
    images = list(ht.render_frames(scenes(), **shot, client=client))
    for image, expected, moon in zip(images, ht.render_frames(scenes(), **shot), moons, strict=True):
        assert_same(image, expected)
        assert image.mask(moon).any() and np.array_equal(image.mask(moon), expected.mask(moon))
        for items in ("objects", "parts", "materials"):
            assert list(map(repr, getattr(image, items))) == list(map(repr, getattr(expected, items))) != []
        assert image.parts[-1] is moon.child
    assert len(sizes) == 6 and max(sizes) < 10_000


def test_a_frames_materials_include_the_row_that_a_cut_shows(client):
    solid = ht.Sphere([(0, 0, 0), (5, 0, 0)], color=[(0, 1, 0), (0, 0, 1)]) - ht.Sphere((0, 0, 1))
    scene = ht.Scene(solid, ht.Camera((0, 0, 5)))
    (image,) = ht.render_frames([scene], size=(1, 1), samples=1, passes=["material_id"], client=client)
    assert image.materials[image["material_id"].item()].albedo == (0, 1, 0)


def test_frames_see_a_global_that_changes(client):
    def scenes():
        for scope["DARK"] in (0.25, 0.75):
            yield scene

    exec(STRIPES, scope := {"__name__": "notebook"})
    scene = garden(ht.Lambertian(scope["Stripes"]()))
    local, remote = (list(ht.render_frames(scenes(), **SHOT, samples=2, client=each)) for each in (None, client))
    assert remote[0].rgb.mean() < remote[1].rgb.mean()
    assert_same(remote[1], local[1])


def test_long_frames_send_their_checkpoints_back(client, tmp_path, monkeypatch):
    saves, save = [], storage.CheckpointFile.save
    monkeypatch.setattr(storage.CheckpointFile, "save", lambda *both: (saves.append(1), save(*both)))
    monkeypatch.setattr(frames, "_TIME_SLICE", 0.03)
    shot = SHOT | {"checkpoint": tmp_path / "f.ckpt"}
    list(ht.render_frames([garden()], **shot, samples=3))
    (image,) = ht.render_frames([garden()], **shot, samples=512, client=client)
    assert len(saves) > 1 and (stored(tmp_path / "f-0000.ckpt")["sums"][..., -1] == 512).all()
    assert_same(image, ht.render(garden(), **SHOT, samples=512))


def test_frames_and_their_checkpoints_know_an_attribute_that_changes(client, tmp_path):
    def scenes(*levels):
        for scope["ARGS"].dark in levels:
            yield scene

    source = STRIPES.replace("DARK = 0.25", "import argparse; ARGS = argparse.Namespace()").replace("DARK", "ARGS.dark")
    exec(source, scope := {"__name__": "notebook"})
    scene, shot = garden(ht.Lambertian(scope["Stripes"]())), SHOT | {"checkpoint": tmp_path / "f.ckpt"}
    for samples, each in enumerate((client, None, client), 1):
        images = list(ht.render_frames(scenes(0.25, 0.75), **shot, samples=samples, client=each))
    assert_same(images[1], ht.render(scene, **SHOT, samples=3))
    with pytest.raises(ht.HittableError, match=r"f-0000\.ckpt: cannot resume: .* another value of ARGS\.dark"):
        list(ht.render_frames(scenes(0.5), **shot, samples=4, client=client))


def test_workers_keep_the_derived_values_that_they_are_sent(client):
    class Here(ht.Texture):
        @ht.derived
        def level(self):
            return float(os.getpid() == pid)

        def value_at(self, hit):
            return self.level

    pid, scene = os.getpid(), ht.Scene(ht.Sphere(radius=9, material=ht.Emissive(Here())), ht.Camera((0, 0, 10)))
    for _ in range(3):
        assert (ht.render(scene, size=(2, 2), samples=1, bounces=0, client=client).rgb == 1).all()


def test_a_frame_does_not_set_back_what_another_render_saved_meanwhile(client, tmp_path):
    def scenes():
        yield garden()
        ht.render(garden(), **SHOT, samples=9, checkpoint=tmp_path / "f-0000.ckpt")

    with pytest.raises(ht.HittableError, match=r"f-0000\.ckpt: another render has changed it"):
        list(ht.render_frames(scenes(), **SHOT, samples=2, checkpoint=tmp_path / "f.ckpt", client=client))
    assert (stored(tmp_path / "f-0000.ckpt")["taken"] == 9).all()


@pytest.mark.parametrize("is_frame", [False, True])
def test_another_releases_checkpoints_are_checked(client, tmp_path, is_frame):
    def resumed(name, scene, **shot):
        shutil.copy(Path(__file__).parents[1] / "checkpoint" / name, tmp_path / "f-0000.ckpt")
        if is_frame:
            return [*ht.render_frames([scene], **shot, samples=16, checkpoint=tmp_path / "f.ckpt", client=client)][-1]
        return ht.render(scene, **shot, samples=16, checkpoint=tmp_path / "f-0000.ckpt", client=client)

    if sys.version_info[:2] == (3, 11):  # whose bytecode the file has a digest of
        image = resumed("version-1-users.ckpt", checkpointed_scenes.scene(), **checkpointed_scenes.SHOT)
        assert image.rgb == pytest.approx(0.5) and os.listdir(tmp_path) == ["f-0000.ckpt"]
    with pytest.warns(ht.HittableWarning, match="the render starts again"):
        image = resumed("version-1-pane.ckpt", checkpointed_scenes.under_a_pane(), size=(8, 6))
    assert_same(image, ht.render(checkpointed_scenes.under_a_pane(), size=(8, 6), samples=16))
    assert [stored(tmp_path / name)["taken"].min() for name in ("f-0000.ckpt", "f-0000.ckpt.old")] == [16, 4]


@pytest.mark.parametrize("is_late", [False, True])
def test_a_worker_of_another_version_is_an_error(client, tmp_path, monkeypatch, is_late):
    (tmp_path / "hittable-0.0.1.dist-info").mkdir()
    (tmp_path / "hittable-0.0.1.dist-info/METADATA").write_text("Name: hittable\nVersion: 0.0.1\n")
    folder, worker = str(tmp_path), next(iter(client.nthreads()))
    if is_late:
        monkeypatch.setattr(connection, "check_versions", lambda _: None)
    client.run(lambda: sys.path.insert(0, folder), workers=[worker])
    try:
        ours = importlib.metadata.version("hittable")
        with pytest.raises(ht.HittableError, match=f"{worker} has hittable 0.0.1, but this is hittable {ours}"):
            ht.render(garden(), **SHOT, client=client)
    finally:
        client.run(lambda: sys.path.remove(folder), workers=[worker])


def test_bad_arguments(client):
    with pytest.raises(ValueError, match=r"must be a dask\.distributed\.Client.*Client\(address\)"):
        ht.render(garden(), client="tcp://127.0.0.1:1")
    with pytest.raises(ValueError, match="no argument 'sample'; did you mean 'samples'"):
        ht.render_frames([garden()], sample=3, client=client)
    with pytest.raises(ValueError, match="an iterable of scenes"):
        ht.render_frames(garden(), client=client)
    exec(STRIPES + "    _lock = __import__('threading').Lock()", scope := {"__name__": "notebook"})
    with pytest.raises(ValueError, match=r"cannot be sent to the workers.*lock"):
        ht.render(garden(ht.Lambertian(scope["Stripes"]())), **SHOT, client=client)


def test_the_command_line_with_a_plugin_and_a_turntable(cluster, client, tmp_path):
    (tmp_path / "stripes.py").write_text(STRIPES)
    sphere = '<sphere><lambertian><stripes field="albedo"/></lambertian></sphere>'
    (tmp_path / "a.xml").write_text(f'<hittable><render size="20 20" samples="4"/><sky/>{sphere}</hittable>')
    command = [sys.executable, "-P", "-m", "hittable", "render", "a.xml", "--plugin", "stripes.py", "--turntable", "2"]
    for name, flags in {"local": [], "remote": ["--scheduler", cluster.scheduler_address]}.items():
        subprocess.run([*command, "-o", f"{name}.npz", *flags], cwd=tmp_path, check=True)
    with np.load(tmp_path / "local-0001.npz") as local, np.load(tmp_path / "remote-0001.npz") as remote:
        np.testing.assert_allclose(remote["rgb"], local["rgb"], rtol=1e-6)


def test_a_killed_clients_scene_is_withdrawn(cluster, client, tmp_path):
    (tmp_path / "a.xml").write_text("<hittable><sky/><sphere/></hittable>")
    flags = ["--samples", "1000000", "--scheduler", cluster.scheduler_address, "--checkpoint", "a.ckpt", "-q"]
    with subprocess.Popen([sys.executable, "-m", "hittable", "render", "a.xml", *flags], cwd=tmp_path) as process:
        try:
            wait_until((tmp_path / "a.ckpt").exists)
            assert payloads(cluster)
        finally:
            process.kill()
    wait_until(lambda: "hittable" not in str(client.run(lambda dask_worker: list(dask_worker.plugins))))


def test_a_killed_scheduler_gives_one_message_and_leaves_the_checkpoint(tmp_path):
    (tmp_path / "a.xml").write_text("<hittable><sky/><sphere/></hittable>")
    dask = ["--scheduler-file", "s.json", "--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--no-dashboard"]
    with ExitStack() as stack:

        def start(*arguments, stderr=subprocess.DEVNULL):
            process = subprocess.Popen([sys.executable, "-m", *arguments], cwd=tmp_path, stderr=stderr, text=True)
            stack.callback(stack.enter_context(process).kill)
            return process

        scheduler = start("dask", "scheduler", "--port", "0", *dask)
        start("dask", "worker", "--nthreads", "1", "--no-nanny", *dask)
        wait_until(lambda: (tmp_path / "s.json").exists() and (tmp_path / "s.json").read_text().endswith("}"))
        address = json.loads((tmp_path / "s.json").read_text())["address"]
        flags = ["--samples", "1000000", "--scheduler", address, "--checkpoint", "a.ckpt", "-q"]
        render = start("hittable", "render", "a.xml", *flags, stderr=subprocess.PIPE)
        wait_until((tmp_path / "a.ckpt").exists)
        scheduler.kill()
        err = render.communicate(timeout=60)[1]
    assert render.returncode == 1 and re.fullmatch(r"error: the cluster was lost: .*\n", err), err
    assert stored(tmp_path / "a.ckpt")["taken"].any()


def test_a_worker_that_is_killed_midway_loses_nothing(client, tmp_path, monkeypatch):
    victim, sent, start = next(iter(client.run(os.getpid).values())), [], payload.ScenePayload.__init__
    expected = ht.render(garden(), **SHOT, samples=600)
    monkeypatch.setattr(payload.ScenePayload, "__init__", lambda *both: (sent.append(1), start(*both))[1])
    added = after_adding(monkeypatch, 10, lambda: os.kill(victim, signal.SIGKILL))
    assert_same(ht.render(garden(), **SHOT, samples=600, client=client, checkpoint=tmp_path / "a.ckpt"), expected)
    assert len(added) > 20 and len(sent) == 1 and (stored(tmp_path / "a.ckpt")["sums"][..., -1] == 600).all()
    client.wait_for_workers(2)
    assert victim not in client.run(os.getpid).values()
