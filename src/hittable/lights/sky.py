"""A simple sky."""

from hittable.kernel import Vec3, lerp
from hittable.lights.background import Background


class Sky(Background):
    """A gradient from white straight down to (0.5, 0.7, 1.0) straight up, linear in the unit direction's height."""

    def radiance(self, direction: Vec3) -> Vec3:
        return lerp(Vec3(1.0, 1.0, 1.0), Vec3(0.5, 0.7, 1.0), 0.5 * (direction.y + 1.0))
