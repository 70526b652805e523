"""The equirectangular camera."""

import math
from typing import Annotated, Any, Self

import numpy as np

from hittable.cameras.base_camera import IN_REACH, BaseCamera, Floats
from hittable.cameras.frame import Frame, horizontal_axes
from hittable.fields.derived import derived
from hittable.fields.kinds import Point, Vector
from hittable.fields.plugin import ensure
from hittable.kernel import Ray, Vec3, cross, length, unit


class PanoramaCamera(BaseCamera):
    """A camera that sees every direction, as a latitude-longitude image. Its pixels are square at an aspect of 2.

    position: where it stands.
    look_at: a point in the middle column; the horizon stays level. Without one, `Environment` can read the image.
    up: what the top row sees.
    """

    position: Annotated[Point, IN_REACH] = Vec3(0.0, 0.0, 0.0)
    look_at: Annotated[Point | None, IN_REACH] = None
    up: Annotated[Vector, IN_REACH] = Vec3(0.0, 1.0, 0.0)

    def __post_init__(self) -> None:
        ensure(length(self.up) > 0, "up must not be zero")
        if self.look_at is not None:
            view = self.look_at - self.position
            is_aside = length(cross(view, unit(self.up))) > 1e-9 * length(view)
            ensure(is_aside, "look_at must not be at position, or straight above or below it")

    @derived
    def _frame(self) -> Frame:
        up = unit(self.up)
        right = unit(cross(horizontal_axes(up)[1] if self.look_at is None else self.look_at - self.position, up))
        return Frame(right, up, cross(up, right))

    def ray_through(self, x: float, y: float, aspect: float, u: Vec3) -> Ray:
        right, up, forward = self._frame
        longitude, latitude = (x - 0.5) * math.tau, (0.5 - y) * math.pi
        level = math.cos(longitude) * forward + math.sin(longitude) * right
        return Ray(self.position, math.cos(latitude) * level + math.sin(latitude) * up)

    def project_to_ndc(self, points: Floats, aspect: float) -> tuple[Any, Any]:
        across, above, ahead = self._frame.coordinates(points, self.position)
        level = np.where((points == np.array(self.position)).all(axis=-1), np.nan, np.hypot(across, ahead))
        return 0.5 + np.arctan2(across, ahead) / math.tau + 0.0 * level, np.arctan2(level, above) / math.pi

    def depth_axis(self) -> None:
        return None

    def rigidly_moved(self, motion: Floats) -> Self | None:
        if self.look_at is None and (motion[:3, :3] != np.identity(3)).any():
            return self._replace(look_at=self.position + self._frame.forward).rigidly_moved(motion)
        return super().rigidly_moved(motion)
