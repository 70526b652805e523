"""Intersects a ray with a torus, robustly in float32.

The quartic's own coefficients cannot tell a thin tube from none. So it serves only for its turning points, between
which there is at most one root. Signs and roots come from the distance to the middle of the tube, which is exact to
rounding.
"""

import math
from typing import NamedTuple

from hittable.geometry.shapes.slabs import origin_advance
from hittable.kernel import Vec3, clamp, cross, dot, length

_MAX_STEPS = 40


class _LocalRay(NamedTuple):
    """A ray's motion across a torus's axis and along it."""

    start: Vec3
    heading: Vec3
    height: float
    climb: float
    major: float
    minor: float

    def is_inside(self, t: float) -> bool:
        across, along = length(self.start + t * self.heading) - self.major, self.height + t * self.climb
        return across * across + along * along < self.minor * self.minor

    def parabola(self, t: float) -> tuple[float, float, float]:
        """The squared distance from the tube's middle less `minor` squared, and half its first two derivatives."""
        position = self.start + t * self.heading
        distance, along = length(position), self.height + t * self.climb
        inverse = 1.0 / distance if distance > 0.0 else 0.0
        across, outward = distance - self.major, dot(position, self.heading) * inverse
        bend = 1.0 - self.major * inverse * (dot(self.heading, self.heading) - outward * outward)
        return across * across + along * along - self.minor * self.minor, across * outward + along * self.climb, bend


def next_root(
    axis: Vec3, major: float, minor: float, origin: Vec3, direction: Vec3, t_min: float, t_max: float
) -> float:
    """The first crossing past `t_min` of a torus about zero. The limits choose a root, and never change one."""
    radius = major + 2.0 * minor
    skipped = origin_advance(-dot(origin, direction), radius)
    origin += skipped * direction
    middle = -dot(origin, direction)
    nearest = origin + middle * direction
    if dot(nearest, nearest) > (major + minor) ** 2:
        return math.inf
    path = _LocalRay(cross(origin, axis), cross(direction, axis), dot(origin, axis), dot(direction, axis), major, minor)
    # In major radii from the nearest point, the quartic is (t^2 + k)^2 + 4 (height^2 - minor^2).
    scale = 1.0 / major
    k = (dot(nearest, nearest) - minor * minor) * scale * scale - 1.0
    turns = _cubic_roots(k + 2.0 * path.climb * path.climb, 2.0 * path.climb * dot(nearest, axis) * scale)
    first, second, third = [middle + major * turn for turn in turns]
    in_first, in_second, in_third = path.is_inside(first), path.is_inside(second), path.is_inside(third)
    brackets = (
        _bracket(path, middle - radius, first, False, in_first),
        _bracket(path, first, second, in_first, in_second),
        _bracket(path, second, third, in_second, in_third),
        _bracket(path, third, middle + radius, in_third, False),
    )
    done = -1
    while True:
        low, high, enters, chosen = math.inf, math.inf, False, 4
        for number in (3, 2, 1, 0):
            if number > done and skipped + brackets[number][1] > t_min:
                (low, high, enters), chosen = brackets[number], number
        if not skipped + low < t_max:
            return math.inf
        t = skipped + _root_between(path, low, high, enters)
        if t > t_min:
            return t
        done = chosen


def _bracket(path: _LocalRay, low: float, high: float, in_low: bool, in_high: bool) -> tuple[float, float, bool]:
    """Brackets the root between two turning points, by -inf if there is none, and says whether the ray enters there."""
    if in_low == in_high:
        return -math.inf, -math.inf, False
    if low < 0.0 < high:  # a ray that leaves the surface need not look for the root just behind it
        return (0.0, high, in_high) if path.is_inside(0.0) == in_low else (low, 0.0, in_high)
    return low, high, in_high


def _root_between(path: _LocalRay, low: float, high: float, enters: bool) -> float:
    """Steps to the root of the parabola that fits at each point, which suits a grazing ray too, or else halves."""
    sign = -1.0 if enters else 1.0
    t = high if enters else low
    for _ in range(_MAX_STEPS):
        value, slope, bend = path.parabola(t)
        low, high = (t, high) if (value < 0.0) != enters else (low, t)
        discriminant = slope * slope - bend * value
        total = abs(slope) + math.sqrt(max(discriminant, 0.0))
        # On the wrong slope the root is on the parabola's other arm, however small the value.
        on_slope = sign * slope > 0.0
        dividend, divisor = (-value, total) if on_slope else (total, bend)
        guess = t + sign * dividend / divisor if divisor != 0.0 else math.inf
        # Rounding blurs the surface by some ulps of the major radius. Asking whether a sum changes suits any precision.
        if on_slope and path.major + 0.125 * abs(value) / path.minor == path.major:
            return guess if low <= guess <= high else t
        t = guess if low < guess < high and discriminant >= 0.0 else 0.5 * (low + high)
        if not low < t < high:
            break
    return clamp(t, low, high)


def _cubic_roots(p: float, q: float) -> tuple[float, float, float]:
    """The real roots of t^3 + p t + q, in order. A single one is given three times."""
    a, b = p * (-1.0 / 3.0), -0.5 * q
    discriminant = b * b - a * a * a
    root = math.sqrt(abs(discriminant))
    if discriminant < 0.0:
        angle, size = math.atan2(root, b) * (1.0 / 3.0), math.sqrt(a)
        x, y = size * math.cos(angle), math.sqrt(3.0) * size * math.sin(angle)
        return -x - y, min(y - x, 2.0 * x), 2.0 * x
    u = math.cbrt(abs(b) + root)
    only = math.copysign(u + a / u, b) if u > 0.0 else 0.0
    return only, only, only
