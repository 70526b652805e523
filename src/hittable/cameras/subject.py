"""The extent of what a camera frames."""

import math
from collections.abc import Sequence
from typing import Protocol, runtime_checkable

from hittable.geometry.support import BOX_DIRECTIONS, bounds_from
from hittable.kernel import Vec3, dot, length


@runtime_checkable
class Measurable(Protocol):
    """A hittable or a scene."""

    def _finite_support(self, directions: Sequence[Vec3]) -> list[float]:
        """Returns the support of the bounded parts along each direction, or -inf if there are none."""


class Subject:
    """A world's bounded parts, within `radius` of `center`. With none, or a mere point, a unit ball stands in."""

    def __init__(self, world: Measurable) -> None:
        low, high = bounds_from(world._finite_support(BOX_DIRECTIONS))
        is_empty = high.x == -math.inf
        self.center = Vec3(0.0, 0.0, 0.0) if is_empty else 0.5 * (low + high)
        self._world = None if is_empty or low == high else world
        self.radius = 1.0 if self._world is None else 0.5 * length(high - low)

    def support(self, directions: Sequence[Vec3]) -> float:
        """The greatest dot product of any of the directions with an offset from the centre to the subject."""
        if self._world is None:
            return max(map(length, directions))
        pairs = zip(directions, self._world._finite_support(directions), strict=True)
        return max(support - dot(direction, self.center) for direction, support in pairs)
