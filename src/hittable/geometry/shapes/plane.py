"""An infinite plane."""

import math

from hittable.fields.derived import derived
from hittable.fields.kinds import Point, Vector
from hittable.fields.plugin import components, ensure
from hittable.geometry.shape import Shape
from hittable.kernel import Ray, Vec3, dot, unit
from hittable.kernel.basis import basis


class Plane(Shape):
    """An infinite plane. As a solid it is the half-space behind its normal, so its bounds are all of space.

    point: any point on it, where uv is (0, 0).
    normal: the outward direction, of any length but 0.

    u and v are distances along the plane: along +X and -Z when the normal is +Y.
    """

    point: Point = Vec3(0.0, 0.0, 0.0)
    normal: Vector = Vec3(0.0, 1.0, 0.0)

    def __post_init__(self) -> None:
        normal = components(self.normal)
        ensure(dot(normal, normal) > 0, "normal must not be zero")

    @derived
    def _unit_normal(self) -> Vec3:
        return unit(self.normal)

    def bounds(self) -> tuple[Vec3, Vec3]:
        return Vec3(-math.inf, -math.inf, -math.inf), Vec3(math.inf, math.inf, math.inf)

    def intersect(self, ray: Ray, t_min: float, t_max: float) -> float:
        approach = dot(ray.direction, self._unit_normal)
        if approach == 0.0:
            return math.inf
        t = dot(self.point - ray.origin, self._unit_normal) / approach
        return t if t_min < t < t_max else math.inf

    def normal_at(self, point: Vec3) -> Vec3:
        return self._unit_normal

    def uv_at(self, point: Vec3) -> tuple[float, float]:
        tangent, bitangent = basis(self._unit_normal)
        return dot(point - self.point, tangent), dot(point - self.point, bitangent)

    def tangent_at(self, point: Vec3) -> Vec3:
        return basis(self._unit_normal)[0]

    def contains(self, point: Vec3) -> bool:
        return dot(point - self.point, self._unit_normal) <= 0.0

    def nearest_point(self, point: Vec3) -> Vec3:
        return point - dot(point - self.point, self._unit_normal) * self._unit_normal
