"""Uniform random numbers turned into points and directions.

`u` is a Vec3 in [0, 1). Its x and y are stratified as a pair, so they choose the direction.
"""

import math

from hittable.kernel.basis import basis
from hittable.kernel.vec3 import Vec3

ALMOST_ONE = 1.0 - 2.0**-24
"""The largest float32 below 1."""


def sample_sphere(u: Vec3) -> Vec3:
    """Samples a unit direction uniformly; pdf 1 / (4 pi). Leaves u.z unused."""
    x, y = on_circle(2.0 * math.sqrt(u.x * (1.0 - u.x)), u.y)
    return Vec3(x, y, 1.0 - 2.0 * u.x)


def sample_ball(u: Vec3) -> Vec3:
    """Samples a point in the unit ball uniformly."""
    return math.cbrt(u.z) * sample_sphere(u)


def sample_cosine(normal: Vec3, u: Vec3) -> Vec3:
    """Samples a unit direction on the side of the unit `normal`; pdf cosine / pi. Leaves u.z unused."""
    tangent, bitangent = basis(normal)
    x, y = on_circle(math.sqrt(u.x), u.y)
    return x * tangent + y * bitangent + math.sqrt(1.0 - u.x) * normal


def on_circle(radius: float, turns: float) -> tuple[float, float]:
    """The point that lies a fraction `turns` of the way round a circle."""
    angle = math.tau * turns
    return radius * math.cos(angle), radius * math.sin(angle)
