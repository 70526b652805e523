"""An axis-aligned box."""

from typing import Any

from hittable.fields.kinds import Point
from hittable.fields.plugin import complaint_unless, components, ensure
from hittable.geometry.shape import Shape
from hittable.geometry.shapes.slabs import box_interval, nearer_end, nearest_face
from hittable.geometry.support import box_support
from hittable.kernel import Ray, Vec3, clamp, cross, dot, lerp


class Box(Shape):
    """A solid box with its edges along the axes; `rotated` turns one. Its faces and edges belong to it.

    min, max: its lowest and highest corners. Where they are level it is flat: one face, whose normal is along that
        axis, and no solid.

    Each face has uv from 0 to 1. On the four sides v grows along +Y, and on the top and bottom u grows along +X.
    """

    min: Point
    max: Point

    def __post_init__(self) -> None:
        low, high = components(self.min), components(self.max)
        ensure((low.x <= high.x) & (low.y <= high.y) & (low.z <= high.z), "min must not exceed max on any axis")

    def bounds(self) -> tuple[Vec3, Vec3]:
        return self.min, self.max

    def intersect(self, ray: Ray, t_min: float, t_max: float) -> float:
        return nearer_end(box_interval(self.min, self.max, ray), t_min, t_max)

    def normal_at(self, point: Vec3) -> Vec3:
        return nearest_face(self.min, self.max, point)[0]

    def uv_at(self, point: Vec3) -> tuple[float, float]:
        tangent = self.tangent_at(point)
        size = self.max - self.min
        offset = (point - self.min) - 0.5 * size
        return _fraction(offset, size, tangent), _fraction(offset, size, cross(self.normal_at(point), tangent))

    def tangent_at(self, point: Vec3) -> Vec3:
        normal = self.normal_at(point)
        return Vec3(normal.z + abs(normal.y), 0.0, -normal.x)

    def contains(self, point: Vec3) -> bool:
        low, high = self.min, self.max
        return low.x <= point.x <= high.x and low.y <= point.y <= high.y and low.z <= point.z <= high.z

    def nearest_point(self, point: Vec3) -> Vec3:
        normal, beyond = nearest_face(self.min, self.max, point)
        return clamp(point - min(beyond, 0.0) * normal, self.min, self.max)

    def area(self) -> float:
        x, y, z = self.max - self.min
        # A flat box is crossed once, so counting both sides would double its power as an area light.
        return (y * z + z * x + x * y) * (2.0 if min(x, y, z) > 0.0 else 1.0)

    def sample(self, u: Vec3) -> Vec3:
        x, y, z = self.max - self.min
        side = 0.0 if u.z < 0.5 else 1.0
        chosen = (2.0 * u.z - side) * (y * z + z * x + x * y)
        if chosen < y * z:
            fractions = Vec3(side, u.x, u.y)
        elif chosen < y * z + z * x:
            fractions = Vec3(u.x, side, u.y)
        else:
            fractions = Vec3(u.x, u.y, side)
        return lerp(self.min, self.max, fractions)

    def why_not_solid(self) -> str | None:
        low, high = components(self.min), components(self.max)
        return complaint_unless((low.x < high.x) & (low.y < high.y) & (low.z < high.z), "is flat")

    def support_along(self, direction: Vec3) -> Any:
        return box_support(self.min, self.max, direction)


def _fraction(offset: Vec3, size: Vec3, axis: Vec3) -> float:
    """How far across the box an offset from its middle is, along a signed axis."""
    extent = abs(dot(size, axis))
    return 0.5 + dot(offset, axis) / extent if extent > 0.0 else 0.5
