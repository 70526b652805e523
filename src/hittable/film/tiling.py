"""Cutting an image into work units, in a way that depends on its size alone."""

import itertools
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from hittable.compiler.intrinsics.memory import allocated
from hittable.film.film import WorkUnit

MOST_SLOTS = 2**16
"""The most samples in a unit, over all its pixels."""

_TILE = 64
_FEWEST_SCATTERED = 512
"""The fewest pixels in a scattered unit, given as many. The host's cost for each is spread over 128 samples."""


def pieces(work: WorkUnit) -> Iterator[WorkUnit]:
    """Cut work of any size into units that fit a wave. All tiles get a range of samples before any gets the next."""
    start, end = work.first_sample, work.first_sample + work.samples
    if work.pixels is not None:
        return scattered_units(work.pixels, start, end)
    step = _most_samples(min(work.width, _TILE) * min(work.height, _TILE))
    rounds = (tiles(work, _TILE, first, min(step, end - first)) for first in range(start, end, step))
    return itertools.chain.from_iterable(rounds)


def tiles(region: WorkUnit, side: int, first_sample: int, samples: int) -> Iterator[WorkUnit]:
    right, bottom = region.x + region.width, region.y + region.height
    for y, x in itertools.product(range(region.y, bottom, side), range(region.x, right, side)):
        yield WorkUnit(x, y, min(side, right - x), min(side, bottom - y), first_sample, samples)


def even_regions(taken: NDArray[np.int32]) -> list[WorkUnit]:
    """Return rectangles that cover the image, each of pixels whose next sample is its `first_sample`."""
    regions = []
    for top, bottom in _runs((taken[1:] != taken[:-1]).any(axis=1)):
        row = taken[top]
        regions += [WorkUnit(x, top, end - x, bottom - top, int(row[x]), 0) for x, end in _runs(row[1:] != row[:-1])]
    return regions


def _runs(changes: NDArray[np.bool_]) -> Iterator[tuple[int, int]]:
    return itertools.pairwise([0, *(np.flatnonzero(changes) + 1).tolist(), len(changes) + 1])


def scattered_units(pixels: NDArray[np.int32], start: int, end: int) -> Iterator[WorkUnit]:
    """Yield units for those samples of the pixels at some x and y."""
    step = _most_samples(min(len(pixels), _FEWEST_SCATTERED))
    for first in range(start, end, step):
        samples = min(step, end - first)
        for k in range(0, len(pixels), MOST_SLOTS // samples):
            some = allocated(pixels[k : k + MOST_SLOTS // samples], np.int32)
            yield WorkUnit(0, 0, len(some), 1, first, samples, some)


def _most_samples(pixels: int) -> int:
    return 1 << (MOST_SLOTS // pixels).bit_length() - 1
