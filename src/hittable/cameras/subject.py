"""The extent of what a camera frames."""

import math
from collections.abc import Iterable, Sequence
from typing import Protocol, runtime_checkable

from hittable.cameras.strays import Placed, without_strays
from hittable.geometry.hittable import Hittable
from hittable.geometry.support import BOX_DIRECTIONS, bounds_from, support_of
from hittable.geometry.transform import IDENTITY
from hittable.kernel import Vec3, dot, length


@runtime_checkable
class Measurable(Protocol):
    """A scene."""

    def _framed_leaves(self) -> tuple[Sequence[Placed], Sequence[Placed]]:
        """Returns what a camera should have in view: the objects, and their shadows."""


def framed_leaves(leaves: Iterable[Placed]) -> Sequence[Placed]:
    """Return the leaves that are bounded and not empty, without their strays."""
    return without_strays(
        [placed for placed in leaves if all(math.isfinite(x) for corner in placed[0].bounds() for x in corner)]
    )


class Subject:
    """Bounded leaves, within `radius` of `center`. With none, or a mere point, a unit ball stands in."""

    def __init__(self, leaves: Sequence[Placed]) -> None:
        low, high = bounds_from(support_of(leaves, BOX_DIRECTIONS, finite_only=True))
        is_empty = high.x == -math.inf
        self.center = Vec3(0.0, 0.0, 0.0) if is_empty else 0.5 * (low + high)
        self._leaves = None if is_empty or low == high else leaves
        self.radius = 1.0 if self._leaves is None else 0.5 * length(high - low)

    @classmethod
    def of(cls, world: "Hittable | Measurable | Subject") -> "Subject":
        if isinstance(world, Subject):
            return world
        parts = [framed_leaves(world._leaves(IDENTITY))] if isinstance(world, Hittable) else world._framed_leaves()
        return cls([placed for part in parts for placed in part])

    def support(self, directions: Sequence[Vec3]) -> float:
        """The greatest dot product of any of the directions with an offset from the centre to the subject."""
        if self._leaves is None:
            return max(map(length, directions))
        pairs = zip(directions, support_of(self._leaves, directions, finite_only=True), strict=True)
        return max(support - dot(direction, self.center) for direction, support in pairs)
