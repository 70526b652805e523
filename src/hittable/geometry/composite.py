"""What groups and instances share."""

import dataclasses

from hittable.geometry.hittable import Hittable
from hittable.kernel.hit import Hit


class Composite(Hittable):
    """A hittable that is made of others. Its material goes to those that have none, or with `override` to all."""

    override: bool = False

    def _dressed(self, hit: Hit) -> Hit:
        if self.material is not None and (self.override or hit.material is None):
            return dataclasses.replace(hit, material=self.material)
        return hit

    def _keyword_values(self) -> list[tuple[str, object]]:
        return [("material", self.material), ("override", self.override or None), ("name", self.name)]
