"""What stream traversal, packets and SIMD leaves gain over the general code, in CPU time on one thread."""

import contextlib
import functools
import time
from unittest import mock

import numpy as np

import hittable as ht
from benchmarks.meshes import rock, rocks
from benchmarks.timing import ratio

ROUNDS = 5
RANDOM = np.random.default_rng(0)

WITHOUT_STREAMS = {"hittable.accel.accelerator.CPU": None}
WITHOUT_PACKETS = {"hittable.accel.traverse.packets.widest_gap": lambda bounds, node_count: 0.0}
WITHOUT_SIMD_LEAVES = {
    "hittable.accel.intersect.shapes.on_gpu": lambda: True,
    "hittable.compiler.targets.kernels._known": {},  # a kernel is not compiled again when the engine's globals change
}


def render(world, samples):
    """Return a function that compiles and builds, and returns the work to time. So does `contains`."""
    scene = ht.Scene([world, ht.Plane((0, -1.1, 0))], ht.Camera((1, 1.5, 3), (0, 0, 0)), 1, ht.SunLight((-1, -2, -1)))
    run = functools.partial(ht.render, scene, size=(128, 128), threads=1, progress=False)

    def prepare():
        run(samples=1)
        return lambda: run(samples=samples)

    return prepare


def contains(world):
    points = RANDOM.uniform(-1, 1, (500_000, 3)) * np.array(world.bounds()[1])

    def prepare():
        caster = ht.RayCaster(world, threads=1)
        caster.contains(points[0])
        return lambda: caster.contains(points)

    return prepare


def cpu_seconds(prepare, patches):
    with contextlib.ExitStack() as stack:
        for target, replacement in patches.items():
            stack.enter_context(mock.patch(target, replacement))
        work, start = prepare(), time.process_time()
        work()
        return time.process_time() - start


def compare(title, patches, cases):
    for name, prepare in cases.items():
        seconds = np.array([[cpu_seconds(prepare, each) for each in ({}, patches)] for _ in range(ROUNDS)])
        print(f"{title}, {name}: {ratio(seconds[:, 1], seconds[:, 0])} as fast", flush=True)


def scattered(count, reach=1.0):
    return RANDOM.uniform(-reach, reach, (count, 3))


def main():
    at_the_top = {
        "20,000 triangles": render(ht.Mesh(*rock(20_000)), 48),
        "1M triangles": render(ht.Mesh(*rocks(1_000_000)), 32),
        "5,000 spheres": render(ht.Sphere(scattered(5000), 0.03), 16),
    }
    compare("stream traversal with packets", WITHOUT_STREAMS, at_the_top)
    compare("packets", WITHOUT_PACKETS, at_the_top)

    spheres, tori = ht.Sphere(scattered(300, 0.2), 0.03), ht.Torus(scattered(99, 0.2), major=0.03, minor=0.01)
    drills = [
        ht.Cylinder((x, -1, z), (x, 1, z), 0.03) for x, z in np.mgrid[-0.9:0.9:20j, -0.9:0.9:10j].reshape(2, -1).T
    ]
    plate = ht.Box((-1, -0.1, -1), (1, 0.1, 1)) - ht.Group(drills)
    nested = {
        "50 instances of 300 spheres": render(ht.Group([spheres.translated(x) for x in scattered(50)]), 12),
        "50 instances of 99 tori": render(ht.Group([tori.translated(x) for x in scattered(50)]), 8),
        "a plate less 200 holes": render(plate, 16),
        "contains, 5,000 spheres": contains(ht.Sphere(scattered(5000), 0.06)),
        "contains, that plate": contains(plate),
    }
    compare("a shape in each SIMD lane", WITHOUT_SIMD_LEAVES, nested)
