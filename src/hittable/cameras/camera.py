"""The perspective camera."""

import math
from typing import Annotated, Any, Self

import numpy as np

from hittable.cameras.aimed_camera import AimedCamera
from hittable.cameras.base_camera import FARTHEST, Floats
from hittable.cameras.subject import Subject
from hittable.fields.derived import derived
from hittable.fields.kinds import NOT_NEGATIVE, Limits
from hittable.kernel import Ray, Vec3, length, unit
from hittable.kernel.sampling import on_circle


class Camera(AimedCamera):
    """A perspective camera: a pinhole, or a thin lens with depth of field.

    position: the middle of the lens.
    look_at: the point in the middle of the image.
    up: what points to the image's top. When the view is along it, +X points to the image's right.
    fov: the vertical field of view, in degrees.
    aperture: the diameter of the lens; 0 keeps everything sharp.
    focus_distance: along the view to the plane that is sharp; 0 stands for the distance to `look_at`.
    near_clip, far_clip: the least and the greatest depth that it sees, if any.
    """

    fov: Annotated[float, Limits(0.0, 180.0, exclusive=True)] = 40.0
    aperture: Annotated[float, Limits(0.0, FARTHEST)] = 0.0
    focus_distance: Annotated[float, NOT_NEGATIVE] = 0.0

    @derived
    def _half_height(self) -> float:
        """Half the height of the image plane at distance 1."""
        return math.tan(0.5 * math.radians(self.fov))

    @derived
    def _inverse_focus(self) -> float:
        return 1.0 / (self.focus_distance if self.focus_distance > 0.0 else length(self.look_at - self.position))

    def ray_through(self, x: float, y: float, aspect: float, u: Vec3) -> Ray:
        right, up, forward = self._frame
        across = (2.0 * x - 1.0) * aspect * self._half_height
        above = (1.0 - 2.0 * y) * self._half_height
        origin = self.position
        if self.aperture > 0.0:
            lens_x, lens_y = on_circle(0.5 * self.aperture * math.sqrt(u.x), u.y)
            origin = origin + (lens_x * right + lens_y * up)
            across -= lens_x * self._inverse_focus
            above -= lens_y * self._inverse_focus
        return Ray(origin, unit(forward + across * right + above * up))

    def project_to_ndc(self, points: Floats, aspect: float) -> tuple[Any, Any]:
        across, above, ahead = self._frame.coordinates(points, self.position)
        height = np.where(ahead > 0, 2.0 * self._half_height * ahead, np.nan)
        return 0.5 + across / (aspect * height), 0.5 - above / height

    def _fitted(self, subject: Subject, aspect: float, scale: float) -> Self:
        right, up, forward = self._frame
        slope = self._half_height / scale
        # An offset p from the centre is within a side of the view when distance >= dot(p, side / slope - forward).
        sides = [right / aspect, -right / aspect, up, -up]
        distance = subject.support([side / slope - forward for side in sides])
        # Something that points at the camera, such as a needle, would otherwise touch the lens.
        distance = max(distance, subject.support([-forward]) + 0.1 * subject.radius)
        return self._replace(position=subject.center - distance * forward, look_at=subject.center)
