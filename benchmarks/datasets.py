"""A dataset of 1,000 frames with every pass: what a frame costs besides sampling and writing, and its memory."""

import tempfile
import time
from contextlib import ExitStack, contextmanager
from unittest import mock

import numpy as np
import psutil

import hittable as ht
from benchmarks.meshes import rock
from benchmarks.timing import THREADS
from hittable.images.passes import CHANNELS
from hittable.rendering.geometry_passes import GeometryPasses
from hittable.rendering.render_job import RenderJob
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


def clocks():
    return np.array([time.perf_counter(), time.process_time()])


@contextmanager
def timing(cls, name):
    """Yield the seconds that a method has taken, by the clock and in CPU time."""
    seconds, method = np.zeros(2), getattr(cls, name)

    def timed(*arguments):
        start = clocks()
        result = method(*arguments)
        seconds[:] += clocks() - start
        return result

    with mock.patch.object(cls, name, timed):
        yield seconds


def measured(count, timers):
    """Yield the frames, and report on each quarter of them. What the caller does with a frame is writing."""
    images = ht.render_frames(scenes(count + 1), samples=1, shutter=0, passes=CHANNELS, threads=THREADS, progress=False)
    next(images)  # which compiles
    rows = []
    for number in range(1, count + 1):
        start, before = clocks(), np.array(timers)
        image = next(images)
        rendered, (sampling, setting_up, passes) = clocks(), timers - before
        yield image
        rows.append((rendered - start - sampling, setting_up, passes, sampling, clocks() - rendered))
        if number % (count // 4) == 0:
            rest, setting_up, passes, sampling, writing = (f"{a:.0f} ({b:.0f})" for a, b in 1000 * np.median(rows, 0))
            print(
                f"to frame {number}: {rest}, of which {setting_up} set the scene up and {passes} trace the passes;"
                f" besides {sampling} for a sample of the image and the albedo, and {writing} for writing;"
                f" {psutil.Process().memory_info().rss / 1e6:.1f} MB"
            )
            rows.clear()


def main(count=1000):
    print("milliseconds a frame, and in brackets of CPU time")
    with ExitStack() as stack:
        methods = (SampleLoop, "run"), (RenderJob, "update"), (GeometryPasses, "traced")
        timers = [stack.enter_context(timing(*method)) for method in methods]
        ht.save_coco(measured(count, timers), stack.enter_context(tempfile.TemporaryDirectory()))
