"""Presplitting: a long, thin, diagonal triangle, whose box is nearly empty, is given several small boxes instead."""

import numpy as np
from numpy.typing import NDArray

from hittable.accel.build import bvh

_LEAST_AREA_RATIO = 5.0
"""A triangle is split if its box has this many times the least area that many small boxes around it could have."""

_SMALLEST_SHARE = 1e-6
"""No piece is made smaller than this share of the area of the mesh's bounds, since few rays would hit it."""

_MOST_PIECES = 64
_SPARE_SHARE, _SPARE_COUNT = 0.3, 20_000
"""A mesh may gain this share of its boxes, plus this count."""


def presplit(
    boxes: NDArray[np.float32], area_ratio: NDArray[np.float32], vertices: NDArray[np.float32], faces: NDArray[np.int32]
) -> NDArray[np.float32]:
    """Return the boxes of all faces after splitting; the same array if none is worth it."""
    chosen = np.flatnonzero(area_ratio >= _LEAST_AREA_RATIO)
    if not len(chosen):
        return boxes
    shares = bvh.half_areas(boxes[chosen].astype(np.float64)) / bvh.half_areas(boxes.min(axis=0, keepdims=True))
    piece_counts = np.minimum(2 * area_ratio[chosen] / _LEAST_AREA_RATIO, np.sqrt(shares / _SMALLEST_SHARE)).clip(
        1, _MOST_PIECES
    )
    room = _SPARE_SHARE * len(boxes) + _SPARE_COUNT
    piece_counts = 1 + (piece_counts - 1) * min(1.0, room / (2 * (piece_counts - 1).sum() + 1))
    chosen, piece_counts = chosen[piece_counts >= 2], piece_counts[piece_counts >= 2]
    if not len(chosen):
        return boxes
    owners, low, high = _pieces(vertices[faces[chosen, :3]].astype(np.float64), piece_counts)
    result = bvh.new_boxes(len(boxes) - len(chosen) + len(owners))
    result[len(owners) :], pieces = np.delete(boxes, chosen, axis=0), boxes[chosen[owners]]
    padding = -bvh.BOX_PADDING * pieces[:, [0, 1, 2, 4, 5, 6]].min(axis=1, keepdims=True)
    pieces[:, :3], pieces[:, 4:7] = low - padding, -high - padding
    result[: len(owners)] = pieces
    return result


def _pieces(
    corners: NDArray[np.float64], piece_counts: NDArray[np.floating]
) -> tuple[NDArray[np.intp], NDArray[np.float64], NDArray[np.float64]]:
    """Slice triangles across their longest axes. Returns each slice's triangle, and its low and high corner.

    Their thickness is a power of two, so that neighbours are cut at the same planes and their slices share leaves.
    """
    axes = np.ptp(corners, axis=1).argmax(axis=1)
    heights = np.take_along_axis(corners, axes[:, None, None], axis=2)
    lowest, highest = heights.min(axis=(1, 2)), heights.max(axis=(1, 2))
    steps = np.exp2(np.round(np.log2((highest - lowest) / piece_counts)))
    first = np.floor(lowest / steps)
    counts = (np.ceil(highest / steps) - first).astype(np.intp)
    owners = np.repeat(np.arange(len(counts)), counts)
    numbers = first[owners] + np.arange(len(owners)) - (np.cumsum(counts) - counts)[owners]
    bottom, top = (((numbers + k) * steps[owners])[:, None, None] for k in (0, 1))
    start, height = corners[owners], heights[owners]
    edge, end_height = np.roll(start, 1, axis=1) - start, np.roll(height, 1, axis=1)
    rise = np.where(end_height == height, 1.0, end_height - height)
    crosses = (np.minimum(height, end_height) <= top) & (np.maximum(height, end_height) >= bottom)
    ends = [np.where(crosses, start + edge * ((h - height) / rise).clip(0, 1), np.nan) for h in (bottom, top)]
    points = np.concatenate(ends, axis=1)
    return owners, np.nanmin(points, axis=1), np.nanmax(points, axis=1)
