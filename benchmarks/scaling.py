"""What more threads bring, what bounds that on many cores, and what more classes of shape cost."""

import functools
import tempfile
import time
from unittest import mock

import numpy as np

import hittable as ht
from benchmarks.plugins import users_copy
from benchmarks.start_up import EXAMPLES
from benchmarks.timing import THREADS, interleaved, ratio
from hittable.tracing.program import Program


def share_outside_kernels(render):
    """Of one thread's time. It bounds the share with the GIL held, since NumPy lets go of it too."""
    inside, run = [], Program.run

    def timed(*arguments):
        start = time.perf_counter()
        result = run(*arguments)
        inside.append(time.perf_counter() - start)
        return result

    with mock.patch.object(Program, "run", timed):
        start = time.perf_counter()
        render(threads=1)
    return 1 - sum(inside) / (time.perf_counter() - start)


def balls(classes, count):
    """The same ones, whatever the classes that they are dealt out to."""
    centers = np.random.default_rng(0).uniform(-1, 1, (count, 3))
    world = [cls(centers[k :: len(classes)], count ** -(1 / 3) * 0.6) for k, cls in enumerate(classes)]
    scene = ht.Scene(world, ht.Camera((0, 0, 4)), background=1)
    return functools.partial(ht.render, scene, size=(256, 256), samples=32, threads=THREADS, progress=False)


def main():
    render = functools.partial(ht.render, ht.load(EXAMPLES / "cornell_box.xml"), samples=32, progress=False)
    seconds = interleaved(*(functools.partial(render, threads=count) for count in (1, 2)), rounds=7)
    print(f"two threads over one: {ratio(*seconds.T)}")
    print(f"outside compiled code: {np.median([share_outside_kernels(render) for _ in range(3)]):.2%}")
    with tempfile.TemporaryDirectory() as folder:
        classes = [users_copy(ht.Sphere, folder) for _ in range(8)]
    for count in (32, 500, 20_000):
        seconds = interleaved(balls(classes, count), balls(classes[:1], count), rounds=7)
        print(f"the time for {count} spheres of eight classes, over one: {ratio(*seconds.T)}")
