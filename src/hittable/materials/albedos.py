"""The directional albedos of rough layers, read from tables that are compiled in."""

import math
from typing import NamedTuple

from hittable.kernel import clamp, lerp
from hittable.materials.albedo_tables import FULL, HIGHEST_CONTRAST, TERMS, coat_table, gloss_table, sheen_table, slant
from hittable.materials.microfacet import polynomial


class Coat(NamedTuple):
    """The transmittance of a clear coat over a diffuse surface.

    terms: of a polynomial for the share of light that crosses it when it is rough.
    smooth_escape, rough_escape: eta^2 x the share of the diffuse light beneath that it does not send back.
    """

    terms: tuple[float, ...]
    smooth_escape: float
    rough_escape: float

    def transmittance(self, cosine: float) -> float:
        return clamp(polynomial(self.terms, slant(cosine)))


def coat_of(distribution: str, ior: float, roughness: float) -> Coat:
    table = coat_table(distribution)
    row, down = cell(math.sqrt((ior - 1.0) / (ior + 1.0) / HIGHEST_CONTRAST), table.shape[0])
    column, across = cell(roughness, table.shape[1])
    values = [
        _blend([table[i, j, k] for i in (row, row + 1) for j in (column, column + 1)], down, across)
        for k in tuple(range(TERMS + 2))
    ]
    return Coat(tuple(values[:TERMS]), values[-2], values[-1])


def gloss_albedo(roughness: float, cosine: float) -> tuple[float, float]:
    """Returns (a, b) such that GGX with Schlick's Fresnel reflects a x F0 + b x F90."""
    table = gloss_table()
    row, down = cell(roughness, table.shape[0])
    column, across = cell(math.sqrt(cosine), table.shape[1] - 1)
    words = [table[i, j] for i in (row, row + 1) for j in (column, column + 1)]
    a, b = _blend([w >> 16 for w in words], down, across), _blend([w & FULL for w in words], down, across)
    return a * (1.0 / FULL), b * (1.0 / FULL)


def mean_gloss_albedo(roughness: float) -> tuple[float, float]:
    """Returns the cosine-weighted mean of `gloss_albedo` over the hemisphere."""
    table = gloss_table()
    row, down = cell(roughness, table.shape[0])
    first, second = table[row, table.shape[1] - 1], table[row + 1, table.shape[1] - 1]
    a, b = lerp(first >> 16, second >> 16, down), lerp(first & FULL, second & FULL, down)
    return a * (1.0 / FULL), b * (1.0 / FULL)


def sheen_albedo(roughness: float, cosine: float) -> float:
    """Returns the directional albedo of white sheen; at grazing angles it is more than 1."""
    table = sheen_table()
    row, down = cell(roughness, table.shape[0])
    column, across = cell(math.sqrt(cosine), table.shape[1])
    return _blend([table[i, j] for i in (row, row + 1) for j in (column, column + 1)], down, across)


def cell(t: float, count: int) -> tuple[int, float]:
    position = clamp(t) * (count - 1)
    first = min(int(position), count - 2)
    return first, position - first


def _blend(corners: list[float], down: float, across: float) -> float:
    return lerp(lerp(corners[0], corners[1], across), lerp(corners[2], corners[3], across), down)
