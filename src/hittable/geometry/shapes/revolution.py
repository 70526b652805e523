"""Helpers for surfaces of revolution. An axis is unit, and an offset is from a point on it."""

import math
from typing import Any, NamedTuple

import numpy as np

from hittable.geometry.shapes.slabs import EMPTY_INTERVAL, PARALLEL, WHOLE_RAY, Interval
from hittable.kernel import Vec3, cross, dot, length
from hittable.kernel.basis import basis
from hittable.kernel.sampling import on_circle


class Segment(NamedTuple):
    """The direction and the distance from one point to another."""

    axis: Vec3
    height: float


def segment_between(a: Vec3, b: Vec3) -> Segment:
    """Returns the segment from `a` to `b`. If they are the same point, its axis is +Y."""
    height = length(b - a)
    return Segment((b - a) / height if height > 0.0 else Vec3(0.0, 1.0, 0.0), height)


def away_from(axis: Vec3, offset: Vec3) -> tuple[Vec3, float]:
    """The unit direction from the axis to a point, any for a point on it, and the distance."""
    # Unlike subtracting the part along the axis, this is across the axis however much cancels.
    across = cross(axis, cross(offset, axis))
    distance = length(across)
    return across * (1.0 / distance) if distance > 0.0 else basis(axis)[0], distance


def turns_about(axis: Vec3, offset: Vec3) -> float:
    """Returns the azimuth from 0 to 1, anticlockwise seen from the axis's tip. About +Y it is a sphere's u."""
    tangent, bitangent = basis(axis)
    return 0.5 + math.atan2(dot(offset, bitangent), dot(offset, tangent)) / math.tau


def tangent_about(axis: Vec3, offset: Vec3) -> Vec3:
    """The direction in which `turns_about` grows."""
    return cross(axis, away_from(axis, offset)[0])


def around(axis: Vec3, radius: float, turns: float) -> Vec3:
    """Returns the point a fraction `turns` of the way round a circle about the axis."""
    tangent, bitangent = basis(axis)
    x, y = on_circle(radius, turns)
    return x * tangent + y * bitangent


def disk_uv(normal: Vec3, tangent: Vec3, offset: Vec3, radius: float) -> tuple[float, float]:
    """Returns a disk's uv, which run from 0 to 1 across the square that a disk just fits in."""
    scale = 0.5 / radius
    return 0.5 + dot(offset, tangent) * scale, 0.5 + dot(offset, cross(normal, tangent)) * scale


def circle_extent(axis: Vec3, radius: float) -> Vec3:
    """Half the sides of the box around a circle."""
    x, y, z = axis * axis
    return radius * Vec3(math.sqrt(y + z), math.sqrt(z + x), math.sqrt(x + y))


def circle_support(axis: Any, direction: Vec3) -> Any:
    """The support function of unit circles. `axis` has any length, and numbers or columns as components."""
    across = cross(axis, direction)
    return np.sqrt(dot(across, across) / dot(axis, axis))


def cylinder_interval(axis: Vec3, radius: float, offset: Vec3, direction: Vec3) -> Interval:
    """Returns the t at which a ray from `offset` enters and leaves an infinite cylinder."""
    start, heading = cross(offset, axis), cross(direction, axis)
    speed_squared = dot(heading, heading)
    if speed_squared < PARALLEL:
        return WHOLE_RAY if dot(start, start) <= radius * radius else EMPTY_INTERVAL
    inverse = 1.0 / speed_squared
    middle = -dot(start, heading) * inverse
    gap = start + middle * heading  # the textbook discriminant cancels badly for a distant or thin tube
    discriminant = radius * radius - dot(gap, gap)
    if discriminant < 0.0:
        return EMPTY_INTERVAL
    half = math.sqrt(discriminant * inverse)
    return middle - half, middle + half
