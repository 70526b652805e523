"""A ring."""

import math
from typing import Annotated, Any

from hittable.fields.derived import derived
from hittable.fields.kinds import POSITIVE, Point, Vector
from hittable.fields.plugin import components, ensure
from hittable.geometry.shape import Shape
from hittable.geometry.shapes.revolution import (
    around,
    away_from,
    circle_extent,
    circle_support,
    tangent_about,
    turns_about,
)
from hittable.geometry.shapes.torus_roots import next_root
from hittable.kernel import Ray, Vec3, dot, length, unit
from hittable.kernel.sampling import on_circle


class Torus(Shape):
    """A solid ring.

    center: the middle of its hole.
    axis: the direction through the hole, of any length but 0.
    major: the distance from the centre to the middle of the tube.
    minor: the radius of the tube, at most `major`.

    u runs once round the axis. v runs once round the tube, from the hole through the side that the axis points away
    from, so it is 0.5 at the outer rim.
    """

    center: Point = Vec3(0.0, 0.0, 0.0)
    axis: Vector = Vec3(0.0, 1.0, 0.0)
    major: Annotated[float, POSITIVE] = 1.0
    minor: Annotated[float, POSITIVE] = 0.25

    def __post_init__(self) -> None:
        axis = components(self.axis)
        ensure(dot(axis, axis) > 0, "axis must not be zero")
        ensure(self.minor <= self.major, "minor must not exceed major")

    @derived
    def _unit_axis(self) -> Vec3:
        return unit(self.axis)

    def bounds(self) -> tuple[Vec3, Vec3]:
        extent = circle_extent(self._unit_axis, self.major) + self.minor
        return self.center - extent, self.center + extent

    def intersect(self, ray: Ray, t_min: float, t_max: float) -> float:
        t = next_root(self._unit_axis, self.major, self.minor, ray.origin - self.center, ray.direction, t_min, t_max)
        return t if t < t_max else math.inf

    def normal_at(self, point: Vec3) -> Vec3:
        outward, across, along = self._in_tube(point)
        return unit(across * outward + along * self._unit_axis) if across * across + along * along > 0.0 else outward

    def uv_at(self, point: Vec3) -> tuple[float, float]:
        _, across, along = self._in_tube(point)
        return turns_about(self._unit_axis, point - self.center), 0.5 + math.atan2(along, across) / math.tau

    def tangent_at(self, point: Vec3) -> Vec3:
        return tangent_about(self._unit_axis, point - self.center)

    def contains(self, point: Vec3) -> bool:
        _, across, along = self._in_tube(point)
        return across * across + along * along <= self.minor * self.minor

    def nearest_point(self, point: Vec3) -> Vec3:
        return self.center + (self.major * self._in_tube(point)[0] + self.minor * self.normal_at(point))

    def area(self) -> float:
        return math.tau * math.tau * self.major * self.minor

    def sample(self, u: Vec3) -> Vec3:
        across, along = on_circle(self.minor, u.x)
        # A point and its mirror image across the tube share the probability by their distances from the axis.
        distance = self.major + across if 2.0 * self.major * u.z < self.major + across else self.major - across
        return self.center + (around(self._unit_axis, distance, u.y) + along * self._unit_axis)

    def _in_tube(self, point: Vec3) -> tuple[Vec3, float, float]:
        """The direction away from the axis, and the point's offsets from the tube's middle along that and the axis."""
        outward, distance = away_from(self._unit_axis, point - self.center)
        return outward, distance - self.major, dot(point - self.center, self._unit_axis)

    def support_along(self, direction: Vec3) -> Any:
        ring = self.major * circle_support(components(self.axis), direction)
        return dot(components(self.center), direction) + ring + self.minor * length(direction)
