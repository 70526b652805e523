"""The albedo and normal images that guide the denoiser. They follow specular bounces, so reflections stay sharp."""

from hittable.compiler.objects.methods import TRIPLE, has, invoke
from hittable.integrators.albedo import AlbedoIntegrator, albedo_at
from hittable.integrators.wavefront_integrator import WavefrontIntegrator
from hittable.kernel import Vec3, clamp, unit
from hittable.runtime.program import Stages
from hittable.wavefront.materials import is_emissive, is_evaluated
from hittable.wavefront.vertex import Vertex

_MOST_BOUNCES = 4


class AlbedoGuide(WavefrontIntegrator):
    """Shows the albedo plus the emission, or the background, no brighter than 1."""

    def hit_stages(self) -> Stages:
        return self.shading(_show_albedo)

    def largest_sample(self) -> float:
        return 1.0


class NormalGuide(AlbedoIntegrator):
    """Shows the shading normal, and zero where there is none, as in a volume."""

    is_blurred = sees_volumes = True

    def hit_stages(self) -> Stages:
        return self.shading(_show_normal)


def _show_albedo(vertex: Vertex) -> None:
    if not vertex.is_black and not _bounces(vertex):
        albedo = albedo_at(vertex)
        if is_emissive(vertex.form):
            albedo = clamp(albedo + invoke(vertex.material, "emitted", TRIPLE, vertex.ray, vertex.hit))
        if vertex.check_finite(albedo):
            vertex.add_radiance(vertex.path.throughput * albedo)


def _show_normal(vertex: Vertex) -> None:
    if not vertex.is_black and not _bounces(vertex):
        vertex.add_radiance(vertex.hit.normal)


def _bounces(vertex: Vertex) -> bool:
    """Continue the path if its BSDF is specular, which shows in a direction that owes nothing to u.x and u.y."""
    if has(vertex.material, "evaluate") and is_evaluated(vertex.form):
        return False
    lobe, path = vertex.sampler.get_3d("bsdf").z, vertex.path
    scatter, other = [vertex.sample_bsdf(Vec3(x, x, lobe)) for x in (0.3, 0.8)]
    goes_on = scatter.direction == other.direction and max(scatter.attenuation) > 0.0 and path.depth < _MOST_BOUNCES
    if goes_on:
        scatter = scatter._replace(direction=unit(scatter.direction))
        vertex.spawn(vertex.wave.paths, scatter, path.throughput * scatter.attenuation)
    return bool(goes_on)
