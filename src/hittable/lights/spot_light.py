"""The spot light."""

import math
from typing import Annotated, Literal

from hittable.fields.derived import derived
from hittable.fields.kinds import KEYWORD_ONLY, NOT_NEGATIVE, Color, Limits, Point, Vector
from hittable.fields.plugin import ensure
from hittable.kernel import Vec3, clamp, dot, length
from hittable.kernel.cone import versine_between, versine_of
from hittable.lights.light import Light, toward
from hittable.lights.projection import color_at, image_axes
from hittable.textures.texture import Texture


class SpotLight(Light):
    """A light that emits from one point into a cone. It casts hard shadows, and cannot itself be seen.

    position: where it is.
    direction: the way that it points.
    intensity: per steradian, within the inner cone.
    angle: the full angle of the cone, in degrees.
    inner_angle: the full angle at which it starts to fade; None is three quarters of `angle`.
    falloff: "quadratic" in the cosine, as in glTF, or "linear" in the angle, as in Mitsuba.
    texture: multiplies the light. Its square from UV (0, 0) to (1, 1) just holds the cone, whose angle is below 180.
    up: what points to the texture's top.
    """

    position: Point
    direction: Vector = Vec3(0.0, -1.0, 0.0)
    intensity: Annotated[Color, NOT_NEGATIVE] = Vec3(1.0, 1.0, 1.0)
    angle: Annotated[float, Limits(0.0, 360.0)] = 60.0
    inner_angle: Annotated[float | None, Limits(0.0, 360.0)] = None
    falloff: Annotated[Literal["quadratic", "linear"], KEYWORD_ONLY] = "quadratic"
    texture: Annotated[Texture | None, KEYWORD_ONLY] = None
    up: Annotated[Vector, KEYWORD_ONLY] = Vec3(0.0, 1.0, 0.0)

    def __post_init__(self) -> None:
        ensure(any(self.direction), "direction cannot be zero")
        ensure(self.angle > 0.0, "angle must be above 0")
        ensure((self.inner_angle or 0.0) <= self.angle, "inner_angle cannot be larger than angle")
        ensure(self.texture is None or self.angle < 180.0, "with a texture, angle must be below 180")
        ensure(any(self.up), "up cannot be zero")

    @derived
    def _axis(self) -> Vec3:
        return self.direction / math.hypot(*self.direction)

    @derived
    def _fade(self) -> tuple[float, float]:
        """Where the light ends, as an angle or as 1 - cosine, and how steeply it rises from there."""
        inner = 0.75 * self.angle if self.inner_angle is None else self.inner_angle
        start, end = (math.radians(a / 2) if self.falloff == "linear" else versine_of(a) for a in (inner, self.angle))
        return end, 1.0 / max(end - start, 1e-30)

    @derived
    def _image_axes(self) -> tuple[Vec3, ...]:
        if self.texture is None:
            return ()
        radius = math.tan(0.5 * math.radians(self.angle))
        return image_axes(self.direction, self.up, radius, radius)

    def illuminate(self, point: Vec3, u: Vec3) -> tuple[Vec3, float, Vec3, float]:
        direction, distance, inverse_square = toward(self.position, point)
        end, slope = self._fade
        if self.falloff == "linear":
            angle = 2.0 * math.atan2(length(self._axis + direction), length(self._axis - direction))
            share = clamp((end - angle) * slope)
        else:
            share = clamp((end - versine_between(self._axis, -direction)) * slope) ** 2
        light = self.intensity * (share * inverse_square)
        if self.texture is not None and share > 0.0:
            x, y = [0.5 + dot(direction, axis) / dot(direction, self._axis) for axis in self._image_axes]
            light *= color_at(self.texture, x, y)
        return direction, distance, light, 0.0

    def beam(self) -> tuple[Vec3, Vec3, Vec3, float]:
        return self.position, self.intensity, self._axis, self.angle
