"""Slab tests: the intervals of a ray between parallel planes, from which convex solids are made."""

import math
from typing import TypeAlias

from hittable.kernel import Ray, Vec3, clamp

Interval: TypeAlias = tuple[float, float]
"""The t at which a ray enters and leaves. It is empty if the first exceeds the second."""

WHOLE_RAY: Interval = (-math.inf, math.inf)
EMPTY_INTERVAL: Interval = (math.inf, -math.inf)

PARALLEL = 1e-30
"""A ray is parallel to a slab below this slope, since its reciprocal could overflow float32."""


def slab_interval(low: float, high: float, direction: float) -> Interval:
    """Returns the t at which a ray from 0 enters and leaves the slab from `low` to `high` on one axis."""
    if abs(direction) < PARALLEL:
        return WHOLE_RAY if low <= 0.0 <= high else EMPTY_INTERVAL
    inverse = 1.0 / direction
    return min(low * inverse, high * inverse), max(low * inverse, high * inverse)


def box_interval(low: Vec3, high: Vec3, ray: Ray) -> Interval:
    """Returns the t at which a ray enters and leaves an axis-aligned box, whose faces belong to it."""
    to_low, to_high = low - ray.origin, high - ray.origin
    enter_x, leave_x = slab_interval(to_low.x, to_high.x, ray.direction.x)
    enter_y, leave_y = slab_interval(to_low.y, to_high.y, ray.direction.y)
    enter_z, leave_z = slab_interval(to_low.z, to_high.z, ray.direction.z)
    return max(enter_x, enter_y, enter_z), min(leave_x, leave_y, leave_z)


def nearer_end(interval: Interval, t_min: float, t_max: float) -> float:
    """Returns the first end of the interval between `t_min` and `t_max`, or infinity."""
    enter, leave = interval
    t = enter if enter > t_min else leave
    return t if enter <= leave and t_min < t < t_max else math.inf


def origin_advance(middle: float, radius: float) -> float:
    """How far to move a ray's origin to bring it within `radius` of t = `middle`.

    Squares of a distant origin's coordinates would cancel. One that is near stays put, and so on its own side of the
    surface.
    """
    return middle - clamp(middle, -radius, radius)


def nearest_face(low: Vec3, high: Vec3, point: Vec3) -> tuple[Vec3, float]:
    """The outward normal of a box's face, and how far the point is beyond that face."""
    # Plain distances, since ones relative to the size would magnify rounding across a thin box.
    beyond_x, side_x = _nearer_face(point.x, low.x, high.x)
    beyond_y, side_y = _nearer_face(point.y, low.y, high.y)
    beyond_z, side_z = _nearer_face(point.z, low.z, high.z)
    if beyond_x >= beyond_y and beyond_x >= beyond_z:
        return Vec3(side_x, 0.0, 0.0), beyond_x
    return (Vec3(0.0, side_y, 0.0), beyond_y) if beyond_y >= beyond_z else (Vec3(0.0, 0.0, side_z), beyond_z)


def _nearer_face(position: float, low: float, high: float) -> tuple[float, float]:
    """How far a position is beyond the nearer end of an interval, and the sign of the outward direction there."""
    below, above = low - position, position - high
    return max(below, above), 1.0 if above >= below or low == high else -1.0
