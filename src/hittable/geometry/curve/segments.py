"""The round linear segments of curves. Each leaves out what is inside its neighbours, so that joints have no seams."""

import math
from typing import Any

from hittable.fields.kinds import Point
from hittable.fields.table import Table
from hittable.geometry.curve.nearest import nearest_exposed
from hittable.geometry.curve.round_cone import RoundCone, ball_roots, cone_roots
from hittable.geometry.shape import Shape
from hittable.geometry.shapes.revolution import turns_about
from hittable.kernel import Ray, Vec3, clamp, dot, length, lerp, unit

RADIUS, ALONG, COLOR = 3, 4, 5
"""The columns of a table of points that follow x, y and z. A row whose radius is negative lies beyond a line's end."""


class Segments(Shape):
    """Round cones, each from the row `first` of a table of points to the next. The points are relative to `origin`."""

    points: Table
    first: int
    origin: Point

    intersection_error_scale = 2.0

    def bounds(self) -> tuple[Vec3, Vec3]:
        (a, a_radius), (b, b_radius) = self._ball(0), self._ball(1)
        return clamp(a - a_radius, -math.inf, b - b_radius), clamp(a + a_radius, b + b_radius, math.inf)

    def intersect(self, ray: Ray, t_min: float, t_max: float) -> float:
        own = self._cone(0)
        skipped = dot(own.start + 0.5 * own.height * own.axis - ray.origin, ray.direction)
        skipped -= clamp(skipped, -own.height - own.radius, own.height + own.radius)
        near = Ray(ray.at(skipped), ray.direction)
        sides = cone_roots(own, near)
        if sides[0] == math.inf and abs(own.taper) < 1.0:  # the infinite cone holds both balls
            return math.inf
        before, after, found = self._cone(-1), self._cone(1), math.inf
        for s in sides:
            if t_min < skipped + s < found:
                point = near.at(s)
                past_start, short_of_end = own.along_side(point)
                # Two cones that touch one ball meet in a plane, where their tangents to it are equally long.
                is_hidden = (before.along_side(point)[1] > past_start and before.covers(point)) or (
                    after.along_side(point)[0] > short_of_end and after.covers(point)
                )
                found = skipped + s if min(past_start, short_of_end) >= 0.0 and not is_hidden else found
        for s in ball_roots(after.start, own.end_radius, near):  # a joint's ball belongs to the segment before it
            offset = near.origin - after.start + min(s, 1e30) * near.direction
            is_bare = after.end_radius < 0.0 or dot(offset, after.axis) <= own.end_radius * after.taper
            if t_min < skipped + s < found and is_bare and dot(offset, own.axis) >= own.end_radius * own.taper:
                found = skipped + s
        if before.radius < 0.0:
            for s in ball_roots(own.start, own.radius, near):
                if t_min < skipped + s < found and dot(near.at(s) - own.start, own.axis) <= own.radius * own.taper:
                    found = skipped + s
        return found if found < t_max else math.inf

    def normal_at(self, point: Vec3) -> Vec3:
        own = self._cone(0)
        offset = own.nearest(point)[1]
        return unit(offset / max(abs(offset))) if max(abs(offset)) > 0.0 else own.axis

    def uv_at(self, point: Vec3) -> tuple[float, float]:
        own = self._cone(0)
        return self._blended(point, ALONG), turns_about(own.axis, point - own.start)

    def tangent_at(self, point: Vec3) -> Vec3:
        return self._cone(0).axis

    def contains(self, point: Vec3) -> bool:
        _, offset, radius = self._cone(0).nearest(point)
        return length(offset) <= radius

    def nearest_point(self, point: Vec3) -> Vec3:
        return nearest_exposed(self._cone(-1), self._cone(0), self._cone(1), point)

    def _ball(self, step: int) -> tuple[Vec3, float]:
        x, y, z, radius = [self.points[self.first + step, column] for column in (0, 1, 2, RADIUS)]
        return self.origin + Vec3(x, y, z), radius

    def _cone(self, step: int) -> RoundCone:
        (a, a_radius), (b, b_radius) = self._ball(step), self._ball(step + 1)
        height = max(length(b - a), 1e-18)
        return RoundCone(
            a, a_radius, b_radius, (b - a) / height, height, clamp((a_radius - b_radius) / height, -1.0, 1.0)
        )

    def _blended(self, point: Vec3, column: int) -> Any:
        own = self._cone(0)
        share = own.nearest(point)[0] / own.height
        return lerp(self.points[self.first, column], self.points[self.first + 1, column], share)


class ColoredSegments(Segments):
    """Segments whose points have colours."""

    def vertex_color_at(self, point: Vec3) -> Vec3:
        return Vec3(*[self._blended(point, COLOR + channel) for channel in (0, 1, 2)])
