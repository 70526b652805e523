"""The far field of each subtree of a triangle BVH, for fast winding numbers (Barill and others, 2018)."""

import numpy as np
from numpy.typing import NDArray

from hittable.accel.build.bvh import reduce_upward
from hittable.accel.layouts import DIPOLES, FACE_NUMBERS, LINKS
from hittable.compiler.intrinsics.memory import allocate

_FAR = 2.0
"""A dipole stands for its faces from this many times the distance of its box's farthest corner."""


def dipoles_of(nodes: NDArray[np.float32], packs: NDArray[np.float32]) -> NDArray[np.float32]:
    """Return the DIPOLES of each node."""
    a, b, c = np.nan_to_num(packs[:, :FACE_NUMBERS].astype(np.float64)).reshape(-1, 3, 3, 8).transpose(1, 0, 3, 2)
    vector_areas = 0.5 * np.cross(b - a, c - a)
    areas = np.linalg.norm(vector_areas, axis=2, keepdims=True)
    of_packs = np.concatenate([vector_areas, areas * (a + b + c) / 3, areas], axis=2).sum(axis=1)
    links = nodes.view(np.int32)[:, LINKS : LINKS + 8]
    sums = np.zeros((*links.shape, 7))
    sums[links < 0] = of_packs[~links[links < 0]]
    reduce_upward(links, sums, np.add)
    sums = sums.transpose(0, 2, 1)
    has_area = sums[:, 6:] > 0
    centers = sums[:, 3:6] / np.where(has_area, sums[:, 6:], 1.0)
    corners = abs(nodes[:, :LINKS].reshape(-1, 3, 2, 8) - centers[:, :, None]).max(axis=2)
    dipoles = allocate(len(nodes), DIPOLES)
    dipoles["vector_area"], dipoles["center"] = sums[:, :3], centers
    dipoles["far"] = _FAR * np.linalg.norm(np.where(has_area, corners, 0.0), axis=1)
    return dipoles.view(np.float32)
