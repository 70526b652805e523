"""Builds an orthonormal basis about a direction."""

import math

from hittable.kernel.vec3 import Vec3


def basis(normal: Vec3) -> tuple[Vec3, Vec3]:
    """A tangent and a bitangent that make a right-handed orthonormal frame with the unit `normal`.

    The branch-free construction of Duff and others, "Building an Orthonormal Basis, Revisited".
    """
    x, y, z = normal
    sign = math.copysign(1.0, z)
    a = -1.0 / (sign + z)
    b = x * y * a
    return Vec3(1.0 + sign * x * x * a, sign * b, -sign * x), Vec3(b, sign + y * y * a, -y)
