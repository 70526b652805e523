"""Object instancing."""

import dataclasses
import math
from collections.abc import Iterator, Sequence
from typing import Any

from hittable.fields.cached_property import cached_property
from hittable.fields.immutable import Immutable
from hittable.fields.wording import call
from hittable.geometry.composite import Composite, LeavesOf
from hittable.geometry.hittable import Hittable, checked_hittable, is_traceable
from hittable.geometry.intervals import Interior, Intervals, t_error_of
from hittable.geometry.surface import normalized, unit_across
from hittable.geometry.transform import IDENTITY, Matrix, checked, describe, inverse
from hittable.kernel import Hit, Ray, Vec3, cross, dot
from hittable.materials.material import Material


class Instance(Composite, Immutable):
    """A hittable under a transform. However many instances it has, its geometry is stored once.

    child: what is placed.
    transform: an invertible affine matrix, from the child's coordinates to these; kept as a read-only 4x4.
    material: for the parts of the child that have none of their own.
    override: whether it replaces their own too.
    name: makes all that is in the instance one object.
    """

    child: Hittable
    transform: Matrix

    def __init__(
        self,
        child: Hittable,
        transform: Any = IDENTITY,
        material: Material | None = None,
        override: bool = False,
        *,
        name: str | None = None,
    ) -> None:
        child = checked_hittable("Instance", "child", child)
        self.__dict__.update(child=child, transform=checked("Instance", transform))
        self._set_keywords("Instance", material, override, name)

    def _instance(self, **arguments: Any) -> "Instance":
        """Folds the change into a copy, so that a chain of calls makes one instance."""
        if "transform" in arguments:
            # A named instance is an object that callers ask for by identity, so it has to stay in the tree.
            if self.name is not None:
                return Instance(self, **arguments)
            arguments["transform"] = checked("Instance", arguments["transform"]) @ self.transform
        kept = {name: getattr(self, name) for name in ("transform", "material", "override", "name")}
        return Instance(self.child, **(kept | arguments))

    @cached_property
    def _inverse(self) -> Matrix:
        return inverse(self.transform)

    def _hit(self, ray: Ray, t_min: float, t_max: float) -> Hit | None:
        local_ray = self._local_ray(ray)
        hit = self.child._hit(local_ray, t_min, t_max) if is_traceable(local_ray) else None
        return hit and self._to_parent(hit, ray)

    def _intervals(self, ray: Ray, start: float) -> Intervals:
        local_ray = self._local_ray(ray)
        if not is_traceable(local_ray):
            return Intervals(False, [])
        starts_inside, local_boundaries = self.child._intervals(local_ray, start)
        boundaries, magnitude = [], math.hypot(*self.transform[:3, 3])
        for local in local_boundaries:
            hit = self._to_parent(local.hit, ray)
            t_error = max(local.t_error, t_error_of(ray, hit.t, hit.geometric_normal, magnitude))
            boundaries.append(local._replace(hit=hit, t_error=t_error))
        return Intervals(starts_inside, boundaries)

    def _interior_at(self, point: Vec3) -> Interior | None:
        interior = self.child._interior_at(self._local_point(point))
        return interior and self._apply_material(interior)

    def _local_point(self, point: Vec3) -> Vec3:
        return _times(self._inverse[:3, :3], point - self.transform[:3, 3].tolist())

    def _local_ray(self, ray: Ray) -> Ray:
        # The direction is not normalised, so t means the same on both sides.
        return Ray(self._local_point(ray.origin), _times(self._inverse[:3, :3], ray.direction))

    def _to_parent(self, hit: Hit, ray: Ray) -> Hit:
        forward, backward = self.transform[:3, :3], self._inverse[:3, :3]
        normal = normalized(_times(backward.T, hit.normal))
        tangent = unit_across(normal, _times(forward, hit.tangent))
        bitangent = cross(normal, tangent)
        placed = dataclasses.replace(
            hit,
            point=ray.at(hit.t),
            normal=normal,
            geometric_normal=normalized(_times(backward.T, hit.geometric_normal)),
            tangent=tangent,
            bitangent=bitangent if dot(bitangent, _times(forward, hit.bitangent)) >= 0 else -bitangent,
        )
        return self._apply_material(placed)

    def _parts(self, matrix: Matrix, leaves_of: LeavesOf) -> Iterator[tuple[Hittable, Matrix]]:
        yield self.child, matrix @ self.transform

    def _children(self) -> Sequence[Hittable]:
        return (self.child,)

    def _placed_child(self) -> tuple[Hittable, Matrix]:
        return self.child, self.transform

    def _describe(self) -> str:
        return call(type(self).__name__, describe(self.transform) + self._keyword_values())


def _times(linear: Matrix, vector: Vec3) -> Vec3:
    return Vec3(*(dot(row, vector) for row in linear.tolist()))
