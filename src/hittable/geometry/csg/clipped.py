"""A hittable that is clipped by a plane."""

import dataclasses
import math
from collections.abc import Iterator, Sequence
from typing import Any

from hittable.errors import InvalidValueError
from hittable.fields.convert import argument
from hittable.fields.immutable import Immutable
from hittable.fields.kinds import Kind
from hittable.fields.wording import call
from hittable.geometry.composite import Composite
from hittable.geometry.csg.overlap import Overlap
from hittable.geometry.hittable import Hittable
from hittable.geometry.intervals import Boundary, Interior, Intervals, intersection_of, t_error_of
from hittable.geometry.shapes.plane import Plane
from hittable.geometry.support import Leaf
from hittable.geometry.surface import normalized, surface_hit
from hittable.geometry.transform import IDENTITY, Matrix
from hittable.kernel import Hit, Ray, Vec3, dot


class Clipped(Composite, Immutable):
    """A hittable without the side of a plane that the unit `normal` points to.

    Where the plane is inside a solid member it is a cap, which belongs to that member.
    """

    child: Hittable
    point: Vec3
    normal: Vec3

    def __init__(self, child: Hittable, point: Any, normal: Any) -> None:
        point = argument("clipped", "point", Kind.POINT, point)
        normal = argument("clipped", "normal", Kind.VECTOR, normal)
        if not any(normal):
            raise InvalidValueError("clipped: normal must not be zero")
        self.__dict__.update(child=child, point=point, normal=normalized(normal))

    def _hit(self, ray: Ray, t_min: float, t_max: float) -> Hit | None:
        t, t_error = self._cut(ray)
        if not math.isfinite(t):
            return self.child._hit(ray, t_min, t_max) if self._keeps(ray.origin) else None
        # A face that lies in the plane gives way to the cap, so that the ray crosses there once.
        arriving = dot(ray.direction, self.normal) < 0
        low, high = (max(t_min, t + t_error), t_max) if arriving else (t_min, min(t_max, t - t_error))
        hit = self.child._hit(ray, low, high) if low < high else None
        if t_min < t < t_max and (arriving or hit is None) and (interior := self._behind_cut(ray, t, t_error)):
            return self._cap(ray, t, interior)
        return hit

    def _intervals(self, ray: Ray, start: float) -> Intervals:
        whole = self.child._intervals(ray, start)
        t, t_error = self._cut(ray)
        arriving = dot(ray.direction, self.normal) < 0
        if not start < t < math.inf:
            return whole if (arriving if math.isfinite(t) else self._keeps(ray.origin)) else Intervals(False, [])
        interior = self._behind_cut(ray, t, t_error)
        if interior is None:
            # The cut should then make no face; should rounding have it otherwise, the nearest face lends its material.
            if not whole.boundaries:
                return Intervals(False, [])
            near = min((boundary.hit for boundary in whole.boundaries), key=lambda hit: abs(hit.t - t))
            interior = Interior(near.shape, near.material, near.primitive, near.local_point)
        return intersection_of([Intervals(not arriving, [Boundary(self._cap(ray, t, interior), t_error)]), whole])

    def _interior_at(self, point: Vec3) -> Interior | None:
        return self.child._interior_at(point) if self._keeps(point) else None

    def _keeps(self, point: Vec3) -> bool:
        return dot(point - self.point, self.normal) <= 0

    def _cut(self, ray: Ray) -> tuple[float, float]:
        """The t at which the ray meets the plane, infinite if it never does, and the rounding error in that."""
        approach = dot(ray.direction, self.normal)
        t = dot(self.point - ray.origin, self.normal) / approach if approach else math.inf
        return t, t_error_of(ray, t, self.normal, math.hypot(*self.point))

    def _behind_cut(self, ray: Ray, t: float, t_error: float) -> Interior | None:
        return self.child._interior_at(ray.at(t - math.copysign(t_error, dot(ray.direction, self.normal))))

    def _cap(self, ray: Ray, t: float, interior: Interior) -> Hit:
        owner = {"shape": interior.shape, "material": interior.material, "primitive": interior.primitive}
        hit = surface_hit(ray, t, self.normal, uv=(0.0, 0.0), uv2=(0.0, 0.0), **owner)
        return dataclasses.replace(hit, local_point=interior.local_point)

    def _parts(self, matrix: Matrix) -> Iterator[tuple[Leaf, Matrix]]:
        kept = [(Plane(self.point, self.normal), IDENTITY)]
        bounded = []
        for leaf, transform in self.child._leaves(IDENTITY):
            low, high = leaf.bounds()
            if all(map(math.isfinite, high - low)):
                bounded.append((leaf, transform))
            else:  # apart from the rest, which a camera can then frame
                yield Overlap([[(leaf, transform)], kept]), matrix
        yield Overlap([bounded, kept]), matrix

    def _children(self) -> Sequence[Hittable]:
        return (self.child,)

    def _describe(self) -> str:
        return call(type(self).__name__, [("point", self.point), ("normal", self.normal)])
