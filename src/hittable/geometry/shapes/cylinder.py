"""A cylinder."""

from typing import Annotated

from hittable.fields.kinds import POSITIVE
from hittable.geometry.shapes.frustum import Frustum
from hittable.geometry.shapes.revolution import cylinder_interval
from hittable.geometry.shapes.slabs import Interval
from hittable.kernel import Ray


class Cylinder(Frustum):
    """A solid cylinder, or an open tube.

    a, b: the middles of its two ends.
    radius: above 0.
    capped: whether the ends are closed. Only then is it a solid.

    On the side, u runs once round the axis and v from 0 at `a` to 1 at `b`. A cap has the uv of a `Disk`.
    When the axis is +Y, u runs as a `Sphere`'s does. The normal points away from the axis, also in an open tube.
    """

    radius: Annotated[float, POSITIVE] = 1.0
    capped: bool = True

    def _radii(self) -> tuple[float, float]:
        return self.radius, self.radius

    def _side_interval(self, ray: Ray) -> Interval:
        return cylinder_interval(self._segment.axis, self.radius, ray.origin - self.a, ray.direction)
