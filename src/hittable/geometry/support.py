"""Support functions, the greatest dot product of a direction with a point of a shape. They give tight bounds."""

import math
from collections.abc import Iterable, Sequence
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from hittable.geometry.transform import Matrix
from hittable.kernel import Vec3

Bounds: TypeAlias = tuple[Vec3, Vec3]

EMPTY: Bounds = (Vec3(math.inf, math.inf, math.inf), Vec3(-math.inf, -math.inf, -math.inf))
BOX_DIRECTIONS = tuple(Vec3(*row) for row in np.vstack([-np.eye(3), np.eye(3)]).tolist())


class Leaf(Protocol):
    """A shape or a mesh."""

    def bounds(self) -> Bounds: ...

    def _support(self, direction: Vec3) -> float:
        """The greatest dot product of `direction`, which has any length, with a point of the leaf."""


def bounds_from(supports: Sequence[float]) -> Bounds:
    """Returns the box with these supports along `BOX_DIRECTIONS`."""
    return 0.0 - Vec3(*supports[:3]), Vec3(*supports[3:])


def box_support(low: Any, high: Any, directions: Any) -> NDArray[np.float64]:
    """The support function of boxes, broadcast. An infinite side counts only if the direction points its way."""
    directions = np.asarray(directions)
    corners = np.where(directions > 0, high, np.where(directions < 0, low, 0.0))
    supports: NDArray[np.float64] = (corners * directions).sum(axis=-1)
    return supports


def support_of(placed: Iterable[tuple[Leaf, Matrix]], directions: Sequence[Vec3], finite_only: bool) -> list[float]:
    """Returns the exact support, along each direction, of leaves under their transforms."""
    pairs = list(placed)
    boxes = np.array([(*low, *high) for low, high in (leaf.bounds() for leaf, _ in pairs)], dtype=float).reshape(-1, 6)
    keep = (boxes[:, :3] <= boxes[:, 3:]).all(axis=1)
    if finite_only:
        keep &= np.isfinite(boxes).all(axis=1)
    boxes = boxes[keep]
    leaves = [pairs[index][0] for index in np.flatnonzero(keep)]
    matrices = np.array([matrix for _, matrix in pairs]).reshape(-1, 4, 4)[keep, :3]
    return [_farthest(leaves, boxes, np.asarray(direction, dtype=float) @ matrices) for direction in directions]


def _farthest(leaves: list[Leaf], boxes: NDArray[np.float64], planes: NDArray[np.float64]) -> float:
    """Returns the greatest support. `planes` has the direction in each leaf's space, and its origin's support."""
    directions, offsets = planes[:, :3], planes[:, 3]
    estimates = box_support(boxes[:, :3], boxes[:, 3:], directions) + offsets
    best = -math.inf
    # A box never falls short of its leaf, so among many instances few need their vertices read.
    for index in np.argsort(-estimates):
        if estimates[index] <= best:
            break
        if np.count_nonzero(directions[index]) <= 1:
            return float(estimates[index])
        best = max(best, leaves[index]._support(Vec3(*directions[index].tolist())) + float(offsets[index]))
    return best
