"""Multiple importance sampling (MIS) of direct light, between sampling the lights and sampling the BSDF."""

import math
from typing import Any

from hittable.compiler.objects.methods import has
from hittable.kernel import Scatter, Vec3
from hittable.materials.estimation import pdf_at
from hittable.wavefront.materials import is_evaluated
from hittable.wavefront.path_state import Column


def mis_pdf(vertex: Any, scatter: Scatter, estimates: bool) -> float:
    """Return the pdf of the direction that a vertex has sampled, or 0 if it is of a delta lobe.

    Unless the scene `estimates` BSDFs, one without `evaluate` takes no light samples, so its pdf counts as infinite.
    """
    if not is_evaluated(vertex.form):
        return 0.0
    if has(vertex.material, "evaluate"):
        return scatter.pdf
    pdf = pdf_at(vertex.sample_bsdf, vertex.sampler.get_3d("bsdf"), scatter.direction)
    return pdf if estimates or pdf == 0.0 else math.inf


def samples_lights(vertex: Any, estimates: bool) -> bool:
    """Return whether a vertex does next event estimation."""
    return is_evaluated(vertex.form) and (estimates or has(vertex.material, "evaluate"))


BSDF_PDF = Column("bsdf_pdf", "f4", 0.0, lambda _, scatter: scatter.pdf)
"""The pdf of the path's direction, or 0 where no light sample could have found the same."""

PREVIOUS_NORMAL = Column("previous_normal", ("f4", 3), Vec3(0.0, 0.0, 0.0), lambda x, _: x.item.light.normal)
PREVIOUS_GLOSS = Column("previous_gloss", ("f4", 3), Vec3(0.0, 0.0, 0.0), lambda x, _: x.item.light.gloss)
"""The `Receiver` at the vertex that the path left, on which the light BVH's probabilities depend."""


def power_heuristic(pdf: float, other_pdf: float) -> float:
    """Return the MIS weight of a sample. A pdf of 0 marks a delta distribution, which the other strategy cannot hit."""
    ratio = other_pdf / pdf
    return 1.0 / (1.0 + ratio * ratio) if 0.0 < pdf < math.inf else 1.0


def balance_heuristic(pdf: float, other_pdf: float) -> float:
    """Return the MIS weight for a light in the sky. It is quieter where both strategies do fairly well."""
    return 1.0 / (1.0 + other_pdf / pdf) if 0.0 < pdf < math.inf else 1.0
