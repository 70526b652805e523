"""The CSG intersection."""

import sys
from collections.abc import Iterator

from hittable.geometry.composite import LeavesOf, inheriting
from hittable.geometry.csg.cut_materials import CutMaterials
from hittable.geometry.csg.node import CSGNode
from hittable.geometry.csg.overlap import Overlap
from hittable.geometry.intervals import Interior, Intervals, intersection_of
from hittable.geometry.support import Leaf
from hittable.geometry.transform import Matrix
from hittable.kernel import Vec3


class Intersection(CSGNode):
    """The solid that lies in every one of its operands: `a & b`.

    operands: one solid or more. Each face keeps its operand's material.
    material: for the operands that have none of their own.
    override: whether it replaces their own too.
    name: makes the whole one object.

    Without `material`, an operand that has none takes that of the first operand that has one, as in a `Difference`.
    """

    _cut_count = sys.maxsize

    def _combine(self, children: list[Intervals]) -> Intervals:
        return intersection_of(self._with_cut_materials(children))

    def _interior_at(self, point: Vec3) -> Interior | None:
        first, *others = self.operands
        interior = first._interior_at(point)
        if not (interior and all(other._contains(point) for other in others)):
            return None
        return self._apply_material(inheriting(interior, CutMaterials().of(self)[0]))

    def _parts(self, matrix: Matrix, leaves_of: LeavesOf) -> Iterator[tuple[Leaf, Matrix]]:
        yield Overlap([leaves_of(operand) for operand in self.operands]), matrix
