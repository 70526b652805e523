"""Smoke beside Mitsuba's `volpath`, and the time and memory that large grids and curves take."""

import functools
import multiprocessing
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

import hittable as ht
from benchmarks.timing import THREADS, interleaved

SIZE, SAMPLES, SEEDS = 128, 16, 4
SAMPLERS = "independent", "multijitter", "ldsampler"
SMOKE = """<scene version="3.0.0">
<default name="sampler" value="independent"/>
<integrator type="volpath"/>
<sensor type="perspective">
  <float name="fov" value="28"/>
  <transform name="to_world"><lookat origin="1.5, 1.1, 2.8" target="0.5, 0.5, 0.5" up="0, 1, 0"/></transform>
  <sampler type="$sampler"><integer name="sample_count" value="{samples}"/></sampler>
  <film type="hdrfilm"><integer name="width" value="{size}"/><integer name="height" value="{size}"/>
    <rfilter type="box"/></film>
</sensor>
<emitter type="envmap"><string name="filename" value="sky.exr"/></emitter>
<shape type="cube">
  <transform name="to_world"><scale value="0.5"/><translate value="0.5"/></transform>
  <bsdf type="null"/>
  <medium type="heterogeneous" name="interior">
    <volume type="gridvolume" name="sigma_t"><string name="filename" value="smoke.vol"/></volume>
    <float name="albedo" value="0.9"/>
  </medium>
</shape>
</scene>"""


def smoke(size):
    """A billowing ball in a unit cube, whose optical depth through the middle is 10."""
    x, y, z = np.ogrid[-1 : 1 : size * 1j, -1 : 1 : size * 1j, -1 : 1 : size * 1j]
    values = np.empty((size,) * 3, np.float32)
    for k, own in enumerate(x):  # a slice at a time, so that the peak of memory is the array's own
        billows = np.sin(7 * own + 2 * np.sin(5 * y)) * np.sin(6 * y + 2 * np.sin(4 * z)) * np.sin(8 * z + 3 * own)
        values[k] = (np.maximum(0.9 - own * own - y * y - z * z, 0) * (1 + billows))[0]
    middle = slice(3 * size // 8, 5 * size // 8)
    values *= 10 / values[middle, middle].mean()
    return values


def sky():
    """A blue sky with a broad sun, over dark ground."""
    v, u = np.mgrid[0:1:64j, 0:1:128j]
    sun = 60 * np.exp(-((u - 0.3) ** 2 * 4 + (v - 0.25) ** 2) / 0.004)
    return np.where(v[..., None] < 0.5, (0.4, 0.6, 1.0), 0.1) + sun[..., None]


def beside_mitsuba():
    import drjit
    import mitsuba as mi

    drjit.set_thread_count(THREADS)
    with tempfile.TemporaryDirectory() as name:
        folder, contenders = Path(name), {}
        ht.Image(sky()).save(folder / "sky.exr")
        (folder / "smoke.xml").write_text(SMOKE.format(samples=SAMPLES, size=SIZE))
        for variant in ("scalar_rgb", "llvm_ad_rgb"):
            mi.set_variant(variant)
            mi.VolumeGrid(smoke(64).T[..., None].copy()).write(str(folder / "smoke.vol"))
            for sampler in SAMPLERS:
                theirs = mi.load_file(str(folder / "smoke.xml"), sampler=sampler)
                contenders[f"{variant}, {sampler}"] = functools.partial(their_image, variant, theirs)
        scene = ht.load(folder / "smoke.xml")
    contenders["ours"] = lambda seed=0: ht.render(scene, seed=seed, threads=THREADS, progress=False).rgb
    seconds, costs = np.median(interleaved(*contenders.values(), rounds=3), axis=0), {}
    reference = ht.render(scene, samples=1024, seed=99, threads=THREADS, progress=False).rgb
    for (name, render), own in zip(contenders.items(), seconds, strict=True):
        images = np.array([render(seed) for seed in range(SEEDS)])
        error = np.mean(images.var(axis=0, ddof=1) / (np.square(reference) + 0.01))
        costs[name] = own * error
        print(f"{name}: {own:.3f} s, relative MSE {error:.4f}, mean {images.mean() / reference.mean():.4f} of ours")
    ours = costs.pop("ours")
    print(f"smoke: {min(costs.values()) / ours:.1f}x sooner to equal error than {min(costs, key=costs.get)}")


def their_image(variant, scene, seed=0):
    import mitsuba as mi

    mi.set_variant(variant)
    mi.set_log_level(mi.LogLevel.Error)  # its scalar variant gives a NaN now and then, and reports each
    return np.nan_to_num(np.array(mi.render(scene, seed=seed))[..., :3])


def first_image(size):
    """The seconds from an array to an image in a new process, and the extra memory as a share of the array."""
    values = smoke(size)
    before, start = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, time.perf_counter()
    cloud = ht.Box((0, 0, 0), (1, 1, 1), material=ht.Volume(ht.Grid(values), albedo=0.9))
    ht.render(cloud, size=(256, 256), samples=4, threads=THREADS, progress=False)
    seconds, after = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return seconds, 1024 * (after - before) / values.nbytes


def large_grid():
    for _ in range(2):  # the first fills the cache of kernels
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            seconds, memory = pool.submit(first_image, 512).result()
    print(f"512³ float32: a first image in {seconds:.2f} s, with {memory:.2f}x its size in extra memory")


def many_segments():
    random = np.random.default_rng(0)
    headings = np.cumsum(random.normal(0, 0.1, (10_000, 101, 3)), axis=1) + random.normal(size=(10_000, 1, 3))
    lines = random.uniform(-1, 1, (10_000, 1, 3)) + 0.002 * np.cumsum(headings, axis=1)

    def ready(smooth):
        ht.RayCaster(ht.Curve(lines, 0.001, smooth), threads=THREADS).cast((0, 0, 0), (1, 1, 1))

    straight, smooth = np.median(interleaved(lambda: ready(False), lambda: ready(True), rounds=3), axis=0)
    print(f"1M curve segments, to the first hit: {straight:.2f} s straight, {smooth:.2f} s smooth")


def main():
    large_grid()
    many_segments()
    beside_mitsuba()
