"""Triangulating polygons."""

import mapbox_earcut
import numpy as np
from numpy.typing import NDArray

Indices = NDArray[np.int64]
Floats = NDArray[np.float64]

_CHUNK_CORNERS = 1 << 16  # keeps the temporaries in the cache


def triangulate(vertices: Floats, corners: NDArray[np.integer], sizes: NDArray[np.integer]) -> Indices:
    """Return (T, 3) positions in `corners`, which lists the vertices of each polygon in turn.

    A polygon of n corners gives n - 2 triangles, in the polygons' order and with their winding.
    """
    first_corners = np.cumsum(sizes, dtype=np.int64) - sizes
    first_triangles = first_corners - 2 * np.arange(len(sizes))
    triangles = np.empty((len(corners) - 2 * len(sizes), 3), np.int64)
    for size in np.flatnonzero(np.bincount(sizes)).tolist():
        polygons = np.flatnonzero(sizes == size)
        step = max(1, _CHUNK_CORNERS // size)
        for start in range(0, len(polygons), step):
            batch = polygons[start : start + step]
            first = first_corners[batch, None]
            cuts = _cut(vertices[corners[first + np.arange(size)]]) if size > 3 else _fan(3)
            triangles[first_triangles[batch, None] + np.arange(size - 2)] = first[..., None] + cuts
    return triangles


def _fan(size: int) -> Indices:
    return np.array([(0, corner, corner + 1) for corner in range(1, size - 1)], np.int64)


def _cut(points: Floats) -> Indices:
    """Cut (P, n, 3) polygons into (P, n - 2, 3) corner numbers."""
    count, size, _ = points.shape
    spokes = points - points[:, :1]
    areas = np.cross(spokes[:, 1:-1], spokes[:, 2:])
    normals = areas.sum(axis=1)
    # A fan covers the polygon exactly unless one of its triangles faces backwards.
    folded = np.flatnonzero((np.einsum("ptk,pk->pt", areas, normals) < 0).any(axis=1))
    cuts = np.tile(_fan(size), (count, 1, 1))
    if size == 4:
        cuts[folded] = (_fan(4) + 1) % 4  # the other diagonal
    else:
        for polygon in folded:
            cuts[polygon] = _clip_ears(spokes[polygon], normals[polygon])
    return cuts


def _clip_ears(points: Floats, normal: Floats) -> Indices:
    axis = int(np.argmax(np.abs(normal)))
    flat = np.ascontiguousarray(points[:, [(axis + 1) % 3, (axis + 2) % 3]])
    ears = mapbox_earcut.triangulate_float64(flat, np.array([len(flat)], np.uint32)).reshape(-1, 3)
    # Earcut drops collinear corners. Triangles of no area take their place, so that the numbering holds.
    cuts = np.zeros((len(flat) - 2, 3), np.int64)
    cuts[: len(ears)] = np.sort(ears, axis=1)  # ascending corners have the polygon's winding
    return cuts
