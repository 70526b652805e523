"""The wavefront integrator that answers the requests of a user's `Integrator`."""

import dataclasses
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from hittable.accel.layouts import MISS
from hittable.compiler.intrinsics.columns import CAPACITY, Span, each, one_by_one
from hittable.compiler.intrinsics.memory import layout
from hittable.compiler.targets.parameters import Offset
from hittable.fields.cached_property import cached_property
from hittable.fields.methods import provides
from hittable.integrators.custom.context import GONE, POINT, Context, frame_columns
from hittable.integrators.custom.scene_calls import resume
from hittable.integrators.settings import IntegratorSettings
from hittable.integrators.wavefront_integrator import WavefrontIntegrator
from hittable.kernel import Vec3
from hittable.lights.uniform import Uniform
from hittable.runtime.program import ENGINE, Stage, Stages, attributes_read
from hittable.runtime.queues import Item, Queue, aligned, each_item
from hittable.wavefront.alpha import is_passed
from hittable.wavefront.camera_rows import CameraRows
from hittable.wavefront.compiled_scene import CompiledScene
from hittable.wavefront.lights.area import find_light_pdf
from hittable.wavefront.lights.direct_lighting import DirectLighting
from hittable.wavefront.lights.light_sampler import LightSampler, choose_light
from hittable.wavefront.object_rows import ObjectRows
from hittable.wavefront.path_state import LIGHT_U, Column
from hittable.wavefront.stages.camera_rays import PixelSampling, generate_camera_rays, has_more_paths
from hittable.wavefront.stages.clipping_planes import far_plane_stages, near_plane_stages
from hittable.wavefront.stages.intersection import intersection_stages
from hittable.wavefront.stages.sorting import NO_GROUP, copy_columns
from hittable.wavefront.vertex import Vertex, add_shadow_ray, each_vertex
from hittable.wavefront.wave import WORK_UNIT, Wave, add_radiance, coverage_of

_ZERO = Vec3(0.0, 0.0, 0.0)
_ARRIVALS = layout(slots=WORK_UNIT["slots"], unused="i8", light=("f4", (CAPACITY, 4)))
"""Shadow rays add their light here, while the work unit's own `slots` are set aside."""


class _Queues(NamedTuple):
    """The queues that follow the rest of the wave. `ready` is for camera rays, and for rays that have missed."""

    ready: Queue
    even_lights: Queue
    odd_lights: Queue
    even_shadows: Queue
    odd_shadows: Queue

    def for_lights(self, turn: int) -> Queue:
        return self.odd_lights if turn % 2 else self.even_lights

    def for_shadows(self, turn: int) -> Queue:
        return self.odd_shadows if turn % 2 else self.even_shadows


