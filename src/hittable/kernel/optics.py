"""Reflection, refraction and Fresnel's equations at a smooth boundary.

`direction` is unit and travels toward the surface; `normal` is unit and faces it. `eta` is the refractive index beyond
the surface over the index on the ray's side.
"""

import math

from hittable.kernel.vec3 import Vec3, dot


def reflect(direction: Vec3, normal: Vec3) -> Vec3:
    """The mirror direction."""
    return direction - 2.0 * dot(direction, normal) * normal


def refract(direction: Vec3, normal: Vec3, eta: float) -> Vec3:
    """The direction beyond the surface by Snell's law, or the mirror direction past the critical angle.

    eta: the index beyond the surface over the index on the ray's side, which is the inverse of the textbook's ratio.
    """
    cosine = -dot(direction, normal)
    beyond_squared = _normal_part_squared(cosine, eta)
    if beyond_squared < 0.0:
        return direction + 2.0 * cosine * normal
    return (direction + (cosine - math.sqrt(beyond_squared)) * normal) * (1.0 / eta)


def fresnel(cosine: float, eta: float) -> float:
    """The share of unpolarised light that a dielectric reflects, given the cosine of the angle of incidence.

    eta: the index beyond the surface over the index on the ray's side.
    """
    cosine = abs(cosine)
    beyond_squared = _normal_part_squared(cosine, eta)
    if beyond_squared <= 0.0:
        return 1.0
    beyond = math.sqrt(beyond_squared)
    perpendicular = (cosine - beyond) / (cosine + beyond)
    parallel = (eta * eta * cosine - beyond) / (eta * eta * cosine + beyond)
    return 0.5 * (perpendicular * perpendicular + parallel * parallel)


def _normal_part_squared(cosine: float, eta: float) -> float:
    """Returns (eta x the refracted cosine) squared, without cancellation at grazing angles when eta is near 1."""
    return (eta - 1.0) * (eta + 1.0) + cosine * cosine
