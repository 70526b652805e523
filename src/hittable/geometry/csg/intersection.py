"""The CSG intersection."""

from collections.abc import Iterator

from hittable.geometry.composite import LeavesOf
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
    """

    def _combine(self, children: list[Intervals]) -> Intervals:
        return intersection_of(children)

    def _interior_at(self, point: Vec3) -> Interior | None:
        first, *others = self.operands
        interior = first._interior_at(point)
        return self._apply_material(interior) if interior and all(other._contains(point) for other in others) else None

    def _parts(self, matrix: Matrix, leaves_of: LeavesOf) -> Iterator[tuple[Leaf, Matrix]]:
        yield Overlap([leaves_of(operand) for operand in self.operands]), matrix
