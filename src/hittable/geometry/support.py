"""Support functions, the greatest dot product of a direction with a point of a shape. They give tight bounds."""

import math
from collections.abc import Iterable, Sequence
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from hittable.fields.cached_property import cached_property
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


Placed: TypeAlias = tuple[Leaf, Matrix]
"""A leaf with its transform."""


def bounds_from(supports: Sequence[float]) -> Bounds:
    """Returns the box with these supports along `BOX_DIRECTIONS`."""
    return 0.0 - Vec3(*supports[:3]), Vec3(*supports[3:])


def box_support(low: Any, high: Any, directions: Any) -> NDArray[np.float64]:
    """The support function of boxes, broadcast. An infinite side counts only if the direction points its way."""
    directions = np.asarray(directions)
    corners = np.where(directions > 0, high, np.where(directions < 0, low, 0.0))
    supports: NDArray[np.float64] = (corners * directions).sum(axis=-1)
    return supports


def split_by_boundedness(placed: Iterable[Placed]) -> tuple[list[Placed], list[Placed]]:
    """Returns the leaves that are bounded and not empty, and the others."""
    bounded, others = list[Placed](), list[Placed]()
    for each in placed:
        low, high = each[0].bounds()
        is_bounded = all(-math.inf < a <= b < math.inf for a, b in zip(low, high, strict=True))
        (bounded if is_bounded else others).append(each)
    return bounded, others


def support_of(placed: Iterable[Placed], directions: Sequence[Vec3], finite_only: bool) -> list[float]:
    """Returns the exact support, along each direction, of leaves under their transforms."""
    return list(map(LeafSet(placed, finite_only)._support, directions))


class LeafSet:
    """A leaf that is other leaves under their transforms. `boxes` has the box around each of those, in this frame."""

    def __init__(self, placed: Iterable[Placed], finite_only: bool = False) -> None:
        pairs = list(placed)
        boxes = np.array([(*low, *high) for low, high in (leaf.bounds() for leaf, _ in pairs)], float).reshape(-1, 6)
        keep = (boxes[:, :3] <= boxes[:, 3:]).all(axis=1)
        if finite_only:
            keep &= np.isfinite(boxes).all(axis=1)
        self.placed = [pairs[index] for index in np.flatnonzero(keep)]
        self.count: int = sum(leaf.count if isinstance(leaf, LeafSet) else 1 for leaf, _ in self.placed)
        self._own_boxes = boxes[keep]
        self._matrices = np.array([matrix for _, matrix in self.placed]).reshape(-1, 4, 4)[:, :3]

    @cached_property
    def boxes(self) -> NDArray[np.float64]:
        low, high = self._own_boxes[:, None, :3], self._own_boxes[:, None, 3:]
        linear, offset = self._matrices[:, :, :3], self._matrices[:, :, 3]
        sides = offset - box_support(low, high, -linear), offset + box_support(low, high, linear)
        return np.asfortranarray(np.hstack(sides))

    def bounds(self) -> Bounds:
        return self._bounds

    @cached_property
    def _bounds(self) -> Bounds:
        return bounds_from([self._support(direction) for direction in BOX_DIRECTIONS])

    def _support(self, direction: Vec3) -> float:
        planes = np.asarray(direction, dtype=float) @ self._matrices
        estimates = box_support(self._own_boxes[:, :3], self._own_boxes[:, 3:], planes[:, :3]) + planes[:, 3]
        return self._farthest(direction, estimates, -math.inf)

    def _support_beyond(self, direction: Vec3, least: float) -> float:
        """Returns the support of bounded leaves, or `least` if that is more. One product rules out most of them."""
        along = np.array(direction)
        estimates = self.boxes @ np.concatenate([along.clip(max=0.0), along.clip(min=0.0)])
        return self._farthest(direction, estimates, least)

    def _farthest(self, direction: Vec3, estimates: NDArray[np.float64], best: float) -> float:
        """Returns the greatest of `best` and the leaves' supports, given an upper bound on each of those."""
        # A box never falls short of its leaf, so among many instances few need their vertices read.
        candidates = np.flatnonzero(estimates > best)
        for index in candidates[np.argsort(-estimates[candidates])]:
            if estimates[index] <= best:
                break
            *components, offset = (np.asarray(direction, dtype=float) @ self._matrices[index]).tolist()
            leaf, local = self.placed[index][0], Vec3(*components)
            if components.count(0.0) >= 2:
                support = float(box_support(self._own_boxes[index, :3], self._own_boxes[index, 3:], local))
            elif isinstance(leaf, LeafSet):
                support = leaf._support_beyond(local, best - offset)
            else:
                support = leaf._support(local)
            best = max(best, support + offset)
        return best
