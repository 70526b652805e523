"""The time that a user's copies of `Sphere` and `Lambertian` take, over the built-ins'."""

import functools
import inspect
import runpy
import tempfile
from pathlib import Path

import numpy as np

import hittable as ht
from benchmarks.timing import THREADS, interleaved, ratio


def users_copy(cls, folder):
    """The class's own source, run as a file of the user's."""
    path = Path(folder) / f"my_{cls.__name__.lower()}.py"
    path.write_text(inspect.getsource(inspect.getmodule(cls)).replace(f"class {cls.__name__}(", "class Mine("))
    return runpy.run_path(path)["Mine"]


def renderer(sphere, matte, count):
    random = np.random.default_rng(0)
    balls = sphere(
        random.uniform(-1, 1, (count, 3)), count ** -(1 / 3) * 0.6, material=matte(random.random((count, 3)))
    )
    scene = ht.Scene(balls, ht.Camera((0, 0, 4)), background=1)
    return functools.partial(ht.render, scene, size=(256, 256), samples=64, threads=THREADS, progress=False)


def main():
    with tempfile.TemporaryDirectory() as folder:
        copies = users_copy(ht.Sphere, folder), users_copy(ht.Lambertian, folder)
    for count in (20, 500):
        seconds = interleaved(renderer(*copies, count), renderer(ht.Sphere, ht.Lambertian, count), rounds=11)
        print(f"{count} spheres: {ratio(*seconds.T)}")
