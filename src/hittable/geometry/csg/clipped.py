"""A hittable that is clipped by planes."""

import dataclasses
import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from hittable.errors import InvalidValueError
from hittable.fields.convert import argument
from hittable.fields.immutable import Immutable
from hittable.fields.kinds import Kind
from hittable.fields.wording import call
from hittable.geometry.composite import Composite, LeavesOf
from hittable.geometry.csg.overlap import Overlap, placed_half_spaces
from hittable.geometry.csg.polyhedron import HalfSpaces
from hittable.geometry.hittable import Hittable
from hittable.geometry.instance import Instance
from hittable.geometry.intervals import Boundary, Interior, Intervals, intersection_of, t_error_of
from hittable.geometry.support import Leaf, split_by_boundedness
from hittable.geometry.surface import normalized, surface_hit
from hittable.geometry.transform import IDENTITY, Matrix, inverse
from hittable.kernel import Hit, Ray, Vec3, dot


class ClippingPlane(NamedTuple):
    """A plane that removes the side to which its unit `normal` points."""

    point: Vec3
    normal: Vec3

    def keeps(self, point: Vec3) -> bool:
        return dot(point - self.point, self.normal) <= 0


class _Cut(NamedTuple):
    """Where a ray meets a plane. `behind` is a rounding error away from `t`, on the side that is kept."""

    t: float
    behind: float
    t_error: float = 0.0
    normal: Vec3 = Vec3(0.0, 0.0, 0.0)


class Clipped(Composite, Immutable):
    """A hittable without what is in front of any of some planes. A chain of `clipped` calls makes one of these.

    Where a plane is inside a solid member it is a cap, which belongs to that member.
    """

    child: Hittable
    planes: tuple[ClippingPlane, ...]

    def __init__(self, child: Hittable, point: Any, normal: Any) -> None:
        point = argument("clipped", "point", Kind.POINT, point)
        normal = argument("clipped", "normal", Kind.VECTOR, normal)
        if not any(normal):
            raise InvalidValueError("clipped: normal must not be zero")
        child, earlier = (child.child, child.planes) if isinstance(child, Clipped) else (child, ())
        self.__dict__.update(child=child, planes=(*earlier, ClippingPlane(point, normalized(normal))))

    def _hit(self, ray: Ray, t_min: float, t_max: float) -> Hit | None:
        if (span := self._span(ray)) is None:
            return None
        entering, leaving = span

        def cap(cut: _Cut) -> Hit | None:
            interior = self.child._interior_at(ray.at(cut.behind)) if t_min < cut.t < t_max else None
            return _cap(ray, cut, interior) if interior else None

        # A face that lies in a plane gives way to the cap, so that the ray crosses there once.
        low, high = max(t_min, entering.behind), min(t_max, leaving.behind)
        return cap(entering) or (self.child._hit(ray, low, high) if low < high else None) or cap(leaving)

    def _intervals(self, ray: Ray, start: float) -> Intervals:
        span = self._span(ray)
        if span is None or span[1].t <= start:
            return Intervals(False, [])
        whole, caps = self.child._intervals(ray, start), []
        for cut in (cut for cut in span if start < cut.t < math.inf):
            interior = self.child._interior_at(ray.at(cut.behind))
            if interior is None:
                # The cut should then make no face; if rounding has it otherwise, the nearest face lends its material.
                if not whole.boundaries:
                    return Intervals(False, [])
                near = min((boundary.hit for boundary in whole.boundaries), key=lambda hit: abs(hit.t - cut.t))
                interior = Interior(near.shape, near.material, near.primitive, near.local_point)
            caps.append(Boundary(_cap(ray, cut, interior), cut.t_error))
        return intersection_of([Intervals(span[0].t <= start, caps), whole]) if caps else whole

    def _interior_at(self, point: Vec3) -> Interior | None:
        return self.child._interior_at(point) if all(plane.keeps(point) for plane in self.planes) else None

    def _span(self, ray: Ray) -> tuple[_Cut, _Cut] | None:
        """Returns where a ray enters and leaves the space that the planes keep, or None if it misses that."""
        entering, leaving = _Cut(-math.inf, -math.inf), _Cut(math.inf, math.inf)
        for plane in reversed(self.planes):  # of planes that coincide, the last makes the cap
            approach = dot(ray.direction, plane.normal)
            t = dot(plane.point - ray.origin, plane.normal) / approach if approach else math.inf
            if not math.isfinite(t):
                if not plane.keeps(ray.origin):
                    return None
            elif t > entering.behind if approach < 0 else t < leaving.behind:
                t_error = t_error_of(ray, t, plane.normal, math.hypot(*plane.point))
                cut = _Cut(t, t - math.copysign(t_error, approach), t_error, plane.normal)
                entering, leaving = (cut, leaving) if approach < 0 else (entering, cut)
        return (entering, leaving) if entering.behind <= leaving.t and entering.t <= leaving.behind else None

    def _half_spaces(self) -> HalfSpaces:
        return np.array([(*normal, -dot(normal, point)) for point, normal in self.planes])

    def _parts(self, matrix: Matrix, leaves_of: LeavesOf) -> Iterator[tuple[Leaf, Matrix]]:
        # Calls with transforms between them are one chain too, whose planes all go to the innermost one's frame.
        node, to_outer, found = self, IDENTITY, [self._half_spaces()]
        while isinstance(inner := node.child, Instance) and isinstance(inner.child, Clipped):
            node, to_outer = inner.child, to_outer @ inner.transform
            found.append(placed_half_spaces(node._half_spaces(), inverse(to_outer)))
        kept, matrix = placed_half_spaces(np.vstack(found), to_outer), matrix @ to_outer
        bounded, unbounded = split_by_boundedness(leaves_of(node.child))
        # Those that are unbounded stay apart from the rest, which a camera can then frame.
        for part in (*([placed] for placed in unbounded), bounded):
            yield Overlap([part], kept), matrix

    def _children(self) -> Sequence[Hittable]:
        return (self.child,)

    def _placed_child(self) -> tuple[Hittable, Matrix]:
        return self.child, IDENTITY

    def _describe(self) -> str:
        values = self.planes[0]._asdict() if len(self.planes) == 1 else {"planes": len(self.planes)}
        return call(type(self).__name__, list(values.items()))


def _cap(ray: Ray, cut: _Cut, interior: Interior) -> Hit:
    owner = {"shape": interior.shape, "material": interior.material, "primitive": interior.primitive}
    hit = surface_hit(ray, cut.t, cut.normal, uv=(0.0, 0.0), uv2=(0.0, 0.0), **owner)
    return dataclasses.replace(hit, local_point=interior.local_point)
