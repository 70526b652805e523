"""The `path` integrator."""

import math

from hittable.film.film import LUMINANCE
from hittable.integrators.integrator import Integrator
from hittable.integrators.settings import IntegratorSettings
from hittable.kernel import Vec3, dot, sample_cosine, unit
from hittable.runtime.program import ENGINE, Stages
from hittable.runtime.queues import each_item
from hittable.wavefront.alpha import AGAINST_LIGHT, is_passed
from hittable.wavefront.compiled_scene import CompiledScene
from hittable.wavefront.lights.direct_lighting import DirectLighting
from hittable.wavefront.lights.environment import EnvironmentLight, add_environment, radiance_toward
from hittable.wavefront.lights.light_sampler import choose_light
from hittable.wavefront.lights.mis import BSDF_PDF, PREVIOUS_NORMAL, power_heuristic
from hittable.wavefront.materials import is_evaluated
from hittable.wavefront.media import MEDIA
from hittable.wavefront.path_state import ETA, Column
from hittable.wavefront.stages.shadow_catcher import catch_light_along, catch_light_sample, show_behind
from hittable.wavefront.vertex import Vertex, each_vertex
from hittable.wavefront.wave import check_finite, is_nonzero

FIRST_ROULETTE = 5
"""The first bounce at which Russian roulette may end a path."""


class PathIntegrator(Integrator):
    """Unidirectional path tracing, with next event estimation, multiple importance sampling and Russian roulette."""

    catches_shadows = True

    def __init__(self, scene: CompiledScene, settings: IntegratorSettings) -> None:
        super().__init__(scene, settings)
        takes_light = scene.materials.lit_count > 0
        self._samples_environment = takes_light and scene.environment.can_be_sampled
        area_lights = scene.area_lights() if takes_light else []
        environment = scene.environment if self._samples_environment else None
        self._lighting = DirectLighting(scene.accelerator, area_lights, scene.lights, environment)
        self._samples_lights = takes_light and self._lighting.count > 0

    def state(self) -> list[Column]:
        return [
            ETA,
            *[BSDF_PDF] * self._samples_lights,
            *[PREVIOUS_NORMAL] * self._lighting.sampler.has_bvh,
            *[MEDIA] * self.scene.materials.has_interiors,
            *[AGAINST_LIGHT] * any(group.is_single_sided for group in self.groups),
        ]

    def miss_stages(self) -> Stages:
        wave, environment = self.wave, self.scene.environment
        sampler = self._lighting.sampler if self._samples_environment else None
        return [
            each_item(environment.title, wave.paths, add_environment, wave, environment, sampler),
            *self._lighting.miss_stages(wave, environment.is_seen, self._samples_lights),
        ]

    def hit_stages(self) -> Stages:
        wave, lighting, shading = self.wave, self._lighting, self.shading(_shade, self.settings.bounces)
        if not self._samples_lights:
            return shading + self._catcher_stages()
        lit_hits = wave.hits_on(0, self.scene.materials.lit_count)
        return [
            *lighting.emission_weight_stages(wave),
            each_item(ENGINE, lit_hits, choose_light, wave, lighting.sampler),
            *lighting.sampling_stages(wave, lit_hits),
            *shading,
            *self.shadow_stages(),
            *self._catcher_stages(),
        ]

    def _catcher_stages(self) -> Stages:
        if not self.catchers:
            return []
        wave, bounces, stages = self.wave, self.settings.bounces, Stages()
        if self._samples_lights:
            stages += each_vertex(wave, [x for x in self.catchers if x.takes_light], catch_light_sample, bounces)
            stages += self.shadow_stages(from_catchers=True)
        is_traced = bounces > 0 and not self._samples_environment
        stages += each_vertex(wave, self.catchers, _catch_environment, self.scene.environment, is_traced)
        return stages + self.shadow_stages(from_catchers=True) if is_traced else stages


def _shade(vertex: Vertex, bounces: int) -> None:
    vertex.add_emission(vertex.item.emission_weight)
    if vertex.path.depth >= bounces or vertex.is_black or vertex.is_caught:
        return
    if vertex.wave.carries(BSDF_PDF) and is_evaluated(vertex.form) and is_nonzero(vertex.item.light.value):
        _add_light_sample(vertex)
    _bounce(vertex)


def _add_light_sample(vertex: Vertex) -> None:
    """Do next event estimation with the light sample that earlier stages drew."""
    light, direction = vertex.item.light, vertex.toward_light()
    value, pdf = vertex.evaluate_bsdf(direction)
    if vertex.check_finite(value, pdf) and is_nonzero(value):
        value *= vertex.path.throughput * light.value * power_heuristic(light.pdf, pdf)
        vertex.spawn_shadow_ray(direction, value, vertex.path.slot)


def _bounce(vertex: Vertex) -> None:
    """Sample the BSDF, and continue the path if it survives Russian roulette."""
    path, scatter = vertex.path, vertex.sample_bsdf(vertex.sampler.get_3d("bsdf"))
    if scatter.attenuation == Vec3(0.0, 0.0, 0.0):
        return
    scatter = scatter._replace(direction=unit(scatter.direction))
    throughput = path.throughput * scatter.attenuation * (1.0 / (scatter.eta * scatter.eta))
    if not vertex.check_finite(scatter, throughput):
        return
    # Refraction's change of radiance is undone on the way out, so it must not count here.
    survival = max(throughput) * (path.eta * scatter.eta) ** 2
    if path.depth + 1 >= FIRST_ROULETTE:
        survival = min(survival, 0.95)
        if vertex.sampler.get_1d("roulette") >= survival:
            return
        throughput *= 1.0 / survival
    if survival > 0.0:
        vertex.spawn(vertex.wave.paths, scatter, throughput)


def _catch_environment(vertex: Vertex, environment: EnvironmentLight, is_traced: bool) -> None:
    """Show what is behind a shadow catcher. An environment that is not sampled as a light `is_traced` from here."""
    if vertex.path.depth > 0 or is_passed(vertex):
        return
    show_behind(vertex, environment, vertex.path.throughput.y)
    if is_traced:
        direction = sample_cosine(vertex.hit.normal, vertex.sampler.get_3d("bsdf"))
        light = dot(radiance_toward(environment, direction), LUMINANCE)
        if check_finite(vertex.wave, vertex.path.slot, environment.background.form, light) and light > 0.0:
            catch_light_along(vertex, direction, math.inf, light)
