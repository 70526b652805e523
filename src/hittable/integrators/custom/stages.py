"""The wavefront integrator that answers the requests of a user's `Integrator`."""

import dataclasses

import numpy as np

from hittable.accel.layouts import MISS
from hittable.compiler.intrinsics.columns import CAPACITY, Span, each, one_by_one
from hittable.compiler.intrinsics.memory import layout
from hittable.compiler.targets.parameters import Offset
from hittable.fields.cached_property import cached_property
from hittable.fields.methods import provides
from hittable.integrators.custom.context import GONE, POINT, Context, frame_column
from hittable.integrators.custom.scene_calls import resume
from hittable.integrators.settings import IntegratorSettings
from hittable.integrators.wavefront_integrator import WavefrontIntegrator
from hittable.kernel import Vec3
from hittable.lights.uniform import Uniform
from hittable.runtime.program import ENGINE, Stage, Stages, attributes_read
from hittable.runtime.queues import Item, Queue, each_item
from hittable.wavefront.alpha import is_passed
from hittable.wavefront.compiled_scene import CompiledScene
from hittable.wavefront.lights.area import find_light_pdf
from hittable.wavefront.lights.direct_lighting import DirectLighting
from hittable.wavefront.lights.light_sampler import LightSampler, choose_light
from hittable.wavefront.object_rows import ObjectRows
from hittable.wavefront.path_state import LIGHT_U, Column
from hittable.wavefront.stages.camera_rays import PixelSampling, generate_camera_rays, has_more_paths
from hittable.wavefront.stages.intersection import intersection_stages
from hittable.wavefront.stages.sorting import NO_GROUP, copy_columns
from hittable.wavefront.vertex import Vertex, add_shadow_ray, each_vertex
from hittable.wavefront.wave import WORK_UNIT, Wave, add_radiance

_ZERO = Vec3(0.0, 0.0, 0.0)
_ARRIVALS = layout(slots=WORK_UNIT["slots"], unused="i8", light=("f4", (CAPACITY, 4)))
"""Shadow rays add their light here, while the work unit's own `slots` are set aside."""


