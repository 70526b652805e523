"""A camera that moves while the shutter is open."""

from typing import Any, Self

import numpy as np

from hittable.cameras.base_camera import BaseCamera, Floats
from hittable.cameras.frame import LENS_CENTER
from hittable.errors import InvalidValueError
from hittable.fields.plugin import ensure
from hittable.geometry.motion import Motion
from hittable.kernel import Ray, Vec3

_NUDGE = 1e-3


class MovingCamera(BaseCamera):
    """A camera that is `start` at time 0 and `end` at time 1. `camera.moving(to=...)` makes one.

    It turns and travels evenly from one pose to the other, as a screw does, and its lens changes evenly on the way.
    Its own methods are those of `start`.

    It keeps the `near_clip` and `far_clip` of `start`.
    """

    start: BaseCamera
    end: BaseCamera

    def __post_init__(self) -> None:
        ensure(not any(isinstance(x, MovingCamera) for x in (self.start, self.end)), "start and end must be still")

    def ray_through(self, x: float, y: float, aspect: float, u: Vec3) -> Ray:
        return self.start.ray_through(x, y, aspect, u)

    def project_to_ndc(self, points: Floats, aspect: float) -> tuple[Any, Any]:
        return self.start.project_to_ndc(points, aspect)  # type: ignore[attr-defined, no-any-return]

    def project(self, points: Any, size: tuple[int, int] | None = None) -> Floats:
        return self.start.project(points, size)

    def native_image_size(self) -> tuple[int, int] | None:
        return self.start.native_image_size() or self.end.native_image_size()

    def depth_axis(self) -> Floats | None:
        return self.start.depth_axis()

    def rigidly_moved(self, motion: Floats) -> Self | None:
        start, end = self.start.rigidly_moved(motion), self.end.rigidly_moved(motion)
        return self._replace(start=start, end=end) if start and end else None

    def _check_size(self, size: tuple[int, int]) -> None:
        self.start._check_size(size)
        self.end._check_size(size)

    def _motion(self, aspect: float) -> Motion:
        """Returns the rigid motion from the first pose to the last."""
        start, end = (_pose_of(camera, aspect) for camera in (self.start, self.end))
        return Motion.through(np.array([np.identity(4), end @ np.linalg.inv(start)]), start[:3, 3])


def still(camera: BaseCamera) -> BaseCamera:
    """Return a camera as it is at time 0."""
    return camera.start if isinstance(camera, MovingCamera) else camera


def _pose_of(camera: BaseCamera, aspect: float) -> Floats:
    """Returns a frame that moves with any class of camera, from its rays at the middle of the image."""
    rays = [camera.ray_through(0.5 + x, 0.5, aspect, LENS_CENTER) for x in (0.0, -_NUDGE, _NUDGE)]
    (position, forward), left, right = np.array(rays, np.float64)
    across = right[1] - left[1] if (right[1] != left[1]).any() else right[0] - left[0]
    axes = np.column_stack([across, np.cross(forward, across), forward])
    if not (np.isfinite(axes).all() and axes[:, 1].any()):
        raise InvalidValueError(f"{type(camera).__name__} cannot move, since it sees nothing at its image's middle")
    axes[:, 0] = np.cross(axes[:, 1], forward)
    return np.vstack([np.column_stack([axes / np.linalg.norm(axes, axis=0), position]), (0.0, 0.0, 0.0, 1.0)])
