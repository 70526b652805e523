"""The nearest points of line segments, and of the outlines that they make."""

import math

from hittable.kernel import Vec3, clamp, dot

NOWHERE = Vec3(math.inf, math.inf, math.inf)
"""This is the nearest point of a shape that has no surface."""


def nearest_on_edge(start: Vec3, edge: Vec3, point: Vec3) -> Vec3:
    """Returns the nearest point of the line segment from `start` to `start + edge`."""
    return start + clamp(dot(point - start, edge) / max(dot(edge, edge), 1e-37)) * edge


def nearer(point: Vec3, first: Vec3, second: Vec3) -> Vec3:
    """Returns whichever of two places is nearer to a point."""
    return second if dot(second - point, second - point) < dot(first - point, first - point) else first


def nearest_on_outline(corners: tuple[Vec3, ...], point: Vec3) -> Vec3:
    """Returns the nearest point of a polygon's edges."""
    found = nearest_on_edge(corners[-1], corners[0] - corners[-1], point)
    for start, end in zip(corners, corners[1:], strict=False):  # noqa: RUF007, since this is compiled
        found = nearer(point, found, nearest_on_edge(start, end - start, point))
    return found
