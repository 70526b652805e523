"""The extent of what a camera frames."""

import math
from collections.abc import Iterable, Sequence
from typing import Protocol, runtime_checkable

from hittable.cameras.strays import without_strays
from hittable.geometry.hittable import Hittable
from hittable.geometry.support import LeafSet, Placed, split_by_boundedness
from hittable.kernel import Vec3, dot, length


@runtime_checkable
class Measurable(Protocol):
    """A scene."""

    def _framed_leaves(self) -> tuple[Sequence[Placed], Sequence[Placed]]:
        """Returns what a camera should have in view: the objects, and their shadows."""


def framed_leaves(leaves: Iterable[Placed]) -> Sequence[Placed]:
    """Return the leaves that are bounded and not empty, without their strays."""
    return without_strays(split_by_boundedness(leaves)[0])


class Subject:
    """Bounded leaves, within `radius` of `center`. With none, or a mere point, a unit ball stands in."""

    def __init__(self, leaves: Sequence[Placed]) -> None:
        whole = LeafSet(leaves, finite_only=True)
        low, high = whole.bounds()
        is_empty = high.x == -math.inf
        self.center = Vec3(0.0, 0.0, 0.0) if is_empty else 0.5 * (low + high)
        self._leaves = None if is_empty or low == high else whole
        self.radius = 1.0 if self._leaves is None else 0.5 * length(high - low)

    @classmethod
    def of(cls, world: "Hittable | Measurable | Subject") -> "Subject":
        if isinstance(world, Subject):
            return world
        parts = [framed_leaves(world._bounding_leaves())] if isinstance(world, Hittable) else world._framed_leaves()
        return cls([placed for part in parts for placed in part])

    def support(self, directions: Sequence[Vec3]) -> float:
        """The greatest dot product of any of the directions with an offset from the centre to the subject."""
        if self._leaves is None:
            return max(map(length, directions))
        return max(self._leaves._support(direction) - dot(direction, self.center) for direction in directions)
