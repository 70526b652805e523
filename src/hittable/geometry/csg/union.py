"""All that is in any of some solids."""

from collections.abc import Iterator

from hittable.geometry.csg.combination import Combination
from hittable.geometry.passage import Interior, Passage, united
from hittable.geometry.reach import Leaf
from hittable.geometry.transform import Matrix
from hittable.kernel import Vec3
from hittable.kernel.ray import Ray


class Union(Combination):
    """The solid that fills all its operands: `a | b`. Unlike a group it has no faces inside, which shows in glass.

    operands: solids. Each face keeps its operand's material.
    material: for the operands that have none of their own.
    override: whether it replaces their own too.
    name: makes the whole one object.
    """

    _may_be_empty = True

    def _passage(self, ray: Ray, start: float) -> Passage:
        return self._dressed_passage(united(self._operand_passages(ray, start)))

    def _interior_at(self, point: Vec3) -> Interior | None:
        return self._interior_of_any(point)

    def _leaves(self, matrix: Matrix) -> Iterator[tuple[Leaf, Matrix]]:
        for operand in self.operands:
            yield from operand._leaves(matrix)
