"""The base of CSG unions, intersections and differences."""

from collections.abc import Sequence
from typing import ClassVar, Self

from hittable.errors import InvalidValueError
from hittable.fields.immutable import Immutable
from hittable.geometry.composite import Composite, inheriting
from hittable.geometry.csg.cut_materials import CutMaterials
from hittable.geometry.hittable import Hittable, checked_hittable
from hittable.geometry.intervals import Intervals
from hittable.kernel import Hit, Ray
from hittable.materials.material import Material


class CSGNode(Composite, Immutable):
    """A solid that a set operation makes from its operands."""

    operands: tuple[Hittable, ...]

    _may_be_empty: ClassVar[bool] = False
    _is_associative: ClassVar[bool] = True

    def __init__(
        self, *operands: Hittable, material: Material | None = None, override: bool = False, name: str | None = None
    ) -> None:
        owner = type(self).__name__
        if not operands and not self._may_be_empty:
            raise InvalidValueError(f"{owner}: needs at least one operand")
        for operand in operands:
            require_solid(owner, checked_hittable(owner, "each operand", operand))
        self.__dict__["operands"] = operands
        self._set_keywords(owner, material, override, name)

    @classmethod
    def _of_pair(cls, left: Hittable, right: Hittable) -> Self:
        """Builds the node for an operator. A chain stays flat, so that a long one cannot overflow the stack."""
        firsts, seconds = cls._flattened(left), cls._flattened(right) if cls._is_associative else None
        # The operands of a flattened node have been checked, and checking them at each link would take quadratic time.
        for operand, flattened in ((left, firsts), (right, seconds)):
            if flattened is None:
                require_solid(cls.__name__, operand)
        operands = (*((left,) if firsts is None else firsts), *((right,) if seconds is None else seconds))
        made = object.__new__(cls)
        made.__dict__.update(operands=operands, material=None, override=False, name=None)
        return made

    @classmethod
    def _flattened(cls, node: Hittable) -> tuple[Hittable, ...] | None:
        """Returns the operands of a node of this class without a name or a material, else None."""
        return node.operands if type(node) is cls and node.name is None and node.material is None else None

    def _hit(self, ray: Ray, t_min: float, t_max: float) -> Hit | None:
        require_solid(type(self).__name__, self, deep=True)  # a group in it may have changed
        # Starting at the origin whatever `t_min` is, every call sees the same crossings.
        boundaries = self._intervals(ray, min(t_min, 0.0)).boundaries
        return next((each.hit for each in boundaries if t_min < each.hit.t < t_max and not each.is_hole), None)

    def _with_cut_materials(self, operands: list[Intervals]) -> list[Intervals]:
        """Gives the operands' faces that have no material that of the solid which they cut."""
        if all(each.hit.material is not None for operand in operands for each in operand.boundaries):
            return operands
        return [
            operand._replace(boundaries=[x._replace(hit=inheriting(x.hit, material)) for x in operand.boundaries])
            for operand, material in zip(operands, CutMaterials().of(self), strict=True)
        ]

    def _children(self) -> Sequence[Hittable]:
        return self.operands


def require_solid(owner: str, hittable: Hittable, deep: bool = False) -> None:
    """Raises unless every shape and mesh in the hittable is a solid, naming the first that is not.

    Unless it is `deep`, it leaves nested CSG nodes to their own checks, or a long script would take quadratic time.
    """
    for node in hittable._with_descendants(not_within=() if deep else (CSGNode,)):
        if reason := node._solid_complaint():
            raise InvalidValueError(f"{owner}: operands must be solids, but {node._describe()} {reason}")
