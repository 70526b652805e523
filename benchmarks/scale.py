"""Build time and memory for large scenes, and the cost of clipping and CSG."""

import functools
import gc
import multiprocessing
import resource
import tracemalloc
from concurrent.futures import ProcessPoolExecutor

import numpy as np

import hittable as ht
from benchmarks.meshes import rock, rocks
from benchmarks.timing import THREADS, interleaved, ratio


def sphere_arrays(count):
    random = np.random.default_rng(0)
    return random.uniform(-1, 1, (count, 3)), random.uniform(0.2, 0.5, count) * count ** -(1 / 3)


def ready(cls, arrays):
    """From arrays to the first hit."""
    caster = ht.RayCaster(cls(*arrays), threads=THREADS)
    caster.cast((0, 0, 0), (1, 1, 1))
    return caster


def bytes_built(cls, arrays):
    """What building allocates and keeps, besides the object's copy of the caller's arrays."""
    shape = cls(*arrays)
    tracemalloc.start()
    caster = ht.RayCaster(shape, threads=THREADS)
    gc.collect()
    kept = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    del caster
    return kept


def building():
    from benchmarks.ray_queries import embree_scene

    meshes, balls = [[make(count) for count in (100_000, 1_000_000)] for make in (rocks, sphere_arrays)]
    for name, cls, sizes in (("spheres", ht.Sphere, balls), ("triangles", ht.Mesh, meshes)):
        small, large, embree = interleaved(
            *(functools.partial(ready, cls, x) for x in sizes), lambda: embree_scene(*meshes[1])
        ).T
        fewer, more = (bytes_built(cls, arrays) for arrays in sizes)
        print(f"1M {name}: ready in {np.median(large):.2f} s, {ratio(large, embree)} Embree's time for 1M triangles")
        print(f"  {more / 1e6:.0f} bytes each")
        print(f"  over a tenth as many: {ratio(large, small)} the time, {more / fewer:.1f}x the memory")


def render(world, samples=16):
    scene = ht.Scene(world, ht.Camera((2.5, 2, 3)), ht.Sky())
    return functools.partial(ht.render, scene, size=(320, 240), samples=samples, threads=THREADS, progress=False)


def peak_with_instances():
    mesh, random = ht.Mesh(*rock(100_000)), np.random.default_rng(0)
    turns = zip(random.normal(size=(10_000, 3)), random.uniform(-1, 1, (10_000, 3)), strict=True)
    render([mesh.scaled(0.03).rotated(axis, 90).translated(place) for axis, place in turns])()
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def clipping_and_csg():
    balls = ht.Sphere(*sphere_arrays(100_000))
    seconds = interleaved(render(balls.clipped((0, 0, 0), (1, 1, 1))), render(balls))
    print(f"100,000 spheres, clipped over whole: {ratio(*seconds.T)}")
    places = np.mgrid[-1.9:2:0.2, :1, -0.9:1:0.2].reshape(3, -1).T
    drills = ht.Cylinder(places - (0, 1, 0), places + np.array([0, 1, 0]), 0.06)
    seconds = interleaved(render(ht.Box((-2, -0.1, -1), (2, 0.1, 1)) - drills))
    print(f"a plate with {len(places)} holes: {320 * 240 * 16 / np.median(seconds) / 1e6:.1f}M samples/s")


def forest(count):
    random = np.random.default_rng(0)
    tree = ht.Group(ht.Sphere(tuple(center), 0.05) for center in random.random((count, 3)))
    poses = zip(random.normal(size=(count, 3)), random.uniform(0, 50, (count, 3)), strict=True)
    return ht.Group(tree.rotated(axis, 70).translated(place) for axis, place in poses)


def gem(count):
    solid = ht.Sphere()
    for normal in np.random.default_rng(0).normal(size=(count, 3)):
        solid = solid.clipped(0.9 * normal / np.linalg.norm(normal), normal)
    return solid


def first_image(make, count):
    """Make a world, frame it and render a few samples."""
    ht.render(make(count), size=(16, 16), samples=1, threads=1, progress=False)


def growth():
    for name, make, counts in (
        ("n instances of a group of n spheres", forest, (400, 1600, 6400)),
        ("n chained clipping planes", gem, (80, 320, 1280)),
    ):
        seconds = np.median(interleaved(*(functools.partial(first_image, make, n) for n in counts), rounds=3), axis=0)
        print(f"{name}: " + ", ".join(f"{x:.2f} s for {n:,}" for n, x in zip(counts, seconds, strict=True)))


def main():
    # Before anything large is in this process, since a child's peak begins at its parent's.
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as pool:
        peak = pool.submit(peak_with_instances).result()
    print(f"10,000 instances of 100,000 triangles: a peak of {peak / 1024:.0f} MB")
    building()
    clipping_and_csg()
    growth()
