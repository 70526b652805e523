"""What the methods of shapes, materials and cameras are written with. All of it runs both as Python and compiled."""

from hittable.kernel.hit import Hit
from hittable.kernel.optics import fresnel, reflect, refract
from hittable.kernel.ray import Ray
from hittable.kernel.sampling import sample_ball, sample_cosine, sample_sphere
from hittable.kernel.scatter import Scatter
from hittable.kernel.vec3 import Vec3, clamp, cross, dot, length, lerp, unit

__all__ = [
    "Hit",
    "Ray",
    "Scatter",
    "Vec3",
    "clamp",
    "cross",
    "dot",
    "fresnel",
    "length",
    "lerp",
    "reflect",
    "refract",
    "sample_ball",
    "sample_cosine",
    "sample_sphere",
    "unit",
]


def __getattr__(name: str) -> object:
    if name in ("normalize", "normalized", "unit_vector"):  # `from ... import` would drop an AttributeError's advice
        raise ImportError(f"hittable.kernel has no {name}; use unit")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
