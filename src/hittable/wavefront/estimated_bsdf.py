"""What a vertex estimates from `scatter` for a material without `evaluate`, and the numbers that it draws to do so."""

import math
from typing import Any

from hittable.compiler.intrinsics.lanes import i32, u32, where
from hittable.kernel import Scatter, Vec3
from hittable.materials.estimation import estimate_bsdf
from hittable.materials.lobes import BLACK, UP
from hittable.sampling import sobol
from hittable.wavefront import media
from hittable.wavefront.materials import is_evaluated

NO_BRANCH = Scatter(UP, BLACK)
_KEYS = 0x3C6EF372, 0x510E527F
"""These make keys that no dimension of the vertex has, so that an integrator need not declare any for this."""

_BSDF_POINTS, _LOBE_POINTS = 4, 16
"""How many points each sample takes where there are no random numbers. Each is a power of two."""


def estimated_bsdf(vertex: Any, direction: Vec3, is_random: bool) -> tuple[Vec3, float]:
    """Return the BSDF times the cosine, and the pdf. Unless it `is_random`, every pixel draws the same numbers."""
    if not is_evaluated(vertex.form):
        return BLACK, 0.0
    value, pdf, count = BLACK, 0.0, 1 if is_random else _BSDF_POINTS
    for k in range(1 if is_random else i32(count)):
        key, order = (vertex.path.key, vertex.path.order) if is_random else (u32(0), _order(vertex, k, count))
        u, shift = [sobol.sample_3d(key ^ u32(own), order, 0) for own in _KEYS]
        term, pdf = estimate_bsdf(vertex.sample_bsdf, vertex.hit.normal, direction, u, shift)
        value += term * (1.0 / count)
    if vertex.boundary is not None and media.transmits(vertex.hit, direction):
        value *= vertex.boundary.eta**2  # which the shadow ray divides by, though `scatter`'s own eta is what counts
    return value, pdf


def estimated_lobes(vertex: Any) -> tuple[Vec3, tuple[Scatter, Scatter]]:
    """Return the albedo, and the reflected and the transmitted delta lobe. Every pixel draws the same numbers."""
    albedo, branches = BLACK, (NO_BRANCH, NO_BRANCH)
    for k in range(i32(_LOBE_POINTS)):
        u = sobol.sample_3d(u32(_KEYS[0]), _order(vertex, k, _LOBE_POINTS), 0)
        scatter = vertex.sample_bsdf(u)
        weight = scatter.attenuation * (1.0 / _LOBE_POINTS)
        albedo += weight
        if max(weight) > 0.0 and vertex.is_specular(scatter, u):
            grown = [Scatter(scatter.direction, x.attenuation + weight, 0.0, scatter.eta) for x in branches]
            transmits = media.transmits(vertex.hit, scatter.direction)
            branches = where(transmits, (branches[0], grown[1]), (grown[0], branches[1]))
    return albedo, branches


def _order(vertex: Any, k: int, count: int) -> Any:
    """Return the place in the sequence of a sample's point number k, when each sample takes `count` points."""
    return vertex.path.order >> round(math.log2(count)) | sobol.order_of(k)
