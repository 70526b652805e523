"""All that is in any of some solids."""

from collections.abc import Iterator

from hittable.geometry.csg.node import CSGNode
from hittable.geometry.intervals import Interior, Intervals, union_of
from hittable.geometry.support import Leaf
from hittable.geometry.transform import Matrix
from hittable.kernel import Vec3
from hittable.kernel.ray import Ray


class Union(CSGNode):
    """The solid that fills all its operands: `a | b`. Unlike a group it has no faces inside, which shows in glass.

    operands: solids. Each face keeps its operand's material.
    material: for the operands that have none of their own.
    override: whether it replaces their own too.
    name: makes the whole one object.
    """

    _may_be_empty = True

    def _intervals(self, ray: Ray, start: float) -> Intervals:
        return self._apply_materials(union_of(self._operand_intervals(ray, start)))

    def _interior_at(self, point: Vec3) -> Interior | None:
        return self._interior_of_any(point)

    def _leaves(self, matrix: Matrix) -> Iterator[tuple[Leaf, Matrix]]:
        for operand in self.operands:
            yield from operand._leaves(matrix)
