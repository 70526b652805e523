"""A cone, with or without its tip."""

import math
from typing import Annotated

from hittable.fields.kinds import NOT_NEGATIVE
from hittable.fields.plugin import ensure
from hittable.geometry.shapes.frustum import Frustum
from hittable.geometry.shapes.slabs import EMPTY_INTERVAL, WHOLE_RAY, Interval, origin_advance
from hittable.kernel import Ray, cross, dot


class Cone(Frustum):
    """A solid cone, or an open funnel.

    a, b: the middles of its two ends.
    radius_a, radius_b: the radii there. One of them may be 0, for a tip.
    capped: whether the ends are closed. Only then is it a solid.

    On the side, u runs once round the axis and v from 0 at `a` to 1 at `b`. A cap has the uv of a `Disk`.
    """

    radius_a: Annotated[float, NOT_NEGATIVE] = 1.0
    radius_b: Annotated[float, NOT_NEGATIVE] = 0.0
    capped: bool = True

    def __post_init__(self) -> None:
        super().__post_init__()
        ensure(self.radius_a + self.radius_b > 0, "radius_a and radius_b must not both be 0")

    def _radii(self) -> tuple[float, float]:
        return self.radius_a, self.radius_b

    def _side_interval(self, ray: Ray) -> Interval:
        axis, height = self._segment
        offset, slope = ray.origin - self.a, (self.radius_b - self.radius_a) / height
        skipped = origin_advance(-dot(offset, ray.direction), height + self.radius_a + self.radius_b)
        offset += skipped * ray.direction
        # The ray is inside while |start + t heading| <= radius + t growth: a t^2 + 2 b t + c <= 0.
        start, heading = cross(offset, axis), cross(ray.direction, axis)
        radius, growth = self.radius_a + slope * dot(offset, axis), slope * dot(ray.direction, axis)
        a = dot(heading, heading) - growth * growth
        b = dot(start, heading) - radius * growth
        c = dot(start, start) - radius * radius
        if a == 0.0 and b == 0.0:
            return WHOLE_RAY if c <= 0.0 else EMPTY_INTERVAL
        # This is b^2 - a c without the terms that cancel, which would drown a thin cone.
        lean, passing = radius * heading - growth * start, dot(start, ray.direction)
        discriminant = dot(lean, lean) - passing * passing
        if discriminant < 0.0 < a:
            return EMPTY_INTERVAL
        q = -(b + math.copysign(math.sqrt(max(discriminant, 0.0)), b))
        near = c / q if q != 0.0 else 0.0
        far = q / a if a != 0.0 else math.copysign(math.inf, q)
        enter, leave = (near, far) if q > 0.0 else (far, near)
        if a < 0.0:  # steeper than the side, so one root is on the mirror image beyond the tip
            enter, leave = (enter, math.inf) if growth > 0.0 else (-math.inf, leave)
        return skipped + enter, skipped + leave
