"""Compares renders with Mitsuba's reference images, which `references/make.py` made from the scenes beside it.

Mitsuba's own tests divide the reference's variance by the number of samples, and take that for the variance of the
image under test. That would be unsound here: our samples are stratified, so they are not independent, and we choose
lights and end paths in other ways. Renders with different seeds are independent, so their spread measures our variance.
The reference's variance is added to it.
"""

from pathlib import Path

import numpy as np
from scipy import stats

import hittable as ht

FOLDER = Path(__file__).parent / "references"
NAMES = ["diffuse", "metal", "glass", "environment", "punctual"]
RUNS, SAMPLES = 64, 1024
SIGNIFICANCE = 0.01
"""The chance that a correct renderer fails any pixel of any image, and the chance that it fails any image's mean."""

SMALLEST_BIAS = 0.005
"""A test of the mean that is too noisy to be sure of finding this relative error fails."""

ROUNDING = 1e-5
"""Mitsuba adds a pixel's 1,024 samples in float32, which errs by up to 3e-5 of the sum, alike in every run."""


def renders_of(name):
    """Independent estimates of a reference image, with the shape (run, row, column, channel)."""
    scene = ht.load(FOLDER / f"{name}.xml")
    return np.array([ht.render(scene, samples=SAMPLES, seed=seed).rgb for seed in range(RUNS)], float)


def reference(name):
    with np.load(FOLDER / f"{name}.npz") as stored:
        return stored["mean"].astype(float), stored["variance"].astype(float)


def z_scores(runs, mean, variance):
    """How many standard errors the mean of the runs is from the reference, and that standard error."""
    error = np.sqrt(runs.var(axis=0, ddof=1) / len(runs) + variance + (ROUNDING * mean) ** 2)
    return (runs.mean(axis=0) - mean) / np.maximum(error, np.finfo(float).tiny), error


def critical_value(comparisons):
    """Two-sided, with Šidák's correction. The variances are estimates, so the quantile is Student's."""
    return stats.t.isf((1 - (1 - SIGNIFICANCE) ** (1 / (comparisons * len(NAMES)))) / 2, RUNS - 1)


def assert_pixels_match(name, runs):
    z, _ = z_scores(runs, *reference(name))
    limit, worst = critical_value(z.size), np.unravel_index(abs(z).argmax(), z.shape)
    assert abs(z[worst]) < limit, f"{(abs(z) >= limit).sum()} values differ; z is {z[worst]:.1f} at {np.array(worst)}"


def assert_mean_matches(name, runs):
    mean, variance = reference(name)
    pixels = mean[..., 0].size  # independent in the reference, so their variances add
    expected = mean.mean(axis=(0, 1))
    z, error = z_scores(runs.mean(axis=(1, 2)), expected, variance.sum(axis=(0, 1)) / pixels**2)
    limit = critical_value(z.size)
    assert (abs(z) < limit).all(), f"the mean is off by {z * error / expected} of itself; z is {z}"
    assert (2 * limit * error < SMALLEST_BIAS * expected).all(), f"too noisy to tell: {expected} +- {error}"
