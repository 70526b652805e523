"""Orients the faces of a mesh consistently, and finds the edges of its holes."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hittable.geometry.mesh.components import components


def oriented(faces: NDArray[np.int32], welded: NDArray[Any], areas: NDArray[np.float64]) -> NDArray[np.int32]:
    """Returns the faces, with those reversed that disagree with the greater part, by area, of their connected piece.

    `welded` numbers each vertex by its position. Faces are connected by the edges that exactly two of them share.
    """
    keys, signs = _edges(welded[faces])
    order = np.flatnonzero(signs)
    order = order[np.argsort(keys[order])]
    is_new = np.diff(keys[order], prepend=-1, append=[-1, -2]) != 0
    pairs = np.flatnonzero(is_new[:-3] & ~is_new[1:-2] & is_new[2:-1])
    one, other = order[pairs], order[pairs + 1]
    # Node 2k is face k as it stands and node 2k + 1 is its reverse. Those that agree along an edge are joined.
    first, second = 2 * (one // 3), 2 * (other // 3) + (signs[one] == signs[other])
    labels = components(2 * len(faces), np.append(first, first ^ 1), np.append(second, second ^ 1))
    as_given, as_reversed = labels[::2], labels[1::2]
    votes = np.bincount(as_given, areas, len(labels))
    is_reversed = (votes[as_reversed] > votes[as_given]) | (
        (votes[as_reversed] == votes[as_given]) & (as_reversed < as_given)
    )
    return np.where(is_reversed[:, None], faces[:, ::-1], faces)


def boundary_edges(faces: NDArray[np.int32], welded: NDArray[Any]) -> NDArray[np.int32]:
    """Returns the two vertices of each edge, once for each time that more faces run along it that way than back."""
    keys, signs = _edges(welded[faces])
    _, firsts, numbers = np.unique(keys, return_index=True, return_inverse=True)
    surplus = np.bincount(numbers, signs).astype(np.intp) * signs[firsts]
    firsts, surplus = firsts[surplus != 0], surplus[surplus != 0]
    edges = np.column_stack([faces[firsts // 3, firsts % 3], faces[firsts // 3, (firsts + 1) % 3]])
    return np.repeat(np.where(surplus[:, None] > 0, edges, edges[:, ::-1]), abs(surplus), axis=0)


def _edges(faces: NDArray[Any]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Each face's three edges, as a key that ignores their direction and a sign that gives it.

    A face that repeats a vertex encloses nothing, so its edges have the sign 0 and a key of their own.
    """
    starts = faces.astype(np.int64)
    ends = np.roll(starts, -1, axis=1)
    is_sound = (starts != ends).all(axis=1, keepdims=True)
    keys = np.minimum(starts, ends) << 31 | np.maximum(starts, ends)
    return (keys * is_sound).ravel(), (np.sign(ends - starts) * is_sound).ravel()
