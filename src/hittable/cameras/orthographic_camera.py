"""The camera without perspective."""

from typing import Annotated, Any, Self

import numpy as np

from hittable.cameras.aimed_camera import AimedCamera
from hittable.cameras.base_camera import FARTHEST, Floats
from hittable.cameras.subject import Subject
from hittable.fields.kinds import Limits
from hittable.kernel import Ray, Vec3

# In radii of the subject: far enough that the lowest rays start above a floor unless the view is nearly level.
_FRAMING_DISTANCE = 10.0


class OrthographicCamera(AimedCamera):
    """A camera whose rays are parallel, so that size does not depend on distance.

    position: the middle of the rectangle that the rays start from. Nothing behind it is seen.
    look_at: the point in the middle of the image.
    up: what points to the image's top. When the view is along it, +X points to the image's right.
    height: of the view, in the scene's units.
    near_clip, far_clip: the least and the greatest depth that it sees, if any.
    """

    height: Annotated[float, Limits(0.0, FARTHEST, exclusive=True)] = 2.0

    def ray_through(self, x: float, y: float, aspect: float, u: Vec3) -> Ray:
        right, up, forward = self._frame
        offset = (x - 0.5) * aspect * self.height * right + (0.5 - y) * self.height * up
        return Ray(self.position + offset, forward)

    def project_to_ndc(self, points: Floats, aspect: float) -> tuple[Any, Any]:
        across, above, ahead = self._frame.coordinates(points, self.position)
        height = np.where(ahead >= 0, self.height, np.nan)
        return 0.5 + across / (aspect * height), 0.5 - above / height

    def _fitted(self, subject: Subject, aspect: float, scale: float) -> Self:
        right, up, forward = self._frame
        half_height = max(subject.support([right / aspect, -right / aspect, up, -up]), 1e-3 * subject.radius)
        position = subject.center - _FRAMING_DISTANCE * subject.radius * forward
        return self._replace(position=position, look_at=subject.center, height=2.0 * scale * half_height)
