"""The integrator of the albedo pass."""

import math

from hittable.compiler.objects.methods import TRIPLE, has, invoke
from hittable.integrators.wavefront_integrator import WavefrontIntegrator
from hittable.kernel import Vec3
from hittable.runtime.program import Stages
from hittable.wavefront.vertex import Vertex


class AlbedoIntegrator(WavefrontIntegrator):
    """Shows the albedo at the first hit, and black where there is none."""

    is_blurred = sees_volumes = False

    def miss_stages(self) -> Stages:
        return []

    def hit_stages(self) -> Stages:
        return self.shading(_show_albedo)

    def largest_sample(self) -> float:
        return math.inf


def albedo_at(vertex: Vertex) -> Vec3:
    """Return the material's own albedo, or else the weight of one BSDF sample, whose mean that is."""
    if has(vertex.material, "albedo_at"):
        return invoke(vertex.material, "albedo_at", TRIPLE, vertex.ray, vertex.hit)  # type: ignore[no-any-return]
    return vertex.sample_bsdf(vertex.sampler.get_3d("bsdf")).attenuation


def _show_albedo(vertex: Vertex) -> None:
    if not vertex.is_black:
        albedo = albedo_at(vertex)
        if vertex.check_finite(albedo):
            vertex.add_radiance(albedo)
