"""A sphere."""

import math
from typing import Annotated, Any

from hittable.fields.kinds import POSITIVE, Point
from hittable.fields.plugin import components
from hittable.geometry.shape import Shape
from hittable.geometry.shapes.solid_angle import pdf_from_area
from hittable.kernel import Ray, Vec3, dot, length, sample_sphere, unit
from hittable.kernel.basis import basis
from hittable.kernel.sampling import on_circle

# From this (radius / distance) squared on, an origin counts as inside, since rounding may have put it on either side.
_NEARLY_INSIDE = 0.9999


class Sphere(Shape):
    """A solid ball.

    center: its middle.
    radius: above 0.

    u runs once round the Y axis, from -X through +Z. v runs from 0 at the bottom to 1 at the top.
    """

    center: Point = Vec3(0.0, 0.0, 0.0)
    radius: Annotated[float, POSITIVE] = 1.0

    def bounds(self) -> tuple[Vec3, Vec3]:
        return self.center - self.radius, self.center + self.radius

    def intersect(self, ray: Ray, t_min: float, t_max: float) -> float:
        to_center = self.center - ray.origin
        middle = dot(ray.direction, to_center)
        gap = to_center - middle * ray.direction  # the textbook discriminant cancels badly for a distant sphere
        half_squared = self.radius * self.radius - dot(gap, gap)
        if half_squared < 0.0:
            return math.inf
        half = math.sqrt(half_squared)
        t = middle - half if middle - half > t_min else middle + half
        return t if t_min < t < t_max else math.inf

    def normal_at(self, point: Vec3) -> Vec3:
        return unit(point - self.center)

    def uv_at(self, point: Vec3) -> tuple[float, float]:
        x, y, z = point - self.center
        return 0.5 + math.atan2(-z, x) / math.tau, math.atan2(math.sqrt(x * x + z * z), -y) / math.pi

    def tangent_at(self, point: Vec3) -> Vec3:
        x, _, z = point - self.center
        return unit(Vec3(z, 0.0, -x)) if x * x + z * z > 0.0 else Vec3(1.0, 0.0, 0.0)

    def contains(self, point: Vec3) -> bool:
        offset = point - self.center
        return dot(offset, offset) <= self.radius * self.radius

    def nearest_point(self, point: Vec3) -> Vec3:
        offset = point - self.center
        return self.center + self.radius * (unit(offset) if dot(offset, offset) > 0.0 else Vec3(0.0, 1.0, 0.0))

    def area(self) -> float:
        return 4.0 * math.pi * self.radius * self.radius

    def sample(self, u: Vec3) -> Vec3:
        return self.center + self.radius * sample_sphere(u)

    def sample_toward(self, origin: Vec3, u: Vec3) -> tuple[Vec3, float]:
        """Samples the cone that the sphere subtends uniformly; from inside, it samples by area."""
        offset = origin - self.center
        if self._surrounds(offset):
            normal = sample_sphere(u)
            point = self.center + self.radius * normal
            return point, pdf_from_area(point - origin, normal, self.area())
        inverse_distance = 1.0 / length(offset)
        rim_sine = self.radius * inverse_distance
        rim_versine = _versine(rim_sine * rim_sine)
        versine = u.x * rim_versine
        # The ray passes the centre at `gap` radii. The angle at the centre follows from that without finding where
        # the ray hits, which float32 could not do for a small, distant sphere.
        sine = math.sqrt(versine * (2.0 - versine))
        gap = min(sine / rim_sine, 1.0)
        half_chord = math.sqrt((1.0 - gap) * (1.0 + gap))
        x, y = on_circle(gap * (1.0 - versine) - sine * half_chord, u.y)
        axis = offset * inverse_distance
        tangent, bitangent = basis(axis)
        normal = x * tangent + y * bitangent + (gap * sine + (1.0 - versine) * half_chord) * axis
        return self.center + self.radius * normal, 1.0 / (math.tau * rim_versine)

    def pdf_toward(self, origin: Vec3, point: Vec3) -> float:
        offset = origin - self.center
        if self._surrounds(offset):
            return pdf_from_area(point - origin, self.normal_at(point), self.area())
        return 1.0 / (math.tau * _versine(self.radius * self.radius / dot(offset, offset)))

    def _surrounds(self, offset: Vec3) -> bool:
        return self.radius * self.radius >= _NEARLY_INSIDE * dot(offset, offset)

    def support_along(self, direction: Vec3) -> Any:
        return dot(components(self.center), direction) + self.radius * length(direction)


def _versine(sine_squared: float) -> float:
    """Returns 1 - cosine, without the cancellation that would make it 0 for a small angle."""
    return sine_squared / (1.0 + math.sqrt(1.0 - sine_squared))
