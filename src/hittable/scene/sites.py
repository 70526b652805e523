"""Finding a scene's sites: clusters of geometry so far apart, for their sizes, that no float32 origin suits two."""

import numpy as np
from numpy.typing import NDArray

Boxes = NDArray[np.float64]
Indices = NDArray[np.intp]

_COMPACT = 64
"""A site is at least this many times smaller than the whole."""

_FINE = 2**13
"""Its typical box is this many times smaller, from where rounding to the whole's precision begins to show."""

OUTLYING = 256
"""Outliers matter once they make bounds this many times larger."""

_GAP = 16
_MOST_COMPARED = 32


def union(boxes: Boxes) -> Boxes:
    return np.concatenate([boxes[:, :3].min(axis=0), boxes[:, 3:].max(axis=0)])


def finite_sample(boxes: Boxes, count: int = 4096) -> Boxes:
    """Return the finite ones among about `count` of (N, 6) boxes, or among all if there are fewer."""
    boxes = boxes[:: max(1, len(boxes) // count)]
    return boxes[np.isfinite(boxes).all(axis=1)]


def extent_of(boxes: Boxes) -> float:
    """Return the longest side of the box around (N, 6) boxes."""
    return float((boxes[:, 3:].max(axis=0) - boxes[:, :3].min(axis=0)).max())


def sites_of(boxes: Boxes) -> list[Indices]:
    """Divide (N, 6) boxes into sites. Those that are in none, as large ones are, stay together and come last."""
    numbers = np.arange(len(boxes))
    is_finite = np.isfinite(boxes).all(axis=1)
    if is_finite.sum() < 2:
        return [numbers]
    finite, whole = numbers[is_finite], extent_of(boxes[is_finite])
    sizes = (boxes[finite, 3:] - boxes[finite, :3]).max(axis=1)
    if not sizes.min() < whole / _FINE:
        return [numbers]
    small, sizes = finite[sizes < whole / _COMPACT], sizes[sizes < whole / _COMPACT]
    labels = np.zeros(len(small), np.intp)
    for centers in (boxes[small, :3] + boxes[small, 3:]).T / 2:
        ordered = np.sort(centers)
        labels = labels * (_GAP + 1) + np.searchsorted(ordered[:-1][np.diff(ordered) > whole / _GAP], centers)
    clusters = [labels == label for label in np.unique(labels)]
    found = [small[x] for x in clusters if extent_of(boxes[small[x]]) < whole / _COMPACT and _are_fine(sizes[x], whole)]
    if not found:
        return [numbers]
    rest = np.setdiff1d(numbers, np.concatenate(found))
    return [some[site] for some in (*found, rest) if len(some) for site in sites_of(boxes[some])]


def _are_fine(sizes: NDArray[np.float64], whole: float) -> bool:
    return bool(np.median(sizes) < whole / _FINE)


def without_outliers(boxes: Boxes) -> Boxes:
    """Return those of some finite boxes that are at or around the site that has the most, if the others are far off."""
    sites = sorted(sites_of(boxes), key=len, reverse=True)[:_MOST_COMPARED]
    if len(sites) == 1:
        return boxes
    low, high = np.hsplit(np.array([union(boxes[site]) for site in sites]), 2)
    centers, sizes = (low + high) / 2, (high - low).max(axis=1)
    is_near = abs(centers[:, None] - centers).max(axis=2) <= 2.0 * np.maximum(sizes[:, None], sizes)
    is_around = is_near & (sizes >= sizes[:, None])
    main = np.lexsort((sizes, is_around @ [len(site) for site in sites]))[-1]
    kept = boxes[np.sort(np.concatenate([sites[k] for k in np.flatnonzero(is_around[main])]))]
    return kept if extent_of(kept) < extent_of(boxes) / _COMPACT else boxes


def bulk_of(sample: Boxes, bounds: Boxes) -> Boxes | None:
    """Return the box around a sample of what is in finite `bounds`, if outliers make those far larger. Else None."""
    if not len(sample):
        return None
    bulk = union(without_outliers(sample))
    return bulk if 0.0 < extent_of(bulk[None]) < extent_of(bounds[None]) / OUTLYING else None
