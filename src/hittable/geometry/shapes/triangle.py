"""A single triangle."""

import math
from typing import Any

import numpy as np

from hittable.fields.derived import derived
from hittable.fields.kinds import Point
from hittable.fields.plugin import components
from hittable.geometry.shape import Shape
from hittable.geometry.shapes.edges import NOWHERE, nearest_on_outline
from hittable.geometry.shapes.parallelogram import Parallelogram, coordinates, crossing, parallelogram_of
from hittable.kernel import Ray, Vec3, dot, unit


class Triangle(Shape):
    """A flat triangle. One of no area is never hit. For triangles that meet without cracks, use a `Mesh`.

    a, b, c: its corners, anticlockwise as seen from outside, where uv is (0, 0), (1, 0) and (0, 1).
    """

    a: Point
    b: Point
    c: Point

    @derived
    def _plane(self) -> Parallelogram:
        return parallelogram_of(self.b - self.a, self.c - self.a)

    def bounds(self) -> tuple[Vec3, Vec3]:
        return Vec3(*map(min, self.a, self.b, self.c)), Vec3(*map(max, self.a, self.b, self.c))

    def intersect(self, ray: Ray, t_min: float, t_max: float) -> float:
        t, u, v = crossing(self._plane, self.a, ray)
        return t if t_min < t < t_max and u >= 0.0 and v >= 0.0 and u + v <= 1.0 else math.inf

    def normal_at(self, point: Vec3) -> Vec3:
        return self._plane.normal

    def uv_at(self, point: Vec3) -> tuple[float, float]:
        return coordinates(self._plane, point - self.a)

    def tangent_at(self, point: Vec3) -> Vec3:
        return unit(self.b - self.a)

    def nearest_point(self, point: Vec3) -> Vec3:
        if self._plane.area == 0.0:
            return NOWHERE
        offset, normal = point - self.a, self._plane.normal
        (u, v), flat = coordinates(self._plane, offset), offset - dot(offset, normal) * normal
        if u >= 0.0 and v >= 0.0 and u + v <= 1.0:
            return self.a + flat
        return self.a + nearest_on_outline((Vec3(0.0, 0.0, 0.0), self.b - self.a, self.c - self.a), flat)

    def area(self) -> float:
        return 0.5 * self._plane.area

    def sample(self, u: Vec3) -> Vec3:
        from_a = math.sqrt(u.x)
        return self.a + from_a * ((1.0 - u.y) * (self.b - self.a) + u.y * (self.c - self.a))

    def support_along(self, direction: Vec3) -> Any:
        a, b, c = (dot(components(corner), direction) for corner in (self.a, self.b, self.c))
        return np.maximum(np.maximum(a, b), c)
