"""A hit's material in plain Python, with its textures evaluated and all of its optional methods."""

import random
from collections import Counter
from typing import Any

from hittable.errors import InvalidValueError
from hittable.fields.methods import is_outdated, provides
from hittable.kernel import Hit, Ray, Scatter, Vec3, unit
from hittable.kernel.random_numbers import random_triple
from hittable.kernel.vec3 import as_vec3
from hittable.materials.estimation import CUBE_LATTICE, kernel_estimate
from hittable.materials.lobes import BLACK
from hittable.textures.evaluation import at_hit

_ESTIMATED_PDF = 1.0
"""MIS needs only that both strategies see the same pdf."""


class PlainMaterial:
    """What an integrator finds in `hit.material`. `material` is the object itself.

    Without `evaluate`, the BSDF is estimated from many calls of `scatter`. Until the integrator asks for that, which
    `view.estimates` records, `scatter` is called only once, and its pdf is 0.
    """

    def __init__(self, material: Any, view: Any) -> None:
        self.material, self._view, self._samples = material, view, list[Scatter]()
        self.has_evaluate = provides(type(material), "evaluate")

    def scatter(self, ray: Ray, hit: Hit, u: Vec3 | None = None) -> Scatter:
        scatter = self._sample(ray, hit, random_triple() if u is None else as_vec3(u))
        if self.has_evaluate or not any(scatter.attenuation):
            return scatter
        is_spread = self._view.estimates and all(scatter.direction != x.direction for x in self._many(ray, hit))
        return scatter._replace(pdf=_ESTIMATED_PDF * is_spread)

    def evaluate(self, ray: Ray, hit: Hit, direction: Vec3) -> tuple[Vec3, float]:
        if self._is_black(hit) or not any(direction := as_vec3(direction)):
            return BLACK, 0.0
        if self.has_evaluate:
            value, pdf = at_hit(self.material, hit).evaluate(_unit_ray(ray), hit, unit(direction))
            return as_vec3(value), pdf
        self._view.estimates = True
        repeats = Counter(scatter.direction for scatter in self._many(ray, hit))  # a delta lobe's direction recurs
        spread = (x._replace(attenuation=x.attenuation * (repeats[x.direction] == 1)) for x in self._samples)
        estimate = kernel_estimate(
            lambda _: next(spread), hit.normal, unit(direction), CUBE_LATTICE, BLACK, random.random()
        )
        return estimate[0].value(), _ESTIMATED_PDF

    def emitted(self, ray: Ray, hit: Hit) -> Vec3:
        return as_vec3(at_hit(self.material, hit).emitted(_unit_ray(ray), hit))

    def albedo_at(self, ray: Ray, hit: Hit) -> Vec3:
        if self._is_black(hit) or not provides(type(self.material), "albedo_at"):
            return self._sample(ray, hit, random_triple()).attenuation
        return as_vec3(at_hit(self.material, hit).albedo_at(_unit_ray(ray), hit))

    def interior(self) -> tuple[float, Vec3]:
        ior, absorption = self.material.interior() if provides(type(self.material), "interior") else (0.0, BLACK)
        return ior, as_vec3(absorption)

    def _is_black(self, hit: Hit) -> bool:
        return self.material.backface == "black" and not hit.front_face

    def _sample(self, ray: Ray, hit: Hit, u: Vec3) -> Scatter:
        scatter = None if self._is_black(hit) else at_hit(self.material, hit).scatter(_unit_ray(ray), hit, u)
        if scatter is not None and isinstance(scatter[1], str):
            raise InvalidValueError(f"{type(self.material).__name__}.scatter: a colour's name works only in a field")
        if scatter is None or not any(as_vec3(scatter[1])) or not any(as_vec3(scatter[0])):
            return Scatter(hit.normal, BLACK)
        scatter = Scatter(unit(as_vec3(scatter[0])), as_vec3(scatter[1]), *scatter[2:])
        if is_outdated(type(self.material), "scatter") and scatter.pdf > 0.0:
            value, pdf = self.evaluate(ray, hit, scatter.direction)
            return scatter._replace(attenuation=value / scatter.pdf, pdf=max(pdf, 1e-30))
        return scatter

    def _many(self, ray: Ray, hit: Hit) -> list[Scatter]:
        if not self._samples:
            shift = random_triple()
            self._samples = [self._sample(ray, hit, CUBE_LATTICE.point(k, shift)) for k in range(-3, CUBE_LATTICE.size)]
        return self._samples


def _unit_ray(ray: Ray) -> Ray:
    return Ray(ray.origin, unit(ray.direction))
