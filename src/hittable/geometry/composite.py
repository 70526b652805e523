"""What groups, instances and combined solids share."""

import dataclasses
from typing import TypeVar

from hittable.geometry.hittable import Hittable
from hittable.geometry.intervals import Interior, Intervals
from hittable.kernel import Vec3
from hittable.kernel.hit import Hit

Found = TypeVar("Found", Hit, Interior)


class Composite(Hittable):
    """A hittable that is made of others. Its material goes to those that have none, or with `override` to all."""

    override: bool = False

    def _apply_material(self, found: Found) -> Found:
        if self.material is not None and (self.override or found.material is None):
            return dataclasses.replace(found, material=self.material)
        return found

    def _apply_materials(self, intervals: Intervals) -> Intervals:
        return intervals._replace(
            boundaries=[b._replace(hit=self._apply_material(b.hit)) for b in intervals.boundaries]
        )

    def _interior_of_any(self, point: Vec3) -> Interior | None:
        """That of the first child that contains the point."""
        for child in self._children():
            if interior := child._interior_at(point):
                return self._apply_material(interior)
        return None

    def _keyword_values(self) -> list[tuple[str, object]]:
        return [("material", self.material), ("override", self.override or None), ("name", self.name)]
