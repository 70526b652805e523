"""A background of one colour."""

from typing import Annotated

from hittable.fields.kinds import NOT_NEGATIVE, Color
from hittable.kernel import Vec3
from hittable.lights.background import Background


class Uniform(Background):
    """A constant environment light, which is what a scene's plain background colour becomes.

    radiance_color: the radiance from every direction.
    """

    radiance_color: Annotated[Color, NOT_NEGATIVE]

    def radiance(self, direction: Vec3) -> Vec3:
        return self.radiance_color
