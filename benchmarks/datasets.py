"""A dataset of 1,000 frames with every pass: what a frame costs besides sampling and writing, and its memory."""

import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

import numpy as np
import psutil

import hittable as ht
from benchmarks.meshes import rock
from benchmarks.timing import THREADS
from hittable.images.passes import CHANNELS
from hittable.rendering.sample_loop import SampleLoop

SIZE = 640, 480
K = [[580, 0, 319.5], [0, 580, 239.5], [0, 0, 1]]
DISTORTION = -0.12, 0.03, 0.001, -0.001, 0.0


def textured_models(random):
    """Twelve models of 20,000 triangles, each with a texture of its own of 1,024 by 1,024."""
    vertices, faces = rock(20_000)
    for number in range(12):
        paint = ht.Plastic(ht.Bitmap(random.random((1024, 1024, 3), np.float32)), roughness=0.4)
        shape = vertices * random.uniform(0.3, 0.5, 3)
        yield ht.Mesh(shape, faces, uvs=vertices[:, :2], material=paint, name=f"model {number}")


def scenes(count):
    """The models tumble over a floor, which fills the view of a distorted camera that moves too."""
    random = np.random.default_rng(0)
    models, floor = list(textured_models(random)), ht.Plane((0, -0.6, 0), name="floor")
    for _ in range(count):
        world = [floor]
        for place, model in zip(random.permutation(12), models, strict=True):
            turned = model.rotated(random.normal(size=3), random.uniform(0, 360))
            world.append(turned.translated((place % 4 - 1.5, 0, place // 4 - 1)).moving(random.normal(0, 0.05, 3)))
        places = random.normal((0, 3.5, 3), 0.2) + random.normal(0, 0.03, (2, 3))
        start, end = (ht.CalibratedCamera.looking_at(K, SIZE, place, distortion=DISTORTION) for place in places)
        yield ht.Scene(world, start.moving(to=end), background=1)


@contextmanager
def timed_sampling():
    """Yield the seconds, by the clock and of CPU time, that are spent on samples: the image's and the albedo's."""
    seconds, run = np.zeros(2), SampleLoop.run

    def timed(loop):
        start = clocks()
        film = run(loop)
        seconds[:] += clocks() - start
        return film

    with mock.patch.object(SampleLoop, "run", timed):
        yield seconds


def clocks():
    return np.array([time.perf_counter(), time.process_time()])


def measured(count, sampling):
    """Yield the frames, and report on each quarter of them. What the caller does with a frame is writing."""
    images = ht.render_frames(scenes(count + 1), samples=1, shutter=0, passes=CHANNELS, threads=THREADS, progress=False)
    next(images)  # which compiles
    rows = []
    for number in range(1, count + 1):
        start, sampling[:] = clocks(), 0
        image = next(images)
        rendered = clocks()
        yield image
        rows.append((*(rendered - start - sampling), sampling[0], (clocks() - rendered)[0]))
        if number % (count // 4) == 0:
            rest, cpu, samples, writing = 1000 * np.median(rows, axis=0)
            print(
                f"to frame {number}: {rest:.1f} ms a frame ({cpu:.1f} of CPU time), besides {samples:.0f} for a sample"
                f" and {writing:.0f} for writing; {psutil.Process().memory_info().rss / 1e6:.1f} MB"
            )
            rows.clear()


def main(count=1000):
    with tempfile.TemporaryDirectory() as folder, timed_sampling() as sampling:
        ht.save_coco(measured(count, sampling), Path(folder) / "dataset")


if __name__ == "__main__":
    main(int(sys.argv[1]))
