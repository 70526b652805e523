"""An axis-aligned box."""

import math
from typing import Any

import numpy as np

from hittable.fields.kinds import Point
from hittable.fields.plugin import components
from hittable.geometry.shape import Shape
from hittable.kernel import Vec3, cross, dot, lerp
from hittable.kernel.ray import Ray

# The reciprocal of a smaller component of a unit direction could overflow float32.
_PARALLEL = 1e-30


class Box(Shape):
    """A solid box with its edges along the axes; `rotated` turns one. Its faces and edges belong to it.

    min, max: its lowest and highest corners. Where they are level it is flat: one face, whose normal is along that
        axis.

    Each face has uv from 0 to 1. On the four sides v grows along +Y, and on the top and bottom u grows along +X.
    """

    min: Point
    max: Point

    def _check(self) -> None:
        low, high = components(self.min), components(self.max)
        self._require((low.x <= high.x) & (low.y <= high.y) & (low.z <= high.z), "min must not exceed max on any axis")

    def bounds(self) -> tuple[Vec3, Vec3]:
        return self.min, self.max

    def intersect(self, ray: Ray, t_min: float, t_max: float) -> float:
        low, high = self.min - ray.origin, self.max - ray.origin
        enter_x, leave_x = _slab(low.x, high.x, ray.direction.x)
        enter_y, leave_y = _slab(low.y, high.y, ray.direction.y)
        enter_z, leave_z = _slab(low.z, high.z, ray.direction.z)
        enter, leave = max(enter_x, enter_y, enter_z), min(leave_x, leave_y, leave_z)
        t = enter if enter > t_min else leave
        return t if enter <= leave and t_min < t < t_max else math.inf

    def normal_at(self, point: Vec3) -> Vec3:
        # Plain distances, since ones relative to the size would magnify rounding across a thin box.
        beyond_x, side_x = _nearer_face(point.x, self.min.x, self.max.x)
        beyond_y, side_y = _nearer_face(point.y, self.min.y, self.max.y)
        beyond_z, side_z = _nearer_face(point.z, self.min.z, self.max.z)
        if beyond_x >= beyond_y and beyond_x >= beyond_z:
            return Vec3(side_x, 0.0, 0.0)
        return Vec3(0.0, side_y, 0.0) if beyond_y >= beyond_z else Vec3(0.0, 0.0, side_z)

    def uv_at(self, point: Vec3) -> tuple[float, float]:
        tangent = self.tangent_at(point)
        size = self.max - self.min
        offset = (point - self.min) - 0.5 * size
        return _fraction(offset, size, tangent), _fraction(offset, size, cross(self.normal_at(point), tangent))

    def tangent_at(self, point: Vec3) -> Vec3:
        normal = self.normal_at(point)
        return Vec3(normal.z + abs(normal.y), 0.0, -normal.x)

    def contains(self, point: Vec3) -> bool:
        low, high = self.min, self.max
        return low.x <= point.x <= high.x and low.y <= point.y <= high.y and low.z <= point.z <= high.z

    def area(self) -> float:
        x, y, z = self.max - self.min
        # A flat box is crossed once, so counting both sides would make a lamp of it twice as bright.
        return (y * z + z * x + x * y) * (2.0 if min(x, y, z) > 0.0 else 1.0)

    def sample(self, u: Vec3) -> Vec3:
        x, y, z = self.max - self.min
        side = 0.0 if u.z < 0.5 else 1.0
        chosen = (2.0 * u.z - side) * (y * z + z * x + x * y)
        if chosen < y * z:
            fractions = Vec3(side, u.x, u.y)
        elif chosen < y * z + z * x:
            fractions = Vec3(u.x, side, u.y)
        else:
            fractions = Vec3(u.x, u.y, side)
        return lerp(self.min, self.max, fractions)

    def _support(self, direction: Vec3) -> Any:
        direction_array = np.array(direction)
        return np.maximum(np.asarray(self.min) * direction_array, np.asarray(self.max) * direction_array).sum(axis=-1)


def _slab(low: float, high: float, direction: float) -> tuple[float, float]:
    """When a ray from 0 enters and leaves the interval from `low` to `high` on one axis."""
    if abs(direction) < _PARALLEL:
        return (-math.inf, math.inf) if low <= 0.0 <= high else (math.inf, -math.inf)
    inverse = 1.0 / direction
    return min(low * inverse, high * inverse), max(low * inverse, high * inverse)


def _nearer_face(position: float, low: float, high: float) -> tuple[float, float]:
    """How far a position is beyond the nearer end of an interval, and the sign of the outward direction there."""
    below, above = low - position, position - high
    return max(below, above), 1.0 if above >= below or low == high else -1.0


def _fraction(offset: Vec3, size: Vec3, axis: Vec3) -> float:
    """How far across the box an offset from its middle is, along a signed axis."""
    extent = abs(dot(size, axis))
    return 0.5 + dot(offset, axis) / extent if extent > 0.0 else 0.5
