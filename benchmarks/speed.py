"""Time to equal error and samples per second, beside the faster of Mitsuba's two CPU variants on as many threads."""

import functools
import itertools
import sys

import drjit
import mitsuba as mi
import numpy as np

from benchmarks import scenes
from benchmarks.timing import THREADS, interleaved, ratio

SCENES = {
    "Cornell box": (scenes.cornell_box, 128),
    "488 spheres": (scenes.spheres, 128),
    "Cornell box, 1M triangles": (functools.partial(scenes.cornell_box, 1_000_000), 32),
}
FILES = {"cornell-box": 64, "veach-mis": 64, "veach-bidir": 32, "staircase2": 32}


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
        """The relative mean squared error, from the variance between seeds."""
        return np.mean(np.var(self.images, axis=0, ddof=1, dtype=float) / (np.square(reference) + 0.01))


def faster_variant(make):
    seconds = {}
    for variant in ("llvm_ad_rgb", "scalar_rgb"):
        mi.set_variant(variant)
        seconds[variant] = interleaved(functools.partial(make().render_theirs, 8), rounds=1).item()
    return min(seconds, key=seconds.get)


def compare(name, make, samples):
    """Returns the gain in time to equal error."""
    mi.set_variant(variant := faster_variant(make))
    pair = make()
    ours = Contender(functools.partial(pair.render_ours, samples, threads=THREADS))
    theirs = Contender(functools.partial(pair.render_theirs, samples))
    seconds, reference = interleaved(ours, theirs), pair.render_ours(4 * samples, threads=THREADS)
    if name in SCENES:
        check_agreement(name, ours.images[0], *theirs.images[:2])
    errors, speeds = ours.error(reference) / theirs.error(reference), seconds[:, 1] / seconds[:, 0]
    rates = scenes.SIZE**2 * samples / np.median(seconds, axis=0) / 1e6
    print(
        f"{name}, {variant}: {ratio(speeds, errors)} sooner to equal error; {rates[0]:.2f}M samples/s against"
        f" {rates[1]:.2f}M, {ratio(speeds, 1)}; error {errors:.2f}x;"
        f" means {np.mean(ours.images, dtype=float) / np.mean(theirs.images, dtype=float):.4f}x"
    )
    return np.median(speeds) / errors


def main():
    drjit.set_thread_count(THREADS)
    for name, (make, samples) in SCENES.items():
        compare(name, make, samples)
    if not scenes.FILES.is_dir():
        print(f"skipped: the third-party scenes in {scenes.FILES}")
        return
    gains = [compare(name, functools.partial(scenes.from_file, name), samples) for name, samples in FILES.items()]
    print(f"the geometric mean over those files: {np.exp(np.log(gains).mean()):.2f}x")
