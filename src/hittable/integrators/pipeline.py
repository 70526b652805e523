"""The integrators, each as a list of stages, for one scene."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hittable.accel.accelerator import Accelerator
from hittable.accel.rays import Search
from hittable.cameras.base_camera import BaseCamera
from hittable.cameras.camera import Camera
from hittable.compiler.intrinsics.memory import allocated
from hittable.compiler.objects.forms import Form, word_count
from hittable.fields.plugin import provides
from hittable.film import film
from hittable.geometry.transform import translation
from hittable.integrators import ambient_occlusion, guides, path, whitted
from hittable.integrators.guides import Guide
from hittable.queries.cast_program import cast_program
from hittable.queries.stages import Wanted
from hittable.rendering.executors.threads import IntegratorProgram
from hittable.rendering.geometry_passes import ignore_cut_outs
from hittable.rendering.settings import Settings
from hittable.runtime.device import CPU
from hittable.runtime.names import device_named
from hittable.runtime.program import Program
from hittable.scene.scene import Scene
from hittable.wavefront.builder import Stages
from hittable.wavefront.hit_record import columns_for
from hittable.wavefront.job import JOB
from hittable.wavefront.lights import light_bvh
from hittable.wavefront.lights.area_as_points import lamp_points
from hittable.wavefront.lights.area_search import survey
from hittable.wavefront.lights.light_sampler import EnvironmentLight, LightSampler, background_of
from hittable.wavefront.shaders import Shader, lit_range, material_tables, shaders_of
from hittable.wavefront.stages import camera_rays, gpu_resolve, shadow_catcher, shadows, sorting, textures
from hittable.wavefront.stages.camera_rays import Pattern
from hittable.wavefront.stages.shadow_catcher import Ambient
from hittable.wavefront.wave import PATHS_AT, SHADOWS_AT, Features

_ENGINE = "the renderer"
_NO_LIMIT = 3e38
_IDENTITY = frozenset({"material", "primitive"})


class Pipeline:
    """A scene's tables, and the programs that read them for as long as it lives."""

    def __init__(self, scene: Scene, settings: Settings) -> None:
        self._scene, self._settings, (width, height) = scene, settings, settings.size
        self.camera = scene.camera or Camera.framing(scene.world, up=scene.up, aspect=width / height)
        self.device = device_named(settings.device)
        self.world = world = Accelerator(scene.world, settings.threads, self.device)
        self._stages, self._shaders = Stages(world), shaders_of(world)
        shaders = self._shaders
        world.faults.watch(shader.form for shader in shaders)
        self._features = self._plain_features = Features(
            cut_outs=any(shader.is_cut_out for shader in shaders),
            smooth=world.any_mesh_has("normals") or any(shader.has_normal_map for shader in shaders),
        )
        self._columns = frozenset[str]()
        self._stages.share(width=width, height=height, seed=divmod(settings.seed, 2**32), bounces=settings.bounces)
        self._stages.share(ao_distance=min(settings.ao_distance, _NO_LIMIT))
        self._lay_out_materials()
        self._backdrop = EnvironmentLight(
            self._stages, background_of(scene, any(each.glows for each in shaders)), scene.up
        )
        self._camera_jobs: list[tuple[Form, NDArray[Any]]] = []
        self.aim(self.camera, settings.size)
        self._catchers = {k: each for k, each in enumerate(shaders) if each.is_catcher}

    def aim(self, camera: BaseCamera, size: tuple[int, int]) -> Form:
        """Swap the camera and size, between runs. Only routines that were made for the returned form may run."""
        origin, self.camera = self.world.origin, camera
        moved = camera.rigidly_moved(translation(-origin)) if origin.any() else None
        self._camera_memory = Stages(self.world)  # its own, so that the last camera's rows are freed
        form, placed = self._camera_memory.placed([moved or camera], are_moved=moved is not None)
        self._placed_camera = form, placed | {"width": size[0], "height": size[1]}
        for job in (job for made_for, job in self._camera_jobs if made_for == form):
            for name, value in self._placed_camera[1].items():
                job[name] = value
            self.device.send(job)
        return form

    def picture(self) -> IntegratorProgram:
        settings = self._settings
        has_solids = any(provides(shader.form.cls, "interior") for shader in self._shaders)
        self._features = self._plain_features._replace(
            media=has_solids and settings.integrator in ("path", "whitted"), transparent=settings.transparent
        )
        integrators = {"path": self._path, "whitted": self._whitted, "normals": self._normals, "ao": self._ao}
        integrators[settings.integrator](Pattern(settings.filter, False, settings.is_adaptive))
        planes = 3 if self._catchers and settings.integrator != "normals" else 1
        return self._routine(planes, settings.clamp, has_branches=settings.integrator == "whitted")

    def guide(self, guide: Guide) -> IntegratorProgram:
        self._features = self._plain_features._replace(transparent=self._settings.transparent)
        self._find_columns(guides.show, constants=(guide,))
        with self._wave(Pattern(self._settings.filter, self._settings.integrator == "whitted", False)):
            if guide is Guide.ALBEDO:
                self._backdrop.add_showing(False, self._features)
            self._add_sorting()
            self._add_for_shaders(guides.show, guide)
        return self._routine(1, 1.0 if guide is Guide.ALBEDO else _NO_LIMIT)

    def casting(self, object_ids: NDArray[np.int32]) -> Program:
        """Finds the first surface that is mostly opaque, for rays in float64."""
        smooth, columns, filters = self._plain_features.smooth, frozenset[str](), []
        for k, shader in enumerate(self._shaders):
            if shader.is_cut_out:
                stage = self.device.stage(shader.form.title, ignore_cut_outs, shader.form, smooth)
                filters.append((stage, self._stages.job(**_own(k, shader))))
                columns |= columns_for(stage.reads, smooth) | _IDENTITY

        def add_filters(program: Program, offset: int) -> None:
            for stage, job in filters:
                program.add(stage, program.hold(job, JOB), offset)

        return cast_program(self.world, Wanted.FIRST, object_ids, columns, add_filters)

    def _routine(self, planes: int, clamp: float, has_branches: bool = False) -> IntegratorProgram:
        resolve = film.resolve if self.device is CPU else gpu_resolve.resolve
        self._stages.add(_ENGINE, resolve, planes, clamp=min(clamp, _NO_LIMIT))
        field_words = max((word_count(shader.form.untextured()) for shader in self._shaders), default=0)
        return IntegratorProgram(self._stages.finished(), len(self._shaders), field_words, planes, has_branches)

    def _path(self, pattern: Pattern) -> None:
        takes_light = any(shader.takes_light for shader in self._shaders)
        all_lamps = survey(self.world, self._shaders, self._stages.job) if takes_light else []
        backdrop = self._backdrop
        is_sampled = takes_light and backdrop.can_be_sampled
        lighting = LightSampler(
            self._stages, all_lamps, list(self._scene.lights), backdrop if is_sampled else None, False
        )
        features = self._features._replace(lights=takes_light and not lighting.is_dark, light_tree=lighting.has_tree)
        self._features = features
        self._find_columns(path.shade)
        with self._wave(pattern):
            backdrop.add_showing(is_sampled, features)
            lighting.add_showing(features)
            self._add_sorting()
            lighting.add_weighing(features)
            if features.lights:
                self._stages.add(_ENGINE, light_bvh.choose, features, **lit_range(self._shaders))
                lighting.add_sampling(self._shaders)
            self._add_for_shaders(path.shade)
            if features.lights:
                self._add_shadows()
                self._catch_light()
            self._catch_background(Ambient.AS_A_LIGHT if is_sampled else Ambient.TRACED)

    def _whitted(self, pattern: Pattern) -> None:
        backdrop = self._backdrop
        backdrop.make_ambient()
        points, shaders = lamp_points(self.world, survey(self.world, self._shaders, self._stages.job, roughly=True))
        lighting = LightSampler(self._stages, [], [*self._scene.lights, *points], None, True)
        own_lamps = [sorting.NO_SHADER] * len(self._scene.lights) + shaders if points else []
        self._find_columns(whitted.shade, whitted.add_light)
        with self._wave(pattern._replace(is_regular=True)):
            backdrop.add_showing(False, self._features)
            self._add_sorting()
            if not lighting.is_dark:
                with self._stages.program.repeated():
                    self._stages.add(_ENGINE, whitted.take_turn, **lit_range(self._shaders))
                    lighting.add_sampling(self._shaders)
                    self._add_for_shaders(whitted.add_light)
                    self._add_shadows(own_lamps)
                    self._catch_light(own_lamps)
                    self._stages.add(_ENGINE, whitted.next_turn)
            self._add_for_shaders(whitted.shade)
            self._catch_background(Ambient.EVEN)
            self._stages.add(_ENGINE, whitted.resume, self._features)

    def _normals(self, pattern: Pattern) -> None:
        with self._preview(pattern, ambient_occlusion.show_normals):
            pass

    def _ao(self, pattern: Pattern) -> None:
        with self._preview(pattern, ambient_occlusion.show_occlusion):
            self._add_shadows()
            self._catch_background(Ambient.OCCLUSION)

    @contextmanager
    def _preview(self, pattern: Pattern, shade: Callable[..., None]) -> Iterator[None]:
        backdrop = self._backdrop
        self._find_columns(shade)
        with self._wave(pattern):
            backdrop.add_showing(False, self._features)
            self._add_sorting()
            self._add_for_shaders(shade)
            yield

    @contextmanager
    def _wave(self, pattern: Pattern) -> Iterator[None]:
        """Until the unit is done: top the wave up, find its hits, and run the stages that are added inside."""
        form, placed = self._placed_camera
        self._camera_jobs.append((form, job := allocated(self._stages.job(**placed), JOB)))
        refill = self.device.stage(form.title, camera_rays.refill, form, pattern, self._features)
        with self._stages.program.repeated():
            self._stages.program.add(refill, self.device.address_of(job))
            self.world.add_tracing(
                self._stages.program, Search.NEXT if self._features.cut_outs else Search.CLOSEST, PATHS_AT
            )
            self.world.add_describing(self._stages.program, self._columns | _IDENTITY, PATHS_AT)
            yield
            self._stages.add(_ENGINE, camera_rays.has_more)

    def _add_sorting(self) -> None:
        features = self._features
        self._stages.add(_ENGINE, sorting.find_materials, False)
        self._stages.add(_ENGINE, sorting.sort, tuple(sorted(self._columns)), features, end_shader=len(self._shaders))
        for k, shader in enumerate(self._shaders):
            self._stages.add(shader.form.title, textures.fill, shader.form, features.smooth, **_own(k, shader))

    def _add_for_shaders(self, stage: Callable[..., None], *constants: Hashable) -> None:
        for k, shader in enumerate(self._shaders):
            if _applies(stage, shader):
                self._stages.add(
                    shader.form.title, stage, shader.form.untextured(), self._features, *constants, **_own(k, shader)
                )

    def _catch_light(self, own_lamps: Sequence[int] = ()) -> None:
        for k, shader in self._catchers.items():
            if shader.takes_light:
                form = shader.form.untextured()
                self._stages.add(form.title, shadow_catcher.catch_light, form, self._features, **_own(k, shader))
        if self._catchers:
            self._add_shadows(own_lamps, through_catchers=True)

    def _catch_background(self, ambient: Ambient) -> None:
        for k, shader in self._catchers.items():
            self._backdrop.add_catching(shader, ambient, self._features, **_own(k, shader))
        if self._catchers and ambient in (Ambient.TRACED, Ambient.OCCLUSION):
            self._add_shadows(through_catchers=True)

    def _add_shadows(self, own_lamps: Sequence[int] = (), through_catchers: bool = False) -> None:
        clear = [through_catchers and each.is_catcher for each in self._shaders]
        if not self._features.cut_outs and not any(clear) and not own_lamps:
            self.world.add_tracing(self._stages.program, Search.ANY, SHADOWS_AT)
            self._stages.add(_ENGINE, shadows.collect)
            return
        self._stages.add(_ENGINE, shadows.rewind)
        with self._stages.program.repeated():
            self.world.add_tracing(self._stages.program, Search.NEXT, SHADOWS_AT)
            self.world.add_describing(self._stages.program, self._columns | _IDENTITY, SHADOWS_AT)
            self._stages.add(_ENGINE, sorting.find_materials, True)
            if own_lamps:
                self._stages.add(_ENGINE, shadows.pass_own_lamp, rows=self._stages.program.hold(own_lamps, np.int32))
            for k, shader in enumerate(self._shaders):
                if clear[k] or shader.is_cut_out:
                    form = None if clear[k] else shader.form
                    self._stages.add(shader.form.title, shadows.dim, form, self._features.smooth, **_own(k, shader))
            self._stages.add(_ENGINE, shadows.advance)

    def _reads(
        self, shader: Shader, *stages: Callable[..., None], constants: tuple[Hashable, ...] = ()
    ) -> frozenset[str]:
        form, features = shader.form, self._features
        kernels = [self.device.stage(form.title, textures.fill, form, features.smooth)]
        for stage in stages:
            if _applies(stage, shader):
                kernels.append(self.device.stage(form.title, stage, form.untextured(), features, *constants))
        return frozenset[str]().union(*(each.reads for each in kernels))

    def _find_columns(self, *stages: Callable[..., None], constants: tuple[Hashable, ...] = ()) -> None:
        reads = [read for shader in self._shaders for read in self._reads(shader, *stages, constants=constants)]
        self._columns = columns_for(reads, self._features.smooth)

    def _lay_out_materials(self) -> None:
        for shader in self._shaders:
            if shader.is_movable:
                shader.recentre(self._reads(shader, path.shade))
        table, words = material_tables(self._shaders, len(self.world.materials), self.device)
        self._stages.share(materials=table, material_words=words)


def _own(number: int, shader: Shader) -> dict[str, Any]:
    return {"first_shader": number, "end_shader": number + 1, "shift": shader.shift}


def _applies(stage: Callable[..., None], shader: Shader) -> bool:
    return shader.takes_light or stage is not whitted.add_light
