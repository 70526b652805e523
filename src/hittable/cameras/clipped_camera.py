"""The base of cameras that have clipping planes."""

import math
from typing import Annotated, NamedTuple

from hittable.cameras.base_camera import FARTHEST, BaseCamera
from hittable.cameras.moving_camera import still
from hittable.fields.kinds import KEYWORD_ONLY, Limits
from hittable.fields.plugin import ensure
from hittable.kernel import Vec3, dot


class ClippedCamera(BaseCamera):
    """A camera that may see only what lies between two depths. What it does not see still casts light and shadows."""

    near_clip: Annotated[float | None, Limits(0.0, FARTHEST), KEYWORD_ONLY] = None
    far_clip: Annotated[float | None, Limits(0.0, FARTHEST), KEYWORD_ONLY] = None

    def __post_init__(self) -> None:
        ensure(self.far_clip is None or self.far_clip > (self.near_clip or 0.0), "far_clip must be beyond near_clip")


class Clipping(NamedTuple):
    """The depths that a camera sees between, along an axis from the origins of its rays."""

    near: float
    far: float
    axis: Vec3


def clipping_of(camera: BaseCamera) -> Clipping | None:
    """Return a camera's clipping planes at time 0, or None if it has none."""
    camera = still(camera)
    if not isinstance(camera, ClippedCamera) or not (camera.near_clip or camera.far_clip):
        return None
    return Clipping(camera.near_clip or 0.0, camera.far_clip or math.inf, Vec3(*camera.depth_axis().tolist()))  # type: ignore[union-attr]


def distance_at(depth: float, direction: Vec3, axis: Vec3) -> float:
    """Return how far a camera's ray goes along its unit direction to gain a depth."""
    return depth / max(dot(direction, axis), 1e-6)
