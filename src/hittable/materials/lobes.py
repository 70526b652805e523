"""The shading frame, and other helpers for the built-in BSDFs."""

import math
from typing import NamedTuple

from hittable.kernel import Hit, Ray, Scatter, Vec3, cross, dot, reflect, unit
from hittable.kernel.basis import basis
from hittable.kernel.sampling import on_circle

BLACK = Vec3(0.0, 0.0, 0.0)
WHITE = Vec3(1.0, 1.0, 1.0)
UP = Vec3(0.0, 0.0, 1.0)
TINY = 1e-20
"""Keeps a divisor from zero."""


class Frame(NamedTuple):
    """Axes at a hit, with z along its normal. In them `wo` points at the viewer and `wi` at the light."""

    x: Vec3
    y: Vec3
    z: Vec3

    def local(self, direction: Vec3) -> Vec3:
        return Vec3(dot(direction, self.x), dot(direction, self.y), dot(direction, self.z))

    def world(self, w: Vec3) -> Vec3:
        return w.x * self.x + w.y * self.y + w.z * self.z

    def wo(self, ray: Ray) -> Vec3:
        """Returns the local direction back along the ray, kept above the surface despite rounding."""
        w = self.local(ray.direction)
        return Vec3(-w.x, -w.y, max(-w.z, 1e-6))


def frame_at(hit: Hit, anisotropic: bool = False) -> Frame:
    """Returns the shading frame. Any tangent serves an isotropic BSDF, so the hit's need not be computed."""
    tangent, bitangent = (hit.tangent, hit.bitangent) if anisotropic else basis(hit.normal)
    return Frame(tangent, bitangent, hit.normal)


def turned_frame(hit: Hit, normal: Vec3, along: float, across: float) -> Frame:
    """Returns axes about a normal, whose x goes so far along the hit's tangent and so far along its bitangent."""
    toward = along * hit.tangent + across * hit.bitangent
    level = toward - dot(toward, normal) * normal
    x = unit(level) if dot(level, level) > 1e-12 else basis(normal)[0]
    return Frame(x, cross(normal, x), normal)


def cosine_weighted(u: Vec3) -> Vec3:
    """Samples a direction in the shading frame, with pdf z / pi."""
    x, y = on_circle(math.sqrt(u.x), u.y)
    return Vec3(x, y, math.sqrt(1.0 - u.x))


def mean(color: Vec3) -> float:
    return (color.x + color.y + color.z) * (1.0 / 3.0)


def scatter_from(direction: Vec3, value: Vec3, pdf: float, eta: float = 1.0) -> Scatter:
    """Builds the `Scatter` of a direction for which `evaluate` gives this value and pdf."""
    if pdf < TINY:
        return Scatter(direction, BLACK)
    return Scatter(direction, value * (1.0 / pdf), pdf, eta)


def sharpness(roughness: float) -> float:
    """How much of a blurred reflection `whitted` shows as a mirror's. It lights the rest with the ambient light."""
    return max(1.0 - roughness, 0.0) ** 2


def mirror_only(ray: Ray, hit: Hit, weight: Vec3) -> tuple[Scatter, Scatter]:
    """Builds the result of `specular` for an opaque surface."""
    return Scatter(reflect(ray.direction, hit.normal), weight), Scatter(ray.direction, BLACK)


def relative_ior(hit: Hit, ior: float) -> float:
    """The index beyond a solid's surface over the index on the ray's side."""
    here, beyond = (hit.outside_ior, ior) if hit.front_face else (ior, hit.outside_ior)
    return beyond / here
