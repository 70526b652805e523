import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import PIL.Image
import pytest
from checkpoints import stored

from hittable.film.film import Film
from hittable.rendering import stopping

SCENE = '<render size="150 70" bounces="3"/><sky/><sphere color="tomato"/>'
pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs signals")


def rgb(name):
    with np.load(name) as file:
        return file["rgb"]


@pytest.fixture
def interrupt(monkeypatch):
    """Ctrl-C, once, when so many samples have been added. A second thread may by then have begun the next round."""

    def after(samples, grace=60):
        left, add = [samples], Film.add

        def adding(film, unit, sums):
            add(film, unit, sums)
            if 0 < left[0] <= unit.slot_count:
                os.kill(os.getpid(), signal.SIGINT)
                time.sleep(0.2)
            left[0] -= unit.slot_count

        monkeypatch.setattr(Film, "add", adding)
        monkeypatch.setattr(stopping.Stop, "interval", 0.001)
        monkeypatch.setattr(stopping, "_GRACE", grace)

    return after


@pytest.mark.parametrize(("number", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_a_signal_writes_the_image_of_the_samples_so_far(hittable, write, number, status):
    arguments = ["render", write("a.xml", SCENE), "--checkpoint", "a.ckpt", "-o", "a.npz", "--samples", "9999999", "-q"]
    with subprocess.Popen([sys.executable, "-m", "hittable", *arguments], stderr=subprocess.PIPE, text=True) as process:
        while process.poll() is None and not Path("a.ckpt").exists():
            time.sleep(0.01)
        process.send_signal(number)
        err = process.communicate()[1]
    assert process.returncode == status
    samples = re.search(r"saved a.npz with ([\d,]+) samples a pixel", err)[1].replace(",", "")
    assert (stored("a.ckpt")["taken"] == int(samples)).all()
    assert hittable("render", "a.xml", "-o", "b.npz", "--samples", samples).status == 0
    np.testing.assert_allclose(rgb("a.npz"), rgb("b.npz"), rtol=1e-6)


@pytest.mark.parametrize("flags", [[], ["--noise", "0.001"], ["--denoise", "--passes", "albedo,depth"]])
def test_a_round_that_cannot_finish_is_evenly_exposed_all_the_same(hittable, write, interrupt, flags):
    interrupt(150 * 70 + 1, grace=0)
    scene = write("a.xml", '<render size="150 70"/><background color="0.5"/>')
    status, _, err = hittable("render", scene, "-o", "a.npz", "--threads", "1", *flags)
    assert status == 130 and re.search(r"saved a.npz with 1 to \d+ samples a pixel", err)
    assert (rgb("a.npz") == 0.5).all() and ("not denoised" in err) == ("--denoise" in flags)


def test_an_earlier_image_stays_until_every_pixel_has_a_sample(hittable, write, interrupt):
    interrupt(1, grace=0)
    status, _, err = hittable("render", write("a.xml", SCENE), "-o", write("a.png", "earlier"), "--threads", "1")
    assert status == 130 and "some pixels had no sample" in err and Path("a.png").read_text() == "earlier"


def test_a_second_ctrl_c_does_not_wait_for_the_image(hittable, write, interrupt, monkeypatch):
    interrupt(150 * 70 + 1)
    monkeypatch.setattr(stopping, "_ECHO", 0)
    monkeypatch.setattr(Film, "drained", lambda _: signal.raise_signal(signal.SIGINT))
    assert hittable("render", write("a.xml", SCENE), "--threads", "1").status == 130 and os.listdir() == ["a.xml"]


def test_a_batch_resumes_and_does_not_skip_an_unfinished_image(hittable, write, interrupt):
    files = [write(f"{name}.xml", SCENE) for name in "abc"]
    command = ["render", *files, "-o", "out/{name}.npz", "--checkpoint", "kept/{name}.ckpt", "--skip-existing"]
    interrupt(150 * 70 * 70)
    assert hittable(*command, "--threads", "1").status == 130
    assert sorted(os.listdir("kept")) == ["a.ckpt", "b.ckpt"] and not np.array_equal(rgb("out/a.npz"), rgb("out/b.npz"))
    status, _, err = hittable(*command)
    assert status == 0 and "skipped a.xml" in err and "resuming kept/b.ckpt, which holds 16 samples a pixel" in err
    np.testing.assert_allclose(rgb("out/b.npz"), rgb("out/a.npz"), rtol=1e-6)
    assert sorted(os.listdir("out")) == ["a.npz", "b.npz", "c.npz"]


def test_a_turntable_keeps_its_frames_and_resumes(hittable, write, interrupt):
    command = ["render", write("a.xml", SCENE + '<sphere center="2 0 0"/>'), "--turntable", "3"]
    assert hittable(*command).status == 0
    Path("a.gif").rename("whole.gif")
    interrupt(150 * 70 * 70)
    status, _, err = hittable(*command, "--checkpoint", "a.ckpt", "--threads", "1")
    assert status == 130 and "saved a.gif with 2 of 3 frames, the last of 16 samples a pixel" in err
    with PIL.Image.open("a.gif") as animation:
        assert animation.n_frames == 2
    assert hittable(*command, "--checkpoint", "a.ckpt", "--skip-existing").status == 0
    assert Path("a.gif").read_bytes() == Path("whole.gif").read_bytes()


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        ("b.xml -o {name}.png --checkpoint one.ckpt", 2, "must contain {name}"),
        ("--checkpoint a.png", 2, "would overwrite it"),
        ("--checkpoint a.xml", 2, "overwrite the input"),
        ("--checkpoint b.xml", 1, "b.xml: cannot resume: it is damaged, or is not a checkpoint"),
        ("--checkpoint nowhere/a.ckpt", 1, "no folder"),
        ("--checkpoint {frames}.ckpt --turntable 2", 1, "a frame's number is {frame}"),
        ("--scheduler nonsense://127.0.0.1", 1, "cannot reach a Dask scheduler at nonsense://"),
        ("--scheduler 127.0.0.1", 1, "an address is like tcp://HOST:8786"),
        ("--scheduler tls://127.0.0.1:0", 1, "TLS needs certificates"),
    ],
)
def test_bad_flags(hittable, write, arguments, status, cause):
    write("b.xml", SCENE)
    outcome = hittable("render", write("a.xml", SCENE), *arguments.split())
    assert outcome.status == status and cause in outcome.err and sorted(os.listdir()) == ["a.xml", "b.xml"]


def test_a_pattern_of_checkpoints_has_its_folder_made_whatever_the_output(hittable, write):
    assert hittable("render", write("a.xml", SCENE), "-o", "b.png", "--checkpoint", "kept/{name}.ckpt").status == 0
    assert (stored("kept/a.ckpt")["taken"] == 64).all()


def test_a_cluster_without_dask_says_what_to_install(hittable, write, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    status, _, err = hittable("render", write("a.xml", SCENE), "--scheduler", "nonsense://127.0.0.1")
    assert status == 1 and 'pip install "cloudpickle' in err
