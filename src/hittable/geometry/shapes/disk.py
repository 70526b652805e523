"""A flat disk."""

import math
from typing import Annotated, Any

from hittable.fields.derived import derived
from hittable.fields.kinds import POSITIVE, Point, Vector
from hittable.fields.plugin import components, ensure
from hittable.geometry.shape import Shape
from hittable.geometry.shapes.revolution import around, away_from, circle_extent, circle_support, disk_uv
from hittable.kernel import Ray, Vec3, dot, unit
from hittable.kernel.basis import basis


class Disk(Shape):
    """A flat disk.

    center: its middle.
    normal: the outward direction, of any length but 0.
    radius: above 0.

    u and v run from 0 to 1 across the square that it just fits in: along +X and -Z when the normal is +Y.
    """

    center: Point = Vec3(0.0, 0.0, 0.0)
    normal: Vector = Vec3(0.0, 1.0, 0.0)
    radius: Annotated[float, POSITIVE] = 1.0

    def __post_init__(self) -> None:
        normal = components(self.normal)
        ensure(dot(normal, normal) > 0, "normal must not be zero")

    @derived
    def _unit_normal(self) -> Vec3:
        return unit(self.normal)

    def bounds(self) -> tuple[Vec3, Vec3]:
        extent = circle_extent(self._unit_normal, self.radius)
        return self.center - extent, self.center + extent

    def intersect(self, ray: Ray, t_min: float, t_max: float) -> float:
        approach = dot(ray.direction, self._unit_normal)
        if approach == 0.0:
            return math.inf
        to_center = self.center - ray.origin
        t = dot(to_center, self._unit_normal) / approach
        offset = t * ray.direction - to_center
        return t if t_min < t < t_max and dot(offset, offset) <= self.radius * self.radius else math.inf

    def normal_at(self, point: Vec3) -> Vec3:
        return self._unit_normal

    def uv_at(self, point: Vec3) -> tuple[float, float]:
        return disk_uv(self._unit_normal, self.tangent_at(point), point - self.center, self.radius)

    def tangent_at(self, point: Vec3) -> Vec3:
        return basis(self._unit_normal)[0]

    def nearest_point(self, point: Vec3) -> Vec3:
        outward, distance = away_from(self._unit_normal, point - self.center)
        return self.center + min(distance, self.radius) * outward

    def area(self) -> float:
        return math.pi * self.radius * self.radius

    def sample(self, u: Vec3) -> Vec3:
        return self.center + around(self._unit_normal, self.radius * math.sqrt(u.x), u.y)

    def support_along(self, direction: Vec3) -> Any:
        return dot(components(self.center), direction) + self.radius * circle_support(
            components(self.normal), direction
        )
