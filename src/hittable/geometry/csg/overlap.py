"""Bounds for CSG intersections and clipped hittables."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from hittable.geometry.csg.polyhedron import HalfSpaces, vertices_of
from hittable.geometry.nesting import recursing
from hittable.geometry.shapes.plane import Plane
from hittable.geometry.support import BOX_DIRECTIONS, EMPTY, Bounds, LeafSet, Placed, bounds_from
from hittable.geometry.transform import Matrix, inverse
from hittable.kernel import Vec3, dot

_AXES = np.array(BOX_DIRECTIONS)
_NONE: HalfSpaces = np.empty((0, 4))


class Overlap:
    """A leaf that encloses the space in which some parts overlap: their boxes, cut by the planes among them."""

    def __init__(self, parts: Sequence[Sequence[Placed]], half_spaces: HalfSpaces = _NONE) -> None:
        self._parts = [LeafSet(part) for part in parts if not _is_half_space(part)]
        inner = (leaf._depth for part in parts for leaf, _ in part if isinstance(leaf, Overlap))
        self._depth: int = 1 + max(inner, default=0)
        self.half_spaces: HalfSpaces = np.vstack([*map(_half_spaces_around, parts), half_spaces])
        of_parts = [[part._support(direction) for direction in BOX_DIRECTIONS] for part in self._parts]
        supports = np.reshape(of_parts, (-1, 6)).min(axis=0, initial=math.inf)
        self._corners: NDArray[np.float64] | None = None
        is_empty = (supports == -math.inf).any() or (supports[:3] + supports[3:] < 0).any()
        if not is_empty:
            sides = np.column_stack([_AXES, -supports])[np.isfinite(supports)]
            self._corners = vertices_of(np.vstack([sides, self.half_spaces]))
        if self._corners is not None:
            is_empty = not len(self._corners)
            supports = np.minimum(supports, (self._corners @ _AXES.T).max(axis=0, initial=-math.inf))
        self._bounds = EMPTY if is_empty else bounds_from(supports.tolist())

    def bounds(self) -> Bounds:
        return self._bounds

    def _support(self, direction: Vec3) -> float:
        with recursing("bounds: intersections and clipped hittables are", self._depth):
            support = min((part._support(direction) for part in self._parts), default=math.inf)
        return support if self._corners is None else min(support, float((self._corners @ np.array(direction)).max()))


def placed_half_spaces(half_spaces: HalfSpaces, to_local: Matrix) -> HalfSpaces:
    """Return half-spaces in another frame, given the transform from that frame to theirs."""
    placed = half_spaces @ to_local
    unit: HalfSpaces = placed / np.linalg.norm(placed[:, :3], axis=1, keepdims=True)
    return unit


def _is_half_space(part: Sequence[Placed]) -> bool:
    leaf = part[0][0] if len(part) == 1 else None
    return isinstance(leaf, Plane) and leaf._rows is None and type(leaf).contains is Plane.contains


def _half_spaces_around(part: Sequence[Placed]) -> HalfSpaces:
    if len(part) != 1:
        return _NONE
    ((leaf, matrix),) = part
    if isinstance(leaf, Overlap):
        own = leaf.half_spaces
    elif isinstance(leaf, Plane) and _is_half_space(part):
        own = np.array([[*leaf._unit_normal, -dot(leaf._unit_normal, leaf.point)]])
    else:
        return _NONE
    return placed_half_spaces(own, inverse(matrix))
