"""The convex hull of two balls, which is one segment of a curve."""

import math
from typing import NamedTuple

from hittable.kernel import Ray, Vec3, clamp, cross, dot, length, lerp

_OVERLAP = 2.0**-12
"""A point that is outside a neighbour by this share of its radius may still be inside it, but for rounding."""


class RoundCone(NamedTuple):
    """The convex hull of two balls. `taper` is the sine of the cone's half-angle, and positive if it narrows."""

    start: Vec3
    radius: float
    end_radius: float
    axis: Vec3
    height: float
    taper: float

    def nearest(self, point: Vec3) -> tuple[float, Vec3, float]:
        """Returns the ball that is nearest a point: how far along it is, the way from its centre, and its radius."""
        offset = point - self.start
        z = dot(offset, self.axis)
        lean = self.taper / math.sqrt(max(1.0 - self.taper * self.taper, 1e-12))
        along = clamp(z - lean * length(offset - z * self.axis), 0.0, self.height)
        return along, offset - along * self.axis, lerp(self.radius, self.end_radius, along / self.height)

    def along_side(self, point: Vec3) -> tuple[float, float]:
        """Returns how far a point on the infinite cone is past the side's start, and short of its end."""
        z, secant = dot(point - self.start, self.axis), 1.0 / math.sqrt(max(1.0 - self.taper * self.taper, 1e-12))
        return (z - self.radius * self.taper) * secant, (self.height + self.end_radius * self.taper - z) * secant

    def covers(self, point: Vec3) -> bool:
        _, offset, radius = self.nearest(point)
        return min(self.radius, self.end_radius) >= 0.0 and length(offset) < radius * (1.0 + _OVERLAP)


def cone_roots(cone: RoundCone, ray: Ray) -> tuple[float, float]:
    """Returns where a ray meets the infinite cone, or infinity."""
    offset, square = ray.origin - cone.start, 1.0 - cone.taper * cone.taper
    z, climb = dot(offset, cone.axis), dot(ray.direction, cone.axis)
    across, drift = offset - z * cone.axis, ray.direction - climb * cone.axis
    width, widening = cone.radius - cone.taper * z, -cone.taper * climb
    # By Lagrange's identity, since b² - ac cancels badly for a long, thin segment.
    spread, moment = width * drift - widening * across, cross(across, drift)
    discriminant = square * (dot(spread, spread) - square * dot(moment, moment))
    if discriminant < 0.0 or square <= 0.0:
        return math.inf, math.inf
    a, b = square * dot(drift, drift) - widening * widening, square * dot(across, drift) - width * widening
    q = -(b + math.copysign(math.sqrt(discriminant), b))
    return q / a if a else -math.inf, (square * dot(across, across) - width * width) / q if q else -math.inf


def ball_roots(center: Vec3, radius: float, ray: Ray) -> tuple[float, float]:
    middle = dot(center - ray.origin, ray.direction)
    gap = center - ray.origin - middle * ray.direction
    square = radius * radius - dot(gap, gap)
    return (middle - math.sqrt(square), middle + math.sqrt(square)) if square > 0.0 else (math.inf, math.inf)