class CustomIntegrator(WavefrontIntegrator):
    """Runs a user's `radiance` as a coroutine. Each sweep answers its requests for hits, lights and shadow rays.

    Resuming a queue's paths may make more requests of the same kind. So lights and shadow rays have two queues each,
    which take turns, and a round of the program is two sweeps.
    """

    def __init__(self, scene: CompiledScene, settings: IntegratorSettings) -> None:
        super().__init__(scene, settings)
        self._rows = ObjectRows.of([settings.integrator], scene.accelerator)
        background = scene.environment.background.batch.members[0]
        is_dark = isinstance(background, Uniform) and not any(background.radiance(_ZERO))
        self._samples_environment = not is_dark and (
            scene.environment.can_be_sampled or not provides(type(background), "sample")
        )
        environment = scene.environment if self._samples_environment else None
        self._lighting = DirectLighting(scene.accelerator, scene.area_lights(), scene.lights, environment)
        # The size of a frame is known only once the kernel has been translated, and it decides the wave's layout.
        self._frame_words: Mapping[str, int] = {}
        self._frame_words = self._resuming(self.wave.hits, 0, 0).frame_words(scene.device)
        del self.__dict__["wave"], self.__dict__["_queues"]

    def state(self) -> list[Column]:
        sizes = self._frame_words
        return [POINT, *frame_columns(sizes.get("hit", 0), max(sizes.values(), default=0)), LIGHT_U]

    @cached_property
    def wave(self) -> Wave:
        wave = self._laid_out()
        more = len(_Queues._fields) * aligned(wave.paths.nbytes) + _ARRIVALS.itemsize
        return dataclasses.replace(wave, nbytes=aligned(wave.nbytes) + more)

    @cached_property
    def _queues(self) -> _Queues:
        paths, end = self.wave.paths, self.wave.nbytes - _ARRIVALS.itemsize
        return _Queues(
            *[Queue(end - k * aligned(paths.nbytes), paths.layout) for k in range(1, len(_Queues._fields) + 1)]
        )

    def _resuming(self, queue: Queue, light_turn: int, shadow_turn: int) -> Stage:
        """Return the stage that resumes a queue. Its requests go to the queues whose turns those are."""
        scene, lighting = self.scene, self._lighting
        context = Context(
            self.wave,
            light_requests=self._queues.for_lights(light_turn),
            shadow_requests=self._queues.for_shadows(shadow_turn),
            integrator=self._rows,
            table=scene.materials.table,
            groups=tuple(self.groups),
            environment=scene.environment,
            suns=tuple(lighting.suns),
            sampler=lighting.sampler,
            has_lights=lighting.count > 0,
            samples_environment=self._samples_environment,
            is_far=bool(np.any(scene.accelerator.origin)),
        )
        return Stage(self._rows.form.title, resume, queue, context)

    def sweeps(self, pixels: PixelSampling) -> Stages:
        wave, camera, waiting = self.wave, self.scene.camera_rows, (self.wave.paths, *self._queues[1:])
        into_ready = dataclasses.replace(wave, paths_start=self._queues.ready.start)
        first = Stage(camera.start.form.title, _start_paths, into_ready, camera, pixels, waiting)
        near = near_plane_stages(self._queues.ready, self.scene, has_cursors=False)
        far = far_plane_stages(wave.paths, self.scene, depth=1)  # a path's first ray stands for the camera's
        turns = [stage for resuming, *rest in self._sweeps for stage in (first, *near, resuming, *far, *rest)]
        return [*turns, Stage(ENGINE, _has_more, wave, waiting)]

    def hit_stages(self) -> Stages:
        wave, lighting = self.wave, self._lighting
        needs_pdfs = "Scene.light_pdf" in attributes_read([self._resuming(wave.hits, 0, 0)], self.scene.device)
        return [
            *[each_item(ENGINE, wave.hits_on(group.number), _mark_group, group.number) for group in self.groups],
            *each_vertex(wave, [group for group in self.groups if group.has_alpha], _test_alpha),
            *[
                each_item(lights.title, wave.hits_on(lights.group.number), find_light_pdf, lighting.sampler, lights)
                for lights in (self.scene.area_lights() if needs_pdfs else ())
            ],
        ]

    @cached_property
    def _sweeps(self) -> list[Stages]:
        return [
            [*self._answering_hits(turn), *self._answering_lights(turn), *self._answering_shadows(turn)]
            for turn in (0, 1)
        ]

    def _answering_hits(self, turn: int) -> Stages:
        wave, ready = self.wave, self._queues.ready
        state = tuple(column.name for column in wave.state if not column.is_scratch) + ("ray.time",) * wave.has_time
        misses: Stages = [each_item(ENGINE, wave.paths, _answer_miss, wave, ready, state, self.settings.transparent)]
        textured = [group for group in self.groups if group.has_alpha or group.has_normal_map]
        hits, resuming = [*self.hit_stages(), self._resuming(wave.hits, turn, turn)], self._resuming(ready, turn, turn)
        return [resuming, *intersection_stages(wave, self.scene, misses, textured, hits)[0], resuming]

    def _answering_lights(self, turn: int) -> Stages:
        if "light" not in self._frame_words:
            return []
        wave, lighting, requests = self.wave, self._lighting, self._queues.for_lights(turn)
        choosing = each_item(ENGINE, requests, _choose_light, wave, lighting.sampler)
        return [choosing, *lighting.sampling_stages(wave, requests), self._resuming(requests, turn + 1, turn)]

    def _answering_shadows(self, turn: int) -> Stages:
        if "shadow" not in self._frame_words:
            return []
        wave, requests, arrivals = self.wave, self._queues.for_shadows(turn), self.wave.nbytes - _ARRIVALS.itemsize
        return [
            Stage(ENGINE, _send_shadow_rays, wave, requests, arrivals),
            *self.shadow_stages(),
            Stage(ENGINE, _collect_shadow_rays, wave, requests, arrivals),
            self._resuming(requests, turn + 1, turn + 1),
        ]


def _start_paths(wave: Wave, cameras: CameraRows, pixels: PixelSampling, waiting: tuple[Queue, ...]) -> None:
    generate_camera_rays(wave, cameras, pixels, CAPACITY - sum([queue.count[0] for queue in waiting]))


def _has_more(wave: Wave, waiting: tuple[Queue, ...]) -> bool:
    return has_more_paths(wave) or any(queue.count[0] > 0 for queue in waiting)


def _answer_miss(item: Item, wave: Wave, answered: Queue, state: tuple[str, ...], is_transparent: bool) -> None:
    if item.ray.placement == MISS:
        if item.depth == 1:
            add_radiance(wave, item.slot, _ZERO, coverage_of(wave, item.throughput))
            item.throughput *= 0.0 if is_transparent else 1.0
        copy = answered.push()
        copy_columns(item, copy, answered.layout, state)
        copy.group = NO_GROUP


def _mark_group(item: Item, number: int) -> None:
    item.group, item.light.pdf = number, 0.0


def _test_alpha(vertex: Vertex) -> None:
    if is_passed(vertex, camera_depth=1):
        vertex.pass_through(vertex.wave.paths, vertex.path.throughput)
        vertex.item.point = GONE


def _choose_light(item: Item, wave: Wave, sampler: LightSampler) -> None:
    """Choose without regard to the normal, which `light_pdf` is not told."""
    item.surface.normal, item.surface.shading, item.ray.direction = _ZERO, _ZERO, _ZERO
    choose_light(item, wave, sampler)


def _send_shadow_rays(wave: Wave, requests: Queue, arrivals: Offset) -> None:
    def send(span: Span) -> None:
        ray = requests[span].ray
        add_shadow_ray(wave, ray.origin, ray.direction, ray.t, Vec3(1.0, 1.0, 1.0), span.index, requests[span])

    each(0, requests.count[0], send)
    arrivals.cast(_ARRIVALS)[0].slots = wave.unit.slots
    wave.unit.slots = arrivals + 16


def _collect_shadow_rays(wave: Wave, answered: Queue, arrivals: Offset) -> None:
    def collect(k: int) -> None:
        answered[k].light.value = wave.unit.slots[k][:3]
        wave.unit.slots[k] = 0.0

    one_by_one(0, answered.count[0], collect)
    wave.unit.slots = arrivals.cast(_ARRIVALS)[0].slots
