"""Testing whether this release renders the image that another began, by taking some pixels' samples again.

The same samples are taken, so each pixel's difference is as likely to be positive as negative if only the noise has
changed. A sum of such differences then exceeds z times their root sum of squares with a chance below exp(-z² / 2).
"""

import itertools
import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from hittable.film.film import Film, WorkUnit

_MOST_PIXELS = 2**14
_GRIDS = (1, 2, 4, 8, 16)
"""The image is cut into this many regions each way, and each region is tested."""

_Z = 5.5
_VISIBLE = 0.02
"""A smaller share of a region's brightness does not count as a difference."""


def pixels_to_retrace(film: Film) -> NDArray[np.int32]:
    """Return the x and y of some pixels that have samples, from all over the image."""
    width, height = film.size
    chosen = np.sort(np.random.default_rng(0).choice(width * height, min(width * height, _MOST_PIXELS), replace=False))
    y, x = np.divmod(chosen[film.taken.flat[chosen] > 0], width)
    return np.column_stack([x, y]).astype(np.int32)


def work_behind(film: Film, pixels: NDArray[np.int32]) -> Iterator[WorkUnit]:
    """Yield the work that gave those pixels their samples."""
    taken = film.taken[pixels[:, 1], pixels[:, 0]]
    for start, end in itertools.pairwise([0, *np.unique(taken).tolist()]):
        some = pixels[taken >= end]
        yield WorkUnit(0, 0, len(some), 1, start, end - start, some)


def differ(old: Film, new: Film, pixels: NDArray[np.int32]) -> bool:
    """Whether those pixels show that two films are of different images, in some region and channel."""
    before, after = (np.column_stack(film.buffers(pixels).to_image()) for film in (old, new))
    levels, differences = np.maximum(np.abs(before), np.abs(after)), after - before
    levels[:, :3] += 0.1 * levels[:, :3].sum() / max(3 * len(pixels), 1)  # what is nearly black may vary more
    levels[:, 3] += 0.1
    z = min(_Z, 0.7 * math.sqrt(len(pixels)))  # which a tiny image could never reach
    for count in _GRIDS:
        column, row = (pixels.astype(np.int64) * count // old.size).T
        sums = np.zeros((count, count, 3, 4))
        np.add.at(sums, (row, column), np.stack([differences, differences**2, levels], axis=1))
        total, squares, level = np.moveaxis(sums, 2, 0)
        if (np.abs(total) > np.maximum(z * np.sqrt(squares), _VISIBLE * level)).any():
            return True
    return False
