"""The result of sampling a BSDF."""

from typing import NamedTuple

from hittable.kernel.vec3 import Vec3


class Scatter(NamedTuple):
    """One sampled continuation of a path.

    direction: where the path goes next; unit, in world space.
    attenuation: BSDF x cosine / pdf, leaving out eta squared, which the renderer applies. Zero absorbs.
    pdf: per solid angle, equal to `evaluate`'s; 0 for a direction that `evaluate` does not cover, such as a mirror's.
    eta: for a refracted ray, the index beyond the surface over the index on the ray's side.
    """

    direction: Vec3
    attenuation: Vec3
    pdf: float = 0.0
    eta: float = 1.0
