"""The chi-square test of whether sampled directions follow a pdf."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

ROWS, COLUMNS = 80, 160
"""The numbers of bins in polar angle from +z and in azimuth. Bins are square, and the horizon is an edge."""

_SIDE = math.pi / ROWS
_FINEST = 1024
_BUDGET = 1 << 21  # evaluations at each level of refinement


def histogram(directions: Array) -> Array:
    """Count how many of the (3, N) directions fall in each bin."""
    x, y, z = directions
    row = (np.arctan2(np.sqrt(x * x + y * y), z) * (1 / _SIDE)).astype(np.int32).clip(0, ROWS - 1)
    column = ((np.arctan2(y, x) + math.pi) * (1 / _SIDE)).astype(np.int32).clip(0, COLUMNS - 1)
    return np.bincount(row * COLUMNS + column, minlength=ROWS * COLUMNS)


def integrals(function: Callable[[Array], Array], observed: Array, samples: int) -> Array:
    """Integrate over each bin a function from (3, N) directions to (K, N), whose first row is a pdf.

    A bin is refined until its pdf's integral settles. A narrow lobe can hide between the nodes, so a bin that disagrees
    with the `observed` count is refined too, which only ever makes the integral more accurate.
    """
    bins, steps = np.arange(ROWS * COLUMNS), 4
    results = _midpoint_rule(function, bins, 2)
    while len(bins) and steps <= _FINEST:
        finer = _midpoint_rule(function, bins, steps)
        expected = samples * finer[0]
        noise = np.sqrt(np.maximum(expected, 1))
        change = np.abs(expected - samples * results[0, bins]) / noise
        doubt = np.maximum(change / 0.1, np.abs(expected - observed[bins]) / (4 * noise))
        results[:, bins] = finer
        steps *= 2
        worst = np.argsort(-doubt)[: _BUDGET // steps**2]
        bins = bins[worst[doubt[worst] > 1]]
    return results


def _midpoint_rule(function: Callable[[Array], Array], bins: Array, steps: int) -> Array:
    offsets = (np.arange(steps) + 0.5) / steps
    polar = ((bins // COLUMNS)[:, None] + offsets)[:, :, None] * _SIDE
    azimuth = ((bins % COLUMNS)[:, None] + offsets)[:, None, :] * _SIDE - math.pi
    sine, cosine, x, y = (f(angle).astype(np.float32) for angle in (polar, azimuth) for f in (np.sin, np.cos))
    directions = np.stack(np.broadcast_arrays(sine * y, sine * x, cosine)).reshape(3, -1)
    values = function(directions).reshape(-1, len(bins), steps, steps)
    return np.asarray((values * sine).sum(axis=(2, 3), dtype=float) * (_SIDE / steps) ** 2)


def chi_square(observed: Array, expected: Array) -> float:
    """Return the p-value of the observed counts. Bins that expect under five are pooled."""
    rare = expected < 5
    # A few strays are let pass, such as those that rounding puts across the edge of a lobe.
    pooled = max(expected[rare].sum(), 5.0)
    stray = observed[rare].sum() - expected[rare].sum()
    statistic = ((observed - expected)[~rare] ** 2 / expected[~rare]).sum() + stray**2 / pooled
    freedom = np.count_nonzero(~rare) + 1
    # Wilson and Hilferty: the cube root of a chi-square variable is very nearly normal.
    variance = 2 / (9 * freedom)
    return 0.5 * math.erfc(((statistic / freedom) ** (1 / 3) - 1 + variance) / math.sqrt(2 * variance))
