"""Multiple importance sampling (MIS) of direct light, between sampling the lights and sampling the BSDF.

Estimating a BSDF from `scatter` is so costly that wide lights are left wholly to BSDF sampling. The pdf of such a BSDF
is negated here, so that the weights at both ends of a ray know of it.
"""

import math
from typing import Any

from hittable.compiler.intrinsics.lanes import where
from hittable.compiler.objects.methods import has
from hittable.kernel import Scatter, Vec3
from hittable.materials.estimation import pdf_at
from hittable.wavefront.materials import is_evaluated
from hittable.wavefront.path_state import Column

_LEAST_LIGHT_PDF = 64.0
"""Below this pdf, an estimated BSDF takes no light samples. About here, both strategies reach an error equally soon."""


def mis_pdf(vertex: Any, scatter: Scatter) -> float:
    """Return the pdf of the direction that a vertex has sampled, or 0 if it is of a delta lobe."""
    if not is_evaluated(vertex.form):
        return 0.0
    if has(vertex.material, "evaluate"):
        return scatter.pdf
    return -pdf_at(vertex.sample_bsdf, vertex.sampler.get_3d("bsdf"), scatter.direction)


BSDF_PDF = Column("bsdf_pdf", "f4", 0.0, lambda _, scatter: scatter.pdf)
"""The pdf of the path's direction, or 0 where no light sample could have found the same."""

PREVIOUS_NORMAL = Column("previous_normal", ("f4", 3), Vec3(0.0, 0.0, 0.0), lambda vertex, _: vertex.hit.normal)
"""The normal at the vertex that the path left, on which the light BVH's probabilities depend."""


def power_heuristic(pdf: float, other_pdf: float) -> float:
    """Return the MIS weight of a sample. A pdf of 0 marks a delta distribution, which the other strategy cannot hit."""
    ratio = other_pdf / pdf
    is_wide = (ratio < 0.0) & (max(pdf, other_pdf) < _LEAST_LIGHT_PDF)
    weight = where(is_wide, where(pdf < 0.0, 1.0, 0.0), 1.0 / (1.0 + ratio * ratio))
    return weight if 0.0 < abs(pdf) < math.inf else 1.0


def bsdf_for_light(vertex: Any, direction: Vec3, light_pdf: float) -> Any:
    """Return the BSDF times the cosine, and the pdf, for a light sample."""
    if has(vertex.material, "evaluate"):
        return vertex.evaluate_bsdf(direction)
    if 0.0 < light_pdf < _LEAST_LIGHT_PDF:
        return Vec3(0.0, 0.0, 0.0), 0.0
    value, pdf = vertex.evaluate_bsdf(direction)
    return value, -pdf
