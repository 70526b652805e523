"""The base of the integrators that are written as stages."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from typing import ClassVar, Concatenate, NamedTuple, ParamSpec

import numpy as np

from hittable.compiler.intrinsics.columns import CAPACITY
from hittable.compiler.objects.forms import word_count
from hittable.compiler.targets.parameters import deferred
from hittable.fields.cached_property import cached_property
from hittable.film.film import Plane
from hittable.integrators import integrator_for
from hittable.integrators.rounds import Rounds
from hittable.integrators.settings import IntegratorSettings
from hittable.runtime.program import ENGINE, Loop, Program, Stage, Stages
from hittable.runtime.queues import each_item
from hittable.sampling.sampler import DIMENSIONS
from hittable.wavefront.alpha import AGAINST_LIGHT, MOST_WAITING, alpha_tested
from hittable.wavefront.branches import pop_branches
from hittable.wavefront.compiled_scene import CompiledScene
from hittable.wavefront.lights.environment import add_environment
from hittable.wavefront.media import MEDIA
from hittable.wavefront.path_state import COMMON_STATE, PASSED_FACES, Column
from hittable.wavefront.stages import shadow_catcher, shadows
from hittable.wavefront.stages.camera_media import camera_media_stages
from hittable.wavefront.stages.camera_rays import PixelSampling, generate_camera_rays, has_more_paths
from hittable.wavefront.stages.clipping_planes import far_plane_stages, near_plane_stages
from hittable.wavefront.stages.intersection import intersection_stages
from hittable.wavefront.stages.resolve import resolve
from hittable.wavefront.vertex import Vertex, each_vertex
from hittable.wavefront.wave import Wave

P = ParamSpec("P")
Changes = Iterable[tuple[Stage | Loop, Stages]]
"""Stages of a sweep, each with those that take its place."""

LARGEST = 3e38
"""Stands for an infinite limit, in float32."""


class IntegratorProgram(NamedTuple):
    """A program that takes a wave through one work unit, the wave's layout, and the planes of the film."""

    program: Program
    wave: Wave
    planes: int
    rounds: Rounds | None = None


