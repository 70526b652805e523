"""Time to equal error and samples per second, beside Mitsuba with its best sampler and its faster CPU variant."""

import functools
import itertools
import sys

import drjit
import mitsuba as mi
import numpy as np

from benchmarks import scenes
from benchmarks.timing import THREADS, interleaved, ratio

SAMPLES = 64
SCENES = {
    "Cornell box": scenes.cornell_box,
    "488 spheres": scenes.spheres,
    "Cornell box, 1M triangles": functools.partial(scenes.cornell_box, 1_000_000),
}
FILES = {
    **{x: functools.partial(scenes.published, x) for x in ("cornell-box", "veach-mis", "veach-bidir", "staircase2")},
    **{x: functools.partial(scenes.generated, x) for x in ("textured_model", "herd", "foliage", "many_lamps")},
}
ONLY_SCALAR = {"herd"}
"""Mitsuba's LLVM variant takes many minutes to compile a scene with hundreds of instances."""


def check_agreement(name, ours, theirs, theirs_again):
    """In the mean; and in blocks of 32 pixels square, about as well as Mitsuba agrees with itself."""
    a, b, c = (image.reshape(8, 32, 8, 32, 3).mean(axis=(1, 3, 4)) for image in (ours, theirs, theirs_again))
    apart, noise = (np.sqrt(np.mean(np.square(other / b - 1))) for other in (a, c))
    if abs(a.mean() / b.mean() - 1) > 0.005 or apart > 1.5 * noise:
        sys.exit(f"{name}: the means are {a.mean()} and {b.mean()}, and blocks differ by {apart:.2%}, not {noise:.2%}")


class Contender:
    """Renders with a new seed each time, and keeps the images."""

    def __init__(self, render):
        self._render, self._seeds, self.images = render, itertools.count(1), []

    def __call__(self):
        self.images.append(self._render(seed=next(self._seeds)))

    def error(self, reference):
        """The relative variance between seeds, without the worst 0.1%, since a few fireflies would decide it."""
        errors = np.sort(np.var(self.images, axis=0, ddof=1, dtype=float) / (np.square(reference) + 0.01), axis=None)
        return errors[: int(0.999 * errors.size)].mean()


def faster_variant(name, make):
    seconds = {}
    for variant in ("scalar_rgb",) if name in ONLY_SCALAR else ("llvm_ad_rgb", "scalar_rgb"):
        mi.set_variant(variant)
        seconds[variant] = interleaved(functools.partial(make().their_renderer("independent"), 16), rounds=1).item()
    return min(seconds, key=seconds.get)


def compare(name, make):
    mi.set_variant(variant := faster_variant(name, make))
    pair = make()
    ours = Contender(functools.partial(pair.render_ours, SAMPLES, threads=THREADS))
    peers = [Contender(functools.partial(pair.their_renderer(sampler), SAMPLES)) for sampler in scenes.SAMPLERS]
    seconds = interleaved(ours, *peers, rounds=4)
    reference = np.mean([each.images for each in (ours, *peers)], axis=(0, 1))
    errors, medians = np.array([each.error(reference) for each in (ours, *peers)]), np.median(seconds, axis=0)
    best = 1 + np.argmin((errors * medians)[1:])
    if name in SCENES:
        check_agreement(name, ours.images[0], *peers[0].images[:2])
    error, speeds, rates = (
        errors[0] / errors[best],
        seconds[:, best] / seconds[:, 0],
        SAMPLES * scenes.SIZE**2 / medians,
    )
    print(
        f"{name}, {variant}, {scenes.SAMPLERS[best - 1]}: {ratio(speeds, error)} sooner to equal error;"
        f" {rates[0] / 1e6:.2f}M samples/s against {rates[best] / 1e6:.2f}M, {ratio(speeds, 1)};"
        f" error {error:.2f}x;"
        f" means {np.mean(ours.images, dtype=float) / np.mean(peers[best - 1].images, dtype=float):.4f}x",
        flush=True,
    )


def main():
    drjit.set_thread_count(THREADS)
    for name, make in SCENES.items():
        compare(name, make)
    if not scenes.FILES.is_dir():
        print(f"skipped: the third-party scenes in {scenes.FILES}")
        return
    for name, make in FILES.items():
        compare(name, make)
