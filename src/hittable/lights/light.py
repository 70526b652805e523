"""The base of lights."""

import math
from abc import abstractmethod
from typing import ClassVar

from hittable.fields.plugin import Plugin
from hittable.kernel import Vec3, dot


class Light(Plugin):
    """A source of light that has no surface. A subclass annotates its fields and defines `illuminate`.

    Optional methods:
    seen_along(direction) -> (radiance, pdf), for a distant light that a ray which hits nothing can see. The pdf is that
        with which `illuminate` gives the direction.
    beam() -> (position, peak intensity, axis, the cone's full angle in degrees or 360), run as plain Python. It lets
        the renderer choose well among many lights.

    A subclass that overrides `illuminate` inherits neither. If it overrides only `seen_along`, the light of the
    inherited `illuminate` comes from that.
    """

    _signatures: ClassVar = {"illuminate": "point, u", "seen_along": "direction"}
    _must_match: ClassVar = {"illuminate": ("seen_along",), "seen_along": ("illuminate",), "beam": ("illuminate",)}

    @abstractmethod
    def illuminate(self, point: Vec3, u: Vec3) -> tuple[Vec3, float, Vec3, float]:
        """Samples the light that arrives at a point, ignoring shadows. Returns (direction, distance, light, pdf).

        direction: unit, from the point toward the light.
        distance: to the light, or math.inf for a distant one.
        light: radiance / pdf, which is the irradiance on a surface that faces it.
        pdf: per solid angle, or 0 for a light that no ray can hit.
        """


def toward(position: Vec3, point: Vec3) -> tuple[Vec3, float, float]:
    """The direction and distance from a point to a position, and 1 / distance squared, or 0 where they coincide."""
    offset = position - point
    squared = dot(offset, offset)
    if squared < 1e-34:
        return Vec3(0.0, 1.0, 0.0), 0.0, 0.0
    distance = math.sqrt(squared)
    inverse = 1.0 / distance
    return offset * inverse, distance, inverse * inverse
