"""Relative mean squared error at equal sample counts, beside Mitsuba with its best sampler."""

import functools
from pathlib import Path

import mitsuba as mi
import numpy as np

from benchmarks import scenes

SUNRISE = Path(__file__).parents[2] / "shared/data/env/sunrise.exr"
SAMPLES, REFERENCE_SAMPLES, SEEDS = 16, 1024, 8


def error(render, reference):
    return np.mean(
        [np.square(render(SAMPLES, seed=k + 1) - reference) / (np.square(reference) + 0.01) for k in range(SEEDS)]
    )


def main():
    mi.set_variant("llvm_ad_rgb")
    makers = {"Cornell box": scenes.cornell_box, "Veach's plates": scenes.veach_plates}
    if SUNRISE.exists():
        makers["glossy rock at sunrise"] = functools.partial(scenes.glossy_rock, SUNRISE)
    else:
        print(f"skipping the scene that needs {SUNRISE}")
    for name, make in makers.items():
        pair = make()
        own, reference = pair.render_ours(REFERENCE_SAMPLES), pair.their_renderer("independent")(REFERENCE_SAMPLES)
        ours = error(pair.render_ours, reference)
        theirs = min(error(pair.their_renderer(sampler), reference) for sampler in scenes.SAMPLERS)
        print(
            f"{name}: {ours:.4f} against {theirs:.4f} = {ours / theirs:.2f}x, at {SAMPLES} samples;"
            f" ratio of means {own.mean() / reference.mean():.4f}"
        )
