"""The checkerboard texture."""

import math
from typing import Annotated, Literal

from hittable.fields.kinds import KEYWORD_ONLY, POSITIVE, Color
from hittable.kernel import Hit, Vec3
from hittable.textures.texture import Texture

# Surfaces tend to lie at round numbers, where rounding would choose between two cells at random. So the cells begin
# this much of a cell early: too little to see, and more than a hit's error within a thousand cells of the origin.
_CELL_OFFSET = 0.00137


class Checker(Texture):
    """Cubes, or squares, of two colours in turn.

    even, odd: the colours; the cell that begins at the origin is even.
    scale: cells to a unit of length.
    space: "solid" fills the shape's own coordinates with cubes; "uv" lays squares on its texture coordinates.
    """

    even: Color = Vec3(0.8, 0.8, 0.8)
    odd: Color = Vec3(0.2, 0.2, 0.2)
    scale: Annotated[float, POSITIVE] = 1.0
    space: Annotated[Literal["solid", "uv"], KEYWORD_ONLY] = "solid"

    def value_at(self, hit: Hit) -> Vec3:
        if self.space == "uv":
            cells = [math.floor(t * self.scale) for t in hit.uv]
        else:
            cells = [math.floor(t * self.scale + _CELL_OFFSET) for t in hit.local_point]
        return self.odd if sum(cells) & 1 else self.even
