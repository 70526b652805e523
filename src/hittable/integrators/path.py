"""The `path` integrator."""

import numpy as np

from hittable.integrators.caustics import CausticRounds, Photons
from hittable.integrators.photons import PhotonIntegrator
from hittable.integrators.rounds import Rounds
from hittable.integrators.settings import IntegratorSettings
from hittable.integrators.wavefront_integrator import WavefrontIntegrator
from hittable.kernel import Vec3, unit
from hittable.runtime.program import ENGINE, Stages
from hittable.runtime.queues import each_item
from hittable.wavefront.alpha import AGAINST_LIGHT
from hittable.wavefront.boxes import BoxList, box_table
from hittable.wavefront.casters import compile_probes
from hittable.wavefront.caustics.glass_shadows import may_meet_glass, spawn_glass_ray, trace_glass_rays
from hittable.wavefront.caustics.photon_map import add_photon, choose_photon
from hittable.wavefront.caustics.small_lights import brightest_small, irradiance_if_small
from hittable.wavefront.compiled_scene import CompiledScene
from hittable.wavefront.lights.direct_lighting import DirectLighting
from hittable.wavefront.lights.environment import add_environment
from hittable.wavefront.lights.light_sampler import choose_light
from hittable.wavefront.lights.mis import BSDF_PDF, PREVIOUS_NORMAL, mis_pdf, power_heuristic, samples_lights
from hittable.wavefront.media import MEDIA
from hittable.wavefront.path_state import COLLISION, ETA, Column
from hittable.wavefront.specular_chain import CHAIN, kept_along_chains
from hittable.wavefront.stages.shadow_catcher import is_reference
from hittable.wavefront.vertex import Vertex, each_vertex
from hittable.wavefront.wave import SortedHits, is_nonzero
from hittable.wavefront.wide_lights import has_evaluate, lit_region, needs_estimates

FIRST_ROULETTE = 5
"""The first bounce at which Russian roulette may end a path."""

_LONG_WALKS = 50
"""With a limit of so many bounces, scattering in a volume does not count, since a cloud or milk needs thousands."""

_IN_VOLUMES = 4.0, 1.0 - 2.0**-12
"""There Russian roulette spares a path with this many times its throughput, and with at most this probability."""


class PathIntegrator(WavefrontIntegrator):
    """Unidirectional path tracing, with next event estimation, multiple importance sampling and Russian roulette."""

    catches_shadows = True
    dimensions = (*WavefrontIntegrator.dimensions, "photon")

    def __init__(self, scene: CompiledScene, settings: IntegratorSettings) -> None:
        super().__init__(scene, settings)
        self._estimates = needs_estimates(scene)
        takes_light = self._estimates or has_evaluate(scene)
        self._samples_environment = takes_light and scene.environment.can_be_sampled
        has_lights = self._samples_environment or scene.lights or any(group.is_emissive for group in self.groups)
        if takes_light and has_lights and settings.bounces > 1:
            compile_probes(scene.materials, scene.device)
        area_lights = scene.area_lights() if takes_light else []
        environment = scene.environment if self._samples_environment else None
        self._lighting = DirectLighting(scene.accelerator, area_lights, scene.lights, environment)
        self._samples_lights = takes_light and self._lighting.count > 0
        self._has_chains, self._glass_boxes, self._photons = False, None, None
        if self._samples_lights and settings.bounces > 1 and len((casters := scene.casters()).boxes):
            if casters.glass_groups:
                self._glass_boxes = BoxList(box_table(casters.glass_boxes), len(casters.glass_boxes))
            near = np.clip(casters.boxes, *np.tile(casters.extent.reshape(2, 3), 2))
            if irradiance := irradiance_if_small(
                near, lit_region(scene.accelerator), scene.accelerator.origin, area_lights, scene.lights, environment
            ):
                program = PhotonIntegrator(scene, settings, self._lighting).compiled()
                self._photons = Photons(program, irradiance, brightest_small(self._lighting.bounds, irradiance))
                self._estimates = True  # photons take their share by the estimated pdf
            self.has_glass_rays = bool(self._glass_boxes)
            self._has_chains = bool(self._glass_boxes or self._photons)

    def state(self) -> list[Column]:
        for_mis = [*[BSDF_PDF] * self._samples_lights, *[PREVIOUS_NORMAL] * self._lighting.sampler.has_bvh]
        if self._has_chains:
            for_mis = [*map(kept_along_chains, for_mis), CHAIN]
        is_single_sided = any(group.is_single_sided for group in self.groups)
        for_media = [
            *[MEDIA] * self.scene.materials.has_interiors,
            *[COLLISION] * bool(self._photons and self.scene.volumes),
        ]
        return [ETA, *for_mis, *for_media, *[AGAINST_LIGHT] * is_single_sided]

    def rounds(self) -> Rounds | None:
        return CausticRounds(self.scene, self.settings.seed, self._photons) if self._has_chains else None

    def miss_stages(self) -> Stages:
        wave, environment = self.wave, self.scene.environment
        sampler = self._lighting.sampler if self._samples_environment else None
        return [
            each_item(environment.title, wave.paths, add_environment, wave, environment, sampler),
            *self._lighting.miss_stages(wave, environment.is_seen, self._samples_lights),
        ]

    def hit_stages(self) -> Stages:
        wave, lighting, shading = (
            self.wave,
            self._lighting,
            self.shading(_shade, self.settings.bounces, self._glass_boxes, self._estimates),
        )
        if not self._samples_lights:
            return shading
        lit_hits = wave.hits_on(0, self.scene.materials.lit_count)
        return [
            *lighting.emission_weight_stages(wave),
            each_item(ENGINE, lit_hits, choose_light, wave, lighting.sampler),
            *lighting.sampling_stages(wave, lit_hits),
            *shading,
            *self.shadow_stages(),
            *self._caustic_stages(lit_hits),
        ]

    def _caustic_stages(self, lit_hits: SortedHits) -> Stages:
        wave, bounces, stages = self.wave, self.settings.bounces, Stages()
        if self._photons:
            stages.append(each_item(ENGINE, lit_hits, choose_photon, wave))
            stages += each_vertex(wave, self.groups[: lit_hits.end], add_photon, bounces)
        if self._glass_boxes:
            stages += trace_glass_rays(wave, self.scene, self.scene.casters().glass_groups, bounces)
        return stages


