"""The solids that a path is inside. Where they overlap, the one that it entered last fills the space."""

import math
from typing import Any, NamedTuple

from hittable.compiler.intrinsics.lanes import where
from hittable.kernel import Vec3
from hittable.wavefront.wave import MEDIUM_WORDS, MOST_MEDIA

Media = tuple[float, ...]
_EMPTY = (0.0,) * MEDIUM_WORDS


class Boundary(NamedTuple):
    """A hit on a solid's surface.

    outside_ior: what its material is told.
    eta: the index beyond over the index on the ray's side.
    absorption: on the way here.
    beyond: the media of a path that crosses.
    """

    outside_ior: float
    eta: float
    absorption: Vec3
    beyond: Media


def absorption_in(media: Media) -> Vec3:
    return Vec3(media[1], media[2], media[3])


def no_boundary(media: Media) -> Boundary:
    return Boundary(media[0] if media[0] > 0.0 else 1.0, 1.0, absorption_in(media), media)


def boundary(media: Media, ior: float, absorption: Vec3, front_face: bool) -> Boundary:
    around = no_boundary(media)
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
    outside = no_boundary(beyond).outside_ior if level == 0 else ior
    return Boundary(outside, outside / ior, around.absorption if media[0] > 0.0 else absorption, beyond)


def _is_same(layer: Media, ior: float, absorption: Vec3) -> Any:
    return layer[:-1] == (ior, *absorption)


def absorbed(light: Vec3, absorption: Vec3, distance: float) -> Vec3:
    """Beer's law."""
    if absorption.x + absorption.y + absorption.z > 0.0:
        x, y, z = absorption * -min(distance, 1e30)
        light = light * Vec3(math.exp(x), math.exp(y), math.exp(z))
    return light
