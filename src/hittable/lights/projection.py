"""Projecting a texture from a point, as a slide or a gobo is."""

import math

from hittable.kernel import Hit, Ray, Vec3, cross, length, unit
from hittable.textures.texture import Texture

_NORMAL = Vec3(0.0, 0.0, 1.0)


def image_axes(direction: Vec3, up: Vec3, half_width: float, half_height: float) -> tuple[Vec3, Vec3]:
    """Return vectors whose dot products with a point on the image at depth 1 run from -1/2 to 1/2, right and up.

    The image is seen from behind the light. If the light points along `up`, +X is to its right where that can be.
    """
    forward = direction / math.hypot(*direction)
    right = cross(forward, up / math.hypot(*up))
    if length(right) < 1e-9:
        right = Vec3(1.0, 0.0, 0.0) if abs(forward.x) < 0.9 else Vec3(0.0, 1.0, 0.0)
    top = unit(cross(right, forward))
    return cross(forward, top) * (0.5 / half_width), top * (0.5 / half_height)


def color_at(texture: Texture, u: float, v: float) -> Vec3:
    """Return a texture's colour on the unit square in the plane z = 0, whose UV is its x and y."""
    value = texture.value_at(Hit.at(Ray(Vec3(u, v, 1.0), -_NORMAL), 1.0, _NORMAL, (u, v)))
    return Vec3(*[max(channel, 0.0) for channel in Vec3(0.0, 0.0, 0.0) + value])