class WavefrontIntegrator(ABC):
    """An algorithm that estimates the radiance along camera rays, as stages over a wave of paths.

    A subclass declares its paths' `state` and lists its `hit_stages`. Until its work unit is done, a wave repeats:
    generate camera rays, intersect, `miss_stages`, sort the hits by material, evaluate textures, `hit_stages`.
    A path ends unless one of those last stages spawns its next ray.
    """

    dimensions: ClassVar[tuple[str, ...]] = DIMENSIONS
    """The sampler's dimensions at each vertex."""
    counters: ClassVar[tuple[str, ...]] = ()
    """The names of integers that a whole wave shares. They start at zero, and a work unit must leave them so."""
    stack_size: ClassVar[int] = 0
    """The most paths that may wait on `wave.stack`. They join the wave after `hit_stages`."""
    is_random: ClassVar[bool] = True
    """If not, every pixel is sampled at the same places."""
    catches_shadows: ClassVar[bool] = False
    """Whether `shading` treats `catchers` as such. If not, they are ordinary surfaces."""

    is_blurred: ClassVar[bool] = True
    """If not, all its rays are at time 0."""
    sees_volumes: ClassVar[bool] = True
    """If not, its rays pass through them unchanged."""

    has_glass_rays = False
    """Whether its wave has a queue for refracting shadow rays."""

    def __init__(self, scene: CompiledScene, settings: IntegratorSettings) -> None:
        self.scene, self.settings, self.groups = scene, settings, scene.materials.groups
        self.catchers = [group for group in self.groups if group.is_shadow_catcher and self.catches_shadows]

    def state(self) -> list[Column]:
        """List what paths carry in this scene, besides `COMMON_STATE`."""
        return []

    def miss_stages(self) -> Stages:
        """List the stages that run on `wave.paths` once they are traced. By default, misses see the environment."""
        environment = self.scene.environment
        return [each_item(environment.title, self.wave.paths, add_environment, self.wave, environment, None)]

    @abstractmethod
    def hit_stages(self) -> Stages:
        """List the stages that run on `wave.hits`."""

    def rounds(self) -> Rounds | None:
        """Return the work to do between rounds of samples, for the scene's present camera, if there is any."""
        return None

    def largest_sample(self) -> float:
        return self.settings.clamp

    def shading(self, function: Callable[Concatenate[Vertex, P], None], /, *args: P.args, **kwargs: P.kwargs) -> Stages:
        """List the stages that run `function(vertex, ...)` at each hit that the alpha test keeps."""
        wave, shade = self.wave, deferred(function, *args, **kwargs)
        if not self.catchers:
            return each_vertex(wave, self.groups, alpha_tested, shade)
        tested = deferred(alpha_tested, shade)
        return [
            *each_vertex(wave, self.catchers, shadow_catcher.catch_unless_passed, self.scene.environment),
            *self.reference_stages(tested),
            *each_vertex(wave, self.groups, shadow_catcher.shade_unless_reference, tested),
        ]

    def reference_stages(self, shade: Callable[[Vertex], None], filters: Sequence[Stage] = ()) -> Stages:
        """List the stages that shade catchers as if the scene had no objects, and trace those shadow rays."""
        wave, table = self.wave, self.scene.materials.table
        return [
            *each_vertex(wave, self.catchers, shadow_catcher.shade_for_reference, shade),
            *self.shadow_stages([*filters, *shadow_catcher.object_filters(wave, table, self.groups)]),
        ]

    def shadow_stages(self, filters: Sequence[Stage] = ()) -> Stages:
        """List the stages that trace the shadow rays spawned so far."""
        return shadows.trace_shadow_rays(self.wave, self.scene, filters)

    @property
    def _stack_size(self) -> int:
        return max(self.stack_size, MOST_WAITING * (AGAINST_LIGHT in self.state()))

    @cached_property
    def wave(self) -> Wave:
        return self._laid_out()

    def _laid_out(self) -> Wave:
        materials, words = self.scene.materials, [word_count(group.form.untextured()) for group in self.groups]
        has_alpha = materials.has_alpha or bool(self.catchers)
        return Wave.laid_out(
            (*COMMON_STATE, *[PASSED_FACES] * has_alpha, *self.state()),
            self.counters,
            self._stack_size,
            len(self.groups),
            max(words, default=0),
            has_glass_rays=self.has_glass_rays,
            has_volumes=self.sees_volumes and bool(self.scene.volumes),
            faults=self.scene.accelerator.faults.flags,
            dimensions=self.dimensions,
            has_alpha=has_alpha,
            has_time=self.scene.has_time,
            has_shading_normals=materials.has_shading_normals,
            solid_sizes=None if materials.solids.are_alike or MEDIA not in self.state() else materials.solids.sizes,
        )

    def sweeps(self, pixels: PixelSampling) -> Stages:
        """List the stages that a wave repeats. The last returns whether any work is left."""
        wave, camera = self.wave, self.scene.camera_rows
        most_paths = CAPACITY // 2 if self.catchers or wave.carries(AGAINST_LIGHT) else CAPACITY  # these may split
        first = Stage(camera.start.form.title, generate_camera_rays, wave, camera, pixels, most_paths)
        rest, needs = self._sweep
        return [
            first,
            *near_plane_stages(wave.paths, self.scene, wave.has_alpha),
            *far_plane_stages(wave.paths, self.scene),
            *camera_media_stages(wave, self.scene, needs),
            *rest,
        ]

    def compiled(self) -> IntegratorProgram:
        """Return the program for the scene's present camera. Only the camera's stage is made anew for each."""
        return self.compiled_for(self.scene.size, self.settings.seed)._replace(rounds=self.rounds())

    def compiled_for(self, size: tuple[int, int], seed: int, changes: Changes = ()) -> IntegratorProgram:
        """Return the program for an image of any size and seed, with some of its stages changed, and no rounds."""
        wave, settings = self.wave, self.settings
        low, high = np.array([seed], "<u8").view("<i4").tolist()
        # The passes that go with an image are sampled at the same places as it is.
        is_regular = not integrator_for(settings.integrator).is_random
        pixels = PixelSampling(*size, high, low, settings.filter, is_regular, settings.shutter * self.is_blurred)
        planes = len(Plane) if self.catchers else 1
        replacements = {id(old): new for old, new in changes}
        loop = Loop([new for old in self.sweeps(pixels) for new in replacements.get(id(old), [old])])
        last = Stage(ENGINE, resolve, wave, min(self.largest_sample(), LARGEST), planes)
        program = Program(self.scene.device, [loop, last], self.scene.accelerator.faults.messages)
        return IntegratorProgram(program, wave, planes)

    @cached_property
    def _sweep(self) -> tuple[Stages, frozenset[str]]:
        """The stages that take each path to its next vertex, and the SURFACE columns that they need."""
        wave = self.wave
        stages, needs = intersection_stages(wave, self.scene, self.miss_stages(), self.groups, self.hit_stages())
        if self._stack_size:
            stages.append(Stage(ENGINE, pop_branches, wave, CAPACITY // 2 if self.catchers else CAPACITY))
        return [*stages, Stage(ENGINE, has_more_paths, wave)], needs
