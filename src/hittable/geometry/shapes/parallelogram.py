"""The plane that two edges span, for the flat shapes."""

import math
from typing import NamedTuple

from hittable.kernel import Ray, Vec3, cross, dot, length


class Parallelogram(NamedTuple):
    """The unit normal and the area of a parallelogram, and the gradients of the coordinates along its two edges."""

    normal: Vec3
    u_gradient: Vec3
    v_gradient: Vec3
    area: float


def parallelogram_of(u: Vec3, v: Vec3) -> Parallelogram:
    """Returns the parallelogram of two edges. If they are parallel it is all zeros, which no ray crosses."""
    perpendicular = cross(u, v)
    area = length(perpendicular)
    inverse_area = 1.0 / area if area > 0.0 else 0.0
    normal = perpendicular * inverse_area
    return Parallelogram(normal, cross(v, normal) * inverse_area, cross(normal, u) * inverse_area, area)


def coordinates(plane: Parallelogram, offset: Vec3) -> tuple[float, float]:
    """Returns an offset from the corner as multiples of the two edges."""
    return dot(offset, plane.u_gradient), dot(offset, plane.v_gradient)


def crossing(plane: Parallelogram, corner: Vec3, ray: Ray) -> tuple[float, float, float]:
    """The t at which a ray crosses the plane, infinite if it never does, and the coordinates there."""
    approach = dot(ray.direction, plane.normal)
    if approach == 0.0:
        return math.inf, 0.0, 0.0
    to_corner = corner - ray.origin
    t = dot(to_corner, plane.normal) / approach
    u, v = coordinates(plane, t * ray.direction - to_corner)
    return t, u, v
