"""The nearest point of a curve's segment, of the part that its two neighbours leave exposed."""

import math

from hittable.geometry.curve.round_cone import RoundCone, ball_roots
from hittable.geometry.shapes.edges import NOWHERE, nearer
from hittable.geometry.shapes.revolution import away_from
from hittable.kernel import Ray, Vec3, clamp, cross, dot, unit

_SAMPLES = 16
_REFINEMENTS = 28
_GOLDEN = 0.5 * (3.0 - math.sqrt(5.0))


def nearest_exposed(before: RoundCone, own: RoundCone, after: RoundCone, point: Vec3) -> Vec3:
    """Returns the nearest point of what rays hit: the side, the ball at the end, and that at a line's start."""
    found = _on_side(before, own, after, point) if abs(own.taper) < 1.0 else NOWHERE
    back = -own.axis, -own.taper
    if own.taper < 1.0 and (after.end_radius < 0.0 or after.taper > -1.0):
        onward = (-after.axis, -after.taper) if after.end_radius >= 0.0 else (own.axis, own.taper)
        found = nearer(point, found, _on_ball(after.start, own.end_radius, (own.axis, own.taper), onward, point))
    if before.radius < 0.0 and own.taper > -1.0:
        found = nearer(point, found, _on_ball(own.start, own.radius, back, back, point))
    return found


def _on_ball(center: Vec3, radius: float, first: tuple[Vec3, float], second: tuple[Vec3, float], point: Vec3) -> Vec3:
    """Returns the nearest point where two spherical caps overlap, each an axis and a cosine.

    The side has the rim of the first cap, so that is left out.
    """
    offset, (axis, cosine) = point - center, second
    normal = unit(offset) if dot(offset, offset) > 0.0 else first[0]
    if dot(normal, axis) < cosine:
        normal = cosine * axis + math.sqrt(1.0 - cosine * cosine) * away_from(axis, offset)[0]
    return center + radius * normal if dot(normal, first[0]) >= first[1] else NOWHERE


def _on_side(before: RoundCone, own: RoundCone, after: RoundCone, point: Vec3) -> Vec3:
    """Returns the nearest point of the side. If that is on a crease, it is searched for round the axis."""
    outward, cosine = away_from(own.axis, point - own.start)[0], math.sqrt(1.0 - own.taper * own.taper)
    sideways, slant = cross(own.axis, outward), own.height * cosine
    backward = RoundCone(own.start, own.radius, before.radius, -before.axis, before.height, -before.taper)

    def on_generator(angle: float) -> tuple[Vec3, float, bool]:
        """Returns the nearest exposed point of one line of the side, its squared distance, and if it is no crease's."""
        radial = math.cos(angle) * outward + math.sin(angle) * sideways
        normal, along = cosine * radial + own.taper * own.axis, cosine * own.axis - own.taper * radial
        low, high = _hidden(backward, normal, along), slant - _hidden(after, normal, -along)
        start = own.start + own.radius * normal
        free = clamp(dot(point - start, along), 0.0, slant)
        place = start + clamp(free, low, high) * along if low <= high else NOWHERE
        return place, dot(place - point, place - point), low <= free <= high

    step, k = math.tau / _SAMPLES, -1
    found, first, second = NOWHERE, (math.inf, 0.0), (math.inf, 0.0)  # the two lowest minima, each with its angle
    earlier, last = math.inf, math.inf
    while k <= _SAMPLES:
        place, square, is_free = on_generator(k * step)
        if k == 0 and is_free:
            return place
        if k > 0 and earlier >= last <= square and last < second[0]:
            minimum = last, (k - 1) * step
            first, second = (minimum, first) if last < first[0] else (first, minimum)
        found, earlier, last, k = nearer(point, found, place), last, square, k + 1
    while first[0] < math.inf:  # a golden section search about each
        (least, middle), wide, narrow, k = first, step, -step, 0
        while k < _REFINEMENTS:
            shift = _GOLDEN * wide
            place, square, _ = on_generator(middle + shift)
            if square < least:
                least, middle, wide, narrow = square, middle + shift, wide - shift, -shift
            else:
                wide = shift
            wide, narrow = (wide, narrow) if abs(wide) >= abs(narrow) else (narrow, wide)
            found, k = nearer(point, found, place), k + 1
        first, second = second, (math.inf, 0.0)
    return found


def _hidden(neighbor: RoundCone, normal: Vec3, along: Vec3) -> float:
    """Returns how far a tangent of the ball at which a neighbour starts runs inside that neighbour."""
    beyond = neighbor.radius * (dot(normal, neighbor.axis) - neighbor.taper)
    if neighbor.end_radius < 0.0 or beyond <= 0.0:
        return 0.0
    # It leaves by the side where the two cones' tangents to the ball are equally long, or else by the far ball.
    cosine = math.sqrt(1.0 - neighbor.taper * neighbor.taper)
    closing = cosine - dot(along, neighbor.axis)
    if beyond < closing * neighbor.height * cosine:
        return beyond / closing
    leaves = ball_roots(neighbor.height * neighbor.axis, neighbor.end_radius, Ray(neighbor.radius * normal, along))[1]
    return leaves if 0.0 < leaves < math.inf else 0.0
