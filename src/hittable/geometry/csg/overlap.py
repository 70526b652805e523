"""Bounds for CSG intersections and clipped hittables."""

import math
from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from hittable.geometry.nesting import recursing
from hittable.geometry.shapes.plane import Plane
from hittable.geometry.support import BOX_DIRECTIONS, EMPTY, Bounds, Leaf, bounds_from, support_of
from hittable.geometry.transform import Matrix, inverse
from hittable.kernel import Vec3, dot

Placed: TypeAlias = Sequence[tuple[Leaf, Matrix]]
HalfSpaces: TypeAlias = NDArray[np.float64]
"""Rows (a, b, c, d) with (a, b, c) unit, each for the points where a x + b y + c z + d <= 0."""

_AXES = np.array(BOX_DIRECTIONS)
_NONE: HalfSpaces = np.empty((0, 4))
_ROUNDING = 2.0**-40


class Overlap:
    """A leaf that encloses the space in which some parts overlap: their boxes, cut by the planes among them."""

    def __init__(self, parts: Sequence[Placed]) -> None:
        self._parts = parts
        inner = (leaf._depth for part in parts for leaf, _ in part if isinstance(leaf, Overlap))
        self._depth: int = 1 + max(inner, default=0)
        self.half_spaces: HalfSpaces = np.vstack([_NONE, *map(_half_spaces_around, parts)])
        supports = np.min([support_of(part, BOX_DIRECTIONS, finite_only=False) for part in parts], axis=0)
        self._corners: NDArray[np.float64] | None = None
        is_empty = (supports == -math.inf).any() or (supports[:3] + supports[3:] < 0).any()
        if not is_empty:
            sides = np.column_stack([_AXES, -supports])[np.isfinite(supports)]
            self._corners = _corners(np.vstack([sides, self.half_spaces]))
        if self._corners is not None:
            is_empty = not len(self._corners)
            supports = np.minimum(supports, (self._corners @ _AXES.T).max(axis=0, initial=-math.inf))
        self._bounds = EMPTY if is_empty else bounds_from(supports.tolist())

    def bounds(self) -> Bounds:
        return self._bounds

    def _support(self, direction: Vec3) -> float:
        with recursing("bounds: intersections and clipped hittables are", self._depth):
            support = min(support_of(part, [direction], finite_only=False)[0] for part in self._parts)
        return support if self._corners is None else min(support, float((self._corners @ np.array(direction)).max()))


def _half_spaces_around(part: Placed) -> HalfSpaces:
    if len(part) != 1:
        return _NONE
    ((leaf, matrix),) = part
    if isinstance(leaf, Overlap):
        own = leaf.half_spaces
    elif isinstance(leaf, Plane) and leaf._rows is None and type(leaf).contains is Plane.contains:
        own = np.array([[*leaf._unit_normal, -dot(leaf._unit_normal, leaf.point)]])
    else:
        return _NONE
    placed = own @ inverse(matrix)
    unit: HalfSpaces = placed / np.linalg.norm(placed[:, :3], axis=1, keepdims=True)
    return unit


def _corners(half_spaces: HalfSpaces) -> NDArray[np.float64] | None:
    """The ends of the edges of the polyhedron that half-spaces enclose; None if it is unbounded."""
    normals, offsets = half_spaces[:, :3], half_spaces[:, 3]
    if len(normals) < 4 or np.linalg.matrix_rank(normals) < 3:
        return None
    found = []
    for k, (normal, offset) in enumerate(zip(normals, offsets, strict=True)):
        along = np.cross(normal, normals[:k])
        sines = np.linalg.norm(along, axis=1, keepdims=True)
        meet = np.flatnonzero(sines > math.sqrt(_ROUNDING))
        along = along[meet] / sines[meet]
        starts = np.cross(along, offset * normals[meet] - offsets[meet, None] * normal) / sines[meet]
        # Each line in which two planes meet is cut down by all the others.
        slopes, heights = along @ normals.T, starts @ normals.T + offsets
        tolerance = _ROUNDING * (np.abs(starts).max(axis=1, keepdims=True) + np.abs(offsets))
        level = np.abs(slopes) <= _ROUNDING
        cuts, loose = (-height / np.where(level, 1.0, slopes) for height in (heights, heights - tolerance))
        rising, falling = ~level & (slopes > 0), ~level & (slopes < 0)
        edges = ~(level & (heights > tolerance)).any(axis=1)
        edges &= loose.max(axis=1, where=falling, initial=-math.inf) <= loose.min(
            axis=1, where=rising, initial=math.inf
        )
        for ends in (
            cuts.max(axis=1, where=falling, initial=-math.inf),
            cuts.min(axis=1, where=rising, initial=math.inf),
        ):
            if not np.isfinite(ends[edges]).all():
                return None
            found.append(starts[edges] + ends[edges, None] * along[edges])
    return np.vstack(found)
