"""The CSG difference."""

from collections.abc import Iterator

from hittable.geometry.composite import LeavesOf
from hittable.geometry.csg.node import CSGNode
from hittable.geometry.hittable import Hittable
from hittable.geometry.intervals import Interior, Intervals, intersection_of
from hittable.geometry.transform import Matrix
from hittable.kernel import Vec3


class Difference(CSGNode):
    """The first operand without all the others: `a - b - c`. It keeps the first one's bounds.

    operands: one solid or more. Each face keeps its operand's material, so a hole is lined with that of its drill.
    material: for the operands that have none of their own.
    override: whether it replaces their own too.
    name: makes the whole one object.

    Without `material`, a subtracted operand that has none, and no vertex colours, takes the first operand's. If that
    has several, it takes that of its first shape or mesh, and of the first row or face there. Only if there is none
    does it take that of a group or instance around the difference.

    Faces within rounding of each other count as one, so a hole may end level with its plate. Where one face remains, it
    is that of an operand that was not subtracted. A chain is flat: `a - b - c` has three operands, unless `a - b` has a
    name or a material. A subtracted face keeps its uv, and its normal is reversed.
    """

    _is_associative = False
    _cut_count = 1

    def _combine(self, children: list[Intervals]) -> Intervals:
        first, *others = self._with_cut_materials(children)
        return intersection_of([first, *(other.complement() for other in others)])

    def _interior_at(self, point: Vec3) -> Interior | None:
        first, *others = self.operands
        interior = first._interior_at(point)
        return self._apply_material(interior) if interior and not any(cut._contains(point) for cut in others) else None

    def _parts(self, matrix: Matrix, leaves_of: LeavesOf) -> Iterator[tuple[Hittable, Matrix]]:
        yield self.operands[0], matrix