class CustomIntegrator(WavefrontIntegrator):
    """Runs a user's `radiance` as a coroutine. Each sweep answers its requests for hits, lights and shadow rays.

    Answered requests are moved to a queue of their own, since resuming them may make more of the same kind.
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
        self._frame_words = 0
        self._frame_words = self._resuming(self._queues[0]).frame_words(scene.device)
        for name in ("wave", "_queues"):
            del self.__dict__[name]

    def state(self) -> list[Column]:
        return [POINT, frame_column(self._frame_words), LIGHT_U]

    @cached_property
    def wave(self) -> Wave:
        wave = self._laid_out()
        return dataclasses.replace(
            wave, nbytes=_aligned(wave.nbytes) + 3 * _aligned(wave.paths.nbytes) + _ARRIVALS.itemsize
        )

    @cached_property
    def _queues(self) -> list[Queue]:
        """The answered requests, and those for lights and for shadow rays. They follow the rest of the wave."""
        paths, end = self.wave.paths, self.wave.nbytes - _ARRIVALS.itemsize
        return [Queue(end - k * _aligned(paths.nbytes), paths.layout) for k in (1, 2, 3)]

    def _resuming(self, queue: Queue) -> Stage:
        scene, lighting = self.scene, self._lighting
        context = Context(
            self.wave,
            light_requests=self._queues[1],
            shadow_requests=self._queues[2],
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

    def camera_stage(self, pixels: PixelSampling) -> Stage:
        camera, into = self.scene.camera_rows, dataclasses.replace(self.wave, paths_start=self._queues[0].start)
        return Stage(camera.form.title, _start_paths, into, camera, pixels, (self.wave.paths, *self._queues[1:]))

    def hit_stages(self) -> Stages:
        wave, lighting = self.wave, self._lighting
        needs_pdfs = "Scene.light_pdf" in attributes_read([resuming := self._resuming(wave.hits)], self.scene.device)
        return [
            *[each_item(ENGINE, wave.hits_on(group.number), _mark_group, group.number) for group in self.groups],
            *each_vertex(wave, [group for group in self.groups if group.has_alpha], _test_alpha),
            *[
                each_item(lights.title, wave.hits_on(lights.group.number), find_light_pdf, lighting.sampler, lights)
                for lights in (self.scene.area_lights() if needs_pdfs else ())
            ],
            resuming,
        ]

    @cached_property
    def _sweep(self) -> tuple[Stages, frozenset[str]]:
        wave, lighting, (answered, for_lights, for_shadows) = self.wave, self._lighting, self._queues
        resuming = self._resuming(answered)
        reads, state = attributes_read([resuming], self.scene.device), tuple(column.name for column in wave.state)
        misses: Stages = [each_item(ENGINE, wave.paths, _answer_miss, wave, answered, state, self.settings.transparent)]
        textured = [group for group in self.groups if group.has_alpha or group.has_normal_map]
        stages, needs = intersection_stages(wave, self.scene, misses, textured, self.hit_stages())
        stages = [resuming, *stages, resuming]
        if "Scene.sample_light" in reads and lighting.count:
            stages += [
                Stage(ENGINE, _move, for_lights, answered, (*state, "surface.point")),
                each_item(ENGINE, answered, _choose_light, wave, lighting.sampler),
                *lighting.sampling_stages(wave, answered),
                resuming,
            ]
        if "Scene.transmittance" in reads:
            arrivals = wave.nbytes - _ARRIVALS.itemsize
            stages += [
                Stage(ENGINE, _send_shadow_rays, wave, for_shadows, arrivals),
                Stage(ENGINE, _move, for_shadows, answered, state),
                *self.shadow_stages(),
                Stage(ENGINE, _collect_shadow_rays, wave, answered, arrivals),
                resuming,
            ]
        return [*stages, Stage(ENGINE, _has_more, wave, (for_lights, for_shadows))], needs


def _aligned(size: int) -> int:
    return -(-size // 64) * 64


def _start_paths(wave: Wave, cameras: ObjectRows, pixels: PixelSampling, waiting: tuple[Queue, ...]) -> None:
    generate_camera_rays(wave, cameras, pixels, CAPACITY - sum([queue.count[0] for queue in waiting]))


def _has_more(wave: Wave, waiting: tuple[Queue, ...]) -> bool:
    return has_more_paths(wave) or any(queue.count[0] > 0 for queue in waiting)


def _move(source: Queue, target: Queue, columns: tuple[str, ...]) -> None:
    each(0, source.count[0], lambda span: copy_columns(source[span], target[span], source.layout, columns))
    target.count[0], source.count[0] = source.count[0], 0


def _answer_miss(item: Item, wave: Wave, answered: Queue, state: tuple[str, ...], is_transparent: bool) -> None:
    if item.ray.placement == MISS:
        if item.depth == 1:
            add_radiance(wave, item.slot, _ZERO, 1.0)
            item.throughput = 0.0 if is_transparent else 1.0
        copy = answered.push()
        copy_columns(item, copy, answered.layout, state)
        copy.group = NO_GROUP


def _mark_group(item: Item, number: int) -> None:
    item.group, item.light.pdf = number, 0.0


def _test_alpha(vertex: Vertex) -> None:
    if is_passed(vertex):
        vertex.pass_through(vertex.wave.paths, vertex.path.throughput)
        vertex.item.point = GONE


def _choose_light(item: Item, wave: Wave, sampler: LightSampler) -> None:
    """Choose without regard to the normal, which `light_pdf` is not told."""
    item.surface.normal, item.surface.shading, item.ray.direction = _ZERO, _ZERO, _ZERO
    choose_light(item, wave, sampler)


def _send_shadow_rays(wave: Wave, requests: Queue, arrivals: Offset) -> None:
    def send(span: Span) -> None:
        ray = requests[span].ray
        add_shadow_ray(wave, ray.origin, ray.direction, ray.t, Vec3(1.0, 1.0, 1.0), span.index)

    each(0, requests.count[0], send)
    arrivals.cast(_ARRIVALS)[0].slots = wave.unit.slots
    wave.unit.slots = arrivals + 16


def _collect_shadow_rays(wave: Wave, answered: Queue, arrivals: Offset) -> None:
    def collect(k: int) -> None:
        answered[k].light.value = wave.unit.slots[k][:3]
        wave.unit.slots[k] = 0.0

    one_by_one(0, answered.count[0], collect)
    wave.unit.slots = arrivals.cast(_ARRIVALS)[0].slots
