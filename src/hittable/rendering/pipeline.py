"""The integrators, each as a list of stages, for one scene."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from hittable.cameras.camera import Camera
from hittable.compiler.forms import word_count
from hittable.compiler.kernels import kernel
from hittable.fields.plugin import provides
from hittable.rendering import camera_rays, fields, film, light_tree, path_tracing, previews, shadows, sorting, whitted
from hittable.rendering.hit_record import columns_for
from hittable.rendering.lamp_points import lamp_points
from hittable.rendering.lamp_survey import Lamps, survey
from hittable.rendering.lighting import Backdrop, Lighting, background_of
from hittable.rendering.settings import Settings
from hittable.rendering.shaders import Shader, material_tables, shaders_of
from hittable.rendering.stages import Stages
from hittable.rendering.wave import PATHS_AT, SHADOWS_AT, Features
from hittable.scene.scene import Scene
from hittable.tracing.rays import Search
from hittable.tracing.world import World

_ENGINE = "the renderer"
_IDENTITY = frozenset({"material", "primitive"})


class Pipeline:
    """`program` takes a thread's memory through one unit of work."""

    def __init__(self, scene: Scene, settings: Settings) -> None:
        self._scene, self._settings = scene, settings
        self._world = world = World(scene.world, settings.threads)
        self._stages, self._shaders = Stages(world), shaders_of(world)
        shaders, (width, height) = self._shaders, settings.size
        self.program, self.faults = self._stages.program, world.faults
        self.faults.watch(shader.form for shader in shaders)
        self.shader_count, self.has_branches = len(shaders), settings.integrator == "whitted"
        self.field_words = max((word_count(shader.form.untextured()) for shader in shaders), default=0)
        self._features = Features(
            media=settings.integrator in ("path", "whitted") and any(provides(s.form.cls, "interior") for s in shaders),
            cut_outs=any(shader.is_cut_out for shader in shaders),
            smooth=world.any_mesh_has("normals") or any(shader.has_normal_map for shader in shaders),
        )
        self._columns = frozenset[str]()
        self._stages.share(width=width, height=height, seed=divmod(settings.seed, 2**32), bounces=settings.bounces)
        self._stages.share(clamp=min(settings.clamp, 3e38), ao_distance=min(settings.ao_distance, 3e38))
        getattr(self, f"_{settings.integrator}")()
        self._stages.add(_ENGINE, film.resolve)
        self.program.finish()

    def _path(self) -> None:
        takes_light = any(shader.takes_light for shader in self._shaders)
        self._lay_out_materials()
        all_lamps = self._lamps() if takes_light else []
        backdrop = self._backdrop()
        is_sampled = takes_light and backdrop.can_be_sampled
        lighting = Lighting(self._stages, all_lamps, list(self._scene.lights), backdrop if is_sampled else None, False)
        features = self._features._replace(lights=takes_light and not lighting.is_dark, light_tree=lighting.has_tree)
        self._features = features
        self._find_columns(path_tracing.shade)
        with self._wave(is_regular=False):
            backdrop.add_showing(is_sampled, features)
            lighting.add_showing(features)
            self._add_sorting()
            lighting.add_weighing(features)
            if features.lights:
                self._stages.add(_ENGINE, light_tree.choose, features, **self._lit())
                lighting.add_sampling(self._shaders)
            self._add_for_shaders(path_tracing.shade)
            if features.lights:
                self._add_shadows()

    def _whitted(self) -> None:
        self._lay_out_materials()
        backdrop = self._backdrop()
        backdrop.make_ambient()
        lighting = Lighting(
            self._stages, [], [*self._scene.lights, *lamp_points(self._world, self._lamps())], None, True
        )
        self._find_columns(whitted.shade, whitted.add_light)
        with self._wave(is_regular=True):
            backdrop.add_showing(False, self._features)
            self._add_sorting()
            if not lighting.is_dark:
                with self.program.repeated():
                    self._stages.add(_ENGINE, whitted.take_turn, **self._lit())
                    lighting.add_sampling(self._shaders)
                    self._add_for_shaders(whitted.add_light)
                    self._add_shadows(through_lamps=True)
                    self._stages.add(_ENGINE, whitted.next_turn)
            self._add_for_shaders(whitted.shade)
            self._stages.add(_ENGINE, whitted.resume, self._features)

    def _normals(self) -> None:
        with self._preview(previews.show_normals):
            pass

    def _ao(self) -> None:
        with self._preview(previews.show_occlusion):
            self._add_shadows()

    @contextmanager
    def _preview(self, shade: Callable[..., None]) -> Iterator[None]:
        self._lay_out_materials()
        backdrop = self._backdrop()
        self._find_columns(shade)
        with self._wave(is_regular=False):
            backdrop.add_showing(False, self._features)
            self._add_sorting()
            self._add_for_shaders(shade)
            yield

    @contextmanager
    def _wave(self, is_regular: bool) -> Iterator[None]:
        """Until the unit is done: top the wave up, find its hits, and run the stages that are added inside."""
        scene, (width, height) = self._scene, self._settings.size
        camera = scene.camera or Camera.framing(scene.world, up=scene.up, aspect=width / height)
        form, job = self._stages.placed([camera])
        with self.program.repeated():
            self._stages.add(
                form.title, camera_rays.refill, form, self._settings.filter, is_regular, self._features, **job
            )
            self._world.add_tracing(self.program, Search.NEXT if self._features.cut_outs else Search.CLOSEST, PATHS_AT)
            self._world.add_describing(self.program, self._columns | _IDENTITY, PATHS_AT)
            yield
            self._stages.add(_ENGINE, camera_rays.has_more)

    def _add_sorting(self) -> None:
        features = self._features
        self._stages.add(_ENGINE, sorting.find_materials, False)
        self._stages.add(_ENGINE, sorting.sort, tuple(sorted(self._columns)), features, end_shader=len(self._shaders))
        for k, shader in enumerate(self._shaders):
            self._stages.add(shader.form.title, fields.fill, shader.form, features.smooth, **_own(k, shader))

    def _add_for_shaders(self, stage: Callable[..., None]) -> None:
        for k, shader in enumerate(self._shaders):
            if shader.takes_light or stage is not whitted.add_light:
                self._stages.add(shader.form.title, stage, shader.form.untextured(), self._features, **_own(k, shader))

    def _add_shadows(self, through_lamps: bool = False) -> None:
        clear = [through_lamps and shader.glows for shader in self._shaders]
        if not self._features.cut_outs and not any(clear):
            self._world.add_tracing(self.program, Search.ANY, SHADOWS_AT)
            self._stages.add(_ENGINE, shadows.collect)
            return
        self._stages.add(_ENGINE, shadows.rewind)
        with self.program.repeated():
            self._world.add_tracing(self.program, Search.NEXT, SHADOWS_AT)
            self._world.add_describing(self.program, self._columns | _IDENTITY, SHADOWS_AT)
            self._stages.add(_ENGINE, sorting.find_materials, True)
            for k, shader in enumerate(self._shaders):
                if clear[k] or shader.is_cut_out:
                    form = None if clear[k] else shader.form
                    self._stages.add(shader.form.title, shadows.dim, form, self._features.smooth, **_own(k, shader))
            self._stages.add(_ENGINE, shadows.advance)

    def _reads(self, shader: Shader, *stages: Callable[..., None]) -> frozenset[str]:
        form, features = shader.form, self._features
        kernels = [kernel(form.title, fields.fill, form, features.smooth)]
        for stage in stages:
            if shader.takes_light or stage is not whitted.add_light:
                kernels.append(kernel(form.title, stage, form.untextured(), features))
        return frozenset[str]().union(*(each.reads for each in kernels))

    def _find_columns(self, *stages: Callable[..., None]) -> None:
        reads = [read for shader in self._shaders for read in self._reads(shader, *stages)]
        self._columns = columns_for(reads, self._features.smooth)

    def _lay_out_materials(self) -> None:
        for shader in self._shaders:
            if shader.is_movable:
                shader.recentre(self._reads(shader, path_tracing.shade))
        table, words = material_tables(self._shaders, len(self._world.materials))
        self._stages.share(materials=table, material_words=words)

    def _lamps(self) -> list[Lamps]:
        return survey(self._world, self._shaders, self._stages.job)

    def _backdrop(self) -> Backdrop:
        glows = any(shader.glows for shader in self._shaders)
        return Backdrop(self._stages, background_of(self._scene, glows), self._scene.up)

    def _lit(self) -> dict[str, int]:
        return {"first_shader": 0, "end_shader": sum(shader.takes_light for shader in self._shaders)}


def _own(number: int, shader: Shader) -> dict[str, Any]:
    return {"first_shader": number, "end_shader": number + 1, "shift": shader.shift}
