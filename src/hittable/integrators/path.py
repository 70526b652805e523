"""The `path` integrator."""

import itertools
from typing import NamedTuple

import numpy as np

from hittable.fields.cached_property import cached_property
from hittable.integrators.caustics import CausticRounds, Photons
from hittable.integrators.path_shading import ROULETTE_SCALE, shade
from hittable.integrators.photons import PhotonIntegrator
from hittable.integrators.rounds import Rounds
from hittable.integrators.settings import IntegratorSettings
from hittable.integrators.tuning.pilot import PilotLog, log_departure, log_vertex
from hittable.integrators.tuning.rounds import TunedRounds
from hittable.integrators.wavefront_integrator import Changes, IntegratorProgram, WavefrontIntegrator
from hittable.runtime.program import ENGINE, Program, Stages
from hittable.runtime.queues import each_item
from hittable.wavefront.alpha import AGAINST_LIGHT
from hittable.wavefront.boxes import BoxList, box_table
from hittable.wavefront.caustics.glass_shadows import trace_glass_rays
from hittable.wavefront.caustics.photon_map import add_photon, choose_photon
from hittable.wavefront.caustics.small_lights import brightest_small, irradiance_if_small
from hittable.wavefront.compiled_scene import CompiledScene
from hittable.wavefront.guiding import Guide
from hittable.wavefront.lights.direct_lighting import DirectLighting
from hittable.wavefront.lights.environment import add_environment
from hittable.wavefront.lights.light_sampler import choose_light
from hittable.wavefront.lights.mis import (
    BSDF_PDF,
    PREVIOUS_GLOSS,
    PREVIOUS_NORMAL,
)
from hittable.wavefront.material_probes import compile_probes
from hittable.wavefront.media import MEDIA
from hittable.wavefront.path_state import COLLISION, Column
from hittable.wavefront.specular_chain import CHAIN, kept_along_chains
from hittable.wavefront.vertex import each_vertex
from hittable.wavefront.wave import SortedHits
from hittable.wavefront.wide_lights import has_evaluate, lit_region, needs_estimates

_PILOT_SEED = 0x5851F42D4C957F2D


class _TunableStages(NamedTuple):
    on_misses: Stages
    sampling_lights: Stages
    shading: Stages


