"""A matte surface."""

import math
from typing import Annotated

from hittable.fields.kinds import FRACTION, Color
from hittable.kernel import Hit, Ray, Scatter, Vec3, dot, sample_cosine
from hittable.materials.material import Material

NEUTRAL = 0.7
"""The albedo of a surface that has neither a material nor vertex colours."""


class Lambertian(Material):
    """A matte surface, equally bright from every direction. Its BSDF is albedo / pi, on the side that was hit.

    albedo: the share of light that it reflects.
    """

    albedo: Annotated[Color, FRACTION] = Vec3(0.5, 0.5, 0.5)

    def scatter(self, ray: Ray, hit: Hit, u: Vec3) -> Scatter:
        direction = sample_cosine(hit.normal, u)
        return Scatter(direction, self.albedo, dot(direction, hit.normal) * (1.0 / math.pi))

    def evaluate(self, ray: Ray, hit: Hit, direction: Vec3) -> tuple[Vec3, float]:
        pdf = max(dot(direction, hit.normal), 0.0) * (1.0 / math.pi)
        return self.albedo * pdf, pdf

    def albedo_at(self, ray: Ray, hit: Hit) -> Vec3:
        return self.albedo
