"""`RayCaster.nearest` and `signed_distance` beside Open3D's `RaycastingScene`: a million triangles, equal threads."""

import importlib.util
import sys
import time
from functools import partial

import numpy as np

import hittable as ht
from benchmarks.meshes import rocks
from benchmarks.timing import THREADS, ratio

POINTS = 40_000


def timed(*contenders, rounds=5):
    """Seconds by the clock and of the CPU: a row for each round, after one that warms up, and a column for each."""
    seconds = np.empty((rounds + 1, len(contenders), 2))
    for row in seconds:
        for k, run in enumerate(contenders):
            start = time.perf_counter(), time.process_time()
            run()
            row[k] = time.perf_counter() - start[0], time.process_time() - start[1]
    return seconds[1:, :, 0], seconds[1:, :, 1]


def compare(title, ours, theirs, points):
    clock, cpu = timed(lambda: ours(points), lambda: theirs(points))
    our_speed, their_speed = len(points) / np.median(clock, axis=0) / 1e6
    ratios = f"{ratio(clock[:, 1], clock[:, 0])}, by CPU time {ratio(cpu[:, 1], cpu[:, 0])}"
    print(f"{title}: {our_speed:.2f}M points/s, Open3D {their_speed:.2f}M: {ratios}")


def main():
    if importlib.util.find_spec("open3d") is None:
        print("skipped: it needs Open3D, which `pip install open3d` provides")
        return
    import open3d

    vertices, faces = rocks(1_000_000)
    scene, random = open3d.t.geometry.RaycastingScene(), np.random.default_rng(0)
    scene.add_triangles(vertices, faces.astype(np.uint32))
    clouds = {
        "throughout the box": random.uniform(-1, 1, (POINTS, 3)),
        "near the surface": random.choice(vertices, POINTS) + random.normal(0, 0.002, (POINTS, 3)),
    }
    mesh = ht.Mesh(vertices, faces)
    for name, cloud in clouds.items():
        points = cloud.astype(np.float32)
        gap = abs(ht.RayCaster(mesh).nearest(points).distance - scene.compute_distance(points).numpy()).max()
        if not gap < 1e-5:
            sys.exit(f"the distances differ by up to {gap:.1e}")
        print(f"points {name}; the distances differ by up to {gap:.1e}")
        for threads in (1, THREADS):
            caster = ht.RayCaster(mesh, threads=threads)
            for ours, theirs in (
                (caster.nearest, scene.compute_closest_points),
                (caster.signed_distance, scene.compute_signed_distance),
            ):
                compare(f"  {ours.__name__}, threads={threads}", ours, partial(theirs, nthreads=threads), points)
