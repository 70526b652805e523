"""A cylinder with round ends."""

import math
from typing import Annotated, Any

import numpy as np

from hittable.fields.derived import derived
from hittable.fields.kinds import POSITIVE, Point
from hittable.fields.plugin import components
from hittable.geometry.shape import Shape
from hittable.geometry.shapes.revolution import (
    Segment,
    around,
    away_from,
    cylinder_interval,
    segment_between,
    tangent_about,
    turns_about,
)
from hittable.geometry.shapes.slabs import nearer_end
from hittable.kernel import Ray, Vec3, clamp, dot, length, unit


class Capsule(Shape):
    """The solid of all points within a distance of a line segment.

    a, b: the ends of the segment. Where they are the same, it is a ball.
    radius: above 0.

    u runs once round the axis. v runs with the distance over the surface, from 0 at the tip by `a` to 1 by `b`.
    """

    a: Point
    b: Point
    radius: Annotated[float, POSITIVE] = 1.0

    @derived
    def _segment(self) -> Segment:
        return segment_between(self.a, self.b)

    def bounds(self) -> tuple[Vec3, Vec3]:
        return clamp(self.a, -math.inf, self.b) - self.radius, clamp(self.a, self.b, math.inf) + self.radius

    def intersect(self, ray: Ray, t_min: float, t_max: float) -> float:
        enter, leave = cylinder_interval(self._segment.axis, self.radius, ray.origin - self.a, ray.direction)
        if enter > leave:
            return math.inf
        return nearer_end((self._rounded(ray, enter, -1.0), self._rounded(ray, leave, 1.0)), t_min, t_max)

    def normal_at(self, point: Vec3) -> Vec3:
        offset = self._from_segment(point)
        return unit(offset) if dot(offset, offset) > 0.0 else away_from(self._segment.axis, offset)[0]

    def uv_at(self, point: Vec3) -> tuple[float, float]:
        (axis, height), offset = self._segment, point - self.a
        along = clamp(dot(offset, axis), 0.0, height)
        angle = math.atan2(away_from(axis, offset)[1], along - dot(offset, axis))
        return turns_about(axis, offset), (along + angle * self.radius) / (height + math.pi * self.radius)

    def tangent_at(self, point: Vec3) -> Vec3:
        return tangent_about(self._segment.axis, point - self.a)

    def contains(self, point: Vec3) -> bool:
        offset = self._from_segment(point)
        return dot(offset, offset) <= self.radius * self.radius

    def nearest_point(self, point: Vec3) -> Vec3:
        (axis, height), offset = self._segment, point - self.a
        along, (outward, distance) = dot(offset, axis), away_from(axis, offset)
        foot = clamp(along, 0.0, height)
        way = distance * outward + (along - foot) * axis
        return self.a + (foot * axis + self.radius * (unit(way) if dot(way, way) > 0.0 else outward))

    def area(self) -> float:
        return math.tau * self.radius * (self._segment.height + 2.0 * self.radius)

    def sample(self, u: Vec3) -> Vec3:
        # Slices of equal thickness have equal areas, on a ball as on the cylinder around it.
        axis, height = self._segment
        along = u.x * (height + 2.0 * self.radius) - self.radius
        beyond = along - clamp(along, 0.0, height)
        radius = math.sqrt(max((self.radius - beyond) * (self.radius + beyond), 0.0))
        return self.a + (along * axis + around(axis, radius, u.y))

    def _rounded(self, ray: Ray, t: float, sign: float) -> float:
        """Moves a hit on the infinite cylinder to the end's sphere, if it lies past one. `sign` is -1 on entry."""
        axis, height = self._segment
        along = dot(ray.origin - self.a, axis) + t * dot(ray.direction, axis)
        if 0.0 <= along <= height:
            return t
        to_center = (self.a if along < 0.0 else self.b) - ray.origin
        middle = dot(ray.direction, to_center)
        gap = to_center - middle * ray.direction
        discriminant = self.radius * self.radius - dot(gap, gap)
        return middle + sign * math.sqrt(discriminant) if discriminant >= 0.0 else -sign * math.inf

    def _from_segment(self, point: Vec3) -> Vec3:
        axis = self._segment.axis
        past_a, past_b = point - self.a, point - self.b
        if dot(past_a, axis) <= 0.0:
            return past_a
        return past_b if dot(past_b, axis) >= 0.0 else past_a - dot(past_a, axis) * axis

    def support_along(self, direction: Vec3) -> Any:
        ends = np.maximum(dot(components(self.a), direction), dot(components(self.b), direction))
        return ends + self.radius * length(direction)
