"""Samples area lights by solid angle."""

import math
from typing import NamedTuple

from hittable.kernel import Vec3, dot, length
from hittable.kernel.rescaling import rescaling

# Below either of these, float32 cannot tell well enough where a sampled direction meets the light. One that subtends so
# little is sampled by area with hardly more noise.
_MIN_SOLID_ANGLE = 2e-3
_MIN_ELEVATION = 1e-3


def pdf_from_area(offset: Vec3, normal: Vec3, area: float) -> float:
    """The density per solid angle of a point that was chosen uniformly by area and lies at `offset`; 0 if edge-on."""
    factor = rescaling(dot(offset, offset))
    offset *= factor
    distance_squared = dot(offset, offset)
    facing = abs(dot(offset, normal)) * (area * factor * factor)
    return distance_squared * math.sqrt(distance_squared) / facing if facing > 0.0 else 0.0


class SphericalTriangle(NamedTuple):
    """Three unit directions, the size of their triple product, and half of the solid angle between them."""

    apex: Vec3
    start: Vec3
    end: Vec3
    volume: float
    half_angle: float


class SphericalQuad(NamedTuple):
    """A parallelogram as seen from a point. Its solid angle is 0 where it must be sampled by area instead."""

    first: SphericalTriangle
    second: SphericalTriangle
    solid_angle: float


def spherical_quad(to_corner: Vec3, u: Vec3, v: Vec3, height: float, area: float) -> SphericalQuad:
    """Projects a parallelogram onto the unit sphere about a point that is `height` off its plane."""
    a, inverse_a = _direction(to_corner)
    b, inverse_b = _direction(to_corner + u)
    c, inverse_c = _direction(to_corner + u + v)
    d, inverse_d = _direction(to_corner + v)
    # The triple products of nearly parallel directions would cancel; height x area is the same volume.
    shared = height * inverse_a * area * inverse_c
    first = _spherical_triangle(a, b, c, shared * inverse_b)
    second = _spherical_triangle(a, c, d, shared * inverse_d)
    solid_angle = 2.0 * (first.half_angle + second.half_angle)
    lowest_elevation = height * min(min(inverse_a, inverse_b), min(inverse_c, inverse_d))
    is_sound = solid_angle > _MIN_SOLID_ANGLE and lowest_elevation > _MIN_ELEVATION
    return SphericalQuad(first, second, solid_angle if is_sound else 0.0)


def sample_spherical_quad(quad: SphericalQuad, u: Vec3) -> Vec3:
    """A uniform unit direction within the quad. u.x sweeps through both triangles, which keeps u stratified."""
    half_angle = 0.5 * u.x * quad.solid_angle
    in_first = half_angle < quad.first.half_angle
    triangle = quad.first if in_first else quad.second
    return _sample_triangle(triangle, half_angle if in_first else half_angle - quad.first.half_angle, u.y)


def _direction(offset: Vec3) -> tuple[Vec3, float]:
    distance = length(offset)
    inverse = 1.0 / distance if distance > 0.0 else 0.0
    return offset * inverse, inverse


def _spherical_triangle(apex: Vec3, start: Vec3, end: Vec3, volume: float) -> SphericalTriangle:
    # Van Oosterom and Strackee's formula for the solid angle.
    half_angle = math.atan2(volume, 1.0 + dot(apex, start) + dot(apex + start, end))
    return SphericalTriangle(apex, start, end, volume, half_angle)


def _sample_triangle(triangle: SphericalTriangle, half_angle: float, fraction: float) -> Vec3:
    """Samples a spherical triangle after Arvo: cuts off one of twice `half_angle`, then samples the cut."""
    apex, start, end, volume, _ = triangle
    # Solving the formula above for the new corner gives the direction halfway between it and `start`.
    sine, cosine = math.sin(half_angle), math.cos(half_angle)
    halfway = (volume * cosine - dot(apex + start, end) * sine) * start + (1.0 + dot(apex, start)) * sine * end
    corner = 2.0 * dot(start, halfway) / dot(halfway, halfway) * halfway - start
    # Along the cut, 1 - cosine of the angle from the apex is uniform. Chords give it without cancellation.
    chord = corner - apex
    cut_versine = 0.5 * dot(chord, chord)
    versine = fraction * cut_versine
    sine_ratio = math.sqrt(fraction * (2.0 - versine) / (2.0 - cut_versine))
    return (1.0 - versine + sine_ratio * cut_versine) * apex + sine_ratio * chord
