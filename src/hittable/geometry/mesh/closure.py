"""Welds a triangle mesh's vertices by position, and tests whether it is closed."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

_WELDING_BITS = 36
"""Vertices are welded if they agree to this many bits of the mesh's size, as the two sides of a computed seam do."""


def is_closed(vertices: NDArray[Any], faces: NDArray[np.int32], size: float) -> bool:
    """Whether each edge, between welded positions, is run along as often one way as the other.

    The edges are compared by sums of 64-bit hashes, which needs no sorting.
    """
    places = _hashed_positions(vertices, size)
    as_start, as_end = _mixed(places), _mixed(~places)
    forward = backward = 0
    for k in range(3):
        one, other = faces[:, k], faces[:, k - 1]
        forward += int(_mixed(as_start[one] + as_end[other]).sum())
        backward += int(_mixed(as_start[other] + as_end[one]).sum())
    return (forward - backward) % 2**64 == 0


def welded_numbers(vertices: NDArray[Any], size: float) -> NDArray[np.intp]:
    """Returns a number for each vertex, which those at the same position share."""
    return np.unique(_hashed_positions(vertices, size), return_inverse=True)[1]


def _hashed_positions(vertices: NDArray[Any], size: float) -> NDArray[np.uint64]:
    cell = math.ldexp(1.0, math.frexp(size)[1] - _WELDING_BITS)
    places = np.zeros(len(vertices), np.uint64)
    for column in vertices.T:
        places = _mixed(places + (np.rint(column.astype(np.float64) / cell) + 0.0).view(np.uint64))
    return places


def _mixed(words: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """The output function of SplitMix64."""
    words = words + np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        words ^= words >> np.uint64(shift)
        words *= np.uint64(factor)
    return words ^ (words >> np.uint64(31))
