"""Lighting for a model that brings none."""

import math
from typing import Annotated, NamedTuple

from hittable.fields.derived import derived
from hittable.fields.kinds import FINITE, NOT_NEGATIVE
from hittable.kernel import Vec3, clamp, dot, lerp, sample_sphere, unit
from hittable.kernel.cone import around, versine_of
from hittable.lights.background import Background


class _Softbox(NamedTuple):
    axis: Vec3
    rim: float  # 1 - cosine
    radiance: Vec3
    probability: float


# All stay above the horizon, so that a camera which looks down at its subject sees a plain background.
_KEY = _Softbox(unit((-0.35, 0.75, 0.6)), versine_of(64), Vec3(3.3, 3.2, 3.0), 0.5)
_FILL = _Softbox(unit((0.85, 0.5, 0.15)), versine_of(56), Vec3(0.9, 0.97, 1.1), 0.1)
_BACK = _Softbox(unit((-0.2, 0.7, -0.7)), versine_of(44), Vec3(1.8, 1.8, 1.8), 0.12)
_P_WALLS = 1.0 - _KEY.probability - _FILL.probability - _BACK.probability


class Studio(Background):
    """A grey room with three large, soft lights: a key above the front left, a fill on the right and one behind.

    rotation: degrees about the vertical, anticlockwise from above.
    intensity: multiplies its radiance. At 1, a white surface that faces the key light is about white.
    """

    rotation: Annotated[float, FINITE] = 0.0
    intensity: Annotated[float, NOT_NEGATIVE] = 1.0

    @derived
    def _turn(self) -> tuple[float, float]:
        angle = math.radians(self.rotation)
        return math.cos(angle), math.sin(angle)

    def radiance(self, direction: Vec3) -> Vec3:
        direction = self._rotated(direction, -1.0)
        total = Vec3(1.0, 1.0, 1.0) * lerp(0.18, 0.34, _smoothstep(0.5 + 0.5 * direction.y))
        for box in (_KEY, _FILL, _BACK):
            total += box.radiance * _smoothstep(2.0 - (1.0 - dot(direction, box.axis)) * (2.0 / box.rim))
        return total * self.intensity

    def sample(self, u: Vec3) -> tuple[Vec3, float]:
        # Choosing by u.x keeps each light's samples stratified.
        direction = sample_sphere(Vec3(min(u.x / _P_WALLS, 1.0), u.y, 0.0))
        start = _P_WALLS
        axis, versine = _KEY.axis, 0.0
        for box in (_KEY, _FILL, _BACK):
            if u.x >= start:
                axis, versine = box.axis, (u.x - start) * (box.rim / box.probability)
            start += box.probability
        if u.x >= _P_WALLS:
            direction = around(axis, versine, u.y)
        direction = self._rotated(direction, 1.0)
        return direction, self.pdf(direction)

    def pdf(self, direction: Vec3) -> float:
        direction = self._rotated(direction, -1.0)
        total = _P_WALLS / (4.0 * math.pi)
        for box in (_KEY, _FILL, _BACK):
            if 1.0 - dot(direction, box.axis) <= box.rim:
                total += box.probability / (math.tau * box.rim)
        return total

    def _rotated(self, direction: Vec3, sense: float) -> Vec3:
        cosine, sine = self._turn[0], sense * self._turn[1]
        x, y, z = direction
        return Vec3(cosine * x + sine * z, y, cosine * z - sine * x)


def _smoothstep(t: float) -> float:
    t = clamp(t)
    return t * t * (3.0 - 2.0 * t)
