"""What groups, instances and combined solids share."""

import dataclasses
from typing import TypeVar

from hittable.geometry.hittable import Hittable
from hittable.geometry.passage import Interior, Passage
from hittable.kernel import Vec3
from hittable.kernel.hit import Hit

Found = TypeVar("Found", Hit, Interior)


class Composite(Hittable):
    """A hittable that is made of others. Its material goes to those that have none, or with `override` to all."""

    override: bool = False

    def _dressed(self, found: Found) -> Found:
        if self.material is not None and (self.override or found.material is None):
            return dataclasses.replace(found, material=self.material)
        return found

    def _dressed_passage(self, passage: Passage) -> Passage:
        return passage._replace(boundaries=[b._replace(hit=self._dressed(b.hit)) for b in passage.boundaries])

    def _interior_of_any(self, point: Vec3) -> Interior | None:
        """That of the first child that contains the point."""
        for child in self._children():
            if interior := child._interior_at(point):
                return self._dressed(interior)
        return None

    def _keyword_values(self) -> list[tuple[str, object]]:
        return [("material", self.material), ("override", self.override or None), ("name", self.name)]