class PathIntegrator(WavefrontIntegrator):
    """Unidirectional path tracing, with next event estimation, multiple importance sampling and Russian roulette."""

    catches_shadows = True
    dimensions = (*WavefrontIntegrator.dimensions, "photon", "guide")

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
        self.lighting = DirectLighting(scene.accelerator, area_lights, scene.lights, environment)
        self._samples_lights = takes_light and self.lighting.count > 0
        self.can_be_guided = settings.bounces > 0 and has_evaluate(scene)
        self._has_chains, self._glass_boxes, self._photons = False, None, None
        if self._samples_lights and settings.bounces > 1 and len((casters := scene.casters()).boxes):
            if casters.glass_groups:
                self._glass_boxes = BoxList(box_table(casters.glass_boxes), len(casters.glass_boxes))
            near = np.clip(casters.boxes, *np.tile(casters.extent.reshape(2, 3), 2))
            if irradiance := irradiance_if_small(
                near, lit_region(scene.accelerator), scene.accelerator.origin, area_lights, scene.lights, environment
            ):
                program = PhotonIntegrator(scene, settings, self.lighting).compiled()
                self._photons = Photons(program, irradiance, brightest_small(self.lighting.bounds, irradiance))
                self._estimates = True  # photons take their share by the estimated pdf
            self.has_glass_rays = bool(self._glass_boxes)
            self._has_chains = bool(self._glass_boxes or self._photons)
        if self.lighting.sampler.has_bvh and self._samples_lights:
            self.lighting = self.lighting.with_gloss(scene.probes().alphas)

    def state(self) -> list[Column]:
        for_mis = [*[BSDF_PDF] * self._samples_lights, *[PREVIOUS_NORMAL] * self.lighting.sampler.has_bvh]
        for_mis += [PREVIOUS_GLOSS] * self.lighting.sampler.has_gloss
        if self._has_chains:
            for_mis = [*map(kept_along_chains, for_mis), CHAIN]
        is_single_sided = any(group.is_single_sided for group in self.groups)
        for_media = [
            *[MEDIA] * self.scene.materials.has_interiors,
            *[COLLISION] * bool(self._photons and self.scene.volumes),
        ]
        return [ROULETTE_SCALE, *for_mis, *for_media, *[AGAINST_LIGHT] * is_single_sided]

    def rounds(self) -> Rounds | None:
        caustics = CausticRounds(self.scene, self.settings.seed, self._photons) if self._has_chains else None
        is_tunable = self.can_be_guided or (self._samples_lights and self.lighting.has_several_classes)
        if not is_tunable or self.catchers or self.scene.is_preview:  # a catcher's light is not in the pilot's log
            return caustics
        return TunedRounds(self, caustics)

    def miss_stages(self) -> Stages:
        return self._untuned.on_misses

    def hit_stages(self) -> Stages:
        stages = self._untuned
        if not self._samples_lights:
            return stages.shading
        return [*stages.sampling_lights, *stages.shading, *self._bringing_light]

    def pilot(self, size: tuple[int, int], log: PilotLog) -> IntegratorProgram:
        """Return the program of a pilot pass, which logs its paths' vertices."""
        wave, shaded, last = self.wave, self._untuned.shading[-1], self.hit_stages()[-1]
        vertices = each_item(ENGINE, self._lit_hits, log_vertex, wave, log, self._samples_lights)
        departures = each_item(ENGINE, wave.paths, log_departure, wave, log)
        changes: Changes = [(shaded, [shaded, vertices]), (last, [last, departures])]
        if last is shaded:
            changes = [(last, [last, vertices, departures])]
        return self.compiled_for(size, self.settings.seed ^ _PILOT_SEED, changes)

    def tuned(self, lighting: DirectLighting, guide: Guide | None) -> Program:
        """Return the image's program, with other probabilities for the lights, and perhaps with path guiding."""
        old = self._untuned
        new = _TunableStages(*self._light_stages(lighting), self._shading(guide) if guide else old.shading)
        changes = zip(itertools.chain(*old), ([stage] for stage in itertools.chain(*new)), strict=True)
        return self.compiled_for(self.scene.size, self.settings.seed, changes).program

    @property
    def _lit_hits(self) -> SortedHits:
        return self.wave.hits_on(0, self.scene.materials.lit_count)

    @cached_property
    def _untuned(self) -> _TunableStages:
        return _TunableStages(*self._light_stages(self.lighting), self._shading(None))

    @cached_property
    def _bringing_light(self) -> Stages:
        return [*self.shadow_stages(), *self._caustic_stages(self._lit_hits)]

    def _shading(self, guide: Guide | None) -> Stages:
        return self.shading(shade, self.settings.bounces, self._glass_boxes, self._estimates, guide)

    def _light_stages(self, lighting: DirectLighting) -> tuple[Stages, Stages]:
        """List the stages that add the light which misses find, and those that weigh and sample lights at hits."""
        wave, environment, hits = self.wave, self.scene.environment, self._lit_hits
        sampler = lighting.sampler if self._samples_environment else None
        on_misses = [
            each_item(environment.title, wave.paths, add_environment, wave, environment, sampler),
            *lighting.miss_stages(wave, environment.is_seen, self._samples_lights),
        ]
        if not self._samples_lights:
            return on_misses, []
        choosing = each_item(ENGINE, hits, choose_light, wave, lighting.sampler)
        return on_misses, [*lighting.emission_weight_stages(wave), choosing, *lighting.sampling_stages(wave, hits)]

    def _caustic_stages(self, lit_hits: SortedHits) -> Stages:
        wave, bounces, stages = self.wave, self.settings.bounces, Stages()
        if self._photons:
            stages.append(each_item(ENGINE, lit_hits, choose_photon, wave))
            stages += each_vertex(wave, self.groups[: lit_hits.end], add_photon, bounces)
        if self._glass_boxes:
            stages += trace_glass_rays(wave, self.scene, self.scene.casters().glass_groups, bounces)
        return stages