def _shade(vertex: Vertex, bounces: int, glass: BoxList | None, estimates: bool) -> None:
    vertex.add_emission(vertex.item.emission_weight)
    if vertex.path.depth >= bounces or vertex.is_black:
        return
    if vertex.wave.carries(BSDF_PDF) and samples_lights(vertex, estimates) and is_nonzero(vertex.item.light.value):
        _add_light_sample(vertex, glass)
    if vertex.material._is_volume:
        vertex = vertex._replace(path=vertex.path.replace(depth=_depth_in_volume(vertex.path.depth, bounces)))
    _bounce(vertex, estimates)


def _depth_in_volume(depth: int, bounces: int) -> int:
    """Return the depth before a scattering. One that does not count still marks a camera's ray as having bounced."""
    return max(depth - (bounces >= _LONG_WALKS), 0)


def _add_light_sample(vertex: Vertex, glass: BoxList | None) -> None:
    """Do next event estimation with the light sample that earlier stages drew."""
    light, direction = vertex.item.light, vertex.toward_light()
    value, pdf = vertex.evaluate_bsdf(direction)
    if vertex.check_finite(value, pdf) and is_nonzero(value):
        value *= vertex.path.throughput * light.value * power_heuristic(light.pdf, pdf)
        if glass is not None and may_meet_glass(vertex, direction, glass) and not is_reference(vertex.path):
            spawn_glass_ray(vertex, direction, value)
        else:
            vertex.spawn_shadow_ray(direction, value, vertex.path.slot)


def _bounce(vertex: Vertex, estimates: bool) -> None:
    """Sample the BSDF, and continue the path if it survives Russian roulette."""
    path, scatter = vertex.path, vertex.sample_bsdf(vertex.sampler.get_3d("bsdf"))
    if scatter.attenuation == Vec3(0.0, 0.0, 0.0):
        return
    scatter = scatter._replace(direction=unit(scatter.direction))
    throughput = path.throughput * scatter.attenuation * (1.0 / (scatter.eta * scatter.eta))
    if not vertex.check_finite(scatter, throughput):
        return
    # Refraction's change of radiance is undone on the way out, so it must not count here.
    survival = max(abs(throughput) if vertex.wave.has_volumes else throughput) * (path.eta * scatter.eta) ** 2
    if vertex.material._is_volume or path.depth + 1 >= FIRST_ROULETTE:
        survival = min(_IN_VOLUMES[0] * survival, _IN_VOLUMES[1]) if vertex.material._is_volume else min(survival, 0.95)
        if vertex.sampler.get_fourth("bsdf") >= survival:
            return
        throughput *= 1.0 / survival
    if survival > 0.0:
        if vertex.wave.carries(BSDF_PDF) or vertex.wave.carries(AGAINST_LIGHT):
            scatter = scatter._replace(pdf=mis_pdf(vertex, scatter, estimates))
        vertex.spawn(vertex.wave.paths, scatter, throughput)
