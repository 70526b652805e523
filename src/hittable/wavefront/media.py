"""Nested dielectrics: the absorbing solids that a path is inside. Where they overlap, the last one entered counts."""

import math
from typing import Any, NamedTuple

from hittable.compiler.intrinsics.lanes import where
from hittable.compiler.objects.methods import NUMBER, TRIPLE, has, invoke
from hittable.kernel import Hit, Scatter, Vec3, dot
from hittable.wavefront.path_state import Column

MOST_MEDIA = 4
MEDIUM_WORDS = 5

Media = tuple[float, ...]
"""For each medium, innermost first: its index, its absorption and how many solids of it the path is in. Then zeros."""

_EMPTY = (0.0,) * MEDIUM_WORDS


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


MEDIA = Column("media", ("f4", MEDIUM_WORDS * MOST_MEDIA), _EMPTY * MOST_MEDIA, _scattered, sparse_from=MEDIUM_WORDS)


def absorption_in(media: Media) -> Vec3:
    return Vec3(media[1], media[2], media[3])


def _no_boundary(media: Media) -> Boundary:
    return Boundary(media[0] if media[0] > 0.0 else 1.0, 1.0, absorption_in(media), media)


def boundary_of(material: Any, media: Media, front_face: bool) -> Boundary:
    around = _no_boundary(media)
    if not has(material, "interior"):
        return around
    ior, absorption = invoke(material, "interior", (NUMBER, TRIPLE))
    if ior <= 0.0:
        return around
    layers = [media[k : k + MEDIUM_WORDS] for k in range(0, len(media), MEDIUM_WORDS)] + [_EMPTY]
    matches = [_is_same(layer, ior, absorption) for layer in layers[:-1]]
    if front_face:
        again = (ior, *absorption, layers[0][-1] + 1.0, *media[MEDIUM_WORDS:])
        beyond = where(matches[0], again, (ior, *absorption, 1.0, *media[:-MEDIUM_WORDS]))
        return around._replace(eta=ior / around.outside_ior, beyond=beyond)
    # A solid that the path is not known to be in counts as the innermost: it may have several materials.
    level, count = 0, layers[0][-1]
    for k in reversed(range(MOST_MEDIA)):
        level, count = where(matches[k], (k, layers[k][-1]), (level, count))
    fewer = [(*layer[:-1], layer[-1] - (level == k)) for k, layer in enumerate(layers)]
    beyond = tuple(x for k in range(MOST_MEDIA) for x in where((k < level) | (count > 1.0), fewer[k], layers[k + 1]))
    outside = _no_boundary(beyond).outside_ior if level == 0 else ior
    return Boundary(outside, outside / ior, around.absorption if media[0] > 0.0 else absorption, beyond)


def _is_same(layer: Media, ior: float, absorption: Vec3) -> Any:
    return layer[:-1] == (ior, *absorption)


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
