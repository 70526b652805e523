"""The base of hittables that are made of others."""

import dataclasses
from collections.abc import Iterator
from typing import Any, TypeVar

from hittable.fields.convert import argument
from hittable.fields.kinds import Kind
from hittable.fields.wording import call
from hittable.geometry.hittable import Hittable
from hittable.geometry.intervals import Interior, Intervals, union_of
from hittable.geometry.keywords import checked_material, checked_name
from hittable.geometry.nesting import check_expansion, recursing
from hittable.geometry.support import Leaf
from hittable.geometry.transform import Matrix
from hittable.kernel import Hit, Ray, Vec3

Found = TypeVar("Found", Hit, Interior)


class Composite(Hittable):
    """A hittable that is made of others. Unless a subclass says otherwise, it fills the union of its children.

    Its material goes to the children that have none, or with `override` to all.
    """

    override: bool = False

    def _set_keywords(self, owner: str, material: Any, override: Any, name: Any) -> None:
        self.__dict__.update(
            material=checked_material(owner, material),
            override=argument(owner, "override", Kind.BOOL, override),
            name=checked_name(owner, name),
        )

    def _apply_material(self, found: Found) -> Found:
        if self.material is not None and (self.override or found.material is None):
            return dataclasses.replace(found, material=self.material)
        return found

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

    def _leaves(self, matrix: Matrix) -> Iterator[tuple[Leaf, Matrix]]:
        pending: list[tuple[Any, Matrix]] = [(self, matrix)]
        with recursing("bounds: intersections and clipped hittables are", check_expansion(self)):
            while pending:
                part, matrix = pending.pop()
                if isinstance(part, Composite):
                    pending += reversed(list(part._parts(matrix)))
                else:
                    yield part, matrix

    def _parts(self, matrix: Matrix) -> Iterator[tuple[Hittable | Leaf, Matrix]]:
        """Yields the hittables or leaves that bound it, one level down, each with its object-to-world transform."""
        return ((child, matrix) for child in self._children())

    def _describe(self) -> str:
        return f"{call(type(self).__name__, self._keyword_values())} of {len(self._children()):,}"

    def _keyword_values(self) -> list[tuple[str, object]]:
        return [("material", self.material), ("override", self.override or None), ("name", self.name)]
