"""The distant light."""

import math
from typing import Annotated

from hittable.fields.derived import derived
from hittable.fields.kinds import NOT_NEGATIVE, Color, Limits, Vector
from hittable.fields.plugin import ensure
from hittable.kernel import Vec3
from hittable.kernel.cone import around, versine_between, versine_of
from hittable.lights.light import Light

# In degrees. float32 directions are too coarse to say whether a ray meets a smaller disc.
_MIN_ANGLE = 0.005


class SunLight(Light):
    """An evenly bright disc, infinitely far away.

    direction: the way that its light travels.
    irradiance: what a surface that faces it receives, whatever its angle.
    angle: its diameter in degrees; the real sun's is 0.53. At 0 its shadows are hard, and it cannot itself be seen.

    An `angle` under 0.005 degrees counts as 0.
    """

    direction: Vector = Vec3(0.0, -1.0, 0.0)
    irradiance: Annotated[Color, NOT_NEGATIVE] = Vec3(1.0, 1.0, 1.0)
    angle: Annotated[float, Limits(0.0, 180.0)] = 0.0

    def __post_init__(self) -> None:
        ensure(any(self.direction), "direction cannot be zero")

    @derived
    def _center(self) -> Vec3:
        return self.direction / -math.hypot(*self.direction)

    @derived
    def _disc(self) -> tuple[float, float, Vec3]:
        """The disc's 1 - cosine at the rim, its pdf, and radiance / pdf."""
        if self.angle < _MIN_ANGLE:
            return 0.0, 0.0, self.irradiance
        rim = versine_of(self.angle)
        return rim, 1.0 / (math.tau * rim), self.irradiance / (1.0 - rim / 2.0)  # over the disc's mean cosine

    def illuminate(self, point: Vec3, u: Vec3) -> tuple[Vec3, float, Vec3, float]:
        rim, pdf, light = self._disc
        return around(self._center, rim * u.x, u.y), math.inf, light, pdf

    def seen_along(self, direction: Vec3) -> tuple[Vec3, float]:
        rim, pdf, light = self._disc
        pdf = pdf if versine_between(direction, self._center) <= rim else 0.0
        return light * pdf, pdf
