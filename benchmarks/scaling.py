"""What more threads bring, what bounds that on many cores, and what more classes of shape cost."""

import functools
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import hittable as ht
from benchmarks.start_up import EXAMPLES
from benchmarks.timing import THREADS, interleaved, ratio

SCENE = EXAMPLES / "cornell_box.xml"
RATE = 997


def share_with_the_gil():
    """Of a warm one-thread render: the samples of py-spy that find the GIL held, over all that it takes."""
    script = f"""import time, hittable as ht
scene = ht.load({str(SCENE)!r})
ht.render(scene, samples=1)
def measured():
    start = time.perf_counter()
    ht.render(scene, size=(512, 512), samples=256, threads=1)
    print("seconds", time.perf_counter() - start)
measured()"""
    with tempfile.TemporaryDirectory() as folder:
        spy, stacks = Path(sys.executable).with_name("py-spy"), Path(folder) / "stacks"
        options = "--gil", "--nonblocking", "--rate", str(RATE), "--format", "raw", "--output", stacks
        said = subprocess.run([spy, "record", *options, "--", sys.executable, "-c", script], capture_output=True).stdout
        lines = [line for line in stacks.read_text().splitlines() if "measured" in line or "threading" in line]
    return sum(int(line.split()[-1]) for line in lines) / RATE / float(re.search(rb"seconds (\S+)", said)[1])


def balls(classes, count):
    """The same ones, whatever the classes that they are dealt out to."""
    centers = np.random.default_rng(0).uniform(-1, 1, (count, 3))
    world = [cls(centers[k :: len(classes)], count ** -(1 / 3) * 0.6) for k, cls in enumerate(classes)]
    scene = ht.Scene(world, ht.Camera((0, 0, 4)), background=1)
    return functools.partial(ht.render, scene, size=(256, 256), samples=32, threads=THREADS, progress=False)


def main():
    render = functools.partial(ht.render, ht.load(SCENE), size=(512, 512), samples=32, progress=False)
    seconds = interleaved(*(functools.partial(render, threads=count) for count in (1, 2)), rounds=7)
    print(f"two threads over one: {ratio(*seconds.T)}")
    print(f"holding the GIL: {share_with_the_gil():.2%} of a render")
    classes = [type(f"Sphere{k}", (ht.Sphere,), {}) for k in range(8)]
    for count in (32, 500, 20_000):
        seconds = interleaved(balls(classes, count), balls(classes[:1], count), rounds=7)
        print(f"the time for {count} spheres of eight classes, over one: {ratio(*seconds.T)}")
