"""Measures the connected pieces of a closed mesh, each of which is a solid or a cavity."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hittable.geometry.mesh.components import components


def piece_sides(vertices: NDArray[Any], faces: NDArray[np.int32]) -> NDArray[np.float32]:
    """Return for each face the sides of the box around its piece. A cavity gets those of the whole mesh."""
    pieces, low, high, volumes = _measured(vertices, faces)
    sides: NDArray[np.float32] = np.where(volumes[:, None] > 0, high - low, high.max(axis=0) - low.min(axis=0))[pieces]
    return sides


def inside_out_faces(vertices: NDArray[Any], faces: NDArray[np.int32]) -> NDArray[np.bool_]:
    """Return whether each face is in a piece that faces inward and is no cavity, or in one that lies in that."""
    pieces, low, high, volumes = _measured(vertices, faces)
    is_turned = volumes < 0
    for k in np.flatnonzero(is_turned) if not is_turned.all() else ():
        is_around = (low <= low[k]).all(axis=1) & (high >= high[k]).all(axis=1) & (abs(volumes) > -volumes[k])
        if is_around.any():
            is_turned[k] = volumes[is_around][np.argmax(abs(volumes[is_around]))] < 0
        else:
            is_turned |= (low >= low[k]).all(axis=1) & (high <= high[k]).all(axis=1) & (abs(volumes) < -volumes[k])
    return is_turned[pieces]  # type: ignore[no-any-return]


def _measured(vertices: NDArray[Any], faces: NDArray[np.int32]) -> tuple[NDArray[Any], ...]:
    """Return each face's piece, and each piece's low corner, high corner and six times its signed volume."""
    points = (vertices - vertices[faces[0, 0]]).astype(np.float32) + np.float32(0.0)
    _, firsts, welded = np.unique(
        np.ascontiguousarray(points).view("V12").ravel(), return_index=True, return_inverse=True
    )
    corners = welded[faces]
    labels = components(len(firsts), corners[:, :2].ravel(), corners[:, 1:].ravel())
    pieces = np.unique(labels[corners[:, 0]], return_inverse=True)[1]
    order = np.argsort(pieces, kind="stable")
    starts = np.flatnonzero(np.diff(pieces[order], prepend=-1))
    a, b, c = points[faces[order].T]
    low = np.minimum.reduceat(np.minimum(a, np.minimum(b, c)), starts)
    high = np.maximum.reduceat(np.maximum(a, np.maximum(b, c)), starts)
    volumes = np.add.reduceat(
        np.einsum("nk,nk->n", a - low[pieces[order]], np.cross(b - a, c - a), dtype=float), starts
    )
    return pieces, low, high, volumes
