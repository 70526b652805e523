"""The `ao` integrator."""

from hittable.integrators.wavefront_integrator import LARGEST, WavefrontIntegrator
from hittable.kernel import Vec3, sample_cosine
from hittable.runtime.program import Stages
from hittable.wavefront.vertex import Vertex, add_shadow_ray


class AmbientOcclusionIntegrator(WavefrontIntegrator):
    """Shows the cosine-weighted share of directions in which nothing lies within `ao_distance` of the first hit."""

    catches_shadows = True
    sees_volumes = False

    def hit_stages(self) -> Stages:
        distance = min(self.settings.ao_distance, LARGEST)
        return [*self.shading(_occlude, distance), *self.shadow_stages()]


def _occlude(vertex: Vertex, distance: float) -> None:
    surface, normal = vertex.item.surface, vertex.hit.geometric_normal  # a smooth mesh would occlude itself
    origin, direction = surface.point + surface.error * normal, sample_cosine(normal, vertex.sampler.get_3d("bsdf"))
    add_shadow_ray(vertex.wave, origin, direction, distance, Vec3(1.0, 1.0, 1.0), vertex.path.slot, vertex.item)
