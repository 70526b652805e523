"""A parallelogram."""

import math
from typing import Any

import numpy as np

from hittable.fields.derived import derived
from hittable.fields.kinds import Point, Vector
from hittable.fields.plugin import components, ensure
from hittable.geometry.shape import Shape
from hittable.geometry.shapes.edges import nearest_on_outline
from hittable.geometry.shapes.parallelogram import Parallelogram, coordinates, crossing, parallelogram_of
from hittable.geometry.shapes.solid_angle import SphericalQuad, pdf_from_area, sample_spherical_quad, spherical_quad
from hittable.kernel import Ray, Vec3, clamp, cross, dot, unit

_HALF_SIDE = 0.5 + 2.0**-20
"""Half the side in uv, padded so that rounding opens no crack between quads that meet."""


class Quad(Shape):
    """A parallelogram. Its outward normal is along `cross(u, v)`.

    corner: where uv is (0, 0).
    u, v: the edges from there to (1, 0) and to (0, 1). They must not be parallel.
    """

    corner: Point
    u: Vector
    v: Vector

    def __post_init__(self) -> None:
        normal = cross(components(self.u), components(self.v))
        ensure(dot(normal, normal) > 0, "u and v must not be zero or parallel")

    @derived
    def _plane(self) -> Parallelogram:
        return parallelogram_of(self.u, self.v)

    def bounds(self) -> tuple[Vec3, Vec3]:
        low = clamp(self.u, -math.inf, 0.0) + clamp(self.v, -math.inf, 0.0)
        high = clamp(self.u, 0.0, math.inf) + clamp(self.v, 0.0, math.inf)
        return self.corner + low, self.corner + high

    def intersect(self, ray: Ray, t_min: float, t_max: float) -> float:
        t, u, v = crossing(self._plane, self.corner, ray)
        return t if t_min < t < t_max and abs(u - 0.5) <= _HALF_SIDE and abs(v - 0.5) <= _HALF_SIDE else math.inf

    def normal_at(self, point: Vec3) -> Vec3:
        return self._plane.normal

    def uv_at(self, point: Vec3) -> tuple[float, float]:
        return coordinates(self._plane, point - self.corner)

    def tangent_at(self, point: Vec3) -> Vec3:
        return unit(self.u)

    def nearest_point(self, point: Vec3) -> Vec3:
        offset, normal = point - self.corner, self._plane.normal
        (u, v), flat = coordinates(self._plane, offset), offset - dot(offset, normal) * normal
        if 0.0 <= u <= 1.0 and 0.0 <= v <= 1.0:
            return self.corner + flat
        return self.corner + nearest_on_outline((Vec3(0.0, 0.0, 0.0), self.u, self.u + self.v, self.v), flat)

    def area(self) -> float:
        return self._plane.area

    def sample(self, u: Vec3) -> Vec3:
        return self.corner + (u.x * self.u + u.y * self.v)

    def sample_toward(self, origin: Vec3, u: Vec3) -> tuple[Vec3, float]:
        """Samples uniformly by solid angle, or by area when the quad looks very small or is nearly edge-on."""
        view = self._seen_from(origin)
        if view.solid_angle == 0.0:
            point = self.sample(u)
            return point, pdf_from_area(point - origin, self._plane.normal, self._plane.area)
        _, along_u, along_v = crossing(self._plane, self.corner, Ray(origin, sample_spherical_quad(view, u)))
        return self.corner + (clamp(along_u) * self.u + clamp(along_v) * self.v), 1.0 / view.solid_angle

    def pdf_toward(self, origin: Vec3, point: Vec3) -> float:
        solid_angle = self._seen_from(origin).solid_angle
        if solid_angle == 0.0:
            return pdf_from_area(point - origin, self._plane.normal, self._plane.area)
        return 1.0 / solid_angle

    def _seen_from(self, origin: Vec3) -> SphericalQuad:
        to_corner = self.corner - origin
        return spherical_quad(to_corner, self.u, self.v, abs(dot(to_corner, self._plane.normal)), self._plane.area)

    def support_along(self, direction: Vec3) -> Any:
        corner, u, v = (dot(components(vector), direction) for vector in (self.corner, self.u, self.v))
        return corner + np.maximum(u, 0.0) + np.maximum(v, 0.0)
