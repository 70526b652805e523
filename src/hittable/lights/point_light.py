"""The point light."""

from typing import Annotated

from hittable.fields.kinds import NOT_NEGATIVE, Color, Point
from hittable.kernel import Vec3
from hittable.lights.light import Light, toward


class PointLight(Light):
    """A light that emits from one point, equally in all directions. It casts hard shadows, and cannot itself be seen.

    position: where it is.
    intensity: per steradian, so a surface that faces it at distance d receives intensity / d^2.
    """

    position: Point
    intensity: Annotated[Color, NOT_NEGATIVE] = Vec3(1.0, 1.0, 1.0)

    def illuminate(self, point: Vec3, u: Vec3) -> tuple[Vec3, float, Vec3, float]:
        direction, distance, inverse_square = toward(self.position, point)
        return direction, distance, self.intensity * inverse_square, 0.0

    def beam(self) -> tuple[Vec3, Vec3, Vec3, float]:
        return self.position, self.intensity, Vec3(0.0, -1.0, 0.0), 360.0
