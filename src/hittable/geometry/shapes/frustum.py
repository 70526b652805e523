"""The base of cylinders and cones."""

import math
from abc import abstractmethod
from typing import TYPE_CHECKING, Any

import numpy as np

from hittable.fields.derived import derived
from hittable.fields.kinds import Point
from hittable.fields.plugin import complaint_unless, components, ensure
from hittable.geometry.shape import Shape
from hittable.geometry.shapes.edges import nearer, nearest_on_edge
from hittable.geometry.shapes.revolution import (
    Segment,
    around,
    away_from,
    circle_extent,
    circle_support,
    disk_uv,
    segment_between,
    tangent_about,
    turns_about,
)
from hittable.geometry.shapes.slabs import Interval, slab_interval
from hittable.kernel import Ray, Vec3, clamp, dot, lerp
from hittable.kernel.basis import basis


class Frustum(Shape):
    """A side between two circles about one axis, with or without caps. A subclass adds its radii, then `capped`."""

    a: Point
    b: Point
    if TYPE_CHECKING:
        capped: bool

    @abstractmethod
    def _radii(self) -> tuple[float, float]:
        """Returns the radii at `a` and at `b`."""

    @abstractmethod
    def _side_interval(self, ray: Ray) -> Interval:
        """Returns the t at which a ray enters and leaves the side, continued past both ends."""

    def __post_init__(self) -> None:
        along = components(self.b) - components(self.a)
        ensure(dot(along, along) > 0, "a and b must differ")

    @derived
    def _segment(self) -> Segment:
        return segment_between(self.a, self.b)

    def bounds(self) -> tuple[Vec3, Vec3]:
        at_a, at_b = [circle_extent(self._segment.axis, radius) for radius in self._radii()]
        return clamp(self.a - at_a, -math.inf, self.b - at_b), clamp(self.a + at_a, self.b + at_b, math.inf)

    def intersect(self, ray: Ray, t_min: float, t_max: float) -> float:
        axis = self._segment.axis
        to_a, to_b = dot(self.a - ray.origin, axis), dot(self.b - ray.origin, axis)
        first_end, last_end = slab_interval(to_a, to_b, dot(ray.direction, axis))
        side_enter, side_leave = self._side_interval(ray)
        # Side and caps are the ends of one interval, so nothing can slip through at the rim.
        enter, leave = max(side_enter, first_end), min(side_leave, last_end)
        enters = enter > t_min and (self.capped or enter == side_enter)
        t = enter if enters else leave if self.capped or leave == side_leave else math.inf
        return t if enter <= leave and t_min < t < t_max else math.inf

    def normal_at(self, point: Vec3) -> Vec3:
        return self._face_at(point)[0]

    def uv_at(self, point: Vec3) -> tuple[float, float]:
        (axis, height), (radius_a, radius_b) = self._segment, self._radii()
        normal, cap = self._face_at(point)
        if cap == 0.0:
            return turns_about(axis, point - self.a), dot(point - self.a, axis) / height
        return disk_uv(normal, basis(axis)[0], point - self.a, radius_b if cap > 0.0 else radius_a)

    def tangent_at(self, point: Vec3) -> Vec3:
        axis = self._segment.axis
        return tangent_about(axis, point - self.a) if self._face_at(point)[1] == 0.0 else basis(axis)[0]

    def contains(self, point: Vec3) -> bool:
        axis = self._segment.axis
        between_ends = dot(point - self.a, axis) >= 0.0 >= dot(point - self.b, axis)
        return self.capped and between_ends and self._side_at(point)[1] <= 0.0

    def nearest_point(self, point: Vec3) -> Vec3:
        (axis, height), (radius_a, radius_b) = self._segment, self._radii()
        outward, distance = away_from(axis, point - self.a)
        # In the half-plane through the axis and the point, the side and the caps are line segments.
        place = Vec3(distance, dot(point - self.a, axis), 0.0)
        found = nearest_on_edge(Vec3(radius_a, 0.0, 0.0), Vec3(radius_b - radius_a, height, 0.0), place)
        if self.capped:
            found = nearer(place, found, Vec3(min(distance, radius_a), 0.0, 0.0))
            found = nearer(place, found, Vec3(min(distance, radius_b), height, 0.0))
        return self.a + (found.x * outward + found.y * axis)

    def area(self) -> float:
        return sum(self._areas())

    def sample(self, u: Vec3) -> Vec3:
        (side, cap_a, cap_b), (radius_a, radius_b) = self._areas(), self._radii()
        chosen = u.z * (side + cap_a + cap_b)
        if chosen <= side:
            radius = math.sqrt(lerp(radius_a * radius_a, radius_b * radius_b, u.x))
            share = u.x * (radius_a + radius_b) / (radius_a + radius) if radius_a + radius > 0.0 else 0.0
            center = self.a + share * (self.b - self.a)
        elif chosen <= side + cap_a:
            center, radius = self.a, radius_a * math.sqrt(u.x)
        else:
            center, radius = self.b, radius_b * math.sqrt(u.x)
        return center + around(self._segment.axis, radius, u.y)

    def _areas(self) -> tuple[float, float, float]:
        """Returns the areas of the side, and of the caps at `a` and `b`."""
        radius_a, radius_b = self._radii()
        slant = math.sqrt(self._segment.height**2 + (radius_b - radius_a) ** 2)
        cap = math.pi if self.capped else 0.0
        return math.pi * (radius_a + radius_b) * slant, cap * radius_a * radius_a, cap * radius_b * radius_b

    def _side_at(self, point: Vec3) -> tuple[Vec3, float]:
        """The side's normal, and how far the point is outside the side."""
        (axis, height), (radius_a, radius_b) = self._segment, self._radii()
        outward, distance = away_from(axis, point - self.a)
        slope = (radius_b - radius_a) / height
        cosine = 1.0 / math.sqrt(1.0 + slope * slope)
        return (outward - slope * axis) * cosine, (distance - radius_a - slope * dot(point - self.a, axis)) * cosine

    def _face_at(self, point: Vec3) -> tuple[Vec3, float]:
        """The normal, and which face it is: -1 for the cap at `a`, 0 for the side and 1 for the cap at `b`."""
        axis, (radius_a, radius_b) = self._segment.axis, self._radii()
        normal, beyond_side = self._side_at(point)
        beyond_a = dot(self.a - point, axis) if radius_a > 0.0 else -math.inf
        beyond_b = dot(point - self.b, axis) if radius_b > 0.0 else -math.inf
        if self.capped and max(beyond_a, beyond_b) >= beyond_side:
            return (axis, 1.0) if beyond_b >= beyond_a else (-axis, -1.0)
        return normal, 0.0

    def why_not_solid(self) -> str | None:
        return complaint_unless(self.capped, "is open: it needs capped=True")

    def support_along(self, direction: Vec3) -> Any:
        a, b, (radius_a, radius_b) = components(self.a), components(self.b), self._radii()
        circle = circle_support(b - a, direction)
        return np.maximum(dot(a, direction) + radius_a * circle, dot(b, direction) + radius_b * circle)
