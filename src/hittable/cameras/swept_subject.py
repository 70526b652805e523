"""Framing something that moves, with a camera that stays still."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np

from hittable.cameras.camera import Camera
from hittable.cameras.subject import Measurable, Subject
from hittable.geometry.support import BOX_DIRECTIONS, Bounds, bounds_from, support_of
from hittable.geometry.transform import IDENTITY
from hittable.kernel import Vec3


def framing_all(scenes: Iterable[Measurable], framing: Callable[[Subject], Camera]) -> Camera:
    """Return the camera that a `framing`, such as `Camera.framing`, gives for all of some scenes together.

    Each scene is measured once and let go, along the few directions that the camera is found to ask about.
    """
    asked = _AskedDirections()
    framing(asked)
    supports = np.full(len(asked.directions), -np.inf)
    for scene in scenes:
        leaves = [placed for part in scene._framed_leaves() for placed in part]
        supports = np.maximum(supports, support_of(leaves, asked.directions, finite_only=True))
    swept = _Measured(dict(zip(asked.directions, supports.tolist(), strict=True)))
    return framing(Subject([(swept, IDENTITY)]))


class _AskedDirections(Subject):
    """An empty subject that notes the directions of the supports that a camera needs."""

    def __init__(self) -> None:
        super().__init__([])
        self.directions = list(BOX_DIRECTIONS)

    def support(self, directions: Sequence[Vec3]) -> float:
        self.directions += directions
        return super().support(directions)


class _Measured:
    """A leaf that is known only by its supports along certain directions."""

    def __init__(self, supports: dict[Vec3, float]) -> None:
        self._supports = supports

    def bounds(self) -> Bounds:
        return bounds_from([self._supports[direction] for direction in BOX_DIRECTIONS])

    def _support(self, direction: Vec3) -> float:
        return self._supports[direction]
