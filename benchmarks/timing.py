"""Timing on a noisy machine."""

import time

import numpy as np

THREADS = 2


def interleaved(*contenders, rounds=5):
    """Seconds, a row for each round and a column for each contender, after one round that warms them up."""
    seconds = np.empty((rounds + 1, len(contenders)))
    for row in seconds:
        for k, run in enumerate(contenders):
            start = time.perf_counter()
            run()
            row[k] = time.perf_counter() - start
    return seconds[1:]


def ratio(numerators, denominators):
    """The median of the rounds' ratios, and their range."""
    ratios = numerators / denominators
    return f"{np.median(ratios):.2f}x ({ratios.min():.2f} to {ratios.max():.2f})"
