"""The Phong material."""

import math
from typing import Annotated

from hittable.fields.kinds import FRACTION, Color, Limits, Scalar
from hittable.kernel import Hit, Ray, Scatter, Vec3, dot, reflect, sample_cosine
from hittable.kernel.cone import around, versine_between
from hittable.materials.lobes import BLACK, TINY, mean, mirror_only, scatter_from
from hittable.materials.material import Material


class Phong(Material):
    """A matte colour, a highlight and a mirror, added together. If they add up to more than 1, all are scaled down.

    The highlight's BSDF is specular_color x (shininess + 2) / (2 pi) x cos^shininess of the angle from the mirror
    direction, so a sharper one is brighter.

    albedo: the matte colour.
    specular_color: the share of light that goes to the highlight.
    shininess: the exponent; 10 is dull and 1,000 is glossy.
    reflectivity: the share of light that is mirrored.
    """

    albedo: Annotated[Color, FRACTION] = Vec3(0.5, 0.5, 0.5)
    specular_color: Annotated[Color, FRACTION] = Vec3(0.1, 0.1, 0.1)
    shininess: Annotated[Scalar, Limits(0.0, 1e6)] = 50.0
    reflectivity: Annotated[Color, FRACTION] = Vec3(0.0, 0.0, 0.0)

    def scatter(self, ray: Ray, hit: Hit, u: Vec3) -> Scatter:
        mirror = reflect(ray.direction, hit.normal)
        _, glossy, mirrored = self._lobe_weights()
        if u.z < mirrored:
            return Scatter(mirror, self.reflectivity * (self._scale() / mirrored))
        if u.z < mirrored + glossy:
            direction = around(mirror, -math.expm1(math.log(1.0 - u.x) / (max(self.shininess, 0.0) + 1.0)), u.y)
        else:
            direction = sample_cosine(hit.normal, u)
        return scatter_from(direction, *self.evaluate(ray, hit, direction))

    def evaluate(self, ray: Ray, hit: Hit, direction: Vec3) -> tuple[Vec3, float]:
        cosine = dot(direction, hit.normal)
        if cosine <= 0.0:
            return BLACK, 0.0
        exponent = max(self.shininess, 0.0)
        versine = versine_between(direction, reflect(ray.direction, hit.normal))
        lobe = math.exp(exponent * math.log1p(-versine)) * (1.0 / math.tau) if versine < 1.0 else 0.0
        diffuse, glossy, _ = self._lobe_weights()
        value = self.albedo * (1.0 / math.pi) + self.specular_color * ((exponent + 2.0) * lobe)
        return value * (self._scale() * cosine), diffuse * cosine * (1.0 / math.pi) + glossy * (exponent + 1.0) * lobe

    def albedo_at(self, ray: Ray, hit: Hit) -> Vec3:
        return (self.albedo + self.reflectivity - self.specular_color * dot(ray.direction, hit.normal)) * self._scale()

    def specular(self, ray: Ray, hit: Hit) -> tuple[Scatter, Scatter]:
        return mirror_only(ray, hit, self.reflectivity * self._scale())

    def _scale(self) -> float:
        return 1.0 / max(1.0, max(self.albedo + self.specular_color + self.reflectivity))

    def _lobe_weights(self) -> tuple[float, float, float]:
        diffuse, glossy, mirrored = mean(self.albedo), mean(self.specular_color), mean(self.reflectivity)
        scale = 1.0 / max(diffuse + glossy + mirrored, TINY)
        return diffuse * scale, glossy * scale, mirrored * scale
