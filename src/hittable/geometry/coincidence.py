"""Chooses among faces that coincide, in plain Python."""

import math
from collections.abc import Sequence

from hittable.geometry.intervals import t_error_of
from hittable.kernel import Hit, Ray, dot

PARALLEL = 0.99
"""Faces coincide only if the cosine between them is over this. Others that are as close meet at an edge."""

OVERSHOOT = 2.0**-10
"""A search goes on behind its closest hit by this share of t, to notice a face that coincides with that."""

_MAGNITUDES = 64.0
"""A hit does not say how large its shape is, so that is taken to be this many times the hit's coordinates."""


def narrowed(t_max: float, t: float) -> float:
    """Returns where a search ends once it has a hit at `t`."""
    return min(t_max, t + abs(t) * OVERSHOOT)


def shown(ray: Ray, hits: Sequence[Hit]) -> Hit | None:
    """Returns the closest hit; of several that coincide, the last that faces the ray, or else the last."""
    if len(hits) < 2:
        return hits[0] if hits else None
    first = min(hits, key=lambda hit: hit.t)
    normal = first.geometric_normal
    end = first.t + t_error_of(ray, first.t, normal, _MAGNITUDES * math.hypot(*first.local_point))
    same = [hit for hit in hits if hit is first or (hit.t <= end and dot(hit.geometric_normal, normal) > PARALLEL)]
    return max(reversed(same), key=lambda hit: hit.front_face)
