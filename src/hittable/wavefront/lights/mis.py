"""Multiple importance sampling (MIS) of direct light, between sampling the lights and sampling the BSDF."""

import math
from typing import Any

from hittable.compiler.objects.methods import has
from hittable.kernel import Scatter, Vec3, clamp
from hittable.materials.estimation import LEAST_PDF, pdf_at
from hittable.wavefront.estimated_bsdf import roulette_number
from hittable.wavefront.materials import is_evaluated
from hittable.wavefront.path_state import Column


def mis_pdf(vertex: Any, scatter: Scatter) -> float:
    """Return the pdf of the direction that a vertex has sampled, or 0 if it is of a delta lobe."""
    if not is_evaluated(vertex.form):
        return 0.0
    if has(vertex.material, "evaluate"):
        return scatter.pdf
    return pdf_at(vertex.sample_bsdf, vertex.sampler.get_3d("bsdf"), scatter.direction)


BSDF_PDF = Column("bsdf_pdf", "f4", 0.0, lambda _, scatter: scatter.pdf)
"""The pdf of the path's direction, or 0 where no light sample could have found the same."""

PREVIOUS_NORMAL = Column("previous_normal", ("f4", 3), Vec3(0.0, 0.0, 0.0), lambda vertex, _: vertex.hit.normal)
"""The normal at the vertex that the path left, on which the light BVH's probabilities depend."""


def power_heuristic(pdf: float, other_pdf: float) -> float:
    """Return the MIS weight of a sample. A pdf of 0 marks a delta distribution, which the other strategy cannot hit."""
    ratio = other_pdf / pdf
    return 1.0 / (1.0 + ratio * ratio) if 0.0 < pdf < math.inf else 1.0


def bsdf_for_light(vertex: Any, direction: Vec3, light_pdf: float) -> Any:
    """Evaluate the BSDF for a light sample. Russian roulette skips most estimates that MIS will give little weight."""
    if has(vertex.material, "evaluate"):
        return vertex.evaluate_bsdf(direction)
    weight = power_heuristic(light_pdf, LEAST_PDF)
    survival = clamp(8.0 * weight**3, 0.02 * weight, 1.0)
    if roulette_number(vertex) >= survival:
        return Vec3(0.0, 0.0, 0.0), 0.0
    value, pdf = vertex.evaluate_bsdf(direction)
    return value * (1.0 / survival), pdf
