"""Mitsuba's participating media. Their absorption is kept, but not their scattering."""

import numpy as np

from hittable.formats.mitsuba.node import Node
from hittable.formats.mitsuba.spectra import Rgb, color
from hittable.materials.dielectric import Dielectric
from hittable.materials.material import Material
from hittable.materials.principled import Principled


def with_medium(shape: Node, material: Material | None) -> Material | None:
    """Return the shape's material with the absorption of its interior medium added."""
    medium = shape.object("interior")
    if medium is None or medium.tag != "medium":
        return material
    if (material is None and shape.is_old) or (material is not None and material.opacity == 0.0):
        material = Dielectric(1.0)  # the surface only marks where the medium ends
        shape.warn("a medium without a surface becomes glass of index 1, which point lights do not shine through")
    if not isinstance(material, Dielectric | Principled):
        return material  # no light gets in
    absorption = _absorption(medium)
    return medium.element.call(material._replace, absorption=absorption)


def _absorption(medium: Node) -> Rgb:
    if medium.type != "homogeneous":
        medium.unsupported("is left clear", ("heterogeneous",), ("homogeneous",))
        return np.zeros(3)
    medium.ignore("sample_emitters", "has_spectral_extinction", "strategy", "medium_sampling_weight", "g")
    medium.objects("phase")
    if "material" in medium:
        medium.replaced("is left clear, since its named material is not known")
        return np.zeros(3)
    if "sigma_a" in medium or "sigma_s" in medium:
        absorbed, scattered = color(medium, "sigma_a", 0.0), color(medium, "sigma_s", 0.0)
    else:
        total, albedo = color(medium, "sigma_t", 1.0), color(medium, "albedo", 0.75)
        absorbed, scattered = total * (1.0 - albedo), total * albedo
    if scattered.any():
        medium.warn("the homogeneous medium only absorbs; its scattering is left out")
    return absorbed * medium.number("scale", medium.number("density_multiplier", 1.0))
