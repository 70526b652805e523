"""The base of hittables that are made of others."""

import dataclasses
import functools
from collections.abc import Callable, Iterator
from typing import Any, ClassVar, TypeAlias, TypeVar

from hittable.fields.convert import argument
from hittable.fields.kinds import Kind
from hittable.fields.wording import call
from hittable.geometry.hittable import Hittable
from hittable.geometry.intervals import Interior, Intervals, union_of
from hittable.geometry.keywords import checked_material, checked_name
from hittable.geometry.nesting import MANY, check_expansion, recursing, repeated_in
from hittable.geometry.support import Leaf, LeafSet, Placed, split_by_boundedness
from hittable.geometry.transform import IDENTITY, Matrix
from hittable.kernel import Hit, Ray, Vec3
from hittable.materials.material import Material

Found = TypeVar("Found", Hit, Interior)
LeavesOf: TypeAlias = Callable[[Hittable], list[Placed]]
"""Gives the leaves of a hittable, in its own frame."""

_NESTED = "bounds: intersections and clipped hittables are"


class Composite(Hittable):
    """A hittable that is made of others. Unless a subclass says otherwise, it fills the union of its children.

    Its material goes to the children that have none, or with `override` to all.
    """

    override: bool = False

    _cut_count: ClassVar[int] = 0
    """How many of its first children are cut by the others."""

    def _set_keywords(self, owner: str, material: Any, override: Any, name: Any) -> None:
        self.__dict__.update(
            material=checked_material(owner, material),
            override=argument(owner, "override", Kind.BOOL, override),
            name=checked_name(owner, name),
        )

    def _apply_material(self, found: Found) -> Found:
        return inheriting(found, self.material, self.override)

    def _intervals(self, ray: Ray, start: float) -> Intervals:
        starts_inside, boundaries = self._combine([child._intervals(ray, start) for child in self._children()])
        return Intervals(starts_inside, [each._replace(hit=self._apply_material(each.hit)) for each in boundaries])

    def _combine(self, children: list[Intervals]) -> Intervals:
        """Applies the set operation to the children's intervals."""
        return union_of(children)

    def _interior_at(self, point: Vec3) -> Interior | None:
        for child in self._children():
            if interior := child._interior_at(point):
                return self._apply_material(interior)
        return None

    def _leaves(self, matrix: Matrix) -> Iterator[Placed]:
        with recursing(_NESTED, check_expansion(self)):
            yield from _leaves_under(self, matrix, {})

    def _bounding_leaves(self) -> list[Placed]:
        (repeated, depth), known = repeated_in(self), dict[int, list[Placed]]()
        with recursing(_NESTED, depth):
            for node in repeated:
                leaves = _leaves_under(node, IDENTITY, known)
                bounded, others = split_by_boundedness(leaves)
                known[id(node)] = [(LeafSet(bounded), IDENTITY), *others] if len(bounded) >= MANY else leaves
            return _leaves_under(self, IDENTITY, known)

    def _parts(self, matrix: Matrix, leaves_of: LeavesOf) -> Iterator[tuple[Hittable | Leaf, Matrix]]:
        """Yields the hittables or leaves that bound it, one level down, each with its object-to-world transform."""
        return ((child, matrix) for child in self._children())

    def _describe(self) -> str:
        return f"{call(type(self).__name__, self._keyword_values())} of {len(self._children()):,}"

    def _keyword_values(self) -> list[tuple[str, object]]:
        return [("material", self.material), ("override", self.override or None), ("name", self.name)]


def inheriting(found: Found, material: Material | None, override: bool = False) -> Found:
    """Returns a hit or an interior with a material, unless it has one and that is not to be overridden."""
    if material is not None and (override or found.material is None):
        return dataclasses.replace(found, material=material)
    return found


def _leaves_under(root: Hittable, matrix: Matrix, known: dict[int, list[Placed]]) -> list[Placed]:
    """Returns a hittable's leaves under a transform. `known` has those of some composites, in their own frames."""
    leaves_of = functools.partial(_leaves_under, matrix=IDENTITY, known=known)
    leaves: list[Placed] = []
    pending: list[tuple[Any, Matrix]] = [(root, matrix)]
    while pending:
        part, matrix = pending.pop()
        if id(part) in known:
            leaves += [(leaf, matrix @ inner) for leaf, inner in known[id(part)]]
        elif isinstance(part, Composite):
            pending += reversed(list(part._parts(matrix, leaves_of)))
        else:
            leaves.append((part, matrix))
    return leaves
