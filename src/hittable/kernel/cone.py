"""Cones of directions, measured by 1 - cosine, which float32 holds however narrow the cone is."""

import math

from hittable.kernel.basis import basis
from hittable.kernel.sampling import on_circle
from hittable.kernel.vec3 import Vec3, dot


def versine_of(diameter: float) -> float:
    """Returns 1 - cosine at the rim of a cone whose full angle is so many degrees."""
    return 2.0 * math.sin(math.radians(diameter) / 4.0) ** 2


def versine_between(a: Vec3, b: Vec3) -> float:
    """Returns 1 - cosine of the angle between two unit directions."""
    chord = a - b
    return 0.5 * dot(chord, chord)


def around(axis: Vec3, versine: float, turns: float) -> Vec3:
    """The direction that leans from the unit `axis` by `versine`, a fraction `turns` of the way round it."""
    tangent, bitangent = basis(axis)
    x, y = on_circle(math.sqrt(max(versine * (2.0 - versine), 0.0)), turns)
    return axis + (x * tangent + y * bitangent - versine * axis)
