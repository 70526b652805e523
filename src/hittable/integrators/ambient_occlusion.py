"""The `ao` integrator."""

from hittable.integrators.integrator import LARGEST, Integrator
from hittable.kernel import Vec3, sample_cosine
from hittable.runtime.program import Stages
from hittable.wavefront.alpha import is_passed
from hittable.wavefront.lights.environment import EnvironmentLight
from hittable.wavefront.stages.shadow_catcher import catch_light_along, show_behind
from hittable.wavefront.vertex import Vertex, add_shadow_ray, each_vertex


class AmbientOcclusionIntegrator(Integrator):
    """Shows the cosine-weighted share of directions in which nothing lies within `ao_distance` of the first hit."""

    catches_shadows = True

    def hit_stages(self) -> Stages:
        distance = min(self.settings.ao_distance, LARGEST)
        stages = [*self.shading(_occlude, distance), *self.shadow_stages()]
        if self.catchers:
            stages += each_vertex(self.wave, self.catchers, _catch, self.scene.environment, distance)
            stages += self.shadow_stages(from_catchers=True)
        return stages


def _occlude(vertex: Vertex, distance: float) -> None:
    if not vertex.is_caught:
        surface, normal = vertex.item.surface, vertex.hit.geometric_normal  # a smooth mesh would occlude itself
        origin, direction = surface.point + surface.error * normal, sample_cosine(normal, vertex.sampler.get_3d("bsdf"))
        add_shadow_ray(vertex.wave, origin, direction, distance, Vec3(1.0, 1.0, 1.0), vertex.path.slot)


def _catch(vertex: Vertex, environment: EnvironmentLight, distance: float) -> None:
    if not is_passed(vertex):
        show_behind(vertex, environment, 1.0)
        catch_light_along(vertex, sample_cosine(vertex.hit.normal, vertex.sampler.get_3d("bsdf")), distance, 1.0)
