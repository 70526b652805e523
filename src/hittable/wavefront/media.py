"""Nested dielectrics: the absorbing solids that a path is inside. Where they overlap, the smallest counts."""

import math
from typing import Any, NamedTuple

from hittable.compiler.intrinsics.lanes import where
from hittable.compiler.objects.methods import NUMBER, TRIPLE, has, invoke
from hittable.kernel import Hit, Scatter, Vec3, dot
from hittable.wavefront.path_state import Column

MOST_MEDIA = 4
MEDIUM_WORDS = 6

Medium = tuple[float, float, float, float]
"""An index of refraction, which is 0 for no medium, and an absorption.

One that scatters has minus its number among the scene's volumes in place of the red absorption, and then zeros.
"""

Media = tuple[float, ...]
"""For each `Medium`, innermost first: itself, its solid's size and how many of its solids a path is in. Then zeros."""

_EMPTY = (0.0,) * MEDIUM_WORDS
_SIZE = 4
_LEVELS = tuple(range(MOST_MEDIA))
NO_MEDIUM: Medium = (0.0, 0.0, 0.0, 0.0)
AIR: Media = _EMPTY * MOST_MEDIA


class Boundary(NamedTuple):
    """The media on the two sides of a hit.

    outside_ior: what its material is told.
    eta: the index beyond over the index on the ray's side.
    absorption: that of the medium which the ray came through.
    beyond: the media of a path that is transmitted.
    """

    outside_ior: float
    eta: float
    absorption: Vec3
    beyond: Media


def transmits(hit: Hit, direction: Vec3) -> bool:
    return dot(direction, hit.normal) < 0.0


def _scattered(vertex: Any, scatter: Scatter) -> Any:
    return where(transmits(vertex.hit, scatter.direction), vertex.boundary.beyond, vertex.path.media)


MEDIA = Column("media", ("f4", len(AIR)), AIR, _scattered, sparse_from=(0, MEDIUM_WORDS))


def absorption_in(media: Media) -> Vec3:
    return Vec3(media[1], media[2], media[3])


def medium_number(media: Media) -> Any:
    """Return the number of a path's innermost medium if that scatters, -1 if it is clear, and 0 outside all solids."""
    return where(media[0] > 0.0, where(media[1] < 0.0, -media[1], -1.0), 0.0)


def _index_in(media: Media) -> float:
    return media[0] if media[0] > 0.0 else 1.0


def medium_of(material: Any) -> Medium:
    if not has(material, "interior"):
        return NO_MEDIUM
    ior, absorption = invoke(material, "interior", (NUMBER, TRIPLE))
    return ior, absorption.x, absorption.y, absorption.z


def boundary_of(material: Any, media: Media, front_face: bool, size: float | None = None) -> Boundary:
    """Return the boundary at a material's surface. Without its solid's `size`, that solid counts as the smallest."""
    around, medium = Boundary(_index_in(media), 1.0, absorption_in(media), media), medium_of(material)
    ior = medium[0]
    if ior <= 0.0:
        return around
    if front_face:
        outside = around.outside_ior if _level_for(media, medium, size) == 0 else ior
        return Boundary(outside, ior / outside, around.absorption, entered(media, medium, size))
    beyond = left(media, medium)
    outside = _index_in(beyond) if _level_of(media, medium) == 0 else ior
    return Boundary(outside, outside / ior, around.absorption if media[0] > 0.0 else absorption_in(medium), beyond)


def boundary_between(material: Any, media: Media, beyond: Media, front_face: bool) -> Boundary:
    """Return the boundary at a surface that coincides with those of other solids, given the media past them all."""
    near, far, ior = _index_in(media), _index_in(beyond), medium_of(material)[0]
    if ior <= 0.0:
        return Boundary(near, 1.0, absorption_in(media), beyond)
    return Boundary(ior * (near / far if front_face else far / near), far / near, absorption_in(media), beyond)


def entered(media: Media, medium: Medium, size: float | None = None) -> Media:
    """Return the media of a path that goes into a solid. It shares the place of a neighbour of the same medium."""
    layers, level, new = _layers(media), _level_for(media, medium, size), (*medium, 0.0 if size is None else size, 1.0)
    is_inner = [(level == k + 1) & _holds(layers[k], medium) for k in range(MOST_MEDIA)]
    joins = [is_inner[k] | (level == k) & _holds(layers[k], medium) & (k == 0 or not is_inner[k - 1]) for k in _LEVELS]
    joined = [
        where(joins[k], (*medium, max(layers[k][_SIZE], new[_SIZE]), layers[k][-1] + 1.0), layers[k]) for k in _LEVELS
    ]
    moved = [where(k < level, layers[k], where(k == level, new, layers[k - 1])) for k in _LEVELS]
    return tuple(x for k in _LEVELS for x in where(any(joins), joined[k], moved[k]))


def left(media: Media, medium: Medium) -> Media:
    """Return the media of a path that comes out of a solid."""
    layers, level = _layers(media), _level_of(media, medium)
    is_last = any((level == k) & (layers[k][-1] <= 1.0) for k in _LEVELS)
    fewer = [(*layers[k][:-1], layers[k][-1] - (level == k)) for k in _LEVELS]
    return tuple(x for k in _LEVELS for x in where(is_last & (k >= level), layers[k + 1], fewer[k]))


def is_in(media: Media, medium: Medium) -> Any:
    return any(_holds(layer, medium) for layer in _layers(media)[:-1])


def _layers(media: Media) -> list[Media]:
    return [media[k : k + MEDIUM_WORDS] for k in range(0, len(media), MEDIUM_WORDS)] + [_EMPTY]


def _holds(layer: Media, medium: Medium) -> Any:
    return layer[:_SIZE] == medium


def _level_of(media: Media, medium: Medium) -> Any:
    """Return a medium's place. A solid that the path is not known to be in may have several materials, so is first."""
    layers, level = _layers(media), 0
    for k in reversed(_LEVELS):
        level = where(_holds(layers[k], medium), k, level)
    return level


def _level_for(media: Media, medium: Medium, size: float | None) -> Any:
    """Return the place that a solid takes: after the smaller ones, and those of its size that have a greater medium."""
    if size is None:
        return 0
    layers, level = _layers(media), 0
    for k in range(MOST_MEDIA - 1):
        wins_tie = False
        for theirs, ours in reversed(list(zip(layers[k][:_SIZE], medium, strict=True))):
            wins_tie = (theirs > ours) | (theirs == ours) & wins_tie
        is_before = (layers[k][_SIZE] < size) | (layers[k][_SIZE] == size) & wins_tie
        level = where((layers[k][0] > 0.0) & is_before, k + 1, level)
    return level


def leaving(light: Vec3, media: Media, boundary: Boundary, is_transmitted: bool, distance: float) -> Vec3:
    """Return what is left of a light sample that lies `distance` away, on either side of a boundary."""
    light = absorbed(light, absorption_in(where(is_transmitted, boundary.beyond, media)), distance)
    return light * where(is_transmitted, 1.0 / (boundary.eta * boundary.eta), 1.0)  # type: ignore[no-any-return]


def absorbed(light: Vec3, absorption: Vec3, distance: float) -> Vec3:
    """Attenuate light by Beer's law."""
    if absorption.x + absorption.y + absorption.z > 0.0:
        x, y, z = absorption * -min(distance, 1e30)
        light = light * Vec3(math.exp(x), math.exp(y), math.exp(z))
    return light
