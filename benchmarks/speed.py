"""Samples per second beside the faster of Mitsuba's two CPU variants, on as many threads."""

import functools
import sys

import drjit
import mitsuba as mi
import numpy as np

from benchmarks import scenes
from benchmarks.timing import THREADS, interleaved, ratio

SCENES = {
    "Cornell box": (scenes.cornell_box, 128),
    "488 spheres": (scenes.spheres, 64),
    "Cornell box, 1M triangles": (functools.partial(scenes.cornell_box, 1_000_000), 32),
}


def check_agreement(name, ours, theirs, theirs_again):
    """In the mean; and in blocks of 32 pixels square, about as well as Mitsuba agrees with itself."""
    a, b, c = (image.reshape(8, 32, 8, 32, 3).mean(axis=(1, 3, 4)) for image in (ours, theirs, theirs_again))
    apart, noise = (np.sqrt(np.mean(np.square(other / b - 1))) for other in (a, c))
    if abs(a.mean() / b.mean() - 1) > 0.005 or apart > 1.5 * noise:
        sys.exit(f"{name}: the means are {a.mean()} and {b.mean()}, and blocks differ by {apart:.2%}, not {noise:.2%}")
    return a.mean() / b.mean()


def compare(name, make, samples, variant):
    mi.set_variant(variant)
    pair = make()
    ours = functools.partial(pair.render_ours, samples, threads=THREADS)
    theirs = functools.partial(pair.render_theirs, samples)
    agreement = check_agreement(name, ours(), theirs(), theirs(seed=1))
    return interleaved(ours, theirs), agreement


def main():
    drjit.set_thread_count(THREADS)
    for name, (make, samples) in SCENES.items():
        for variant in ("llvm_ad_rgb", "scalar_rgb"):
            seconds, agreement = compare(name, make, samples, variant)
            ours, theirs = scenes.SIZE**2 * samples / np.median(seconds, axis=0) / 1e6
            print(
                f"{name}: {ours:.2f}M samples/s, {variant} {theirs:.2f}M: {ratio(seconds[:, 1], seconds[:, 0])};"
                f" ratio of means {agreement:.4f}"
            )
