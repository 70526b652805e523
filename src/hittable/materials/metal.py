"""A mirror, sharp or blurred."""

import math
from typing import Annotated

from hittable.fields.kinds import FRACTION, NOT_NEGATIVE, Color, Scalar
from hittable.kernel import Hit, Ray, Scatter, Vec3, dot, reflect, sample_ball, unit
from hittable.materials.lobes import mirror_only, sharpness
from hittable.materials.material import Material

# float32 directions are too coarse to give a narrower lobe a density, so such a lobe counts as a mirror's.
_MIN_FUZZ = 1e-3


class Metal(Material):
    """A metal that reflects toward the mirror direction plus `fuzz` times a random point in the unit ball.

    A ray that this sends into the surface is absorbed.

    albedo: the share of light that it reflects.
    fuzz: 0 for a mirror, up to 1; more counts as 1.
    """

    albedo: Annotated[Color, FRACTION] = Vec3(0.8, 0.8, 0.8)
    fuzz: Annotated[Scalar, NOT_NEGATIVE] = 0.0

    def scatter(self, ray: Ray, hit: Hit, u: Vec3) -> Scatter:
        fuzz = min(self.fuzz, 1.0)
        mirror = reflect(ray.direction, hit.normal)
        target = mirror + fuzz * sample_ball(u)
        if dot(target, hit.normal) <= 0.0:
            return Scatter(mirror, Vec3(0.0, 0.0, 0.0))
        direction = unit(target)
        return Scatter(direction, self.albedo, _lobe_pdf(mirror, fuzz, direction))

    def evaluate(self, ray: Ray, hit: Hit, direction: Vec3) -> tuple[Vec3, float]:
        if dot(direction, hit.normal) <= 0.0:
            return Vec3(0.0, 0.0, 0.0), 0.0
        pdf = _lobe_pdf(reflect(ray.direction, hit.normal), min(self.fuzz, 1.0), direction)
        return self.albedo * pdf, pdf

    def albedo_at(self, ray: Ray, hit: Hit) -> Vec3:
        return self.albedo

    def specular(self, ray: Ray, hit: Hit) -> tuple[Scatter, Scatter]:
        return mirror_only(ray, hit, self.albedo * sharpness(self.fuzz))


def _lobe_pdf(mirror: Vec3, fuzz: float, direction: Vec3) -> float:
    """The integral of t^2 along the direction's chord through the ball, over the ball's volume."""
    middle = dot(direction, mirror)
    gap = mirror - middle * direction
    half_squared = fuzz * fuzz - dot(gap, gap)
    if fuzz < _MIN_FUZZ or middle <= 0.0 or half_squared <= 0.0:
        return 0.0
    return math.sqrt(half_squared) * (3.0 * middle * middle + half_squared) / (math.tau * fuzz * fuzz * fuzz)
